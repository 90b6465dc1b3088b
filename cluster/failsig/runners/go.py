"""`go test`, its race detector, and gotestsum."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

from failsig.logs.findings import SCOPE_MARK, Finding, Kind, Role
from failsig.logs.parsers.base import (
    LONG_REACH,
    Findings,
    Head,
    Lines,
    end_of_block,
    last_before,
    line_at,
    parser,
    until,
)
from failsig.logs.subjects import race_sides
from failsig.runners.base import (
    Invocation,
    Outcome,
    Results,
    Runner,
    TestName,
    escaped,
    files_with,
    has_flag,
    json_lines,
    scopes,
    split_at,
    text_of,
    without,
)
from failsig.runners.console import INTERRUPTED, Console, Habit
from failsig.support.lazy_patterns import regex

_ENDED_EARLY = "the tests of a package did not run to their end"
CONSOLE = Console(
    "go test",
    tally=r"(?:FAIL|ok)\s+\S+\s+(?:[\d.]+s|\(cached|\[)",
    habits=Habit.PIECEWISE | Habit.UNCOUNTED,
    progress=r"=== RUN ",
    stops=(
        (INTERRUPTED, r"signal: [a-z]"),
        # A test binary that reaches its end says FAIL on a line of its own, before its package's line.
        (
            _ENDED_EARLY,
            r"--- FAIL: (?=.*\n(?:(?!FAIL| *--- FAIL|ok\s|panic: |signal: ).*\n){0,200}+FAIL[ \t]++\S++[ \t]++[\d.]+s)",
        ),
    ),
    stop_option=("ailfast", r" (--?(?:test\.)?failfast)(?=\s|=(?!false))"),
)
GOTESTSUM = Console(
    "gotestsum", tally=r"DONE (?:\d+ runs, )?\d+ tests", habits=Habit.UNCOUNTED, retry=("(re-run 1)", r"\(re-run 1\)")
)

_RESULT = regex(r"\s*--- (?:FAIL|PASS|SKIP): ")
_LOGGED = regex(r"\s+\S+\.go:\d+: ?(.*)")
_TESTIFY = regex(r"\s+Error:\s+(.*)")
_PANIC = regex(r"(?:panic|fatal error): .*")
_OWNER = regex(r"=== (?:RUN|CONT|NAME) +(\S+)")
_PACKAGE = regex(r"(?:FAIL|ok|\?)\s+\S+\s+[\d(\[]")
_PACKAGE_RESULT = regex(r"(?:FAIL|ok|exit status)\s|FAIL$|Process completed")
_COMPLAINT = regex(r"(?i)error|fail|expect|want|got|timed? ?out|mismatch|race detected")
_RACE = regex(r"WARNING: DATA RACE")
_RACE_END = regex(r"={10,}$")
_BUILD_END = regex(r"(?!\s|\S+\.go:|package )")
_FAILED_ATTEMPT = regex(r"=== FAIL: \S+ (Test\S*) (?:\(re-run (\d+)\) )?\(")
_GINKGO_SUITE = regex(r"Running Suite: ")
_ENDS_THE_PACKAGE = "a panic ended the tests of a package"
_STATUSES: dict[str, Literal["passed", "failed", "skipped"]] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_TAKES_A_VALUE = regex(r"--?(?!(?:[anvx]|race|[am]san|short|cover|json|failfast|fullpath|trimpath|benchmem)$)[^=]+")


def _verbose_output(lines: Lines, index: int, test: str) -> list[int]:
    """With -v a test's output comes before its result, between that of other tests."""
    output: list[int] = []
    owner = ""
    for position in range(max(index - 200, 0), index):
        if switch := _OWNER.match(lines[position]):
            owner = switch[1]
        elif owner == test:
            output.append(position)
    return output


def go_message(output: Lines) -> tuple[str, int]:
    """What a test complains of, and the line at which that starts."""
    if sides := race_sides(output):
        return _race_message(sides), 0
    logged = [(entry[1], position) for position, entry in enumerate(map(_LOGGED.match, output)) if entry]
    for position, line in enumerate(output):
        if testify := _TESTIFY.match(line):
            details = output[position + 1 : position + 3] if testify[1].endswith(":") else ()
            start = max((start for _, start in logged if start < position), default=position)
            return " ".join([testify[1], *(text.strip() for text in details if "Test:" not in text)]), start
    logged = [entry for entry in logged if entry[0]]
    return next((entry for entry in logged if _COMPLAINT.search(entry[0])), logged[-1] if logged else ("", 0))


def _race_message(sides: list[str]) -> str:
    return f"DATA RACE between {' and '.join(sides)}" if sides else "DATA RACE"


@parser("race", _RACE.pattern)
def data_race(lines: Lines, index: int, head: Head) -> Findings:
    end = until(lines, index + 1, _RACE_END)
    yield Finding(Kind.FAULT, index, end, _race_message(race_sides(lines[index:end])))


