"""Which failures count for a job, from its record's lines and from what was picked out of its logs."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from failsig.fingerprints import SEVERAL_PARAMETERS, TIMED_OUT, Fingerprint, digest, fingerprint_of
from failsig.logs import failure_from_line, without_scope
from failsig.records import Failure, Job
from failsig.settings import Patterns


def failures_of(job: Job, patterns: Patterns) -> list[tuple[Failure, Fingerprint]]:
    """The record's own lines, then what was picked.

    A generic one counts where nothing says more, or where the picker put it beside its picks because it doubts them.
    """
    if not (job.failed or job.cancelled):
        return [(failure, fingerprint(failure)) for failure in job.failures if failure.passed_on_retry]
    picked = [(failure, fingerprint(failure)) for failure in job.failures]
    found: dict[str, tuple[Failure, Fingerprint]] = {}
    for failure in _by_test([failure for line in job.failure_lines if (failure := failure_from_line(line, patterns))]):
        own = fingerprint(failure)
        # A record's line is often cut short; the log has the same failure whole, with its tail.
        pair = next((pair for pair in picked if _same_failure(own, pair[1])), (failure, own))
        found.setdefault(pair[1].id, pair)
    for pair in picked:
        found.setdefault(pair[1].id, pair)
    if not any(_names_a_cause(*pair) for pair in found.values()):
        return list(found.values())
    doubts = {own.id for _, own in picked} if any(_names_a_cause(*pair) for pair in picked) else set()
    counted = [pair for pair in found.values() if not pair[1].generic or pair[1].id in doubts]
    if job.conclusion == "timed_out" and all(own.test for _, own in counted):
        # A test that failed and let the run go on does not explain a hang.
        counted.append((Failure(TIMED_OUT, TIMED_OUT), fingerprint_of("", TIMED_OUT)))
    return counted


def message_of(failure: Failure) -> str:
    """Its whole line, where that was not parted into a test and an error."""
    return failure.message if failure.message or failure.test else failure.text


def fingerprint(failure: Failure) -> Fingerprint:
    message = message_of(failure)
    return fingerprint_of(failure.test, message, failure.subject, failure.place)


def join_sources(*sources: Sequence[Failure]) -> tuple[Failure, ...]:
    """Without repeats, and without a source that has only generic lines if another says more."""
    if len(sources) == 1 and len(sources[0]) < 2:
        return tuple(sources[0])
    telling = [any(_names_a_cause(failure, fingerprint(failure)) for failure in source) for source in sources]
    found: dict[str, Failure] = {}
    for source, tells in zip(sources, telling, strict=True):
        # A log and a report show more or less of one trace, so across them the place is not compared.
        earlier = {_wording(failure): key for key, failure in found.items()}
        for failure in _by_test(source):
            own = fingerprint(failure)
            if own.generic and not tells and any(telling):
                continue
            key = own.id if own.id in found else earlier.pop(_wording(failure), own.id)
            # One copy that passed on retry must not hide another that did not.
            if key not in found or (found[key].passed_on_retry and not failure.passed_on_retry):
                found[key] = failure
            elif found[key].attempts < failure.attempts and found[key].passed_on_retry == failure.passed_on_retry:
                found[key] = replace(found[key], attempts=failure.attempts)
    return tuple(found.values())


def _wording(failure: Failure) -> tuple[str, str]:
    return fingerprint(failure).line_id, "" if failure.test else failure.subject


def _by_test(failures: Sequence[Failure]) -> Sequence[Failure]:
    """A test that fails with several parameters is another failure than a flake in one of them."""
    if len(failures) < 2:
        return failures
    variants = defaultdict(set)
    for failure in failures:
        if not failure.passed_on_retry and failure.test != (own := fingerprint(failure)).test:
            variants[_with_any_parameters(own)].add(failure.test)
    named = {key: _parameters(tests) for key, tests in variants.items() if len(tests) > 1}
    joined = []
    for failure in failures:
        key = _with_any_parameters(own := fingerprint(failure))
        if not failure.passed_on_retry and (more := len(variants[key]) - 1) > 0:
            text = f"{failure.text} (and {more} more of its parameters)"
            subject = f"{failure.subject} {named[key]}".lstrip()
            failure = replace(failure, text=text, test=own.test + SEVERAL_PARAMETERS, subject=subject)
        joined.append(failure)
    return joined


def _with_any_parameters(own: Fingerprint) -> tuple[str, ...]:
    return own.test, own.message, own.subject, own.place


def _parameters(tests: Collection[str]) -> str:
    """Tells one set of a test's parameters from another, so that two that fail on trunk do not excuse four."""
    return f"{len(tests)} parameters {digest(*sorted(tests))[:8]}"


def _names_a_cause(failure: Failure, own: Fingerprint) -> bool:
    return not own.generic and not failure.passed_on_retry


def _same_failure(line: Fingerprint, picked: Fingerprint) -> bool:
    names = (picked.test, without_scope(picked.test))
    if line.test and not any(line.test in (name, name.removesuffix(SEVERAL_PARAMETERS)) for name in names):
        return False
    if line.subject and picked.subject and line.subject != picked.subject and not line.test:
        return False
    start = line.message.removesuffix("...")
    return picked.message.startswith(start) if line.test else line.message == picked.message
