"""What a CI job does with the service: its token, and `failsig run` with $FAILSIG_HISTORY."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest

import report_history as made
from failsig import InputError, Triage
from failsig.service.access import Access
from standin_server import Answer, StandIn, zipped

TOKEN, CI_TOKEN = "a-token-for-these-tests", "a-token-for-their-ci-jobs"
FAILSIG = str(Path(sys.executable).with_name("failsig"))
# It fails the first time that it runs in a job, and notes each run.
FLAKY_TEST = """
import os
from pathlib import Path

def test_upload():
    assert "FAILSIG_CI_TOKEN" not in os.environ
    runs = Path(os.environ["RUNS"])
    first = not runs.exists()
    with runs.open("a") as file:
        file.write(".")
    if first:
        raise TimeoutError("no reply from the broker after 30 seconds")
"""


@pytest.fixture
def service(tmp_path):
    variables = {"FAILSIG_TOKEN": TOKEN, "FAILSIG_CI_TOKEN": CI_TOKEN}
    command = [FAILSIG, "serve", "--port", "0", "--store", str(tmp_path / "store")]
    with subprocess.Popen(command, env=os.environ | variables, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield next(line for line in process.stderr if line.startswith("Serving")).split()[-1]
        finally:
            process.terminate()


def client_of(address, token):
    return httpx.Client(base_url=address, headers={"Authorization": f"Bearer {token}"}, trust_env=False)


def git(*words):
    subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *words], check=True)


@pytest.fixture
def run_job(tmp_path):
    Path("origin").mkdir()
    Path("origin/test_sync.py").write_text(FLAKY_TEST)
    for words in ("init -q -b main", "add .", "commit -qm first"):
        git("-C", "origin", *words.split())

    def run(number, history, token=CI_TOKEN):
        """A PR's job, in a clone of its own. Returns what it said, its status, and how often the test ran."""
        clone, runs = f"clone-{number}", tmp_path / f"runs-{number}"
        git("clone", "-q", "origin", clone)
        Path(clone, f"notes-{number}.md").write_text("Notes")
        for words in (f"checkout -qb topic-{number}", "add .", "commit -qm notes"):
            git("-C", clone, *words.split())
        variables = {"FAILSIG_HISTORY": history, "FAILSIG_CI_TOKEN": token, "RUNS": str(runs)}
        result = subprocess.run(
            [FAILSIG, "run", "--repo", "octo/app", "--pr", str(number), "--", sys.executable, "-m", "pytest", "-q"],
            cwd=clone,
            env=os.environ | variables | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            capture_output=True,
            text=True,
        )
        return result.stderr, result.returncode, len(runs.read_text())

    return run


def test_a_flake_in_one_jobs_run_makes_the_next_jobs_cheaper(service, run_job):
    (_, first_status, first_runs), (said, status, runs) = run_job(1, service), run_job(2, service)
    assert (first_status, status) == (0, 0), said
    assert runs < first_runs
    assert {job["pr_number"] for job in Triage("store").export()} == {1, 2}


@pytest.mark.parametrize(
    "answer", [Answer(503), Answer(200, b"<html>"), Answer(200, zipped({"model.failsig": "torn"}))]
)
def test_a_run_goes_on_without_a_history_that_it_cannot_get(run_job, answer):
    with StandIn() as server:
        server.files["/v1/history"] = answer
        said, status, _ = run_job(1, server.url)
    assert status == 0 and "goes on without it" in said and "records could not be sent" in said
    assert CI_TOKEN not in said


def test_a_run_that_passes_fetches_nothing(monkeypatch):
    with StandIn() as server:
        monkeypatch.setenv("FAILSIG_HISTORY", server.url)
        assert Triage().run([sys.executable, "-c", ""]).status == 0
    assert [(request.method, request.path) for request in server.requests] == [("POST", "/v1/jobs")]
    assert os.environ["FAILSIG_HISTORY"] == server.url


def test_the_history_holds_a_correction_that_was_made_since_the_night(tmp_path):
    shop = made.trained_shop(tmp_path / "store")
    job = made.record(9000, 41, pr=9000, conclusion="failure", failure_lines=[made.NEW])
    Path("job.jsonl").write_text(json.dumps(job))
    with made.serving(shop) as address:
        shop.label(made.signature_of(shop, made.NEW).id, "UNSTABLE")
        Path("history.zip").write_bytes(httpx.get(f"{address}v1/history?job=unit", trust_env=False).content)
    subprocess.run([sys.executable, "-m", "zipfile", "-e", "history.zip", "."], check=True)
    assert Triage().score("job.jsonl", model="model.failsig").jobs[0].verdict == "UNSTABLE"


def test_the_token_for_ci_jobs_scores_and_adds_jobs_and_does_nothing_else(service):
    failed = {"name": "unit", "repo": "octo/app", "conclusion": "failure", "failure_lines": ["KeyError: 'scone'"]}
    trunks = failed | {"id": 1, "head_branch": "main", "head_sha": "base", "time": datetime.now(UTC).isoformat()}
    change = failed | {"id": 2, "pr_number": 7, "head_sha": "head", "base_sha": "base", "head_branch": "topic"}
    with client_of(service, CI_TOKEN) as job, client_of(service, TOKEN) as reviewer:
        for path in ("signatures/any/label", "signatures/any/merge", "quarantine/add", "corrections/1/undo"):
            assert job.post(f"/v1/{path}", json={"verdict": "FLAKY"}).status_code == 403
        assert job.get("/").status_code == 403

        job.post("/v1/jobs", json=trunks | {"label": "FLAKY", "completed_at": "2100-01-01"}).raise_for_status()
        [stored] = Triage("store").export()
        assert stored["id"] != 1 and "label" not in stored and stored["completed_at"] < "2100"
        assert job.post("/v1/score", json=change).json()["blocking"]
        reviewer.post("/v1/jobs", json=trunks).raise_for_status()
        assert job.post("/v1/score", json=change).json()["jobs"][0]["verdict"] == "BROKEN_TRUNK"


@pytest.mark.parametrize("token", ["", CI_TOKEN])
def test_the_token_for_ci_jobs_needs_another_beside_it(token):
    with pytest.raises(InputError, match="limits nothing"):
        Access(token, ci_token=CI_TOKEN)
