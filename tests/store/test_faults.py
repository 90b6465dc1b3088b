"""Nothing that was accepted is lost, and each fault is put in words."""

import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from failsig import Triage
from failsig.store import Store
from histories import (
    DISK,
    IMPORT,
    LINKER,
    RESET,
    SAMPLE,
    contents,
    failsig,
    finish,
    job,
    signatures_by_job,
    start,
    write_jobs,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the faults are made with Linux's limits and signals")

STORE = Path(".failsig")
DATABASE, MODEL, REPORT = STORE / "store.sqlite", STORE / "model.failsig", STORE / "report.html"
LAST_NIGHT = [job(1, RESET), job(2, RESET), job(3)]
TONIGHT = [job(4, DISK, day=1), job(5, IMPORT, day=1), job(6, LINKER, day=1), job(7, RESET, day=1)]

# The run kills itself just before an SQL statement, or the renaming of a file, that has these words.
KILL_AT = """
import os, signal, sqlite3, sys
def watch(text):
    if {words!r} in text:
        os.kill(os.getpid(), signal.SIGKILL)
def connect(*arguments, plain=sqlite3.connect, **options):
    db = plain(*arguments, **options)
    db.set_trace_callback(watch)
    return db
sqlite3.connect = connect
sys.addaudithook(lambda event, paths: event == "os.rename" and watch(f"rename to {{os.path.basename(paths[1])}}"))
import failsig.pipeline.ingest
failsig.pipeline.ingest.JOBS_PER_TRANSACTION = 2
"""
# Root ignores permissions unless it gives up CAP_DAC_OVERRIDE.
BOUND_BY_PERMISSIONS = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]


@pytest.fixture
def triage():
    triage = Triage()
    triage.nightly(write_jobs(LAST_NIGHT))
    return triage


def undisturbed():
    other = Triage("undisturbed")
    for night in (LAST_NIGHT, TONIGHT):
        other.nightly(write_jobs(night, "undisturbed.jsonl"))
    return list(other.export())


@pytest.mark.parametrize(
    ("words", "jobs_kept", "left_to_embed"),
    [
        pytest.param("undefined reference to `brew''', ", 5, 3, id="ingesting"),
        pytest.param("REPLACE INTO causes", 7, 3, id="embedding"),
        pytest.param("UPDATE fingerprints SET signature", 7, 3, id="clustering"),
        pytest.param("INSERT INTO rarity", 7, 0, id="writing the model"),
        pytest.param("rename to model.failsig", 7, 0, id="replacing the model"),
        pytest.param("INTO outlooks", 7, 0, id="saving verdicts"),
        pytest.param("rename to report.html", 7, 0, id="replacing the report"),
    ],
)
def test_a_killed_run_leaves_everything_whole_and_the_next_one_finishes(triage, words, jobs_kept, left_to_embed):
    tonight, report, files = write_jobs(TONIGHT), REPORT.read_bytes(), set(contents(STORE))
    assert finish(start("nightly", tonight, prelude=KILL_AT.format(words=words))).status == -signal.SIGKILL
    assert len(failsig("export").records) == jobs_kept
    assert REPORT.read_bytes() == report
    for source in ((), ("--model", MODEL)):
        assert (
            failsig("score", tonight, *source, "--format", "json").jobs[3]["signature"] == signatures_by_job(triage)[1]
        )
    assert triage.nightly(tonight).clustered.embedded == left_to_embed
    assert list(triage.export()) == undisturbed()
    assert set(contents(STORE)) == files


def test_a_run_killed_while_creating_the_store_leaves_none_in_the_way():
    tonight = write_jobs(TONIGHT)
    assert finish(start("ingest", tonight, prelude=KILL_AT.format(words="TABLE failures"))).status == -signal.SIGKILL
    assert Triage().nightly(tonight).ingested.new == len(TONIGHT)


def test_two_runs_at_once_on_a_new_store_both_finish():
    runs = [start("nightly", SAMPLE / "history.jsonl", write_jobs([job(n, LINKER)], f"{n}.jsonl")) for n in (1, 2)]
    assert [finish(run).status for run in runs] == [0, 0]
    alone = Triage("alone")
    alone.nightly([SAMPLE / "history.jsonl", "1.jsonl", "2.jsonl"])
    assert signatures_by_job(Triage()) == signatures_by_job(alone)
    assert failsig("score", "1.jsonl", "--model", MODEL, "--format", "json").jobs[0]["signature"]


def test_a_second_run_waits_and_says_so_while_scoring_and_labelling_go_on(triage):
    tonight = write_jobs(TONIGHT)
    with Store(STORE).alone():
        waiting = start("nightly", tonight)
        assert "Waiting for another run" in waiting.stderr.readline()
        assert failsig("score", tonight).status == failsig("label", 1, "FLAKY").status == 0
        assert waiting.poll() is None
    assert finish(waiting).status == 0
    assert None not in [signatures_by_job(triage)[record["id"]] for record in TONIGHT]


def with_room(size):
    """A write beyond this size fails, as it does on a full disk."""
    return f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))"


@pytest.mark.parametrize("room", [0, 40_000, 200_000])
def test_a_full_disk_is_named_and_loses_nothing(triage, room):
    before, model = list(triage.export()), MODEL.read_bytes()
    ran = finish(start("nightly", SAMPLE / "history.jsonl", prelude=with_room(room)))
    assert (ran.status, "the disk is full" in ran.err) == (3, True), ran.err
    assert list(triage.export())[: len(before)] == before
    assert MODEL.read_bytes() == model
    assert failsig("nightly", write_jobs(TONIGHT)).status == 0


