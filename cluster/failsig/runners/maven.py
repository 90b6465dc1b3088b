"""Maven, with Surefire and Failsafe."""

import re
from collections.abc import Iterable, Sequence
from itertools import dropwhile, takewhile
from pathlib import Path

from failsig.logs.findings import Finding, Kind, Role
from failsig.logs.frames import FRAME
from failsig.logs.generic import is_wrapper
from failsig.logs.messages import bare, first_sentence
from failsig.logs.parsers.base import (
    Findings,
    Head,
    Lines,
    before,
    end_of_block,
    line_at,
    parser,
    until,
)
from failsig.logs.parsers.traces import read_error
from failsig.runners.base import MAY_DEPLOY, CannotSelect, Invocation, Runner, TestName, has_flag, without
from failsig.runners.console import Console, Habit
from failsig.support.lazy_patterns import regex

SUREFIRE = Console(
    "Surefire",
    tally=r"Tests run: \d+, Failures: (?!.*Time elapsed).*",
    start=r"T E S T S$",
    habits=Habit.BY_TOTAL,
    retry=("Run 2: ", r"  Run 2: "),
)
BUILD = Console(
    "Maven",
    tally=r"BUILD SUCCESS$|(?:-> )?\[Help 1\]$|Failed to execute goal ",
    start=r"Scanning for projects",
    habits=Habit.BUILD,
    stops=(("Maven skipped modules", r"(?<=\[INFO\] ).*+(?<=[ .]SKIPPED)"),),
)

_TEST_CLASS = regex(r".*<<< (?:FAILURE|ERROR)! --? in (\S+)|(?:\[INFO\] )?Running ([\w.$]+)$")
_METHOD_FIRST = regex(r"(?:[\w.$]+\.)?([^\s(.]+)\(((?:[a-z]\w*\.)+[A-Z][\w$]*)\)$")
_NEXT_RESULT = regex(r".*<<< (?:FAILURE|ERROR)!|\[INFO\]|Running |Results ?:|Tests run:")
_OLD_SUMMARY_ROW = regex(r" *(?:([\w\[\]]+)\(([\w.$]+)\):?|([A-Z][\w$>]*\.\w+):\S*) ?(?:» )?(.*)")
_TOTALS = regex(r"(?:\[\w+\] )?Tests run:")
_RUN = regex(r"(?:\[\w+\])?\s+Run 1: ")
_GOAL_END = regex(r"(?!\[ERROR\])\[\w+\]|\[ERROR\] (?:-> \[Help|To see the full|Re-run Maven)")
_POINTER_TO_REPORTS = regex(r"(?:See|Please refer to) .*(?:test results|dump files)")
_HELP = regex(r" ?-> \[Help \d\]$")
_FORK_CRASH = regex(r"The forked VM terminated without [a-z ]+|There was a timeout [a-z ]*in the fork")
_CRASHED_TESTS = regex(r"\[ERROR\] Crashed tests:")
_PLUGIN = regex(r"[\w.-]+:([\w.-]+):[\w.-]+(:[\w-]+)")
_RESTATED_GOAL = regex(r"Execution \S+ of goal \S+ failed[:.] ?")
_ONLY_WORDS = regex(r"[A-Za-z ]+\.?")
_RULE_END = regex(r"\[(?:INFO|WARNING)\]|\[ERROR\] (?:-> \[Help|Rule \d)")
_CONVERGENCE = regex(r"Dependency convergence error for \S+")
JVM_SOURCES = r"\.(?:java|kt|scala|groovy)|src/\w+/resources/.*"
JVM_DEFINITION = r"\s*(?:@\w+ )*(?:public )?(?:void|fun) (\w+)\("


def _surefire_test(name: str, lines: Lines, index: int) -> str:
    """`package.Class.method`, from any of the ways in which Surefire's releases print it."""
    if old_style := _METHOD_FIRST.match(name):
        return f"{old_style[2]}.{old_style[1]}"
    if "." not in name.partition("(")[0] and (owner := before(lines, index, _TEST_CLASS)):
        return f"{owner[1] or owner[2]}.{name}"
    return name


def _simple_class(test: str) -> str:
    parts = re.split(r"[.$>]", re.split(r"[(\[ ]", test)[0])
    return next((part for part in parts if not part.islower()), test)


