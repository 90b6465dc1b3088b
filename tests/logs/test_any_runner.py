"""What holds for the output of any test runner, shown on ones that have no parser."""

import pytest

from failsig.logs import failure_from_line, read_log_text

EXIT = "##[error]Process completed with exit code 1.\n"
CRASH = "Segmentation fault (core dumped)\n"
UNKNOWN = {
    "under it": "[OK] cannot melt\n[FAIL] heats\n    no gas left\n[OK] cools\n",
    "in its line": "ok 1 - cannot melt\nFAIL heats: no gas left\n",
    "after it": "cannot melt ....... PASS\nheats ....... FAIL\nno gas left\ncools ....... PASS\n",
    "before it": "PASS cannot melt 0.1s\nno gas left\nFAIL heats 2.0s\n",
    "under its name": "✔ cannot melt\n✘ heats\n✔ cools\n\nheats\n\n 3: heat()\nno gas left\n",
    "counted": "failed heats (11ms)\n  no gas left\n\nSummary\n  total: 5\n  failed: 1\n  succeeded: 4\n",
    "listed": "Case: heats  # a.feature:3\n  no gas left\n\nFailing scenarios:\n  a.feature:3  heats\n",
    "headed": "Failure: test_heats(Oven)\nno gas left\n\n2 specs, 1 failure / 1 passed\n",
}
HUNG = {
    "=== RUN   TestCools\n--- PASS: TestCools (0.00s)\n=== RUN   TestHeats\n=== RUN   TestNext\n=== PAUSE TestNext\n": (
        "TestHeats"
    ),
    "[ RUN      ] Oven.Cools\n[       OK ] Oven.Cools (0 ms)\n[ RUN      ] Oven.Heats\n": "Oven.Heats",
    "test cools ... ok\ntest oven::heats ... \n": "oven::heats",
    "a.py::test_cools PASSED [ 50%]\na.py::test_heats \n": "a.py::test_heats",
    "Test Case 'Oven.testHeats' started.\n": "Oven.testHeats",
}
OVERFLOW = "running 2 tests\n\nthread 'oven::heats' (7) has overflowed its stack\nfatal runtime error: stack overflow\n"
FLAKY_COUNT = (
    "failed heats (2s)\n  timed out\nfailed cools (1ms)\n  no ice\n\n2 failed, 3 passed\nRetrying\n\n"
    "failed cools (1ms)\n  no ice\n\n1 failed, 4 passed, 1 flaky\n"
)


def outcomes(log):
    return {failure.test: failure.passed_on_retry for failure in read_log_text(log + EXIT).failures}


@pytest.mark.parametrize("where", UNKNOWN)
def test_a_failed_test_is_named_with_its_error(where):
    [failure] = read_log_text(UNKNOWN[where] + EXIT).failures
    assert ("heats" in failure.test, failure.message) == (True, "no gas left")


def test_an_unknown_tally_is_held_against_the_failures():
    account = read_log_text(UNKNOWN["under it"] + "checks: 7 passed; 2 failed\n" + EXIT).account
    assert (account.failed_tests, account.picked_tests, account.passed_tests) == (2, 1, 7)


def test_a_test_that_passed_is_no_failure_whatever_its_name_and_output():
    log = "[ RUN ] Io.Retries\nfatal: unable to connect\n[ OK ] Io.Retries\nError: cannot open twice ... ok\nstopping\n"
    assert not any("nable" in own.text or "cannot" in own.text for own in read_log_text(log + EXIT).failures)


@pytest.mark.parametrize("log", HUNG)
@pytest.mark.parametrize("end", [CRASH + EXIT, "##[error]Process completed with exit code 137.\n"])
def test_the_test_that_never_ended_is_named(log, end):
    picked = read_log_text(log + end)
    assert picked.failures[0].test == HUNG[log]
    assert picked.account.unfinished


def test_a_crash_that_names_its_test():
    timeout = "panic: test timed out after 1s\n\trunning tests:\n\t\tTestHeats (1s)\n\ngoroutine 1:\nFAIL\toven\t1.0s\n"
    assert (outcomes(OVERFLOW), outcomes(timeout)) == ({"oven::heats": False}, {"oven :: TestHeats": False})


