import pytest

from failsig import Job, Settings
from failsig.pipeline.run_history import run_history
from failsig.providers.rest import MARKER
from remote_commands import run
from standin_github import sha_of
from standin_server import Answer

OWN = "NameError: name 'cart_total' is not defined"
TRUNKS = "FAILED tests/test_shop.py::test_basket - AttributeError: 'Shop' object has no attribute 'basket'"
OUTAGE = "FAILED tests/test_pay.py::test_card - ConnectionError: Could not resolve host: pay.example.com"
LOST = "runner_system_failure"


@pytest.fixture
def merge_request(gitlab):
    return gitlab.add_merge_request(7, "head", base="base")


def publish(*options, commit="head"):
    outcome = run("publish", "octo/app", "--provider", "gitlab", "--sha", sha_of(commit), "--status", "gate", *options)
    assert outcome.status == 0, outcome.said
    return outcome


def states(gitlab):
    return [status["state"] for status in gitlab.statuses]


def test_one_note_and_one_status_follow_the_pipeline(gitlab, merge_request):
    gitlab.notes.append({"id": 1, "on": "merge_requests", "iid": 7, "author": {"id": 99}, "body": MARKER})
    gitlab.add_pipeline("base", {"test": TRUNKS}, age=5)
    pipeline = gitlab.add_pipeline("head", {"test": TRUNKS, "lint": "running"}, merge_request=merge_request)
    publish()
    publish()
    gitlab.add_jobs(pipeline, {"lint": OWN})
    publish()
    assert (states(gitlab), gitlab.statuses[0]["pipeline_id"]) == (["pending", "failed"], pipeline["id"])
    planted, note = (note["body"] for note in gitlab.notes)
    assert planted == MARKER and "1 of 2 failed jobs blocks" in note and "Excused: BROKEN_TRUNK" in note
    assert "FAILSIG_CORRECTION" in note


def test_it_waits_neither_for_itself_nor_for_jobs_that_may_fail(gitlab, merge_request, monkeypatch):
    monkeypatch.setenv("CI_JOB_NAME", "failsig")
    outcomes = {"test": "success", "failsig": "running", "deploy": "manual", "preview": OWN}
    gitlab.add_pipeline("head", outcomes, merge_request=merge_request, may_fail=["deploy", "preview"])
    publish()
    assert states(gitlab) == ["success"]


def test_an_outage_on_other_merge_requests_excuses_its_fault(gitlab, merge_request):
    for number in range(10, 14):
        other = gitlab.add_merge_request(number, f"mr {number}", base=f"base {number}")
        gitlab.add_pipeline(f"mr {number}", {"test": OUTAGE}, 2, other)
    gitlab.add_pipeline("head", {"test": OUTAGE}, merge_request=merge_request)
    publish()
    assert states(gitlab) == ["success"]


def test_an_excused_job_blocks_if_a_later_stage_was_skipped(gitlab, merge_request):
    gitlab.add_pipeline("base", {"test": TRUNKS}, age=5)
    gitlab.add_pipeline("head", {"test": TRUNKS, "e2e": "skipped"}, merge_request=merge_request)
    publish()
    assert states(gitlab) == ["failed"] and "e2e was skipped" in gitlab.notes[0]["body"]


@pytest.mark.parametrize(("status", "expected"), [("failed", "failed"), ("skipped", "pending")])
def test_a_pipeline_without_jobs_does_not_pass(gitlab, merge_request, status, expected):
    gitlab.add_pipeline("head", {}, merge_request=merge_request, status=status)
    publish()
    assert states(gitlab) == [expected]


@pytest.mark.parametrize(("retried", "expected"), [("success", "success"), (LOST, "failed")])
def test_a_job_is_retried_once_and_waited_for(gitlab, merge_request, retried, expected):
    gitlab.add_pipeline("head", {"test": LOST}, merge_request=merge_request)
    gitlab.on_retry = retried
    publish("--reruns", 5, "--wait", 1)
    assert (states(gitlab), len(gitlab.asked("retry"))) == (["pending", expected], 1)


def test_retries_stay_within_the_budget_which_those_of_people_use_too(gitlab, merge_request):
    pipeline = gitlab.add_pipeline("head", dict.fromkeys("abcd", LOST), merge_request=merge_request)
    gitlab.add_jobs(pipeline, {"a": "success"})
    publish("--reruns", 3)
    assert len(gitlab.asked("retry")) == 2


def test_a_refused_retry_is_said_in_the_note(gitlab, merge_request):
    gitlab.add_pipeline("head", {"test": LOST}, merge_request=merge_request)
    gitlab.fail("retry", Answer(403, {"message": "403 Forbidden"}))
    publish("--reruns", 1)
    assert states(gitlab) == ["failed"] and "A retry did not start" in gitlab.notes[0]["body"]


def test_only_the_head_or_its_merged_result_gets_a_note(gitlab, merge_request):
    gitlab.add_pipeline("old", {"test": OWN}, merge_request=merge_request)
    publish(commit="old")
    assert gitlab.notes == []
    merge_request["head_pipeline"] = gitlab.add_pipeline("merged", {"test": OWN}, ref="refs/merge-requests/7/merge")
    publish(commit="merged")
    assert OWN in gitlab.notes[0]["body"]


def test_a_status_that_meets_another_update_is_tried_again(gitlab, merge_request):
    gitlab.add_pipeline("head", {"test": OWN}, merge_request=merge_request)
    gitlab.fail("statuses", Answer(409, {"message": "Another update to this commit status is in progress"}))
    publish()
    assert states(gitlab) == ["failed"]


def test_a_refused_status_does_not_cost_the_note(gitlab, merge_request):
    gitlab.add_pipeline("head", {"test": OWN}, merge_request=merge_request)
    gitlab.fail("statuses", Answer(403, {"message": "403 Forbidden"}))
    assert run("publish", "octo/app", "--provider", "gitlab", "--sha", sha_of("head")).status == 3
    assert OWN in gitlab.notes[0]["body"]


def test_run_fetches_what_trunk_has_at_the_base(gitlab, merge_request, monkeypatch):
    gitlab.add_pipeline("base", {"test": TRUNKS}, age=5)
    gitlab.add_pipeline("head", {"test": "running"}, merge_request=merge_request)
    monkeypatch.setenv("FAILSIG_HISTORY", "gitlab")
    own = Job(1, "test", repo="octo/app", pr_number=7, head_sha=sha_of("head"), base_sha=sha_of("base"))
    with run_history(Settings()) as history:
        model, newer = history.of(own)
    assert (model, [(job.head_sha, job.failed) for job in newer]) == (None, [(sha_of("base"), True)])
