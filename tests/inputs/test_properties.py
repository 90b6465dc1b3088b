"""What holds for any input. The examples are the same in every run."""

import csv
import gzip
import io
import json
import zipfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

from failsig.errors import InputError
from failsig.inputs import INPUT_FORMATS, job_to_record, read_jobs, sources
from failsig.records import Job, Verdict
from failsig.support import opening
from failsig.support.problems import Problems

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=HealthCheck)

texts = st.text('ab é😀"\\{}[],:;\n', min_size=1, max_size=12).map(lambda text: f"<{text}>")
jobs = st.builds(
    Job,
    id=st.integers(0, 10**15) | texts,
    name=texts,
    conclusion=st.sampled_from(["failure", "success", "cancelled"]),
    time=st.none() | st.datetimes(datetime(1990, 1, 1), datetime(2100, 1, 1), timezones=st.just(UTC)),
    pr_number=st.none() | st.integers(1, 10**6),
    failure_lines=st.lists(texts, max_size=2).map(tuple),
)
job_lists = st.lists(jobs, min_size=1, max_size=4, unique_by=lambda job: job.id)


def read(content, name="input", **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    problems = Problems()
    return list(read_jobs([name], problems, **options)), problems


def as_table(records):
    text = io.StringIO()
    writer = csv.DictWriter(text, ["id", "name", "conclusion", "time", "pr_number", "failure_lines"], delimiter=";")
    writer.writeheader()
    writer.writerows(record | {"failure_lines": json.dumps(record.get("failure_lines", []))} for record in records)
    return text.getvalue()


@seeded
@given(job_lists, st.integers(1, 50))
def test_jobs_survive_every_format_and_buffer_size(expected, buffer_size):
    records = [job_to_record(job) for job in expected]
    lines = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    with patch.object(opening, "CHUNK_BYTES", buffer_size), patch.object(sources, "_HEAD_BYTES", 100):
        for text in (lines, json.dumps(records), json.dumps(records, indent=1), as_table(records)):
            found, problems = read(text)
            assert (found, problems.messages) == (expected, [])


@seeded
@given(job_lists, job_lists, st.data())
def test_any_cut_of_an_answer_keeps_its_whole_jobs_and_gives_no_wrong_label(failed, flaky, data):
    pieces = {
        bucket: [json.dumps(job_to_record(job) | {"id": f"{bucket}{number}"}) for number, job in enumerate(of)]
        for bucket, of in (("FAILED", failed), ("FLAKY", flaky))
    }
    text = '{"7":{' + ",".join(f'"{bucket}":[{",".join(of)}]' for bucket, of in pieces.items()) + "}}"
    start = data.draw(st.integers(0, len(text) // 2))
    part = text[start : data.draw(st.integers(len(text) // 2 + 1, len(text) - 1))]
    labels = {"FAILED": Verdict.REAL, "FLAKY": Verdict.FLAKY}
    whole = {
        json.loads(piece)["id"]: labels[bucket] if f'"{bucket}":[' in part else None
        for bucket, of in pieces.items()
        for piece in of
        if piece in part
    }
    if not whole:
        with pytest.raises(InputError):
            read(part, "answer.json")
        return
    found, problems = read(part, "answer.json")
    assert {job.id: job.label for job in found} == whole
    # A cut that leaves exactly one job leaves a valid file.
    assert not problems.complete or any(part in of for of in pieces.values())


def assert_usable_or_refused(content, input_format):
    """No other exception than InputError, and nothing in a job that could not be stored."""
    with suppress(InputError):
        for job in read(content, input_format=input_format)[0]:
            assert job.name
            assert job.id != ""
            json.dumps(job_to_record(job), ensure_ascii=False).encode()


KEYS = (
    "id name conclusion status time failures failure_lines label log_path jobs FAILED 7 workflow_job text verdict "
    "total_count pull_requests head_repository steps url ref failure_reason summary"
)
MARKS = ["id name", "id run_id steps", "id status stage", "id output head_sha status", "id verdict p_flaky", ""]
MARKS += ["databaseId name steps", "id workflow_id run_number event"]


def objects(values):
    marks = st.sampled_from(MARKS).flatmap(lambda keys: st.fixed_dictionaries(dict.fromkeys(keys.split(), values)))
    others = st.dictionaries(st.sampled_from(KEYS.split()), values, max_size=3)
    return st.builds(lambda a, b: {"name": "job"} | a | b if a else b, marks, others)


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["failed", "1", "[", "\ud83d", ""])
values = scalars | st.lists(scalars | objects(scalars), max_size=2) | objects(scalars)


@settings(seeded, max_examples=250)
@given(objects(values))
def test_no_json_value_causes_a_traceback(value):
    assert_usable_or_refused(json.dumps(value), None)


def run_zip():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("0_unit.txt"), "##[error]KeyError: 'a'\n", zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


SAMPLES = {
    "json": b'{"id": 1, "name": "a", "time": "2026-03-14 10:00"}\n[{"id": 2, "name": "b"}]\n',
    "csv": b'id,name,conclusion,time\n1,"a, b",failure,14.03.2026\n',
    "junit": b'<testsuites><testsuite><testcase name="a"><failure>E</failure></testcase></testsuite></testsuites>',
    "report": b'<TestRun><Results><A testId="1" outcome="Failed"/></Results><ResultSummary outcome="Error"/></TestRun>',
    "log": gzip.compress(b"2026-04-23T04:09:30.1158343Z KeyError: 'a'\n", mtime=0),
    "gh-log": b"unit\tRun\t2026-04-23T04:09:30.1158343Z ##[error]KeyError: 'a'\n",
    "run-zip": run_zip(),
    "jenkins-check": b"A / B / Shell Script\nError in sh step, with arguments x\ny.\nFound 1 failure(s) in a.xml\n"
    b"Build log\nKeyError\nDetails\n- A (1 sec)\nError: x - logs - B (2 sec)\nOutput truncated.",
}


@pytest.mark.parametrize("input_format", INPUT_FORMATS)
@seeded
@given(data=st.data())
def test_no_damage_causes_a_traceback(input_format, data):
    content = bytearray(SAMPLES[input_format])
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(content)))
        content[at : at + data.draw(st.integers(0, 8))] = data.draw(st.binary(max_size=4) | texts.map(str.encode))
    assert_usable_or_refused(bytes(content), data.draw(st.sampled_from([None, input_format])))
