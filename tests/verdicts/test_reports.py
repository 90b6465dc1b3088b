"""What never varied in a test's report must be the same, also where its message does not show it."""

from dataclasses import replace

import pytest

from logs.runner_logs import ONE_FAILURE
from scenarios import job, only, rerun, trained

COLD = "the oven stayed cold"
REPORTS = {
    "source": (ONE_FAILURE["pytest"].replace(f'raise TimeoutError("{COLD}")', "{}"), "wait(oven)", "wait(door)"),
    "diff": (
        ONE_FAILURE["Jest"].replace(COLD, 'expect(received).toEqual(expected)\n\n    -   "trays": 3,\n    +   {},'),
        '"trays": 2',
        '"trays": 0',
    ),
    "received": (
        ONE_FAILURE["Playwright"].replace(COLD, 'toHaveText failed\n\n    Locator: x\n    Received string: "{}"'),
        "Loading",
        "NaN",
    ),
    "logged": (
        ONE_FAILURE["go test"].replace("    oven_test.go:13", "    oven_test.go:9: {}\n    oven_test.go:13"),
        "started 4 workers",
        "the order was charged twice",
    ),
}
every_report = pytest.mark.parametrize(("log", "usual", "other"), REPORTS.values(), ids=REPORTS)


def failed(day, log, said, **fields):
    return job(day, conclusion="failure", log_tail=log.replace("{}", said), **fields)


def flaked(log, sayings):
    first = [failed(n, log, said, pr=100 + n) for n, said in enumerate(sayings)]
    return trained([*first, *(replace(rerun(one), log_tail="") for one in first)])


@every_report
def test_a_flake_excuses_only_its_usual_report(log, usual, other):
    triage = flaked(log, [usual] * 3)
    assert [only(triage, failed(5, log, said, pr=1)).blocking for said in (usual, other)] == [False, True]


def test_what_varied_is_free():
    log, usual, other = REPORTS["received"]
    assert not only(flaked(log, [usual, "Saving", "Waiting"]), failed(5, log, other, pr=1)).blocking


def test_trunk_excuses_only_its_own_report():
    log, usual, other = REPORTS["diff"]
    triage = trained([job(0), failed(1, log, usual, head_sha="base")])
    blocking = [only(triage, failed(2, log, said, pr=1, base_sha="base")).blocking for said in (usual, other)]
    assert blocking == [False, True]
