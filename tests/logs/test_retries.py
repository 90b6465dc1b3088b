"""A test that passed on retry is marked, and is not the cause."""

import pytest

from failsig.logs import read_log_text
from logs.runner_logs import ONE_FAILURE
from logs.test_picking import EXIT, step

NEXTEST = "  TRY 1 FAIL [   0.1s] shop slow\n  TRY 2 PASS [   0.1s] shop slow\n"
PLAYWRIGHT = "  1) [chromium] › a.spec.ts:3:1 › slow ───\n\n    Error: late\n\n"
PLAYWRIGHT += "  1 flaky\n    [chromium] › a.spec.ts:3:1 › slow ───\n"
XCODE = """\
/w/T.swift:4: error: -[App.T test_slow] : failed - late
Test Case '-[App.T test_slow]' failed (2.1 seconds).
Test Case '-[App.T test_slow]' started (Iteration 2 of 2).
Test Case '-[App.T test_slow]' passed (0.3 seconds).
"""
GOTESTSUM = "=== Failed\n=== FAIL: oven Test_slow (1.00s)\n    a_test.go:3: timed out\n\n"
RETRIED = {
    "pytest": "==== RERUNS ====\n____ test_slow ____\nE   TimeoutError: late\n==== 1 passed, 1 rerun in 1s ====\n",
    "pytest -v": "a.py::test_slow RERUN   [ 50%]\na.py::test_slow PASSED  [ 50%]\n",
    "new process": "FAILED [1.0s] a.py::T::test_slow - TimeoutError: late\n=== 1 failed in 1s ===\n"
    "Test succeeded in new process\n",
    "new process, listed": "FAILED a.py::test_slow - OSError\n"
    "The following tests failed and then succeeded when run in a new process: ['a.py::test_slow']\n",
    "Surefire": "[ERROR] a.ATest.slow  Time elapsed: 1 s  <<< ERROR!\njava.io.IOException: late\n"
    "[WARNING] Flakes:\n[WARNING] a.ATest.slow\n[ERROR]   Run 1: ATest.slow:3 » IO late\n[INFO]   Run 2: PASS\n"
    "[WARNING] Tests run: 1, Failures: 0, Errors: 0, Skipped: 0, Flakes: 1\n",
    "Gradle": "> Task :test\nA > slow FAILED\n    java.io.IOException: late\n\nA > slow PASSED\n"
    "2 tests completed, 1 failed\n\n> Task :check\n\nBUILD SUCCESSFUL in 1s\n",
    "nextest": NEXTEST,
    "gotestsum": "--- FAIL: Test_slow (1s)\n    a_test.go:3: timed out\nPASS pkg.Test_slow (re-run 1) (0.1s)\n",
    "gotestsum's summary": GOTESTSUM + "DONE 2 runs, 4 tests, 1 failure in 2s\n",
    "Ginkgo": "↺ [FLAKEY TEST - TOOK 2 ATTEMPTS TO PASS] [0.1 seconds]\nOven is slow\n/w/a_test.go:3\n"
    + "-" * 30
    + "\n",
    "Playwright": PLAYWRIGHT,
    "Jest": " LOGGING RETRY ERRORS  slow\n RETRY 1\n\n    Error: late\n\n      at f (a.js:2:36)\n\nPASS ./a.test.js\n",
    "Vitest": "   ✓ slow 10ms (retry x1)\n",
    "Cypress": "    (Attempt 1 of 3) slow\n      AssertionError: late\n      at f (a.js:1:2)\n    ✓ slow (22ms)\n",
    "xcodebuild": XCODE,
    "Bazel": "==== Test output for //a:a_test:\n[ RUN      ] A.slow\n[  FAILED  ] A.slow (2 ms)\n"
    "[  FAILED  ] 1 test, listed below:\n==========\n//a:a_test     FLAKY, failed in 1 out of 2 in 0.9s\n",
}
NOT_RETRIED = {
    "every attempt": "a.py::test_slow RERUN\na.py::test_slow FAILED\nFAILED a.py::test_slow - KeyError: 1\n",
    "its last attempt": GOTESTSUM + GOTESTSUM.replace("(1.00s)", "(re-run 1) (1.00s)") + "DONE 2 runs, 4 tests in 2s\n",
    "a longer name": "    (Attempt 1 of 2) slow\n\n  1 failing\n\n  1) Oven\n       slow:\n     Error: late\n",
    "another browser": PLAYWRIGHT.replace("    [chromium]", "    [firefox]"),
    "another crate": NEXTEST.replace("PASS [   0.1s] shop", "PASS [   0.1s] till"),
    "another package": "--- FAIL: Test_slow (1s)\nFAIL\tone\t1s\n--- PASS: Test_slow (1s)\nok\ttwo\t1s\n",
    "another task": RETRIED["Gradle"].replace("A > slow PASSED", "> Task :other\nA > slow PASSED"),
    "another device": XCODE.replace(" (Iteration 2 of 2)", ""),
    "nextest fails flakes": NEXTEST + " FLKY-FL 2/3 [   0.2s] (2/3) shop slow\n",
    "Playwright fails flakes": step("playwright test --fail-on-flaky-tests", PLAYWRIGHT),
}


