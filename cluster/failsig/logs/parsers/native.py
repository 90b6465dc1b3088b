"""GoogleTest, CTest, Bazel, XCTest and the sanitizers."""

import re
from dataclasses import replace

from failsig.logs.findings import Finding, Kind, Role
from failsig.logs.frames import own_frames, place_of
from failsig.logs.parsers.base import (
    LONG_REACH,
    Findings,
    Head,
    Lines,
    before,
    end_of_block,
    last_before,
    line_at,
    parser,
    until,
)
from failsig.logs.subjects import race_sides

_GTEST_RESULT = re.compile(r"(?:\d+: )?\[ +(?:FAILED|OK|SKIPPED|RUN) +\]")
GTEST_FAILURE = re.compile(r"(?:\d+: )?(?:\S+[:(]\d+\)?|unknown file): (?:Failure$|error: (.*))")
_CTEST_RESULT = re.compile(r"\s*+(?:\d+/\d+ )?Test +#\d+: ")
_CTEST_NEXT = re.compile(rf"{_CTEST_RESULT.pattern}|\s*+Start +\d+: |\d+% tests passed")
_CTEST_COMMAND = re.compile(r"(?:\d+: )?Test command: ")
_BAZEL_OUTPUT_END = re.compile(r"={10,}(?:$| Test output)")
_XCTEST_RESULT = re.compile(r"Test Case '.*' (?:passed|failed|started)")
_XCPRETTY_PLACE = re.compile(r"  /.*\.(?:swift|mm?):\d+$")
_XCPRETTY_CLASS = re.compile(r"[A-Z][\w.]*$")
_SANITIZER_SUMMARY = re.compile(r"SUMMARY: (\w+Sanitizer: .*)")
_LEAK = re.compile(r"(Direct|Indirect) leak of ")
_BLANK = re.compile("$")


def gtest_message(details: Lines) -> str:
    """An assertion's expressions and values take a line each."""
    return " ".join([line.strip() for line in details if line][:5])


def gtest_check(output: Lines) -> str:
    """The message of the failed check that opens these lines, if one does."""
    failure = GTEST_FAILURE.match(line_at(output, 0))
    return gtest_message([failure[1] or "", *output[1 : until(output, 1, GTEST_FAILURE)]]) if failure else ""


@parser("run", r"(?:\d+: )?\[ RUN      \] (\S+)")
def gtest_output(lines: Lines, index: int, head: Head) -> Findings:
    end = until(lines, index + 1, _GTEST_RESULT)
    result = line_at(lines, end)
    if "  OK ]" in result:
        yield Finding(Kind.NOISE, index, end + 1)
    elif "[  FAILED  ]" in result:
        focus = until(lines, index + 1, GTEST_FAILURE, reach=end - index - 1)
        message, body = gtest_check(lines[focus:end]), range(focus, end)
        yield Finding(Kind.TEST, end, end + 1, message, head[1], head[1], focus=focus, body=body)


@parser("failed", r"(?:\d+: )?\[  FAILED  \] ([\w/]+\.[\w/]+)")
def gtest_result(lines: Lines, index: int, head: Head) -> Findings:
    yield Finding(Kind.TEST, index, index + 1, "", head[1], head[1], Role.MENTION)


@parser(
    "failed timeout exception aborted not",
    rf"{_CTEST_RESULT.pattern}(.+?) \.*+(?:\*\*\*(?:Failed|(Timeout|Not Run(?! \()|Exception: \w+))|(\w+ aborted))",
)
def ctest_result(lines: Lines, index: int, head: Head) -> Findings:
    """A test's output follows its result, or with --verbose comes before it."""
    body = range(index + 1, until(lines, index + 1, _CTEST_NEXT, LONG_REACH))
    if (command := last_before(lines, index, _CTEST_COMMAND, LONG_REACH, _CTEST_RESULT)) >= 0:
        body = range(command, index)
    # A crash or a timeout is a failure even if a test had failed in the program before it.
    kind, message = (Kind.TEST, ended) if (ended := head[2] or head[3]) else (Kind.SUITE, "")
    yield Finding(kind, index, index + 1, message, head[1], f"ctest {head[1]}", body=body)


@parser(
    "failed timeout segfault aborted", r"\s++\d+ - (.+) \((?:Failed|(Timeout|SEGFAULT|(?:Child|Subprocess) aborted))\)"
)
def ctest_summary(lines: Lines, index: int, head: Head) -> Findings:
    yield Finding(Kind.TEST, index, index + 1, head[2] or "", head[1], f"ctest {head[1]}", Role.MENTION)


@parser("output", r"=++ Test output for (@?[\w.~+-]*//[^\s(]+?):?(?: \(.*)?$")
def bazel_output(lines: Lines, index: int, head: Head) -> Findings:
    """Bazel may be told to print the output of targets that passed, so this alone is no failure."""
    body = range(index + 1, until(lines, index + 1, _BAZEL_OUTPUT_END, LONG_REACH))
    yield Finding(Kind.SUITE, index, index + 1, test=head[1], key=head[1], body=body, scope=head[1], tallied=False)


