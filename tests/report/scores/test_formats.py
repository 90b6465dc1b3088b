import json
from dataclasses import replace
from pathlib import Path

import pytest

from failsig.errors import FailsigError, InputError
from failsig.records import Job, Link, ScoredFailure, ScoredJob, Scores, Verdict
from failsig.report.scores import FORMATS, render, write_github_files


def failure(text, verdict, signature=None):
    return ScoredFailure(text, f"print of {text}", signature, generic=False, verdict=verdict, p_flaky=0.5)


def scored(number, verdict, text="Error: boom", signature=None, **fields):
    job = Job(number, f"test ({number})", conclusion="failure", html_url=f"https://ci.example/{number}")
    failures = (failure(text, verdict, signature),)
    return replace(ScoredJob(job, verdict, not verdict.excused, 0.5, failures, (f"It is {verdict}.",)), **fields)


@pytest.fixture
def scores():
    flaky = [scored(number, Verdict.FLAKY, f"Timeout after {number} s", "sig-slow") for number in range(1, 19)]
    links = (Link("main", "https://ci.example/trunk"),)
    broken = scored(20, Verdict.BROKEN_TRUNK, "Error: no disk", links=links)
    return Scores((*flaky, broken, scored(19, Verdict.REAL, "NameError: cart")))


@pytest.mark.parametrize("format", ["table", "markdown", "github"])
def test_alike_jobs_read_as_one_problem_and_blocking_ones_come_first(scores, format):
    text = render(scores, format)
    assert text.count("Timeout after") == 1
    assert text.index("NameError") < text.index("18 jobs") < text.index("no disk")
    assert "1 of 20 failed jobs blocks: 1 problem" in text
    assert render(Scores(scores.jobs[::-1]), format) == text


@pytest.mark.parametrize("format", ["table", "markdown"])
def test_evidence_is_linked(scores, format):
    assert "https://ci.example/trunk" in render(scores, format)


def test_jobs_without_a_signature_group_by_fingerprint():
    jobs = (scored(1, Verdict.REAL, "Error: a"), scored(2, Verdict.REAL, "Error: a"), scored(3, Verdict.REAL, "b"))
    assert render(Scores(jobs), "table").endswith("3 of 3 failed jobs block: 2 problems.")


def test_a_blocking_job_is_shown_by_the_failure_that_blocks():
    job = scored(1, Verdict.REAL, failures=(failure("Timeout", Verdict.FLAKY), failure("NameError", Verdict.REAL)))
    assert render(Scores((job,)), "table").splitlines()[1:4] == [
        "  failure     NameError",
        "  why         It is REAL.",
        "  also        FLAKY: Timeout",
    ]


@pytest.mark.parametrize("format", ["table", "markdown"])
def test_several_failed_tests_share_their_reasons_and_a_long_name_gives_way_to_its_error(format):
    names = [f"services/checkout/tests/integration/test_warehouses.py::TestCoupons::test_{n}_adds_up" for n in range(8)]
    reasons = ("Not seen before.", "Rerun the job.")
    others = [replace(failure(f"{name} - assert 1 == 2", Verdict.UNSURE), test=name, reasons=reasons) for name in names]
    job = scored(1, Verdict.REAL, failures=(failure("NameError", Verdict.REAL), *others), reasons=reasons[:1])
    text = render(Scores((job,), warnings=("The model is stale.",) * 4), format)
    assert [text.count(said) for said in (*reasons, "stale")] == [1, 1, format == "markdown"]
    assert "…integration/test_warehouses.py::TestCoupons::test_0_adds_up - assert 1 == 2" in text.replace("tests/", "")
    assert "services/" not in text and "3 more failures" in text


@pytest.mark.parametrize("format", ["table", "markdown"])
def test_a_reason_that_every_problem_has_is_given_once(format):
    jobs = [scored(n, Verdict.FLAKY, f"Error: {n}", reasons=(f"Seen on {n} PRs.", "No log came.")) for n in range(4)]
    text = render(Scores(tuple(jobs)), format)
    assert (text.count("No log came."), text.count("Seen on")) == (1, 4)


