"""JUnit XML, in the dialects of the common test runners."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import chain
from textwrap import dedent
from typing import NamedTuple
from xml.etree.ElementTree import Element

from failsig.inputs.formats.reports.report import LONGEST_TEXT, FailedTest, Report, number_in
from failsig.inputs.formats.reports.xml_elements import Closed, output_at, text_at
from failsig.logs import SCOPE_MARK, is_generic
from failsig.support.lazy_patterns import regex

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
# These runners mark their retries in another way, or leave them out.
_LISTS_NO_RETRIES = regex(r"(?i)surefire|'(?:pytest|(?:jest|vitest|mocha) tests)'")
# JUnit 5 names a data-driven case without its method, so that those of two methods can share a name.
_DATA_ROW = regex(r"\.(?:\[\d+\]|repetition \d)")
# CTest fails the run for these, and yet lists them as skipped.
_COULD_NOT_START = ("Unable to find executable", "Required Files Missing", "Fixture dependency failed")
# Example: Spec skipped because an earlier spec in an ordered container failed
_SKIPPED_FOR_A_FAILURE = regex(r"(?i)fail.?fast|(?:earlier|previous|prior) .{0,40}fail|depends on not successfully")


_ERROR_TYPE = regex(r"[\w.$\\:]*[a-z][\w.$\\:]*")
_GO_TEST = regex(r"(?:Test|Example|Fuzz|Benchmark)\S*")
_JEST_HEADING = regex(r"\s*● Test suite failed to run\s*")
_PHPUNIT_HEADING = regex(r"[\w\\]+::\w+(?: with data set .*)?\n|[\w./-]+\.phpt\s*")
_CYPRESS_CAUSE = regex(r"^ *> (?!The following error)(.+)", re.MULTILINE)
_PYTEST_MARK = regex(r"^ *E +", re.MULTILINE)
_PLAYWRIGHT_HEADING = regex(r" *(?:\[.*\] › )?\S+:\d+:\d+ › .*\n")
_SCRIPT_FILE = regex(r".+\.[cm]?[jt]sx?")


class _Case(NamedTuple):
    name: str
    attempts: list[list[FailedTest]]
    """The errors of each. Surefire and its like list all attempts within one case."""
    is_repetition: bool


def read_junit(elements: Closed, report: Report) -> None:
    cases: dict[Element, dict[object, list[_Case]]] = defaultdict(lambda: defaultdict(list))
    """Of each open suite, by test."""
    listed: Counter[Element] = Counter()
    """How many failures, retries included, each open suite has listed."""
    root = None
    try:
        for element, path in elements:
            root = path[0] if path else element
            if element.tag == "testcase":
                suite = next(suite for suite in reversed(path) if suite.tag in _SUITES)
                report.started(suite.get("timestamp"))
                if case := _read_case(element, suite, root, report):
                    key = (case.name, element.get("file")) if element.get("name") else object()
                    cases[suite][key].append(case)
                    listed.update(dict.fromkeys(path, sum(map(len, case.attempts))) if case.attempts[0] else ())
            elif element.tag in _SUITES:
                _add_suite(element, root, cases.pop(element, {}).values(), report)
                own = sum(child.tag in _FAILED for child in element)
                # Counters may include retries, so only what they count beyond every listed result is missing.
                counted = number_in(element.get("failures")) + number_in(element.get("errors"))
                unlisted = max(counted - listed.pop(element, 0) - own, 0)
                report.unlisted += unlisted
                listed.update(dict.fromkeys(path, own + unlisted))
    finally:
        # The file may break off inside a suite.
        for suite, tests in cases.items():
            _add_suite(suite, suite if root is None else root, tests.values(), report)
        report.drop_silent_parents()


def read_failsafe_summary(elements: Closed, report: Report) -> None:
    """It lies among Failsafe's reports, and alone tells of a JVM that crashed."""
    *_, (summary, _) = elements
    if message := text_at(summary, "failureMessage").strip():
        report.failed.append(FailedTest("", "", message))
        report.unfinished = "the tests' process crashed"
    elif summary.get("timeout") == "true":
        report.left_over.append("Failsafe stopped the tests at its time limit")


def _read_case(case: Element, suite: Element, root: Element, report: Report) -> _Case | None:
    """None for one that was skipped."""
    name, status, skipped = test_name(case, suite, root), _status(case), case.find("skipped")
    # An error after a test's failure is a teardown that failed in turn.
    first = case.findall("failure") or case.findall("error")[:1]
    if not first and skipped is not None and skipped.get("message") in _COULD_NOT_START:
        first = [skipped]
    again = [[result] for result in case if result.tag in _FAILED_AGAIN]
    if first or again or (status == "failed" and skipped is None):
        attempts = [results for results in (first, *again) if results] or [[Element("failure")]]
        report.unfinished = report.unfinished if case.get("name") else "a suite failed in its set-up"
    elif flaky := [[result] for result in case if result.tag in _FLAKY]:
        attempts = [*flaky, []]
    elif skipped is not None or status == "skipped":
        report.skips.append(name)
        if skipped is not None and _SKIPPED_FOR_A_FAILURE.search(skipped.get("message", "")[:300]):
            report.unfinished = "tests were skipped after a failure"
        return None
    else:
        attempts = [[]]
        if status != "passed":
            report.not_understood(name, status)
    errors = [[_failed_test(name, result, case) for result in results] for results in attempts]
    # Playwright puts all attempts into one text.
    errors += errors[:1] * (errors[0][0].body.count("Retry #") if len(errors) == 1 and errors[0] else 0)
    return _Case(name, errors, _property(case, "repetition").startswith(("Repetition", "Retry")))


