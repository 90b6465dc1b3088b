"""The `publish` command."""

from enum import StrEnum
from typing import Annotated

import typer

from failsig.cli.options import EncoderName, ModelFile, SettingsFile, StoreFolder, open_triage
from failsig.cli.pull import GITHUB_API, ApiUrl, GitHubRepo, MaxRequests
from failsig.errors import InputError
from failsig.settings import Settings
from failsig.support.problems import Problems


class StatusMode(StrEnum):
    ADVISORY = "advisory"
    GATE = "gate"


def publish(
    repo: GitHubRepo,
    sha: Annotated[str, typer.Option("--sha", help="The PR's head commit.", show_default=False)],
    status: Annotated[
        StatusMode, typer.Option("--status", help="With gate, a blocking job fails the commit status.")
    ] = StatusMode.ADVISORY,
    reruns: Annotated[
        int, typer.Option("--reruns", min=0, help="Rerun up to this many FLAKY and UNSURE jobs, once each.")
    ] = 0,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the verdicts, and write nothing to GitHub.")
    ] = False,
    model: ModelFile = None,
    max_requests: MaxRequests = 200,
    api_url: ApiUrl = GITHUB_API,
    store: StoreFolder = None,
    settings: SettingsFile = None,
    encoder: EncoderName = None,
) -> None:
    """Score all of a commit's GitHub Actions jobs, and post one comment and one commit status.

    The token comes from GH_TOKEN or GITHUB_TOKEN.

    Example: failsig publish octo/app --sha "$(git rev-parse HEAD)" --dry-run
    """
    from failsig.output import render, write_github_files
    from failsig.remote.budget import Budget
    from failsig.remote.github.api import GitHub
    from failsig.sync.publishing import Policy, publish_scores, score_commit

    with GitHub(repo, api_url, Budget(max_requests)) as github:
        if not (github.has_token or dry_run):
            raise InputError("publishing needs a token in GH_TOKEN or GITHUB_TOKEN")
        triage = open_triage(store, settings, encoder)
        commit, scores = score_commit(github, sha, triage, Settings.load(settings), model, Problems())
        typer.echo(render(scores, "table"))
        write_github_files(scores)
        if not dry_run:
            publish_scores(github, commit, scores, Policy(gate=status is StatusMode.GATE, reruns=reruns))
