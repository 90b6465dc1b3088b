"""JUnit XML, in the dialects of the common test runners."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element

from failsig.inputs.formats.reports.junit_cases import failed_test, test_name
from failsig.inputs.formats.reports.report import FailedTest, Report, number_in
from failsig.inputs.formats.reports.xml_elements import Closed, output_at, text_at

_SUITES = ("testsuites", "testsuite")
_FAILED_AGAIN = ("rerunFailure", "rerunError")
_FAILED = ("failure", "error", *_FAILED_AGAIN)
_FLAKY = ("flakyFailure", "flakyError")
_OUTPUT = ("system-out", "system-err")
_STATUSES = {
    word: status
    for status, words in {
        "passed": "run completed passed pass success successful ok flaky",
        "skipped": "notrun disabled skipped skip suppressed pending ignored untested",
        "failed": "failed fail failure error errored broken panicked timedout timeout aborted interrupted",
    }.items()
    for word in words.split()
}
# Gradle does not sign its reports, but always writes these attributes, in this order.
_GRADLE_ATTRIBUTES = ["name", "tests", "skipped", "failures", "errors", "timestamp", "hostname", "time"]
# JUnit 5 names a data-driven case without its method, so that those of two methods can share a name.
_DATA_ROW = re.compile(r"\[\d+\]|repetition \d")
# CTest fails the run for these, and yet lists them as skipped.
_COULD_NOT_START = ("Unable to find executable", "Required Files Missing", "Fixture dependency failed")
# Example: Spec skipped because an earlier spec in an ordered container failed
_SKIPPED_FOR_A_FAILURE = re.compile(
    r"(?i)fail.?fast|(?:earlier|previous|prior) .{0,40}fail|depends on not successfully"
)
_GO_PROGRESS = re.compile(r"^\s*(?:=== |--- ).*", re.MULTILINE)


def read_junit(elements: Closed, report: Report) -> None:
    reader = _Reader(report)
    try:
        for element, path in elements:
            if element.tag == "testcase":
                reader.case(element, [suite for suite in path if suite.tag in _SUITES])
            elif element.tag in _SUITES:
                reader.suite(element, path)
    finally:
        report.failed = _without_go_parents(report.failed)


def read_failsafe_summary(elements: Closed, report: Report) -> None:
    """It lies among Failsafe's reports, and alone tells of a JVM that crashed."""
    *_, (summary, _) = elements
    if message := text_at(summary, "failureMessage").strip():
        report.failed.append(FailedTest("", "", message))
        report.unfinished = "the tests' process crashed"
    elif summary.get("timeout") == "true":
        report.left_over.append("Failsafe stopped the tests at its time limit")


