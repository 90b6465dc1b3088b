"""What happens to a store of the first format, and to one that a restore left empty."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from failsig import FailsigError, Triage
from histories import RESET, ROOT, job, write_jobs

SECRET = "ghp_" + "x9Yz" * 9


@pytest.fixture
def old():
    return Triage(shutil.copytree(ROOT / "tests" / "fixtures" / "format-1", "old"))


def test_a_secret_in_an_old_store_is_gone_from_its_file_once_it_is_opened(old):
    with closing(sqlite3.connect(old.folder / "store.sqlite")) as db, db:
        db.execute("UPDATE failures SET tail = 'git push with ' || ?", (SECRET,))
        db.execute("UPDATE fingerprints SET example_text = example_text || ' ' || ?", (SECRET,))
        db.execute("UPDATE jobs SET details = json_set(coalesce(details, '{}'), '$.log_tail', ?)", (SECRET,))
    assert SECRET not in str(list(old.export()))
    assert not any(SECRET.encode() in path.read_bytes() for path in old.folder.iterdir())


def test_a_read_only_old_store_is_read_and_left_alone(old, monkeypatch):
    before = (old.folder / "store.sqlite").read_bytes()
    # Permissions do not bind root, as which CI often runs.
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert len(list(old.export())) == 16
    assert (old.folder / "store.sqlite").read_bytes() == before


@pytest.mark.parametrize("method", ["nightly", "ingest", "score"])
def test_a_store_of_no_bytes_is_refused(method):
    Path("store").mkdir()
    Path("store/store.sqlite").touch()
    with pytest.raises(FailsigError, match="0 bytes"):
        getattr(Triage("store"), method)(write_jobs([job(1, RESET)]))


def test_a_database_without_tables_is_no_store():
    Path("store").mkdir()
    with closing(sqlite3.connect("store/store.sqlite")) as db:
        db.execute("VACUUM")
    with pytest.raises(FailsigError, match="is empty"):
        Triage("store").nightly(require_store=True)
