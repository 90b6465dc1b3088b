"""The example workflows and the Action, run by act against the stand-in for GitHub."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from failsig import Triage
from standin_actions import EXAMPLES, ROOT, Act
from standin_github import TOKEN, sha_of
from standin_server import Answer

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
NIGHTLY, SCORE = "failsig-nightly.yml", "failsig-score.yml"
FLAKE = "FAILED tests/test_sync.py::test_upload - TimeoutError: no reply from the broker after 30 seconds"
BREAKAGE = "FAILED tests/test_shop.py::test_basket - AttributeError: 'Shop' object has no attribute 'basket'"
OWN = "FAILED tests/test_cart.py::test_total - NameError: name 'cart_total' is not defined"
GREEN = {"unit": "success", "sync": "success", "cart": "success", "gpu": "success"}


@pytest.fixture
def act(github, tmp_path):
    if missing := [program for program in ("act", "curl", "jq") if not shutil.which(program)]:
        pytest.skip(f"{missing[0]} is not on PATH")
    return Act(github, tmp_path)


def passed(result):
    assert result.returncode == 0, result.stdout
    assert TOKEN not in result.stdout
    return result.stdout


def failed(result):
    assert result.returncode, result.stdout
    return result.stdout


def test_from_the_first_night_to_a_comment_its_correction_and_the_next_night(github, act):
    (act.trunk / "failsig.toml").write_text('unstable_jobs = ["gpu"]\n')
    github.add_run("ancient", GREEN, age=24 * 25)
    for number in range(1, 13):
        age = 150 - 10 * number
        github.add_run(f"trunk {number}", GREEN, age=age + 1)
        pull = github.add_pull(number, f"pr {number}", base=f"trunk {number}")
        github.add_attempt(github.add_run(f"pr {number}", GREEN | {"sync": FLAKE}, age, pull), {"sync": "success"})
    passed(act.run(NIGHTLY, "workflow_dispatch", {"inputs": {"first-run": "true"}}))
    assert {artifact["name"] for artifact in github.artifacts} == {"failsig-store", "failsig-model", "failsig-report"}

    # Trunk breaks after the nightly run, and a fork's pull request uploads a model of its own.
    trunk = github.add_run("broken", GREEN | {"unit": BREAKAGE}, age=3)
    github.add_artifact("failsig-model", {"model.failsig": b"forged"}, head_repository_id=2)
    pull = github.add_pull(50, "head", base="broken", fork="ann/app", branch="main")
    ci = github.add_run("head", {"unit": BREAKAGE, "sync": FLAKE, "cart": OWN, "gpu": "Error: no device"}, pull=pull)
    passed(act.run(SCORE, "workflow_run", {"workflow_run": ci}, status="gate"))
    [comment] = github.comments
    blocks, *excused = comment["body"].split("#### ")[1:]
    sections = {section.split(",")[0]: section for section in excused}
    assert "cart_total" in blocks and trunk["html_url"] in sections["Excused: BROKEN_TRUNK"]
    assert "test_upload" in sections["Excused: FLAKY"] and "gpu" in sections["Excused: UNSTABLE"]
    assert github.statuses[-1]["state"] == "failure"

    github.permissions["ann"] = "write"
    dispute = github.add_comment(50, re.findall("`(/failsig .*?)`", blocks)[0], {"login": "ann", "type": "User"})
    passed(act.run(NIGHTLY, "issue_comment", {"issue": {"pull_request": {"url": "-"}}, "comment": dispute}))
    [(workflow, dispatch)] = github.dispatched
    assert dispatch == {"ref": "main", "inputs": {"sha": sha_of("head")}}
    passed(act.run(workflow, "workflow_dispatch", dispatch, status="gate"))
    assert github.statuses[-1]["state"] == "success"

    # A job leaves a record, and the token expires during the next night's pull.
    retried = {"text": "test_pay: timeout", "test": "test_pay", "passed_on_retry": True}
    (act.trunk / "failsig-run.jsonl").write_text(json.dumps({"id": "r", "name": "CI / pay", "failures": [retried]}))
    passed(act.run(NIGHTLY, "schedule", command="records"))
    github.fail(f"{trunk['id']}/jobs", Answer(401, {"message": "Bad credentials"}))
    assert "commands failed: pull." in failed(act.run(NIGHTLY, "schedule", **{"history-days": "20"}))
    kept = Triage()
    assert kept.restore("octo/app")
    jobs = list(kept.export())
    assert "CI / pay" in {job.get("name") for job in jobs} and len(kept.corrections()) == 1
    assert sha_of("ancient") not in {job.get("head_sha") for job in jobs}


def test_the_nightly_run_does_not_start_over_when_its_store_has_gone(act):
    assert "no earlier failsig store" in failed(act.run(NIGHTLY, "schedule"))


def test_the_action_explains_bad_usage(act):
    assert "on the default branch" in failed(act.run(NIGHTLY, "workflow_dispatch", branch="topic"))
    assert "must be nightly, publish" in failed(act.run(NIGHTLY, "schedule", command="score"))


def test_a_pull_request_that_starts_no_workflow_gets_its_status_even_before_the_first_night(github, act):
    pull = github.add_pull(1, "head")
    github.add_run("head", {"score": "queued"}, pull=pull, workflow="failsig-score", event="pull_request_target")
    passed(act.run(SCORE, "pull_request_target", {"pull_request": pull}, status="gate"))
    assert [(status["sha"], status["state"]) for status in github.statuses] == [(sha_of("head"), "success")]


def test_records_are_uploaded_only_if_they_hold_a_failure(github, act):
    passed(act.run(NIGHTLY, "schedule", command="records"))
    (act.trunk / "failsig-run.jsonl").write_text('{"id": "r", "name": "CI / pay", "conclusion": "success"}')
    passed(act.run(NIGHTLY, "schedule", command="records"))
    assert github.artifacts == []
    (act.trunk / "failsig-run.jsonl").write_text('{"id": "r", "name": "CI / pay", "failures": [{"text": "timeout"}]}')
    passed(act.run(NIGHTLY, "schedule", command="records"))
    assert [artifact["files"] for artifact in github.artifacts] == [["failsig-run.jsonl"]]


def test_trunks_runs_its_own_and_other_comments_start_nothing(github, act):
    for event in ("push", "schedule", "workflow_run", "pull_request_target"):
        ended = github.add_run("a", GREEN, workflow="failsig score", event=event)
        passed(act.run(SCORE, "workflow_run", {"workflow_run": ended}))
    passed(act.run(NIGHTLY, "issue_comment", {"issue": {"pull_request": {"url": "-"}}, "comment": {"body": "Thanks"}}))
    assert github.requests == []


def test_the_workflows_hold_least_permissions_and_no_script_holds_an_expression():
    writes = {}
    for name in (NIGHTLY, SCORE):
        workflow = yaml.safe_load((EXAMPLES / name).read_text())
        assert workflow["permissions"] == {}
        for key, job in workflow["jobs"].items():
            writes[key] = {scope for scope, access in job["permissions"].items() if access == "write"}
    assert writes == {"nightly": set(), "correct": {"actions", "pull-requests"}, "score": {"pull-requests", "statuses"}}
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_actionlint():
    folder = Path(".github/workflows")
    folder.mkdir(parents=True)
    Path(".git").mkdir()
    # With the action beside them, the examples' inputs are checked against it.
    shutil.copy(ROOT / "action.yml", "action.yml")
    for name in (NIGHTLY, SCORE):
        text = (EXAMPLES / name).read_text()
        (folder / name).write_text(text.replace("your-org/failsig@main", "./"))
    # actionlint reads an action's steps only as those of a workflow.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    steps = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    (folder / "steps.yml").write_text(yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": steps}}))
    result = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
