"""What a log says of its own run, and what stands beside a failed test."""

import pytest

from failsig.logs import Picked, read_log_text, streaming
from failsig.records import Account
from logs.runner_logs import DOUBLE_RULE, ONE_FAILURE, RULE
from logs.test_picking import EXIT, TRACE, step

every_runner = pytest.mark.parametrize("runner", ONE_FAILURE)
PYTEST, GO, JEST, MAVEN = (ONE_FAILURE[name] for name in ("pytest", "go test", "Jest", "Surefire"))
UNCOUNTED = {"go test", "bats", "prove", "xcodebuild"}
NO_PASSES = {"bats", "prove", "xcodebuild", "Bazel", "Gradle"}


def account_of(log):
    return read_log_text(log).account


def is_clean(log):
    """Whether the gate would let the job through, if its first failure were a known flake."""
    picked = read_log_text(log)
    failures, account = picked.failures, picked.account
    all_read = (account.failed_tests or 0) <= account.picked_tests and not account.left_over
    return len(failures) == 1 and bool(failures[0].test) and all_read and not account.unfinished


@every_runner
def test_one_failed_test_is_all_that_is_wrong(runner):
    picked = read_log_text(step("./test", ONE_FAILURE[runner] + EXIT))
    (failure,), account = picked.failures, picked.account
    assert "heats" in failure.test.lower()
    assert "the oven stayed cold" in failure.message
    assert account == Account(
        commands=account.commands,
        failed_tests=None if runner in UNCOUNTED else 1,
        picked_tests=1,
        tests_ran=True,
        failed_steps=("./test",),
        passed_tests=account.passed_tests if runner in NO_PASSES else 1,
    )


@every_runner
@pytest.mark.parametrize(
    "error",
    [TRACE, "error: the schema is out of date\n", "./ci.sh: line 3: lint: command not found\n", "a.c:1:2: error: no\n"],
    ids=["traceback", "error", "shell", "compiler"],
)
def test_an_error_before_or_after_the_tests_is_listed(runner, error):
    for output in (error + ONE_FAILURE[runner], ONE_FAILURE[runner] + error):
        failures = read_log_text(step("./test", output + EXIT)).failures
        assert [bool(failure.test) for failure in failures].count(False) == 1


@every_runner
def test_a_log_that_is_cut_before_the_tally_is_not_clean(runner):
    lines = ONE_FAILURE[runner].splitlines(keepends=True)
    cuts = ("".join(lines[:count]) for count in range(len(lines)))
    assert not any(is_clean(cut) for cut in cuts if not account_of(cut).tests_ran)


@every_runner
def test_a_step_without_its_end_is_unfinished(runner):
    assert account_of(step("./test", ONE_FAILURE[runner])).unfinished == "the log ends before the job does"


@every_runner
def test_a_wrapper_in_front_of_each_line_changes_nothing(runner):
    own = read_log_text(ONE_FAILURE[runner])
    assert read_log_text("".join(f"web-1  | {line}\n" for line in ONE_FAILURE[runner].splitlines())) == own


@pytest.mark.parametrize(
    ("runner", "one", "more"),
    [
        ("pytest", "1 failed,", "1 failed, 2 errors,"),
        ("unittest", "errors=1", "failures=1, errors=1, expected failures=4, unexpected successes=1"),
        ("Surefire", "Errors: 0, Skipped: 0\n", "Errors: 2, Skipped: 0\n"),
        ("Gradle", "1 failed", "3 failed"),
        ("Ginkgo", "1 Failed", "3 Failed"),
        ("cargo test", "1 failed", "3 failed"),
        ("nextest", "1 failed,", "2 failed, 1 timed out,"),
        ("Jest", "Tests:       1", "Tests:       3"),
        ("Jest", "Suites: 1", "Suites: 3"),
        ("Vitest", "Tests  1", "Tests  3"),
        ("Mocha", "1 failing", "3 failing"),
        ("Playwright", "1 failed", "3 failed"),
        ("Karma", "TOTAL: 1", "TOTAL: 3"),
        ("RSpec", "1 failure", "1 failure, 2 errors occurred outside of examples"),
        ("Minitest", "0 errors", "2 errors"),
        ("PHPUnit", "Failures: 1", "Errors: 2, Failures: 1"),
        ("GoogleTest", "1 test, listed", "3 tests, listed"),
        ("CTest", "1 tests failed", "3 tests failed"),
        ("Bazel", "1 fails", "3 fail"),
        ("dotnet test", "Failed:     1", "Failed:     3"),
        ("Robot Framework", "1 failed", "3 failed"),
    ],
)
def test_a_tally_above_what_was_picked(runner, one, more):
    account = account_of(ONE_FAILURE[runner].replace(one, more))
    assert (account.failed_tests, account.picked_tests) == (3, 1)


