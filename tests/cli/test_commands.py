import subprocess
import sys
from collections import Counter
from importlib.metadata import version
from pathlib import Path

import pytest
from typer.main import get_command

from failsig import Verdict
from failsig.cli import application
from histories import DISK, GENERIC, IMPORT, RESET, SAMPLE, contents, failsig, finish, job, start, write_jobs

HEAVY = {
    "torch",
    "sentence_transformers",
    "sklearn",
    "hdbscan",
    "onnxruntime",
    "scipy",
    "distributed",
    "huggingface_hub",
}
LIST_IMPORTS = (
    "import atexit, pathlib, sys; atexit.register(lambda: pathlib.Path('imported').write_text(' '.join(sys.modules)))"
)


def imported_by(*arguments):
    assert finish(start(*arguments, prelude=LIST_IMPORTS)).status == 0
    return set(Path("imported").read_text().split())


def test_the_version_is_printed():
    ran = subprocess.run([sys.executable, "-m", "failsig", "--version"], capture_output=True, text=True, check=True)
    assert ran.stdout == f"failsig {version('failsig')}\n"


def test_the_demo_shows_every_verdict_in_a_store_of_its_own_and_can_be_repeated():
    first, second = failsig("demo"), failsig("demo")
    assert (first.status, first.err) == (0, "")
    assert {line.split()[0] for line in first.out.splitlines() if line.strip()} >= set(Verdict)
    assert [path.name for path in Path().iterdir()] == [".failsig-demo"]
    assert "(0 new, 0 updated)" in second.out
    assert second.out.partition("failsig score")[2] == first.out.partition("failsig score")[2]
    scored = failsig("score", SAMPLE / "pull-request.jsonl", "--store", ".failsig-demo", "--format", "json").jobs
    assert {entry["name"]: (entry["verdict"], entry["blocking"]) for entry in scored} == {
        "build": ("REAL", True),
        "integration": ("UNSURE", True),
        "test (unit, 1, 2)": ("FLAKY", False),
        "test (unit, 2, 2)": ("BROKEN_TRUNK", False),
        "test (python-next, 1, 1, unstable)": ("UNSTABLE", False),
    }


def test_the_steps_alone_do_what_nightly_does():
    jobs = write_jobs([job(1, RESET, label="FLAKY"), job(2, IMPORT, label="REAL"), job(3)])
    steps = [failsig(*step, "--store", "steps") for step in (("ingest", jobs), ("cluster",), ("train",))]
    assert failsig("nightly", jobs, "--store", "nightly").out.startswith(steps[0].out + steps[1].out)
    assert "Trained on 1 flaky and 1 real" in steps[2].out
    for command in (("export",), ("score", jobs, "--format", "json")):
        assert failsig(*command, "--store", "steps") == failsig(*command, "--store", "nightly")


@pytest.mark.parametrize(
    ("records", "said"),
    [
        pytest.param([], "no labelled failure", id="empty store"),
        pytest.param([job(1)], "no labelled failure", id="one passed job"),
        pytest.param([{"id": 1, "name": "tests", "conclusion": "failure"}], "no labelled failure", id="one bare job"),
        pytest.param([job(1, GENERIC, label="FLAKY")], "no classifier was trained", id="one generic line"),
        pytest.param([job(1, RESET), job(2, DISK)], "no labelled failure", id="no labels"),
        pytest.param([job(n, RESET, label="FLAKY") for n in (1, 2)], "2 flaky observations and none", id="all flaky"),
        pytest.param([job(1, IMPORT, label="REAL")], "1 real observation and none", id="all real"),
    ],
)
def test_a_thin_history_works_and_says_what_was_possible(records, said):
    night = failsig("nightly", *([write_jobs(records)] if records else []))
    assert (night.status, said in night.out) == (0, True), night
    assert len(failsig("export").records) == len(records)
    for command in (("cluster",), ("train",), ("evaluate",), ("corrections",), ("prune", "--keep-days", 1)):
        assert failsig(*command).status == 0
    (scored,) = failsig("score", write_jobs([job(9, IMPORT)]), "--format", "json").jobs
    assert (scored["blocking"], 0 <= scored["p_flaky"] <= 1) == (True, True)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["frobnicate"], "No such command"),
        (["score"], "Missing argument"),
        (["score", "jobs.jsonl", "--format", "xml"], "--format"),
        (["score", "jobs.jsonl", "--input-format", "yaml"], "yaml"),
        (["score", "jobs.jsonl", "--model", "absent.failsig"], "no model file at absent.failsig"),
        (["score", "jobs.jsonl", "--context", "absent.jsonl"], "absent.jsonl"),
        (["score", "absent.jsonl", "--gate"], "absent.jsonl"),
        (["nightly", "absent.jsonl"], "absent.jsonl"),
        (["nightly", "jobs.jsonl", "--require-store"], "there is no store"),
        (["ingest", "empty.jsonl"], "empty.jsonl"),
        (["ingest", "nameless.jsonl"], "name is missing"),
        (["export"], "there is no store"),
        (["evaluate"], "there is no store"),
        (["label", "1", "REAL"], "there is no store"),
        (["prune", "--keep-days", "nan"], "above 0"),
    ],
)
def test_a_mistake_exits_2_with_its_cause_and_makes_no_store(arguments, said):
    write_jobs([job(1, RESET)])
    write_jobs([], "empty.jsonl")
    write_jobs([{"id": 1, "conclusion": "failure"}], "nameless.jsonl")
    ran = failsig(*arguments)
    assert (ran.status, ran.out, said in ran.err) == (2, "", True), ran.err
    assert not Path(".failsig").exists()


