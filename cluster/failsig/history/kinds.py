"""What sort of thing a failure is, by its message alone. That decides what history can prove about it."""

from __future__ import annotations

import math
import re
from enum import Enum, auto
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import orjson

from failsig.fingerprints import lies_outside, lies_outside_test
from failsig.history.jobs import FailureSummary
from failsig.support.shipped import MODELS

SURE = {"outside": 0.6, "mistake": 0.8}
"""Calling a failure a mistake blames its author, so that asks for more."""
_FILLER_TEXT = "a an and are at be by for from in is it of on or the this to was with you your"
_FILLERS = frozenset(_FILLER_TEXT.split())
_TOKEN = re.compile(r"<\w+>(?::<n>)?|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[=!]=")
_QUOTED = re.compile(r"(?<!\w)'[^']*'")
# These two patterns can only keep a block, so they need not be complete.
_POLICY = re.compile(
    r"\b(?:(?:pull|merge) requests?|(?-i:[PM]Rs?|CLA|DCO|WIP)|label(?:s|l?ed)?|approv(?:als?|ed?)|review(?:s|ers?|ed)?"
    r"|maintainers?|code ?owners?|sign(?:ed)?.off|contributor|change ?log|release notes?|milestone|draft|jira|ticket"
    r"|linked issue|commit messages?|(?:code|merge|release) freeze|ok.to.test"
    r"|(?:title|description|name|changes) (?:must|should))\b",
    re.IGNORECASE,
)
# Something that runs other things is said to have failed, and the line ends without a reason.
_ANNOUNCES = re.compile(
    r"\b(?:tests?|specs?|suites?|checks?|runs?|jobs?|steps?|stages?|builds?|scripts?|commands?|tasks?|execution)\b"
    r"(?:(?!: ).)*\b(?:fail(?:ed|ures?|ing)?|did ?n.t (?:pass|succeed)|unsuccessful|non-?zero)\b(?!.*: \D)"
    r"|\bcalledprocesserror\b|\bor other error\b|\bwent wrong\W*$"
    r"|\b(?:ended|finished|completed) with (?:<n> )?(?:error|problem|failure)s?\W*$",
    re.IGNORECASE,
)


class Kind(Enum):
    """The store keeps each fingerprint's, so a change to these or to their model needs a migration."""

    OUTSIDE = auto()
    """A fault of the network, a service, the disk or the machine."""
    ERROR = auto()
    """It has a test, a type, a subject or a place to be known by."""
    MISTAKE = auto()
    """A compile error, a lint error or the like, which many authors make alike."""
    POLICY = auto()
    """A check on the change's labels, approvals or description. It passes once a person has acted."""
    WRAPPER = auto()
    """It says that something failed, and reads the same whatever that was."""
    REMARK = auto()
    """Any other line. It may be a wrapper or a policy in words that failsig does not know."""

    @property
    def can_be_evidence(self) -> bool:
        return self in (Kind.OUTSIDE, Kind.ERROR)


class Wording(NamedTuple):
    """What a message reads like, as chances that add up to 1. models/starter.md describes the model."""

    outside: float
    timing: float
    setup: float
    """A tool, a file or a permission is missing, which may be the machine's fault or the change's."""
    logic: float
    mistake: float


def kind_of(failure: FailureSummary) -> Kind:
    if failure.generic:
        return Kind.WRAPPER
    if failure.kind:
        return Kind(failure.kind)
    # A link in a sentence tells where to look, not what failed.
    subject = "" if "<url>" in failure.message else failure.subject
    known_by = subject or failure.place or failure.error_type not in ("", "Error")
    return _kind_of(failure.message, bool(failure.test), bool(known_by))


@lru_cache(maxsize=100_000)
def wording_of(message: str, in_test: bool) -> Wording:
    """Of a masked message. The test's name is left out: its words are no grounds for anything."""
    weights, tokens = _weights(), tokens_of(message, in_test)
    known = [weights[token] for token in tokens if token in weights]
    scale = 1 / math.sqrt(len(tokens) or 1)
    odds = [math.exp(scale * sum(own)) for own in zip(Wording(0, 0, 0, 0, 0), *known, strict=True)]
    return Wording(*(own / sum(odds) for own in odds))


def tokens_of(message: str, in_test: bool) -> set[str]:
    """Words and pairs of words. What is quoted is a name or a value, and mostly says nothing of the fault."""
    words = [word.lower() for word in _TOKEN.findall(_QUOTED.sub(" <quoted> ", message))]
    masked_as_outside = (lies_outside_test if in_test else lies_outside)(message)
    return {*words, *map(" ".join, pairwise(words)), *["<outside>"] * bool(masked_as_outside)} - _FILLERS


@lru_cache(maxsize=100_000)
def _kind_of(message: str, in_test: bool, known_by_more: bool) -> Kind:
    wording = wording_of(message, in_test)
    if wording.outside >= SURE["outside"]:
        return Kind.OUTSIDE
    if not in_test and _POLICY.search(message):
        return Kind.POLICY
    if wording.mistake >= SURE["mistake"]:
        return Kind.MISTAKE
    if not in_test and _ANNOUNCES.search(message):
        return Kind.WRAPPER
    return Kind.ERROR if in_test or known_by_more else Kind.REMARK


@cache
def _weights() -> dict[str, list[float]]:
    """By token, in the order of `Wording`'s fields."""
    return dict(orjson.loads((MODELS / "wording.json").read_bytes()))
