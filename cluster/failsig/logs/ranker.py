"""Scores a finding by its words, its shape, its neighbours and its place. `models/line-ranker.md` is the card."""

import json
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from itertools import compress, count, repeat
from operator import not_

from failsig.logs.cues import CLASS_OF_WORD, says_outright
from failsig.logs.findings import Finding, Kind, Role, Step
from failsig.logs.frames import FRAME
from failsig.logs.generic import is_consequence, is_wrapper
from failsig.logs.parsers.base import indentation
from failsig.logs.scan import Scan
from failsig.logs.streaming import numbered_matches
from failsig.support.lazy_patterns import regex
from failsig.support.shipped import MODELS

Weights = Mapping[str, float]


# A word inside a path or an identifier, as in src/error.c, says nothing.
_WORD = regex(r"(?<![\w/.\\=-])[a-z]{2,20}(?![\w/\\=-]|\.\w)")
_TEXT_CHARS = 200
_SHAPES = {
    "source place": regex(r"\.[a-zA-Z]\w{0,8}+(?:: ?\d|\(\d)| line \d"),
    "tick": regex(r"^(?:\W{0,3}(?:[✓✔√]|ok\b|PASS|\[\+\])|.* (?:ok|OK)(?: \(.*\))?$)"),
    "source code": regex(r"^(?:.*[;{}]$|\d+ +\||[|^~]|.*(?:\) \{| = |=>))"),
    "quotes": regex(r"['`\"][^\s'`\"]{1,80}+['`\"]"),
    "test result": regex(r"^(?:\W{0,3}(?:FAIL(?:ED)?:? |[✖✗✘✕×] ?)\S|.*[ .]FAIL(?:ED)?\b)"),
    "tagged notice": regex(r"^\[[A-Z][A-Za-z -]{2,30}\] (?!.*(?i:error|fail|fatal))"),
    "statistic": regex(r"   [\d.]+(?: ?%| m?s)?$"),
}
# Searched for in lower case: `re.IGNORECASE` is several times slower.
_PHRASES = {
    "error label": regex(r"^\W{0,4}(?:\w+ )?(?:error|fatal|err|e|fail|failed|failure|panic)(?:\[\w+\])? ?[:!\]]"),
    "warning label": regex(r"warn(?:ing)? ?[:\]\[]|deprecat|⚠"),
    "zero count": regex(r"(?:0(?<!\w0)|no(?<!\wno)) (?:error|fail|problem|issue)|errors?:? +0\b|fail\w+:? +0\b"),
    "only counts": regex(r"^\W*+(?:\w++\W++){0,2}\d+(?:/\d+)? (?:\w++ ){0,3}(?:test|file|error|problem|fail)"),
    "killed": regex(r" 1(?:24|37|39)(?<=[a-z] ...)(?:$|\))|sig(?:segv|kill|abrt|int|term|bus)\b"),
    "system error": regex(
        r"no such file|not found|permission denied|no space left|connection (?:reset|refused|timed)|timed out"
        r"|out of memory|segmentation fault|could not|couldn't|failed to|unable to|does not exist"
    ),
    "boilerplate": regex(
        r"for (?:more|details|help)|complete log|this is (?:most likely|probably)|re-?run|report (?:this|a bug)"
        r"|make sure|you can|see http"
    ),
    "expected to fail": regex(r"xfail|expected fail|known fail|should (?:fail|throw|raise|error)"),
    "points elsewhere": regex(
        r"\b(?:above|below|previous|earlier|preceding) (?:\w+ )?(?:error|fail|output|log|message)|compilation aborted"
        r"|(?:see|check|errors?|output|logs?) (?:\w+ ){0,3}(?:above|below)\b|(?:child|subprocess|command) .{0,80}exit"
    ),
    "compares": regex(r"expected\b.*\b(?:but|got|actual|to)\b|assert|(?:got|actual|received)\b.{0,3}:| != "),
    "advice": regex(r"^\W*(?:if (?:you|this|the)|to [a-z]+ |try |please contact)"),
}
_CLEANS_UP = regex(
    r"(?:##\[group\])?\W{0,4}(?:Terminat|Clean(?:ing)? ?up|Tear(?:ing)? ?down|Shut(?:ting)? ?down|Stopping|Killing)"
    r"|(?:\[command\]|\$ |\++ )(?:.{0,200} )?(?:p?kill|killall|down|stop|rm|\S*(?:clean_?up|teardown)\S*)(?: |$)"
)
_SPECIAL = regex(r"\n(?:\[Pipeline\]|[$+]\+* |[uUS](?:sage(?::| of )|ynopsis:)(?P<usage>))")
_LEVEL = regex(r"\W{0,2}(?:npm )?(ERR|WARN|INFO|DEBUG)", re.IGNORECASE)
_POINTER = regex(r"\s*(?:\| *)?[-~]*\^[~^]*$")
_STRUCTURED = (Kind.TEST, Kind.FAULT, Kind.COMPILE, Kind.LINT, Kind.DIFF, Kind.EXCEPTION, Kind.BUILD, Kind.RUNNER)


