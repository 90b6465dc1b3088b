"""What failsig must know of a test runner to run some of its tests, and to read how they went."""

import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, ClassVar, Literal, NamedTuple

from failsig.support.lazy_patterns import regex

HOOKS = Path(__file__).with_name("hooks")
"""Files that the runners load into their own processes."""
EVENTS = "events.jsonl"
"""In a run's own folder. A hook writes a line for each `Outcome`, and at its end the rest of `Results`.

A line with the status "started" may come before a test's outcome."""
_DEPLOYS = "(?:deploy|publish|release|upload|push)"
MAY_DEPLOY = regex(
    rf"(?i)(?<![a-z_/-]){_DEPLOYS}|\./{_DEPLOYS}|{_DEPLOYS}[\w-]*\.(?:sh|ps1)\b|\b(?:terraform|kubectl|helm) "
)
_NOT_THE_PROJECT = frozenset({"node_modules", "vendor", "testdata", "target", "build", "dist"})


class CannotSelect(Exception):
    """The runner cannot be given these tests. The message says why, as a clause."""


class TestName(NamedTuple):
    text: str
    """As the runner's log spells it."""
    scope: str
    """Its file, package or class, where the name has one."""
    titles: tuple[str, ...]
    """From the outermost. Empty for a file or a package that failed as a whole."""


class Invocation(NamedTuple):
    words: Sequence[str]
    variables: Mapping[str, str] = {}


class Outcome(NamedTuple):
    """One run of one test."""

    test: str
    status: Literal["passed", "failed", "skipped"]
    errors: Sequence[Sequence[str]] = ()
    """Each as a message and a trace."""
    scope: str = ""
    """What selects it, where its name does not."""


@dataclass
class Results:
    """What a runner itself says of a run, in its order."""

    outcomes: list[Outcome]
    other_error: str | None = None
    """What else went wrong, as a clause. None if only the console tells."""
    hides_nothing: bool = False
    """The failures kept no test and no check from running."""
    loaded: Sequence[str] = ()
    """The source files that it loaded."""
    retried: bool = False
    """It tried a test again by itself. Only the console has the failure before."""
    running: Collection[str] = ()
    """The tests that had started, and not ended, when the runner ended."""


@dataclass(frozen=True)
class Runner:
    """By itself, it stands for a command that failsig does not know. `out` is an empty folder for each run."""

    launcher: tuple[str, ...] = ()
    """The command up to the runner's own arguments, such as `uv run pytest`."""
    arguments: tuple[str, ...] = ()

    program: ClassVar[str] = "(?!)"
    """A pattern for the program's name, and any words that must follow it."""
    names: ClassVar[str] = "(?!)"
    """A pattern with the groups `scope` and `titles`. Logs are untrusted, so no name that fits may be an option."""
    separator: ClassVar[str] = "(?!)"
    """Between the titles."""
    sources: ClassVar[str] = "(?!)"
    """The ends of the names of the files that it loads or builds by itself, rather than an earlier step."""
    definition: ClassVar[str] = "(?!)"
    """The line that defines a test. Its last group is the title."""
    repeats: ClassVar[bool] = False
    """It can run a test many times in one process."""
    needs_one_stream: ClassVar[bool] = False
    """It writes one report to stdout and stderr by turns, and two pipes would lose the order."""

    def name(self, text: str) -> TestName | None:
        if not (parts := re.fullmatch(self.names, text)):
            return None
        titles = re.split(self.separator, parts["titles"]) if parts["titles"] else ()
        return TestName(text, parts.groupdict().get("scope") or "", tuple(titles))

    def only(self, tests: Sequence[TestName]) -> list[str]:
        """The arguments that run these tests."""
        raise CannotSelect("failsig does not know how this command selects tests")

    def skip(self, tests: Sequence[TestName]) -> list[str]:
        """The arguments that run all but these tests."""
        raise CannotSelect("failsig does not know how this command skips tests")

    def cannot_skip(self, test: TestName) -> str:
        """Why `skip` would take other tests with this one, as a clause."""
        return ""

    def is_gone(self, test: TestName) -> bool:
        """Whether `only` would fail because the checkout no longer has this test."""
        return False

    def whole(self, out: Path, skipped: Sequence[TestName]) -> Invocation:
        """The user's command. What is added to it leaves its output and its reports as they would be."""
        return Invocation([*self.launcher, *self.arguments, *(self.skip(skipped) if skipped else ())])

    def alone(self, out: Path, tests: Sequence[TestName], times: int) -> Invocation:
        """Runs these tests, and does not stop at one that fails. `times` is 1 unless it `repeats`."""
        return Invocation([*self.launcher, *self.arguments, *self.only(tests)])

    def results(self, out: Path, log: Path, folder: Path) -> Results | None:
        """Of a run in `folder`. None where it left none but its console and its `reports`."""
        events = list(json_lines(out / EVENTS))
        end = events.pop() if events and "test" not in events[-1] else {}
        outcomes = [Outcome(**event) for event in events if event["status"] != "started"]
        running = [event["test"] for event in events[-1:] if event["status"] == "started"]
        return Results(outcomes, running=running, **end) if (out / EVENTS).exists() else None

    def reports(self, folder: Path) -> Iterable[Path]:
        """The test reports that it writes without being asked."""
        return ()

    def count_passes(self, log: Path) -> int | None:
        """Where the reader of logs cannot."""
        return None

    def defined(self, file: Path, title: str, passed: Collection[str], log: Path) -> list[TestName]:
        """The tests that a `definition` in `file` stands for, among those that passed in this run."""
        names = filter(None, (self.name(text) for text in passed if title in text))
        own = (
            name for name in names if name.titles and re.fullmatch(rf"{re.escape(title)}(?:[(\[].*)?", name.titles[-1])
        )
        return [name for name in own if file.stem in name.scope or not name.scope]

    def may_deploy(self, log: Path) -> bool:
        """Of an unknown command, only its words, its script and its output tell."""
        if type(self) is not Runner:
            return False
        scripts = (Path(word) for word in self.launcher if os.path.isfile(word) and os.path.getsize(word) < 2**17)  # noqa: PTH113, PTH202
        with log.open(errors="replace") as output:
            texts = (*(word if " " in word else PurePath(word).name for word in self.launcher), *map(text_of, scripts))
            return any(map(MAY_DEPLOY.search, texts)) or any(map(MAY_DEPLOY.search, output))

    def variables_in(self, copy: Path, changed: Sequence[str]) -> dict[str, str]:
        """What makes it use a copy of the checkout, in which the files `changed` differ."""
        return {}

    def doubt(self, copy: Path, changed: Sequence[str], loaded: Sequence[str]) -> str:
        """Why a run in that copy may have used code from outside it, as a clause."""
        return ""


