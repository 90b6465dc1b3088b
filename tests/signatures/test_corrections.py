import importlib
from datetime import UTC, datetime

import pytest

from failsig import InputError, Triage, Verdict, fingerprints
from failsig.store import database
from histories import (
    DISK,
    GENERIC,
    IMPORT,
    LINKER,
    RESET,
    failsig,
    fingerprint_of_job as fingerprint,
    job,
    pool_error,
    signatures_by_job as ids,
    write_jobs,
)

LINES = {1: RESET, 2: DISK, 3: IMPORT, 4: pool_error("buy"), 5: pool_error("sell"), 6: pool_error("swap"), 7: GENERIC}


@pytest.fixture
def triage():
    triage = Triage()
    triage.nightly(write_jobs([job(number, line) for number, line in LINES.items()]))
    return triage


def next_night(triage, *lines, day=1):
    """Their ids start at 100 times the day."""
    triage.nightly(write_jobs([job(100 * day + n, line, day=day) for n, line in enumerate(lines)]))


def scored(triage, line, day=2, **options):
    return triage.score(write_jobs([job(999, line, day=day)], "new.jsonl"), **options).jobs[0]


def resolves_to(triage, signature):
    return triage.label(signature, note="seen").subject


def test_a_label_holds_at_once_and_then_in_the_model_file(triage):
    before = datetime.now(UTC)
    assert scored(triage, IMPORT).verdict == Verdict.REAL
    triage.label(ids(triage)[3], "flaky", title="Broken image", ticket="https://example.com/7", author="ada")
    (kept,) = Triage().corrections()
    assert (kept.author, kept.subject) == ("ada", ids(triage)[3])
    assert before <= kept.time <= datetime.now(UTC)
    at_once = scored(triage, IMPORT)
    assert (at_once.verdict, at_once.blocking, at_once.failures[0].title) == (Verdict.FLAKY, False, "Broken image")
    assert "ada" in at_once.reasons[0]
    next_night(triage, LINKER)
    elsewhere = scored(Triage("elsewhere"), IMPORT, model=triage.folder / "model.failsig")
    assert (elsewhere.verdict, elsewhere.failures[0].ticket) == (Verdict.FLAKY, "https://example.com/7")


def test_a_verdict_holds_through_its_last_day(triage):
    triage.label(ids(triage)[3], "FLAKY", expires="2026-03-03")
    assert [scored(triage, IMPORT, day).verdict for day in (2, 3)] == [Verdict.FLAKY, Verdict.REAL]


def test_an_expiry_alone_is_for_the_verdict_that_stands(triage):
    triage.label(ids(triage)[3], "FLAKY")
    triage.label(ids(triage)[3], expires="2026-03-03")
    assert [scored(triage, IMPORT, day).verdict for day in (2, 3)] == [Verdict.FLAKY, Verdict.REAL]


def test_a_merge_says_when_it_widens_an_excuse(triage, caplog):
    triage.label(ids(triage)[1], "FLAKY", author="ada")
    triage.merge(ids(triage)[3], ids(triage)[1])
    assert "The label FLAKY by ada now excuses all" in caplog.text


def test_undoing_a_label_brings_back_the_one_before(triage):
    triage.label(ids(triage)[3], "UNSTABLE")
    second = triage.label(ids(triage)[3], "FLAKY", author="ada")
    undone = triage.undo(second.number, author="bao")
    assert (undone.author, undone.undone_by, undone.undone_at >= second.time) == ("ada", "bao", True)
    assert scored(triage, IMPORT).verdict == Verdict.UNSTABLE
    assert len(triage.corrections()) == 2


def test_a_job_label_outlasts_a_new_ingest_and_is_learned_from(triage):
    correction = triage.label(1, "FLAKY")
    assert triage.nightly(write_jobs([job(1, RESET, label="REAL")])).trained.flaky == 1
    assert next(triage.export())["label"] == "FLAKY"
    triage.undo(correction.number)
    assert next(triage.export())["label"] == "REAL"


