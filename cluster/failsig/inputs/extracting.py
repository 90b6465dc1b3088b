"""Picks the failures of whatever `extract` is given: logs, test reports, folders, zips and standard input."""

from collections.abc import Iterable, Iterator
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from failsig.errors import InputError
from failsig.inputs.formats.detection import detect_format
from failsig.inputs.sources import source_of
from failsig.logs import read_log
from failsig.logs.streaming import naming_errors
from failsig.records import Account, Failure
from failsig.settings import Patterns
from failsig.support.opening import decoded, file_chunks, measured_log, zip_members
from failsig.support.parallel import spread

BYTES_WORTH_PROCESSES = 4 * 2**20
"""Of the files as they lie on disk. For less, starting the processes costs more than it saves."""


@dataclass(frozen=True, slots=True)
class Extracted:
    path: str
    failures: tuple[Failure, ...] = ()
    error: str | None = None
    """Why it could not be read. One bad file does not cost the others."""
    account: Account | None = None


def extract(names: Iterable[str | Path], patterns: Patterns) -> list[Extracted]:
    """One result for each log or report, in the order given; a folder's files and a zip's members by name."""
    given = list(map(str, names))
    if all(map(_is_plain_file, given)) and sum(Path(name).stat().st_size for name in given) >= BYTES_WORTH_PROCESSES:
        found = spread(partial(_extract_from, Path.cwd(), patterns=patterns), given, "processes")
        return list(chain.from_iterable(found))
    return [log for name in given for log in _extract_or_explain(name, patterns)]


def _is_plain_file(name: str) -> bool:
    """Another process cannot read this one's standard input, or its other open files."""
    return name != "-" and not name.startswith(("/dev/", "/proc/")) and Path(name).is_file()


def _extract_from(folder: Path, name: str, patterns: Patterns) -> list[Extracted]:
    """A worker is used again, and would keep the working directory in which it started."""
    with chdir(folder):
        return _extract_or_explain(name, patterns)


def _extract_or_explain(name: str, patterns: Patterns) -> list[Extracted]:
    found: list[Extracted] = []
    try:
        with naming_errors(name):
            found += _extract_all(name, patterns)
    except InputError as error:
        found.append(Extracted(name, error=str(error)))
    return found


def _extract_all(name: str, patterns: Patterns) -> Iterator[Extracted]:
    if Path(name).is_dir():
        if not (files := sorted(str(file) for file in Path(name).rglob("*") if file.is_file())):
            raise InputError("the folder holds no files")
        yield from extract(files, patterns)
    elif name.endswith(".zip"):
        with zip_members(file_chunks(name)) as members:
            if not members:
                raise InputError("the zip holds no files")
            # A run's zip holds each job twice: whole at the top, and step by step in a folder.
            jobs = [member for member in members if "/" not in member and member.endswith(".txt")]
            for member in sorted(
                member for member in members if not (jobs and "/" in member and member.endswith(".txt"))
            ):
                yield _extract_one(f"{name}/{member}", members[member], patterns)
    else:
        yield _extract_one(name, measured_log(file_chunks(name), name), patterns)


def _extract_one(name: str, chunks: Iterator[bytes], patterns: Patterns) -> Extracted:
    source = source_of(name, chunks, Path(name))
    kind = detect_format(source) if source.head.strip() else "log"
    if kind == "json":
        raise InputError("it is JSON, but no test report that failsig reads; name it *.log if it is a log")
    if kind == "report":
        from failsig.inputs.formats.reports.files import report_in

        picked = report_in(source, patterns)
    else:
        picked = read_log(decoded(source.chunks), patterns)
    return Extracted(name, picked.failures, account=picked.account)
