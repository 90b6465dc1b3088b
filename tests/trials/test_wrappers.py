"""Commands that are no test runner themselves."""

import shutil

import pytest

from failsig import JobDefaults
from trials.shop import BROKEN, FLAKY, STEADY, ran, run, said, suite, trials, write

UNITTEST = "import unittest\nclass Shop(unittest.TestCase):\n  def test_flaky(self): assert ran('flaky') > 1"


@pytest.mark.parametrize("runner", ["pytest", "python -m pytest", "PYTHONPATH=src pytest"])
def test_a_script_runs_once_and_goes_on_after_a_flake(runner):
    suite(FLAKY, STEADY)
    result = run("sh", "-c", f"echo deploy >> $RAN && {runner} && echo lint >> $RAN")
    assert (result.status, ran()["deploy"], ran()["lint"]) == (0, 1, 1)
    assert (len(result.flakes), trials(result)["whole"], result.jobs[0].conclusion) == (1, (0, 1), "success")


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
def test_a_later_target_of_make_still_fails():
    suite(FLAKY)
    write("Makefile", "test:\n\tpytest\nsize:\n\t@echo error: the bundle is too large; exit 1\n")
    result = run("make", "test", "size")
    assert (result.status, result.jobs[0].conclusion) == (2, "failure")
    assert [failure.passed_on_retry for failure in result.jobs[0].failures][:1] == [True]


def test_a_real_failure_stops_the_script():
    suite(BROKEN)
    assert (run("sh", "-c", "pytest && echo lint >> $RAN").status, ran()["lint"]) == (1, 0)


def test_tox_hands_its_pytest_over(monkeypatch):
    pytest.importorskip("tox")
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    suite(FLAKY)
    commands = f"commands =\n  {shutil.which('pytest')}\n  sh -c 'echo lint >> $RAN'"
    write("tox.ini", f"[testenv]\nskip_install = true\npass_env = RAN\nallowlist_externals = *\n{commands}\n")
    result = run("tox", "-e", "py")
    assert (result.status, "alone" in trials(result), ran()["lint"]) == (0, True, 1)


def test_an_unknown_runner_runs_again_whole():
    suite(UNITTEST)
    result = run("python", "-m", "unittest")
    assert (result.status, trials(result)) == (0, {"whole": (0, 1)})
    assert "too few runs" in said(result)


def test_it_also_settles_whether_another_tool_may_have_failed():
    suite(UNITTEST)
    result = run("sh", "-c", "echo '+ ./check' >&2; echo 'NEWS:1: teh ==> the' >&2; python -m unittest")
    assert (result.status, trials(result)) == (0, {"whole": (0, 1)})


def test_but_not_for_a_test_that_the_change_touched():
    suite(UNITTEST)
    assert run("python", "-m", "unittest", defaults=JobDefaults(pr=9, changed_files=("test_shop.py",))).status == 1


@pytest.mark.parametrize("step", ["echo upload >> $RAN", "sh scripts/deploy.sh"])
def test_nor_if_it_may_deploy(step):
    suite(UNITTEST)
    write("scripts/deploy.sh", "echo upload >> $RAN")
    write("ci.sh", f"{step}\npython -m unittest\n")
    result = run("sh", "ci.sh")
    assert (result.status, ran()) == (1, {"upload": 1, "flaky": 1})
    assert "may deploy" in said(result)
