import random
from dataclasses import replace
from itertools import compress
from pathlib import Path

import pytest

from failsig import Settings, Triage, Verdict
from failsig.pipeline.study import Study
from failsig.store import Store
from failsig.store.model_file.reading import Model
from failsig.store.snapshot import take_snapshot
from failsig.support.parallel import Workers
from failsig.verdicts.classifier import training
from failsig.verdicts.classifier.features import FEATURES, probability
from failsig.verdicts.classifier.fitting import calibration, fit, threshold_for
from failsig.verdicts.classifier.weights import Classifier, shipped_starter
from scenarios import NETWORK, RACE, flakes, job, only, rerun, trained

STARTER = shipped_starter()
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
    """Signatures are drawn from all jobs, later ones too, so their record is left out."""
    kept = [not name.startswith("same signature") for name in FEATURES]
    return {o.run.id: list(compress(o.features, kept)) for o in study(folder, jobs).observations}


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
    same_pr += [job(8, pr=7), job(8.5, "KeyError: 'x'", pr=7)]
    history = [*flakes(RACE), own]
    assert features("more", history + same_pr)[str(own.id)] == features("less", history)[str(own.id)]


def test_training_and_scoring_see_the_same_features():
    history = [*labelled(60), *flakes(RACE), job(6, RACE, pr=9, label=Verdict.FLAKY)]
    last = study("with it", history).observations[-1]
    triage = trained(history[:-1])
    weights = Model.open(Path("store/model.failsig")).classifier.weights
    assert only(triage, history[-1]).p_flaky == pytest.approx(probability(weights.logit(last.text, last.features)))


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


def test_no_stage_is_trained_on_the_changes_that_it_predicts_or_on_later_labels(monkeypatch):
    jobs = [replace(one, pr_number=1 + n % 70) for n, one in enumerate(labelled(120))]
    slow = job(0, RACE, pr=900)
    observations = study("store", [*jobs, slow, replace(rerun(slow), time=job(30).time)]).observations
    trained_on = []
    monkeypatch.setattr(training, "fit", lambda known, prior: trained_on.append(known) or prior)
    stages = training.train_in_stages(observations, shipped_starter(), lambda _: True).stages
    size = -(-len(observations) // training.STAGES)
    known, fold, start = trained_on[-2], observations[size * (training.STAGES - 1) :], stages[-2].start
    changes = {o.run.change for o in fold}
    earlier = [o for o in observations if o.run.as_of < start]
    assert any(o.run.change in changes for o in earlier)
    assert known == [o for o in earlier if o.run.change not in changes and o.run.id != str(slow.id)]
    assert trained_on[-1] == observations


def test_the_threshold_rises_once_fifty_real_failures_ask_for_it_and_never_falls():
    assert threshold_for([0.99] * 49, 0.02) == 0.8
    assert threshold_for([0.1] * 500, 0.02) == 0.8
    scores = [0.99, 0.97, 0.95, 0.9] + [0.1] * 96
    assert sum(score >= threshold_for(scores, 0.02) for score in scores) == 2


def test_the_model_file_has_the_calibrated_weights():
    history = study("store", labelled(300, shuffled=True))
    predictions = history.schooling.predictions
    slope, offset = calibration([p.logit for p in predictions], [p.observation.flaky for p in predictions])
    assert slope < 0.5
    Triage("store", Settings()).train()
    saved, raw = Model.open(Path("store/model.failsig")).classifier.weights, fit(history.observations, STARTER.weights)
    for o in history.observations[-5:]:
        assert saved.logit(o.text, o.features) == pytest.approx(
            slope * raw.logit(o.text, o.features) + offset, abs=1e-3
        )


def test_a_flake_that_often_hid_a_real_failure_raises_the_threshold_in_the_model_file():
    history = [one for week in range(4) for one in flakes(RACE, 33, first_day=week / 10, first_pr=1000 * week + 1000)]
    assert trained(history).train().threshold == 0.8
    trained([job(3 + n / 2, RACE, pr=500 + n, label=Verdict.REAL) for n in range(60)])
    assert Model.open(Path("store/model.failsig")).classifier.threshold > 0.8


def test_a_proven_flake_below_the_threshold_earns_a_rerun_and_blocks(monkeypatch):
    monkeypatch.setattr(training, "threshold_for", lambda *_: 1.0)
    scored = only(trained(flakes(RACE)), job(6, RACE, pr=1))
    assert (scored.verdict, scored.blocking) == ("FLAKY", True)
    assert "p_flaky of 1.00" in scored.reasons[-1]


def test_a_noisy_history_cannot_turn_evidence_around():
    (one,) = study("store", [job(0, RACE, pr=1, label=Verdict.REAL)]).observations
    at = list(FEATURES).index("flaky changes")
    backed = one._replace(features=[value + 3 * (n == at) for n, value in enumerate(one.features)])
    unbacked = one._replace(label=one.label._replace(flaky=True))
    assert STARTER.weights.evidence[at] > 0
    assert fit([backed, unbacked] * 200, STARTER.weights).evidence[at] == pytest.approx(0, abs=1e-6)


def test_a_classifier_survives_json_and_one_of_the_first_format_gives_way_to_the_starter():
    history = study("store", labelled(40))
    classifier, last = history.schooling.stages[-1].classifier, history.observations[-1]
    again = Classifier.from_json(classifier.to_json())
    assert classifier.weights.embedding.any()
    assert again.weights.logit(last.text, last.features) == pytest.approx(
        classifier.weights.logit(last.text, last.features), abs=1e-3
    )
    assert Classifier.from_json({"starter": {}, "learned": None, "threshold": 0.8}) is STARTER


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
