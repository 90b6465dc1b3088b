"""Where a failure happens, and what it comes with."""

from dataclasses import replace

import pytest

from failsig import Triage
from failsig.logs.failures import failures_from_test
from histories import job, signatures_by_job as ids, write_jobs
from signatures.test_growth import jobs_of, night

GAVE_UP = "java.util.concurrent.TimeoutException: Gave up polling"
LOST_FORK = "The forked VM terminated without properly saying goodbye"


def raised(error, *frames, test):
    trace = [f"\tat org.acme.shop.{name}({name.partition('.')[0]}.java:7)" for name in (*frames, test)]
    return failures_from_test(f"org.acme.shop.{test}", "", "\n".join([error, *trace]))[0]


def waits(*helpers):
    callers = ["Shop.open", "Till.drain", "Stock.count", "Shop.open"]
    return [raised(GAVE_UP, *helpers, caller, test=f"Case{n}Test.test{n}") for n, caller in enumerate(callers)]


@pytest.mark.parametrize("helpers", [["TestUtils.spin"], ["TestUtils.spin", "TestUtils.spinAWhileLonger"]])
def test_the_timeout_of_a_shared_helper_is_one_signature_for_each_caller(helpers):
    shop, till, stock, shop_again = night(Triage(), waits(*helpers))
    assert len({shop, till, stock}) == 3
    assert shop == shop_again


def test_callers_are_told_apart_once_the_history_shows_the_helper_and_score_agrees():
    triage, failures = Triage(), waits("TestUtils.spin")
    before = night(triage, failures[:2])
    assert before[0] == before[1]
    night(triage, failures[2:3], first=3)
    assert (ids(triage)[1], len(set(ids(triage).values()))) == (before[0], 3)
    assert triage.score_jobs(jobs_of(failures[3:], 4)).jobs[0].signature == before[0]


def test_what_a_reviewer_has_labelled_is_not_taken_apart():
    triage, failures = Triage(), waits("TestUtils.spin")
    signature, _ = night(triage, failures[:2])
    triage.label(signature, "REAL")
    (third,) = night(triage, failures[2:3], first=3)
    assert ids(triage) == {1: signature, 2: signature, 3: third} != dict.fromkeys((1, 2, 3), signature)


def test_an_error_of_the_product_is_one_signature_whoever_called():
    assert len(set(night(Triage(), waits("ConnectionPool.acquire")))) == 1


def test_an_error_is_one_signature_with_however_many_of_a_tests_parameters():
    line = "FAILED tests/test_shop.py::test_{} - LeakError: buffers were never released"
    triage = Triage()
    several = [line.format(f"buy[{size}]") for size in ("small", "large")]
    triage.nightly(write_jobs([job(1, line.format("sell")), job(2, "-", failure_lines=several)]))
    assert ids(triage)[1] == ids(triage)[2]


def signatures_of(triage, *failures, times=3):
    triage.add([replace(one, failures=failures) for one in jobs_of(failures[:1] * times)])
    triage.cluster()
    return set(next(triage.export())["signatures"].values())


def test_one_error_in_two_tests_is_one_signature_once_they_keep_failing_together():
    pair = [raised("java.lang.AssertionError", test=test) for test in ("CartTest.testTotal", "MailTest.testSend")]
    triage = Triage()
    assert len(signatures_of(triage, *pair, times=2)) == 2
    assert len(signatures_of(triage, *pair)) == 1


def test_two_errors_stay_apart_however_often_they_come_together():
    errors = ("java.lang.AssertionError", "java.lang.IllegalStateException: the till is closed")
    assert len(signatures_of(Triage(), *(raised(error, test="CartTest.testTotal") for error in errors))) == 2


def test_a_lost_fork_is_one_signature_for_each_test_and_gives_way_to_a_cause_beside_it():
    lost = [failures_from_test(f"org.acme.shop.{name}Test", LOST_FORK, "")[0] for name in ("Cart", "Mail")]
    assert len(set(night(Triage("alone"), lost))) == 2
    cause = raised("java.lang.OutOfMemoryError: Metaspace", test="CartTest.testTotal")
    assert len(signatures_of(Triage("beside"), lost[0], cause)) == 1


def test_what_an_error_names_counts_for_more_than_the_line_of_source_that_reported_it():
    line = "FAILURE: /stock/shelf/{} was still referenced 2 times after its disposal at tests/dispose_everything.dm:7"
    tail = "PASS doors\nFAIL dispose"
    failures = [failures_from_test("dispose", line.format(name), tail)[0] for name in ("jug", "mop")]
    assert len(set(night(Triage(), [*failures, failures[0]]))) == 2
