"""The words that make a line worth a closer look.

A log is reduced to lower-case words in a few passes over its bytes, so that most lines cost one set lookup.
"""

import string
from collections.abc import Iterator
from functools import lru_cache

from ahocorasick_rs import BytesAhoCorasick, MatchKind

from failsig.support.lazy_patterns import regex

TROUBLE = {
    "error": "error errors err exception traceback",
    "fatal": "fatal panic panicked critical abort aborted aborting severe died uncaught unhandled",
    "failed": "fail failed fails failing failure failures unsuccessful broken crossmark ko",
    "cannot": "cannot unable impossible refusing",
    "not": "not no never",
    "missing": "missing undefined unknown unresolved undeclared unrecognized unrecognised unavailable unmet unbound",
    "invalid": "invalid illegal unexpected bad wrong malformed incorrect unsupported incompatible corrupt corrupted"
    " damaged",
    "differs": "mismatch differ differs diff conflict conflicts duplicate dirty outdated regression uncommitted",
    "expected": "expected expecting assert assertion",
    "denied": "denied forbidden unauthorized rejected expired",
    "network": "refused unreachable disconnected peer eof",
    "timeout": "timeout timed deadlock stalled took",
    "crash": "segmentation segfault killed crash crashed dumped overflow sigsegv sigabrt sigkill leak leaked oom",
    "limit": "exceeded exceeds exhausted insufficient maximum minimum below limit quota threshold too",
    "style": "unused violation violations offenses problem problems issues vulnerabilities reformat unformatted",
    "advice": "please must should forgot",
    "exit": "exit exited",
    "located": "sourceplace",
}
CALM = {
    "warning": "warning warnings warn deprecated deprecation notice",
    "remark": "note hint help info debug see",
    "passed": "ok pass passed passing success successful successfully succeeded checkmark",
    "tolerated": "retry retrying skip skipped skipping ignore ignored ignoring optional continuing fallback falling",
    "progress": "downloading downloaded compiling installing checking running building cloning fetching using"
    " compiled installed finished done wrote",
}
TROUBLE_WORDS = frozenset(word.encode() for words in TROUBLE.values() for word in words.split())
ALL_IS_WELL = frozenset(f"{CALM['passed']} {CALM['progress']}".encode().split())
CALM_WORDS = frozenset(" ".join(CALM.values()).encode().split())
CLASS_OF_WORD = {word: name for name, words in (TROUBLE | CALM).items() for word in words.split()}

# Shapes and symbols become words, so that parsers and the ranker can ask for them in the same way.
_SPELLED_OUT = (
    (b"Error", b" error "),
    (b"Exception", b" exception "),
    (b"n't", b" not"),
    *((shape, b" sourceplace ") for shape in (b" at line ", b".pl line ", b".pm line ", b"-e line ", b"@@ -")),
    (b"ut of memory", b" oom "),
)
_find_shapes = BytesAhoCorasick([shape for shape, _ in _SPELLED_OUT], MatchKind.LeftmostFirst).find_matches_as_indexes
_MARKS = {"crossmark": "✖✗✘✕×❌⨯", "checkmark": "✓✔√", "bulletmark": "●"}
_SYMBOLS = [(symbol, f" {word} ") for word, symbols in _MARKS.items() for symbol in symbols]
_PLACE = regex(
    rb":(?=[ \[]?\d++[:, \t])(?:(?<=[a-zA-Z]:)[ \[]?\d+[:,]|(?<=[a-z]:)\d+ |(?<=\d:)(?<!:\d\d:)\d+(?:  |\t))"
)
_OPENING = regex(rb"\n(?: *+\d{1,4}\)|_[_ ]()| *+\[-\]())")
_OPENINGS = {None: b"\n numbered ", 1: b"\n underlined ", 2: b"\n crossmark "}
_LETTERS = bytes(
    ord(chr(code).lower()) if chr(code) in f"{string.ascii_letters}\n" else ord(" ") for code in range(256)
)


def spell(text: str) -> list[bytes]:
    """Each line of a `joined` text as lower-case words between spaces."""
    for symbol, word in _SYMBOLS if not text.isascii() else ():
        if symbol in text:
            text = text.replace(symbol, word)
    data = b"".join(_spelled_out(text.encode(errors="replace")))
    data = _OPENING.sub(lambda found: _OPENINGS[found.lastindex], _PLACE.sub(b" sourceplace ", data))
    return data.translate(_LETTERS).split(b"\n")[1:-1]


def _spelled_out(data: bytes) -> Iterator[bytes]:
    done = 0
    for shape, start, end in _find_shapes(data):
        yield data[done:start]
        yield _SPELLED_OUT[shape][1]
        done = end
    yield data[done:]


@lru_cache(maxsize=10_000)
def says_outright(spelled: bytes) -> bool:
    return b"error" in spelled or b"fail" in spelled or b"fatal" in spelled
