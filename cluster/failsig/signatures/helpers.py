"""A shared helper, such as a function that waits, fails in the same words for every caller. The caller is the cause."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import TypeVar

from failsig.fingerprints import Fingerprint, Sighted, digest, lies_outside, topic_of
from failsig.fingerprints.wording import is_bland, names_in, telling_words, traits
from failsig.signatures.members import Member
from failsig.signatures.words import words_of

_FEWEST_FILES = 3
_BY_CALLER = "caller:"
_FRAMES = re.compile(r"(?P<first>(?:\S*\.)?(?P<function>[^.(]*) \((?P<file>[^()]*)\)) < (?P<caller>.*?(?P<from>\S+))$")
_TEST_SUPPORT = re.compile(r"test|spec|fixture|helper|support|util", re.IGNORECASE)

Own = TypeVar("Own", Fingerprint, Member)


def learn_helpers(members: Iterable[Member]) -> set[str]:
    """The frames that raised one vague error for callers in several files."""
    files = defaultdict(set)
    for member in members:
        if frames := _from_a_likely_helper(member):
            files[frames["first"], member.message].add(frames["from"])
    return {frame for (frame, _), own in files.items() if len(own) >= _FEWEST_FILES}


def by_caller(own: Own, helpers: Collection[str]) -> Own:
    """What a helper raised is one cause for each caller, in whichever test."""
    if own.place.partition(" < ")[0] not in helpers or not (frames := _from_a_likely_helper(own)):
        return own
    cause = _BY_CALLER + digest(own.message, topic_of(own.subject), frames["caller"])
    return own._replace(cause=cause, traits=f"{frames['caller']} {traits(own.message)}")


def caller_of(own: Sighted) -> str:
    """Empty unless a helper raised it."""
    return own.place.partition(" < ")[2] if own.cause.startswith(_BY_CALLER) else ""


def telling_frame(place: str) -> str:
    """Its first frame, or that one's caller if it is a helper as nameless as `Utils.attempt`."""
    frames = _FRAMES.match(place)
    shared = frames and _TEST_SUPPORT.search(frames["file"]) and frames["file"] not in frames["from"]
    return frames["caller"] if frames and shared and not _is_named(frames) else place.partition(" < ")[0]


def _is_named(frames: re.Match[str]) -> bool:
    return len(telling_words(" ".join(words_of(frames["function"])))) > bool(_TEST_SUPPORT.search(frames["file"]))


def _from_a_likely_helper(own: Sighted) -> re.Match[str] | None:
    """A pool that runs dry has many callers too, and is one cause. But its name and its error say what it is."""
    if not (frames := _FRAMES.match(own.place)) or lies_outside(own.message):
        return None
    vague = is_bland(own.message) or (len(telling_words(own.message)) < 4 and not names_in(own.message))
    return frames if vague and not _is_named(frames) else None
