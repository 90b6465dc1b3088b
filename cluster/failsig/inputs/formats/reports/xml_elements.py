"""Walks the XML of a test report without holding its tests in memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser, ParseError, iterparse

from failsig.errors import InputError
from failsig.inputs.formats.reports.report import LONGEST_TEXT
from failsig.support.lazy_patterns import regex
from failsig.support.opening import stream_of

MAX_XML_DEPTH = 100

Closed = Iterator[tuple[Element, list[Element]]]
"""Each element as it ends, with the elements around it, outermost first."""

_NUMEROUS = {"testcase", "testsuite", "UnitTestResult", "UnitTest", "TestEntry", "test-case", "test-suite", "test"}
# XML forbids these even as references, but runners copy colour codes into it as they are. Example: &#27;[31m
_FORBIDDEN = regex(r"(?:\x1b|&#(?:27|x1[bB]);)(?:\[[\d;]*m)?|[\0-\x08\x0b\x0c\x0e-\x1f]")
_ENDED_EARLY = regex("no element found|unclosed")


class BrokenXml(InputError):
    """The elements that came before it are good."""


def closed_elements(text: Iterable[str]) -> Closed:
    """Tags come without their namespace. A test or a suite is dropped from the tree once it has been yielded."""
    stream = stream_of(
        _FORBIDDEN.sub("", chunk if index else chunk.lstrip()).encode() for index, chunk in enumerate(text)
    )
    path: list[Element] = []
    try:
        for event, element in iterparse(
            stream, ("start", "end"), DefusedXMLParser(target=TreeBuilder(), encoding="utf-8")
        ):
            if event == "start":
                element.tag = element.tag.rpartition("}")[2]
                path.append(element)
                if len(path) > MAX_XML_DEPTH:
                    raise InputError(f"the XML is nested deeper than the limit of {MAX_XML_DEPTH} levels")
                continue
            yield path.pop(), path
            if path and element.tag in _NUMEROUS:
                path[-1].remove(element)
    except DefusedXmlException:
        raise InputError("the XML declares entities, which a test report has no use for") from None
    except ParseError as error:
        raise BrokenXml(
            f"the XML is {'cut off' if _ENDED_EARLY.match(str(error)) else 'not well-formed'}: {error}"
        ) from None


def text_at(element: Element, path: str) -> str:
    """Without the blank lines around it. The indentation of a trace's first line stays."""
    return element.findtext(path, "")[:LONGEST_TEXT].strip("\r\n").rstrip()


def output_at(element: Element, *paths: str) -> str:
    return "\n".join(element.findtext(path, "") for path in paths)[-LONGEST_TEXT:].strip()
