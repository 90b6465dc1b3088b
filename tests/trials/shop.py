"""A small project in a git repository, with a real pytest. Its counters lie outside the checkout."""

import json
import subprocess
from collections import Counter
from datetime import timedelta
from pathlib import Path

from failsig import JobDefaults, RunSettings, Settings, Triage
from histories import job, write_jobs

HELPERS = """
import os, pathlib, pytest, time

def ran(name):
    with open(os.environ["RAN"], "a") as out:
        print(name, file=out)
    return pathlib.Path(os.environ["RAN"]).read_text().split().count(name)
"""
FLAKY = "def test_flaky(): assert ran('flaky') > 1, 'the queue was drained twice'"
BROKEN = "def test_total(): ran('total'); raise KeyError('the column of totals')"
STEADY = "def test_steady(): ran('steady')"
ON_A_PR = JobDefaults(name="tests", repo="example/teapot", pr=900, sha="f" * 40, branch="topic")


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def suite(*tests, name="test_shop.py"):
    write(name, "\n".join([HELPERS, *tests, ""]))


def ran():
    return Counter(Path("../ran.txt").read_text().split())


def forget():
    Path("../ran.txt").write_text("")


def git(*arguments):
    author = ("-c", "user.name=Ann", "-c", "user.email=ann@example.com", "-c", "commit.gpgsign=false")
    return subprocess.run(["git", *author, *arguments], check=True, capture_output=True, text=True).stdout.strip()


def commit(subject="Change the shop"):
    if not Path(".git").exists():
        git("init", "-q", "-b", "main")
        write(".gitignore", "__pycache__\n.pytest_cache\n.failsig\n*.db\n*.jsonl\ntarget\nnode_modules\n")
    git("add", "-A")
    git("commit", "-q", "--allow-empty", "-m", subject)
    return git("rev-parse", "HEAD")


def branch():
    """What is written so far is trunk, and what follows is the change."""
    base = commit()
    git("checkout", "-q", "-b", "topic")
    commit()
    return base


def run(*command, settings=None, **options):
    return Triage(settings=settings).run(command or ["pytest"], **{"defaults": ON_A_PR} | options)


def limited(**limits):
    return Settings(run=RunSettings(**limits))


def said(result):
    return " ".join(result.scores.jobs[0].reasons)


def trials(result):
    return {trial.where: (trial.failures, trial.runs) for trial in result.jobs[0].trials}


def learn(*tests):
    """A history in which the suite flaked on six of sixty PRs, as `run` itself records it."""
    suite(*tests)
    first = run(records="first.jsonl")
    assert first.status == 0
    record, now = json.loads(Path("first.jsonl").read_text()), first.jobs[0].time
    others = [job(n, time=(now - timedelta(hours=n)).isoformat()) | {"completed_at": None} for n in range(1, 61)]
    passed = {"failures": [], "trials": [], "let_through": False}
    mine = {key: record[key] for key in ("name", "repo", "conclusion")}
    # The oldest is one that flaked, or the hour of the day would decide how many passes count towards its rate.
    Triage().nightly(write_jobs([record | own | mine | (passed if n % 10 else {}) for n, own in enumerate(others, 1)]))
    forget()
    return first