@cache
def shipped_weights() -> Weights:
    model = json.loads((MODELS / "line-ranker.json").read_text(encoding="utf-8"))
    return dict(model["weights"])


def score(features: Iterable[str], weights: Weights) -> float:
    """Log-odds that this finding is the cause, against none of the log's findings being it."""
    # Rounded, because the order of a set of words, and so of the sum, differs between processes.
    return round(sum(map(weights.get, features, repeat(0.0))), 6)


def _at_least(name: str, value: int, thresholds: tuple[int, ...]) -> list[str]:
    """Cumulative bins: neighbouring values share most of their weights."""
    return _bins(name, thresholds)[: bisect_right(thresholds, value)]


@cache
def _bins(name: str, thresholds: tuple[int, ...]) -> list[str]:
    return [f"{name} >= {threshold}" for threshold in thresholds]


@lru_cache(maxsize=4096)
def _text_features(text: str) -> tuple[set[str], list[str]]:
    """The classes of its words, and the features that need nothing but the text."""
    lowered = text.lower()
    words = set(_WORD.findall(lowered.replace("n't", " not")))
    classes = {CLASS_OF_WORD[word] for word in words if word in CLASS_OF_WORD}
    return classes, [
        *(f"class {name}" for name in classes),
        *(f"word {word}" for word in words),
        *(f"shape {name}" for name, shape in _SHAPES.items() if shape.search(text)),
        *(f"shape {name}" for name, phrase in _PHRASES.items() if phrase.search(lowered)),
        *_at_least("words", len(words), (1, 3, 6, 12)),
    ]


def _ending(message: str) -> str:
    return message[-30:].lower()


def _between(indices: list[int], start: int, end: int) -> int:
    return bisect_left(indices, end) - bisect_right(indices, start)