@parser("failed timeout flaky", r"(@?[\w.~+-]*//\S+) ++(?:(TIMEOUT) in |FAILED (?:in |TO BUILD)|(FLAKY), )")
def bazel_result(lines: Lines, index: int, head: Head) -> Findings:
    if head[2]:
        yield Finding(Kind.TEST, index, index + 1, head[2], head[1])
        return
    yield Finding(Kind.TEST, index, index + 1, "", head[1], head[1], Role.MENTION)
    if head[3]:
        yield Finding(Kind.RECOVERED, index, index + 1, test=head[1])


def _xctest(name: str, index: int, message: str = "") -> Finding:
    """Xcode writes `-[Module.Class method]` in one place and `Class.method()` in another."""
    method = re.split(r"[ .]", name.rstrip("()]"))[-1]
    test = name.strip().removeprefix("-[").removesuffix("]").removesuffix("()")
    return Finding(Kind.TEST, index, index + 1, message, test, method, Role.DETAIL if message else Role.MENTION)


@parser("error", r"\S+:\d+: error: (?:-\[(\S+ \S+)\]|(\w+\.test\w+)) : (.*)")
def xctest_failure(lines: Lines, index: int, head: Head) -> Findings:
    yield _xctest(head[1] or head[2], index, head[3])


@parser("failed", r"Test [Cc]ase '(.+?)' failed")
def xctest_result(lines: Lines, index: int, head: Head) -> Findings:
    yield _xctest(head[1], index)


@parser("iteration", r"Test Case '(.+)' started \(Iteration (?!1 )")
def xctest_retry(lines: Lines, index: int, head: Head) -> Findings:
    if line_at(lines, until(lines, index + 1, _XCTEST_RESULT)).startswith(f"Test Case '{head[1]}' passed"):
        yield replace(_xctest(head[1], index), kind=Kind.RECOVERED, key="")


@parser("failing", r"Failing tests:$")
def xcodebuild_summary(lines: Lines, index: int, head: Head) -> Findings:
    listed = range(index + 1, end_of_block(lines, index))
    yield from (_xctest(lines[position], position) for position in listed if lines[position].endswith(("()", "]")))


@parser("crossmark", r"\s++[✗✖] (\w+), (.*)|✘ Test (.+?) recorded an issue .*?\.swift:[\d:]+ (.*)")
def xcode_marked_test(lines: Lines, index: int, head: Head) -> Findings:
    """xcpretty, xcbeautify and Swift Testing."""
    test = head[1] or head[3]
    yield Finding(Kind.TEST, index, index + 1, head[2] or head[4], test, test, Role.MENTION)


@parser("failed expected error", r"  (\w+), (.*)")
def xcpretty_report(lines: Lines, index: int, head: Head) -> Findings:
    """At the end xcpretty repeats each failure, under its class and above its place."""
    place = until(lines, index + 1, _XCPRETTY_PLACE, reach=2)
    if _XCPRETTY_PLACE.match(line_at(lines, place)):
        owner = before(lines, index, _XCPRETTY_CLASS)
        yield Finding(
            Kind.TEST, index, place + 1, head[2], head[1], head[1], scope=owner[0].rpartition(".")[2] if owner else ""
        )


@parser("error warning", r"(?:==\d+== ?(?:ERROR|WARNING)|WARNING): (\w+Sanitizer: .*)")
def sanitizer_report(lines: Lines, index: int, head: Head) -> Findings:
    stop = until(lines, index + 1, _SANITIZER_SUMMARY, LONG_REACH)
    summary = _SANITIZER_SUMMARY.match(line_at(lines, stop))
    end = stop + 1 if summary else until(lines, index + 1, _BLANK)
    leaks = [(position, leak[1]) for position in range(index, stop) if (leak := _LEAK.match(lines[position]))]
    # Each leak is a failure, or a known one would cover for a new one. What a leaked object holds leaks with it.
    for start in [position for position, kind in leaks if kind == leaks[0][1]]:
        body = range(start, until(lines, start, _BLANK))
        message = (
            f"LeakSanitizer: memory leak in {place_of(own_frames(lines[body.start : body.stop], 0)) or 'a library'}"
        )
        yield Finding(Kind.FAULT, index if start == leaks[0][0] else start, end, message, focus=start, body=body)
    if sides := race_sides(lines[index:stop]):
        yield Finding(Kind.FAULT, index, end, f"ThreadSanitizer: data race between {' and '.join(sides)}")
    elif not leaks:
        yield Finding(Kind.FAULT, index, end, summary[1] if summary else head[1])


@parser("runtime", r"\S+:\d+:\d+: runtime error: .*")
def undefined_behaviour(lines: Lines, index: int, head: Head) -> Findings:
    yield Finding(Kind.FAULT, index, end_of_block(lines, index), head[0])
