"""The job objects of GitHub and GitLab."""

import json
from pathlib import Path

import pytest

from failsig.errors import InputError
from failsig.inputs import job_from_github, read_jobs
from failsig.inputs.environment import current_job
from failsig.support.problems import Problems

STEPS = [{"name": "Build", "conclusion": "success"}, {"name": "Test", "conclusion": "failure"}]
URL = "https://github.com/acme/app/actions/runs/70/job/1"
JOB = {
    "id": 1,
    "run_id": 70,
    "name": "unit",
    "workflow_name": "CI",
    "status": "completed",
    "conclusion": "failure",
    "head_sha": "abc",
    "run_attempt": 2,
    "html_url": URL,
    "steps": STEPS,
}
RUN = {
    "id": 70,
    "workflow_id": 5,
    "run_number": 12,
    "event": "pull_request",
    "name": "CI",
    "head_sha": "abc",
    "head_repository": {"full_name": "someone/app"},
    "pull_requests": [{"number": 33, "base": {"sha": "def"}}],
}
GH_RUN = {
    "workflowName": "CI",
    "headSha": "abc",
    "attempt": 2,
    "jobs": [
        {
            "databaseId": 1,
            "name": "unit",
            "conclusion": "failure",
            "completedAt": "0001-01-01T00:00:00Z",
            "url": URL,
            "steps": STEPS,
        }
    ],
}


def read(*texts):
    names = [f"{number}.json" for number in range(len(texts))]
    for name, text in zip(names, texts, strict=True):
        Path(name).write_text(text if isinstance(text, str) else json.dumps(text))
    problems = Problems()
    return list(read_jobs(names, problems)), problems


@pytest.mark.parametrize(
    "value",
    [
        JOB,
        [JOB],
        {"total_count": 1, "jobs": [JOB]},
        [{"total_count": 1, "jobs": [JOB]}],
        {"action": "completed", "workflow_job": JOB, "repository": {"id": 4, "name": "app"}},
        GH_RUN,
    ],
)
def test_every_form_of_a_github_job(value):
    [job], problems = read(value)
    assert (job.id, job.name, job.repo, job.conclusion, job.step) == (1, "CI / unit", "acme/app", "failure", "Test")
    assert (job.head_sha, job.workflow_id, job.run_attempt, job.completed_at) == ("abc", 70, 2, None)
    assert problems.messages == []


def test_a_run_gives_its_jobs_their_pull_request_in_any_order():
    [job], _ = read({"jobs": [JOB]}, {"total_count": 1, "workflow_runs": [RUN]})
    assert (job.pr_number, job.base_sha, job.head_repo) == (33, "def", "someone/app")


@pytest.mark.parametrize(("value", "advice"), [(RUN, "give their jobs too"), ({"databaseId": 70}, "add jobs to")])
def test_a_run_alone_is_not_a_job(value, advice):
    with pytest.raises(InputError, match=advice):
        read(value)


def test_a_missing_page_is_a_loss():
    pages = [json.dumps({"total_count": 2, "jobs": [JOB | {"id": id}]}) for id in (1, 2)]
    assert read("".join(pages))[1].complete
    assert read(*pages)[1].complete
    _, problems = read(pages[0])
    assert "holds 1 of the run's 2 jobs" in problems.messages[0]
    assert not problems.complete


def test_run_name_does_not_rename_the_jobs():
    titled = {"name": "Try 12", "display_title": "Try 12", "path": ".github/workflows/tests.yml"}
    job = JOB | {"workflow_name": "Try 12"}
    workflows = {"total_count": 1, "workflows": [{"id": 5, "name": "CI"}]}
    assert read(job, RUN | titled)[0][0].name == "tests / unit"
    assert read(job, RUN | titled, workflows)[0][0].name == "CI / unit"
    assert read(job, {"workflow_run": RUN | titled, "workflow": {"name": "CI"}})[0][0].name == "CI / unit"
    assert (
        read(JOB, RUN | titled | {"name": "CI", "display_title": "CI", "event": "schedule"})[0][0].name == "CI / unit"
    )


