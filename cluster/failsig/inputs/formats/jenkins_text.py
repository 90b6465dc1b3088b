"""Parses a Jenkins pipeline's GitHub check: its Markdown, or the text copied from its page."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from failsig.errors import InputError
from failsig.support.lazy_patterns import regex

_STEP = regex(r"(Error|Warning) in (`?)([\w$.]{1,80})\2 step(?:\.$|, with arguments (.*))")
_HEADING = regex(r"### `(.*)`")
_DURATION = r"(?:running|[\d.]+ (?:ms|sec|min|hr|days?|mo|yr)(?: [\d.]+ (?:ms|sec|min|hr|days?|mo))?)"
_MARKDOWN_STAGE = regex(rf"( *)[*-] (.{{1,300}}) \*\(({_DURATION})\)\*")
_PAGE_STAGE = regex(rf"()(?:[-*•] )?(.{{1,300}}) \(({_DURATION})\)")
_STAGE_ERROR = regex(r"(?:\*\*)?(?:Error|Unstable)(?:\*\*)?: (.*)")
_LOGS_LINK = regex(r" - (?:logs|\[logs\]\((\S{1,1000})\))(?= - |$)")
_STAGE_OR_ERROR = regex(rf"\({_DURATION}\)\*?$| - \[?logs\b")
_LOG_STARTS = ("Build log", "<summary>Build log</summary>")
_MARKUP = ("```", "<details>", "</details>", "Build log truncated.")
_TRUNCATED = "Output truncated."
_LONGEST_LINE = 5000
_LINES_BEFORE_TREE = 50
MAX_STAGE_DEPTH = 50


@dataclass(frozen=True)
class PipelineStep:
    stage: tuple[str, ...]
    function: str
    """Such as `sh`, `error` or `junit`. Empty where only the stage tree has the message."""
    message: str
    log: str = ""


@dataclass
class PipelineStage:
    path: tuple[str, ...]
    """Copied text has lost the indentation, so there this is the stage's own name alone."""
    duration: str
    errors: list[str] = field(default_factory=list)
    url: str = ""


@dataclass(frozen=True)
class Check:
    preamble: str
    steps: list[PipelineStep]
    stages: list[PipelineStage]
    steps_truncated: bool
    stages_truncated: bool


def is_check(text: str) -> bool:
    lines = _lines(text)
    if any(" / " in lines[start] or lines[start].startswith("###") for start in _step_starts(lines)):
        return True
    # A build that passed has only the tree. A log may have a line like a stage's, but not mostly such lines.
    tree = _tree_start(lines, 0)
    fitting = sum(bool(_STAGE_OR_ERROR.search(line)) for line in lines[tree:])
    return tree < _LINES_BEFORE_TREE and 0 < len(lines) - tree <= 2 * fitting


def _step_starts(lines: Sequence[str]) -> list[int]:
    """A step starts with its heading, one line above the sentence that tells it from any other text."""
    return [at for at, following in enumerate(lines[1:]) if _STEP.match(following)]


def parse_check(text: str) -> Check:
    lines = _lines(text)
    starts = _step_starts(lines)
    tree = _tree_start(lines, starts[-1] + 2 if starts else 0)
    summary = lines[:tree]
    steps_truncated = summary[-1:] == [_TRUNCATED]
    ends = [*starts[1:], tree - steps_truncated]
    return Check(
        "\n".join(lines[: starts[0] if starts else tree]),
        [_step(summary[start:end]) for start, end in zip(starts, ends, strict=False)],
        _stages(lines[tree:]),
        steps_truncated,
        _TRUNCATED in lines[tree:],
    )


def _lines(text: str) -> list[str]:
    lines = (line[:_LONGEST_LINE].replace("\xa0", " ").rstrip() for line in re.split(r"\r\n?|\n", text))
    return [line for line in lines if line]


def _tree_start(lines: Sequence[str], start: int) -> int:
    """The last log before it may hold lines that look like stages, so the tree begins after that log's end."""
    start = max((at for at in range(start, len(lines)) if lines[at] == "</details>"), default=start)
    for at in range(start, len(lines)):
        if _MARKDOWN_STAGE.fullmatch(lines[at]):
            return at
        if lines[at].strip() == "Details" and _PAGE_STAGE.fullmatch("".join(lines[at + 1 : at + 2]).strip()):
            return at
    return len(lines)


def _step(lines: Sequence[str]) -> PipelineStep:
    heading, opening, *rest = lines
    marked = _HEADING.fullmatch(heading)
    match = _STEP.match(opening)
    assert match, "a step is only ever cut out at such a line"
    log_start = next((at for at, line in enumerate(rest) if line.strip() in _LOG_STARTS), len(rest))
    message, log = rest[:log_start], rest[log_start + 1 :]
    if "```" in message:
        message = message[message.index("```") :]
    elif match[4] and not match[4].endswith("."):
        # The arguments go on over several lines, up to a full stop.
        last = next((at for at, line in enumerate(message[:-1]) if line.endswith(".")), len(message) - 2)
        message = message[last + 1 :]
    *stage, _ = (marked[1] if marked else heading.strip()).split(" / ")
    return PipelineStep(_path(stage), match[3], _without_markup(message), _without_markup(log))


def _path(names: Sequence[str]) -> tuple[str, ...]:
    if len(names) > MAX_STAGE_DEPTH:
        raise InputError(f"stages are nested deeper than the limit of {MAX_STAGE_DEPTH} levels")
    return tuple(names)


def _without_markup(lines: Sequence[str]) -> str:
    return "\n".join(line for line in lines if line not in _MARKUP)


def _stages(lines: Sequence[str]) -> list[PipelineStage]:
    stages: list[PipelineStage] = []
    parents: list[tuple[int, str]] = []
    marked = bool(lines and _MARKDOWN_STAGE.fullmatch(lines[0]))
    in_message = False
    for line, url in _split_at_links(lines):
        error = _STAGE_ERROR.match(line.strip())
        stage = _MARKDOWN_STAGE.fullmatch(line) if marked else _PAGE_STAGE.fullmatch(line.strip())
        if stage and not error:
            parents = [*(parent for parent in parents if parent[0] < len(stage[1])), (len(stage[1]), stage[2])]
            stages.append(PipelineStage(_path([part for _, name in parents for part in name.split(" / ")]), stage[3]))
            in_message = False
        elif stages and line != _TRUNCATED and (error or in_message):
            if error:
                stages[-1].errors.append(error[1].strip("*") if marked else error[1])
            else:
                stages[-1].errors[-1] += "\n" + (line.strip().removesuffix("*") if marked else line.strip())
            stages[-1].url = stages[-1].url or url or ""
            in_message = url is None
    return stages


def _split_at_links(lines: Sequence[str]) -> Iterator[tuple[str, str | None]]:
    """Each piece with the address of the link that ends it. On the page, the next stage can follow on the same line."""
    for line in lines:
        start = 0
        for link in _LOGS_LINK.finditer(line):
            yield line[start : link.start()], link[1] or ""
            start = link.end()
        if start < len(line):
            yield line[start:], None
