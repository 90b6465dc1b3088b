import pytest

import report_history as made
import scenarios
from failsig import Settings, Triage
from failsig.report.insights import catalog
from report_history import add, flakes, record, triage_with
from scenarios import BUG, RACE, job, trained


def commit(day):
    return record(0, day)["head_sha"]


def trunk_of(folder, *errors, more=()):
    """A commit a day, from day 11 on."""
    return triage_with(folder, [*(record(day, day, error) for day, error in enumerate(errors, 11)), *more]).trunk()


def test_a_breakage_names_its_cause_and_its_last_good_and_first_bad_commit(tmp_path):
    docs = [record(100 + day, day, made.NEW if day > 11 else None, name="docs") for day in (11, 12, 13)]
    trunk = trunk_of(tmp_path, None, made.NEW, made.NEW, more=docs)
    (outage,) = trunk.broken
    assert (trunk.headline, outage.jobs, outage.errors) == ("Trunk is red", ("docs", "unit"), (made.NEW,))
    assert (outage.last_good, outage.first_bad.commit, outage.commits) == (commit(11), commit(12), 2)
    assert outage.compare_url == f"https://github.com/example/shop/compare/{commit(11)}...{commit(12)}"


@pytest.mark.parametrize("failure", [{"failure_lines": [made.GENERIC]}, {}])
def test_a_generic_line_or_no_log_is_red_with_an_unknown_cause(tmp_path, failure):
    triage = triage_with(tmp_path, [record(1, 1), record(2, 2, conclusion="failure", **failure)])
    assert triage.trunk().headline == "Trunk is red, cause unknown"
    assert "### Trunk is red, cause unknown" in (tmp_path / "digest.md").read_text()


def test_a_repair_is_told_for_a_week(tmp_path):
    trunk = trunk_of(tmp_path / "soon", None, made.NEW, None)
    assert (trunk.headline, trunk.repaired[0].repair.commit) == ("Trunk is green again", commit(13))
    assert "### Repaired on trunk" in (tmp_path / "soon" / "digest.md").read_text()
    assert trunk_of(tmp_path / "later", None, made.NEW, *[None] * 10).headline == "Trunk is green"


def test_a_known_flake_is_no_breakage_until_it_keeps_failing(tmp_path):
    known = flakes(made.GROWING, range(5, 10))
    assert trunk_of(tmp_path / "once", None, made.GROWING, more=known).headline == "Trunk is red, from known flakes"
    assert trunk_of(tmp_path / "always", None, *[made.GROWING] * 4, more=known).headline == "Trunk is red"


def test_a_flake_just_before_a_breakage_does_not_take_the_blame(tmp_path):
    (outage,) = trunk_of(tmp_path, None, made.GROWING, made.NEW, more=flakes(made.GROWING, range(5, 10))).broken
    assert (outage.last_good, outage.first_bad.commit, outage.flaky) == (commit(12), commit(13), False)


def test_a_failure_of_one_commit_that_later_proves_a_flake_is_not_told_as_a_repair(tmp_path):
    trunk = trunk_of(tmp_path, None, made.GROWING, None, more=flakes(made.GROWING, range(14, 18)))
    assert (trunk.headline, [outage.flaky for outage in trunk.repaired]) == ("Trunk is green", [True])


def test_a_late_rerun_of_an_old_commit_repairs_nothing_newer(tmp_path):
    rerun = record(99, 14, head_sha=commit(11), run_attempt=2)
    trunk = trunk_of(tmp_path, made.DISK, made.NEW, more=[rerun])
    assert (trunk.headline, [outage.first_bad.commit for outage in trunk.broken]) == ("Trunk is red", [commit(12)])


def test_trunk_stays_red_while_only_prs_run_but_not_for_a_retired_job(tmp_path):
    assert trunk_of(tmp_path / "quiet", made.NEW, more=[record(99, 30, pr=9)]).state == "red"
    assert trunk_of(tmp_path / "renamed", made.NEW, more=[record(99, 30, name="tests")]).state == "green"


def test_jobs_that_may_fail_leave_trunk_green_and_none_leave_it_unknown(tmp_path):
    triage = Triage(tmp_path, Settings(unstable_jobs=("nightly",)))
    add(triage, [record(1, 1, made.NEW, pr=1)])
    assert triage.trunk().state == "unknown"
    add(triage, [record(2, 2, made.NEW, name="nightly"), record(3, 2, made.NEW, name="beta", allowed_to_fail=True)])
    add(triage, [record(4, 2)])
    assert triage.trunk().state == "green"


def test_a_commit_on_which_only_another_shard_passed_repairs_nothing():
    both = [job(1, shard=1, head_sha="a"), job(1, shard=2, head_sha="a")]
    broken = [job(2, BUG, shard=1, head_sha="b"), job(2, shard=2, head_sha="b")]
    assert trained([*both, *broken, job(3, shard=2, head_sha="c"), job(12, pr=1)]).trunk().state == "red"


def test_a_busy_trunk_shows_the_repairs_since_the_last_run_and_only_the_latest_before_it(monkeypatch):
    def days_repaired():
        return [outage.repair.time.day - 1 for outage in Triage("store").trunk().repaired]

    monkeypatch.setattr(catalog, "_MOST_TRUNK_FAILURES", 1)
    history = [job(day, *[f"FAILED test_{day}.py::test_it - KeyError: 'k'"] * (day % 2)) for day in range(7)]
    triage = trained(history[:4])
    triage.add(history[4:])
    triage.train()
    assert days_repaired() == [6, 4]
    monkeypatch.setattr(catalog, "_MOST_TRUNK_FAILURES", 4)
    assert days_repaired() == [6, 4, 2]


def test_a_signature_that_flakes_in_one_test_and_is_broken_in_another_is_broken():
    other = RACE.replace("test_drain", "test_close")
    triage = trained([*scenarios.flakes(RACE), job(5), job(6, other), job(7, other)])
    assert [signature.state for signature in triage.signatures()] == ["broken"]
