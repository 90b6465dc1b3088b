"""The control: the same tests at the change's base. It excuses only if it ran the base's code."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from failsig.errors import FailsigError
from failsig.runners.base import Runner
from failsig.trials.attempts import Attempt
from failsig.trials.bench import Bench, Copy
from failsig.trials.cases import Case
from failsig.trials.change import Change, used_by_earlier_steps
from failsig.trials.git import copy_commit
from failsig.trials.workspace import Workspace

_ASKS_A_SERVER = re.compile(r"https?://|localhost|127\.0\.0\.1|\bHTTP|status.?code|<Response ")


class Control:
    def __init__(self, bench: Bench, change: Change, workspace: Workspace) -> None:
        self._bench, self._change, self._workspace = bench, change, workspace

    @property
    def obstacle(self) -> str:
        """Why there is none, as a clause."""
        if self._change.on_trunk or not self._change.base:
            return "this is trunk" if self._change.on_trunk else "the change's base is not known"
        return "an earlier step may have built what these tests run" * (self._bench.runner.sources == Runner.sources)

    def run(self, cases: Sequence[Case], times: int) -> None:
        try:
            attempt, runs = self._bench.alone([case.name for case in cases if case.name], times, self._copy)
        except (FailsigError, OSError) as error:
            return _void(cases, str(error))
        for case in cases:
            own = runs[case.test]
            if doubt := self._doubt(attempt) if any(own) else "it does not run at the base" * (not own):
                _void([case], doubt)
            else:
                case.base += own
        return None

    def confirm(self, cases: Sequence[Case]) -> None:
        """A test may always fail alone because it needs another, which the change took away. So the base runs whole."""
        for case in cases:
            if any(_ASKS_A_SERVER.search(f"{own.message}\n{own.tail}") for own in case.failures):
                _void([case], "it asks a server, which may run the change's code")
        if cases := [case for case in cases if not case.no_control]:
            attempt = self._bench.whole(copy=self._copy)
            passing = [case for case in cases if not any(map(case.fails_alike, attempt.runs.get(case.test, ())))]
            _void(passing, "the whole command does not show this failure at the base")

    @cached_property
    def _copy(self) -> Copy:
        copy = Copy(self._bench.scratch / "base", self._change.root, self._change.files)
        copy_commit(copy.root, self._change.base, copy.folder, self._workspace.is_output)
        return copy

    def _doubt(self, attempt: Attempt) -> str:
        if file := used_by_earlier_steps(self._change.files, self._bench.runner):
            return f"an earlier step may have used the change's {file}"
        doubt = foreign_code(attempt, self._bench.runner, self._copy)
        return doubt and f"the run at the base may have used the change's code ({doubt})"


def foreign_code(attempt: Attempt, runner: Runner, copy: Copy) -> str:
    """Why this run in the copy may have used other code than the copy's, as a clause."""
    loaded = [str(Path(file).resolve()) for file in attempt.results.loaded] if attempt.results else []
    return runner.doubt(copy.folder, copy.changed, loaded)


def _void(cases: Sequence[Case], reason: str) -> None:
    for case in cases:
        case.no_control, case.base = reason, []
