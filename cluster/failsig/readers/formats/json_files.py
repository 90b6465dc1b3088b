"""JSON Lines and JSON documents."""

from __future__ import annotations

import codecs
import io
from collections.abc import Iterator
from functools import partial

import orjson

from failsig.errors import InputError
from failsig.readers.files import json_scanner
from failsig.readers.files.json_scanner import Fault, Found, Scanner
from failsig.readers.files.sources import Source
from failsig.readers.files.streams import MEGABYTE, stream_of, text_of
from failsig.readers.formats.json_shapes import Unpacker
from failsig.readers.reading import NoJobs, Reading
from failsig.records import Job
from failsig.support.plurals import counted


def read_json(source: Source, reading: Reading) -> Iterator[Job]:
    unpacker = Unpacker(source, reading)
    cuts: set[str] = set()
    if _has_a_value_per_line(source.head):
        yield from _read_lines(source, unpacker, cuts)
    else:
        scanner = Scanner(text_of(source.chunks))
        yield from _read_scanned(scanner, unpacker)
        cuts.update(end for end, cut in (("start", scanner.cut_at_start), ("end", scanner.cut_at_end)) if cut)
        reading.well_formed |= source.head.lstrip(codecs.BOM_UTF8 + b" \t\r\n").startswith(b"[") and not unpacker.strays
    if cuts:
        where = " and ".join(sorted(cuts, reverse=True))
        reading.lost(f"{source.name}: cut off at its {where}; kept {counted(unpacker.kept, 'whole job')}")
    if unpacker.strays and not unpacker.about_jobs and not source.named:
        raise NoJobs
    for message in unpacker.strays:
        reading.lost(message)


def _has_a_value_per_line(head: bytes) -> bool:
    """The second line decides if the first is damaged. Any other JSON is scanned, which is slower."""
    lines = [line for line in map(bytes.strip, head.removeprefix(codecs.BOM_UTF8).split(b"\n", 20)[:-1]) if line]
    for line in lines[:2]:
        if line.startswith(b"[") or line.endswith((b"[", b"{")):
            return False
        try:
            return isinstance(orjson.loads(line), dict)
        except ValueError:
            continue
    return False


def _read_lines(source: Source, unpacker: Unpacker, cuts: set[str]) -> Iterator[Job]:
    limit = json_scanner.MAX_OBJECT_MEGABYTES * MEGABYTE
    for number, line in enumerate(iter(partial(stream_of(source.chunks).readline, limit), b""), 1):
        try:
            value = orjson.loads(line)
        except ValueError:
            if len(line) == limit:
                raise json_scanner.too_large() from None
            if not line.isspace():
                yield from _read_odd_line(line, number, unpacker, cuts)
        else:
            yield from unpacker.jobs_in(value, number)


def _read_odd_line(line: bytes, number: int, unpacker: Unpacker, cuts: set[str]) -> Iterator[Job]:
    """The scanner takes what orjson does not (a BOM, NaN, two objects), and names the fault in the rest."""
    scanner = Scanner(io.StringIO(line.strip().decode(errors="surrogateescape")), number)
    try:
        yield from _read_scanned(scanner, unpacker)
    except InputError as error:
        unpacker.fault(str(error), number)
    if scanner.cut_at_end and not line.endswith(b"\n"):
        cuts.add("end")
    if scanner.cut_at_start or scanner.cut_at_end:
        unpacker.fault("not valid JSON: the record is cut off", number)


def _read_scanned(scanner: Scanner, unpacker: Unpacker) -> Iterator[Job]:
    salvaged: list[Found] = []
    for item in scanner:
        if isinstance(item, Fault):
            unpacker.fault(item.cause, item.line)
        elif item.bucket:
            # Whose verdicts these are shows only once every bucket has been seen.
            salvaged.append(item)
        elif item.salvaged:
            yield from unpacker.jobs_in_remains(item.value, item.line, in_list=item.in_list)
        else:
            yield from unpacker.jobs_in(item.value, item.line)
    for item in salvaged:
        yield from unpacker.jobs_in({name: [] for name in scanner.buckets} | {item.bucket: [item.value]}, item.line)
