"""JSON Lines and JSON documents: tells by its keys what a value is, and takes the jobs out of it."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import lru_cache
from typing import Any

from failsig.errors import InputError
from failsig.inputs.formats import drci
from failsig.inputs.formats.github import job_from_gh, job_from_github, run_essentials
from failsig.inputs.formats.gitlab import job_from_gitlab
from failsig.inputs.formats.json_scanner import Fault, Found, Scanner, WholeLines
from failsig.inputs.formats.native import attribute_for, job_from_record, says_how_it_went
from failsig.inputs.reading import NoJobs, Reading
from failsig.inputs.sources import Source, text_of_records
from failsig.inputs.values import bare_key, nested, objects_in
from failsig.records import Job
from failsig.support.plurals import counted
from failsig.support.problems import MAX_MESSAGES

# "data" is ClickHouse's FORMAT JSON, and "results" is Rockset's.
_LIST_KEYS = ("jobs", "checkruns", "workflowruns", "data", "results")
_WEBHOOK_KEYS = ("workflow_job", "workflow_run", "check_run")
_DEEPEST_WRAPPING = 4


def read_json(source: Source, reading: Reading) -> Iterator[Job]:
    unpacker, scanner = Unpacker(source, reading), Scanner(text_of_records(source))
    in_buckets: list[Found] = []
    for item in scanner:
        if isinstance(item, WholeLines):
            yield from unpacker.jobs_in_lines(item.values, item.line)
        elif isinstance(item, Fault):
            unpacker.fault(item.cause, item.line)
        elif item.bucket:
            # Whose verdicts these are shows only once every bucket has been seen.
            in_buckets.append(item)
        elif item.salvaged:
            yield from unpacker.jobs_in_remains(item.value, item.line, in_list=item.in_list)
        else:
            yield from unpacker.jobs_in_lines([item.value], item.line)
    for item in in_buckets:
        yield from unpacker.jobs_in({name: [] for name in scanner.buckets} | {item.bucket: [item.value]}, item.line)
    reading.well_formed |= source.head.lstrip().startswith("[") and not unpacker.strays
    if cuts := [end for end, cut in (("start", scanner.cut_at_start), ("end", scanner.cut_at_end)) if cut]:
        reading.lost(f"{source.name}: cut off at its {' and '.join(cuts)}; kept {counted(unpacker.kept, 'whole job')}")
    if unpacker.strays and not unpacker.about_jobs and not source.named:
        raise NoJobs(f"holds no jobs (line {unpacker.strays[0].removeprefix(f'{source.name}:')})")
    for message in unpacker.strays:
        reading.lost(message)


class Shape(Enum):
    RECORD = auto()
    GITHUB_JOB = auto()
    GITHUB_RUN = auto()
    CHECK_RUN = auto()
    WEBHOOK = auto()
    GH_JOB = auto()
    GITLAB_JOB = auto()
    FAILSIG_JOB = auto()
    OTHER = auto()


_SHAPES = (
    (Shape.GITHUB_RUN, {"id", "workflow_id", "run_number", "event"}),
    (Shape.GITHUB_JOB, {"id", "run_id", "run_url"}),
    (Shape.GITHUB_JOB, {"id", "run_id", "steps"}),
    (Shape.GITHUB_JOB, {"id", "run_id", "status", "workflow_name"}),
    (Shape.CHECK_RUN, {"id", "output", "head_sha", "status"}),
    (Shape.GH_JOB, {"databaseId", "name", "completedAt"}),
    (Shape.GH_JOB, {"databaseId", "name", "steps"}),
    (Shape.GITLAB_JOB, {"id", "status", "stage"}),
    (Shape.GITLAB_JOB, {"id", "status", "pipeline"}),
    (Shape.GITLAB_JOB, {"id", "status", "failure_reason"}),
    (Shape.FAILSIG_JOB, {"id", "verdict", "p_flaky"}),
)


@lru_cache(maxsize=512)
def _shape(keys: tuple[str, ...]) -> Shape:
    present = set(keys)
    attributes = {attribute_for(key) for key in keys} - {None}
    # A service's object that a user has given a log or a label is a record: only that reader knows these fields.
    if not attributes & {"failure_lines", "log_tail", "log_path", "label"}:
        for shape, required in _SHAPES:
            if required <= present and not (shape is Shape.GITLAB_JOB and "conclusion" in present):
                return shape
    if present.intersection(_WEBHOOK_KEYS) and "id" not in present:
        return Shape.WEBHOOK
    if "jobs" in present or "databaseId" in present:
        return Shape.OTHER
    return Shape.RECORD if len(attributes) > 1 and attributes & {"id", "name", "job_name"} else Shape.OTHER


class Unpacker:
    """Takes the jobs out of the values of one file, and reports the values that are none."""

    def __init__(self, source: Source, reading: Reading) -> None:
        self.kept = 0
        self.about_jobs = self._said_outcome_unknown = False
        self.strays: list[str] = []
        """Messages about values that are nothing like a job. They count unless the whole file is a side file."""
        self._name, self._folder, self._reading = source.name, source.folder, reading
        self._repo = reading.defaults.repo or ""

    def fault(self, cause: str, line: int) -> None:
        self._reading.lost(f"{self._name}:{line}: {cause}")

    def jobs_in_lines(self, values: Sequence[dict[str, Any]], first_line: int) -> list[Job]:
        """Nearly all of a large file is records, which are spared the search for wrapped jobs."""
        jobs: list[Job] = []
        keys: tuple[str, ...] = ()
        is_record = False
        for line, value in enumerate(values, first_line):
            if (own_keys := tuple(value)) != keys:
                keys, is_record = own_keys, _shape(own_keys) is Shape.RECORD
            if not is_record:
                jobs += self.jobs_in(value, line)
                continue
            self.about_jobs = True
            try:
                job = job_from_record(value, self._folder, repo=self._repo)
            except InputError as error:
                self.fault(str(error), line)
            else:
                jobs.append(job if job.conclusion else self._doubted(job, value))
                self.kept += 1
        return jobs

    def jobs_in(self, value: object, line: int) -> Sequence[Job]:
        jobs = list(self._unpack(value, f"{self._name}:{line}", 0))
        self.kept += len(jobs)
        return [replace(job, repo=self._repo) if self._repo and not job.repo else job for job in jobs]

    def jobs_in_remains(self, value: dict[str, Any], line: int, *, in_list: bool) -> Sequence[Job]:
        """A job's own parts, such as its steps and its user, have names and ids too."""
        shape = _shape(tuple(value))
        if shape is Shape.RECORD:
            whole = in_list and any(attribute_for(key) == "id" for key in value)
        else:
            whole = shape is not Shape.OTHER or drci.is_answer(value)
        return self.jobs_in(value, line) if whole else ()

    def _unpack(self, value: object, place: str, depth: int) -> Iterator[Job]:
        if isinstance(value, list) and depth < _DEEPEST_WRAPPING:
            self._reading.well_formed |= not value
            for number, item in enumerate(value, 1):
                yield from self._unpack(item, f"{place}, item {number}", depth + 1)
        elif not isinstance(value, dict) or depth > _DEEPEST_WRAPPING:
            self._stray(value, place)
        elif (shape := _shape(tuple(value))) is Shape.OTHER:
            yield from self._unpack_wrapper(value, place, depth)
        elif shape is Shape.WEBHOOK:
            inner = next(value[key] for key in _WEBHOOK_KEYS if key in value)
            if isinstance(inner, dict) and (workflow := nested(value, "workflow", "name")):
                inner = inner | {"workflow_name": workflow}
            yield from self._unpack(inner, place, depth + 1)
        else:
            yield from self._reported(place, self._convert, shape, value)

    def _unpack_wrapper(self, value: dict[str, Any], place: str, depth: int) -> Iterator[Job]:
        key = next((key for key in value if bare_key(key) in _LIST_KEYS and isinstance(value[key], list)), None)
        if key is not None:
            yield from self._unpack_list(value, value[key], place, depth)
        elif "total_count" in value and "workflows" in value:
            self.about_jobs = True
            self._reading.workflows |= {
                str(item.get("id")): item.get("name") for item in objects_in(value["workflows"])
            }
        elif drci.is_answer(value) or drci.is_keyed_by_pr(value):
            self._reading.well_formed = self.about_jobs = True
            for entry in drci.entries(value):
                yield from self._reported(f"{place}, {entry.place}", self._from_bucket, entry)
        else:
            self._stray(value, place)

    def _unpack_list(self, wrapper: dict[str, Any], items: list[Any], place: str, depth: int) -> Iterator[Job]:
        self._reading.well_formed |= not items
        self._reading.pages.add(self._name, wrapper)
        if "failsig" in wrapper and wrapper.get("complete") is False:
            self._reading.lost(f"{place}: these verdicts were given on incomplete input")
        for number, item in enumerate(items, 1):
            if isinstance(item, dict) and _shape(tuple(item)) is Shape.GH_JOB:
                yield from self._reported(f"{place}, item {number}", lambda job: [job_from_gh(job, wrapper)], item)
            else:
                yield from self._unpack(item, f"{place}, item {number}", depth + 1)

    def _reported(self, place: str, convert: Callable[..., list[Job]], *arguments: object) -> list[Job]:
        self.about_jobs = True
        try:
            return convert(*arguments)
        except InputError as error:
            self._reading.lost(f"{place}: {error}")
            return []

    def _from_bucket(self, entry: drci.BucketEntry) -> list[Job]:
        return [drci.job_from_entry(entry, self._folder)]

    def _convert(self, shape: Shape, value: dict[str, Any]) -> list[Job]:
        match shape:
            case Shape.GITHUB_RUN:
                self._reading.runs[str(value["id"])] = run_essentials(value)
                return []
            case Shape.GITLAB_JOB:
                job = job_from_gitlab(value)
                self._reading.gitlab_jobs.append(replace(job, repo=job.repo or self._repo))
                self.kept += 1
                return []
            case Shape.GITHUB_JOB:
                return [job_from_github(value, self._reading.run_of(value))]
            case Shape.CHECK_RUN:
                return self._from_check_run(value)
            case Shape.GH_JOB:
                return [job_from_gh(value, {})]
            case Shape.FAILSIG_JOB:
                return [drci.job_from_verdict(value)]
        return [self._doubted(job_from_record(value, self._folder), value)]

    def _doubted(self, job: Job, record: dict[str, Any]) -> Job:
        if not (job.conclusion or job.failed or self._said_outcome_unknown or says_how_it_went(record)):
            self._said_outcome_unknown = True
            self._reading.lost(f"{self._name}: nothing tells whether job {job.id} failed; give it a conclusion")
        return job

    def _from_check_run(self, check_run: dict[str, Any]) -> list[Job]:
        from failsig.inputs.formats.jenkins_jobs import jobs_in_check
        from failsig.inputs.formats.jenkins_text import is_check

        run = {"pull_requests": objects_in(check_run.get("pull_requests")), "head_sha": check_run["head_sha"]}
        run["head_branch"] = nested(check_run, "check_suite", "head_branch")
        whole = job_from_github(check_run, run)
        text = "\n\n".join(str(nested(check_run, "output", key) or "") for key in ("summary", "text"))
        if not is_check(text):
            return [whole]
        stages = jobs_in_check(text, self._name, self._folder, self._reading, whole)
        # An aborted build fails without a failed stage.
        return stages if not whole.failed or any(stage.failed for stage in stages) else [*stages, whole]

    def _stray(self, value: object, place: str) -> None:
        if len(self.strays) <= MAX_MESSAGES:
            self.strays.append(f"{place}: {_why_no_job(value)}")


def _why_no_job(value: object) -> str:
    if not isinstance(value, Mapping):
        return f"a job must be an object with id and name, not {reprlib.repr(value)}"
    if "databaseId" in value or "headSha" in value:
        return "a run without its jobs; add jobs to the fields of `gh run view --json`"
    if "_class" in value:
        return "an answer of Jenkins's API; use `failsig pull jenkins` for those"
    if len(value) <= 4 and isinstance(said := value.get("error") or value.get("message"), str):
        return f"an error message in place of jobs: {said[:200]!r}"
    attributes = {attribute_for(key) for key in value}
    missing = " and ".join(name for name in ("id", "name") if name not in attributes)
    verb = "are" if " " in missing else "is"
    return f"{missing or 'a list of jobs'} {verb} missing; the keys are {reprlib.repr(list(value))}"
