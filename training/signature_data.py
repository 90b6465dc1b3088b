"""The public data sets as failsig sees them: causes, with what is known of which belong together."""

from __future__ import annotations

import json
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from failsig import Job, Settings, Triage
from failsig.inputs import read_jobs
from failsig.signatures.members import Member, examples_of
from failsig.signatures.words import Wording, wording_of
from failsig.store import Store
from failsig.store.fingerprints import load_members, recurring_causes
from failsig.store.summaries import load_recent
from failsig.support.problems import Problems


class Answer(NamedTuple):
    """One job's project, its true cause, and the cause that failsig gives its first failure."""

    project: str
    truth: str
    cause: str


class DataSet(NamedTuple):
    name: str
    examples: Sequence[Member]
    wordings: Sequence[Wording]
    recurring: set[str]
    answers: Sequence[Answer]


def failed_jobs(folder: Path) -> list[Job]:
    return [job for job in read_jobs([next(folder.glob("jobs.jsonl*"))], Problems()) if job.failed]


def truth_of(folder: Path, jobs: Sequence[Job]) -> dict[str, tuple[str, str]]:
    """The project and the true cause of each job that has one."""
    if (folder / "causes.json").exists():
        causes = json.loads((folder / "causes.json").read_text())["truth"]
        return {str(job.id): (job.repo, causes[str(job.id)]) for job in jobs if str(job.id) in causes}
    if not (folder / "groups.json").exists():
        return {}
    saved = json.loads((folder / "groups.json").read_text())
    groups = {str(job.id): (job.repo, saved[str(job.id)]) for job in jobs if str(job.id) in saved}
    # A project with one cause cannot show a wrong merge.
    causes_in = Counter(project for project, _ in set(groups.values()))
    return {key: group for key, group in groups.items() if causes_in[group[0]] > 1}


def history(data: Path, name: str) -> DataSet:
    jobs = failed_jobs(data / "history" / name)
    return data_set(name, jobs, truth_of(data / "history" / name, jobs))


def data_set(name: str, jobs: Sequence[Job], truth: Mapping[str, tuple[str, str]]) -> DataSet:
    with tempfile.TemporaryDirectory() as folder:
        Triage(folder, Settings()).add(jobs)
        with Store(Path(folder)).read() as db:
            examples = examples_of(member for member in load_members(db) if not member.generic)
            recurring = recurring_causes(db, [example.cause for example in examples])
            first = {run.id: run.failures[0].cause if run.failures else run.id for run in load_recent(db, (), 0)}
    wordings = [wording_of(example, example.tail_summary) for example in examples]
    return DataSet(name, examples, wordings, recurring, [Answer(*truth[key], first[key]) for key in truth])
