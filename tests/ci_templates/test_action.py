"""The example workflows and the Action, run by act against the stand-in for GitHub."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from failsig import Triage
from standin_actions import EXAMPLES, ROOT, Act
from standin_github import FORK, TOKEN, sha_of
from standin_server import Answer

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
NIGHTLY, SCORE, START = "failsig-nightly.yml", "failsig-score.yml", "failsig-start.yml"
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
    assert "/client" not in passed(act.run(NIGHTLY, "workflow_dispatch", {"inputs": {"first-run": "true"}}))
    assert {artifact["name"] for artifact in github.artifacts} == {"failsig-store", "failsig-model", "failsig-report"}

    # Trunk breaks after the nightly run, and a fork's pull request uploads a model of its own.
    trunk = github.add_run("broken", GREEN | {"unit": BREAKAGE}, age=3)
    github.add_artifact("failsig-model", {"model.failsig": b"forged"}, head_repository=FORK)
    pull = github.add_pull(50, "head", base="broken", fork="ann/app", branch="main")
    ci = github.add_run("head", {"unit": BREAKAGE, "sync": FLAKE, "cart": OWN, "gpu": "Error: no device"}, pull=pull)
    assert "/client\n" in passed(act.run(SCORE, "workflow_run", {"workflow_run": ci}, status="gate", reruns="0"))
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
    passed(act.run(workflow, "workflow_dispatch", dispatch, status="gate", reruns="0"))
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


def triggers(example):
    return yaml.safe_load((EXAMPLES / example).read_text())[True]


def test_a_pull_request_that_starts_no_other_workflow_gets_its_status_even_before_the_first_night(github, act):
    # A public repository starts nothing on pull_request_target.
    assert (
        "pull_request_target" not in triggers(SCORE) and "ready_for_review" in triggers(START)["pull_request"]["types"]
    )
    pull = github.add_pull(1, "head", fork="ann/app")
    started = github.add_run("head", {"start": "success"}, pull=pull, workflow=Path(START).stem)
    passed(act.run(SCORE, "workflow_run", {"workflow_run": started}, status="gate"))
    assert [(status["sha"], status["state"]) for status in github.statuses] == [(sha_of("head"), "success")]


def test_a_run_or_rerun_that_begins_takes_the_status_back_to_pending(github, act):
    assert triggers(SCORE)["workflow_run"]["types"] == ["in_progress", "completed"]
    ci = github.add_run("head", GREEN, pull=github.add_pull(1, "head"))
    github.add_attempt(ci, {"unit": "queued"})
    passed(act.run(SCORE, "workflow_run", {"action": "in_progress", "workflow_run": ci}))
    assert [status["state"] for status in github.statuses] == ["pending"]


def test_as_it_is_copied_it_reruns_an_unsure_job_and_publishes_how_that_ended(github, act):
    def ends_at_once(request):
        answer = github.answer(request)
        github.finish(ci, {"sync": "success"})
        return answer

    ci = github.add_run("head", GREEN | {"sync": "lost"}, pull=github.add_pull(1, "head"))
    github.fail("rerun", ends_at_once)
    passed(act.run(SCORE, "workflow_run", {"workflow_run": ci}, status="gate"))
    assert [status["state"] for status in github.statuses] == ["pending", "success"]


TESTS = """
name: CI
on: pull_request
jobs:
  unit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: your-org/failsig@main
        with: {command: run}
"""
BROKEN_TEST = """
import os

def test_passes():
    assert "pythonLocation" not in os.environ and "FAILSIG_CI_TOKEN" not in os.environ

def test_basket():
    raise AttributeError("'Shop' object has no attribute 'basket'")
"""


def test_one_step_runs_the_tests_with_todays_trunk_and_keeps_their_records(github, act):
    (act.trunk / "ci.yml").write_text(TESTS)
    (act.trunk / "test_shop.py").write_text(BROKEN_TEST)
    command = f"{sys.executable} -m pytest -p no:cacheprovider -k 'basket or passes'"
    pull = github.add_pull(1, "head", base="base")
    ci = github.add_run("head", {"unit": "queued"}, 0, pull)
    assert "1 failed, 1 passed" in failed(act.run("ci.yml", "pull_request", {"pull_request": pull}, run=command, of=ci))
    assert [artifact["files"] for artifact in github.artifacts] == [["failsig-run.jsonl"]]

    trunk = github.add_run("base", {"unit": "failed"}, age=2)
    log = subprocess.run(command, shell=True, cwd=act.trunk, capture_output=True).stdout
    github.log_host.files[f"/{github.job_id(trunk, 'unit')}"] = log
    assert "BROKEN_TRUNK" in passed(act.run("ci.yml", "pull_request", {"pull_request": pull}, run=command, of=ci))


def test_records_are_uploaded_only_if_they_hold_a_failure(github, act):
    passed(act.run(NIGHTLY, "schedule", command="records"))
    (act.trunk / "failsig-run.jsonl").write_text('{"id": "r", "name": "CI / pay", "conclusion": "success"}')
    passed(act.run(NIGHTLY, "schedule", command="records"))
    assert github.artifacts == []
    (act.trunk / "failsig-run.jsonl").write_text('{"id": "r", "name": "CI / pay", "failures": [{"text": "timeout"}]}')
    passed(act.run(NIGHTLY, "schedule", command="records"))
    assert [artifact["files"] for artifact in github.artifacts] == [["failsig-run.jsonl"]]


def test_trunks_runs_its_own_and_other_comments_start_nothing(github, act):
    for event in ("push", "schedule", "workflow_run"):
        ended = github.add_run("a", GREEN, workflow="failsig score", event=event)
        passed(act.run(SCORE, "workflow_run", {"workflow_run": ended}))
    passed(act.run(NIGHTLY, "issue_comment", {"issue": {"pull_request": {"url": "-"}}, "comment": {"body": "Thanks"}}))
    assert github.requests == []


def test_the_workflows_hold_least_permissions_and_no_script_holds_an_expression():
    writes = {}
    for name in (NIGHTLY, SCORE, START):
        workflow = yaml.safe_load((EXAMPLES / name).read_text())
        assert workflow["permissions"] == {}
        for key, job in workflow["jobs"].items():
            writes[key] = {scope for scope, access in job.get("permissions", {}).items() if access == "write"}
    assert writes == {
        "nightly": set(),
        "correct": {"actions", "pull-requests"},
        "score": {"actions", "pull-requests", "statuses"},
        "start": set(),
    }
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_actionlint():
    folder = Path(".github/workflows")
    folder.mkdir(parents=True)
    Path(".git").mkdir()
    # With the action beside them, the examples' inputs are checked against it.
    shutil.copy(ROOT / "action.yml", "action.yml")
    for name in (NIGHTLY, SCORE, START):
        text = (EXAMPLES / name).read_text()
        (folder / name).write_text(text.replace("your-org/failsig@main", "./"))
    # actionlint reads an action's steps only as those of a workflow.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    steps = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    (folder / "steps.yml").write_text(yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": steps}}))
    result = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
