"""A job whose failures are all excused is let through only if nothing else speaks against it."""

from dataclasses import replace
from datetime import timedelta

import pytest

from failsig import Account, Failure, NeverExcuse, Verdict
from scenarios import BUG, COMPILE, NETWORK, RACE, flakes, job, only, outcome, rerun, trained

WHOLE = Account(failed_tests=1, picked_tests=1, tests_ran=True)
CLEARED, HELD, UNSURE = (Verdict.FLAKY, False), (Verdict.FLAKY, True), (Verdict.UNSURE, True)


@pytest.fixture
def triage():
    return trained(flakes(RACE) + flakes(NETWORK))


def with_settings(triage, **settings):
    return type(triage)(triage.folder, replace(triage.settings, **settings))


def blocking_by_name(triage, *jobs):
    return {scored.job.name: scored.blocking for scored in triage.score_jobs(jobs).jobs}


def test_a_known_flake_that_accounts_for_its_job_is_let_through(triage):
    assert outcome(triage, job(6, RACE, pr=7, account=WHOLE)) == CLEARED


def test_a_record_with_only_lines_is_judged_on_them_and_says_so(triage):
    scored = only(triage, job(6, RACE, pr=7))
    assert not scored.blocking and "failure lines alone" in scored.reasons[-1]
    assert "lines alone" not in " ".join(only(triage, job(6, RACE, pr=7, account=WHOLE)).reasons)


@pytest.mark.parametrize(
    ("account", "said"),
    [
        (replace(WHOLE, failed_tests=3), "counts 3 failed tests"),
        (replace(WHOLE, left_over=("the step Lint failed too",)), "the step Lint failed too"),
    ],
)
def test_what_is_left_over_is_named_and_blocks_whatever_the_settings(triage, account, said):
    scored = only(with_settings(triage, excuse_unfinished=True), job(6, RACE, pr=7, account=account))
    assert (scored.verdict, scored.blocking) == UNSURE
    assert said in scored.reasons[0] and "rerun" in scored.reasons[0]


def test_a_real_failure_stays_real_beside_something_left_over(triage):
    assert outcome(triage, job(6, COMPILE, pr=7, account=Account(left_over=("a crash",)))) == (Verdict.REAL, True)


@pytest.mark.parametrize(
    ("line", "fields"),
    [
        (RACE, {"account": replace(WHOLE, unfinished="pytest stopped at the first failure")}),
        (NETWORK, {"account": Account()}),
        (NETWORK, {"conclusion": "timed_out"}),
        (RACE, {"conclusion": "cancelled"}),
    ],
)
def test_unfinished_tests_earn_a_rerun_and_block_unless_the_team_accepts_that(triage, line, fields):
    new = job(6, line, pr=7, **fields)
    scored = only(triage, new)
    assert (scored.verdict, scored.blocking) == HELD and scored.worth_rerun
    assert "not all was tested" in scored.reasons[0]
    assert outcome(with_settings(triage, excuse_unfinished=True), new) == CLEARED


class TestAWholeJob:
    STEPS = ("npm ci", "npm test", "npm run lint", "upload the results")

    def passes(self, **account):
        return [job(n / 2, pr=500 + n, account=Account(tests_ran=True, **account)) for n in range(4)]

    @pytest.mark.parametrize(("passed", "blocks"), [(39, False), (37, False), (20, True), (None, False)])
    def test_it_runs_about_as_many_tests_as_its_passing_runs(self, passed, blocks):
        triage = trained(flakes(RACE) + self.passes(passed_tests=40))
        scored = only(triage, job(6, RACE, pr=7, account=replace(WHOLE, passed_tests=passed)))
        assert (scored.blocking, "21 of the 40 tests" in scored.reasons[0]) == (blocks, blocks)

    def test_where_passes_have_no_count_its_failed_runs_give_one(self):
        counted = [replace(one, account=replace(WHOLE, passed_tests=39)) if one.failed else one for one in flakes(RACE)]
        assert outcome(trained(counted), job(6, RACE, pr=7, account=replace(WHOLE, passed_tests=0))) == HELD

    @pytest.mark.parametrize(
        ("began", "blocks"), [((0, 1, 2, 3), False), ((1, 2, 3), False), ((0, 1), True), ((0, 1, 3), True)]
    )
    def test_it_begins_each_command_that_its_passing_runs_do(self, began, blocks):
        sometimes = job(3, pr=9, account=Account(commands=(*self.STEPS, "deploy")))
        triage = trained([*flakes(RACE), *self.passes(commands=self.STEPS), sometimes])
        scored = only(triage, job(6, RACE, pr=7, account=replace(WHOLE, commands=tuple(self.STEPS[n] for n in began))))
        assert (scored.blocking, "never got to `npm run lint`" in scored.reasons[0]) == (blocks, blocks)


