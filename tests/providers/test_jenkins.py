import json

import pytest

from failsig.providers import transport
from remote_commands import run
from standin_jenkins import FOLDER, MULTIBRANCH, OWN_ADDRESS, TOKEN, USER, JenkinsStandIn
from standin_server import HANG_UP, Answer, StandIn

ERROR = "ValueError: the widget has no handle"
CASES = [
    {"className": "app.CartTest", "name": "adds", "status": "REGRESSION", "errorDetails": "expected 2 but was 3"},
    {"className": "app.CartTest", "name": "empties", "status": "FIXED"},
    {"className": "app.CartTest", "name": "pays", "status": "SKIPPED"},
]


@pytest.fixture
def jenkins(monkeypatch):
    monkeypatch.setattr(transport, "RETRY_SECONDS", (0, 0, 0))
    monkeypatch.setenv("JENKINS_USER", USER)
    monkeypatch.setenv("JENKINS_API_TOKEN", TOKEN)
    with JenkinsStandIn() as server:
        yield server


def pull(jenkins, path, *options):
    return run("pull", "jenkins", jenkins.root + path, "--output", "-", *options)


def test_finished_builds_are_pulled_with_the_consoles_of_failed_ones(jenkins):
    job = jenkins.add_item("", "app")
    for result in ("SUCCESS", "FAILURE", "ABORTED", "NOT_BUILT", None):
        jenkins.add_build(job, result, sha="abc", error=ERROR, builtOn="agent-1")
    jenkins.fail("consoleText", HANG_UP)
    jobs = pull(jenkins, "job/app", "--repo", "octo/app").records
    assert [job["conclusion"] for job in jobs] == ["skipped", "cancelled", "failure", "success"]
    expected = {"name": "app", "repo": "octo/app", "head_sha": "abc", "head_branch": "main", "runnerName": "agent-1"}
    assert jobs[2].items() >= (expected | {"html_url": f"{jenkins.root}job/app/2/"}).items()
    assert [job["failures"][0]["text"] for job in jobs if "failures" in job] == [ERROR]


def test_a_time_limit_is_told_from_an_abort(jenkins):
    job = jenkins.add_item("", "app")
    jenkins.add_build(job, "ABORTED", error="Aborted by ann")
    jenkins.add_build(job, "ABORTED", error=f"{ERROR}\nCancelling nested steps due to timeout")
    timed_out, aborted = pull(jenkins, job).records
    assert (timed_out["conclusion"], timed_out["failures"][0]["text"]) == ("timed_out", ERROR)
    assert aborted["conclusion"] == "cancelled" and "failures" not in aborted


def test_a_pull_requests_base_is_its_targets_commit(jenkins):
    project = jenkins.add_item("", "app", MULTIBRANCH)
    revision = {"revision": {"origin": {"hash": "head"}, "target": {"hash": "base"}}}
    changes = [{"items": [{"affectedPaths": ["cart.py"]}, {"affectedPaths": ["cart.py", "pay.py"]}]}]
    jenkins.add_build(jenkins.add_item(project, "PR-3"), "FAILURE", actions=[revision], changeSets=changes)
    [job] = pull(jenkins, project).records
    assert (job["head_sha"], job["base_sha"], job["changed_files"]) == ("head", "base", ["cart.py", "pay.py"])


def test_a_failed_build_whose_console_is_gone_is_not_accounted_for_by_its_tests(jenkins):
    job = jenkins.add_item("", "app")
    jenkins.add_build(job, "FAILURE", cases=CASES)
    jenkins.add_build(job, "UNSTABLE", cases=CASES)
    jenkins.files.clear()
    unstable, failed = (job["account"] for job in pull(jenkins, job).records)
    assert (unstable["failed_tests"], unstable["tests_ran"], unstable.get("left_over")) == (1, True, None)
    assert failed["left_over"] == ["its console could not be read"]


