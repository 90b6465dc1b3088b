from dataclasses import replace
from pathlib import Path

import pytest

from failsig import Failure, InputError, LabelSource, Settings, Triage, Verdict
from scenarios import BUG, COMPILE, GENERIC, NETWORK, RACE, flakes, job, only, outcome, rerun, trained


def test_a_flake_that_reruns_confirmed_is_excused_with_counts_and_links():
    history = flakes(RACE)
    scored = only(trained(history), job(6, RACE, pr=1))
    assert (scored.verdict, scored.blocking) == ("FLAKY", False)
    assert scored.reasons[0] == "Seen in this test on 5 other PRs in 6 days; 5 passed on rerun."
    assert [link.url for link in scored.links] == [history[n].html_url for n in (4, 3, 2)]


def test_a_flake_excuses_neither_another_error_nor_another_test_nor_a_failure_beside_it():
    triage = trained(flakes(RACE))
    assert only(triage, job(6, "FAILED test_queue.py::test_drain - KeyError: 'region'", pr=1)).blocking
    other_test = only(triage, job(6, RACE.replace("test_drain", "test_fill"), pr=1))
    assert other_test.signature
    assert (other_test.blocking, other_test.worth_rerun) == (True, True)
    both = only(triage, job(6, RACE, BUG, pr=1))
    assert both.blocking
    assert [failure.verdict for failure in both.failures] == ["FLAKY", "UNSURE"]


def test_one_tests_outside_fault_is_no_evidence_for_another_test():
    error = "HTTPError: 503 Server Error: Service Unavailable for url: http://api:8000/"
    triage = trained(flakes(f"FAILED a.py::test_search - {error}search"))
    assert outcome(triage, job(6, f"FAILED a.py::test_search - {error}search", pr=1)) == ("FLAKY", False)
    assert only(triage, job(6, f"FAILED b.py::test_refund - {error}refund", pr=1)).blocking


def test_text_alone_earns_a_rerun_but_blocks_unless_it_is_trusted():
    new = job(0, NETWORK, pr=1)
    scored = only(Triage("none", Settings()), new)
    assert (scored.verdict, scored.blocking, scored.worth_rerun) == ("FLAKY", True, True)
    assert outcome(Triage("none", Settings(trust_text=True)), new) == ("FLAKY", False)


@pytest.mark.parametrize(
    "new",
    [job(6, NETWORK, pr=1, repo="acme/other"), job(200, NETWORK, pr=1), job(-1, NETWORK, pr=1)],
    ids=["another repository", "long after", "before"],
)
def test_evidence_from_elsewhere_or_another_time_lifts_no_block(new):
    assert only(trained(flakes(NETWORK)), new).blocking


def test_a_change_is_not_its_own_evidence():
    failed = [job(n / 10, RACE, pr=7) for n in range(20)]
    triage = trained(failed + [rerun(first) for first in failed])
    assert "Not seen before" in only(triage, job(3, RACE, pr=7)).reasons[0]
    elsewhere = only(triage, job(3, RACE, pr=8))
    assert "1 other PR " in elsewhere.reasons[0]
    assert elsewhere.blocking


def test_generic_lines_and_missing_text_are_unsure_whatever_their_history():
    silent = [replace(first, failure_lines=(), label=Verdict.FLAKY) for first in flakes(RACE)]
    triage = trained(flakes(GENERIC, 20) + silent, trust_text=True)
    for new in (job(21, GENERIC, pr=1), job(21, pr=1, conclusion="failure")):
        scored = only(triage, new)
        assert (scored.verdict, scored.blocking) == ("UNSURE", True)
        assert "log" in scored.reasons[0]


def test_one_changes_buckets_lift_no_block_and_failsigs_own_teach_nothing():
    buckets = [job(0, COMPILE, pr=5, name=f"build {n}", label=Verdict.FLAKY) for n in range(7)]
    history = [replace(one, label_source=LabelSource.DRCI) for one in buckets]
    history += [job(n / 9, BUG, pr=10 + n, label=Verdict.FLAKY, label_source=LabelSource.FAILSIG) for n in range(9)]
    history += [job(n / 9, RACE, pr=20 + n, label=Verdict.BROKEN_TRUNK) for n in range(9)]
    triage = trained(history, trust_text=True)
    assert triage.train().flaky == 0
    assert all(only(triage, job(2, line, pr=1)).blocking for line in (COMPILE, BUG, RACE))


