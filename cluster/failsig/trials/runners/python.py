"""pytest."""

import re
from collections.abc import Sequence

from failsig.trials.attempts import Attempt
from failsig.trials.runners.base import CannotSelect, Runner, without, without_paths

_PATH_OPTIONS = re.compile(r"-\w*[ckmop]|--(?:cov|rootdir|confcutdir|basetemp|ignore|deselect)")
_SHARDING = "--splits|--group|--shard-id|--num-shards"


class Pytest(Runner):
    def select(self, failed: Attempt) -> list[str]:
        tests = failed.failed_tests
        if not_loaded := [test for test in tests if test.endswith(".py")]:
            raise CannotSelect(f"{not_loaded[0]} could not be loaded")
        arguments = without(self.arguments, "--", _SHARDING)
        # The first run's report and coverage are not overwritten, and the tally that -qq hides is brought back.
        extra = ["--maxfail=0", "--junit-xml=", *([] if failed.account.tests_ran else ["--verbosity=0"])]
        extra += ["--no-cov"] if failed.find(r"^(?:-{3,}|_{3,}) coverage: platform ") else []
        summary = failed.find(r"^(?:FAILED|ERROR) (\S+::.*)")
        if not all(any(f"{line} ".startswith(f"{test} ") for line in summary) for test in tests):
            # The summary was turned off, or a name was masked or shortened. pytest itself remembers them.
            return [*self.launcher, *arguments, *extra, "--last-failed"]
        arguments = without_paths(arguments, tests, lambda option: bool(_PATH_OPTIONS.fullmatch(option)))
        return [*self.launcher, *arguments, *extra, "--", *tests]

    def unseen_stop(self, whole: Attempt, rerun: Attempt | None) -> str:
        return ""

    def finish(self, earlier: Sequence[Attempt]) -> list[str]:
        return [*self.launcher, *without(self.arguments, "--"), "--maxfail=0"]
