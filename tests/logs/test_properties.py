"""Seeded property tests of the cleaner, the redactor and the parsers."""

import re

from hypothesis import given, settings, strategies as st

from failsig.logs import (
    clean_line,
    failure_from_line,
    failures_from_test,
    pick_from_text,
    read_log,
    read_log_text,
    redact,
)
from failsig.logs.cleaning import MAX_LINE_CHARS, clean_lines
from failsig.logs.failures import MAX_MESSAGE_CHARS
from failsig.logs.picker import MAX_FAILURES
from failsig.logs.tails import MAX_TAIL_CHARS
from logs.runner_logs import ONE_FAILURE
from logs.test_parsers import CASES, EXIT
from logs.test_patterns import TEXT

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

LOGS = [log for log, _ in CASES.values()] + list(ONE_FAILURE.values())
TOOL_LINES = sorted(set(TEXT.split("\n")))
PIECES = ["\x1b", "\x1b[", "\x1b[31m", "\x1b[8mha:", "\x1b[0m", "\x1b_", "\x07", "\r", "\n", "\0", "\x9b", "\t", " "]
PIECES += ["2026-01-02T03:04:05.1234567Z ", "01O+", "section_end:1:a", "travis_fold:end:a", "^[[", "token=", "@", "://"]
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
PREFIXES = ["2026-01-02T03:04:05.1234567Z ", "[2026-01-02T03:04:05.123Z] ", "\x1b[31m", "\x1b_bk;t=1\x07"]

noise = st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=30).map("".join)
jumbled_logs = st.lists(st.sampled_from(TOOL_LINES) | noise, max_size=40).map("\n".join)


@seeded
@given(noise)
def test_cleaning_keeps_the_line_count_and_leaves_no_control_character(text):
    lines = clean_lines(text)
    assert len(lines) == text.count("\n") + 1
    assert not any(CONTROL.search(line) or len(line) > MAX_LINE_CHARS for line in lines)


@seeded
@given(noise.map(lambda text: text.replace("\n", "")))
def test_the_quick_path_for_one_line_agrees(line):
    assert [clean_line(line)] == clean_lines(line)


@seeded
@given(noise, st.sampled_from(["ghp_" + "aB3" * 12, "https://bot:aB3aB3@example.com", "PASSWORD=aB3aB3"]), noise)
def test_a_secret_is_masked_among_anything(before, secret, after):
    assert "aB3aB3" not in redact(f"{before} {secret} {after}")


@seeded
@given(jumbled_logs)
def test_any_log_gives_bounded_distinct_failures(log):
    failures = pick_from_text(log)
    assert len(failures) <= MAX_FAILURES
    assert len({failure.text for failure in failures}) == len(failures)
    for failure in failures:
        assert failure.text
        assert 1 <= failure.line_number <= log.count("\n") + 1
        assert len(failure.message) <= MAX_MESSAGE_CHARS
        assert len(failure.tail) <= MAX_TAIL_CHARS
        assert not CONTROL.search(failure.text + failure.tail)


@seeded
@given(jumbled_logs, jumbled_logs)
def test_any_line_or_report_gives_a_clean_failure(message, body):
    assert not CONTROL.search(failures_from_test("t", message, body)[0].text)
    failure = failure_from_line(message)
    assert failure is None or (failure.text and not CONTROL.search(failure.text))


@seeded
@given(st.sampled_from(LOGS), st.sampled_from(PREFIXES), st.sampled_from(["\n", "\r\n"]))
def test_a_services_decoration_changes_no_failure(log, prefix, line_end):
    decorated = "".join(f"{prefix}{line}{line_end}" for line in (log + EXIT).splitlines())
    assert pick_from_text(decorated) == pick_from_text(log + EXIT)


@seeded
@given(jumbled_logs, st.integers(1, 50))
def test_the_size_of_each_read_changes_no_failure(log, size):
    assert read_log(log[n : n + size] for n in range(0, len(log), size)) == read_log_text(log)


def test_a_line_feed_in_an_event_of_go_makes_no_second_line():
    log = '{"Time":"","Action":"output","Output":"no gas","Package":"a\\nb"}\n{"Time":"","Action":"fail"}\n'
    assert [failure.line_number for failure in read_log_text(log, failed=True).failures] == [1]