def test_a_job_id_in_two_repositories_needs_the_repository(triage):
    triage.ingest(write_jobs([job(1, DISK, repo="example/kettle")]))
    with pytest.raises(InputError, match="--repo"):
        triage.label(1, "REAL")
    triage.label(1, "REAL", repo="example/kettle")
    assert [record["repo"] for record in triage.export() if "label" in record] == ["example/kettle"]


def test_a_merge_outlasts_new_data_and_the_old_id_resolves(triage):
    before = ids(triage)
    triage.label(before[1], "UNSTABLE")
    triage.merge(before[4], before[1])
    next_night(triage, RESET, pool_error("lend"), LINKER)
    after = ids(triage)
    assert {after[n] for n in (1, 4, 5, 100, 101)} == {before[4]} != {after[102]}
    assert resolves_to(triage, before[1]) == before[4]
    found = scored(triage, RESET)
    assert (found.signature, found.verdict) == (before[4], Verdict.UNSTABLE)


def test_a_chain_of_merges_resolves_and_unwinds(triage):
    before = ids(triage)
    first, second = triage.merge(before[2], before[1]), triage.merge(before[3], before[2])
    assert resolves_to(triage, before[1]) == before[3]
    triage.undo(second.number)
    assert ids(triage) == before | {1: before[2]}
    triage.undo(first.number)
    triage.cluster()
    assert ids(triage) == before


@pytest.mark.parametrize("moved", [4, 6], ids=["the oldest", "the newest"])
def test_a_split_leaves_the_id_with_the_rest_and_outlasts_new_data(triage, moved):
    before = ids(triage)
    correction, new = triage.split(before[4], fingerprint(triage, moved), author="ada")
    assert new not in before.values()
    assert ids(triage) == before | {moved: new}
    next_night(triage, LINES[moved], pool_error("lend"))
    assert ids(triage) == before | {moved: new, 100: new, 101: before[4]}
    assert [scored(triage, line).signature for line in (LINES[moved], pool_error("rent"))] == [new, before[4]]
    triage.undo(correction.number)
    assert ids(triage) == before | {100: before[4], 101: before[4]}
    assert resolves_to(triage, new) == before[4]


@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_undoing_a_merge_and_a_split_gives_each_failure_its_old_id(triage, order):
    before = ids(triage)
    triage.merge(before[1], before[2])
    triage.split(before[1], fingerprint(triage, 1))
    for number in order:
        triage.undo(number)
    assert ids(triage) == before


def test_a_correction_that_cannot_be_made_is_refused_in_words(triage):
    known = ids(triage)
    undone = triage.undo(triage.label(known[1], "REAL").number).number
    refusals = {
        ("label", known[1]): "give a verdict",
        ("label", known[1], "MAYBE"): "must be one of",
        ("label", known[1], "FLAKY", "--expires", "soon"): "such as 2026-03-31",
        ("label", known[1], "FLAKY", "--expires", "2020-01-01"): "before the newest job's day",
        ("label", known[1], "--expires", "2026-03-31"): "needs a verdict",
        ("label", known[1], "--note", "x" * 3000): "the limit is",
        ("label", 1, "FLAKY", "--expires", "2026-03-31"): "only a signature's verdict",
        ("label", 1, "--note", "caf\udce9"): "not UTF-8",
        ("merge", known[1], "caf\udce9"): "not UTF-8",
        ("label", "nothing", "FLAKY"): "no signature and no job",
        ("merge", known[1], known[1]): "one signature already",
        ("merge", known[1], "nothing"): "no signature 'nothing'",
        ("merge", known[1], known[7]): "names no cause",
        ("split", known[1], fingerprint(triage, 1)): "but not all",
        ("split", known[4], fingerprint(triage, 1)): "has no fingerprint",
        ("undo", 99): "no correction 99",
        ("undo", undone): "already undone",
    }
    for arguments, said in refusals.items():
        ran = failsig(*arguments)
        assert (ran.status, said in ran.err) == (2, True), (arguments, ran.err)
    assert (ids(triage), len(triage.corrections())) == (known, 1)


