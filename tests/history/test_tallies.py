import pytest

from failsig.history.labels import Basis, Label, Tally, tally_of

FLAKY, REAL = [Label(Basis.PASSED_ON_RERUN, True, 1)], [Label(Basis.STAYED, False, 1)]


def test_each_other_change_counts_once_by_its_latest_label_that_was_known():
    seen = [("a", []), ("a", FLAKY), ("a", REAL), ("b", REAL), ("c", []), ("d", [Label(Basis.GIVEN, True, 5)])]
    assert [tally_of(seen, until) for until in (1, 2, 6)] == [(4, 0, 0), (4, 1, 1), (4, 2, 1)]


@pytest.mark.parametrize(
    ("tally", "often", "usually"),
    [
        ((2, 2, 0), False, False),
        ((5, 3, 2), True, True),
        ((6, 3, 0), True, False),
        ((9, 3, 2), True, False),
        ((10, 3, 0), False, False),
        ((6, 3, 3), False, False),
    ],
)
def test_a_habit_takes_three_flakes_and_more_of_them_than_real_failures(tally, often, usually):
    assert (Tally(*tally).often_flaky, Tally(*tally).usually_flaky) == (often, usually)
