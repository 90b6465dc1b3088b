"""The XML reports of .NET: Visual Studio's TRX, NUnit 3's and xUnit.net's."""

from __future__ import annotations

import re
from xml.etree.ElementTree import Element

from failsig.inputs.formats.reports.report import FailedTest, Report, number_in
from failsig.inputs.formats.reports.xml_elements import Closed, output_at, text_at

_TRX_PASSED = ("Passed", "Completed", "Warning")
_TRX_SKIPPED = ("NotExecuted", "Inconclusive")
_TRX_FAILED = ("Failed", "Error", "Timeout", "Aborted", "NotRunnable")
_TRX_COUNTERS = ("failed", "error", "timeout", "aborted")
_ABORTED = "the test run was aborted"
# Example: System.IO.IOException : Broken pipe
_SPACED_TYPE = re.compile(r"^((?:[\w`]+\.)+[\w`]+) : ")
# Example: Test method Shop.CartTests.Sums threw exception:
_MSTEST_HEADING = re.compile(r"^Test method \S+ threw exception:\s*")


def read_trx(elements: Closed, report: Report) -> None:
    test_ids: dict[int, str] = {}
    classes: dict[str, str] = {}
    with_failed_rows: set[Element] = set()
    listed = 0
    for element, path in elements:
        outcome = element.get("outcome", "")
        if element.tag == "Times":
            report.started(element.get("start"))
        elif element.tag == "TestMethod":
            classes[path[-1].get("id", "")] = element.get("className", "").partition(",")[0]
        elif element.tag == "ResultSummary":
            _read_trx_summary(element, report, listed)
        elif not path or path[-1].tag not in ("Results", "InnerResults"):
            continue
        elif outcome in _TRX_FAILED:
            listed += 1
            # A data-driven test holds its rows, and fails with them.
            with_failed_rows.update(path)
            if element not in with_failed_rows:
                test_ids[len(report.failed)] = element.get("testId", "")
                report.failed.append(_trx_failure(element))
        elif outcome in _TRX_PASSED:
            report.passed += element.find("InnerResults") is None
        elif outcome in _TRX_SKIPPED:
            report.skipped += 1
        else:
            report.not_understood(element.get("testName", "a test"), outcome)
    # MSTest and NUnit name a test by its method alone. Its class is in the definitions, which may come last.
    for place, test_id in test_ids.items():
        test, owner = report.failed[place], classes.get(test_id, "")
        if owner and not test.test.startswith(owner):
            report.failed[place] = test._replace(test=f"{owner}.{test.test}")


def _trx_failure(result: Element) -> FailedTest:
    message = text_at(result, "Output/ErrorInfo/Message") or result.get("outcome", "")
    output = output_at(result, "Output/StdOut", "Output/StdErr")
    return _failed(
        result.get("testName") or "unnamed test", message, text_at(result, "Output/ErrorInfo/StackTrace"), output
    )


def _read_trx_summary(summary: Element, report: Report, listed: int) -> None:
    counters, outcome = summary.find("Counters"), summary.get("outcome", "")
    if counters is not None:
        report.unlisted += max(sum(number_in(counters.get(name)) for name in _TRX_COUNTERS) - listed, 0)
    for info in summary.iterfind("RunInfos/RunInfo"):
        text = text_at(info, "Text")
        # xUnit repeats each failed test here.
        if info.get("outcome") in _TRX_FAILED and not text.endswith("[FAIL]"):
            report.failed.append(_failed("", text or "An error outside the tests", ""))
            report.unfinished = report.unfinished or (_ABORTED if "abort" in text.lower() else "")
    if outcome in ("Aborted", "Timeout", "PassedButRunAborted", "Disconnected", "InProgress"):
        report.unfinished = _ABORTED
    if outcome not in (*_TRX_PASSED, *_TRX_SKIPPED):
        report.failed_as_a_whole(outcome)


def read_nunit(elements: Closed, report: Report) -> None:
    listed = 0
    for element, _ in elements:
        # Unity adds the site to the result, as in Failed(Child).
        result, label = element.get("result", "").partition("(")[0], element.get("label", "")
        name = element.get("fullname") or element.get("name") or "unnamed test"
        if element.tag == "test-case":
            if result == "Failed" or label == "Invalid":
                listed += 1
                report.failed.append(_failed_in(element, name, label))
            elif result in ("Passed", "Warning"):
                report.passed += 1
            elif result in ("Skipped", "Inconclusive"):
                report.skipped += 1
            else:
                report.not_understood(name, result)
        elif element.tag == "test-suite" and result == "Failed":
            # A fixture's own fault follows the words about its tests, if some of those failed too.
            _, tear_down, fault = text_at(element, "failure/message").partition("TearDown : ")
            if tear_down:
                report.failed.append(_failed(name, fault, text_at(element, "failure/stack-trace")))
            elif label == "Invalid" or element.get("site") == "TearDown" or (label == "Error" and not listed):
                report.failed.append(_failed_in(element, name, label))
                report.unfinished = report.unfinished or (
                    "some tests could not be loaded" if label == "Invalid" else ""
                )
        elif element.tag == "test-run":
            report.started(element.get("start-time"))
            report.unlisted += max(number_in(element.get("failed")) - listed, 0)
            if result == "Failed":
                report.failed_as_a_whole(result)
        if label == "Cancelled":
            report.unfinished = "the test run was cancelled"


def read_xunit(elements: Closed, report: Report) -> None:
    listed = 0
    for element, _ in elements:
        name, result = element.get("name") or "unnamed test", element.get("result", "")
        if element.tag == "test":
            if result == "Fail":
                listed += 1
                report.failed.append(_failed_in(element, name))
            elif result == "Pass":
                report.passed += 1
            elif result in ("Skip", "NotRun"):
                report.skipped += 1
            else:
                report.not_understood(name, result)
        elif element.tag == "error":
            listed += 1
            report.failed.append(_failed_in(element, "", "An error outside the tests"))
            if element.get("type") == "fatal":
                report.unfinished = "the tests' process crashed"
        elif element.tag == "assembly":
            report.started(element.get("start-rtf") or f"{element.get('run-date')} {element.get('run-time')}")
            report.unlisted += max(number_in(element.get("failed")) + number_in(element.get("errors")) - listed, 0)
            listed = 0


def _failed_in(element: Element, test: str, otherwise: str = "") -> FailedTest:
    """NUnit and xUnit write a failure alike."""
    message = text_at(element, "failure/message") or text_at(element, "reason/message") or otherwise
    failure = element.find("failure")
    error_type = "" if failure is None else failure.get("exception-type", "")
    # The type of a failed assertion is not in xUnit's log, nor in its TRX.
    if error_type and not error_type.startswith("Xunit.Sdk.") and not message.startswith(error_type):
        message = f"{error_type}: {message}"
    return _failed(test, message, text_at(element, "failure/stack-trace"), output_at(element, "output"))


def _failed(test: str, message: str, trace: str, output: str = "") -> FailedTest:
    message = _SPACED_TYPE.sub(r"\1: ", _MSTEST_HEADING.sub("", message.strip()))
    return FailedTest(test, message, f"{message}\n{trace}" if trace else "", output=output)
