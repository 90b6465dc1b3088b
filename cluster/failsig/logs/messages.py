"""Turns the lines of an error into one message, without what a logger put around it."""

import re
from collections.abc import Iterable
from functools import lru_cache

from failsig.support.lazy_patterns import regex

_DECORATION = regex(
    r"""(?:\s*+(?:
        \#\#\[error\] | ::error(?:\ [^:]{0,300})?:: | \[rank\d+\]: | \#\d{1,3}\ (?:\d+\.\d+\b|(?=ERROR))
      | [\w.-]{1,60}[-_]\d\ {1,30}\| | [@\w/.-]{1,60}:(?:build|test|lint|typecheck):
      | E\ {2,} | stderr: | \[(?:ERROR|error|FATAL|WARNING|INFO|info)\] | npm\ (?:ERR!|error) | [❌🚨│]
      | \d{1,4}\.\d{3}\ (?=\D)
      | \[?(?:\d{4}[-/]\d\d[-/]\d\d[ T])?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|\ ?[+-]\d\d:?\d\d)?\]?\ (?:-\ )?
    )){0,4}\s*""",
    re.VERBOSE,
)
_TYPE_NAME = r"(?:[A-Za-z_][\w$]*+(?:\.|::))*+[\w$]*(?:Error|Exception|Failure|Warning|Interrupt|Exit|Timeout|Expired)"
_ERROR_TYPE = regex(rf"({_TYPE_NAME})(?::|$| \[| at | : )")
_ERROR_CODE = regex(r"error[ \[]([A-Z]{1,4}\d{3,5})\b")
_ASSERTION_VALUES = regex(r"(?:Expected|Received|Actual|expected|actual|got|but|left|right)\b.{0,12}:")
_MAX_PARTS = 4


@lru_cache(maxsize=8192)
def bare(line: str) -> str:
    """The line without log level, time or annotation mark."""
    decoration = _DECORATION.match(line)
    return line[decoration.end() if decoration else 0 :].rstrip().rstrip("│║ ")


def error_type_of(message: str) -> str:
    match = _ERROR_TYPE.match(message[:200]) or _ERROR_CODE.search(message)
    return match[1] if match else ""


def first_sentence(lines: Iterable[str]) -> str:
    """The first line that has text, and those after it while it is plainly unfinished or they give the values."""
    parts: list[str] = []
    for line in lines:
        text = bare(line)
        if not text.strip("-=~^*_ "):
            continue
        if parts and not parts[-1].endswith((":", ",")) and not _ASSERTION_VALUES.match(text):
            break
        parts.append(text)
        if len(parts) == _MAX_PARTS:
            break
    return " ".join(parts)