def test_a_network_fault_after_the_tests_is_let_through(triage):
    assert outcome(triage, job(6, NETWORK, pr=7, account=Account(failed_tests=0, tests_ran=True))) == CLEARED


@pytest.mark.parametrize(
    "listed",
    [NeverExcuse(jobs=("test (*)",)), NeverExcuse(tests=("test_queue*drain",)), NeverExcuse(patterns=("drained tw",))],
)
def test_never_excuse_wins_over_evidence_and_labels(triage, listed):
    new = job(6, RACE, pr=7)
    triage.label(only(triage, new).signature, "FLAKY")
    scored = only(with_settings(triage, never_excuse=listed), new)
    assert scored.blocking and "never_excuse" in scored.reasons[0]
    assert not only(with_settings(triage, never_excuse=listed), job(6, NETWORK, pr=7, name="docs")).blocking


def test_never_excuse_reads_the_text_before_its_numbers_are_masked(triage):
    strict = with_settings(triage, never_excuse=NeverExcuse(patterns=(r"migration 00\d\d",)))
    failure = Failure(NETWORK, NETWORK, tail="applying migration 0042")
    assert only(strict, job(6, pr=7, conclusion="failure", failures=(failure,))).blocking


@pytest.mark.parametrize("fields", [{"name": "scan (all, 1, 1, unstable)"}, {"name": "scan", "allowed_to_fail": True}])
def test_a_job_that_may_fail_does_not_block_unless_it_is_never_excused(triage, fields):
    new = job(6, COMPILE, pr=7, **fields)
    assert outcome(triage, new) == (Verdict.UNSTABLE, False)
    assert only(with_settings(triage, never_excuse=NeverExcuse(jobs=("scan*",))), new).blocking


@pytest.mark.parametrize(
    ("name", "unstable"),
    [
        ("pull / linux / test (default, 1, 4, linux.2xlarge, unstable)", True),
        ("ci / build (unstable, arm64) / test", False),
        ("ci / build (ubuntu-latest, unstable)", False),
        ("ci / build (debian:unstable)", False),
        ("ci / test (--features unstable)", False),
        ("ci / test (nixos-unstable)", False),
        ("Fix the (unstable) sort / test", False),
        ("Make sorting safe (unstable) / test", False),
        ("unstable-api-check", False),
    ],
)
def test_unstable_counts_only_where_dr_ci_puts_it(triage, name, unstable):
    assert (only(triage, job(6, COMPILE, pr=7, name=name)).verdict == Verdict.UNSTABLE) == unstable


@pytest.mark.parametrize(("minutes_later", "blocks"), [(0.3, False), (5, False), (355, True), (-30, True)])
def test_a_cancelled_job_follows_only_a_failure_that_can_have_stopped_it(triage, minutes_later, blocks):
    flake = job(6, RACE, pr=7, head_sha="abc", name="test")
    flake = replace(flake, completed_at=flake.time + timedelta(hours=1))
    ended = flake.completed_at + timedelta(minutes=minutes_later)
    cancelled = job(6, pr=7, head_sha="abc", name="build", conclusion="cancelled", completed_at=ended)
    assert blocking_by_name(triage, flake, cancelled) == {"test": False, "build": True}
    lax = with_settings(triage, excuse_unfinished=True)
    assert blocking_by_name(lax, flake, cancelled) == {"test": False, "build": blocks}


