"""What failsig asks of a CI provider."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Protocol, Self

from failsig.errors import InputError
from failsig.records import Job, Link
from failsig.remote.transport import Server
from failsig.support.problems import Problems

STATUS_NAME = "failsig"


@dataclass(frozen=True)
class Wanted:
    """Which jobs to pull."""

    since: datetime | None = None
    branch: str | None = None
    workflow: str | None = None
    run: int | None = None
    sha: str | None = None
    repo: str = ""
    """The name to store them under, where the provider knows none."""


class Batch(NamedTuple):
    """Jobs, and the bookmarks that say they need not be pulled again. The two are stored together or not at all."""

    jobs: Sequence[Job]
    bookmarks: dict[str, str]


class CommitRuns(Protocol):
    """All that CI ran on one commit, and the ways to answer it."""

    jobs_by_trigger: list[list[Job]]
    """A push and a PR run jobs of the same names on different code, so neither is the other's rerun."""
    unfinished: list[Link]
    pull_requests: list[int]
    """The open PRs whose head it still is."""

    def trunk(self, model_time: datetime | None) -> list[Job]: ...
    def rerun(self, job_ids: Collection[int | str], budget: int, refusals: Problems) -> int: ...
    def set_status(self, state: str, description: str) -> None: ...
    def put_comment(self, pull_request: int, markdown: str, *, create: bool) -> None: ...


class Provider:
    """One project on one CI service."""

    server: Server
    bookmark_prefix: str

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.server.client.close()

    def history(self, wanted: Wanted, bookmarks: Mapping[str, str]) -> Iterator[Batch]:
        """The jobs that the bookmarks do not cover, with the failures in their logs."""
        raise NotImplementedError

    def is_one_change(self, wanted: Wanted) -> bool:
        return bool(wanted.run or wanted.sha)

    def commit(self, sha: str, *, to_write: bool) -> CommitRuns:
        raise InputError("failsig cannot publish to this provider; score the log inside the build instead")
