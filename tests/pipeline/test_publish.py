"""`publish` with no model of the user's own. A log that names no cause is UNSURE, so it blocks and earns a rerun."""

import re

import pytest

from failsig import Triage
from failsig.providers.rest import MARKER
from remote_commands import run
from standin_github import TOKEN, sha_of
from standin_server import HANG_UP, Answer

OWN = "NameError: name 'cart_total' is not defined"
TRUNKS = "FAILED tests/test_shop.py::test_basket - AttributeError: 'Shop' object has no attribute 'basket'"
OUTAGE = "FAILED tests/test_pay.py::test_card - ConnectionError: Could not resolve host: pay.example.com"
NO_CAUSE = "Running the tests"


@pytest.fixture
def pull(github):
    return github.add_pull(7, "head", base="base", fork="ann/app", branch="main")


def publish(*options, commit="head"):
    outcome = run("publish", "octo/app", "--sha", sha_of(commit), *options)
    assert outcome.status == 0, outcome.said
    return outcome


def state(github):
    return github.statuses[-1]["state"]


def queued(github, run):
    return sorted(job["name"] for job in github.jobs[run["id"]] if job["status"] == "queued")


def test_one_comment_and_one_status_follow_all_workflows_of_the_commit(github, pull):
    github.add_run("head", {"test": OWN}, pull=pull)
    docs = github.add_run("head", {"build": "queued"}, pull=pull, workflow="Docs")
    publish("--status", "gate")
    assert state(github) == "pending"
    assert "waiting for [`Docs`]" in github.comments[0]["body"]

    github.finish(docs, {"build": OWN})
    publish("--status", "gate")
    [comment] = github.comments
    assert (comment["number"], state(github)) == (7, "failure")
    assert "2 of 2 failed jobs block: 1 problem" in comment["body"] and "waiting" not in comment["body"]
    assert {(status["context"], status["sha"]) for status in github.statuses} == {("failsig", sha_of("head"))}


def test_it_is_advisory_and_reruns_nothing_by_default(github, pull):
    run = github.add_run("head", {"test": NO_CAUSE}, pull=pull)
    publish()
    assert (state(github), queued(github, run)) == ("success", [])
    assert github.statuses[0]["description"] == "Advisory. 1 of 1 failed job blocks: 1 problem"


def test_a_green_pull_request_gets_no_comment_but_an_old_one_is_updated(github, pull):
    github.add_run("head", {"test": "success"}, pull=pull, age=3)
    publish("--status", "gate")
    assert (state(github), github.comments) == ("success", [])
    reopened = github.add_run("head", {"test": OWN}, pull=pull)
    publish("--status", "gate")
    assert state(github) == "failure"
    github.add_attempt(reopened, {"test": "success"})
    publish("--status", "gate")
    assert state(github) == "success" and "No failed jobs" in github.comments[0]["body"]


def test_a_job_that_was_not_rerun_still_blocks(github, pull):
    github.add_attempt(github.add_run("head", {"test": OWN, "lint": OWN}, pull=pull), {"lint": "success"})
    assert "1 of 1 failed job blocks" in publish().stdout


def test_a_pass_in_the_pushs_run_does_not_hide_a_failure_in_the_pull_requests(github):
    pull = github.add_pull(7, "head")
    github.add_run("head", {"test": OWN}, pull=pull, age=2)
    github.add_attempt(github.add_run("head", {"test": OWN}, pull=pull, event="push"), {"test": "success"})
    publish("--status", "gate")
    assert state(github) == "failure"


def test_a_skipped_run_does_not_hide_an_earlier_failure(github, pull):
    github.add_run("head", {"test": OWN}, pull=pull, age=2)
    github.add_run("head", {"test": "skipped"}, pull=pull, conclusion="skipped")
    publish("--status", "gate")
    assert state(github) == "failure"


