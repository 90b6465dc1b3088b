"""RSpec. It numbers its reports, as those in `numbered` do."""

from collections.abc import Collection, Sequence
from pathlib import Path

from failsig.runners.base import EVENTS, HOOKS, Invocation, Runner, TestName, scopes, without, without_paths
from failsig.support.lazy_patterns import regex

_PATH_OPTIONS = regex(r"-[IrOo]|--(?:require|options|out|default-path)")
_HOOK = ("--require", str(HOOKS / "rspec.rb"))


class RSpec(Runner):
    program = "rspec"
    names = r"(?P<titles>(?!\S*\*$)[\w#.].* .*)"
    sources = r"\.e?rb"
    definition = r"""\s*(?:it|specify|scenario)[ (](["'])(.+?)\1"""

    def only(self, tests: Sequence[TestName]) -> list[str]:
        return _tags("", tests)

    def skip(self, tests: Sequence[TestName]) -> list[str]:
        return _tags("~", tests)

    def whole(self, out: Path, skipped: Sequence[TestName]) -> Invocation:
        words = [*self.launcher, *(self.skip(skipped) if skipped else _HOOK), *self.arguments]
        return Invocation(words, {"FAILSIG_EVENTS": str(out / EVENTS)})

    def alone(self, out: Path, tests: Sequence[TestName], times: int) -> Invocation:
        # By id where the hook gave it, since an example without a description has no name until it has run.
        ids = scopes(tests) if all(test.scope for test in tests) else []
        arguments = without(self.arguments, "--|--fail-fast")
        chosen = (
            [*_HOOK, *without_paths(arguments, ids, _PATH_OPTIONS.fullmatch), *ids]
            if ids
            else [*self.only(tests), *arguments]
        )
        return Invocation([*self.launcher, *chosen, "--no-fail-fast"], {"FAILSIG_EVENTS": str(out / EVENTS)})

    def defined(self, file: Path, title: str, passed: Collection[str], log: Path) -> list[TestName]:
        return [TestName(text, "", (text,)) for text in passed if text.endswith(f" {title}")]


def _tags(negation: str, tests: Sequence[TestName]) -> list[str]:
    return [*_HOOK, *(f"--tag={negation}failsig_{number}:{test.text}" for number, test in enumerate(tests))]