@parser("failure error", r"(?:\[ERROR\] )?(?!\[ERROR\]|Tests run:)(\S.*)<<< (?:FAILURE|ERROR)!$")
def surefire_test(lines: Lines, index: int, head: Head) -> Findings:
    test = _surefire_test(head[1].partition("Time elapsed")[0].rstrip(" -"), lines, index)
    stop = until(lines, index + 1, _NEXT_RESULT)
    error = read_error(lines, index + 1, stop)
    # A long message may part the error from its frames.
    body = range(index, error.end if error.end > (error.focus or index) + 1 else stop)
    yield Finding(Kind.TEST, index, error.end, error.message, test, _simple_class(test), focus=error.focus, body=body)


@parser("error", r"\[ERROR\] {3}(?:Run \d+: )?((?=[a-z\d]*[A-Z])[\w$]++)(?:>[\w$]+)?\.([\w$]+)\S*+ ?(?:» )?(.*)")
def surefire_summary(lines: Lines, index: int, head: Head) -> Findings:
    test = f"{head[1]}.{head[2]}"
    yield Finding(Kind.TEST, index, index + 1, head[3], test, _simple_class(test), Role.MENTION)


@parser("tests", r"(?:Failed tests|Tests in error): ?(.*)")
def old_surefire_summary(lines: Lines, index: int, head: Head) -> Findings:
    end = end_of_block(lines, index)
    for position, line in enumerate([head[1], *lines[index + 1 : end]], index):
        if row := _OLD_SUMMARY_ROW.match(line):
            test = f"{row[2]}.{row[1]}" if row[1] else row[3]
            yield Finding(Kind.TEST, position, end, row[4], test, _simple_class(test), Role.MENTION)


@parser("flakes flaked", r"(?:\[WARNING\] )?(?:Flakes|Flaked tests): ?$")
def surefire_flakes(lines: Lines, index: int, head: Head) -> Findings:
    end = until(lines, index, _TOTALS)
    for position in range(index + 1, end):
        if _RUN.match(line_at(lines, position + 1)):
            test = _surefire_test(bare(lines[position]), (), 0)
            yield Finding(Kind.RECOVERED, position, end, test=test)


def _last_logged_error(lines: Lines, index: int) -> str:
    """A plugin that fails with a fixed phrase has logged the details just before."""
    earlier = dropwhile(lambda line: not line.startswith("[ERROR] "), reversed(lines[max(index - 100, 0) : index]))
    block = list(takewhile(lambda line: line.startswith("[ERROR] "), earlier))
    return first_sentence(reversed(block))


@parser("goal", r"\[ERROR\] Failed to execute goal (?:(\S+) (?:\(\S+\) )?)?on project [^:]+: ?(.*)")
def maven_goal(lines: Lines, index: int, head: Head) -> Findings:
    detail = _RESTATED_GOAL.sub("", _HELP.sub("", head[2]))
    end = index + 1 if _HELP.search(head[2]) else until(lines, index + 1, _GOAL_END)
    if crash := next(filter(None, map(_FORK_CRASH.search, lines[index:end])), None):
        # The tests that the fork did not finish are reported nowhere else, so it counts beside those that failed.
        named = until(lines, index, _CRASHED_TESTS, reach=end - index)
        test = bare(line_at(lines, named + 1)) if named < end else ""
        yield Finding(
            Kind.FAULT,
            index,
            end,
            crash[0],
            test,
            body=range(index, index + 1),
            stops="a JVM that ran tests ended early",
        )
        return
    if is_wrapper(detail):
        yield Finding(Kind.NOISE, index, index + 1)
        return
    if not detail or detail.endswith(":"):
        more = [text for line in lines[index + 1 : end] if not FRAME.match(line) and (text := bare(line))]
        more = [text for text in more if not _POINTER_TO_REPORTS.match(text) and not is_wrapper(text)]
        detail = _HELP.sub("", " ".join([detail, *more[:3]]).strip())
    if not detail:
        yield Finding(Kind.NOISE, index, end)
        return
    plugin = _PLUGIN.fullmatch(head[1] or "")
    if _ONLY_WORDS.fullmatch(detail) and not re.search("surefire|failsafe", head[1] or ""):
        detail = f"{detail.rstrip('.')}: {_last_logged_error(lines, index)}".rstrip(": ")
    yield Finding(Kind.BUILD, index, end, f"{plugin[1]}{plugin[2]}: {detail}" if plugin else detail)


