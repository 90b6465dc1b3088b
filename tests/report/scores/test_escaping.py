"""Whatever a log or a job's name holds, it stays text."""

import json
import re

from hypothesis import example, given, settings, strategies as st
from markdown_it import MarkdownIt

from failsig.records import Job, Link, ScoredFailure, ScoredJob, Scores, Verdict
from failsig.report.scores import FORMATS, markdown_text, render, terminal_text
from failsig.report.scores.escaping import markdown_sentence

PIECES = [
    *("@octocat", "#12", "GH-12", "www.example.com", "www.1", "https://example.com", "a@example.com", ":smile:"),
    *(
        "[a](b)",
        "![a](b)",
        "<img src=x>",
        "</details>",
        "<!--",
        "&#64;",
        "$x$",
        "**",
        "_",
        "~~",
        "|",
        "\\",
        "]",
        "(",
        ")",
    ),
    *("`", "``", "```", "`" * 90, "# ", "> ", "- ", "1. ", "[!NOTE]", "    ", " ", "\n", "\r", "\u2028", "\x85"),
    *("\x1b[31m", "\x1b]0;title\x07", "\x1b", "\x9b", "\x08", "\0", "\u202e", "\u200b", "\ud800"),
    *("::error::", "::", ":", "##[", "##", "#", "[error]", "##vso[", "##teamcity[", "teamcity[", "%0A", "word"),
]
hostile_text = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=10).map("".join)


def for_hostile_text(test):
    test = given(hostile_text)(test)
    for piece in PIECES:
        test = example(piece)(test)
    return settings(max_examples=100, deadline=None, derandomize=True, database=None)(test)


def scores_with(text):
    failures = tuple(
        ScoredFailure(line, line, text, False, Verdict.REAL, 0.1, title=f"{text} title", ticket=f"t{text}")
        for line in (text, f"{text}!")
    )
    job = Job(text, text, html_url=f"https://ci.example/{text}")
    links = (Link(text, "https://ci.example/trunk"), Link("trunk", f"javascript:{text}"))
    return Scores((ScoredJob(job, Verdict.REAL, True, 0.1, failures, (text, f"See {text}."), links),), (text,))


@for_hostile_text
def test_markdown_gains_no_structure_link_or_mention(text):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(render(scores_with(text), "markdown"))
    assert not {block.type for block in blocks} & {"html_block", "fence", "code_block", "table_open", "hr"}
    assert sum(block.type == "heading_open" for block in blocks) == 2
    spans = [span for block in blocks for span in block.children or []]
    assert not {span.type for span in spans} & {"html_inline", "image", "em_open", "s_open"}
    assert all(span.attrs["href"].startswith("https://ci.example/") for span in spans if span.type == "link_open")
    prose = " ".join(span.content for span in spans if span.type == "text")
    assert not re.search(r"[@#`$]|GH-\d|www\.|://|:\w+:", prose)


@for_hostile_text
def test_no_format_holds_an_escape_code_or_a_workflow_command(text):
    for format in FORMATS:
        lines = render(scores_with(text), format).split("\n")
        if format == "github":
            assert re.fullmatch("::error title=[^:,]*::.*", lines[0]) and len(lines) == 2
            lines[0] = lines[0].removeprefix("::")
        for line in lines:
            assert not re.search(r"[\0-\x1f\x80-\x9f\u202e\u2028]|##\w*\[|^\s*::", line), format
            line.encode()


@for_hostile_text
def test_json_gives_the_text_back(text):
    assert json.loads(render(scores_with(text), "json"))["jobs"][0]["name"] == text


def test_ordinary_text_is_left_alone():
    line = "tests/test_cart.py::test_add[2] - expected <2>, got 50% of std::vector"
    assert terminal_text(f"\x1b[1m{line}\x1b[0m") == line
    assert markdown_text(line) == f"`{line}`"


def test_a_reason_reads_as_a_sentence():
    reason = "Seen 1,200 times (3.5%) in test_add(). Fetch the log (--fetch-logs), or run `failsig nightly`."
    expected = "Seen 1,200 times (3.5%) in `test_add().` Fetch the log (`--fetch-logs`), or run `failsig nightly`."
    assert markdown_sentence(reason) == expected
