"""What a test's report says beside its message: the line of source, the values that differed, and what it logged.

Each part is a code after a name, such as `values=5d41402a`, since it is only ever compared.
"""

import zlib
from collections.abc import Iterable, Sequence
from itertools import takewhile

from failsig.logs.frames import FRAME
from failsig.logs.messages import bare
from failsig.support.lazy_patterns import regex

_HAS_DETAILS = regex(r"\n(?:\s*+[-+>] |E  )|\.go:|xpected|eceived|ctual|ut was|got:")
_ANOTHER_REPORT = regex(r"\s*+(?:___|===|--- [A-Z]|● |\d+\) |Call log:|(?:FAIL|FAILED|ERROR|ok)\s)")
_SOURCE = regex(r"> {3,}+(\S.*)|\s*+> *+\d++ \|\s*+(\S.*)")
_VALUE = regex(r"(?:E )?\s*+(?:[-+] (?! *(?:where|and) )|(?i:expected|received|actual|but was|got)\b.{0,12}:)|E .* != ")
_LOGGED = regex(r"\s++\S+\.go:\d+: ?(.*)")
# One sighting cannot show what varies, so what looks like an id, a time or a measurement is left out.
_MEASURED = regex(r"0x\w+|\b(?=[a-f-]*\d)[\da-f-]{8,}\w*|\d\d:\d\d[\d:.]*|\d+\.\d{3,}|[\d.]+ ?[mnuµ]?s\b")
_WITH_A_DIGIT = regex(r"\S*\d\S*")
_COMPARED_CHARS = 30


def details_of(message: str, tail: str) -> tuple[str, ...]:
    """Only the parts that the report shows. A runner's other styles may show none."""
    lines = tail.split("\n") if message and _HAS_DETAILS.search(tail) else []
    if (focus := next((n for n, line in enumerate(lines) if _states(line, message)), None)) is None:
        return ()
    above, below = _own(reversed(lines[:focus])), _own(lines[focus + 1 :])
    source = next(filter(None, map(_SOURCE.match, [*above, *below])), None)
    values = [_MEASURED.sub("", line.removeprefix("E ")) for line in below if _VALUE.match(line)]
    # Go prints logging and failed checks alike. Only its earlier reports tell which lines are usual.
    logged = (entry[1] for entry in map(_LOGGED.match, [*above, lines[focus], *below]) if entry)
    parts = {
        "source": [source[1] or source[2]] if source else [],
        "values": values,
        "logged": sorted({_WITH_A_DIGIT.sub("", entry) for entry in logged}),
    }
    return tuple(f"{name}={_code(own)}" for name, own in parts.items() if own)


def _states(line: str, message: str) -> bool:
    """A message may be joined from several lines."""
    start = bare(line)[:_COMPARED_CHARS]
    return not _SOURCE.match(line) and (
        message[:_COMPARED_CHARS] in line or (" " in start and message.startswith(start))
    )


def _own(lines: Iterable[str]) -> list[str]:
    return list(takewhile(lambda line: not (FRAME.match(line) or _ANOTHER_REPORT.match(line)), lines))


def _code(lines: Sequence[str]) -> str:
    return f"{zlib.crc32(' '.join(' '.join(lines).split()).encode(errors='replace')):08x}"
