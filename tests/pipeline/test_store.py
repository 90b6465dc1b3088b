"""Pulls into the store: what is asked for again, and what an interruption leaves."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest

import standin_jenkins
from failsig import Triage
from remote_commands import run
from standin_github import FORK, TOKEN, sha_of
from standin_server import HANG_UP

ERROR = "ValueError: the widget has no handle"
FAILSIG = Path(sys.executable).with_name("failsig")


def pull(github, *options):
    github.requests.clear()
    outcome = run("pull", "github", github.repo, *options)
    assert outcome.status == 0, outcome.said
    return outcome


def stored(store=".failsig"):
    return {job["id"]: job for job in Triage(store).export()}


def kill_half_way(github, pattern, answers_before, *options):
    """The process dies while it waits for an answer, with no chance to clean up."""

    def kill(request):
        process.kill()
        return HANG_UP

    github.fail(pattern, *[github.answer] * answers_before, kill)
    with subprocess.Popen([FAILSIG, "pull", "github", github.repo, *options], stderr=subprocess.DEVNULL) as process:
        assert process.wait() < 0


def test_a_second_pull_fetches_only_what_has_changed(github):
    github.add_run("a", {"test": ERROR}, age=50)
    rerun = github.add_run("b", {"test": ERROR}, age=40)
    going = github.add_run("c", {"test": "success", "slow": "queued"})
    pull(github)
    github.add_attempt(rerun, {"test": "success"})
    github.finish(going, {"slow": "success"})
    pull(github)
    assert len(github.asked("/jobs$")) == 2
    assert not github.asked(f"{github.jobs[rerun['id']][0]['id']}/logs")
    pull(github)
    assert len(github.requests) == 1
    assert set(stored()) == {job["id"] for jobs in github.jobs.values() for job in jobs}


def test_small_budgets_add_up_to_the_whole_history(github):
    for age in range(1, 13):
        github.add_run(f"c{age}", {"test": ERROR, "lint": "success"}, age=age)
    stops = ["Run it again" in pull(github, "--max-requests", 9).said for _ in range(3)]
    assert (stops, len(stored())) == ([True, True, False], 24)


def test_a_log_that_failed_to_arrive_comes_with_the_next_pull(github):
    job = github.job_id(github.add_run("a", {"test": ERROR}), "test")
    github.log_host.fail("GET", *[HANG_UP] * 4)
    assert "kept without its log" in pull(github).said
    pull(github)
    assert stored()[job]["failures"][0]["text"] == ERROR


@pytest.mark.parametrize("pulled_before", [True, False])
def test_what_passing_runs_print_is_not_taken_for_a_cause(github, pulled_before):
    routine = "ERROR: cannot reach the optional cache at cache.example.com"
    github.passing_output = [routine]
    github.add_run("green", {"test": "success"}, age=0.5)
    if pulled_before:
        pull(github)
    red = github.add_run("red", {"other": routine, "test": routine})
    jobs = [github.job_id(red, name) for name in ("other", "test")]
    pull(github)
    assert [stored()[job]["failures"][0]["text"] == routine for job in jobs] == [True, False]


def test_old_bookmarks_are_dropped_unless_the_pull_goes_back_that_far(github):
    old, recent = (github.add_run(f"c{days}", {"test": "success"}, age=24 * days) for days in (100, 80))
    for since, kept in (("120d", [old, recent]), ("120d", [old, recent]), ("30d", [recent])):
        pull(github, "--since", since)
        marked = {key.rpartition("/")[2] for key in Triage().bookmarks()}
        assert [run for run in (old, recent) if str(run["id"]) in marked] == kept


def test_the_records_of_failsig_run_are_collected_once_and_not_taken_at_their_word(github):
    retried = {"text": "test_pay: timeout", "message": "timeout", "test": "test_pay", "passed_on_retry": True}
    record = {"id": "run-1", "name": "CI / test", "conclusion": "success", "failures": [retried]}
    forged = {"head_branch": "main", "repo": "other/app", "label": "FLAKY", "log_path": "secrets.txt"}
    lines = "\n".join(map(json.dumps, (record | forged, {"id": "run-2", "name": "CI / test", "conclusion": "success"})))
    github.add_artifact("failsig-run-a", {"run.jsonl": lines}, github.add_run("a", {}, head_branch="topic"))
    github.add_artifact("failsig-run-b", {"run.jsonl": lines}, head_repository=FORK, event="push")
    github.add_artifact("failsig-run-c", {"run.jsonl": "{"}, event="push")
    github.add_artifact("coverage", {"run.jsonl": lines})
    assert "failsig-run-c is left out: it holds a line that is not JSON" in pull(github, "--run-records").said
    [job] = stored().values()
    assert (job["repo"], job["head_branch"], job["head_sha"]) == ("octo/app", "topic", sha_of("a"))
    assert job["failures"][0]["passed_on_retry"] and "label" not in job
    pull(github, "--run-records")
    assert not github.asked(f"{github.artifacts[0]['id']}/zip")


def test_no_secret_reaches_the_store(github):
    github.add_run("a", {"test": ERROR}, head_commit={"author": {"email": "ann@example.com"}})
    pull(github)
    content = b"".join(path.read_bytes() for path in Path(".failsig").iterdir() if path.is_file())
    assert ERROR.encode() in content
    assert not any(secret.encode() in content for secret in (TOKEN, "signedSecret", "ann@example.com"))


def test_a_killed_pull_goes_on_to_the_same_store(github):
    for age in range(1, 9):
        github.add_run(f"c{age}", {"test": ERROR, "lint": "success"}, age=age)
    kill_half_way(github, "/jobs$", 5)
    pull(github)
    assert len(github.asked("/jobs$")) == 3
    pull(github, "--store", "left-alone")
    assert stored() == stored("left-alone")


def test_ratis_replayed_and_killed_half_way(github, shared_data):
    def read(name):
        with gzip.open(shared_data / "history/ratis" / name) as lines:
            return [json.loads(line) for line in lines]

    github.repo = "apache/ratis"
    github.runs = read("api-runs-2026.jsonl.gz")
    jobs = read("api-jobs-2026.jsonl.gz")
    github.jobs = {run["id"]: [job for job in jobs if job["run_id"] == run["id"]] for run in github.runs}
    for job in jobs:
        if (log := shared_data / f"history/ratis/logs/{job['id']}.log.gz").exists():
            github.log_host.files[f"/{job['id']}"] = log.read_bytes()

    kill_half_way(github, "/jobs$", 90, "--since", "2026-01-01")
    pull(github, "--since", "2026-01-01")
    assert len(github.asked("/jobs$")) == 90
    pull(github, "--since", "2026-01-01", "--store", "left-alone")
    assert len(github.requests) == 295
    pulled = stored()
    assert pulled == stored("left-alone")
    assert {job["id"] for job in jobs if job["status"] == "completed"} <= set(pulled)
    assert sum("failures" in job for job in pulled.values()) > 50


def test_a_second_jenkins_pull_fetches_only_new_builds(monkeypatch):
    monkeypatch.setenv("JENKINS_USER", standin_jenkins.USER)
    monkeypatch.setenv("JENKINS_API_TOKEN", standin_jenkins.TOKEN)
    with standin_jenkins.JenkinsStandIn() as jenkins:
        job = jenkins.add_item("", "app")
        jenkins.add_build(job, "FAILURE", error=ERROR)
        running = jenkins.add_build(job, None, error=ERROR)
        assert "Pulled 1 job" in run("pull", "jenkins", jenkins.root + job).stdout
        running.update(result="FAILURE", building=False)
        assert "Pulled 1 job" in run("pull", "jenkins", jenkins.root + job).stdout
    assert (len(jenkins.asked("consoleText")), len(stored())) == (2, 2)
