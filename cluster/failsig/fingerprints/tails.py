"""The part of a failure's tail that is worth embedding."""

from failsig.fingerprints.masks import mask
from failsig.support.lazy_patterns import regex

_LINES = 16
_LINE_CHARACTERS = 300
_CHARACTERS = 1200
_LIBRARY_FRAME = regex(
    r"at (?:java|jdk|sun|junit|org\.junit|org\.testng|org\.apache\.tools|node:)|\.\.\. \d+ more|site-packages"
)
_JVM_FRAME = regex(r"at [\w.$<>/]+(?=\(\w+\.\w+:\d+\)$)")


def tail_summary(tail: str, message: str) -> str:
    """Masked lines: those from the failure onwards, then those before it, nearest first."""
    lines = [line for line in map(str.strip, tail.splitlines()) if line and not _LIBRARY_FRAME.search(line)]
    at = next((number for number, line in enumerate(lines) if message[:40] in line), 0)
    chosen = (lines[at:] + lines[:at][::-1])[:_LINES]
    return "\n".join(dict.fromkeys(map(_masked, chosen)))[:_CHARACTERS]


def _masked(line: str) -> str:
    # Most lines of most tails are such frames, and they need none of the masks, which are slow.
    frame = _JVM_FRAME.match(line, 0, _LINE_CHARACTERS)
    return frame[0] if frame else mask(line[:_LINE_CHARACTERS])
