"""Reads a download as it arrives, within limits of size and time. Nothing of it is kept."""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from typing import TypeVar

import httpx

from failsig.errors import InputError
from failsig.providers.transport import RemoteError, status_error, talking_to
from failsig.support.opening import MEGABYTE, unpacked, zip_members

T = TypeVar("T")
Prepare = Callable[[httpx.Request], None]
"""It sees each request, redirects included, and may refuse it or add credentials."""

MAX_SECONDS = 600.0

_MAX_REDIRECTS = 5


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
