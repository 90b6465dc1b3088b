"""Runs the command, or chosen tests of it, in the checkout or in a copy of another commit."""

import os
import re
import shutil
import tempfile
import time
from collections import deque
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from failsig.logs import clean_line, redact
from failsig.runners.base import CannotSelect, Invocation, Runner, TestName
from failsig.settings import Patterns
from failsig.support.lazy_patterns import regex
from failsig.trials.attempts import Attempt, Errors, read_attempt
from failsig.trials.process import execute

_LINES_SHOWN = 60
_CRASH = frozenset(["the runner ended during this test"])
_READ_BY_CMD = regex(r'[%!^&|<>"()\r\n]')


class Interrupted(Exception):
    """failsig was told to stop, and the command has ended."""

    def __init__(self, status: int) -> None:
        self.status = status


class Copy(NamedTuple):
    """Another commit's files, in `folder`."""

    folder: Path
    root: Path
    """The checkout."""
    changed: Sequence[str]
    """The files in which the two differ."""


@dataclass
class Executor:
    runner: Runner
    patterns: Patterns
    scratch: Path
    routine: Callable[[], Container[int]] = frozenset
    deadline: float | None = None
    """By `time.monotonic`. A run that is still going then is stopped."""
    _needs_a_process: set[str] = field(default_factory=set)
    _seconds_a_run: float = 0.0

    def whole(
        self, skipped: Sequence[TestName] = (), copy: Copy | None = None, variables: Mapping[str, str] = {}
    ) -> Attempt:
        """The user's command. Its output is shown, unless it runs in a copy."""
        out = Path(tempfile.mkdtemp(dir=self.scratch))
        words, own = self.runner.whole(out, skipped)
        return self._attempt(Invocation(words, {**variables, **own}), out, copy, is_trial=copy is not None)

    def alone(
        self, tests: Sequence[TestName], times: int, copy: Copy | None = None
    ) -> tuple[Attempt, dict[str, list[Errors]]]:
        """How each test fared in up to `times` runs of one process. A run in which it was skipped does not count."""
        if not self.runner.repeats or not self._needs_a_process.isdisjoint(test.text for test in tests):
            times = 1
        attempt, runs = self._alone(tests, times, copy)
        # A test may leave behind what fails its next run in the same process. That is no flake, if it happens again.
        if doubtful := [text for text, own in runs.items() if _passes_only_at_first(own)]:
            _, again = self._alone(tests, 2, copy)
            for text in doubtful:
                if _passes_only_at_first(again[text]) or (len(again[text]) < 2 and not any(again[text])):
                    self._needs_a_process.add(text)
                    runs[text] = runs[text][:1]
                else:
                    runs[text] += again[text]
        return attempt, runs

    def times_until(self, moment: float, wanted: int) -> int:
        """How many runs, up to `wanted`, are likely to end before this moment."""
        left = min(moment, self.deadline or moment) - time.monotonic()
        return max(min(wanted, int(left / max(self._seconds_a_run, 1e-3))), 0)

    def end_of(self, attempt: Attempt) -> str:
        with attempt.log.open(errors="replace") as lines:
            return redact("\n".join(map(clean_line, deque(lines, _LINES_SHOWN))), self.patterns)

    def _alone(
        self, tests: Sequence[TestName], times: int, copy: Copy | None
    ) -> tuple[Attempt, dict[str, list[Errors]]]:
        out = Path(tempfile.mkdtemp(dir=self.scratch))
        attempt = self._attempt(self.runner.alone(out, tests, times), out, copy, is_trial=True)
        self._seconds_a_run = attempt.seconds / times
        for text in attempt.results.running if attempt.results and not attempt.ending.out_of_time else ():
            attempt.runs[text].append(_CRASH)
        runs = {test.text: self._runs_of(test, tests, attempt) for test in tests}
        # Tests may share a name.
        return attempt, {text: [frozenset().union(*own)] if times == 1 and own else own for text, own in runs.items()}

    def _runs_of(self, test: TestName, tests: Sequence[TestName], attempt: Attempt) -> list[Errors]:
        if cases := [
            runs for text, runs in attempt.runs.items() if text.startswith((f"{test.text}[", f"{test.text}("))
        ]:
            # A name without parameters stands for all of them.
            return [frozenset().union(*each) for each in zip_longest(*cases, fillvalue=frozenset[str]())]
        if test.text in attempt.runs or attempt.names_all:
            return attempt.runs.get(test.text, [])
        alike = [runs for text, runs in attempt.runs.items() if (own := self.runner.name(text)) and own[1:] == test[1:]]
        if alike or test.text in attempt.skipped:
            return [run for runs in alike for run in runs]
        # A console that only counts: the test has passed if there are passes enough for all that did not fail.
        ended = attempt.passed or (attempt.failed and not attempt.other_error and not attempt.account.unfinished)
        enough = (attempt.passes or 0) >= max(len(tests) - len(attempt.failed), 1)
        return [frozenset()] if ended and enough and attempt.failed.keys() <= {own.text for own in tests} else []

    def _attempt(self, invocation: Invocation, out: Path, copy: Copy | None, *, is_trial: bool) -> Attempt:
        words, variables, folder = list(invocation.words), {**os.environ, **invocation.variables}, Path.cwd()
        refuse_names_for_cmd(words, (*self.runner.launcher, *self.runner.arguments))
        if copy:
            folder = copy.folder / folder.relative_to(copy.root)
            words = [_in_copy(word, copy) for word in words]
            variables = {name: _in_copy(value, copy) for name, value in variables.items()}
            for name, value in self.runner.variables_in(copy.folder, copy.changed).items():
                variables[name] = os.pathsep.join(filter(None, (value, variables.get(name) if "PATH" in name else "")))
        started, log = datetime.now(UTC), out / "output.log"
        seconds = self.deadline and self.deadline - time.monotonic()
        ending = execute(
            words, log, seconds, folder, variables, shown=not is_trial, one_stream=self.runner.needs_one_stream
        )
        if ending.interrupted:
            raise Interrupted(ending.status)
        attempt = Attempt(ending, started, datetime.now(UTC), log)
        routine = self.routine() if ending.status and not is_trial else ()
        return read_attempt(attempt, self.runner, out, folder, self.patterns, routine, is_trial=is_trial)


def _passes_only_at_first(runs: Sequence[Errors]) -> bool:
    return len(runs) > 1 and not runs[0] and all(runs[1:])


def refuse_names_for_cmd(words: Sequence[str], given: Sequence[str]) -> None:
    """Windows runs a .cmd or .bat file through its shell, which no quoting is safe from."""
    scripts = [word for word in given if (shutil.which(word) or word).lower().endswith((".cmd", ".bat"))]
    if scripts and any(_READ_BY_CMD.search(word) for word in words if word not in given):
        raise CannotSelect(f"the shell that runs {scripts[0]} would read the tests' names")


def _in_copy(text: str, copy: Copy) -> str:
    """With the paths into the checkout leading into the copy, but for those to what is only installed there."""

    def moved(path: re.Match[str]) -> str:
        target = Path(f"{copy.folder}{path[1]}")
        return str(target) if os.path.exists(target) and target.resolve().is_relative_to(copy.folder) else path[0]  # noqa: PTH110

    return re.sub(rf"{re.escape(str(copy.root))}((?:[/\\][^\s:;,]*)?)(?![\w.-])", moved, text)