def test_failing_again_on_rerun_stops_the_excuse_and_only_the_latest_attempt_is_scored():
    first = job(6, RACE, pr=1)
    triage = trained(flakes(RACE, 6))
    (scored,) = triage.score_jobs([first, rerun(first, RACE)]).jobs
    assert (scored.job.run_attempt, scored.verdict) == (2, "UNSURE")
    assert triage.score_jobs([first, rerun(first)]).jobs == ()


def test_a_rerun_in_another_workflow_run_hides_no_failure():
    first = job(6, BUG, pr=1, workflow_id=1)
    assert Triage("none", Settings()).score_jobs([first, replace(rerun(first), workflow_id=2)]).blocking


def test_a_pass_of_another_shard_or_commit_is_no_rerun():
    failed = [job(n, RACE, pr=100 + n) for n in range(5)]
    others = [replace(rerun(first), name="ci / test (default, 2, 2, linux)") for first in failed]
    others += [replace(rerun(first), head_sha="later") for first in failed]
    assert trained(failed + others).train().flaky == 0


def test_weak_signs():
    on_trunk = [job(day, *[RACE] * (day % 3 == 1)) for day in range(16)]
    fixed = [job(1, BUG, pr=1), job(2, pr=1)]
    again = job(3, COMPILE, pr=2)
    unknown = job(4, "ValueError: the palette is empty", pr=3)
    triage = trained([*on_trunk, *fixed, again, rerun(again, COMPILE), unknown])
    result = triage.train()
    assert (result.flaky, result.real) == (5, 2)
    assert "came and went" in only(triage, job(17, RACE, pr=9)).reasons[0]


def test_a_long_breakage_on_trunk_is_not_flaky():
    assert trained([job(day, *[BUG] * (day % 5 > 0)) for day in range(21)]).train().flaky == 0


def test_a_cancelled_job_teaches_nothing():
    cancelled = [replace(first, conclusion="cancelled") if first.failed else first for first in flakes(RACE)]
    assert trained(cancelled).train().flaky == 0


def test_a_test_that_passed_on_retry_blocks_nothing_and_is_evidence():
    retried = Failure(RACE, "RuntimeError: worker queue was drained twice", "test_queue.py::test_drain")
    retried = replace(retried, passed_on_retry=True)
    triage = trained([job(n, pr=100 + n, failures=(retried,)) for n in range(3)])
    assert outcome(triage, job(6, pr=1, failures=(retried,))) == ("FLAKY", False)
    assert outcome(triage, job(6, RACE, pr=1)) == ("FLAKY", False)
    assert outcome(triage, job(6, pr=1, failures=(retried,), conclusion="failure")) == ("UNSURE", True)


class TestBrokenTrunk:
    broken = (job(1, BUG, head_sha="bad"), job(1, shard=2, head_sha="bad"))
    fixed = (job(1.2, head_sha="good"), job(1.2, shard=2, head_sha="good"))

    def test_any_shard_of_the_same_job(self):
        triage = trained(self.broken)
        assert outcome(triage, job(1.5, BUG, pr=1, shard=2)) == ("BROKEN_TRUNK", False)
        assert only(triage, job(1.5, BUG, pr=1, name="ci / lint")).blocking

    def test_trunk_has_passed_only_when_all_shards_have(self):
        assert outcome(trained([*self.broken, self.fixed[1]]), job(1.5, BUG, pr=1)) == ("BROKEN_TRUNK", False)
        assert only(trained(self.fixed), job(1.5, BUG, pr=1)).blocking

    def test_the_base_decides_and_a_fix_means_rebase(self):
        triage = trained([*self.broken, *self.fixed])
        scored = only(triage, job(9, BUG, pr=1, base_sha="bad"))
        assert scored.verdict == "BROKEN_TRUNK"
        assert "rebase" in scored.reasons[0]
        assert only(triage, job(1.1, BUG, pr=1, base_sha="good")).blocking

    def test_context_and_newer_stored_jobs_count(self):
        triage, new = trained([job(0)]), job(1.5, BUG, pr=1)
        assert only(triage, new).blocking
        assert only(triage, new, context=self.broken).verdict == "BROKEN_TRUNK"
        triage.add(self.broken)
        assert only(triage, new).verdict == "BROKEN_TRUNK"
        assert only(triage, new, model="store/model.failsig").blocking

    def test_a_forks_main_a_generic_line_and_the_job_itself_are_not_trunk_evidence(self):
        own = job(1, COMPILE)
        triage = trained([job(1, BUG, head_repo="someone/app"), job(1, GENERIC), own])
        assert all(only(triage, new).blocking for new in (job(1.5, BUG, pr=1), job(1.5, GENERIC, pr=1), own))


