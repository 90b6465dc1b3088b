"""Jenkins: walks a folder or job, and reads the finished builds that are new since the last pull."""

import itertools
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import partial

from failsig.errors import InputError
from failsig.inputs.values import objects_in
from failsig.providers.interface import Batch, Provider, Wanted, dated
from failsig.providers.jenkins.api import Jenkins, child_path, item_path
from failsig.providers.jenkins.builds import BUILD_TREE, Build, BuildReader, Project, started_at, with_passes_of
from failsig.providers.job_logs import PassingLogs
from failsig.providers.transport import RemoteError
from failsig.settings import Settings

_PAGE_SIZE = 50
_BUILD_PATH = re.compile(r"((?:job/[^/]+/)+)(?!job/)[^/]+/")
_LAST_JOB = re.compile(r"job/[^/]+/$")


class JenkinsProvider(Provider):
    server: Jenkins
    options = ("repo",)

    def __init__(self, project: str, settings: Settings, api_url: str | None, max_requests: int | None) -> None:
        self.server = Jenkins(project, settings, max_requests or 10_000)
        self.bookmark_prefix = f"jenkins/{self.server.root}"

    def is_one_change(self, wanted: Wanted) -> bool:
        return bool(_BUILD_PATH.fullmatch(item_path(self.server.start)))

    def history(self, wanted: Wanted, bookmarks: Mapping[str, str]) -> Iterator[Batch]:
        """One batch for each build, newest first within each job."""
        reader = BuildReader(self.server, wanted.repo)
        passing_logs = PassingLogs(self.server, self.bookmark_prefix, bookmarks, partial(with_passes_of, self.server))
        for project, build in _builds(self.server, wanted.since):
            bookmark = f"{self.bookmark_prefix}{project.path}{build.get('number')}"
            if build.get("result") and not build.get("building") and bookmark not in bookmarks:
                jobs, settled = reader.read(project, build)
                began = started_at(build) or datetime.now(UTC)
                batch = Batch(jobs, {bookmark: dated(build["result"], began)} if settled else {})
                yield batch if self.is_one_change(wanted) else passing_logs.added_to(batch)


def _builds(jenkins: Jenkins, since: datetime | None) -> Iterator[tuple[Project, Build]]:
    path = item_path(jenkins.start)
    if in_job := _BUILD_PATH.fullmatch(path):
        build = jenkins.get(path, BUILD_TREE)
        if build.get("building") or not build.get("result"):
            raise InputError(f"{jenkins.url(path)} is not a finished build; inside a build, score its log instead")
        yield Project(in_job[1], _is_branch(jenkins, in_job[1])), build
    else:
        yield from _walk(jenkins, jenkins.start, _is_branch(jenkins, path), since)


def _is_branch(jenkins: Jenkins, path: str) -> bool:
    parent = _LAST_JOB.sub("", path)
    return bool(parent) and _is_multibranch(jenkins.get(parent, "name"))


def _is_multibranch(item: Mapping[str, object]) -> bool:
    return "MultiBranch" in str(item.get("_class"))


def _walk(jenkins: Jenkins, path: str, is_branch: bool, since: datetime | None) -> Iterator[tuple[Project, Build]]:
    for start in itertools.count(0, _PAGE_SIZE):
        # `builds` stops at 100.
        item = jenkins.get(path, f"jobs[name],allBuilds[{BUILD_TREE}]{{{start},{start + _PAGE_SIZE}}}")
        for child in objects_in(item.get("jobs")):
            try:
                yield from _walk(jenkins, child_path(item_path(path), child["name"]), _is_multibranch(item), since)
            except RemoteError as error:
                # A merged PR's job can vanish between the listing and now.
                if error.status != 404:
                    raise
        builds = objects_in(item.get("allBuilds"))
        recent = [build for build in builds if not since or (started_at(build) or since) >= since]
        yield from ((Project(item_path(path), is_branch), build) for build in recent)
        if len(recent) < _PAGE_SIZE:
            return
