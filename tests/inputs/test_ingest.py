"""What `ingest` does to a store that holds jobs already."""

import json
from pathlib import Path

import pytest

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


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize(
    ("second", "new"),
    [
        ({"name": "ci / mac"}, 2),
        ({"pr_number": 8}, 2),
        ({"conclusion": "success"}, 2),
        ({"name": "renamed / linux", "conclusion": "timed_out"}, 1),
    ],
)
def test_two_jobs_with_one_id_are_both_kept(second, new, apart):
    first = {"id": 1, "name": "ci / linux", "pr_number": 7, "conclusion": "failure"}
    Path("a.json").write_text(json.dumps(first))
    Path("b.json").write_text(json.dumps(first | second))
    triage = Triage("store")
    ingests = [triage.ingest(files) for files in ([["a.json"], ["b.json"]] if apart else [["a.json", "b.json"]])]
    assert (sum(own.new for own in ingests), len(ingests[-1].warnings)) == (new, new - 1)
    assert triage.ingest(["a.json", "b.json"]).new == 0
