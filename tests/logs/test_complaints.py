"""A tool that failed before the tests, in the same script, without calling anything an error."""

import pytest

from failsig.logs import read_log_text, read_passing_log
from logs.runner_logs import ONE_FAILURE
from logs.test_account import is_clean
from logs.test_commands import step

PYTEST = ONE_FAILURE["pytest"]
PASSING = "=== test session starts ===\n=== 2 passed in 0.05s ===\n"
SENTENCE = "3 translations are missing\n"


def left_over(log, passing=""):
    return read_log_text(log, routine=read_passing_log([passing]).routine_lines).account.left_over


@pytest.mark.parametrize("runner", ["pytest", "go test", "Jest"])
@pytest.mark.parametrize(
    "said",
    [
        "NEWS:1: teh ==> the\n",
        "a.py:1 at module level:\n        D100: Missing docstring in public module\n",
        "version numbers disagree at check.pl line 1.\n",
        "--- old\n+++ new\n@@ -1 +1 @@\n-one\n+two\n",
        "Files old and new differ\n",
        "shop.tar: FAILED\n",
        "unformatted: File would be reformatted\n  --> a.py:3:1\n\n",
        "+ test -f NOTICE\n+ status=1\n+ ./tests\n",
    ],
)
def test_a_line_that_points_at_a_fault_is_not_missed(said, runner):
    assert not is_clean(step("./ci.sh", said + ONE_FAILURE[runner]))


@pytest.mark.parametrize(
    "said",
    [
        "/usr/lib/a.py:12: DeprecationWarning: x is old\n",
        "a.py:3: note: the bodies are not checked\n",
        "pool.go:33: the worker is stopping\n",
        "Unable to find image 'postgres:16' locally\n",
        "+ status=1\n+ pg_isready\n+ status=0\n",
        "$ codespell || true\nNEWS:1: teh ==> the\n$ pytest\n",
        SENTENCE,
    ],
)
def test_other_lines_raise_no_alarm(said):
    assert is_clean(step("./ci.sh", said + PYTEST))


def test_nor_does_what_the_tests_printed():
    assert is_clean(step("./ci.sh", PYTEST.replace("collected", "NEWS:1: teh ==> the\ncollected")))
    assert is_clean(PYTEST[PYTEST.index("oven.py:3") :])


@pytest.mark.parametrize("script", ["./check || failed=1\npytest\nexit $failed", "set +e\n./check\npytest", "make -k"])
def test_any_word_of_trouble_counts_where_the_script_goes_on_after_a_failure(script):
    assert "translations" in left_over(step(script, SENTENCE + PYTEST))[0]
    assert not left_over(step(script, "Skipping 3 missing files\nGet: libgpg-error0\n" + PYTEST))


def test_it_also_counts_where_passing_runs_never_print_it():
    log = step("./ci.sh", SENTENCE + PYTEST)
    assert left_over(log, PASSING)
    assert not left_over(log, SENTENCE + PASSING)
    assert not left_over(log, "No cache found\n")