@parser("fail", r"\s*+--- FAIL: (\S+)")
def go_test(lines: Lines, index: int, head: Head) -> Findings:
    block = end_of_block(lines, index)
    end = until(lines, index + 1, _RESULT, reach=block - index - 1)
    found = Finding(Kind.TEST, index, end, test=head[1], key=head[1])
    for output in (range(index + 1, end), _verbose_output(lines, index, head[1])):
        found.message, at = go_message([lines[position] for position in output])
        if found.message:
            found.focus, found.body = output[at], range(output[0], output[-1] + 1)
            break
    if not found.message and any(f"--- FAIL: {head[1]}/" in line for line in lines[end:block]):
        found.kind = Kind.NOISE
    elif panic := _PANIC.match(line_at(lines, end)):
        found.message, found.stops = panic[0].partition(" [recovered")[0], _ENDS_THE_PACKAGE
        found.focus, found.body, found.end = end, None, until(lines, end, _PACKAGE_RESULT)
    elif "race detected during" in found.message and (race := last_before(lines, index, _RACE)) >= 0:
        found.focus, found.body = race, range(race, until(lines, race + 1, _RACE_END))
        found.message = _race_message(race_sides(lines[race : found.body.stop]))
    elif not found.message and (suite := last_before(lines, index, _GINKGO_SUITE, LONG_REACH, _RESULT)) >= 0:
        found.kind, found.body = Kind.SUITE, range(suite, index)
    yield found


@parser("fail", r"FAIL\s+(\S+)\s+[\d.]+s")
def go_package(lines: Lines, index: int, head: Head) -> Findings:
    body = range(max(last_before(lines, index, _PACKAGE, LONG_REACH) + 1, index - LONG_REACH), index)
    yield Finding(Kind.SUITE, index, index + 1, test=head[1], body=body, scope=head[1])


@parser("fail", r"FAIL\s+(\S+)\s+\[(?:build|setup) failed\]")
def go_package_not_built(lines: Lines, index: int, head: Head) -> Findings:
    """The errors stand under the package's name, perhaps far above."""
    heading = last_before(lines, index, re.compile(rf"# {re.escape(head[1])}(?:_test)?(?: |$)"), LONG_REACH)
    errors = range(heading + 1, until(lines, heading + 1, _BUILD_END)) if heading >= 0 else None
    at = index if not errors else errors[0] if ".go:" in lines[errors[0]] else errors[-1]
    yield Finding(Kind.FAULT, at, at + 1, " ".join(lines[at].split()), stops="a package could not be built")


@parser("fail", _FAILED_ATTEMPT.pattern)
def gotestsum_summary(lines: Lines, index: int, head: Head) -> Findings:
    end = end_of_block(lines, index)
    if message := go_message(lines[index + 1 : end])[0]:
        yield Finding(Kind.TEST, index, end, message, head[1], head[1], Role.MENTION)


@parser("pass", r"(?:=== )?PASS:? \S+?[. ](Test\S+) \(re-run \d+\)")
def gotestsum_rerun(lines: Lines, index: int, head: Head) -> Findings:
    yield Finding(Kind.RECOVERED, index, index + 1, test=head[1])


@parser("runs", r"DONE (\d{1,3}) runs, ")
def gotestsum_last_run(lines: Lines, index: int, head: Head) -> Findings:
    """The summary lists every failed attempt. A test that is not in it for the last run passed in the end."""
    attempts = [found for found in map(_FAILED_ATTEMPT.match, lines[max(index - LONG_REACH, 0) : index]) if found]
    failed = {attempt[1] for attempt in attempts if attempt[2] == str(int(head[1]) - 1)}
    for test in sorted({attempt[1] for attempt in attempts} - failed):
        yield Finding(Kind.RECOVERED, index, index + 1, test=test)


@parser("panic fatal", _PANIC.pattern)
def go_panic(lines: Lines, index: int, head: Head) -> Findings:
    if any(line.startswith("goroutine ") for line in lines[index + 1 : index + 12]):
        message = head[0].partition(" [recovered")[0]
        end = until(lines, index, _PACKAGE_RESULT)
        # A timeout lists the tests that were running, each before its subtests.
        running = lines[index + 2 : end_of_block(lines, index)] if "running tests:" in lines[index + 1] else ()
        test = running[-1].split()[0] if running else ""
        yield Finding(Kind.FAULT, index, end, message, test, stops=_ENDS_THE_PACKAGE)


@parser("get", r"\S+\.go:\d+:\d+: (\S+@\S+: Get \".*)")
def go_download(lines: Lines, index: int, head: Head) -> Findings:
    """It is reported at every import of the module, as if each were a compile error."""
    yield Finding(Kind.BUILD, index, index + 1, head[1])


