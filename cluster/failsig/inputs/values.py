"""Reads the values of a record, however they are spelled: texts, numbers, flags, lists and times."""

from __future__ import annotations

import ast
import re
import unicodedata
import warnings
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

from failsig.records import LabelSource, Verdict

_SPELLINGS = {
    "success": "succeeded successful passed pass ok fixed",
    # Jenkins's "unstable" means that tests failed.
    "failure": "failed fail error errored broken regression unstable",
    "cancelled": "canceled canceling cancelling aborted",
    "timed_out": "timeout timedout",
    "skipped": "skip not_built not_run manual",
    "neutral": "",
    "stale": "",
    "startup_failure": "",
    "action_required": "",
    "": "queued in_progress running pending waiting requested created preparing scheduled started none null "
    "waiting_for_resource waiting_for_callback",
}
_CONCLUSIONS = {word: conclusion for conclusion, words in _SPELLINGS.items() for word in (conclusion, *words.split())}
_FLAGS = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)
_LABELS = {"FAILED": Verdict.REAL} | {verdict.value: verdict for verdict in Verdict}
_REPO_IN_URL = re.compile(
    r"https?://[^/]+/(?:(?!job/)([^/]+/[^/]+)/(?:actions|runs|pull|commit|checks)(?:[/?]|$)|([^?#]+?)/-/)"
)
_LARGEST_NUMBER = 2**63 - 1
_LONGEST_LIST_LITERAL = 1_000_000


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, int | float) and not isinstance(value, bool):
        return str(value)
    raise ValueError("is not text")


def as_name(value: object) -> str:
    return (value if type(value) is str else as_text(value)).strip()


def as_job_name(value: object) -> str:
    """A name that was copied from a web page has no-break spaces, and one from macOS has its accents apart."""
    name = value if type(value) is str else as_text(value)
    return (name if name.isascii() else unicodedata.normalize("NFC", name).replace("\xa0", " ")).strip()


def as_id(value: object) -> int | str:
    if type(value) is int:
        return value if abs(value) <= _LARGEST_NUMBER else str(value)
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    raise ValueError("is neither a whole number nor text")


def as_count(value: object) -> int | None:
    """A number that starts at 1. Databases write 0 for none."""
    if type(value) is int and 0 < value <= _LARGEST_NUMBER:
        return value
    if isinstance(value, str) and (digits := value.strip().removeprefix("#")).isdecimal() and len(digits) < 20:
        value = int(digits)
    elif isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is not int or not 0 <= value <= _LARGEST_NUMBER:
        raise ValueError("is not a whole number, 0 or above")
    return value or None


def as_tally(value: object) -> int:
    return as_count(value) or 0


def as_flag(value: object) -> bool:
    flag = _FLAGS.get(str(value).strip().lower())
    if flag is None:
        raise ValueError("is neither true nor false")
    return flag


def as_paths(value: object) -> tuple[str, ...]:
    """A list, or a path on each line. GitHub's field of this name is only a count, and names no file."""
    if type(value) is int or (isinstance(value, str) and value.isdecimal()):
        return ()
    lines = (line.strip() for text in as_lines(value) for line in text.splitlines())
    return tuple(dict.fromkeys(line.replace("\\", "/").removeprefix("./") for line in lines if line))


def as_lines(value: object) -> tuple[str, ...]:
    if isinstance(value, str):
        listed = _list_in_text(value)
        value = [value] if listed is None else listed
    if not isinstance(value, list | tuple):
        raise ValueError("is neither text nor a list of texts")
    try:
        return tuple([as_text(line) for line in value if line is not None and line != ""])
    except ValueError:
        raise ValueError("is neither text nor a list of texts") from None


def _list_in_text(text: str) -> list[str] | None:
    """A CSV cell holds a list as JSON, or with single quotes as ClickHouse and pandas write it."""
    if not (text.startswith(("['", '["', "[]")) and text.endswith("]")) or len(text) > _LONGEST_LIST_LITERAL:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            listed = ast.literal_eval(re.sub(r"(\\\\)|\\(/)", r"\1\2", text))
        # JSON spells an emoji as two halves.
        return [line.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for line in listed]
    except (ValueError, TypeError, AttributeError, SyntaxError, RecursionError, MemoryError):
        return None


def as_conclusion(value: object) -> str:
    """An unknown word is refused: taken as it is, it would count as not failed."""
    text = value if type(value) is str else as_text(value)
    conclusion = _CONCLUSIONS.get(text)
    if conclusion is None:
        conclusion = _CONCLUSIONS.get(_as_word(text).lower())
    if conclusion is None:
        raise ValueError(f"is not one of {', '.join(filter(None, _SPELLINGS))}")
    return conclusion


def as_label(value: object) -> Verdict:
    label = _LABELS.get(_as_word(as_text(value)).upper())
    if label is None:
        raise ValueError(f"is not one of {', '.join(_LABELS)}")
    return label


