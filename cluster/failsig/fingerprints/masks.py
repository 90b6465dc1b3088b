"""Replaces what varies between two sightings of one failure. A change here needs a new fingerprint VERSION."""

import re
from collections.abc import Container, Iterable
from functools import lru_cache
from typing import NamedTuple

from failsig.support.lazy_patterns import regex

PLACEHOLDER = regex(r"<(?:n|id|time|duration|size|host|localhost|url|path)>")
QUANTITIES = ("<n>", "<duration>", "<size>")
SEVERAL_PARAMETERS = "[*]"
"""Ends the name of a test that failed with more than one set of parameters in one job."""
LONGEST_MESSAGE = 600

_QUOTES = str.maketrans(dict.fromkeys('‘’“”`"', "'"))
_REASON_PHRASES = (
    "bad |unauthori|forbidden|not found|method not|request time|conflict|gone|too many|internal server|service |gateway"
    "|client error|server error"
)
_UNIT = r"(?:ns|[uµ]s|ms|s|m|h|(?:nano|micro|milli)?(?:secs?|seconds?)|millis|mins?|minutes?|hours?)"
_FILE = r"[\w.+@~%$<>-]"

_URL = regex(r"\b[a-z][a-z0-9+]{1,15}://[^\s'<>)\]]*[^\s'<>)\].,:;]")
_PATH = regex(
    rf"(?<![\w.+@~%$<>/\\-])(?:(?:[A-Za-z]:|~|\.\.?)?(?:[/\\]{{1,2}}{_FILE}+){{2,}}(?<!\.)/?"
    rf"|(?:[A-Za-z]:|~|\.\.?|{_FILE}+)(?:[/\\]{{1,2}}{_FILE}+)+(?<=[A-Za-z+])(?=[:(]\[?\d)"
    rf"|\.\.?[/\\]{_FILE}+(?<!\.))"
)
_LEAD_IN = regex(r"^(?:Caused by: |Exception in thread '[^']*' |Uncaught |Unhandled exception[.:] )+")
_MACHINE = regex(r"\b((?:[Rr]unner|[Aa]gent|[Pp]od):? )[\w.-]+(?: Actions \d+)?(?= (?:has|lost|was|went) )")
# A project has many files of these names, so their folder is kept too.
_COMMON_FILE = regex(
    r"(?:index|main|mod|lib|utils?|types|models|views|__init__|conftest|setup|package|pom|Cargo|CMakeLists)(?:\.\w+)?"
)
_NOT_FOUND = regex(r"\b404\b|not found", re.IGNORECASE)


class Mask(NamedTuple):
    placeholder: str
    """Empty where the pattern shields what names a cause from the masks after it."""
    pattern: str
    example: str


