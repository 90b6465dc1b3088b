"""Bazel."""

from failsig.logs.findings import Finding, Kind, Role
from failsig.logs.parsers.base import (
    LONG_REACH,
    Findings,
    Head,
    Lines,
    parser,
    until,
)
from failsig.runners.console import NOT_RUN, Console, Habit
from failsig.support.lazy_patterns import regex

CONSOLE = Console(
    "Bazel",
    tally=r"Executed \d+ out of \d+ tests?: .*",
    habits=Habit.OUTER,
    stops=((NOT_RUN, r"[@/]\S+ ++NO STATUS$"),),
    retry=(" out of ", r"FAILED in ([2-9]) out of \1 "),
)

_BAZEL_OUTPUT_END = regex(r"={10,}(?:$| Test output)")


@parser("output", r"=++ Test output for (@?[\w.~+-]*//[^\s(]+?):?(?: \(.*)?$")
def bazel_output(lines: Lines, index: int, head: Head) -> Findings:
    """Bazel may be told to print the output of targets that passed, so this alone is no failure."""
    body = range(index + 1, until(lines, index + 1, _BAZEL_OUTPUT_END, LONG_REACH))
    yield Finding(Kind.SUITE, index, index + 1, test=head[1], key=head[1], body=body, scope=head[1], tallied=False)


@parser("failed timeout flaky", r"(@?[\w.~+-]*//\S+) ++(?:(TIMEOUT) in |FAILED (?:in |TO BUILD)|(FLAKY), )")
def bazel_result(lines: Lines, index: int, head: Head) -> Findings:
    if head[2]:
        yield Finding(Kind.TEST, index, index + 1, head[2], head[1])
        return
    yield Finding(Kind.TEST, index, index + 1, "", head[1], head[1], Role.MENTION)
    if head[3]:
        yield Finding(Kind.RECOVERED, index, index + 1, test=head[1])
