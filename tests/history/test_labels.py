from dataclasses import replace

import pytest

from failsig import Account, Verdict
from failsig.history.index import JobIndex
from failsig.history.jobs import DAY, summary_of_failure, summary_of_job
from failsig.history.labels import Basis, Label, standing
from failsig.inputs.job_failures import fingerprint
from failsig.logs import failure_from_line
from scenarios import BUG, COMPILE, NETWORK, RACE, START, job, rerun


def run(one):
    found = summary_of_job(one, one.id, ("main",))
    owns = [fingerprint(failure_from_line(line)) for line in one.failure_lines]
    found.failures, found.label = tuple(summary_of_failure(own, None, own.generic) for own in owns), one.label
    return found


def labels(jobs, line=RACE):
    """The standing label of each job that has the line, oldest first."""
    runs = sorted(map(run, jobs), key=lambda run: run.time)
    index, own = JobIndex(runs), fingerprint(failure_from_line(line)).id
    return [index.label_of(run, failure) for run in runs for failure in run.failures if failure.fingerprint == own]


def bases(jobs, line=RACE):
    return [label and label.basis for label in labels(jobs, line)]


def day_of(label):
    return pytest.approx((label.known_at - START.timestamp()) / DAY, abs=0.01)


def scattered(days, line=RACE, author=lambda n: f"dev{n}"):
    failed = [job(day, line, pr=100 + n, author_hash=author(n)) for n, day in enumerate(days)]
    return failed + [job(day + 0.5, pr=500 + n) for n, day in enumerate(days)]


def test_a_failure_recurs_whichever_parameters_it_comes_with():
    lines = [RACE.replace("test_drain", f"test_drain[{name}]") for name in "abcd"]
    failed = iter(lines)
    jobs = [replace(one, failure_lines=(next(failed),)) if one.failed else one for one in scattered([0, 2, 4, 7])]
    assert bases(jobs, lines[0]) == [Basis.RECURS]


class TestOneCommit:
    first = job(0, RACE, pr=1)

    def test_a_pass_on_rerun_is_known_when_the_rerun_ends(self):
        (label,) = labels([self.first, rerun(self.first)])
        assert (label.basis, label.flaky, day_of(label)) == (Basis.PASSED_ON_RERUN, True, 1 / 24)

    @pytest.mark.parametrize("workflows", [(None, 5), (5, None), (5, 5)])
    def test_a_rerun_need_not_name_its_workflow_run(self, workflows):
        jobs = [replace(one, workflow_id=n) for one, n in zip((self.first, rerun(self.first)), workflows, strict=True)]
        assert bases(jobs) == [Basis.PASSED_ON_RERUN]

    def test_failing_again_is_about_the_test_and_not_the_job(self):
        assert labels([self.first, rerun(self.first, RACE)])[0][:2] == (Basis.FAILED_AGAIN, False)
        assert labels([self.first, rerun(self.first, BUG)])[0][:2] == (Basis.PASSED_ON_SAME_COMMIT, True)
        other_error = RACE.partition(" - ")[0] + " - KeyError: 'queue'"
        assert bases([self.first, rerun(self.first, other_error)]) == [Basis.FAILED_AGAIN]

    @pytest.mark.parametrize(
        ("line", "account"),
        [
            (COMPILE, None),
            (BUG, Account(unfinished="pytest stopped at the first failure")),
            (BUG, Account(left_over=("a worker crashed",))),
            (BUG, Account(failed_tests=2, picked_tests=1)),
        ],
    )
    def test_a_run_that_may_not_have_reached_the_test_shows_nothing(self, line, account):
        assert bases([self.first, replace(rerun(self.first, line), account=account)]) == [None]

    def test_an_earlier_pass_counts_once_the_job_passes_again(self):
        passed = job(0, pr=1, head_sha="same", workflow_id=1)
        failed = job(1, RACE, pr=1, head_sha="same", workflow_id=2)
        assert bases([passed, failed]) == [None]
        (label,) = labels([passed, failed, job(3, pr=2)])
        assert (label.basis, day_of(label)) == (Basis.PASSED_ON_SAME_COMMIT, 3)

    def test_a_later_attempt_that_fails_is_a_flake_if_the_first_passed(self):
        passed = job(0, pr=1)
        assert bases([passed, rerun(passed, RACE), job(3, pr=2)]) == [Basis.PASSED_ON_SAME_COMMIT]

    def test_a_run_that_accounts_for_its_other_failures_shows_that_this_test_passed(self):
        other = replace(rerun(self.first, BUG), account=Account(failed_tests=1, picked_tests=1, tests_ran=True))
        assert bases([self.first, other]) == [Basis.PASSED_ON_SAME_COMMIT]

    def test_a_twin_of_the_same_name_in_the_same_run_shows_nothing(self):
        assert bases([job(0, RACE, pr=1, head_sha="a"), job(0.1, pr=1, head_sha="a")]) == [None]

    def test_jobs_without_a_commit_are_not_of_one_commit(self):
        jobs = [job(n, *[RACE] * (n == 0), pr=n + 1, head_sha="", workflow_id=n + 1) for n in range(2)]
        assert bases(jobs) == [None]