# The first that fits wins.
MASKS = (
    Mask(
        "",
        r"(?i:\b(?:http(?:/[\d.]+)?(?: ?error| status| response)?|status(?:[ _]?code)?|response(?: code)?"
        r"|error|returned|got|responded with|code(?: is)?)\W{1,3}(?:of |was |is )?)"
        r"[1-5]\d\d\b(?![.:]\d| ?(?:ms|s|bytes)\b)",
        "HTTP status 503",
    ),
    Mask("", rf"(?<![\w.:])[45]\d\d(?=\W{{1,3}}(?i:{_REASON_PHRASES})| [!=]= 20[0-4]\b)", "404 Not Found"),
    Mask("", r"(?<=\b20[0-4] [!=]= )[45]\d\d\b|(?<=curl: \()\d+", "curl: (56)"),
    Mask(
        "",
        r"(?i:\b(?:exit(?:ed)?(?: with)?(?: ?code| status| value)?|(?:return|error|with) ?code"
        r"|err(?:no|or)|winerror|signal)[ :=(]{1,3})(?:0x[0-9A-Fa-f]{1,8}|-?\d{1,10})\b(?![.:]\d)",
        "exit status 2",
    ),
    Mask("", r"\b(?:module|package|named|class|symbol:?|import) '?[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+", "module scipy.io"),
    Mask(
        "",
        r"\b(?:(?:CVE|RUSTSEC|PYSEC|GO)-\d{4}-\d+|GHSA(?:-\w{4}){3}|(?:ORA|CWE|SQLSTATE)-\d+|(?i:utf)-\d+)\b",
        "CVE-2024-1111",
    ),
    Mask(
        "<time>",
        r"\b\d{4}[-/]\d\d[-/]\d\d(?:[T _]\d\d[:-]\d\d(?:[:-]\d\d)?(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?)?",
        "2026-03-01T10:00:00Z",
    ),
    Mask(
        "<time>",
        r"(?:\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:\w{3} +\d\d?|\d\d? \w{3} \d{4}) )?"
        r"(?<![\w:])\d\d:\d\d:\d\d(?:[.,]\d+)?\b(?!:)",
        "Sun Mar 1 10:00:00",
    ),
    Mask("<localhost>", r"(?:(?:\blocalhost)?/?\b127\.0\.0\.\d+|\blocalhost\b|\[::1\])(?::\d+)?", "127.0.0.1:8080"),
    Mask("<host>", r"/?\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?\b", "192.0.2.7:443"),
    Mask("<host>", r"\[[0-9a-f]*:[0-9a-f:]+\](?::\d+)?", "[2001:db8::7]:443"),
    Mask(
        "<host>",
        r"(?<![\w.-])(?!(?:java|javax|org|com|net|io)\.)(?:[a-z0-9-]+\.)+"
        r"(?:com|org|net|io|dev|local|internal|cloud|co|edu|gov|lan|svc|corp)(?::\d+)?(?![\w-]|\.\w)",
        "cache.example.com",
    ),
    Mask("<host>", r"(?:(?<=resolve host: )|(?<=ENOTFOUND )|(?<=EAI_AGAIN )|(?<=host='))[\w.-]+", "ENOTFOUND mirror"),
    Mask("<id>", r"(?i:\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b)", "0b9f1c3e-1111-4222-8333-abcdef012345"),
    Mask("<id>", r"(?i:\b0x[0-9a-f]+\b|(?<=\w@)[0-9a-f]{5,8}\b)", "Ledger@1b6d3"),
    Mask("<id>", r"(?i:(?<![a-z0-9])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,}(?![a-z0-9]))", "commit 4f1a9b2"),
    Mask(
        "<id>",
        r"\b\.?(?:tmp|temp)(?:\.[A-Za-z0-9]{6,}|(?<=tmp)[A-Za-z0-9_]{6,10}|(?=[a-z_]*\d)\w{6,})\b",
        "tmpk_xwqzrt",
    ),
    Mask(
        "<id>",
        r"(?<![\w.-])[A-Za-z]\w*(?:-\w+){0,8}?-(?=[a-z]*\d)(?=\d*[a-z])[a-z0-9]{5,}(?<!\d\d\d[a-z])"
        r"(?:-\w+){0,8}(?![\w-]|\.\d)",
        "builder-x2k4q",
    ),
    Mask("<id>", r"\b(?=(?:[A-Za-z]*\d+[A-Za-z]){3})[A-Za-z0-9]{10,}\b", "Zk3Qp7Lm2Xw"),
    Mask("<duration>", rf"(?<![\w.])\d+(?:\.\d+)? ?{_UNIT}(?: ?\d+(?:\.\d+)? ?{_UNIT})*\b", "12m3s"),
    Mask("<size>", r"(?<![\w.])\d+(?:\.\d+)? ?(?:[KMGTk]i?B?|B|bytes?)\b", "7.9 GiB"),
    Mask("<n>", r"(?<![\w.])-\d+(?:\.\d+)?\b", "-0.5"),
    Mask("<n>", r"(?<!\w)v?\d+(?:[.,:]\d+)*(?:e[-+]?\d+)?(?:st|nd|rd|th|[LfF])?\b", "v1.2.3"),
    Mask("<n>", r"(?<=[A-Za-z_])\d{6,}|(?<=[a-z]_)\d+\b", "table_17"),
    Mask("<n>", r"(?<=\brank)\d+|(?<=\bgw)\d+|(?<=\b[a-z])\d\d?(?=[-@][A-Za-z])", "rank3"),
)
# No mask starts on a space or between two letters. Ruling those out first saves trying each of them there.
# The empty group after each tells which one matched.
_VOLATILE = regex(rf"(?! |(?<=[A-Za-z])[A-Za-z])(?:{'|'.join(f'(?:{own.pattern})()' for own in MASKS)})")
_POSITION = regex(r"(?<=\w)(?::\[<n>\]|\(<n>\)|:<n>)")
_NUMBER = regex(r"(<n>|(?:(?<![\w.])-)?\d+(?:\.\d+)*)")
_NUMBER_LIST = regex(r"<n>(?:,? <n>)+")
_PARAMETERS = regex(
    r"(?<=[\w)])\[.*\]|(?<=\w)\(.*\)(?:\[.*\])?$|_(?:cpu|cuda|xpu|mps)(?:_(?:b?float|u?int|complex|bool)\d*)*$"
    r"|(?: \(| #|#)\d+\)?$"
)
_NOT_THE_NAME = regex(rf"{_PARAMETERS.pattern}|:\d+:\d+(?= ›)")
# A round number is a size that someone chose.
_DRAWN_BY_CHANCE = regex(r"(?:(?:0x)?(?=[a-f-]*\d)[\da-f-]{8,}+|\d{5,}+)(?<!000)")
_WORKSPACE = regex(r"^(?:[A-Za-z]:)?[/\\]\S*[/\\]|^\./")


