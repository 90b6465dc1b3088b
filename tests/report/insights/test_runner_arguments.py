import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from failsig import InputError
from failsig.report.insights.checkout import Checkout
from failsig.report.insights.runner_arguments import runner_arguments


def arguments(runner, *tests, only=False):
    return runner_arguments(runner, tests, Checkout(Path.cwd()), only=only)


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def test_pytest_skips_or_isolates_these_tests_and_no_others(caplog):
    Path("CODEOWNERS").touch()
    Path("test_q.py").write_text("".join(f"def test_{name}(): pass\n" for name in ("fill", "drain", "drain_twice")))
    tests = ("test_q.py::test_fill", "test_q.py::test_drain")

    def collected(only):
        listed = output_of(sys.executable, "-m", "pytest", "--co", "-q", *arguments("pytest", *tests, only=only))
        return re.findall(r"::test_(\w+)", listed)

    assert (collected(only=False), collected(only=True)) == (["drain", "drain_twice"], ["fill", "drain"])
    assert "would also skip" in caplog.text


@pytest.mark.skipif(not shutil.which("rustc"), reason="rustc is not on PATH")
def test_rusts_harness_skips_or_isolates_these_tests_and_no_others():
    Path("lib.rs").write_text("mod pool { #[test] fn drain() {} #[test] fn drain_twice() {} }")
    subprocess.run(["rustc", "--test", "lib.rs", "-o", "suite"], check=True)
    ran = [output_of("./suite", *arguments("cargo", "pool::drain", only=only)[1:]) for only in (False, True)]
    assert [re.findall(r"test pool::(\w+)", output) for output in ran] == [["drain_twice"], ["drain"]]


def test_jests_pattern_fits_whole_titles_only():
    (skip,) = arguments("jest", "web cart.test.ts :: cart › adds (1+1)", "cart.test.ts")
    titles = ("cart adds (1+1)", "cart adds (1+1) twice", "cart adds 11")
    assert [bool(re.search(skip.partition("=")[2], title)) for title in titles] == [False, True, True]


def test_playwrights_pattern_fits_one_test_of_one_file_in_any_browser():
    (skip,) = arguments("playwright", "[chromium] › e2e/team.spec.ts › team › invites")
    titles = (" firefox team.spec.ts team invites @slow", " firefox myteam.spec.ts team invites")
    assert [bool(re.search(skip.partition("=")[2], title)) for title in titles] == [True, False]


@pytest.mark.parametrize(
    ("runner", "test", "skip", "only"),
    [
        (
            "maven",
            "com.example.PoolTest.reaps",
            "-Dtest=!com.example.PoolTest#reaps",
            "-Dtest=com.example.PoolTest#reaps",
        ),
        ("go", "example.com/app/pool :: TestPool/idle.2", r"-skip=^TestPool$/^idle\.2$", r"-run=^TestPool$/^idle\.2$"),
        ("nextest", "shop :: pool::drain", "not (test(=pool::drain))", "test(=pool::drain)"),
        ("gtest", "PoolTest.Reaps", "--gtest_filter=-PoolTest.Reaps", "--gtest_filter=PoolTest.Reaps"),
        ("dotnet", "Shop.Pool.Reaps", "FullyQualifiedName!=Shop.Pool.Reaps", "FullyQualifiedName=Shop.Pool.Reaps"),
    ],
)
def test_each_runner_gets_its_own_spelling(runner, test, skip, only):
    assert skip in arguments(runner, test)
    assert only in arguments(runner, test, only=True)


def test_gradle_can_only_isolate():
    assert arguments("gradle", "example.PoolTest.reaps", only=True) == ["--tests", "example.PoolTest.reaps"]
    with pytest.raises(InputError, match="--only"):
        arguments("gradle", "example.PoolTest.reaps")


@pytest.mark.parametrize(
    "runner", ["pytest", "maven", "gradle", "go", "jest", "playwright", "cargo", "nextest", "gtest", "dotnet"]
)
def test_a_name_cannot_become_an_option_or_a_wildcard(runner, caplog):
    assert arguments(runner, "-pplugin.py::test_a", "--all now", "Pool.*", "@file.py::test_a", only=True) == []
    assert caplog.text.count("Left out") == 4
