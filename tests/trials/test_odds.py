"""The trials' decisions at their real limits, on tests whose rates are known."""

import random

import pytest

from failsig import ScoredFailure, Verdict
from failsig.runners.base import TestName as Name
from failsig.trials import odds
from failsig.trials.deciding import _batch, _conclude
from failsig.trials.odds import Count
from failsig.trials.tried_test import TriedTest

FAILED, PASSED, LIMITS = frozenset(["the queue is not empty"]), frozenset(), (odds.CLEAR, odds.BLAME)


def tried(here, base, history, rng):
    known = ScoredFailure(
        "", "", None, False, Verdict.FLAKY, 0.9, blocking=False, failures_elsewhere=history, runs_elsewhere=400
    )
    case = TriedTest("drains", Name("drains", "", ("drains",)), FAILED, scored=[known] * bool(history))
    while where := case.next_trial:
        runs, rate = (case.base, base) if where == "base" else (case.here, here)
        runs += [FAILED if rng.random() < rate else PASSED for _ in range(_batch(len(runs)))]
    _conclude(case)
    return case


@pytest.mark.parametrize(
    ("here", "base", "history", "innocent", "most_runs"),
    [
        (0.02, 0.02, 0, True, 60),
        (0.2, 0.2, 0, True, 70),
        (1, 1, 0, True, 20),
        (0.02, 0.02, 8, True, 25),
        (0.3, 0, 0, False, 55),
        (1, 0, 0, False, 12),
        (0.6, 0.02, 8, False, 30),
    ],
)
def test_flakes_pass_and_races_block_at_a_bounded_cost(here, base, history, innocent, most_runs, monkeypatch):
    monkeypatch.setattr(odds, "CLEAR", LIMITS[0])
    monkeypatch.setattr(odds, "BLAME", LIMITS[1])
    cases = [tried(here, base, history, random.Random(seed)) for seed in range(40)]
    assert sum(case.verdict.excused == innocent for case in cases) >= 38
    assert sum(len(case.here) + len(case.base) for case in cases) / 40 <= most_runs


def test_a_rare_flake_needs_more_runs_and_so_does_an_uncertain_rate():
    often, seldom, once = (
        odds.runs_to_show(count, 0.99) for count in (Count(1000, 200), Count(1000, 20), Count(50, 1))
    )
    assert 20 <= often <= 22 < 225 <= seldom < once
