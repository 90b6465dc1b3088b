"""Tells what is plainly an error from what a program only logs."""

import re
from collections.abc import Sequence

from failsig.logs.findings import LONGEST_TRACE, Finding, Kind

_STATES_AN_ERROR = re.compile(
    r"(?!Serialized)(?:[^\s:]{1,80}+:? )?(?:[eE]rror|ERROR|[fF]atal|FATAL|panic)(?: error)?(?:\[\w+\]| [A-Z]++\d++)?:\s"
    r"|(?:[A-Za-z][^:]{0,100} )?(?:[fF]ailed|FAILED): \w|(?:Failed to|Unable to|Could not|Cannot) "
    r"|\[ ?(?:ERROR|FATAL) ?\] \S"
    r"|(?:E:? ++)?[\w.]*(?:Error|Exception)(?::\s| while )|E: |curl: \(\d|npm (?:ERR!|error) \S|[❌✖✗✘] "
    # Scripts list and remove files that may not be there.
    r"|(?!(?:rm|ls|du|find|stat|realpath|readlink):)[^\s:]{1,200}+: .{0,300}"
    r"(?:not found|No such file or directory|Permission denied|syntax error|unbound variable)"
    r"|(?:\S+: line \d+: +\d+ )?(?:Killed|Aborted)(?:$|  )"
)
_TOLERATED = re.compile(r"retry|ignor|continuing|falling back|\bwarn|pip's dependency resolver")
_ONLY_LOGGED = re.compile(r"Exception ignored |--- Logging error|Exception in thread |Error in atexit")
_BLOCKS = ("[ERROR]", "npm ")


def states_an_error(lines: Sequence[str], index: int) -> bool:
    # The later lines of Maven's or npm's block go on from its first.
    goes_on = index > 0 and lines[index].startswith(_BLOCKS) and lines[index - 1].startswith(_BLOCKS)
    return not goes_on and _STATES_AN_ERROR.match(lines[index]) is not None


def is_outright(finding: Finding, lines: Sequence[str], annotated: bool) -> bool:
    if finding.kind is Kind.LINE:
        stated = annotated or states_an_error(lines, finding.index)
        return stated and not _TOLERATED.search(" ".join(lines[finding.index : finding.index + 2])[:600].lower())
    if finding.kind is Kind.EXCEPTION:
        # Interpreters print harmless traces as they shut down. A trace's heading is above its frames.
        above = reversed(lines[max(finding.index - LONGEST_TRACE, 0) : finding.index])
        heading = next((line for line in above if not line.startswith((" ", "Traceback"))), "")
        return not _ONLY_LOGGED.match(heading)
    return finding.kind in (Kind.COMPILE, Kind.LINT, Kind.DIFF, Kind.BUILD)