def as_label_source(value: object) -> LabelSource:
    try:
        return LabelSource(as_name(value).lower())
    except ValueError:
        raise ValueError(f"is not one of {', '.join(LabelSource)}") from None


def _as_word(text: str) -> str:
    return text.strip().replace(" ", "_").replace("-", "_")


def repo_in_url(url: str) -> str:
    """OWNER/NAME in the address of a GitHub job, or the project's path in that of a GitLab job."""
    match = _REPO_IN_URL.match(url)
    return match[1] or match[2] if match else ""


@lru_cache(maxsize=4096)
def bare_key(key: str) -> str:
    """`Job Name`, `job_name` and `jobName` are one field."""
    return re.sub(r"[\W_]+", "", key).lower()


def nested(value: object, *keys: str) -> Any:
    """The value at a path of keys, or None where the path breaks off."""
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def objects_in(value: object) -> list[Mapping[str, Any]]:
    return [item for item in value if isinstance(item, Mapping)] if isinstance(value, list) else []


_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_SPREADSHEET_DAYS = range(30_000, 80_000)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_YEAR_FIRST = re.compile(r"\d{4}\D")
_DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.\d")
_STAMP = r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?Z)"
_JENKINS_STAMP = re.compile(rf"^\[{_STAMP}\]", re.MULTILINE)
# How each CI stamps a line, and a mark that it leaves near the start of any log.
_STAMPED_LOGS = (
    (re.compile(rf"^\ufeff?{_STAMP}(?: |$)", re.MULTILINE), ("##[", "Current runner version", "Z 00O", "Z 00E")),
    (_JENKINS_STAMP, ("[Pipeline] ", "Started by ")),
)
_LONGEST_TIME = 80
_ADVICE = "write it as 2026-03-31T14:05:00Z"


def as_time(value: object) -> datetime | None:
    """A time without a zone is in UTC. Dr. CI writes a missing time as 1970, and `gh` as the year 1."""
    try:
        moment = datetime.fromisoformat(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        moment = _from_other_spelling(value)
    if moment.year <= 1970:
        return None
    if moment.year > 2200:
        raise ValueError(f"is too far in the future; {_ADVICE}")
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def start_of_log(head: str) -> datetime | None:
    """The first of the stamps that the CI put before the lines. A time that a test printed may be any time."""
    head = head.replace("\r\n", "\n").replace("\r", "\n")
    lines = sum(bool(line.strip()) and not line.startswith("[Pipeline]") for line in head.split("\n"))
    for stamp, marks in _STAMPED_LOGS:
        stamps = stamp.findall(head)
        if 2 * len(stamps) > lines and any(mark in head for mark in marks):
            return _if_valid(stamps[0])
    return None


def start_of_jenkins_step(log: str) -> datetime | None:
    """Its stamps are the Timestamper's only if the very first line has one."""
    stamp = _JENKINS_STAMP.match(log.lstrip())
    return _if_valid(stamp[1]) if stamp else None


def _if_valid(stamp: str) -> datetime | None:
    try:
        return as_time(stamp)
    except ValueError:
        return None


def _from_other_spelling(value: object) -> datetime:
    if isinstance(value, datetime):
        return value
    text = str(value).strip()
    if isinstance(value, bool) or not isinstance(value, str | int | float) or len(text) > _LONGEST_TIME:
        raise ValueError(f"is not a time; {_ADVICE}")
    if _NUMBER.fullmatch(text):
        return _from_number(float(text.replace(",", ".")))
    return _from_words(text)


def _from_number(number: float) -> datetime:
    if int(number) in _SPREADSHEET_DAYS:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    if 0 < number < 1e8:
        raise ValueError(f"is not a time; {_ADVICE}")
    while number > 1e11:  # milliseconds, microseconds or nanoseconds
        number /= 1000
    return datetime.fromtimestamp(number, UTC)


def _from_words(text: str) -> datetime:
    from dateutil import parser

    def parse(day_first: bool, default: datetime) -> datetime:
        return parser.parse(text, dayfirst=day_first, default=default, tzinfos=_zone)

    day_first = bool(_DOTTED_DATE.match(text))
    try:
        moment = parse(day_first, datetime(2000, 1, 1))
        # dateutil fills what is missing from the default, so another default reveals a partial date.
        whole = moment == parse(day_first, datetime(2004, 3, 3))
        one_reading = day_first or _YEAR_FIRST.match(text) or moment == parse(True, datetime(2000, 1, 1))
        moment.utcoffset()
    except LookupError as error:
        raise ValueError(f"has the zone {error.args[0]}, whose offset is not known; {_ADVICE}") from None
    except (ValueError, ArithmeticError):
        raise ValueError(f"is not a time; {_ADVICE}") from None
    if not whole:
        raise ValueError(f"lacks the year, month or day; {_ADVICE}")
    if not one_reading:
        raise ValueError(f"could have the day or the month first; {_ADVICE}")
    return moment


def _zone(name: str | None, offset: int | None) -> int | None:
    """Abbreviations such as CST name several zones."""
    if name and offset is None:
        raise LookupError(name)
    return offset
