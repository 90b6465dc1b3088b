"""The values of a job's fields. Each function raises ValueError with words that follow the value in a message."""

from __future__ import annotations

import ast
import re
import unicodedata
import warnings
from collections.abc import Mapping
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