def test_the_commands_list_who_did_what(triage, monkeypatch):
    known = ids(triage)
    monkeypatch.setenv("GITHUB_ACTOR", "ada")
    assert failsig("corrections").out == "No corrections yet.\n"
    assert "failsig undo 1" in failsig("label", known[1], "FLAKY", "--note", "mirror \x1b[2J").out
    failsig("merge", known[1], known[2], "--author", "bao")
    assert failsig("split", known[4], fingerprint(triage, 5)).out.startswith(f"They are now signature {ids(triage)[5]}")
    failsig("undo", 2)
    label, merge, split = failsig("corrections").out.splitlines()
    assert f"ada: labelled signature {known[1]}: verdict FLAKY" in label
    assert "\x1b" not in label
    assert merge.endswith(f"bao: merged {known[2]} into {known[1]} (undone by ada)")
    assert split.endswith(f"off {known[4]}")


@pytest.fixture
def upgrade(monkeypatch):
    """Stands for a later release, in which every fingerprint is another and `rewrite` is part of the masking."""
    module = importlib.import_module("failsig.fingerprints.fingerprint")
    mask, digest = module.mask, module.digest

    def apply(rewrite=lambda masked: masked):
        monkeypatch.setattr(fingerprints, "VERSION", fingerprints.VERSION + 1)
        monkeypatch.setattr(module, "mask", lambda text: rewrite(mask(text)))
        monkeypatch.setattr(module, "digest", lambda *parts: digest("next", *parts))
        module.fingerprint_of.cache_clear()
        monkeypatch.setattr(database, "MIGRATIONS", (*database.MIGRATIONS, ()))

    yield apply
    module.fingerprint_of.cache_clear()


@pytest.mark.parametrize("pruned", [False, True])
def test_a_new_fingerprint_version_keeps_ids_and_corrections(triage, upgrade, pruned):
    known = ids(triage)
    triage.label(known[3], "FLAKY")
    merge = triage.merge(known[2], known[1])
    triage.split(known[4], fingerprint(triage, 4))
    before, old_fingerprint = ids(triage), fingerprint(triage, 3)
    if pruned:
        next_night(triage, LINKER, day=9)
        assert triage.prune(1) == len(LINES)
    upgrade()
    assert "older release" in Triage().score(write_jobs([job(99, IMPORT)])).warnings[0]
    next_night(triage, *LINES.values(), day=10)
    after = ids(triage)
    assert fingerprint(triage, 1002) != old_fingerprint
    assert [after[1000 + n] for n in range(len(LINES))] == list(before.values())
    assert pruned or before.items() <= after.items()
    assert scored(triage, IMPORT, day=10).verdict == Verdict.FLAKY
    triage.undo(merge.number)
    assert ids(triage)[1000] == known[1]


def test_fingerprints_that_a_new_version_joins_keep_both_ids(triage, upgrade):
    next_night(triage, DISK.replace("28", "122"))
    before = ids(triage)
    assert before[100] != before[2]
    triage.label(before[100], "UNSTABLE")
    upgrade(lambda masked: masked.replace("122", "28"))
    triage.nightly()
    assert ids(triage) == before | {100: before[2]}
    assert resolves_to(triage, before[100]) == before[2]
    assert scored(triage, DISK).verdict == Verdict.UNSTABLE


def test_undoing_an_earlier_merge_leaves_a_later_one(triage):
    before = ids(triage)
    first = triage.merge(before[1], before[2])
    triage.merge(before[1], before[3])
    triage.undo(first.number)
    assert ids(triage) == before | {3: before[1]}


def test_a_split_that_a_later_merge_rests_on_is_not_undone_under_it(triage):
    before = ids(triage)
    split, part = triage.split(before[4], fingerprint(triage, 6))
    merge = triage.merge(before[1], part)
    with pytest.raises(InputError, match=f"correction {merge.number} merged"):
        triage.undo(split.number)
    triage.undo(merge.number)
    triage.undo(split.number)
    assert ids(triage) == before


