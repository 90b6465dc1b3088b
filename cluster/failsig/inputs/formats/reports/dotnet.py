"""The XML reports of .NET: Visual Studio's TRX, NUnit's and xUnit.net's."""

from __future__ import annotations

from xml.etree.ElementTree import Element

from failsig.inputs.formats.reports.report import FailedTest, Report, number_in
from failsig.inputs.formats.reports.xml_elements import Closed, output_at, text_at
from failsig.support.lazy_patterns import regex

Words = tuple[str, ...]

_NUNIT_FAILED = ("Failed", "Failure", "Error", "NotRunnable", "Cancelled")
_NUNIT_PASSED = ("Passed", "Warning", "Success")
_NUNIT_SKIPPED = ("Skipped", "Inconclusive", "Ignored")
_NUNIT_SUCCESS: dict[str | None, str] = {"True": "Success", "False": "Failure"}
_TRX_PASSED = ("Passed", "Completed", "Warning")
_TRX_SKIPPED = ("NotExecuted", "Inconclusive")
_TRX_FAILED = ("Failed", "Error", "Timeout", "Aborted", "NotRunnable")
_TRX_COUNTERS = ("failed", "error", "timeout", "aborted")
_ABORTED = "the test run was aborted"
# Example: System.IO.IOException : Broken pipe
_SPACED_TYPE = regex(r"^((?:[\w`]+\.)+[\w`]+) : ")
# Example: Test method Shop.CartTests.Sums threw exception:
_MSTEST_HEADING = regex(r"^Test method \S+ threw exception:\s*")


def read_trx(elements: Closed, report: Report) -> None:
    results: list[tuple[str, str, FailedTest]] = []
    classes: dict[str, str] = {}
    with_failed_rows: set[Element] = set()
    summary, listed = None, 0
    try:
        for element, path in elements:
            outcome = element.get("outcome", "")
            if element.tag == "Times":
                report.started(element.get("start"))
            elif element.tag == "TestMethod":
                classes[path[-1].get("id", "")] = element.get("className", "").partition(",")[0]
            elif element.tag == "ResultSummary":
                summary = element
            elif path and path[-1].tag in ("Results", "InnerResults"):
                # A data-driven test holds its rows, and fails with them.
                if outcome in _TRX_FAILED:
                    listed += 1
                    with_failed_rows.update(path)
                if element not in with_failed_rows and (outcome in _TRX_FAILED or element.find("InnerResults") is None):
                    results.append((element.get("testId", ""), outcome, _trx_failure(element)))
    finally:
        # MSTest and NUnit name a test by its method alone. Its class is in the definitions, which may come last.
        for test_id, outcome, result in results:
            owner = classes.get(test_id, "")
            name = result.test if result.test.startswith(owner) else f"{owner}.{result.test}"
            _add(report, result._replace(test=name), outcome, _TRX_FAILED, _TRX_PASSED, _TRX_SKIPPED)
    if summary is not None:
        _read_trx_summary(summary, report, listed)


def _add(report: Report, result: FailedTest, outcome: str, failed: Words, passed: Words, skipped: Words) -> None:
    if outcome in failed:
        report.fail(result)
    elif outcome in passed or outcome in skipped:
        (report.passes if outcome in passed else report.skips).append(result.test)
    else:
        report.not_understood(result.test, outcome)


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
    """Versions 2 and 3."""
    for element, _ in elements:
        # Unity adds the site to the result, as in Failed(Child). Before 2.5 there is only `success`.
        result = element.get("result", "").partition("(")[0] or _NUNIT_SUCCESS.get(element.get("success"), "")
        label, name = element.get("label", ""), element.get("fullname") or element.get("name") or "unnamed test"
        if element.tag == "test-case":
            outcome = "Failed" if label == "Invalid" else result or "Ignored" * (element.get("executed") == "False")
            _add(report, _failed_in(element, name, label), outcome, _NUNIT_FAILED, _NUNIT_PASSED, _NUNIT_SKIPPED)
        elif element.tag == "test-suite" and result == "Failed":
            # A fixture's own fault follows the words about its tests, if some of those failed too.
            _, tear_down, fault = text_at(element, "failure/message").partition("TearDown : ")
            if tear_down:
                report.failed.append(
                    _failed(name, fault, text_at(element, "failure/stack-trace"))._replace(counted=False)
                )
            elif label == "Invalid" or element.get("site") == "TearDown" or (label == "Error" and not report.failed):
                report.failed.append(_failed_in(element, name, label)._replace(counted=False))
                report.unfinished = report.unfinished or (
                    "some tests could not be loaded" if label == "Invalid" else ""
                )
        elif element.tag == "test-suite" and result in ("Failure", "Error") and not report.went_wrong:
            if text_at(element, "failure/message"):
                report.failed.append(_failed_in(element, name)._replace(counted=False))
            report.failed_as_a_whole(result)
        elif element.tag in ("test-run", "test-results"):
            report.started(element.get("start-time") or f"{element.get('date')} {element.get('time')}")
            report.counts(failed=sum(number_in(element.get(key)) for key in ("failed", "failures", "errors")))
            if result == "Failed":
                report.failed_as_a_whole(result)
        if "Cancelled" in (label, result):
            report.unfinished = "the test run was cancelled"


def read_xunit(elements: Closed, report: Report) -> None:
    before = 0
    for element, _ in elements:
        if element.tag == "test":
            test = _failed_in(element, element.get("name") or "unnamed test")
            _add(report, test, element.get("result", ""), ("Fail",), ("Pass",), ("Skip", "NotRun"))
        elif element.tag == "error":
            report.failed.append(_failed_in(element, "", "An error outside the tests"))
            if element.get("type") == "fatal":
                report.unfinished = "the tests' process crashed"
        elif element.tag == "assembly":
            report.started(element.get("start-rtf") or f"{element.get('run-date')} {element.get('run-time')}")
            counted = number_in(element.get("failed")) + number_in(element.get("errors"))
            report.unlisted += max(counted - (len(report.failed) - before), 0)
            before = len(report.failed)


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
