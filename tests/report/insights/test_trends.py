import report_history as made
from failsig.inputs import job_from_record
from failsig.report.insights.wording import template_of, title_of
from failsig.signatures.members import Member
from report_history import add, flakes, passes, record, signature_of, triage_with


def member(test, message):
    return Member("", "", "", test, message, "", "", "", 0, False, None, None)


def trend_of(folder, records):
    return signature_of(triage_with(folder, records), made.RACE).trend


def test_many_jobs_of_one_change_are_no_growth(tmp_path):
    before = flakes(made.RACE, (0, 10, 20)) + passes(range(35), each=2)
    for name, prs, trend in [("many", range(1, 13), "growing"), ("one", [1] * 12, "steady")]:
        lately = [record(n, 34, made.RACE, pr=pr, hour=n) for n, pr in enumerate(prs)]
        assert trend_of(tmp_path / name, before + lately) == trend


def test_more_failures_from_more_runs_are_no_growth(tmp_path):
    failures = flakes(made.RACE, (0, 10, 20)) + [record(n, 29 + n // 2, made.RACE, pr=n + 1) for n in range(12)]
    assert trend_of(tmp_path / "even", failures + passes(range(35), each=2)) == "growing"
    assert (
        trend_of(tmp_path / "busy", failures + passes(range(28), each=2) + passes(range(28, 35), each=20)) == "steady"
    )


def test_a_signature_is_gone_only_once_the_gate_stops_clearing_it_and_that_is_told_once(tmp_path):
    triage, told = triage_with(tmp_path / "store", flakes(made.RACE, range(10)) + passes(range(10))), []
    for day in range(10, 26, 4):
        add(triage, passes(range(day, day + 4)))
        told += [line for line in triage.nightly().changes if line.startswith("- gone")]
        new = job_from_record(record(9000, day + 3, made.RACE, pr=9000, hour=23))
        assert triage.score_jobs([new]).blocking == (signature_of(triage, made.RACE).trend == "gone") == bool(told)
    assert len(told) == 1


def test_what_came_during_a_long_pause_of_the_nightly_run_is_new(tmp_path):
    triage = triage_with(tmp_path / "store", passes([0]))
    add(triage, flakes(made.RACE, (2, 10, 19)))
    assert triage.nightly().changes[1].startswith("- new: ")


def test_words_in_which_members_differ_are_marked():
    members = [member("", "cannot reach the orders queue now"), member("", "cannot reach the billing queue now")]
    assert template_of(members) == "cannot reach the <*> queue now"
    assert template_of([members[0], member("", "disk full")]) == members[0].message


def test_a_title_drops_packages_and_is_cut_between_words():
    error = "java.lang.IllegalStateException: " + "waited <duration> " * 20
    title = title_of(error, [member("org.example.shop.CartTest.testTotal", error)])
    assert title.startswith("CartTest.testTotal: IllegalStateException: waited")
    assert title.endswith(("waited…", "<duration>…"))


def test_a_long_name_takes_no_room_from_the_error_and_is_not_said_twice():
    test = "ReplicationOfLargeBasketsTest.testFollowerCatchesUpAfterItsSnapshotWasSent"
    error = "AssertionError: the totals of the two baskets differ after the restart, expected [12] but found [13]"
    assert title_of(error, [member(test, error)]) == f"{test}: {error}"
    error = f"TimeoutException: Method {test}() did not finish"
    assert title_of(error, [member(test, error)]) == error


def test_a_title_shows_no_value_that_varies_and_names_a_test_where_little_is_left():
    members = [member("test_sum", f"AssertionError: expected {word} but found nothing") for word in ("a", "b", "c")]
    assert title_of(template_of(members), members) == "test_sum: AssertionError: expected <*> but found nothing"
    members = [member(f"test_{word}", f"KeyError: '{word}_rate'") for word in ("tax", "fee")]
    assert title_of(template_of(members), members) == "test_tax: KeyError: <*> (in 2 tests)"
