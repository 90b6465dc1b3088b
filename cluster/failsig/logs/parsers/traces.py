"""Stack traces, read down to the root cause: Python, the JVM, .NET, JavaScript and Ruby."""

from failsig.logs.findings import Finding, Kind
from failsig.logs.frames import CHAINED, FRAME, IN_A_GROUP, TRACEBACK
from failsig.logs.generic import is_wrapper
from failsig.logs.messages import bare, error_type_of, first_sentence
from failsig.logs.parsers.base import (
    REACH,
    Findings,
    Head,
    Lines,
    end_of_block,
    indentation,
    last_before,
    line_at,
    parser,
    until,
)
from failsig.support.lazy_patterns import regex

_CAUSED_BY = regex(r"(?:\[(?:ERROR|error|info)\])?\s*+(?:Caused by|\[cause\]): *+(?!\[CIRCULAR|$)")
_SUPPRESSED = regex(r"\s*+Suppressed: ")
_REPEATED_TYPE = regex(r"^(?:[a-z][\w.$]+(?:Exception|Error): )+(?=[a-z]+\.[\w.$]+(?:Exception|Error)\b)")
_PYTHON_ERROR = regex(r"[A-Za-z_][\w.]*+(?::|$)")
_PYTHON_FRAME = regex(r"\s*+File \".*\", line ")
_NEW_RECORD = regex(r"\[(?:INFO|ERROR|WARNING)\]|\d{4}-\d\d-\d\d|Traceback |\S.* (?:FAILED|PASSED|SKIPPED)$")
_OUTSIDE_A_GROUP = regex(r"(?!\s*+[|+])| {0,2}\+ Exception")
_LONGEST_MESSAGE = 12
_LONGEST_CHAIN = 10
_CHECK_FAILED = regex(r"(?i)expect(?!ed token)|assert|fail|time|error")


def join_chain(root: str, last: str, direct: bool) -> str:
    """An error raised while another was handled may be the real one, so it is kept beside the root."""
    detail = root.partition(": ")[2]
    if is_wrapper(root):
        return last
    if direct or root == last or is_wrapper(last) or (len(detail) > 15 and detail in last):
        return root
    return f"{root}; then {last}"


def read_python_trace(lines: Lines, start: int) -> Finding | None:
    """`lines[start]` opens a traceback. None if it is cut off."""
    if "Exception Group" in lines[start]:
        return _read_exception_group(lines, start)
    errors: list[tuple[int, str]] = []
    direct, first = True, start
    for _ in range(_LONGEST_CHAIN):
        depth = indentation(lines[start])
        frames = range(start + 1, min(start + REACH, len(lines)))
        index = next((i for i in frames if _is_python_error(lines[i], depth) or TRACEBACK.match(lines[i])), None)
        if index is None or TRACEBACK.match(lines[index]):
            break
        if (child := _child_traceback(lines, index)) and not errors:
            first = start = child
            continue
        link = until(lines, index + 1, CHAINED, _LONGEST_MESSAGE)
        errors.append((index, first_sentence(lines[index : min(link, until(lines, index + 1, TRACEBACK, 6))])))
        start = until(lines, link, TRACEBACK, 3)
        if not (chained := CHAINED.match(line_at(lines, link))) or not TRACEBACK.match(line_at(lines, start)):
            break
        direct = direct and bool(chained[1])
    if not errors:
        return None
    (index, root), (last_index, last) = errors[0], errors[-1]
    return Finding(
        Kind.EXCEPTION, index, last_index + 1, join_chain(root, last, direct), body=range(first, last_index + 1)
    )


def _read_exception_group(lines: Lines, start: int) -> Finding | None:
    """The group only holds errors, and reads the same whatever they are."""
    end = until(lines, start + 1, _OUTSIDE_A_GROUP)
    index = until(lines, start + 1, IN_A_GROUP, end - start - 1)
    message = line_at(lines, index).lstrip(" |")
    return Finding(Kind.EXCEPTION, index, end, message, body=range(start, end)) if index < end else None


def _child_traceback(lines: Lines, error: int) -> int | None:
    """Where an exception's message holds the traceback of another process or thread, the line that opens that."""
    start = until(lines, error + 1, TRACEBACK, _LONGEST_MESSAGE)
    said = [line for line in lines[error:start] if line.strip('" ')]
    announced = said[-1].endswith((":", ".")) if len(said) > 1 else said[-1].endswith(":") or " Caught " in said[-1]
    opens = TRACEBACK.match(line_at(lines, start)) and not any(map(CHAINED.match, said))
    return start if opens and announced and (len(said) == 1 or said[0].endswith(":")) else None


