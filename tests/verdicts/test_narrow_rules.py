"""Rules that decide only a rare case each, beside the nearest case that goes the other way."""

from dataclasses import replace

import pytest

from failsig import Account
from failsig.history.whole_job import Extent, left_undone
from scenarios import BUG, NETWORK, RACE, flakes, job, only, outcome, rerun, trained

COUNT = "FAILED test_queue.py::test_count - AssertionError: assert {} == 100"


def passes(count, first_day, last_day):
    return [job(first_day + (last_day - first_day) * n / count) for n in range(count)]


@pytest.mark.parametrize(("builds", "verdict"), [(1, "FLAKY"), (2, "BROKEN_TRUNK")])
def test_a_flake_that_fails_each_build_of_the_base_is_a_breakage(builds, verdict):
    red = [job(6 + n / 10, RACE, head_sha="base", run_attempt=None) for n in range(builds)]
    triage = trained(flakes(RACE) + passes(200, 0, 5) + red)
    assert only(triage, job(7, RACE, pr=1, base_sha="base")).verdict == verdict


def test_a_flake_that_is_broken_on_trunk_is_not_cleared_on_an_older_base():
    red = [job(6 + n / 10, RACE) for n in range(2)]
    triage = trained([*flakes(RACE), *passes(200, 0, 5), job(5.5, head_sha="green"), *red])
    scored = only(triage, job(7, RACE, pr=1, base_sha="green"))
    assert scored.blocking and "fails every run on trunk" in " ".join(scored.reasons)


def test_a_number_that_varied_in_a_flake_may_be_steady_in_a_breakage():
    varied = [job(n, COUNT.format(99 - n), pr=100 + n) for n in range(5)]
    red = [job(6 + n / 10, COUNT.format(50), head_sha=f"red{n}") for n in range(4)]
    triage = trained(varied + list(map(rerun, varied)) + passes(60, 0, 5) + red)
    assert outcome(triage, job(7, COUNT.format(50), pr=1, base_sha="red3")) == ("BROKEN_TRUNK", False)
    assert only(triage, job(7, COUNT.format(0), pr=1, base_sha="red3")).blocking


def test_trunks_result_at_the_base_counts_though_it_came_later():
    triage = trained([*passes(5, 0, 4), job(6, BUG, head_sha="base")])
    assert outcome(triage, job(5.9, BUG, pr=1, base_sha="base")) == ("BROKEN_TRUNK", False)


def test_a_commit_that_is_given_as_its_own_base_does_not_excuse_itself():
    red = job(5, BUG, head_sha="abc", base_sha="abc")
    assert only(trained([*passes(5, 0, 4), red, job(6, pr=2)]), red).blocking


@pytest.mark.parametrize(("real", "blocks"), [(1, False), (2, True)])
def test_what_was_real_as_often_as_flaky_is_not_cleared(real, blocks):
    again = [job(3 + n / 10, RACE, pr=50 + n) for n in range(real)]
    triage = trained(flakes(RACE, 2) + again + [rerun(first, RACE) for first in again] + passes(25, 0, 4))
    assert only(triage, job(4, RACE, pr=1)).blocking == blocks


@pytest.mark.parametrize(
    ("line", "blocks"),
    [
        ("ModuleNotFoundError: No module named 'teapot'", False),
        ("src/gemm.cpp:12:3: error: 'stride' was not declared in this scope", True),
    ],
)
def test_outside_a_test_only_a_mistake_that_was_raised_can_be_a_flake(line, blocks):
    assert only(trained(flakes(line)), job(6, line, pr=1)).blocking == blocks


@pytest.mark.parametrize(("label", "blocks"), [(None, False), ("REAL", True)])
def test_what_was_called_real_is_no_part_of_an_outage(label, blocks):
    now = [job(5 + n / 100, NETWORK, pr=50 + n, label=label) for n in range(3)]
    assert only(trained(passes(10, 0, 4) + now), job(5.1, NETWORK, pr=1)).blocking == blocks


def test_a_flake_that_usually_hits_several_jobs_of_a_commit_may_do_so_again():
    def matrix(day, pr):
        return [job(day, RACE, pr=pr, head_sha=f"head{pr}", name=f"test ({n})") for n in range(4)]

    failed = [one for n in range(5) for one in matrix(n, 100 + n)]
    assert not trained(failed + list(map(rerun, failed))).score_jobs(matrix(6, 1)).blocking


@pytest.mark.parametrize(("workflow", "verdict"), [(1, "FLAKY"), (2, "UNSURE")])
def test_a_cancelled_job_follows_only_its_own_workflow(workflow, verdict):
    flake = job(6, RACE, pr=1, head_sha="abc", workflow_id=1)
    cancelled = replace(job(6, pr=1, head_sha="abc", name="docs", workflow_id=workflow), conclusion="cancelled")
    scored = trained(flakes(RACE)).score_jobs([flake, cancelled]).jobs
    assert {one.job.name: one.verdict for one in scored}["docs"] == verdict


@pytest.mark.parametrize("passed", [True, False])
def test_a_few_missing_tests_count_only_against_passing_runs(passed):
    earlier = [Extent(1, passed, 8, ())]
    assert bool(left_undone(Account(failed_tests=1, passed_tests=3), earlier)) == passed
