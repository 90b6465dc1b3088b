"""What the trials showed: as a job's record, as verdicts, and in words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from failsig.logs import failures_from_test, redact
from failsig.records import Account, Failure, Job, ScoredFailure, ScoredJob, Verdict
from failsig.settings import Patterns
from failsig.support.plurals import counted
from failsig.trials.attempts import Attempt
from failsig.trials.deciding import Trials
from failsig.trials.tried_test import TriedTest

_WORST_FIRST = (Verdict.REAL, Verdict.UNSURE, Verdict.BROKEN_TRUNK, Verdict.UNSTABLE, Verdict.FLAKY)


class Report(NamedTuple):
    status: int
    job: Job
    scored: ScoredJob | None
    lines: Sequence[str] = ()


def failed_job(job: Job, attempt: Attempt, *, may_do_more: bool) -> Job:
    """One run, as the gate would judge it by itself."""
    account = attempt.account
    if attempt.other_error:
        account = replace(account, left_over=tuple(dict.fromkeys([*account.left_over, attempt.other_error])))
    if may_do_more and not account.unfinished:
        account = replace(account, unfinished="failsig cannot tell what else this command would have run")
    failures = tuple(
        dict.fromkeys([*(own for failures in attempt.failed.values() for own in failures), *attempt.retried])
    )
    conclusion = "success" if attempt.passed else "failure"
    return replace(
        job, conclusion=conclusion, time=attempt.started, completed_at=attempt.ended, failures=failures, account=account
    )


def report_of(job: Job, trials: Trials, patterns: Patterns) -> Report:
    first, last = trials.whole_runs[0], trials.whole_runs[-1]
    status = 0 if trials.passes else first.ending.status or 1
    failures = [failure for test in trials.tests for failure in _failures(test, patterns)]
    job = replace(
        failed_job(job, last, may_do_more=False),
        time=first.started,
        passed_test_names=tuple(redact(test, patterns) for test in last.passed_tests),
        skipped_test_names=tuple(redact(test, patterns) for test in last.skipped),
        trials=tuple(trial for test in trials.tests for trial in test.trials(_name(test, patterns)) if test.id),
        let_through=not status and not first.passed,
    )
    if gate := trials.by_the_gate:
        return Report(status, job, replace(gate, job=job), gate.reasons)
    failures += [own for attempt in trials.whole_runs for own in attempt.retried]
    passed = last.passed and not status and all(failure.passed_on_retry for failure in failures)
    job = replace(
        job, conclusion="success" if passed else "failure", failures=tuple(dict.fromkeys(failures)) or job.failures
    )
    if not passed and last.passed:
        # The tally of the run that passed does not account for what still stands.
        standing = len({failure.test for failure in failures if not failure.passed_on_retry})
        job = replace(job, account=replace(last.account, failed_tests=standing, picked_tests=standing))
    lines = list(_lines(trials, patterns))
    scored = tuple(own for test in trials.tests for own in _scored(test, patterns))
    if not scored and not status:
        return Report(status, job, None, lines)
    verdicts = {own.verdict for own in scored if own.blocking or not status} or {Verdict.UNSURE}
    verdict = next(own for own in _WORST_FIRST if own in verdicts)
    p_flaky = min((own.p_flaky for own in scored), default=0.0)
    return Report(status, job, ScoredJob(job, verdict, bool(status), p_flaky, scored, tuple(lines)), lines)


def joined(job: Job, wrapper: Attempt, inner: Sequence[Report]) -> Report:
    """The reports of the runners that a wrapper started. Its own status is the last word."""
    jobs, status = [report.job for report in inner], wrapper.ending.status
    failures = [failure for own in jobs for failure in own.failures]
    if status and not any(report.status for report in inner):
        # The log also has the tests' failures that are settled.
        settled = {failure.test for failure in failures if failure.test}
        failures += (own for test, found in wrapper.failed.items() for own in found if test not in settled)
    accounts = [own.account for own in jobs if own.account]
    stands = sum(not failure.passed_on_retry and bool(failure.test) for failure in failures)
    account = Account(
        failed_tests=stands,
        picked_tests=stands,
        passed_tests=sum(own.passed_tests or 0 for own in accounts) or None,
        tests_ran=any(own.tests_ran for own in accounts),
        unfinished="the wrapper stopped at a failure" * bool(status),
        commands=wrapper.account.commands,
    )
    job = replace(
        failed_job(job, wrapper, may_do_more=False),
        conclusion="failure" if status or any(own.failed for own in jobs if own.let_through) else "success",
        failures=tuple(dict.fromkeys(failures)),
        account=account,
        passed_test_names=tuple(test for own in jobs for test in own.passed_test_names),
        skipped_test_names=tuple(test for own in jobs for test in own.skipped_test_names),
        trials=tuple(trial for own in jobs for trial in own.trials),
        let_through=not status and any(own.let_through for own in jobs),
    )
    if not (judged := [report.scored for report in inner if report.scored]):
        return Report(status, job, None)
    verdict = next(own for own in _WORST_FIRST if own in {scored.verdict for scored in judged})
    verdict = Verdict.UNSURE if status and verdict.excused else verdict
    scored_failures = tuple(failure for scored in judged for failure in scored.failures)
    reasons = tuple(reason for scored in judged for reason in scored.reasons)
    return Report(
        status, job, ScoredJob(job, verdict, bool(status), min(own.p_flaky for own in judged), scored_failures, reasons)
    )


def _name(test: TriedTest, patterns: Patterns) -> str:
    return test.failures[0].test if test.failures else redact(test.id, patterns)


def _failures(test: TriedTest, patterns: Patterns) -> Sequence[Failure]:
    """A pass alone is no pass on retry, and nor is one that the trials did not believe."""
    if not test.failures:
        blocks = test.verdict == Verdict.REAL
        return [failures_from_test(test.id, error, "", patterns=patterns)[0] for error in sorted(test.errors) if blocks]
    passed = test.verdict == Verdict.FLAKY and test.whole.runs > test.whole.failures
    return [replace(own, passed_on_retry=passed, attempts=own.attempts + test.whole.failures) for own in test.failures]


def _scored(test: TriedTest, patterns: Patterns) -> Iterator[ScoredFailure]:
    verdict = test.verdict or Verdict.UNSURE
    for failure in _failures(test, patterns):
        own = next((own for own in test.scored if own.text == failure.text), None) or ScoredFailure(
            failure.text, "", None, False, verdict, 1 - test.chance, failure.test, message=failure.message
        )
        reasons = (_sentence("It", test),) if test.reason else own.reasons
        yield replace(
            own, verdict=verdict, blocking=not verdict.excused, passed_on_retry=failure.passed_on_retry, reasons=reasons
        )


def _lines(trials: Trials, patterns: Patterns) -> Iterator[str]:
    yield from (_sentence(_name(test, patterns) or "The failure", test) for test in trials.tests if test.reason)
    unsaid = [test for test in trials.tests if not test.reason and test.verdict == Verdict.FLAKY]
    if followers := [test for test in unsaid if test.failures]:
        yield f"{counted(len(followers), 'more test')} had the same error, and passed in the whole command."
    if steady := [len(test.here) for test in unsaid if not test.failures]:
        yield f"{counted(len(steady), 'new or edited test')} passed {counted(min(steady), 'more run')}."
    if trials.obstacle:
        yield f"The command's status stands, since {redact(trials.obstacle, patterns)}."


def _sentence(subject: str, test: TriedTest) -> str:
    reason, _, control = test.reason.partition("; ")
    return f"{subject} {reason}{f': {shown}' if (shown := test.shown()) else ''}{f'; {control}' * bool(control)}."