class _Reader:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._results: Counter[Element] = Counter()
        """How many failures, retries included, each open suite has listed."""
        self._places: defaultdict[Element, dict[tuple[str, ...], int]] = defaultdict(dict)
        """Where each of an open suite's failed tests is in the report."""
        self._pytest_cases: set[str] = set()
        """pytest-rerunfailures writes each earlier attempt as a case with nothing in it."""

    def case(self, case: Element, suites: Sequence[Element]) -> None:
        report, suite = self._report, suites[-1]
        report.started(suite.get("timestamp"))
        name = test_name(case, suite, suites[0])
        key = (name, case.get("file", ""))
        place = self._places[suite].get(key)
        failed, flaky = self._failure_in(case, name), _first(case, _FLAKY)
        if failed is not None or flaky is not None:
            for around in suites:
                self._results[around] += max(sum(child.tag in _FAILED + _FLAKY for child in case), 1)
        if failed is not None:
            test = failed_test(name, failed, case)
            is_again = name in self._pytest_cases or (place is not None and _may_be_a_retry(case, suites))
            report.tests_retried |= is_again or _first(case, _FAILED_AGAIN) is not None or "Retry #1 ─" in test.body
            if place is None or report.failed[place].passed_on_retry:
                self._put(suite, key, test)
            elif not _may_be_a_retry(case, suites) and test.wording != report.failed[place].wording:
                self._put(suite, (*key, test.wording), test)
            if not _may_be_a_retry(case, suites):
                # A subtest or an assertion that fails after a known flake is a failure of its own.
                for later in (failed_test(name, result, case) for result in case.findall("failure")[1:]):
                    if later.wording != test.wording:
                        self._put(suite, (*key, later.wording), later)
            if not case.get("name"):
                report.unfinished = "a suite failed in its set-up"
        elif flaky is not None and place is None:
            self._put(suite, key, failed_test(name, flaky, case)._replace(passed_on_retry=True))
        elif (skipped := case.find("skipped")) is not None or _status(case) == "skipped":
            report.skipped += 1
            if skipped is not None and _SKIPPED_FOR_A_FAILURE.search(skipped.get("message", "")[:300]):
                report.unfinished = "tests were skipped after a failure"
        elif place is not None and _may_be_a_retry(case, suites):
            report.failed[place] = report.failed[place]._replace(passed_on_retry=True)
        else:
            report.passed += 1
            if suite.get("name") == "pytest":
                self._pytest_cases.add(name)

    def suite(self, suite: Element, path: Sequence[Element]) -> None:
        report = self._report
        report.started(suite.get("timestamp"))
        own = sum(child.tag in _FAILED for child in suite)
        if (result := _first(suite, _FAILED)) is not None:
            self._put(suite, (), failed_test(suite.get("name", ""), result, suite))
        places = self._places.pop(suite, {})
        if len(places) == 1 and not report.failed[place := next(iter(places.values()))].output:
            # Bazel puts a test's whole log beside it.
            report.failed[place] = report.failed[place]._replace(output=output_at(suite, *_OUTPUT))
        # Counters may include retries, so only what they count beyond every listed result is missing.
        counted = number_in(suite.get("failures")) + number_in(suite.get("errors"))
        unlisted = max(counted - self._results.pop(suite, 0) - own, 0)
        report.unlisted += unlisted
        for around in path:
            self._results[around] += own + unlisted
        if places and _property(suite, "FailFast") == "true":
            report.unfinished = "Ginkgo stopped at the first failure"
        if _property(suite, "SuiteSucceeded") == "false":
            if reason := _property(suite, "SpecialSuiteFailureReason"):
                report.left_over.append(f"Ginkgo says: {reason[:200]}")
            report.failed_as_a_whole("failed")

    def _failure_in(self, case: Element, name: str) -> Element | None:
        result, status = _first(case, _FAILED), _status(case)
        if result is None and (skipped := case.find("skipped")) is not None:
            return skipped if skipped.get("message") in _COULD_NOT_START else None
        if result is None and status not in ("passed", "skipped", "failed"):
            self._report.not_understood(name, status)
        return Element("failure") if result is None and status == "failed" else result

    def _put(self, suite: Element, key: tuple[str, ...], test: FailedTest) -> None:
        failed = self._report.failed
        place = self._places[suite].setdefault(key, len(failed))
        failed[place : place + 1] = [test]


def _status(case: Element) -> str:
    """Passed, skipped or failed; else the word that is not understood."""
    words = [word for name in ("result", "status") if (word := case.get(name, "").strip())]
    statuses = [_STATUSES.get(word.lower(), word) for word in words]
    return next((status for status in statuses if status != "passed"), "passed")


def _may_be_a_retry(case: Element, suites: Sequence[Element]) -> bool:
    """Only these runners are known to list a retry as another case. Elsewhere, cases of one name are rows of data."""
    if list(suites[0].attrib) == _GRADLE_ATTRIBUTES and len(suites) == 1:
        return not _DATA_ROW.match(case.get("name", ""))
    is_go, is_xcode = _property(suites[-1], "go.version"), _property(case, "repetition")
    return bool(is_go or is_xcode.startswith(("Repetition", "Retry")))


def _first(parent: Element, tags: Iterable[str]) -> Element | None:
    """What follows a test's failure is a retry, or a teardown that failed in turn."""
    return next((child for tag in tags if (child := parent.find(tag)) is not None), None)


def _property(holder: Element, name: str) -> str:
    properties = holder.find("properties")
    listed = [] if properties is None else list(properties)
    return next((item.get("value", "") for item in listed if item.get("name") == name), "")


def _without_go_parents(tests: list[FailedTest]) -> list[FailedTest]:
    """Go fails a test, without a word, whenever one of its subtests fails."""
    parents = {
        (test.test[: slash.start()], test.passed_on_retry)
        for test in tests
        for slash in re.finditer("/", test.test[:1000])
    }
    return [test for test in tests if (test.test, test.passed_on_retry) not in parents or _has_own_words(test)]


def _has_own_words(test: FailedTest) -> bool:
    return test.message not in ("", "Failed") or bool(_GO_PROGRESS.sub("", test.body).strip())
