"""When an earlier failure is the same as this one. Evidence is exact, so signatures play no part in it."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from failsig.fingerprints import digest
from failsig.fingerprints.wording import words
from failsig.history.ledger import code_of
from failsig.history.natures import Nature, nature_of, outside_fault
from failsig.history.timeline import Identity

_WORD_BITS = 63
_LAST_PART = re.compile(r"(?:::|#| [>›] |/)(?!.*(?:::|#| [>›] |/)).*|\.[a-z_]\w*(?:\[\*\])?$")


class Mark(NamedTuple):
    """What is kept of a failure to know it again. Error, subject, place and parameters are codes, and 0 where empty."""

    line: str
    """Of its test and its message."""
    error: int = 0
    subject: int = 0
    place: int = 0
    words: int = 0
    """A bit for each word of its message."""
    parameters: int = 0

    @property
    def kind(self) -> tuple[int, int, int]:
        return self.error, self.subject, self.place


class Sought(NamedTuple):
    """A failure, as it is looked for in the history."""

    mark: Mark
    older_name: str
    """What a model file of the first format calls its line."""
    from_line_alone: bool
    """No log came with it, so a part that it lacks is unknown rather than different."""

    def is_shown_by(self, seen: Mark) -> bool:
        return self.has_parameters_of(seen) and self.differs_at_most_in_parameters(seen)

    def has_parameters_of(self, seen: Mark) -> bool:
        return seen.parameters in (0, self.mark.parameters)

    def differs_at_most_in_parameters(self, seen: Mark) -> bool:
        own = self.mark
        if seen.line != own.line:
            return seen.line == self.older_name
        # A sighting from an older release, or from a bare line, has neither part.
        if not (seen.subject or seen.place):
            return True
        return (seen.subject == own.subject or (self.from_line_alone and not own.subject)) and (
            seen.place in (0, own.place) or (self.from_line_alone and not own.place)
        )


@lru_cache(maxsize=100_000)
def mark_of(failure: Identity) -> Mark:
    if nature_of(failure) is Nature.OUTSIDE:
        # The same fault of the same subject, whichever test ran into it. But a lost connection that names no host may
        # be to the test's own server, so there the test stands in for the place.
        own_server = outside_fault(failure) == "network" and not failure.subject
        return Mark(digest("", failure.message), 0, code_of(failure.subject), code_of(failure.test) * own_server)
    bits = sum({1 << code_of(word) % _WORD_BITS for word in words(failure.message)}) if failure.place else 0
    error, subject, place = map(code_of, (failure.error_type, failure.subject, failure.place))
    return Mark(failure.line_id, error, subject, place, bits, code_of(failure.parameters))


def trouble_of(failure: Identity) -> str:
    """Equal for two failures of one test, whatever their errors: that test has not passed in between."""
    return failure.test or failure.line_id


@lru_cache(maxsize=100_000)
def class_of(test: str) -> str:
    """The class, file or suite that holds a test. A name with no such part stands for itself."""
    return _LAST_PART.sub("", test, count=1) or test
