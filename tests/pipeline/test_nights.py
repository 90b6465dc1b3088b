"""A store that is filled night by night says the same as one that is given all its jobs at once."""

import random
from dataclasses import replace

import pytest

from failsig import Settings, Triage
from failsig.store import Store
from history.test_agreement import TESTS, line, random_history
from scenarios import job

NIGHTS = 4


def all_that_it_says(triage):
    news = [job(20.1, line(test), pr=9999, author_hash="newcomer") for test in TESTS]
    verdicts = [(own.verdict, own.blocking, own.p_flaky, own.reasons) for own in triage.score_jobs(news).jobs]
    tests = [(own.name, own.state, own.failures, own.runs, own.quarantined) for own in triage.tests()]
    signatures = [(own.title, own.state, own.failures, own.runs) for own in triage.signatures()]
    return verdicts, tests, sorted(signatures), triage.evaluate(), triage.trunk().headline


@pytest.mark.parametrize("seed", range(3))
def test_with_late_jobs_reruns_corrections_and_pruning(seed):
    draw = random.Random(seed)
    jobs = random_history(draw, "acme/app")
    nights = [[] for _ in range(NIGHTS)]
    for at, one in enumerate(jobs):
        night, later = at * NIGHTS // len(jobs), draw.random() < 0.2
        if later and draw.random() < 0.5:
            nights[night].append(replace(one, conclusion="", failure_lines=()))
        nights[min(night + later, NIGHTS - 1)].append(one)
    reviewed = draw.choice([one for one in nights[0] if one.failed]).id
    nightly, at_once = Triage("nightly", Settings()), Triage("at once", Settings())
    for arrived in nights:
        nightly.add(arrived)
        nightly.train()
    at_once.add(jobs)
    at_once.cluster()
    for triage in (nightly, at_once):
        triage.label(reviewed, "REAL")
        assert triage.prune(keep_days=15)
        triage.train()
    assert all_that_it_says(nightly) == all_that_it_says(at_once)


def test_other_trunk_branches_take_effect_on_the_rows_that_were_kept():
    triage = Triage("store", Settings())
    triage.add([job(day, *[line(TESTS[0])] * (day > 3), head_branch="stable") for day in range(6)])
    triage.train()
    assert Triage("store", Settings(trunk_branches=("stable",))).trunk().state == "red"
    assert Triage("store", Settings(trunk_branches=("stable",))).trunk().broken[0].last_good


def test_a_night_does_not_read_the_passes_of_earlier_ones_again():
    triage = Triage("store", Settings())
    triage.add([job(0, line(TESTS[0]), pr=1), *(job(1, pr=2 + n) for n in range(9))])
    triage.train()
    with Store(triage.folder).write() as db:
        db.execute("UPDATE jobs SET name = 'unread' WHERE pr_number > 1")
    assert Triage("store", Settings()).tests()[0].runs == 10
