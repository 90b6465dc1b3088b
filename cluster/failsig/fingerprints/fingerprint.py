"""The fingerprint record."""

import hashlib
import re
from functools import lru_cache
from typing import NamedTuple

from failsig.fingerprints.masks import mask, mask_test
from failsig.fingerprints.outside import lies_outside
from failsig.fingerprints.wording import is_bland, traits
from failsig.logs import is_generic
from failsig.logs.messages import error_type_of

VERSION = 2
"""Raise it when the same text would get another fingerprint. Stores then derive theirs again and keep their ids."""

_NAMED_PATH = re.compile(r"'?(<path>)/[^\s']*'?")
_SUBJECT = re.compile(
    r"(?<![\w/-])\w+(?:-\w+){0,8}-<n>[\w<>-]*|(?<=artifact )[\w.-]+:\S+"
    r"|(?:(?<=download )|(?<=fetch )|(?<=image ))'[^']*'"
)


class Fingerprint(NamedTuple):
    id: str
    test: str
    message: str
    cause: str
    """Equal for one distinctive error in any test; a bland error has one for each test."""
    traits: str
    """Fingerprints whose traits differ never share a signature."""
    generic: bool
    error_type: str
    subject: str
    place: str
    line_id: str
    """Of the test and the message alone. It is the `id` where there is no subject and no place."""


def digest(*parts: str) -> str:
    return hashlib.blake2b("\0".join(parts).encode(errors="replace"), digest_size=8).hexdigest()


@lru_cache(maxsize=100_000)
def fingerprint_of(test: str, message: str, subject: str = "", place: str = "") -> Fingerprint:
    test, generic = mask_test(test), is_generic(message)
    masked, bland, message_traits = _describe(mask(message))
    owner = test if bland or generic else ""
    generic = not test and (generic or not masked)
    line_id = digest(test, masked)
    own_id = digest(test, masked, subject, place) if subject or place else line_id
    grouping = (digest(owner, masked), f"{owner} {message_traits}", generic)
    return Fingerprint(own_id, test, masked, *grouping, error_type_of(masked), subject, place, line_id)


@lru_cache(maxsize=100_000)
def _describe(masked: str) -> tuple[str, bool, str]:
    if outside := lies_outside(masked):
        # A full disk is one cause, whichever file was being written; so is a lost connection, whatever it carried.
        masked = _SUBJECT.sub("<id>", _NAMED_PATH.sub(r"\1", masked))
        return masked, False, outside + " " + traits(masked.replace("'", " "))
    return masked, is_bland(masked), traits(masked)
