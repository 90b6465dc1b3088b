import logging
import os
import sys
from pathlib import Path

import pytest

from failsig.trials import deciding, odds


@pytest.fixture(autouse=True)
def quick_trials(outside_any_ci, monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
    monkeypatch.setenv("RAN", str(tmp_path / "ran.txt"))
    (tmp_path / "ran.txt").touch()
    (tmp_path / "shop").mkdir()
    monkeypatch.chdir(tmp_path / "shop")
    caplog.set_level(logging.INFO, "failsig")
    # Fewer runs decide, and no outcome depends on the machine's speed. test_odds.py has the real limits.
    monkeypatch.setattr(odds, "CLEAR", 0.2)
    monkeypatch.setattr(odds, "BLAME", 0.9)
    monkeypatch.setattr(deciding, "REPEATS_OF_NEW_TESTS", 4)
    monkeypatch.setattr(deciding, "_SECONDS_FOR_NEW_TESTS", 600)
    monkeypatch.setattr(deciding, "_SECONDS_ALONE", 600)
