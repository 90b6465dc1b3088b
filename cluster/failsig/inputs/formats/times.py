"""Times, as APIs, databases and spreadsheets spell them."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta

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
