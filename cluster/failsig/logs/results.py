"""Reads the lines that say of one test that it started, passed, failed or was skipped, whichever runner printed them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from failsig.logs.findings import Kind
from failsig.logs.parsers import parse_line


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
    """`first` or `last`, by where its mark stands, or `listed` under a heading."""
    is_plain: bool = True
    """False for a mark that any script may print, which counts only beside the results of other tests."""


_MARKS = {
    Status.PASSED: "PASSED PASS Passed passed OK Ok ok ✓ ✔ √ [+]",
    Status.FAILED: "FAILED FAILURE FAIL Failed Failure failed Fail fail ERROR Error TIMEOUT ✖ ✗ ✘ ✕ × [-]",
    Status.SKIPPED: "SKIPPED SKIP Skipped skipped ignored",
    Status.STARTED: "RUN Start started",
}
_STATUS_OF = {mark: status for status, marks in _MARKS.items() for mark in marks.split()}
RESULT_WORDS = frozenset(
    b"pass passed ok checkmark fail failed failure failing error timeout crossmark skip skipped ignored run start"
    b" started flaky".split()
)
"""As `cues.spell` spells them. Every result's line, or its heading, has one."""

_MARK = "|".join(map(re.escape, _STATUS_OF))
_TIME = r"(?:[(\[]\s*[<>]? ?[\d.]+ ?(?:[mµn]?s|sec(?:onds)?|m|%)(?: [\d.]+m?s)?\s*[)\]]|[\d.]+ ?(?:m?s|sec))"
_MARK_FIRST = re.compile(
    rf"\s*+(?:\[\w+\] +(?=\W))?(?:\[gw\d+\] (?:\[ *\d+%\] )?)?(?P<open>(?:---|===|[✘✖]) |\[ *)?(?:TRY \d+ )?"
    rf"(?P<mark>{_MARK})(?: *\]:?|:|(?<=[tk]) +\d+:?(?: -)?)? +(?:{_TIME} (?:\([ \d/]+\) )?)?"
    rf"(?P<name>\S.{{0,400}}?)(?P<time> +{_TIME})?$"
)
_MARK_LAST = re.compile(
    r"(?:\s*(?:\d+/ *\d+ +)?Test +#\d+: |\s*\d+/\d+ |test |Test [Cc]ase '|=+ |\s*(?:\[\w+\] +)?- |\s*+)"
    rf"(?P<name>[^\s>$+#].{{0,400}}?)(?P<open>'? (?:\.\.+ *)?(?:\*\*\* ?|\[ *|\| )|'? \.\.+ *|  +|:? |' )"
    rf"(?P<mark>{_MARK})(?: ?(?:\*\*\*|\]|\|))?(?: \((?!\d)[^()]*\))?(?P<time> +{_TIME})?(?: +exit status \d+|\.)?$"
)
_ENDS_IN_A_MARK = re.compile(rf"[ .*\[](?:{_MARK})\b")
_UNENDED = re.compile(r"test (\S+) \.\.\.(?= |$)|(\S+\.py::\S+)(?= |$)|(test\w+ \([\w.]+\)) \.\.\.(?= |$)")
_HEADING = re.compile(
    r"\s*(?:\d+ )?(?i:(fail(?:ed|ing)|flaky) (?:tests?|scenarios?|examples?|specs?|(?:test )?cases?)):?$"
)
_ENTRY = re.compile(r"\s*(?:[-*] |\d+\) )?(?:(?:\w+ )?\S+:\d+ +(?:# )?)?(?:Scenario: )?(\S.{0,400})")
_LONGEST_LIST = 200
_NO_NAME = re.compile(r"(?i)\W*\d+\b.*\b(?:test|pass|fail)|.*\b\d+ (?:pass|fail)\w*\b|(?:to|in|with|on|at|for) |\W*$")
_GO_PACKAGE = re.compile(r"(?:ok|FAIL)\s+(\S+)\s+(?:[\d.]+s|\(cached\))")
_AS_FAILED = {"ok": ("FAILED", "FAIL", "not ok"), "OK": (" FAILED ",), "Passed": ("***Failed",), "passed": ("failed",)}


def find_results(lines: Sequence[str], candidates: Iterable[int]) -> Iterator[Result]:
    """`candidates` are the lines with one of the `RESULT_WORDS`."""
    for index in candidates:
        if heading := _HEADING.match(lines[index]):
            yield from _listed(lines, index, Status.FLAKY if heading[1].lower() == "flaky" else Status.FAILED)
        elif read := _read(lines[index]):
            yield Result(index, *read)


@lru_cache(maxsize=50_000)
def _read(line: str) -> tuple[Status, str, str, bool] | None:
    layout, found = "first", _MARK_FIRST.match(line)
    if not found and _ENDS_IN_A_MARK.search(line[-60:]):
        layout, found = "last", _MARK_LAST.match(line)
    if not found or _NO_NAME.match(name := found["name"].rstrip(" .:")):
        return None
    mark, is_set_off = found["mark"], bool((found["open"] or "").strip(" :"))
    is_timed = bool(found["time"])
    # In a sentence, these are words like any other.
    if mark[1:].islower() and not (is_set_off or is_timed or re.search(r"^\s*(?:ok|Start) +\d", line)):
        return None
    if mark in ("ERROR", "Error", "TIMEOUT") and (layout == "first" or not (is_set_off or is_timed)):
        return None
    if mark == "RUN" and not is_set_off:
        return None
    return _STATUS_OF[mark], name, layout, (is_set_off and mark.isupper()) or (is_timed and layout == "first")


def _listed(lines: Sequence[str], heading: int, status: Status) -> Iterator[Result]:
    start = heading + 1 + (lines[heading + 1 : heading + 2] == [""])
    for index in range(start, min(start + _LONGEST_LIST, len(lines))):
        entry = _ENTRY.match(lines[index])
        if not entry or lines[index][:2].isspace() != lines[start][:2].isspace() or _NO_NAME.match(entry[1]):
            return
        yield Result(index, status, entry[1], "listed")


def unended_name(line: str) -> str:
    """Some runners print a test's name as it starts, and its mark on the same line when it ends."""
    found = _UNENDED.match(line)
    return found[found.lastindex or 0] if found and not _read(line) else ""


def named_as_failures(lines: Sequence[str], results: Sequence[Result]) -> Iterator[tuple[Result, str]]:
    """The tests that passed or were skipped, where a parser can tell how their failures would spell them."""
    packages = ((index, found[1]) for index, line in enumerate(lines) if (found := _GO_PACKAGE.match(line)))
    end, package = -1, ""
    for result in results:
        line = lines[result.line]
        if result.status in (Status.PASSED, Status.SKIPPED) and (name := _as_failure(re.sub(_TIME, "", line), line)):
            while line.lstrip().startswith("--- ") and end < result.line:
                end, package = next(packages, (len(lines), ""))
            yield result, f"{package} :: {name}" if package and line.lstrip().startswith("--- ") else name


def _as_failure(_: str, line: str) -> str:
    found = _MARK_FIRST.match(line) or _MARK_LAST.match(line)
    if not found:
        return ""
    before, after = line[: found.start("mark")], line[found.end("mark") :]
    for mark in _AS_FAILED.get(found["mark"], ("FAILED", "FAIL")):
        twin = before + mark + after
        twin = re.sub(r"^\[ +FAILED +\]", "[  FAILED  ]", twin).replace(".   ***", ".***").replace(".  ***", ".***")
        if test := next((own for own in parse_line(twin) if own.kind in (Kind.TEST, Kind.SUITE) and not own.scope == own.test), None):
            return test.full_test
    return ""
