"""What failsig asks of a CI provider."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Protocol, Self

from failsig.errors import InputError
from failsig.providers.transport import Server
from failsig.records import Job, Link
from failsig.support.problems import Problems

Files = Mapping[str, Iterator[bytes]]

CORRECTION_WORD = "/failsig"
# Each costs a request.
COMMITS_TRACED = 20
# Providers keep logs for about this long, so what is older is not worth pulling a second time.
_BOOKMARKS_KEPT = timedelta(days=90)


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
    every_run: bool = False
    """Infer no passes, whatever it costs."""
    run_records: bool = False
    """Also the records that `failsig run` left as artifacts."""


class Batch(NamedTuple):
    """Jobs, and the bookmarks that say they need not be pulled again. The two are stored together or not at all."""

    jobs: Sequence[Job]
    bookmarks: dict[str, str]
    """An empty value drops its bookmark."""


class CommitRuns(Protocol):
    """All that CI ran on one commit, and the ways to answer it."""

    unfinished: list[Link]
    pull_requests: list[int]
    """The open PRs whose head it still is, or that it tries in a merge queue."""
    how_to_correct: str
    """Tells a reader of the comment how to make the correction `{}`."""

    def jobs_by_trigger(self) -> list[list[Job]]:
        """A push and a PR run jobs of the same names on different code, so neither is the other's rerun."""

    def not_tested(self) -> list[Link]:
        """What was skipped and must still run before a merge. It costs requests, so it is asked last."""

    def trunk(self, failed: Sequence[Job]) -> Iterator[Job]:
        """The jobs of trunk that bear on these, which the model may not have seen."""

    def other_failed_changes(self, failed: Sequence[Job], since: datetime) -> Iterator[list[Job]]:
        """The jobs of one recent failed run of each other branch, newest first, and read only when asked for."""

    def rerun(self, job_ids: Collection[int | str], budget: int, refusals: Problems) -> int:
        """Returns how many started. Each job is rerun once, and `budget` jobs on this commit, by failsig or anyone."""

    def set_status(self, state: str, description: str) -> None:
        """`state` is pending, success or failure."""

    def put_comment(self, pull_request: int, markdown: str, *, create: bool) -> None:
        """Without `create`, a PR that has no comment yet gets none."""


class Issue(NamedTuple):
    number: int
    url: str
    title: str
    body: str
    open: bool
    closed_at: datetime | None
    labels: tuple[str, ...]


class MergedChange(NamedTuple):
    number: int
    title: str
    url: str


class Tracker(Protocol):
    """A project's issues. What creates something is never repeated, since a lost answer may hide a success."""

    def issues(self, label: str) -> list[Issue]:
        """All of them, open and closed."""

    def open_issue(self, title: str, body: str, labels: Sequence[str]) -> Issue: ...

    def edit_issue(self, number: int, *, body: str | None = None, open: bool | None = None) -> None: ...

    def comment_on_issue(self, number: int, text: str) -> None: ...

    def pull_requests_between(self, good_sha: str, bad_sha: str) -> list[MergedChange]:
        """Those of the newest `COMMITS_TRACED` commits after `good_sha` and up to `bad_sha`, oldest first."""


class CorrectionRequest(NamedTuple):
    """A comment on a PR, by someone who may write to the repository."""

    bookmark: str
    time: datetime
    author: str
    text: str
    sha: str
    """The PR's head."""
    reply: Callable[[str], None]


class Provider:
    """One project on one CI service. Only `history` is required."""

    server: Server
    options: tuple[str, ...]
    """The fields of `Wanted` that it takes, beside `since`."""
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

    def completed(self, job: Job) -> Job:
        """A job that a webhook told of, with all that a pull would know. Only its ids are taken from it."""
        raise self._cannot("complete a webhook's job from")

    def commit(self, sha: str, *, to_write: bool) -> CommitRuns:
        raise self._cannot("publish to")

    def tracker(self, *, to_write: bool) -> Tracker:
        raise self._cannot("keep issues on")

    def last_night(self, model_only: bool, keep: Callable[[Files], None]) -> bool:
        """Hands `keep` the files that the last nightly run on trunk itself kept. False if there is none."""
        raise self._cannot("restore a store from")

    def correction_requests(self, bookmarks: Mapping[str, str]) -> Iterator[CorrectionRequest]:
        raise self._cannot("read corrections from")

    def _cannot(self, action: str) -> InputError:
        return InputError(f"failsig cannot {action} {self.server.service}")


def dated(value: object, moment: datetime) -> str:
    """A bookmark that expires, so that a pruned store stops growing. A pull's `since` is compared with `moment`."""
    return f"{value}@{moment.astimezone(UTC).date()}"


def value_of(bookmark: str | None) -> str:
    return (bookmark or "").rpartition("@")[0] or bookmark or ""


def expired(bookmarks: Mapping[str, str], since: datetime | None) -> dict[str, str]:
    """The entries that drop them. None that a pull as far back as `since` would miss."""
    now = datetime.now(UTC)
    oldest = str(min(now - _BOOKMARKS_KEPT, since or now).astimezone(UTC).date())
    days = {key: bookmark.partition("@")[2] for key, bookmark in bookmarks.items()}
    return {key: "" for key, day in days.items() if day and day < oldest}
