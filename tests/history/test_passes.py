"""Passes of tests, as reports and runners name them."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from failsig import Settings, Triage
from scenarios import RACE, flakes, job, only, trained

DRAIN, OTHER = "test_queue.py::test_drain", "test_queue.py::test_fill"


def later(**names):
    return [job(10 + n / 10, pr=500 + n, **names) for n in range(100)]


@pytest.mark.parametrize(
    ("names", "state"),
    [
        ({}, "fixed"),
        ({"passed_test_names": (DRAIN, OTHER)}, "fixed"),
        ({"passed_test_names": (OTHER,)}, "flaky"),
        ({"passed_test_names": (OTHER, f"{DRAIN}[large]"), "skipped_test_names": (DRAIN,)}, "flaky"),
        ({"skipped_test_names": (DRAIN,)}, "flaky"),
    ],
    ids=["unnamed", "passed", "did not run", "another parameter passed", "skipped in a log"],
)
def test_only_a_test_that_ran_becomes_fixed(names, state):
    triage = trained(flakes(RACE, 10) + later(**names))
    assert [test.state for test in triage.tests()] == [state]
    assert only(triage, job(21, RACE, pr=1), model="store/model.failsig").blocking == (state == "fixed")


def test_a_test_can_be_fixed_in_a_job_that_keeps_failing_for_another_reason():
    red = [replace(one, conclusion="failure") for one in later(passed_test_names=(DRAIN,))]
    assert [test.state for test in trained(flakes(RACE, 10) + red).tests()] == ["fixed"]


def test_the_counts_grow_with_the_tests_and_not_with_the_runs_and_a_job_counts_once():
    triage, names = Triage("store", Settings()), tuple(f"test_a.py::test_{n}" for n in range(50))
    jobs = later(passed_test_names=names)
    triage.add(jobs[:30])
    assert triage.add(jobs).updated == 0
    with closing(sqlite3.connect("store/store.sqlite")) as db:
        assert db.execute("SELECT count(*), sum(passes) FROM test_passes").fetchone() == (50, 5000)
        assert not db.execute("SELECT 1 FROM jobs WHERE details LIKE '%test_a.py%'").fetchall()


def test_each_repository_is_pruned_by_its_own_clock():
    triage = Triage("store", Settings())
    triage.add([job(0), job(95), job(300, repo="acme/other")])
    assert triage.prune(90) == 1
    assert len(list(triage.export())) == 2
