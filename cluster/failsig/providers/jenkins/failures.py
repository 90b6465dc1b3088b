"""What a Jenkins build did and what went wrong, from its test report and its console."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element

from failsig.inputs.formats.reports.junit import test_name
from failsig.inputs.formats.reports.report import FailedTest, Report
from failsig.inputs.merging import join_accounts, with_picked
from failsig.inputs.values import nested, objects_in
from failsig.logs import Picked, is_generic
from failsig.providers.jenkins.api import Jenkins, item_path
from failsig.providers.job_logs import with_failures, with_log, with_passing_log
from failsig.providers.transport import RemoteError
from failsig.records import Account, Failure, Job

_SUITES = "suites[name,cases[className,name,status,errorDetails,errorStackTrace]]"
_REPORT_TREE = f"{_SUITES},childReports[child[url],result[{_SUITES}]]"
# What the `timeout` step and the Build Timeout plugin print.
_TIME_LIMIT = re.compile(r"Cancelling nested steps due to timeout|Timeout has been exceeded|Build timed out \(after")
_LONGEST_MATCH = 50


def with_failures_of(jenkins: Jenkins, job: Job, result: str) -> Job:
    """Failed tests first. An unstable build has no other cause; a failed one may, so its console is read too."""
    if job.cancelled:
        return _if_timed_out(jenkins, job)
    if not job.failed:
        return job
    report = _test_report(jenkins, job)
    if not (report and report.failed):
        return with_log(jenkins, job)
    tests = report.picked(jenkins.settings.patterns)
    if result == "UNSTABLE":
        return with_picked(job, tests)
    try:
        console = with_log(jenkins, job)
    except RemoteError as error:
        if error.status != 404:
            raise
        console = replace(job, account=Account(left_over=("its console could not be read",)))
    others = [failure for failure in console.failures if _adds_to(tests.failures, failure)]
    return _with_report(console, replace(tests, failures=(*tests.failures, *others)))


def with_passes_of(jenkins: Jenkins, job: Job) -> Job:
    """From the same two sources as a failed build's, so that their counts of tests can be compared."""
    console, report = with_passing_log(jenkins, job), _test_report(jenkins, job)
    return _with_report(console, report.picked(jenkins.settings.patterns)) if report and not report.failed else console


def _with_report(console: Job, tests: Picked) -> Job:
    """The report's count of passed tests comes before the console's."""
    return replace(with_picked(console, tests), account=join_accounts(tests.account, console.account))


def _if_timed_out(jenkins: Jenkins, job: Job) -> Job:
    """A time limit ends a build as ABORTED, as a person does. Only the console tells them apart."""

    def read(text: Iterator[str]) -> Job:
        timed_out = False

        def watched() -> Iterator[str]:
            nonlocal timed_out
            end = ""
            for chunk in text:
                timed_out = timed_out or bool(_TIME_LIMIT.search(end + chunk))
                end = (end + chunk)[-_LONGEST_MATCH:]
                yield chunk

        picked = with_failures(job, watched(), jenkins.settings.patterns, jenkins.routine(job))
        return replace(picked, conclusion="timed_out") if timed_out else job

    return jenkins.log(job, read)


def _test_report(jenkins: Jenkins, job: Job) -> Report | None:
    """From the job's own report, else from its part of the report of the build above it."""
    path, report = item_path(job.html_url), Report()
    for report_path in dict.fromkeys((path, item_path(str(job.workflow_id)))):
        try:
            answer = jenkins.get(f"{report_path}testReport/", _REPORT_TREE)
        except RemoteError as error:
            if error.status != 404:
                raise
            continue
        results = [answer] if report_path == path else []
        for child in objects_in(answer.get("childReports")):
            if report_path == path or item_path(str(nested(child, "child", "url"))) == path:
                results.append(child.get("result") or {})
        for suite in (suite for result in results for suite in objects_in(result.get("suites"))):
            for case in objects_in(suite.get("cases")):
                name, status = _test_name(case, suite), case.get("status")
                if status in ("FAILED", "REGRESSION"):
                    report.fail(FailedTest(name, case.get("errorDetails") or "", case.get("errorStackTrace") or ""))
                else:
                    (report.passes if status in ("PASSED", "FIXED") else report.skips).append(name)
        if not report.empty:
            return report
    return None


def _test_name(case: Mapping[str, Any], suite: Mapping[str, Any]) -> str:
    """The name that the test has when its XML report is scored inside a build."""
    element = Element("testcase", name=case.get("name") or "", classname=case.get("className") or "")
    return test_name(element, Element("testsuite", name=suite.get("name") or ""))


def _adds_to(tests: Sequence[Failure], line: Failure) -> bool:
    if is_generic(line.text):
        return False
    # A console and a report spell a test's path differently, but end it with the same name.
    if line.test:
        return not any(_last_name(line.test) == _last_name(test.test) for test in tests)
    return not any(test.message and test.message in line.text for test in tests)


def _last_name(test: str) -> str:
    return re.split(r"[.:#/ ]", re.split(r"[\[(]", test)[0].strip())[-1]
