"""The records that `failsig run` leaves as artifacts, which the code under test could have written."""

import json
from datetime import UTC, datetime

import pytest

from failsig import Triage
from remote_commands import run
from standin_github import sha_of

CLAIMS = {"head_branch": "main", "head_sha": "forged", "label": "FLAKY", "time": "2100-01-01T00:00:00Z"}
FILES = {"run.jsonl": json.dumps({"id": "r", "name": "CI / pay", "failures": [{"text": "timeout"}]} | CLAIMS)}


def pull():
    return run("pull", "github", "octo/app", "--run-records", "--output", "-")


def test_where_a_record_ran_is_taken_from_github(github):
    release = github.add_pull(7, "a", branch="main")
    github.add_artifact("failsig-run-1", FILES, github.add_run("a", {}, pull=release))
    [job] = pull().records
    assert (job["head_sha"], job["pr_number"], job["repo"], job.get("label")) == (sha_of("a"), 7, "octo/app", None)
    assert datetime.fromisoformat(job["time"]) <= datetime.now(UTC)


@pytest.mark.parametrize("event", ["workflow_run", "issue_comment", "workflow_dispatch"])
def test_a_run_that_may_have_tested_a_fork_is_not_filed_as_trunks(github, event):
    github.add_artifact("failsig-run-1", FILES, github.add_run("tip", {}, event=event))
    outcome = pull()
    assert outcome.records == [] and f"a run on {event}" in outcome.said


def test_an_artifact_that_is_listed_out_of_order_is_not_missed(github):
    def collected():
        Triage().pull("github", "octo/app", run_records=True)
        return len(list(Triage().export()))

    github.add_artifact("failsig-run-1", FILES, github.add_run("a", {}), age=5)
    assert collected() == 1
    github.add_artifact("failsig-run-2", FILES, github.add_run("b", {}), age=4.5)
    github.add_artifact("coverage", {}, age=5.5)
    assert collected() == 2
