"""What fails a run and belongs to no test: crashes, a runner's own errors, and coverage thresholds."""

import re

from failsig.logs.findings import Finding, Kind
from failsig.logs.messages import bare
from failsig.logs.parsers.base import Findings, Head, Lines, parser, until
from failsig.logs.parsers.traces import read_error

_CURRENT_THREAD = re.compile(r"Current thread 0x")
_NOT_A_DUMP = re.compile(r"(?!$|  |(?:Current t|T)hread 0x|Stack \(most)")
_BLANK = re.compile("$")
_NOT_INTERNAL = re.compile("(?!INTERNALERROR>)")


@parser(
    "segmentation error illegal exception aborted",
    r"(?:\S+: line \d+: +\d+ )?(?:Segmentation fault|Bus error|Illegal instruction|Floating point exception"
    r"|Aborted(?=.*[(/]))(?:$|:? +[\d(./]|  )",
)
def shell_saw_a_crash(lines: Lines, index: int, head: Head) -> Findings:
    yield Finding(Kind.FAULT, index, index + 1, lines[index])


@parser(
    "aborted fatal terminate",
    r"(?:The active test run was aborted\. Reason: |# +(?=A fatal error has been detected by the Java)"
    r"|(?=FATAL ERROR: .*out of memory|terminate called ))(.*)",
)
def runtime_crash(lines: Lines, index: int, head: Head) -> Findings:
    """.NET, the JVM, Node and C++."""
    detail = [
        line.strip(" #")
        for line in lines[index + 1 : index + 3]
        if re.match(r" +what\(\):|# +(?:SIG|EXCEPTION_)", line)
    ]
    yield Finding(
        Kind.FAULT, index, index + 1, " ".join([head[1], *detail]), body=range(index, until(lines, index, _BLANK))
    )


@parser("fatal", r".{0,300}?(Fatal Python error: .*|Windows fatal exception: .*)")
def python_crash(lines: Lines, index: int, head: Head) -> Findings:
    end = until(lines, index + 1, _NOT_A_DUMP)
    thread = until(lines, index + 1, _CURRENT_THREAD, end - index - 1)
    yield Finding(
        Kind.FAULT,
        index,
        end,
        head[1],
        body=range(thread, max(until(lines, thread, _BLANK, end - thread), thread)),
        focus=thread if thread < end else None,
    )


@parser("internalerror", r"INTERNALERROR> ")
def pytest_internal_error(lines: Lines, index: int, head: Head) -> Findings:
    end = until(lines, index, _NOT_INTERNAL)
    trace = [line[head.end() :] for line in lines[index:end]]
    error = read_error(trace, 0, len(trace))
    yield Finding(Kind.FAULT, index + error.index, end, f"INTERNALERROR> {error.message}")


@parser(
    "coverage",
    r"(?i).{0,80}?(?:coverage failure: |required test coverage .{0,30}not reached"
    r"|coverage .{0,80}(?:not me+t|below).{0,40}(?:threshold|minimum)|coverage threshold .{0,60}not met)",
)
def coverage_threshold(lines: Lines, index: int, head: Head) -> Findings:
    yield Finding(Kind.FAULT, index, index + 1, bare(lines[index]))
