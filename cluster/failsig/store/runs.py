"""Every job as a row of numbers. The rows are kept from night to night, so that only newer jobs are read again."""

from __future__ import annotations

import sqlite3
import struct
from collections import defaultdict
from collections.abc import Collection

import numpy as np

from failsig.history.jobs import change_of, is_trunk
from failsig.history.runs import ROW, Tables, code_of
from failsig.store.database import get_meta, set_meta

_STORED_ROW = np.dtype([*ROW.descr, ("commit", "<u4"), ("key", "<i8")])
_pack = struct.Struct("<dB??IIIq").pack
_NEWER = """SELECT key, repo, id, name, state, max(time, completed_at), head_sha, head_branch, head_repo, pr_number,
    runner_name, names_tests = 1 FROM jobs WHERE revision > ?"""


def load_runs(db: sqlite3.Connection, trunk_branches: Collection[str]) -> Tables:
    """By name. Beside the fields of `ROW`, each row has its commit's code and its job's key."""
    revision, branches = get_meta(db, "runs") or (0, None)
    packed: dict[tuple[str, str], bytearray] = defaultdict(bytearray)
    if branches == sorted(trunk_branches):
        unchanged = np.ones(get_meta(db, "last_job", 0) + 1, bool)
        unchanged[[key for (key,) in db.execute("SELECT key FROM jobs WHERE revision > ?", (revision,))]] = False
        for repo, name, saved in db.execute("SELECT repo, name, rows FROM runs"):
            rows = np.frombuffer(saved, _STORED_ROW)
            packed[repo, name] += rows[unchanged[rows["key"]]].tobytes()
    else:
        revision = 0
    for key, repo, id_, name, state, time, sha, branch, fork, pr, runner, named in db.execute(_NEWER, (revision,)):
        trunk = branch in trunk_branches and is_trunk(branch, repo, fork, pr, trunk_branches)
        change = code_of(change_of(None if trunk else pr, sha, id_))
        packed[repo, name] += _pack(time, state, trunk, named, change, code_of(runner), code_of(sha), key)
    tables = ((key, np.frombuffer(rows, _STORED_ROW)) for key, rows in sorted(packed.items()) if rows)
    return {key: rows[np.argsort(rows["key"])] for key, rows in tables}


def save_runs(db: sqlite3.Connection, tables: Tables, revision: int, trunk_branches: Collection[str]) -> None:
    """`tables` are those that `load_runs` gave at this revision."""
    db.execute("DELETE FROM runs")
    db.executemany("INSERT INTO runs VALUES (?, ?, ?)", ((*key, rows.tobytes()) for key, rows in tables.items()))
    set_meta(db, "runs", (revision, sorted(trunk_branches)))


def forget_runs(db: sqlite3.Connection) -> None:
    """For when jobs are dropped, or changed without a new revision."""
    db.execute("DELETE FROM runs")
    set_meta(db, "runs", None)
