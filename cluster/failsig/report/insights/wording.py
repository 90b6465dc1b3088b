"""A signature's template and title."""

from __future__ import annotations

import re
from collections.abc import Sequence

from failsig.fingerprints.masks import PLACEHOLDER, SEVERAL_PARAMETERS, in_common, mask_all_but
from failsig.fingerprints.wording import is_bland
from failsig.history.jobs import FailureSummary
from failsig.report.scores.escaping import shorten
from failsig.signatures.helpers import caller_of, telling_frame
from failsig.signatures.members import Member
from failsig.signatures.words import PACKAGE as PACKAGE

VARYING = re.compile(rf"<\*>|{PLACEHOLDER.pattern}")
_MESSAGES_COMPARED = 12
_LONGEST_PART = 140
_LONGEST_TEST = 80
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
    """The error, after the test if there is only one. An error that any test could have gets its place or its tests."""
    first = members[0]
    # Two bland errors are two assertions, of which the commoner says more. More are one whose values vary.
    if first.message and is_bland(first.message) and len({own.message for own in members}) <= 2:
        template = first.message
    bland = is_bland(first.message) or is_bland(template.replace("<*>", ""))
    alike = [own for own in members if own.message == template]
    literals = map(_with_steady_numbers, alike)
    error = PACKAGE.sub("", in_common(literals, template)[: 3 * _LONGEST_PART])
    tests = list(dict.fromkeys(_short_test(own.test) for own in members if own.test))
    if len(tests) < 2 or not error:
        where, more = tests[0] if tests else _place(first) if bland else "", ""
    else:
        where, more = _place(first) or tests[0], f" (in {len(tests):,} tests)"
        where = where if bland or caller_of(first) else ""
    # A runner's timeout often names the test itself.
    parts = ["" if f"{where}(" in error else where, error]
    return (": ".join(_cut(part, _LONGEST_PART) for part in parts if part) or "(no text)") + more


def _with_steady_numbers(failure: Member | FailureSummary) -> str:
    if isinstance(failure, Member) and failure.steady_numbers:
        return mask_all_but(failure.example_message, failure.steady_numbers.split())
    return failure.message


def _place(failure: Member | FailureSummary) -> str:
    """The function alone, where the frame names one."""
    return (caller_of(failure) or telling_frame(failure.place)).partition(" (")[0]


def _short_test(test: str) -> str:
    test = _TEST_FOLDER.sub("", PACKAGE.sub("", test.removesuffix(SEVERAL_PARAMETERS)))
    if len(test) > _LONGEST_TEST:
        # Its last part says most: the case, not the class or the suite.
        start = _TEST_SEPARATOR.search(test, len(test) - _LONGEST_TEST)
        test = test[start.end() :] if start else shorten(test, _LONGEST_TEST)
    return test


def _cut(text: str, length: int) -> str:
    """Between words, so that no placeholder is left in halves."""
    if len(text) <= length:
        return text
    end = text.rfind(" ", length - 30, length)
    return text[: end if end > 0 else length - 1] + "…"
