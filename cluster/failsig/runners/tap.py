"""The Test Anything Protocol: node:test, Node's own runner, tape, bats and Perl's Test::More."""

import re
from itertools import pairwise

from failsig.logs.findings import Finding, Kind, Role
from failsig.logs.frames import TRACEBACK
from failsig.logs.messages import error_type_of, first_sentence
from failsig.logs.parsers.base import (
    LONG_REACH,
    REACH,
    Findings,
    Head,
    Lines,
    indentation,
    last_before,
    line_at,
    parser,
    until,
)
from failsig.logs.parsers.traces import read_error
from failsig.runners.console import LIMIT_REACHED, NOT_RUN, Console, Habit
from failsig.support.lazy_patterns import regex

CONSOLE = Console(
    "TAP",
    tally=r"1(?<=\n1)\.\.\d+$",
    start=r"TAP version \d+\n(?!1\.\.)",
    habits=Habit.UNCOUNTED,
    stops=(
        (LIMIT_REACHED, r"Bail out!"),
        (NOT_RUN, r"# bats warning: Executed \d+ instead|# Looks like you planned|Parse errors: "),
    ),
)
NODE = Console("node:test", tally=r"[#ℹ] (?:pass|fail|cancelled) +\d+$", habits=Habit.COUNTS_SUITES)
PROVE = Console("prove", tally=r"Files=\d+, Tests=\d+", habits=Habit.UNCOUNTED)

_NEXT = regex(r"\s*+(?:(?:not )?ok\b|1\.\.\d|# (?:(?:tests|pass|fail) +\d|Subtest|Looks like)|Bail out!|\.\.\.$)")
_NOT_A_COMMENT = regex(rf"{_NEXT.pattern}|(?!\s*#)")
_NOT_INDENTED = regex(rf"{_NEXT.pattern}|[^\s#]")
_PROVE_FILE = regex(r"\S+ \.{2,}(?: |$)")
_NOT_A_DIAGNOSTIC = regex(r"(?!\s*#|$|\S+ \.{2,} .*[a-z] at \S+ line \d)")
_PLAN = regex(r"\s++1\.\.\d")
_EXPECTED_TO_FAIL = regex(r"(?i)(?<!\\)# *(?:todo|skip)")
_SUFFIX = regex(r"(?: in \d+m?(?:s|sec))?(?: duration: .*| # time=.*| # (timeout after .*)| \{)?$")
_FIELD = regex(r"\s*+(\w+):(?: [|>][-+]?$| (.*)|$)")
_ONLY_A_PLACE = regex(r"\(?(?:in test file|from function) |Failed test\b|at \S+ line \d")
_COMPLAINT = regex(r"(?i)\bfail|error|fatal|expected|not found|no such")


@parser("ok", r"\s*+not ok\b ?(\d*+) ?(?:- )?(.*)")
def tap_result(lines: Lines, index: int, head: Head) -> Findings:
    has_yaml = line_at(lines, index + 1).strip() == "---"
    end = _end_of_yaml(lines, index + 1) if has_yaml else until(lines, index + 1, _NOT_INDENTED, reach=200)
    suffix = _SUFFIX.search(head[2])
    test = head[2][: suffix.start() if suffix else None] or f"test {head[1]}"
    found = Finding(Kind.TEST, index, end, test=test, key=test, tallied=False)
    stop = until(lines, index + 1, _NEXT, reach=100)
    if _EXPECTED_TO_FAIL.search(head[2]):
        found.kind = Kind.NOISE
    elif has_yaml:
        found.message, found.focus = _from_yaml(lines, index + 1, end)
    elif any(map(TRACEBACK.match, lines[index + 1 : stop])):
        error = read_error(lines, index + 1, stop)
        found.end, found.message, found.focus = error.end, error.message, error.focus
    else:
        found.message = (suffix and suffix[1]) or _from_comments(lines[index + 1 : end])
    if found.kind is Kind.TEST and (subtests := _subtests(lines, index)):
        found.kind, found.body, found.key = Kind.SUITE, subtests, ""
    elif not found.message:
        found.role = Role.MENTION
    yield found


