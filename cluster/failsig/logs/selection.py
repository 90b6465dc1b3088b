"""Makes one finding of a test's several reports, and decides which findings are failures, and in what order."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from failsig.logs.complaints import points_at_a_fault
from failsig.logs.findings import Finding, Kind, Role, Step
from failsig.logs.generic import is_consequence, is_wrapper
from failsig.logs.tallies import Sessions
from failsig.support.lazy_patterns import regex

_SCOPED = (Kind.TEST, Kind.RECOVERED, Kind.FAULT)
_NOT_A_WORD = regex(r"\W+")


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
    dropped = {finding for reports in by_key.values() if len(reports) > 1 for finding in _redundant(reports)}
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
    most = {(key, name): count for (key, name, _), count in reversed(reports.most_common())}
    for finding in tests:
        finding.attempts = max(finding.attempts, most[finding.key, finding.test.rpartition("::")[2]])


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
    if len(details) < len(summaries):
        # A cut log may lack the report of a teardown, whose line must then keep its own message.
        reported = "\n".join(detail.message for detail in details)
        summaries.sort(key=lambda summary: summary.message.removesuffix("...")[:_COMPARED_CHARS] not in reported)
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


MIN_SCORE = -1.5
"""Under this, a line says less than the exit code does."""
MIN_QUIET_SCORE = -0.5
"""The same for a line with no word of trouble, which misleads more if it is wrong."""
CONVINCING_SCORE = 0.0
"""Under this, a line that no parser knows is more often wrong than right."""
CLEAR_SCORE = 1.0
"""After the tests, what their runner and its wrappers still print seldom scores this high."""
MARGIN = 2.5
"""A compile or lint error this near the best finding of its step is a failure beside it."""

_DIAGNOSTICS = (Kind.COMPILE, Kind.LINT)
_CERTAIN = (Kind.TEST, Kind.FAULT, Kind.RUNNER)
_ABOUT_THE_TESTS = regex(r"(?i)\b(?:tests?|specs?|suite)\b(?![/\\])|test(?:s|ing)?:|pytest|surefire|failsafe")
_ONLY_WARNS = regex(r"(?i)warning|\bnote\b")
_COMPARED_CHARS = 40
_MASS_FAILURE = 8
_NUMBER = regex(r"\d+")


def select(findings: list[Finding], sessions: Sessions) -> list[Finding]:
    """Every distinct failure, likeliest cause first. `findings` are in the order of the log."""
    picked = [finding for finding in findings if finding.kind is Kind.PICKED]
    picked_lines = {finding.line_number for finding in picked}
    usable = [finding for finding in findings if finding.line_number not in picked_lines and _may_be_a_cause(finding)]
    by_step: dict[Step | None, list[Finding]] = defaultdict(list)
    causes = [finding for finding in usable if finding.test or not is_consequence(finding.message)]
    for finding in usable if all(map(is_guess, causes)) else causes:
        by_step[finding.step].append(finding)
    chosen = list(picked)
    for members in sorted(by_step.values(), key=_precedence):
        best = _best(members)
        if best.kind is Kind.LINE and best.score < MIN_SCORE:
            continue
        if not chosen or (_convinces(best) and not picked):
            chosen += _failures_of_step(members, best)
        elif best.step is None or best.step.failed:
            chosen += _certain(members) + _diagnostics(members, best)
    with_tests = dict.fromkeys(finding.step for finding in chosen if finding.kind is Kind.TEST)
    chosen += (finding for step in with_tests for finding in _beside_tests(by_step[step], sessions))
    return distinct(chosen) + _at_several_lines(chosen)


def _at_several_lines(chosen: list[Finding]) -> list[Finding]:
    """One more failure for a diagnostic that stands at several lines, so that trunk's one does not excuse three."""
    places: dict[tuple[str, str], dict[str, Finding]] = defaultdict(dict)
    for finding in chosen:
        if finding.kind in _DIAGNOSTICS:
            places[identity(finding)][finding.message] = finding
    return [replace([*own.values()][-1], subject=f"{len(own)} lines") for own in places.values() if len(own) > 1]


def _beside_tests(members: list[Finding], sessions: Sessions) -> list[Finding]:
    """The errors of a step that its failed tests cannot have printed."""
    tests = [finding for finding in members if finding.kind is Kind.TEST]
    said = "\n".join(finding.message for finding in tests)
    beside, clear = [], []
    for finding in members:
        line = finding.line_number
        if finding.kind in _CERTAIN or (finding.kind is not Kind.BUILD and sessions.hold(line)):
            continue
        # After the tests come a wrapper's own words for them, and reporters that repeat their errors.
        repeats = (
            finding.kind is not Kind.BUILD
            and line > tests[0].line_number
            and (
                finding.message[:_COMPARED_CHARS] in said
                or any(
                    test.test in finding.message or (test.message or "\n")[:_COMPARED_CHARS] in finding.message
                    for test in tests
                )
                or (finding.kind is Kind.LINE and _ABOUT_THE_TESTS.search(finding.message))
            )
        )
        commanded = not is_guess(finding) and sessions.lie_before_a_new_command(line)
        if (finding.outright or commanded) and not repeats:
            beside.append(finding)
        elif line > tests[-1].line_number and _is_clear(finding) and not repeats:
            clear.append(finding)
    return sorted(beside, key=lambda finding: -finding.score) or ([_best(clear)] if clear else [])


