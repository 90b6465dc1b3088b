"""What every HTTP client here shares: timeouts, the kinds of failure, retries, and the count of requests."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import httpx

from failsig.errors import FailsigError, InputError
from failsig.records import Job
from failsig.settings import Settings
from failsig.support.problems import Problems

T = TypeVar("T")
Routine = Callable[[Job], frozenset[int]]
"""The lines that passing runs of a job print."""

RETRY_SECONDS = (0.5, 2.0, 8.0)
TIMEOUT = httpx.Timeout(60.0, connect=10.0)


class RemoteError(FailsigError):
    """A server did not give what was asked for. `status` is None where no answer came."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class TransientError(RemoteError):
    """The same request may succeed later."""


class BudgetSpentError(FailsigError):
    pass


class Server:
    """One command's dealings with a CI service. It counts requests against `--max-requests`."""

    service: str
    has_token: bool

    def __init__(self, settings: Settings, max_requests: int) -> None:
        self.settings, self.problems, self.client = settings, Problems(), new_client()
        self.limit, self.spent = max_requests, 0
        self.routine: Routine = no_routine
        self._lock = threading.Lock()

    def log(self, job: Job, read: Callable[[Iterator[str]], T]) -> T:
        """Hands `read` the job's log as it arrives. After a passing fault it starts again."""
        raise NotImplementedError

    def require(self, requests: int) -> None:
        """Stop before starting work that could not be finished."""
        if self.spent + requests > self.limit:
            raise BudgetSpentError(f"this needs more than {self.limit:,} requests; raise --max-requests")

    def spend(self) -> None:
        with self._lock:
            self.require(1)
            self.spent += 1


def no_routine(job: Job) -> frozenset[int]:
    return frozenset()


def new_client() -> httpx.Client:
    """It follows no redirect and holds no credentials: each caller decides where those may go."""
    return httpx.Client(timeout=TIMEOUT, headers={"User-Agent": "failsig", "Accept-Encoding": "gzip"})


def retried(action: Callable[[], T]) -> T:
    for seconds in RETRY_SECONDS:
        try:
            return action()
        except TransientError:
            time.sleep(seconds)
    return action()


@contextmanager
def talking_to(url: httpx.URL) -> Iterator[None]:
    """Errors name the host alone, because the rest of an address can be a signed secret."""
    try:
        yield
    except (httpx.InvalidURL, UnicodeError):
        raise RemoteError(f"{url.host} cannot be reached, or redirects to an address that is not valid") from None
    except httpx.ConnectError as error:
        raise TransientError(f"cannot connect to {url.host}: {error}") from None
    except httpx.HTTPError as error:
        raise TransientError(f"no whole answer from {url.host} ({type(error).__name__})") from None


def status_error(status: int, message: str) -> RemoteError:
    kind = TransientError if status in (408, 429) or status >= 500 else RemoteError
    return kind(message, status)


def web_address(text: str) -> httpx.URL | None:
    try:
        url = httpx.URL(text)
        return url if url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16 else None
    except (httpx.InvalidURL, UnicodeError):
        return None


def server_address(text: str, what: str) -> httpx.URL:
    """An address that the user gave, ending in a slash so that paths can be joined to it."""
    url = web_address(text)
    if url is None:
        raise InputError(f"{what} must be an http or https address")
    if url.userinfo:
        raise InputError(f"{what} must not hold a user or a token: they are read from the environment")
    return url.copy_with(raw_path=url.raw_path.partition(b"?")[0].rstrip(b"/") + b"/", fragment=None)


def same_origin(one: httpx.URL, other: httpx.URL) -> bool:
    return (one.scheme, one.host, one.port) == (other.scheme, other.host, other.port)
