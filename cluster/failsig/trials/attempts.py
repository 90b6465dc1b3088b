"""One run of a command, and what the runner's results and its console say of it."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from failsig.errors import FailsigError
from failsig.inputs.sources import open_source
from failsig.logs import Picked, failures_from_test, read_log_file, redact
from failsig.logs.complaints import MAY_HAVE_FAILED
from failsig.records import Account, Failure
from failsig.runners.base import Results, Runner, TestName
from failsig.settings import Patterns
from failsig.trials.process import MOST_MEGABYTES, Ending

_FIRST_STATUS_OF_A_KILL = 124
"""That of `timeout`. Signals come after it. A crash on the way out may follow a tally that looks whole."""
_MOST_EXAMINED = 200

Errors = frozenset[str]
"""The messages of one run of a test. Empty if it passed."""


@dataclass
class Attempt:
    """Tests go by the names that the runner gave them, which only `Failure.test` has masked."""

    ending: Ending
    started: datetime
    ended: datetime
    log: Path
    account: Account = Account()  # noqa: RUF009
    runs: dict[str, list[Errors]] = field(default_factory=lambda: defaultdict(list))
    failed: dict[str, list[Failure]] = field(default_factory=dict)
    """Those outside the tests stand under an empty name."""
    retried: Sequence[Failure] = ()
    """They passed when the runner itself tried again."""
    skipped: Sequence[str] = ()
    names_all: bool = False
    """A test that is not in `runs` did not run."""
    other_error: str = ""
    """What went wrong that no trial can settle, as a clause."""
    results: Results | None = None

    @property
    def passed(self) -> bool:
        return self.ending.status == 0

    @property
    def seconds(self) -> float:
        return (self.ended - self.started).total_seconds()

    @property
    def passed_tests(self) -> list[str]:
        return [test for test, runs in self.runs.items() if not any(runs)]

    @property
    def passes(self) -> int | None:
        return len(self.passed_tests) if self.names_all else self.account.passed_tests

    def name_of(self, test: str, runner: Runner) -> TestName | None:
        scope = next((own.scope for own in self.results.outcomes if own.test == test), "") if self.results else ""
        name = runner.name(test)
        return TestName(test, scope, (test,)) if scope else name


def read_attempt(
    attempt: Attempt,
    runner: Runner,
    out: Path,
    folder: Path,
    patterns: Patterns,
    routine: Container[int],
    *,
    is_trial: bool,
) -> Attempt:
    """Fills it in. The runner's results say which tests failed; the console spells their failures as history does."""
    results = attempt.results = runner.results(out, attempt.log, folder)
    trusted = results is not None and results.other_error is not None
    picked = Picked((), Account())
    if not (results and trusted and (is_trial or (attempt.passed and not results.retried))):
        try:
            picked = read_log_file(attempt.log, patterns, failed=not attempt.passed, routine=routine)
        except FailsigError as error:
            picked = Picked((), Account(left_over=(f"its output could not be read ({error})",)))
    attempt.account, attempt.retried = picked.account, [own for own in picked.failures if own.passed_on_retry]
    printed: dict[str, list[Failure]] = defaultdict(list)
    # A command that passed may print anything, unless it was told to pass whatever its tests do.
    for failure in picked.failures if not attempt.passed or (is_trial and picked.account.failed_tests) else ():
        printed[failure.test] += [failure] * (not failure.passed_on_retry)
    printed = {test: failures for test, failures in printed.items() if failures}
    if results:
        _from_results(attempt, results, printed, patterns)
    else:
        _from_console(attempt, runner, folder, picked, printed, patterns)
    if trusted and results:
        results.hides_nothing &= (
            "" not in printed and attempt.ending.status == 1 and len(attempt.failed) < _MOST_EXAMINED
        )
        attempt.other_error = results.other_error or ""
        attempt.failed = attempt.failed or printed
    elif not attempt.passed:
        attempt.failed |= {"": printed[""]} if "" in printed else {}
        # Whether another tool did fail shows when the whole command runs again.
        attempt.other_error = next((own for own in picked.account.left_over if not own.endswith(MAY_HAVE_FAILED)), "")
    if attempt.ending.status >= _FIRST_STATUS_OF_A_KILL:
        attempt.other_error = f"the command was ended with status {attempt.ending.status}"
    if attempt.ending.overflowed:
        attempt.other_error = f"its output is longer than {MOST_MEGABYTES} MB"
    return attempt


def errors_of(failures: Iterable[Failure]) -> Errors:
    return frozenset(failure.message for failure in failures)


def _from_results(attempt: Attempt, results: Results, printed: dict[str, list[Failure]], patterns: Patterns) -> None:
    attempt.names_all = True
    attempt.skipped = [outcome.test for outcome in results.outcomes if outcome.status == "skipped"]
    failing = [outcome.test for outcome in results.outcomes if outcome.status == "failed"]
    unnamed = [own for test, failures in printed.items() if test and test not in failing for own in failures]
    for test, status, errors, _ in results.outcomes:
        if status == "passed":
            attempt.runs[test].append(frozenset())
        elif status == "failed" and len(attempt.failed) < _MOST_EXAMINED:
            told = [failures_from_test(test, message, body, patterns=patterns)[0] for message, body in errors]
            # The console may put a project before the name.
            shown = next(
                (own for name, own in printed.items() if f" {name}".endswith(f" {redact(test, patterns)}")), []
            )
            # It may also leave an error out, as that of a teardown.
            shown = shown if len(shown) >= len(errors_of(told)) else []
            attempt.failed[test] = shown or told or unnamed or failures_from_test(test, "", "", patterns=patterns)
            attempt.runs[test].append(errors_of(told or shown) or frozenset([""]))
    count = len(set(failing))
    passed = len(attempt.passed_tests)
    attempt.account = replace(
        attempt.account, failed_tests=count, picked_tests=len(attempt.failed), passed_tests=passed, tests_ran=True
    )


def _read_report(file: Path, patterns: Patterns) -> Picked | None:
    from failsig.inputs.formats.reports.files import report_in

    try:
        return report_in(open_source(file, lambda _: None), patterns)
    except FailsigError:
        return None


def _from_console(
    attempt: Attempt,
    runner: Runner,
    folder: Path,
    picked: Picked,
    printed: dict[str, list[Failure]],
    patterns: Patterns,
) -> None:
    fresh = [file for file in runner.reports(folder) if file.stat().st_mtime >= attempt.started.timestamp()]
    reports = list(filter(None, (_read_report(file, patterns) for file in fresh)))
    attempt.names_all = bool(reports)
    attempt.skipped = [test for own in reports or [picked] for test in own.skipped]
    attempt.failed = {test: failures for test, failures in printed.items() if test}
    attempt.runs |= {test: [frozenset()] for own in reports or [picked] for test in own.passed}
    attempt.runs |= {test: [errors_of(failures)] for test, failures in attempt.failed.items()}
    if (passes := runner.count_passes(attempt.log)) is not None:
        attempt.account = replace(attempt.account, passed_tests=passes)
