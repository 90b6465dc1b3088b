"""A test that went wrong in two ways has two failures, and two checks of one test are told apart."""

import pytest

from failsig.logs import failures_from_test, read_log_text
from failsig.logs.further_errors import MOST_FURTHER_ERRORS
from logs.test_parsers import EXIT

GO = "--- FAIL: TestOven (0.00s)\n    oven_test.go:8: timed out\n{}FAIL\nFAIL\tshop/oven\t0.1s\n"
GROUP = """\
______ test_oven ______
  + Exception Group Traceback (most recent call last):
  |   File "/w/test_oven.py", line 5, in test_oven
  |     async with asyncio.TaskGroup() as group:
  | ExceptionGroup: unhandled errors in a TaskGroup (2 sub-exceptions)
  +-+---------------- 1 ----------------
    | Traceback (most recent call last):
    |   File "/w/oven.py", line 2, in heat
    |     raise TimeoutError("still cold")
    | TimeoutError: still cold
    +---------------- 2 ----------------
    | Traceback (most recent call last):
    |   File "/w/oven.py", line 9, in stack
    |     return trays["top"]
    | KeyError: 'top'
    +------------------------------------
==== 1 failed in 0.02s ====
"""
TWO_ERRORS = {
    "go": (GO.format("    oven_test.go:9: Trays() = 3, want 4\n"), ["timed out", "Trays() = 3, want 4"]),
    "an exception group": (GROUP, ["TimeoutError: still cold", "KeyError: 'top'"]),
    "GoogleTest": (
        "[ RUN      ] Oven.Heats\noven.cc:5: Failure\nValue of: hot()\n  Actual: false\noven.cc:6: Failure\n"
        "Value of: shut()\n  Actual: false\n[  FAILED  ] Oven.Heats (0 ms)\n[  FAILED  ] 1 test, listed below:\n",
        ["Value of: hot() Actual: false", "Value of: shut() Actual: false"],
    ),
    "RSpec": (
        "Failures:\n\n  1) Oven heats\n     Got 1 failure and 1 other error:\n\n"
        "     1.1) Failure/Error: expect(state).to eq 'hot'\n\n            expected: \"hot\"\n"
        '                 got: "cold"\n          # ./oven_spec.rb:4:in `block\'\n\n'
        "     1.2) Failure/Error:\n            after { trays.fetch(\n              :top) }\n\n          KeyError:\n"
        "            no top\n          # ./oven_spec.rb:3:in `block'\n\nFinished in 1s\n1 example, 1 failure\n",
        ['expected: "hot" got: "cold"', "KeyError: no top"],
    ),
    "Playwright": (
        "  1) oven.spec.js:3:1 › heats ───\n\n    Error: the oven stayed cold\n\n    > 3 | expect.soft(hot).ok();\n"
        "        |                  ^\n        at /w/oven.spec.js:3:18\n\n    Error: the door is open\n\n"
        "    > 4 | expect.soft(shut).ok();\n        |                   ^\n        at /w/oven.spec.js:4:19\n\n"
        "  1 failed\n",
        ["Error: the oven stayed cold", "Error: the door is open"],
    ),
    "JUnit 5": (
        "[ERROR] a.OvenTest.heats  Time elapsed: 1 s  <<< FAILURE!\n"
        "org.opentest4j.MultipleFailuresError: Multiple Failures (1 failure)\n\tat a.OvenTest.heats(OvenTest.java:9)\n"
        "\tSuppressed: org.opentest4j.AssertionFailedError: the door is open\n"
        "\t\tat a.OvenTest.shut(OvenTest.java:11)\n\n[ERROR] Tests run: 1, Failures: 1, Errors: 0, Skipped: 0\n",
        [
            "org.opentest4j.MultipleFailuresError: Multiple Failures (1 failure)",
            "org.opentest4j.AssertionFailedError: the door is open",
        ],
    ),
}


def messages(log):
    return [failure.message for failure in read_log_text(log + EXIT).failures]


