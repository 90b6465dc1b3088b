"""Reads the failures of tools whose output has a known structure."""

from collections.abc import Sequence
from functools import lru_cache

from failsig.logs.cues import spell
from failsig.logs.findings import Finding
from failsig.logs.parsers import diagnostics, faults, traces
from failsig.logs.parsers.base import Lines, Parser
from failsig.runners import known

# Where two parsers know a line, the earlier one has it.
_MODULES = (*known.MODULES, faults, diagnostics, known.FALLBACK, traces)
PARSERS = [
    value
    for module in _MODULES
    for value in vars(module).values()
    if isinstance(value, Parser) and value.read.__module__ == module.__name__
]
HINTS = frozenset(hint for parser in PARSERS for hint in parser.hints)


@lru_cache(maxsize=4096)
def parsers_for(words: frozenset[bytes]) -> list[Parser]:
    return [parser for parser in PARSERS if not words.isdisjoint(parser.hints)]


# A word such as "error" calls twenty parsers, and most lines that have it come again and again.
@lru_cache(maxsize=30_000)
def parsers_from_first_match(line: str, words: frozenset[bytes]) -> Sequence[Parser]:
    parsers = parsers_for(words)
    for parser in parsers:
        if parser.head.match(line):
            return parsers[parsers.index(parser) :]
    return ()


def parse_at(lines: Lines, index: int, words: frozenset[bytes]) -> list[Finding]:
    """What starts at `lines[index]`, a line with these words. Only the `HINTS` among them count."""
    line = lines[index]
    for parser in parsers_from_first_match(line, words):
        if (head := parser.head.match(line)) and (found := list(parser.read(lines, index, head))):
            return found
    return []


def parse_line(line: str) -> list[Finding]:
    return parse_at([line], 0, HINTS.intersection(spell(f"\n{line}\n")[0].split()))
