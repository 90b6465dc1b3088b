from failsig import Triage
from histories import job, write_jobs
from signatures.test_growth import night
from signatures.test_place_and_time import raised, waits


def titles(triage):
    return sorted(signature.title for signature in triage.signatures())


def test_a_title_has_the_numbers_that_never_varied_on_any_night():
    line = "FAILED tests/test_cart.py::test_total - AssertionError: expected 100 but found {} after 30 s"
    triage = Triage()
    triage.nightly(write_jobs([job(1, line.format(99)), job(2, line.format(99))]))
    assert titles(triage) == ["test_cart.py::test_total: AssertionError: expected 100 but found 99 after 30 s"]
    triage.nightly(write_jobs([job(3, line.format(-7))]))
    assert titles(triage) == ["test_cart.py::test_total: AssertionError: expected 100 but found <n> after 30 s"]


def test_a_helpers_error_is_named_after_its_caller():
    night(triage := Triage(), waits("TestUtils.spin"))
    assert "Shop.open: TimeoutException: Gave up polling (in 2 tests)" in titles(triage)


def test_a_bland_error_in_several_tests_is_named_after_its_place():
    frames = ("CartTest.sumUp", "CartTest.fillBasket", "CartTest.addItems")
    failures = [raised("java.lang.AssertionError", *frames, test=f"CartTest.testTotal{n}") for n in (1, 2)]
    night(triage := Triage(), failures)
    assert titles(triage) == ["CartTest.sumUp: AssertionError (in 2 tests)"]


def test_an_error_type_that_moved_to_another_package_is_not_a_second_signature_with_the_same_title():
    lines = [f"FAILED tests/test_cart.py::test_total - {name}TimeoutError" for name in ("asyncio.exceptions.", "")] * 2
    triage = Triage()
    triage.nightly(write_jobs([job(number, line) for number, line in enumerate(lines, 1)]))
    assert titles(triage) == ["test_cart.py::test_total: TimeoutError"]


def test_a_frame_that_only_retries_gives_way_to_its_caller():
    frames = ("JavaUtils.attempt", "CartTest.checkTotals")
    night(
        triage := Triage(), [raised("java.lang.AssertionError", *frames, test=f"Cart{n}Test.testSum") for n in (1, 2)]
    )
    assert titles(triage) == ["CartTest.checkTotals: AssertionError (in 2 tests)"]
