"""Reports that are a JSON event on each line: those of `go test -json`, and of Dart's and Flutter's runner."""

from __future__ import annotations

import io
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from failsig.inputs.formats.reports.report import FailedTest, Report, text_in
from failsig.inputs.values import nested
from failsig.logs import SCOPE_MARK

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
