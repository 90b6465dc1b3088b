from dataclasses import fields
from pathlib import Path

import pytest

from failsig import InputError, NeverExcuse, Patterns, Settings
from histories import IMPORT, RESET, failsig, job, write_jobs

EVERY_KEY = """
trunk_branches = ["develop"]
unstable_jobs = ["nightly-gpu"]
follow_on_jobs = ["all checks"]
max_missed_real = 0.05
trust_text = true
overrides = "verdicts.toml"
stale_after_days = 3
encoder = "some/model"
device = "cuda"
log_hosts = ["logs.example.com"]
max_download_megabytes = 5
excuse_unfinished = true

[never_excuse]
jobs = ["security *"]

[run]
reruns = 1

[notify]
max_new_tickets = 0

[patterns]
pick = ['^BOOM']
ignore = ['harmless']
mask = ['tenant-\\d+']
"""


def test_without_a_file_the_defaults_hold():
    assert Settings.load() == Settings()


def test_every_key_can_be_set():
    Path("failsig.toml").write_text(EVERY_KEY)
    settings = Settings.load()
    assert [f.name for f in fields(Settings) if getattr(settings, f.name) == getattr(Settings(), f.name)] == []
    assert settings.patterns == Patterns(("^BOOM",), ("harmless",), (r"tenant-\d+",))
    assert (settings.trunk_branches, settings.stale_after_days) == (("develop",), 3.0)


def test_never_excuse_as_a_plain_list_holds_for_jobs_tests_and_text():
    Path("failsig.toml").write_text('never_excuse = ["scan (*)"]')
    assert Settings.load().never_excuse == NeverExcuse(("scan (*)",), ("scan (*)",), (r"scan\ \(.*\)",))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_read(encoding):
    Path("failsig.toml").write_text("trust_text = true\r\n", encoding)
    assert Settings.load().trust_text


def test_the_overrides_lie_beside_the_settings():
    Path("trunk").mkdir()
    Path("trunk/failsig.toml").write_text("")
    assert Path(Settings.load("trunk/failsig.toml").overrides) == Path("trunk/failsig-overrides.toml")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("trunk_branch = ['main']", "unknown key 'trunk_branch'; did you mean 'trunk_branches'"),
        ("colour = 1", "unknown key 'colour'; the keys are"),
        ("[patterns]\npik = []", "unknown key 'patterns.pik'"),
        ("trunk_branches = 'main'", "trunk_branches must be a list of strings, not 'main'"),
        ("[run]\nreruns = true", "run.reruns must be a whole number from 0 up"),
        ("[run]\nreruns = -1", "run.reruns must be a whole number from 0 up"),
        ("[never_excuse]\npatterns = ['(']", "is not a regular expression"),
        ("trunk_branches = [1]", "must be a list of strings"),
        ("trust_text = 'yes'", "trust_text must be true or false"),
        ("max_missed_real = true", "max_missed_real must be a number"),
        ("max_missed_real = 2", "between 0 and 1, not 2.0"),
        ("max_missed_real = nan", "between 0 and 1"),
        ("stale_after_days = 0", "stale_after_days must be above 0"),
        ("patterns = ['x']", "patterns must be a table"),
        ("[patterns]\nmask = ['(']", "is not a regular expression"),
        ("[patterns]\nmask = ['a{99999999999}']", "is not a regular expression"),
        ("trust_text true", "line 1"),
    ],
)
def test_a_mistake_is_named_with_its_file(text, said):
    Path("failsig.toml").write_text(text)
    with pytest.raises(InputError, match=r"failsig\.toml") as raised:
        Settings.load()
    assert said in str(raised.value)


def test_a_file_that_is_asked_for_must_exist():
    ran = failsig("cluster", "--settings", "absent.toml")
    assert (ran.status, "absent.toml" in ran.err) == (2, True)


def test_the_settings_reach_the_verdicts():
    Path("failsig.toml").write_text("unstable_jobs = ['gpu']\ntrunk_branches = ['develop']\ntrust_text = true")
    trunk = write_jobs([job(1, IMPORT, head_branch="develop", pr_number=None)], "trunk.jsonl")
    jobs = write_jobs([job(2, IMPORT), job(3, IMPORT, name="gpu"), job(4, RESET, name="build")])
    scored = failsig("score", jobs, "--context", trunk, "--format", "json", "--gate")
    assert [entry["verdict"] for entry in scored.jobs] == ["BROKEN_TRUNK", "UNSTABLE", "FLAKY"]
    assert scored.status == 0


def test_an_option_wins_over_the_file():
    Path("failsig.toml").write_text("encoder = './in-the-file'")
    assert "./in-the-file" in failsig("train").err
    assert "./in-the-option" in failsig("train", "--encoder", "./in-the-option").err
