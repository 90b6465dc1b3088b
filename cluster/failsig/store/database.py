"""Opens the store, migrates it, and puts SQLite's errors in words."""

from __future__ import annotations

import logging
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson

from failsig.errors import FailsigError, InputError
from failsig.store.remasking import mask_again
from failsig.store.schema import APPLICATION_ID, MIGRATIONS
from failsig.support.atomic_files import replacing

_WAIT_SECONDS = 300
_REMEDY = "Restore it from a backup, or move it away and ingest again"
_DAMAGED = f"is damaged or is not a failsig store. {_REMEDY}"
_CAUSES = {
    "SQLITE_FULL": "cannot be written: the disk is full. Free some space, or run `failsig prune`",
    "SQLITE_IOERR": "cannot be read or written: the disk is full or failing. Free some space and run again",
    "SQLITE_READONLY": "is read-only. Make its folder writable, or pass --store with a copy",
    "SQLITE_CANTOPEN": "cannot be opened: it is read-only or out of reach. Check its permissions",
    "SQLITE_BUSY": "is held by another run. Run again when that has finished",
    "SQLITE_CORRUPT": _DAMAGED,
    "SQLITE_NOTADB": _DAMAGED,
}

logger = logging.getLogger("failsig")


class Store:
    """A folder. Each transaction has its own connection, so that threads and processes can share a store."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / "store.sqlite"
        self.model_path = folder / "model.failsig"
        self.report_path = folder / "report.html"
        self.digest_path = folder / "digest.md"
        self._migrated_copy: tuple[TemporaryDirectory[str], Store] | None = None
        self._copying = threading.Lock()

    def __reduce__(self) -> tuple[type[Store], tuple[Path]]:
        return Store, (self.folder,)

    def exists(self) -> bool:
        if self.path.exists() and not self.path.stat().st_size:
            raise FailsigError(f"the store {self.path} has 0 bytes, as after a failed restore. {_REMEDY}.")
        return self.path.exists()

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """A consistent view. A store that does not exist reads as empty, and is not created."""
        with self._in_words(), closing(self.up_to_date()._open_to_read()) as db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """All or nothing."""
        with self._in_words(), self._open_to_write() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Makes long steps take turns. The system drops the lock of a run that is killed."""
        from filelock import FileLock, Timeout

        with self.write():
            lock = FileLock(self.folder / "lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            logger.warning("Waiting for another run on %s to finish.", self.folder)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def up_to_date(self) -> Store:
        """Itself, or for an older store a temporary copy that is migrated, so that reading changes nothing."""
        if not self.exists():
            return self
        with self._in_words(), closing(self._open_to_read()) as db:
            if self._version(db) == len(MIGRATIONS):
                return self
            with self._copying:
                if not self._migrated_copy:
                    folder = TemporaryDirectory(prefix="failsig-")
                    copy = Store(Path(folder.name))
                    with closing(sqlite3.connect(copy.path, isolation_level=None)) as target:
                        db.backup(target)
                        self._migrate(target)
                    self._migrated_copy = folder, copy
                return self._migrated_copy[1]

    def shrink(self) -> None:
        """Gives the room of deleted rows back to the disk."""
        with self._in_words(), self._open_to_write() as db:
            db.execute("VACUUM")

    def _open_to_read(self) -> sqlite3.Connection:
        if not self.exists():
            self._migrate(db := sqlite3.connect(":memory:", isolation_level=None))
            return db
        # WAL mode writes beside the file even to read it, unless told that nobody can be writing.
        frozen = not os.access(self.folder, os.W_OK) and not Path(f"{self.path}-wal").exists()
        address = self.path.absolute().as_uri() + ("?immutable=1" if frozen else "")
        return sqlite3.connect(address, _WAIT_SECONDS, isolation_level=None, uri=True)

    @contextmanager
    def _open_to_write(self) -> Iterator[sqlite3.Connection]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise FailsigError(f"cannot create the store {self.folder}: {error.strerror}") from None
        if not self.exists():
            self._create()
        with closing(sqlite3.connect(self.path, _WAIT_SECONDS, isolation_level=None)) as db:
            if 0 < (version := self._version(db)) < len(MIGRATIONS):
                self._keep_copy(db, version)
            self._migrate(db)
            db.execute("PRAGMA cache_size = -64000")
            yield db

    def _keep_copy(self, db: sqlite3.Connection, version: int) -> None:
        """The older release can go on with it. Only its secrets are masked, since the folder is passed around."""
        kept = self.folder / f"store.format-{version}.sqlite"
        with replacing(kept) as draft, closing(sqlite3.connect(draft)) as copy:
            db.backup(copy)
            copy.execute("PRAGMA secure_delete = ON")
            with copy:
                mask_again(copy)
        logger.info("The store is migrated to a newer format. The old one is kept in %s.", kept)

    def _create(self) -> None:
        """The file appears whole, so that an empty one is always a fault."""
        from filelock import FileLock

        with FileLock(self.folder / "lock"):
            if not self.exists():
                with replacing(self.path) as draft, closing(sqlite3.connect(draft, isolation_level=None)) as db:
                    self._migrate(db)
                    db.execute("PRAGMA journal_mode = WAL")

    def _migrate(self, db: sqlite3.Connection) -> None:
        if (version := self._version(db)) == len(MIGRATIONS):
            return
        if not version and self.path.exists() and db.execute("PRAGMA database_list").fetchone()[2]:
            raise FailsigError(f"the store {self.path} is empty, as after a failed restore. {_REMEDY}.")
        # Else the secrets that are masked below would linger in the file's free pages.
        db.execute("PRAGMA secure_delete = ON")
        with db:
            db.execute("BEGIN IMMEDIATE")
            version = self._version(db)
            for statement in chain.from_iterable(MIGRATIONS[version:]):
                db.execute(statement)
            if 0 < version < len(MIGRATIONS):
                from failsig.store.corrections import bound_verdicts
                from failsig.store.rederivation import derive_fingerprints_again

                mask_again(db)
                derive_fingerprints_again(db)
                bound_verdicts(db)
            db.execute("INSERT OR IGNORE INTO meta VALUES ('salt', json_quote(lower(hex(randomblob(16)))))")
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _version(self, db: sqlite3.Connection) -> int:
        application, version, tables = db.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and application != APPLICATION_ID:
            raise FailsigError(f"the store {self.path} {_DAMAGED}.")
        if version > len(MIGRATIONS):
            raise FailsigError(
                f"the store {self.path} has format {version}, from a newer release; this one reads up to "
                f"{len(MIGRATIONS)}. Upgrade failsig."
            )
        return int(version)

    @contextmanager
    def _in_words(self) -> Iterator[None]:
        try:
            yield
        except UnicodeEncodeError as error:
            raise InputError(f"{error.object!a} is not UTF-8 text") from None
        except sqlite3.DatabaseError as error:
            name = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            # SQLite does not notice damage inside a value; Python does, when it decodes the text.
            name = "SQLITE_CORRUPT" if str(error).startswith("Could not decode") else name
            if name not in _CAUSES:
                raise
            raise FailsigError(f"the store {self.path} {_CAUSES[name]}.") from error


def get_meta(db: sqlite3.Connection, key: str, default: Any = None) -> Any:
    row = db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return orjson.loads(row[0]) if row else default


def set_meta(db: sqlite3.Connection, key: str, value: object) -> None:
    db.execute("REPLACE INTO meta VALUES (?, ?)", (key, as_json(value)))


def as_json(value: object) -> str:
    return orjson.dumps(value).decode()
