from bisect import bisect_right

import pytest
from scipy.stats import binom

from failsig.history.timeline import DAY
from failsig.report.insights.chance import at_least
from failsig.report.insights.trends import Course
from failsig.report.insights.wording import template_of, title_of
from failsig.signatures.members import Member

HOURLY = [hour / 24 for hour in range(24 * 200)]


def trend(days, now, *, last_run=None, changes=None, runs=HOURLY):
    course = Course([day * DAY for day in days], changes or range(len(days)), lambda t: bisect_right(runs, t / DAY))
    return course.trend(now * DAY, (last_run or now - 1) * DAY)


def member(test, message):
    return Member("", "", "", test, message, "", "", "", 0, False, None, None)


@pytest.mark.parametrize(("hits", "trials", "share"), [(41, 44, 0.1), (4, 4, 0.5), (600, 5000, 0.1), (1, 9, 0.01)])
def test_the_tail_agrees_with_scipy(hits, trials, share):
    assert at_least(hits, trials, share) == pytest.approx(binom.sf(hits - 1, trials, share), rel=1e-6)


def test_many_jobs_of_one_change_are_no_growth():
    days = [50, 60, 70, *[79.5] * 30]
    assert trend(days, 80) == ("growing", "growing")
    assert trend(days, 80, changes=[1, 2, 3, *[4] * 30]) == ("steady", None)


def test_more_failures_from_more_runs_are_no_growth():
    days = [50, 57, 64, 71, *(73.5 + n / 2 for n in range(12))]
    busy = sorted(HOURLY + [73 + n / 240 for n in range(7 * 240)])
    assert (trend(days, 80)[0], trend(days, 80, runs=busy)[0]) == ("growing", "steady")


def test_a_holiday_without_runs_makes_nothing_gone():
    days = [n / 4 for n in range(4, 80)]
    assert trend(days, 30)[0] == "gone"
    assert trend(days, 30, runs=[day for day in HOURLY if day < 20 or day > 29.9])[0] == "steady"


def test_a_rare_flake_is_not_gone_after_its_usual_gap():
    assert trend([10, 30, 50, 70], 95)[0] == "steady"
    assert trend([10, 30, 50, 70], 165)[0] == "gone"


def test_news_is_told_once():
    days = [1 + n / 4 for n in range(20)]
    assert [news for now in range(2, 30) if (news := trend([d for d in days if d <= now], now)[1])] == ["gone"]
    assert trend([*days, 29.5], 30) == ("back", "back")
    assert trend([*days, 29.5], 31) == ("back", None)


def test_what_came_during_a_long_pause_of_the_nightly_run_is_new():
    assert trend([62, 70, 79], 80, last_run=60) == ("new", "new")


def test_words_in_which_members_differ_are_marked():
    members = [member("", "cannot reach the orders queue now"), member("", "cannot reach the billing queue now")]
    assert template_of(members) == "cannot reach the <*> queue now"
    assert template_of([members[0], member("", "disk full")]) == members[0].message


def test_a_title_drops_packages_and_is_cut_between_words():
    error = "java.lang.IllegalStateException: " + "waited <duration> " * 20
    title = title_of(error, [member("org.example.shop.CartTest.testTotal", error)])
    assert title.startswith("CartTest.testTotal: IllegalStateException: waited")
    assert title.endswith(("waited…", "<duration>…"))