def _add_suite(suite: Element, root: Element, tests: Collection[list[_Case]], report: Report) -> None:
    report.started(suite.get("timestamp"))
    before, is_pytest = len(report.failed), suite.get("name") == "pytest"
    lists_retries = list(root.attrib) == _GRADLE_ATTRIBUTES or bool(_property(suite, "go.version"))
    # No runner tries a test again that has passed, so then this one gives several tests one name.
    shares_names = any(not case.attempts[-1] for own in tests for case in own[:-1])
    shares_names |= bool(_LISTS_NO_RETRIES.search(f"{root.attrib} {suite.attrib}"))
    for cases in tests:
        name, attempts = cases[0].name, [errors for case in cases for errors in case.attempts]
        if is_pytest and attempts[-1] and not attempts[0]:
            # pytest-rerunfailures writes each earlier attempt as a case with nothing in it.
            report.fail(*chain(*attempts), attempts=len(attempts))
        elif cases[0].is_repetition or (
            not _DATA_ROW.search(name) and (lists_retries or not (shares_names or _is_a_title(name)))
        ):
            report.add(name, attempts)
        else:
            for case in cases:
                report.add(name, case.attempts)
    if own := [result for result in suite if result.tag in _FAILED]:
        report.failed.append(_failed_test(suite.get("name", ""), own[0], suite))
    if len(report.failed) == before + 1 and not report.failed[-1].output:
        # Bazel puts a test's whole log beside it.
        report.failed[-1] = report.failed[-1]._replace(output=output_at(suite, *_OUTPUT))
    if len(report.failed) > before and _property(suite, "FailFast") == "true":
        report.unfinished = "Ginkgo stopped at the first failure"
    if _property(suite, "SuiteSucceeded") == "false":
        if reason := _property(suite, "SpecialSuiteFailureReason"):
            report.left_over.append(f"Ginkgo says: {reason[:200]}")
        report.failed_as_a_whole("failed")


def _is_a_title(name: str) -> bool:
    """Nothing keeps two tests from having one title, as a language keeps two functions from having one name."""
    return " " in name.replace(SCOPE_MARK, "")


def _status(case: Element) -> str:
    """Passed, skipped or failed; else the word that is not understood."""
    words = [word for name in ("result", "status") if (word := case.get(name, "").strip())]
    statuses = [_STATUSES.get(word.lower(), word) for word in words]
    return next((status for status in statuses if status != "passed"), "passed")


def _property(holder: Element, name: str) -> str:
    properties = holder.find("properties")
    listed = [] if properties is None else list(properties)
    return next((item.get("value", "") for item in listed if item.get("name") == name), "")


def test_name(case: Element, suite: Element, root: Element | None = None) -> str:
    """As the runner's own log names the test, so that a report and a log give one signature."""
    name, owner = case.get("name", "").strip(), case.get("classname", "").strip()
    if suite.get("name") == "pytest" and owner and name:
        parts = owner.split(".")
        first_class = next((index for index, part in enumerate(parts) if index and part[:1].isupper()), len(parts))
        return "::".join([f"{'/'.join(parts[:first_class])}.py", *parts[first_class:], name])
    if root is not None and "id" in root.attrib and owner == suite.get("name") and _SCRIPT_FILE.fullmatch(owner):
        # Playwright runs a test once in each project, and gives the project as the suite's host.
        project = f"[{suite.get('hostname')}]" if suite.get("hostname") else ""
        return " › ".join(filter(None, (project, owner, name.removeprefix(project).strip())))
    if name.startswith("[It] "):
        return name.removeprefix("[It] ")
    if not owner or name == owner or name.startswith(f"{owner} ") or name.endswith(f" {owner}"):
        return name or suite.get("name", "") or "unnamed test"
    if not name:
        return owner
    is_go, is_rust = "/" in owner and _GO_TEST.fullmatch(name), "::" in owner + name and " " not in name
    if is_go or is_rust:
        return f"{owner}{SCOPE_MARK}{name}"
    return f"{owner} › {name}" if " " in owner else f"{owner}.{name}"


def _failed_test(test: str, result: Element, holder: Element) -> FailedTest:
    message = result.get("message", "")[:LONGEST_TEXT].strip()
    message, body = _without_wrapping(message, text_at(result, "stackTrace") or text_at(result, "."))
    # nextest's "test failure" and Catch2's "REQUIRE" are not the types of errors.
    error_type = result.get("type", "")[:300]
    is_type = _ERROR_TYPE.fullmatch(error_type) and error_type != holder.get("status")
    return FailedTest(test, message, body, error_type if is_type else "", output_at(holder, "system-out", "system-err"))


def _without_wrapping(message: str, body: str) -> tuple[str, str]:
    """The message and the body, without the words that a runner puts before any error."""
    if message.startswith("Traceback ("):
        return "", body or message
    if message.startswith("The following error originated") and (cause := _CYPRESS_CAUSE.search(body)):
        return cause[1], body[cause.start(1) :]
    if heading := _PLAYWRIGHT_HEADING.match(body):
        return "", dedent(body[heading.end() :]).strip()
    if heading := _JEST_HEADING.match(body):
        return message, body[heading.end() :]
    if not message and (repeated := _PHPUNIT_HEADING.match(body)):
        return "", body[repeated.end() :]
    if message.startswith("self = ") and _PYTEST_MARK.search(body):
        # Old versions of pytest give the whole traceback as the message.
        return _PYTEST_MARK.split(body)[1].partition("\n")[0], body
    return "" if body and is_generic(message) else message, body
