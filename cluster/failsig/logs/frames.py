"""Reads the frames of a trace in any language, and tells the project's own from those of libraries."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import dropwhile
from typing import NamedTuple

from failsig.support.lazy_patterns import regex

TRACEBACK = regex(r"[\s+|]*+(?:Exception Group |Original )?Traceback \(most recent call last\):")
IN_A_GROUP = regex(r" {4,}\| (?!\w*ExceptionGroup\b|Traceback )[A-Za-z_][\w.]*+(?:: |$)")
"""An error among those of one of Python's exception groups."""
CHAINED = regex(r"\s*+(?:The above exception was the (direct) cause|During handling of the above exception)")
FRAME = regex(
    r"(?:\[(?:ERROR|error|info)\])?\s*+(?:at \S.*[):\d\]]$|at [\w$.<>/]+\(|❯ .*:\d+$|\.\.\. \d+ (?:more|common frames)"
    r"|from \S+:\d+|File \".*\", line \d|#\d+ +(?:0x|/)|\S+:\d+:in [`'][^']*'$)"
)

THREAD_STATE = "java.lang.Thread.State: "

_PLACE_FRAMES = 2
_SOURCE = r"(?P<file>[^\s:()'\"]{0,400}?\.[A-Za-z]{1,6})"
_PATH = r"(?P<where>(?:[\w-]+:(?=/|\w+/|\w+:\d)|[A-Z]:)?[^\s:()]{1,400}+)(?::\d+){1,2}"
# Innermost first, but for Python's. The first that fits is taken.
_FRAMES = tuple(
    regex(rf"(?:\[(?:ERROR|error|info)\]|E )?\s*+{pattern}")
    for pattern in (
        # JVM
        r"at (?:[\w.@-]*+/){0,2}(?P<package>(?:[\w$]++\.(?=[\w$]++\.))*+)(?P<function>[\w$]++\.[^(]++)(?<! )"
        r"\((?P<where>[\w$ .-]++)[:)]",
        # .NET
        r"at (?P<package>(?:\w++\.(?=[^.(]++\.))*+)(?P<function>[^(]++)\(.*\) in (?P<where>.*):line \d+$",
        # JavaScript, and Node's TAP, which leaves out the "at"
        rf"(?:at |❯ |(?=\S++ \(|file:))(?:async )?(?:(?P<function>[^\s(]++(?: [^\s(]++)??) \(?)?{_PATH}\)?(?: \{{)?$",
        # Python, and its fault handler
        r"(?:\| ++)?File \"(?P<where>[^\"]++)\", line [^\s,]++(?P<outwards>,)? in (?P<function>\S++)",
        # pytest
        r"(?P<where>\S+\.py):\d+:(?P<outwards>)(?: in (?P<function>\S++)| \w++)?$",
        # Ruby
        r"(?:from |# )?(?P<where>[^\s:]++):\d+:in [`'](?:(?:block|rescue).* in )?(?P<function>[^']*+)'",
        # C and C++, by a sanitizer
        r"#\d++ ++(?:0x\w++ in )?(?P<function>.{1,300}?) (?P<where>[^\s:()]+\.\w++)(?::\d+)*(?: \(.*\))?$",
        # Go, under the line that names the function
        r"(?P<where>\S+\.go):\d+(?P<named_above> \+0x\w++|$)",
    )
)
# Runners that print no trace still say where a check failed.
_CHECK_PLACE = regex(
    rf"(?:^[\s#]*+(?:\(?in test file |Error Trace:\s++)?|\b(?:at|at:|in file) |\[){_SOURCE}(?::\d|\(\d+\)|,? line \d)"
)
_LIBRARY_FILE = regex(
    r"(?:site|dist)-packages|[/\\][lL]ib[/\\]python|[/\\]Lib[/\\]|^<|node_modules|^node:|^internal/|/gems/|/lib/ruby/"
    r"|^/usr/(?:lib|include|share|local/(?:go|lib|include))|/pkg/mod/|/src/(?:runtime|testing|reflect|sync)/|hostedtoolcache"
    r"|^/rustc/|\.cargo/|libsanitizer|compiler-rt|sysdeps/|/csu/|vendor/|googletest|cypress_runner|_testmain\.go"
    r"|^(?:Native Method|Unknown Source)$"
)
_LIBRARY_PACKAGE = regex(
    r"(?:javax?|jdk|sun|com\.sun|kotlinx?|scala|groovy|junit|System|Microsoft|Xunit|NUnit|io\.(?:netty|grpc)|com\.google"
    r"|androidx?|com\.android|dalvik"
    r"|org\.(?:junit|testng|opentest4j|mockito|assertj|hamcrest|awaitility|gradle|codehaus|springframework|scalatest"
    r"|spockframework|apache\.maven))\."
)
_ORGANISATION = regex(r"(?:(?:org\.apache|(?:com|io)\.github)\.|[a-z]++\.)[a-z]\w*+\.")
# What the compiler numbers, or adds to a function's name, changes with any edit above it.
_GENERATED = regex(
    r"lambda\$|\$(?:lambda|anonfun)?[$-]?\d++|>d__\d+\.MoveNext|(?<=\.)<(?=\w+>d__)|\.(?:func|gowrap)[\d.]++"
)
_ARGUMENTS = regex(r"\((?!\*\w|anonymous).*|^.*/(?=[\w.-]+\.)")
_NO_NAME = regex(r"(?:\w+\.)?<(?:anonymous|module|top \(required\)|main)>")
_ASSERTS = regex(r"(?:^|\.)_?(?:[aA]ssert\w*|fail|check(?:State|Argument|NotNull))$")
_UTILITY = regex(r"(?:utils?|helpers?)(?:_test)?\.\w+$", re.IGNORECASE)
_DEFINITION = regex(r"[>\s]*+(?:async )?def (\w+)")


