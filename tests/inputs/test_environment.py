import subprocess
from pathlib import Path

import pytest

from failsig import Job
from failsig.inputs.environment import current_job, with_checkout

CIRCLE = "CIRCLECI=true CIRCLE_JOB=unit CIRCLE_SHA1=abc CIRCLE_PROJECT_USERNAME=octo CIRCLE_PROJECT_REPONAME=app"
AZURE = "TF_BUILD=True SYSTEM_JOBDISPLAYNAME=unit BUILD_REPOSITORY_NAME=octo/app"
BUILDKITE = "BUILDKITE=true BUILDKITE_LABEL=unit BUILDKITE_COMMIT=abc BUILDKITE_REPO=git@git.example:octo/app.git"


def job_in(variables):
    return current_job(dict(word.split("=") for word in variables.split()))


@pytest.mark.parametrize(
    ("variables", "branch", "pr"),
    [
        (f"{CIRCLE} CIRCLE_BRANCH=main", "main", None),
        (f"{CIRCLE} CIRCLE_BRANCH=fix CIRCLE_PULL_REQUEST=https://git.example/octo/app/pull/7", "fix", 7),
        (f"{CIRCLE} CIRCLE_BRANCH=pull/7 CIRCLE_PR_NUMBER=7", "pull/7", 7),
        (f"{AZURE} BUILD_SOURCEVERSION=abc BUILD_SOURCEBRANCH=refs/heads/release/2", "release/2", None),
        (
            f"{AZURE} BUILD_SOURCEVERSION=merged BUILD_SOURCEBRANCH=refs/pull/7/merge "
            "SYSTEM_PULLREQUEST_SOURCECOMMITID=abc SYSTEM_PULLREQUEST_SOURCEBRANCH=fix "
            "SYSTEM_PULLREQUEST_PULLREQUESTID=90210 SYSTEM_PULLREQUEST_PULLREQUESTNUMBER=7",
            "fix",
            7,
        ),
        (f"{BUILDKITE} BUILDKITE_BRANCH=main BUILDKITE_PULL_REQUEST=false", "main", None),
    ],
)
def test_the_ci_names_the_change(variables, branch, pr):
    job = job_in(variables)
    assert (job.name, job.repo, job.head_sha, job.head_branch, job.pr_number) == ("unit", "octo/app", "abc", branch, pr)


def test_parallel_runs_on_circleci_are_shards():
    assert job_in(f"{CIRCLE} CIRCLE_NODE_INDEX=0 CIRCLE_NODE_TOTAL=4").name == "unit 1/4"
    assert job_in(f"{CIRCLE} CIRCLE_NODE_INDEX=0 CIRCLE_NODE_TOTAL=1").name == "unit"


def test_a_job_on_azure_is_not_taken_for_that_of_another_build():
    assert len({job_in(f"{AZURE} SYSTEM_JOBID=a1 BUILD_BUILDID={build}").id for build in (1, 2)}) == 2


def git(words):
    author = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    return subprocess.check_output(["git", *author, *words.split()], text=True).strip()


def here(**known):
    return with_checkout(Job("", "", **known), ["main"])


@pytest.fixture
def checkout():
    Path("code.py").touch()
    for words in ("init -q -b main", "add .", "commit -qm first", "update-ref refs/remotes/origin/main HEAD"):
        git(words)


@pytest.mark.parametrize(
    ("remote", "repo"),
    [
        ("https://ann:secret@git.example:8443/octo/app.git", "octo/app"),
        ("git@git.example:group/sub/app.js.git", "group/sub/app.js"),
        ("ssh://git@git.example/octo/app/", "octo/app"),
        ("/srv/git/app.git", ""),
        ("file:///srv/git/app.git", ""),
        ("C:/git/app", ""),
    ],
)
def test_git_names_the_repository(checkout, remote, repo):
    git(f"remote add origin {remote}")
    assert (here().repo, here(repo="given/one").repo) == (repo, "given/one")


def test_git_names_the_commit_and_the_branch_also_when_it_is_detached(checkout):
    git("checkout -qb fix")
    git("commit -qm second --allow-empty")
    assert (here().head_sha, here().head_branch) == (git("rev-parse HEAD"), "fix")
    git("checkout -q --detach")
    assert here().head_branch == ""
    git("update-ref refs/remotes/origin/ann/fix HEAD")
    assert here().head_branch == "ann/fix"


def test_a_local_main_is_trunk_only_as_it_was_pushed(checkout):
    assert (here().head_branch, here(head_sha="another").head_branch) == ("main", "")
    Path("code.py").write_text("changed")
    assert here().head_branch == ""
    git("commit -qam merged")
    assert here().head_branch == ""


def test_outside_a_checkout_nothing_is_known():
    assert here() == Job("", "")
