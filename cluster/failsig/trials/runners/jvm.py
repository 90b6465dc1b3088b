"""Maven and Gradle."""

import re
from collections.abc import Sequence
from pathlib import Path

from failsig.trials.attempts import Attempt
from failsig.trials.runners.base import CannotSelect, Runner, has_flag, without

_QUIET = "-q|--quiet"
_MAVEN_TEST = re.compile(r"((?:[a-z_]\w*\.)*[A-Z][\w$]*)(?:\.(\w+)(?:[(\[{:].*)?)?")
_LATER_GOAL = re.compile(r"(?:[\w-]+-)?(?:package|integration-test)|verify|install|deploy|site|[\w.-]+(?::[\w.@-]+)+")
_GRADLE_TEST = re.compile(r"([\w.$]+) > (\w+)(?:\(.*\))?")
_GRADLE_SCRIPT = Path(__file__).with_name("rerun.init.gradle")
_GRADLE_OPTIONS = (
    "-[bcgpxIDP]|--(?:exclude-task|build-file|settings-file|gradle-user-home|project-dir|project-cache-dir|init-script"
    "|include-build|system-prop|project-prop|console|warning-mode|max-workers|priority|configuration-cache-problems)"
)


class Maven(Runner):
    def select(self, failed: Attempt) -> list[str]:
        if "deploy" in self.arguments:
            raise CannotSelect("a rerun would deploy modules without all their tests")
        integration = failed.find(r"Failed to execute goal \S*maven-failsafe-plugin")
        if integration and failed.find(r"Failed to execute goal \S*maven-surefire-plugin"):
            return self.finish(())
        name = "it.test" if integration else "test"
        return [
            *without(self.finish(()), re.escape(f"-D{name}")),
            f"-D{name}={','.join(dict.fromkeys(map(_surefire_pattern, failed.failed_tests)))}",
            # Most modules have none of these tests. Failsafe 3 renamed its property.
            *(f"-D{plugin}.failIfNoSpecifiedTests=false" for plugin in ("surefire", "it", "failsafe")),
            "-DfailIfNoTests=false",
        ]

    def unseen_stop(self, whole: Attempt, rerun: Attempt | None) -> str:
        if has_flag(whole.command, _QUIET):
            return "with --quiet, Maven does not say which modules it skipped"
        if _skips_after_failure(whole.command):
            return "Surefire is set to skip tests after a failure"
        goes_on = any(map(_LATER_GOAL.fullmatch, self.arguments))
        # A rerun that passes goes through the later phases itself.
        return "Maven did not reach the phases after the tests" if goes_on and not (rerun and rerun.passed) else ""

    def finish(self, earlier: Sequence[Attempt]) -> list[str]:
        flags = rf"{_QUIET}|-ff|--fail-fast|-fae|--fail-at-end|-Dsurefire\.skipAfterFailureCount"
        return [*self.launcher, *without(self.arguments, flags), "--fail-at-end"]


def _skips_after_failure(command: Sequence[str]) -> bool:
    """Such tests are counted as skipped, like those that are disabled."""
    poms = (pom.read_text(errors="replace") for pattern in ("pom.xml", "*/pom.xml") for pom in Path().glob(pattern))
    return any(re.search(r"skipAfterFailureCount[=>]\s*(?!0)\S", text) for text in (*command, *poms))


def _surefire_pattern(test: str) -> str:
    if not (parts := _MAVEN_TEST.match(test)):
        raise CannotSelect(f"{test} names no class")
    method = parts[2] if parts[0] == test and parts[2] != "initializationError" else None
    # JUnit 4 matches a method together with its parameters, and JUnit 5 without.
    return f"{parts[1]}#{method}+{method}[*]" if method else parts[1]


class Gradle(Runner):
    needs_one_stream = True

    def select(self, failed: Attempt) -> list[str]:
        tasks = list(dict.fromkeys(failed.find(r"^Execution failed for task '(:[^']+)'")))
        if not tasks:
            raise CannotSelect("Gradle did not name the task that failed")
        names = [_GRADLE_TEST.fullmatch(test) for test in failed.failed_tests]
        # A display name selects nothing, so then the whole task runs again.
        filters = [f"*{name[1]}.{name[2]}" for name in names if name] if all(names) else []
        command = [*self.launcher, *self._options(), "--continue", "--init-script", str(_GRADLE_SCRIPT)]
        for task in tasks:
            command += [task, *(word for name in filters for word in ("--tests", name))]
        return command

    def unseen_stop(self, whole: Attempt, rerun: Attempt | None) -> str:
        return "Gradle leaves out other tasks after one has failed"

    def finish(self, earlier: Sequence[Attempt]) -> list[str]:
        """Tasks that passed are up to date, and those whose tests have all run are excluded."""
        ran = [task for attempt in earlier for task in attempt.find(r"^failsig: (:\S+) does not fail fast$")]
        excluded = [] if "--fail-fast" in self.arguments else [f"--exclude-task={task}" for task in dict.fromkeys(ran)]
        arguments = without(self.arguments, r"--fail-fast|--continue|--rerun-tasks|[\w:-]*\bclean")
        return [*self.launcher, *arguments, "--continue", *excluded]

    def _options(self) -> list[str]:
        """Without the tasks and their filters."""
        words = without(self.arguments, f"{_QUIET}|-w|--warn|--fail-fast|--continue|--rerun", "--tests")
        pairs = zip(["", *words], words, strict=False)
        return [word for before, word in pairs if word.startswith("-") or re.fullmatch(_GRADLE_OPTIONS, before)]
