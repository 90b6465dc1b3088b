"""`cargo test` and nextest."""

from collections.abc import Sequence

from failsig.trials.attempts import Attempt
from failsig.trials.runners.base import Runner, any_of, split_at, without

_KEEP_GOING = "--no-fail-fast"


class CargoTest(Runner):
    def select(self, failed: Attempt) -> list[str]:
        names = [test.removesuffix(" - should panic") for test in failed.failed_tests]
        if any(" " in name for name in names):
            # A documentation test, whose name rustdoc would split at its spaces.
            return self.finish(())
        command, for_tests = split_at(self.finish(()), "--")
        return [*command, "--", *without(for_tests, "--exact"), "--exact", *names]

    def unseen_stop(self, whole: Attempt, rerun: Attempt | None) -> str:
        return "" if _KEEP_GOING in whole.command else f"cargo test stops at a failed target without {_KEEP_GOING}"

    def finish(self, earlier: Sequence[Attempt]) -> list[str]:
        return [*self.launcher, _KEEP_GOING, *without(self.arguments, _KEEP_GOING)]


class Nextest(Runner):
    def select(self, failed: Attempt) -> list[str]:
        names = any_of(test.rpartition(" ")[2] for test in failed.failed_tests).replace("/", r"\/")
        # Filtersets add up, and a partition is taken from what they leave.
        return self._with(
            without(self.arguments, options="-E|--filterset|--filter-expr|--partition"), "-E", f"test(/^{names}$/)"
        )

    def unseen_stop(self, whole: Attempt, rerun: Attempt | None) -> str:
        return ""

    def finish(self, earlier: Sequence[Attempt]) -> list[str]:
        return self._with(self.arguments)

    def _with(self, arguments: Sequence[str], *extra: str) -> list[str]:
        return [*self.launcher, _KEEP_GOING, *extra, *without(arguments, "--(?:no-)?fail-fast|--n?ff", "--max-fail")]
