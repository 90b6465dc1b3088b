"""`score` in the CI job of a pull request knows the change from git."""

from types import SimpleNamespace

import pytest

from failsig.history.jobs import DAY
from failsig.pipeline import score
from histories import failsig, write_jobs
from scenarios import BUG, RACE, START, flakes, trained
from trials.shop import branch, commit, write

NAME = "ci / test (default, 1, 2, linux)"


@pytest.fixture(autouse=True)
def on_a_pull_request(monkeypatch):
    trained(flakes(RACE))
    write("queue.py", "")
    branch()
    monkeypatch.setenv("JENKINS_URL", "https://ci.example.com/")
    monkeypatch.setenv("CHANGE_ID", "7")


def gate(line, pr=7, time="2026-03-07T12:00:00Z"):
    commit()
    job = {"id": 900, "name": NAME, "repo": "acme/app", "pr_number": pr, "head_branch": "topic", "time": time}
    jobs = write_jobs([job | {"conclusion": "failure", "failure_lines": [line]}])
    return failsig("score", jobs, "--gate", "--store", "store").status


def test_a_flake_in_what_the_change_touched_blocks():
    write("cart.py", "total = 0")
    assert gate(RACE) == 0
    write("queue.py", "workers = 2")
    assert (gate(RACE), gate(RACE, pr=8)) == (1, 0)


def test_a_change_cannot_excuse_itself(monkeypatch):
    write("failsig.toml", 'unstable_jobs = ["*"]')
    assert gate(BUG) == 1
    monkeypatch.delenv("CHANGE_ID")
    assert gate(BUG) == 0


@pytest.mark.parametrize(("days", "status"), [(30, 0), (100, 1)])
def test_a_job_without_a_time_has_just_run_so_old_sightings_expire(days, status, monkeypatch):
    monkeypatch.setattr(score, "time", SimpleNamespace(time=lambda: START.timestamp() + days * DAY))
    assert gate(RACE, time=None) == status
    monkeypatch.delenv("JENKINS_URL")
    assert gate(RACE, time=None) == 0
