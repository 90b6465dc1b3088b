"""What the page, the digest and the nightly run's output all tell."""

from __future__ import annotations

from failsig.evaluation.figures import Evaluation
from failsig.history.timeline import moment
from failsig.report.insights import health, overview
from failsig.report.insights.catalog import Catalog
from failsig.support.plurals import counted

_MOST_PRIORITIES = 10
_MOST_QUEUED = 200
_MOST_ESCAPES = 50


class Briefing:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.news = overview.news_of(catalog)
        on_trunk = dict.fromkeys(key for outage in catalog.trunk.broken for key in outage.signatures)
        self.on_trunk = [catalog.signatures[key] for key in on_trunk]
        self.priorities = overview.priorities(catalog, _MOST_PRIORITIES)
        self.periods = overview.periods_of(catalog)
        self.losses = overview.losses_of(catalog, self.periods) if self.periods else None
        self.queue = overview.review_queue(catalog)[:_MOST_QUEUED]
        self.coverage = health.coverage_of(catalog)
        self.escapes = health.escapes_of(catalog)[:_MOST_ESCAPES]
        self.evaluation = Evaluation.from_json(catalog.findings.evaluation) if catalog.findings.evaluation else None
        self.repos = sorted(catalog.denominators.repos - {""})

    @property
    def since(self) -> str:
        """The span that the news covers."""
        if self.catalog.first_run or not self.catalog.snapshot.newest:
            return "in the last 7 days"
        return f"since the last run ({moment(self.catalog.last_run):%Y-%m-%d %H:%M} UTC)"

    @property
    def scope(self) -> str:
        newest, ranked = self.catalog.snapshot.newest, self.catalog.ranked
        until = f", up to {moment(newest):%Y-%m-%d %H:%M} UTC" if newest else ""
        recurring = sum(signature.recurring and not signature.generic for signature in ranked)
        return (
            f"{counted(self.catalog.denominators.stored, 'job')}{until}. {self.coverage.failed:,} failed, with "
            f"{counted(len(ranked), 'signature')}, {recurring:,} of them recurring."
        )
