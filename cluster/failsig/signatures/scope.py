"""How far a reviewer's word reaches: to what a signature held then, and to newcomers of the same kind."""

from collections import defaultdict
from collections.abc import Iterable, Set

from failsig.fingerprints import Sighted, digest
from failsig.fingerprints.wording import is_bland, names_in
from failsig.signatures.members import Member


def scope_of(members: Iterable[Member]) -> list[str]:
    """Their ids, and their kinds."""
    return sorted({key for member in members for key in (member.id, _kind(member))})


def is_within(failure: Sighted, scope: Set[str]) -> bool:
    """An id that has no subject and no place also stands for the same line where those are known."""
    own_id = digest(failure.test, failure.message, failure.subject, failure.place)
    return own_id in scope or failure.line_id in scope or _kind(failure) in scope


def _kind(failure: Sighted) -> str:
    # Any two assertions have the same type and no subject, so something must stand in for one.
    about = failure.subject or (failure.test if is_bland(failure.message) else " ".join(names_in(failure.message)))
    return digest("kind", failure.error_type or failure.message, about)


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
