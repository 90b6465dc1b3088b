from pathlib import Path

import pytest

from remote_commands import run
from standin_github import FORK
from standin_server import Answer

KEPT = {"store.sqlite": b"store", "model.failsig": b"model"}


def restored():
    return {path.name: path.read_bytes() for path in Path(".failsig").glob("*")}


def test_the_newest_artifact_of_the_default_branch_itself_is_restored(github):
    github.add_artifact("failsig-store", {"store.sqlite": b"older"}, age=50)
    github.add_artifact("failsig-store", KEPT | {"../outside": b""}, age=26)
    github.add_artifact("failsig-store", {"store.sqlite": b"expired"}, age=20)["expired"] = True
    github.add_artifact("failsig-store", {"store.sqlite": b"a branch's"}, head_branch="topic")
    for _ in range(100):
        github.add_artifact("failsig-store", {"store.sqlite": b"a fork's"}, head_repository=FORK)
    assert run("restore", "octo/app").status == 0
    assert restored() == KEPT and not Path("outside").exists()
    assert "authorization" not in github.log_host.requests[0].headers


def test_the_newest_is_chosen_by_its_time_on_whichever_page_it_is(github):
    github.add_artifact("failsig-store", KEPT, age=1)
    for _ in range(100):
        github.add_artifact("failsig-store", {"store.sqlite": b"older"}, age=2)
    assert (run("restore", "octo/app").status, restored()) == (0, KEPT)


@pytest.mark.parametrize("run_of", [{"workflow": "preview"}, {"event": "workflow_run"}, {"event": "pull_request"}])
def test_a_model_from_another_workflow_or_event_is_not_trusted(github, run_of):
    github.add_artifact("failsig-model", {"model.failsig": b"model"}, age=9)
    github.add_artifact("failsig-model", {"model.failsig": b"forged"}, **run_of)
    assert "is not trusted" in run("restore", "octo/app", "--model-only").said
    assert restored() == {"model.failsig": b"model"}


def test_the_nightly_workflow_may_have_another_name(github, monkeypatch):
    github.add_artifact("failsig-store", KEPT, workflow="triage")
    assert "FAILSIG_NIGHTLY_WORKFLOW" in run("restore", "octo/app").said
    monkeypatch.setenv("FAILSIG_NIGHTLY_WORKFLOW", "octo/app/.github/workflows/triage.yml@refs/heads/main")
    assert (run("restore", "octo/app").status, restored()) == (0, KEPT)


def test_a_rate_limit_is_waited_out(github, waits):
    github.add_artifact("failsig-model", {"model.failsig": b"model"})
    for pattern in ("artifacts$", "zip$"):
        github.fail(pattern, Answer(403, {"message": "API rate limit exceeded"}, {"Retry-After": 40}))
    assert run("restore", "octo/app", "--model-only").status == 0
    assert (waits, restored()) == ([40, 40], {"model.failsig": b"model"})


def test_nothing_to_restore_is_an_error_unless_it_is_expected(github):
    outcome = run("restore", "octo/app")
    assert outcome.status == 3 and "would reset every signature id" in outcome.said
    assert run("restore", "octo/app", "--optional").status == 0


@pytest.mark.parametrize(("cut", "words"), [(False, "holds no store.sqlite"), (True, "cut off or damaged")])
def test_a_bad_artifact_never_passes_for_a_first_run(github, cut, words):
    path = f"/{github.add_artifact('failsig-store', KEPT if cut else {'report.html': b''})['id']}"
    github.log_host.files[path] = github.log_host.files[path][: -30 if cut else None]
    outcome = run("restore", "octo/app", "--optional")
    assert (outcome.status, restored()) == (3, {}) and words in outcome.said


def test_a_store_is_never_written_over(github):
    github.add_artifact("failsig-store", KEPT)
    Path(".failsig").mkdir()
    Path(".failsig/store.sqlite").write_bytes(b"mine")
    assert (run("restore", "octo/app").status, restored()) == (2, {"store.sqlite": b"mine"})


@pytest.mark.parametrize("options", [(), ("--model-only",)])
def test_gitlab_restores_from_the_last_nightly_job_on_the_default_branch(gitlab, options):
    def night(files, **fields):
        [job] = gitlab.jobs[gitlab.add_pipeline("a", {"failsig-nightly": "success"}, **fields)["id"]]
        if files:
            gitlab.add_artifacts(job, {f".failsig/{name}": content for name, content in files.items()})

    other = dict.fromkeys(KEPT, b"other")
    night(other, source="schedule")
    night(KEPT, source="web")
    night(None, source="schedule")
    night(other, source="web", ref="topic")
    assert run("restore", "octo/app", "--provider", "gitlab", *options).status == 0
    assert restored() == ({"model.failsig": b"model"} if options else KEPT)
