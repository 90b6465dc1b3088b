"""Ginkgo."""

from failsig.logs.findings import Finding, Kind, Role
from failsig.logs.parsers.base import (
    BLANK,
    LONG_REACH,
    Findings,
    Head,
    Lines,
    line_at,
    parser,
    until,
)
from failsig.runners.console import INTERRUPTED, Console
from failsig.support.lazy_patterns import regex

CONSOLE = Console(
    "Ginkgo",
    tally=r"(?:FAIL|SUCCESS)! .*-- \d+ Passed \|.*",
    start=r"Running Suite: ",
    stops=((INTERRUPTED, r"FAIL! - (?:Interrupted|Suite Timeout)"),),
    stop_option=("ail-fast", r"(?<!-no)(--(?:ginkgo\.)?fail-fast)(?=\s|=(?!false|0))"),
    retry=("Attempt #1 ", r"Attempt #1 Failed"),
)

_GINKGO_END = regex(r"-{30}$|Summarizing \d|Ran \d+ of \d+ Specs")
_GINKGO_ERROR = regex(r"\s*+\[(?:FAILED|PANICKED|TIMEDOUT|INTERRUPTED)\] (?!in \[)")
_GINKGO_PLACE = regex(r"\s*+(?:In \[\w+\] at: |\S+\.go:\d+$)")
_GINKGO_NODE = regex(r"\[(?:It|(?:Just)?(?:Before|After)(?:Each|All)|DeferCleanup \(\w+\))\]")


def _spec_name(title: str) -> str:
    return " ".join(_GINKGO_NODE.sub("", title).split())


@parser(
    "failed panicked timedout interrupted failure panic flakey",
    r"(?:[•+]!?|(\[\w+Suite\])|↺) (?:\[(?:FAILED|PANICKED|TIMEDOUT|INTERRUPTED|(FLAKEY) .*?)\]"
    r"|(?:Failure|Panic).*?) \[[\d.]+ sec",
)
def ginkgo_spec(lines: Lines, index: int, head: Head) -> Findings:
    end = until(lines, index + 1, _GINKGO_END, LONG_REACH)
    blank = until(lines, index + 1, BLANK, end - index - 1)
    test = head[1] or _spec_name(" ".join(line for line in lines[index + 1 : blank] if not _GINKGO_PLACE.match(line)))
    focus = until(lines, blank, _GINKGO_ERROR, end - blank)
    focus = focus if focus < end else min(blank + 1, end - 1)
    said = [line for line in lines[focus : until(lines, focus, _GINKGO_PLACE, min(end - focus, 6))] if line]
    message = "" if head[2] else " ".join(_GINKGO_ERROR.sub("", line, count=1).strip() for line in said)
    body = range(focus, end)
    yield Finding(Kind.TEST, index, end, message, test, test, focus=focus, body=body, passed_on_retry=bool(head[2]))


@parser("fail panicked timedout interrupted", r"\s*+\[(?:FAIL|Fail|PANICKED!|Panic!|TIMEDOUT|INTERRUPTED)\] (.*)")
def ginkgo_summary(lines: Lines, index: int, head: Head) -> Findings:
    if _GINKGO_PLACE.match(line_at(lines, index + 1)):
        yield Finding(Kind.TEST, index, index + 2, "", _spec_name(head[1]), _spec_name(head[1]), Role.MENTION)
