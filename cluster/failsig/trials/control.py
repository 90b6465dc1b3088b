"""The control: the same tests at the change's base. It excuses only if it ran the base's code."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from failsig.errors import FailsigError
from failsig.runners.base import Runner
from failsig.support.lazy_patterns import regex
from failsig.trials.attempts import Attempt
from failsig.trials.change import Change, used_by_earlier_steps
from failsig.trials.executor import Copy, Executor
from failsig.trials.git import copy_commit
from failsig.trials.tried_test import TriedTest
from failsig.trials.workspace import Workspace

_RUN_ELSEWHERE = frozenset({"docker", "docker-compose", "podman", "nerdctl", "kubectl", "ssh", "vagrant"})
_ASKS_A_SERVER = regex(r"https?://|localhost|127\.0\.0\.1|\bHTTP|status.?code|<Response ")


class Control:
    def __init__(self, executor: Executor, change: Change, workspace: Workspace) -> None:
        self._executor, self._change, self._workspace = executor, change, workspace

    @property
    def obstacle(self) -> str:
        """Why there is none, as a clause."""
        if self._change.on_trunk or not self._change.base:
            return "this is trunk" if self._change.on_trunk else "the change's base is not known"
        if elsewhere := _RUN_ELSEWHERE.intersection(Path(word).stem for word in self._executor.runner.launcher):
            return f"{min(elsewhere)} runs these tests, and would not use a copy of the base"
        return "an earlier step may have built what these tests run" * (self._executor.runner.sources == Runner.sources)

    def run(self, tests: Sequence[TriedTest], times: int) -> None:
        try:
            attempt, runs = self._executor.alone([test.name for test in tests if test.name], times, self._copy)
        except (FailsigError, OSError) as error:
            return _void(tests, str(error))
        for test in tests:
            own = runs[test.id]
            if doubt := self._doubt(attempt) if any(own) else "it does not run at the base" * (not own):
                _void([test], doubt)
            else:
                test.base += own
        return None

    def confirm(self, tests: Sequence[TriedTest]) -> None:
        """A test may always fail alone because it needs another, which the change took away. So the base runs whole."""
        for test in tests:
            if any(_ASKS_A_SERVER.search(f"{own.message}\n{own.tail}") for own in test.failures):
                _void([test], "it asks a server, which may run the change's code")
        if tests := [test for test in tests if not test.no_control]:
            attempt = self._executor.whole(copy=self._copy)
            passing = [test for test in tests if not any(map(test.fails_alike, attempt.runs.get(test.id, ())))]
            _void(passing, "the whole command does not show this failure at the base")

    @cached_property
    def _copy(self) -> Copy:
        copy = Copy(self._executor.scratch / "base", self._change.root, self._change.files)
        copy_commit(copy.root, self._change.base, copy.folder, self._workspace.is_output)
        return copy

    def _doubt(self, attempt: Attempt) -> str:
        if file := used_by_earlier_steps(self._change.files, self._executor.runner):
            return f"an earlier step may have used the change's {file}"
        doubt = foreign_code(attempt, self._executor.runner, self._copy)
        return doubt and f"the run at the base may have used the change's code ({doubt})"


def foreign_code(attempt: Attempt, runner: Runner, copy: Copy) -> str:
    """Why this run in the copy may have used other code than the copy's, as a clause."""
    loaded = [str(Path(file).resolve()) for file in attempt.results.loaded] if attempt.results else []
    return runner.doubt(copy.folder, copy.changed, loaded)


def _void(tests: Sequence[TriedTest], reason: str) -> None:
    for test in tests:
        test.no_control, test.base = reason, []