@parser("failed", r"\s*+# +Failed test '(.*)'$")
def perl_diagnostic(lines: Lines, index: int, head: Head) -> Findings:
    """Without -v, prove shows these and not the results."""
    end = until(lines, index + 1, _NOT_A_COMMENT)
    yield Finding(Kind.TEST, index, end, _from_comments(lines[index:end]), head[1], head[1])


@parser("dubious", r"(?:.*?(\S++) \.++ )?(Dubious, test returned \d+)")
def prove_file(lines: Lines, index: int, head: Head) -> Findings:
    """prove says this of every test file that exits with an error, under the file's name and output."""
    start = index if head[1] else last_before(lines, index, _PROVE_FILE, LONG_REACH)
    file = head[1] or (lines[start].split()[0] if start >= 0 else "")
    # Diagnostics go to the other stream, so they may come before the name.
    body = range(
        max(last_before(lines, start, _NOT_A_DIAGNOSTIC), start - REACH, 0) + 1 if start >= 0 else index, index
    )
    yield Finding(Kind.SUITE, index, index + 1, test=file, body=body)


def _subtests(lines: Lines, index: int) -> range:
    """They stand above their parent's result, indented, and end with their plan."""
    plan = index - 1 if line_at(lines, index - 1) else index - 2
    start, depth = index, indentation(lines[index])
    if _PLAN.match(line_at(lines, plan)):
        while start > max(index - LONG_REACH, 0) and (not lines[start - 1] or indentation(lines[start - 1]) > depth):
            start -= 1
    return range(start, index)


def _end_of_yaml(lines: Lines, start: int) -> int:
    depth = indentation(lines[start])
    closing = re.compile(
        rf"\s{{{depth}}}\.\.\.$|\s{{0,{max(depth - 1, 0)}}}(?:(?:not )?ok\b|1\.\.\d|Process completed)"
    )
    end = until(lines, start + 1, closing)
    return end + 1 if line_at(lines, end).strip() == "..." else end


def _from_yaml(lines: Lines, start: int, end: int) -> tuple[str, int]:
    """The error, and its line. No YAML parser is used, since producers do not escape what they put in a block."""
    rows = [n for n in range(start + 1, end) if lines[n].strip()]
    tops = [n for n in rows if indentation(lines[n]) <= indentation(lines[rows[0]])] + [end]
    fields = {
        field[1]: (n, [(field[2] or "").strip("'\""), *lines[n + 1 : stop]])
        for n, stop in pairwise(tops)
        if (field := _FIELD.match(lines[n]))
    }
    values = {name: first_sentence(text) for name, (_, text) in fields.items()}
    if name := next((name for name in ("error", "message") if values.get(name)), ""):
        kind = values.get("name", "")
        typed = error_type_of(kind) and kind != "Error" and not error_type_of(values[name])
        return f"{kind}: {values[name]}" if typed else values[name], fields[name][0]
    if "stack" in fields and (error := read_error(fields["stack"][1], 0, len(fields["stack"][1]))).message:
        return error.message, fields["stack"][0] + (error.focus or 0)
    told = (
        f"{name}: {values[name]}" for name in ("operator", "expected", "actual", "exitcode", "signal") if name in values
    )
    return " ".join(told), start


def _from_comments(comments: Lines) -> str:
    """bats gives the command that failed and then the test's output, in which a complaint says more."""
    said = [text for line in comments if (text := line.strip(" \t#|")) and not _ONLY_A_PLACE.match(text)]
    start = 0
    if said and said[0].startswith("`"):
        start = next((n for n, text in enumerate(said) if n and _COMPLAINT.search(text)), 0)
    return first_sentence(said[start:])
