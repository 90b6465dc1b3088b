"""What HDBSCAN decides, and what stays the same from night to night."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from failsig import Failure, Job, Triage
from histories import signatures_by_job as ids, write_jobs

NAMES = ["walrus", "pelican", "badger", "lynx", "heron", "otter", "gecko", "bison", "viper", "quail", "moose", "tapir"]
FRUITS = ["fig", "lime", "plum", "pear", "kiwi", "date", "mango", "melon", "peach", "grape", "lemon", "olive"]
VERBS = ["start", "watch", "drive", "probe", "drain", "mount", "relay", "guard"]
NOUNS = ["Cluster", "Session", "Socket", "Worker", "Volume", "Router", "Tunnel", "Bucket"]
FRAMES = [
    "Ledger.post",
    "Journal.append",
    "Segment.rollOver",
    "Checkpoint.advance",
    "Compactor.sweep",
    "Replica.catchUp",
]


def traced(message, frames=FRAMES, test="LedgerTest.testPosting"):
    tail = "\n".join([message, *(f"\tat com.example.{name}({name.split('.')[0]}.java:7)" for name in frames)])
    return Failure(message, message, test, tail=tail, place=" < ".join(frames[:2]))


def stalled(name):
    return traced(f"IllegalStateException: ledger writer stalled behind {name}")


def unrelated(count):
    return [Failure(f"{name.title()}Error: lost the {name}", f"{name.title()}Error: lost") for name in NAMES[:count]]


def jobs_of(failures, first=1):
    start = datetime(2026, 3, 1, tzinfo=UTC)
    return [
        Job(n, "test", conclusion="failure", time=start + timedelta(hours=n), pr_number=n, failures=(failure,))
        for n, failure in enumerate(failures, first)
    ]


def night(triage, failures, first=1):
    triage.add(jobs_of(failures, first))
    triage.train()
    return [ids(triage)[number] for number in range(first, first + len(failures))]


def test_one_offs_in_other_words_from_one_place_are_one_signature():
    assert len(set(night(Triage(), [stalled(name) for name in NAMES[:3]] + unrelated(9))[:3])) == 1


def test_the_same_errors_stay_apart_when_each_recurs():
    """They are as near as above, so only their density can tell."""
    found = night(Triage(), [stalled(name) for name in NAMES[:3]] * 2 + unrelated(9))[:6]
    assert len(set(found)) == 3
    assert found[:3] == found[3:]


def test_one_offs_that_happen_to_be_closest_do_not_break_away():
    pairs = [(first, second) for first in NAMES[:2] for second in ("", " again")]
    failures = [traced(f"IllegalStateException: ledger writer stalled behind {a}{b}") for a, b in pairs]
    assert len(set(night(Triage(), failures + unrelated(9))[:4])) == 1


def test_a_projects_boilerplate_joins_nothing():
    harness = [f"Harness.{verb}{noun}" for verb, noun in zip(VERBS, NOUNS, strict=True)]
    names = [f"{first}{second.title()}" for first, second in zip(NAMES, reversed(FRUITS), strict=True)]
    message = "AssertionError: expected true but was false"
    failures = [traced(message, [*harness, f"{name}.check"], f"HarnessSuiteTest.test_{name}") for name in names]
    assert len(set(night(Triage(), failures))) == len(failures)


@pytest.mark.parametrize("more", [0, 12], ids=["a quiet night", "a night on which the history doubles"])
def test_a_newcomer_joins_at_score_what_it_joins_that_night(more):
    triage = Triage()
    known = night(triage, [stalled("walrus"), *unrelated(4)])
    strangers = [traced(f"IllegalStateException: no {name}", [f"{name.title()}.feed"]) for name in NAMES[: more + 1]]
    later = [stalled("otter"), *strangers]
    scored = Triage("elsewhere").score_jobs(jobs_of(later, 100), model=triage.folder / "model.failsig").jobs
    found = night(triage, later, 100)
    assert [job.signature for job in scored] == [known[0]] + [None] * len(strangers)
    assert found[0] == known[0]
    assert set(found[1:]).isdisjoint(known)
    assert [ids(triage)[number] for number in range(1, 6)] == known


def test_a_quiet_night_embeds_only_what_is_new():
    triage = Triage()
    night(triage, unrelated(5))
    triage.add(jobs_of(unrelated(6), 100))
    assert triage.cluster().embedded == 1


def test_the_same_line_with_and_without_its_trace_is_one_signature():
    bare, detailed = Failure("AssertionError", "AssertionError", "LedgerTest.testPosting"), traced("AssertionError")
    for name, nights in {"a": [[bare, detailed]], "b": [[bare], [detailed]], "c": [[detailed], [bare]]}.items():
        triage = Triage(name)
        assert len({own for n, failures in enumerate(nights) for own in night(triage, failures, 10 * n + 1)}) == 1


def apart_but_alike(triage):
    """Two signatures that a full run would join: the second was out of the first one's reach."""
    first = night(triage, [stalled("walrus"), *unrelated(3)])[0]
    with triage._store.write() as db:
        db.execute("UPDATE causes SET reach = 0")
    second = night(triage, [stalled("otter")], 50)[0]
    assert first != second
    return first, second


def test_a_full_run_joins_signatures_and_the_younger_id_resolves():
    triage = Triage()
    first, second = apart_but_alike(triage)
    night(triage, unrelated(12), 100)
    assert ids(triage)[50] == first == triage.signature(second).signature.id


@pytest.mark.parametrize("where", ["store", "file"])
def test_a_full_run_leaves_alone_what_has_a_verdict(where):
    triage = Triage()
    first, second = apart_but_alike(triage)
    if where == "store":
        triage.label(first, "FLAKY")
    else:
        Path("failsig-overrides.toml").write_text(f'[[override]]\nsignature = "{first}"\nverdict = "FLAKY"\n')
    night(triage, unrelated(12), 100)
    assert (ids(triage)[1], ids(triage)[50]) == (first, second)


def test_an_export_keeps_groups_that_one_run_would_make_otherwise():
    triage, copy = Triage(), Triage("copy")
    night(triage, [stalled("walrus"), *unrelated(5)])
    night(triage, [stalled("otter"), stalled("walrus"), stalled("otter")], 50)
    copy.nightly(write_jobs(triage.export()))
    assert ids(copy) == ids(triage)
    assert ids(copy)[50] == ids(copy)[1]