def test_one_tally_cannot_borrow_the_tests_of_another():
    twice = "FAILED a.py::test_a - KeyError: 1\nERROR a.py::test_a - OSError: 2\n=== 1 failed in 1s ===\n"
    account = account_of(twice + "=== 1 failed in 1s ===\n")
    assert (account.failed_tests, account.picked_tests) == (2, 1)


def test_a_test_that_fails_in_two_runs_is_counted_twice():
    account = account_of(PYTEST * 2)
    assert (account.failed_tests, account.picked_tests, account.passed_tests) == (2, 2, 2)


def test_two_tests_of_one_name_are_counted_as_two():
    account = account_of("1..2\nnot ok 1 heats\nnot ok 2 heats\n# fail 2\n")
    assert (account.failed_tests, account.picked_tests) == (2, 2)


def test_gradles_report_may_land_after_its_tally():
    assert is_clean("2 tests completed, 1 failed\n\nOvenTest > heats FAILED\nBUILD FAILED in 1s\n")


@pytest.mark.parametrize("position", range(9))
def test_gradles_failed_test_is_read_wherever_it_lands_in_the_closing_report(position):
    report = "    java.lang.AssertionError: cold\n"
    closing = ONE_FAILURE["Gradle"].partition("> Task :oven:test FAILED\n")[2].splitlines(keepends=True)
    closing.insert(position, f"\nOvenTest > heats FAILED\n{report}")
    failures = read_log_text("> Task :oven:test FAILED\n2 tests completed, 1 failed\n" + "".join(closing)).failures
    assert [(failure.test, failure.message) for failure in failures] == [("OvenTest > heats", report.strip())]


def test_a_failed_test_inside_gradles_report_does_not_replace_its_error():
    log = "* What went wrong:\nOvenTest > heats FAILED\nThe licence check FAILED\n\nBUILD FAILED in 1s\n"
    found = {failure.test or failure.message for failure in read_log_text(log).failures}
    assert found == {"OvenTest > heats", "The licence check FAILED"}


def test_tallies_that_repeat_others_are_not_added():
    inner = ONE_FAILURE["CTest"].replace("error: the oven stayed cold\n", ONE_FAILURE["GoogleTest"])
    parent = f"Shop{' ' * 66}| FAIL |\n2 tests, 1 passed, 1 failed\n{DOUBLE_RULE}\n"
    own_runner = PYTEST.replace("=== short", "--- Captured stdout call ---\n  === 7 failed in 1s ===\n=== short")
    for log in (inner, ONE_FAILURE["Robot Framework"] + parent, own_runner):
        assert is_clean(log)
        assert account_of(log).failed_tests == 1


