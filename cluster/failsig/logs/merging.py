"""Makes one finding of a test's several reports, and tells which tests passed on retry."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict

from failsig.logs.findings import Finding, Kind, Role

_SCOPED = (Kind.TEST, Kind.RECOVERED, Kind.FAULT)
_NOT_A_WORD = re.compile(r"\W+")


def open_suites(findings: list[Finding]) -> None:
    """Gives a suite's name to the tests in it. One that holds no failure becomes a failure itself."""
    ordered = sorted(findings, key=lambda finding: finding.index)
    indices = [finding.index for finding in ordered]
    # Inner suites first, so that one which becomes a failure explains those around it.
    for suite in sorted((f for f in ordered if f.kind is Kind.SUITE), key=lambda suite: len(suite.body or ())):
        body = suite.body or range(0)
        inside = [
            f for f in ordered[bisect_left(indices, body.start) : bisect_left(indices, body.stop)] if f is not suite
        ]
        failures = [f for f in inside if f.kind in (Kind.TEST, Kind.FAULT) and not f.passed_on_retry]
        for test in (finding for finding in inside if finding.test and finding.kind in _SCOPED):
            test.scope = test.scope or suite.scope
        if not failures:
            suite.kind = Kind.TEST if suite.tallied or not suite.scope else Kind.NOISE
            causes = (
                f
                for f in sorted(inside, key=lambda f: (f.kind is Kind.LINE, not f.outright))
                if f.message and not f.quiet
            )
            if not suite.message and (cause := next(causes, None)):
                suite.message, suite.excerpt, suite.source_line = cause.message, cause.excerpt, cause.source_line


def merge_test_reports(findings: list[Finding]) -> list[Finding]:
    """Marks the tests that passed on retry, and drops the reports that repeat a fuller one. Order is kept."""
    _mark_retried(findings)
    _count_attempts(findings)
    by_key: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.key:
            by_key[finding.key].append(finding)
    dropped = {finding for reports in by_key.values() for finding in _redundant(reports)}
    if retried := [finding for finding in findings if finding.passed_on_retry and not finding.key]:
        # A runner that prints an attempt as it fails names the test by its last words alone.
        failed = (
            "\n".join(_words(f.full_test) for f in findings if f.kind is Kind.TEST and not f.passed_on_retry) + "\n"
        )
        dropped.update(attempt for attempt in retried if f"{_words(attempt.full_test)}\n" in failed)
    return [finding for finding in findings if finding not in dropped]


def _count_attempts(findings: list[Finding]) -> None:
    """A runner reports each attempt in the same role. Whether it made several is for the account to say."""
    tests = [finding for finding in findings if finding.kind is Kind.TEST]
    reports = Counter((finding.key, finding.test.rpartition("::")[2], finding.role) for finding in tests)
    for finding in tests:
        own = (reports[finding.key, finding.test.rpartition("::")[2], role] for role in Role)
        finding.attempts = max(finding.attempts, *own)


def _words(test: str) -> str:
    return " " + _NOT_A_WORD.sub(" ", test).strip()


def _mark_retried(findings: list[Finding]) -> None:
    """The runner's last word on a test counts: one that is reported as failed after its pass has failed."""
    passed: dict[str, bool] = {}
    for finding in reversed(findings) if any(finding.kind is Kind.RECOVERED for finding in findings) else ():
        if finding.kind is Kind.RECOVERED:
            passed.setdefault(finding.full_test, True)
        elif finding.kind is Kind.TEST and not finding.passed_on_retry:
            names = (finding.full_test, finding.key, finding.scope)
            finding.passed_on_retry = passed.setdefault(
                finding.full_test, any(passed.get(name) for name in names if name)
            )


def _redundant(reports: list[Finding]) -> list[Finding]:
    failed = [report for report in reports if not report.passed_on_retry]
    retried = [report for report in reports if report.passed_on_retry]
    names = {report.full_test for report in failed if report.kind is Kind.TEST}
    attempts = [report for report in retried if report.full_test in names or (names and report.test == report.key)]
    return (
        attempts
        + _repeats(failed)
        + _repeats([r for r in reports if r.kind is Kind.SUITE or (r.passed_on_retry and r not in attempts)])
    )


def _repeats(reports: list[Finding]) -> list[Finding]:
    details, mentions, summaries = ([report for report in reports if report.role is role] for role in Role)
    for summary, detail in zip(summaries, details, strict=False):
        # The summary's own message is cut to the terminal's width.
        summary.message = detail.message or summary.message
        summary.score = max(summary.score, detail.score)
        summary.excerpt = detail.excerpt
    if summaries:
        return details[: len(summaries)] + mentions
    if not details:
        return []
    for detail in details if mentions else ():
        if detail.kind is Kind.EXCEPTION or (detail.kind is Kind.TEST and detail.test == detail.key):
            detail.kind, detail.test, detail.scope = Kind.TEST, mentions[0].test, detail.scope or mentions[0].scope
    return mentions
