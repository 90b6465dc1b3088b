from pathlib import Path

from failsig import Settings, Triage
from failsig.inputs import extracting
from failsig.support import parallel


def test_many_files_are_read_in_other_processes_with_the_same_result_in_the_same_order(monkeypatch):
    Path("logs").mkdir()
    for name in "bac":
        Path(f"logs/{name}.log").write_text(f"FAILED test_{name}.py::test_it - KeyError: '{name}'\n")
    Path("logs/b.zip").write_text("no zip")
    triage, spread, real_map = Triage("store", Settings()), [], parallel.spread
    monkeypatch.setattr("failsig.inputs.extracting.spread", lambda *task: spread.append(task[1]) or real_map(*task))
    alone = triage.extract("logs")
    assert not spread
    monkeypatch.setattr(extracting, "BYTES_WORTH_PROCESSES", 1)
    assert triage.extract("logs") == alone
    assert [len(names) for names in spread] == [4]
    assert [bool(log.error) for log in alone] == [False, False, True, False]


def test_a_relative_name_is_found_after_the_working_directory_has_changed(monkeypatch, tmp_path):
    monkeypatch.setattr(extracting, "BYTES_WORTH_PROCESSES", 1)
    for folder in ("one", "two"):
        (tmp_path / folder).mkdir()
        monkeypatch.chdir(tmp_path / folder)
        for name in "ab":
            Path(f"{name}.log").write_text(f"FAILED test_{folder}.py::test_it - KeyError: 1\n")
        logs = Triage("store", Settings()).extract(["a.log", "b.log"])
        assert [(log.path, log.failures[0].test) for log in logs] == [
            (f"{name}.log", f"test_{folder}.py::test_it") for name in "ab"
        ]
