import pytest

from failsig.history.labels import Label, Basis
from failsig.history.track_records import Fates, Record

FLAKY, REAL = [Label(Basis.PASSED_ON_RERUN, True, 1)], [Label(Basis.STAYED, False, 1)]


def test_each_other_change_counts_once_by_its_latest_label_that_was_known():
    seen = [("a", []), ("a", FLAKY), ("a", REAL), ("b", REAL), ("c", []), ("d", [Label(Basis.GIVEN, True, 5)])]
    fates = Fates(seen, until=2)
    assert [fates.without(change) for change in "xabc"] == [(4, 1, 1), (3, 0, 1), (3, 1, 0), (3, 1, 1)]


@pytest.mark.parametrize(
    ("record", "often", "usually"),
    [
        ((2, 2, 0), False, False),
        ((5, 3, 2), True, True),
        ((6, 3, 0), True, False),
        ((9, 3, 2), True, False),
        ((10, 3, 0), False, False),
        ((6, 3, 3), False, False),
    ],
)
def test_a_habit_takes_three_flakes_and_more_of_them_than_real_failures(record, often, usually):
    assert (Record(*record).often_flaky, Record(*record).usually_flaky) == (often, usually)