@pytest.mark.parametrize(
    ("end", "said", "conclusion"),
    [
        ("00:20", "The job has exceeded the maximum execution time of 20m0s", "timed_out"),
        ("06:00", "", "timed_out"),
        ("00:20", "The operation was canceled.", "cancelled"),
    ],
)
def test_a_job_that_was_cancelled_at_its_time_limit_timed_out(end, said, conclusion):
    job = JOB | {"conclusion": "cancelled", "started_at": "2026-03-01T00:00Z", "completed_at": f"2026-03-01T{end}Z"}
    assert job_from_github(job, None, [{"annotation_level": "failure", "message": said}]).conclusion == conclusion


def test_a_merge_queue_names_the_pull_request_and_its_base():
    branch = "gh-readonly-queue/release/2/pr-812-9f2c1e7"
    for job in (
        job_from_github(JOB | {"head_branch": branch}),
        current_job({"GITHUB_ACTIONS": "1", "GITHUB_REF_NAME": branch}),
    ):
        assert (job.pr_number, job.base_sha) == (812, "9f2c1e7")


def test_a_lost_runner_is_the_cause():
    said = ["The self-hosted runner lost communication with the server.", "Process completed with exit code 1."]
    assert job_from_github(JOB, None, [{"message": message} for message in said]).failure_lines == (said[0],)


@pytest.mark.parametrize(
    ("run", "attempt", "allowed"), [("success", 2, True), ("success", 3, False), ("failure", 2, False)]
)
def test_a_failed_job_of_an_attempt_that_passed_was_allowed_to_fail(run, attempt, allowed):
    [job], _ = read(JOB, RUN | {"conclusion": run, "run_attempt": attempt})
    assert job.allowed_to_fail == allowed


def gitlab(id, **fields):
    return {
        "id": id,
        "name": "rspec",
        "stage": "test",
        "status": "failed",
        "ref": "refs/merge-requests/12/head",
        "user": {"id": 99, "name": "Someone"},
        "pipeline": {"id": 6, "sha": "abc"},
        "web_url": f"https://gitlab.example.com/acme/tools/app/-/jobs/{id}",
    } | fields


@pytest.mark.parametrize(
    ("reason", "conclusion", "lines"),
    [
        ("script_failure", "failure", ()),
        ("runner_system_failure", "failure", ("GitLab failure reason: runner_system_failure",)),
        ("job_execution_timeout", "timed_out", ("GitLab failure reason: job_execution_timeout",)),
        ("a_future_reason", "failure", ("GitLab failure reason: a_future_reason",)),
    ],
)
def test_gitlab_failure_reasons(reason, conclusion, lines):
    [job], _ = read(gitlab(8, failure_reason=reason))
    assert (job.conclusion, job.failure_lines) == (conclusion, lines)
    assert (job.repo, job.pr_number, job.head_sha, job.head_branch) == ("acme/tools/app", 12, "abc", "")


def test_gitlab_says_which_jobs_may_fail():
    jobs, _ = read([gitlab(8, allow_failure=True), gitlab(9, allow_failure=False)])
    assert [job.allowed_to_fail for job in jobs] == [True, False]


def test_gitlab_retries_are_numbered():
    jobs, _ = read([gitlab(9, status="success"), gitlab(8), gitlab(7, name="lint", status="canceled")])
    assert [(job.run_attempt, job.conclusion) for job in jobs] == [(2, "success"), (1, "failure"), (None, "cancelled")]


def test_parts_of_a_cut_off_job_are_not_jobs():
    text = json.dumps([gitlab(8), gitlab(9)])
    jobs, problems = read(text[: text.rindex("web_url")])
    assert [job.id for job in jobs] == [8]
    assert problems.messages == ["0.json: cut off at its end; kept 1 whole job"]


def test_real_api_objects_give_the_same_jobs_as_the_records(shared_data):
    folder = shared_data / "history" / "ratis"
    records = {job.id: job for job in read_jobs([folder / "jobs.jsonl.gz"], Problems())}
    pairs = [(job, records[job.id]) for job in read_jobs(sorted(folder.glob("api-*")), Problems()) if job.id in records]
    assert len(pairs) > 2000
    for attribute in ("repo", "name", "conclusion", "time", "head_sha", "run_attempt"):
        assert all(getattr(job, attribute) == getattr(record, attribute) for job, record in pairs), attribute
