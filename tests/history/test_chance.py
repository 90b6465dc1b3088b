import pytest

from failsig.history.chance import at_least, last_fix, odds_of_luck
from failsig.history.jobs import DAY


def fixed(failure_days, today, passes_a_day=10):
    times = [day * DAY for day in failure_days]
    return 0 < last_fix(times, lambda time: int(time / DAY * passes_a_day), today * DAY) == len(times)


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


@pytest.mark.parametrize(("failures", "runs", "rate"), [(4, 9, 0.1), (30, 200, 0.05), (6, 6, 0.2)])
def test_the_chances_agree_with_scipy(failures, runs, rate):
    from scipy.stats import binom

    assert at_least(failures, runs, rate) == pytest.approx(binom.sf(failures - 1, runs, rate))
    luck, best = (binom.pmf(failures - 1, runs - 1, own) for own in (rate, (failures - 1) / (runs - 1)))
    assert odds_of_luck(failures, runs, rate) == pytest.approx(luck / best)
