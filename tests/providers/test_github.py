import gzip
import json
from email.utils import formatdate
from pathlib import Path

import pytest

from failsig import FailsigError, Settings, Triage
from failsig.inputs import job_from_github
from failsig.providers import connect
from remote_commands import run
from standin_github import LOST_RUNNER, TIME_LIMIT, TOKEN, hours_ago, job_log, sha_of, stamp
from standin_server import HANG_UP, Answer, StandIn

ERROR = "ValueError: the widget has no handle"
PASS = {"test": "success"}
FAIL = {"test": ERROR}
SECONDARY = {"message": "You have exceeded a secondary rate limit."}


def pull(*options):
    return run("pull", "github", "octo/app", "--output", "-", *options)


def test_a_job_has_its_pull_request_step_and_failure(github):
    github.add_run("a", {"test": ERROR, "lint": "success"}, pull=github.add_pull(7, "a", base="trunk"))
    failed, passed = pull().records
    assert failed["failures"][0]["text"] == ERROR
    assert (failed["name"], failed["repo"], failed["step"]) == ("CI / test", "octo/app", "Run tests")
    assert (failed["pr_number"], failed["head_sha"], failed["base_sha"]) == (7, sha_of("a"), sha_of("trunk"))
    assert passed["conclusion"] == "success" and "account" in failed


def test_a_failed_job_has_the_files_that_its_pull_request_changes(github):
    renamed = github.add_pull(7, "b", files=["cart/new.py"])
    renamed["files"][0]["previous_filename"] = "cart/old.py"
    for commit in "ab":
        github.add_run(commit, FAIL, pull=renamed)
    github.add_run("c", PASS, pull=github.add_pull(8, "c", files=["README.md"]))
    assert [job.get("changed_files") for job in pull().records] == [None, *[["cart/new.py", "cart/old.py"]] * 2]
    assert len(github.asked("files")) == 1


def test_a_job_that_hit_its_time_limit_is_told_from_one_that_was_cancelled(github):
    github.add_run("a", {"hangs": "timeout", "fails": ERROR, "stopped": "cancelled"})
    hangs, _, stopped = pull().records
    assert (hangs["conclusion"], hangs["failure_lines"]) == ("timed_out", [TIME_LIMIT])
    assert github.asked(f"jobs/{hangs['id']}/logs") and hangs["account"]["unfinished"]
    assert stopped["conclusion"] == "cancelled"
    assert len(github.asked("annotations")) == 1, "fail-fast stopped the other, so nobody need ask"


def test_a_run_that_a_person_cancelled_costs_one_question(github):
    github.add_run("a", {f"shard {number}": "cancelled" for number in range(20)})
    assert {job["conclusion"] for job in pull().records} == {"cancelled"}
    assert len(github.asked("annotations")) == 1


def test_a_lost_runner_has_its_cause_and_is_not_accounted_for(github):
    github.add_run("a", {"test": "lost"})
    [job] = pull().records
    assert job["failure_lines"] == [LOST_RUNNER]
    assert job["account"]["left_over"] == ["its log was not read"]


def test_annotations_that_the_token_may_not_read_are_asked_for_once(github):
    for commit in "ab":
        github.add_run(commit, {"test": "timeout"})
    github.fail("annotations", Answer(403, {"message": "Resource not accessible by integration"}))
    outcome = pull()
    assert [job["conclusion"] for job in outcome.records] == ["cancelled"] * 2
    assert "checks: read" in outcome.said and len(github.asked("annotations")) == 1


def test_run_name_does_not_rename_the_jobs(github):
    for commit in "ab":
        github.add_run(commit, PASS, workflow="Build and test", run_name=f"Testing {commit} for ann")
    assert [job["name"] for job in pull().records] == ["Build and test / test"] * 2
    assert len(github.asked("workflows$")) == 1


def test_continue_on_error_holds_for_every_attempt(github):
    run = github.add_run("a", {"test": ERROR, "preview": ERROR})
    github.add_attempt(run, {"test": "success", "preview": ERROR}, conclusion="success")
    allowed = [(job["jobName"], job["run_attempt"]) for job in pull().records if job.get("allowed_to_fail")]
    assert allowed == [("preview", 1), ("preview", 2)]


def test_a_large_run_is_listed_in_smaller_pages(github):
    github.largest_page_of_jobs = 50
    github.add_run("a", {f"shard {number}": "success" for number in range(130)})
    assert len({job["id"] for job in pull().records}) == 130


def test_a_run_that_cannot_be_listed_does_not_stop_the_pull_unless_it_is_the_change_asked_for(github):
    github.largest_page_of_jobs = 1
    github.add_run("old", PASS, age=3)
    github.add_run("a", {"test": "success", "lint": "success"})
    outcome = pull()
    assert (outcome.status, [job["head_sha"] for job in outcome.records]) == (0, [sha_of("old")])
    assert "is left out: GitHub answered 502" in outcome.said
    assert pull("--sha", sha_of("a")).status == 3


