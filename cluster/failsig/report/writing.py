"""Writes the report's files."""

from __future__ import annotations

from pathlib import Path

from failsig.errors import InputError
from failsig.report.briefing import Briefing
from failsig.report.digest import change_lines, render_digest
from failsig.report.insights.loading import catalog_of
from failsig.report.page import render_report
from failsig.settings import Settings
from failsig.store import Store
from failsig.store.snapshot import Snapshot
from failsig.support.atomic_files import replacing

_DIGEST_SUFFIXES = (".md", ".markdown")


def check_output(output: Path) -> None:
    if str(output) == "-" or (output.exists() and not output.is_file()):
        raise InputError(f"the output must be a file such as report.html or digest.md, not {str(output)!r}")


def write_report(store: Store, snapshot: Snapshot, settings: Settings, output: Path | None = None) -> tuple[str, ...]:
    """To `output`, in the form that its name asks for; else both forms, into the store. Returns what changed."""
    briefing = Briefing(catalog_of(store, snapshot, settings))
    for path in [output] if output else [store.report_path, store.digest_path]:
        is_digest = path.suffix.lower() in _DIGEST_SUFFIXES
        text = render_digest(briefing) if is_digest else render_report(briefing, store, settings)
        with replacing(path) as draft:
            draft.write_bytes(text.encode())
    return change_lines(briefing)