@pytest.mark.parametrize("log", RETRIED.values(), ids=RETRIED)
def test_it_is_listed_last_and_not_counted(log):
    picked = read_log_text(log + ONE_FAILURE["unittest"] + EXIT)
    (cause, retried), account = picked.failures, picked.account
    assert ("heats" in cause.test, cause.passed_on_retry) == (True, False)
    assert ("slow" in retried.test, retried.passed_on_retry) == (True, True)
    assert (account.failed_tests, account.picked_tests, account.left_over) == (1, 1, ())


@pytest.mark.parametrize("log", NOT_RETRIED.values(), ids=NOT_RETRIED)
def test_it_has_still_failed(log):
    (failure,) = read_log_text(log + EXIT).failures
    assert ("slow" in failure.test, failure.passed_on_retry) == (True, False)


@pytest.mark.parametrize(
    "mark",
    [
        "==== 1 failed, 2 rerun in 1s ====",
        "    Retry #1 ───────",
        "[ERROR]   Run 2: ATest.slow:3 » IO late",
        "  TRY 2 FAIL [   0.1s] shop slow",
        "=== FAIL: oven Test_slow (re-run 1) (1.00s)",
        " RETRY 1",
        "RSpec::Retry: 2nd try ./spec/a_spec.rb:6",
        "test_slow failed (2 runs remaining out of 3).",
        "   × slow 10ms (retry x2)",
        "    (Attempt 1 of 3) slow",
        "Test Case '-[App.T test_slow]' started (Iteration 2 of 2).",
        "  Attempt #1 Failed.  Retrying ↺ @ 03/07/26 10:00:00.1",
        "//a:a_test     FAILED in 3 out of 3 in 0.9s",
    ],
)
def test_the_account_says_whether_failed_tests_were_tried_again(mark):
    assert read_log_text(f"{ONE_FAILURE['unittest']}{mark}\n{EXIT}").account.tests_retried
    assert not read_log_text(ONE_FAILURE["unittest"] + EXIT).account.tests_retried


def test_it_does_not_explain_a_failed_job():
    generic, retried = read_log_text(NEXTEST + EXIT).failures
    assert (generic.text, retried.passed_on_retry) == ("Process completed with exit code 1.", True)


def test_it_is_listed_for_a_job_that_passed():
    assert [failure.passed_on_retry for failure in read_log_text(NEXTEST + "Job succeeded\n").failures] == [True]


def test_each_way_in_which_the_attempts_failed_is_listed():
    log = ONE_FAILURE["Playwright"].replace("  1 failed", "    Retry #1 ───\n\n    TypeError: no door\n\n  1 failed")
    picked = read_log_text(log)
    failures, account = picked.failures, picked.account
    assert [failure.message for failure in failures] == ["Error: the oven stayed cold", "TypeError: no door"]
    assert account.picked_tests == 1


@pytest.mark.parametrize(("reports", "attempts"), [(1, 1), (2, 1), (5, 5)])
@pytest.mark.parametrize("runner", ["pytest", "go test", "Gradle", "CTest"])
def test_a_test_that_is_reported_again_and_again_was_tried_as_often(runner, reports, attempts):
    failure = read_log_text(ONE_FAILURE[runner] * reports + EXIT).failures[0]
    assert failure.attempts == attempts


@pytest.mark.parametrize(
    ("progress", "reruns", "attempts"),
    [("RF.", 1, 2), ("RRRRRF.", 5, 6), ("RRR.RF", 4, 2), ("R.RRRRF", 5, 5), ("bringing up nodes...\n\nRR.RRRF", 5, 6)],
)
def test_pytests_reruns_count_as_attempts_unless_they_were_another_tests(progress, reruns, attempts):
    log = f"\n{progress}   [100%]\nFAILED a.py::test_a - OSError: busy\n1 failed, 1 passed, {reruns} rerun in 1.00s\n"
    assert read_log_text(log).failures[0].attempts == attempts
