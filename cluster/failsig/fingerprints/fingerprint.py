"""The fingerprint record."""

import hashlib
from functools import lru_cache
from typing import NamedTuple, Protocol

from failsig.fingerprints.masks import SEVERAL_PARAMETERS, mask, mask_test, parameters_of
from failsig.fingerprints.outside import lies_outside
from failsig.fingerprints.wording import is_bland, traits, without_packages
from failsig.logs import is_generic, without_scope
from failsig.logs.messages import error_type_of
from failsig.support.lazy_patterns import regex

VERSION = 3
"""Raise it when the same text would get another id or cause, and add a migration: each derives them again."""

_NAMED_PATH = regex(r"'?(<path>)/[^\s']*'?")
_SUBJECT = regex(
    r"(?<![\w/-])\w+(?:-\w+){0,8}-<n>[\w<>-]*|(?<=artifact )[\w.-]+:\S+"
    r"|(?:(?<=download )|(?<=fetch )|(?<=image ))'[^']*'"
)
_WHICH_PARAMETERS = regex(r" ?\d+ parameters [0-9a-f]{8}$")


class Fingerprint(NamedTuple):
    id: str
    test: str
    message: str
    cause: str
    """Equal for one distinctive error in any test; a bland error has one for each test and place."""
    traits: str
    """Fingerprints whose traits differ never share a signature."""
    generic: bool
    error_type: str
    subject: str
    place: str
    line_id: str
    """Of the test's own name and the message alone. It is the `id` where nothing more is known."""
    parameters: str


class Sighted(Protocol):
    """A fingerprint's parts, in whichever record holds them."""

    @property
    def test(self) -> str: ...
    @property
    def message(self) -> str: ...
    @property
    def cause(self) -> str: ...
    @property
    def error_type(self) -> str: ...
    @property
    def subject(self) -> str: ...
    @property
    def place(self) -> str: ...
    @property
    def line_id(self) -> str: ...


def digest(*parts: str) -> str:
    return hashlib.blake2b("\0".join(parts).encode(errors="replace"), digest_size=8).hexdigest()


@lru_cache(maxsize=100_000)
def fingerprint_of(test: str, message: str, subject: str = "", place: str = "") -> Fingerprint:
    parameters = parameters_of(test)
    test, bare_test, generic = mask_test(test), mask_test(without_scope(test)), is_generic(message)
    masked, outside = _without_incidentals(mask(message))
    bland = generic or is_bland(masked)
    line_id = digest(bare_test, masked)
    known_in_full = subject or place or parameters or test != bare_test
    own_id = digest(test + parameters, masked, subject, place) if known_in_full else line_id
    # A distinctive error is one cause in any test, and an outside fault is one whatever it hit.
    about = [] if outside else [part for part in (topic_of(subject), place if bland or not test else "") if part]
    in_test = test.removesuffix(SEVERAL_PARAMETERS) if bland else ""
    # pytest names the type of a failed assertion only in some of its styles.
    said = masked.removeprefix("AssertionError: ") if masked.startswith("AssertionError: assert ") else masked
    cause = digest(in_test, without_packages(said) if bland else said, *about)
    # With nothing but a bland message to go by, there are no grounds to join two tests, or without tests two files.
    in_file = place.partition(" < ")[0].rpartition(" ")[2] if bland and not test and not subject else ""
    hard_splits = f"{in_file if about else in_test} {traits(said)}"
    generic = not test and (generic or not masked)
    return Fingerprint(
        own_id, test, masked, cause, hard_splits, generic, error_type_of(masked), subject, place, line_id, parameters
    )


def topic_of(subject: str) -> str:
    """A subject without what only the gate tells apart: its values, and which of a test's parameters failed."""
    return mask(_WHICH_PARAMETERS.sub("", subject))


@lru_cache(maxsize=100_000)
def _without_incidentals(masked: str) -> tuple[str, bool]:
    """Also whether the cause lies outside the code."""
    if lies_outside(masked):
        # A full disk is one cause, whichever file was being written; so is a lost connection, whatever it carried.
        return _SUBJECT.sub("<id>", _NAMED_PATH.sub(r"\1", masked)), True
    return masked, False
