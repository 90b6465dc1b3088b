"""The commands that show what the history holds."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from failsig.cli import options
from failsig.errors import InputError

TABLE_ROWS = 30

_Id = Annotated[str | None, typer.Argument(metavar="[ID]", help="Show this signature. An old id works too.")]
_Search = Annotated[str, typer.Option("--search", help="Words, or an error as it was printed; - reads standard input.")]
_Trend = Annotated[str | None, typer.Option("--trend", help="new, growing, back, steady or gone.")]
_Verdict = Annotated[str | None, typer.Option("--verdict", help="Such as FLAKY or UNSURE.")]
_Job = Annotated[str, typer.Option("--job", help="Seen in a job whose name has this text.")]
Days = Annotated[float | None, typer.Option("--days", help="The period, which ends with the newest job's day.")]
Repo = Annotated[str | None, typer.Option("--repo", help="OWNER/NAME. Default: that of the CI job, else all.")]
Owner = Annotated[str, typer.Option("--owner", help="As in CODEOWNERS, or none.")]
_Recurring = Annotated[bool, typer.Option("--recurring", help="Leave out those of a single PR or commit.")]
_Generic = Annotated[bool, typer.Option("--generic", help="Also list the lines that name no cause.")]
_Sort = Annotated[
    str | None, typer.Option("--sort", help="prs (default), minutes, failures, rate, flaky, last-seen or first-seen.")
]
Limit = Annotated[int | None, typer.Option("--limit", min=1, help=f"Default: {TABLE_ROWS} in a table, all in JSON.")]
_Name = Annotated[str, typer.Argument(metavar="[NAME]", help="A test's name, or words of it.", show_default=False)]
_State = Annotated[str | None, typer.Option("--state", help="broken, flaky, suspect, fixed or healthy.")]
_Output = Annotated[
    Path | None,
    typer.Option("--output", help="A name that ends in .md gets the digest. Default: both forms, in the store."),
]


def signatures(
    signature: _Id = None,
    search: _Search = "",
    trend: _Trend = None,
    verdict: _Verdict = None,
    job: _Job = "",
    owner: Owner = "",
    repo: Repo = None,
    days: Days = None,
    recurring: _Recurring = False,
    generic: _Generic = False,
    sort: _Sort = None,
    limit: Limit = None,
    output_format: options.TableOrJson = options.PlainFormat.TABLE,
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
    encoder: options.EncoderName = None,
    device: options.Device = None,
) -> None:
    """List, search or show signatures.

    Example: failsig signatures --search "Connection reset by peer" --sort minutes
    """
    from failsig.report.insights.formats import detail_text, detail_to_json, list_text, signatures_to_json
    from failsig.report.insights.search import LONGEST_SEARCH
    from failsig.report.scores.json_formats import json_text
    from failsig.support.opening import decoded, file_chunks, peek

    triage = options.open_triage(store, settings, encoder, device)
    as_json = output_format == options.PlainFormat.JSON
    if signature is not None:
        if any((search, trend, verdict, job, owner, days, recurring, generic, sort, limit)):
            raise InputError("give an ID, or a search with filters, but not both")
        detail = triage.signature(signature, repo=repo)
        typer.echo(json_text(detail_to_json(detail), indent=2) if as_json else detail_text(detail))
        return
    if search == "-":
        search = "".join(decoded([peek(file_chunks(search), 4 * LONGEST_SEARCH + 1)[0]]))
    found = triage.signatures(
        search,
        trend=trend,
        verdict=verdict,
        job=job,
        owner=owner,
        days=days,
        recurring=recurring,
        generic=generic,
        sort=sort,
        repo=repo,
    )
    if as_json:
        typer.echo(json_text(signatures_to_json(found[:limit], len(found)), indent=2))
    else:
        typer.echo(list_text(found[: limit or TABLE_ROWS], len(found)))


def tests(
    name: _Name = "",
    state: _State = None,
    owner: Owner = "",
    repo: Repo = None,
    days: Days = None,
    limit: Limit = None,
    output_format: options.TableOrJson = options.PlainFormat.TABLE,
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
) -> None:
    """List the tests that have failed, with their state and owners, or show one.

    Example: failsig tests --state flaky --owner @example/payments
    """
    from failsig.report.insights.formats import tracked_detail_text, tracked_list_text, tracked_tests_to_json
    from failsig.report.scores.json_formats import json_text

    found = options.open_triage(store, settings).tests(name, state=state, owner=owner, days=days, repo=repo)
    if output_format == options.PlainFormat.JSON:
        typer.echo(json_text(tracked_tests_to_json(found[:limit], len(found)), indent=2))
    elif name and len(found) == 1:
        typer.echo(tracked_detail_text(found[0]))
    else:
        typer.echo(tracked_list_text(found[: limit or TABLE_ROWS], len(found)))


def report(
    output: _Output = None,
    repo: Repo = None,
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
    encoder: options.EncoderName = None,
    device: options.Device = None,
) -> None:
    """Write the report: one HTML file that works offline, and a Markdown digest.

    Example: failsig report --output report.html
    """
    typer.echo(f"Report: {options.open_triage(store, settings, encoder, device).report(output, repo=repo)}")


def evaluate(
    output_format: options.TableOrJson = options.PlainFormat.TABLE,
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
    encoder: options.EncoderName = None,
    device: options.Device = None,
) -> None:
    """Replay the gate on your own history, night by night, and say whether you are ready to gate.

    Example: failsig evaluate --format json
    """
    from failsig.evaluation.as_text import evaluation_text
    from failsig.report.scores.json_formats import json_text

    evaluation = options.open_triage(store, settings, encoder, device).evaluate()
    as_json = output_format == options.PlainFormat.JSON
    typer.echo(json_text(asdict(evaluation), indent=2) if as_json else evaluation_text(evaluation))
