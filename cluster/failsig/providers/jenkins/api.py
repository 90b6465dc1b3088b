"""A client for one Jenkins server."""

import os
import re
from base64 import b64encode
from collections.abc import Callable, Iterator
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from failsig.errors import InputError
from failsig.providers.transport import (
    RemoteError,
    Server,
    download,
    json_or_none,
    retried,
    same_origin,
    server_address,
)
from failsig.records import Job
from failsig.settings import Settings
from failsig.support.opening import decoded

T = TypeVar("T")

_ITEM_PATH = re.compile(r"(?:^|/)((?:job|view)/.*)")
_VIEWS = re.compile(r"(?<![^/])(?:(job/[^/]+/)|view/[^/]+/)")
_LOGIN_HINT = "check the address, JENKINS_USER and JENKINS_API_TOKEN"


class Jenkins(Server):
    """Paths are relative to the server's root, percent-encoded, and end in a slash: `job/app/job/main/7/`."""

    service = "Jenkins"

    def __init__(self, address: str, settings: Settings, max_requests: int) -> None:
        url = server_address(address, "the Jenkins address")
        raw_path = url.raw_path.decode()
        in_server = _ITEM_PATH.search(raw_path)
        self.root = url.copy_with(raw_path=raw_path[: in_server.start(1)].encode()) if in_server else url
        self.start = in_server[1] if in_server else ""
        user, token = (os.environ.get(name, "").strip() for name in ("JENKINS_USER", "JENKINS_API_TOKEN"))
        if bool(user) != bool(token):
            raise InputError("set both JENKINS_USER and JENKINS_API_TOKEN, or neither")
        self._authorization = f"Basic {b64encode(os.fsencode(f'{user}:{token}')).decode()}" if user else None
        self.has_token = bool(token)
        super().__init__(settings, max_requests)

    def url(self, path: str) -> httpx.URL:
        return self.root.join(path)

    def get(self, path: str, tree: str) -> dict[str, Any]:
        url = self.url(f"{path}api/json").copy_with(params={"tree": tree})
        try:
            answer = self._download(url, json_or_none)
        except RemoteError as error:
            # Jenkins answers 404 for what the user may not see.
            hint = f"; {_LOGIN_HINT}" if error.status in (401, 403, 404) else ""
            raise type(error)(f"cannot read {self.url(path)}: {error}{hint}", error.status) from None
        if not isinstance(answer, dict):
            raise RemoteError(f"{self.url(path)} does not answer as Jenkins does; {_LOGIN_HINT}")
        return answer

    def log(self, job: Job, read: Callable[[Iterator[str]], T]) -> T:
        return self._download(self.url(f"{item_path(job.html_url)}consoleText"), lambda chunks: read(decoded(chunks)))

    def _download(self, url: httpx.URL, read: Callable[[Iterator[bytes]], T]) -> T:
        """A test report can be as large as a log, and has the same limit."""
        return retried(lambda: download(self.client, url, read, self.settings.max_download_megabytes, self._prepare))

    def _prepare(self, request: httpx.Request) -> None:
        self.spend()
        if self._authorization and same_origin(request.url, self.root):
            request.headers["Authorization"] = self._authorization


def item_path(address: str) -> str:
    """The one path of a job or build. Jenkins's own idea of its address is often not the one that reaches it."""
    match = _ITEM_PATH.search(address)
    return _VIEWS.sub(lambda part: part[1] or "", f"{match[1].rstrip('/')}/") if match else ""


def child_path(folder: str, name: str) -> str:
    return f"{folder}job/{quote(name, safe='')}/"
