"""What sort of thing a failure is, by its words alone. That decides what history can prove about it."""

from __future__ import annotations

import re
from enum import Enum, auto
from functools import lru_cache

from failsig.fingerprints import lies_outside, lies_outside_test
from failsig.history.timeline import Identity

# A compiler's, a linter's or an interpreter's word on the source. It is the same on every run.
_IN_THE_SOURCE = re.compile(
    r"\b(?:syntax|name|import|modulenotfound|indentation|reference|unboundlocal)error\b"
    r"|\berror(?:\[e\d+\]| (?:ts|cs?)\d+)"
    r"|cannot find symbol|undefined reference|not declared in this scope|merge conflict|automatic merge failed"
    r"|tomatch\w*snapshot|snapshots? (?:does not|doesn't|do not) match|would (?:be )?reformat"
    r"|(?:is|are) (?:out of date|not up.to.date)|\bregenerat"
)
_TOOLS = (
    r"(?:es|py|cpp|swift|kt|type)?lint(?:s|er|ing)?|flake8|pep8|pycodestyle|mypy|ruff|clippy|rubocop|prettier|gofmt"
    r"|rustfmt|checkstyle|spotless|(?:spot|find)bugs|codespell|licen[sc]es?|formatting"
)
_CHECKS_THE_SOURCE = re.compile(rf"(?<![a-z])(?:{_TOOLS}|golden|up.?to.?date|changelog)(?![a-z])")
_KEPT_IN_STEP = re.compile(
    r"migration|schema|openapi|swagger|translat|i18n|locale|architect|layering|convention|undocumented|docstring"
    r"|generated|manifest|lock.?file|baseline|quer(?:y.?count|ies)|differs from|forg[eo]t|\brun '?(?:make|npm|\./)",
    re.IGNORECASE,
)
_TIMING = re.compile(r"time[ds]?.?out|deadline|\brace\b|deadlock|concurrent|interrupted|eventually|within", re.I)
_PATH = re.compile(r"<path>\S*")
_DIAGNOSTIC = re.compile(r"(?:\S+ )?\S+\.\w{1,5}:<n>")
_AT_RUN_TIME = re.compile(r"runtime error|assert|check failed|panic|sanitizer|exception")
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


class Nature(Enum):
    OUTSIDE = auto()
    """A fault of the network, a service, the disk or the machine."""
    TEST = auto()
    ERROR = auto()
    """It is in no test, but has a type, a subject or a place to be known by."""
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
        return self in (Nature.OUTSIDE, Nature.TEST, Nature.ERROR)


def checks_the_source(name: str) -> bool:
    """Whether a test, a job or a message is named after a linter, a formatter or the like."""
    return _CHECKS_THE_SOURCE.search(name.lower()) is not None


def may_be_a_slip(failure: Identity) -> bool:
    """Whether it is a test that holds the source against something that authors forget to bring along."""
    return not is_about_timing(failure) and _KEPT_IN_STEP.search(f"{failure.test} {failure.message}") is not None


def is_about_timing(failure: Identity) -> bool:
    return _TIMING.search(failure.message) is not None


def outside_fault(failure: Identity) -> str:
    """Its kind, such as `network`, or an empty string."""
    return (lies_outside_test if failure.test else lies_outside)(failure.message)


@lru_cache(maxsize=100_000)
def nature_of(failure: Identity) -> Nature:
    message = failure.message.lower()
    if failure.generic:
        return Nature.WRAPPER
    if outside_fault(failure):
        return Nature.OUTSIDE
    if _IN_THE_SOURCE.search(message) or checks_the_source(failure.test or _PATH.sub("", message)):
        return Nature.MISTAKE
    if failure.test:
        return Nature.TEST
    if _DIAGNOSTIC.match(message) and not _AT_RUN_TIME.search(message):
        return Nature.MISTAKE
    if _POLICY.search(failure.message):
        return Nature.POLICY
    if _ANNOUNCES.search(message):
        return Nature.WRAPPER
    # A link in a sentence tells where to look, not what failed.
    subject = "" if "<url>" in message else failure.subject
    known_by = subject or failure.place or failure.error_type not in ("", "Error")
    return Nature.ERROR if known_by else Nature.REMARK
