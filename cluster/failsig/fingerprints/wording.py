"""What the words of a masked message say about its cause."""

import re
from functools import lru_cache

from failsig.fingerprints.masks import PLACEHOLDER
from failsig.fingerprints.outside import lies_outside
from failsig.support.lazy_patterns import regex

_WORD = regex(r"[^\W\d]\w*")
_ERROR_TYPE = regex(r"(?:\b[a-z_]\w*\.)*\b((?:[A-Z][\w$]*)?(?:Error|Exception|Failure|Warning|Interrupt))\b")
_ASSERTION = regex(r"assert|comparisonfailure|conditiontimeout|\bexpect(?:ed|ing)?\b|\bwant\b", re.IGNORECASE)
_QUOTED = regex(r"(?<!\w)'([^']{1,200})'(?!\w)")
_COMPARED = regex(rf"{_QUOTED.pattern}|\[[^\[\]]*\]|\{{[^{{}}]*\}}|<[^<>]*>|\b\w+(?:\.\w+)+")
_EVERYDAY = regex(r"NullPointerException|'NoneType'|by zero|Cannot read propert|nil pointer|nil:NilClass|'None' value")
_SYMPTOM = regex(
    r"forked VM terminated|(?:error|timeout) in the fork|crashed while running|Test Executor <n>' finished with"
    r"|[wW]orker (?:process )?(?:exited unexpectedly|encountered <n> child)|[tT]est host process crashed"
)
_PUNCTUATION = regex(r"'[^\w\s',]{1,2}'")
_FILE_NAME = regex(r"<(?:path|url)>/([\w./+-]+)")
_CODE_NAME = regex(r"\b[a-z]{2,}(?:[A-Z]|_)[a-z]{2}")
_SYMBOL = regex(r"[@.]?[A-Za-z_][\w.:/@$+-]*(?:\(.*\))?")
# A number that the masks have spared is a status, an exit code or an advisory.
_CODE = regex(r"\b(?:\d+|0x[0-9A-Fa-f]+|SIG[A-Z]{2,6}\d?|E(?!RROR|RR\b)[A-Z_]{4,}|[A-Z]{1,4}\d{3,5})\b")
# The words in which any test can fail, whatever it tests.
_COMMON_TEXT = """
a about above actual after an and any are array as assert assertion at be been before below between bounds but by call
can cannot close code complete completed condition could defined did didn do does doesn during elements empty equal
equality equals error errors exceeded exception exit exited expect expected expecting expression fail failed failure
false finish following for found from fulfilled get got greater had has have in index instead internal into invoke is
it its lambda left length less like likes list match matches method mismatch mismatched more must nil no none not null
object occurred of on one or org out output panicked process raised range received result return returned right same
seconds server should size string t test tests than that the these this thread thrown time timed timeout to tobe
toequal true undefined unexpected unknown up value values wait waiting want wanted was were when while will with
within
"""
_COMMON_WORDS = frozenset(_COMMON_TEXT.split())


@lru_cache(maxsize=100_000)
def words(message: str) -> tuple[str, ...]:
    """In lower case, without placeholders, and with error types free of their packages."""
    return tuple(_WORD.findall(_plain(message)))


def telling_words(message: str) -> set[str]:
    return {word for word in words(_ERROR_TYPE.sub(" ", message)) if len(word) > 1} - _COMMON_WORDS


@lru_cache(maxsize=100_000)
def is_bland(message: str) -> bool:
    """Whether unrelated tests could fail with this message, as they do with most assertions and timeouts."""
    if lies_outside(message):
        return False
    if _ASSERTION.search(message):
        return len(telling_words(_COMPARED.sub(" ", message))) < 5
    if message.endswith(":") or _EVERYDAY.search(message) or is_symptom(message):
        return True
    if _symbols(message) or _CODE_NAME.search(_ERROR_TYPE.sub(" ", message)):
        return False
    return len(telling_words(message)) < 2


def is_symptom(message: str) -> bool:
    """Whether it says only that the process which ran a test is gone."""
    return _SYMPTOM.search(message) is not None


def traits(message: str) -> str:
    """What must be equal for two messages to share a cause, however alike they read: error types, signals and codes."""
    types = set(_ERROR_TYPE.findall(message)) - {"Error", "Failure", "Warning"}
    return " ".join(sorted(types.union(_CODE.findall(message))))


def without_packages(message: str) -> str:
    return _ERROR_TYPE.sub(r"\1", message)


def names_in(message: str) -> list[str]:
    """The symbols and punctuation that it quotes, and the files that it names."""
    return [*_symbols(message), *_PUNCTUATION.findall(message), *_FILE_NAME.findall(message)]


def _plain(message: str) -> str:
    return without_packages(PLACEHOLDER.sub(" ", message)).lower()


def _symbols(message: str) -> list[str]:
    return [quoted for quoted in _QUOTED.findall(message) if _SYMBOL.fullmatch(quoted)]
