from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import orjson
import pytest

from failsig import Account, Evaluation, Failure, Settings, Triage, Trial, Verdict
from failsig.evaluation.as_text import evaluation_text
from failsig.evaluation.figures import mcc, share
from failsig.settings import NeverExcuse
from failsig.store import Store
from failsig.store.results import load_verdicts
from failsig.store.snapshot import take_snapshot
from scenarios import BUG, NETWORK, RACE, START, flakes, job, only, rerun, trained


def evaluated(history, folder="store", **settings):
    triage = Triage(folder, Settings(**settings))
    triage.add(history)
    return triage.evaluate()


def bugs(count):
    """Each is put right by its PR's next commit, and no other change has had it a week later."""
    failed = [job(n / 20, f"FAILED test_{n}x.py::test_it - assert 1 == 2", pr=3000 + n) for n in range(count)]
    fixed = [job(n / 20 + 0.01, pr=3000 + n) for n in range(count)]
    return [*failed, *fixed, job(count / 20 + 8)]


def count(figure):
    return round(figure.value * figure.n)


def test_the_replay_gives_the_verdicts_that_nightly_and_score_gave_day_by_day():
    broken = [job(4.5 + n / 3, BUG, head_sha=f"bad{n}") for n in range(5)]
    history = [*flakes(RACE, 7, 0.3), *flakes(NETWORK, 4, 2.1, 200), job(4), *broken, job(7)]
    history += [job(5.2, BUG, pr=1, base_sha="bad0"), job(5.3, BUG, pr=2, base_sha="bad2"), job(5.4, RACE, BUG, pr=3)]
    live, said = Triage("live", Settings()), {}
    for day in range(7):
        today = [one for one in history if (one.time - START).days == day]
        said |= {str(one.id): only(live, one) for one in today if one.failed}
        live.add(today)
        live.train()
    trained(history)
    store = Store(Path("store"))
    with store.read() as db:
        replayed = load_verdicts(db)
    found = {run.id: replayed[run.key][:2] for run in take_snapshot(store, Settings()).jobs if run.key in replayed}
    assert {key: own[1] for key, own in found.items()} == {key: scored.blocking for key, scored in said.items()}
    assert {("FLAKY", False), ("FLAKY", True), ("BROKEN_TRUNK", False)} <= set(found.values())


def test_it_counts_what_was_cleared_and_saved_and_why_the_rest_blocked():
    history = [replace(one, completed_at=one.time.replace(minute=30)) for one in flakes(RACE, 10)]
    evaluation = evaluated(history)
    gate = evaluation.gate
    assert (evaluation.flaky, count(gate.cleared), gate.reruns_saved, gate.minutes_saved) == (10, 8, 8, 240)
    assert (count(gate.unattended), gate.minutes_spent) == (10, 60)
    assert sum(evaluation.still_blocked.values()) == 2
    assert evaluation.still_blocked["seen too seldom"] == 1
    assert count(evaluation.baselines["always rerun"].cleared) == 0
    assert count(evaluation.baselines["seen on two other changes"].cleared) == 8
    assert Evaluation.from_json(orjson.loads(orjson.dumps(asdict(evaluation)))) == evaluation


def test_ready_to_gate_needs_enough_real_failures_none_let_through_and_some_gain():
    assert "It takes 189" in evaluated(flakes(RACE, 10) + bugs(100), "few").advice
    assert "cleared no flake" in evaluated(bugs(200), "no gain").advice
    clean = flakes(RACE, 10) + bugs(200)
    assert evaluated(clean).ready_to_gate
    hidden = job(9.5, RACE, pr=1, label=Verdict.REAL, name="ci / <b>test</b> ##[error]")
    evaluation = evaluated([hidden])
    assert (evaluation.ready_to_gate, count(evaluation.gate.let_through)) == (False, 1)
    assert [(job.url, job.verdict) for job in evaluation.let_through] == [(hidden.html_url, "FLAKY")]
    text = evaluation_text(evaluation)
    assert text.startswith("10 of 10 flaky jobs would have needed no person: 8 were cleared")
    assert "Not ready to gate: 1 of 201 real failures" in text
    assert hidden.html_url in text
    assert "##[" not in text


