"""Writes a tiny store and model file of today's format, which every later release must open.

python training/make_format_fixtures.py

Run it when a format's number goes up. Once a format is released, its folder in tests/fixtures must not change.
"""

import json
import shutil
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from failsig import Settings, Triage
from failsig.store.model_file.layout import FORMAT
from failsig.store.schema import MIGRATIONS

# The store and the model file share one series of format numbers.
FOLDER = Path(__file__).resolve().parents[1] / "tests" / "fixtures" / f"format-{max(len(MIGRATIONS), FORMAT)}"
START = datetime(2026, 3, 1, tzinfo=UTC)

RACE = "FAILED tests/test_queue.py::test_drains - AssertionError: assert 1 == 0"
RESET = "curl: (56) Recv failure: Connection reset by peer"
NO_HOST = "curl: (6) Could not resolve host: mirror.example.com"
POOL = "FAILED tests/test_orders.py::test_{} - PoolTimeoutError: no free slot in the orders pool"
IMPORT = "ModuleNotFoundError: No module named 'teapot'"
SYNTAX = "src/spout.c:88:12: error: expected ';' before 'return'"
GENERIC = "Process completed with exit code 1."


def job(number: int, line: str = "", pr: int = 0, **more: Any) -> dict[str, Any]:
    """On trunk, if it has no PR."""
    start = START + timedelta(hours=number)
    return {
        "id": number,
        "name": "tests",
        "repo": "example/teapot",
        "conclusion": "failure" if line else "success",
        "time": start.isoformat(),
        "completed_at": (start + timedelta(minutes=9)).isoformat(),
        "head_sha": f"{pr or number:07x}",
        "head_branch": f"pr-{pr}" if pr else "main",
        "pr_number": pr,
        "run_attempt": 1,
        "runnerName": "linux-1",
        "html_url": f"https://ci.example.com/jobs/{number}",
        "authorEmail": f"author-{pr}@example.com",
        "failure_lines": [line] if line else [],
    } | more


def history() -> list[dict[str, Any]]:
    reruns = [
        j for n in range(4) for j in (job(10 + 2 * n, RACE, 110 + n), job(11 + 2 * n, "", 110 + n, run_attempt=2))
    ]
    return [
        job(1, RESET, 101),
        job(2, NO_HOST, 102),
        job(3, POOL.format("buy"), 103),
        job(4, POOL.format("sell"), 104),
        job(5, GENERIC, 105, log_tail=f"cc -c src/spout.c\n{SYNTAX}\n{GENERIC}\n", label="REAL"),
        job(6, GENERIC, 106, id="gitlab/6"),
        *reruns,
        job(20),
        job(21, IMPORT),
    ]


def write_lines(path: Path, records: list[dict[str, Any]]) -> Path:
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def correct(triage: Triage) -> None:
    records = {record["id"]: record for record in triage.export()}
    signature = {number: record["signature"] for number, record in records.items()}
    triage.label(signature[2], "FLAKY", title="The mirror", ticket="https://example.com/issues/1", author="ada")
    triage.merge(signature[1], signature[2], author="ada")
    _, part = triage.split(signature[3], *records[4]["signatures"], author="bao")
    triage.label(part, "REAL", expires="2026-12-31", author="bao")
    triage.label(3, "FLAKY", note="Passed locally", author="bao")
    triage.undo(triage.label(signature[10], "REAL", author="ada").number, author="bao")


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    lines = (NO_HOST, POOL.format("sell"), RACE, IMPORT, GENERIC)
    new_jobs = [job(22 + n, line, 122 + n, base_sha=job(21)["head_sha"]) for n, line in enumerate(lines)]
    with tempfile.TemporaryDirectory() as scratch:
        triage = Triage(scratch, Settings(overrides=str(Path(scratch) / "none.toml")))
        triage.nightly(write_lines(Path(scratch) / "history.jsonl", history()))
        correct(triage)
        model = triage.nightly().trained.model
        scores = triage.score(write_lines(FOLDER / "new-jobs.jsonl", new_jobs), model=model)
        expected = {
            "export": list(triage.export()),
            "corrections": [
                [c.number, str(c.time), c.author, c.kind, c.subject, c.undone_by] for c in triage.corrections()
            ],
            "scores": [[scored.job.id, scored.verdict, scored.signature] for scored in scores.jobs],
        }
        (FOLDER / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
        for name in ("store.sqlite", model.name):
            shutil.copyfile(Path(scratch) / name, FOLDER / name)


if __name__ == "__main__":
    main()
