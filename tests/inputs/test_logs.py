"""Plain logs, the logs of a GitHub run, and folders."""

import gzip
import io
import json
import sys
import zipfile
from pathlib import Path

import pytest

from failsig.errors import InputError
from failsig.inputs import JobDefaults, read_jobs
from failsig.inputs.job_names import says_unstable
from failsig.support import opening
from failsig.support.problems import Problems

CAUSE = "ModuleNotFoundError: No module named 'yaml'"


def github_log(*lines):
    lines = ("Current runner version: '2.330.0'", *lines, "Cleaning up orphan processes")
    return "".join(f"2026-04-23T04:09:30.1158343Z {line}\n" for line in lines)


FAILED = github_log(CAUSE, "##[error]Process completed with exit code 1.")
PASSED = github_log("12 passed")


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def read(*inputs, **defaults):
    return list(read_jobs(inputs, Problems(), defaults=JobDefaults(**defaults)))


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_a_log_is_one_job_that_points_to_it(tmp_path):
    write({"unit.log.gz": gzip.compress(FAILED.encode())})
    [job] = read("unit.log.gz")
    assert (job.name, job.conclusion, job.log_path, job.failures) == ("unit", "failure", tmp_path / "unit.log.gz", ())
    assert job.time.isoformat().startswith("2026-04-23T04:09:30")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_log_on_standard_input_is_picked_at_once(monkeypatch, encoding):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FAILED.encode(encoding))))
    [job] = read("-")
    assert (job.log_path, job.failures[0].text) == (None, CAUSE)


def test_ids_are_stable_and_distinct():
    write({"a/unit.log": FAILED, "b/unit.log.gz": gzip.compress(FAILED.encode()), "c/unit.log": FAILED + "x"})
    assert read("a")[0].id == read("b")[0].id
    builds = [read("a"), read("c"), read("a", attempt=2), read("a", sha="abc"), read("a", pr=1), read("a", name="b")]
    assert len({job.id for [job] in builds}) == len(builds)


@pytest.mark.parametrize(
    ("log", "conclusion"),
    [
        ("building\n", "failure"),
        ("building\nFinished: SUCCESS\n" + "\0" * 20_000, "success"),
        ("Finished: SUCCESS\nFinished: UNSTABLE\n", "failure"),
        ("Finished: ABORTED\n", "failure"),
        ("\x1b[32;1mJob succeeded\x1b[0;m\n\n", "success"),
        (PASSED, "success"),
        (PASSED.partition("\n")[2], "failure"),
        (github_log("##[error]The operation was canceled."), "failure"),
        (PASSED.ljust(opening.CHUNK_BYTES - 4, "\n") + "##[error]Boom\n" + PASSED, "failure"),
    ],
    ids=range(9),
)
def test_a_log_failed_unless_it_shows_otherwise(log, conclusion):
    write({"a.log": log})
    assert read("a.log")[0].conclusion == conclusion
    assert read("a.log", conclusion="Failed")[0].conclusion == "failure"


@pytest.mark.parametrize(
    ("lines", "conclusion"),
    [
        (("##[group]Run acme/lint@v1", "##[endgroup]", CAUSE, "##[group]Run echo done", "done"), "failure"),
        (("##[group]Run make", "##[endgroup]", CAUSE, "Post job cleanup."), "failure"),
        (("##[group]Run make || true", "##[endgroup]", CAUSE, "##[group]Run echo done", "done"), "success"),
        (
            (
                "##[group]Run acme/lint@v1",
                "##[endgroup]",
                CAUSE,
                *["retried", "and", "then", "all", "was", "well", "with", "the", "world"],
            ),
            "success",
        ),
        (("##[group]Run make", "##[endgroup]", "done", "Post job cleanup.", CAUSE), "success"),
        (("##[group]Run acme/cache@v1", "##[endgroup]", "Cache not found for input keys: linux"), "success"),
    ],
    ids=range(6),
)
def test_a_github_step_may_fail_without_a_mark(lines, conclusion):
    write({"a.log": github_log(*lines)})
    [job] = read("a.log")
    assert job.conclusion == conclusion
    assert [failure.text for failure in job.failures] == [CAUSE] * job.failed


@pytest.mark.parametrize(
    ("log", "year"),
    [
        ("2001-01-01T00:00:00Z clock frozen\n", None),
        ("2001-01-01T00:00:00Z clock frozen\n" + FAILED.replace("2026-04-23T04:09:30.1158343Z ", ""), None),
        ("[Pipeline] sh\n+ make\nbuilding\n[2001-01-01T00:00:00.000Z] clock frozen\n", None),
        ("Started by timer\n[Pipeline] sh\n" + "[2026-05-27T20:40:51.205Z] + make\n" * 2, 2026),
        ("2026-10-11T18:44:05.973571Z 00O Running\n", 2026),
    ],
    ids=range(5),
)
def test_only_the_cis_own_stamps_give_the_time(log, year):
    write({"a.log": log})
    [job] = read("a.log")
    assert (job.time and job.time.year) == year