class Frame(NamedTuple):
    position: int
    function: str
    file: str

    def __str__(self) -> str:
        return f"{self.function} ({self.file})" if self.function else self.file


class _FrameLine(NamedTuple):
    """What one line says by itself. The same frames come up in trace after trace."""

    package: str
    function: str
    file: str
    outwards: bool
    named_above: bool
    defined_above: bool


def own_frames(lines: Sequence[str], focus: int, test: str = "") -> list[Frame]:
    """The project's frames in one failure's lines, from the error at `focus` outwards."""
    if focus < len(lines) and IN_A_GROUP.match(lines[focus]):
        # The frames below it are those of the group's next error.
        lines = lines[: focus + 1]
    read = ((index, _frame_in(lines[index])) for index in _outside_thread_dumps(lines, focus))
    own = [(index, frame) for index, frame in read if frame]
    # Python prints the innermost frame last, and pytest puts that one under the error.
    link = next((index for index in range(focus, len(lines)) if CHAINED.match(lines[index])), len(lines))
    own.sort(
        key=lambda pair: (
            (pair[0] > link, not lines[pair[0]].startswith("E "), -pair[0])
            if pair[1].outwards
            else (pair[0] < focus, pair[0])
        )
    )
    if home := _ORGANISATION.match(test):
        own = [pair for pair in own if pair[1].package.startswith(home[0]) or "TestUtil" in pair[1].file] or own
    frames = [Frame(index, _function(lines, index, frame), frame.file) for index, frame in own]
    return frames or list(_check_places(lines, focus))[:1]


def place_of(frames: Sequence[Frame]) -> str:
    """A project's own assertion helpers are passed over, since every check fails in them."""
    callers = list(dropwhile(lambda frame: _ASSERTS.search(frame.function), frames)) or list(frames)
    if callers and _UTILITY.search(file := callers[0].file):
        # The rest of its own file says nothing of who called it.
        callers[1:] = list(dropwhile(lambda frame: frame.file == file, callers[1:])) or callers[1:]
    return " < ".join(list(dict.fromkeys(map(str, callers)))[:_PLACE_FRAMES])


def _outside_thread_dumps(lines: Sequence[str], focus: int) -> Iterator[int]:
    """An error's message may list the JVM's threads, in an order that is chance. One thread may be the error."""
    in_dump = False
    for index, line in enumerate(lines):
        in_dump = (THREAD_STATE in line and index != focus) or (in_dump and line.startswith((" ", "\t")))
        if not in_dump:
            yield index


@lru_cache(maxsize=20_000)
def _frame_in(line: str) -> _FrameLine | None:
    """None for a library's frame too."""
    tried = (pattern.match(line) for pattern in _FRAMES) if ":" in line or "(" in line or "File" in line else ()
    if not (frame := next(filter(None, tried), None)):
        return None
    parts = frame.groupdict()
    if _LIBRARY_PACKAGE.match(package := parts.get("package", "")) or _LIBRARY_FILE.search(frame["where"]):
        return None
    function, file = _lasting_name(parts.get("function") or ""), _file_name(frame["where"])
    outwards, named_above = (parts.get(name) is not None for name in ("outwards", "named_above"))
    return _FrameLine(package, function, file, outwards, named_above, outwards and not parts.get("function"))


def _function(lines: Sequence[str], index: int, frame: _FrameLine) -> str:
    if frame.named_above and lines[index - 1].endswith(")"):
        return _lasting_name(lines[index - 1].strip())
    if frame.defined_above:
        return next((found[1] for found in map(_DEFINITION.match, reversed(lines[:index])) if found), "")
    return frame.function


def _lasting_name(name: str) -> str:
    return "" if _NO_NAME.fullmatch(name) else _GENERATED.sub("", _ARGUMENTS.sub("", name)).strip()


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2].partition("?")[0]


def _check_places(lines: Sequence[str], focus: int) -> Iterator[Frame]:
    for index in (*range(focus, len(lines)), *range(min(focus, len(lines)))):
        if (place := _CHECK_PLACE.search(lines[index][:600])) and not _LIBRARY_FILE.search(place["file"]):
            yield Frame(index, "", _file_name(place["file"]))