@parser("rule", r"\[(?:WARNING|ERROR)\] Rule \d+: (?:\w+\.)*+(\w+) failed with message:")
def maven_enforcer(lines: Lines, index: int, head: Head) -> Findings:
    end = until(lines, index + 1, _RULE_END)
    details = [text for line in lines[index + 1 : end] if (text := bare(line))]
    if details and "See above" in details[0] and (conflict := before(lines, index, _CONVERGENCE)):
        details = [conflict[0]]
    yield Finding(Kind.BUILD, index, end, " ".join([f"{head[1]} failed:", *details[:2]]))


class Maven(Runner):
    program = r"mvn[wd]?(?:\.cmd)?"
    names = r"(?P<scope>(?:[a-z_]\w*\.)*[A-Z][\w$]*)(?:\.(?P<titles>[^*].*))?"
    sources = JVM_SOURCES + r"|pom\.xml"
    definition = JVM_DEFINITION

    def only(self, tests: Sequence[TestName]) -> list[str]:
        return _selecting("test", map(_surefire_pattern, tests))

    def skip(self, tests: Sequence[TestName]) -> list[str]:
        return _selecting("test", (f"!{test.scope}#{test.titles[0]}" for test in tests))

    def cannot_skip(self, test: TestName) -> str:
        exact = re.fullmatch(r"\w+(?:\[[\w :=.-]+\])?", test.titles[0])
        return "" if exact else "Surefire cannot skip one case of this test"

    def whole(self, out: Path, skipped: Sequence[TestName]) -> Invocation:
        if skipped and (has_flag(self.arguments, "-Dtest") or any(map(_is_integration_test, skipped))):
            raise CannotSelect("skipping a test would change which others Maven runs")
        return super().whole(out, skipped)

    def alone(self, out: Path, tests: Sequence[TestName], times: int) -> Invocation:
        flags = r"clean|-ff|--fail-fast|-fae|--fail-at-end|-D(?:test|it\.test|surefire\.skipAfterFailureCount)"
        # A trial at the base must not install the base's code.
        arguments = ["verify" if word == "install" else word for word in without(self.arguments, flags)]
        integration = [test for test in tests if _is_integration_test(test)]
        unit = [_surefire_pattern(test) for test in tests if test not in integration]
        chosen = [
            *_selecting("test", unit or ["None"]),
            *_selecting("it.test", [*map(_surefire_pattern, integration), "None"]),
        ]
        # The modules after one with a failed test run too.
        return Invocation([*self.launcher, *arguments, *chosen, "-Dmaven.test.failure.ignore=true"])

    def reports(self, folder: Path) -> Iterable[Path]:
        return folder.glob("**/target/*-reports/TEST-*.xml")

    def may_deploy(self, log: Path) -> bool:
        return any(MAY_DEPLOY.search(word) for word in self.arguments if not word.startswith("-"))

    def doubt(self, copy: Path, changed: Sequence[str], loaded: Sequence[str]) -> str:
        in_part = has_flag(self.arguments, "-pl|--projects|-f|--file|-rf") or Path("../pom.xml").exists()
        return "Maven takes the other modules as they are installed" * (in_part and not has_flag(self.arguments, "-am"))


def _selecting(name: str, patterns: Iterable[str]) -> list[str]:
    # Most modules have none of these tests. Failsafe 3 renamed its property.
    plugins = ("surefire",) if name == "test" else ("it", "failsafe")
    lenient = (f"-D{plugin}.failIfNoSpecifiedTests=false" for plugin in plugins)
    return [f"-D{name}={','.join(dict.fromkeys(patterns))}", *lenient, "-DfailIfNoTests=false"]


def _surefire_pattern(test: TestName) -> str:
    method = re.fullmatch(r"(\w+)(?:[(\[{:].*)?", test.titles[0]) if test.titles else None
    # JUnit 4 matches a method together with its parameters, and JUnit 5 without.
    return f"{test.scope}#{method[1]}+{method[1]}[*]" if method and method[1] != "initializationError" else test.scope


def _is_integration_test(test: TestName) -> bool:
    return any(Path().glob(f"**/target/failsafe-reports/TEST-{test.scope}.xml"))
