"""Ranks signatures against words or a pasted error. The report's search.js follows the same rule."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from math import log
from typing import NamedTuple

from failsig.report.insights.catalog import Catalog
from failsig.report.insights.records import Signature
from failsig.report.insights.wording import PACKAGE, VARYING

UNFIXED = re.compile(rf"(?:\b\w+)?(?:{VARYING.pattern})\w*|{PACKAGE.pattern}|^(?:[\w.-]+/)+(?=[\w.-]+::)")
"""What a pasted text may have in another form, or lack: masked parts, packages and a test's folders."""
LEAST_SHARE = 0.75
"""Of a test's words, an error's, or the search's own. Rare words weigh more than common ones."""
LONGEST_TEXT = 600
_WORD = re.compile(r"\w+")
_DIGIT = re.compile("[0-9]")


class Phrasing(NamedTuple):
    """One test and error of a signature."""

    test: str
    message: str
    example: str
    last_seen: int


def phrasings_of(catalog: Catalog, signature: str) -> list[Phrasing]:
    """Newest first."""
    seen = {(hit.failure.test, hit.failure.message): hit.time for hit in catalog.tracks[signature]}
    examples = {(member.test, member.message): member.example for member in reversed(catalog.members[signature])}
    found = [Phrasing(*key, text[:LONGEST_TEXT], int(seen.get(key, 0))) for key, text in examples.items()]
    return sorted(found, key=lambda phrasing: -phrasing.last_seen)


class WordIndex:
    def __init__(self, catalog: Catalog) -> None:
        self._entries = [(s, phrasing) for s in catalog.ranked for phrasing in phrasings_of(catalog, s.id)]
        texts = {text for _, phrasing in self._entries for text in (phrasing.test, phrasing.message)}
        self._fixed = {text: _words(UNFIXED.sub(" ", text)) for text in texts}
        self._counts = Counter(word for words in self._fixed.values() for word in words)

    def like(self, search: str) -> list[Signature]:
        """Best first: by the words shared, then by those of a test or an error that is there whole, then by the
        wording as it was printed, with its numbers. Of equals, the one that was seen last wins."""
        asked, pairs = _words(UNFIXED.sub(" ", search)), _pairs(search)
        plain = {word for word in asked if not _DIGIT.search(word)}
        enough = LEAST_SHARE * self._weigh(plain)
        fits: dict[str, tuple[tuple[float, ...], Signature]] = {}
        for signature, (test, message, example, last_seen) in self._entries:
            parts = self._fixed[test], self._fixed[message]
            if not (shared := self._weigh(asked & (parts[0] | parts[1]))):
                continue
            covered = any(own and self._weigh(own & asked) >= LEAST_SHARE * self._weigh(own) for own in parts)
            if covered or self._weigh(plain & _words(example).union(*parts)) >= enough:
                whole = self._weigh({word for own in parts if own <= asked for word in own})
                as_printed = len(pairs & (_pairs(test) | _pairs(example)))
                fit = (not signature.generic, shared, whole, as_printed, last_seen)
                if signature.id not in fits or fit > fits[signature.id][0]:
                    fits[signature.id] = fit, signature
        return [signature for _, signature in sorted(fits.values(), key=lambda pair: pair[0], reverse=True)]

    def _weigh(self, words: Iterable[str]) -> int:
        # Whole numbers, so that equal sets of words weigh the same in any order.
        return sum(round(100 * log(1 + len(self._fixed) / (self._counts[word] or 1))) for word in words)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def _pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(_WORD.findall(text.lower())))
