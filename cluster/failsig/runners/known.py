"""The list of runners."""

import logging
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePath

from failsig.errors import InputError
from failsig.runners import (
    bazel,
    cargo,
    ctest,
    dotnet,
    ginkgo,
    go,
    gradle,
    gtest,
    jest,
    maven,
    numbered,
    others,
    playwright,
    pytest,
    rspec,
    tap,
    unittest,
    vitest,
    xctest,
)
from failsig.runners.base import Runner
from failsig.runners.console import Console
from failsig.runners.template import template_runner
from failsig.settings import RunSettings
from failsig.support.lazy_patterns import regex

# Where two know a line, the earlier one has it.
MODULES = (
    pytest,
    unittest,
    maven,
    gradle,
    go,
    ginkgo,
    vitest,
    jest,
    playwright,
    numbered,
    gtest,
    ctest,
    bazel,
    xctest,
    tap,
    cargo,
    dotnet,
)
FALLBACK = others
"""Its patterns are loose, so every other parser comes first."""
CONSOLES = [value for module in (*MODULES, FALLBACK) for value in vars(module).values() if isinstance(value, Console)]

RUNNERS: dict[str, type[Runner]] = {
    "pytest": pytest.Pytest,
    "maven": maven.Maven,
    "gradle": gradle.Gradle,
    "go": go.GoTest,
    "jest": jest.Jest,
    "vitest": vitest.Vitest,
    "playwright": playwright.Playwright,
    "cargo": cargo.CargoTest,
    "nextest": cargo.Nextest,
    "rspec": rspec.RSpec,
    "ctest": ctest.CTest,
    "gtest": gtest.GoogleTest,
    "dotnet": dotnet.DotnetTest,
}
_LONGEST_NAME = 4
_RUNS_TARGETS = regex(r"make|just|[tn]ox|task|rake|(?:ba|z)?sh|run-[sp]|npm-run-all|turbo|nx|inv(?:oke)?|poe|doit")
"""After these, `pytest` is the name of a target or a script, which may do more."""
_NAMES_NO_PROGRAM = frozenset({"--with", "--from", "--extra", "--group", "-n", "--name", "-p", "--package"})
"""As in `uv run --with pytest pytest`."""
_RUNS_A_SCRIPT = regex(r"(?:npm|pnpm|yarn) run")

logger = logging.getLogger("failsig")


def runner_of(command: Sequence[str], settings: RunSettings) -> Runner:
    """The runner may stand behind other programs, as in `uv run pytest` or `xvfb-run npx jest`."""
    if settings.template:
        return template_runner(command, settings.template, settings.passed_pattern)
    for start, word in enumerate(command):
        program = PurePath(word).name.removesuffix(".exe")
        if _RUNS_TARGETS.fullmatch(program) or _RUNS_A_SCRIPT.fullmatch(" ".join(command[start : start + 2])):
            break
        if start and command[start - 1] in _NAMES_NO_PROGRAM:
            continue
        for end in reversed(range(start + 1, min(start + _LONGEST_NAME, len(command)) + 1)):
            for kind in RUNNERS.values():
                if re.fullmatch(kind.program, " ".join([program, *command[start + 1 : end]])):
                    return kind(tuple(command[:end]), tuple(command[end:]))
        if gtest.is_gtest_program(word):
            return gtest.GoogleTest(tuple(command[: start + 1]), tuple(command[start + 1 :]))
        if _is_a_script(Path(word)):
            break
    return Runner(tuple(command))


def _is_a_script(file: Path) -> bool:
    """`./ci.sh pytest` may do more than run pytest. The programs that a package installs, such as coverage, do not."""
    if not os.path.isfile(file) or file.parent.name == ".bin" or (file.parent.parent / "pyvenv.cfg").exists():  # noqa: PTH113
        return False
    with suppress(OSError), file.open("rb") as content:
        return file.suffix in (".py", ".js", ".ps1") or content.read(2) == b"#!"
    return False


def quarantine_arguments(runner_name: str, tests: Iterable[str], *, only: bool) -> list[str]:
    """The arguments that skip these tests in the checkout, or run only them. Empty if the runner can take none."""
    if runner_name not in RUNNERS:
        raise InputError(f"the runner must be one of {', '.join(RUNNERS)}, not {runner_name!r}")
    runner, names = RUNNERS[runner_name](), []
    for test in dict.fromkeys(tests):
        if not (name := runner.name(test)) or not name.titles:
            logger.warning("Left out, because it is no name of a test for %s: %s", runner_name, test)
        elif reason := "the checkout no longer has it" * runner.is_gone(name) if only else runner.cannot_skip(name):
            logger.warning("Left out, because %s: %s", reason, test)
        else:
            names.append(name)
    return (runner.only if only else runner.skip)(names) if names else []
