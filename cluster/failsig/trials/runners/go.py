"""`go test`."""

import os
import re
from collections.abc import Sequence

from failsig.logs import SCOPE_MARK
from failsig.trials.attempts import Attempt
from failsig.trials.runners.base import CannotSelect, Runner, any_of, has_flag, split_at, without

_FAIL_FAST = r"--?(?:test\.)?failfast"
_TEST = re.compile(r"(?:Test|Example|Fuzz|Benchmark)\w*(?:/|$)")
_TAKES_A_VALUE = re.compile(
    r"--?(?!(?:[anvx]|race|[am]san|short|cover|json|failfast|fullpath|trimpath|benchmem)$)[^=]+"
)


class GoTest(Runner):
    def select(self, failed: Attempt) -> list[str]:
        packages, _, tests = zip(*(test.rpartition(SCOPE_MARK) for test in failed.failed_tests), strict=True)
        if others := [test for test in tests if not _TEST.match(test)]:
            raise CannotSelect(f"{others[0]} failed outside its tests")
        arguments = without(self.arguments, options="--?coverprofile")
        arguments = _in_packages(arguments, packages) if all(packages) else arguments
        # A subtest may rest on those before it, so its whole test runs again.
        pattern = f"^{any_of(test.partition('/')[0] for test in tests)}$"
        # Without -count, a result may come from the cache. Without -v, no test is said to pass.
        count = [] if has_flag(self.arguments, "--?count") else ["-count=1"]
        return self._with(arguments, "-v", *count, f"-run={pattern}")

    def unseen_stop(self, whole: Attempt, rerun: Attempt | None) -> str:
        words = [*os.environ.get("GOFLAGS", "").split(), *whole.command]
        stops = has_flag(words, _FAIL_FAST) and "-failfast=false" not in whole.command
        return "-failfast stopped go test at the first failure" if stops else ""

    def finish(self, earlier: Sequence[Attempt]) -> list[str]:
        return self._with(self.arguments)

    def _with(self, arguments: Sequence[str], *extra: str) -> list[str]:
        own, for_tests = split_at(without(arguments, _FAIL_FAST), "-args")
        return [*self.launcher, *own, "-failfast=false", *extra, *(["-args", *for_tests] if for_tests else [])]


def _in_packages(arguments: list[str], packages: Sequence[str]) -> list[str]:
    """These in place of the command's packages, which Go takes to be the first words in a row that no flag claims."""
    pairs = enumerate(zip(["", *arguments], arguments, strict=False))
    start = next((n for n, (before, word) in pairs if word[:1] != "-" and not _TAKES_A_VALUE.fullmatch(before)), None)
    if start is None or "-args" in arguments[:start] or arguments[start].endswith(".go"):
        return arguments
    end = next((n for n in range(start, len(arguments)) if arguments[n].startswith("-")), len(arguments))
    return [*arguments[:start], *dict.fromkeys(packages), *arguments[end:]]
