import re
from pathlib import Path

import pytest

from failsig import Triage
from remote_commands import run
from standin_github import sha_of

KNOWN = "FAILED tests/test_sync.py::test_upload - TimeoutError: no reply from the broker"
NEW = "FAILED tests/test_cart.py::test_total - AssertionError: assert 3 == 4"
ANN, BOB = ({"login": login, "type": "User"} for login in ("ann", "bob"))


@pytest.fixture
def triage(github):
    github.permissions["ann"] = "write"
    github.add_run("old", {"sync": KNOWN, "docs": "OSError: no space left on device"}, age=9)
    triage = Triage()
    triage.pull("github", "octo/app")
    triage.train()
    github.add_run("head", {"test": NEW}, pull=github.add_pull(7, "head"))
    return triage


def correct(*arguments):
    return run("correct", *arguments, "--comments", "octo/app")


def test_the_command_that_the_comment_offers_changes_the_verdict_and_can_be_undone(github, triage, monkeypatch):
    monkeypatch.setenv("GITHUB_OUTPUT", "outputs")
    assert triage.publish("octo/app", sha_of("head"), gate=True).state == "failure"
    [offered] = re.findall("`(/failsig .*?)`", github.comments[0]["body"])
    github.add_comment(7, f"{offered} —note “slow disk”\r\nThanks!", ANN)
    assert correct().status == 0
    [made] = triage.corrections()
    assert (made.author, made.details["note"]) == ("ann", "slow disk")
    assert f'changed=true\ncommits=["{sha_of("head")}"]' in Path("outputs").read_text()
    assert Triage().publish("octo/app", sha_of("head"), gate=True, model=".failsig/model.failsig").state == "success"

    [undo] = re.findall("`(/failsig undo .*?)`", github.comments[-1]["body"])
    github.add_comment(7, undo, ANN)
    correct()
    assert [correction.undone_by for correction in triage.corrections()] == ["ann"]
    assert Triage().publish("octo/app", sha_of("head"), gate=True).state == "failure"


def test_only_a_recent_comment_by_a_writer_on_a_pull_request_counts(github, triage):
    command = f"/failsig label {triage.signatures()[0].id} FLAKY"
    github.add_comment(7, command, BOB)
    github.add_comment(7, f"Should we say {command}?", ANN)
    github.add_comment(7, command, ANN, age=30)
    github.add_comment(99, command, ANN)
    outcome = correct()
    assert (triage.corrections(), len(github.comments)) == ([], 4)
    assert "bob has no write access" in outcome.said


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("label 0123456789 FLAKY", "no signature and no job"),
        ("label x FLAKY --store /tmp/other", "unrecognized arguments"),
        ("prune --keep-days 1", "invalid choice"),
        ('label x --note "open', "no closing quotation"),
        ("@everyone", "`'@everyone'`"),
        ("", "a correction is label ID"),
    ],
)
def test_a_bad_correction_is_answered_once(github, triage, text, words):
    github.add_comment(7, f"/failsig {text}", ANN)
    assert [correct().status, correct().status] == [0, 0]
    _, reply = github.comments
    assert reply["body"].startswith("Nothing was changed") and words in reply["body"]


def test_a_correction_can_be_given_as_text(triage):
    kept, other = (signature.id for signature in triage.signatures())
    assert (
        f"bob: merged {other} into {kept}" in run("correct", f"failsig merge {kept} {other}", "--author", "bob").stdout
    )
    [variant, _] = triage.signature(kept).variants
    assert "split 1 of the fingerprints" in run("correct", f"split {kept} {variant.fingerprint}").stdout
    assert "quarantined test" in run("correct", "quarantine add test_upload --note slow").stdout
    assert "released test" in run("correct", "quarantine release test_upload").stdout
    assert [run("correct", text).status for text in ("", "undo one")] == [2, 2]
