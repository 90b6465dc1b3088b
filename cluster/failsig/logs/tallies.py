"""Finds the lines in which test runners speak of a whole run, and follows each run from its start to its tally."""

import heapq
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from failsig.logs.findings import Finding, Role, Step
from failsig.logs.streaming import numbered_matches
from failsig.runners import tap
from failsig.runners.console import NOT_RUN, Console, Habit, numbers_in
from failsig.runners.known import CONSOLES
from failsig.support.lazy_patterns import regex

_STOPS_BY_THE_CI = {
    "Jenkins skipped stages": r"Stage \".*\" skipped due to earlier failure",
    "the step was killed": r"(?:Process completed with|ERROR: Job failed:|(?:ERROR: )?script returned) exit code"
    r" (?:124|13[024679]|143)\b",
    "the job was cancelled": r"The operation was canceled",
}
# Most lines start with a word, a slash or a dash that no rule starts with. This turns those lines away at once.
_MAY_START = (
    r"(?:(?=[^A-Za-z/\n\"-]|[A-Z][^a-z]|[.FEsx][.FEsx]|-(?:[ >]|-- F|-{59})|//|T[aehio]|Ba|P[ar]|F[ai]|S[cktu]|Er|Ran"
    r"|Running [S\d]|No t|ok\s|test r|running|coll|no t|sig|ler|warning: \d|script)|(?<=\[INFO\] )(?=.*+(?<=SKIPPED)))"
)
_COUNTED_AS = {
    word: meaning
    for meaning, words in {
        "failed": "fail fails failed failing failure failures error errors timed timeout xpass cancelled invalid"
        " successes",
        "passed": "pass passes passed passing succeeded success",
        "skipped": "skips skipped pending incomplete",
        "total": "run runs test tests example examples spec specs doctest doctests",
    }.items()
    for word in words.split()
}
_NAME_FIRST = regex(
    r"(?:failures|errors|fail(?:ed|ing)?|passed|skipped|assertions)(?:[:=]|  \]) *\d|^[#ℹ]|failed\s+\d+$"
)
_NAME_AND_NUMBER = regex(r"(?<!\bexpected )\b(?P<name>[a-z]+)\W+(?P<number>\d{1,9})")
_NUMBER_AND_NAME = regex(r"(?P<number>\d{1,9}) (?:tests? (?=pass|fail))?(?P<name>[a-z]+)")
_ANY_RUNNER = Console("the test runner", habits=Habit.COUNTS_ATTEMPTS)
_ONE_COUNT = regex(r"(?:# )?[a-z]+(?: [a-z]+)?: +\d+|\d+ [a-z]+")
_COUNTS_FAILURES = regex(r"(?<![\w.])\d+ (?:tests? )?fail(?:ed|ures?|ing)?\b|\bfail(?:ed|ures|ing|(?=:))[:=\s]\s*\d+\b")
_COUNTS_TESTS = regex(
    r"\d (?:\w+ )?(?:pass|succe|(?:test|scenario|spec|example)s?(?:\W*[,(]| \d))"
    r"|\b(?:ok|pass|passed|passing|succeeded)[:=\s]\s*\d|\btests? failed\W+\d+ fail"
)
_PROSE = regex(r"completed|/\d|\d%|\b(?:the|to|and|with|rebuild|build)\b")
_FIRST_TAP_RESULT = regex(r"\n(?:#.*\n)*+(?:not )?ok 1\b")


class Meaning(Enum):
    START = auto()
    PROGRESS = auto()
    TALLY = auto()
    STOP = auto()
    OTHER_ERROR = auto()
    COMMAND = auto()
    PLAN = auto()


class Remark(NamedTuple):
    meaning: Meaning
    tool: Console = Console("")
    clause: str = ""
    failed: int = 0
    passed: int | None = None


_OUTSIDE_THE_TESTS = Remark(Meaning.OTHER_ERROR, clause="the runner reports an error outside the tests")
_RULES = (
    *((pattern, Remark(Meaning.STOP, clause=clause)) for tool in CONSOLES for clause, pattern in tool.stops),
    *((pattern, Remark(Meaning.STOP, clause=clause)) for clause, pattern in _STOPS_BY_THE_CI.items()),
    *((tool.other_error, _OUTSIDE_THE_TESTS) for tool in CONSOLES if tool.other_error),
    *((tool.tally, Remark(Meaning.TALLY, tool)) for tool in CONSOLES),
    *((tool.start, Remark(Meaning.START, tool)) for tool in CONSOLES if tool.start),
    *((tool.plan, Remark(Meaning.PLAN)) for tool in CONSOLES if tool.plan),
    *((tool.progress, Remark(Meaning.PROGRESS)) for tool in CONSOLES if tool.progress),
    (r"[$+](?<=\n.) ", Remark(Meaning.COMMAND)),
)


