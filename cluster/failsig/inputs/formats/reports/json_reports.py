"""Test reports in JSON: one document, as CTRF's, Jest's or RSpec's, or an event on each line, as Go's and Dart's."""

from __future__ import annotations

import io
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from failsig.errors import InputError
from failsig.inputs.formats.json_scanner import TOO_DEEP
from failsig.inputs.formats.reports.report import FailedTest, Report, number_in, text_in
from failsig.inputs.values import nested, objects_in
from failsig.logs import SCOPE_MARK
from failsig.support.lazy_patterns import regex

Object = Mapping[str, Any]

# Where GitHub and GitLab check a repository out. Example: /home/runner/work/app/app/
_CHECKOUT = regex(r".*?/(?:work|_work|__w|a)/([^/]+)/\1/|/builds/[^/]+/[^/]+/")
_JEST_HEADING = regex(r"\s*● Test suite failed to run\s*")


def parsed(text: Iterable[str]) -> Any:
    try:
        return json.loads("".join(text))
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    except ValueError as error:
        raise InputError(f"the report is cut off or not valid JSON: {error}") from None


def _listed(holder: object, *keys: str) -> list[Object]:
    items = nested(holder, *keys)
    if not isinstance(items, list) or len(objects_in(items)) != len(items):
        raise InputError(f"the report has no list of tests under {'.'.join(keys) or 'its root'}")
    return items


def read_ctrf(text: Iterable[str], report: Report) -> None:
    document = parsed(text)
    tests, summary = _listed(document, "results", "tests"), nested(document, "results", "summary")
    report.started(nested(summary, "start"))
    for test in tests:
        name, status = _ctrf_name(test), test.get("status")
        earlier = [tried for tried in objects_in(test.get("retryAttempts")) if tried.get("status") == "failed"]
        if status == "failed":
            report.fail(_ctrf_error(name, test), attempts=max(len(earlier), number_in(test.get("retries"))) + 1)
        elif status == "passed":
            attempts = earlier or [test] * (test.get("flaky") is True)
            report.add(name, [*([_ctrf_error(name, tried)] for tried in attempts), []])
        elif status in ("skipped", "pending"):
            report.skips.append(name)
        else:
            report.not_understood(name, test.get("rawStatus") or status)
        if test.get("rawStatus") == "interrupted":
            report.unfinished = "the test run was interrupted"
    report.counts(failed=number_in(nested(summary, "failed")))
    if number_in(nested(summary, "tests")) > len(tests) and not report.unlisted:
        report.unfinished = report.unfinished or "the report counts more tests than it lists"


def _ctrf_error(name: str, attempt: Object) -> FailedTest:
    output = f"{text_in(attempt.get('stdout'))}\n{text_in(attempt.get('stderr'))}".strip()
    return FailedTest(name, text_in(attempt.get("message")), text_in(attempt.get("trace")), output=output)


def _ctrf_name(test: Object) -> str:
    """With its browser or device, and with its suite or else its file, unless its own name has those already."""
    name = text_in(test.get("name")) or "unnamed test"
    around = (text_in(test.get("suite")) or text_in(test.get("filePath"))).replace(" > ", "\n").split("\n")
    # A browser's version changes while the test stays the same.
    browser = text_in(test.get("browser")).partition(" ")[0] or text_in(test.get("device"))
    parts = [
        f"[{browser}]" if browser and browser not in around else "",
        *(part for part in around if part not in name),
    ]
    return " › ".join([*filter(None, parts), name])


def read_jest(text: Iterable[str], report: Report) -> None:
    """Vitest writes the same format, but names its tests in another way."""
    document = parsed(text)
    files = _listed(document, "testResults")
    report.started(document.get("startTime"))
    for file in files:
        path, before = _from_checkout(text_in(file.get("name"))), report.failed_tests
        for test in _listed(file, "assertionResults"):
            titles = [*filter(None, text_in(test.get("ancestorTitles")).split("\n")), text_in(test.get("title"))]
            name = " > ".join([path, *titles]) if "meta" in test else path + SCOPE_MARK + " › ".join(titles)
            said, status = test.get("failureMessages") or test.get("retryReasons"), test.get("status")
            errors = [FailedTest(name, body=text_in(error)) for error in (said if isinstance(said, list) else ())]
            runs = max(number_in(test.get("invocations")), 1)
            if status == "failed":
                report.fail(*errors or [FailedTest(name)], attempts=runs)
            elif status == "passed":
                report.add(name, [*([error] for error in errors or [FailedTest(name)] * min(runs - 1, 100)), []])
            elif status in ("pending", "skipped", "todo", "disabled"):
                report.skips.append(name)
            else:
                report.not_understood(name, status)
        message = text_in(file.get("message"))
        if file.get("status") == "failed" and (report.failed_tests == before or "suite failed to run" in message):
            report.failed.append(FailedTest(path, body=_JEST_HEADING.split(message)[-1], counted=False))
            report.unfinished = "some tests could not be loaded"
    report.counts(failed=number_in(document.get("numFailedTests")))
    is_jest = "wasInterrupted" in document
    if document.get("wasInterrupted") or (is_jest and number_in(document.get("numTotalTestSuites")) > len(files)):
        report.unfinished = "the test run was interrupted"
    if document.get("success") is False:
        report.failed_as_a_whole("failed")


