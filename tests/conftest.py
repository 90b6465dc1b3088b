import os
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
CI_VARIABLES = (
    "CIRCLE",
    "TF_BUILD",
    "GITHUB_",
    "GITLAB_",
    "CI_",
    "JENKINS_",
    "BUILDKITE",
    "TRAVIS",
    "FAILSIG_",
    "GH_TOKEN",
)


@pytest.fixture
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public data sets are not beside the checkout")
    return SHARED_DATA


@pytest.fixture(autouse=True)
def outside_any_ci(monkeypatch, tmp_path):
    """Each test runs in an empty folder, and takes no defaults from the CI that runs the tests."""
    for name in list(os.environ):
        if name.startswith(CI_VARIABLES):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
