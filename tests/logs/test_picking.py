"""Which lines count as failures, in what order, and what the user's patterns change."""

import json

import pytest

from failsig.logs import failure_from_line, failures_from_test, is_generic, pick_from_text, read_log_file, read_log_text
from failsig.logs.picker import MAX_FAILURES
from failsig.settings import Patterns

EXIT = "##[error]Process completed with exit code 1.\n"
FAILED_TEST = "FAILED test_a.py::test_a - TimeoutError: slow\n"
TALLY = "=== 1 failed, 9 passed in 1.2s ===\n"
TRACE = "Traceback (most recent call last):\n  File \"docs.py\", line 1, in <module>\nKeyError: 'site'\n"


def step(script, output):
    return f"##[group]Run {script}\n{script}\nshell: /usr/bin/bash -e {{0}}\n##[endgroup]\n{output}"


def texts(log, **patterns):
    return [failure.text for failure in pick_from_text(log, Patterns(**patterns))]


def test_a_generic_line_where_there_is_nothing_else():
    assert texts("Compiled all modules in the project\n" + EXIT) == ["Process completed with exit code 1."]


@pytest.mark.parametrize("log", ["", "\n\n", "Compiling\nDone\n"])
def test_a_quiet_log_has_no_failure(log):
    assert texts(log) == []


@pytest.mark.parametrize(
    "ending", ["Finished: SUCCESS", "Job succeeded", "Done. Your build exited with 0.", "Cleaning up orphan processes"]
)
def test_errors_in_a_job_that_passed_are_none(ending):
    assert texts(f"ERROR: could not reach the cache\n{ending}\n") == []


def test_an_echoed_script_never_ran():
    log = step('test -f a || echo "Error: a is missing"', "cp: cannot stat 'b': No such file or directory\n" + EXIT)
    (failure,) = pick_from_text(log)
    assert failure.text == "cp: cannot stat 'b': No such file or directory"
    assert "a is missing" not in failure.tail


def test_the_failed_step_outranks_passed_steps_and_teardown():
    log = (
        step("setup", "error: the cache is corrupt\n")
        + step("make", "curl: (6) Could not resolve host: example.com\n" + EXIT)
        + step("upload", "##[error]No files were found with the provided path: out/\n")
        + "Post job cleanup.\nfatal: not a git repository\n"
    )
    assert texts(log) == ["curl: (6) Could not resolve host: example.com"]


def test_a_consequence_is_no_failure_in_jenkins():
    log = (
        "Cannot rebase: You have unstaged changes.\nBuild step 'Execute shell' marked build as failure\n"
        "ERROR: Step ‘Publish JUnit test result report’ failed: No test report files were found.\nFinished: FAILURE\n"
    )
    assert texts(log) == ["Cannot rebase: You have unstaged changes."]


