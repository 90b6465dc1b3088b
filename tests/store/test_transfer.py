"""`prune`, and `export` followed by `ingest`."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from failsig import InputError, Job, Triage, Verdict
from histories import (
    DISK,
    IMPORT,
    LINKER,
    RESET,
    SAMPLE,
    contents,
    failsig,
    fingerprint_of_job as fingerprint,
    job,
    pool_error,
    signatures_by_job as ids,
    write_jobs,
)

OLD = [job(1, RESET), job(2, DISK), job(3, IMPORT, label="REAL"), job(4, pool_error("buy")), job(5, pool_error("sell"))]
NEW = [job(6, LINKER, day=50), job(7, day=50)]


@pytest.fixture
def reviewed():
    """With a label of each kind, a merge and a split. Also gives the ids from before them."""
    triage = Triage()
    triage.nightly(write_jobs(OLD + NEW))
    before = ids(triage)
    triage.label(3, "FLAKY", note="the image", author="ada")
    triage.merge(before[2], before[1], author="bao")
    triage.label(before[2], "UNSTABLE", title="Old runners", expires="2030-01-01", author="bao")
    _, part = triage.split(before[4], fingerprint(triage, 4), author="chidi")
    triage.label(part, "FLAKY", author="chidi")
    return triage, before


def copy_of(triage, folder="copy"):
    copy = Triage(folder)
    night = copy.nightly(write_jobs(triage.export(), "export.jsonl"))
    assert night.ingested.warnings == ()
    return copy


def verdicts(triage, *lines):
    """None for a job that blocks."""
    jobs = write_jobs([job(900 + n, line, day=51) for n, line in enumerate(lines)], "new.jsonl")
    return [None if scored.blocking else scored.verdict for scored in triage.score(jobs).jobs]


def test_prune_drops_old_jobs_and_keeps_ids_and_corrections(reviewed):
    triage, before = reviewed
    corrected, corrections = ids(triage), triage.corrections()
    triage.ingest(write_jobs([job(8, DISK, time=None)]))
    assert failsig("prune", "--keep-days", 30).out == "Jobs dropped: 4.\n"
    assert list(ids(triage)) == [3, 6, 7, 8]
    triage.nightly()
    assert triage.corrections() == corrections
    assert verdicts(triage, RESET, pool_error("buy")) == [Verdict.UNSTABLE, Verdict.FLAKY]
    assert triage.nightly(write_jobs(OLD)).clustered.embedded == 0
    assert corrected.items() <= ids(triage).items()
    assert triage.label(before[1], note="again").subject == before[2]


def test_a_job_from_the_future_does_not_make_the_others_old():
    triage = Triage()
    triage.ingest(write_jobs(OLD + NEW))
    triage.add([Job(8, "tests", time=datetime.now(UTC) + timedelta(days=3650))])
    assert triage.prune(30) == len(OLD)


def test_prune_gives_room_back():
    triage = Triage()
    triage.ingest(SAMPLE / "history.jsonl")
    size = (triage.folder / "store.sqlite").stat().st_size
    assert triage.prune(float("inf")) == 0
    assert triage.prune(2) > 0
    assert (triage.folder / "store.sqlite").stat().st_size < size / 2
    with pytest.raises(InputError, match="above 0"):
        triage.prune(0)


def test_a_copy_of_the_sample_has_every_job_and_gives_the_same_verdicts():
    triage = Triage()
    triage.nightly(SAMPLE / "history.jsonl")
    copy = copy_of(triage)
    assert list(copy.export()) == list(triage.export())
    original, copied = (own.score(SAMPLE / "pull-request.jsonl").jobs for own in (triage, copy))
    assert [(j.verdict, j.p_flaky, j.reasons) for j in copied] == [(j.verdict, j.p_flaky, j.reasons) for j in original]


def test_a_copy_has_every_correction_and_can_undo_them(reviewed):
    triage, before = reviewed
    triage.train()
    copy = copy_of(triage)
    assert list(copy.export()) == list(triage.export())
    said = [{(c.kind, c.author, c.time, c.subject) for c in own.corrections()} for own in (triage, copy)]
    assert said[0] == said[1]
    lines = (RESET, DISK, pool_error("buy"), pool_error("sell"))
    assert verdicts(copy, *lines) == verdicts(triage, *lines)
    assert verdicts(copy, *lines)[3] != Verdict.FLAKY
    for correction in copy.corrections():
        copy.undo(correction.number)
    assert ids(copy) == before
    assert [record["label"] for record in copy.export() if "label" in record] == ["REAL"]


def test_the_order_of_an_export_does_not_matter(reviewed, monkeypatch):
    triage, _ = reviewed
    monkeypatch.setattr("failsig.pipeline.ingest.JOBS_PER_TRANSACTION", 2)
    records = list(triage.export())
    for seed in range(5):
        random.Random(seed).shuffle(records)
        copy = Triage(f"copy-{seed}")
        copy.nightly(write_jobs(records))
        assert ids(copy) == ids(triage)


def test_a_copy_of_a_pruned_store_keeps_the_corrections_of_signatures_without_jobs(reviewed):
    triage, before = reviewed
    triage.prune(30)
    copy = copy_of(triage)
    assert copy.label(before[1], note="again").subject == before[2]
    copy.nightly(write_jobs(OLD))
    assert ids(copy)[1] == ids(copy)[2] == before[2]
    assert verdicts(copy, RESET, pool_error("buy")) == [Verdict.UNSTABLE, Verdict.FLAKY]
    assert verdicts(copy, pool_error("sell")) != [Verdict.FLAKY]


def test_a_label_finds_its_failure_in_a_store_that_gave_it_another_id():
    first, second = Triage("first"), Triage("second")
    first.nightly(write_jobs([job(1, pool_error("buy")), job(2, pool_error("sell"))]))
    second.nightly(write_jobs([job(2, pool_error("sell"))]))
    first.label(ids(first)[1], "UNSTABLE")
    own = ids(second)[2]
    second.nightly(write_jobs(record for record in first.export() if record["id"] == 1))
    assert set(ids(second).values()) == {own}
    assert verdicts(second, pool_error("sell")) == [Verdict.UNSTABLE]


def test_ingesting_a_store_s_own_export_changes_nothing(reviewed):
    triage, _ = reviewed
    before = list(triage.export()), triage.corrections()
    done = triage.ingest(write_jobs(triage.export()))
    assert (done.new, done.updated) == (0, 0)
    assert (list(triage.export()), triage.corrections()) == before
    files = contents(triage.folder)
    triage.ingest(write_jobs(triage.export()))
    assert contents(triage.folder) == files


@pytest.mark.parametrize(
    "extra",
    [
        {"reviews": [{"verdict": "MAYBE", "reviewed_at": "2026-03-01T00:00:00Z"}]},
        {"reviews": [{"verdict": "REAL", "reviewed_at": 5}]},
        {"reviews": [{"signature": "<b>", "verdict": "FLAKY", "reviewed_at": "2026-03-01T00:00:00Z"}]},
        {"regroupings": [{"kind": "merge", "signature": "0" * 10, "reviewed_at": "2026-03-01T00:00:00Z"}]},
    ],
)
def test_a_garbled_correction_is_left_out_and_its_job_is_kept(extra):
    triage = Triage()
    done = triage.ingest(write_jobs([job(1, RESET, signatures={"x": 1}, lineages=[{"id": []}, 3], **extra)]))
    assert (done.new, triage.corrections()) == (1, [])
    assert "a correction was left out" in done.warnings[0]


def test_a_reviewer_s_quarantine_survives_an_export():
    source, copy = Triage("source"), Triage("copy")
    source.nightly(write_jobs([job(1, pool_error("buy"))]))
    source.quarantine("tests/test_orders.py::test_buy", ticket="https://example.com/7", expires="2099-01-01")
    for _ in range(2):
        copy.ingest(write_jobs(source.export(), "export.jsonl"))
    assert [(c.kind, c.subject, c.details) for c in copy.corrections()] == [
        (c.kind, c.subject, c.details) for c in source.corrections()
    ]
