"""Turns what a CI service recorded into the text that the job's tools printed.

Every step works on a block of many lines and keeps its line feeds, so line numbers stay true.
"""

import json
import re
import unicodedata

from failsig.support.lazy_patterns import regex

MAX_LINE_CHARS = 2000

# Jenkins hides base64 between two colour codes, so these go before the colour does.
_HIDDEN_NOTE = regex(r"\x1b\[8mha:[^\x1b\n]*\x1b\[0m")
_ESCAPE = regex(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-B]|[0-~])?")
_CARET_COLOUR = regex(r"\^\[\[[0-9;]*[mK]")
_GITLAB_SECTION = regex(r"section_(?:start|end):\d+:[\w.-]+(?:\[[^\]\n]{0,80}\])?\r?")
_TRAVIS_MARKER = regex(r"travis_(?:fold|time):(?:start|end):[^\r\n]*\r?")
_MARKERS = (("section_", _GITLAB_SECTION), ("travis_", _TRAVIS_MARKER))
_CONTROL_CHARACTERS = [chr(code) for code in (*range(9), 11, 12, *range(14, 27), *range(28, 32), 127)]
# What web pages, chat and word processors make of a log that is pasted through them.
_AS_TYPED = {
    **dict.fromkeys("\ufeff\u200b\u2060\xad", ""),
    **dict.fromkeys("\xa0\u2007\u2009\u202f", " "),
    **dict.fromkeys("‘’", "'"),
    **dict.fromkeys("“”„", '"'),
    **dict.fromkeys("‐‑–−", "-"),
    "—": "--",
    "…": "...",
    **dict.fromkeys(map(chr, range(0x80, 0xA0)), ""),
}
_ISO_TIME = r"\d\d\d\d-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9}+)?+Z"
_LINE_PREFIX = regex(
    rf"""\n(?:
        {_ISO_TIME}(?:\ [0-9a-f]{{2}}[OE][ +]|\ |(?=\n))      # GitHub, GitLab
      | \[(?:{_ISO_TIME}|\d\d:\d\d:\d\d)\]\ ?                 # Jenkins pipelines
      | \d\d:\d\d:\d\d\                                       # Jenkins freestyle
    )""",
    re.VERBOSE | re.ASCII,
)
_GH_CLI_PREFIX = regex(rf"\n[^\t\n]{{1,300}}+\t[^\t\n]{{1,300}}+\t(?={_ISO_TIME})")
_GH_CLI_HINT = regex(rf"\t{_ISO_TIME}")
_GITLAB_CONTINUATION = regex(r"Z [0-9a-f]{2}[OE]\+")


def _join_continuations(block: str) -> str:
    """GitLab marks the later pieces of a line with `+`. Each leaves an empty line behind."""
    lines: list[list[str]] = []
    pieces: list[str] = []
    for line in block.split("\n"):
        prefix = _LINE_PREFIX.match(f"\n{line}")
        if prefix and prefix[0].endswith("+") and pieces:
            pieces.append(line[prefix.end() - 1 :])
            lines.append([])
        else:
            pieces = [line] if line else []
            lines.append(pieces)
    return "\n".join(map("".join, lines))


def _go_event(line: str) -> str:
    """The text in an event of `go test -json`, behind a prefix by which interleaved packages are sorted apart."""
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        return line
    package, output = (
        " ".join(clean_lines(str(event.get(key, "")).encode(errors="replace").decode())).rstrip()
        for key in ("Package", "Output")
    )
    return f"[go {package[-50:]}] {output}" if "Output" in event and "Package" in event else output


def _as_typed(block: str) -> str:
    # One search for each character is quicker than a pattern for them all.
    for character, typed in _AS_TYPED.items():
        if character in block:
            block = block.replace(character, typed)
    return block if block.isascii() else unicodedata.normalize("NFC", block)


def clean_lines(block: str) -> list[str]:
    """One cleaned line for each LF-separated line of `block`."""
    if "\x1b" in block:
        block = _ESCAPE.sub("", _HIDDEN_NOTE.sub("", block) if "8mha:" in block else block)
    if "^" in block:
        block = _CARET_COLOUR.sub("", block)
    for character in _CONTROL_CHARACTERS:
        if character in block:
            block = block.replace(character, "")
    if not block.isascii():
        block = _as_typed(block)
    block = f"\n{block}\n"
    for hint, marker in _MARKERS:
        if hint in block:
            block = marker.sub("", block)
    if "\t" in block and _GH_CLI_HINT.search(block):
        block = _GH_CLI_PREFIX.sub("\n", block)
    if "+" in block and _GITLAB_CONTINUATION.search(block):
        block = _join_continuations(block)
    lines = _LINE_PREFIX.sub("\n", block).split("\n")[1:-1]
    if '"Action":"' in block:
        lines = [
            _go_event(line) if line.startswith(('{"Time":', '{"Action":', '{"ImportPath":')) else line for line in lines
        ]
    if "\r" in block:
        # A terminal shows only the last of a progress bar's rewrites.
        lines = [line.rpartition("\r")[2] if "\r" in line else line for line in map(str.rstrip, lines)]
    lines = list(map(str.rstrip, lines))
    return [abridge(line, MAX_LINE_CHARS) for line in lines] if max(map(len, lines)) > MAX_LINE_CHARS else lines


def abridge(text: str, length: int) -> str:
    """Cut from the middle: after a long command line comes the reason why it failed."""
    if len(text) <= length:
        return text
    end = length // 4
    return f"{text[: length - end - 3]} … {text[-end:]}"


def clean_line(line: str) -> str:
    """Remove timestamps, colour, section markers, hidden notes and progress rewrites. Indentation stays."""
    if (
        line.isascii()
        and line.isprintable()
        and not any(marker in line for marker in ("^[[", "section_", "travis_", '"Action":"'))
    ):
        prefix = _LINE_PREFIX.match(f"\n{line}\n")
        return abridge(line[prefix.end() - 1 if prefix else 0 :].rstrip(), MAX_LINE_CHARS)
    return abridge(" ".join(clean_lines(line)).rstrip(), MAX_LINE_CHARS)
