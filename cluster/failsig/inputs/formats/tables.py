"""Job records as CSV, as a database or a spreadsheet saves it."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from failsig.errors import InputError
from failsig.inputs.formats.native import attribute_for, job_from_record, stands_in_for_conclusion
from failsig.inputs.reading import NoJobs, Reading
from failsig.inputs.sources import NOT_TEXT, Source, has_undecoded, lines_of, text_of_records
from failsig.inputs.values import bare_key
from failsig.records import Job
from failsig.support.lazy_patterns import regex
from failsig.support.opening import MEGABYTE
from failsig.support.plurals import counted

MAX_CELL_MEGABYTES = 10
_LINES_BEFORE_HEADER = 20
_NULLS = frozenset({"", "\\N", "NULL", "null", "NaN", "N/A", "n/a", "#N/A"})
_NUMBERS = ("id", "workflow_id", "pr_number", "run_attempt")
_SIGNS_OF_FAILURE = {"conclusion", "failure_lines", "failures", "log_tail", "log_path", "label"}
_WHOLE_NUMBER = regex(r"(0|[1-9]\d{0,17})(?:[.,]0{1,2})?", re.ASCII)
_GROUPED_NUMBER = regex(r"[1-9]\d{0,2}(?:(?:[,.' \xa0\u202f’]\d{3}){2,5}|[,' \xa0\u202f’]\d{3})", re.ASCII)
_ROUNDED_NUMBER = regex(r"\d(?:[.,]\d+)?[eE]\+\d+")


class Header(NamedTuple):
    lines_before: int
    delimiter: str
    columns: list[str]


def find_header(lines: Iterable[str]) -> Header | None:
    """The first row with an id and a name. A title, or Excel's `sep=;`, may stand above it."""
    for index, line in enumerate(islice(lines, _LINES_BEFORE_HEADER + 1)):
        for delimiter in ",;\t|":
            columns = next(csv.reader([line[:20_000].rstrip("\r\n")], delimiter=delimiter, skipinitialspace=True), [])
            attributes = {attribute_for(column) for column in columns}
            if "id" in attributes and attributes & {"name", "job_name"}:
                return Header(index, delimiter, [column.strip() for column in columns])
    return None


def read_table(source: Source, reading: Reading) -> Iterator[Job]:
    last_line = ""
    lines = (last_line := line for line in lines_of(text_of_records(source), MAX_CELL_MEGABYTES))
    header = find_header(lines)
    if header is None:
        first = source.head.strip().partition("\n")[0].strip()
        raise NoJobs(f"no row near the top has the columns id and name; the first is {first[:100]!r}")
    keys = _keys(header.columns)
    if not _SIGNS_OF_FAILURE.intersection(map(attribute_for, keys)):
        reading.lost(f"{source.name}: no column tells which jobs failed; name one conclusion")
    reading.well_formed = True
    numbers = [key for key in keys if attribute_for(key) in _NUMBERS]
    folder, repo = source.folder, reading.defaults.repo or ""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_MEGABYTES * MEGABYTE))
    rows = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    while True:
        number = header.lines_before + rows.line_num + 2
        try:
            if (row := next(rows, None)) is None:
                return
        except csv.Error as error:
            reading.lost(f"{source.name}:{number}: not valid CSV, perhaps for a stray or missing quote: {error}")
            continue
        try:
            if any(row) and not last_line.endswith(("\n", "\r")) and _looks_cut(row, keys):
                raise InputError(f"the last row is cut off after {counted(len(row), 'cell')}")
            if row != header.columns and (record := _record(keys, row, numbers)):
                yield job_from_record(record, folder, repo=repo)
        except InputError as error:
            reading.lost(f"{source.name}:{number}: {error}")


def _looks_cut(last_row: Sequence[str], keys: Sequence[str]) -> bool:
    """An empty conclusion would be taken for a job that is still running."""
    signs = [cell for key, cell in zip(keys, last_row, strict=False) if attribute_for(key) in _SIGNS_OF_FAILURE]
    return len(last_row) < len(keys) or not (last_row[-1].strip() or any(map(str.strip, signs)))


def _keys(columns: Sequence[str]) -> list[str]:
    known = Counter(bare_key(column) for column in columns if attribute_for(column))
    if twice := [column for column in columns if known[bare_key(column)] > 1]:
        raise InputError(f"the column {twice[0]!r} appears twice; remove one")
    keys = list(columns)
    stand_in = next(filter(stands_in_for_conclusion, keys), None)
    if stand_in and "conclusion" not in known:
        keys[keys.index(stand_in)] = "conclusion"
    return keys


def _record(keys: Sequence[str], row: Sequence[str], numbers: Iterable[str]) -> dict[str, Any]:
    if has_undecoded("".join(row)):
        raise InputError(NOT_TEXT)
    if any(map(str.strip, row[len(keys) :])):
        raise InputError(f"{len(row)} cells under {len(keys)} columns; put quotes around a cell with a delimiter")
    record: dict[str, Any] = {key: cell for key, cell in zip(keys, row, strict=False) if cell.strip() not in _NULLS}
    for key in numbers:
        if key in record:
            record[key] = _number(key, record[key].strip())
    return record


def _number(key: str, cell: str) -> int | str:
    """The number that JSON would hold. An id may also be any text."""
    if match := _WHOLE_NUMBER.fullmatch(cell):
        return int(match[1])
    if _GROUPED_NUMBER.fullmatch(cell):
        return int(re.sub(r"\D", "", cell))
    if _ROUNDED_NUMBER.fullmatch(cell):
        raise InputError(f"{key} {cell!r} was rounded by a spreadsheet; format the column as text and export it again")
    return cell
