"""Tests as the arguments with which a runner skips them, or runs only them."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from failsig.errors import InputError
from failsig.report.insights.checkout import Checkout

logger = logging.getLogger("failsig")

_Arguments = Callable[[list[str]], list[str]]


class _Dialect(NamedTuple):
    name: str
    """A pattern for the names that this runner can take. Logs are untrusted, so none can pass for an option."""
    spelling: str
    """The runner's spelling of a name, from the pattern's groups."""
    skip: _Arguments | None
    only: _Arguments


def _each(option: str, names: list[str]) -> list[str]:
    return [word for name in names for word in (option, name)]


def _any_of(names: list[str]) -> str:
    # `re.escape` also escapes spaces and dashes, which JavaScript's Unicode patterns refuse.
    pattern = "|".join(re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", name) for name in names)
    # Most runners join nested titles with a space, and some versions of Vitest with ">".
    return re.sub(" [>›] ", " (?:> )?", pattern)


def _go(names: list[str]) -> str:
    return "|".join("/".join(f"^{_any_of([level])}$" for level in name.split("/")) for name in names)


def _nextest(names: list[str]) -> str:
    return " | ".join(f"test(={name})" for name in names)


_METHOD = r"((?:\w+\.)*[A-Z][\w$]*)\.(\w+)"
_RUST = r"(?:[\w:/-]+ :: )?(\w+(?:::\w+)*)"
_DIALECTS = {
    "pytest": _Dialect(
        r"(\w[\w./-]*\.py(?:::\w+)+)", r"\1", lambda names: [f"--deselect={name}" for name in names], list
    ),
    "maven": _Dialect(
        _METHOD,
        r"\1#\2",
        lambda names: ["-Dtest=" + ",".join(f"!{name}" for name in names), "-Dsurefire.failIfNoSpecifiedTests=false"],
        lambda names: ["-Dtest=" + ",".join(names), "-Dsurefire.failIfNoSpecifiedTests=false"],
    ),
    "gradle": _Dialect(_METHOD, r"\1.\2", None, lambda names: _each("--tests", names)),
    "go": _Dialect(
        r"(?:\S+ :: )?(Test\w*(?:/\S+)?)",
        r"\1",
        lambda names: [f"-skip={_go(names)}"],
        lambda names: [f"-run={_go(names)}"],
    ),
    "jest": _Dialect(
        r"(?:.* :: )?(?:\S+\.[cm]?[jt]sx? > )?(?!.* :: |\S+\.[cm]?[jt]sx?\b|\S+\.py::|\S*[*]$)(\w.*)",
        r"\1",
        lambda names: [f"--testNamePattern=^(?!(?:{_any_of(names)})$)"],
        lambda names: [f"--testNamePattern=^(?:{_any_of(names)})$"],
    ),
    "playwright": _Dialect(
        r"(?:\[[^\]]*\] › )?(?:\S*/)?(\w\S*\.[cm]?[jt]sx? › .+)",
        r"\1",
        lambda names: [f"--grep-invert=[ /](?:{_any_of(names)})( @\\S+)*$"],
        lambda names: [f"--grep=[ /](?:{_any_of(names)})( @\\S+)*$"],
    ),
    "cargo": _Dialect(
        _RUST, r"\1", lambda names: ["--", "--exact", *_each("--skip", names)], lambda names: ["--", "--exact", *names]
    ),
    "nextest": _Dialect(
        _RUST, r"\1", lambda names: ["-E", f"not ({_nextest(names)})"], lambda names: ["-E", _nextest(names)]
    ),
    "gtest": _Dialect(
        r"(?:\S+ :: )?((?:\w+/)?[A-Z]\w*(?:/\w+)?\.\w+(?:/\w+)?)",
        r"\1",
        lambda names: [f"--gtest_filter=-{':'.join(names)}"],
        lambda names: [f"--gtest_filter={':'.join(names)}"],
    ),
    "dotnet": _Dialect(
        r"([A-Z]\w*(?:[.+]\w+)+)",
        r"\1",
        lambda names: ["--filter", "&".join(f"FullyQualifiedName!={name}" for name in names)],
        lambda names: ["--filter", "|".join(f"FullyQualifiedName={name}" for name in names)],
    ),
}


def runner_arguments(runner: str, tests: Sequence[str], checkout: Checkout, *, only: bool) -> list[str]:
    """Empty if no test has a name that this runner can take."""
    if runner not in _DIALECTS:
        raise InputError(f"the runner must be one of {', '.join(_DIALECTS)}, not {runner!r}")
    dialect = _DIALECTS[runner]
    arguments = dialect.only if only else dialect.skip
    if arguments is None:
        raise InputError(f"{runner} has no argument that skips a test; pass --only to run the quarantined ones apart")
    names = []
    for test in tests:
        if not (fit := re.fullmatch(dialect.name, test)):
            logger.warning("Left out, because it is no name of a test for %s: %s", runner, test)
        elif runner == "pytest" and not only and _starts_another_name(test, tests, checkout):
            logger.warning("Left out, because pytest would also skip the tests whose names start with it: %s", test)
        else:
            names.append(fit.expand(dialect.spelling))
    return arguments(list(dict.fromkeys(names))) if names else []


def _starts_another_name(test: str, tests: Sequence[str], checkout: Checkout) -> bool:
    """`--deselect` takes a prefix, so `test_drain` would take a healthy `test_drain_twice` with it."""
    start, _, function = test.rpartition("::")
    source = checkout.text_of(checkout.file_of_test(test))
    return any(f"{start}::{longer}" not in tests for longer in re.findall(rf"\bdef ({function}\w+)", source))
