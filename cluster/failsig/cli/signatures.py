"""The `signatures` command."""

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
