"""Keeps untrusted text inert. Anyone who can open a PR writes the logs, and names the jobs and tests."""

import re
import unicodedata
from urllib.parse import quote

from failsig.support.lazy_patterns import regex

_ESCAPE_SEQUENCE = regex(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]_P^X][^\x07\x1b]*(?:\x07|\x1b\\))")
# GitHub obeys "##[command]" anywhere in a line, as Azure does "##vso[" and TeamCity "##teamcity[". GitHub also obeys
# "::command::" where a line starts, as any word may when it is wrapped.
_COMMAND_START = regex(r"#(?=#[\w-]*\[)|(?<!\S):(?=:[a-zA-Z])")
_HIDDEN_CATEGORIES = frozenset({"Cc", "Cf", "Cs"})
_PLAIN_WORD = regex(r"""[("']?(?:[0-9]+(?:[.,-][0-9]+)+|[A-Za-z0-9]+)(?:['-][A-Za-z]+)*%?[)"']?[.,;:!?]?""")
_WORD_OR_QUOTE = regex(r"\(?`[^`]+`[).,;:]*(?!\S)|\S+")
_PUNCTUATED = regex(r"(?P<before>\(?)(?:`(?P<quote>[^`]+)`|(?P<word>[^()]*[^().,;:]))(?P<after>[).,;:]*)")
_WEB_ADDRESS = regex(r"https?://[^\s/]\S*")
_MAX_URL_LENGTH = 500


def terminal_text(text: str) -> str:
    """One line that moves no cursor, sets no colour and gives a CI runner no command."""
    line = " ".join(_ESCAPE_SEQUENCE.sub("", text).split())
    if not line.isprintable():
        line = "".join(character for character in line if unicodedata.category(character) not in _HIDDEN_CATEGORIES)
    return _COMMAND_START.sub(r"\g<0> ", line.strip())


def markdown_text(text: str) -> str:
    """A code span, safe in a table too. Only there does GitHub leave mentions, addresses and `#123` alone."""
    # A real pipe ends a table's cell even inside a span, and a very long fence is not seen as one.
    line = re.sub("`{4,}", "```", terminal_text(text)).replace("|", "∣")
    if "`" not in line:
        return f"`{line}`" if line else ""
    fence = "`" * (max(map(len, re.findall("`+", line))) + 1)
    return f"{fence} {line} {fence}"


def markdown_sentence(text: str) -> str:
    """Prose that may quote untrusted text: every word that could mean something to GitHub becomes a code span."""
    return " ".join(map(_markdown_word, _WORD_OR_QUOTE.findall(terminal_text(text))))


def _markdown_word(word: str) -> str:
    if _PLAIN_WORD.fullmatch(word):
        return word
    if parts := _PUNCTUATED.fullmatch(word):
        return parts["before"] + markdown_text(parts["quote"] or parts["word"]) + parts["after"]
    return markdown_text(word)


def markdown_link(label: str, url: str) -> str:
    """`label` is Markdown already. Anything but a web address gives no link."""
    if len(url) > _MAX_URL_LENGTH or not _WEB_ADDRESS.fullmatch(url):
        return label
    return f"[{label}]({quote(url, safe='%/:?&=#+,;@~', errors='replace')})"


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
