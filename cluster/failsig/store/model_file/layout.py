"""What the writer and the reader of a model file agree on."""

import zlib
from pathlib import Path

APPLICATION_ID = 0x66736D64  # "fsmd"
FORMAT = 3
CHECKSUM_BYTES = 4

TABLES = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE fingerprints (
    id TEXT PRIMARY KEY, signature TEXT NOT NULL, generic INTEGER NOT NULL, line_id TEXT NOT NULL,
    cause TEXT NOT NULL, first_seen REAL NOT NULL) WITHOUT ROWID;
CREATE INDEX fingerprints_by_line ON fingerprints (line_id);
CREATE INDEX fingerprints_by_cause ON fingerprints (cause);
CREATE TABLE causes (
    key TEXT PRIMARY KEY, traits TEXT NOT NULL, line TEXT NOT NULL, tail_summary TEXT NOT NULL,
    text_vector BLOB NOT NULL, vector BLOB NOT NULL, reach REAL NOT NULL);
CREATE INDEX causes_by_traits ON causes (traits);
CREATE TABLE rarity (causes INTEGER NOT NULL, counts BLOB NOT NULL);
CREATE TABLE routine (repo TEXT NOT NULL, family TEXT NOT NULL, lines BLOB NOT NULL, PRIMARY KEY (repo, family));
CREATE TABLE history (key INTEGER PRIMARY KEY, value BLOB NOT NULL);
"""


def checksum(path: Path, length: int) -> bytes:
    """Of the first `length` bytes. It follows the database in the file: SQLite would not notice a flipped bit."""
    total = 0
    with path.open("rb") as file:
        while length > 0 and (block := file.read(min(length, 1 << 20))):
            total, length = zlib.crc32(block, total), length - len(block)
    return total.to_bytes(CHECKSUM_BYTES, "big")