@pytest.mark.parametrize(
    ("line", "blocks"),
    [
        ("The operation was canceled.", False),
        ("SyntaxError: unterminated triple-quoted string", True),
        ("error: cannot find symbol cancelToken", True),
        ("AssertionError: the order was not cancelled", True),
        ("FAILED test_jobs.py::test_stop - Cancelled", True),
    ],
)
def test_a_cancelled_job_s_own_error_blocks(triage, line, blocks):
    flake = job(6, RACE, pr=7, head_sha="abc", name="test")
    cancelled = job(6, line, pr=7, head_sha="abc", name="build", conclusion="cancelled")
    assert blocking_by_name(with_settings(triage, excuse_unfinished=True), flake, cancelled)["build"] == blocks


@pytest.mark.parametrize(
    "fields", [{"name": "nightly (all, 1, 1, unstable)"}, {"name": "nightly", "allowed_to_fail": True}]
)
def test_a_job_that_may_fail_excuses_no_cancelled_job(triage, fields):
    optional = job(6, COMPILE, pr=7, head_sha="abc", **fields)
    cancelled = job(6, pr=7, head_sha="abc", name="build", conclusion="cancelled")
    assert blocking_by_name(with_settings(triage, excuse_unfinished=True), optional, cancelled) == {
        optional.name: False,
        "build": True,
    }


@pytest.mark.parametrize("other", [{"name": "mac / test"}, {}])
@pytest.mark.parametrize("order", [1, -1])
def test_a_pass_with_the_same_id_erases_no_failure(triage, other, order):
    failed = job(6, BUG, pr=7, name="linux / test")
    passed = replace(failed, conclusion="success", failure_lines=(), **other)
    assert triage.score_jobs([failed, passed][::order]).blocking


def test_two_sightings_of_one_job_are_one_job_and_keep_what_is_left_over(triage):
    first = job(6, RACE, pr=7, account=WHOLE)
    second = replace(first, account=replace(WHOLE, left_over=("a worker crashed",)))
    for jobs in ([first, second], [second, first]):
        (scored,) = triage.score_jobs(jobs).jobs
        assert (scored.verdict, scored.blocking) == UNSURE


def test_a_job_whose_log_cannot_be_read_is_not_excused_by_its_lines(triage, tmp_path):
    assert outcome(triage, job(6, RACE, pr=7, log_path=tmp_path / "gone.log")) == UNSURE


def test_a_cancelled_job_whose_runner_counted_a_failure_blocks(triage):
    flake = job(6, RACE, pr=7, head_sha="abc", name="test")
    cancelled = job(6, pr=7, head_sha="abc", name="build", conclusion="cancelled", account=Account(failed_tests=1))
    assert blocking_by_name(with_settings(triage, excuse_unfinished=True), flake, cancelled)["build"]


def test_a_rerun_on_another_kind_of_runner_replaces_no_failure(triage):
    windows = job(6, BUG, pr=7, head_sha="abc", name="test (py, 1, 2, windows)")
    linux = job(6, pr=7, head_sha="abc", name="test (py, 1, 2, linux)")
    assert triage.score_jobs([windows, linux, rerun(linux)]).blocking
    assert not triage.score_jobs([windows, linux, rerun(windows)]).blocking


def test_a_flake_on_every_commit_of_one_change_blocks_also_in_one_batch(triage):
    commits = [job(6 + n / 10, RACE, pr=7) for n in range(7)]
    blocking = [scored.blocking for scored in triage.score_jobs(commits).jobs]
    assert (blocking[0], blocking[-1]) == (False, True)


def test_a_job_that_went_stale_without_a_result_blocks(triage):
    assert outcome(triage, job(6, pr=7, conclusion="stale")) == UNSURE
