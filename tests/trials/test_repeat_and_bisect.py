"""`repeat` and `bisect`, around a real pytest and a real git."""

import json
from pathlib import Path

import pytest

from failsig import InputError, Triage
from histories import finish, start
from trials.projects import project_for
from trials.shop import FLAKY, STEADY, commit, git, learn, ran, suite, write

TEST = "test_shop.py::test_flaky"


def test_repeat_shows_a_flake_in_any_parameter():
    suite(
        "@pytest.mark.parametrize('n', 'ab')\ndef test_flaky(n): assert ran(n) != 3 or n == 'a', 'drained twice'",
        STEADY,
    )
    done = finish(start("repeat", TEST, "--", "pytest"))
    assert (done.status, ran()["steady"]) == (1, 0)
    assert "failed 1 of 4 runs: AssertionError: drained twice" in done.out


def test_repeat_accepts_a_fix_after_the_runs_that_its_old_rate_asks_for():
    learn(FLAKY)
    suite("def test_flaky(): ran('flaky')")
    found = Triage().repeat(TEST, ["pytest"])
    # Each of the six flaky jobs ran it once more, and it passed.
    assert (found.status, found.old_rate, found.runs) == (0, 6 / 66, ran()["flaky"])
    assert 44 <= found.runs <= 70
    assert found.confidence >= 0.99


def test_repeat_proves_nothing_when_the_time_runs_out():
    suite("def test_flaky(): time.sleep(600)")
    assert Triage().repeat(TEST, ["pytest"], max_minutes=0.01).status == 3


@pytest.mark.parametrize(
    ("test", "command", "words"),
    [
        (TEST, "make", "a test runner"),
        ("flaky", "pytest", "no name"),
        ("test_shop.py::test_gone", "pytest", "did not run"),
    ],
)
def test_repeat_refuses_what_it_cannot_run(test, command, words):
    suite(STEADY)
    with pytest.raises(InputError, match=words):
        Triage().repeat(test, [command])


def history(*rates):
    """A commit for each: the test fails every so many runs, never for 0, and does not exist for None."""
    commits = []
    for number, every in enumerate(rates):
        write("limits.py", f"EVERY = {every}  # {number}\n")
        suite(
            "import limits",
            "" if every is None else "def test_flaky(): assert not limits.EVERY or ran('flaky') % limits.EVERY",
        )
        commits.append(commit(f"Step {number}"))
    return commits


def test_bisect_names_the_commit_and_leaves_the_checkout_alone():
    commits = history(None, None, 0, 2, 2)
    write("limits.py", "EVERY = 0\n")
    done = finish(start("bisect", TEST, "--good", commits[0], "--format", "json", "--", "pytest"))
    found = json.loads(done.out)
    assert (done.status, found["commit"], found["subject"], found["probability"] >= 0.99) == (
        0,
        commits[3],
        "Step 3",
        True,
    )
    assert (git("rev-parse", "HEAD"), git("status", "--porcelain")) == (commits[-1], " M limits.py".strip())


def test_bisect_does_not_take_the_good_commit_on_trust():
    commits = history(2, 2)
    found = Triage().bisect(TEST, ["pytest"], good=commits[0])
    assert (found.commit, found.status, "fails at" in found.note) == (None, 3, True)


@pytest.mark.parametrize(
    ("good", "words"), [(None, "pass --good"), ("v9", "no commit"), ("HEAD", "does not come before")]
)
def test_bisect_needs_a_range(good, words):
    history(0)
    with pytest.raises(InputError, match=words):
        Triage().bisect(TEST, ["pytest"], good=good)


def test_repeat_takes_a_crash_for_a_failure():
    suite("def test_flaky(): ran('flaky') == 3 and os._exit(1)")
    found = Triage().repeat(TEST, ["pytest"], runs=8)
    assert (found.status, found.error) == (1, "the runner ended during this test")


def test_repeat_takes_a_timeout_of_go_for_a_failure():
    project = project_for("go")
    source = Path("queue_test.go").read_text().replace('"testing"', '"testing"; "time"')
    hangs = 'func() bool { if ran("flaky") == 3 { time.Sleep(time.Hour) }; return false }()'
    write("queue_test.go", source.replace('ran("flaky") == 1', hangs))
    assert Triage().repeat(project.flaky, ["go", "test", "-timeout=3s", "./..."], runs=8).status == 1