def _from_checkout(path: str) -> str:
    path = path.replace("\\", "/").removeprefix(f"{Path.cwd().as_posix()}/")
    return path[checkout.end() :] if (checkout := _CHECKOUT.match(path)) else path


def read_mocha(text: Iterable[str], report: Report) -> None:
    document = parsed(text)
    report.started(nested(document, "stats", "start"))
    for outcome in ("failures", "passes", "pending"):
        for test in _listed(document, outcome):
            name, retries = text_in(test.get("fullTitle")), min(number_in(test.get("currentRetry")), 100)
            error = FailedTest(name, text_in(nested(test, "err", "message")), text_in(nested(test, "err", "stack")))
            if outcome == "failures":
                report.fail(error, attempts=retries + 1)
            elif outcome == "passes":
                report.add(name, [*[[error]] * retries, []])
            else:
                report.skips.append(name)
    report.counts(failed=number_in(nested(document, "stats", "failures")))


def read_rspec(text: Iterable[str], report: Report) -> None:
    document = parsed(text)
    for example in _listed(document, "examples"):
        name, status = text_in(example.get("full_description")), example.get("status")
        kind, message, trace = (text_in(nested(example, "exception", key)) for key in ("class", "message", "backtrace"))
        if status == "failed":
            # The console leaves out the class of a failed expectation.
            message = message if kind.startswith("RSpec::") or not kind else f"{kind}: {message}"
            report.fail(FailedTest(name, message, f"{message}\n{trace}"))
        elif status in ("passed", "pending"):
            (report.passes if status == "passed" else report.skips).append(name)
        else:
            report.not_understood(name, status)
    report.counts(failed=number_in(nested(document, "summary", "failure_count")))
    if number_in(nested(document, "summary", "errors_outside_of_examples_count")):
        report.failed.append(FailedTest("", output=text_in(document.get("messages")) or "An error outside the tests"))
        report.unfinished = "RSpec met an error outside its examples"


def read_cucumber(text: Iterable[str], report: Report) -> None:
    for feature in _listed(parsed(text)):
        scenarios: dict[tuple[str, str], list[list[FailedTest]]] = defaultdict(list)
        steps: list[Object] = []
        for element in objects_in(feature.get("elements")):
            steps += (step for part in ("before", "steps", "after") for step in objects_in(element.get(part)))
            if element.get("type") == "background":
                continue
            name = f"{text_in(feature.get('name'))} › {text_in(element.get('name'))}"
            errors = [_cucumber_error(name, step) for step in steps if _status(step) not in ("passed", "skipped")]
            if errors or not any(_status(step) == "skipped" for step in steps):
                # The rows of an outline share a name, but not a line.
                scenarios[name, str(element.get("line"))].append(errors)
            else:
                report.skips.append(name)
            steps = []
        for (name, _), attempts in scenarios.items():
            report.add(name, attempts)


def _status(step: Object) -> str:
    return text_in(nested(step, "result", "status")).lower()


def _cucumber_error(scenario: str, step: Object) -> FailedTest:
    error = text_in(nested(step, "result", "error_message"))
    return FailedTest(scenario, body=error or f"The step is {_status(step) or 'not run'}: {text_in(step.get('name'))}")


_NEVER_ENDED = "a test started and never ended"


def _events(text: Iterable[str], report: Report) -> Iterator[Mapping[str, Any]]:
    """The lines between them are what the runner, or a tool beside it, printed as text."""
    for line in io.StringIO("".join(text), newline=None):
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            report.printed.append(line)
        else:
            yield from [event] if isinstance(event, dict) else ()


