"""The example workflows and the action, from pull to comment."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from standin_github import TOKEN, GitHubStandIn, job_log, sha_of
from standin_runner import ACTION, ROOT, Runner, workflow
from standin_server import Answer, StandIn

NIGHTLY, SCORE = "failsig-nightly.yml", "failsig-score.yml"
FLAKE = "FAILED tests/test_sync.py::test_upload - TimeoutError: no reply from the broker after 30 seconds"
BREAKAGE = "ImportError: cannot import name 'Basket' from 'shop.models'"
OWN = "NameError: name 'cart_total' is not defined"
GREEN = {"unit": "success", "sync": "success", "lint": "success", "gpu": "success"}


@pytest.fixture
def github():
    with GitHubStandIn() as server:
        yield server


@pytest.fixture
def curl_and_jq():
    if not (shutil.which("curl") and shutil.which("jq")):
        pytest.skip("curl and jq are not both on PATH")


@pytest.fixture
def runner(github, tmp_path, curl_and_jq):
    return Runner(github, tmp_path)


def passed(result):
    assert result.passed, result.log
    assert TOKEN not in result.log
    return result


def test_from_the_first_night_to_a_comment_and_back(github, runner):
    (runner.trunk / "failsig.toml").write_text('unstable_jobs = ["gpu"]\n')
    for number in range(1, 13):
        age = 150 - 10 * number
        github.add_run(f"trunk {number}", GREEN, age=age + 1)
        pull = github.add_pull(number, f"pr {number}", base=f"trunk {number}")
        github.add_attempt(github.add_run(f"pr {number}", GREEN | {"sync": FLAKE}, age, pull), {"sync": "success"})
    night = passed(runner.run(NIGHTLY, "workflow_dispatch", {"first-run": True}))
    assert "test_upload" in night.summary
    assert (runner.artifact("failsig-report") / "report.html").is_file()

    # Trunk breaks after the nightly run, and a fork's pull request uploads a model of its own.
    trunk = github.add_run("broken", GREEN | {"unit": BREAKAGE}, age=3)
    runner.add_artifact("failsig-model", 999, head_repository_id=2)
    pull = github.add_pull(50, "head", base="broken", fork="ann/app", branch="main")
    ci = github.add_run("head", {"unit": BREAKAGE, "sync": FLAKE, "lint": OWN, "gpu": "Error: no device"}, pull=pull)
    score = passed(runner.run(SCORE, "workflow_run", workflow_run=ci, reruns=1))
    [comment] = github.comments
    sections = {section.split(",")[0]: section for section in comment["body"].split("#### ")[1:]}
    assert OWN in next(iter(sections.values())) and "1 of 4 failed jobs blocks" in comment["body"]
    assert BREAKAGE in sections["Excused: BROKEN_TRUNK"] and trunk["html_url"] in sections["Excused: BROKEN_TRUNK"]
    assert "test_upload" in sections["Excused: FLAKY"] and "gpu" in sections["Excused: UNSTABLE"]
    assert (score.outputs["blocking"], github.statuses[-1]["state"]) == ("true", "pending")
    assert github.jobs[ci["id"]][1]["id"] in json.loads(score.outputs["rerun-job-ids"])

    github.finish(ci, {"sync": "success"})
    passed(runner.run(SCORE, "workflow_dispatch", {"sha": sha_of("head")}, status="gate"))
    assert (len(github.comments), github.statuses[-1]["state"]) == (1, "failure")
    assert "test_upload" not in comment["body"]

    github.requests.clear()
    passed(runner.run(NIGHTLY, "schedule"))
    assert len(github.asked("/jobs$")) == 2


def test_the_nightly_run_fails_when_its_store_has_gone(github, runner):
    runner.add_artifact("failsig-store", 901)
    github.artifacts[0]["expired"] = True
    runner.add_artifact("failsig-store", 902, head_repository_id=2)
    runner.add_artifact("failsig-store", 903, branch="topic")
    result = runner.run(NIGHTLY, "schedule")
    assert not result.passed and "No earlier failsig store" in result.log


def test_the_nightly_run_fails_when_its_store_is_empty(runner, tmp_path):
    runner.add_artifact("failsig-store", 901)
    (tmp_path / "artifacts/901/failsig-store").mkdir(parents=True)
    result = runner.run(NIGHTLY, "workflow_dispatch", {"first-run": True})
    assert not result.passed and "holds no store" in result.log


def test_the_action_explains_bad_usage(runner):
    assert "on the default branch" in runner.run(NIGHTLY, "workflow_dispatch", {"first-run": True}, ref="topic").log
    assert "must be nightly or publish" in runner.run(NIGHTLY, "schedule", command="score").log


def test_scoring_works_before_the_first_night(github, runner):
    ci = github.add_run("head", {"lint": OWN}, pull=github.add_pull(1, "head"))
    assert OWN in passed(runner.run(SCORE, "workflow_run", workflow_run=ci)).summary
    assert OWN in github.comments[0]["body"]


@pytest.mark.parametrize("event", ["push", "schedule", "workflow_run"])
def test_trunks_runs_and_its_own_are_not_scored(github, runner, event):
    assert runner.run(SCORE, "workflow_run", workflow_run=github.add_run("a", GREEN, event=event)) is None


def test_the_gitlab_recipe(curl_and_jq, tmp_path):
    [recipe] = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)
    recipe = yaml.safe_load(recipe.replace("/var/lib/failsig", str(tmp_path / "store")).replace("--require-store", ""))
    on_trunk = {
        "id": 5,
        "name": "test",
        "stage": "test",
        "status": "failed",
        "ref": "main",
        "started_at": "2026-03-01T10:00:00Z",
        "pipeline": {"id": 1, "sha": "base"},
        "web_url": "https://gitlab.example/octo/app/-/jobs/5",
    }
    Path("test.log").write_bytes(job_log(BREAKAGE))
    with StandIn() as gitlab:
        gitlab.fail("jobs$", Answer(200, [on_trunk]))
        gitlab.files = {"/projects/1/jobs": b"[]", "/projects/1/jobs/5/trace": job_log(BREAKAGE)}
        environment = os.environ | recipe["failsig-nightly"]["variables"]
        environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"
        environment |= {"GITLAB_CI": "true", "CI_API_V4_URL": gitlab.url, "CI_PROJECT_ID": "1", "CI_JOB_NAME": "test"}
        environment |= {"CI_PROJECT_PATH": "octo/app", "CI_JOB_STATUS": "failed", "CI_MERGE_REQUEST_IID": "3"}
        environment |= {"CI_COMMIT_SHA": "head", "CI_MERGE_REQUEST_DIFF_BASE_SHA": "base"}
        script = "\n".join(recipe["failsig-nightly"]["script"] + recipe["test"]["after_script"])
        result = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script], env=environment, capture_output=True, text=True
        )
    assert result.returncode == 0, result.stderr
    assert "BROKEN_TRUNK  excused, 1 job" in result.stdout


def test_the_workflows_hold_least_permissions_and_no_script_holds_an_expression():
    writes = {}
    for name in (NIGHTLY, SCORE):
        assert workflow(name)["permissions"] == {}
        [job] = workflow(name)["jobs"].values()
        writes[name] = {scope for scope, access in job["permissions"].items() if access == "write"}
    assert writes == {NIGHTLY: set(), SCORE: {"pull-requests", "statuses"}}
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_actionlint():
    folder = Path(".github/workflows")
    folder.mkdir(parents=True)
    Path(".git").mkdir()
    # With the action beside them, the examples' inputs are checked against it.
    shutil.copy(ROOT / "action.yml", "action.yml")
    for name in (NIGHTLY, SCORE):
        text = (ROOT / "examples/workflows" / name).read_text()
        (folder / name).write_text(text.replace("your-org/failsig@main", "./"))
    # actionlint reads an action's steps only as those of a workflow.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    steps = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    (folder / "steps.yml").write_text(yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": steps}}))
    result = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