def _is_python_error(line: str, depth: int) -> bool:
    return indentation(line) <= depth and _PYTHON_ERROR.match(line.lstrip()) is not None


def read_stack_trace(lines: Lines, start: int) -> Finding:
    """An error at `lines[start]`, any frames under it, and its `Caused by` chain."""
    limit = min(start + REACH, len(lines))
    root, end, suppressed_at = start, start + 1, None
    for index in range(start + 1, limit):
        line = lines[index]
        if _SUPPRESSED.match(line):
            suppressed_at = indentation(line)
        elif _CAUSED_BY.match(line):
            if suppressed_at is None or indentation(line) < suppressed_at:
                root = index
        elif not FRAME.match(line):
            in_message = end <= root + 1 and index - root < _LONGEST_MESSAGE
            if _NEW_RECORD.match(line) or not (in_message or index - end < 2):
                break
            continue
        end = index + 1
    frame = until(lines, root + 1, FRAME, _LONGEST_MESSAGE)
    stop = min(frame, until(lines, root + 1, _NEW_RECORD, _LONGEST_MESSAGE))
    heading = _CAUSED_BY.sub("", lines[root], count=1)
    if is_wrapper(bare(heading)):
        # Under "command failed" comes the command's output, where the cause is.
        output = next((n for n in range(root + 1, stop) if bare(lines[n]) not in ("", "stdout:")), None)
        root, heading = (root, heading) if output is None else (output, lines[output])
    message = first_sentence([heading, *lines[root + 1 : stop]])
    return Finding(Kind.EXCEPTION, start, end, _REPEATED_TYPE.sub("", message).rstrip(":"), focus=root)


def read_error(lines: Lines, start: int, stop: int) -> Finding:
    """The error in a test's output, `lines[start:stop]`, whatever language it is in."""
    body = lines[start:stop]
    trace = until(body, 0, TRACEBACK)
    # After the frames of another trace, a traceback is no longer this error's.
    is_python = TRACEBACK.match(line_at(body, trace)) and not any(map(FRAME.match, body[:trace]))
    found = read_python_trace(body, trace) if is_python else None
    if found is None:
        first = next((index for index, line in enumerate(body) if bare(line).strip("-=") and not FRAME.match(line)), -1)
        if first >= 0 and not error_type_of(bare(body[first])) and not _CHECK_FAILED.search(body[first][:300]):
            # A banner, or the source line that Node shows, stands above the error.
            under = range(first, until(body, first, FRAME, 4 * _LONGEST_MESSAGE))
            first = next((index for index in under if error_type_of(bare(body[index]))), first)
        found = read_stack_trace(body, first) if first >= 0 else Finding(Kind.EXCEPTION, 0, 0)
    focus = found.index if found.focus is None else found.focus
    return Finding(Kind.EXCEPTION, start + found.index, start + found.end, found.message, focus=start + focus)


@parser("traceback", TRACEBACK.pattern)
def python_traceback(lines: Lines, index: int, head: Head) -> Findings:
    if found := read_python_trace(lines, index):
        yield found


@parser(
    "error exception",
    r"(?:\[(?:ERROR|error)\])?\s*+(?:Exception in thread \"[^\"]*+\" |Unhandled [eE]xception[.:] |Uncaught |FATAL: )?"
    r"((?:\w++[.$])*+\w{0,80}(?:Error|Exception)(?: \[\w+\])?(?::.*|$))",
)
def stack_trace(lines: Lines, index: int, head: Head) -> Findings:
    found = read_stack_trace(lines, index)
    if found.end == index + 1 and (frame := last_before(lines, index, _PYTHON_FRAME, reach=4)) >= 0:
        # The end of a traceback whose heading was cut off.
        while (earlier := last_before(lines, frame, _PYTHON_FRAME, reach=4)) >= max(index - REACH, 0):
            frame = earlier
        found.body = range(frame, index + 1)
    if (found.end == index + 1 and not found.body) or is_wrapper(found.message):
        return
    found.index = found.focus or index
    found.body = found.body or (range(index, found.end) if found.index > index else None)
    if found.index == index:
        found.message = found.message.removeprefix(bare(lines[index]).removesuffix(head[1]))
    if " " not in found.message and not found.body:
        found.message += " " + bare(line_at(lines, until(lines, found.index + 1, FRAME))).partition("(")[0]
    yield found


@parser("sourceplace", r"\S+:\d+:in [`'][^']*': (.*) \(([A-Z][\w:]*)\)$")
def ruby_backtrace(lines: Lines, index: int, head: Head) -> Findings:
    yield Finding(Kind.EXCEPTION, index, end_of_block(lines, index), f"{head[2]}: {head[1]}")
