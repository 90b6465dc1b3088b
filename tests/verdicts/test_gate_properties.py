"""Seeded: whatever goes wrong beside a known flake, in any runner's format, the job does not pass the gate."""

import random
from dataclasses import replace
from pathlib import Path

import pytest

from failsig import JobDefaults, Settings, Triage
from failsig.inputs import read_jobs
from failsig.support.problems import Problems
from logs.runner_logs import ONE_FAILURE
from scenarios import job, rerun

REAL_ERRORS = (
    "src/tray.c:41:9: error: 'depth' undeclared (first use in this function)",
    "src/tray.ts(7,3): error TS2322: Type 'string' is not assignable to type 'number'.",
    "error[E0425]: cannot find value `depth` in this scope\n --> src/tray.rs:7:5",
    "Traceback (most recent call last):\n  File \"/srv/shop/seed.py\", line 3, in <module>\nKeyError: 'tray'",
    "./check.sh: line 9:  4711 Segmentation fault      (core dumped) ./tray_check",
    "/usr/bin/ld: tray.o: undefined reference to `stack_trays'",
    "==4711==ERROR: AddressSanitizer: heap-use-after-free on address 0x602000000010",
)
FLAKE = '<testcase classname="Oven" name="heats"><failure message="the oven stayed cold"/></testcase>'
REPORTS = {
    "oven.xml": f'<testsuite name="oven" tests="1" failures="1">{FLAKE}</testsuite>',
    "tray.xml": '<testsuite name="tray" tests="1"><testcase classname="Tray" name="stacks"/></testsuite>',
}


def step(output, command="./test.sh"):
    return (
        f"##[group]Run {command}\n{command}\nshell: /usr/bin/bash -e {{0}}\n##[endgroup]\n{output.rstrip()}\n"
        "##[error]Process completed with exit code 1.\n"
    )


def stamped(log):
    return "".join(f"2026-03-07T00:00:00.0000000Z {line}\n" for line in log.splitlines())


def failed(runner, log, day=6, pr=7):
    return job(day, pr=pr, name=runner, conclusion="failure", log_tail=stamped(log))


def write_reports(folder, reports):
    folder.mkdir()
    for name, text in reports.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture(scope="module")
def triage(tmp_path_factory):
    """It has seen each runner's failure pass on rerun on five changes."""
    folder = tmp_path_factory.mktemp("known")
    history = [failed(runner, step(log), n, 100 + n) for runner, log in ONE_FAILURE.items() for n in range(5)]
    (reported,) = read_jobs([write_reports(folder / "reports", REPORTS)], Problems(), defaults=JobDefaults(sha="a" * 7))
    for n in range(5):
        bare = job(n, pr=100 + n, name="reports", conclusion="failure")
        history.append(replace(bare, failures=reported.failures, account=reported.account))
    known = Triage(folder / "store", Settings())
    known.add(history + [replace(rerun(first), log_tail="", failures=(), account=None) for first in history])
    known.train()
    return known


def let_through(triage, runner, logs):
    jobs = [failed(runner, log) for log in logs]
    blocking = {scored.job.id for scored in triage.score_jobs(jobs).jobs if scored.blocking}
    return [log for log, new in zip(logs, jobs, strict=True) if new.id not in blocking]


@pytest.mark.parametrize("runner", ONE_FAILURE)
def test_the_flake_alone_is_let_through(triage, runner):
    assert let_through(triage, runner, [step(ONE_FAILURE[runner])])


@pytest.mark.parametrize("runner", ONE_FAILURE)
def test_a_real_error_beside_it_blocks(triage, runner):
    rng, log = random.Random(runner), ONE_FAILURE[runner]
    other_test = log.replace("heats", "bakes").replace("Heats", "Bakes")
    logs = []
    for error in [*rng.sample(REAL_ERRORS, 4), other_test]:
        logs += [step(f"{error}\n{log}"), step(f"{log}\n{error}"), step(log) + step(error, "./check.sh")]
    logs.append(step(log) + step("", "./check.sh"))
    assert let_through(triage, runner, logs) == []


@pytest.mark.parametrize("runner", ONE_FAILURE)
def test_a_log_that_is_cut_blocks(triage, runner):
    rng, log = random.Random(runner), step(ONE_FAILURE[runner])
    cuts = [rng.randrange(1, log.index("##[error]")) for _ in range(12)]
    assert let_through(triage, runner, [log[:cut] for cut in cuts]) == []


def test_a_report_that_is_emptied_or_cut_blocks(triage):
    rng = random.Random(1)

    def blocks(name, reports):
        defaults = JobDefaults("reports", pr=7, sha="b" * 7, repo="acme/app")
        return triage.score(write_reports(Path(name), reports), defaults=defaults).blocking

    assert not blocks("whole", REPORTS)
    for number, cut in enumerate([0, *rng.sample(range(len(REPORTS["tray.xml"])), 10)]):
        assert blocks(f"cut-{number}", REPORTS | {"tray.xml": REPORTS["tray.xml"][:cut]}), cut


def test_a_dropped_report_blocks_where_the_log_counts_its_failure(triage):
    folder = write_reports(Path("reports"), REPORTS)
    (reported,) = read_jobs([folder], Problems(), defaults=JobDefaults("reports", 1, sha="b" * 7, repo="acme/app"))
    for counted, blocks in ((1, False), (2, True)):
        tally = f"[ERROR] Tests run: 3, Failures: {counted}, Errors: 0, Skipped: 0\n"
        assert triage.score_jobs([replace(reported, pr_number=7, log_tail=tally)]).blocking == blocks