class GoTest(Runner):
    program = r"go test"
    names = (
        rf"(?P<scope>\w[\w.~/-]*?(?={SCOPE_MARK})|(?!Test|Example|Fuzz)\w[\w.~/-]*$)?(?:{SCOPE_MARK})?"
        r"(?P<titles>(?:Test|Example|Fuzz)\w*(?:/\S+)?)?"
    )
    separator = "/"
    sources = r"\.go|go\.(?:mod|sum)|/testdata/.*"
    definition = r"func (Test\w*)\("
    repeats = True

    def only(self, tests: Sequence[TestName]) -> list[str]:
        return [f"-run={_pattern(tests)}"]

    def skip(self, tests: Sequence[TestName]) -> list[str]:
        return [f"-skip={_pattern(tests)}"]

    def cannot_skip(self, test: TestName) -> str:
        """`-skip` takes no package."""
        packages = {_import_path(file) for file in files_with(r"_test\.go", [f"func {test.titles[0]}("])}
        others = packages - {test.scope} if test.scope else set(sorted(packages)[1:])
        return f"{min(others)} has a test of the same name" if others else ""

    def whole(self, out: Path, skipped: Sequence[TestName]) -> Invocation:
        """Without `-json`, which would change what the user reads, and what `testing.Verbose` tells the tests."""
        return self._with(self.arguments, *(self.skip(skipped) if skipped else ()))

    def alone(self, out: Path, tests: Sequence[TestName], times: int) -> Invocation:
        arguments = without(self.arguments, r"--?(?:test\.)?failfast", "--?coverprofile")
        arguments = _in_packages(arguments, scopes(tests)) if all(test.scope for test in tests) else arguments
        # A subtest may rest on those before it, so its whole test runs.
        outermost = [test._replace(titles=test.titles[:1]) for test in tests]
        return self._with(arguments, "-json", "-failfast=false", f"-count={times}", *self.only(outermost))

    def results(self, out: Path, log: Path, folder: Path) -> Results | None:
        outcomes, output = [], defaultdict[str, list[str]](list)
        for event in (event for event in json_lines(log) if "Test" in event and "Package" in event):
            test = f"{event['Package']}{SCOPE_MARK}{event['Test']}"
            if status := _STATUSES.get(event.get("Action", "")):
                lines = output.pop(test, [])
                panic = next(filter(None, map(_PANIC.match, lines)), None)
                message = panic[0].partition(" [recovered")[0] if panic else go_message(lines)[0]
                outcomes.append(Outcome(test, status, [(message, "")] if status == "failed" else ()))
            else:
                output[test].append(event.get("Output", "").rstrip())
        # A test fails with its subtests.
        parents = {own.test.rpartition("/")[0] for own in outcomes if own.status == "failed"}
        own = [own for own in outcomes if own.test not in parents or own.status != "failed" or own.errors[0][0]]
        # A test that runs out of time gets no outcome. Neither does one that another's panic cuts off.
        panicked = any(own.errors[0][0].startswith("panic") for own in outcomes if own.errors)
        running = [test for test, lines in output.items() if not panicked and any(map(_OWNER.match, lines))]
        return Results(own, running=running) if own or running else None

    def defined(self, file: Path, title: str, passed: Collection[str], log: Path) -> list[TestName]:
        package = _import_path(file)
        ran = re.search(rf'^ok\s+{re.escape(package)}\s|"Package":"{re.escape(package)}"', text_of(log), re.MULTILINE)
        chosen = has_flag(self.arguments, "--?(?:run|bench|fuzz|list)")
        return [TestName(f"{package}{SCOPE_MARK}{title}", package, (title,))] if ran and not chosen else []

    def _with(self, arguments: Sequence[str], *extra: str) -> Invocation:
        own, for_tests = split_at(arguments, "-args")
        return Invocation([*self.launcher, *own, *extra, *(["-args", *for_tests] if for_tests else [])])


def _pattern(tests: Sequence[TestName]) -> str:
    return "|".join(dict.fromkeys("/".join(f"^{escaped(title)}$" for title in test.titles) for test in tests))


def _import_path(file: Path) -> str:
    for folder in file.absolute().parents:
        if module := re.search(r"^module +\"?([^\s\"]+)", text_of(folder / "go.mod"), re.MULTILINE):
            return "/".join([module[1], *file.absolute().parent.relative_to(folder).parts])
    return ""


def _in_packages(arguments: list[str], packages: Sequence[str]) -> list[str]:
    """These in place of the command's packages, which Go takes to be the first words in a row that no flag claims."""
    pairs = enumerate(zip(["", *arguments], arguments, strict=False))
    start = next((n for n, (before, word) in pairs if word[:1] != "-" and not _TAKES_A_VALUE.fullmatch(before)), None)
    if start is None or "-args" in arguments[:start] or arguments[start].endswith(".go"):
        return arguments
    end = next((n for n in range(start, len(arguments)) if arguments[n].startswith("-")), len(arguments))
    return [*arguments[:start], *dict.fromkeys(packages), *arguments[end:]]
