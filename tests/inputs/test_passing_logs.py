"""Lines that passing runs of a job print are not taken for its cause."""

import pytest

from failsig import Job, Triage
from histories import START

CHATTER = "ERROR: could not warm the preview cache: RendererError: no font named Sans\n"
CAUSE = "refusing to publish: the changelog has no entry for 2.4\n"
RED = f"{CHATTER}{CAUSE}##[error]Process completed with exit code 1.\n"


def passed(number, **fields):
    return Job(number, "site", "acme/app", conclusion="success", time=START, log_tail=f"{CHATTER}done\n", **fields)


def failed(name="site"):
    return Job(99, name, "acme/app", conclusion="failure", time=START, pr_number=99, log_tail=RED)


def blames_the_chatter(triage, job, **options):
    return any("preview cache" in failure.text for failure in triage.score_jobs([job], **options).jobs[0].failures)


@pytest.mark.parametrize(
    ("passes", "learned"),
    [
        ([], False),
        ([passed(1, head_branch="main")], True),
        ([passed(1, pr_number=5), passed(2, pr_number=6)], True),
        ([passed(1, pr_number=5), passed(2, pr_number=5)], False),
    ],
)
def test_one_pull_request_alone_cannot_make_a_line_routine(passes, learned):
    triage = Triage("store")
    triage.add(passes)
    assert blames_the_chatter(triage, failed()) != learned


def test_the_model_file_carries_them_for_that_job_only():
    triage = Triage("store")
    triage.add([passed(1)])
    model = triage.train().model
    assert not blames_the_chatter(Triage("elsewhere"), failed(), model=model)
    assert blames_the_chatter(Triage("elsewhere"), failed("docs"), model=model)


def test_a_passing_log_teaches_the_failed_one_that_is_ingested_before_it():
    triage = Triage("store")
    triage.add([failed(), passed(1)])
    (failure,) = next(triage.export())["failures"]
    assert failure["text"] == CAUSE.strip()


def test_a_line_is_forgotten_once_recent_passes_stop_printing_it():
    triage = Triage("store")
    triage.add([passed(1)])
    later = START.replace(year=START.year + 1)
    other = "ERROR: telemetry upload refused\n"
    triage.add([Job(n, "site", "acme/app", conclusion="success", time=later, log_tail=other) for n in range(2, 12)])
    assert blames_the_chatter(triage, failed())