def test_a_cancelled_job_blames_no_test():
    assert not any(f.test for f in read_log_text("=== RUN   TestA\n##[error]The operation was canceled.\n").failures)


@pytest.mark.parametrize(
    ("log", "retried"),
    [
        ("[OK] cools\n[FAIL] heats\n[OK] heats\n", True),
        ("[OK] cools\n[FAIL] heats\n[OK] cools\n[OK] heats\n", False),
        ("[FAIL] heats\n1 failed, 0 passed\n[OK] heats\n", False),
        ("[FAIL] heats\n+ ./run --arm\n[OK] heats\n", False),
        ("[OK] heats\n[FAIL] heats\n", False),
        ("[FAIL] it heats\n[OK] it heats\n", False),
        ("[FAIL] it heats\nretrying\n[OK] it heats\n", True),
        ("Flaky tests:\n  heats\n", True),
    ],
)
def test_a_name_that_fails_and_then_passes_in_one_run_was_retried(log, retried):
    assert [own for test, own in outcomes(log).items() if "heats" in test] == [retried]


def test_the_flaky_tests_that_a_runner_counts_are_those_that_did_not_fail_again():
    assert outcomes(FLAKY_COUNT) == {"cools": False, "heats": True}
    assert outcomes(FLAKY_COUNT.replace(", 1 flaky", "")) == {"cools": False, "heats": False}
    assert read_log_text(FLAKY_COUNT + EXIT).failures[0].attempts == 2


def test_a_lone_line_names_its_test():
    line = "[FAIL] oven [It] heats twice"
    assert failure_from_line(line).test == read_log_text(line).failures[0].test == "oven [It] heats twice"


@pytest.mark.parametrize(
    ("line", "passes", "fails"),
    [
        ("a.py::test_heats[1 2] {} [ 50%]", "PASSED", "FAILED"),
        ("[gw0] [ 50%] {} a.py::test_heats", "PASSED", "FAILED"),
        ("test_heats (a.Oven.test_heats) ... {}", "ok", "FAIL"),
        ("test oven::heats ... {}", "ok", "FAILED"),
        ("        {} [   0.004s] (1/2) shop oven::heats", "PASS", "FAIL"),
        ("--- {0}: TestHeats (0.00s)\nFAIL\nFAIL\tshop/oven\t0.1s", "PASS", "FAIL"),
        ("[{}] Oven.Heats (0 ms)", "       OK ", "  FAILED  "),
        ("1/1 Test #1: heats .......{}    0.01 sec", "   Passed", "***Failed"),
        ("OvenTest > heats() {}", "PASSED", "FAILED"),
        ("{} 3 - oven heats", "ok", "not ok"),
        ("Oven heats          | {} |", "PASS", "FAIL"),
    ],
)
def test_a_pass_is_spelled_as_the_same_tests_failure(line, passes, fails):
    failed = read_log_text(line.format(fails) + "\n" + EXIT).failures[0].test
    assert "eats" in failed
    assert read_log_text(line.format(passes) + "\n").passed == (failed,)


def test_a_skipped_test_did_not_pass():
    picked = read_log_text("a.py::test_heats SKIPPED (no gas) [ 50%]\ntest cools ... ignored\n")
    assert (picked.passed, picked.skipped) == ((), ("a.py::test_heats", "cools"))


def test_a_go_package_without_its_closing_line_ended_early():
    log = "--- FAIL: TestHeats (0.00s)\n    a_test.go:9: no gas\n{}FAIL\tshop/oven\t0.1s\n"
    assert [bool(read_log_text(log.format(end)).account.unfinished) for end in ("bye\n", "FAIL\n")] == [True, False]


FLAKE = (
    "===== test session starts =====\ncollected 3 items\n\na.py .F.\n\n===== short test summary info =====\n"
    "FAILED a.py::test_sync - TimeoutError: no reply\n===== 1 failed, 2 passed in 0.12s =====\n"
)