@pytest.mark.parametrize("verdicts", [("REAL", "FLAKY"), ("FLAKY", "REAL")])
def test_a_merge_keeps_the_verdict_that_blocks_until_a_reviewer_says_otherwise(triage, verdicts):
    known = ids(triage)
    triage.label(known[2], verdicts[0], ticket="https://example.com/2")
    triage.label(known[3], verdicts[1], title="Teapot")
    triage.merge(known[2], known[3])
    triage.nightly()
    for line in (DISK, IMPORT):
        (failure,) = scored(triage, line).failures
        assert (failure.verdict, failure.title, failure.ticket) == (Verdict.REAL, "Teapot", "https://example.com/2")
    triage.label(known[3], "UNSTABLE")
    assert scored(triage, DISK).verdict == Verdict.UNSTABLE


def test_a_double_click_is_one_correction(triage):
    first, second = (triage.label(ids(triage)[3], "FLAKY", author="ada") for _ in range(2))
    assert first.number == second.number == len(triage.corrections())


def test_a_verdict_on_a_part_that_came_back_blocks_until_the_whole_is_labelled(triage):
    whole = ids(triage)[4]
    triage.label(whole, "FLAKY")
    split, part = triage.split(whole, fingerprint(triage, 6))
    triage.label(part, "REAL")
    triage.undo(split.number)
    assert scored(triage, LINES[4]).verdict == Verdict.REAL
    triage.label(whole, "UNSTABLE")
    assert scored(triage, LINES[6]).verdict == Verdict.UNSTABLE


def timeout(test):
    """A bland error, so a signature for each test."""
    return f"FAILED tests/test_{test}.py::test_{test} - TimeoutError: timed out"


def test_an_undone_merge_stops_excusing_at_once(triage):
    known = ids(triage)
    triage.label(known[1], "FLAKY")
    merge = triage.merge(known[1], known[3])
    triage.nightly()
    assert not scored(triage, IMPORT).blocking
    triage.undo(merge.number)
    assert (scored(triage, IMPORT).signature, scored(triage, IMPORT).blocking) == (known[3], True)


def test_a_label_and_a_split_hold_on_a_signature_that_no_training_has_seen(triage):
    lines = [f"FAILED tests/test_kiln.py::test_{name} - RuntimeError: the kiln has gone cold" for name in "abc"]
    triage.ingest(write_jobs([job(50, lines[0]), job(51, lines[1]), job(52, lines[2])]))
    triage.cluster()
    triage.label(ids(triage)[50], "UNSTABLE")
    _, part = triage.split(ids(triage)[50], fingerprint(triage, 52))
    assert scored(triage, lines[0].replace("test_a", "test_d")).verdict == Verdict.UNSTABLE
    assert (scored(triage, lines[2]).signature, scored(triage, lines[2]).blocking) == (part, True)


def test_a_merge_teaches_that_an_error_is_one_cause_in_any_test(triage):
    next_night(triage, timeout("login"), timeout("search"), timeout("export"))
    before = ids(triage)
    merge = triage.merge(before[100], before[101])
    assert scored(triage, timeout("basket")).signature == before[100]
    triage.nightly()
    assert (
        scored(Triage("elsewhere"), timeout("basket"), model=triage.folder / "model.failsig").signature == before[100]
    )
    next_night(triage, timeout("basket"), day=2)
    assert ids(triage) == before | {101: before[100], 200: before[100]}
    triage.undo(merge.number)
    assert len({ids(triage)[number] for number in (100, 101, 102, 200)}) == 4


def test_a_newcomer_follows_the_part_that_was_split_off(triage):
    next_night(triage, f"{RESET} again")
    known = ids(triage)
    assert known[100] == known[1]
    split, part = triage.split(known[1], fingerprint(triage, 1))
    detailed = job(
        200, day=2, conclusion="failure", failures=[{"text": RESET, "message": RESET, "place": "get (a.py)"}]
    )
    assert triage.score(write_jobs([detailed])).jobs[0].signature == part
    triage.nightly(write_jobs([detailed]))
    assert ids(triage)[200] == part
    triage.undo(split.number)
    assert ids(triage)[200] == known[1]
