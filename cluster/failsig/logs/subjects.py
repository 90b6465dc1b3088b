"""What a failure is about: a host, a package, a symbol, a locator, or the two sides of a data race."""

import re
from collections.abc import Sequence
from itertools import takewhile

from failsig.logs.frames import own_frames
from failsig.support.lazy_patterns import regex

_NAME = r"[@\w][\w@/.:+$-]*+(?<![.:])"
_QUOTED = r"[`'\"]([^`'\"\s]{1,200})['\"`]"
_HOST = r"((?:[A-Za-z\d][\w-]*+\.)*+[A-Za-z][\w-]*+)"
# Each rule runs only on a message that holds one of its lower-case hints. The first to match wins.
_IN_THE_MESSAGE = (
    (
        ("no module named", "cannot find module", "cannot find package"),
        rf"(?:named|find module|find package) {_QUOTED}",
    ),
    (("can't resolve", "cannot load such file"), rf"(?:resolve '|such file -- )({_NAME})"),
    (
        ("unable to locate package", "matching distribution", "the requirement"),
        r"(?:package|found for|requirement) ([\w.+-]++)",
    ),
    (("artifact",), r"artifacts? (?:could not be resolved: )?([\w.-]++:[\w.-]++)"),
    (("undefined reference", "undefined symbol"), r"undefined (?:reference to|symbol:) [`']?([\w:~]++)"),
    (("cannot find symbol",), r"cannot find symbol: \w++ (\w++)"),
    (("has no attribute", "cannot import name", "keyerror"), rf"(?:attribute|import name|KeyError:) {_QUOTED}"),
    (("is not defined", "is not a function"), r"([\w$.]++)'? is not (?:defined|a function)"),
    (("command not found",), r"([\w.+-]++): command not found"),
    (
        ("resolve", "enotfound", "eai_again", "unknownhost", "lookup ", "host=", "connect"),
        rf"(?:resolve host(?:name)?:? |ENOTFOUND |EAI_AGAIN |UnknownHostException: |tcp: lookup |host="
        rf"|[cC]onnect(?:ing|ion)? to (?:host )?(?='?[\w-]++(?:\.[a-z]|:\d|\"? port )))'?{_HOST}",
    ),
    (("://",), rf"(?:https?|ftp|git|ssh|wss?)://(?:[^/@\s]*+@)?+(?=[\w-]++\.){_HOST}"),
)
_LOCATOR = regex(
    r"^[\s-]*+(?:Locator: ++|(?:Error: )?waiting for (?=locator|getBy|frameLocator|selector))(.*?)(?: to be \w++)?$"
    r"|Expected to find (?:element|content): [`'](.+?)[`']|\"selector\": ?\"(.+?)\"\}|element located By\((.*)\)"
    r"|^(?:wait|eval)_js\w*+\((.*)\)"
)
_LOCATOR_HINTS = ("ocat", "ing for", "to find", "selector", "_js")
# An assertion's message that only gives the values, such as `assert 1 == 0`.
_ONLY_COMPARES = regex(
    r"(?:\w*Error: )?(?:assert |expect\(|expected )|AssertionError(?:$|: (?:.{0,200} != |\w+ is not (?:true|false)$))"
)
_MARKED_BY_PYTEST = regex(r"> {3,}+\S")
# As pytest's short style shows a frame, and as Python itself does.
_OWN_FRAME = regex(r"""(?!.*(?:site-packages|[/\\][lL]ib[/\\]))(?:\S+\.py:\d+:|  File ".*", line \d+,) in \S+$""")
_SOURCE_LINE = regex(r"[> ] {3,}+[^\s^~]")
_MARKED_IN_A_SCRIPT = regex(r"\s*+> *+\d++ \|\s*+(\S.*)")
_STATEMENT_LINES, _STATEMENTS, _LONGEST_STATEMENT = 6, 2, 200
_RACE_SIDE = regex(r"\s*+(?:Previous )?(?i:(?:atomic )?(?:read|write)) (?:at 0x|of size \d++ at )\w++ by ")
_SERIAL = regex(r"\b[a-z]*\d+[a-z][a-z\d]*\b|\d+")
_PASSING_HOST = regex(r".*\.(?:local|internal|localdomain)$|[^.]*\d[^.]*$")
_NUMBER = regex(r"\b(?=[a-f-]*\d)[\da-f-]{8,}\b|\d{3,}")


def subject_of(message: str, lines: Sequence[str] = ()) -> str:
    """`lines` are the failure's own. The result is the same each time that one cause is seen."""
    if sides := race_sides(lines):
        return " and ".join(sides)
    text = "\n".join((*lines, message))
    for line in (*lines, message) if any(hint in text for hint in _LOCATOR_HINTS) else ():
        if locator := _LOCATOR.search(line[:600]):
            return _NUMBER.sub("N", locator[locator.lastindex or 0])
    lowered = message.lower()
    for hints, pattern in _IN_THE_MESSAGE:
        if any(hint in lowered for hint in hints) and (found := re.search(pattern, message)):
            return _lasting_host(found[1]) if _HOST in pattern else _NUMBER.sub("N", found[1])
    return _asserted(lines) if _ONLY_COMPARES.match(message) else ""


def _asserted(lines: Sequence[str]) -> str:
    """The statement that the runner shows, and its caller's. Nothing else tells two such checks of one test apart."""
    starts = [
        index
        for index, line in enumerate(lines)
        if _MARKED_BY_PYTEST.match(line) or (index and _OWN_FRAME.match(lines[index - 1]))
    ]
    # pytest shows one in each frame, and the innermost comes last.
    statements = [
        " ".join(line[1:] for line in takewhile(_SOURCE_LINE.match, lines[start : start + _STATEMENT_LINES]))
        for start in reversed(starts[-_STATEMENTS:])
    ] or [found[1] for found in map(_MARKED_IN_A_SCRIPT.match, lines) if found][:1]
    return " ".join(" < ".join(filter(None, statements)).split())[:_LONGEST_STATEMENT]


def _lasting_host(host: str) -> str:
    """Machines and pods are numbered anew for each run. The rest of the name still tells one host from another."""
    if host == "localhost":
        return ""
    return _SERIAL.sub("N", host) if _PASSING_HOST.match(host) else _NUMBER.sub("N", host)


def race_sides(lines: Sequence[str]) -> list[str]:
    """The functions that raced, sorted, since which of them came second is chance."""
    starts = [index for index, line in enumerate(lines) if " by " in line and _RACE_SIDE.match(line)][:2]
    stops = [next((n for n in range(start, len(lines)) if not lines[n]), len(lines)) for start in starts]
    sides = (own_frames(lines[start:stop], 0) for start, stop in zip(starts, stops, strict=True))
    return sorted(frames[0].function or frames[0].file for frames in sides if frames)
