"""A mask that is added later also cleans what is stored."""

import json
from pathlib import Path

from failsig import Settings, Triage
from failsig.settings import Patterns


def test_a_new_mask_cleans_the_store_the_model_file_and_the_report():
    log = "FAILED tests/test_ws.py::test_ping[leak77] - RuntimeError: the gateway rejected leak77\n"
    jobs = [{"id": n, "name": "unit", "conclusion": "failure", "pr_number": n, "log_tail": log} for n in (1, 2)]
    Path("jobs.jsonl").write_text("\n".join(map(json.dumps, jobs)))

    def holders():
        return [file.name for file in Path("store").rglob("*") if file.is_file() and b"leak77" in file.read_bytes()]

    Triage("store").nightly(["jobs.jsonl"])
    assert len(holders()) > 1
    Triage("store", Settings(patterns=Patterns(mask=("leak77",)))).nightly()
    assert holders() == []
