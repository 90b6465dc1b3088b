"""Folds jobs that failed alike into one problem, for the formats that people read."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from failsig.records import Link, ScoredFailure, ScoredJob, Scores, Verdict
from failsig.report.scores.escaping import shorten
from failsig.support.lazy_patterns import regex
from failsig.support.plurals import counted

INCOMPLETE = "Part of the input was cut off or unreadable, so a failure may be missing."

_VERDICT_ORDER = (Verdict.REAL, Verdict.UNSURE, Verdict.FLAKY, Verdict.BROKEN_TRUNK, Verdict.UNSTABLE)
_MAX_LINE = 300
_MAX_REASON = 500
_MAX_REASONS = 4
_MAX_LINKS = 4
_MAX_OTHERS = 5
_LONGEST_TEST = 70
_FEWEST_TO_SHARE = 3
_CONFLICT_MARKER = regex(r"^(?:E| *\d+ *\|)?\s*(?:<{7}|>{7})(?: \S.*)?$", re.MULTILINE)
_FILE_AND_LINE = regex(r"""([\w./\\-]+\.\w+)(?:", line |:\[?|\()(\d+)""")


class OtherFailures(NamedTuple):
    """Failures beside the one that decided, which have one verdict for the same reasons."""

    verdict: Verdict
    lines: list[str]
    reasons: list[str]
    """Those that were not given before."""


@dataclass(frozen=True)
class Group:
    """Jobs with one verdict and one cause. Its texts are short, but not escaped."""

    jobs: tuple[ScoredJob, ...]
    failure: ScoredFailure | None

    @property
    def verdict(self) -> Verdict:
        return self.jobs[0].verdict

    @property
    def blocking(self) -> bool:
        return self.jobs[0].blocking

    @property
    def line(self) -> str:
        return _line(self.failure) if self.failure else ""

    @property
    def conflict(self) -> str:
        """A compiler calls a conflict's marker a syntax error, and may keep the place out of its message."""
        tail = self.failure.tail if self.failure else ""
        if not (marker := _CONFLICT_MARKER.search(tail)):
            return ""
        places = _FILE_AND_LINE.findall(tail[: marker.start()][-_MAX_LINE:])
        return "A merge conflict's marker is left in " + ("{}, line {}.".format(*places[-1]) if places else "the code.")

    @property
    def title(self) -> str:
        """What the signature is called, where that adds to the line."""
        if self.failure is None or self.failure.title.rstrip("….") in self.failure.text:
            return ""
        return shorten(self.failure.title, _MAX_LINE)

    @property
    def ticket(self) -> str:
        return shorten(self.failure.ticket, _MAX_LINE) if self.failure else ""

    @property
    def origin(self) -> str:
        if self.failure is None:
            return "no failure text"
        if self.failure.generic:
            return "this line names no cause"
        return f"signature {self.failure.signature}" if self.failure.signature else "new"

    @property
    def reasons(self) -> list[str]:
        distinct = dict.fromkeys(reason for job in self.jobs for reason in job.reasons)
        return [shorten(reason, _MAX_REASON) for reason in distinct][: max(_MAX_REASONS, len(self.jobs[0].reasons))]

    @property
    def links(self) -> list[Link]:
        distinct = {link.url: link for job in self.jobs for link in job.links}
        return [Link(shorten(link.text, _MAX_LINE), link.url) for link in distinct.values()][:_MAX_LINKS]

    def others(self) -> tuple[list[OtherFailures], int]:
        """What else went wrong in these jobs, worst first, and how many more failures there are."""
        by_cause = {_cause(failure): failure for job in self.jobs for failure in job.failures if not failure.generic}
        by_cause.pop(_cause(self.failure), None)
        failures = sorted(by_cause.values(), key=lambda own: (not own.blocking, _VERDICT_ORDER.index(own.verdict)))
        said = {reason for job in self.jobs for reason in job.reasons}
        alike: dict[tuple[Verdict, tuple[str, ...]], OtherFailures] = {}
        for failure in failures[:_MAX_OTHERS]:
            new = [shorten(reason, _MAX_REASON) for reason in failure.reasons if reason not in said]
            said.update(failure.reasons)
            own = alike.setdefault((failure.verdict, failure.reasons), OtherFailures(failure.verdict, [], new))
            own.lines.append(_line(failure))
        return list(alike.values()), len(failures[_MAX_OTHERS:])


def group_jobs(jobs: Iterable[ScoredJob]) -> list[Group]:
    """Blocking groups come first, then by verdict, then the largest."""
    members: defaultdict[tuple[bool, Verdict, str], list[ScoredJob]] = defaultdict(list)
    for job in sorted(jobs, key=lambda scored: (scored.job.name, str(scored.job.id))):
        members[job.blocking, job.verdict, _cause(_deciding_failure(job))].append(job)
    groups = [Group(tuple(alike), _deciding_failure(alike[0])) for alike in members.values()]
    return sorted(groups, key=lambda group: (not group.blocking, _VERDICT_ORDER.index(group.verdict), -len(group.jobs)))


def shared_reasons(groups: Sequence[Group]) -> list[str]:
    """What holds for each of several groups is said once."""
    if len(groups) < _FEWEST_TO_SHARE:
        return []
    return [reason for reason in groups[0].reasons if all(reason in group.reasons for group in groups)]


def headline(scores: Scores) -> str:
    """One sentence that holds no untrusted text."""
    total = len(scores.jobs)
    blocking = [job for job in scores.jobs if job.blocking]
    if blocking:
        verb = "blocks" if len(blocking) == 1 else "block"
        return (
            f"{len(blocking)} of {counted(total, 'failed job')} {verb}: {counted(len(group_jobs(blocking)), 'problem')}"
        )
    if not scores.complete:
        return "Blocked: the input is incomplete"
    return f"Nothing blocks: {counted(total, 'failed job')} excused" if total else "No failed jobs"


def warnings_of(scores: Scores) -> list[str]:
    warnings = [shorten(warning, _MAX_REASON) for warning in dict.fromkeys(scores.warnings)]
    return warnings if scores.complete else [INCOMPLETE, *warnings]


def spans_pull_requests(scores: Scores) -> bool:
    return len({scored.job.pr_number for scored in scores.jobs}) > 1


def job_label(scored: ScoredJob, with_pull_request: bool = False) -> str:
    name = shorten(scored.job.name, _MAX_LINE)
    return f"PR {scored.job.pr_number}: {name}" if with_pull_request and scored.job.pr_number else name


def _line(failure: ScoredFailure) -> str:
    """A long name gives way to the error. Its last parts say most."""
    test = failure.test
    if len(test) <= _LONGEST_TEST:
        return shorten(failure.text, _MAX_LINE)
    starts = [part.end() for part in re.finditer(r"::|/|\.(?!\w{1,3}\b)| [>›] ", test.partition("[")[0])]
    start = next((at for at in starts if len(test) - at < _LONGEST_TEST), starts[-1] if starts else 0)
    return shorten(failure.text.replace(test[:start], "…", 1) if start else failure.text, _MAX_LINE)


def _deciding_failure(job: ScoredJob) -> ScoredFailure | None:
    """A job that blocks is shown by the failure that blocks, not by a flaky one before it."""
    return min(job.failures, key=lambda failure: (failure.verdict != job.verdict, failure.generic), default=None)


def _cause(failure: ScoredFailure | None) -> str:
    return (failure.signature or failure.fingerprint) if failure else ""
