"""What happens to a store of the first format, and to one that a restore left empty."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from failsig import FailsigError, Triage
from failsig.store.schema import MIGRATIONS
from histories import RESET, ROOT, contents, job, write_jobs

SECRET = "ghp_" + "x9Yz" * 9


@pytest.fixture
def old():
    return Triage(shutil.copytree(ROOT / "tests" / "fixtures" / "format-1", "old"))


def test_a_secret_in_an_old_store_is_gone_from_its_file_once_it_is_migrated(old):
    with closing(sqlite3.connect(old.folder / "store.sqlite")) as db, db:
        db.execute("UPDATE failures SET tail = 'git push with ' || ?", (SECRET,))
        db.execute("UPDATE fingerprints SET example_text = example_text || ' ' || ?", (SECRET,))
        db.execute("UPDATE jobs SET details = json_set(coalesce(details, '{}'), '$.log_tail', ?)", (SECRET,))
    assert SECRET not in str(list(old.export()))
    old.add([])
    assert not any(SECRET.encode() in path.read_bytes() for path in old.folder.iterdir())


def test_reading_an_old_store_leaves_it_as_it_is(old):
    before = contents(old.folder)
    assert len(list(old.export())) == 16
    assert old.signatures() and old.tests() and old.corrections() and old.evaluate().flaky
    assert old.score(old.folder / "new-jobs.jsonl").jobs
    assert contents(old.folder) == before


def test_a_migration_first_keeps_a_copy_in_the_old_format(old):
    old.add([])
    found = []
    for name in ("store.format-1.sqlite", "store.sqlite"):
        with closing(sqlite3.connect(old.folder / name)) as db:
            found.append(db.execute("SELECT user_version, count(*) FROM pragma_user_version, jobs").fetchone())
    assert found == [(1, 16), (len(MIGRATIONS), 16)]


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