@pytest.mark.parametrize(
    ("conclusion", "expected"),
    [("startup_failure", "failure"), ("cancelled", "failure"), ("action_required", "pending")],
)
def test_a_run_without_jobs_does_not_pass_the_gate(github, pull, conclusion, expected):
    github.add_run("head", {}, pull=pull, conclusion=conclusion)
    publish("--status", "gate")
    assert state(github) == expected


def test_trunk_excuses_a_job_but_a_forks_main_does_not(github, pull):
    github.add_run("base", {"test": TRUNKS}, age=200)
    github.add_run("other", {"lint": OWN}, age=3, pull=github.add_pull(8, "other", fork="bob/app", branch="main"))
    unrelated = github.add_run("base", {"build": OWN}, age=3, workflow="Docs")
    github.add_run("head", {"test": TRUNKS, "lint": OWN}, pull=pull)
    publish()
    body = github.comments[0]["body"]
    assert "1 of 2 failed jobs blocks" in body and "Excused: BROKEN_TRUNK" in body
    assert not github.asked(f"runs/{unrelated['id']}/jobs")


def test_a_run_that_a_comment_started_is_not_trunks_whatever_commit_it_names(github, pull):
    github.add_run("base", {"test": TRUNKS}, age=5, event="issue_comment")
    github.add_run("head", {"test": TRUNKS}, pull=pull)
    assert "BROKEN_TRUNK" not in publish().stdout and len(github.asked("/jobs$")) == 1


def test_a_red_pull_request_costs_few_requests_however_busy_trunk_is(github, pull):
    for number in range(30):
        github.add_run(f"trunk {number}", {"test": TRUNKS if number % 3 else "success"}, age=2 + number / 10)
    github.add_run("base", {"test": "success"}, age=9)
    for workflow in ("Docs", "Lint", "Web"):
        github.add_run("head", {"check": "success"}, pull=pull, workflow=workflow)
    github.add_run("head", {"test": OWN}, pull=pull)
    publish()
    assert len(github.requests) == 9


def test_without_a_base_trunk_excuses_only_while_it_is_still_broken(github):
    github.add_run("broken", {"test": TRUNKS}, age=5)
    github.add_run("head", {"test": TRUNKS}, head_branch="topic")
    assert "BROKEN_TRUNK  excused" in publish().stdout
    github.add_run("fixed", {"test": "success"}, age=3)
    assert "BROKEN_TRUNK  excused" not in publish().stdout


@pytest.mark.parametrize(
    ("elsewhere", "expected", "runs_read"), [(OUTAGE, "success", 5), (OWN, "failure", 1)], ids=["outage", "none"]
)
def test_an_outside_fault_is_looked_for_on_other_branches(github, pull, elsewhere, expected, runs_read):
    for number in range(10, 18):
        other = github.add_pull(number, f"pr {number}", base=f"base {number}")
        author = {"author": {"email": f"user{number}@example.com"}}
        github.add_run(f"pr {number}", {"test": elsewhere}, 2, other, head_commit=author)
    github.add_run("head", {"test": OUTAGE}, pull=pull)
    publish("--status", "gate")
    assert (state(github), len(github.asked("/jobs$"))) == (expected, 1 + runs_read)


def test_part_of_trunk_excuses_nothing(github, pull):
    github.add_run("base", {"test": TRUNKS}, age=5)
    github.add_run("head", {"test": TRUNKS}, pull=pull)
    publish("--max-requests", 8, "--status", "gate")
    assert state(github) == "failure" and "Raise" in github.comments[0]["body"]


def test_the_jobs_that_are_scored_have_the_files_of_their_change(github):
    files = [f"cart/{number}.py" for number in range(150)]
    github.add_run("head", {"test": OWN}, pull=github.add_pull(7, "head", files=files))
    github.add_run("head", {"test": OWN}, head_branch="no-pr")
    published = Triage().publish("octo/app", sha_of("head"), dry_run=True)
    assert [scored.job.changed_files for scored in published.scores.jobs] == [tuple(files)] * 2
    assert (published.state, github.statuses) == ("success", [])