@pytest.mark.parametrize(("log", "expected"), TWO_ERRORS.values(), ids=TWO_ERRORS)
def test_each_error_is_listed_under_its_test_which_counts_once(log, expected):
    picked = read_log_text(log + EXIT)
    failures, account = picked.failures, picked.account
    assert [failure.message for failure in failures] == expected
    assert len({failure.test for failure in failures}) == account.picked_tests == 1


def test_logging_and_the_same_error_with_other_numbers_add_nothing():
    logged = "    oven_test.go:9: got a tray\n    oven_test.go:10: retrying after an error\n"
    in_a_loop = "".join(f"    oven_test.go:12: tray {n}: want 3\n" for n in range(2))
    assert messages(GO.format(logged + in_a_loop)) == ["timed out", "tray 0: want 3"]


def test_a_check_needs_no_expected_value_to_count():
    assert (
        messages(GO.format("    oven_test.go:9: the tray is not where it was\n"))[1] == "the tray is not where it was"
    )


def test_a_check_before_the_one_that_is_picked_counts_too():
    log = GO.replace("    oven_test.go:8", "    oven_test.go:4: the door is in the wrong place\n    oven_test.go:8")
    assert messages(log.format("")) == ["timed out", "the door is in the wrong place"]


def test_the_same_wording_from_another_line_is_another_check():
    log = GO.replace("timed out", "got 1, want 0").format("    oven_test.go:9: got 250, want 300\n")
    first, second = read_log_text(log + EXIT).failures
    assert (first.subject, second.subject) == ("", "check 2 with this wording")


def test_the_place_of_a_check_that_fails_in_a_loop_is_no_wrappers_prefix():
    in_a_loop = "".join(f"    oven_test.go:8: tray {name}: timed out\n" for name in "abc")
    assert messages(GO.replace("    oven_test.go:8: timed out\n", "").format(in_a_loop))[0] == "tray a: timed out"


def test_a_report_gives_the_place_that_the_log_gives():
    body = "def test_oven():\n>       assert trays == 0\nE       assert 1 == 0\n\ntest_oven.py:3: AssertionError"
    assert failures_from_test("test_oven", "assert 1 == 0", body)[0].place == "test_oven (test_oven.py)"


def test_a_test_with_many_errors_does_not_crowd_out_the_others():
    more = "".join(f"    oven_test.go:9: want {word}\n" for word in "abcdefghij")
    found = messages(GO.format(more) + GO.format("").replace("TestOven", "TestTill").replace("timed out", "no change"))
    assert found[:2] == ["timed out", "no change"]
    assert len(found) == 2 + MOST_FURTHER_ERRORS


def test_errors_that_are_not_listed_still_make_it_another_failure():
    more = "".join(f"    oven_test.go:9: want {word}\n" for word in "abcdefghij")
    last = read_log_text(GO.format(more) + EXIT).failures[-1]
    assert (last.message, last.subject) == ("want j", "the last of 11 errors")


def test_an_error_of_a_group_has_its_own_frames():
    assert read_log_text(GROUP + EXIT).failures[0].place == "heat (oven.py) < test_oven (test_oven.py)"


@pytest.mark.parametrize(
    ("report", "subject"),
    [
        ("____ test_oven ____\n>       assert  trays == 0\nE       assert 1 == 0\n", "assert trays == 0"),
        ("____ test_oven ____\n>       assert trays == 0\nE       AssertionError: trays were left\n", ""),
        (
            "____ test_oven ____\n>       assert (\n            door == 'shut'\n        )\n"
            "E       AssertionError: assert 'open' == 'shut'\n",
            "assert ( door == 'shut' )",
        ),
        (
            "____ test_oven ____\ntest_oven.py:8: in test_oven\n    check(trays)\n    ^^^^^^^^^^^^\n"
            "test_oven.py:2: in check\n    assert left == 0\nE   assert 1 == 0\n",
            "assert left == 0 < check(trays)",
        ),
        (
            "  ● oven\n\n    expect(received).toBe(expected)\n\n    Expected: 0\n    Received: 1\n\n"
            "    > 4 | expect(trays).toBe(0);\n",
            "expect(trays).toBe(0);",
        ),
    ],
)
def test_an_assertion_with_no_words_of_its_own_is_about_its_statement(report, subject):
    assert read_log_text(report + EXIT).failures[0].subject == subject
