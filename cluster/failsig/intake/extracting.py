"""Picks the failures of whatever `extract` is given: files, folders, GitHub's run zips and standard input."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from failsig.errors import InputError
from failsig.logs import pick_failures, pick_from_file
from failsig.logs.streaming import naming_errors
from failsig.records import Failure
from failsig.settings import Patterns
from failsig.support.opening import decoded, file_chunks, zip_members


@dataclass(frozen=True, slots=True)
class Extracted:
    path: str
    failures: tuple[Failure, ...] = ()
    error: str | None = None
    """Why it could not be read. One bad file does not cost the others."""


def extract(names: Iterable[str | Path], patterns: Patterns) -> list[Extracted]:
    """One result for each log, in the order given; a folder's files and a zip's members by name."""
    found: list[Extracted] = []
    for name in map(str, names):
        try:
            found += _extract_one(name, patterns)
        except InputError as error:
            found.append(Extracted(name, error=str(error)))
    return found


def _extract_one(name: str, patterns: Patterns) -> Iterator[Extracted]:
    if Path(name).is_dir():
        if not (files := sorted(str(file) for file in Path(name).rglob("*") if file.is_file())):
            raise InputError(f"{name} holds no files")
        yield from extract(files, patterns)
    elif name.endswith(".zip"):
        with naming_errors(name), zip_members(file_chunks(name)) as members:
            if not members:
                raise InputError("the zip holds no files")
            # A run's zip holds each job twice: whole at the top, and step by step in a folder.
            for member in sorted([member for member in members if "/" not in member] or members):
                yield Extracted(f"{name}/{member}", pick_failures(decoded(members[member]), patterns))
    else:
        yield Extracted(name, pick_from_file(name, patterns))
