"""Recognises a format by the start of its content, and by the file's suffix."""

from __future__ import annotations

import io
import re

from failsig.inputs.formats.jenkins_text import is_check
from failsig.inputs.formats.native import attribute_for
from failsig.inputs.formats.tables import find_header
from failsig.inputs.reading import NoJobs
from failsig.inputs.sources import LOG_SUFFIXES, RECORD_SUFFIXES, REPORT_SUFFIXES, Source
from failsig.support.lazy_patterns import regex

_WEB_PAGE = regex(r"<!doctype html|<html", re.IGNORECASE)
_XML = regex(r"<\?xml|<!--|<!DOCTYPE|<[A-Za-z][\w:.-]*(?:\s+[\w:-]+=[\"']|/>|>\s*<)|<(?:testsuites?|assemblies)>")
# Each by keys near its start. Early versions of CTRF have only "results".
_JSON_REPORTS = {
    "CTRF": r'\{\s*(?:"reportFormat"|"results"\s*:\s*\{\s*"(?:tool|summary|tests)"|.*"reportFormat"\s*:\s*"CTRF")',
    "Jest": r'\{[^{]*?"num(?:Failed|Total|Passed)Test(?:s|Suites)"\s*:',
    "Mocha": r'\{\s*"stats"\s*:\s*\{[^{}]*"passes"|\{\s*"(?:failures|passes|pending|tests)".*"fullTitle"\s*:',
    "RSpec": r'\{\s*(?="(?:version|seed|examples|messages|profile|summary|summary_line)"\s*:).*"examples"\s*:\s*\[',
    "Cucumber": r'\[\s*\{(?=.*"keyword"\s*:).*"elements"\s*:\s*\[',
    # A build's errors, or Flutter's progress, may come first.
    "Go": r'(?:(?:# |go: |\S+\.go:)[^\n]*\n)*+\{(?:\s*"(?:Time|ImportPath)": ?"[^"]*",)?\s*"Action": ?"[a-z-]+"',
    "Dart": r'(?:[A-Z][^\n]*\n){0,5}+\{\s*"protocolVersion"[^\n]*"type": ?"start"',
}
_JSON = regex(r'(?:\[\s*){0,2}\{\s*(?:["}]|\Z)|\[\s*\]\s*(?:\[|\Z)')
_JOB_KEY = regex(
    r'"(?:(?:workflowId|jobName|failure_lines?|head_sha|conclusion)"\s*:|(?:FAILED|FLAKY|BROKEN_TRUNK|UNSTABLE)"\s*:\s*\[)'
)
_GH_LOG = regex(r"[^\t\n]{1,300}\t[^\t\n]{1,300}\t\ufeff?\d{4}-\d\d-\d\dT\d\d:")
_CI_LOG = regex(
    r"^\ufeff?\[?(?:\d{4}-\d\d-\d\dT)?\d\d:\d\d:\d\d|^\[Pipeline\] |^Started by |^Running with gitlab-runner"
    r"|##\[(?:group|error)\]|\x1b[\[_]",
    re.MULTILINE,
)


def detect_format(source: Source) -> str:
    text, suffix = source.head.lstrip(), source.suffix
    if text.startswith(("PK\x03\x04", "PK\x05\x06")) or suffix == ".zip":
        return "run-zip"
    if _WEB_PAGE.match(text):
        raise NoJobs("is a web page, perhaps a login or error page that was saved in place of the data")
    if json_report_kind(text) or _XML.match(text) or suffix in REPORT_SUFFIXES:
        return "report"
    # Nearly half of packed data is no text. A log may hold NUL bytes, which no other format does.
    if text.count("\ufffd") > len(text) / 4 or (suffix not in LOG_SUFFIXES and "\0" in text.rstrip("\0")[:512]):
        raise NoJobs("is binary; failsig reads text in UTF-8 or UTF-16, gzip and zip")
    if suffix in LOG_SUFFIXES:
        return _text_format(text)
    if _JSON.match(text) or _is_json_without_its_start(text):
        return "json"
    if suffix in (".csv", ".tsv") or _starts_as_table(text):
        return "csv"
    if suffix in RECORD_SUFFIXES:
        return "json"
    found = _text_format(text)
    if found == "log" and not source.named and (suffix == ".md" or not _CI_LOG.search(text)):
        raise NoJobs("is no test report, and does not look like a CI's log")
    return found


def json_report_kind(head: str) -> str:
    return next((kind for kind, start in _JSON_REPORTS.items() if re.match(start, head.lstrip(), re.DOTALL)), "")


def _text_format(text: str) -> str:
    return "gh-log" if _GH_LOG.match(text) else "jenkins-check" if is_check(text) else "log"


def _starts_as_table(text: str) -> bool:
    """A log may print a table of ids and names too, so one that starts lower down must show more."""
    header = find_header(io.StringIO(text, newline=""))
    return header is not None and (header.lines_before == 0 or "conclusion" in map(attribute_for, header.columns))


def _is_json_without_its_start(text: str) -> bool:
    """Unlike a log that quotes some JSON, it has nothing else after its first line."""
    lines = (line.strip() for line in text.split("\n", 50)[1:50])
    return all(line[0] in '"[]{}' for line in lines if line) and not _CI_LOG.match(text) and bool(_JOB_KEY.search(text))