def test_a_passing_builds_report_names_its_tests(jenkins):
    jenkins.add_build(jenkins.add_item("", "app"), "SUCCESS", cases=[c for c in CASES if "errorDetails" not in c])
    [job] = pull(jenkins, "job/app").records
    assert (job["account"]["passed_tests"], len(job["passed_test_names"]), len(job["skipped_test_names"])) == (1, 1, 1)


def test_builds_are_paged_back_to_since(jenkins):
    job = jenkins.add_item("", "app")
    for age in range(300, 0, -1):
        jenkins.add_build(job, "SUCCESS", age=age - 0.5)
    assert len(pull(jenkins, job, "--since", "130h").records) == 130
    assert len(jenkins.asked("app/api/json")) == 3


def test_branches_of_a_multibranch_project_share_a_name(jenkins):
    project = jenkins.add_item(jenkins.add_item("", "team a", FOLDER), "app", MULTIBRANCH)
    for branch in ("main", "fix%2Fcart", "PR-12"):
        jenkins.add_build(jenkins.add_item(project, branch), "SUCCESS")
    expected = [("team a/app", "main", None), ("team a/app", "fix/cart", None), ("team a/app", "PR-12", 12)]
    for path, wanted in (("", expected), (project, expected), (f"{project}job/PR-12/1", expected[2:])):
        jobs = pull(jenkins, path).records
        assert [(job["name"], job["head_branch"], job.get("pr_number")) for job in jobs] == wanted


def test_the_commit_is_the_projects_and_not_a_shared_librarys(jenkins):
    project = jenkins.add_item("", "app", MULTIBRANCH)
    checkouts = [{"lastBuiltRevision": {"SHA1": name, "branch": [{"name": name}]}} for name in ("lib", "main", "tool")]
    jenkins.add_build(jenkins.add_item(project, "main"), "SUCCESS", actions=checkouts)
    merge = {"revision": {"pullHash": "head", "baseHash": "base"}}
    jenkins.add_build(jenkins.add_item(project, "PR-3"), "SUCCESS", actions=[merge, *checkouts])
    jobs = pull(jenkins, project).records
    assert [(job["head_sha"], job.get("base_sha")) for job in jobs] == [("main", None), ("head", "base")]


def test_failed_tests_come_first_and_a_failed_build_keeps_its_other_cause(jenkins):
    job = jenkins.add_item("", "app")
    jenkins.add_build(job, "FAILURE", error=ERROR, cases=CASES)
    jenkins.add_build(job, "FAILURE", error="AssertionError: expected 2 but was 3", cases=CASES)
    jenkins.add_build(job, "UNSTABLE", error=ERROR, cases=CASES)
    jobs = pull(jenkins, job).records
    assert [job["conclusion"] for job in jobs] == ["failure"] * 3
    assert [len(job["failures"]) for job in jobs] == [1, 1, 2]
    assert all(job["failures"][0]["test"].endswith("adds") for job in jobs)
    assert jobs[2]["failures"][1]["text"] == ERROR


def test_each_run_of_a_matrix_build_is_a_job(jenkins):
    job = jenkins.add_item("", "app")
    runs = [
        {"number": number, "result": result, "url": f"{OWN_ADDRESS}{job}os={name}/{number}/"}
        for name, number, result in (("linux", 1, "SUCCESS"), ("preview", 1, "UNSTABLE"), ("retired", 0, "FAILURE"))
    ]
    jenkins.add_build(job, "UNSTABLE", sha="abc", runs=runs)
    child = {"child": {"url": runs[1]["url"]}, "result": {"suites": [{"cases": CASES}]}}
    jenkins.items[f"{job}1/testReport/"] = {"childReports": [child]}
    jobs = pull(jenkins, job).records
    assert [(job["name"], job["head_sha"], len(job.get("failures", []))) for job in jobs] == [
        ("app / os=linux", "abc", 0),
        ("app / os=preview", "abc", 1),
    ]


