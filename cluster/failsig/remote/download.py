"""Downloads one log within limits of size and time, and picks its failures. The log itself is not kept."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

import httpx

from failsig.errors import InputError
from failsig.logs import pick_failures
from failsig.records import Failure
from failsig.remote.transport import RemoteError, status_error, talking_to
from failsig.settings import Settings
from failsig.support.opening import MEGABYTE, decoded, unpacked

MAX_SECONDS = 600.0

_MAX_REDIRECTS = 5


def download_failures(
    client: httpx.Client, url: httpx.URL, settings: Settings, prepare: Callable[[httpx.Request], None] | None = None
) -> tuple[Failure, ...]:
    """One try. `prepare` sees each request, redirects included, and may refuse it or add credentials."""
    megabytes = settings.max_download_megabytes
    with talking_to(url), closing(open_following(client, url, prepare)) as response:
        if (size := response.headers.get("content-length", "")).isdecimal():
            _check_size(int(size), megabytes)
        content = _limited(unpacked(_limited(response.iter_raw(), megabytes)), megabytes)
        try:
            return pick_failures(decoded(content), settings.patterns)
        except InputError as error:
            raise RemoteError(str(error)) from None


def open_following(
    client: httpx.Client, url: httpx.URL, prepare: Callable[[httpx.Request], None] | None
) -> httpx.Response:
    """The successful answer at the end of any redirects, with its body unread. The caller closes it."""
    for _ in range(_MAX_REDIRECTS + 1):
        request = client.build_request("GET", url)
        if prepare:
            prepare(request)
        response = client.send(request, stream=True)
        if response.status_code == httpx.codes.OK:
            return response
        response.close()
        if response.next_request is None:
            raise status_error(response.status_code, f"{url.host} answered {response.status_code}")
        url = response.next_request.url
    raise RemoteError(f"{url.host} redirects more than {_MAX_REDIRECTS} times")


def read_json(response: httpx.Response, settings: Settings) -> object:
    """None if it is not JSON. A test report can be as large as a log, and has the same limit."""
    try:
        return json.loads(b"".join(_limited(response.iter_bytes(), settings.max_download_megabytes)))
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
