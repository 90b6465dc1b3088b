"""Finds the prefix that a wrapper puts on each line of a tool's output, and takes it off.

A label is a wrapper's if it opens several lines close together, and what follows it has the shape of a tool's output.
Where wrappers interleave, the lines of each are brought together, so that a parser sees one report in one piece.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain, islice
from typing import NamedTuple

from failsig.logs.findings import Kind
from failsig.logs.frames import TRACEBACK
from failsig.logs.parsers import parse_line
from failsig.logs.streaming import joined, numbered_matches
from failsig.support.lazy_patterns import regex

_LEVELS = r"(?:INFO|WARN|WARNING|ERROR|DEBUG|FATAL|info|warn|warning|error|debug|fatal|note|help|hint|Pipeline)"
_SOURCE_PLACE = r"[\w/-]{1,80}+\.[a-z]{1,4}:\d"
_LABEL = rf"""
    \[(?!{_LEVELS}\]|gw\d)[\w@./:\ -]{{1,60}}+\]:?                            # concurrently, torch.distributed
  | \#\d{{1,3}}+(?=\ \d++\.\d)                                                # BuildKit, before its clock
  | (?!{_LEVELS}:)(?:\ {{4}}|==>\ )?+(?!{_SOURCE_PLACE})[@a-z\d.][\w@/.-]{{0,80}}+
    (?:\ ++\||(?::[\w-]++){{0,3}}+(?:\ [a-z][\w-]*+(?::[\w-]++)*+)?:|>)       # Compose, lerna, Turborepo, pnpm, CTest
  | --|>>>?|[|│┃║]                                                            # a script's own mark, a box
"""
_PREFIX = regex(
    rf"\n(?![\t\nA-Z]|\[(?:INFO|WARNING|ERROR)\]|\ {{5}})({_LABEL})(?:(?<=\d)\ [\d.]++)?(?:\ |(?=\n))", re.VERBOSE
)
_ALONE_THEN_FIRST = regex(r"\n(\S.{0,40}+)(?=\n\1.)")
_MAY_BE_A_LABEL = regex(rf"(?i)(?!.*\b(?:{_LEVELS}|e|err|ok|fail|pass|internalerror)\b).*[a-z]")
_AS_GITHUB_SHOWS_IT = regex(r"\n(?:##\[error\]|Error:  )")
_NAME = regex(r"[\w@/.-]+ *")
_SAYS_FAILED = regex(r"FAIL|ERROR|not ok")
_ANCHOR = regex(r"(?<!\w)(?:--- FAIL|\[  FAILED|\[ERROR\] .*<<< |FAIL(?:ED|:)? |not ok |Traceback \(most)")
_A_TOOLS_OWN = regex(rf"\s*(?:\[{_LEVELS}\]|[-+#E|]|INTERNALERROR>)")
_MOST_TRIED, _LONGEST_PREFIX = 50, 300
_ALWAYS_WRAPPERS = ("#", "[rank", "[go ")
_LEAST_LINES = 3
# Other wrappers' lines, or a few without a prefix, may lie between those of one.
_CLOSE = 12
_LONGEST_GAP = 3
_DEEPEST_NESTING = 3


class Prefix(NamedTuple):
    label: str
    """Tells one wrapper from another."""
    length: int


def unwrap(
    lines: list[str], text: str, known: re.Pattern[str] | None = None
) -> tuple[list[str], str, list[int] | None]:
    """The lines without prefixes, the same `joined`, and the index that each had before, or None if none has moved."""
    # GitHub's log viewer shows Maven's level as "Error:  ", and so does text that is copied from it.
    if _AS_GITHUB_SHOWS_IT.search(text):
        text = text.replace("\n##[error]", "\n").replace("\nError:  ", "\n[ERROR] ")
        lines = text.split("\n")[1:-1]
    lines, order = list(lines), None
    for _ in range(_DEEPEST_NESTING):
        if not (runs := _wrapped_runs(lines, text, known or _own_label(text) or _PREFIX)):
            break
        known, order = None, order or list(range(len(lines)))
        for run in runs:
            _sort_apart(run, lines, order)
        text = joined(lines)
    return lines, text, order


def missed_prefix(lines: list[str], unread: Iterable[int]) -> re.Pattern[str] | None:
    """For `unwrap`: what stands before a known tool's words on an `unread` line, and on the lines around it."""
    marked = (index for index in unread if "FAIL" in (line := lines[index]) or "Traceback" in line or "not ok" in line)
    for index in islice(marked, _MOST_TRIED):
        anchor = _ANCHOR.search(lines[index], 0, _LONGEST_PREFIX)
        label = lines[index][: anchor.start()].rstrip() if anchor else ""
        if not anchor or not label or _A_TOOLS_OWN.fullmatch(label):
            continue
        pattern = re.compile("\n" + r"\d+".join(map(re.escape, re.split(r"\d+", label))) + "() ?")
        nearby = pattern.findall(joined(lines[max(index - _LONGEST_GAP, 0) : index + _LONGEST_GAP + 1]))
        rest = lines[index][anchor.start() :]
        if len(nearby) >= _LEAST_LINES and (TRACEBACK.match(rest) or _names_a_test(rest)):
            return pattern
    return None