class TestOnePr:
    def test_three_commits_in_a_row_are_real_and_two_are_not(self):
        commits = [job(n, RACE, pr=1) for n in range(4)]
        assert bases(commits[:2]) == [None, None]
        assert [(label.basis, day_of(label)) for label in labels(commits)] == [(Basis.STAYED, n) for n in (2, 2, 2, 3)]
        assert Basis.STAYED not in bases([*commits, job(1.5, pr=1)])

    def went(self, line, *others):
        label = labels([job(0, line, pr=1), job(1, pr=1), *others], line)[0]
        return label and (label.basis, day_of(label))

    def test_a_mistake_that_went_with_the_next_commit_is_real_at_once(self):
        assert self.went(COMPILE, job(5, COMPILE, pr=2)) == (Basis.WENT_WITH_NEXT_COMMIT, 1)

    def test_a_failed_test_that_went_with_the_next_commit_is_real_once_no_other_change_had_it_for_a_week(self):
        assert self.went(BUG, job(7, pr=2)) is None
        assert self.went(BUG, job(9, pr=2)) == (Basis.WENT_WITH_NEXT_COMMIT, 8)
        assert self.went(BUG, job(5, BUG, pr=2), job(9, pr=3)) is None

    def test_what_comes_later_does_not_take_back_what_a_night_knew(self):
        assert self.went(BUG, job(20, BUG, pr=2)) == (Basis.WENT_WITH_NEXT_COMMIT, 8)

    def test_an_outside_fault_that_went_away_shows_nothing(self):
        assert self.went(NETWORK, job(9, pr=2)) is None

    def test_a_real_label_falls_on_the_first_failure_and_a_flaky_one_on_all(self):
        assert bases([job(0, BUG, RACE, pr=1, label=Verdict.REAL)]) == [None]
        assert bases([job(0, BUG, RACE, pr=1, label=Verdict.FLAKY)]) == [Basis.GIVEN]


def test_stated_failures_still_count_towards_the_labels_of_others():
    jobs = [replace(one, label=Verdict.FLAKY) if one.pr_number < 103 else one for one in scattered([0, 2, 4, 7])]
    assert bases(jobs) == [Basis.GIVEN] * 3 + [Basis.RECURS]
    assert bases([job(n, BUG, RACE, pr=1, label=Verdict.REAL) for n in range(3)]) == [Basis.STAYED] * 3


class TestTrunk:
    @staticmethod
    def trunk(pattern, line=RACE):
        return bases([job(n / 10, *[line] * (mark == "x")) for n, mark in enumerate(pattern)], line)

    def test_one_failure_between_passes_is_a_flake_unless_it_is_a_mistake(self):
        assert self.trunk(".x.") == [Basis.ALONE_ON_TRUNK]
        assert self.trunk("x.") == self.trunk(".x") == self.trunk(".x.", COMPILE) == [None]
        assert self.trunk(".xx.") == [None, None]

    def test_four_in_a_row_are_a_breakage_unless_they_are_an_outage(self):
        assert self.trunk(".xxx.") == [None] * 3
        assert self.trunk(".xxxxx.") == [Basis.BREAKAGE] * 5
        assert self.trunk(".xxxx.", COMPILE) == [Basis.BREAKAGE] * 4
        assert self.trunk(".xxxx.", NETWORK) == [None] * 4

    def test_jobs_need_a_time_to_stand_between_passes_but_no_attempt_to_stand_in_a_row(self):
        jobs = [job(n, *[RACE] * (0 < n < 5), run_attempt=None) for n in range(6)]
        assert bases(jobs) == [Basis.BREAKAGE] * 4
        assert bases([replace(one, time=None) for one in jobs]) == [None] * 4

    def test_reruns_do_not_lengthen_a_row(self):
        broken = [job(1, RACE), job(2, RACE)]
        assert Basis.BREAKAGE not in bases([job(0), *broken, *(rerun(one, RACE) for one in broken), job(3)])


