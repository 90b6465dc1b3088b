"""Reads the lines that say of one test that it started, passed, failed or was skipped, in any runner's output."""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from failsig.logs.findings import SCOPE_MARK, Kind
from failsig.logs.generic import is_wrapper
from failsig.logs.messages import bare
from failsig.logs.parsers import parse_line
from failsig.logs.parsers.base import indentation
from failsig.support.lazy_patterns import regex


class Status(Enum):
    STARTED = auto()
    PASSED = auto()
    FAILED = auto()
    SKIPPED = auto()
    FLAKY = auto()


class Result(NamedTuple):
    line: int
    """Its index in the window."""
    status: Status
    name: str
    layout: str
    """`first` or `last`, by where its mark stands and with any colon after it; `listed` under a heading; `alone`."""
    is_plain: bool = True
    """False for a mark that any script may print, which counts only beside the results of other tests."""


_MARKS = {
    Status.PASSED: "PASSED PASS Passed passed OK Ok ok (pass) ✓ ✔ √ [+]",
    Status.FAILED: "not_ok FAILED FAIL Failed Failure failed Fail fail (fail) ERROR Error TIMEOUT XPASS ✖ ✗ ✘ ✕ × [-]",
    Status.SKIPPED: "XFAIL SKIPPED SKIP Skipped skipped ignored",
    Status.STARTED: "RUN START STARTED Start started",
}
_STATUS_OF = {mark.replace("_", " "): status for status, marks in _MARKS.items() for mark in marks.split()}
RESULT_WORDS = frozenset(
    b"xfail xpass pass passed ok checkmark fail failed failure failing error timeout crossmark skip skipped ignored"
    b" run start started flaky errored rspec bulletmark numbered".split()
)
"""As `cues.spell` spells them. Every result's line, or its heading, has one."""

_MARK = "|".join(map(re.escape, _STATUS_OF))
_TIME = r"(?:[(\[]\s*[<>]? ?[\d.]+ ?(?:[mµn]?s|sec(?:onds)?|m|%)(?: [\d.]+m?s)?\s*[)\]]|[\d.]+ ?(?:m?s|sec))"
_MARK_FIRST = regex(
    rf"\s*+(?:\[\w+\] +(?=\W))?(?:\[gw\d+\] (?:\[ *\d+%\] )?)?(?P<open>(?:---|===) |(?:[✘✖] )?\[ *)?(?:TRY \d+ )?"
    rf"(?P<mark>{_MARK})(?: *\]:?|:|(?<=[tk]) +\d+:?(?: -)?)? +(?:{_TIME} (?:\([ \d/]+\) )?)?"
    r"(?P<name>\S.{0,450}+)$"
)
_ENDS_IN_A_TIME = regex(rf" {_TIME}$")
_MARK_LAST = regex(
    r"(?:\s*(?:\d+/ *\d+ +)?Test +#\d+: |\s*\d+/\d+ |test |Test [Cc]ase '|=+ |\s*(?:\[\w+\] +)?- |\s*+)"
    rf"(?P<name>[^\s>$+#].{{0,400}}?)(?P<open>'? (?:\.\.+ *)?(?:\*\*\* ?|\[ *|\| )|'? \.\.+ *|  +|:? |' )"
    rf"(?P<mark>{_MARK})(?: ?(?:\*\*\*|\]|\|))?(?: \((?!\d)[^()]*\))?"
    rf"(?P<time> +{_TIME}){{0,2}}(?: +exit status \d+| +killed by signal .*|\.)?$"
)
_MARK_WITHIN = regex(r"\S+:\d+:(?P<name>\w+):(?P<mark>PASS|FAIL)(?P<said>: .*)?$")
# The lines of a summary that say by their form alone that a test failed: those of RSpec, Jest and Playwright.
_IN_A_SUMMARY = regex(r"rspec \S+ # (\S.*)|\s+● (\S.* › .*)|\s+\d+\) ((?:\[.*\] › )?\S+:\d+:\d+ › .*?)[ ─]*$")
_PLACE_IN_A_NAME = regex(r":\d+:\d+(?= › )")
_ATTEMPT = regex(r"(?i) +[(\[](?:attempt|retry|try) #?\d+(?:(?:/| of )\d+)?[)\]]$")
_ENDS_IN_A_MARK = regex(rf"[ .*\[](?=[A-Zopfnis✓✔√✖✗✘✕×])(?:{_MARK})\b")
_UNENDED = regex(
    r"test (\S+) \.\.\.(?= |$)|(\S+\.py::\S+)(?= |$)|(test\w+ \([\w.]+\)) \.\.\.(?= |$)|(?P<any>\w.*) \.\.\.$"
)
_HEADING = regex(
    r"\s*(?:\d+ )?(?i:(fail(?:ed|ing)|errored|flaky) (?:tests?|scenarios|examples|specs|(?:test )?cases)):?$"
)
_ENTRY = regex(r"\s*(?:[-*] |\d+\) )?(?:(?:\w+ )?\S+:\d+ +(?:# )?)?(?:Scenario: )?(\S.{0,400}?)(?: # \S+)?$")
_NAMES_A_TEST = regex(r"test[_A-Z]\w*(?:\([\w.:]+\))?(?::|$)")
_ALSO_LEVELS = ("ERROR", "Error", "TIMEOUT")
_LONGEST_LIST = 200
_NO_NAME = regex(
    r"(?i)\W*\d+\b.*\b(?:test|pass|fail)|.*\b\d+ (?:pass|fail)\w*\b|(?:to|in|with|on|at|for) |\(|\W*$"
    r"|(?-i:[A-Z ]+$)"
)
_GO_PACKAGE = regex(r"(?:ok|FAIL)\s+(\S+)\s+(?:[\d.]+s|\(cached\))")
_FORM = regex(r"[\d\s.]+|\(.*")


