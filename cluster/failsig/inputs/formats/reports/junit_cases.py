"""Where each JUnit dialect keeps a test's name and its error."""

from __future__ import annotations

import re
from textwrap import dedent
from xml.etree.ElementTree import Element

from failsig.inputs.formats.reports.report import LONGEST_TEXT, FailedTest
from failsig.inputs.formats.reports.xml_elements import output_at, text_at
from failsig.logs import SCOPE_MARK

# go-junit-report's words for any failure.
_PLACEHOLDERS = ("Failed", "Build error", "Runtime error")
_ERROR_TYPE = re.compile(r"[\w.$\\:]*[a-z][\w.$\\:]*")
_GO_TEST = re.compile(r"(?:Test|Example|Fuzz|Benchmark)\S*")
_JEST_HEADING = re.compile(r"\s*● Test suite failed to run\s*")
_PHPUNIT_HEADING = re.compile(r"[\w\\]+::\w+(?: with data set .*)?\n|[\w./-]+\.phpt\s*")
_CYPRESS_CAUSE = re.compile(r"^ *> (?!The following error)(.+)", re.MULTILINE)
_PYTEST_MARK = re.compile(r"^ *E +", re.MULTILINE)
_PLAYWRIGHT_HEADING = re.compile(r" *(?:\[.*\] › )?\S+:\d+:\d+ › .*\n")
_SCRIPT_FILE = re.compile(r".+\.[cm]?[jt]sx?")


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


def failed_test(test: str, result: Element, holder: Element) -> FailedTest:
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
    return "" if body and message in _PLACEHOLDERS else message, body
