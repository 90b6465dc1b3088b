import gzip
import json
import os
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from failsig.providers import transport
from failsig.providers.logs import fetch_logs
from failsig.records import Job
from failsig.settings import Settings
from failsig.support.problems import Problems
from standin_github import job_log
from standin_server import HANG_UP, Answer, StandIn

ERROR = "ValueError: the widget has no handle"
LOG = job_log(ERROR)


@pytest.fixture
def host(monkeypatch):
    monkeypatch.setattr(transport, "RETRY_SECONDS", (0, 0, 0))
    with StandIn() as server:
        yield server


def failed(host, path, **fields):
    return replace(Job(path, "test", conclusion="failure", log_url=host.url + path), **fields)


def fetch(host, jobs, **settings):
    problems = Problems()
    settings = {"log_hosts": (host.url.removeprefix("http://"),)} | settings
    return list(fetch_logs(jobs, Settings(**settings), problems)), problems


@pytest.mark.parametrize(
    "answer",
    [
        LOG,
        gzip.compress(LOG),
        Answer(200, gzip.compress(LOG), {"Content-Encoding": "gzip"}),
        Answer(200, gzip.compress(gzip.compress(LOG)), {"Content-Encoding": "gzip"}),
        Answer(302, headers={"Location": "/moved"}),
    ],
    ids=["plain", "gzip file", "gzip coding", "both", "redirect"],
)
def test_failures_are_picked_from_the_log(host, answer):
    host.files = {"/log": answer, "/moved": LOG}
    [job], problems = fetch(host, [failed(host, "/log", failure_lines=("exit code 1",))])
    assert (job.failures[0].text, job.failure_lines, problems.messages) == (ERROR, ("exit code 1",), [])


def test_only_failed_jobs_without_a_log_are_fetched_and_order_is_kept(host):
    host.files["/a"] = host.files["/e"] = LOG
    jobs = [
        failed(host, "/a"),
        failed(host, "/b", conclusion="success"),
        failed(host, "/c", log_tail="known"),
        failed(host, "/d", log_url=""),
        failed(host, "/e"),
    ]
    fetched, _ = fetch(host, jobs)
    assert [(job.id, bool(job.failures)) for job in fetched] == [(job.id, job.id in host.files) for job in jobs]
    assert sorted(request.path for request in host.requests) == ["/a", "/e"]


def test_logs_are_fetched_side_by_side(host, monkeypatch):
    all_asked = threading.Barrier(3, timeout=30)
    monkeypatch.setattr(host, "handle", lambda request: Answer(200, LOG) if all_asked.wait() >= 0 else None)
    jobs, _ = fetch(host, [failed(host, f"/{number}") for number in range(3)])
    assert all(job.failures for job in jobs)


def test_no_host_is_allowed_by_default_and_the_refusal_is_said_once(host):
    jobs, problems = fetch(host, [failed(host, "/a"), failed(host, "/b")], log_hosts=())
    assert (len(jobs), host.requests) == (2, [])
    [message] = problems.messages
    assert "127.0.0.1" in message and "log_hosts" in message


def test_a_host_can_be_a_pattern(host):
    host.files["/log"] = LOG
    [job], _ = fetch(host, [failed(host, "/log")], log_hosts=("127.0.0.*",))
    assert job.failures


def test_a_redirect_must_stay_on_allowed_hosts(host):
    with StandIn() as other:
        host.files["/log"] = Answer(302, headers={"Location": f"{other.url}/log"})
        [job], problems = fetch(host, [failed(host, "/log")])
    assert (job.failures, other.requests) == ((), [])
    assert "log_hosts" in problems.messages[0]


def test_passing_faults_are_retried(host):
    host.files["/log"] = LOG
    host.fail("/log", HANG_UP, Answer(503), Answer(200, LOG, cut_off=True))
    [job], problems = fetch(host, [failed(host, "/log")])
    assert (job.failures[0].text, problems.messages) == (ERROR, [])


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Answer(404), "answered 404"),
        (HANG_UP, "no whole answer"),
        (b"x" * 20_000, "max_download_megabytes"),
        (gzip.compress(b"x" * 20_000), "max_download_megabytes"),
        (gzip.compress(LOG)[:-20], "gzip data is cut off"),
        (Answer(302, headers={"Location": "/log"}), "redirects more than"),
    ],
    ids=["missing", "silent", "large", "large unpacked", "damaged", "loop"],
)
def test_a_log_that_cannot_be_had_is_noted_and_its_job_kept(host, answer, cause):
    host.files["/log"] = answer
    job = failed(host, "/log", log_url=f"{host.url}/log?sig=signedSecret")
    jobs, problems = fetch(host, [job], max_download_megabytes=0.01)
    assert jobs == [job]
    assert cause in problems.messages[0] and "signedSecret" not in problems.messages[0]


def test_a_download_has_a_deadline(host, monkeypatch):
    monkeypatch.setattr(transport, "MAX_SECONDS", -1)
    host.files["/log"] = LOG
    assert "took more than" in fetch(host, [failed(host, "/log")])[1].messages[0]


@pytest.mark.parametrize("address", ["s3://bucket/log", "log.txt", "http://", "http://127.0.0.1:port/"])
def test_only_web_addresses_are_fetched(host, address):
    _, problems = fetch(host, [failed(host, "/log", log_url=address)])
    assert "not an http or https address" in problems.messages[0]


def test_a_host_that_is_down_is_given_up_on(host):
    host.files = {f"/{number}": Answer(503) for number in range(200)}
    jobs, _ = fetch(host, [failed(host, path) for path in host.files])
    assert len(jobs) == 200
    assert len({request.path for request in host.requests}) < 40


def test_score_fetches_the_log_that_a_record_points_to(host):
    host.files["/log"] = gzip.compress(LOG)
    record = {"id": 1, "name": "test", "conclusion": "failure", "logUrl": f"{host.url}/log"}
    Path("answer.json").write_text(json.dumps({"FAILED": [record], "FLAKY": []}))
    Path("failsig.toml").write_text('log_hosts = ["127.0.0.1"]')
    command = [sys.executable, "-m", "failsig", "score", "answer.json", "--fetch-logs", "--format", "github", "--gate"]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"GITHUB_OUTPUT": "outputs"})
    assert result.returncode == 1, result.stderr
    assert result.stdout.startswith("::error ") and ERROR in result.stdout
    assert "blocking=true" in Path("outputs").read_text()