def test_a_service_that_is_down_is_given_up_on(github):
    github.largest_page_of_jobs = 0
    for number in range(30):
        github.add_run(f"c{number}", PASS)
    assert pull().status == 3
    assert len({request.path for request in github.asked("/jobs$")}) == 6


def test_what_came_before_a_token_expired_is_kept_and_the_fault_reported(github):
    for age in range(1, 4):
        github.add_run(f"c{age}", FAIL, age=age)
    github.fail("/jobs$", github.answer, github.answer, Answer(401, {"message": "Bad credentials"}))
    outcome = pull()
    assert (outcome.status, len(outcome.records)) == (3, 2)
    assert "what it had fetched is kept" in outcome.said and "it may have expired" in outcome.said


def test_a_few_passing_runs_of_each_shard_are_read_and_only_trunks_lines_become_routine(github):
    github.passing_output = ["Error: no cache was found", "=========== 60 passed in 1.23s ==========="]
    github.add_run("fork", PASS, pull=github.add_pull(1, "fork", fork="ann/app", branch="main"))
    github.add_run("topic", PASS, 1.5, github.add_pull(2, "topic"))
    for age in range(2, 8):
        github.add_run(f"c{age}", {"test 1/2": "success", "test 2/2": "success"}, age=age)
    topic, *trunk = [job for job in pull().records if "account" in job]
    assert [job["head_sha"] for job in trunk] == [sha_of(f"c{age}") for age in (2, 2, 3, 3, 4, 4)]
    assert all(job["account"]["passed_tests"] == 60 and job["account"]["commands"] for job in (topic, *trunk))
    assert topic["pr_number"] == 2 and "routine_lines" not in topic and "routine_lines" in trunk[0]


def test_one_more_passing_run_is_read_every_few_days(github):
    def logs_read():
        github.requests.clear()
        for _ in range(4):
            github.add_run(f"c{len(github.runs)}", PASS)
        triage.pull("github", "octo/app")
        return len(github.asked("logs"))

    triage = Triage()
    assert (logs_read(), logs_read()) == (3, 0)
    [key] = [key for key in triage.bookmarks() if "/passing/" in key]
    triage.add([], {key: f"{hours_ago(72).date()} " * 3})
    assert logs_read() == 1


def test_a_step_that_the_failure_kept_from_running_is_known_after_the_log_is_read(github):
    run = github.add_run("a", {"test": "FAILED tests/test_cart.py::test_total - assert 1 == 2"})
    github.jobs[run["id"]][0]["steps"].append({"name": "Run mypy", "number": 4, "conclusion": "skipped"})
    [job] = pull().records
    assert "Run mypy" in job["account"]["unfinished"] and job["account"]["passed_tests"] == 41


def test_a_webhooks_job_is_completed_from_the_api_alone(github):
    github.add_run("a", FAIL, pull=github.add_pull(7, "a", files=["cart.py"]), run_name="For ann")
    [[listed]] = github.jobs.values()
    with connect("github", "octo/app", Settings()) as provider:
        job = provider.completed(job_from_github(listed | {"head_sha": "forged"}))
        assert (job.name, job.pr_number, job.head_sha) == ("CI / test", 7, sha_of("a"))
        assert (job.failures[0].text, job.changed_files) == (ERROR, ("cart.py",))
        github.log_host.files.clear()
        with pytest.raises(FailsigError, match="410"):
            provider.completed(job)


def test_a_webhooks_job_gets_no_log_if_its_run_may_have_tested_a_fork(github):
    [listed] = github.jobs[github.add_run("tip", FAIL, event="workflow_run")["id"]]
    with connect("github", "octo/app", Settings()) as provider:
        assert provider.completed(job_from_github(listed)).failures == ()


def test_every_attempt_is_pulled_but_not_the_copies_of_jobs_that_were_not_rerun(github):
    github.add_attempt(github.add_run("a", {"test": ERROR, "docs": ERROR}), PASS)
    assert [(job["jobName"], job["run_attempt"], job["conclusion"]) for job in pull().records] == [
        ("test", 1, "failure"),
        ("docs", 1, "failure"),
        ("test", 2, "success"),
    ]


def test_jobs_are_paged(github):
    github.add_run("a", {f"shard {number}": "success" for number in range(250)})
    assert len({job["id"] for job in pull().records}) == 250


