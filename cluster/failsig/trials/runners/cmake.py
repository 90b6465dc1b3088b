"""CTest."""

from collections.abc import Sequence

from failsig.trials.attempts import Attempt
from failsig.trials.runners.base import Runner, without

_STOP = "--stop-on-failure"


class CTest(Runner):
    def select(self, failed: Attempt) -> list[str]:
        # CTest's own list, since the names in the output may be those of the cases inside a test.
        return [*self.launcher, *without(self.arguments, _STOP, "--output-junit"), "--rerun-failed"]

    def unseen_stop(self, whole: Attempt, rerun: Attempt | None) -> str:
        # A preset can ask for the stop too, so the count of tests is compared, not the arguments.
        planned, ran = whole.find(r"^ *\d+/(\d+) Test +#"), whole.find(r"tests? failed out of (\d+)$")
        return "" if planned[-1:] == ran[-1:] else "CTest stopped before its last test"

    def finish(self, earlier: Sequence[Attempt]) -> list[str]:
        return [*self.launcher, *without(self.arguments, _STOP)]
