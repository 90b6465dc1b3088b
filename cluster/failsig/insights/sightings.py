"""A stored job as a reader sees it, with links to its pull request and its commit."""

from __future__ import annotations

import re
from urllib.parse import quote

from failsig.history.timeline import Run, moment
from failsig.insights.catalog import Catalog
from failsig.insights.records import Occurrence

_GITHUB_JOB = re.compile(r"(https?://[^/]+/[^/]+/[^/]+)/(?:actions/)?runs/\d")
_GITLAB_JOB = re.compile(r"(https?://.+?/-)/jobs/\d")


def sighting_of(run: Run, catalog: Catalog) -> Occurrence:
    """Only the job's own address tells where its repository is hosted."""
    pr_url = commit_url = ""
    for pattern, folder in ((_GITHUB_JOB, "pull"), (_GITLAB_JOB, "merge_requests")):
        if project := pattern.match(run.url):
            pr_url = f"{project[1]}/{folder}/{run.pr}" if run.pr else ""
            commit_url = f"{project[1]}/commit/{quote(run.sha, safe='')}" if run.sha else ""
    judged = catalog.findings.verdicts.get(run.key)
    return Occurrence(
        *(run.id, run.name, run.repo, moment(run.as_of), run.url, run.pr, pr_url, run.sha, commit_url),
        *(run.trunk, run.runner, judged.verdict if judged else None),
    )
