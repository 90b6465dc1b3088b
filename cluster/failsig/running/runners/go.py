"""`go test`."""

import os
from collections.abc import Sequence

from failsig.running.attempts import Attempt
from failsig.running.runners.base import Runner, any_of, has_flag, split_at, without

_FAIL_FAST = r"--?(?:test\.)?failfast"


class GoTest(Runner):
    def select(self, failed: Attempt) -> list[str]:
        # A subtest may rest on those before it, so its whole test runs again.
        names = (test.partition("/")[0] for test in failed.failed_tests)
        # Without -count, a result may come from the cache. Without -v, no test is said to pass.
        count = [] if has_flag(self.arguments, "--?count") else ["-count=1"]
        return self._with(without(self.arguments, options="--?coverprofile"), "-v", *count, f"-run=^{any_of(names)}$")

    def unseen_stop(self, whole: Attempt, rerun: Attempt | None) -> str:
        words = [*os.environ.get("GOFLAGS", "").split(), *whole.command]
        stops = has_flag(words, _FAIL_FAST) and "-failfast=false" not in whole.command
        return "-failfast stopped go test at the first failure" if stops else ""

    def finish(self, earlier: Sequence[Attempt]) -> list[str]:
        return self._with(self.arguments)

    def _with(self, arguments: Sequence[str], *extra: str) -> list[str]:
        own, for_tests = split_at(without(arguments, _FAIL_FAST), "-args")
        return [*self.launcher, *own, "-failfast=false", *extra, *(["-args", *for_tests] if for_tests else [])]
