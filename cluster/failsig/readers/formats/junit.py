"""JUnit XML, in the dialects of the common test runners."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, iterparse

from failsig.errors import InputError
from failsig.readers.files.sources import Source
from failsig.readers.formats.junit_failures import failure_in, test_name, with_cause_from
from failsig.readers.formats.times import as_time
from failsig.readers.outcomes import UNLISTED_TESTS, Outcome
from failsig.readers.reading import NoJobs, Reading
from failsig.records import FAILED_CONCLUSIONS, Failure, Job
from failsig.settings import Patterns
from failsig.support.opening import at_most, stream_of
from failsig.support.plurals import counted

MAX_XML_DEPTH = 100
MAX_XML_MEGABYTES = 250

_SUITES = ("testsuites", "testsuite")
_FAILED = ("failure", "error", "rerunFailure", "rerunError")
_FLAKY = ("flakyFailure", "flakyError")
_NOT_RUN = ("notrun", "disabled", "skipped", "suppressed")
# Gradle does not sign its reports, but always writes these attributes, in this order.
_GRADLE_ATTRIBUTES = ["name", "tests", "skipped", "failures", "errors", "timestamp", "hostname", "time"]
# JUnit 5 names a data-driven case without its method, so that those of two methods can share a name.
_DATA_ROW = re.compile(r"\[\d+\]|repetition \d")
_SOME = re.compile(r"\s*0*[1-9]\d*\s*")
_ENDED_EARLY = re.compile("no element found|unclosed|partial character")


@dataclass
class _Suite:
    element: Element
    cases_before: int
    lists_retries: bool
    """Only Gradle is known to write a retry as another case. Elsewhere, cases of one name are rows of data."""
    failures: dict[tuple[str, str, str], Failure] = field(default_factory=dict)


class _Report:
    def __init__(self, patterns: Patterns) -> None:
        self.cases = 0
        self.has_unlisted_failures = False
        self.time: datetime | None = None
        self._patterns = patterns
        self._open: list[_Suite] = []
        self._closed: list[Failure] = []

    def failures(self) -> tuple[Failure, ...]:
        found = [*self._closed, *(failure for suite in self._open for failure in suite.failures.values())]
        # Go fails a test, without a word, whenever one of its subtests fails.
        parents = {failure.test[:at] for failure in found for at in _slashes(failure.test)}
        found = [failure for failure in found if failure.tail or failure.test not in parents]
        if found and self.has_unlisted_failures:
            found.append(UNLISTED_TESTS)
        return tuple(sorted(dict.fromkeys(found), key=lambda failure: failure.passed_on_retry))

    def parse(self, chunks: Iterable[bytes]) -> None:
        path: list[Element] = []
        for event, element in iterparse(stream_of(chunks), events=("start", "end")):
            element.tag = element.tag.rpartition("}")[2]
            if event == "start":
                self._start(element, len(path))
                path.append(element)
                continue
            path.pop()
            if element.tag == "testcase":
                self._case(element)
            elif element.tag in _SUITES:
                self._end_suite()
            # Only what is still needed stays in memory.
            if path and path[-1].tag in _SUITES and not _describes(path[-1], element):
                path[-1].remove(element)

    def _start(self, element: Element, depth: int) -> None:
        if depth == 0 and element.tag not in _SUITES:
            raise NoJobs(f"not a JUnit report: its root is <{element.tag[:40]}>, not <testsuites> or <testsuite>")
        if depth >= MAX_XML_DEPTH:
            raise InputError(f"the XML is nested deeper than the limit of {MAX_XML_DEPTH} levels")
        if element.tag in _SUITES:
            self._open.append(_Suite(element, self.cases, depth == 0 and list(element.attrib) == _GRADLE_ATTRIBUTES))
            self.time = self.time or _time(element)

    def _case(self, case: Element) -> None:
        self.cases += 1
        suite = self._open[-1]
        name = test_name(case, suite.element)
        key = (name, case.get("file", ""), "")
        may_be_a_retry = suite.lists_retries and not _DATA_ROW.match(case.get("name", ""))
        earlier = suite.failures.get(key)
        failed, flaky = _first(case, _FAILED), _first(case, _FLAKY)
        if failed is None and case.get("status") in ("failed", "errored"):
            failed = Element("failure")
        if failed is not None:
            if earlier is None or earlier.passed_on_retry:
                suite.failures[key] = self._failure(name, failed, case)
            elif not may_be_a_retry and (other := self._failure(name, failed, case)).message != earlier.message:
                suite.failures.setdefault((name, key[1], other.message), other)
        elif flaky is not None and earlier is None:
            suite.failures[key] = replace(self._failure(name, flaky, case), passed_on_retry=True)
        elif earlier and may_be_a_retry and _ran(case):
            suite.failures[key] = replace(earlier, passed_on_retry=True)

    def _end_suite(self) -> None:
        suite = self._open.pop()
        failures = list(suite.failures.values())
        if (own := _first(suite.element, _FAILED)) is not None:
            self.cases += 1
            failures.append(failure_in(own, suite.element.get("name", ""), self._patterns))
        if self.cases == suite.cases_before and _counts_failures(suite.element):
            self.has_unlisted_failures = True
        if len(failures) == 1:
            # Bazel puts a test's whole log beside it.
            failures = [with_cause_from(suite.element, failures[0], self._patterns)]
        self._closed += failures

    def _failure(self, name: str, result: Element, case: Element) -> Failure:
        return with_cause_from(case, failure_in(result, name, self._patterns), self._patterns)


def read_junit(source: Source, reading: Reading) -> Iterable[Job]:
    if outcome := read_report(source, reading):
        reading.reports.append(outcome)
    return ()


def read_report(source: Source, reading: Reading) -> Outcome | None:
    """None if the conclusion is unknown: no test is listed or counted, or the file breaks off before any failure."""
    report, digest = _Report(reading.patterns), hashlib.sha256()

    def watched() -> Iterator[bytes]:
        for chunk in at_most(MAX_XML_MEGABYTES, source.chunks, "a test report"):
            digest.update(chunk)
            yield chunk

    fault = ""
    try:
        report.parse(watched())
    except DefusedXmlException:
        raise InputError("the XML declares entities, which a test report has no use for") from None
    except ParseError as error:
        fault = f"the XML is {'cut off' if _ENDED_EARLY.match(str(error)) else 'not well-formed'}: {error}"
    except (LookupError, ValueError) as error:
        raise InputError(f"the XML's encoding cannot be read ({error}); save it as UTF-8") from None
    failures = report.failures()
    failed = report.has_unlisted_failures or any(not failure.passed_on_retry for failure in failures)
    if fault:
        reading.lost(f"{source.name}: {fault}; kept {counted(len(failures) if failed else 0, 'failure')}")
    elif not report.cases:
        reading.well_formed = True
        reading.problems.note(f"{source.name}: the report lists no test")
    if not failed and (fault or not (report.cases or reading.defaults.conclusion in FAILED_CONCLUSIONS)):
        return None
    return Outcome(source.stem, digest.hexdigest(), "failure" if failed else "success", report.time, failures)


def _first(parent: Element, tags: Iterable[str]) -> Element | None:
    """A test counts once: what follows its first failure is a retry, or a teardown that failed in turn."""
    return next((child for tag in tags if (child := parent.find(tag)) is not None), None)


def _counts_failures(suite: Element) -> bool:
    return any(_SOME.fullmatch(suite.get(counter, "")) for counter in ("failures", "errors"))


def _describes(suite: Element, child: Element) -> bool:
    return child.tag in (*_FAILED, "system-out", "system-err") and suite.find(child.tag) is child


def _ran(case: Element) -> bool:
    return case.find("skipped") is None and case.get("status") not in _NOT_RUN and case.get("result") not in _NOT_RUN


def _slashes(name: str) -> Iterator[int]:
    return (match.start() for match in re.finditer("/", name[:1000]))


def _time(suite: Element) -> datetime | None:
    try:
        return as_time(suite.get("timestamp"))
    except ValueError:
        return None
