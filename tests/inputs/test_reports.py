"""TRX, NUnit 3, xUnit.net and CTRF, and what holds for a report in any format."""

import json
from pathlib import Path

import pytest

from failsig.errors import InputError
from failsig.inputs import JobDefaults, read_jobs
from failsig.inputs.formats.reports.files import report_in
from failsig.inputs.formats.reports.report import MOST_EXAMINED
from failsig.inputs.sources import source_of
from failsig.settings import Patterns
from failsig.support.problems import Problems

TEST, ERROR = "Shop.CartTests.Sums", "System.IO.IOException: Broken pipe"
SAID, TRACE = ERROR.replace(": ", " : "), "   at Shop.CartTests.Sums() in /src/CartTests.cs:line 9"
FAILURE = f"<failure><message>{SAID}</message><stack-trace>{TRACE}</stack-trace></failure>"
TRX_FAILED = (
    '<UnitTestResult testId="1" testName="Sums" outcome="Failed"><Output><ErrorInfo>'
    f"<Message>Test method {TEST} threw exception: \n{ERROR}</Message><StackTrace>{TRACE}</StackTrace>"
    "</ErrorInfo></Output></UnitTestResult>"
)
TRX_PASSED = '<UnitTestResult testId="2" testName="Adds" outcome="Passed"/>'
NUNIT_PASSED = '<test-case fullname="Shop.CartTests.Adds" result="Passed"/>'
XUNIT_PASSED = '<test name="Shop.CartTests.Adds" result="Pass"/>'
CTRF_PASSED = {"name": "Adds", "status": "passed"}


def trx(*results, outcome="Completed", summary=""):
    return (
        '<TestRun xmlns="urn:trx"><Times start="2026-03-14T23:38:01.1234567+01:00"/>'
        f"<Results>{''.join(results)}</Results>"
        '<TestDefinitions><UnitTest id="1"><TestMethod className="Shop.CartTests, Shop"/></UnitTest></TestDefinitions>'
        f'<ResultSummary outcome="{outcome}">{summary}</ResultSummary></TestRun>'
    )


def nunit(*cases, run='result="Passed"', fixture='result="Passed"'):
    suite = f'<test-suite fullname="Shop.CartTests" {fixture}>{"".join(cases)}</test-suite>'
    return f'<test-run start-time="2026-03-14 22:38:01Z" {run}>{suite}</test-run>'


def xunit(*tests, counts="", errors=""):
    run = f'<assembly run-date="2026-03-14" run-time="22:38:01" {counts}><errors>{errors}</errors>'
    return f"<assemblies>{run}<collection>{''.join(tests)}</collection></assembly></assemblies>"


def ctrf(*tests, **summary):
    results = {"summary": {"start": 1773527881000} | summary, "tests": tests}
    return json.dumps({"reportFormat": "CTRF", "specVersion": "0.0.0", "results": results})


def junit(*cases, counts=""):
    return f'<testsuite timestamp="2026-03-14T22:38:01" {counts}>{"".join(cases)}</testsuite>'


def failing(name, message=ERROR):
    return f'<testcase name="{name}"><failure message="{message}"/></testcase>'


def read(text, encoding="utf-8"):
    Path("results").write_bytes(text.encode(encoding))
    problems = Problems()
    [job] = read_jobs(["results"], problems)
    assert problems.messages == []
    return job


ONE_OF_EACH = {
    "junit": junit(failing(TEST), '<testcase name="a"/>', '<testcase name="b"><skipped/></testcase>'),
    "trx": trx(
        TRX_FAILED,
        TRX_PASSED,
        '<UnitTestResult outcome="NotExecuted"/>',
        outcome="Failed",
        summary='<Counters failed="1"/><RunInfos><RunInfo outcome="Error"><Text>a [FAIL]</Text></RunInfo></RunInfos>',
    ),
    "nunit": nunit(
        "<failure><message>One or more child tests had errors</message></failure>",
        f'<test-case fullname="{TEST}" result="Failed" label="Error">{FAILURE}</test-case>',
        NUNIT_PASSED,
        '<test-case result="Skipped" label="Ignored"/>',
        run='result="Failed" failed="1"',
        fixture='result="Failed" site="Child"',
    ),
    "xunit": xunit(
        f'<test name="{TEST}" result="Fail">{FAILURE}</test>',
        XUNIT_PASSED,
        '<test result="Skip"/>',
        counts='failed="1"',
    ),
    "ctrf": ctrf({"name": TEST, "status": "failed", "message": ERROR}, CTRF_PASSED, {"status": "pending"}, failed=1),
}