@lru_cache(maxsize=50_000)
def mask(message: str, keep_quantities: bool = False) -> str:
    text = _LEAD_IN.sub("", " ".join(message[:LONGEST_MESSAGE].translate(_QUOTES).split()))
    text = _MACHINE.sub(r"\1<id>", text)
    if "/" in text or "\\" in text:
        # What was not found is the cause; what could not be reached is not.
        text = _URL.sub(_url_with_name if _NOT_FOUND.search(text) else "<url>", text)
        text = _PATH.sub(_path_with_name, text)
    text = _VOLATILE.sub(_placeholder_or_quantity if keep_quantities else _placeholder, text)
    if "<n>" in text:
        text = _NUMBER_LIST.sub("<n>", _POSITION.sub(":<n>", text))
    return text


def in_common(literals: Iterable[str], masked: str) -> str:
    """Of messages that were masked but for their quantities, the numbers that all have. `masked` has none."""
    split = [_NUMBER.split(literal) for literal in set(literals)]
    if len({tuple(pieces[::2]) for pieces in split}) != 1:
        return masked
    return "".join(own[0] if len(set(own)) == 1 else "<n>" for own in zip(*split, strict=True))


def numbers_in(message: str) -> set[str]:
    return set(_NUMBER.findall(message[:LONGEST_MESSAGE]))


def mask_all_but(message: str, numbers: Container[str]) -> str:
    return _NUMBER.sub(lambda own: own[0] if own[0] in numbers else "<n>", mask(message, keep_quantities=True))


@lru_cache(maxsize=50_000)
def mask_test(test: str) -> str:
    """Digits stay: `test_conv1d` is not `test_conv2d`."""
    name = _NOT_THE_NAME.sub("", _WORKSPACE.sub("", test[:LONGEST_MESSAGE].strip())).replace("\\", "/")
    return name + SEVERAL_PARAMETERS * test.endswith(SEVERAL_PARAMETERS)


def parameters_of(test: str) -> str:
    """The values that `mask_test` leaves out. JUnit's `()` holds none."""
    found = "".join(_PARAMETERS.findall(test[:LONGEST_MESSAGE].strip().removesuffix(SEVERAL_PARAMETERS)))
    return _DRAWN_BY_CHANCE.sub("<id>", found.removeprefix("()"))


def _placeholder(match: re.Match[str]) -> str:
    return MASKS[(match.lastindex or 0) - 1].placeholder or match[0]


def _placeholder_or_quantity(match: re.Match[str]) -> str:
    return match[0] if (placeholder := _placeholder(match)) in QUANTITIES else placeholder


def _path_with_name(match: re.Match[str]) -> str:
    if match[0].startswith("/dev/"):
        return match[0]
    parts = [part for part in re.split(r"[/\\]", match[0]) if part.strip(".")]
    return "/".join(["<path>", *parts[-2 if parts and _COMMON_FILE.fullmatch(parts[-1]) else -1 :]])


def _url_with_name(match: re.Match[str]) -> str:
    segments = match[0].partition("?")[0].rstrip("/").split("/")
    return f"<url>/{segments[-1]}" if len(segments) > 3 else "<url>"