def test_unstable_jobs_by_name_or_by_setting():
    triage = Triage("none", Settings(unstable_jobs=("nightly-*",)))
    for name in ("test (default, 1, 2, linux, unstable)", "ci / nightly-gpu"):
        assert outcome(triage, job(0, BUG, pr=1, name=name)) == ("UNSTABLE", False)


@pytest.mark.parametrize(("line", "expected"), [(RACE, ("FLAKY", False)), (COMPILE, ("REAL", True))])
def test_cancelled_and_follow_on_jobs_take_the_verdict_of_what_failed_beside_them(line, expected):
    triage = trained(flakes(RACE), follow_on_jobs=("all checks passed",), excuse_unfinished=True)
    same = {"pr": 1, "head_sha": "head"}
    cancelled = job(6, shard=2, conclusion="cancelled", **same)
    summary = job(6, GENERIC, name="ci / all checks passed", **same)
    scores = triage.score_jobs([job(6, line, **same), cancelled, summary])
    assert [(scored.verdict, scored.blocking) for scored in scores.jobs] == [expected] * 3
    assert all(scored.blocking for scored in triage.score_jobs([cancelled, summary]).jobs)


def test_more_than_ten_flaky_signatures_on_a_change_all_block():
    lines = [f"FAILED test_{letter}.py::test_it - AssertionError" for letter in "abcdefghijk"]
    triage = trained([replace(one, name=line[7:13]) for line in lines for one in flakes(line)])
    new = [job(6, line, pr=1, head_sha="head", name=line[7:13]) for line in lines]
    assert not triage.score_jobs(new[:10]).blocking
    assert {(scored.verdict, scored.blocking) for scored in triage.score_jobs(new).jobs} == {("FLAKY", True)}


