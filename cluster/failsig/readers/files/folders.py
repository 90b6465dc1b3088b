"""Which files of a folder to read, and in what order."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from pathlib import Path

from failsig.readers.files.sources import printable, suffix_of

RECORD_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv")
LOG_SUFFIXES = (".log", ".out")
JOB_LOG = re.compile(r"-?\d+_(?P<job>[^/]+)\.txt")
STEP_LOG = re.compile(r"(?P<job>[^/]+)/(?P<number>\d{1,9})_[^/]+\.txt")

_SUFFIXES = {*RECORD_SUFFIXES, *LOG_SUFFIXES, ".xml", ".zip", ".txt", ".md", ""}
_SIDE_FILE = re.compile(
    r"(?:readme|licen[cs]es?|copying|notice|changelog|contributing|authors|sources)(?:[-_.].*)?(?<!\.log)(?<!\.gz)"
    r"|__macosx|node_modules|\..*|~\$.*",
    re.IGNORECASE,
)


def files_in(folder: Path, lost: Callable[[str], None], *, any_suffix: bool = False) -> list[Path]:
    """Records come before other text, so that the logs which they point to are known in time."""
    found = []
    jobs_with_whole_logs = set()
    for parent, folders, names in os.walk(folder, onerror=lambda e: lost(f"{printable(e.filename)}: {e.strerror}")):
        folders[:] = [name for name in folders if not _SIDE_FILE.fullmatch(name)]
        for name in names:
            path = Path(parent, name)
            if match := JOB_LOG.fullmatch(name):
                jobs_with_whole_logs.add(path.parent / match["job"])
            is_step = path.parent in jobs_with_whole_logs
            wanted = (any_suffix or suffix_of(path) in _SUFFIXES) and not is_step and not _SIDE_FILE.fullmatch(name)
            # A dangling link is read, so that it is reported; a socket or a pipe would block.
            if wanted and (path.is_file() or not path.exists()):
                found.append(path)
    return sorted(found, key=lambda path: (suffix_of(path) not in RECORD_SUFFIXES, path))
