"""A Jenkins pipeline's check, as Markdown and as copied page text."""

import json
from pathlib import Path

import pytest

from failsig.errors import InputError
from failsig.inputs import read_jobs
from failsig.logs import is_generic
from failsig.support.problems import Problems

CAUSE = "ModuleNotFoundError: No module named 'yaml'"
LOGS = "https://ci.example.com/job/app/job/PR-41/3/log"
FIRST_STEP = f"""\
### `Tests / GPU / Shell Script`
Error in `sh` step, with arguments `set -e
./run.sh`.
```
script returned exit code 1
```
<details>
<summary>Build log</summary>

```
[2026-05-27T20:40:51.205Z] + ./run.sh
[2026-05-27T20:40:51.205Z] {CAUSE}
```
</details>

"""
SUMMARY = f"""{FIRST_STEP}\
### `Tests / GPU / Archive JUnit-formatted test results`
Error in `junit` step.
```
No test report files were found. Configuration error?
```

### `Tests / CPU / Error signal`
Error in `error` step, with arguments `Found 1 failure(s) in out/cpu.xml report`.
```
Found 1 failure(s) in out/cpu.xml report
```

### `Tests / CPU / Archive JUnit-formatted test results`
Warning in `junit` step.
```
1 tests failed
```
"""
TREE = f"""\
  * Build *(4 min 14 sec)*
  * Tests *(7 hr 34 min)*
    * GPU *(1 hr 29 min)*
      **Error**: *script returned exit code 1* - [logs]({LOGS})
      **Error**: *No test report files were found. Configuration error?* - [logs]({LOGS})
    * CPU *(37 min)*
      **Error**: *Found 1 failure(s) in out/cpu.xml report* - [logs]({LOGS})
      **Unstable**: *1 tests failed* - [logs]({LOGS})
  * Post Build *(running)*
"""
PAGE = f"""\
Speed up the parser#41
Tests/CPU: warning in 'junit' step
Tests / GPU / Shell Script
Error in sh step, with arguments set -e
./run.sh.
script returned exit code 1
Build log
[2026-05-27T20:40:51.205Z] + ./run.sh
[2026-05-27T20:40:51.205Z] {CAUSE}
Tests / GPU / Error signal
Error in error step, with arguments GPU failed.
GPU failed
Tests / CPU / Error signal
Error in error step, with arguments Found 1 failure(s) in out/cpu.xml report.
Found 1 failure(s) in out/cpu.xml report
Details
- Build (4 min 14 sec)
- Tests (7 hr 34 min)
- GPU (1 hr 29 min)
Error: script returned exit code 1 - logs
Error: GPU failed - logs - CPU (37 min)
Error: Found 1 failure(s) in out/cpu.xml report - logs
- GPU (1 hr 29 min)
- Post Build (running)
Loading
"""
CHECK_RUN = {"id": 4, "name": "Jenkins", "head_sha": "abc", "status": "completed", "conclusion": "failure"}
FORMS = {
    "Markdown": SUMMARY + TREE,
    "page": PAGE,
    "page with CRLF": PAGE.replace("\n", "\r\n"),
    "check run": json.dumps(CHECK_RUN | {"output": {"summary": SUMMARY, "text": TREE}}),
}
REPORT = '<testsuite><testcase name="sums"><failure message="1 != 2"/></testcase></testsuite>'


def read(text, *others):
    Path("check.txt").write_text(text)
    problems = Problems()
    return {job.name: job for job in read_jobs([*others, "check.txt"], problems)}, problems


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_each_leaf_stage_is_a_job(text):
    jobs, problems = read(text)
    assert {name: job.conclusion for name, job in jobs.items()} == {
        "GPU": "failure",
        "CPU": "failure",
        "Build": "success",
    }
    assert [failure.text for failure in jobs["GPU"].failures] == [CAUSE]
    [unknown] = jobs["CPU"].failures
    assert "out/cpu.xml" in unknown.text
    assert is_generic(unknown.message)
    assert {job.pr_number for job in jobs.values()} == {41}
    [warning] = problems.messages
    assert "out/cpu.xml" in warning
    assert "pass that file beside the check" in warning
    assert problems.complete


