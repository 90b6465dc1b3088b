"""JSON Lines and JSON documents."""

from __future__ import annotations

from collections.abc import Iterator

from failsig.inputs.files.json_scanner import Fault, Found, Scanner, WholeLines
from failsig.inputs.files.sources import Source, text_of_records
from failsig.inputs.formats.json_shapes import Unpacker
from failsig.inputs.reading import NoJobs, Reading
from failsig.records import Job
from failsig.support.plurals import counted


def read_json(source: Source, reading: Reading) -> Iterator[Job]:
    unpacker, scanner = Unpacker(source, reading), Scanner(text_of_records(source))
    in_buckets: list[Found] = []
    for item in scanner:
        if isinstance(item, WholeLines):
            yield from unpacker.jobs_in_lines(item.values, item.line)
        elif isinstance(item, Fault):
            unpacker.fault(item.cause, item.line)
        elif item.bucket:
            # Whose verdicts these are shows only once every bucket has been seen.
            in_buckets.append(item)
        elif item.salvaged:
            yield from unpacker.jobs_in_remains(item.value, item.line, in_list=item.in_list)
        else:
            yield from unpacker.jobs_in_lines([item.value], item.line)
    for item in in_buckets:
        yield from unpacker.jobs_in({name: [] for name in scanner.buckets} | {item.bucket: [item.value]}, item.line)
    reading.well_formed |= source.head.lstrip().startswith("[") and not unpacker.strays
    if cuts := [end for end, cut in (("start", scanner.cut_at_start), ("end", scanner.cut_at_end)) if cut]:
        reading.lost(f"{source.name}: cut off at its {' and '.join(cuts)}; kept {counted(unpacker.kept, 'whole job')}")
    if unpacker.strays and not unpacker.about_jobs and not source.named:
        raise NoJobs(f"holds no jobs (line {unpacker.strays[0].removeprefix(f'{source.name}:')})")
    for message in unpacker.strays:
        reading.lost(message)