def test_the_search_cap_is_passed_newest_first(github):
    for number in range(2150):
        github.add_run(f"c{number}", PASS, age=1 + number // 7 / 100, event="push" if number % 50 == 0 else "issues")
    outcome = pull()
    assert [job["head_sha"] for job in outcome.records] == [sha_of(f"c{number}") for number in range(0, 2150, 50)]
    assert len(github.asked("/runs$")) == 22


def test_more_runs_in_one_second_than_github_lists_are_reported(github):
    github.add_run("old", PASS, age=3)
    moment = stamp(hours_ago(2))
    for number in range(1010):
        github.add_run(f"c{number}", {}, event="issues", created_at=moment)
    outcome = pull()
    assert [job["head_sha"] for job in outcome.records] == [sha_of("old")]
    assert "lists only 1,000" in outcome.said


def test_filters(github):
    github.add_run("new", PASS, age=1)
    github.add_run("topic", PASS, age=2, head_branch="topic")
    github.add_run("docs", PASS, age=30, workflow="Docs")
    old = github.add_run("old", PASS, age=24 * 40)
    github.add_run("scoring", PASS, workflow="failsig", event="workflow_run")
    expected = {
        (): ["new", "topic", "docs"],
        ("--since", "12h"): ["new", "topic"],
        ("--since", "2001-01-01"): ["new", "topic", "docs", "old"],
        ("--branch", "topic"): ["topic"],
        ("--workflow", "Docs"): ["docs"],
        ("--workflow", ".github/workflows/docs.yml"): ["docs"],
        ("--workflow", "failsig"): ["scoring"],
        ("--run", old["id"]): ["old"],
        ("--sha", sha_of("old")): ["old"],
    }
    for options, commits in expected.items():
        assert [job["head_sha"] for job in pull(*options).records] == list(map(sha_of, commits)), options


def test_a_forks_run_gets_the_pull_request_that_was_open_from_its_branch(github):
    first = github.add_pull(1, "a", fork="ann/app", branch="main", opened=100, closed=50)
    second = github.add_pull(2, "c", base="trunk", fork="ann/app", branch="main", opened=20)
    github.add_pull(3, "c", fork="bob/app", branch="main")
    for commit, age, request in (("c", 5, second), ("b", 10, second), ("a", 70, first)):
        github.add_run(commit, PASS, age=age, pull=request)
    jobs = pull().records
    assert [(job["pr_number"], job["head_repo"]) for job in jobs] == [(2, "ann/app"), (2, "ann/app"), (1, "ann/app")]
    assert jobs[0]["base_sha"] == sha_of("trunk")
    assert "base_sha" not in jobs[1], "the base of a commit that has been replaced is not known"
    assert len(github.asked("pulls")) == 1


def test_a_deleted_forks_main_is_not_trunk(github):
    github.add_run("a", FAIL, event="pull_request", head_repository=None)
    assert pull().records[0]["head_repo"] not in ("", "octo/app")


def test_trunks_runs_do_not_belong_to_a_pull_request_from_trunk(github):
    github.add_run("a", PASS, pull_requests=[github.add_pull(9, "a", branch="main")])
    assert "pr_number" not in pull().records[0]


def test_a_workflow_that_did_not_start_is_a_failed_job(github):
    github.add_run("a", {}, conclusion="startup_failure")
    github.add_run("b", {}, conclusion="action_required")
    [job] = pull().records
    assert (job["conclusion"], job["head_sha"], job["repo"]) == ("startup_failure", sha_of("a"), "octo/app")


def test_an_unfinished_run_gives_its_finished_jobs_and_a_warning(github):
    github.add_run("a", {"test": ERROR, "slow": "queued"})
    outcome = pull("--sha", sha_of("a"))
    assert [job["jobName"] for job in outcome.records] == ["test"]
    assert "has not finished" in outcome.said


def test_an_expired_log_is_noted_and_its_job_kept(github):
    github.add_run("a", FAIL)
    github.log_host.files.clear()
    outcome = pull()
    assert (outcome.status, outcome.records[0]["conclusion"]) == (0, "failure")
    assert "expired" in outcome.said


def test_the_log_of_a_job_that_just_ended_is_asked_for_again(github):
    github.add_run("a", FAIL, age=0.02)
    github.fail("logs", Answer(404, {"message": "Not Found"}))
    assert pull().records[0]["failures"][0]["text"] == ERROR


def test_the_token_and_the_signed_address_go_nowhere(github):
    github.add_run("a", {"test": ERROR, "docs": ERROR})
    github.log_host.fail("GET", Answer(400))
    outcome = pull()
    assert [request.headers.get("authorization") for request in github.log_host.requests] == [None, None]
    assert "answered 400" in outcome.said
    assert not any(secret in outcome.stdout + outcome.said for secret in (TOKEN, "signedSecret"))


@pytest.mark.parametrize("status", [200, 301])
def test_the_token_does_not_follow_a_link_to_another_server(github, status):
    with StandIn() as other:
        headers = {"Link": f'<{other.url}/next>; rel="next"', "Location": f"{other.url}/moved"}
        github.fail("runs", Answer(status, {"total_count": 0, "workflow_runs": []}, headers))
        outcome = pull()
    assert (outcome.status, other.requests) == (3, [])
    assert "another server" in outcome.said


def test_a_renamed_repository_is_followed(github):
    github.add_run("a", PASS)
    github.fail("runs", Answer(301, headers={"Location": f"{github.url}/repositories/1/actions/runs"}))
    assert len(pull().records) == 1


def test_dropped_connections_and_server_errors_are_retried(github):
    github.add_run("a", FAIL)
    github.fail("/runs$", HANG_UP, Answer(502, b"<html>"))
    github.fail("/jobs$", Answer(200, {"jobs": []}, cut_off=True))
    github.log_host.fail("GET", Answer(200, job_log(ERROR), cut_off=True))
    assert pull().records[0]["failures"][0]["text"] == ERROR
    assert len(github.asked("logs")) == 2, "a signed address is not used twice"


@pytest.mark.parametrize("status", [403, 429])
def test_both_rate_limits_are_waited_out_in_view(github, waits, status):
    github.add_run("a", FAIL)
    hourly = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 1_000_900, "Date": formatdate(1_000_000, usegmt=True)}
    github.fail("/runs$", Answer(status, {"message": "API rate limit exceeded"}, hourly))
    github.fail("/jobs$", Answer(status, SECONDARY, {"Retry-After": 8}))
    github.fail("logs", *[Answer(status, SECONDARY, {"X-RateLimit-Remaining": 400})] * 2)
    outcome = pull()
    assert (waits, outcome.records[0]["failures"][0]["text"]) == ([901, 8, 60, 120], ERROR)
    assert "hourly rate limit is reached. Waiting 901 s" in outcome.said
    assert "short-term rate limit is reached. Waiting 8 s" in outcome.said


