"""Cleaning, and cutting what is too long."""

import pytest

from failsig.logs import clean_line, pick_from_text
from failsig.logs.cleaning import MAX_LINE_CHARS, clean_lines

RAW = {
    "github": "\ufeff2026-04-23T04:09:30.1158343Z   text\r",
    "gh": "build\tRun tests\t2026-04-23T04:09:30.1158343Z   text",
    "colour": "\x1b[1;31m  text\x1b[0m",
    "caret colour": "^[[31m  text^[[0m",
    "jenkins time": "[2026-05-27T20:40:51.205Z]   text",
    "jenkins note": "\x1b[8mha:////4Abc+/==\x1b[0m  text",
    "gitlab section": "\x1b[0Ksection_start:1624529145:step_script[collapsed=true]\r\x1b[0K  text",
    "gitlab time": "2026-10-11T18:44:05.973571Z 00O   text",
    "buildkite": "\x1b_bk;t=1700000000000\x07  te\x1b_bk;t=1700000000001\x07xt\r",
    "travis": "travis_time:end:251deb8f:start=1,finish=2\r\x1b[0K  text\r\r",
    "progress": " 10%\r 90%\r  text",
    "padding": "  text\0\0\0",
}
# Built here, so that no scanner takes this file for a leak.
TOKEN = "ghp_" + "aB3" * 12


@pytest.mark.parametrize("raw", RAW.values(), ids=RAW)
def test_only_the_tools_text_is_left(raw):
    assert clean_line(raw) == "  text"
    assert clean_lines(f"{raw}\n{raw}") == ["  text", "  text"]


def test_gitlabs_pieces_are_joined_and_keep_the_line_count():
    time = "2026-10-11T18:44:05.973571Z"
    assert clean_lines(f"{time} 01O no such\n{time} 01O+ file\n{time} 01E next") == ["no such file", "", "next"]


def test_a_long_line_keeps_both_ends():
    cleaned = clean_line(f"start {'x' * 100_000} end")
    assert (cleaned[:5], cleaned[-3:], len(cleaned)) == ("start", "end", MAX_LINE_CHARS)


def test_line_numbers_count_line_feeds_only():
    assert pick_from_text("a\rb\x0cc\u2028d\r\nError: no such file\n")[0].line_number == 2


@pytest.mark.parametrize("padding", [0, 280, 360, 480, 1480])
def test_no_part_of_a_token_survives_a_cut(padding):
    failures = pick_from_text(f"Error: {'x' * padding} {TOKEN} {'y' * 900}\n")
    assert failures
    assert "aB3" not in repr(failures)
