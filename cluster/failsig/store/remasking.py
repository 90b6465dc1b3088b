"""Masks a store's texts again: for a user's new mask, and after a release that knew fewer secrets."""

import sqlite3
from functools import lru_cache, partial

import orjson

from failsig.logs import redact, redact_all
from failsig.settings import NO_PATTERNS, Patterns

_COLUMNS_OF_TEXT = (
    *("name", "family", "head_branch", "runner_name", "html_url", "details", "text", "message", "test", "error_type"),
    *("tail", "subject", "place", "traits", "example_text", "example_test", "example_message", "tail_summary"),
)


def mask_again(db: sqlite3.Connection, patterns: Patterns = NO_PATTERNS) -> bool:
    """Returns whether anything changed. What reviewers wrote is theirs, and stays."""
    db.create_function("masked", 1, lru_cache(maxsize=20_000)(lambda text: text and redact(str(text), patterns)))
    db.create_function("masked_json", 1, partial(_masked_json, patterns=patterns))
    before = db.total_changes
    columns = """SELECT tables.name, columns.name
        FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns
        WHERE tables.type = 'table' AND tables.name != 'corrections'"""
    for table, column in db.execute(columns).fetchall():
        if column in _COLUMNS_OF_TEXT:
            value = f"{'masked_json' if column == 'details' else 'masked'}({column})"
            db.execute(f"UPDATE OR REPLACE {table} SET {column} = {value} WHERE {column} != {value}")
    return db.total_changes > before


def _masked_json(text: str | None, patterns: Patterns) -> str | None:
    value = text and orjson.loads(text)
    masked = redact_all(value, patterns)
    return text if masked == value else orjson.dumps(masked).decode()
