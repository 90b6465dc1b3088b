"""Derives a store's fingerprints again from its texts, and keeps its ids and corrections."""

import sqlite3
from collections import Counter, defaultdict

from failsig.inputs.job_failures import fingerprint
from failsig.records import Failure
from failsig.store.corrections import amend, load_corrections
from failsig.store.database import get_meta, set_meta
from failsig.store.fingerprints import Examples
from failsig.store.jobs import packed_numbers
from failsig.store.runs import forget_runs


def derive_fingerprints_again(db: sqlite3.Connection) -> None:
    """After the masks or the stored texts have changed."""
    examples, successors = _derive(db)
    places = db.execute("SELECT id, cluster, signature FROM fingerprints ORDER BY first_seen DESC, id").fetchall()
    db.execute("DELETE FROM fingerprints")
    # The vectors and the rows of runs were made from the old texts.
    set_meta(db, "encoder", None)
    forget_runs(db)
    examples.save(db)
    for old, cluster, signature in places:
        moves = ((cluster, signature, new) for new in successors[old])
        db.executemany("UPDATE fingerprints SET cluster = ?, signature = ? WHERE id = ?", moves)
    for signature, founder in db.execute("SELECT id, founder FROM signatures").fetchall():
        for heir, _ in successors[founder].most_common(1):
            db.execute("UPDATE signatures SET founder = ? WHERE id = ?", (heir, signature))
    for correction in load_corrections(db):
        lists = {key: correction.details[key] for key in ("fingerprints", "covers") if key in correction.details}
        amend(db, correction, **{k: [new for old in v for new in successors[old] or [old]] for k, v in lists.items()})
    # The overrides file may name a fingerprint, and is not ours to rewrite.
    renamed = {old: heirs.most_common(1)[0][0] for old, heirs in successors.items() if heirs and old not in heirs}
    earlier = {old: renamed.get(new, new) for old, new in get_meta(db, "renamed_fingerprints", {}).items()}
    set_meta(db, "renamed_fingerprints", earlier | renamed)


def _derive(db: sqlite3.Connection) -> tuple[Examples, dict[str, Counter[str]]]:
    examples = Examples()
    successors: dict[str, Counter[str]] = defaultdict(Counter)
    derived = []
    query = """SELECT failures.rowid, fingerprint, coalesce(nullif(time, 0), completed_at), text, message, test, tail,
        subject, place FROM failures JOIN jobs ON job = key
        UNION ALL SELECT NULL, id, first_seen, example_text, example_message, example_test, tail_summary, subject, place
        FROM fingerprints WHERE id NOT IN (SELECT fingerprint FROM failures)"""
    for row, old, time, text, message, test, tail, subject, place in db.execute(query):
        failure = Failure(text, message, test, tail=tail, subject=subject, place=place)
        new = fingerprint(failure)
        examples.offer(new, failure, time)
        successors[old][new.id] += 1
        if row:
            derived.append((new.id, packed_numbers(failure), row))
    db.executemany("UPDATE failures SET fingerprint = ?, numbers = ? WHERE rowid = ?", derived)
    return examples, successors