def test_broken_trunk_is_right_for_a_breakage_and_wrong_for_a_prs_own_failure():
    trunk = [job(0), *(job(1 + n / 2, BUG, head_sha=f"bad{n}") for n in range(5))]
    gate = evaluated(trunk).gate
    assert (gate.let_through.n, gate.let_through.value, gate.told.n) == (5, 0, 0)
    assert count(evaluated([job(5, BUG, pr=1, base_sha="bad1", label=Verdict.REAL)]).gate.let_through) == 1


def test_each_setting_is_replayed_the_other_way():
    stopped = job(6, RACE, pr=1, account=Account(unfinished="pytest stopped at the first failure"))
    barred, marked = job(7, RACE, pr=2, name="ci / audit"), job(8, BUG, pr=3, name="ci / next")
    history = [*flakes(RACE), *flakes(NETWORK, 1, first_pr=200), stopped, barred, marked]
    history += map(rerun, (stopped, barred, marked))
    evaluation = evaluated(history, unstable_jobs=("next",), never_excuse=NeverExcuse(jobs=("audit",)))
    gains = {name: own.reruns_saved - evaluation.gate.reruns_saved for name, own in evaluation.settings.items()}
    assert gains == {
        "excuse_unfinished = true": 1,
        "trust_text = true": 2,
        "unstable_jobs = []": -1,
        "without never_excuse": 1,
    }


@pytest.mark.parametrize("expires", [None, "2026-03-10"])
def test_a_label_on_a_signature_changes_no_verdict_or_outcome_of_the_past(expires):
    triage = trained([*flakes(RACE, 3), *(job(5 + n, BUG, pr=n + 1, label=Verdict.REAL) for n in range(5))])
    before = triage.evaluate()
    triage.label(only(triage, job(11, BUG, pr=9)).signature, "FLAKY", expires=expires)
    triage.add([job(11, name="docs")])
    after = triage.evaluate()
    assert (after.gate, after.advice) == (before.gate, before.advice)
    assert triage.train().flaky == (3 if expires else 8)


def test_it_counts_the_jobs_that_run_rescued():
    retried = (Failure(RACE, "RuntimeError", "test_drain", passed_on_retry=True),)
    green = job(1, pr=2, failures=retried, trials=(Trial("test_drain", "whole", 1, 0),))
    history = [job(0, RACE, pr=1, let_through=True), green, job(2, pr=3, failures=retried), job(3, BUG, pr=4)]
    assert "rescued 2 jobs" in evaluation_text(evaluated(history))


def test_without_a_known_outcome_there_is_only_advice():
    evaluation = evaluated([job(0, BUG, pr=1), job(0, RACE, pr=2, label=Verdict.FLAKY, time=None)])
    assert (evaluation.gate, evaluation_text(evaluation)) == (None, evaluation.advice)


def test_the_measures_agree_with_scikit_learn_and_with_a_published_interval():
    from sklearn.metrics import matthews_corrcoef

    draw = np.random.default_rng(1)
    p_flaky = draw.random(400)
    flaky = draw.random(400) < p_flaky
    found = mcc(flaky, p_flaky)
    assert found.value == pytest.approx(matthews_corrcoef(flaky, p_flaky >= 0.5))
    assert 0.05 < found.high - found.value < 0.12
    wilson = share([True] * 81 + [False] * 182)
    assert (wilson.low, wilson.high) == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_a_short_breakage_of_trunk_that_is_called_one_is_not_let_through():
    broken = [job(day, BUG) for day in (1, 2)]
    gate = evaluated([job(0), *broken, *(rerun(first, BUG) for first in broken), job(3)]).gate
    assert (gate.let_through.value, gate.let_through.n > 0) == (0, True)


def test_a_signature_of_an_unstable_job_is_predicted_as_score_judges_it():
    triage = trained([job(day, BUG, name="next") for day in range(3)], unstable_jobs=("next",))
    assert triage.signatures()[0].verdict == Verdict.UNSTABLE
