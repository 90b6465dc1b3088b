"""A client for one project of a JSON API such as GitHub's or GitLab's: the token, paging, retries and rate limits."""

import logging
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from email.utils import mktime_tz, parsedate_tz
from typing import Any, TypeVar

import httpx

from failsig.errors import InputError
from failsig.providers.transport import (
    RemoteError,
    Server,
    download,
    read_body,
    retried,
    same_origin,
    server_address,
    status_error,
    talking_to,
    web_address,
)
from failsig.settings import Settings

Json = dict[str, Any]
T = TypeVar("T")

PAGE_SIZE = 100

_MOVED = (301, 307, 308)
_MAX_TRIES = 6
_SECONDARY_WAIT = 60
_LONGEST_WAIT = 3700

logger = logging.getLogger("failsig")
MARKER = "<!-- failsig -->"


class RestServer(Server):
    """Paths are relative to the project, or to the API if they start with a slash."""

    token_variables: tuple[str, ...]
    api_path = "/"
    """How the address of a self-hosted server's API ends."""

    def __init__(
        self, api_url: str, project_path: str, settings: Settings, max_requests: int, option: str = "--api-url"
    ) -> None:
        self.root = server_address(api_url, option)
        self._project_path = project_path
        self._variables = " or ".join(self.token_variables)
        self.use_token(next(filter(None, map(os.environ.get, self.token_variables)), ""))
        super().__init__(settings, max_requests)

    def use_token(self, token: str) -> None:
        if not re.fullmatch("[!-~]*", token := token.strip()):
            raise InputError(f"the token in {self._variables} holds a space or a character outside ASCII")
        self._token, self.has_token = token, bool(token)

    def require_token(self, needed: bool, purpose: str) -> None:
        if needed and not self._token:
            raise InputError(f"{purpose} needs a token in {self._variables}")

    def url(self, path: str) -> httpx.URL:
        return self.root.join(path[1:] if path.startswith("/") else f"{self._project_path}/{path}".rstrip("/"))

    def get(self, path: str, **query: str) -> Json:
        return self._object(self.request("GET", self.url(path).copy_merge_params(query)))

    def create(self, path: str, body: Json | None = None) -> Json:
        """Never repeated, since a lost answer may hide a success."""
        response = self.request_once("POST", self.url(path), body)
        return self._object(response) if response.content else {}

    def pages(
        self, path: str, key: str | None, query: Mapping[str, str], *, size: int = PAGE_SIZE, once: bool = False
    ) -> Iterator[tuple[list[Json], int]]:
        """Each page's objects, found under `key`, and the total that the server reports."""
        url: httpx.URL | None = self.url(path).copy_merge_params({**query, "per_page": size})
        while url is not None:
            response = (self.request_once if once else self.request)("GET", url)
            answer = self._json(response)
            items = answer.get(key) if key and isinstance(answer, dict) else answer
            if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
                raise self.not_this_service()
            yield items, answer.get("total_count", len(items)) if isinstance(answer, dict) else len(items)
            url = self._own(response.links["next"]["url"]) if "next" in response.links else None

    def items(self, path: str, key: str | None = None, /, **query: str) -> Iterator[Json]:
        return (item for items, _ in self.pages(path, key, query) for item in items)

    def first_items(self, count: int, path: str, key: str | None = None, /, **query: str) -> list[Json]:
        return next(self.pages(path, key, query, size=count))[0]

    def download_once(self, path: str, read: Callable[[Iterator[bytes]], T], megabytes: float, **query: str) -> T:
        """The server may redirect to a signed address, which gets no token and is soon void: retry from here."""
        response = self._open("GET", self.url(path).copy_merge_params(query), None)
        if response.next_request is None:
            return read_body(response, read, megabytes)
        response.close()
        return download(self.client, response.next_request.url, read, megabytes)

    def request(self, method: str, url: httpx.URL, body: Json | None = None) -> httpx.Response:
        return retried(lambda: self.request_once(method, url, body))

    def request_once(self, method: str, url: httpx.URL, body: Json | None = None) -> httpx.Response:
        with talking_to(url), closing(self._open(method, url, body)) as response:
            response.read()
        return response

    def put_comment(self, path: str, markdown: str, edit: tuple[str, str], *, create: bool) -> None:
        """Keeps one comment at `path` up to date. `edit` is a method, and the path before a comment's id."""
        body = {"body": f"{MARKER}\n{markdown}"}

        def once() -> None:
            marked = (comment for comment in self.items(path) if (comment.get("body") or "").startswith(MARKER))
            own = next(filter(self._is_own, marked), None)
            if own is None and create:
                self.create(path, body)
            elif own is not None and own["body"] != body["body"]:
                self.request_once(edit[0], self.url(f"{edit[1]}/{own['id']}"), body)

        # Each try looks first: a comment may have been made although its answer was lost.
        retried(once)

    def _is_own(self, comment: Json) -> bool:
        """Anyone can post the marker, and could then edit the verdicts that we wrote into their comment."""
        raise NotImplementedError

    def not_this_service(self, detail: str = "") -> RemoteError:
        hint = detail or f"a self-hosted server's ends in {self.api_path}"
        return RemoteError(f"{self.root} does not answer as {self.service}'s API does; {hint}")

    def _headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._token}"} if self._token else {}

    def _open(self, method: str, url: httpx.URL, body: Json | None) -> httpx.Response:
        """With its body unread. It repeats only what the server has surely not carried out, and returns a 302."""
        for tries in range(_MAX_TRIES):
            self.spend()
            with talking_to(url):
                request = self.client.build_request(method, url, json=body, headers=self._headers())
                response = self.client.send(request, stream=True)
                if not response.is_error and response.status_code not in _MOVED:
                    return response
                with closing(response):
                    response.read()
            if response.next_request:
                url = self._own(str(response.next_request.url))
            elif not self.waits_out_limits or (limit := _rate_limit(response, tries)) is None:
                raise self._error(response)
            elif tries + 1 < _MAX_TRIES:
                _wait(f"{self.service}'s {limit[0]}", limit[1])
        raise RemoteError(f"{url.host} still limits or redirects the request after {_MAX_TRIES} tries; try again later")

    def _own(self, address: str) -> httpx.URL:
        url = web_address(address)
        if url is None or not same_origin(url, self.root):
            raise RemoteError(f"{self.root.host} points to another server, which gets no token; check --api-url")
        return url

    def _object(self, response: httpx.Response) -> Json:
        if not isinstance(answer := self._json(response), dict):
            raise self.not_this_service()
        return answer

    def _json(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            raise self.not_this_service() from None

    def _error(self, response: httpx.Response) -> RemoteError:
        try:
            answer = response.json()
            # GitHub's message is often just "Validation Failed".
            details = answer.get("errors") or []
            details = [details] if isinstance(details, str) else [_detail(entry) for entry in details]
            reason = ": ".join([str(answer.get("message") or answer.get("error") or answer["detail"]), *details])[:300]
        except (ValueError, LookupError, TypeError, AttributeError):
            reason = response.reason_phrase
        status, request = response.status_code, response.request
        hint = {
            401: f". Check the token in {self._variables}; it may have expired",
            403: ". Check the token's permissions",
            404: f". Check the name; a private repository needs a token in {self._variables}",
        }.get(status, "")
        said = f"{self.service} answered {status} ({reason}) to {request.method} {request.url.path}{hint}"
        return status_error(status, said)


def _detail(error: Json | str) -> str:
    return error if isinstance(error, str) else str(error.get("message") or f"{error.get('field')} {error.get('code')}")


def _rate_limit(response: httpx.Response, tries: int) -> tuple[str, float] | None:
    """Which limit was hit and how many seconds to wait, in the order that GitHub's documentation gives."""
    headers = response.headers
    if response.status_code not in (403, 429):
        return None
    if (seconds := headers.get("retry-after", "")).isdecimal():
        return "short-term rate limit", int(seconds)
    if headers.get("x-ratelimit-remaining") == "0" and (reset := headers.get("x-ratelimit-reset", "")).isdecimal():
        # By the server's clock, since ours may be ahead of it.
        date = parsedate_tz(headers.get("date"))
        return "hourly rate limit", max(int(reset) - (mktime_tz(date) if date else time.time()), 0) + 1
    if response.status_code == 429 or "secondary rate limit" in response.text:
        return "short-term rate limit", _SECONDARY_WAIT * 2**tries
    return None


def _wait(limit: str, seconds: float) -> None:
    if seconds > _LONGEST_WAIT:
        raise RemoteError(f"{limit} asks for a wait of more than an hour; try again later")
    until = time.strftime("%H:%M:%S UTC", time.gmtime(time.time() + seconds))
    logger.warning("%s is reached. Waiting %.0f s, until %s.", limit, seconds, until)
    time.sleep(seconds)
