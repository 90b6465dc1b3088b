"""A failure's words, and how rare each is in the user's history."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from failsig.fingerprints import Sighted, topic_of
from failsig.fingerprints.masks import PLACEHOLDER
from failsig.fingerprints.outside import lies_outside
from failsig.fingerprints.wording import is_bland, names_in

PACKAGE = re.compile(r"(?<![\w./-])(?:[a-z][a-z0-9_]*\.){2,}(?=[A-Z])")
# `parseHTTPHeader2` is three words. A compiler's quoted `;` is one, and so is a run of any other script.
_WORD = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+(?![a-z])\d*|\d+|[^\W\x00-\x7f]+|(?<=')[^\w\s',](?=')")
_IMAGINED_CAUSES = 10
"""Counted besides the real ones, so that in a short history no word is taken for boilerplate yet."""


def words_of(text: str) -> list[str]:
    return " ".join(_WORD.findall(PLACEHOLDER.sub(" ", text))).lower().split()


class Wording(NamedTuple):
    """The words of each part of a failure."""

    message: Sequence[str]
    subject: Sequence[str]
    test: Sequence[str]
    """Only where the message is bland: a distinctive error is the same in any test."""
    place: Sequence[str]
    tail: Sequence[str]


def wording_of(failure: Sighted, tail: str) -> Wording:
    bland = is_bland(failure.message)
    subject = topic_of(failure.subject) or ("" if bland else " ".join(_names(failure.message)))
    # A lost connection is one cause, whichever host was being asked.
    subject, test = "" if lies_outside(failure.message) else subject, failure.test if bland else ""
    # The error counts once. Said again in the tail, it would drown out the lines that tell two failures apart.
    tail = "\n".join(line for line in tail.split("\n") if (failure.message[:40] or "\n") not in line)
    return Wording(*map(words_of, (failure.message, subject, test, failure.place, tail)))


def _names(message: str) -> list[str]:
    """A line of source that does not open the message only reported it, and counts if nothing else is named."""
    names = names_in(message)
    return [name for name in names if f"{name}:<n>" not in message.partition(" ")[2]] or names


class Rarity(NamedTuple):
    causes: int = 0
    counts: Mapping[str, int] = {}
    """In how many causes a word occurs, where that is more than one."""

    @classmethod
    def learn(cls, wordings: Sequence[Wording]) -> Rarity:
        counts = Counter(chain.from_iterable(set(chain(*wording)) for wording in wordings))
        return cls(len(wordings), {word: count for word, count in sorted(counts.items()) if count > 1})

    def of(self, words: Iterable[str]) -> list[float]:
        return [math.log((self.causes + _IMAGINED_CAUSES) / self.counts.get(word, 1)) for word in words]