class TestRecurrence:
    def test_four_days_in_a_week_by_three_authors_are_a_flake_from_then_on(self):
        found = labels(scattered([0, 2, 4, 7, 20]))
        assert [(label.basis, day_of(label)) for label in found] == [(Basis.RECURS, day) for day in (7, 7, 7, 7, 20)]

    def test_the_days_may_fall_in_different_jobs(self):
        on_two = [replace(one, name=f"test ({one.pr_number % 2})") for one in scattered([0, 2, 4, 7])]
        passes = [job(day + 0.7, pr=9, name=f"test ({n})") for day in range(7) for n in range(2)]
        assert set(bases(on_two + passes)) == {Basis.RECURS}

    @pytest.mark.parametrize(
        "jobs",
        [
            scattered([0, 4, 8]),
            scattered([0, 2, 4, 6]),
            scattered([0, 0.1, 0.2, 8]),
            scattered([0, 40, 80, 120]),
            scattered([0, 3, 6, 9], author=lambda n: f"dev{n % 2}"),
            [job(3 * n, RACE, head_branch="topic") for n in range(4)] + [job(3 * n + 1, pr=9) for n in range(4)],
            [job(3 * n, RACE, pr=n + 1) for n in range(4)],
            scattered([0, 3, 6, 9]) + [job(n / 2 + 0.1) for n in range(18)],
        ],
        ids=["few", "brief", "a burst", "far apart", "two authors", "one branch", "no passes", "never on trunk"],
    )
    def test_what_falls_short_of_that_gets_no_label(self, jobs):
        assert set(bases(jobs)) == {None}

    @pytest.mark.parametrize("line", [COMPILE, "ERROR: ask a maintainer for a label", "ERROR: giving up"])
    def test_a_mistake_a_policy_or_a_remark_may_recur_all_it_likes(self, line):
        assert set(bases(scattered(range(20), line), line)) == {None}

    @pytest.mark.parametrize(
        ("error", "sign"), [("AssertionError: 2 are missing", None), ("TimeoutError", Basis.RECURS)]
    )
    def test_a_test_of_what_authors_forget_is_no_flake_unless_it_hangs(self, error, sign):
        line = f"FAILED test_db.py::test_migrations - {error}"
        assert set(bases(scattered(range(20), line), line)) == {sign}

    def test_a_bare_assertion_recurs_as_a_flake_only_in_a_job_that_is_known_to_flake(self):
        line, flake = "FAILED test_db.py::test_reads - AssertionError", job(0.2, RACE, pr=9)
        assert set(bases(scattered(range(20), line), line)) == {None}
        assert set(bases([*scattered(range(20), line), flake, rerun(flake)], line)) == {Basis.RECURS}

    def test_such_a_test_is_a_flake_if_it_began_on_trunk(self):
        line = "FAILED test_db.py::test_migrations - AssertionError: 2 are missing"
        assert set(bases([job(-1, line), job(-0.5, pr=9), *scattered(range(20), line)], line)) == {Basis.RECURS}

    def test_prs_from_branches_of_one_name_are_still_different_changes(self):
        assert set(bases(scattered([0, 3, 6, 9], author=lambda n: ""))) == {Basis.RECURS}

    def test_a_row_of_prs_is_a_breakage_however_long_it_lingers(self):
        row = [job(0.1 + n / 100, RACE, pr=n + 1) for n in range(4)]
        assert bases([job(0, pr=9), *row, *scattered([3, 6, 9])])[:4] == [Basis.BREAKAGE] * 4


def test_the_most_trusted_label_that_was_known_stands_and_a_recurring_flake_may_fail_twice():
    again, passed = Label(Basis.FAILED_AGAIN, False, 1), Label(Basis.PASSED_ON_RERUN, True, 2)
    assert [standing([again, passed], at) for at in (1, 2, 3)] == [None, again, passed]
    assert standing([again], 1) is None
    assert not standing([Label(Basis.GIVEN, True, 0), Label(Basis.GIVEN, False, 0)]).flaky
    assert standing([again, Label(Basis.RECURS, True, 1)]) is None


def test_a_follow_on_job_has_no_label_whatever_is_stated():
    summary = run(job(1, RACE, name="all checks", label=Verdict.FLAKY))
    assert JobIndex([summary]).label_of(summary, summary.failures[0]).flaky
    assert JobIndex([summary], ["all checks"]).label_of(summary, summary.failures[0]) is None
