"""Stores and model files that earlier releases wrote. training/make_format_fixtures.py adds today's."""

import json
import shutil

import pytest

from failsig import Triage, Verdict
from failsig.store.model_file.layout import FORMAT
from failsig.store.schema import MIGRATIONS
from histories import ROOT, signatures_by_job

FIXTURES = ROOT / "tests" / "fixtures"
MERGE = 2


@pytest.fixture(params=sorted(path.name for path in FIXTURES.glob("format-*")))
def kept(request):
    """A copy, and what the release that wrote it read from it."""
    triage = Triage(shutil.copytree(FIXTURES / request.param, "kept"))
    return triage, json.loads((triage.folder / "expected.json").read_text())


def scores(triage, jobs, **options):
    return [[scored.job.id, scored.verdict, scored.signature] for scored in triage.score(jobs, **options).jobs]


def test_today_s_format_has_a_fixture():
    assert (FIXTURES / f"format-{max(len(MIGRATIONS), FORMAT)}").is_dir(), (
        "run: python training/make_format_fixtures.py"
    )


def test_every_job_is_exported_as_it_was(kept):
    triage, expected = kept
    for record, then in zip(triage.export(), expected["export"], strict=True):
        for review, old in zip(record.get("reviews", ()), then.get("reviews", ()), strict=True):
            if "covers" not in old:
                review.pop("covers", None)
        assert {key: record.get(key) for key in then} == then


def test_every_correction_is_there(kept):
    triage, expected = kept
    found = [[c.number, str(c.time), c.author, c.kind, c.subject, c.undone_by] for c in triage.corrections()]
    assert found == expected["corrections"]
    assert {c.kind for c in triage.corrections()} == {"job label", "signature label", "merge", "split"}


def test_the_model_file_scores_as_it_did(kept):
    triage, expected = kept
    found = scores(Triage("no store"), triage.folder / "new-jobs.jsonl", model=triage.folder / "model.failsig")
    assert found == expected["scores"]
    assert {verdict for _, verdict, _ in found} == set(Verdict) - {Verdict.UNSTABLE}


def test_a_nightly_run_keeps_ids_and_corrections(kept):
    triage, expected = kept
    triage.nightly(require_store=True)
    assert signatures_by_job(triage) == {record["id"]: record["signature"] for record in expected["export"]}
    assert scores(triage, triage.folder / "new-jobs.jsonl") == expected["scores"]
    (merged_away,) = triage.undo(MERGE).details["merged"]
    assert signatures_by_job(triage)[2] == merged_away