ENVIRONMENTS = {
    "GitHub": "GITHUB_ACTIONS=true GITHUB_JOB=unit GITHUB_SHA=abc GITHUB_HEAD_REF=fix GITHUB_REF=refs/pull/7/merge",
    "GitLab": "GITLAB_CI=true CI_JOB_NAME=unit CI_COMMIT_SHA=abc CI_COMMIT_REF_NAME=fix CI_MERGE_REQUEST_IID=7",
    "Jenkins": "JENKINS_URL=x JOB_NAME=unit/PR-7 BRANCH_NAME=PR-7 GIT_COMMIT=abc CHANGE_BRANCH=fix CHANGE_ID=7",
    "Buildkite": "BUILDKITE=true BUILDKITE_LABEL=unit BUILDKITE_COMMIT=abc BUILDKITE_BRANCH=fix "
    "BUILDKITE_PULL_REQUEST=7",
    "Travis": "TRAVIS=true TRAVIS_JOB_NAME=unit TRAVIS_COMMIT=abc TRAVIS_BRANCH=main TRAVIS_PULL_REQUEST_BRANCH=fix "
    "TRAVIS_PULL_REQUEST=7",
}


@pytest.mark.parametrize("variables", ENVIRONMENTS.values(), ids=ENVIRONMENTS)
def test_the_environment_supplies_what_the_options_do_not(variables, monkeypatch):
    for variable in variables.split():
        monkeypatch.setenv(*variable.split("="))
    write({"a.log": FAILED, "a.json": '{"id": 1, "name": "other"}'})
    record, job = read("a.log", "a.json")
    assert (job.name, job.head_sha, job.head_branch, job.pr_number) == ("unit", "abc", "fix", 7)
    assert record.head_sha == ""
    [job] = read("a.log", name="lint", id="5", attempt=2, pr=8, sha="def", branch="b", repo="acme/app")
    assert (job.name, job.id, job.run_attempt, job.pr_number) == ("lint", "5", 2, 8)
    assert (job.head_sha, job.head_branch, job.repo) == ("def", "b", "acme/app")


@pytest.mark.parametrize(
    "event",
    [
        {"pull_request": {"number": 7, "head": {"sha": "head"}, "base": {"sha": "base"}}},
        {"workflow_run": {"id": 3, "head_sha": "head", "pull_requests": [{"number": 7, "base": {"sha": "base"}}]}},
    ],
)
def test_the_github_event_knows_the_commit_under_test(event, monkeypatch):
    write({"a.log": FAILED, "event.json": json.dumps(event)})
    for name, value in {"ACTIONS": "true", "SHA": "merge-or-trunk", "EVENT_PATH": "event.json"}.items():
        monkeypatch.setenv(f"GITHUB_{name}", value)
    [job] = read("a.log")
    assert (job.head_sha, job.base_sha, job.pr_number) == ("head", "base", 7)


def test_logs_of_one_build_do_not_look_like_reruns():
    write({"lint.log": PASSED, "unit.log": FAILED})
    jobs = read(".", name="CI", id="5")
    assert [job.name for job in jobs] == ["CI / lint", "CI / unit"]
    assert jobs[0].id != jobs[1].id


def test_a_run_zip_gives_each_job_once():
    steps = {"docs/10_Clean up.txt": "##[error]Process completed with exit code 1.", "docs/2_Build.txt": CAUSE}
    queue = "2021-04-02T10:48:28.8052551Z ##[section]Starting: Prepare job build\n"
    files = {"0_unit.txt": FAILED, "unit/1_Run.txt": FAILED, "-21_lint.txt": PASSED, "1_unit (1).txt": queue}
    write({"run.zip": zipped(files | steps | {"__MACOSX/docs/._2_Build.txt": "x"})})
    docs, lint, unit = read("run.zip", sha="abc")
    assert [(job.name, job.conclusion) for job in (docs, lint)] == [("docs", "failure"), ("lint", "success")]
    assert (docs.failures[0].text, docs.failures[0].line_number, unit.failures[0].text) == (CAUSE, 1, CAUSE)
    assert (lint.failures, lint.head_sha) == ((), "abc")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"0_unit.txt": FAILED})[:-30], "cut off or damaged"),
        (zipped({"xl/workbook.xml": ""}), "Excel workbook"),
        (zipped({"report.xml": ""}), "unpack it"),
        (zipped({"0_unit.txt": "x" * 1_000_001}), "limit of 1 MB"),
    ],
    ids=range(4),
)
def test_zips_that_are_refused(content, cause, monkeypatch):
    monkeypatch.setattr(opening, "MAX_UNPACKED_MEGABYTES", 1)
    write({"a.zip": content})
    with pytest.raises(InputError, match=cause):
        read("a.zip")


def test_the_log_that_gh_prints_is_split_by_job():
    logs = {
        "unit (3.11)": "\ufeff" + FAILED,
        "lint": PASSED,
        "docs": github_log("##[error]The operation was canceled."),
    }
    write({"a.log": "".join(f"{job}\tUNKNOWN STEP\t{line}\n" for job in logs for line in logs[job].splitlines())})
    unit, lint, docs = read("a.log")
    assert docs.cancelled
    assert (unit.name, unit.failures[0].text, lint.conclusion) == ("unit (3.11)", CAUSE, "success")


