"""A signature's template and title."""

from __future__ import annotations

import re
from collections.abc import Sequence

from failsig.fingerprints.masks import PLACEHOLDER
from failsig.history.jobs import FailureSummary
from failsig.report.scores.escaping import shorten
from failsig.signatures.members import Member

VARYING = re.compile(rf"<\*>|{PLACEHOLDER.pattern}")
_MESSAGES_COMPARED = 12
_LONGEST_TITLE = 160
_LONGEST_TEST = 80
PACKAGE = re.compile(r"(?<![\w./-])(?:[a-z][a-z0-9_]*\.){2,}(?=[A-Z])")
_TEST_FOLDER = re.compile(r"^(?:[\w.-]+/)+(?=[\w.-]+::)")
_TEST_SEPARATOR = re.compile(r"(?:::|[./](?!\w{1,3}::)| [>›] )(?=[^\s()]{8})")


def template_of(members: Sequence[Member]) -> str:
    """`members` come commonest first. Words of the first that another lacks become `<*>`."""
    messages = list(dict.fromkeys(member.message for member in members if member.message))[:_MESSAGES_COMPARED]
    if len(messages) < 2:
        return messages[0] if messages else ""
    words = messages[0].split()
    shared = set(words).intersection(*(message.split() for message in messages[1:]))
    # A reviewer can merge errors that have no word in common, and a row of marks would say nothing.
    if 2 * sum(word in shared for word in words) < len(words):
        return messages[0]
    # The first word is mostly the error's type, without which the rest says little.
    shared.add(words[0])
    return re.sub(r"<\*>(?: <\*>)+", "<*>", " ".join(word if word in shared else "<*>" for word in words))


def title_of(template: str, members: Sequence[Member | FailureSummary]) -> str:
    """The test, if there is only one, and the error, both without their packages."""
    error = PACKAGE.sub("", template[: 3 * _LONGEST_TITLE])
    tests = {member.test for member in members}
    if len(tests) > 1 and error:
        named = len(tests - {""})
        return _cut(error, _LONGEST_TITLE) + (f" (in {named:,} tests)" if named > 1 else "")
    test = _TEST_FOLDER.sub("", PACKAGE.sub("", members[0].test))
    if len(test) > _LONGEST_TEST:
        # Its last part says most: the case, not the class or the suite.
        start = _TEST_SEPARATOR.search(test, len(test) - _LONGEST_TEST)
        test = test[start.end() :] if start else shorten(test, _LONGEST_TEST)
    return _cut(f"{test}: {error}" if test and error else test or error or "(no text)", _LONGEST_TITLE)


def _cut(text: str, length: int) -> str:
    """Between words, so that no placeholder is left in halves."""
    if len(text) <= length:
        return text
    end = text.rfind(" ", length - 30, length)
    return text[: end if end > 0 else length - 1] + "…"