@pytest.mark.parametrize("text", ONE_OF_EACH.values(), ids=ONE_OF_EACH)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_format_gives_the_same_job(text, encoding):
    job = read(f"\n{text}", encoding)
    assert [(failure.test, failure.message) for failure in job.failures] == [(TEST, ERROR)]
    assert (job.conclusion, job.time.utctimetuple()[:6]) == ("failure", (2026, 3, 14, 22, 38, 1))
    account = job.account
    assert (account.failed_tests, account.picked_tests, account.passed_tests, account.tests_ran) == (1, 1, 1, True)
    assert (account.unfinished, account.left_over) == ("", ())


@pytest.mark.parametrize("more", [{}, {"retries": 2}, {"retryAttempts": [{"status": "failed"}]}])
def test_ctrf_says_whether_a_failed_test_was_tried_again(more):
    assert read(ctrf({"name": TEST, "status": "failed"} | more)).account.tests_retried == bool(more)


@pytest.mark.parametrize("text", [trx(TRX_PASSED), nunit(NUNIT_PASSED), xunit(XUNIT_PASSED), ctrf(CTRF_PASSED)])
def test_a_report_without_a_fault_passed(text):
    assert read(text).conclusion == "success"


@pytest.mark.parametrize(
    "text",
    [
        junit('<testcase name="a"/>', counts='errors="1"'),
        f'<testsuites failures="1">{junit(failing("a").replace("failure", "skipped"))}</testsuites>',
        trx(TRX_PASSED, summary='<Counters failed="0" timeout="1"/>'),
        nunit(NUNIT_PASSED, run='failed="1"'),
        xunit(XUNIT_PASSED, counts='errors="1"'),
        ctrf(CTRF_PASSED, failed=1),
    ],
    ids=range(6),
)
def test_a_failure_that_is_only_counted_fails_the_job(text):
    job = read(text)
    assert (job.conclusion, job.account.failed_tests, job.account.picked_tests) == ("failure", 1, 0)


@pytest.mark.parametrize(
    ("text", "clause"),
    [
        (junit('<testcase name="a" status="exploded"/>'), "the outcome 'exploded' of a is not understood"),
        (trx('<UnitTestResult testName="a" outcome="Pending"/>'), "'Pending' of a"),
        (nunit('<test-case name="a" result="Odd"/>'), "'Odd' of a"),
        (xunit('<test name="a"/>'), "'' of a"),
        (ctrf({"name": "a", "status": "other", "rawStatus": "crashed"}), "'crashed' of a"),
        (trx(TRX_PASSED, outcome="Aborted"), "outcome as Aborted"),
        (nunit(NUNIT_PASSED, run='result="Failed"'), "outcome as Failed"),
        (junit('<properties><property name="SuiteSucceeded" value="false"/></properties>'), "outcome as failed"),
        ('<failsafe-summary timeout="true"><completed>3</completed></failsafe-summary>', "time limit"),
    ],
    ids=range(9),
)
def test_an_outcome_that_no_failure_explains_is_left_over(text, clause):
    job = read(text)
    assert job.conclusion == "failure"
    assert clause in job.account.left_over[0]


CRASH = '<RunInfos><RunInfo outcome="Error"><Text>The active test run was aborted.</Text></RunInfo></RunInfos>'
SET_UP = FAILURE.replace("<message>", "<message>OneTimeSetUp: ")


@pytest.mark.parametrize(
    ("text", "clause"),
    [
        (trx(TRX_PASSED, outcome="Failed", summary=CRASH), "aborted"),
        (nunit(f'<test-case name="a" result="Failed" site="Parent">{SET_UP}</test-case>'), "set-up"),
        (nunit(f'<test-case name="a" result="Failed" label="Cancelled">{FAILURE}</test-case>'), "cancelled"),
        (
            nunit("<reason><message>No such file</message></reason>", fixture='result="Failed" label="Invalid"'),
            "loaded",
        ),
        (xunit(XUNIT_PASSED, errors=f'<error type="fatal">{FAILURE}</error>'), "crashed"),
        (ctrf({"name": "a", "status": "failed", "rawStatus": "interrupted"}), "interrupted"),
        (junit(failing("test_a", "collection failure")), "loaded"),
        (junit(failing("TestA", "panic: nil map")), "crashed"),
        (junit(failing("Cart &quot;before all&quot; hook")), "set-up"),
        (junit(failing("initializationError")), "set-up"),
        (junit(failing("")), "set-up"),
        (junit(failing("a"), '<testcase name="b"><skipped message="an earlier spec failed"/></testcase>'), "skipped"),
        (junit('<properties><property name="FailFast" value="true"/></properties>', failing("a")), "first failure"),
        ("<failsafe-summary><failureMessage>The forked VM terminated</failureMessage></failsafe-summary>", "crashed"),
    ],
    ids=range(14),
)
def test_a_run_that_did_not_reach_its_end_says_so(text, clause):
    job = read(text)
    assert job.conclusion == "failure"
    assert job.failures
    assert clause in job.account.unfinished


