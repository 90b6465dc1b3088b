"""Tells what is plainly an error from what a program only logs."""

import re
from collections.abc import Sequence

from failsig.logs.findings import Finding, Kind
from failsig.logs.messages import bare

_STATES_AN_ERROR = re.compile(
    r"(?:[^\s:]{1,80}+:? )?(?:[eE]rror|ERROR|[fF]atal|FATAL|panic)(?: error)?(?:\[\w+\]| [A-Z]++\d++)?:\s"
    r"|\[ ?(?:ERROR|FATAL) ?\] \S"
    r"|(?:E:? ++)?[\w.]*(?:Error|Exception)(?::\s| while )|E: |curl: \(\d|npm (?:ERR!|error) \S|[❌✖✗✘] "
    r"|(?!rm:)[^\s:]{1,200}+: .{0,300}(?:not found|No such file or directory|Permission denied"
    r"|syntax error|unbound variable)"
    r"|(?:\S+: line \d+: +\d+ )?(?:Killed|Aborted)(?:$|  )"
)
_TOLERATED = re.compile(r"(?i)retry|ignor|continuing|falling back|\bwarn|pip's dependency resolver")
_ONLY_LOGGED = re.compile(r"Exception ignored |--- Logging error|Exception in thread |Error in atexit")
_LONGEST_TRACE = 200


def states_an_error(line: str) -> bool:
    return _STATES_AN_ERROR.match(line) is not None


def is_outright(finding: Finding, lines: Sequence[str], annotated: bool) -> bool:
    if finding.kind is Kind.LINE:
        # The later lines of Maven's or npm's block go on from its first.
        goes_on = finding.index > 0 and lines[finding.index - 1].startswith(("[ERROR]", "npm "))
        stated = annotated or (
            states_an_error(lines[finding.index]) and not (goes_on and lines[finding.index][0] in "[n")
        )
        return stated and not _TOLERATED.search(" ".join(map(bare, lines[finding.index : finding.index + 2]))[:600])
    if finding.kind is Kind.EXCEPTION:
        # Interpreters print harmless traces as they shut down. A trace's heading is above its frames.
        above = reversed(lines[max(finding.index - _LONGEST_TRACE, 0) : finding.index])
        heading = next((line for line in above if not line.startswith((" ", "Traceback"))), "")
        return not _ONLY_LOGGED.match(heading)
    return finding.kind in (Kind.COMPILE, Kind.LINT, Kind.DIFF, Kind.BUILD)
