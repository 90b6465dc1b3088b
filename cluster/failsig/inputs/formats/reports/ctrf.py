"""CTRF, the Common Test Report Format."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any

from failsig.errors import InputError
from failsig.inputs.formats.reports.report import LONGEST_TEXT, FailedTest, Report, number_in
from failsig.inputs.values import nested, objects_in


def read_ctrf(text: Iterable[str], report: Report) -> None:
    try:
        results = nested(json.loads("".join(text)), "results")
    except (ValueError, RecursionError) as error:
        raise InputError(f"the CTRF report is cut off or not valid JSON: {error}") from None
    tests = nested(results, "tests")
    if not isinstance(tests, list) or objects_in(tests) != tests:
        raise InputError("the CTRF report has no list of tests under results")
    report.started(nested(results, "summary", "start"))
    listed = 0
    for test in tests:
        status = test.get("status")
        failed_attempts = [tried for tried in objects_in(test.get("retryAttempts")) if tried.get("status") == "failed"]
        if status == "failed":
            listed += 1
            report.tests_retried |= bool(failed_attempts or number_in(test.get("retries")))
            report.failed.append(_failed(test, test))
        elif status == "passed" and (test.get("flaky") is True or failed_attempts):
            report.failed.append(_failed(test, next(iter(failed_attempts), test))._replace(passed_on_retry=True))
        elif status == "passed":
            report.passed += 1
        elif status in ("skipped", "pending"):
            report.skipped += 1
        else:
            report.not_understood(_name(test), test.get("rawStatus") or status)
        if test.get("rawStatus") == "interrupted":
            report.unfinished = "the test run was interrupted"
    report.unlisted = max(number_in(nested(results, "summary", "failed")) - listed, 0)
    if number_in(nested(results, "summary", "tests")) > len(tests) and not report.unlisted:
        report.unfinished = report.unfinished or "the report counts more tests than it lists"


def _failed(test: Mapping[str, Any], attempt: Mapping[str, Any]) -> FailedTest:
    output = f"{_text(attempt.get('stdout'))}\n{_text(attempt.get('stderr'))}".strip()
    return FailedTest(_name(test), _text(attempt.get("message")), _text(attempt.get("trace")), output=output)


def _name(test: Mapping[str, Any]) -> str:
    """With its browser or device, and with its suite or else its file, unless its own name has those already."""
    name = _text(test.get("name")) or "unnamed test"
    around = (_text(test.get("suite")) or _text(test.get("filePath"))).replace(" > ", "\n").split("\n")
    # A browser's version changes while the test stays the same.
    browser = _text(test.get("browser")).partition(" ")[0] or _text(test.get("device"))
    parts = [
        f"[{browser}]" if browser and browser not in around else "",
        *(part for part in around if part not in name),
    ]
    return " › ".join([*filter(None, parts), name])


def _text(value: object) -> str:
    """Some fields are text in one version of the format, and a list in another. Half an emoji is replaced."""
    text = "\n".join(map(str, value)) if isinstance(value, list) else str(value or "")
    return text[:LONGEST_TEXT].encode(errors="replace").decode().strip()
