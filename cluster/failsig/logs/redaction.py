"""Masks secrets and e-mail addresses."""

import re
import string
from collections.abc import Iterator, Mapping

from ahocorasick_rs import AhoCorasick

from failsig.logs.secrets import NAMES, SETTINGS, TOKENS, named_secret, secret_variables
from failsig.settings import NO_PATTERNS, Patterns
from failsig.support.lazy_patterns import regex

MASK = "***"

_SHAPES = (*TOKENS, *SETTINGS)
_PATTERNS = [regex(shape.pattern) for shape in _SHAPES]
_HINTS = sorted({hint for shape in _SHAPES for hint in shape.hints}.union(NAMES))
_SHAPES_BY_HINT = [[number for number, shape in enumerate(_SHAPES) if hint in shape.hints] for hint in _HINTS]
_IS_A_NAME = [hint in NAMES for hint in _HINTS]
_find_hints = AhoCorasick(_HINTS).find_matches_as_indexes

_PLAIN_MARKS = str.maketrans("‘’“”\xa0\u202f：＝│", "''\"\"  :=|")
_NAMED_MARKS = {"&quot;": '"', "&apos;": "'", "&#34;": '"', "&#39;": "'", "&amp;": "&", "&lt;": "<", "&gt;": ">"}
# Examples: %3d, %253d, \u003d and &#x3d;
_ESCAPED_MARK = regex(r"(?:%(?:25)?|\\u00|&#x)(2[267cf]|3[acdef]|40)(?:(?<=&#x..);)?|&(?:quot|apos|#3[49]|amp|[lg]t);")
_COLOUR = regex(r"\x1b\[[\d;]*m")

# Each character as its kind: a, A, 0, - or /.
_KINDS = bytes.maketrans(string.ascii_letters.encode() + b"123456789_+", b"a" * 26 + b"A" * 26 + b"000000000-/")
# In those kinds: base64 that is no part of a path, a word, and three words with dots as in Discord's tokens.
_LONG_RUNS = (
    regex(rb"(?<![aA0/.-])[aA0/]{40,}+=*"),
    regex(rb"(?<![aA0-])(?:[aA0-]{23,}+\.[aA0-]{6,7}\.[aA0-]{27,}+|[aA0-]{32,}+|[aA0]{20,}+(?![-/]|\.[aA0]))"),
)
# A licence key, such as AB12-CD34-EF56-GH78. A UUID has longer groups at its ends.
_GROUPS = regex(rb"(?<![aA0-])(?:[A0]{1,3}-)?(?:[A0]{4,6}-){3,}+[A0]{4,6}+(?![aA0-])")
_WORD = regex(rb"A?a{4,}|A{5,}")
_HEXADECIMAL = regex(r"[0-9a-f]{12}|[0-9A-F]{12}")


def redact(text: str, patterns: Patterns = NO_PATTERNS) -> str:
    """Replace secrets, e-mail addresses and the user's masks with `***`."""
    for pattern in patterns.mask:
        text = re.sub(pattern, lambda match: MASK if match[0] else "", text)
    # One byte for each character, so that a place in any copy is the same place in the text.
    letters = (text if text.isascii() else text.translate(_PLAIN_MARKS)).encode("ascii", "replace")
    plain = letters.lower().decode()
    if "%" in plain or "&" in plain or "\\u" in plain or "\x1b" in plain:
        plain = _ESCAPED_MARK.sub(_plain_mark, _COLOUR.sub(lambda code: " " * len(code[0]), plain))
    hints, kinds = _find_hints(plain, True), letters.translate(_KINDS)
    spans = list(_shaped_spans(text, plain, hints)) if hints else []
    spans += filter(None, (named_secret(text, plain, start, end) for hint, start, end in hints if _IS_A_NAME[hint]))
    if variables := secret_variables():
        spans += (
            (start, end) for _, start, end in variables.find_matches_as_indexes(text.encode(errors="replace").decode())
        )
    if kinds.count(b"aA") > 1 and (b"0A" in kinds or b"A0" in kinds):
        spans += _random_spans(text, kinds)
    if b"A0" in kinds and kinds.count(b"-") > 2:
        spans += (key.span() for key in _GROUPS.finditer(kinds) if key[0].count(b"0A") + key[0].count(b"A0") > 2)
    return "".join(_masked(text, spans)) if spans else text


def redact_all(value: object, patterns: Patterns) -> object:
    """Every text in a value that came from JSON. Keys stay."""
    if isinstance(value, Mapping):
        return {key: redact_all(inner, patterns) for key, inner in value.items()}
    if isinstance(value, list):
        return [redact_all(inner, patterns) for inner in value]
    return redact(value, patterns) if isinstance(value, str) else value


def _plain_mark(escaped: re.Match[str]) -> str:
    return (chr(int(escaped[1], 16)) if escaped[1] else _NAMED_MARKS[escaped[0]]).rjust(len(escaped[0]), "\\")


def _shaped_spans(text: str, plain: str, hints: list[tuple[int, int, int]]) -> Iterator[tuple[int, int]]:
    first_hints = {number: at for hint, at, _ in reversed(hints) for number in _SHAPES_BY_HINT[hint]}
    for number, at in first_hints.items():
        for match in _PATTERNS[number].finditer(text if number < len(TOKENS) else plain, plain.rfind("\n", 0, at) + 1):
            if match["secret"] and _SHAPES[number].accepts(text[match.start("secret") : match.end("secret")]):
                yield match.span("secret")


def _random_spans(text: str, kinds: bytes) -> Iterator[tuple[int, int]]:
    """Long runs of random letters and digits in both cases, as most keys are. A hash or a UUID has only one case."""
    for pattern in _LONG_RUNS:
        for match in pattern.finditer(kinds):
            run, size = match[0], len(match[0])
            # Random text has two fifths of each case and a fifth in what could be words; a name is nearly all words.
            mixed = min(run.count(b"a"), run.count(b"A")) >= size / 5 and run.count(b"aA") > 1 and b"0" in run
            if (
                mixed
                and sum(map(len, _WORD.findall(run))) <= (0.4 if size >= 32 else 0.3) * size
                and not _HEXADECIMAL.search(text, *match.span())
            ):
                yield match.span()


def _masked(text: str, spans: list[tuple[int, int]]) -> Iterator[str]:
    done = -1
    for start, end in sorted(spans):
        if start > done:
            yield text[max(done, 0) : start] + MASK
        done = max(done, end)
    yield text[done:]