def test_a_rate_limit_that_never_lifts_ends_the_pull(github, waits):
    github.fail("runs", *[Answer(403, SECONDARY)] * 20)
    assert (pull().status, len(waits)) == (3, 5)


def test_the_budget_is_spent_on_the_newest_runs(github):
    for age in range(1, 11):
        github.add_run(f"c{age}", FAIL, age=age)
    outcome = pull("--max-requests", 8)
    assert [job["head_sha"] for job in outcome.records] == [sha_of(f"c{age}") for age in (1, 2, 3)]
    assert (outcome.status, len(github.requests)) == (0, 8)
    assert "10 are new" in outcome.said and "Stopped at --max-requests 8" in outcome.said


def test_part_of_one_commit_is_never_written(github):
    github.add_run("a", FAIL, age=2)
    github.add_run("a", PASS, workflow="Docs")
    outcome = pull("--sha", sha_of("a"), "--max-requests", 2)
    assert (outcome.status, outcome.stdout) == (3, "")


def test_a_file_is_not_replaced_by_a_pull_that_got_nothing(github):
    github.add_run("a", PASS)
    assert run("pull", "github", "octo/app", "-o", "jobs.jsonl.gz").stdout == "Pulled 1 job, 0 failed, in 3 requests.\n"
    github.fail("/runs$", *[HANG_UP] * 4)
    assert run("pull", "github", "octo/app", "-o", "jobs.jsonl.gz").status == 3
    assert json.loads(gzip.decompress(Path("jobs.jsonl.gz").read_bytes()))["name"] == "CI / test"
    assert [path.name for path in Path().iterdir()] == ["jobs.jsonl.gz"]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["octo"], 2, "OWNER/REPO"),
        (["octo/.."], 2, "OWNER/REPO"),
        (["octo/other"], 3, "private repository needs a token"),
        (["octo/app", "--since", "lately"], 2, "--since must be"),
        (["octo/app", "--sha", "abc123"], 2, "full hash"),
        (["octo/app", "--run", "1", "--branch", "main"], 2, "no other filter"),
        (["octo/app", "--workflow", "Nope"], 2, "has no workflow 'Nope'"),
        (["octo/app", "--api-url", "github"], 2, "http or https address"),
        (["octo/app", "--output", "."], 2, "must name a file"),
    ],
)
def test_bad_usage_is_explained(github, arguments, status, words):
    outcome = run("pull", "github", "--output", "-", *arguments)
    assert outcome.status == status
    assert words in outcome.said


@pytest.mark.parametrize(("token", "words"), [("wrongToken", "Check the token"), ("two\nlines", "holds a space")])
def test_a_bad_token_is_explained_and_not_shown(github, monkeypatch, token, words):
    monkeypatch.setenv("GH_TOKEN", token)
    said = pull().said
    assert words in said and token not in said


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", {"hello": 1}, {"workflow_runs": [{"id": 1}]}])
def test_a_server_that_is_not_github_is_explained(github, body):
    github.fail("runs", Answer(200, body))
    assert "does not answer as GitHub's API does" in pull().said
