"""Finds the prefix that a wrapper puts on each line of a tool's output, and takes it off.

A label is a wrapper's if it opens several lines close together, and what follows it has the shape of a tool's output.
Where wrappers interleave, the lines of each are brought together, so that a parser sees one report in one piece.
"""

import re
from collections import Counter, defaultdict
from itertools import islice

from failsig.logs.cues import spell
from failsig.logs.findings import Kind
from failsig.logs.parsers import parse_at

_LEVELS = r"(?:INFO|WARN|WARNING|ERROR|DEBUG|FATAL|info|warn|warning|error|debug|fatal|note|help|hint|Pipeline)"
_LABEL = rf"""
    \[(?!{_LEVELS}\]|gw\d)[\w@./:\ -]{{1,60}}+\]:?                            # concurrently, torch.distributed
  | \#\d{{1,3}}+(?=\ \d++\.\d)                                                # BuildKit, before its clock
  | (?!{_LEVELS}:)(?:\ {{4}}|==>\ )?+[@a-z\d.][\w@/.-]{{0,80}}+
    (?:\ ++\||(?::[\w-]++){{0,3}}+(?:\ [a-z][\w-]*+(?::[\w-]++)*+)?:|>)       # Compose, lerna, Turborepo, pnpm, CTest
  | --|>>>?|[|│┃║]                                                            # a script's own mark, a box
"""
_PREFIX = re.compile(rf"({_LABEL})(?:(?<=\d)\ [\d.]++)?(?:\ |$)", re.VERBOSE)
_LABELS = re.compile(rf"\n({_LABEL})(?=[ \n])", re.VERBOSE)
_NAME = re.compile(r"[\w@/.-]+ *")
_SAYS_FAILED = re.compile(r"FAIL|ERROR|not ok")
_LEAST_LINES = 3
# Other wrappers' lines, or a few without a prefix, may lie between those of one.
_CLOSE = 12
_LONGEST_GAP = 3
_DEEPEST_NESTING = 3


def unwrap(lines: list[str]) -> tuple[list[str], list[int] | None]:
    """The lines without prefixes, and the index that each had before. None if all have kept their place."""
    text = "\n" + "\n".join(lines) + "\n"
    # GitHub's log viewer shows Maven's level as "Error:  ", and so does text that is copied from it.
    if "\n##[error]" in text or "\nError:  " in text:
        text = text.replace("\n##[error]", "\n").replace("\nError:  ", "\n[ERROR] ")
        lines = text.split("\n")[1 : len(lines) + 1]
    lines, order = list(lines), None
    for _ in range(_DEEPEST_NESTING):
        if not (runs := _wrapped_runs(lines, text)):
            break
        order = order or list(range(len(lines)))
        for run in runs:
            _sort_apart(run, lines, order)
        text = "\n" + "\n".join(lines) + "\n"
    return lines, order


def _wrapped_runs(lines: list[str], text: str) -> list[dict[int, re.Match[str]]]:
    """Stretches of prefixed lines, each as the prefix of every such line in it."""
    if max(Counter(_LABELS.findall(text)).values(), default=0) < _LEAST_LINES:
        return []
    prefixes = {index: prefix for index, prefix in enumerate(map(_PREFIX.match, lines)) if prefix}
    by_label = defaultdict(list)
    for index, prefix in prefixes.items():
        by_label[prefix[1]].append(index)
    wrappers = {label for label, own in by_label.items() if _wraps([(index, prefixes[index]) for index in own])}
    # A package that printed a line or two is known by the look of its neighbours' labels.
    looks = {_NAME.sub("n", label) for label in wrappers}
    runs: list[dict[int, re.Match[str]]] = []
    last = -_CLOSE
    for index in sorted(i for label, own in by_label.items() if looks and _NAME.sub("n", label) in looks for i in own):
        if index - last > _LONGEST_GAP + 1 or any(line.startswith("##[") for line in lines[last + 1 : index]):
            runs.append({})
        runs[-1][last := index] = prefixes[index]
    return [run for run in runs if any(prefix[1] in wrappers for prefix in run.values())]


def _wraps(found: list[tuple[int, re.Match[str]]]) -> bool:
    if not any(last[0] - first[0] <= _CLOSE for first, last in zip(found, found[_LEAST_LINES - 1 :], strict=False)):
        return False
    rests = [prefix.string[prefix.end() :] for _, prefix in found]
    if found[0][1][1].startswith(("#", "[rank")) or 0 < sum(rest[:1] in " \t" for rest in rests) < len(rests):
        return True
    failed = list(islice(filter(_SAYS_FAILED.search, rests), _CLOSE))
    parsed = (parse_at([rest], 0, words.split()) for rest, words in zip(failed, spell(failed), strict=True))
    return any(finding.kind in (Kind.TEST, Kind.SUITE) for findings in parsed for finding in findings)


def _sort_apart(run: dict[int, re.Match[str]], lines: list[str], order: list[int]) -> None:
    """The wrapper that spoke last comes last. A line without a prefix stays with the line before it."""
    span = range(min(run), max(run) + 1)
    last_line = {prefix[1]: index for index, prefix in run.items()}
    rank, ranks = 0, {}
    for index in span:
        if prefix := run.get(index):
            rank, lines[index] = last_line[prefix[1]], lines[index][prefix.end() :]
        ranks[index] = rank
    moved = sorted(span, key=ranks.__getitem__)
    lines[span.start : span.stop] = [lines[index] for index in moved]
    order[span.start : span.stop] = [order[index] for index in moved]
