"""Finds the input files in folders, and gives each as its name, the start of its text, and its content."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from failsig.errors import InputError
from failsig.support.lazy_patterns import regex
from failsig.support.opening import (
    MAX_UNPACKED_MEGABYTES,
    MEGABYTE,
    STANDARD_INPUT,
    DamagedArchive,
    decoded,
    file_chunks,
    peek,
    unpacked_size,
)

NOT_TEXT = "not UTF-8 text; save the file as UTF-8"
_HEAD_BYTES = 1 << 16
_SURROGATE = regex("[\udc80-\udcff]")


@dataclass(frozen=True)
class Source:
    name: str
    """For messages."""
    path: Path | None
    """None for a pipe, which cannot be read again."""
    named: bool
    """False for a file that was only found in a folder, and may be about something else."""
    head: str
    chunks: Iterator[bytes]
    """All of the content, the head included."""

    @property
    def folder(self) -> Path:
        return (self.path.parent if self.path else Path()).absolute()

    @property
    def suffix(self) -> str:
        return suffix_of(self.path) if self.path else ""

    @property
    def stem(self) -> str:
        return printable(Path(self.path.name.removesuffix(".gz")).stem) if self.path else "stdin"


def suffix_of(path: Path) -> str:
    """`.jsonl` for `jobs.JSONL.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def printable(file: str | Path) -> str:
    """A file's name need not be UTF-8."""
    return "standard input" if file == STANDARD_INPUT else str(file).encode(errors="replace").decode()


def open_source(file: str | Path, lost: Callable[[str], None], *, named: bool = True) -> Source:
    """A damaged gzip stream is reported to `lost` and ends early, so that what came before the damage is kept."""

    def content() -> Iterator[bytes]:
        try:
            yield from file_chunks(file)
        except DamagedArchive as error:
            lost(f"{printable(file)}: {error}")

    path = Path(file) if file != STANDARD_INPUT and os.path.isfile(file) else None  # noqa: PTH113
    return source_of(printable(file), content(), path, named=named)


def source_of(name: str, chunks: Iterable[bytes], path: Path | None = None, *, named: bool = True) -> Source:
    head, chunks = peek(chunks, _HEAD_BYTES)
    return Source(name, path, named, "".join(decoded([head])), chunks)


def text_of_records(source: Source) -> Iterator[str]:
    """Bytes that are no text become surrogates, so that only the records which hold them are refused."""
    if source.path:
        # Unpacking refuses a file past its limit, and is far quicker alone than with the parsing.
        unpacked_size(source.path, MAX_UNPACKED_MEGABYTES * MEGABYTE)
    try:
        yield from decoded(source.chunks, "surrogateescape")
    except UnicodeDecodeError as error:
        raise InputError(f"the text is cut off or damaged: {error.reason}") from None


def has_undecoded(text: str) -> bool:
    return not text.isascii() and _SURROGATE.search(text) is not None


def lines_of(text: Iterable[str], megabytes: int) -> Iterator[str]:
    """With their ends, which are LF, CRLF or CR."""
    unfinished: list[str] = []
    for chunk in text:
        unfinished.append(chunk)
        if "\n" in chunk or "\r" in chunk:
            *lines, last = io.StringIO("".join(unfinished), newline="")
            unfinished = [last]
            yield from lines
        elif sum(map(len, unfinished)) > megabytes * MEGABYTE:
            raise InputError(f"a line is longer than the limit of {megabytes} MB")
    yield from io.StringIO("".join(unfinished), newline="")


RECORD_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv")
LOG_SUFFIXES = (".log", ".out")
REPORT_SUFFIXES = (".xml", ".trx")
# Examples: 0_unit.txt and unit/3_Run tests.txt
JOB_LOG = regex(r"-?\d+_(?P<job>[^/]+)\.txt")
STEP_LOG = regex(r"(?P<job>[^/]+)/(?P<number>\d{1,9})_[^/]+\.txt")

_TOOLS_FOLDER = regex(r"\.(?:git|hg|svn|venv|failsig|\w+_cache)|__MACOSX|__pycache__|node_modules|htmlcov|lcov-report")
_HOLDS_NO_RESULTS = regex(
    r"""
      .*\.(?:png|jpe?g|gif|svg|webp|ico|webm|mp4|mov|css|woff2?|ttf|xslt?) | trace\.zip     # a report's attachments
    | \._.* | ~\$.* | \.DS_Store | Thumbs\.db | desktop\.ini | \.git\w+ | \.keep            # what systems leave behind
    | failsig(?:-overrides)?\.toml
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SIDE_FILE = regex(
    r"""
      .*\.md | (?:readme|licen[cs]e|copying|notice|changelog|authors)(?:\.txt|\.rst)?
    | (?:coverage|cobertura|jacoco\w*|clover|lcov)(?:[-.](?:final|summary|coverage|cobertura))?\.(?:xml|json|info|exec)
    | \.coverage | \.last-run\.json                                                         # coverage.py, Playwright
    """,
    re.VERBOSE | re.IGNORECASE,
)


def files_in(folder: Path, lost: Callable[[str], None]) -> list[Path]:
    """All that could hold a result. Records come first, so that the logs which they point to are known in time."""
    found: list[Path] = []
    visited = set()
    jobs_with_whole_logs: set[Path] = set()
    walk = os.walk(
        folder, onerror=lambda error: lost(f"{printable(error.filename)}: {error.strerror}"), followlinks=True
    )
    for parent, folders, names in walk:
        here = Path(parent)
        if (real := here.resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not _TOOLS_FOLDER.fullmatch(name))
        jobs_with_whole_logs.update(here / match["job"] for name in names if (match := JOB_LOG.fullmatch(name)))
        beside = set(names)
        for name in names:
            path = here / name
            is_step = here in jobs_with_whole_logs and name.endswith(".txt")
            wanted = not (is_step or _HOLDS_NO_RESULTS.fullmatch(name) or _repeats_a_report(path, beside))
            # A dangling link is read, so that it is reported; a socket or a pipe would block.
            if wanted and (path.is_file() or not path.exists()):
                found.append(path)
    return sorted(found, key=lambda path: (suffix_of(path) not in RECORD_SUFFIXES, path))


def is_side_file(path: Path) -> bool:
    """By its name it is about something else. It is read all the same, but need not be understood."""
    return _SIDE_FILE.fullmatch(path.name) is not None


def _repeats_a_report(path: Path, beside: Collection[str]) -> bool:
    """Surefire writes each class's summary and output as text too, and Gradle keeps its results in binary form."""
    if path.suffix == ".txt":
        return f"TEST-{path.stem.removesuffix('-output')}.xml" in beside
    return path.parent.name == "binary" and path.suffix in (".bin", ".idx")
