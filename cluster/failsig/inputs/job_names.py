"""What a job's name says: which job it is, which shard, and whether it is known to be unstable."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from failsig.support.lazy_patterns import regex

_MATRIX_SHARD = regex(r"\(([^(),]+), (\d+), (\d+)(?:, [^()]*)?\)")
_NUMBERED_SHARD = regex(
    r"(?:,? ?\b(?:shard|chunk|split|part(?:ition)?)[ _-]?)?\b\d+ ?(?:/|of) ?\d+\b"
    r"|[ ,_-]*(?<![a-z])(?:shard|chunk)[ _-]?\d+\b",
    re.IGNORECASE,
)
_UNSTABLE = regex(r" \([^(),]+, \d+, \d+, (?:[^()]*, )?unstable(?:, [^()]*)?\)(?: / |$)")


class JobName(NamedTuple):
    family: str
    """Without shard and runner: `test (default, 2, 5, linux.2xlarge)` is `test (default)`."""
    shard: str
    """Without runner: `test (default, 2, 5)`."""


@lru_cache(maxsize=100_000)
def parse_name(name: str) -> JobName:
    if (matrix := _MATRIX_SHARD.search(name)) and not 0 < int(matrix[2][:9]) <= int(matrix[3][:9]):
        # Versions, not shards, so what follows them is no runner either.
        return JobName(name, name)
    family = _NUMBERED_SHARD.sub("", _MATRIX_SHARD.sub(r"(\1)", name)).replace("()", "").replace("[]", "").strip()
    return JobName(family or name, _MATRIX_SHARD.sub(r"(\1, \2, \3)", name))


def says_unstable(name: str) -> bool:
    """As Dr. CI marks it, after the shard. A workflow's name does not count: a PR's title can be in it."""
    return parse_name(name).family != name and _UNSTABLE.search(name.partition(" / ")[2] or name) is not None


def is_marked_unstable(name: str, patterns: Iterable[str]) -> bool:
    return says_unstable(name) or is_listed(name, patterns)


def is_listed(name: str, patterns: Iterable[str]) -> bool:
    """Whether a pattern from the settings fits the name, with or without its shard and its workflow."""
    family = parse_name(name).family
    spellings = {name, family, name.partition(" / ")[2], family.partition(" / ")[2]} - {""}
    return any(pattern in spellings or any(fnmatchcase(s, pattern) for s in spellings) for pattern in patterns)
