"""A stored job as a reader sees it, and links into its repository. Only the job's own address tells where that is."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from urllib.parse import quote

from failsig.history.timeline import Run, moment
from failsig.report.insights.catalog import Catalog
from failsig.report.insights.records import Occurrence
from failsig.report.insights.track import Hit, Track

MOST_SIGHTINGS = 10
_PROJECT = re.compile(r"https?://[^/]+/[^/]+/[^/]+(?=/(?:actions/)?runs/\d)|https?://.+?/-(?=/jobs/\d)")
_CLASS_OR_CASE = re.compile(r"\b(?:[A-Z]|test_)\w+")


def sighting_of(run: Run, catalog: Catalog, retried: bool = False) -> Occurrence:
    project, judged = _project_of(run.url), catalog.findings.verdicts.get(run.key)
    pr_url = (
        f"{project}/{'merge_requests' if project.endswith('/-') else 'pull'}/{run.pr}" if project and run.pr else ""
    )
    commit_url = f"{project}/commit/{_quoted(run.sha)}" if project and run.sha else ""
    return Occurrence(
        *(run.id, run.name, run.repo, moment(run.as_of), run.url, run.pr, pr_url, run.sha, commit_url),
        *(run.trunk, run.runner, judged.verdict if judged else None, retried),
    )


def latest_of(track: Track) -> list[Hit]:
    """The newest job of each of the last changes."""

    def newest_of_each_change() -> Iterator[Hit]:
        seen = set()
        for hit in reversed(track):
            if hit.change not in seen:
                seen.add(hit.change)
                yield hit

    return list(islice(newest_of_each_change(), MOST_SIGHTINGS))


def compare_url(good: str, bad: Run) -> str:
    project = _project_of(bad.url)
    return f"{project}/compare/{_quoted(good)}...{_quoted(bad.sha)}" if project and good and bad.sha else ""


def source_url(test: str, file: str, run: Run) -> str:
    """Of the file on the default branch. Where the file is not known, GitHub's search for the test stands in."""
    project = _project_of(run.url)
    if project and file:
        return f"{project}/blob/HEAD/{quote(file)}"
    name = _CLASS_OR_CASE.search(test)
    return f"{project}/search?q={quote(name[0])}" if project and name and not project.endswith("/-") else ""


def _project_of(job_url: str) -> str:
    """GitLab's ends in `/-`."""
    return found[0] if (found := _PROJECT.match(job_url)) else ""


@lru_cache(maxsize=10_000)
def _quoted(sha: str) -> str:
    return quote(sha, safe="")