def test_a_fault_after_the_tests_is_a_failure_beside_them():
    tear_down = FAILURE.replace("<message>", "<message>One or more child tests had errors\nTearDown : ")
    clean_up = f'<error type="test-class-cleanup">{FAILURE}</error>'
    for text in nunit(tear_down, NUNIT_PASSED, fixture='result="Failed"'), xunit(XUNIT_PASSED, errors=clean_up):
        assert [failure.message for failure in read(text).failures] == [ERROR]


def test_the_rows_of_a_data_driven_test_are_its_failures():
    rows = "<InnerResults>" + TRX_FAILED.replace('"Sums"', '"Sums (2)"') + TRX_PASSED + "</InnerResults>"
    job = read(
        trx(
            f'<UnitTestResult testName="Sums" outcome="Failed">{rows}</UnitTestResult>',
            summary='<Counters failed="2"/>',
        )
    )
    assert [failure.test for failure in job.failures] == [f"{TEST} (2)"]
    assert job.account.failed_tests == 1


def test_ctrf_tells_a_retry_from_another_browser():
    pay = {"name": "pays", "suite": ["cart.spec.ts", "checkout"]}
    flaky = {"status": "passed", "retryAttempts": [{"status": "failed", "message": ERROR}], "browser": "webkit 17"}
    tests = pay | {"status": "failed", "browser": "firefox"}, pay | flaky, pay | {"status": "passed", "browser": "edge"}
    broken, retried = read(ctrf(*tests)).failures
    assert (broken.test, broken.passed_on_retry) == ("[firefox] › cart.spec.ts › checkout › pays", False)
    assert (retried.test[:8], retried.message, retried.passed_on_retry) == ("[webkit]", ERROR, True)
    assert read(ctrf(CTRF_PASSED | {"flaky": True})).conclusion == "success"


@pytest.mark.parametrize("files", [1, 50])
def test_a_crowd_of_failures_is_counted_and_sampled(files):
    cases = [failing(f"test_{number}") for number in range(999)] + [failing("z", "KeyError: 'rare'")]
    for number in range(files):
        Path(f"{number:02}.xml").write_text(junit(*cases[number * 1000 // files : (number + 1) * 1000 // files]))
    [job] = read_jobs(["."], Problems(), defaults=JobDefaults(sha="abc"))
    assert (len(job.failures), job.failures[-1].test) == (MOST_EXAMINED, "z")
    assert (job.account.failed_tests, job.account.picked_tests) == (1000, MOST_EXAMINED)
    assert job.account.left_over == (f"{1000 - MOST_EXAMINED} more failures were not looked at",)


def test_the_accounts_of_a_folder_add_up():
    for name, text in ONE_OF_EACH.items():
        Path(f"results.{name}").write_text(text)
    Path("crash.trx").write_text(trx(outcome="Aborted", summary='<Counters aborted="1"/>'))
    [job] = read_jobs(["."], Problems(), defaults=JobDefaults(sha="abc"))
    assert (job.account.failed_tests, job.account.picked_tests, job.account.passed_tests) == (6, 5, 5)
    assert "aborted" in job.account.unfinished


@pytest.mark.parametrize("text", ONE_OF_EACH.values(), ids=ONE_OF_EACH)
def test_no_cut_of_a_report_passes_for_whole(text):
    for length in range(20, len(text), 23):
        Path("a.xml").write_text(text[:length])
        problems = Problems()
        try:
            jobs = list(read_jobs(["a.xml"], problems))
        except InputError:
            continue
        assert not problems.complete
        assert all(job.failed and job.account.unfinished for job in jobs)


def test_a_report_that_is_cut_off_is_not_extracted():
    report = f"<!-- a > b -->{ONE_OF_EACH['trx']}".encode()
    assert report_in(source_of("a", [report]), Patterns()).failures[0].test == TEST
    with pytest.raises(InputError, match="cut off"):
        report_in(source_of("a", [report[:-9]]), Patterns())
