"""Jest, Vitest, Karma, Playwright and npm. Mocha's numbered reports are in `numbered`."""

import re

from failsig.logs.findings import Finding, Kind
from failsig.logs.messages import bare
from failsig.logs.parsers.base import LONG_REACH, Findings, Head, Lines, before, end_of_block, line_at, parser, until
from failsig.logs.parsers.traces import read_error

_JEST_FILE = re.compile(r"\s*FAIL +((?:\S+ +)??\S+\.[cm]?[jt]sx?)\b")
_JEST_NEXT = re.compile(r"\s*(?:(?:PASS|FAIL) +\S|Test Suites: | ?LOGGING RETRY)")
_PLAYWRIGHT_POSITION = re.compile(r":\d+:\d+(?= ›)")
_VITEST_HEAD = re.compile(r"\s*+FAIL ++(?:\|?([^\s|]++)\|? ++(?!>|\[))?(\S+\.\w+(?: > .*| \[ .* \]))$")
_NOT_VITEST_HEAD = re.compile(r"(?!\s*FAIL )")
_NOT_NPM = re.compile(r"(?!npm (?:ERR!|error))")
_NPM_FIELD = re.compile(r"(?:syscall|errno|path|dest) ")
_VITEST_END = re.compile(r"\s*(?:⎯{3}|FAIL |Test Files )")


@parser("bulletmark", r"\s++● (\S.*)")
def jest_test(lines: Lines, index: int, head: Head) -> Findings:
    end = end_of_block(lines, index)
    if head[1].startswith(("Console", "Deprecation Warning", "Validation Warning")):
        yield Finding(Kind.NOISE, index, end)
    elif end > index + 1:
        test = head[1]
        if test == "Test suite failed to run" and (file := before(lines, index, _JEST_FILE)):
            test = _jest_scope(file)
        error = read_error(lines, index + 1, end)
        yield Finding(Kind.TEST, index, end, error.message, test, focus=error.focus)


def _jest_scope(head: Head) -> str:
    """The file, after its project if it has one."""
    return " ".join(part.removeprefix("./") for part in head[1].split())


@parser(
    "retry attempt",
    r"\s*+(?:LOGGING RETRY ERRORS +|\(Attempt \d+ of \d+\) )(\S.*)|\s++✓ (.*?)(?: +\d+m?s)? \(retry x\d+\)",
)
def retried_attempt(lines: Lines, index: int, head: Head) -> Findings:
    """Jest, Cypress and Vitest. If the test is later reported as failed, that report takes this one's place."""
    start = index + 2 if line_at(lines, index + 1).strip().startswith("RETRY ") else index + 1
    end = end_of_block(lines, start - 1)
    error = read_error(lines, start, end)
    yield Finding(Kind.TEST, index, end, error.message, head[1] or head[2], passed_on_retry=True, tallied=False)


@parser("fail", _VITEST_HEAD.pattern)
def vitest_test(lines: Lines, index: int, head: Head) -> Findings:
    """Tests that failed alike are listed together, above one error."""
    start = until(lines, index + 1, _NOT_VITEST_HEAD)
    end = until(lines, start, _VITEST_END, reach=100)
    error = read_error(lines, start, end)
    for position in range(index, start):
        if test := _VITEST_HEAD.match(lines[position]):
            yield Finding(
                Kind.TEST, position, end, error.message, test[2].partition(" [ ")[0], focus=start, scope=test[1] or ""
            )


@parser("fail", _JEST_FILE.pattern)
def jest_file(lines: Lines, index: int, head: Head) -> Findings:
    body = range(index + 1, until(lines, index + 1, _JEST_NEXT, LONG_REACH))
    yield Finding(Kind.SUITE, index, index + 1, test=_jest_scope(head), body=body, scope=_jest_scope(head))


@parser("failed", r"\s*+([A-Z][\w ]{1,30}) [\d.]+ \([^()]+\) (?!.*Executed \d)(\S.*) FAILED$")
def karma_test(lines: Lines, index: int, head: Head) -> Findings:
    end = end_of_block(lines, index)
    yield Finding(Kind.TEST, index, end, read_error(lines, index + 1, end).message, head[2], scope=head[1])


def playwright_name(title: str) -> str:
    """Without the test's line and column, which any edit above it changes."""
    return _PLAYWRIGHT_POSITION.sub("", title.strip(" ─="))


@parser("flaky", r"\s++\d+ flaky$")
def playwright_flakes(lines: Lines, index: int, head: Head) -> Findings:
    end = end_of_block(lines, index)
    for position in range(index + 1, end):
        yield Finding(Kind.RECOVERED, position, end, test=playwright_name(lines[position]))


@parser("code", r"npm (?:ERR!|error) code (?!ELIFECYCLE)([A-Z]\w+)$")
def npm_error(lines: Lines, index: int, head: Head) -> Findings:
    end = until(lines, index + 1, _NOT_NPM)
    details = (text for line in lines[index + 1 : end] if (text := bare(line)) and not _NPM_FIELD.match(text))
    yield Finding(Kind.BUILD, index, end, f"npm {head[1]}: {next(details, '').removeprefix(head[1]).strip()}")
