"""The JSON that test runners write, and NUnit 2's XML."""

import json
from pathlib import Path

import pytest

from failsig.errors import InputError
from failsig.inputs import read_jobs
from failsig.inputs.extracting import extract
from failsig.settings import Patterns
from failsig.support.problems import Problems

ERROR = "TypeError: no price\n    at total (/app/cart.js:3:9)"


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


def go(action, test="", output=None):
    return {"Action": action, "Package": "shop/cart", "Test": test, "Output": output}


def jest(*tests, **file):
    results = [{"ancestorTitles": ["cart"], "title": title, "status": status} | more for title, status, more in tests]
    file = {"name": "/home/runner/work/app/app/cart.test.js", "assertionResults": results} | file
    return json.dumps({"numFailedTests": 0, "testResults": [file]})


def scenario(name, line, status, **result):
    steps = [{"name": "it is paid", "result": {"status": status} | result}]
    return {"keyword": "Scenario", "name": name, "line": line, "steps": steps}


def dart(number, name, result, **done):
    start = {"type": "testStart", "test": {"id": number, "name": name, "suiteID": 0}}
    error = {"type": "error", "testID": number, "error": "Bad state: no price", "stackTrace": ""}
    return [start, *[error] * (result == "error"), {"type": "testDone", "testID": number, "result": result} | done]


GO_FAILURE = [
    go("run", "TestSums"),
    go("output", "TestSums", "    cart_test.go:9: no price\n"),
    go("fail", "TestSums"),
]
DART_START = [{"protocolVersion": "0.1.1", "type": "start"}, {"type": "suite", "suite": {"id": 0, "path": "a.dart"}}]
REPORTS = {
    "shop/cart :: Test{}": lines(
        *GO_FAILURE, go("pass", "TestAdds"), go("skip", "TestShips"), go("output", "", "FAIL\n"), go("fail")
    ),
    "cart.test.js :: cart › {}": jest(
        ("Sums", "failed", {"failureMessages": [ERROR]}), ("Adds", "passed", {}), ("Ships", "pending", {})
    ),
    "cart.test.js > cart > {}": jest(
        ("Sums", "failed", {"failureMessages": [ERROR], "meta": {}}),
        ("Adds", "passed", {"meta": {}}),
        ("Ships", "skipped", {"meta": {}}),
    ),
    "cart {}": json.dumps(
        {
            "stats": {"passes": 1, "failures": 1},
            "pending": [{"fullTitle": "cart Ships"}],
            "failures": [{"fullTitle": "cart Sums", "err": {"message": "no price", "stack": ERROR}}],
            "passes": [{"fullTitle": "cart Adds"}],
        }
    ),
    "Cart {}": json.dumps(
        {
            "version": "3.12.0",
            "examples": [
                {"full_description": "Cart Sums", "status": "failed", "exception": {"message": "no price"}},
                {"full_description": "Cart Adds", "status": "passed"},
                {"full_description": "Cart Ships", "status": "pending"},
            ],
        }
    ),
    "Cart › {}": json.dumps(
        [
            {
                "name": "Cart",
                "elements": [
                    scenario("Sums", 3, "failed", error_message=ERROR),
                    scenario("Adds", 6, "passed"),
                    scenario("Ships", 9, "skipped"),
                ],
            }
        ]
    ),
    "a.dart :: {}": lines(
        *DART_START,
        *dart(1, "loading a.dart", "success", hidden=True),
        *dart(2, "Sums", "error"),
        *dart(3, "Adds", "success"),
        *dart(4, "Ships", "success", skipped=True),
        {"type": "done", "success": False},
    ),
    "Shop.Cart.{}": """<test-results failures="1" errors="0"><test-suite name="Shop" result="Failure"><results>
        <test-case name="Shop.Cart.Sums" success="False"><failure><message>no price</message></failure></test-case>
        <test-case name="Shop.Cart.Adds" result="Success"/><test-case name="Shop.Cart.Ships" executed="False"/>
        </results></test-suite></test-results>""",
    "Shop.{}": """<TestRun><ResultSummary outcome="Failed"><Counters failed="1"/></ResultSummary><Results>
        <UnitTestResult testName="Shop.Sums" outcome="Failed"><Output><ErrorInfo><Message>no price</Message>
        </ErrorInfo></Output></UnitTestResult><UnitTestResult testName="Shop.Adds" outcome="Passed"/>
        <UnitTestResult testName="Shop.Ships" outcome="NotExecuted"/></Results></TestRun>""",
    "a.Cart.{}": """<testsuite><testcase classname="a.Cart" name="Sums"><failure message="no price"/></testcase>
        <testcase classname="a.Cart" name="Adds"/><testcase classname="a.Cart" name="Ships"><skipped/></testcase>
        </testsuite>""",
}


