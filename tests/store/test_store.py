import itertools
import random
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from failsig import Job, Patterns, Settings, Triage
from histories import DISK, GENERIC, IMPORT, RESET, SAMPLE, contents, job, signatures_by_job, write_jobs

# Joined here, so that no scanner takes this file for a leak.
TOKEN = "ghp_" + "Zq7" * 12
ADDRESS = "ada.lovelace@example.com"


def stored(*inputs, folder="store"):
    triage = Triage(folder)
    for records in inputs:
        triage.ingest(write_jobs(records))
    return list(triage.export())


def test_a_job_is_identified_by_repository_and_id():
    records = stored([job(1, RESET), job(1, DISK, repo="example/kettle")], [job(1, RESET, id="1")])
    assert [(r["repo"], r["id"], r["failure_lines"]) for r in records] == [
        ("example/teapot", 1, [RESET]),
        ("example/kettle", 1, [DISK]),
    ]


@pytest.mark.parametrize("job_id", [0, -5, "007", "１２", "build/7 é", 2**63 - 1, "9" * 30, 'a"b\\c', "a\0b"])
def test_any_id_is_found_again(job_id):
    triage, path = Triage(), write_jobs([job(1, RESET, id=job_id), job(7, DISK), job(12, DISK)])
    assert triage.ingest(path).new == 3
    again = triage.ingest(path)
    assert (again.new, again.updated) == (0, 0)
    assert [str(record["id"]) for record in triage.export()] == [str(job_id), "7", "12"]


def test_ingesting_twice_changes_nothing():
    triage = Triage("store")
    first = triage.ingest(SAMPLE / "history.jsonl")
    before = contents("store")
    second = triage.ingest(SAMPLE / "history.jsonl")
    assert (second.seen, second.new, second.updated) == (first.new, 0, 0)
    assert contents("store") == before


def test_sightings_add_up_to_the_same_job_in_any_order_and_any_batch():
    Path("job.log").write_text(f"Collecting\n{IMPORT}\n{GENERIC}\n")
    bare = {"id": 1, "name": "tests", "repo": "example/teapot"}
    sightings = [
        job(1, conclusion="in_progress", runnerName="linux-1"),
        bare | {"conclusion": "timed_out", "failure_lines": [GENERIC]},
        bare | {"log_path": "job.log"},
        bare | {"label": "REAL", "step": "Run tests"},
    ]
    (expected,) = stored(sightings)
    assert (expected["conclusion"], expected["runnerName"], expected["label"]) == ("timed_out", "linux-1", "REAL")
    assert [failure["text"] for failure in expected["failures"]] == [IMPORT]
    for number, order in enumerate(itertools.permutations(sightings)):
        assert stored(*([record] for record in order), folder=f"apart-{number}") == [expected], order
        assert stored(order, folder=f"together-{number}") == [expected], order


@pytest.mark.parametrize("conclusion", ["success", "cancelled", "timed_out"])
def test_a_log_that_comes_later_leaves_the_conclusion(conclusion):
    triage = Triage()
    inputs = [write_jobs([job(1, conclusion=conclusion)], "a.jsonl")]
    inputs.append(write_jobs([job(1, conclusion=None, log_tail=DISK)], "b.jsonl"))
    for path in inputs:
        triage.ingest(path)
    assert [record["conclusion"] for record in triage.export()] == [conclusion]
    assert [triage.ingest(path).updated for path in inputs] == [0, 0]


def test_a_poorer_sighting_erases_nothing():
    rich = [job(1, RESET, log_tail=DISK, label="FLAKY", runnerName="linux-1", authorEmail=ADDRESS)]
    before = stored(rich)
    assert stored([{"id": 1, "name": "tests", "repo": "example/teapot"}]) == before


def test_a_more_trusted_label_wins_in_either_order():
    weak, strong = [job(1, RESET, label="FLAKY", label_source="drci")], [job(1, RESET, label="REAL")]
    assert stored(weak, strong, folder="a")[0]["label"] == stored(strong, weak, folder="b")[0]["label"] == "REAL"


def test_a_log_that_was_missing_is_read_when_it_is_there():
    triage, path = Triage(), write_jobs([job(1, conclusion="failure", log_path="late.log")])
    assert "late.log" in triage.ingest(path).warnings[0]
    Path("late.log").write_text(f"{DISK}\n")
    assert triage.ingest(path).updated == 1
    Path("late.log").unlink()
    assert triage.ingest(path).warnings == ()
    assert next(triage.export())["failures"][0]["text"] == DISK