def _names_a_test(line: str) -> bool:
    return any(finding.kind in (Kind.TEST, Kind.SUITE) for finding in parse_line(line))


def _wrapped_runs(lines: list[str], text: str, pattern: re.Pattern[str]) -> list[dict[int, Prefix]]:
    """Stretches of prefixed lines, each as the prefix of every such line in it."""
    by_label: dict[str, dict[int, Prefix]] = defaultdict(dict)
    for index, found in numbered_matches(pattern.finditer(text)):
        by_label[found[1]][index] = Prefix(found[1], len(found[0]) - 1)
    wrappers = {label for label, own in by_label.items() if len(own) >= _LEAST_LINES and _wraps(label, own, lines)}
    # A package that printed a line or two is known by the look of its neighbours' labels.
    looks = {_NAME.sub("n", label) for label in wrappers}
    prefixes = (own.items() for label, own in by_label.items() if looks and _NAME.sub("n", label) in looks)
    runs: list[dict[int, Prefix]] = []
    last = -_CLOSE
    for index, prefix in sorted(chain.from_iterable(prefixes)):
        if index - last > _LONGEST_GAP + 1 or any(line.startswith("##[") for line in lines[last + 1 : index]):
            runs.append({})
        runs[-1][last := index] = prefix
    return [run for run in runs if any(prefix.label in wrappers for prefix in run.values())]


def _own_label(text: str) -> re.Pattern[str] | None:
    """A prefix of any form shows itself where the tool prints an empty line, and again on the line after that."""
    for label, count in Counter(_ALONE_THEN_FIRST.findall(text)).most_common(_CLOSE):
        if count >= _LEAST_LINES and _MAY_BE_A_LABEL.match(label) and not _PREFIX.match(f"\n{label}\n"):
            start = f"\n({re.escape(label)})"
            return re.compile(start if re.search(rf"{start}\S", text) else f"{start} ?")
    return None


def _wraps(label: str, own: dict[int, Prefix], lines: list[str]) -> bool:
    indices = list(own)
    if not any(last - first <= _CLOSE for first, last in zip(indices, indices[_LEAST_LINES - 1 :], strict=False)):
        return False
    rests = [lines[index][prefix.length :] for index, prefix in own.items()]
    # A tool's lines start flush, indented or not at all. What follows a plain label is always alike.
    if (
        not label
        or label.startswith(_ALWAYS_WRAPPERS)
        or len({rest[:1].isspace() if rest else None for rest in rests}) > 1
    ):
        return True
    if all(_PREFIX.match(f"\n{rest}\n") for rest in rests[:_CLOSE]):
        return True
    return any(map(_names_a_test, islice(filter(_SAYS_FAILED.search, rests), _CLOSE)))


def _sort_apart(run: dict[int, Prefix], lines: list[str], order: list[int]) -> None:
    """The wrapper that spoke last comes last. A line without a prefix stays with the line before it."""
    span = range(min(run), max(run) + 1)
    last_line = {prefix.label: index for index, prefix in run.items()}
    rank, ranks = 0, {}
    for index in span:
        if prefix := run.get(index):
            rank, lines[index] = last_line[prefix.label], lines[index][prefix.length :]
        ranks[index] = rank
    moved = sorted(span, key=ranks.__getitem__)
    lines[span.start : span.stop] = [lines[index] for index in moved]
    order[span.start : span.stop] = [order[index] for index in moved]
