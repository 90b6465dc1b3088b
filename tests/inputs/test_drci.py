"""Dr. CI's answers, and failsig's own output read back."""

import json
from pathlib import Path

import pytest

from failsig.inputs import read_jobs
from failsig.records import Job, LabelSource, ScoredJob, Scores, Verdict
from failsig.report.scores.json_formats import render_drci, render_json
from failsig.support.problems import Problems


def record(id):
    return {"workflowId": 9, "id": id, "name": "pull / test", "conclusion": "", "failure_captures": ['"FLAKY":[{"a']}


ANSWER = {"FAILED": [record(1), record(2)], "FLAKY": [record(3), record(4)], "UNKNOWN": [record(5)], "UNSTABLE": None}


def read(text):
    Path("answer.txt").write_text(text)
    problems = Problems()
    return list(read_jobs(["answer.txt"], problems)), problems


@pytest.mark.parametrize("key", [None, "111421", "111421 pytorch"])
def test_a_bucket_is_its_jobs_label(key):
    jobs, problems = read(json.dumps({"5": None, key: ANSWER} if key else ANSWER))
    assert [job.label for job in jobs] == [Verdict.REAL, Verdict.REAL, Verdict.FLAKY, Verdict.FLAKY, None]
    assert all(job.failed and job.pr_number == (key and 111421) for job in jobs)
    assert (jobs[0].label_source, jobs[0].record) == (LabelSource.DRCI, record(1))
    assert problems.messages == []


@pytest.mark.parametrize("indent", [None, 2])
def test_an_answer_cut_off_at_both_ends(indent):
    text = json.dumps(ANSWER, indent=indent)
    jobs, problems = read(text[text.index("pull") : text.rindex("pull")])
    assert {job.id: job.label for job in jobs} == {2: None, 3: Verdict.FLAKY, 4: Verdict.FLAKY}
    assert problems.messages == ["answer.txt: cut off at its start and end; kept 3 whole jobs"]
    assert not problems.complete


def test_a_cut_off_answer_is_not_taken_for_a_table():
    [job], _ = read('"FLAKY":[{"conclusion": "failure", "id": "_", "name": "?"}')
    assert job.label is Verdict.FLAKY


def test_a_bad_job_in_a_bucket_is_named():
    jobs, problems = read(json.dumps({"FAILED": [record(1), {"id": 2}]}))
    assert len(jobs) == 1
    assert problems.messages == ["answer.txt:1, FAILED job 2: name is missing"]


def test_a_log_that_quotes_an_answer_is_a_log():
    [job], _ = read(f"Fetching the verdicts\n{json.dumps(ANSWER)}\nKeyError: 'merge'\n")
    assert job.log_path.name == "answer.txt"


@pytest.mark.parametrize("render", [render_drci, render_json])
@pytest.mark.parametrize("cut", [False, True])
def test_own_verdicts_are_marked(render, cut):
    scored = ScoredJob(Job(1, "test", conclusion="failure"), Verdict.FLAKY, False, 0.9, (), ())
    text = render(Scores((scored,))).rstrip()
    [job], _ = read(text[:-1] if cut else text)
    assert (job.label, job.label_source) == (Verdict.FLAKY, LabelSource.FAILSIG)


def test_real_answers(shared_data):
    folder = shared_data / "formats" / "drci"
    inputs = [folder / "executorch-16565.json", *sorted(folder.glob("cut-off-*.txt"))]
    jobs = list(read_jobs(inputs, Problems()))
    assert len({job.id for job in jobs}) == 40
    assert sum(job.label is None for job in jobs) == 4
    problems = Problems()
    assert len(list(read_jobs(sorted(folder.glob("by-pr-*")), problems))) == 150
    assert problems.messages == []
