"""Where each JUnit dialect keeps a test's name and its error."""

from __future__ import annotations

import re
from dataclasses import replace
from xml.etree.ElementTree import Element

from failsig.logs import failure_from_test, is_generic, pick_from_text
from failsig.records import Failure
from failsig.settings import Patterns

# go-junit-report's words for any failure.
_PLACEHOLDERS = ("Failed", "Build error", "Runtime error")
_ERROR_TYPE = re.compile(r"[\w.$\\:]*[a-z][\w.$\\:]*")
_GO_TEST = re.compile(r"(?:Test|Example|Fuzz|Benchmark)\S*")
_JEST_HEADING = re.compile(r"\s*● Test suite failed to run\s*")
_PHPUNIT_HEADING = re.compile(r"[\w\\]+::\w+(?: with data set .*)?\n|[\w./-]+\.phpt\s*")
_CYPRESS_CAUSE = re.compile(r"^ *> (?!The following error)(.+)", re.MULTILINE)
_PYTEST_MARK = re.compile(r"^ *E +", re.MULTILINE)
_LONGEST_TEXT = 200_000


def test_name(case: Element, suite: Element) -> str:
    """As the runner's own log names the test, so that a report and a log give one signature."""
    name, owner = case.get("name", "").strip(), case.get("classname", "").strip()
    if suite.get("name") == "pytest" and owner and name:
        parts = owner.split(".")
        first_class = next((index for index, part in enumerate(parts) if index and part[:1].isupper()), len(parts))
        return "::".join([f"{'/'.join(parts[:first_class])}.py", *parts[first_class:], name])
    if not owner or name == owner or name.startswith(f"{owner} ") or name.endswith(f" {owner}"):
        return name or suite.get("name", "") or "unnamed test"
    if not name:
        return owner
    is_go, is_rust = "/" in owner and _GO_TEST.fullmatch(name), "::" in owner + name and " " not in name
    if is_go or is_rust:
        return name
    return f"{owner} › {name}" if " " in owner else f"{owner}.{name}"


def failure_in(result: Element, test: str, patterns: Patterns) -> Failure:
    message, body = _without_wrapping(
        result.get("message", "")[:_LONGEST_TEXT].strip(),
        (result.findtext("stackTrace") or result.text or "")[:_LONGEST_TEXT].strip("\r\n").rstrip(),
    )
    # nextest's "test failure" and Catch2's "REQUIRE" are not the types of errors.
    error_type = result.get("type", "")[:300]
    return failure_from_test(test, message, body, error_type if _ERROR_TYPE.fullmatch(error_type) else "", patterns)


def _without_wrapping(message: str, body: str) -> tuple[str, str]:
    """The message and the body, without the words that a runner puts before any error."""
    if message.startswith("Traceback ("):
        return "", body or message
    if message.startswith("The following error originated") and (cause := _CYPRESS_CAUSE.search(body)):
        return cause[1], body[cause.start(1) :]
    if heading := _JEST_HEADING.match(body):
        return message, body[heading.end() :]
    if not message and (repeated := _PHPUNIT_HEADING.match(body)):
        return "", body[repeated.end() :]
    if message.startswith("self = ") and _PYTEST_MARK.search(body):
        # Old versions of pytest give the whole traceback as the message.
        return _PYTEST_MARK.split(body)[1].partition("\n")[0], body
    return "" if body and message in _PLACEHOLDERS else message, body


def with_cause_from(holder: Element, failure: Failure, patterns: Patterns) -> Failure:
    """For a failure that names no cause, the one in the output that `holder` captured."""
    if failure.tail or (failure.message and not _only_says_it_failed(failure.message)):
        return failure
    output = "\n".join(holder.findtext(tag, "") for tag in ("system-out", "system-err"))
    picked = pick_from_text(output[-_LONGEST_TEXT:], patterns) if output.strip() else ()
    cause = next((found for found in picked if found.message and not is_generic(found.message)), None)
    if cause is None:
        return failure
    better = failure_from_test(failure.test, cause.message, cause.tail, cause.error_type, patterns)
    return replace(better, passed_on_retry=failure.passed_on_retry)


def _only_says_it_failed(message: str) -> bool:
    return is_generic(message) or message.startswith("exited with error code")
