"""The job record in JSON Lines, JSON and CSV."""

import gzip
import io
import json
import lzma
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from failsig.errors import InputError
from failsig.inputs import JobDefaults, job_from_record, job_to_record, read_jobs
from failsig.inputs.formats import json_scanner
from failsig.records import Account, Failure, Job, LabelSource, Verdict
from failsig.support import opening
from failsig.support.problems import Problems

TIME = datetime(2026, 3, 14, 22, 38, 1, tzinfo=UTC)
JOBS = [
    Job(28789187194, "test (a, 1)", conclusion="failure", time=TIME, pr_number=1204, failure_lines=("é != 1, 2",)),
    Job(28789187195, "build", conclusion="success", time=TIME, pr_number=7),
]
RECORDS = [job_to_record(job) for job in JOBS]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
TABLE = """\
id,name,conclusion,time,pr_number,failure_line
28789187194,"test (a, 1)",failure,2026-03-14 22:38:01.000000000,1204,"é != 1, 2"
28789187195,build,success,2026-03-14 22:38:01.000000000,7,
"""


def read(name, content, **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    problems = Problems()
    return list(read_jobs([name], problems, **options)), problems


SAME_JOBS = {
    "lines": LINES,
    "lines with a BOM, CRLF and blank lines": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "lines without a last newline": LINES.rstrip(),
    "lines of two files with BOMs, joined": "".join(f"\ufeff{line}\n" for line in LINES.splitlines()),
    "array": json.dumps(RECORDS),
    "indented array": json.dumps(RECORDS, indent=2),
    "indented objects": "".join(json.dumps(record, indent=2) for record in RECORDS),
    "ClickHouse's JSON": json.dumps({"meta": [{"name": "id"}], "data": RECORDS, "rows": 2}),
    "NaN for none": LINES.replace('"name"', '"run_attempt": NaN, "name"'),
    "status for conclusion": LINES.replace("conclusion", "status").replace('"failure"', '"Failed"'),
    "table": TABLE,
    "table with a BOM and CRLF": "\ufeff" + TABLE.replace("\n", "\r\n"),
    "table with CR": TABLE.replace("\n", "\r"),
    "semicolons": "sep=;\n" + TABLE.replace(", ", "\0").replace(",", ";").replace("\0", ", "),
    "tabs": TABLE.replace(", ", "\0").replace(",", "\t").replace("\0", ", "),
    "title and empty rows": "Jobs of March,,,\n\n" + TABLE.replace("\n", "\n,,,,,\n\n"),
    "other headings": TABLE.replace("id,name,conclusion,time,pr_number", "Job ID, NAME,Conclusion,Started at,PR"),
    "status column": TABLE.replace("conclusion", "Status").replace(",failure,", ",FAILED,"),
    "header twice": TABLE.replace("\n28789187195", f"\n{TABLE.splitlines()[0]}\n28789187195"),
    "formatted numbers": TABLE.replace("28789187194", '"28,789,187,194"').replace(",7,", ",7.0,"),
    "ClickHouse's nulls and arrays": TABLE.replace(",7,", ",7,\\N").replace('"é != 1, 2"', "\"['é != 1, 2']\""),
    "no-break spaces": TABLE.replace("test (a, 1)", "test\xa0(a,\xa01)"),
}


@pytest.mark.parametrize("content", SAME_JOBS.values(), ids=SAME_JOBS)
@pytest.mark.parametrize(("pack", "encoding"), [(bytes, "utf-8"), (gzip.compress, "utf-8"), (bytes, "utf-16")])
def test_every_way_of_saving_gives_the_same_jobs(content, pack, encoding):
    jobs, problems = read("saved", pack(content.removeprefix("\ufeff" * (encoding == "utf-16")).encode(encoding)))
    assert (jobs, problems.messages) == (JOBS, [])


@pytest.mark.parametrize("content", [LINES, TABLE])
def test_standard_input(content, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(content.encode()))))
    assert list(read_jobs(["-"], Problems())) == JOBS


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-14T23:38:01+01:00",
        "2026/03/14 22:38:01",
        "14.03.2026 22:38:01",
        "3/14/2026 10:38:01 PM",
        "Sat, 14 Mar 2026 22:38:01 GMT",
        1773527881,
        1773527881000,
        "46095,943067",
    ],
)
def test_spellings_of_a_time(spelling):
    assert job_from_record({"id": 1, "name": "a", "time": spelling}).time == TIME


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"id": None}, "id is missing"),
        ({"name": " "}, "name is missing"),
        ({"id": [1]}, "neither a whole number nor text"),
        ({"time": "02/03/2026"}, "day or the month first"),
        ({"time": "March 2026"}, "lacks the year, month or day"),
        ({"conclusion": "red"}, "conclusion 'red' is not one of success"),
        ({"conclusion": None, "failure_lines": None, "status": "on fire"}, "status 'on fire' is not one of"),
        ({"allowed_to_fail": "perhaps"}, "neither true nor false"),
        ({"label": "maybe"}, "label 'maybe' is not one of"),
        ({"pr_number": -1}, "pr_number -1"),
        ({"failure_lines": [{}]}, "list of texts"),
    ],
)
def test_a_bad_record_is_reported_and_the_rest_are_kept(fields, cause):
    first, last = LINES.splitlines()
    jobs, problems = read("jobs.jsonl", "\n".join([first, json.dumps(RECORDS[0] | fields), last]))
    [message] = problems.messages
    assert jobs == JOBS
    assert message.startswith("jobs.jsonl:2: ")
    assert cause in message
    assert not problems.complete


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"id": 3, "name": x}\n' + LINES, "a.jsonl:1: not valid JSON"),
        ("a.jsonl", LINES + "17\n", "a.jsonl:3: expected a JSON object, found '17'"),
        ("a.jsonl", LINES + '{"name": "lint"}\n', "a.jsonl:3: id is missing"),
        ("a.jsonl", LINES + '{"id": 3, "na', "cut off at its end; kept 2 whole jobs"),
        ("a.jsonl", LINES.encode() + b'{"id": 3, "name": "caf\xe9"}\n', "a.jsonl:3: not UTF-8"),
        ("a.jsonl", LINES + '{"a":' * 100_000 + "\n", "limit of 500 levels"),
        ("a.json", '[\n{"id": 3 "name": "x"},\n' + json.dumps(RECORDS)[1:], "a.json:2: not valid JSON"),
        ("a.json", json.dumps(RECORDS)[:-1] + ",\n\nnull]", "a.json:3: expected a JSON object, found 'null]'"),
        ("a.json", json.dumps(RECORDS)[:-1], "cut off at its end"),
        ("a.json", f"```json\n{json.dumps(RECORDS)}\n```", "found '```json'"),
        ("a.csv", TABLE + "2.87892E+10,x,failure,,,\n", "a.csv:4: id '2.87892E+10' was rounded by a spreadsheet"),
        ("a.csv", TABLE + "3,x,failure,,,a,b\n", "a.csv:4: 7 cells under 6 columns"),
        ("a.csv", TABLE + "3,x", "a.csv:4: the last row is cut off"),
        ("a.csv", TABLE + "3,x,,,,", "a.csv:4: the last row is cut off"),
        ("a.csv", TABLE + '3,"x,failure\n', "a.csv:4: not valid CSV"),
        ("a.csv", TABLE.encode() + b"3,caf\xe9,failure,,,\n", "a.csv:4: not UTF-8"),
        ("a.jsonl.gz", gzip.compress(LINES.encode())[:-6], "the gzip data is cut off"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_damage_is_named_and_the_rest_is_kept(name, content, message):
    jobs, problems = read(name, content)
    assert jobs == JOBS
    assert message in "\n".join(problems.messages)
    assert not problems.complete


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", " \n", "is empty"),
        ("a.json", '{"message": "Bad credentials"}', "an error message in place of jobs: 'Bad credentials'"),
        ("a.json", "<!DOCTYPE html><html>", "is a web page"),
        ("a.json", "[1, 2]", "expected a JSON object"),
        ("a.jsonl", '{"id": 1, "conclusion": "failure"}\n', "a.jsonl:1: name is missing"),
        ("a.csv", "job,state\nbuild,red\n", "columns id and name; the first is 'job,state'"),
        ("a.csv", "id,name,Name\n1,a,b\n", "'name' appears twice"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is binary"),
        ("a.log", lzma.compress(b"".join(b"line %d\n" % n**5 for n in range(999))), "is binary"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_input_without_a_usable_job_is_an_error(name, content, cause):
    with pytest.raises(InputError, match="no usable job") as error:
        read(name, content)
    assert cause in str(error.value)


@pytest.mark.parametrize("content", ["[]", "{}", '{"FAILED": [], "FLAKY": []}', '{"7": null}', '{"jobs": []}'])
def test_a_well_formed_empty_answer_is_no_error(content):
    jobs, problems = read("answer.json", content)
    assert (jobs, problems.messages, problems.complete) == ([], [], True)


def test_damage_ends_with_its_line():
    first, last = LINES.splitlines()
    jobs, problems = read("a.jsonl", "\n".join([first, '{"id": 3, "na', last, "stray", first, '{"id":', last, ""]))
    assert jobs == JOBS * 2
    assert len(problems.messages) == 3


def test_usage_errors():
    with pytest.raises(InputError, match=r"nowhere\.json: no such file"):
        list(read_jobs(["nowhere.json"], Problems()))
    with pytest.raises(InputError, match="'yaml' is not one of json, csv"):
        read("a.json", LINES, input_format="yaml")
    with pytest.raises(InputError, match="conclusion 'red' is not one of"):
        read("a.json", LINES, defaults=JobDefaults(conclusion="red"))


def test_a_table_that_cannot_show_a_failure_never_passes_a_gate():
    jobs, problems = read("a.csv", "id,name,colour\n1,build,red\n")
    assert len(jobs) == 1
    assert not problems.complete


@pytest.mark.parametrize(
    ("fields", "conclusion", "understood"),
    [
        ({"status": "in_progress"}, "", True),
        ({"conclusion": None}, "", True),
        ({"conclusion": None, "state": "failed"}, "failure", True),
        ({"status": "completed", "result": "passed"}, "success", True),
        ({"status": "ok", "result": "failed"}, "failure", True),
        ({"status": "red", "failure_line": "boom"}, "", True),
        ({"exit_code": 1}, "", False),
    ],
)
def test_a_record_must_say_how_its_job_went(fields, conclusion, understood):
    [job], problems = read("a.json", json.dumps({"id": 1, "name": "a"} | fields))
    assert (job.conclusion, problems.complete) == (conclusion, understood)
    assert read("a.json", json.dumps(job_to_record(job)))[1].complete


def test_limits(monkeypatch):
    monkeypatch.setattr(json_scanner, "MAX_OBJECT_MEGABYTES", 1)
    monkeypatch.setattr(opening, "MAX_UNPACKED_MEGABYTES", 3)
    large = json.dumps({"id": 1, "name": "a", "log_tail": "x" * 2_000_000})
    with pytest.raises(InputError, match="limit of 1 MB"):
        read("a.json", large)
    assert "limit of 1 MB" in read("a.jsonl", LINES + large)[1].messages[0]
    with pytest.raises(InputError, match="limit of 3 MB"):
        read("a.log.gz", gzip.compress(b"line\n" * 1_000_000))


@pytest.mark.parametrize("start", ["", "[", "id,name,conclusion\n"])
def test_jobs_come_before_the_input_ends(start, monkeypatch):
    row = {"": '{"id": 1, "name": "a"}\n', "[": '{"id": 1, "name": "a"},'}.get(start, "1,a,success\n")
    stream = io.BytesIO((start + row * 400_000).encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stream))
    assert next(read_jobs(["-"], Problems())).name == "a"
    assert stream.tell() < 2_000_000


def test_accents_that_were_saved_apart_give_the_same_name():
    assert job_from_record({"id": 1, "name": "cafe\u0301"}).name == "café"


def test_half_an_emoji_is_replaced():
    [job], _ = read("a.json", r'{"id": 1, "name": "a", "failure_line": "boom \ud83d"}')
    assert job.failure_lines == ("boom ?",)


def test_the_given_repository_fills_only_records_without_one():
    with_url = {"id": 3, "name": "c", "html_url": "https://github.com/acme/app/actions/runs/1/job/3"}
    jobs, _ = read("a.json", json.dumps([RECORDS[0], with_url]), defaults=JobDefaults(repo="acme/other"))
    assert [job.repo for job in jobs] == ["acme/other", "acme/app"]


def test_a_record_without_a_folder_cannot_name_a_file(tmp_path):
    record = {"id": 1, "name": "a", "log_path": "logs/1.log"}
    assert job_from_record(record).log_path is None
    assert job_from_record(record, tmp_path).log_path == tmp_path / "logs" / "1.log"


@pytest.mark.parametrize("account", [Account(), Account(0, 2, "it crashed", True, ("Test",), ("a crash",), 0)])
def test_a_record_keeps_all_that_failsig_knows_of_a_job(account):
    failure = Failure("t - E", "E", "t", "E", 12, "tail", True, "db.example.com", "load (app.py)")
    job = Job("x", "a", failures=(failure,), label=Verdict.FLAKY, label_source=LabelSource.REVIEWER, account=account)
    job = replace(job, changed_files=("a.py",), allowed_to_fail=True, routine_lines=(0, 2**32 - 1))
    assert job_from_record(json.loads(json.dumps(job_to_record(job)))) == job


def test_other_exports_fields_of_the_same_names_are_ignored():
    assert job_from_record({"id": 1, "name": "a", "account": "acme", "changed_files": 3}) == Job(1, "a")


def test_the_given_changed_files_fill_only_records_without_any():
    records = [RECORDS[0], RECORDS[1] | {"changed_files": ".\\src\\b.py\r\nc.py\n"}]
    jobs, _ = read("a.json", json.dumps(records), defaults=JobDefaults(changed_files=("./a.py",)))
    assert [job.changed_files for job in jobs] == [("a.py",), ("src/b.py", "c.py")]


def test_reading_records_imports_no_other_reader():
    Path("a.jsonl").write_text(LINES)
    script = (
        "import sys; from failsig.inputs import read_jobs; from failsig.support.problems import Problems;"
        "list(read_jobs(['a.jsonl'], Problems()));"
        "print({'failsig.inputs.formats.reports.junit', 'failsig.inputs.formats.plain_logs',"
        " 'dateutil', 'defusedxml'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
