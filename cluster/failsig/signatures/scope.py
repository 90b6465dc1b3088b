"""How far a reviewer's word reaches: to what a signature held then, and to newcomers of the same kind."""

from collections import defaultdict
from collections.abc import Iterable, Set
from typing import Protocol

from failsig.fingerprints import digest
from failsig.fingerprints.wording import is_bland
from failsig.signatures.members import Member


class Sighted(Protocol):
    """A fingerprint's parts, in whichever record holds them."""

    @property
    def test(self) -> str: ...
    @property
    def message(self) -> str: ...
    @property
    def error_type(self) -> str: ...
    @property
    def subject(self) -> str: ...
    @property
    def place(self) -> str: ...
    @property
    def line_id(self) -> str: ...


def scope_of(members: Iterable[Member]) -> list[str]:
    """Their ids, and their kinds."""
    return sorted({key for member in members for key in (member.id, _kind(member))})


def is_within(failure: Sighted, scope: Set[str]) -> bool:
    """An id that has no subject and no place also stands for the same line where those are known."""
    own_id = digest(failure.test, failure.message, failure.subject, failure.place)
    return own_id in scope or failure.line_id in scope or _kind(failure) in scope


def _kind(failure: Sighted) -> str:
    # Any two assertions have the same type and no subject, so there the test stands in for one.
    about = failure.subject or (failure.test if is_bland(failure.message) else "")
    return digest("kind", failure.error_type, about)


def error_of(failure: Sighted) -> str:
    """The same in every test and place."""
    return digest("error", failure.message, failure.subject)


def shared_errors(members: Iterable[Member]) -> list[str]:
    """The errors that these fingerprints have in more than one signature, each in a test."""
    signatures = defaultdict(set)
    for member in members:
        if member.test and member.message:
            signatures[error_of(member)].add(member.signature)
    return sorted(error for error, own in signatures.items() if len(own) > 1)
