"""Large logs, limits and the `extract` command."""

import gzip
import json
import tracemalloc
import zipfile
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from failsig.cli.score import extract
from failsig.errors import InputError
from failsig.logs import pick_from_text, read_log, read_log_file, read_log_text, streaming
from failsig.support import opening

EXIT = "##[error]Process completed with exit code 1.\n"
LOG = "building\na.c:4:5: error: no \x1b]0;title\x07count\n" + EXIT


@pytest.fixture
def small_windows(monkeypatch):
    for name, value in {"BLOCK_CHARS": 256, "WINDOW_LINES": 200, "CONTEXT_LINES": 20}.items():
        monkeypatch.setattr(streaming, name, value)


def run(*arguments, stdin=None):
    app = typer.Typer()
    app.command()(extract)
    return CliRunner().invoke(app, arguments, input=stdin)


def test_a_failure_is_the_same_wherever_a_window_ends(small_windows):
    section = "____ test_a ____\n>   f()\nE   KeyError: 'a long key'\n==== short test summary info ====\n"
    for before in range(150, 260, 3):
        log = "ok\n" * before + section + "ok\n" * 400 + "FAILED a.py::test_a - KeyE...\n" + EXIT
        (failure,) = pick_from_text(log)
        assert (failure.text, failure.line_number) == ("a.py::test_a - KeyError: 'a long key'", before + 405)


def test_an_early_failure_outlasts_later_windows(small_windows):
    log = "FAILED a.py::test_a - KeyError: 1\n" + "error: logged by a test\n" * 2000 + EXIT
    assert [failure.line_number for failure in pick_from_text(log)] == [1]


def test_memory_does_not_grow_with_the_log(small_windows):
    def peak(lines):
        # The lines repeat, so that the caches, which are bounded, are full early.
        stream = ["".join(f"copying file {n % 20}\n" for n in range(lines))]
        tracemalloc.start()
        read_log(stream)
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    peak(1000)
    assert peak(20_000) < 2 * peak(2000)


@pytest.mark.parametrize("ending", ["", "\nnext\n"])
def test_an_endless_line_is_refused(monkeypatch, small_windows, ending):
    monkeypatch.setattr(streaming, "MAX_LINE_BYTES", 1000)
    with pytest.raises(InputError, match="a line is longer than"):
        read_log(["x" * 1001 + ending])


def test_padding_is_no_line(monkeypatch):
    monkeypatch.setattr(streaming, "MAX_LINE_BYTES", 1000)
    assert pick_from_text(LOG + "\0" * 5000)[0].line_number == 2


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_log_past_the_limit_is_refused(monkeypatch, pack):
    monkeypatch.setattr(opening, "MAX_LOG_BYTES", 10_000)
    Path("big.log").write_bytes(pack(b"a\n" * 6000))
    with pytest.raises(InputError, match=r"cannot read big\.log: the log is larger than"):
        read_log_file(Path("big.log"))


def test_a_cut_off_gzip_is_bad_input():
    Path("a.gz").write_bytes(gzip.compress(LOG.encode())[:-12])
    with pytest.raises(InputError, match=r"cannot read a\.gz"):
        read_log_file(Path("a.gz"))


def test_extract_keeps_the_order_given():
    Path("logs").mkdir()
    Path("logs/b.log.gz").write_bytes(gzip.compress(LOG.encode()))
    Path("z.log").write_bytes(b"\xff fine\n")
    with zipfile.ZipFile("run.zip", "w") as archive:
        archive.writestr("0_build.txt", LOG)
        archive.writestr("build/1_make.txt", LOG)
    logs = json.loads(run("z.log", "-", "logs", "run.zip", "--format", "json", stdin=LOG).stdout)["logs"]
    assert [(log["path"], [failure["line_number"] for failure in log["failures"]]) for log in logs] == [
        ("z.log", []),
        ("-", [2]),
        (str(Path("logs/b.log.gz")), [2]),
        ("run.zip/0_build.txt", [2]),
    ]


def test_a_log_that_powershell_saved():
    Path("a.log").write_text(LOG, encoding="utf-16")
    assert read_log_file(Path("a.log")) == read_log_text(LOG)


def test_extract_prints_inert_text():
    output = run("-", "--tail", stdin=LOG.replace("count", "##[add-mask]count")).stdout
    assert "line 2" in output
    assert "| building" in output
    assert "\x1b" not in output
    assert "##[" not in output


@pytest.mark.parametrize("bad", ["missing.log", "broken.zip", "empty"])
def test_extract_reports_a_bad_input_after_the_good_ones(bad):
    Path("a.log").write_text(LOG)
    Path("broken.zip").write_text("not a zip")
    Path("empty").mkdir()
    result = run(bad, "a.log")
    assert "error: no count" in result.stdout
    assert isinstance(result.exception, InputError)
    assert bad in str(result.exception)


def test_extract_uses_the_users_patterns():
    Path("failsig.toml").write_text("[patterns]\npick = ['^building']\n")
    assert json.loads(run("-", "--format", "json", stdin=LOG).stdout)["logs"][0]["failures"][0]["text"] == "building"


def test_a_line_of_many_blocks_keeps_its_ends_and_its_number():
    (failure,) = pick_from_text(f"first\nError: cannot run {'x' * 2_000_000} (signal 9)\n{EXIT}")
    assert failure.line_number == 2
    assert failure.text.startswith("Error: cannot run")
    assert failure.text.endswith("(signal 9)")
