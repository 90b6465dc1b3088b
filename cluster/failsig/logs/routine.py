"""Knows a line again that a passing run of the job printed."""

import re
import zlib

from failsig.logs.findings import Kind

MAY_BE_ROUTINE = frozenset(Kind) - {Kind.TEST, Kind.SUITE, Kind.RECOVERED, Kind.RUNNER, Kind.PICKED}
# A count of zero is kept, since "0 errors" in a passing run says nothing for "3 errors".
_VARIES = re.compile(r"\b(?!0\b|[45]\d\d\b(?![.,]\d| ?m?s\b))[A-Za-z_]*+\d\w*+(?:\.\d++)*+|(?<=0)\.\d++")


def line_hash(message: str) -> int:
    """The same for two messages that differ only in their numbers, times and ids. It fits 32 bits."""
    return zlib.crc32(" ".join(_VARIES.sub("1", message[:300]).split()).encode(errors="replace"))
