import pytest

from failsig.history.fixes import is_fixed
from failsig.history.jobs import DAY


def fixed(failure_days, today, passes_a_day=10):
    return is_fixed([day * DAY for day in failure_days], lambda time: int(time / DAY * passes_a_day), today * DAY)


@pytest.mark.parametrize(
    ("failure_days", "still_flaky_on", "fixed_on"),
    [(range(10), 16, 18), (range(0, 100, 10), 160, 180), (range(3), 20, 26)],
    ids=["every day", "every tenth day", "three times"],
)
def test_a_rarer_flake_needs_more_passes(failure_days, still_flaky_on, fixed_on):
    assert not fixed(failure_days, still_flaky_on)
    assert fixed(failure_days, fixed_on)


def test_neither_a_busy_afternoon_nor_a_few_passes_nor_silence_is_a_fix():
    assert not fixed([n / 100 for n in range(50)], 3, passes_a_day=1000)
    assert fixed([n / 100 for n in range(50)], 4, passes_a_day=1000)
    assert not fixed([n / 100 for n in range(50)], 29, passes_a_day=1)
    assert not fixed(range(10), 500, passes_a_day=0)
    assert not fixed([], 500)