def read_go_events(text: Iterable[str], report: Report) -> None:
    output: dict[tuple[str, str], list[str]] = defaultdict(list)
    """Of each package and test that has not ended. A package's own is under an empty test."""
    attempts: dict[str, list[list[FailedTest]]] = defaultdict(list)
    explained: set[str] = set()
    builds: set[str] = set()
    for event in _events(text, report):
        report.started(event.get("Time"))
        package, test = text_in(event.get("Package") or event.get("ImportPath")), text_in(event.get("Test"))
        name, action = package + SCOPE_MARK + test, event.get("Action")
        output.setdefault((package, ""), [])
        builds.update([package] if "ImportPath" in event else ())
        if action in ("run", "output", "build-output"):
            output[package, test].append(text_in(event.get("Output"), strip=False))
        elif action in ("pass", "fail", "skip") and test:
            said = text_in("".join(output.pop((package, test), ())))
            if action == "skip":
                report.skips.append(name)
            elif action == "pass":
                attempts[name].append([])
            else:
                attempts[name].append([FailedTest(name, body=said)])
                explained.add(package)
        elif action in ("pass", "fail", "skip"):
            said = "".join([*output.pop((text_in(event.get("FailedBuild")), ""), ()), *output.pop((package, ""), ())])
            # Benchmarks have no event for their end.
            running = {key[1]: "".join(output.pop(key)) for key in list(output) if key[0] == package}
            if action == "fail":
                _fail_go_package(package, said, running, package in explained, report)
    for name, own in attempts.items():
        report.add(name, own)
    report.drop_silent_parents()
    if unended := [package for package, _ in output if package and package not in builds]:
        report.fault = f"the events end before the package {unended[0][:200]} does"


def _fail_go_package(package: str, said: str, running: Mapping[str, str], explained: bool, report: Report) -> None:
    # A parallel test that still waits for its turn has done nothing.
    hung = [test for test, own in running.items() if not own.rstrip().endswith(f"=== PAUSE {test}")]
    for test in hung:
        if not any(other.startswith(f"{test}/") for other in hung):
            report.fail(FailedTest(package + SCOPE_MARK + test, output=text_in(running[test] + said)))
    if not hung and not explained:
        report.failed.append(FailedTest(package, output=text_in(said + "".join(report.printed)), counted=False))
    if running or "FAIL" not in said.split("\n"):
        # A test binary that reaches its end says FAIL on a line of its own.
        report.unfinished = _NEVER_ENDED if running else "the tests of a package did not run to their end"


def read_dart_events(text: Iterable[str], report: Report) -> None:
    files: dict[str, str] = {}
    running: dict[str, str] = {}
    names: dict[str, str] = {}
    errors: dict[str, list[FailedTest]] = defaultdict(list)
    printed: dict[str, str] = defaultdict(str)
    outcomes: dict[str, str] = {}
    done = None
    for event in _events(text, report):
        kind, test = event.get("type"), str(event.get("testID", nested(event, "test", "id")))
        if kind == "suite":
            files[str(nested(event, "suite", "id"))] = text_in(nested(event, "suite", "path"))
        elif kind == "testStart":
            file, title = files.get(str(nested(event, "test", "suiteID")), ""), text_in(nested(event, "test", "name"))
            names[test] = running[test] = file + SCOPE_MARK + title if file and file not in title else title
        elif kind == "print":
            printed[test] = text_in(f"{printed[test]}\n{event.get('message')}")
        elif kind == "error":
            # Flutter prints a widget test's error, and only points at it here.
            error = text_in(event.get("error"))
            body = "" if "See exception logs above" in error else f"{error}\n{text_in(event.get('stackTrace'))}"
            errors[test].append(FailedTest(names.get(test, ""), body=body, output=printed[test]))
        elif kind == "testDone":
            running.pop(test, None)
            outcomes[test] = next((word for word in ("skipped", "hidden") if event.get(word)), str(event.get("result")))
        elif kind == "done":
            done = event
    for test, name in names.items():
        # An error may come after its test has passed.
        if errors[test] or outcomes.get(test) not in ("success", "skipped", "hidden"):
            report.fail(*errors[test] or [FailedTest(name, output=printed[test])])
        elif outcomes[test] != "hidden":
            (report.passes if outcomes[test] == "success" else report.skips).append(name)
    report.unfinished = _NEVER_ENDED if running else ""
    if done is None:
        report.fault = "the events end before the run does"
    elif done.get("success") is not True:
        report.failed_as_a_whole("failed")