@pytest.mark.parametrize(
    ("tail", "place"),
    [
        (
            'E     File "/w/shop/tax.py", line 12\nE       <<<<<<< HEAD\nE   SyntaxError: invalid syntax',
            "/w/shop/tax.py",
        ),
        ("src/oven.c:12:1: error: expected expression\n   12 | >>>>>>> main\n      | ^~", "src/oven.c"),
        ("/w/cart.js:12\n<<<<<<< HEAD\n^^\n\nSyntaxError: Unexpected token '<<'", "/w/cart.js"),
    ],
)
def test_a_merge_conflicts_marker_is_named_with_its_file_and_line(tail, place):
    job = scored(1, Verdict.REAL, failures=(replace(failure("SyntaxError: invalid syntax", Verdict.REAL), tail=tail),))
    assert f"A merge conflict's marker is left in {place}, line 12." in render(Scores((job,)), "table")
    assert f"`{place}`, line 12." in render(Scores((job,)), "markdown")


@pytest.mark.parametrize("format", ["table", "markdown", "github"])
def test_incomplete_input_never_reads_as_a_pass(format):
    assert "No failed jobs" in render(Scores(()), format)
    text = render(Scores((scored(1, Verdict.FLAKY),), complete=False), format)
    assert "cut off or unreadable" in text and "Nothing blocks" not in text


def test_a_comment_fits_githubs_limit_and_says_what_it_left_out():
    jobs = [scored(number, Verdict.FLAKY, f"{number} {'é𝄞' * 400}") for number in range(500)]
    text = render(
        Scores((*jobs, scored(500, Verdict.REAL, "NameError: cart")), warnings=("@ " * 9000,) * 50), "markdown"
    )
    assert 50_000 < len(text.encode()) < 65_000
    assert "NameError: cart" in text
    assert text.endswith(f"{501 - text.count('#### ')} more problems, 0 of them blocking.")


def test_job_lists_are_shortened_before_any_problem_is_left_out():
    jobs = [scored(number, Verdict.REAL, f"Error: {number % 40}") for number in range(4000)]
    text = render(Scores(tuple(jobs)), "markdown")
    assert (text.count("#### "), text.count("- and 97 more")) == (40, 40)


def test_json(scores):
    answer = json.loads(render(scores, "json"))
    assert (answer["blocking"], answer["complete"], len(answer["jobs"])) == (True, True, 20)
    expected = {"id": 1, "verdict": "FLAKY", "blocking": False, "p_flaky": 0.5, "signature": "sig-slow"}
    assert answer["jobs"][0].items() >= expected.items()
    assert answer["jobs"][-1]["failures"][0].items() >= {"text": "NameError: cart", "signature": None}.items()


def test_drci_keeps_each_record_and_puts_every_blocking_job_under_failed():
    record = {"id": 1, "name": "test", "unknown": {"kept": ["##[error]é", None]}}
    jobs = (
        scored(1, Verdict.FLAKY, job=Job(1, "test", record=record)),
        scored(2, Verdict.FLAKY, blocking=True),
        scored(3, Verdict.UNSURE),
        scored(4, Verdict.REAL),
        scored(5, Verdict.BROKEN_TRUNK),
        scored(6, Verdict.UNSTABLE),
    )
    buckets = json.loads(render(Scores(jobs), "drci"))
    assert buckets["FLAKY"] == [record]
    ids = {bucket: [job["id"] for job in records] for bucket, records in buckets.items() if records}
    assert ids == {"FAILED": [2, 3, 4], "FLAKY": [1], "BROKEN_TRUNK": [5], "UNSTABLE": [6]}


def test_annotations_are_errors_only_for_what_blocks(scores):
    kinds = [line.split()[0] for line in render(scores, "github").splitlines()[:-1]]
    assert kinds == ["::error", "::notice", "::notice"]


def test_step_summary_and_outputs_are_appended(monkeypatch):
    for variable in ("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT"):
        Path(variable).write_text("before=1\n")
        monkeypatch.setenv(variable, variable)
    odd_id = scored(3, Verdict.UNSURE, job=Job("a\nb=c", "test", conclusion="failure"))
    write_github_files(Scores((scored(1, Verdict.FLAKY), scored(2, Verdict.REAL), odd_id)))
    outputs = dict(line.split("=", 1) for line in Path("GITHUB_OUTPUT").read_text().splitlines())
    assert outputs == {"before": "1", "blocking": "true", "complete": "true", "rerun-job-ids": '[1, "a\\nb=c"]'}
    assert Path("GITHUB_STEP_SUMMARY").read_text().startswith("before=1\n### failsig")


def test_an_output_file_that_cannot_be_written_is_explained(monkeypatch):
    monkeypatch.setenv("GITHUB_OUTPUT", "missing/file")
    with pytest.raises(FailsigError, match="cannot write to GITHUB_OUTPUT"):
        write_github_files(Scores(()))


def test_an_unknown_format_is_refused():
    with pytest.raises(InputError, match=", ".join(FORMATS)):
        render(Scores(()), "yaml")
