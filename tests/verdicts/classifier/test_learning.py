import random
from dataclasses import replace
from itertools import compress
from pathlib import Path
from statistics import pstdev

import pytest

from failsig import Settings, Triage, Verdict
from failsig.evaluation.replay import Replay
from failsig.store import Store
from failsig.store.model_file.reading import Model
from failsig.store.snapshot import take_snapshot
from failsig.verdicts.classifier import training
from failsig.verdicts.classifier.features import FEATURES, Weights, probability, shipped_starter
from failsig.verdicts.classifier.training import fit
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


def replay(folder, jobs):
    triage, store = Triage(folder, Settings()), Store(Path(folder))
    triage.add(jobs)
    triage.cluster()
    return Replay(store, take_snapshot(store, triage.settings))


def features(folder, jobs):
    """Signatures are drawn from all jobs, later ones too, so their record is left out."""
    kept = [not name.startswith("same signature") for name in FEATURES]
    return {o.job.id: list(compress(o.example.features, kept)) for o in replay(folder, jobs).observations}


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
    last = replay("with it", history).observations[-1]
    triage = trained(history[:-1])
    weights = Model.open(Path("store/model.failsig")).weights
    assert only(triage, history[-1]).p_flaky == pytest.approx(
        probability(weights.logit(last.example.text, last.example.features))
    )


def test_twenty_copies_on_one_change_are_one_observation():
    copies = [job(1, RACE, pr=7, name=f"job {n}", label=Verdict.FLAKY) for n in range(20)]
    assert len(replay("store", copies).observations) == 1


def test_the_users_history_takes_over_and_the_backtest_says_how_well():
    triage = Triage("store", Settings())
    triage.add(labelled(600))
    evaluation = triage.evaluate()
    ours, by_name = evaluation.methods["failsig"], evaluation.methods["job name only"]
    assert ours["mcc"].low > 0.7 > 0.2 > by_name["mcc"].high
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
    observations = replay("store", [*jobs, slow, replace(rerun(slow), time=job(30).time)]).observations
    trained_on = []
    monkeypatch.setattr(training, "fit", lambda known, prior: trained_on.append(known) or prior)
    stages = training.train_in_stages(observations, shipped_starter())
    size = -(-len(observations) // training.STAGES)
    known, fold, start = trained_on[-2], observations[size * (training.STAGES - 1) :], stages[-2][0]
    changes = {o.job.change for o in fold}
    earlier = [o for o in observations if o.job.as_of < start]
    assert any(o.job.change in changes for o in earlier)
    assert known == [o.example for o in earlier if o.job.change not in changes and o.job.id != str(slow.id)]
    assert trained_on[-1] == [o.example for o in observations]


def test_the_model_file_has_calibrated_weights():
    examples = [o.example for o in replay("store", labelled(300, shuffled=True)).observations]
    Triage("store", Settings()).train()
    saved, raw = Model.open(Path("store/model.failsig")).weights, fit(examples, STARTER)
    spreads = [pstdev(weights.logit(own.text, own.features) for own in examples) for weights in (saved, raw)]
    assert spreads[0] < 0.75 * spreads[1]


def test_a_noisy_history_cannot_turn_evidence_around():
    (one,) = replay("store", [job(0, RACE, pr=1, label=Verdict.REAL)]).observations
    one = one.example
    at = list(FEATURES).index("flaky changes")
    backed = one._replace(features=[value + 3 * (n == at) for n, value in enumerate(one.features)])
    unbacked = one._replace(flaky=True)
    assert STARTER.evidence[at] > 0
    assert fit([backed, unbacked] * 200, STARTER).evidence[at] == pytest.approx(0, abs=1e-6)


def test_a_classifier_survives_json():
    history = replay("store", labelled(40))
    weights, (text, features, *_) = history.stages[-1][1], history.observations[-1].example
    assert weights.embedding.any()
    again = Weights.from_json(weights.to_json())
    assert again.logit(text, features) == pytest.approx(weights.logit(text, features), abs=1e-3)
