from datetime import timedelta
from pathlib import Path

import pytest

from failsig import Triage
from histories import START, job, write_jobs
from standin_fixtures import github as github_stand_in, gitlab as gitlab_stand_in, waits

__all__ = ["github_stand_in", "gitlab_stand_in", "waits"]

REPO = "octo/app"


class Shop:
    """A project whose history grows by an hour with each job."""

    def __init__(self):
        self.jobs = []
        self.triage = Triage("store")

    def add(self, line=None, **fields):
        number = len(self.jobs) + 1
        time, url = START + timedelta(hours=number), f"https://example.com/{REPO}/actions/runs/{number}"
        self.jobs.append(job(number, line, **{"repo": REPO, "time": time.isoformat(), "html_url": url} | fields))
        return self.jobs[-1]

    def flakes(self, line, times=4):
        """On that many PRs, each passing on its rerun."""
        for _ in range(times):
            failed = self.add(line, run_attempt=1)
            self.add(run_attempt=2, pr_number=failed["pr_number"], head_sha=failed["head_sha"])

    def on_trunk(self, line=None, **fields):
        return self.add(line, pr_number=None, head_branch="main", **fields)["head_sha"]

    def passes(self, times):
        for _ in range(times):
            self.on_trunk()

    def night(self, **options):
        """The kinds of the notices, which are kept as `notified`."""
        self.triage.ingest(write_jobs(self.jobs))
        self.notified = self.triage.notify(**options)
        return [notice.kind for notice in self.notified.notices]

    def lose_store(self, keeping=slice(None)):
        Path("store").rename(f"lost-{len(self.jobs)}")
        self.triage = Triage("store")
        self.jobs = self.jobs[keeping]


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture
def github(github_stand_in, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_REPOSITORY", REPO)
    return github_stand_in


@pytest.fixture
def gitlab(gitlab_stand_in, monkeypatch):
    monkeypatch.setenv("GITLAB_CI", "true")
    monkeypatch.setenv("CI_PROJECT_PATH", REPO)
    return gitlab_stand_in
