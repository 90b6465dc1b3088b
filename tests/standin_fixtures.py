"""Stand-ins that the environment points to, with failsig's waits taken out."""

import time
from types import SimpleNamespace

import pytest

import standin_github
import standin_gitlab
from failsig.pipeline import publishing
from failsig.providers import rest, transport
from failsig.providers.github import commit


@pytest.fixture
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(transport, "RETRY_SECONDS", (0, 0, 0))
    monkeypatch.setattr(publishing, "FIRST_PAUSE_SECONDS", 0)
    for module in (rest, commit):
        monkeypatch.setattr(module, "time", SimpleNamespace(**vars(time) | {"sleep": waited.append}))
    return waited


@pytest.fixture
def github(monkeypatch, waits):
    monkeypatch.setenv("GITHUB_TOKEN", standin_github.TOKEN)
    with standin_github.GitHubStandIn() as server:
        monkeypatch.setenv("GITHUB_API_URL", server.url)
        yield server


@pytest.fixture
def gitlab(monkeypatch, waits):
    monkeypatch.setenv("GITLAB_TOKEN", standin_gitlab.TOKEN)
    with standin_gitlab.GitLabStandIn() as server:
        monkeypatch.setenv("CI_API_V4_URL", server.api)
        yield server