def read(text, problems=None):
    Path("results.txt").write_text(text, encoding="utf-8")
    [job] = read_jobs(["results.txt"], problems or Problems())
    return job


@pytest.mark.parametrize("name", REPORTS)
def test_each_test_is_named_with_its_outcome(name):
    job = read(REPORTS[name])
    assert [(failure.test, "no price" in failure.message) for failure in job.failures] == [(name.format("Sums"), True)]
    assert (job.passed_test_names, job.skipped_test_names) == ((name.format("Adds"),), (name.format("Ships"),))
    account = job.account
    assert (account.failed_tests, account.passed_tests, account.unfinished, account.left_over) == (1, 1, "", ())
    assert extract(["results.txt"], Patterns())[0].failures == job.failures


@pytest.mark.parametrize(
    "text",
    [
        lines(*GO_FAILURE, *GO_FAILURE, go("pass", "TestSums"), go("pass")),
        jest(("Sums", "passed", {"invocations": 3, "retryReasons": [ERROR, ERROR]})),
        json.dumps([{"elements": [scenario("Sums", 3, status) for status in ("failed", "failed", "passed")]}]),
    ],
)
def test_a_pass_after_failed_attempts_is_a_flake(text):
    job = read(text)
    assert (job.conclusion, [(f.passed_on_retry, f.attempts) for f in job.failures]) == ("success", [(True, 2)])


def test_a_go_test_that_never_ended_is_the_one_that_hung():
    waiting = [go("run", "TestNext"), go("output", "TestNext", "=== PAUSE TestNext\n")]
    panic = go("output", "TestLease/renews", "panic: test timed out after 1s\n\ngoroutine 7 [running]:\n")
    job = read(lines(*waiting, go("run", "TestLease"), go("run", "TestLease/renews"), panic, go("fail")))
    assert [failure.text for failure in job.failures] == [
        "shop/cart :: TestLease/renews - panic: test timed out after 1s"
    ]
    assert job.account.unfinished


def test_what_fails_outside_the_tests_is_listed():
    job = read(jest(status="failed", message="  ● Test suite failed to run\n\n    Cannot find module 'left'"))
    assert (job.failures[0].text, job.account.failed_tests) == ("cart.test.js - Cannot find module 'left'", 0)
    job = read(REPORTS["shop/cart :: Test{}"] + "lint.go:3:1: unused import\n")
    assert job.failures[1].text == "lint.go:3:1: unused import"


@pytest.mark.parametrize("text", [lines(*GO_FAILURE), lines(*DART_START, *dart(1, "Sums", "error"))])
def test_events_that_break_off_are_incomplete(text):
    problems = Problems()
    assert read(text, problems).account.unfinished
    assert not problems.complete


@pytest.mark.parametrize("text", ['{"suites": [{"failed": 10}]}', '<results failed="10"/>', "<html><p>Error</p>"])
def test_what_is_not_understood_is_refused_by_every_command(text):
    with pytest.raises(InputError):
        read(text)
    [log] = extract(["results.txt"], Patterns())
    assert log.error
    assert not log.failures


@pytest.mark.parametrize("name", ["cart {}", "Cart {}"])
def test_the_order_of_a_reports_keys_does_not_matter(name, tmp_path):
    document = {"summary": {}} if name == "Cart {}" else {}
    (file := tmp_path / "report.json").write_text(
        json.dumps(document | dict(sorted(json.loads(REPORTS[name]).items())))
    )
    assert [failure.test for failure in extract([file], Patterns())[0].failures] == [name.format("Sums")]