def json_lines(path: Path) -> Iterator[dict[str, Any]]:
    """The objects among a file's lines. A process that was killed leaves half a line."""
    if path.exists():
        with path.open(encoding="utf-8", errors="replace") as lines:
            for line in lines:
                try:
                    yield from [json.loads(line)] if line.startswith("{") else ()
                except ValueError:
                    continue


def text_of(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def files_with(name: str, wanted: Iterable[str]) -> list[Path]:
    """The files below the working directory whose name ends in the pattern `name`, and that hold all these texts."""
    found = []
    for folder, folders, files in os.walk("."):
        folders[:] = (own for own in folders if own not in _NOT_THE_PROJECT and not own.startswith("."))
        paths = (Path(folder, file) for file in files if re.search(f"(?:{name})$", file))
        found += [path for path in paths if all(map(text_of(path).__contains__, wanted))]
    return found


def without(arguments: Iterable[str], flags: str = "(?!)", options: str = "(?!)") -> list[str]:
    """`flags` and `options` are regular expressions for names. An option's value goes too, in either spelling."""
    kept: list[str] = []
    words = iter(arguments)
    for word in words:
        name, has_value, _ = word.partition("=")
        if re.fullmatch(options, name):
            if not has_value:
                next(words, None)
        elif not re.fullmatch(flags, name):
            kept.append(word)
    return kept


def has_flag(arguments: Sequence[str], flags: str) -> bool:
    return len(without(arguments, flags)) < len(arguments)


def split_at(arguments: Sequence[str], separator: str) -> tuple[list[str], list[str]]:
    """What comes before the separator, and what comes after."""
    position = arguments.index(separator) if separator in arguments else len(arguments)
    return list(arguments[:position]), list(arguments[position + 1 :])


def without_paths(arguments: Sequence[str], files: Iterable[str], takes_value: Callable[[str], object]) -> list[str]:
    """Without the files and folders that the command was told to test, since these files take their place.

    Plugins bring options of their own, so after an unknown one a path goes only if one of the files lies in it. A path
    that is kept by mistake makes more tests run, never fewer.
    """

    def path_of(word: str) -> Path:
        return Path(re.split(r":(?=:|\d)|\[", word)[0]).absolute()

    def is_tested(before: str, word: str) -> bool:
        if word.startswith("-") or takes_value(before) or not os.path.exists(path := path_of(word)):  # noqa: PTH110
            return False
        after_option = before.startswith("--") and "=" not in before
        return not after_option or any(own.is_relative_to(path) for own in paths)

    paths = list(map(path_of, files))
    return [word for before, word in zip(["", *arguments], arguments, strict=False) if not is_tested(before, word)]


def escaped(text: str) -> str:
    """For a regular expression. Go and JavaScript refuse some of the escapes of `re.escape`."""
    return re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", text)


def any_of(names: Iterable[str]) -> str:
    return f"({'|'.join(map(escaped, dict.fromkeys(names)))})"


def scopes(tests: Iterable[TestName]) -> list[str]:
    return list(dict.fromkeys(test.scope for test in tests if test.scope))
