"""Ranks signatures against words or a pasted error. The report's search.js follows the same rule."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from math import log
from typing import NamedTuple

from failsig.fingerprints.masks import mask
from failsig.logs.tails import chain_of
from failsig.report.insights.wording import PACKAGE, VARYING

UNFIXED = re.compile(rf"(?:\b\w+)?(?:{VARYING.pattern})\w*|{PACKAGE.pattern}|^(?:[\w.-]+/)+(?=[\w.-]+::)")
"""What a pasted text may have in another form, or lack: masked parts, packages and a test's folders."""
LEAST_SHARE = 0.75
"""Of a test's words, an error's, or the search's own. Rare words weigh more than common ones."""
LONGEST_TEXT = 600
_WORD = re.compile(r"\w+")
_DIGIT = re.compile("[0-9]")
_PARAMETERS = re.compile(r"\[.*\]$")
_LINK_START = re.compile(r"^(?:\[\w+\]:?|E |--->|Caused by:|\s)+")


class Phrasing(NamedTuple):
    """One test and error of a signature. The error may be any of its chain of causes."""

    test: str
    message: str
    example: str
    last_seen: int


def exceptions_in(tail: str) -> Iterator[tuple[str, str]]:
    """Each masked, and as it was printed."""
    lines = (_LINK_START.sub("", line)[:LONGEST_TEXT] for line in chain_of(tail))
    return ((mask(line), line) for line in lines)


class WordIndex:
    def __init__(self, phrasings: Mapping[str, Sequence[Phrasing]]) -> None:
        """`phrasings` are by signature."""
        self._entries = [(key, phrasing) for key, own in phrasings.items() for phrasing in own]
        texts = {text for _, phrasing in self._entries for text in (phrasing.test, phrasing.message)}
        self._fixed = {text: _words(UNFIXED.sub(" ", text)) for text in texts}
        self._counts = Counter(word for words in self._fixed.values() for word in words)

    def like(self, search: str) -> list[str]:
        """Best first: by the words shared, then by those of a test or an error that is there whole, then by the
        wording as it was printed, with its numbers. Of equals, the one that was seen last wins."""
        asked, pairs = _words(UNFIXED.sub(" ", search)), _pairs(search)
        plain = {word for word in asked if not _DIGIT.search(word)}
        enough = LEAST_SHARE * self._weigh(plain)
        fits: dict[str, tuple[int, ...]] = {}
        for key, (test, message, example, last_seen) in self._entries:
            parts = self._fixed[test], self._fixed[message]
            if not (shared := self._weigh(asked & (parts[0] | parts[1]))):
                continue
            covered = any(own and self._weigh(own & asked) >= LEAST_SHARE * self._weigh(own) for own in parts)
            if covered or self._weigh(plain & _words(example).union(*parts)) >= enough:
                whole = self._weigh({word for own in parts if own <= asked for word in own})
                as_printed = len(pairs & (_pairs(test) | _pairs(example)))
                fits[key] = max(fits.get(key, ()), (shared, whole, as_printed, last_seen))
        return sorted(fits, key=fits.__getitem__, reverse=True)

    def _weigh(self, words: Iterable[str]) -> int:
        # Whole numbers, so that equal sets of words weigh the same in any order.
        return sum(round(100 * log(1 + len(self._fixed) / (self._counts[word] or 1))) for word in words)


def tests_like(search: str, names: Iterable[str]) -> set[str]:
    """By parts of a name, or by a line that has each word of the name, however its runner orders them."""
    parts, asked = search.lower().replace("#", ".").split(), _words(search)
    return {
        name
        for name in names
        if all(part in name.lower() for part in parts)
        or set() < _words(UNFIXED.sub(" ", _PARAMETERS.sub("", name))) <= asked
    }


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def _pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(_WORD.findall(text.lower())))
