import pytest

from failsig import InputError, Triage
from remote_commands import run
from standin_github import sha_of
from standin_gitlab import TOKEN
from standin_server import Answer, StandIn

ERROR = "ValueError: the widget has no handle"
PASS = {"test": "success"}
FAIL = {"test": ERROR}


def pull(*options, project="octo/app"):
    return run("pull", "gitlab", project, "--output", "-", *options)


@pytest.mark.parametrize("project", ["octo/app", "1"])
def test_a_job_has_its_merge_request_and_failure(gitlab, project):
    gitlab.add_pipeline("a", FAIL, merge_request=gitlab.add_merge_request(7, "a", base="trunk", files=["cart.py"]))
    [job] = pull(project=project).records
    assert (job["failures"][0]["text"], job["repo"], job["changed_files"]) == (ERROR, "octo/app", ["cart.py"])
    assert (job["pr_number"], job["head_branch"], job["base_sha"]) == (7, "topic-7", sha_of("trunk"))
    assert "account" in job and "head_repo" not in job


def test_retried_jobs_are_numbered(gitlab):
    pipeline = gitlab.add_pipeline("a", FAIL | {"lint": "success"})
    gitlab.add_jobs(pipeline, PASS)
    assert sorted((job["name"], job["run_attempt"], job["conclusion"]) for job in pull().records) == [
        ("lint", 1, "success"),
        ("test", 1, "failure"),
        ("test", 2, "success"),
    ]


def test_what_gitlab_says_of_a_jobs_end_is_kept(gitlab):
    outcomes = {"lost": "runner_system_failure", "slow": "job_execution_timeout", "preview": ERROR, "deploy": "manual"}
    gitlab.add_pipeline("a", outcomes, may_fail=["preview", "deploy"])
    jobs = {job["name"]: job for job in pull().records}
    assert "runner_system_failure" in jobs["lost"]["failure_lines"][0] and jobs["lost"]["account"]["unfinished"]
    assert (jobs["slow"]["conclusion"], jobs["preview"]["allowed_to_fail"]) == ("timed_out", True)
    assert "deploy" not in jobs


def test_a_branchs_pipeline_gets_its_merge_request_and_a_forks_main_is_not_trunk(gitlab):
    gitlab.add_merge_request(3, "b", base="trunk")
    gitlab.add_merge_request(4, "a", fork=True)["source_branch"] = "topic-3"
    fork = gitlab.add_merge_request(5, "c", fork=True)
    fork["source_branch"] = "main"
    gitlab.add_pipeline("a", PASS, ref="topic-3")
    gitlab.add_pipeline("c", PASS, merge_request=fork)
    from_fork, earlier = pull().records
    assert earlier["pr_number"] == 3 and "base_sha" not in earlier
    assert from_fork["head_repo"] not in ("", "octo/app")


def test_child_pipelines_are_read_with_their_parent(gitlab):
    parent = gitlab.add_pipeline("a", PASS)
    gitlab.add_bridge(parent, "web", "failed", gitlab.add_pipeline("a", FAIL, source="parent_pipeline"))
    gitlab.add_bridge(parent, "elsewhere", "failed", {"id": 9, "project_id": 77})
    outcome = pull()
    assert [(job["name"], job["conclusion"]) for job in outcome.records] == [
        ("test", "success"),
        ("web / test", "failure"),
        ("elsewhere", "failure"),
    ]
    assert "without its log" not in outcome.said


def test_a_pipeline_that_did_not_start_is_a_failed_job(gitlab):
    gitlab.add_pipeline("a", {}, status="failed")
    assert [(job["conclusion"], job["head_sha"]) for job in pull().records] == [("failure", sha_of("a"))]


def test_filters_and_paging(gitlab):
    old = gitlab.add_pipeline("old", PASS, age=24 * 40)
    gitlab.add_pipeline("topic", PASS, age=20, ref="topic")
    gitlab.add_pipeline("new", {f"shard {number}": "success" for number in range(150)})
    expected = {(): 151, ("--since", "5h"): 150, ("--branch", "topic"): 1, ("--run", old["id"]): 1}
    for options, count in (expected | {("--sha", sha_of("old")): 1}).items():
        assert len({job["id"] for job in pull(*options).records}) == count, options


def test_a_second_pull_fetches_only_the_pipelines_that_have_changed(gitlab):
    gitlab.add_pipeline("a", FAIL)
    retried, going = gitlab.add_pipeline("b", FAIL), gitlab.add_pipeline("c", {"test": "running"})
    assert "Pulled 2 jobs" in run("pull", "gitlab", "octo/app").stdout
    gitlab.add_jobs(retried, PASS)
    gitlab.requests.clear()
    run("pull", "gitlab", "octo/app")
    assert [request.path.split("/")[-2] for request in gitlab.asked("/jobs$")] == [str(going["id"]), str(retried["id"])]


def test_the_token_does_not_follow_a_log_to_another_server(gitlab):
    gitlab.add_pipeline("a", FAIL)
    with StandIn() as storage:
        storage.files["/log"] = ERROR.encode()
        gitlab.fail("trace", Answer(302, headers={"Location": f"{storage.url}/log"}))
        assert pull().records[0]["failures"][0]["text"] == ERROR
    assert TOKEN not in str(storage.requests[0])


def test_the_rate_limit_is_waited_out_and_a_bad_pipeline_is_left_out(gitlab, waits):
    gitlab.add_pipeline("a", PASS)
    gitlab.add_pipeline("b", PASS)
    gitlab.fail("pipelines$", Answer(429, b"Retry later", {"Retry-After": 30}))
    gitlab.fail("/jobs$", *[Answer(500)] * 4)
    outcome = pull()
    assert (waits, [job["head_sha"] for job in outcome.records]) == ([30], [sha_of("a")])
    assert "is left out" in outcome.said


def test_bad_usage_is_explained(gitlab, monkeypatch):
    assert "GROUP/PROJECT" in pull(project="../users").said
    assert pull("--workflow", "ci").status == 2
    with pytest.raises(InputError, match="no option workflow"):
        Triage().pull("gitlab", "octo/app", workflow="ci")
    assert "no other filter" in pull("--run", 1, "--branch", "main").said
    gitlab.fail("pipelines$", Answer(200, b"<html>Sign in</html>"))
    assert "ends in /api/v4" in pull().said
    monkeypatch.setenv("GITLAB_TOKEN", "wrongToken")
    assert "Check the token in GITLAB_TOKEN" in pull().said
