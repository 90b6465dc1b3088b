"""A busy repository: which runs are read, which are inferred, and in what order."""

from collections import Counter

import pytest

from failsig import Triage
from failsig.providers.github import history as sampling, runs
from remote_commands import run
from standin_github import hours_ago, sha_of, stamp
from standin_server import Answer

ERROR = "ValueError: the widget has no handle"
GREEN = {"test": "success", "lint": "success"}
RED = {"test": ERROR, "lint": "success"}


@pytest.fixture(autouse=True)
def busy_from_twenty_runs_a_day(monkeypatch):
    monkeypatch.setattr(sampling, "_QUIET_RUNS_A_DAY", 20)


def pull(*options):
    outcome = run("pull", "github", "octo/app", "--output", "-", *options)
    assert outcome.status == 0, outcome.said
    return outcome.records


def add_pull_request(github, number, outcomes, age, **fields):
    return github.add_run(f"pr {number}", outcomes, age, github.add_pull(number, f"pr {number}"), **fields)


def was_read(github, run):
    return bool(github.asked(f"runs/{run['id']}/jobs"))


def test_rates_are_true_although_few_passing_runs_are_read(github):
    for number in range(1, 111):
        add_pull_request(github, number, RED if number % 11 == 0 else GREEN, number / 10)
    jobs = pull()
    assert Counter((job["jobName"], job["conclusion"]) for job in jobs) == {
        ("test", "failure"): 10,
        ("test", "success"): 100,
        ("lint", "success"): 110,
    }
    assert {(job["pr_number"], job["head_sha"]) for job in jobs} == {(n, sha_of(f"pr {n}")) for n in range(1, 111)}
    assert len(github.asked("/jobs$")) == 10 + 5
    assert not any(str(job["id"]).startswith("inferred") for job in pull("--every-run"))


def test_a_gap_in_the_listing_does_not_make_a_repository_look_quiet(github):
    for number in range(1, 61):
        add_pull_request(github, number, GREEN, number / 10)
    github.add_run("old", GREEN, 24 * 29)
    pull()
    assert len(github.asked("/jobs$")) == 4 + 1


def test_a_quiet_repository_is_read_in_full(github):
    for number in range(1, 41):
        add_pull_request(github, number, GREEN, number * 2)
    pull()
    assert len(github.asked("/jobs$")) == 40


def test_an_inferred_pass_on_trunk_names_no_commit(github):
    for number in range(40):
        github.add_run(f"c{number}", GREEN, 1 + number / 10)
    inferred = [job for job in pull() if str(job["id"]).startswith("inferred")]
    assert len(inferred) == 72 and not any("head_sha" in job or "head_branch" in job for job in inferred)
    assert len({job["time"] for job in inferred}) == 36


def test_the_passes_that_bound_a_breakage_or_label_a_flake_are_real(github):
    trunk = [github.add_run(f"c{n}", RED if n in (5, 6, 10) else GREEN, 1 + n / 10) for n in range(14)]
    topics = [add_pull_request(github, number, GREEN, number / 10) for number in range(1, 20)]
    github.add_run("pr 4", RED, 5, github.pulls[3])
    pull()
    # Newest first: 0 is the sample; 4 and 9 end a series of failures, and 7 comes before one that lasted.
    assert [n for n, run in enumerate(trunk) if was_read(github, run)][:7] == [0, 4, 5, 6, 7, 9, 10]
    assert not was_read(github, trunk[11])
    assert [was_read(github, run) for run in topics[:5]] == [True, False, False, True, False]


def test_the_passes_of_a_job_that_fails_in_passing_runs_are_not_inferred(github):
    for number in range(1, 41):
        outcomes = GREEN | {"preview": ERROR if number == 1 else "success"}
        add_pull_request(github, number, outcomes, number / 10, conclusion="success")
    assert Counter(job["jobName"] for job in pull()) == {"test": 40, "lint": 40, "preview": 4}


def test_a_run_that_a_newer_one_replaced_is_left_out(github):
    for number in range(1, 30):
        add_pull_request(github, number, GREEN, number / 10)
    stopped = {"test": "cancelled"}
    replaced = github.add_run("older", stopped, 0.2, github.pulls[0], updated_at=stamp(hours_ago(0.05)))
    hung = github.add_run("hung", {"test": "timeout"}, 9, github.pulls[1])
    pull()
    assert (was_read(github, replaced), was_read(github, hung)) == (False, True)


def test_reruns_come_before_older_failures_and_with_the_passes_of_their_days(github):
    for number in range(1, 121):
        added = add_pull_request(github, number, RED if number % 4 == 0 else GREEN, number * 0.75)
        if number % 24 == 0:
            github.add_attempt(added, {"test": "success"})
    jobs = pull("--max-requests", 50)
    failed = {job["pr_number"] for job in jobs if job["conclusion"] == "failure"}
    assert failed >= {4, 32, 24, 48, 72, 96, 120} and 116 not in failed
    assert {job["pr_number"] for job in jobs} >= {number for number in range(1, 121) if number % 4}


def test_forks_are_traced_a_hundred_to_a_request(github):
    for number in range(1, 151):
        github.add_run(f"c{number}", GREEN, number / 10, github.add_pull(number, f"c{number}", fork=f"u{number}/app"))
    assert {job["pr_number"] for job in pull()} == set(range(1, 151))
    assert len(github.asked("pulls$")) == 2


def test_days_that_are_done_are_not_listed_again_unless_a_run_in_them_was_missed(github, monkeypatch):
    monkeypatch.setattr(runs, "SEARCH_CAP", 200)
    for number in range(900):
        github.add_run(f"c{number}", {}, number / 2, event="issues")
    missed, recent = github.add_run("missed", RED, 24 * 12), github.add_run("recent", RED, 24 * 2.5)
    github.fail(f"{missed['id']}/jobs", *[Answer(502)] * 5)

    def pages_listed(since="30d"):
        github.requests.clear()
        Triage().pull("github", "octo/app", since=since)
        return len(github.asked("/runs$"))

    first = pages_listed("14d")
    assert pages_listed("14d") >= first and was_read(github, missed)
    github.add_attempt(recent, {"test": "success"})
    assert pages_listed("14d") <= 3 < first and was_read(github, recent)
    old = github.add_run("old", RED, 24 * 16)
    assert pages_listed() < first and was_read(github, old)
