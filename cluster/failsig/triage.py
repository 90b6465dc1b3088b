"""The one front of the Python API. The command line and the service call only this.

A method imports its own stage, so that `score` in CI loads nothing of the nightly run.
"""

from __future__ import annotations

import getpass
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cache, cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from failsig.errors import InputError
from failsig.history.jobs import DAY, moment
from failsig.inputs import JobDefaults, read_jobs
from failsig.inputs.environment import current_job
from failsig.inputs.job_names import parse_name
from failsig.inputs.routine import unpack
from failsig.records import Job, Scores, Verdict
from failsig.settings import SETTINGS_FILE, Settings
from failsig.signatures.corrections import Correction, CorrectionKind
from failsig.store import Store
from failsig.store.corrections import load_corrections
from failsig.store.fingerprints import has_unclustered
from failsig.store.signatures import load_reviews
from failsig.support.parallel import on_cluster
from failsig.support.problems import Problems
from failsig.verdicts.overrides import parse_day, parse_verdict

if TYPE_CHECKING:
    from failsig.evaluation.figures import Evaluation
    from failsig.inputs.extracting import Extracted
    from failsig.pipeline.cluster import Clustered
    from failsig.pipeline.correcting import Corrected
    from failsig.pipeline.ingest import Ingested
    from failsig.pipeline.notices.records import Notified
    from failsig.pipeline.publishing import Published
    from failsig.pipeline.pulling import Pulled
    from failsig.pipeline.run_history import RunHistory
    from failsig.pipeline.score import Scorer
    from failsig.pipeline.train import Trained
    from failsig.report.insights.catalog import Catalog
    from failsig.report.insights.loading import Catalogs
    from failsig.report.insights.records import Signature, SignatureDetail, TrackedTest, TrunkState
    from failsig.report.page import LivePages
    from failsig.store.snapshot import Snapshot
    from failsig.trials.repeat_and_bisect import Bisected, Repeated
    from failsig.trials.run import RunResult

Inputs = str | Path | Sequence[str | Path]

_NO_MODEL = "{} has no model file, so the starter model is used. `failsig nightly` writes one."

logger = logging.getLogger("failsig")


@dataclass(frozen=True)
class Night:
    ingested: Ingested
    clustered: Clustered
    trained: Trained
    report: Path
    changes: tuple[str, ...]
    """What is new, growing, back and gone since the last run, a line each."""


@dataclass(frozen=True)
class _PastOfARun:
    """What history says of a run. It is pickled for the runners that a wrapper starts."""

    folder: Path
    model: str | Path | None
    context: Sequence[Job]
    fetched: RunHistory | None

    def score(self, settings: Settings, job: Job) -> Scores:
        model, newer = self.fetched.of(job) if self.fetched else (None, [])
        # Trials need no model, so the note on a missing one counts as given.
        problems = Problems([_NO_MODEL.format(self.folder)])
        triage = Triage(self.folder, settings)
        return triage.score_jobs([job], model=self.model or model, context=[*self.context, *newer], problems=problems)

    def routine(self, settings: Settings, job: Job) -> frozenset[int]:
        model = self.model or (self.fetched.of(job)[0] if self.fetched else None)
        return Triage(self.folder, settings)._routine(model)(job)