def _is_clear(finding: Finding) -> bool:
    """Whether a line reads as the error of a tool that ran after the tests, though it does not call itself one."""
    if finding.kind is not Kind.LINE or _ONLY_WARNS.search(finding.message):
        return False
    return finding.score >= CLEAR_SCORE or points_at_a_fault(finding.message)


def _convinces(best: Finding) -> bool:
    return best.step is not None and best.step.failed and best.score >= CONVINCING_SCORE and not best.quiet


def _precedence(members: list[Finding]) -> tuple[bool, float]:
    """Failed steps in the order in which they ran, since the first may have caused the rest; then the others."""
    best = _best(members)
    return (False, best.line_number) if _convinces(best) else (True, -best.score)


def is_guess(finding: Finding) -> bool:
    return finding.kind is Kind.LINE and (finding.quiet or finding.score < CONVINCING_SCORE)


def _best(findings: Iterable[Finding]) -> Finding:
    return max(findings, key=lambda finding: finding.score)


def _may_be_a_cause(finding: Finding) -> bool:
    if finding.kind is Kind.LINE:
        return finding.score >= (MIN_QUIET_SCORE if finding.quiet else MIN_SCORE) or finding.outright
    return finding.kind not in (Kind.RECOVERED, Kind.SUITE) and (bool(finding.test) or not is_wrapper(finding.message))


def _diagnostics(members: list[Finding], best: Finding) -> list[Finding]:
    found = [finding for finding in members if finding.kind in _DIAGNOSTICS]
    if not found or _best(found).score < max(best.score - MARGIN, min(best.score, CONVINCING_SCORE)):
        return []
    # Parallel compilers report files in any order, but each file's errors in one.
    return sorted(found, key=lambda finding: (finding.kind is Kind.LINT, finding.file))


def _certain(members: list[Finding]) -> list[Finding]:
    return [finding for finding in members if finding.kind in _CERTAIN or finding.fatal]


def _in_stable_order(tests: list[Finding]) -> list[Finding]:
    """One test for each error, in the order of the log, then the rest."""
    by_error: dict[str, list[Finding]] = defaultdict(list)
    for finding in sorted(tests, key=lambda finding: finding.role is Role.MENTION):
        by_error[_NUMBER.sub("", finding.message)].append(finding)
    groups = list(by_error.values())
    for group in groups:
        # When one error fails many tests, which of them ran first is chance.
        if len(group) >= _MASS_FAILURE:
            group.sort(key=lambda finding: finding.test)
    return [group[0] for group in groups] + [finding for group in groups for finding in group[1:]]


def _failures_of_step(members: list[Finding], best: Finding) -> list[Finding]:
    certain = _in_stable_order(_certain(members))
    diagnostics = _diagnostics(members, best)
    if best.kind in _DIAGNOSTICS:
        return diagnostics + certain
    if best.kind in _CERTAIN:
        first = Kind.TEST if best.kind is Kind.FAULT else best.kind
        return sorted(certain, key=lambda finding: finding.kind is not first) + diagnostics
    if any(finding.kind is Kind.TEST for finding in certain) and best.kind is not Kind.BUILD:
        # Beside failed tests, a stray error is nearly always their own output.
        return certain + diagnostics
    sums_up = (
        diagnostics
        and diagnostics[0].line_number < best.line_number
        and (best.kind is Kind.BUILD or diagnostics[0].kind is Kind.COMPILE)
    )
    if sums_up or any(best.message[-40:] in finding.message for finding in certain):
        return certain + diagnostics
    return [best, *certain, *diagnostics]


def distinct(findings: list[Finding]) -> list[Finding]:
    """Errors that differ only in their numbers are one. A test or an error alone adds nothing to the two together."""
    explained = [finding for finding in findings if finding.test and finding.message]
    parts = {part for finding in explained for part in ((finding.full_test, ""), ("", finding.message))}
    faults = {finding.message: finding for finding in findings if finding.kind is Kind.FAULT}
    kept: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        # Go reports a compile error, and then that its package could not be built.
        fullest = faults.get(finding.message, finding) if finding.kind in _DIAGNOSTICS else finding
        if (finding.full_test, finding.message) not in parts:
            kept.setdefault(identity(fullest), fullest)
    return list(kept.values())


def identity(finding: Finding) -> tuple[str, str]:
    blurred = finding.kind in _DIAGNOSTICS or finding.test
    return finding.full_test, _NUMBER.sub("", finding.message) if blurred else finding.message
