"""Jest and Vitest, also behind a script of package.json."""

import re
from collections.abc import Sequence

from failsig.logs import SCOPE_MARK
from failsig.logs.redaction import MASK
from failsig.trials.attempts import Attempt
from failsig.trials.runners.base import CannotSelect, Runner, escaped, without

_SEPARATOR = re.compile(f" [>›] |{SCOPE_MARK}")
_FILE = re.compile(r"\S+\.[cm]?[jt]sx?$")
_SELECTING = "-t|--testNamePattern|--test-name-pattern|--shard"


def _file_and_titles(test: str) -> tuple[str, list[str]]:
    parts = _SEPARATOR.split(test)
    position = next((n for n, part in enumerate(parts) if _FILE.search(part)), None)
    if position is None:
        return "", parts
    if position == len(parts) - 1:
        raise CannotSelect(f"{test} could not be loaded")
    # As a filter, a part of the name will do, and it must not look like an option.
    return parts[position].rpartition(" ")[2].lstrip("-"), parts[position + 1 :]


def _pattern(titles: Sequence[str]) -> str:
    """Runners match against the titles joined by spaces. What looks like a separator may be part of a title."""
    return r"\W+".join(escaped(title).replace(escaped(MASK), ".*").replace(" ", r"\s+") for title in titles)


class _JavaScriptRunner(Runner):
    def _by_name(self, failed: Attempt) -> tuple[list[str], list[str]]:
        """The command that selects by name, and the files that it needs to load, if all are known."""
        files, titles = zip(*map(_file_and_titles, failed.failed_tests), strict=True)
        names = "|".join(dict.fromkeys(map(_pattern, titles)))
        command = [*self.launcher, *without(self._unstopped(), options=_SELECTING), "--bail=0"]
        return [*command, rf"--testNamePattern=^\s*({names})\s*$"], list(dict.fromkeys(files)) if all(files) else []

    def finish(self, earlier: Sequence[Attempt]) -> list[str]:
        return [*self.launcher, *self._unstopped(), "--bail=0"]

    def _unstopped(self) -> list[str]:
        """The number after --bail is optional."""
        pairs = zip(["", *self.arguments], self.arguments, strict=False)
        return without((word for before, word in pairs if not (before == "--bail" and word.isdecimal())), "-b|--bail")


class Jest(_JavaScriptRunner):
    def select(self, failed: Attempt) -> list[str]:
        command, files = self._by_name(failed)
        # A part of the tests cannot meet a threshold, and would overwrite the first run's coverage.
        return [*without(command, "--coverage|--collectCoverage"), "--coverage=false", *map(escaped, files)]

    def unseen_stop(self, whole: Attempt, rerun: Attempt | None) -> str:
        return ""


class Vitest(_JavaScriptRunner):
    def select(self, failed: Attempt) -> list[str]:
        command, files = self._by_name(failed)
        return [*without(command, r"--coverage(?:\.enabled)?"), "--coverage.enabled=false", *files]

    def unseen_stop(self, whole: Attempt, rerun: Attempt | None) -> str:
        unchecked = whole.find("Coverage enabled with ") and not whole.find("Coverage report from ")
        return "Vitest does not check coverage after a failure" if unchecked else ""
