"""What programs are told of a job."""

import json
from pathlib import Path

from failsig import Triage
from failsig.report.scores import render, scores_to_json
from histories import finish, start

TRACE = """\
Traceback (most recent call last):
  File "shop/db.py", line 9, in connect
ConnectionError: could not resolve host db.example.com"""


def test_json_has_the_parts_of_a_failure_and_the_runs_account():
    cases = {"broken": f"<failure>{TRACE}</failure>", "flake": '<flakyError message="KeyError: 1"/>', "fine": ""}
    listed = "".join(f'<testcase name="{name}">{result}</testcase>' for name, result in cases.items())
    Path("report.xml").write_text(f'<testsuite failures="3">{listed}</testsuite>')
    scores = Triage("store").score("report.xml")
    [job] = json.loads(render(scores, "json"))["jobs"]
    assert [job] == scores_to_json(scores)["jobs"]
    broken, flake = job["failures"]
    assert (broken["subject"], broken["passed_on_retry"], flake["passed_on_retry"]) == ("db.example.com", False, True)
    assert "connect" in broken["place"]
    assert "shop/db.py" in broken["tail"]
    assert (job["account"]["failed_tests"], job["account"]["picked_tests"], job["allowed_to_fail"]) == (2, 1, False)


def test_the_records_that_are_given_back_lose_their_secrets():
    record = {"id": 1, "name": "a", "authorEmail": "dev@example.com", "failure_lines": ["KeyError: token=hunter2"]}
    Path("a.json").write_text(json.dumps(record | {"log_tail": "login --password hunter2"}))
    [given_back] = json.loads(render(Triage("store").score("a.json"), "drci"))["FAILED"]
    assert given_back == record | {"failure_lines": ["KeyError: token=***"], "log_tail": "login --password ***"}


def test_they_lose_the_projects_own_kinds_of_secret_too():
    Path("failsig.toml").write_text("[patterns]\nmask = ['acme-[0-9]+']\n")
    Path("a.json").write_text(json.dumps({"id": 1, "name": "a", "failure_lines": ["KeyError: acme-4711"]}))
    [given_back] = json.loads(finish(start("score", "a.json", "--format", "drci")).out)["FAILED"]
    assert given_back["failure_lines"] == ["KeyError: ***"]
