"""Masks a migrated store's texts again, since the release that wrote it knew fewer shapes of secret."""

import sqlite3
from functools import lru_cache

import orjson

from failsig.logs import redact
from failsig.settings import Patterns

_TEXTS = {
    "jobs": ("name", "head_branch", "runner_name", "html_url", "details"),
    "failures": ("text", "message", "test", "error_type", "tail"),
    "fingerprints": ("test", "message", "traits", "example_text", "example_test", "example_message", "tail_summary"),
}


def mask_again(db: sqlite3.Connection) -> None:
    db.create_function("masked", 1, lru_cache(maxsize=20_000)(lambda text: redact(text, Patterns())))
    db.create_function("masked_json", 1, lambda text: text and orjson.dumps(_masked(orjson.loads(text))).decode())
    for table, columns in _TEXTS.items():
        for column in columns:
            value = f"{'masked_json' if column == 'details' else 'masked'}({column})"
            db.execute(f"UPDATE {table} SET {column} = {value} WHERE {column} != '' AND {column} != {value}")


def _masked(value: object) -> object:
    if isinstance(value, dict):
        return {key: _masked(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_masked, value))
    return redact(value, Patterns()) if isinstance(value, str) else value