@pytest.mark.parametrize(
    ("log", "words"),
    [
        (PYTEST.replace("===== 1 failed", "\n!!!! stopping after 1 failures !!!!\n=== 1 failed"), "limit of failures"),
        (PYTEST + "!!!! Interrupted: 1 error during collection !!!!\n", "interrupted"),
        (JEST.replace("1 passed, 2 total\nTests", "1 of 9 total\nTests"), "limit of failures"),
        (ONE_FAILURE["Vitest"].replace("passed (2)", "passed (9)"), "did not run"),
        (ONE_FAILURE["Playwright"] + "  4 did not run\n", "did not run"),
        (ONE_FAILURE["nextest"] + "warning: 2/4 tests were not run due to test failure\n", "did not run"),
        (ONE_FAILURE["Bazel"] + "//till:till_test                NO STATUS\n", "did not run"),
        (ONE_FAILURE["CTest"].replace("/2 Test", "/5 Test"), "no end of the run of CTest"),
        (ONE_FAILURE["bats"].replace("1..2", "1..7"), "no end of the run of TAP"),
        (ONE_FAILURE["TAP"] + "Bail out! no power\n", "limit of failures"),
        (ONE_FAILURE["dotnet test"] + "Test Run Aborted.\n", "interrupted"),
        (f"Tray  | FAIL |\nFailure occurred and exit-on-failure mode is in use.\n{RULE}\n", "limit of failures"),
        (ONE_FAILURE["cargo test"] + "error: test failed, to rerun pass `--lib`\n", "--no-fail-fast"),
        (MAVEN.replace("[INFO] BUILD", "[INFO] shop-till 1.0 ........ SKIPPED\n[INFO] BUILD"), "skipped modules"),
        (MAVEN + "[ERROR] The forked VM terminated without saying goodbye.\n", "JVM"),
        (GO.replace("FAIL\n", "panic: no tray\n\ngoroutine 7 [running]:\n", 1), "panic"),
        (step("go test -failfast ./...", GO + EXIT), "-failfast"),
        (step("rspec --fail-fast", ONE_FAILURE["RSpec"] + EXIT), "--fail-fast"),
        ("> mocha --bail\n" + ONE_FAILURE["Mocha"], "--bail"),
        ("+ phpunit --stop-on-failure\n" + ONE_FAILURE["PHPUnit"], "--stop-on-failure"),
        (PYTEST + "=== test session starts ===\ntest_till.py ..\n" + EXIT, "no end of the run of pytest"),
        (ONE_FAILURE["Mocha"].replace("heats:", '"before all" hook:'), "a hook failed"),
        (PYTEST.replace("collected 2 items", "collected 9 items / 2 deselected / 7 selected"), "did not run"),
        (JEST + " Tasks:    2 successful, 9 total\nCached: 0\nFailed:    web#test\n", "did not run"),
        (JEST + "lerna ERR! npm run test exited 1 in 'oven'\n", "monorepo"),
        (GO.replace("FAIL\n", "signal: killed\n", 1), "interrupted"),
        (step("pytest unit && pytest e2e", PYTEST + EXIT), "before its command `pytest e2e`"),
        (step("python -m unittest -f", ONE_FAILURE["unittest"] + EXIT), "-f"),
        (step("npx mocha -b", ONE_FAILURE["Mocha"] + EXIT), "-b"),
        (JEST + EXIT.replace("1", "137"), "killed"),
        (JEST + "##[error]The operation was canceled.\n", "cancelled"),
        (JEST + "##[error]The action 'Test' has timed out after 5 minutes.\n", "CI service"),
        (JEST + 'Stage "e2e" skipped due to earlier failure(s)\n', "skipped stages"),
        (JEST + " ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL  shop@1.0.0 test: `jest`\n", "monorepo"),
        ("Running with gitlab-runner 17.0\n" + JEST, "ends before the job"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_a_run_that_did_not_reach_its_end(log, words):
    assert words in account_of(log).unfinished


@pytest.mark.parametrize(
    "log",
    [
        step("cargo test --no-fail-fast", ONE_FAILURE["cargo test"])
        + "error: test failed, to rerun pass `--lib`\nerror: 1 target failed:\n    `--lib`\n",
        step("jest --bail=0", JEST),
        step("make test", PYTEST + "make[1]: *** [Makefile:9: unit] Error 1\nmake: *** [Makefile:5: test] Error 2\n"),
        step("./ci", "rm: cannot remove 'out': No such file or directory\n" + PYTEST),
        step("./ci", "error: connection reset\nRetrying in 5 seconds\n" + PYTEST),
        step("./ci", PYTEST + "cp: cannot stat 'reports/*.xml': No such file or directory\n"),
        step("./ci", PYTEST + "ERROR: the run in /srv/shop/oven has FAILED!!!\n"),
        step("./ci", PYTEST + "##[error]TimeoutError: the oven stayed cold\n"),
        step("./ci", PYTEST.replace("test_oven.py F.", f"{TRACE}ERROR: logged\ntest_oven.py F.")),
        step("go test ./...", "ok  \texample.com/shop/tray\t0.1s\nError: printed by a test\n" + GO),
        step("mvn test", MAVEN + "[ERROR]\n[ERROR] Please refer to dump files.\n[ERROR] -> [Help 1]\n"),
        step(
            "tox",
            PYTEST + "ERROR: InvocationError for command ci (exited with code 1)\nERROR:   py311: commands failed\n",
        ),
        step("npm run ci", JEST + "npm error Lifecycle script `ci` failed with error:\nnpm error path /srv/shop\n")
        + "\nnpm error A complete log of this run can be found in: /srv/debug.log\n",
        step("./ci", PYTEST.replace("=== short", "\n=== XFAILURES ===\n__ test_x __\nE   KeyError: 1\n=== short")),
        step("pip install pytest && pytest", PYTEST.replace("2 items", "9 items / 7 deselected / 2 selected")),
        step("turbo test", JEST + " Tasks:    8 successful, 9 total\nFailed:    web#test\n"),
        step("tox", "".join(f"{PYTEST}{name}: exit 1 (6.4 seconds) /w> pytest\n" for name in ("py311", "py312"))),
        step("docker compose up", PYTEST + "tests exited with code 1\ndb exited with code 137\n"),
        step("./setup", "error: the cache is corrupt\n") + step("pytest", PYTEST),
    ],
    ids=range(19),
)
def test_an_ordinary_log_raises_no_alarm(log):
    assert is_clean(log + EXIT)


@pytest.mark.parametrize(
    ("log", "words"),
    [
        (PYTEST.replace("collected", "Segmentation fault (core dumped)\ncollected"), "Segmentation fault"),
        (PYTEST.replace("collected", "INTERNALERROR> KeyError: 'hook'\ncollected"), "KeyError: 'hook'"),
        (JEST.replace("Test S", 'Jest: "global" coverage threshold for lines (90%) not met: 8%\nTest S'), "threshold"),
        (JEST.replace("Test S", "FAIL ./till.test.js\nTest S"), "till.test.js"),
        (JEST.replace("Test S", "FATAL ERROR: Reached heap limit - JavaScript heap out of memory\nTest S"), "heap"),
        ("# example.com/a\npackage example.com/a: import cycle\nFAIL\texample.com/a [setup failed]\n" + GO, "cycle"),
        (GO + "# example.com/a\na.go:3:1: undefined: b\nFAIL\texample.com/a [build failed]\n", "undefined: b"),
        (GO + "FAIL\texample.com/shop/till\t0.1s\n", "example.com/shop/till"),
        (MAVEN + "[ERROR] Failed to execute goal on project till: Could not resolve b:lib:2\n", "b:lib:2"),
        (ONE_FAILURE["CTest"].replace("   Passed ", "***Failed "), "oven.cools"),
        (ONE_FAILURE["Bazel"].replace("PASSED", "FAILED"), "//oven:tray_test"),
        ("The active test run was aborted. Reason: Test host process crashed\n" + ONE_FAILURE["dotnet test"], "host"),
        ("Migration 42 failed: no such column\n" + PYTEST, "no such column"),
        (PYTEST.replace("=== short", "\nFAIL Required test coverage of 80% not reached.\n=== short"), "coverage"),
        (PYTEST + "+ ./licences\nCannot find a licence header in a.py\n", "licence header"),
        (PYTEST + "##[error]The changelog has no entry\n", "changelog"),
        ("error: the schema is old\n" + PYTEST.replace("collected", "".join(
            f"error {'x' * n} logged\n" for n in range(300)) + "collected"), "schema"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)  # fmt: skip
def test_what_else_failed_is_listed(log, words):
    texts = [failure.text for failure in read_log_text(step("./ci", log + EXIT)).failures]
    assert any(words in text for text in texts)
    assert any("heats" in text.lower() for text in texts)


@pytest.mark.parametrize(
    ("log", "words"),
    [
        ("make: *** [Makefile:3: docs] Error 1\n" + PYTEST, "docs"),
        (PYTEST + "make: *** [Makefile:5: test] Error 1\nmake: *** [Makefile:3: docs] Error 1\n", "docs"),
        (ONE_FAILURE["Gradle"] + "> Process 'command 'npm'' finished with non-zero exit value 1\n", "outside"),
        (PYTEST + "py311: exit 1 (6.4 seconds) /w> pytest\ndocs: exit 1 (3.1 seconds) /w> sphinx\n", "docs"),
        (PYTEST + "Process exited with code 1\n" + "checking\n" * 4 + "Process exited with code 1\n", "exited"),
        (PYTEST + EXIT + step("./check_test_results", "3 endpoints are slow\n"), "check_test_results"),
        (JEST + "Failed tasks:\n\n- oven:test\n- till:build\n", "outside"),
        (ONE_FAILURE["Gradle"] + "> Task :till:apiCheck FAILED\n", "outside"),
        (ONE_FAILURE["Vitest"] + "     Errors  1 error\n", "outside the tests"),
        (ONE_FAILURE["Playwright"] + "  1 error was not a part of any test, see above\n", "outside the tests"),
    ],
    ids=range(10),
)
def test_what_failed_without_a_cause_is_left_over(log, words):
    (clause,) = account_of(step("./ci", log + EXIT)).left_over
    assert words in clause


def test_a_second_step_that_circleci_ends_is_left_over():
    end = "Exited with code exit status 1\n"
    assert (is_clean(PYTEST + end), is_clean(PYTEST + end + "checking\n" + end)) == (True, False)


def test_a_passing_log_counts_its_passes():
    log = "=== test session starts ===\n=== 3 passed, 2 skipped in 1s ===\n"
    assert read_log_text(log) == Picked((), Account(failed_tests=0, tests_ran=True, passed_tests=3))


def test_no_tests_ran_in_a_job_that_failed_in_its_set_up():
    assert not account_of(
        "[INFO] Scanning for projects...\n[ERROR] Failed to execute goal on project a: no\n"
    ).tests_ran


def test_a_secret_in_a_step_is_masked():
    account = account_of(step("pytest", PYTEST + EXIT) + step("deploy --password hunter2222", EXIT))
    assert account.left_over
    assert "hunter2222" not in repr(account)


def test_the_account_is_the_same_wherever_a_window_ends(monkeypatch):
    for name, value in {"BLOCK_CHARS": 256, "WINDOW_LINES": 200, "CONTEXT_LINES": 30}.items():
        monkeypatch.setattr(streaming, name, value)
    for before in range(150, 260, 7):
        output = PYTEST.replace("collected", "ok\n" * before + "ERROR: logged\n" + "ok\n" * 300 + "collected")
        assert is_clean("ok\n" * before + output + EXIT)
        assert account_of("ok\n" * before + output + EXIT).passed_tests == 1


@pytest.mark.parametrize(
    "other",
    [
        "Failed example:\n    1 + 2\nExpected:\n    4\nGot:\n    3\n***Test Failed*** 1 failures.\n",
        "make: *** No rule to make target 'oven.o', needed by 'all'.  Stop.\n",
        "Can't locate Oven.pm in @INC at a.pl line 2.\n",
        "a.rb:2:in `require': cannot load such file -- oven (LoadError)\n",
    ],
    ids=["doctest", "make", "perl", "ruby"],
)
def test_another_tool_that_fails_in_the_same_script_is_not_missed(other):
    assert not is_clean(step("./ci.sh", other + PYTEST + EXIT))
    assert not is_clean(step("./ci.sh", PYTEST + other + EXIT))


def test_a_package_that_was_not_built_counts_even_without_its_errors():
    assert account_of(GO + "FAIL\texample.com/shop/cart [build failed]\n").unfinished == "a package could not be built"


@pytest.mark.parametrize(
    "summary",
    [
        "ERROR test_oven.py::test_heats - RuntimeError: the door is open\n"
        "FAILED test_oven.py::test_heats - TimeoutError: the oven stayed cold\n",
        "ERROR test_oven.py::test_heats\nFAILED test_oven.py::test_heats\n",
    ],
)
def test_a_teardown_that_only_the_summary_shows_is_not_missed(summary):
    report = PYTEST.partition("FAILED test_oven")[0]
    assert not is_clean(f"{report}{summary}=== 1 failed, 1 passed, 1 error in 0.05s ===\n")