def test_a_flaky_test_hides_no_other_failed_step():
    log = step("pytest", FAILED_TEST + EXIT) + step("./licences", "error: a.py has no licence header\n" + EXIT)
    assert texts(log) == ["test_a.py::test_a - TimeoutError: slow", "error: a.py has no licence header"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_failed_step_without_a_cause_is_left_over(order):
    steps = [step("pytest", FAILED_TEST + EXIT), step("git diff --quiet", EXIT)][::order]
    picked = read_log_text("".join(steps))
    (test,), account = picked.failures, picked.account
    assert test.test
    assert account.failed_steps == ("pytest", "git diff --quiet")[::order]
    assert account.left_over == ("the step `git diff --quiet` failed too, with no cause that could be read",)


def test_a_failed_travis_command_without_a_cause_is_left_over():
    log = f'$ pytest\n{FAILED_TEST}The command "pytest" exited with 1.\n$ ./docs\nThe command "./docs" exited with 2.\n'
    assert "`./docs` failed too" in read_log_text(log).account.left_over[0]


@pytest.mark.parametrize(
    "later",
    [
        step("./send", "Failed to publish test reports\n" + EXIT),
        step("codecov/codecov-action@v4", EXIT),
        step("org/summary@v1", "##[error]Failed tests were found and 'fail-on-error' is set\n"),
        step("exit 1", EXIT),
        step("pytest --last-failed", FAILED_TEST + EXIT),
        "Post job cleanup.\n" + EXIT,
    ],
    ids=["by its words", "by its script", "a reporter", "restated", "repeated", "clean-up"],
)
def test_a_step_that_follows_from_failed_tests_leaves_no_doubt(later):
    picked = read_log_text(step("pytest", FAILED_TEST + EXIT) + later)
    failures, account = picked.failures, picked.account
    assert (len(failures), account.left_over) == (1, ())


@pytest.mark.parametrize(
    ("after", "words"),
    [
        ("./ci.sh: line 4:  77 Segmentation fault      (core dumped) ./app\n", "Segmentation fault"),
        ("Bus error (core dumped)\n", "Bus error"),
        (TRACE, "KeyError: 'site'"),
        ("ERROR: the manual has broken links\n", "broken links"),
        ("FAIL Required test coverage of 90% not reached. Total coverage: 12.00%\n", "coverage"),
    ],
)
def test_a_failure_after_the_tests_is_listed(after, words):
    test, other = texts(step("./ci.sh", FAILED_TEST + TALLY + after + EXIT))
    assert test.startswith("test_a.py")
    assert words in other


def test_a_coverage_gate_before_the_summary_is_listed():
    assert "fail-under" in texts("ERROR: Coverage failure: total of 9 is less than fail-under=90\n" + FAILED_TEST)[1]


@pytest.mark.parametrize(
    "after",
    [
        "Nightly build FAILED\n",
        "error: the unit tests did not pass\n",
        "Exception ignored in: <function Pool.__del__>\n" + TRACE,
        "=== test session starts ===\n" + TRACE + "=== 4 passed in 0.2s ===\n",
        "TimeoutError: slow\n    at wait (a.js:1:2)\n",
    ],
    ids=["wrapper", "about the tests", "shutdown", "next suite", "repeated"],
)
def test_the_aftermath_of_failed_tests_is_not_listed(after):
    assert len(texts(step("./ci.sh", FAILED_TEST + TALLY + after + EXIT))) == 1


def test_a_flaky_test_hides_no_crashed_test_file():
    crash = 'Traceback (most recent call last):\n  File "b.py", line 1\nImportError: no b\nGot exit code 1\n'
    assert "ImportError: no b" in texts(crash + "running\n" * 20 + FAILED_TEST + EXIT)


def test_an_error_that_a_passing_test_logs_is_no_failure():
    logged = 'Traceback (most recent call last):\n  File "b.py", line 1\nValueError: on purpose\ntest_b PASSED\n'
    assert texts("=== test session starts ===\n" + logged + FAILED_TEST + TALLY + EXIT) == [
        "test_a.py::test_a - TimeoutError: slow"
    ]


def test_a_lost_runner_is_listed_beside_a_failed_test():
    assert len(texts(FAILED_TEST + "##[error]The runner has received a shutdown signal.\n")) == 2


def test_a_guess_comes_with_the_generic_line():
    found = texts("the index is not sorted\n" + "copying\n" * 20 + EXIT)
    assert is_generic(found[-1])


def test_the_first_compile_error_does_not_depend_on_the_compilers_order():
    errors = ["b.c:1:1: error: no b\n", "a.c:9:1: error: no a\n"]
    assert texts("".join(errors) + EXIT) == texts("".join(reversed(errors)) + EXIT)


def test_a_diagnostic_at_several_lines_is_more_than_at_one():
    errors = [f"a.py:{line}: error: no attribute\n" for line in (1, 1, 5, 9)]
    assert [failure.subject for failure in pick_from_text("".join(errors[:2]) + EXIT)] == [""]
    assert [failure.subject for failure in pick_from_text("".join(errors) + EXIT)] == ["", "3 lines"]


def test_a_repeated_failure_is_listed_once():
    assert len(texts(FAILED_TEST * 3 + EXIT)) == 1


@pytest.mark.parametrize("extra", [0, 1])
def test_a_test_past_the_cap_is_left_over_though_its_error_is_listed(extra):
    log = "".join(f"FAILED test_a.py::test_{n} - assert False\n" for n in range(MAX_FAILURES + extra))
    picked = read_log_text(log)
    failures, account = picked.failures, picked.account
    assert (len(failures), len(account.left_over)) == (MAX_FAILURES, extra)


@pytest.mark.parametrize(
    "line",
    [
        "FAILED a.py::test_sum[{}] - assert 1 == 2",
        "a.py::test_sum[{}] FAILED",
        "[  FAILED  ] Rows/Sum.Adds/{} (2 ms)",
        "    --- FAIL: TestSum/{} (0.00s)",
        "[ERROR] a.SumTest.adds(int)[{}] -- Time elapsed: 0.1 s <<< FAILURE!",
    ],
)
def test_each_parameter_of_a_test_is_a_failure(line):
    failures = pick_from_text("".join(line.format(n) + "\n" for n in (7, 8)) + EXIT)
    assert [("7" in failure.test, "8" in failure.test) for failure in failures] == [(True, False), (False, True)]


def test_a_pick_pattern_comes_first_and_hides_no_test():
    assert texts(FAILED_TEST + "moco fail_to_run\n" + EXIT, pick=("fail_to_run",)) == [
        "moco fail_to_run",
        "test_a.py::test_a - TimeoutError: slow",
    ]


def test_an_ignore_pattern():
    assert texts("error: known noise\n" + EXIT, ignore=("known noise",)) == ["Process completed with exit code 1."]
    assert failure_from_line("error: known noise", Patterns(ignore=("known noise",))) is None


def test_a_mask_pattern_covers_text_test_and_tail():
    (failure,) = pick_from_text("FAILED a.py::test[acme-17] - KeyError: acme-17\n", Patterns(mask=(r"acme-\d+",)))
    assert "acme" not in repr(failure)


@pytest.mark.parametrize(
    ("line", "test", "message"),
    [
        ("FAILED [0.1s] a.py::T::test_b - KeyError: 'x'", "a.py::T::test_b", "KeyError: 'x'"),
        ("FAILED [0.1s] a.py::T::test_b", "a.py::T::test_b", ""),
        ("ERROR: test_b (test_a.T)", "test_a.T.test_b", ""),
        ("[  FAILED  ] Sum.Adds (2 ms)", "Sum.Adds", ""),
        ("2026-02-03T10:11:12.1234567Z ##[error]\x1b[31mcurl: (22) 503\x1b[0m", "", "curl: (22) 503"),
        ("[rank1]: E   KeyError: 'x'", "", "KeyError: 'x'"),
    ],
)
def test_a_records_line(line, test, message):
    failure = failure_from_line(line)
    assert (failure.test, failure.message) == (test, message)


def test_a_blank_record_line():
    assert failure_from_line(" \x1b[0m") is None


@pytest.mark.parametrize(
    ("message", "body", "error_type", "expected"),
    [
        ("3 is not 4", "", "AssertionError", "AssertionError: 3 is not 4"),
        ("Failed", "    a_test.go:9: got 3", "", "got 3"),
        ("", "thread 'a' panicked at a.rs:1:1:\nboom", "test failure", "boom"),
        ("x", "a.WrapException: x\n\tat a.B.c(B.java:1)\nCaused by: a.RootException: y", "", "a.RootException: y"),
        ("KeyError...", "    def test():\n>       d['x']\nE       KeyError: 'x'", "", "KeyError: 'x'"),
        ("", "", "", ""),
    ],
)
def test_a_reports_test(message, body, error_type, expected):
    assert failures_from_test("t", message, body, error_type)[0].message == expected


@pytest.mark.parametrize(
    "line",
    [
        "##[error]Process completed with exit code 1.",
        "RuntimeError: test_x 1/1 failed!",
        "RuntimeError: Command docker exec -t 01ed182a /exec failed with exit code 2",
        "RuntimeError: Command bash /w/_temp/exec_script failed with exit code 2",
        "ERROR: Job failed: exit code 1",
        f'The command "{"x" * 900}" exited with 1.',
        "make[2]: *** [all] Error 2",
        "The operation was canceled.",
        'ERROR: failed to solve: process "/bin/sh -c make" did not complete successfully: exit code: 2',
    ],
)
def test_generic_lines(line):
    assert is_generic(line)


@pytest.mark.parametrize(
    "line",
    [
        "RuntimeError: test_x 1/1 failed! Received signal: SIGSEGV",
        "ERROR: Job failed (system failure): timed out waiting for pod to start",
        "curl: (22) The requested URL returned error: 503",
        "Request failed with status code 503",
        "KeyError: 'x'",
        "error: 503",
    ],
)
def test_lines_that_name_a_cause(line):
    assert not is_generic(line)


@pytest.mark.parametrize(("name", "target"), [("mixed", 0.8), ("pytorch", 0.8)])
def test_the_first_pick_on_public_logs(shared_data, name, target):
    folder = shared_data / "lines" / name
    rows = [json.loads(line) for line in (folder / "expected.jsonl").read_text().splitlines()]
    hits = sum(
        any(first <= failure.line_number <= last for first, last in row["lines"])
        for row in rows
        for failure in read_log_file(folder / row["file"]).failures[:1]
    )
    assert hits / len(rows) >= target


def test_a_diagnostic_without_a_column_is_listed_beside_another():
    log = (
        "[ERROR] a/Oven.java:[604] (javadoc) No period.\n[INFO] Building b\n[ERROR] b/Tray.java:[49,8] Unused import\n"
    )
    assert [failure.line_number for failure in pick_from_text(log)] == [1, 3]