class Describer:
    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        special = [(index, found.lastgroup) for index, found in numbered_matches(_SPECIAL.finditer(scan.text))]
        self._usages = [index for index, name in special if name == "usage"]
        blank = compress(count(), map(not_, scan.lines))
        self._silent = sorted(scan.layout.folded.union(blank, (index for index, name in special if name != "usage")))
        self._endings = Counter(_ending(finding.message) for finding in scan.findings)
        self._first_with_ending = {_ending(finding.message): finding for finding in reversed(scan.findings)}
        self._strong = [index for index in scan.troubled if says_outright(scan.spelled[index])]
        self._parsed = sorted(finding.index for finding in scan.findings if finding.kind in _STRUCTURED)
        self._kinds = Counter((finding.step, finding.kind) for finding in scan.findings)
        self._firsts = {(finding.step, finding.kind): finding for finding in reversed(scan.findings)}
        self._last_annotations = {f.step: f for f in scan.findings if f.index in scan.layout.annotated}
        self._steps_with_errors: set[Step | None] = set()
        for error in (f for f in scan.findings if f.outright or f.kind in _STRUCTURED):
            if error.step not in self._steps_with_errors and not self._in_a_clean_up(error.index):
                self._steps_with_errors.add(error.step)
        self._last_failed_tally = max((line for line, remark in scan.remarks if remark.failed), default=-100)
        self._first_failed = next((step for step in scan.layout.steps if step.failed), None)
        self._any_failed = self._first_failed is not None

    def describe(self, finding: Finding) -> list[str]:
        """The names of the features that hold. The score is the sum of their weights."""
        features = [f"kind {finding.kind}", *self._place(finding)]
        if finding.kind is Kind.LINE:
            features += [*self._wording(finding), *self._surroundings(finding.index)]
        else:
            features += self._structure(finding)
        if finding.kind is not Kind.TEST and self._endings[ending := _ending(finding.message)] > 1:
            features.append("restated later" if self._first_with_ending[ending] is finding else "restates")
        if self._scan.troubled[:1] != [finding.index] and is_consequence(finding.message):
            features.append("consequence")
        return features

    def _bounds(self, step: Step | None) -> tuple[int, int]:
        offset = self._scan.window.offset
        if step is None:
            return 0, len(self._scan.lines) + (0 if self._scan.window.last else 1000)
        return step.start - offset - 1, step.end - offset - 1

    def _in_a_clean_up(self, index: int) -> bool:
        return any(map(_CLEANS_UP.match, self._scan.lines[max(index - 4, 0) : index]))

    def _distance(self, start: int, end: int) -> int:
        """In lines that say something: blank ones, shell traces and folded groups do not count."""
        return end - start - _between(self._silent, start - 1, end)

    def _place(self, finding: Finding) -> Iterator[str]:
        scan, index, step = self._scan, finding.index, finding.step
        if self._any_failed and step and not step.failed:
            yield "step passed"
        elif self._any_failed and step is None and scan.window.last:
            yield "after the last step"
        start, end = self._bounds(step if self._any_failed else None)
        group = "line" if finding.kind is Kind.LINE else "parsed"
        yield from _at_least(
            f"{group}: lines to the end", self._distance(finding.end, end), (2, 4, 8, 16, 32, 64, 150, 400, 1000)
        )
        yield from _at_least(f"{group}: errors after", _between(self._strong, finding.end - 1, end), (2, 5, 15, 50))
        yield from _at_least(f"{group}: parsed after", _between(self._parsed, index, end), (1,))
        yield from _at_least(
            f"{group}: errors just before", _between(self._strong, max(start, index - 12), index), (1, 3)
        )
        yield from _at_least(f"{group}: errors before", _between(self._strong, start - 1, index), (1, 4, 20))
        following = bisect_left(scan.generic, finding.end)
        distance = scan.generic[following] - finding.end if following < len(scan.generic) else 1000
        if not self._any_failed:
            distance = min(distance, end - finding.end)
        yield from _at_least("lines to a generic line", distance, (1, 3, 8, 30))
        if distance < 3 and not _between(scan.generic, start - 1, index):
            yield "before the first generic line"
        if _between(scan.generic, max(start, index - 30), index):
            yield "after a generic line"
        if index in scan.layout.annotated:
            yield "annotated"
            if finding.kind is Kind.LINE and self._last_annotations[step] is finding:
                yield "last annotation"
        elif finding.kind is Kind.LINE and index in scan.layout.folded:
            yield "folded"
        if step and step.failed and step is not self._first_failed:
            yield "a later failed step"
        if b"retry" in b" ".join(scan.spelled[finding.end - 1 : finding.end + 2]):
            yield "retried"
        if finding.kind in (Kind.LINE, Kind.EXCEPTION, Kind.BUILD):
            for kind in (Kind.TEST, Kind.COMPILE):
                if self._kinds[step, kind]:
                    yield f"beside {kind}"

    def _structure(self, finding: Finding) -> Iterator[str]:
        if finding.role is Role.MENTION:
            yield "mention"
        if finding.by_any_runner:
            yield "by any runner"
        if finding.kind is not Kind.TEST and is_wrapper(finding.message):
            yield "generic"
        if self._firsts[finding.step, finding.kind] is finding:
            yield "first of its kind"

    def _wording(self, finding: Finding) -> Iterator[str]:
        line, text = self._scan.lines[finding.index], finding.message[:_TEXT_CHARS]
        classes, features = _text_features(text)
        yield from features
        yield from _at_least("length", len(line), (30, 200))
        yield from _at_least("indentation", len(line) - len(line.lstrip()), (1, 6))
        yield from _at_least("repeats", self._scan.repeats[self._scan.spelled[finding.index]], (2, 5))
        if finding.step and "cancel" in self._scan.lines[self._bounds(finding.step)[1]]:
            yield "step was cancelled"
        is_beside_an_error = finding.step in self._steps_with_errors and not finding.outright
        if is_beside_an_error and _PHRASES["warning label"].search(text.lower()[:80]):
            yield "a warning beside an error"
        if "(ignored)" in " ".join(self._scan.lines[finding.index : finding.index + 2]):
            yield "ignored"
        if self._last_failed_tally > finding.line_number - 30:
            yield from (f"among failed tests: {name}" for name in classes)
        if finding.quiet:
            yield "quiet"
        if finding.outright:
            yield "outright"
        if not classes:
            yield "no cue"
        if level := _LEVEL.match(line):
            yield f"level {level[1].lower()}"
        if self._scan.spelled[finding.index] in self._scan.harmless:
            yield "also in a passed step"

    def _surroundings(self, index: int) -> Iterator[str]:
        lines = self._scan.lines
        if (heading := self._scan.headings.get(index)) is not None:
            yield "under a heading"
            yield from (
                f"heading {CLASS_OF_WORD[w]}"
                for w in set(self._scan.spelled[heading].decode().split())
                if w in CLASS_OF_WORD
            )
            if lines[heading].endswith(":"):
                yield "under a colon"
            if indentation(lines[index]) > indentation(lines[heading]):
                yield "indented under a heading"
        previous, following = lines[index - 1] if index else "", lines[index + 1 : index + 4]
        if not previous:
            yield "after a blank"
        if self._in_a_clean_up(index):
            yield "in a clean-up"
        if self._usages and _between(self._usages, index - 150, index) and lines[index].startswith((" ", "\t")):
            yield "in a usage text"
        if self._usages and _between(self._usages, index, index + 4):
            yield "before a usage text"
        if any(FRAME.match(line) for line in following):
            yield "before a frame"
        if any(_POINTER.match(line) for line in following):
            yield "before a pointer"
        if following and following[0].startswith((" ", "\t")) and not lines[index].startswith((" ", "\t")):
            yield "heads a block"
        if b"warn" in b" ".join(self._scan.spelled[max(index - 3, 0) : index]):
            yield "after a warning"
        yield from _at_least("trouble nearby", _between(self._scan.troubled, index - 5, index + 6), (2, 4, 7))
        yield from _at_least("errors just after", _between(self._strong, index, index + 8), (1, 3))
