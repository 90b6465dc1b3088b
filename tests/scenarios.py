"""Small made-up histories of jobs, and the verdicts on them."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count

from failsig import Job, Settings, Triage

START = datetime(2026, 3, 1, tzinfo=UTC)
NETWORK = "ConnectionResetError: [Errno 104] Connection reset by peer"
RACE = "FAILED test_queue.py::test_drain - RuntimeError: worker queue was drained twice"
BUG = "FAILED test_tax.py::test_rate - KeyError: 'region'"
COMPILE = "src/gemm.cpp:12:3: error: 'stride' was not declared in this scope"
GENERIC = "##[error]Process completed with exit code 1."
ids = count(1)


def job(day, *lines, pr=None, shard=1, **fields):
    number = next(ids)
    defaults = {
        "repo": "acme/app",
        "conclusion": "failure" if lines else "success",
        "time": START + timedelta(days=day),
        "head_sha": f"c{number}",
        "head_branch": "topic" if pr else "main",
        "run_attempt": 1,
        "html_url": f"https://ci.example.com/{number}",
    }
    name = fields.pop("name", f"ci / test (default, {shard}, 2, linux)")
    return Job(number, name, pr_number=pr, failure_lines=lines, **defaults | fields)


def rerun(first, *lines):
    conclusion, time = "failure" if lines else "success", first.time + timedelta(hours=1)
    return replace(first, id=next(ids), run_attempt=2, conclusion=conclusion, failure_lines=lines, time=time)


def flakes(line, times=5, first_day=0, first_pr=100):
    failed = [job(first_day + n, line, pr=first_pr + n) for n in range(times)]
    return failed + [rerun(first) for first in failed]


def trained(history, **settings):
    triage = Triage("store", Settings(**settings))
    triage.add(history)
    triage.train()
    return triage


def only(triage, new, **options):
    (scored,) = triage.score_jobs([new], **options).jobs
    return scored


def outcome(triage, new, **options):
    scored = only(triage, new, **options)
    return scored.verdict, scored.blocking