def test_a_job_with_continue_on_error_does_not_block(github, pull):
    github.add_run("base", {"test": TRUNKS}, age=5)
    github.add_run("head", {"preview": OWN}, pull=pull, workflow="Docs", conclusion="success")
    github.add_run("head", {"test": TRUNKS, "nightly (3.14)": OWN}, pull=pull)
    publish("--status", "gate")
    assert state(github) == "failure"
    github.contents[".github/workflows/ci.yml"] = "jobs: {test: {}, nightly: {continue-on-error: true}}"
    publish("--status", "gate")
    assert state(github) == "success"


@pytest.mark.parametrize(("in_a_passing_run", "expected"), [("success", "failure"), ("skipped", "success")])
def test_an_excused_job_blocks_if_jobs_were_skipped_for_it(github, pull, in_a_passing_run, expected):
    github.add_run("other", {"test": "success", "e2e": in_a_passing_run}, age=9, pull=github.add_pull(8, "other"))
    github.add_run("base", {"test": TRUNKS}, age=5)
    github.add_run("head", {"test": TRUNKS, "e2e": "skipped last"}, pull=pull)
    publish("--status", "gate")
    assert state(github) == expected
    assert ("e2e was skipped" in github.comments[0]["body"]) == (expected == "failure")


def test_a_job_that_was_skipped_before_the_failure_is_not_asked_about(github, pull):
    github.add_run("base", {"test": TRUNKS}, age=5)
    github.add_run("head", {"test": TRUNKS, "docs": "skipped"}, pull=pull)
    publish("--status", "gate")
    assert state(github) == "success"


def test_a_hang_is_not_excused_by_the_job_beside_it(github, pull):
    github.add_run("base", {"test": TRUNKS}, age=5)
    github.add_run("head", {"test": TRUNKS, "e2e": "timeout"}, pull=pull)
    publish("--status", "gate")
    assert state(github) == "failure" and "maximum execution time" in github.comments[0]["body"]


@pytest.mark.parametrize(("pushed_hours_ago", "expected"), [(2, "success"), (0.5, "failure")])
def test_a_cancelled_push_run_blocks_unless_a_newer_run_replaced_it(github, pushed_hours_ago, expected):
    pull = github.add_pull(7, "head")
    github.add_run("head", {"test": "cancelled"}, pull=pull, event="push", age=pushed_hours_ago)
    github.add_run("head", {"test": "success"}, pull=pull)
    publish("--status", "gate")
    assert state(github) == expected


def test_a_merge_queue_gets_its_rerun_its_comment_and_its_base(github, pull):
    github.add_run("tip", {"test": TRUNKS}, age=5)
    branch = f"gh-readonly-queue/main/pr-7-{sha_of('tip')}"
    run = github.add_run("queued", {"test": TRUNKS, "e2e": NO_CAUSE}, event="merge_group", head_branch=branch)
    publish("--status", "gate", "--reruns", 3, commit="queued")
    assert (queued(github, run), state(github), github.comments[0]["number"]) == (["e2e"], "pending", 7)
    assert "Excused: BROKEN_TRUNK" in github.comments[0]["body"]


