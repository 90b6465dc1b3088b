import random
from dataclasses import replace
from pathlib import Path

import pytest

from failsig import Settings, Triage, Verdict
from failsig.classifier import backtest as backtesting
from failsig.classifier.fitting import threshold_for
from failsig.evaluation.selection import train_classifier
from failsig.model_file.reading import Model
from failsig.pipeline.study import Study
from failsig.store import Store
from failsig.store.snapshot import take_snapshot
from failsig.support.parallel import Workers
from scenarios import NETWORK, RACE, flakes, job, only, rerun

NOUNS = ["anvil", "basket", "candle", "drum", "easel", "funnel", "goblet", "hammer", "ladder", "mirror"]


def labelled(count, first_day=0, seed=0, shuffled=False):
    """Flaky and real failures in a project's own words, which the starter model cannot know."""
    rng = random.Random(seed)
    jobs = []
    for n in range(count):
        flaky, (first, second) = rng.random() < 0.5, rng.sample(NOUNS, 2)
        line = f"rig: the {first} {'drifted off its' if flaky else 'has the wrong shape of'} {second}"
        label = Verdict.FLAKY if (rng.random() < 0.5 if shuffled else flaky) else Verdict.REAL
        jobs.append(job(first_day + n / 20, line, pr=1000 * (seed + 1) + n // 2, label=label))
    return jobs


def study(folder, jobs):
    triage, store = Triage(folder, Settings()), Store(Path(folder))
    triage.add(jobs)
    triage.cluster()
    return Study(store, take_snapshot(store, triage.settings), triage.settings, Workers())


def features(folder, jobs):
    return {observation.run.id: observation.features for observation in study(folder, jobs).observations}


def test_later_jobs_change_no_earlier_features():
    slow = job(2.5, RACE, pr=50)
    early = [*flakes(RACE), slow, *labelled(40), *(job(day, *[NETWORK] * (day % 2)) for day in range(9))]
    late_rerun = replace(rerun(slow), time=job(20).time)
    later = [*flakes(RACE, first_day=10), *labelled(40, 10, seed=1), late_rerun, job(11, NETWORK), job(12)]
    before, after = features("before", early), features("after", early + later)
    assert len({tuple(row) for row in before.values()}) > 10
    assert before == {key: after[key] for key in before}


def test_jobs_of_the_same_pr_change_none_of_its_features():
    own = job(9, RACE, pr=7, label=Verdict.REAL)
    same_pr = [job(5 + n / 10, RACE, pr=7, name=name) for n in range(10) for name in (own.name, "other")]
    history = [*flakes(RACE), own]
    passes = [job(8, pr=7), job(8.5, "KeyError: 'x'", pr=7)]
    assert features("more", history + same_pr + passes)[str(own.id)] == features("less", history)[str(own.id)]


def test_training_and_scoring_see_the_same_features():
    history = [*labelled(60), *flakes(RACE)]
    triage = Triage("store", Settings())
    last = study("store", history).observations[-1]
    triage.train()
    expected = Model.open(Path("store/model.failsig")).classifier.p_flaky(last.text, last.features)
    assert only(triage, next(one for one in history if str(one.id) == last.run.id)).p_flaky == pytest.approx(expected)


def test_twenty_copies_on_one_change_are_one_observation():
    copies = [job(1, RACE, pr=7, name=f"job {n}", label=Verdict.FLAKY) for n in range(20)]
    assert len(study("store", copies).observations) == 1


def test_the_users_history_takes_over_and_the_backtest_says_how_well():
    triage = Triage("store", Settings())
    triage.add(labelled(600))
    evaluation = triage.evaluate()
    ours, by_name = evaluation.methods["failsig"], evaluation.methods["job name only"]
    assert ours["f1"].low > 0.9 > by_name["f1"].high
    assert ours["real_excused"].n == evaluation.real
    assert evaluation.ready_to_gate == (ours["real_excused"].high <= 0.02)
    triage.train()
    assert only(triage, job(31, "rig: the zither drifted off its plinth", pr=1)).p_flaky > 0.8
    assert only(triage, job(31, "rig: the zither has the wrong shape of plinth", pr=1)).p_flaky < 0.2


def test_shuffled_labels_backtest_at_chance():
    triage = Triage("store", Settings())
    triage.add(labelled(600, shuffled=True))
    evaluation = triage.evaluate()
    mcc = evaluation.methods["failsig"]["mcc"]
    assert mcc.low < 0 < mcc.high
    assert not evaluation.ready_to_gate
    assert evaluation.advice.startswith("Not ready")


def test_no_fold_is_trained_on_its_own_changes_or_on_later_labels(monkeypatch):
    history = study("store", [replace(one, pr_number=1 + n % 40) for n, one in enumerate(labelled(100))])
    fit, trained_on = backtesting.fit, []
    monkeypatch.setattr(backtesting, "fit", lambda known: trained_on.append(known) or fit(known))
    predictions = backtesting.backtest(history.observations, history.starter, 0.02)
    size = len(predictions) // backtesting.FOLDS
    first, last = predictions[:size], predictions[-size:]
    earlier = history.observations[:-size]
    assert {o.run.change for o in earlier} & {p.observation.run.change for p in last}
    for known, fold in ((trained_on[0], first), (trained_on[-1], last)):
        assert {o.run.change for o in known}.isdisjoint(p.observation.run.change for p in fold)
        assert max(o.label.known_at for o in known) < fold[0].observation.run.as_of


def test_the_threshold_rises_once_fifty_real_failures_ask_for_it_and_never_falls():
    assert threshold_for([0.99] * 49, 0.02) == 0.8
    assert threshold_for([0.1] * 500, 0.02) == 0.8
    scores = [0.99, 0.97, 0.95, 0.9] + [0.1] * 96
    assert sum(score >= threshold_for(scores, 0.02) for score in scores) == 2


def test_the_trained_classifier_is_calibrated_and_has_the_learned_threshold():
    jobs = labelled(400)
    # Every tenth real failure reads like a flake, so that the lowest threshold would excuse too many.
    misleading = [one for one in jobs if one.label == Verdict.FLAKY][::10]
    history = study("store", [replace(one, label=Verdict.REAL) if one in misleading else one for one in jobs])
    observations, starter = history.observations, history.starter
    slope, offset, threshold = backtesting.settle(backtesting.backtest(observations, starter, 0.02), 0.02)
    assert threshold > 0.8
    assert abs(slope - 1) > 0.05
    classifier = train_classifier(observations, starter, 0.02, None).fitted.classifier
    last = observations[-1]
    raw = backtesting.fit(observations).logit(last.text, last.features)
    assert classifier.logit(last.text, last.features) == pytest.approx(slope * raw + offset, abs=1e-3)
    assert classifier.threshold == threshold


def test_the_previous_classifier_stays_when_the_new_one_is_clearly_worse():
    triage = Triage("store", Settings())
    triage.add(labelled(200))
    assert not triage.train().kept_previous
    triage.add(labelled(50, 10, seed=1))
    assert not triage.train().kept_previous
    triage.add(labelled(500, 13, seed=2, shuffled=True))
    worse = triage.train()
    assert worse.kept_previous
    assert worse.summary.startswith("Kept the previous classifier")