def test_overrides_work_at_once_until_they_expire():
    triage = trained(flakes(RACE))
    known, unknown = only(triage, job(6, RACE, pr=1)), only(triage, job(6, BUG, pr=1))
    Path("failsig-overrides.toml").write_text(
        f'[[override]]\nsignature = "{known.signature}"\nverdict = "REAL"\n'
        f'[[override]]\nsignature = "{unknown.failures[0].fingerprint}"\nverdict = "FLAKY"\n'
        'ticket = "https://example.com/7"\nexpires = 2026-03-10\n'
    )
    assert outcome(triage, job(6, RACE, pr=1)) == ("REAL", True)
    excused = only(triage, job(9.9, BUG, pr=1))
    assert (excused.verdict, excused.blocking, excused.failures[0].ticket) == ("FLAKY", False, "https://example.com/7")
    assert only(triage, job(10.1, BUG, pr=1)).blocking


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[[override]]\nsignature = "a"\nverdict = "MAYBE"', "MAYBE"),
        ('[[override]]\nsignature = "a"\nverdict = "REAL"\nexpiry = 2026-01-01', "did you mean 'expires'"),
        ('[override]\nsignature = "a"', r"\[\[override\]\]"),
    ],
)
def test_a_bad_overrides_file_names_its_fault(text, cause):
    Path("failsig-overrides.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        Triage("none", Settings()).score_jobs([job(0, BUG, pr=1)])


def test_a_part_that_is_split_off_loses_the_signatures_verdict_at_once():
    other = RACE.replace("test_drain", "test_fill")
    triage = trained([job(0, RACE, pr=1), job(1, other, pr=2)])
    scored = only(triage, job(2, other, pr=3))
    triage.label(scored.signature, "FLAKY")
    _, split_off = triage.split(scored.signature, scored.failures[0].fingerprint)
    assert not only(triage, job(2, RACE, pr=3)).blocking
    after = only(triage, job(2, other, pr=3))
    assert (after.signature, after.blocking) == (split_off, True)


def test_what_recurs_without_any_label_is_unsure_rather_than_real():
    triage = trained([job(n, BUG, pr=100 + n) for n in range(3)] + [job(-n, pr=n) for n in range(2, 12)])
    assert [only(triage, job(day, BUG, pr=1)).verdict for day in (-0.5, 4)] == ["REAL", "UNSURE"]


def test_one_flaky_parameter_does_not_excuse_a_test_that_fails_with_several():
    def lines(*parameters):
        return [f"FAILED a.py::test_sum[{parameter}] - assert 1 == 2" for parameter in parameters]

    triage = trained([*flakes(*lines("big")), job(5.5, *lines("a", "b", "c"), name="other")])
    assert not only(triage, job(6, *lines("big"), pr=1)).blocking
    several = only(triage, job(6, *lines("a", "b", "c"), pr=1))
    assert several.blocking
    assert several.failures[0].text.endswith("(and 2 more of its parameters)")
    assert only(triage, job(6, *lines("a", "b", "c"), pr=1, name="other")).verdict == "BROKEN_TRUNK"


def test_a_flake_explains_neither_a_hang_nor_the_error_of_a_cancelled_job():
    triage = trained(flakes(RACE), excuse_unfinished=True)
    assert outcome(triage, job(6, RACE, pr=1, conclusion="timed_out")) == ("UNSURE", True)
    same = {"pr": 1, "head_sha": "head"}
    for line, blocks in ((COMPILE, True), ("The operation was canceled.", False)):
        scores = triage.score_jobs([job(6, RACE, **same), job(6, line, shard=2, conclusion="cancelled", **same)])
        assert scores.blocking == blocks


def test_a_failure_that_survived_a_stored_rerun_is_not_excused_on_the_third_attempt():
    first = job(6, RACE, pr=1)
    triage = trained([*flakes(RACE, 15, first_day=-10), first, rerun(first, RACE)])
    assert only(triage, job(7, RACE, pr=1, head_sha=first.head_sha, run_attempt=3)).blocking
    assert not only(triage, job(7, RACE, pr=2)).blocking


def test_one_jobs_pass_hides_no_other_jobs_failure():
    triage, same = Triage("none", Settings()), {"pr": 1, "head_sha": "head"}
    lint, twins = job(0, BUG, name="lint", **same), [job(0, BUG, name="build", **same) for _ in range(2)]
    windows = job(0, BUG, name="test (node, 20, 1, windows)", **same)
    assert triage.score_jobs([lint, replace(job(0, name="unit", **same), id=lint.id)]).blocking
    assert triage.score_jobs([*twins, rerun(twins[0])]).blocking
    assert triage.score_jobs([windows, replace(rerun(windows), name="test (node, 20, 1, ubuntu)")]).blocking


def test_a_mistyped_override_gives_a_warning():
    Path("failsig-overrides.toml").write_text('[[override]]\nsignature = "0123456789"\nverdict = "REAL"')
    assert "no signature 0123456789" in trained(flakes(RACE)).score_jobs([job(6, RACE, pr=1)]).warnings[0]


def test_a_stale_model_gives_a_warning():
    triage = trained(flakes(RACE))
    assert triage.score_jobs([job(6, RACE, pr=1)]).warnings == ()
    assert "stale" in triage.score_jobs([job(30, RACE, pr=1)]).warnings[0]


def test_a_verdict_depends_on_neither_the_batch_nor_the_label_in_the_input():
    triage = trained(flakes(RACE))
    new = [job(6, line, pr=n, label=Verdict.FLAKY) for n, line in enumerate([RACE, BUG, BUG, NETWORK, COMPILE], 1)]
    together = triage.score_jobs(new[::-1]).jobs[::-1]
    alone = [only(triage, replace(one, label=None)) for one in new]
    assert [(s.verdict, s.p_flaky, s.reasons) for s in together] == [(s.verdict, s.p_flaky, s.reasons) for s in alone]