@pytest.mark.parametrize(("place", "named"), [("out", False), (".", False), ("elsewhere", True), (".", True)])
def test_a_report_beside_the_check_gives_its_failures_to_the_stage(place, named):
    Path(place).mkdir(exist_ok=True)
    Path(place, "cpu.xml").write_text(REPORT)
    jobs, problems = read(PAGE, *[f"{place}/cpu.xml"] * named)
    assert problems.messages == []
    assert len(jobs) == 3
    assert [failure.test for failure in jobs["CPU"].failures] == ["sums"]


def test_a_check_cannot_name_a_file_outside_its_folder():
    Path("secret.xml").write_text(REPORT)
    Path("checks").mkdir()
    Path("checks/check.txt").write_text(PAGE.replace("out/cpu.xml", "../secret.xml"))
    assert not any(failure.test for job in read_jobs(["checks"], Problems()) for failure in job.failures)


def test_a_second_cause_is_kept():
    jobs, _ = read(PAGE.replace("GPU failed", "Coverage fell to 61%"))
    assert [failure.text for failure in jobs["GPU"].failures] == [CAUSE, "Coverage fell to 61%"]


def test_ids_are_stable_and_differ_between_builds():
    def ids(text):
        return {job.id for job in read(text)[0].values()}

    assert ids(PAGE) == ids(FORMS["page with CRLF"])
    assert len(ids(PAGE) | ids(PAGE.replace("37 min", "38 min"))) == 6


def test_the_tree_has_what_a_truncated_summary_lacks():
    jobs, problems = read(f"{FIRST_STEP}Output truncated.\n{TREE}")
    assert (jobs["CPU"].conclusion, jobs["CPU"].html_url, len(jobs["GPU"].failures)) == ("failure", LOGS, 1)
    assert problems.complete
    assert not read(f"{FIRST_STEP}Output truncated.\n")[1].complete
    assert not read(f"{SUMMARY}{TREE}\nOutput truncated.")[1].complete


def test_stages_of_one_name_are_told_apart():
    tree = "  * Linux *(1 min)*\n    * Test *(1 min)*\n  * Windows *(2 min)*\n    * Test *(2 min)*\n"
    jobs, _ = read(f"{tree}      **Error**: *disk full* - [logs]({LOGS})\n")
    assert {name: job.failed for name, job in jobs.items()} == {"Linux / Test": False, "Windows / Test": True}


def test_a_failed_check_without_a_failed_stage_still_fails():
    jobs, _ = read(json.dumps(CHECK_RUN | {"output": {"text": "  * Build *(4 min)*"}}))
    assert {name: job.failed for name, job in jobs.items()} == {"Build": False, "Jenkins": True}


def test_a_passed_check_is_told_from_a_log_with_a_similar_line():
    assert [job.conclusion for job in read("Success\nDetails\n- Build (4 min)\n")[0].values()] == ["success"]
    assert read(f"Details\n- Build (4 min)\nimporting\n{CAUSE}\n")[0]["check"].failed


def test_stages_nested_too_deeply_are_refused():
    with pytest.raises(InputError, match="limit of 50 levels"):
        read("A / " * 51 + "Shell Script\nError in sh step.\nboom\n")


def test_a_real_check(shared_data):
    jobs = list(read_jobs([shared_data / "formats" / "jenkins-check" / "rocm-3259.txt"], Problems()))
    causes = {job.name: [failure.text for failure in job.failures] for job in jobs if job.failed}
    assert len(causes) == 5
    assert sum("Unable to open /dev/kfd" in texts[0] for texts in causes.values()) == 3
    assert causes["Run pytorch_inductor_1"][1:] == ["Timeout waiting for agent to come back"]
    assert {job.pr_number for job in jobs} == {3259}


def test_a_stage_answers_for_all_that_its_report_counts():
    Path("cpu.xml").write_text(REPORT.replace("<testsuite>", '<testsuite failures="1" errors="2">'))
    Path("check.md").write_text(SUMMARY + TREE)
    accounts = {job.name: job.account for job in read_jobs(["check.md"], Problems())}
    assert (accounts["CPU"].failed_tests, accounts["CPU"].picked_tests, accounts["CPU"].tests_ran) == (3, 1, True)
    assert not accounts["GPU"].tests_ran
    assert accounts["Build"] is None
