import random
import statistics

from failsig.history.onset import rate_changes
from failsig.history.together import together


def changes(*stretches, seed=0, runs=1):
    """Each stretch is a number of commits and their rate. All runs of a commit fail together."""
    rng = random.Random(seed)
    hits = [rng.random() < rate for count, rate in stretches for _ in range(count)]
    return rate_changes([str(n) for n in range(len(hits)) for _ in range(runs)], [h for h in hits for _ in range(runs)])


def test_the_range_holds_the_commit_that_brought_a_flake():
    onsets = [changes((600, 0), (400, 0.15), seed=seed).onset for seed in range(100)]
    assert sum("600" in onset.commits for onset in onsets) >= 90
    assert statistics.median(len(onset.commits) for onset in onsets) <= 30


def test_a_flake_that_grew_has_an_onset_and_both_rates():
    onset, improvement = changes((600, 0.02), (400, 0.3))
    assert int(onset.earliest) <= 600 <= int(onset.latest)
    assert onset.rate_before < 0.04 < 0.25 < onset.rate_after
    assert improvement is None


def test_a_steady_flake_has_none_however_many_jobs_a_commit_has():
    found = [changes((800, rate), seed=seed, runs=8) for rate in (0.005, 0.06, 0.5) for seed in range(30)]
    assert sum(own != (None, None) for own in found) <= 1


def test_a_short_breakage_names_its_commit_and_its_fix():
    onset, improvement = changes((500, 0), (6, 1), (500, 0))
    assert (onset.commits[-1], improvement.commits[0]) == ("500", "506")
    assert len(onset.commits) <= 3
    assert (improvement.rate_before, improvement.rate_after) == (1, 0)


def test_a_burst_that_has_passed_is_not_the_onset_of_the_flake_that_stays():
    assert "500" in changes((500, 0), (500, 0.1), (15, 1), (500, 0.1)).onset.commits


def test_a_flake_that_came_back_begins_at_its_return():
    assert "1200" in changes((300, 0), (300, 0.3), (600, 0), (200, 0.2)).onset.commits


def test_too_little_history_says_nothing():
    assert rate_changes([], []) == rate_changes(["a"], [True]) == changes((300, 0), (1, 1), (5, 0)) == (None, None)


def test_failures_come_together_if_they_share_their_jobs_on_several_changes():
    jobs = [(n, ["leak", "fork"]) for n in range(9)] + [(9, ["leak"]), (10, ["fork", "other"])]
    assert together(jobs) == {"leak": ("fork",), "fork": ("leak",)}
    assert together([("one change", ["leak", "fork"])] * 9) == {}


def test_a_broken_trunk_comes_with_no_flake():
    assert together([(n, ["broken", *["flake"] * (n % 5 == 0)]) for n in range(40)]) == {}
