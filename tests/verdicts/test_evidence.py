"""What lifts a block and what does not. Each refusal stands beside a case that passes."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

from failsig import Account, Failure, Settings, Triage, Trial, Verdict
from scenarios import BUG, COMPILE, NETWORK, RACE, flakes, job, only, outcome, rerun, trained

CLEARED = ("FLAKY", False)
FINISHED = Account(failed_tests=1, picked_tests=1, tests_ran=True)


def logged(day, pr, message="TimeoutError: not visible", subject="#cart", place="open (shop.ts)", **fields):
    """A job whose log was read."""
    failure = Failure(message, message, "shop › pays", subject=subject, place=place)
    return job(day, pr=pr, conclusion="failure", failures=(failure,), account=FINISHED, **fields)


def confirmed(failed):
    return [*failed, *(replace(rerun(first), failures=(), account=None) for first in failed)]


def last_reason(triage, new, **options):
    return [reason for reason in only(triage, new, **options).reasons if "lines alone" not in reason][-1]


class TestExactness:
    @pytest.mark.parametrize(("usual", "other"), [("512MB", "9000MB"), ("0x102", "0xc05")])
    def test_a_size_or_a_status_that_never_varied_must_be_the_same(self, usual, other):
        line = "FAILED test_gpu.py::test_load - RuntimeError: the driver answered {}"
        triage = trained(flakes(line.format(usual)))
        assert outcome(triage, job(6, line.format(usual), pr=1)) == CLEARED
        assert only(triage, job(6, line.format(other), pr=1)).blocking

    @pytest.mark.parametrize(("host", "blocks"), [("files.example.com", False), ("localhost:8000", True)])
    def test_a_fault_of_the_projects_own_service_does_not_count_in_other_tests(self, host, blocks):
        line = "FAILED test_api.py::test_{0} - HTTPError: 503 Server Error: Service Unavailable for url: http://{1}/{0}"
        failed = [job(n, line.format(name, host), pr=100 + n) for n, name in enumerate(["cart", "tax", "user", "till"])]
        triage = trained([*failed, *map(rerun, failed)])
        assert only(triage, job(6, line.format("refund", host), pr=1)).blocking == blocks

    @pytest.mark.parametrize(
        "other",
        [{"subject": "#till"}, {"place": "close (shop.ts)"}, {"message": "TypeError: not visible"}, {"subject": ""}],
    )
    def test_another_subject_place_or_error_is_another_failure(self, other):
        triage = trained(confirmed([logged(n, 100 + n) for n in range(5)]))
        assert outcome(triage, logged(6, 1)) == CLEARED
        assert only(triage, logged(6, 1, **other)).blocking

    def test_a_sighting_without_subject_and_place_counts_for_the_same_line(self):
        triage = trained(confirmed([logged(n, 100 + n, subject="", place="") for n in range(5)]))
        assert outcome(triage, logged(6, 1)) == CLEARED
        assert only(triage, logged(6, 1, "TimeoutError: not attached")).blocking

    def test_a_record_with_only_its_line_is_judged_on_that(self):
        triage = trained(confirmed([logged(n, 100 + n) for n in range(5)]))
        assert outcome(triage, replace(logged(6, 1, subject="", place=""), account=None)) == CLEARED

    def test_the_wording_counts_unless_it_differs_every_time(self):
        def with_words(*words):
            return confirmed([logged(n, 100 + n, f"IOError: no topic {word}") for n, word in enumerate(words)])

        new = logged(6, 1, "IOError: no topic oak")
        assert only(trained(with_words("ash", "ash", "ash", "elm", "elm", "fir")), new).blocking
        varied = Triage("varied", Settings())
        varied.add(with_words("ash", "elm", "fir", "yew"))
        varied.train()
        assert outcome(varied, new) == CLEARED
        assert only(varied, logged(6, 1, "IOError: no topic oak", place="close (shop.ts)")).blocking

    def test_two_wordings_are_too_few_to_show_that_it_varies(self):
        failed = [logged(n, 100 + n, f"IOError: no topic {word}") for n, word in enumerate(["ash", "elm"])]
        assert only(trained(confirmed(failed)), logged(6, 1, "IOError: no topic oak")).blocking

    def test_a_flake_is_not_also_counted_as_another_error_of_its_test(self):
        assert not any(
            "but with another" in reason for reason in only(trained(flakes(RACE)), job(6, RACE, pr=1)).reasons
        )

    def test_an_outage_of_one_host_excuses_no_other(self):
        line, triage = "curl: (6) Could not resolve host: {}.example.com", Triage("none", Settings())
        context = [job(0.9, line.format("mirror"), pr=50 + n) for n in range(3)]
        found = [only(triage, job(1, line.format(host), pr=1), context=context) for host in ("mirror", "mirorr")]
        assert [scored.blocking for scored in found] == [False, True]

    def test_a_wording_that_varies_must_keep_the_words_that_stay(self):
        names = ["ash", "elm", "fir", "yew"]
        triage = trained(confirmed([logged(n, 100 + n, f"IOError: no topic {word}") for n, word in enumerate(names)]))
        for other in ("IOError: the disk is foreign", "IOError: no topic may hold such a long list of different words"):
            assert only(triage, logged(6, 1, other)).blocking

    def test_a_lost_connection_to_no_named_host_is_evidence_only_in_its_own_test(self):
        triage = trained(flakes(f"FAILED a.py::test_a - {NETWORK}"))
        assert outcome(triage, job(6, f"FAILED a.py::test_a - {NETWORK}", pr=1)) == CLEARED
        other = job(6, f"FAILED b.py::test_b - {NETWORK}", pr=1)
        assert outcome(triage, other) == ("FLAKY", True)

    def test_an_outside_fault_that_hits_another_test_each_time_is_evidence_in_any(self):
        roaming = [one for n in range(4) for one in flakes(f"FAILED c.py::test_{'wxyz'[n]} - {NETWORK}", 1, n, 50 + n)]
        assert outcome(trained(roaming), job(6, f"FAILED b.py::test_b - {NETWORK}", pr=1)) == CLEARED

    def test_a_wording_that_varies_borrows_no_flake_from_another_place(self):
        unproven = [logged(n, 100 + n, f"IOError: no topic {word}") for n, word in enumerate(["ash", "elm", "fir"])]
        elsewhere = confirmed([logged(n + 0.5, 200 + n, place="close (shop.ts)") for n in range(5)])
        assert only(trained(unproven + elsewhere), logged(6, 1, "IOError: no topic oak")).blocking

    def test_one_hosts_outage_says_nothing_of_another(self):
        line = "curl: (6) Could not resolve host: {}.example.com"
        triage = trained(flakes(line.format("mirror")))
        assert outcome(triage, job(6, line.format("mirror"), pr=1)) == CLEARED
        assert outcome(triage, job(6, line.format("mirorr"), pr=1)) == ("FLAKY", True)

    @pytest.mark.parametrize(
        ("line", "said"),
        [
            ("ERROR: the smoke suite in /srv/app/smoke has FAILED!!!", "names no cause"),
            ("ERROR: ask a maintainer for the label no-test", "once a person has acted"),
            ("ERROR: giving up", "may have had other causes"),
            (COMPILE, "may have had other causes"),
        ],
    )
    def test_some_lines_are_no_evidence_however_often_they_passed_on_rerun(self, line, said):
        triage = trained(flakes(line, 20))
        assert only(triage, job(21, line, pr=1)).blocking
        assert said in last_reason(triage, job(21, line, pr=1))


class TestNumbers:
    @staticmethod
    def seen(*messages, first_pr=100):
        return [logged(n, first_pr + n, message) for n, message in enumerate(messages)]

    @pytest.mark.parametrize(
        ("earlier", "same", "other"),
        [
            (["got 99, want 100"] * 3, "got 99, want 100", "got 0, want 100"),
            (["got 99, want 100", "got 98, want 100"], "got 91, want 100", "got 99, want 200"),
            (["kiln 1.4.2 is sealed"] * 2, "kiln 1.4.2 is sealed", "kiln 2.0.0 is sealed"),
            (["a.go:12: late by 3"] * 2, "a.go:15: late by 3", "a.go:12: late by 40"),
            (["2026-03-01 10:00:00 took 3"] * 2, "2026-04-02 11:30:00 took 3", "2026-03-01 10:00:00 took 4"),
        ],
    )
    def test_a_number_that_never_varied_must_be_the_same(self, earlier, same, other):
        triage = trained(confirmed(self.seen(*earlier)))
        assert outcome(triage, logged(6, 1, same)) == CLEARED
        assert only(triage, logged(6, 1, other)).blocking

    @pytest.mark.parametrize(("version", "blocks"), [(3, False), (4, True)])
    @pytest.mark.parametrize("workers", [["1"] * 3, ["7", "8, 9", "5"]])
    def test_a_version_that_was_steady_must_be_the_same(self, workers, version, blocks):
        line = "FAILED test_oven.py::test_heats - TimeoutError: workers {} did not load libheat.so.{} in time"
        failed = [job(n, line.format(own, 3), pr=100 + n) for n, own in enumerate(workers)]
        assert only(trained(confirmed(failed)), job(6, line.format(1, version), pr=7)).blocking == blocks

    def test_another_changes_bug_does_not_make_a_number_vary(self):
        history = confirmed(self.seen(*["got 99, want 100"] * 3)) + self.seen("got 5, want 100", first_pr=200)
        assert only(trained(history), logged(6, 1, "got 0, want 100")).blocking

    def test_trunk_excuses_its_own_values_and_any_measured_one(self):
        triage = trained([logged(1, None, "got 118 after 31 ms on port 40211")])
        assert outcome(triage, logged(1.5, 1, "got 118 after 77 ms on port 39877")) == ("BROKEN_TRUNK", False)
        assert only(triage, logged(1.5, 1, "got 4 after 31 ms on port 40211")).blocking


class TestIndependence:
    def test_changes_that_are_not_known_vouch_for_nothing(self):
        unknown = [job(n, RACE, head_branch="") for n in range(5)]
        assert only(trained(confirmed(unknown)), job(6, RACE, pr=1)).blocking

    def test_a_sighting_of_unknown_age_is_no_evidence(self):
        undated = [job(0, RACE, pr=100 + n, time=None, label=Verdict.FLAKY) for n in range(5)]
        assert only(trained([*undated, job(1)]), job(2, RACE, pr=1)).blocking

    @pytest.mark.parametrize(("limit", "blocks"), [(0.02, True), (0.2, False)])
    def test_a_flake_behind_which_a_real_failure_hid_blocks_within_the_teams_limit(self, limit, blocks):
        triage = trained([*flakes(RACE, 9), job(3.5, RACE, pr=7, label=Verdict.REAL)], max_missed_real=limit)
        assert only(triage, job(10, RACE, pr=1)).blocking == blocks

    def test_it_takes_two_prs_or_one_commit_of_trunk(self):
        triage = trained([*flakes(RACE, 1), *flakes(BUG, 2), *confirmed([job(0, NETWORK)])])
        assert [only(triage, job(3, line, pr=1)).blocking for line in (RACE, BUG, NETWORK)] == [True, False, False]

    def test_once_it_is_confirmed_any_unrelated_sighting_is_a_second_witness(self):
        triage = trained([*flakes(RACE, 1), job(1, RACE, pr=50), *(job(n + 0.5, BUG, pr=60 + n) for n in range(2))])
        assert [only(triage, job(3, line, pr=1)).blocking for line in (RACE, BUG)] == [False, True]

    def test_one_lone_failure_on_trunk_is_enough_only_in_a_job_that_usually_flakes(self):
        lone = [job(5), job(6, BUG), job(7)]
        assert only(trained(lone), job(9, BUG, pr=1)).blocking
        assert outcome(trained(flakes(RACE)), job(9, BUG, pr=1)) == CLEARED

    def test_one_authors_prs_are_one_witness_and_none_for_that_author(self):
        by_ann = [job(n, RACE, pr=100 + n, author_hash="ann") for n in range(5)]
        triage = trained(confirmed(by_ann))
        assert "not known to be independent" in last_reason(triage, job(6, RACE, pr=1, author_hash="bob"))
        triage = trained(confirmed([job(5, RACE, pr=200, author_hash="cat")]))
        assert outcome(triage, job(6, RACE, pr=1, author_hash="bob")) == CLEARED
        assert only(triage, job(6, RACE, pr=1, author_hash="ann")).blocking

    def test_a_stack_of_prs_is_one_witness_also_without_authors(self):
        stack = [job(n, RACE, pr=100 + n, head_sha=f"stack{n + 1}", base_sha=f"stack{n}") for n in range(5)]
        triage = trained(confirmed([*stack, job(5, RACE, pr=200, base_sha="stack0")]))
        assert outcome(triage, job(6, RACE, pr=1)) == CLEARED
        assert only(triage, job(6, RACE, pr=1, head_sha="stack0")).blocking
        assert only(triage, job(6, RACE, pr=1, base_sha="stack1")).blocking

    def test_changes_without_a_commit_or_a_base_are_not_taken_for_a_stack(self):
        failed = [job(n, RACE, pr=100 + n, head_sha="", label=Verdict.FLAKY) for n in range(3)]
        assert outcome(trained(failed), job(6, RACE, pr=1)) == CLEARED

    def test_the_commits_of_one_branch_do_not_vouch_for_each_other(self):
        triage = trained(confirmed([job(n, RACE, head_branch="topic") for n in range(5)]))
        assert only(triage, job(6, RACE, head_branch="topic")).blocking

    def test_what_was_as_often_real_is_not_cleared(self):
        real = [job(n + 0.5, RACE, pr=300 + n, label=Verdict.REAL) for n in range(3)]
        triage = trained(flakes(RACE, 3) + real)
        assert only(triage, job(6, RACE, pr=1)).blocking


class TestParameters:
    def line(self, parameter):
        return f"FAILED test_db.py::test_commit[{parameter}] - RuntimeError: the transaction was closed twice"

    def test_a_flake_of_one_parameter_excuses_no_other(self):
        triage = trained(flakes(self.line("sqlite")))
        assert outcome(triage, job(6, self.line("sqlite"), pr=1)) == CLEARED
        assert only(triage, job(6, self.line("postgres"), pr=1)).blocking

    def test_a_flake_that_came_with_several_parameters_does_not_depend_on_them(self):
        triage = trained(flakes(self.line("sqlite"), 3) + flakes(self.line("mysql"), 2, 3, 200))
        assert outcome(triage, job(6, self.line("postgres"), pr=1)) == CLEARED

    def test_the_changes_own_failures_do_not_show_that(self):
        earlier = [job(5.5, self.line("mysql"), pr=1)]
        assert only(trained(flakes(self.line("sqlite"))), job(6, self.line("postgres"), pr=1), context=earlier).blocking

    @pytest.mark.parametrize(("parameter", "blocks"), [("seed-77123", False), ("postgres", True)])
    def test_trunk_excuses_the_same_parameter_whatever_was_drawn_by_chance(self, parameter, blocks):
        triage = trained([job(1, self.line("seed-90410"), head_sha="bad")])
        assert only(triage, job(1.5, self.line(parameter), pr=1, base_sha="bad")).blocking == blocks


class TestRetries:
    failure = Failure("TimeoutError: not visible", "TimeoutError: not visible", "shop › pays")
    tried_again = replace(FINISHED, tests_retried=True)

    def recovered(self):
        retried = [job(n, pr=100 + n, failures=(replace(self.failure, passed_on_retry=True),)) for n in range(5)]
        return retried + [job(n / 4, pr=500 + n) for n in range(20)]

    def standing(self, day, pr, account):
        return job(day, pr=pr, conclusion="failure", failures=(self.failure,), account=account)

    def test_what_always_passed_on_retry_blocks_when_it_fails_every_attempt(self):
        triage = trained(self.recovered())
        assert outcome(triage, self.standing(6, 1, FINISHED)) == CLEARED
        assert only(triage, self.standing(6, 1, self.tried_again)).blocking
        six_times = replace(self.standing(6, 1, FINISHED), failures=(replace(self.failure, attempts=6),))
        assert outcome(triage, six_times) == ("REAL", True)
        assert only(triage, six_times).p_flaky < 0.3
        assert "6 of 6 tries" in last_reason(triage, six_times)

    def test_what_fails_first_in_every_run_is_no_flake_until_a_whole_run_has_passed(self):
        always = self.recovered()[:5]
        assert only(trained(always), self.standing(6, 1, FINISHED)).blocking
        tried = [replace(one, repo="acme/tried", trials=(Trial(self.failure.test, "whole", 1, 0),)) for one in always]
        assert outcome(trained(tried), replace(self.standing(6, 1, FINISHED), repo="acme/tried")) == CLEARED

    @pytest.mark.parametrize(("at_base", "blocks"), [(0, True), (3, False), (20, True)])
    def test_one_change_is_witness_enough_if_its_trials_saw_the_flake_at_the_base(self, at_base, blocks):
        tried = replace(self.recovered()[0], trials=(Trial(self.failure.test, "base", 20, at_base),))
        assert only(trained([tried]), self.standing(6, 1, FINISHED)).blocking == blocks

    def test_an_authors_own_trials_are_no_witness_for_their_next_change(self):
        tried = replace(self.recovered()[0], trials=(Trial(self.failure.test, "base", 20, 3),), author_hash="ann")
        assert only(trained([tried]), replace(self.standing(6, 1, FINISHED), author_hash="ann")).blocking

    @pytest.mark.parametrize(
        ("message", "place", "blocks"),
        [
            ("TillError: the drawer of the checkout is jammed", "", False),
            ("TillError: the drawer of the checkout is jammed", "refund (till.ts)", True),
            ("assert 1 == 0", "", True),
        ],
    )
    def test_a_distinctive_failure_that_is_printed_without_its_trace_is_still_known(self, message, place, blocks):
        failure = Failure(message, message, "shop › pays", place=place)
        traced = replace(failure, place="pay (till.ts)", passed_on_retry=True)
        history = [replace(one, failures=(traced,)) if one.failures else one for one in self.recovered()]
        assert only(trained(history), replace(self.standing(6, 1, FINISHED), failures=(failure,))).blocking == blocks

    @pytest.mark.parametrize(
        ("file", "at_base", "blocks"), [("shop.ts", 0, True), ("shop.ts", 2, False), ("a.md", 0, False)]
    )
    def test_a_pass_on_retry_does_not_excuse_what_the_change_touched(self, file, at_base, blocks):
        trials = (Trial(self.failure.test, "base", 20, at_base),)
        new = replace(self.recovered()[0], changed_files=(file,), trials=trials)
        assert outcome(Triage("none", Settings()), new) == ("FLAKY", blocks)

    def test_it_is_enough_that_one_of_a_jobs_sources_shows_the_retries(self):
        report = self.standing(6, 1, FINISHED)
        assert trained(self.recovered()).score_jobs([report, replace(report, account=self.tried_again)]).blocking

    def test_what_outlasts_its_retries_on_other_changes_too_is_cleared(self):
        triage = trained(self.recovered() + confirmed([self.standing(n, 200 + n, self.tried_again) for n in (2, 4)]))
        assert outcome(triage, self.standing(6, 1, self.tried_again)) == CLEARED


class TestItsOwnChange:
    def test_a_flake_on_every_commit_of_a_pr_is_that_prs(self):
        triage, earlier = trained(flakes(RACE)), [job(6 + n / 10, RACE, pr=1) for n in range(6)]
        new = job(7, RACE, pr=1)
        assert outcome(triage, new, context=earlier) == ("REAL", True)
        assert "7 of 7 tries on this change" in last_reason(triage, new, context=earlier)
        assert outcome(triage, new, context=earlier[:2]) == ("UNSURE", True)
        assert outcome(triage, new, context=earlier[:1]) == ("UNSURE", True)
        assert outcome(triage, new, context=[earlier[0], job(6.5, pr=1)]) == CLEARED

    def test_many_early_passes_do_not_hide_that_its_last_commits_fail(self):
        triage, passes = trained(flakes(RACE)), [job(6 + n / 100, pr=1) for n in range(20)]
        assert only(triage, job(7, RACE, pr=1), context=[*passes, job(6.5, RACE, pr=1)]).blocking

    @pytest.mark.parametrize(("line", "jobs", "blocks"), [(RACE, 2, False), (RACE, 3, True), (NETWORK, 7, False)])
    def test_a_flake_in_many_jobs_of_one_commit_is_that_commits(self, line, jobs, blocks):
        matrix = [job(21, line, pr=1, head_sha="head", name=f"test ({n})") for n in range(jobs)]
        assert trained(flakes(line, 20)).score_jobs(matrix).blocking == blocks

    def test_a_long_pr_meets_a_common_flake_now_and_then(self):
        earlier = [job(6 + n / 20, *[RACE] * (n % 8 == 0), pr=1) for n in range(15)]
        assert outcome(trained(flakes(RACE)), job(7, RACE, pr=1), context=earlier) == CLEARED

    def test_a_rare_flake_twice_in_a_row_earns_a_rerun_but_blocks(self):
        triage = trained(flakes(RACE) + [job(n / 160, pr=500 + n) for n in range(700)])
        assert outcome(triage, job(7, RACE, pr=1)) == CLEARED
        assert outcome(triage, job(7, RACE, pr=1), context=[job(6, RACE, pr=1)]) == ("UNSURE", True)

    def test_three_of_a_prs_ten_runs_are_its_own_doing_if_many_other_runs_never_had_it(self):
        triage = trained(flakes(NETWORK) + [job(n / 40, pr=500 + n) for n in range(200)])
        timeout = "FAILED test_api.py::test_poll - TimeoutError: timed out waiting for the server"
        earlier = [job(6 + n / 20, *[timeout] * (n % 5 == 0), pr=1) for n in range(9)]
        assert outcome(triage, job(7, timeout, pr=1), context=earlier) == ("REAL", True)

    def test_a_failure_in_a_touched_test_is_not_cleared_by_history_or_by_trunk(self):
        triage = trained([*flakes(RACE), job(5.9, BUG)])
        assert outcome(triage, job(6, RACE, pr=1, changed_files=("README.md",))) == CLEARED
        touched = job(6, RACE, pr=1, changed_files=("tests/test_queue.py",))
        assert outcome(triage, touched) == ("UNSURE", True)
        assert "touches tests/test_queue.py" in last_reason(triage, touched)
        assert outcome(triage, job(6, BUG, pr=1, changed_files=("test_tax.py",))) == ("BROKEN_TRUNK", True)


class TestOverTime:
    def test_recurrence_among_passes_clears_where_nobody_reruns(self):
        failed = [job(2 * n, RACE, pr=100 + n, author_hash=f"dev{n % 4}") for n in range(8)]
        triage = trained(failed + [job(n / 2 + 0.1, pr=500 + n) for n in range(30)])
        assert outcome(triage, job(16, RACE, pr=1)) == CLEARED
        assert only(triage, job(16, RACE.replace("RuntimeError", "KeyError"), pr=1)).blocking

    def test_a_known_flake_that_now_fails_every_run_is_not_cleared(self):
        triage, row = trained(flakes(RACE, 20)), [job(21 + n / 10, RACE, pr=50 + n) for n in range(3)]
        assert outcome(triage, job(22, RACE, pr=1), context=[*row, job(21.9, pr=60)]) == CLEARED
        assert only(triage, job(22, RACE, pr=1), context=row).blocking

    def test_passes_count_over_all_shards_and_once_for_each_run(self):
        def shards(runs):
            return [job(10 + n / 10, pr=500 + n, head_sha=f"s{n}", shard=k) for n in range(runs) for k in (1, 2)]

        assert not only(trained(flakes(RACE, 10) + shards(25)), job(21, RACE, pr=1, shard=2)).blocking
        assert only(trained(shards(100)), job(21, RACE, pr=1, shard=2)).blocking

    def test_a_fixed_flake_blocks_and_its_old_sightings_stay_spent(self):
        triage = trained(flakes(RACE, 10) + [job(10 + n / 10, pr=500 + n) for n in range(100)])
        assert outcome(triage, job(11, RACE, pr=1)) == CLEARED
        assert "counted as fixed" in only(triage, job(21, RACE, pr=1)).reasons[0]
        assert only(triage, job(21, RACE, pr=1)).blocking
        again = only(triage, job(22, RACE, pr=2), context=[job(21, RACE, pr=1), job(21.5, pr=3)])
        assert (again.blocking, again.reasons[0][:31]) == (True, "Seen in this test on 1 other PR")

    @pytest.mark.parametrize(
        ("line", "others", "hours_ago", "author", "blocks"),
        [
            (NETWORK, 3, 1, str, False),
            (NETWORK, 2, 1, str, True),
            (NETWORK, 3, 7, str, True),
            (NETWORK, 3, 1, lambda n: "ann", True),
            (RACE, 3, 1, str, True),
        ],
    )
    def test_one_outside_fault_on_several_changes_right_now_is_an_outage(self, line, others, hours_ago, author, blocks):
        context = [job(1 - hours_ago / 24, line, pr=50 + n, author_hash=author(n)) for n in range(others)]
        scored = only(Triage("none", Settings()), job(1, line, pr=1), context=context)
        assert (scored.blocking, any("outage" in reason for reason in scored.reasons)) == (blocks, not blocks)


class TestBlame:
    def test_a_first_sighting_is_real_in_a_sound_job_and_unsure_in_one_that_usually_flakes(self):
        lines = [f"FAILED test_{word}.py::test_it - ValueError: the {word} is askew" for word in ("ash", "elm", "fir")]
        history = [one for n, line in enumerate(lines) for one in flakes(line, 1, n, 100 + n)]
        history += [job(n / 9, pr=500 + n, name=name) for n in range(10) for name in ("ci / other", history[0].name)]
        history += [job(1, BUG.replace("rate", word), pr=7, name="ci / third", label=Verdict.REAL) for word in "abc"]
        triage = trained(history)
        scored = only(triage, job(6, BUG, pr=1))
        assert (scored.verdict, scored.worth_rerun) == ("UNSURE", True)
        assert outcome(triage, job(6, BUG, pr=1, name="ci / other")) == ("REAL", True)
        assert outcome(triage, job(6, COMPILE, pr=1)) == ("REAL", True)

    def test_with_no_history_of_its_job_a_failed_test_is_not_blamed(self):
        scored = only(Triage("none", Settings()), job(0, BUG, pr=1))
        assert (scored.verdict, scored.p_flaky < 0.3) == ("UNSURE", True)
        assert "no run of this job yet" in scored.reasons[0]

    @pytest.mark.parametrize(
        "line",
        [
            "KeyError: 'region'",
            "sh: 1: rustc: not found",
            "FAILED tests/test_flake8.py::test_licenses - TimeoutError: no reply from the broker",
        ],
    )
    def test_with_no_history_only_a_mistake_in_the_source_is_blamed(self, line):
        triage = Triage("none", Settings())
        assert [only(triage, job(0, own, pr=1)).verdict == "REAL" for own in (line, COMPILE)] == [False, True]

    def test_grounds_are_not_enough_where_the_classifier_is_in_doubt(self):
        triage = trained([job(1, RACE, pr=2), job(2, pr=3), job(3, RACE, pr=4), job(4, pr=5)])
        scored = only(triage, job(6, RACE, pr=1))
        assert (scored.verdict, 0.3 < scored.p_flaky < 0.7) == ("UNSURE", True)

    def test_a_flaky_class_earns_a_rerun_and_lifts_no_block_even_where_text_is_trusted(self):
        triage = trained(flakes(RACE, 10), trust_text=True)
        assert outcome(triage, job(11, "FAILED test_queue.py::test_fill - TimeoutError: full", pr=1)) == ("FLAKY", True)

    def test_a_flaky_test_with_a_new_kind_of_error_is_not_called_flaky(self):
        new = job(11, "FAILED test_queue.py::test_drain - TimeoutError: full", pr=1)
        assert outcome(trained(flakes(RACE, 10)), new) == ("UNSURE", True)


class TestTrunk:
    green = tuple(job(n / 4) for n in range(40))

    def test_trunk_stays_red_over_a_weekend_but_not_without_news_or_once_its_job_is_retired(self):
        triage = trained([*self.green, job(10, BUG)])
        assert outcome(triage, job(13, BUG, pr=1)) == ("BROKEN_TRUNK", False)
        assert only(triage, job(30, BUG, pr=1)).blocking
        assert not only(triage, job(30, BUG, pr=1), context=[job(29, pr=2, name="docs")]).blocking
        assert only(triage, job(15, BUG, pr=1), context=[job(14, name="renamed")]).blocking

    @pytest.mark.parametrize(("later", "blocks"), [(COMPILE, False), (RACE, True)])
    def test_a_commit_ends_a_breakage_only_if_it_got_as_far_as_the_tests(self, later, blocks):
        assert only(trained([job(1, BUG), job(2, later)]), job(3, BUG, pr=1)).blocking == blocks

    def test_a_known_flake_on_the_base_is_a_flake_and_blocks_when_it_fails_again(self):
        triage = trained([*flakes(RACE), *self.green, job(10, RACE, head_sha="base")])
        first = job(10.2, RACE, pr=1, base_sha="base")
        assert outcome(triage, first) == CLEARED
        assert triage.score_jobs([first, rerun(first, RACE)]).blocking

    def test_a_known_flake_that_trunk_now_has_on_every_commit_is_a_breakage(self):
        triage = trained([*flakes(RACE), *self.green, *(job(10 + n / 10, RACE) for n in range(3))])
        assert outcome(triage, job(11, RACE, pr=1)) == ("BROKEN_TRUNK", False)
        assert only(triage, job(11, RACE, pr=1, name="ci / other")).blocking

    def test_what_hits_most_runs_is_no_flake_even_just_after_a_pass(self):
        often = [job(10 + n / 10, *[RACE] * (n % 3 < 2)) for n in range(15)]
        triage = trained([*flakes(RACE), *self.green, *often])
        assert only(triage, job(12, RACE, pr=1)).blocking
        assert "too many of its job's runs" in last_reason(triage, job(12, RACE, pr=1))

    def test_the_pr_may_fail_no_more_than_trunk_does(self):
        triage, same_error = trained([job(1, BUG, head_sha="bad")]), BUG.replace("test_rate", "test_zone")
        assert outcome(triage, job(1.5, BUG, pr=1, base_sha="bad")) == ("BROKEN_TRUNK", False)
        assert only(triage, job(1.5, BUG, same_error, pr=1, base_sha="bad")).blocking

    def test_a_job_with_neither_time_nor_base_is_not_excused(self):
        triage = trained([job(1, BUG, head_sha="bad")])
        assert only(triage, job(0, BUG, pr=1, time=None)).blocking
        assert not only(triage, job(0, BUG, pr=1, time=None, base_sha="bad")).blocking

    @pytest.mark.parametrize("line", ["ERROR: the smoke suite has FAILED!!!", "ERROR: giving up"])
    def test_a_wrappers_line_or_a_remark_on_trunk_excuses_nothing(self, line):
        assert only(trained([job(1, line, head_sha="bad")]), job(1.5, line, pr=1, base_sha="bad")).blocking

    def test_a_failure_on_one_runner_does_not_excuse_the_runner_on_which_trunk_passed(self):
        linux, windows = (f"test (py, 1, 2, {runner})" for runner in ("linux", "windows"))
        triage = trained([job(1, head_sha="bad", name=linux), job(1.1, BUG, head_sha="bad", name=windows)])
        found = [only(triage, job(1.5, BUG, pr=1, base_sha="bad", name=name)).blocking for name in (linux, windows)]
        assert found == [True, False]


class TestReviews:
    def test_a_label_does_not_excuse_what_the_change_touched(self):
        triage = trained([job(0, RACE, pr=2)])
        triage.label(only(triage, job(1, RACE, pr=1)).signature, "FLAKY")
        found = [only(triage, job(1, RACE, pr=1, changed_files=(file,))).blocking for file in ("a.md", "app/queue.py")]
        assert found == [False, True]

    def test_real_covers_the_bare_line_that_its_failures_would_clear(self):
        triage = trained(confirmed([logged(n, 100 + n) for n in range(5)]))
        bare = replace(logged(6, 1, subject="", place=""), account=None)
        triage.label(only(triage, logged(6, 1)).signature, "REAL")
        assert outcome(triage, bare) == ("REAL", True)

    @pytest.mark.parametrize("from_file", [False, True])
    def test_a_quarantined_test_is_excused_for_its_known_failure_alone(self, from_file):
        triage = trained([job(0, RACE, pr=2)])
        triage.quarantine("test_drain", expires="2026-03-10")
        options = {"model": triage.train().model} if from_file else {}
        (known,) = only(triage, job(1, RACE, pr=1), **options).failures
        assert (known.blocking, known.quarantined, known.failures_elsewhere) == (False, True, 1)
        others = [
            job(1, RACE.replace("RuntimeError", "KeyError"), pr=1),
            job(1, RACE, pr=1, changed_files=("test_queue.py",)),
            job(11, RACE, pr=1),
        ]
        assert all(only(triage, other, **options).blocking for other in others)
        triage.release("test_drain")
        assert only(triage, job(1, RACE, pr=1)).blocking


class TestOverrides:
    @staticmethod
    def write(key, more=""):
        Path("failsig-overrides.toml").write_text(f'[[override]]\nsignature = "{key}"\nverdict = "FLAKY"\n{more}')

    def test_it_covers_what_its_signature_held_and_not_what_joins_it_later(self):
        held = "rig: the ledger could not be opened for the nightly close of the books"
        other = f"{held} again"
        triage = trained([job(0, held, pr=2)])
        signature = only(triage, job(1, held, pr=1)).signature
        self.write(signature)
        for _ in range(2):
            assert outcome(triage, job(1, held, pr=1)) == CLEARED
            newcomer = only(triage, job(1, other, pr=1))
            assert (newcomer.signature, newcomer.blocking) == (signature, True)
            triage.train()
            trained([job(0.5, other, pr=3)])

    def test_the_fingerprint_of_an_older_release_still_matches(self):
        triage = Triage("none", Settings())
        self.write(only(triage, logged(0, 1, subject="", place="")).failures[0].fingerprint)
        assert outcome(triage, logged(0, 1)) == CLEARED

    def test_a_reports_own_timestamp_revives_no_override_however_old_the_model_is(self):
        case = '<testcase classname="a" name="t"><failure message="KeyError: x"/></testcase>'
        Path("a.xml").write_text(
            f'<testsuite tests="1" failures="1" timestamp="2020-01-02T00:00:00">{case}</testsuite>'
        )
        triage = trained([job(-2252)])
        key = triage.score("a.xml").jobs[0].failures[0].fingerprint
        self.write(key)
        assert not triage.score("a.xml").blocking
        self.write(key, "expires = 2020-06-01")
        assert triage.score("a.xml").blocking

    def test_a_job_cannot_date_itself_back_to_before_the_expiry(self):
        triage, early = trained([job(2, BUG, pr=2)]), job(3, BUG, pr=1)
        self.write(only(triage, early).failures[0].fingerprint, "expires = 2026-03-10")
        assert outcome(triage, early) == CLEARED
        assert only(trained([job(20)]), early).blocking
        assert only(triage, replace(early, time=early.time + timedelta(days=20))).blocking