def find_results(lines: Sequence[str], candidates: Iterable[int]) -> Iterator[Result]:
    """`candidates` are the lines with one of the `RESULT_WORDS`."""
    for index in candidates:
        if lines[index].endswith(("s", "S", ":")) and (heading := _HEADING.match(lines[index])):
            yield from _listed(lines, index, Status.FLAKY if heading[1].lower() == "flaky" else Status.FAILED)
        elif read := _read(lines[index]):
            yield Result(index, *read)


@lru_cache(maxsize=50_000)
def _read(line: str) -> tuple[Status, str, str, bool] | None:
    if found := _IN_A_SUMMARY.match(line):
        return Status.FAILED, _PLACE_IN_A_NAME.sub("", found[found.lastindex or 0]), "alone", True
    if found := _MARK_WITHIN.match(line):
        return _STATUS_OF[found["mark"]], found["name"] + (found["said"] or ""), "first", True
    first = _as_result("first", _MARK_FIRST.match(line))
    return first or _as_result("last", _MARK_LAST.match(line) if _ENDS_IN_A_MARK.search(line[-60:]) else None)


def _as_result(layout: str, found: re.Match[str] | None) -> tuple[Status, str, str, bool] | None:
    if not found:
        return None
    name, mark, is_set_off = found["name"], found["mark"], bool((found["open"] or "").strip(" :"))
    if layout == "first" and mark in ("ERROR", "TIMEOUT", "START") and (is_set_off or " " in name):
        # Loggers open their lines with these words, and go on with a sentence.
        return None
    time = _ENDS_IN_A_TIME.search(name, max(len(name) - 40, 0)) if layout == "first" else None
    name, is_timed = name[: time.start() if time else None], bool(time if layout == "first" else found["time"])
    if _NO_NAME.match(name := _ATTEMPT.sub("", name.rstrip(" .:"))):
        return None
    is_set_off |= mark[0] == "("
    # In a sentence, these are words like any other.
    if layout == "first" and mark in ("Failure", "Error") and _NAMES_A_TEST.match(name):
        return Status.FAILED, name, layout, True
    if mark[1:].islower() and not (is_set_off or is_timed or re.match(r"\s*(?:(?:not )?ok|Start) +\d", found.string)):
        return None
    if mark == "Error" if layout == "first" else mark in _ALSO_LEVELS and not (is_timed or "[" in found["open"]):
        return None
    name = name[1:-1] if name[0] == name[-1] == '"' else name
    if mark == "RUN" and not is_set_off:
        return None
    return (
        _STATUS_OF[mark],
        name,
        layout + ":" * found.string.startswith(":", found.end("mark")),
        (is_set_off and mark.isupper()) or (is_timed and layout == "first"),
    )


def _listed(lines: Sequence[str], heading: int, status: Status) -> Iterator[Result]:
    start = heading + 1 + (lines[heading + 1 : heading + 2] == [""])
    for index in range(start, min(start + _LONGEST_LIST, len(lines))):
        entry = _ENTRY.match(lines[index])
        if (
            not entry
            or is_wrapper(bare(entry[0]))
            or indentation(lines[index]) < indentation(lines[start])
            or _NO_NAME.match(entry[1])
        ):
            return
        if indentation(lines[index]) == indentation(lines[start]):
            yield Result(index, status, entry[1], "listed")


def unended_name(line: str, previous: str) -> str:
    """Some runners print a test's name as it starts, and its mark on the same line when it ends."""
    found = _UNENDED.match(line)
    is_like_a_result = found and (found.lastgroup != "any" or " ... " in previous)
    return found[found.lastindex or 0] if found and is_like_a_result and not _read(line) else ""


def named_as_failures(lines: Sequence[str], results: Sequence[Result]) -> Iterator[tuple[Result, str]]:
    """The tests that passed or were skipped, where a parser can tell how their failures would spell them."""
    packages = ((index, found[1]) for index, line in enumerate(lines) if (found := _GO_PACKAGE.match(line)))
    end, package = -1, ""
    as_read: dict[tuple[object, ...], bool] = {}
    for result in (result for result in results if result.status in (Status.PASSED, Status.SKIPPED)):
        line, name = lines[result.line], result.name
        # Parsing is slow, and lines of one form are all spelled as they are read, or none is.
        form = (result.status, result.layout, _FORM.sub("", line.replace(name, "")), "::" in name, " > " in name)
        if not as_read.get(form):
            name = "" if form in as_read else _as_failure(line)
            as_read.update({form: bool(name)} if name in ("", result.name) else {})
        is_go = line.lstrip().startswith("--- ")
        while is_go and end < result.line:
            end, package = next(packages, (len(lines), ""))
        if name:
            yield result, package + SCOPE_MARK + name if package and is_go else name


@lru_cache(maxsize=4096)
def _as_failure(line: str) -> str:
    """The test that a parser reads in the same line with the mark of a failure."""
    if found := _MARK_FIRST.match(line) or _MARK_LAST.match(line):
        before, after = line[: found.start("mark")], line[found.end("mark") :]
        twins = [before + mark + after for mark in ("FAILED", "FAIL", "failed", "not ok")]
        for twin in (*twins, f"{before.rstrip()}***Failed{after}", f"{before.rstrip()}  FAILED {after}"):
            for test in parse_line(twin):
                if test.kind in (Kind.TEST, Kind.SUITE) and test.test and test.scope != test.test:
                    return test.full_test
    return ""
