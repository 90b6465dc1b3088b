"""Which files of a folder to read, and in what order."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection
from pathlib import Path

from failsig.inputs.files.sources import printable, suffix_of

RECORD_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv")
LOG_SUFFIXES = (".log", ".out")
REPORT_SUFFIXES = (".xml", ".trx")
# Examples: 0_unit.txt and unit/3_Run tests.txt
JOB_LOG = re.compile(r"-?\d+_(?P<job>[^/]+)\.txt")
STEP_LOG = re.compile(r"(?P<job>[^/]+)/(?P<number>\d{1,9})_[^/]+\.txt")

_TOOLS_FOLDER = re.compile(
    r"\.(?:git|hg|svn|venv|failsig|\w+_cache)|__MACOSX|__pycache__|node_modules|htmlcov|lcov-report"
)
_HOLDS_NO_RESULTS = re.compile(
    r"""
      .*\.(?:png|jpe?g|gif|svg|webp|ico|webm|mp4|mov|css|woff2?|ttf|xslt?) | trace\.zip     # a report's attachments
    | \._.* | ~\$.* | \.DS_Store | Thumbs\.db | desktop\.ini | \.git\w+ | \.keep            # what systems leave behind
    | failsig(?:-overrides)?\.toml
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SIDE_FILE = re.compile(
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
