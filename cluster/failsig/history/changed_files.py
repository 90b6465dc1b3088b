"""Whether a change touched the test or the file that a failure is in."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import PurePosixPath

from failsig.history.jobs import FailureSummary
from failsig.logs import SCOPE_MARK

_PATH = re.compile(r"[\w@+./-]+\.[A-Za-z]\w*")
_NAME = re.compile(r"\w+")
_TEST_AFFIX = re.compile(r"^(?:tests?_|Test(?=[A-Z]))|(?:_tests?|_spec|Tests?|Spec|IT)$")
_TEST_FILE = re.compile(r"^test_|[._](?:test|spec)\.|\.(?:t|bats)$")
_OPENS_A_FOLDER = ("__init__", "index", "mod")
_PROSE = (".md", ".rst", ".txt", ".adoc")

# By the kind of a test's file: what its runner loads for all the tests below that file's folder.
_SET_UP = {
    r"\.py": r"conftest\.py|pytest\.(?:ini|toml)",
    r"\.[cm]?[jt]sx?": r"(?:jest|vitest|playwright|cypress|karma)[.-](?:conf|setup).*|\.mocharc.*"
    r"|(?:setup[._-]?tests?|(?:tests?|global)[._-]?(?:setup|teardown))\..*",
    r"\.rb": r"(?:spec|rails|test)_helper\.rb|\.rspec",
    r"\.php": r"phpunit\..*|(?:bootstrap|testcase|pest)\.php",
    r"\.exs": r"test_helper\.exs",
    r"\.bats": r"(?:test_helper|setup_suite)\.bash",
    r"\.(?:java|kt)": r"junit-platform\.properties|testng\.xml",
}

_ByName = dict[str, PurePosixPath]


def touched_file(failure: FailureSummary, changed_files: tuple[str, ...]) -> str:
    """The changed file that holds its test, that its test is named after, or that its error or its place names.

    Else one that sets its test up. It errs towards a match, which can only keep a block.
    """
    if not changed_files:
        return ""
    by_name, by_stem, by_module = _indexed(changed_files)
    for named in _PATH.findall(f"{failure.test} {failure.place} {failure.message}".replace("\\", "/")):
        parts = [part for part in named.split("/") if part.strip(".")]
        for path in by_name.get(parts[-1], ()):
            # One of the two may lack leading folders, but those that both have must agree.
            if all(a == b for a, b in zip(reversed(parts), reversed(path.parts), strict=False)):
                return str(path)
    # Most runners name a test by its class or module, not by its file, and Go by its package's folder.
    names = _NAME.findall(_PATH.sub(_unless_a_file, failure.test))
    if own := next((by_stem[name] for name in names if name in by_stem), None):
        return str(own)
    files = [PurePosixPath(named).name.partition(".")[0] for named in _PATH.findall(failure.test) if "/" in named]
    files += [named.partition(".")[0] for named in _PATH.findall(failure.place) if _TEST_FILE.search(named)]
    of_files = {_plain(_TEST_AFFIX.sub("", name)) for name in files} - {""}
    tested = (_plain(_TEST_AFFIX.sub("", name)) for name in [*files, *names[:-1]] or names)
    package = failure.test.partition(SCOPE_MARK)[0] if SCOPE_MARK in failure.test else ""
    in_package = (
        path
        for path in chain(*by_name.values())
        if package.endswith(f"/{path.parent}") or (_plain(path.parent.name) in of_files and path.suffix not in _PROSE)
    )
    named_after = (by_module[name] for name in tested if name and name in by_module)
    return str(next(chain(named_after, in_package, _setting_up(failure, by_name)), ""))


def _setting_up(failure: FailureSummary, by_name: dict[str, list[PurePosixPath]]) -> Iterator[PurePosixPath]:
    """Such as a `conftest.py` above the test."""
    for named in _PATH.findall(f"{failure.test} {failure.place}".replace("\\", "/")) if failure.test else ():
        test = PurePosixPath(named)
        if set_up := next((names for kind, names in _SET_UP.items() if re.fullmatch(kind, test.suffix)), ""):
            loaded = (path for name, paths in by_name.items() if re.fullmatch(set_up, name.lower()) for path in paths)
            yield from (path for path in loaded if _may_lie_above(path.parent.parts, test.parent.parts))
            return


def _may_lie_above(folder: tuple[str, ...], test_folder: tuple[str, ...]) -> bool:
    """The test's path starts where its runner did, which may be any folder of the repository."""
    if not test_folder or test_folder[0] not in folder:
        return True
    shared = folder[folder.index(test_folder[0]) :]
    return test_folder[: len(shared)] == shared


def _plain(name: str) -> str:
    """`RateLimiter`, `rate-limiter` and `_rate_limiter` are one name."""
    return re.sub(r"[-_]", "", name).lower()


def _unless_a_file(match: re.Match[str]) -> str:
    return "" if "/" in match[0] else match[0]


@lru_cache(maxsize=64)
def _indexed(changed_files: Sequence[str]) -> tuple[dict[str, list[PurePosixPath]], _ByName, _ByName]:
    """By name, by stem, and the source among them by its module."""
    by_name: dict[str, list[PurePosixPath]] = {}
    paths = [PurePosixPath(name.replace("\\", "/")) for name in changed_files]
    for path in paths:
        by_name.setdefault(path.name, []).append(path)
    stems = [(path.name.partition(".")[0], path) for path in sorted(paths, key=lambda path: path.suffix not in _PROSE)]
    source = [(stem, path) for stem, path in stems if path.suffix not in _PROSE]
    return (
        by_name,
        dict(stems),
        {_plain(path.parent.name if own in _OPENS_A_FOLDER else own): path for own, path in source},
    )