@pytest.mark.parametrize("name", ["unstable-sort", "sort (a, 1, 2, unstable)"])
def test_a_files_name_does_not_make_a_job_unstable(name):
    write({f"{name}.log": FAILED, "b.log": PASSED})
    jobs = read(f"{name}.log") + read(f"{name}.log", "b.log", name="unit", sha="abc")
    assert not any(says_unstable(job.name) for job in jobs)
    assert not says_unstable("test (node, 22, 04, unstable)")
    assert says_unstable(read("b.log", name="sort (a, 1, 2, unstable)")[0].name)


def test_a_given_failure_overrules_a_log_that_ends_in_success():
    write({"a.log": "FAILED a.py::test_a - assert 1 == 2\nFinished: SUCCESS\n"})
    assert [failure.test for failure in read("a.log", conclusion="failure")[0].failures] == ["a.py::test_a"]


def test_a_folder_gives_its_records_and_not_their_logs_or_side_files():
    write(
        {
            "history/z.jsonl": '{"id": 1, "name": "unit", "log_path": "logs/1.log"}\n',
            "history/logs/1.log": FAILED,
            "history/README.md": "# Notes",
            "history/LICENSE.txt": "MIT",
            "history/coverage.xml": "<coverage/>",
            "history/shot.png": b"\x89PNG",
            "history/.git/a.log": FAILED,
        }
    )
    problems = Problems()
    assert [job.id for job in read_jobs(["history"], problems)] == [1]
    assert problems.messages == []


PASSING_REPORT = '<testsuite><testcase name="a"/></testsuite>'


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("results.tap", "not ok 1 - sums", "no test report"),
        ("build.txt", "FAILED a.py::test_a", "no test report"),
        ("build.log", "", "is empty"),
        ("jobs.json", '{"message": "API rate limit exceeded"}', "API rate limit"),
        ("results.csv", "test,result\na,failed\n", "columns id and name"),
        ("output.xml", "<robot/>", "its root is <robot>"),
        ("report.html", "<html>", "web page"),
        ("core", b"\x7fELF\0\0\1", "is binary"),
    ],
)
def test_a_file_in_a_folder_that_is_not_understood_is_a_loss(name, content, cause):
    write({"ok.xml": PASSING_REPORT, name: content})
    problems = Problems()
    assert [job.name for job in read_jobs(["."], problems)] == ["ok"]
    [message] = problems.messages
    assert message.startswith(f"{name}: ")
    assert cause in message
    assert not problems.complete


@pytest.mark.parametrize("name", ["license-check.xml", "authors/a.xml", ".tox/a.xml", ".a.xml", "coverage.xml", "a.md"])
def test_no_report_is_skipped_for_its_name(name):
    write({name: '<testsuite><testcase name="a"><failure/></testcase></testsuite>'})
    assert read(".")[0].failed


def test_what_repeats_another_file_is_skipped():
    write(
        {"0_unit.txt": FAILED, "unit/1_Run.txt": FAILED, "TEST-a.Cart.xml": PASSING_REPORT, "binary/output.bin": "\0"}
    )
    write({"a.Cart.txt": "Tests run: 1", "a.Cart-output.txt": ""})
    problems = Problems()
    assert [job.name for job in read_jobs(["."], problems)] == ["0_unit", "TEST-a.Cart"]
    assert problems.complete


def test_links_are_followed_once():
    write({"elsewhere/a.xml": PASSING_REPORT, "reports/README": "Reports."})
    for name, target in {"linked": "../elsewhere", "loop": ".", "gone.jsonl": "nowhere"}.items():
        Path("reports", name).symlink_to(target)
    problems = Problems()
    assert len(list(read_jobs(["reports"], problems))) == 1
    assert problems.messages == ["reports/gone.jsonl: No such file or directory"]


def test_a_log_that_no_record_points_to_is_a_loss():
    write({"jobs.jsonl": '{"id": 1, "name": "unit", "log_path": "1.log"}', "1.log": FAILED, "2.log": FAILED})
    problems = Problems()
    assert len(list(read_jobs(["."], problems))) == 1
    assert "2.log: no record points to this log" in problems.messages[0]


def test_a_folder_without_jobs_is_an_error():
    write({"README.md": "# Notes"})
    with pytest.raises(InputError, match="no job records, test reports or logs"):
        read(".")


def test_the_format_can_be_given():
    write({"go-test.json": '{"Action": "fail"}\n'})
    [job] = read_jobs(["go-test.json"], Problems(), input_format="log")
    assert job.log_path.name == "go-test.json"


@pytest.mark.parametrize(("name", "count"), [("bump", 436), ("cockpit", 200), ("pytorch", 87), ("veloren", 256)])
def test_real_histories(shared_data, name, count):
    problems = Problems()
    assert len(list(read_jobs([shared_data / "history" / name], problems))) == count
    assert all("holds no jobs" in message for message in problems.messages)
