"""What a GitHub workflow's file says of its jobs."""

import json
from pathlib import Path

import pytest

from failsig.errors import InputError
from failsig.inputs.environment import current_job
from failsig.inputs.formats.github import may_fail

WORKFLOW = """\
name: CI
on: push
jobs:
  plain:
    runs-on: ubuntu-latest
  unit:
    name: Unit tests
  legs:
    name: Test ${{ matrix.os }} on ${{matrix.python.version}}
  odd:
    name: Deploy ${{ inputs.stage }}
  nightly:
    name: Nightly [rust]
    continue-on-error: true
  maybe:
    continue-on-error: ${{ matrix.experimental }}
  twin:
    name: Test ${{ matrix.browser }}
    continue-on-error: true
"""
MATRIX = {"os": "linux", "python": {"version": "3.12", "debug": False}}
VARIABLES = {
    "GITHUB_ACTIONS": "true",
    "GITHUB_WORKFLOW": "CI",
    "GITHUB_WORKFLOW_REF": "acme/app/.github/workflows/ci.yml@refs/heads/main",
}


@pytest.mark.parametrize(
    ("key", "matrix", "name"),
    [
        ("plain", None, "plain"),
        ("unit", None, "Unit tests"),
        ("unit", MATRIX, "Unit tests (linux, 3.12, false)"),
        ("legs", MATRIX, "Test linux on 3.12"),
        ("legs", None, "legs"),
        ("odd", MATRIX, "odd"),
    ],
)
def test_a_job_has_the_name_that_the_api_gives_it(key, matrix, name):
    Path(".github/workflows").mkdir(parents=True)
    Path(".github/workflows/ci.yml").write_text(WORKFLOW)
    assert current_job(VARIABLES | {"GITHUB_JOB": key, "FAILSIG_MATRIX": json.dumps(matrix)}).name == f"CI / {name}"


def test_without_the_file_the_key_is_the_name():
    assert current_job(VARIABLES | {"GITHUB_JOB": "unit"}).name == "CI / unit"
    with pytest.raises(InputError, match="FAILSIG_MATRIX is not JSON"):
        current_job(VARIABLES | {"GITHUB_JOB": "unit", "FAILSIG_MATRIX": "Object"})


def test_only_a_job_that_surely_continues_on_error_may_fail():
    allowed = ["Nightly [rust]", "Nightly [rust] (arm)", "Test firefox"]
    others = ["Nightly r", "Unit tests", "maybe (true)", "Test linux on 3.12", "unknown"]
    assert [name for name in allowed + others if may_fail(WORKFLOW, name)] == allowed
    assert not may_fail("jobs: [", "unit")
