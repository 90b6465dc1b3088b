"""What every HTTP client here shares: proxies, errors, retries, the count of requests, and bounded downloads."""

import json
import threading
import time
import urllib.request
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import TypeVar

import httpx

from failsig.errors import FailsigError, InputError
from failsig.records import Job
from failsig.settings import Settings
from failsig.support.opening import MEGABYTE, unpacked, zip_members
from failsig.support.problems import Problems

T = TypeVar("T")
Routine = Callable[[Job], frozenset[int]]
"""The lines that passing runs of a job print."""

RETRY_SECONDS = (0.5, 2.0, 8.0)
TIMEOUT = httpx.Timeout(60.0, connect=10.0)
Prepare = Callable[[httpx.Request], None]
"""It sees each request, redirects included, and may refuse it or add credentials."""

MAX_SECONDS = 600.0

_MAX_REDIRECTS = 5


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
    waits_out_limits = True

    def __init__(self, settings: Settings, max_requests: int) -> None:
        self.settings, self.problems, self.client = settings, Problems(), new_client()
        self.limit, self.spent = max_requests, 0
        self.routine: Routine = no_routine
        self._lock = threading.Lock()

    def log(self, job: Job, read: Callable[[Iterator[str]], T]) -> T:
        """Hands `read` the job's log as it arrives. After a passing fault it starts again."""
        raise NotImplementedError

    def use_token(self, token: str) -> None:
        """In place of the one in the environment."""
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
    headers = {"User-Agent": "failsig", "Accept-Encoding": "gzip"}
    return httpx.Client(timeout=TIMEOUT, headers=headers, transport=_ProxyOfHost())


class _ProxyOfHost(httpx.BaseTransport):
    """Lets urllib read the proxy variables, since httpx raises on common values of NO_PROXY, such as `[::1]`."""

    def __init__(self) -> None:
        self._transports: dict[str | None, httpx.HTTPTransport] = {}

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url, proxies = request.url, urllib.request.getproxies()
        direct = any(map(urllib.request.proxy_bypass, (url.host, url.netloc.decode())))
        proxy = None if direct else proxies.get(url.scheme) or proxies.get("all")
        if proxy not in self._transports:
            try:
                address = f"http://{proxy}" if proxy and "://" not in proxy else proxy
                self._transports.setdefault(proxy, httpx.HTTPTransport(proxy=address))
            except (ValueError, httpx.InvalidURL):
                raise InputError(f"the proxy for {url.host} must be an http, https or socks5 address") from None
        return self._transports[proxy].handle_request(request)

    def close(self) -> None:
        for transport in self._transports.values():
            transport.close()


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


def download(
    client: httpx.Client,
    url: httpx.URL,
    read: Callable[[Iterator[bytes]], T],
    megabytes: float,
    prepare: Prepare | None = None,
) -> T:
    """One try."""
    for _ in range(_MAX_REDIRECTS + 1):
        with talking_to(url):
            request = client.build_request("GET", url)
            if prepare:
                prepare(request)
            response = client.send(request, stream=True)
        if response.status_code == httpx.codes.OK:
            return read_body(response, read, megabytes)
        response.close()
        if response.next_request is None:
            raise status_error(response.status_code, f"{url.host} answered {response.status_code}")
        url = response.next_request.url
    raise RemoteError(f"{url.host} redirects more than {_MAX_REDIRECTS} times")


def read_body(response: httpx.Response, read: Callable[[Iterator[bytes]], T], megabytes: float) -> T:
    with talking_to(response.url), closing(response):
        if (size := response.headers.get("content-length", "")).isdecimal():
            _check_size(int(size), megabytes)
        try:
            return read(_limited(unpacked(_limited(response.iter_raw(), megabytes)), megabytes))
        except InputError as error:
            raise RemoteError(str(error)) from None


def unzipping(read: Callable[[Mapping[str, Iterator[bytes]]], T]) -> Callable[[Iterator[bytes]], T]:
    def read_zip(chunks: Iterator[bytes]) -> T:
        with zip_members(chunks) as files:
            return read(files)

    return read_zip


def json_or_none(chunks: Iterator[bytes]) -> object:
    try:
        return json.loads(b"".join(chunks))
    except (ValueError, RecursionError):
        return None


def _limited(chunks: Iterable[bytes], megabytes: float) -> Iterator[bytes]:
    deadline, size = time.monotonic() + MAX_SECONDS, 0
    for chunk in chunks:
        _check_size(size := size + len(chunk), megabytes)
        if time.monotonic() > deadline:
            raise RemoteError(f"the download took more than {MAX_SECONDS:g} seconds")
        yield chunk


def _check_size(size: int, megabytes: float) -> None:
    if size > megabytes * MEGABYTE:
        raise RemoteError(f"it is larger than max_download_megabytes ({megabytes:g})")
