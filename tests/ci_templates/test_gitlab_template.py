"""The GitLab template, run by gitlab-ci-local against the stand-in for GitLab."""

import itertools
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from failsig import Triage
from standin_github import sha_of
from standin_gitlab import TOKEN
from standin_python import write_python

TEMPLATE = Path(__file__).resolve().parents[2] / "examples/gitlab/failsig.gitlab-ci.yml"
PIPELINE = "include: [local: failsig.gitlab-ci.yml]\ntest: {script: 'test -z \"$FAIL\"'}\n"
FLAKE = "FAILED tests/test_sync.py::test_upload - TimeoutError: no reply from the broker after 30 seconds"


@pytest.fixture
def run_pipeline(gitlab, tmp_path):
    if missing := [program for program in ("gitlab-ci-local", "git", "rsync") if not shutil.which(program)]:
        pytest.skip(f"{missing[0]} is not on PATH")
    python, numbers = write_python(tmp_path / "python"), itertools.count()

    def run(source, *options, **variables):
        project = tmp_path / f"project-{next(numbers)}"
        project.mkdir()
        shutil.copy(TEMPLATE, project)
        (project / ".gitlab-ci.yml").write_text(PIPELINE)
        for words in ("init -q -b main", "add .", "-c user.name=a -c user.email=a@example.com commit -qm first"):
            subprocess.run(["git", *words.split()], cwd=project, check=True)
        variables = {
            "CI_PIPELINE_SOURCE": source,
            "CI_API_V4_URL": gitlab.api,
            "CI_PROJECT_PATH": gitlab.repo,
            "CI_DEFAULT_BRANCH": "main",
            "GITLAB_TOKEN": TOKEN,
            "FAILSIG_PACKAGE": "git+https://gitlab.example/octo/failsig@main",
        } | variables
        result = subprocess.run(
            ["gitlab-ci-local", "--force-shell-executor", "--home", str(tmp_path), *options]
            + [f"--variable={name}={value}" for name, value in variables.items()],
            cwd=project,
            # A job's shell may read the .bashrc of its home, which could put another Python first.
            env=os.environ | {"PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}", "HOME": str(tmp_path)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if kept := {f".failsig/{file.name}": file.read_bytes() for file in (project / ".failsig").glob("*")}:
            night = gitlab.add_pipeline("night", {"failsig-nightly": "success"}, source=source)
            gitlab.add_artifacts(gitlab.jobs[night["id"]][0], kept)
        return result

    return run


def test_from_the_first_night_to_a_note_and_a_retry(gitlab, run_pipeline):
    for number in range(1, 13):
        age, merge_request = 150 - 10 * number, gitlab.add_merge_request(number, f"mr {number}")
        for day in range(3):
            gitlab.add_pipeline(f"trunk {number} {day}", {"sync": "success"}, age + day)
        gitlab.add_jobs(gitlab.add_pipeline(f"mr {number}", {"sync": FLAKE}, age, merge_request), {"sync": "success"})
    night = run_pipeline("web", "--manual", "failsig-nightly")
    assert night.returncode == 0 and gitlab.artifacts and "failsig@main\n" in night.stdout, night.stdout

    outcomes = {"sync": FLAKE, "failsig": "running"}
    gitlab.add_pipeline("head", outcomes, merge_request=gitlab.add_merge_request(50, "head"))
    variables = {"CI_COMMIT_SHA": sha_of("head"), "FAILSIG_WAIT_MINUTES": 0, "FAIL": "yes"}
    red = run_pipeline("merge_request_event", **variables)
    assert [status["state"] for status in gitlab.statuses] == ["pending"], red.stdout
    assert "Excused: FLAKY" in gitlab.notes[0]["body"] and len(gitlab.asked("retry")) == 1
    assert "failsig@main#subdirectory=client\n" in red.stdout


def test_a_store_that_is_too_large_for_an_artifact_keeps_fewer_days(gitlab, run_pipeline):
    for days in (1, 25):
        gitlab.add_pipeline(f"{days} days old", {"sync": "success"}, 24 * days)
    night = run_pipeline("web", FAILSIG_NIGHTLY="first-run", FAILSIG_ARTIFACT_MEGABYTES=0, FAILSIG_HISTORY_DAYS=26)
    assert "too large for an artifact, so it keeps 20 days" in night.stdout
    assert Triage().restore("octo/app", provider="gitlab") and len(list(Triage().export())) == 1


def test_a_token_that_is_protected_is_explained(run_pipeline):
    assert "GITLAB_TOKEN: add it as a CI/CD variable" in run_pipeline("merge_request_event", GITLAB_TOKEN="").stdout


def test_the_nightly_job_does_not_start_over_when_its_store_has_gone(gitlab, run_pipeline):
    result = run_pipeline("schedule")
    assert result.returncode and "no earlier failsig store" in result.stdout and not gitlab.artifacts


def test_a_push_to_trunk_runs_neither_job(gitlab, run_pipeline):
    result = run_pipeline("push", FAILSIG_NIGHTLY="yes")
    assert (result.returncode, gitlab.requests) == (0, []), result.stdout
