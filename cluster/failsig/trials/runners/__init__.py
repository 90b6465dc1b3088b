"""Tells which test runner a command starts."""

import json
import re
import shlex
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path, PurePath

from failsig.settings import RunSettings
from failsig.trials.runners.base import CannotSelect, Runner
from failsig.trials.runners.cmake import CTest
from failsig.trials.runners.go import GoTest
from failsig.trials.runners.javascript import Jest, Vitest
from failsig.trials.runners.jvm import Gradle, Maven
from failsig.trials.runners.python import Pytest
from failsig.trials.runners.ruby import RSpec
from failsig.trials.runners.rust import CargoTest, Nextest
from failsig.trials.runners.template import template_runner

__all__ = ["CannotSelect", "Runner", "runner_of"]

# The program's name without its folder, then any words that must follow it.
_RUNNERS: dict[str, type[Runner]] = {
    r"py\.?test(?:-3)?": Pytest,
    r"go test": GoTest,
    r"jest(?:\.js)?": Jest,
    r"vitest(?:\.mjs)?": Vitest,
    r"mvn[wd]?(?:\.cmd)?": Maven,
    r"gradlew?(?:\.bat)?": Gradle,
    r"cargo(?: \+\S+)? test": CargoTest,
    r"cargo(?: \+\S+)? nextest run": Nextest,
    r"rspec": RSpec,
    r"ctest": CTest,
}
_LONGEST_NAME = 4
_RUN_TARGETS = frozenset(
    {"make", "just", "tox", "nox", "task", "rake", "sh", "bash", "run-s", "run-p", "npm-run-all", "turbo", "nx"}
)
"""After these, `pytest` is the name of a target or a script, which may do more."""
_NAMES_A_PACKAGE = frozenset({"--with", "--from", "--extra", "--group", "-n", "--name", "-p", "--package"})
"""As in `uv run --with pytest pytest`."""
_PACKAGE_SCRIPT = re.compile(r"(npm|pnpm|yarn)(?: run(?:-script)?)? (\w[\w:.-]*)")
_IN_SCRIPTS = {"jest": Jest, "vitest": Vitest}
_SHELL_SYNTAX = re.compile(r"[;&|`\n]|\$\(")


def runner_of(command: Sequence[str], settings: RunSettings) -> Runner:
    """The runner may stand behind other programs, as in `uv run pytest` or `xvfb-run npm test`."""
    if settings.template:
        return template_runner(command, settings.template, settings.passed_pattern)
    for start, word in enumerate(command):
        program = PurePath(word).name.removesuffix(".exe")
        if program in _RUN_TARGETS:
            break
        if start and command[start - 1] in _NAMES_A_PACKAGE:
            continue
        for end in reversed(range(start + 1, min(start + _LONGEST_NAME, len(command)) + 1)):
            name, launcher, arguments = " ".join([program, *command[start + 1 : end]]), command[:end], command[end:]
            if runner := _behind_script(name, launcher, arguments):
                return runner
            for pattern, kind in _RUNNERS.items():
                if re.fullmatch(pattern, name):
                    return kind(tuple(launcher), tuple(arguments))
    return Runner(tuple(command))


def _behind_script(name: str, launcher: Sequence[str], arguments: Sequence[str]) -> Runner | None:
    """A script of package.json that is one call of Jest or Vitest, with nothing to run after it."""
    if not (called := _PACKAGE_SCRIPT.fullmatch(name)):
        return None
    try:
        scripts = json.loads(Path("package.json").read_bytes())["scripts"]
        script = scripts[called[2]]
        words = shlex.split(script)
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None
    separator = ["--"] if called[1] == "npm" else []
    # An option of the package manager, such as --workspaces, may lead to other scripts.
    plain = not arguments or not separator or arguments[0] == "--"
    if not plain or _SHELL_SYNTAX.search(script) or f"post{called[2]}" in scripts:
        return Runner((*launcher, *arguments))
    before_targets = takewhile(lambda word: word not in _RUN_TARGETS, words)
    kind = next((_IN_SCRIPTS[word] for word in before_targets if word in _IN_SCRIPTS), None)
    if not kind:
        return Runner((*launcher, *arguments))
    return kind((*launcher, *separator), tuple(arguments[len(separator) :]))
