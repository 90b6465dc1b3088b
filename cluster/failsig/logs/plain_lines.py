"""Finds the lines that no parser knows and that may still name a cause."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from failsig.logs.cues import ALL_IS_WELL, says_outright
from failsig.logs.findings import LONGEST_TRACE, Finding, Kind
from failsig.logs.frames import FRAME
from failsig.logs.generic import is_wrapper
from failsig.logs.messages import bare, first_sentence
from failsig.logs.scan import Scan
from failsig.support.lazy_patterns import regex

MAX_LINES_PER_STEP = 70
_NEARBY = 60
_LAST_WORDS = 4
_HEADING_WORDS = 7
_CLEAN_EXIT = regex(r"xit(?:ed)?(?: with)?(?: code| status)?:? 0\b")
_NEVER_A_CAUSE = regex(
    r"\s*+(?:\$ |\++ |\[command\]|\[Pipeline\]|##\[(?:(?:end)?group\]|warning\]|debug\]|notice\]|\w+-action ))"
)


_STATES_AN_ERROR = regex(
    r"(?!Serialized)(?:[^\s:]{1,80}+:? )?(?:[eE]rror|ERROR|[fF]atal|FATAL|panic)(?: error)?(?:\[\w+\]| [A-Z]++\d++)?:\s"
    r"|(?:[A-Za-z][^:]{0,100} )?(?:[fF]ailed|FAILED): \w|(?:Failed to|Unable to|Could not|Cannot|Can't) "
    r"|\[ ?(?:ERROR|FATAL) ?\] \S|\S+: \*\*\* .*  Stop\.$|\S+:\d+:in .* \([\w:]+Error\)$"
    r"|(?:E:? ++)?[\w.]*(?:Error|Exception)(?::\s| while )|E: |curl: \(\d|npm (?:ERR!|error) \S|[❌✖✗✘] "
    # Scripts list and remove files that may not be there.
    r"|(?!(?:rm|ls|du|find|stat|realpath|readlink):)[^\s:]{1,200}+: .{0,300}"
    r"(?:not found|No such file or directory|Permission denied|syntax error|unbound variable)"
    r"|(?:\S+: line \d+: +\d+ )?(?:Killed|Aborted)(?:$|  )"
)
_TOLERATED = regex(r"retry|ignor|continuing|falling back|\bwarn|pip's dependency resolver|' locally")
_ONLY_LOGGED = regex(r"Exception ignored |--- Logging error|Exception in thread |Error in atexit")
_BLOCKS = ("[ERROR]", "npm ")


def plain_lines(scan: Scan, claimed: bytearray, tests: list[int]) -> Iterator[Finding]:
    """One finding for each distinct line of trouble in, or just before, a step that failed.

    `tests` are the lines on which a known runner reports a failed test.
    """
    offset = scan.window.offset
    spans = [(step.start - offset - 1, step.end - offset) for step in scan.layout.steps if step.failed]
    if not spans or not scan.window.last:
        spans.append((spans[-1][1] if spans else 0, len(scan.lines)))
    troubled = sorted(scan.layout.annotated.union(scan.troubled))
    done = 0
    for step_start, end in spans:
        start = max(min(step_start, end - _NEARBY), done)
        scan.harmless.update(scan.spelled[index] for index in within(troubled, done, start))
        done = end
        free = [index for index in within(troubled, start, end) if not claimed[index]]
        scan.repeats.update(scan.spelled[index] for index in free)
        # TeamCity ends every failed step in the same words, and each of those lines counts.
        step_ends = (index for index in free if scan.lines[index].startswith("Process exited"))
        distinct = sorted({*{scan.spelled[index]: index for index in reversed(free)}.values(), *step_ends})
        if own_tests := within(tests, step_start, end):
            # Above a failed test only a plain error can count, so the rest need not be weighed.
            distinct = [index for index in distinct if index > own_tests[-1] or _stands_out(scan, index)]
        found = list(line_findings(scan, _likeliest(scan, distinct)))
        yield from found
        if not own_tests:
            exits = [index for index in free if scan.lines[index].startswith("+ exit ")][-1:]
            quiet = {index for stop in (end, *exits) for index in _last_words(scan, start, stop)}
            quiet.update(index for heading in found for index in _under(scan, heading.index, end))
            yield from line_findings(scan, sorted(i for i in quiet.difference(free) if not claimed[i]), quiet=True)


def line_findings(scan: Scan, indices: Iterable[int], *, quiet: bool = False) -> Iterator[Finding]:
    """Those of the lines that may name a cause. The wrappers among them are noted in `scan.generic`."""
    for index in indices:
        line = scan.lines[index]
        if _CLEAN_EXIT.search(line):
            continue
        if is_wrapper(text := bare(line)):
            scan.generic.append(index)
        elif text and not FRAME.match(line) and not _NEVER_A_CAUSE.match(line):
            if text.endswith(":"):
                text = first_sentence(own for own in scan.lines[index : index + 5] if not is_wrapper(bare(own)))
            yield Finding(Kind.LINE, index, index + 1, text, quiet=quiet)


def _stands_out(scan: Scan, index: int) -> bool:
    line = scan.lines[index]
    says_it_failed = "xit" in line or "FAILED" in line or "***" in line or line.startswith("Failed")
    return says_it_failed or index in scan.layout.annotated or states_an_error(scan.lines, index)


def _likeliest(scan: Scan, indices: list[int]) -> list[int]:
    """The last lines of a noisy step, and as many earlier ones that say outright that something failed."""
    earlier = indices[:-MAX_LINES_PER_STEP]
    outright = [index for index in earlier if says_outright(scan.spelled[index])][-MAX_LINES_PER_STEP:]
    first = [index for index in earlier[:MAX_LINES_PER_STEP] if states_an_error(scan.lines, index)]
    return sorted({*first, *outright}) + indices[-MAX_LINES_PER_STEP:]


def _last_words(scan: Scan, start: int, end: int) -> Iterator[int]:
    """A cause need not have a word of trouble, if the step ends with it."""
    backwards = range(end - 1, max(start, end - _NEARBY) - 1, -1)
    last = islice((i for i in backwards if scan.spelled[i].strip() and scan.lines[i][0] != "+"), _LAST_WORDS)
    return (index for index in last if ALL_IS_WELL.isdisjoint(scan.spelled[index].split()[:_HEADING_WORDS]))


def _under(scan: Scan, heading: int, end: int) -> list[int]:
    """The line that a short line of trouble may be the heading of."""
    if len(scan.spelled[heading].split()) > _HEADING_WORDS and not scan.lines[heading].endswith(":"):
        return []
    below = [index for index in range(heading + 1, min(heading + 4, end)) if len(scan.spelled[index].split()) > 1][:1]
    scan.headings.update(dict.fromkeys(below, heading))
    return below


def within(indices: list[int], start: int, end: int) -> list[int]:
    return indices[bisect_left(indices, start) : bisect_left(indices, end)]


def states_an_error(lines: Sequence[str], index: int) -> bool:
    # The later lines of Maven's or npm's block go on from its first.
    goes_on = index > 0 and lines[index].startswith(_BLOCKS) and lines[index - 1].startswith(_BLOCKS)
    return not goes_on and _STATES_AN_ERROR.match(lines[index]) is not None


def is_tolerated(lines: Sequence[str], index: int) -> bool:
    return _TOLERATED.search(" ".join(lines[index : index + 2])[:600].lower()) is not None


def is_outright(finding: Finding, lines: Sequence[str], annotated: bool) -> bool:
    if finding.kind is Kind.LINE:
        stated = annotated or states_an_error(lines, finding.index)
        return stated and not is_tolerated(lines, finding.index)
    if finding.kind is Kind.EXCEPTION:
        # Interpreters print harmless traces as they shut down. A trace's heading is above its frames.
        above = reversed(lines[max(finding.index - LONGEST_TRACE, 0) : finding.index])
        heading = next((line for line in above if not line.startswith((" ", "Traceback"))), "")
        return not _ONLY_LOGGED.match(heading)
    return finding.kind in (Kind.COMPILE, Kind.LINT, Kind.DIFF, Kind.BUILD)