@pytest.mark.parametrize("order", ["{flake}{other}", "{other}{flake}"])
def test_an_unknown_runners_failure_is_listed_beside_a_known_ones(order):
    assert set(outcomes(order.format(flake=FLAKE, other=UNKNOWN["under it"]))) == {"a.py::test_sync", "heats"}


def test_an_unknown_runners_tally_counts_beside_a_known_one_unless_it_repeats_it():
    other, repeat = (read_log_text(f"{FLAKE}Summary: {n} passed, 1 failed\n{EXIT}").account for n in (9, 2))
    assert [(own.failed_tests, own.picked_tests) for own in (other, repeat)] == [(2, 1), (1, 1)]


@pytest.mark.parametrize(
    ("line", "is_listed"),
    [
        ("Undefined subroutine &main::heat called at oven.pl line 2.", True),
        ("notes.txt:3: teh ==> the", True),
        ("ERROR: tests/fixtures/schema.json is out of date", True),
        ("lib/control.py:892: CoverageWarning: No data was collected.", False),
        ("Jest did not exit one second after the test run has completed.", False),
        ("[OK] test_boils\n[FAIL] test_sync", False),
    ],
)
def test_an_error_after_the_tests_is_listed_without_calling_itself_one(line, is_listed):
    assert [own.message for own in read_log_text(f"{FLAKE}{line}\n{EXIT}").failures[1:]] == [line] * is_listed


@pytest.mark.parametrize(
    ("log", "retried"),
    [
        ("Oven\n  FAIL heats\n    no gas\n  PASS cools\nStove\n  PASS heats\n", False),
        ("oven.sh\nok 1 cools\nnot ok 2 heats\nstove.sh\nok 1 heats\n", False),
        ("[OK] cools\n[FAIL] heats\nport in use\n\n[OK] heats\n", True),
        ("[OK] cools\n[FAIL] heats (attempt 1)\nWaiting\n[OK] heats (attempt 2)\n", True),
    ],
)
def test_the_same_name_under_another_heading_is_no_retry(log, retried):
    assert outcomes(log)["heats"] is retried


@pytest.mark.parametrize(
    ("log", "tests"),
    [
        ("(pass) cools [0.1ms]\n(fail) heats [0.3ms]\n\n 1 pass\n 1 fail\n", {"heats"}),
        ("a.c:1:cools:PASS\na.c:9:heats:FAIL: Expected 3 Was 4\n\n2 Tests 1 Failures 0 Ignored\n", {"heats"}),
        (
            "PASS: cools\nFAIL: heats\nERROR: boils\n# PASS:  1\n# XFAIL: 0\n# FAIL:  1\n# ERROR: 1\n",
            {"heats", "boils"},
        ),
    ],
)
def test_marks_and_tallies_in_other_forms(log, tests):
    assert (set(outcomes(log)), read_log_text(log + EXIT).account.failed_tests) == (tests, len(tests))


@pytest.mark.parametrize(
    ("log", "test"),
    [
        ("START cools\nPASS cools\nSTART heats\n", "heats"),
        ("Oven > cools() STARTED\nOven > cools() PASSED\nOven > heats() STARTED\n", "Oven > heats()"),
        ("it cools ... ok (2ms)\nit heats ...\n", "it heats"),
        ("START deploy\n", ""),
        ("[OK] cools\nUploading ...\n", ""),
    ],
)
def test_a_start_in_other_words_needs_another_test_that_ended(log, test):
    assert read_log_text(log + CRASH + EXIT).failures[0].test == test


@pytest.mark.parametrize(
    ("line", "test"),
    [
        ("rspec ./spec/oven_spec.rb:3 # Oven heats", "Oven heats"),
        ("  ● oven › heats", "oven › heats"),
        ("  1) [webkit] › oven.spec.ts:3:1 › heats ───", "[webkit] › oven.spec.ts › heats"),
    ],
)
def test_a_lone_line_of_a_summary_names_its_test(line, test):
    assert [own.test for own in read_log_text(line).failures] == [test]
