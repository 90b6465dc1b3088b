"""Finds what another tool may have said as it failed before the tests, in a script that then went on.

Such a line need not call itself an error, and the step's exit status cannot tell one failure from two.
"""

from collections.abc import Container, Iterator
from itertools import islice

from failsig.logs.cues import CALM_WORDS, TROUBLE_WORDS
from failsig.logs.findings import Finding, Kind
from failsig.logs.plain_lines import is_tolerated, line_findings, within
from failsig.logs.scan import Scan
from failsig.logs.scripts import goes_on_after_a_failure
from failsig.logs.tallies import Meaning
from failsig.support.lazy_patterns import regex

KNOWS_PASSING_RUNS = 0
"""Among a job's routine lines, it says that they are all that a passing run printed around its tests."""
MAY_HAVE_FAILED = "so another tool may have failed"

_POINTS_AT_A_FAULT = regex(
    r"[A-Za-z_./][^\s:]*+(?:(?<=\w)(?::\d{1,4})++:(?! in )(?: ?[^\s\d]| \d+ )|:\d++ (?:at|in) )"  # codespell, grep
    r"|\S.{0,300} at \S+ line \d+\.$"  # Perl
    r"|@@ -\d[\d,]* \+\d|(?:Files )?\S+ (?:and )?\S+ differ\b"  # diff, cmp
    r"|\S+: FAILED$"  # sha256sum
)
# Go's tools give a column too. This is what its tests log, before the runner has said anything.
_LOGGED_BY_GO = regex(r"\S+\.go:\d+: ")
_ONLY_WARNS = regex(r"(?i)warn|deprecat|\b(?:note|notice|info)\b")
_KEEPS_A_STATUS = regex(r"(?i)\++ (rc|ret|retval|status|result|failed|failures?|errors?|exit_?(?:code|status))=(\d+)$")
_BEGINS_A_RUN = (Meaning.START, Meaning.PROGRESS)
_LINES_BEFORE_THE_RUN = 30
_MOST_COMPLAINTS = 100


def points_at_a_fault(line: str) -> bool:
    return _POINTS_AT_A_FAULT.match(line) is not None and not _ONLY_WARNS.search(line)


def complaints(scan: Scan, claimed: bytearray, test: Finding, routine: Container[int]) -> list[Finding]:
    """In the step of a failed test, above it. Some may be the output of other tests, which the account tells."""
    offset = scan.window.offset + 1
    step = scan.step_of(test.index)
    step_start = max(step.start - offset, 0) if step else 0
    above = scan.remarks_between(step_start + offset, test.index + offset)
    remarks = [(line - offset, own.meaning) for line, own in above]
    if not remarks and step_start not in scan.layout.commands:
        # The tail of a log may start in the middle of the test's own report.
        return []
    commands = [index for index, meaning in remarks if meaning is Meaning.COMMAND]
    # A CI that shows each command at a prompt stops at the first one that fails.
    start = max((index for index in commands if scan.lines[index].startswith("$ ")), default=step_start)
    free = [index for index in within(scan.troubled, start, test.index) if not claimed[index]]
    found = [index for index in free if points_at_a_fault(line := scan.lines[index]) and not _LOGGED_BY_GO.match(line)]
    if KNOWS_PASSING_RUNS in routine or goes_on_after_a_failure(scan.echoed_at(step_start)):
        run = next((index for index, meaning in remarks if index > start and meaning in _BEGINS_A_RUN), start)
        found += (index for index in free if run - _LINES_BEFORE_THE_RUN <= index < run and _is_trouble(scan, index))
    said = line_findings(scan, sorted(index for index in set(found) if not is_tolerated(scan.lines, index)))
    return [*islice(said, _MOST_COMPLAINTS), *_kept_statuses(scan, [index for index in commands if index >= start])]


def _is_trouble(scan: Scan, index: int) -> bool:
    """By a word of its own, and not by one in a path or a package's name."""
    line = scan.lines[index]
    words = {word.strip(".,:;!()").encode() for word in line.lower().split()}
    is_calm = not CALM_WORDS.isdisjoint(words) or _ONLY_WARNS.search(line)
    return not (line[0].isspace() or is_calm or TROUBLE_WORDS.isdisjoint(words))


def _kept_statuses(scan: Scan, commands: list[int]) -> Iterator[Finding]:
    """With `set -x`, the shell shows how a script notes a failure for later, as in `check || status=1`."""
    assigned = ((index, _KEEPS_A_STATUS.match(scan.lines[index])) for index in commands)
    latest = {status[1]: (index, status[2]) for index, status in assigned if status}
    return (Finding(Kind.LINE, index, index + 1, scan.lines[index]) for index, value in latest.values() if value != "0")