@cache
def _any_rule() -> tuple[re.Pattern[str], dict[int | None, Remark]]:
    """One pattern for all the rules, and the remark of each by the empty group that ends it.

    `re` passes over an alternative at once only if it starts with a plain character, so each is listed alone.
    """
    ways = [
        (re.sub(r"^(\\d|[=!])\+", r"\1\1*", way), remark)
        for pattern, remark in _RULES
        for way in _alternatives(pattern)
    ]
    body = "|".join(f"{way}(?P<way{number}>)" for number, (way, _) in enumerate(ways))
    pattern = re.compile(rf"\n(?:\[(?:INFO|ERROR|WARNING|info|error)\])?+[ \t]*+{_MAY_START}(?:{body})", re.MULTILINE)
    return pattern, {pattern.groupindex[f"way{number}"]: remark for number, (_, remark) in enumerate(ways)}


def _alternatives(pattern: str) -> Iterator[str]:
    depth = start = 0
    for token in re.finditer(r"\\.|\[.*?\]|[()|]|$", pattern):
        depth += (token[0] == "(") - (token[0] == ")")
        if token[0] in ("|", "") and not depth:
            yield pattern[start : token.start()]
            start = token.end()


def find_remarks(text: str) -> list[tuple[int, Remark]]:
    """Each remark in a `joined` text, with the index of its line."""
    pattern, remarks = _any_rule()
    found: list[tuple[int, Remark]] = []
    planned = 0
    for index, match in numbered_matches(pattern.finditer(text)):
        remark = remarks[match.lastindex]
        if remark.meaning is Meaning.PLAN:
            planned = numbers_in(match[0])[-1]
        elif remark.meaning is not Meaning.TALLY:
            found.append((index, remark))
        elif remark.tool is tap.CONSOLE and _FIRST_TAP_RESULT.match(text, match.end()):
            # A plan that comes first is closed by the last result that it announced.
            found.append((index, remark._replace(meaning=Meaning.START)))
            next_plan = text.find("\n1..", match.end())
            if last := re.compile(rf"ok {match[0][4:]}\b").search(text, match.end(), next_plan % (len(text) + 1)):
                found.append((index + text.count("\n", match.end(), last.start()), remark))
        else:
            found.append((index, _with_counts(remark, match[0].strip().lower())))
            if remark.tool.falls_short and remark.tool.falls_short(match[0], planned):
                found.append((index, Remark(Meaning.STOP, clause=NOT_RUN)))
            planned = 0
    return sorted(found, key=lambda pair: pair[0])


def _with_counts(tally: Remark, text: str) -> Remark:
    if tally.tool.habits & (Habit.UNCOUNTED | Habit.BUILD):
        return tally
    counts = dict.fromkeys(_COUNTED_AS.values(), 0)
    named = _NAME_FIRST.search(text)
    for count in _NAME_AND_NUMBER.finditer(text) if named else _NUMBER_AND_NAME.finditer(text.rpartition("\n")[2]):
        if count["name"] == "successes" and not named:
            # unittest's are unexpected.
            counts["passed"] += int(count["number"])
        elif count["name"] in _COUNTED_AS:
            counts[_COUNTED_AS[count["name"]]] += int(count["number"])
    if Habit.BY_TOTAL in tally.tool.habits:
        counts["passed"] = counts["total"] - counts["failed"] - counts["skipped"]
    return tally._replace(
        failed=counts["failed"], passed=None if Habit.OUTER in tally.tool.habits else counts["passed"]
    )


