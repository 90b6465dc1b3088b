"""Reads a file with the reader for its kind of test report."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from failsig.errors import InputError
from failsig.inputs.formats.detection import json_report_kind
from failsig.inputs.formats.reports import dotnet, json_reports, junit
from failsig.inputs.formats.reports.report import Report
from failsig.inputs.formats.reports.xml_elements import BrokenXml, closed_elements
from failsig.inputs.reading import NoJobs, Reading
from failsig.inputs.sources import Source
from failsig.logs import Picked
from failsig.records import Job
from failsig.settings import Patterns
from failsig.support.lazy_patterns import regex
from failsig.support.opening import MEGABYTE, at_most, decoded, unpacked_size
from failsig.support.plurals import counted

MAX_REPORT_MEGABYTES = 250

_XML_READERS = {
    "testsuites": junit.read_junit,
    "testsuite": junit.read_junit,
    "failsafe-summary": junit.read_failsafe_summary,
    "TestRun": dotnet.read_trx,
    "test-run": dotnet.read_nunit,
    "test-results": dotnet.read_nunit,
    "assemblies": dotnet.read_xunit,
    "assembly": dotnet.read_xunit,
}
_JSON_READERS = {
    "CTRF": json_reports.read_ctrf,
    "Jest": json_reports.read_jest,
    "Mocha": json_reports.read_mocha,
    "RSpec": json_reports.read_rspec,
    "Cucumber": json_reports.read_cucumber,
    "Go": json_reports.read_go_events,
    "Dart": json_reports.read_dart_events,
}
# Example: <?xml version="1.0" encoding="ISO-8859-1"?>
_DECLARED_ENCODING = regex(r"""\s*<\?xml[^>]* encoding=["'](?!utf)([\w-]+)""", re.IGNORECASE)


def read_report(source: Source, reading: Reading) -> Iterable[Job]:
    """Its job is made at the end, since the other reports may belong to it too."""
    reading.reports.append(report_or_loss(source, reading))
    return ()


def report_or_loss(source: Source, reading: Reading) -> Report:
    report = _parse(source)
    if report.fault:
        reading.lost(f"{source.name}: {report.fault}; kept {counted(len(report.failed), 'failure')}")
    return report


def report_in(source: Source, patterns: Patterns) -> Picked:
    """Raises InputError for one that is damaged."""
    report = _parse(source)
    if report.fault:
        raise InputError(report.fault)
    return report.picked(patterns)


def _parse(source: Source) -> Report:
    limit = MAX_REPORT_MEGABYTES * MEGABYTE
    if source.path and source.path.is_file() and unpacked_size(source.path, limit) > limit:
        raise InputError(f"larger than the limit of {MAX_REPORT_MEGABYTES:,} MB for a test report; split it")
    report, digest = Report(source.stem), hashlib.sha256()
    declared = _DECLARED_ENCODING.match(source.head)

    def text() -> Iterator[str]:
        chunks = at_most(MAX_REPORT_MEGABYTES, source.chunks, "a test report")
        for chunk in decoded(chunks, encoding=declared[1] if declared else "utf-8"):
            digest.update(chunk.encode())
            yield chunk

    kind = json_report_kind(source.head)
    if not kind and source.head.lstrip().startswith(("{", "[")):
        raise NoJobs(f"not a report of {', '.join(_JSON_READERS)}")
    try:
        _JSON_READERS.get(kind, _read_xml)(text(), report)
    except BrokenXml as error:
        report.fault = str(error)
    report.digest = digest.hexdigest()
    return report


def _read_xml(text: Iterable[str], report: Report) -> None:
    elements = closed_elements(text)
    element, path = first = next(elements)
    root = (path[0] if path else element).tag
    if root not in _XML_READERS:
        raise NoJobs(f"not a JUnit, TRX, NUnit or xUnit.net report: its root is <{root[:40]}>")
    _XML_READERS[root](chain([first], elements), report)