def test_a_bad_record_is_reported_and_the_rest_are_kept():
    ran = failsig("ingest", write_jobs([job(1, RESET), {"name": "tests"}, job(3)]))
    assert (ran.status, ran.out) == (0, "Jobs read: 2 (2 new, 0 updated).\n")
    assert "jobs.jsonl" in ran.err
    assert "id is missing" in ran.err


@pytest.mark.parametrize(
    ("records", "status"),
    [
        pytest.param([job(1)], 0, id="passed"),
        pytest.param([job(1, IMPORT, name="tests (next, 1, 1, unstable)")], 0, id="excused"),
        pytest.param([job(1, IMPORT)], 1, id="real"),
        pytest.param([job(1, GENERIC)], 1, id="unsure"),
        pytest.param([job(1), {"name": "tests"}], 1, id="a record was unreadable"),
    ],
)
def test_only_the_gate_exits_1(records, status):
    jobs = write_jobs(records)
    assert (failsig("score", jobs).status, failsig("score", jobs, "--gate").status) == (0, status)


def test_the_store_is_the_option_else_the_variable(monkeypatch):
    jobs = write_jobs([job(1)])
    monkeypatch.setenv("FAILSIG_STORE", "from variable #1?")
    failsig("ingest", jobs)
    failsig("ingest", jobs, "--store", "from/option")
    assert {str(path.parent) for path in Path().rglob("store.sqlite")} == {"from variable #1?", "from/option"}
    assert len(failsig("export").records) == 1


def test_an_export_can_be_piped_into_ingest_or_into_a_reader_that_stops():
    failsig("ingest", SAMPLE / "history.jsonl")
    exporting = start("export")
    assert finish(start("ingest", "-", "--store", "copy", stdin=exporting.stdout)).status == 0
    assert finish(exporting).status == 0
    assert failsig("export", "--store", "copy") == failsig("export")
    exporting = start("export")
    exporting.stdout.readline()
    exporting.stdout.close()
    assert exporting.stderr.read() == ""
    exporting.wait()


def test_score_without_a_store_uses_the_starter_model_and_writes_nothing():
    jobs = write_jobs([job(1, RESET)])
    ran = failsig("score", jobs, "--format", "json")
    assert (ran.jobs[0]["signature"], "starter model" in ran.err) == (None, True)
    assert list(Path().iterdir()) == [Path(jobs.name)]


def test_score_changes_nothing_and_imports_nothing_heavy():
    failsig("nightly", write_jobs([job(1, RESET, label="FLAKY"), job(2, IMPORT, label="REAL")]))
    failsig("ingest", write_jobs([job(3, DISK)]))
    before, jobs = contents(".failsig"), write_jobs([job(4, "FAILED test_new.py::test_it - KeyError: 'tea'")])
    for source in ((), ("--model", ".failsig/model.failsig")):
        imported = imported_by("score", jobs, *source)
        assert ("numpy" in imported, imported & HEAVY) == (True, set())
    assert contents(".failsig") == before


def test_the_model_file_is_all_that_score_needs():
    failsig("nightly", SAMPLE / "history.jsonl")
    arguments = ("score", SAMPLE / "pull-request.jsonl", "--format", "json")
    from_store = failsig(*arguments)
    Path(".failsig/model.failsig").rename("model #1?.failsig")
    assert failsig(*arguments, "--model", "model #1?.failsig", "--store", "none") == from_store


def test_a_command_that_passes_is_run_without_the_numeric_libraries():
    assert "numpy" not in imported_by("run", "--", sys.executable, "-c", "pass")


def test_only_the_command_that_is_called_is_prepared():
    assert list(get_command(application("score")).commands) == ["score"]
    assert "score" in get_command(application("scor")).commands


def test_score_keeps_numpy_to_one_thread(monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    threads = "import atexit, os; atexit.register(lambda: print(os.environ['OPENBLAS_NUM_THREADS']))"
    assert finish(start("score", write_jobs([job(1, RESET)]), prelude=threads)).out.endswith("\n1\n")


def test_help_starts_without_the_numeric_libraries():
    assert imported_by("--help") & {"numpy", *HEAVY} == set()


def test_wrappers_that_name_no_cause_are_one_unsure_group(shared_data):
    answer = shared_data / "formats" / "drci" / "executorch-16565.json"
    assert failsig("nightly", shared_data / "history" / "pytorch").status == 0
    scored = failsig("score", answer, "--format", "json").jobs
    docker, script = (
        [entry for entry in scored if any(words in failure["text"] for failure in entry["failures"])]
        for words in ("docker exec", "exec_script")
    )
    silent = [entry for entry in scored if not entry["failures"]]
    assert (len(scored), len(docker), len(script), len(silent)) == (26, 18, 3, 2)
    assert len({entry["failures"][0]["fingerprint"] for entry in docker}) == 1
    assert all(entry["failures"][0]["generic"] for entry in docker)
    assert Counter(entry["verdict"] for entry in docker + script + silent) == {"UNSURE": 23}
    table = failsig("score", answer).out
    assert table.count("docker exec") == 1
    assert "18 jobs (this line names no cause)" in table


def test_cut_off_answers_store_40_jobs_both_times(shared_data):
    folder = shared_data / "formats" / "drci"
    inputs = [folder / "executorch-16565.json", *sorted(folder.glob("cut-off-*.txt"))]
    first, second = failsig("ingest", *inputs), failsig("ingest", *inputs)
    assert ("(40 new," in first.out, "(0 new, 0 updated)" in second.out) == (True, True), (first, second)
    assert "cut off" in first.err
    assert len(failsig("export").records) == 40