def any_tallies(lines: Sequence[str], candidates: Iterable[int]) -> Iterator[tuple[int, Remark]]:
    """Of a runner that failsig does not know: failures counted beside passes or tests, on one line or several."""
    groups: list[list[tuple[int, Remark]]] = []
    for index in candidates:
        if "fail" not in (text := lines[index].strip().lower()):
            continue
        if _ONE_COUNT.fullmatch(text):
            near = [line.strip().lower() for line in lines[max(index - 4, 0) : index + 5]]
            text = " ".join(line for line in near if _ONE_COUNT.fullmatch(line))
        if len(text) < 200 and _COUNTS_FAILURES.search(text) and _COUNTS_TESTS.search(text) and not _PROSE.search(text):
            groups += [[]] if not groups or index - groups[-1][-1][0] > 2 else []
            groups[-1].append((index, _with_counts(Remark(Meaning.TALLY, _ANY_RUNNER), text)))
    # Such runners count suites, tests and assertions one under the other. At least so many tests failed.
    return (min(group, key=lambda pair: pair[1].failed or 2**31) for group in groups)


Remarks = Sequence[tuple[int, Remark]]


class Sessions:
    """The stretches of a log in which tests ran. What is printed in one is taken for the tests' own output."""

    def __init__(self, remarks: Remarks, tests: Iterable[Finding], steps: Iterable[Step]) -> None:
        self.unfinished = ""
        """Why one of them has no end, as a clause."""
        self._spans: list[range] = []
        self._commands: list[int] = []
        self._started: Counter[Console] = Counter()
        self._reported: set[str] = set()
        self._tally: tuple[int, Console] | None = None
        self._awaits_tally = self._is_open = False
        events: Iterable[tuple[int, Remark | Finding | Step]] = heapq.merge(
            ((test.line_number, test) for test in tests), remarks, ((step.end, step) for step in steps), key=_line
        )
        for line, event in events:
            if isinstance(event, Finding):
                self._see_test(line, event)
            elif isinstance(event, Step):
                self._end_step(line, event.failed)
            else:
                self._see_remark(line, event)
        if self._awaits_tally and not any(self._started.values()):
            self.unfinished = self.unfinished or "the log ends before the runner's closing tally"
        self._end_step(2**62, failed=True)

    def hold(self, line: int) -> bool:
        earlier = bisect_right(self._spans, line, key=lambda span: span.start)
        return earlier > 0 and line in self._spans[earlier - 1]

    def lie_before_a_new_command(self, line: int) -> bool:
        """Whether a command was echoed between the last tests above `line` and `line` itself."""
        command, span = bisect_right(self._commands, line), bisect_right(self._spans, line, key=lambda own: own.start)
        return command > 0 and span > 0 and self._commands[command - 1] >= self._spans[span - 1].stop

    def _extend(self, start: int, stop: int) -> None:
        while self._spans and (self._is_open or start < self._spans[-1].stop):
            last, self._is_open = self._spans.pop(), False
            start, stop = min(start, last.start), max(stop, last.stop)
        self._spans.append(range(start, stop))
        self._is_open = True

    def _see_test(self, line: int, test: Finding) -> None:
        follows = self._tally is not None and (
            Habit.REPORTS_FOLLOW in self._tally[1].habits or test.role is Role.MENTION
        )
        if not follows and test.test not in self._reported:
            self._extend(line, line + test.end - test.index)
            self._awaits_tally |= test.tallied and test.role is not Role.SUMMARY
        self._reported.add(test.test)

    def _see_remark(self, line: int, remark: Remark) -> None:
        if remark.meaning is Meaning.COMMAND:
            self._commands.append(line)
            self._is_open = any(self._started.values())
        elif remark.meaning is Meaning.TALLY:
            goes_on = self._tally and self._tally[1] is remark.tool and Habit.PIECEWISE in remark.tool.habits
            self._extend(self._tally[0] if self._tally and goes_on else line, line + 1)
            self._started[remark.tool] = max(self._started[remark.tool] - 1, 0)
            self._tally, self._awaits_tally = (line, remark.tool), False
            self._is_open = any(self._started.values())
        elif remark.meaning in (Meaning.START, Meaning.PROGRESS):
            self._extend(line, line + 1)
            self._started[remark.tool] += remark.meaning is Meaning.START
            self._awaits_tally = True

    def _end_step(self, line: int, failed: bool) -> None:
        for tool in +self._started:
            self._extend(line, line)
            self.unfinished = self.unfinished or f"the log shows no end of the run of {tool.name}" * failed
        self._started.clear()
        self._tally, self._awaits_tally, self._is_open = None, False, False


def _line(event: tuple[int, object]) -> int:
    return event[0]