def test_sub_builds_take_the_change_of_their_parent(jenkins):
    parent, child = jenkins.add_item("", "pull-request"), jenkins.add_item("", "linux")
    jenkins.add_build(child, "FAILURE", error=ERROR)
    parts = [{"result": "FAILURE", "url": "job/linux/1/"}, {"result": "SUCCESS", "url": "job/deleted/4/"}]
    jenkins.add_build(parent, "FAILURE", subBuilds=parts, actions=[{"parameters": [{"name": "PR_ID", "value": "77"}]}])
    jobs = pull(jenkins, parent).records
    assert [(job["name"], job["conclusion"], job["pr_number"]) for job in jobs] == [
        ("linux", "failure", 77),
        ("deleted", "success", 77),
    ]


def test_a_missing_console_is_noted_and_its_build_kept(jenkins):
    jenkins.add_build(jenkins.add_item("", "app"), "FAILURE")
    jenkins.files.clear()
    outcome = pull(jenkins, "job/app")
    assert (outcome.records[0]["conclusion"], outcome.status) == ("failure", 0)
    assert "kept without its log" in outcome.said


def test_the_login_does_not_follow_a_console_to_another_server(jenkins):
    jenkins.add_build(jenkins.add_item("", "app"), "FAILURE")
    with StandIn() as storage:
        storage.files["/log"] = ERROR.encode()
        jenkins.fail("consoleText", Answer(302, headers={"Location": f"{storage.url}/log"}))
        assert pull(jenkins, "job/app").records[0]["failures"][0]["text"] == ERROR
    assert "authorization" not in storage.requests[0].headers


def test_bad_usage_is_explained(jenkins, monkeypatch):
    jenkins.add_build(jenkins.add_item("", "app"), None)
    assert "not a finished build" in pull(jenkins, "job/app/1").said
    assert pull(jenkins, "job/app", "--branch", "main").status == 2
    assert "answered 404" in pull(jenkins, "job/nope").said
    with_login = run("pull", "jenkins", jenkins.root.replace("//", f"//{USER}:{TOKEN}@"))
    assert with_login.status == 2 and TOKEN not in with_login.said
    jenkins.fail("api", Answer(200, b"<html>Sign in</html>"))
    assert "does not answer as Jenkins does" in pull(jenkins, "job/app").said
    monkeypatch.setenv("JENKINS_API_TOKEN", "wrong")
    assert "403; check the address, JENKINS_USER and JENKINS_API_TOKEN" in pull(jenkins, "job/app").said
    monkeypatch.delenv("JENKINS_USER")
    assert "set both" in pull(jenkins, "job/app").said


def test_recorded_answers(jenkins, shared_data):
    def serve(path, name):
        jenkins.items[path] = json.loads((shared_data / "formats/jenkins-api" / name).read_text())
        return jenkins.items[path]

    serve("job/node-test-commit-linux/19446/", "build-matrix.json")["number"] = 19446
    jobs = pull(jenkins, "job/node-test-commit-linux/19446/").records
    assert len(jobs) == 15
    assert [job["name"] for job in jobs if job["conclusion"] != "success"] == [
        "node-test-commit-linux / nodes=debian9-64"
    ]

    serve("job/node-test-pull-request/15449/", "build-multijob-failure.json")
    assert {job["pr_number"] for job in pull(jenkins, "job/node-test-pull-request/15449/").records} == {21273}

    serve("job/node-test-pull-request/32777/", "build-running.json")
    assert pull(jenkins, "job/node-test-pull-request/32777/").status == 2

    serve("job/citgm-smoker-nobuild/866/testReport/", "test-report.json")
    jenkins.items["job/citgm-smoker-nobuild/866/"] = {"number": 866, "result": "UNSTABLE"}
    [job] = pull(jenkins, "job/citgm-smoker-nobuild/866/").records
    assert {failure["test"] for failure in job["failures"]} == {"through2-v4.0.2"}