def test_signatures_do_not_depend_on_order_or_batch(monkeypatch):
    Path("logs").symlink_to(SAMPLE / "logs")
    lines = (SAMPLE / "history.jsonl").read_text().splitlines(keepends=True)
    random.Random(0).shuffle(lines)
    Path("shuffled.jsonl").write_text("".join(lines))
    ordered, shuffled = Triage("a"), Triage("b")
    ordered.ingest(SAMPLE / "history.jsonl")
    monkeypatch.setattr("failsig.pipeline.ingest.JOBS_PER_TRANSACTION", 97)
    assert shuffled.ingest("shuffled.jsonl").new == len(lines)
    assert ordered.cluster() == shuffled.cluster()
    assert signatures_by_job(ordered) == signatures_by_job(shuffled)


def test_each_text_is_embedded_once():
    triage = Triage()
    assert triage.nightly(write_jobs([job(n, RESET) for n in range(1, 50)])).clustered.embedded == 1
    assert triage.nightly(write_jobs([job(50, RESET), job(51, DISK)])).clustered.embedded == 1


def test_bookmarks_are_saved_only_with_the_jobs():
    def cut_short():
        yield Job(2, "tests")
        raise ConnectionError

    triage = Triage()
    triage.add([Job(1, "tests")], {"source/a": "1", "other": "1"})
    with pytest.raises(ConnectionError):
        triage.add(cut_short(), {"source/a": "2"})
    assert triage.bookmarks("source/") == {"source/a": "1"}


def test_secrets_and_addresses_reach_no_file():
    leak = f"token {TOKEN} of {ADDRESS} for tenant-4711"
    error = f"RuntimeError: refused {leak}"
    Path("job.log").write_text(f"Using {leak}\n{error}\n")
    report = {"text": error, "message": error, "test": f"test_login[{ADDRESS}]", "tail": leak, "error_type": leak}
    leaky = [
        {"failure_lines": [error], "failure_captures": [leak], "failure_context": [leak]},
        {"log_tail": f"Using {leak}\n{error}"},
        {"log_tail": leak},
        {"log_path": "job.log"},
        {"failures": [report]},
        {"name": f"deploy ({ADDRESS})", "jobName": leak, "step": leak, "failure_lines": [RESET]},
        {"runnerName": f"laptop of {ADDRESS}", "head_branch": "fix-tenant-4711", "failure_lines": [RESET]},
        {"html_url": f"https://ada:{TOKEN}@ci.example.com/1", "logUrl": f"https://example.com/1?token={TOKEN}"},
        {"authorEmail": ADDRESS, "failure_lines": [RESET], "unknown_field": leak},
    ]
    triage = Triage("store", Settings(patterns=Patterns(mask=(r"tenant-\d+",))))
    night = triage.nightly(write_jobs([job(n, conclusion="failure", **fields) for n, fields in enumerate(leaky, 1)]))
    assert night.ingested.new == len(leaky)
    files = contents("store")
    assert b"RuntimeError: refused" in files[Path("store.sqlite")]
    assert b"RuntimeError: refused" in files[Path("model.failsig")]
    # The model file's history is compressed.
    with closing(sqlite3.connect("file:store/model.failsig?immutable=1", uri=True)) as db:
        files["history"] = b"".join(zlib.decompress(row[0]) for row in db.execute("SELECT value FROM history"))
    assert b"ci.example.com" in files[Path("store.sqlite")]
    for secret in (TOKEN, "lovelace", "tenant-4711"):
        assert [name for name, data in files.items() if secret.encode() in data] == [], secret


def test_an_author_has_one_hash_in_a_store_and_another_in_the_next():
    records = [job(1, authorEmail=ADDRESS), job(2, authorEmail=ADDRESS.upper()), job(3, authorEmail="bao@example.com")]
    first, second, third = (record["author_hash"] for record in stored(records, folder="a"))
    assert first == second != third
    assert stored(records, folder="b")[0]["author_hash"] != first


def test_an_sqlite_that_takes_few_values_in_a_statement_stores_as_much(monkeypatch):
    connect = sqlite3.connect

    def as_before_3_32(*arguments, **options):
        db = connect(*arguments, **options)
        db.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 999)
        return db

    monkeypatch.setattr(sqlite3, "connect", as_before_3_32)
    assert len(stored([job(n, RESET) if n < 100 else job(n) for n in range(1200)])) == 1200