@pytest.fixture
def own_run(github, pull, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKFLOW_REF", "octo/app/.github/workflows/failsig.yml@refs/heads/main")
    return github.add_run("head", {"score": "queued"}, 0, pull, workflow="failsig", event="pull_request_target")


def test_a_pull_request_that_starts_no_workflow_passes(github, pull, own_run, waits):
    github.fail("pulls/7$", Answer(200, pull | {"mergeable": None}))
    publish("--status", "gate")
    assert (state(github), github.comments) == ("success", [])
    assert 50 < waits[0] <= 60


def test_a_run_that_appears_late_is_waited_for(github, pull, own_run):
    def then_add_a_run(request):
        answer = github.answer(request)
        github.add_run("head", {"test": "queued"}, pull=pull)
        return answer

    github.fail("/runs$", then_add_a_run)
    publish("--status", "gate")
    assert state(github) == "pending"


@pytest.mark.parametrize(
    ("mergeable", "message", "words"), [(False, "Fix", "cannot be merged"), (True, "Fix [skip ci]", "message skips")]
)
def test_workflows_that_were_held_back_are_no_pass(github, pull, own_run, mergeable, message, words):
    pull["mergeable"], github.commit_messages[sha_of("head")] = mergeable, message
    publish("--status", "gate")
    assert state(github) == "pending" and words in github.statuses[0]["description"]


def test_the_workflow_that_only_starts_the_scoring_is_no_test(github, pull):
    github.add_run("head", {"start": "queued"}, pull=pull, workflow="failsig-start")
    publish("--status", "gate")
    assert state(github) == "success"


NOT_FOR_DRAFTS = "jobs: {test: {if: '!github.event.pull_request.draft'}}"


@pytest.mark.parametrize(("jobs", "conclusion"), [({}, "skipped"), ({"lint": "success"}, "success")])
def test_a_draft_whose_tests_were_skipped_stays_pending_until_they_have_run(github, pull, jobs, conclusion):
    pull["draft"], github.contents[".github/workflows/ci.yml"] = True, NOT_FOR_DRAFTS
    github.add_run("head", jobs | {"test": "skipped"}, 5, pull, conclusion=conclusion)
    publish("--status", "gate")
    github.mark_ready(pull, 3)
    publish("--status", "gate", "--wait", 50)
    github.add_run("head", jobs | {"test": "success", "deploy": "skipped"}, 2, pull)
    publish("--status", "gate")
    assert [status["state"] for status in github.statuses] == ["pending", "pending", "success"]
    assert "CI, which skipped the draft" in github.statuses[1]["description"]


def test_a_draft_that_was_tested_passes_whatever_else_was_skipped(github, pull):
    pull["draft"] = True
    github.contents = {".github/workflows/ci.yml": NOT_FOR_DRAFTS, ".github/workflows/bots.yml": "jobs: {merge: {}}"}
    github.add_run("head", {"test": "success"}, pull=pull)
    github.add_run("head", {"merge": "skipped"}, pull=pull, workflow="Bots", conclusion="skipped")
    publish("--status", "gate")
    assert state(github) == "success"


def test_an_emoji_in_a_workflows_name_is_left_out_of_the_status(github, pull):
    github.add_run("head", {"test": "queued"}, pull=pull, workflow="\N{ROCKET} Déploy")
    publish()
    assert github.statuses[0]["description"].startswith("Waiting for Déploy")


def test_a_refusal_is_told_with_githubs_details(github, pull):
    github.add_run("head", {"test": "success"}, pull=pull)
    errors = [{"message": "This SHA has too many statuses"}, {"field": "state", "code": "invalid"}]
    github.fail("statuses", Answer(422, {"message": "Validation Failed", "errors": errors}))
    said = run("publish", "octo/app", "--sha", sha_of("head")).said
    assert "Validation Failed: This SHA has too many statuses: state invalid" in said


def test_each_verdict_says_what_to_do_and_how_to_dispute_it(github, pull):
    github.add_run("base", {"test": TRUNKS}, age=5)
    github.add_run("head", {"test": TRUNKS, "lint": OWN, "e2e": "lost", "docs": "cancelled"}, pull=pull)
    publish()
    sections = github.comments[0]["body"].split("#### ")[1:]
    assert len(sections) >= 3 and all(re.search(r"\*\*Next:\*\* .+\. If it", section) for section in sections)
    assert re.search(r"comment `/failsig label \w+ FLAKY --expires \d{4}-", next(s for s in sections if OWN in s))
    assert re.search(r"comment `/failsig label \w+ REAL`", next(s for s in sections if "Excused: BROKEN" in s))


def test_an_old_commit_does_not_overwrite_the_comment_or_get_reruns(github, pull):
    old = github.add_run("old", {"test": NO_CAUSE}, pull=pull)
    publish("--reruns", 5, commit="old")
    assert (github.comments, queued(github, old), github.statuses[0]["sha"]) == ([], [], sha_of("old"))


@pytest.mark.parametrize("user", [None, {"login": "ci-robot", "type": "User"}])
def test_only_its_own_comment_is_updated(github, pull, user, monkeypatch):
    github.user, github.token = user, "ghp_aPersonsToken" if user else TOKEN
    monkeypatch.setenv("GITHUB_TOKEN", github.token)
    github.add_run("head", {"test": OWN}, pull=pull)
    planted = {"number": 7, "user": {"login": "ann", "type": "User"}, "body": MARKER}
    github.comments = [planted | {"id": number} for number in range(120)]
    publish()
    publish()
    assert [comment["body"] == MARKER for comment in github.comments] == [True] * 120 + [False]
    assert not github.asked("PATCH")


def test_a_lost_answer_does_not_double_the_comment(github, pull):
    github.add_run("head", {"test": OWN}, pull=pull)
    github.fail("POST .*/comments", lambda request: github.answer(request) and HANG_UP)
    publish()
    assert len(github.comments) == 1


def test_jobs_are_rerun_once_each(github, pull):
    run = github.add_run("head", {"a": NO_CAUSE, "b": NO_CAUSE, "c": "success"}, pull=pull)
    publish("--reruns", 9, "--status", "gate")
    assert (queued(github, run), state(github)) == (["a", "b"], "pending")
    github.finish(run, {"a": NO_CAUSE, "b": "success"})
    publish("--reruns", 9, "--status", "gate")
    assert (queued(github, run), state(github)) == ([], "failure")


def test_reruns_stay_within_the_budget_and_leave_other_failures_alone(github, pull):
    github.add_run("base", {"broken": TRUNKS}, age=3)
    run = github.add_run("head", {"broken": TRUNKS, "a": NO_CAUSE, "b": NO_CAUSE, "c": NO_CAUSE}, pull=pull)
    rounds = []
    for _ in range(3):
        publish("--reruns", 2)
        rounds.append(queued(github, run))
        github.finish(run, dict.fromkeys(rounds[-1], "success"))
    assert rounds == [["a"], ["b"], []]


def test_a_cancelled_or_unfinished_run_is_not_rerun(github, pull):
    github.add_run("head", {"a": "cancelled"}, pull=pull)
    github.add_run("head", {"a": NO_CAUSE, "b": "queued"}, pull=pull, workflow="Docs")
    publish("--reruns", 9)
    assert not github.asked("rerun")


def test_a_refused_rerun_is_said_in_the_comment(github, pull):
    github.add_run("head", {"a": NO_CAUSE}, pull=pull)
    github.fail("rerun", Answer(403, {"message": "Resource not accessible by integration"}))
    publish("--reruns", 1, "--status", "gate")
    assert state(github) == "failure" and "actions: write" in github.comments[0]["body"]


def test_a_dry_run_only_reads(github, pull):
    github.add_run("head", {"a": NO_CAUSE}, pull=pull)
    assert "UNSURE" in publish("--dry-run", "--reruns", 1).stdout
    assert {request.method for request in github.requests} == {"GET"}


def test_nothing_is_published_from_part_of_a_commit(github, pull, monkeypatch):
    def attempt(*options):
        return run("publish", "octo/app", "--sha", sha_of("head"), *options)

    assert "has no workflow runs" in attempt().said
    assert "full hash" in attempt("--sha", "../../user").said
    assert "cannot publish to Jenkins" in run("publish", github.url, "--sha", sha_of(""), "--provider", "jenkins").said
    github.add_run("head", {"test": "success"}, pull=pull)
    github.add_run("head", {"test": OWN}, pull=pull, workflow="Docs")
    assert "raise --max-requests" in attempt("--max-requests", 3).said
    monkeypatch.delenv("GITHUB_TOKEN")
    assert "needs a token" in attempt().said
    assert github.statuses == []