class Triage:
    """A store and its settings. An input is a file, a `.gz`, a folder, or `-` for standard input.

    Methods raise `InputError` for the caller's mistakes and `FailsigError` for other faults, and log their warnings
    to the logger `failsig`.
    """

    def __init__(
        self, store: str | Path | None = None, settings: Settings | None = None, *, scheduler: str | None = None
    ) -> None:
        """The store defaults to `$FAILSIG_STORE`, else `.failsig`; the settings to `failsig.toml`, if it exists."""
        self.folder = Path(store or os.environ.get("FAILSIG_STORE") or ".failsig")
        self.settings = settings or Settings.load()
        self._store = Store(self.folder)
        self._scheduler = scheduler
        self.serving = False
        """The service sets this. Its store may be empty, and a large one is not read again for each new job."""
        self._scorer: tuple[object, Scorer] | None = None

    def nightly(
        self,
        inputs: Inputs = (),
        *,
        input_format: str | None = None,
        defaults: JobDefaults | None = None,
        fetch_logs: bool = False,
        require_store: bool = False,
    ) -> Night:
        """Ingest, cluster, train, and write the model file and the report."""
        from failsig.pipeline.cluster import cluster
        from failsig.pipeline.train import train
        from failsig.report.insights.loading import catalog_of
        from failsig.report.page import write_report
        from failsig.store.snapshot import take_snapshot

        if require_store:
            self._require_store()
        ingested = self.ingest(inputs, input_format=input_format, defaults=defaults, fetch_logs=fetch_logs)
        with self._store.alone(), on_cluster(self._scheduler):
            clustered = cluster(self._store, self.settings)
            snapshot = take_snapshot(self._store, self.settings)
            trained = train(self._store, snapshot)
            changes = write_report(catalog_of(self._store, snapshot, self.settings, ""))
        return Night(ingested, clustered, trained, self._store.report_path, changes)

    def ingest(
        self,
        inputs: Inputs,
        *,
        input_format: str | None = None,
        defaults: JobDefaults | None = None,
        fetch_logs: bool = False,
    ) -> Ingested:
        """Store the jobs of these inputs. Ingesting twice changes nothing."""
        from failsig.pipeline.ingest import ingest

        problems = Problems()
        jobs = self._read(inputs, problems, input_format, defaults, fetch_logs)
        with on_cluster(self._scheduler):
            return ingest(self._store, jobs, self.settings, problems, adopt_reviews=True)

    def add(self, jobs: Iterable[Job], bookmarks: Mapping[str, str] | None = None) -> Ingested:
        """Store jobs. `bookmarks` note how far a source was read, and are saved with the last of the jobs.

        An empty one is deleted.
        """
        from failsig.pipeline.ingest import ingest

        with on_cluster(self._scheduler):
            return ingest(self._store, jobs, self.settings, Problems(), bookmarks)

    def bookmarks(self, prefix: str = "") -> dict[str, str]:
        from failsig.store import jobs as stored_jobs

        with self._store.read() as db:
            return stored_jobs.get_bookmarks(db, prefix)

    def cluster(self) -> Clustered:
        from failsig.pipeline.cluster import cluster

        with self._store.alone(), on_cluster(self._scheduler):
            return cluster(self._store, self.settings)

    def train(self) -> Trained:
        """Train the classifier and write the model file. Clusters first if there are new failures."""
        from failsig.pipeline.train import train

        with self._store.alone():
            return train(self._store, self._clustered_snapshot(self._store))

    def evaluate(self) -> Evaluation:
        """Replay the gate on the stored jobs, night by night. Clusters first if there are new failures."""
        from failsig.evaluation.replay import Replay

        self._require_store()
        store = self._store.up_to_date()
        with store.alone():
            replay = Replay(store, self._clustered_snapshot(store))
        return replay.evaluation()

    def score(
        self,
        inputs: Inputs,
        *,
        model: str | Path | None = None,
        context: Inputs = (),
        input_format: str | None = None,
        defaults: JobDefaults | None = None,
        fetch_logs: bool = False,
        settings_file: str | Path | None = None,
    ) -> Scores:
        """Verdicts on the jobs of these inputs, from `model`, else the store, else the starter model.

        In the CI job of a pull request, git gives its changed files, and `settings_file` is read as `run` reads it.
        """
        problems, same_repo = Problems(), JobDefaults(repo=defaults.repo if defaults else None)
        with self._as_at_the_base(settings_file) as (triage, own):
            jobs = [
                replace(job, changed_files=job.changed_files or own.changed_files)
                if own and job.pr_number == own.pr_number
                else job
                for job in triage._read(inputs, problems, input_format, defaults, fetch_logs)
            ]
            around = list(triage._read(context, problems, None, same_repo, fetch_logs))
            return triage.score_jobs(jobs, model=model, context=around, problems=problems)

    def score_jobs(
        self,
        jobs: Iterable[Job],
        *,
        model: str | Path | None = None,
        context: Iterable[Job] = (),
        problems: Problems | None = None,
    ) -> Scores:
        """As `score`. Passed jobs and earlier attempts get no verdict. `context` adds jobs newer than the model."""
        from failsig.pipeline.score import Scorer

        path = self._model_path(model)
        use_store = model is None and self._store.exists()
        status = path.stat() if path and path.exists() else None
        version = (path, use_store, status and (status.st_ino, status.st_mtime_ns))
        if self._scorer is None or self._scorer[0] != version:
            self._scorer = version, Scorer(path, self._store if use_store else None, self.settings)
        problems = problems or Problems()
        if path is None:
            problems.note(_NO_MODEL.format(self.folder))
        with on_cluster(self._scheduler):
            return self._scorer[1].score(jobs, context, problems)

    def run(
        self,
        command: Sequence[str],
        *,
        reruns: int | None = None,
        records: str | Path | None = None,
        model: str | Path | None = None,
        context: Inputs = (),
        defaults: JobDefaults | None = None,
        base: str | None = None,
        settings_file: str | Path | None = None,
    ) -> RunResult:
        """Run a test command, showing its output, and find out by trials whether its failures are the change's.

        `records` is appended to. If the change edits `settings_file`, what excuses a failure is read from its `base`.
        """
        from failsig.trials.run import run_tests

        problems, defaults = Problems(), defaults or JobDefaults()
        around = list(self._read(context, problems, None, JobDefaults(repo=defaults.repo), False))
        file = Path(settings_file or SETTINGS_FILE)
        with self._remote_history() as fetched:
            past = _PastOfARun(self.folder.absolute(), model and Path(model).absolute(), around, fetched)
            result = run_tests(
                command, past, self.settings, defaults, reruns=reruns, records=records, base=base, settings_file=file
            )
            if fetched:
                fetched.send(result.jobs)
        return result

    def _remote_history(self) -> AbstractContextManager[RunHistory | None]:
        """Its HTTP client is slow to import."""
        if not os.environ.get("FAILSIG_HISTORY"):
            return nullcontext()
        from failsig.pipeline.run_history import run_history

        return run_history(self.settings)

    def repeat(
        self,
        test: str,
        command: Sequence[str],
        *,
        runs: int | None = None,
        max_minutes: float | None = None,
        repo: str | None = None,
    ) -> Repeated:
        """Run one test until it fails, or has passed too often for its old rate."""
        from failsig.trials.odds import Count
        from failsig.trials.repeat_and_bisect import repeat

        known = self._tracked(test, repo)
        history = Count(known.runs or 0, known.failures) if known and known.runs else Count()
        return repeat(test, command, self.settings, history, runs, max_minutes)

    def bisect(
        self,
        test: str,
        command: Sequence[str],
        *,
        good: str | None = None,
        bad: str | None = None,
        max_minutes: float | None = None,
        repo: str | None = None,
    ) -> Bisected:
        """Find the commit that made a test flaky. The range defaults to the onset of its commonest signature."""
        from failsig.trials.repeat_and_bisect import bisect

        if not good:
            known = self._tracked(test, repo)
            onsets = (self.signature(id, repo=repo).onset for id in (known.causes if known else ()))
            if not (onset := next(filter(None, onsets), None)):
                raise InputError(f"the history shows no onset for {test}; pass --good")
            good, bad = onset.before, bad or onset.latest
        return bisect(test, command, self.settings, good, bad or "HEAD", max_minutes)

    def _tracked(self, test: str, repo: str | None) -> TrackedTest | None:
        found = self.tests(test, repo=repo) if self._store.exists() else []
        return found[0] if len(found) == 1 else None

    def pull(
        self,
        provider: str,
        project: str,
        *,
        since: datetime | str | None = None,
        branch: str | None = None,
        workflow: str | None = None,
        run: int | None = None,
        sha: str | None = None,
        repo: str = "",
        every_run: bool = False,
        run_records: bool = False,
        output: str | Path | None = None,
        api_url: str | None = None,
        max_requests: int | None = None,
    ) -> Pulled:
        """Fetch a project's jobs from a CI provider into the store, or to the file `output`. Call it again to go on."""
        from failsig.pipeline.pulling import pull, start_of
        from failsig.providers import connect
        from failsig.providers.interface import Wanted

        wanted = Wanted(start_of(since, run or sha), branch, workflow, run, sha, repo, every_run, run_records)
        with connect(provider, project, self.settings, api_url, max_requests) as source:
            source.server.routine = self._routine()
            return pull(source, wanted, output, self.bookmarks, self.add)

    def publish(
        self,
        project: str,
        sha: str,
        *,
        provider: str = "github",
        model: str | Path | None = None,
        gate: bool = False,
        reruns: int = 0,
        dry_run: bool = False,
        wait_minutes: float = 0,
        api_url: str | None = None,
        max_requests: int = 200,
        on_scored: Callable[[Scores], None] | None = None,
        settings_file: str | Path | None = None,
    ) -> Published:
        """Score all of a commit's jobs, and post one comment, one commit status and up to `reruns` reruns.

        `on_scored` gets the verdicts before anything is written, so that they can be shown even if writing fails.
        """
        from failsig.pipeline.publishing import Policy, publish
        from failsig.providers import connect

        with (
            self._as_at_the_base(settings_file) as (triage, _),
            connect(provider, project, triage.settings, api_url, max_requests) as target,
        ):
            target.server.routine = self._routine(model)
            policy = Policy(gate, reruns, dry_run, wait_minutes)
            return publish(target, sha, partial(triage.score_jobs, model=model), policy, on_scored)

    def restore(
        self, project: str, *, provider: str = "github", model_only: bool = False, api_url: str | None = None
    ) -> bool:
        """Download the store, or just the model file, that the last nightly run in CI kept. False if there is none."""
        from failsig.pipeline.pulling import restore
        from failsig.providers import connect

        with connect(provider, project, self.settings, api_url) as source:
            return restore(source, self._store, model_only)

    def correct(
        self, text: str = "", *, comments: str | None = None, author: str | None = None, api_url: str | None = None
    ) -> Corrected:
        """Apply a correction such as `label ID FLAKY`, and those in a GitHub repository's PR comments; then train."""
        from failsig.pipeline.correcting import correct
        from failsig.providers import connect

        self._require_store()
        if comments is None:
            return correct(self, text, author or _user(), None)
        with connect("github", comments, self.settings, api_url) as source:
            source.server.routine = self._routine()
            return correct(self, text, author or _user(), source)

    def notify(
        self,
        project: str | None = None,
        *,
        tickets: bool = False,
        alerts: bool = False,
        dry_run: bool = False,
        provider: str | None = None,
        api_url: str | None = None,
        alert_url: str | None = None,
        alert_format: str | None = None,
    ) -> Notified:
        """Keep an issue for each costly signature, and post news to a webhook. Clusters first if need be.

        The project defaults to that of the CI job, and `alert_url` to `$FAILSIG_ALERT_URL`. What a server refused is
        in the result's `errors`.
        """
        from failsig.pipeline.notices.notifying import Audience, notify

        self._require_store()
        audience = Audience(tickets, alerts, dry_run, project, provider, api_url, alert_url, alert_format)
        with self._store.alone():
            return notify(self._store, self._clustered_snapshot(self._store), self.settings, audience)

    def extract(self, inputs: Inputs) -> list[Extracted]:
        """The failures of each log or test report, without verdicts. A file that cannot be read has an `error`."""
        from failsig.inputs.extracting import extract

        return extract(_paths(inputs), self.settings.patterns)

    @property
    def model_file(self) -> Path | None:
        """The store's, once it has been trained."""
        return self._model_path(None)

    def jobs_since_training(self, repo: str, name: str) -> list[Job]:
        """The newest runs of a job and its shards that the model file lacks, for `context`."""
        from failsig.store import jobs as stored_jobs
        from failsig.store.model_file.reading import Model

        revision = Model.open(self.model_file).meta.get("revision", 0) if self.model_file else 0
        with self._store.read() as db:
            return stored_jobs.jobs_since(db, revision, repo, parse_name(name).family)

    def needs_clustering(self) -> bool:
        """Whether some stored failures have no signature yet."""
        with self._store.read() as db:
            return has_unclustered(db)

    def model_time(self, model: str | Path | None = None) -> datetime | None:
        """When the model's newest job ended. Later jobs are worth passing as `context`."""
        from failsig.store.model_file.reading import Model

        path = self._model_path(model)
        return moment(Model.open(path).newest) if path else None

    def export(self) -> Iterator[dict[str, Any]]:
        """Every stored job as a record that `ingest` reads back, with its signatures and reviews."""
        from failsig.pipeline.transfer import export

        self._require_store()
        return export(self._store)

    def report(self, output: str | Path | None = None, *, repo: str | None = None) -> Path:
        """Write the HTML report and the Markdown digest into the store, and return the report's path.

        With `output`, write only that file: the digest if its name ends in `.md`. Clusters first if there are new
        failures.
        """
        from failsig.report.insights.loading import catalog_of
        from failsig.report.page import check_output, write_report

        self._require_store()
        path = None if output is None else Path(output)
        if path:
            check_output(path)
        with self._store.alone():
            write_report(catalog_of(self._store, self._clustered_snapshot(self._store), self.settings, repo), path)
        return path or self._store.report_path

    def pages(self, repo: str | None = None) -> LivePages:
        """The report as `failsig serve` shows it."""
        from failsig.report.page import LivePages

        return LivePages(self._catalogs.get(repo, self.serving))

    def signatures(
        self,
        search: str = "",
        *,
        trend: str | None = None,
        verdict: Verdict | str | None = None,
        job: str = "",
        days: float | None = None,
        recurring: bool = False,
        generic: bool = False,
        sort: str | None = None,
        owner: str = "",
        repo: str | None = None,
    ) -> list[Signature]:
        """The signatures of the stored jobs: best match first in a search, else most PRs first.

        `search` takes words, or an error or log as it was printed. `job` is part of a job's name. `days` keeps those
        seen in so many days up to the newest job's, with the figures of that period. `recurring` leaves out one-offs.
        Generic lines come last, and only in a search or with `generic`. `sort` is one of prs, minutes, failures, rate,
        flaky, last-seen and first-seen. `owner` is a name in CODEOWNERS, or `none`. In every list, `repo` defaults to
        that of the CI job, and an empty one stands for all.
        """
        from failsig.report.insights.search import select_signatures

        return select_signatures(
            self._catalog(repo), search, trend, verdict, job, days, recurring, generic, sort, owner
        )

    def signature(self, id: str, *, repo: str | None = None) -> SignatureDetail:
        """Everything about one signature, by any id that it ever had, or by one of its fingerprints."""
        from failsig.report.insights.details import detail_of

        return detail_of(self._catalog(repo), id)

    def tests(
        self,
        name: str = "",
        *,
        state: str | None = None,
        owner: str = "",
        days: float | None = None,
        quarantined: bool = False,
        repo: str | None = None,
    ) -> list[TrackedTest]:
        """The tests that have failed, the broken and the flaky ones first. `name` is a test's, or words of it."""
        from failsig.report.insights.search import select_tests

        # Other lists show what the store has if it lacks the job's repository. No test may be skipped for that.
        catalog = self._catalog(current_job().repo if quarantined and repo is None else repo)
        return select_tests(catalog, name, state, owner, days, quarantined)

    def trunk(self, *, repo: str | None = None) -> TrunkState:
        """Whether trunk is red, since which commit, and what was repaired lately."""
        return self._catalog(repo).trunk

    def quarantine(
        self,
        test: str,
        *,
        ticket: str | None = None,
        expires: date | str | None = None,
        note: str | None = None,
        author: str | None = None,
        repo: str | None = None,
        seen: datetime | None = None,
    ) -> Correction:
        """Keep a test in quarantine, whatever its state. `test` is its name, or the end of that. See also `label`."""
        said = {"ticket": ticket, "expires": expires, "note": note}
        return self._decide_on_test(CorrectionKind.QUARANTINE, test, repo, said, author, seen)

    def release(
        self,
        test: str,
        *,
        ticket: str | None = None,
        expires: date | str | None = None,
        note: str | None = None,
        author: str | None = None,
        repo: str | None = None,
        seen: datetime | None = None,
    ) -> Correction:
        """Keep a test out of quarantine, even while it is flaky."""
        said = {"ticket": ticket, "expires": expires, "note": note}
        return self._decide_on_test(CorrectionKind.RELEASE, test, repo, said, author, seen)

    def _decide_on_test(
        self,
        kind: CorrectionKind,
        test: str,
        repo: str | None,
        said: Mapping[str, Any],
        author: str | None,
        seen: datetime | None,
    ) -> Correction:
        from failsig.pipeline import review

        self._require_store()
        with self._store.write() as db:
            return review.decide_on_test(db, kind, test, repo, said, author or _user(), seen)

    def label(
        self,
        target: str | int,
        verdict: Verdict | str | None = None,
        *,
        expires: date | str | None = None,
        title: str | None = None,
        note: str | None = None,
        ticket: str | None = None,
        repo: str | None = None,
        author: str | None = None,
        seen: datetime | None = None,
    ) -> Correction:
        """Label a signature or a job, by its id. A signature's verdict overrides failsig's, until it expires.

        An empty text or expiry removes the old one. With `seen`, it is refused if someone has decided on the signature
        since that time.
        """
        from failsig.pipeline import review

        given = {
            "verdict": None if verdict is None else parse_verdict(verdict),
            "expires": expires and parse_day(expires),
            "title": title,
            "note": note,
            "ticket": ticket,
        }
        details = {key: str(value) for key, value in given.items() if value is not None}
        self._require_store()
        with self._store.write() as db:
            return review.label(db, str(target), repo, details, author or _user(), seen)

    def merge(self, into: str, *others: str, author: str | None = None) -> Correction:
        """Make these signatures one. The other ids still resolve."""
        from failsig.pipeline import review

        self._require_store()
        with self._store.write() as db:
            return review.merge(db, into, others, author or _user())

    def split(self, signature: str, *fingerprints: str, author: str | None = None) -> tuple[Correction, str]:
        """Move these fingerprints to a signature of their own, whose id is the second result."""
        from failsig.pipeline import review

        self._require_store()
        with self._store.write() as db:
            return review.split(db, signature, fingerprints, author or _user())

    def undo(self, number: int, *, author: str | None = None) -> Correction:
        from failsig.pipeline import review

        self._require_store()
        with self._store.write() as db:
            return review.undo(db, number, author or _user())

    def corrections(self) -> list[Correction]:
        """Oldest first, undone ones too."""
        self._require_store()
        with self._store.read() as db:
            return load_corrections(db)

    def prune(self, keep_days: float) -> int:
        """Drop the jobs that are this much older than their repository's newest, except reviewed ones."""
        from failsig.store import jobs as stored_jobs

        if not keep_days > 0:
            raise InputError(f"the days to keep must be above 0, not {keep_days}")
        self._require_store()
        with self._store.alone():
            with self._store.write() as db:
                dropped = stored_jobs.drop_jobs(db, keep_days * DAY, list(load_reviews(db).jobs))
            if dropped:
                self._store.shrink()
        return dropped

    @contextmanager
    def _as_at_the_base(self, settings_file: str | Path | None) -> Iterator[tuple[Triage, Job | None]]:
        """In the checkout of a pull request, which must not excuse itself. Also gives that job, with its files."""
        if not (job := current_job()).pr_number:
            yield self, None
            return
        from failsig.trials.change import find_change, settings_of_the_base

        change = find_change(job, self.settings.trunk_branches, None, on_trunk=False)
        with TemporaryDirectory() as folder:
            settings = settings_of_the_base(self.settings, Path(settings_file or SETTINGS_FILE), change, Path(folder))
            yield Triage(self.folder, settings, scheduler=self._scheduler), replace(job, changed_files=change.files)

    def _routine(self, model: str | Path | None = None) -> Callable[[Job], frozenset[int]]:
        """The lines that passing runs of a job print, by `model`, else the store. Threads may share it."""
        from failsig.store.model_file.reading import Model
        from failsig.store.passes import routine_of

        path = self._model_path(model)

        @cache
        def lines(repo: str, family: str) -> frozenset[int]:
            if path and (model or not self._store.exists()):
                return unpack(Model.open(path).routine(repo, family))
            with self._store.read() as db:
                return unpack(routine_of(db, repo, family))

        return lambda job: lines(job.repo, parse_name(job.name).family)

    def _read(
        self, inputs: Inputs, problems: Problems, input_format: str | None, defaults: JobDefaults | None, fetch: bool
    ) -> Iterator[Job]:
        if not (paths := _paths(inputs)):
            return iter(())
        patterns = self.settings.patterns
        jobs = read_jobs(
            paths, problems, input_format=input_format, defaults=defaults or JobDefaults(), patterns=patterns
        )
        if not fetch:
            return jobs
        from failsig.providers.logs import fetch_logs

        return fetch_logs(jobs, self.settings, problems, self._routine())

    def _clustered_snapshot(self, store: Store) -> Snapshot:
        from failsig.pipeline.cluster import cluster, needs_clustering
        from failsig.store.snapshot import take_snapshot

        with store.read() as db:
            behind = needs_clustering(db, self.settings)
        if behind:
            with on_cluster(self._scheduler):
                cluster(store, self.settings)
        return take_snapshot(store, self.settings)

    @cached_property
    def _catalogs(self) -> Catalogs:
        from failsig.report.insights.loading import Catalogs

        return Catalogs(self._store, self.settings)

    def _catalog(self, repo: str | None) -> Catalog:
        if not self.serving:
            self._require_store()
        catalog = self._catalogs.get(repo, self.serving)
        if catalog.unclustered and not self.serving:
            logger.warning("Some stored failures have no signature yet. `failsig cluster` gives them one.")
        return catalog

    def _model_path(self, model: str | Path | None) -> Path | None:
        if model is not None:
            return Path(model)
        return self._store.model_path if self._store.model_path.exists() else None

    def _require_store(self) -> None:
        if not self._store.exists():
            raise InputError(
                f"there is no store in {self.folder}. "
                "Pass --store, restore it, or start one with `failsig nightly INPUT`."
            )


def _paths(inputs: Inputs) -> list[str | Path]:
    return [inputs] if isinstance(inputs, str | Path) else list(inputs)


def _user() -> str:
    try:
        return os.environ.get("GITHUB_ACTOR") or getpass.getuser()
    except (KeyError, OSError):
        return "unknown"
