"""Lets a wrapper, such as make, tox or a script, hand each test runner that it starts over to failsig.

The wrapper then runs once, and goes on after the tests as if they had passed at first.
"""

import os
import pickle
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

from failsig.runners.base import HOOKS
from failsig.runners.pytest import plugin_variables

Result = TypeVar("Result")

_PROGRAMS = {
    "pytest": "*",
    "rspec": "*",
    "ctest": "*",
    "mvn": "*",
    "gradle": "*",
    "go": "test",
    "dotnet": "test",
    "cargo": "test|nextest",
}
"""Those that are found on PATH, and the words with which they run tests."""
_INTERCEPTOR = "FAILSIG_INTERCEPTOR"


class Interceptor(Generic[Result]):
    """`settle` takes a runner's command, in a process of its own, and returns its exit status and a result."""

    def __init__(self, folder: Path, settle: Callable[[Sequence[str]], tuple[int, Result | None]]) -> None:
        self._folder, self._settle = folder / "interceptor", settle

    def variables(self) -> dict[str, str]:
        """For the wrapper. Windows has no `exec`, so nothing is handed over there."""
        if os.name != "posix":
            return {}
        (shims := self._folder / "bin").mkdir(parents=True)
        start = f"import sys; sys.path[:] = {[os.path.abspath(own) for own in sys.path]!r}; import {__name__} as own"  # noqa: PTH100
        python = [sys.executable, "-I", "-c", f"{start}; own.take_over({str(self._folder)!r})"]
        entry = _script(self._folder / "failsig", f'exec {shlex.join(python)} "$@"')
        for program, words in _PROGRAMS.items():
            if real := shutil.which(program):
                hand_over = f'case "$1" in {words}|+*) exec {shlex.quote(str(entry))} {shlex.quote(real)} "$@";; esac'
                _script(shims / program, f'[ -n "${_INTERCEPTOR}" ] && {hand_over}\nexec {shlex.quote(real)} "$@"')
        python_variables = plugin_variables(self._folder)
        passed_on = ",".join([_INTERCEPTOR, *python_variables])
        (self._folder / "settle").write_bytes(pickle.dumps(self._settle))
        return python_variables | {
            _INTERCEPTOR: str(entry),
            "PATH": _joined(os.pathsep, str(shims), "PATH"),
            "NODE_OPTIONS": _joined(" ", f'--require "{HOOKS / "node.cjs"}"', "NODE_OPTIONS"),
            "TOX_OVERRIDE": _joined(";", f"testenv.pass_env+={passed_on}", "TOX_OVERRIDE"),
        }

    def results(self) -> list[Result]:
        """Of the runners that were handed over, in the order in which they ended."""
        files = sorted(self._folder.glob("*.result"), key=lambda file: file.stat().st_mtime_ns)
        return [pickle.loads(file.read_bytes()) for file in files]


def take_over(name: str) -> None:
    """The process of one runner. Only its owner can read or write the folder."""
    folder = Path(name)
    # What the tests start is theirs. The shims and hooks do nothing without this variable.
    os.environ.pop(_INTERCEPTOR, None)
    for variable in ("PATH", "PYTHONPATH"):
        kept = [part for part in os.environ.get(variable, "").split(os.pathsep) if not part.startswith(name)]
        os.environ[variable] = os.pathsep.join(kept)
    settle: Callable[[Sequence[str]], tuple[int, Any]] = pickle.loads((folder / "settle").read_bytes())
    status, result = settle(sys.argv[1:])
    if result is not None and folder.exists():
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            pickle.dump(result, file)
        Path(file.name).rename(f"{file.name}.result")
    sys.exit(status)


def _script(path: Path, text: str) -> Path:
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o700)
    return path


def _joined(separator: str, own: str, variable: str) -> str:
    return separator.join(filter(None, (own, os.environ.get(variable))))
