"""What failsig must know of a test runner."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from failsig.trials.attempts import Attempt


class CannotSelect(Exception):
    """These failures cannot be rerun. The message says why, as a clause."""


@dataclass(frozen=True)
class Runner:
    """By itself, it stands for a command that failsig does not know."""

    launcher: tuple[str, ...]
    """The command up to the runner's own arguments, such as `uv run pytest`."""
    arguments: tuple[str, ...] = ()
    needs_one_stream: ClassVar[bool] = False
    """It writes one report to stdout and stderr by turns, and two pipes would lose the order."""

    def select(self, failed: Attempt) -> list[str]:
        """The command that runs the failed tests again, and does not stop at the first that fails."""
        raise CannotSelect("failsig does not know how this command selects tests (see `template` under [run])")

    def unseen_stop(self, whole: Attempt, rerun: Attempt | None) -> str:
        """Why this failed run may have left something out without saying so, as a clause. `rerun` is its latest."""
        return "failsig cannot tell what else this command would have run after the failure"

    def finish(self, earlier: Sequence[Attempt]) -> list[str] | None:
        """The command that runs at least all that an early stop left out."""
        return None

    def passed_tests(self, rerun: Attempt) -> int | None:
        return rerun.account.passed_tests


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


def without_paths(arguments: Sequence[str], selectors: Sequence[str], takes_value: Callable[[str], bool]) -> list[str]:
    """Without the files and folders that the command was told to test, since `selectors` take their place.

    Plugins bring options of their own, so after an unknown one a path goes only if a failed test lies in it. A path
    that is kept by mistake makes more tests run, never fewer.
    """

    def path_of(word: str) -> Path:
        return Path(re.split(r":(?=:|\d)|\[", word)[0]).absolute()

    def is_tested(before: str, word: str) -> bool:
        if word.startswith("-") or takes_value(before) or not _exists(path := path_of(word)):
            return False
        after_option = before.startswith("--") and "=" not in before
        return not after_option or any(path_of(selector).is_relative_to(path) for selector in selectors)

    return [word for before, word in zip(["", *arguments], arguments, strict=False) if not is_tested(before, word)]


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:
        return False


def escaped(text: str) -> str:
    """For a regular expression. Go and JavaScript refuse some of the escapes of `re.escape`."""
    return re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", text)


def any_of(names: Iterable[str]) -> str:
    return f"({'|'.join(map(escaped, dict.fromkeys(names)))})"