def test_a_disk_that_fills_under_the_model_file_keeps_the_last_one(triage):
    before = contents(STORE)
    ran = finish(start("train", prelude=with_room(MODEL.stat().st_size - 1)))
    assert (ran.status, f"cannot write {MODEL}" in ran.err) == (3, True), ran.err
    assert contents(STORE).keys() == before.keys()
    assert MODEL.read_bytes() == before[Path(MODEL.name)]


def test_an_export_to_a_full_disk_fails(triage):
    with Path("/dev/full").open("w") as full:
        ran = finish(start("export", stdout=full))
    assert (ran.status, "No space left" in ran.err) == (3, True), ran.err


@contextmanager
def read_only(folder):
    """Yields a way to run failsig that is bound by the permissions."""
    prefix = BOUND_BY_PERMISSIONS if os.geteuid() == 0 else []
    if prefix and (not shutil.which(prefix[0]) or subprocess.run([*prefix, "true"]).returncode):
        pytest.skip("this root user cannot run a process that is bound by permissions")
    modes = {path: path.stat().st_mode for path in (*folder.iterdir(), folder)}
    for path, mode in modes.items():
        path.chmod(mode & 0o555)
    try:
        yield lambda *arguments: finish(start(*arguments, prefix=prefix))
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


def test_a_read_only_store_can_be_read_and_says_why_it_cannot_be_written(triage):
    tonight, before = write_jobs(TONIGHT), contents(STORE)
    with read_only(STORE) as run:
        assert run("score", tonight, "--format", "json").jobs[3]["signature"]
        assert len(run("export").records) == len(LAST_NIGHT)
        for arguments in (("nightly", tonight), ("label", 1, "REAL")):
            ran = run(*arguments)
            assert (ran.status, "read-only" in ran.err) == (3, True), ran.err
        ran = run("ingest", tonight, "--store", STORE / "inside")
        assert (ran.status, "cannot create the store" in ran.err) == (3, True), ran.err
    assert contents(STORE) == before


def set_format(path, number):
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA user_version = {number}")


def another_database(path):
    path.unlink()
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE recipes (name)")


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


HARMS = {
    "not a database": (lambda path: path.write_text("<html>Not Found</html>" * 50), "damaged"),
    "cut short": (lambda path: os.truncate(path, path.stat().st_size // 3), "damaged"),
    "another program's": (another_database, "not a failsig"),
    "newer": (lambda path: set_format(path, 99), "newer release"),
}
MODEL_HARMS = HARMS | {"empty": (lambda path: os.truncate(path, 0), "damaged"), "one bit": (flip_a_bit, "damaged")}


@pytest.mark.parametrize("harm", HARMS)
def test_a_store_that_cannot_be_read_is_named_and_left_alone(triage, harm):
    damage, cause = HARMS[harm]
    damage(DATABASE)
    tonight, before = write_jobs(TONIGHT), contents(STORE)
    for arguments in (("nightly", tonight), ("score", tonight), ("export",), ("label", 1, "REAL"), ("train",)):
        ran = failsig(*arguments)
        assert (ran.status, str(DATABASE) in ran.err, cause in ran.err) == (3, True, True), ran.err
        assert ("Upgrade" if harm == "newer" else "Restore") in ran.err
    assert contents(STORE) == before
    assert failsig("score", tonight, "--model", MODEL).status == 0


def test_a_store_with_any_page_overwritten_gives_no_traceback(triage):
    triage.label(1, "FLAKY")
    whole, statuses = DATABASE.read_bytes(), set()
    for at in range(0, len(whole), 4096):
        DATABASE.write_bytes(whole[:at] + random.Random(at).randbytes(4096) + whole[at + 4096 :])
        statuses |= {failsig("export").status, failsig("cluster").status}
    assert statuses == {0, 3}


@pytest.mark.parametrize("text", [b"Connection reset", b'{"failure_lines"'])
def test_a_store_with_garbled_text_is_called_damaged(triage, text):
    DATABASE.write_bytes(DATABASE.read_bytes().replace(text, b"\xff" * len(text)))
    ran = failsig("export")
    assert (ran.status, "damaged" in ran.err) == (3, True), ran.err


@pytest.mark.parametrize("harm", MODEL_HARMS)
def test_a_model_file_that_cannot_be_read_is_named_and_train_replaces_it(triage, harm):
    damage, cause = MODEL_HARMS[harm]
    damage(MODEL)
    tonight = write_jobs(TONIGHT)
    for source in ((), ("--model", MODEL)):
        ran = failsig("score", tonight, "--gate", *source)
        assert (ran.status, ran.out, str(MODEL) in ran.err, cause in ran.err) == (3, "", True, True), ran.err
        assert ("Upgrade" if harm == "newer" else "failsig train") in ran.err
    assert failsig("train").status == 0
    assert failsig("score", tonight).status == 0


def test_another_encoder_is_refused_until_the_model_is_trained_with_it(triage):
    failsig("encoder", "other")
    weights = Path("other/model.safetensors")
    weights.write_bytes(weights.read_bytes()[:-2] + bytes(2))
    tonight, before = write_jobs(TONIGHT), signatures_by_job(triage)
    ran = failsig("score", tonight, "--encoder", "other")
    assert (ran.status, "another encoder" in ran.err, "train again" in ran.err) == (3, True, True), ran.err
    ran = failsig("nightly", "--encoder", "other")
    assert "Texts embedded: 1." in ran.out
    assert signatures_by_job(triage) == before
    assert [failsig("score", tonight, *option).status for option in (("--encoder", "other"), ())] == [0, 3]
