"""What fails a run and belongs to no test: crashes, sanitizers, thresholds, and errors of npm or the CI."""

import re

from failsig.logs.findings import Finding, Kind
from failsig.logs.frames import own_frames, place_of
from failsig.logs.generic import is_wrapper
from failsig.logs.messages import bare
from failsig.logs.parsers.base import (
    BLANK,
    LONG_REACH,
    Findings,
    Head,
    Lines,
    end_of_block,
    line_at,
    parser,
    until,
)
from failsig.logs.parsers.traces import read_error
from failsig.logs.subjects import race_sides
from failsig.support.lazy_patterns import regex

_CURRENT_THREAD = regex(r"Current thread 0x")
_NOT_A_DUMP = regex(r"(?!$|  |(?:Current t|T)hread 0x|Stack \(most)")
_NOT_INTERNAL = regex("(?!INTERNALERROR>)")
_SANITIZER_SUMMARY = regex(r"SUMMARY: (\w+Sanitizer: .*)")
_LEAK = regex(r"(Direct|Indirect) leak of ")
_NOT_NPM = regex(r"(?!npm (?:ERR!|error))")
_NPM_FIELD = regex(r"(?:syscall|errno|path|dest) ")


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
        Kind.FAULT, index, index + 1, " ".join([head[1], *detail]), body=range(index, until(lines, index, BLANK))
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
        body=range(thread, max(until(lines, thread, BLANK, end - thread), thread)),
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


@parser("error warning", r"(?:==\d+== ?(?:ERROR|WARNING)|WARNING): (\w+Sanitizer: .*)")
def sanitizer_report(lines: Lines, index: int, head: Head) -> Findings:
    stop = until(lines, index + 1, _SANITIZER_SUMMARY, LONG_REACH)
    summary = _SANITIZER_SUMMARY.match(line_at(lines, stop))
    end = stop + 1 if summary else until(lines, index + 1, BLANK)
    leaks = [(position, leak[1]) for position in range(index, stop) if (leak := _LEAK.match(lines[position]))]
    # Each leak is a failure, or a known one would cover for a new one. What a leaked object holds leaks with it.
    for start in [position for position, kind in leaks if kind == leaks[0][1]]:
        body = range(start, until(lines, start, BLANK))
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


@parser("code", r"npm (?:ERR!|error) code (?!ELIFECYCLE)([A-Z]\w+)$")
def npm_error(lines: Lines, index: int, head: Head) -> Findings:
    end = until(lines, index + 1, _NOT_NPM)
    details = (text for line in lines[index + 1 : end] if (text := bare(line)) and not _NPM_FIELD.match(text))
    yield Finding(Kind.BUILD, index, end, f"npm {head[1]}: {next(details, '').removeprefix(head[1]).strip()}")


@parser(
    "runner timed exceeded received job offline agent",
    r"(?:The (?:self-hosted |hosted )?runner.{0,200}(?:received a shutdown signal|lost communication)"
    r"|The action .{0,200}has timed out"
    r"|The job .{0,200}exceeded the maximum"
    r"|No output has been received in the last"
    r"|Too long with no output"
    r"|ERROR: Job failed(?: \(system failure\))?: "
    r"|Build timed out"
    r"|Timeout has been exceeded"
    r"|Timeout waiting for agent to come back"
    r"|\S+ has been removed or offline for)",
)
def runner_fault(lines: Lines, index: int, head: Head) -> Findings:
    if not is_wrapper(lines[index]):
        yield Finding(Kind.RUNNER, index, index + 1, bare(lines[index]), stops="the CI service ended the job")
