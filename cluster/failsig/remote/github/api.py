"""A client for one repository of GitHub's REST API: the token, paging, retries and rate limits."""

import logging
import os
import re
import time
from collections.abc import Iterator, Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx

from failsig.errors import InputError
from failsig.remote.transport import (
    RemoteError,
    Server,
    retried,
    same_origin,
    server_address,
    status_error,
    talking_to,
    web_address,
)
from failsig.settings import Settings

Json = dict[str, Any]

PAGE_SIZE = 100

_REPO = re.compile(r"[\w-][\w.-]*/(?!\.\.?$)[\w.-]+", re.ASCII)
_MOVED = (301, 307, 308)
_MAX_TRIES = 6
_SECONDARY_WAIT = 60
_LONGEST_WAIT = 3700
_HINTS = {
    401: "Check the token in GH_TOKEN or GITHUB_TOKEN",
    403: "Check the token's permissions",
    404: "Check the name; a private repository needs a token in GH_TOKEN or GITHUB_TOKEN",
}

logger = logging.getLogger("failsig")


class GitHub(Server):
    """Paths are relative to the repository, or to the API if they start with a slash."""

    def __init__(self, repo: str, settings: Settings, api_url: str | None, max_requests: int) -> None:
        if not _REPO.fullmatch(repo):
            raise InputError(f"the repository must be given as OWNER/REPO, not {repo!r}")
        self.repo = repo
        self.root = server_address(api_url or os.environ.get("GITHUB_API_URL") or "https://api.github.com", "--api-url")
        self._headers = {"Accept": "application/vnd.github+json"}
        if token := (os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN") or "").strip():
            if not re.fullmatch("[!-~]+", token):
                raise InputError("the token in GH_TOKEN or GITHUB_TOKEN holds a space or a character outside ASCII")
            self._headers["Authorization"] = f"Bearer {token}"
        super().__init__(settings, max_requests)

    @property
    def has_token(self) -> bool:
        return "Authorization" in self._headers

    def get(self, path: str) -> Json:
        answer = self._json(self.request("GET", self.url(path)))
        if not isinstance(answer, dict):
            raise self._not_github()
        return answer

    def pages(self, path: str, key: str | None, query: Mapping[str, str]) -> Iterator[tuple[list[Json], int]]:
        """Each page's objects, found under `key`, and the total that GitHub reports."""
        url: httpx.URL | None = self.url(path).copy_merge_params({**query, "per_page": PAGE_SIZE})
        while url is not None:
            response = self.request("GET", url)
            answer = self._json(response)
            items = answer.get(key) if key and isinstance(answer, dict) else answer
            if not isinstance(items, list) or not all(isinstance(item, dict) and "id" in item for item in items):
                raise self._not_github()
            yield items, answer.get("total_count", len(items)) if isinstance(answer, dict) else len(items)
            url = self._own(response.links["next"]["url"]) if "next" in response.links else None

    def items(self, path: str, key: str | None = None, **query: str) -> Iterator[Json]:
        return (item for items, _ in self.pages(path, key, query) for item in items)

    def url(self, path: str) -> httpx.URL:
        return self.root.join(path[1:] if path.startswith("/") else f"repos/{self.repo}/{path}")

    def request(self, method: str, url: httpx.URL, body: Json | None = None) -> httpx.Response:
        return retried(lambda: self.request_once(method, url, body))

    def request_once(self, method: str, url: httpx.URL, body: Json | None = None) -> httpx.Response:
        """Repeats only what GitHub has surely not carried out. A 302, as to a log, is returned and not followed."""
        for tries in range(_MAX_TRIES):
            self.spend()
            with talking_to(url):
                response = self.client.request(method, url, json=body, headers=self._headers)
            if response.status_code in _MOVED and response.next_request:
                url = self._own(str(response.next_request.url))
            elif (limit := _rate_limit(response, tries)) is not None:
                if tries + 1 < _MAX_TRIES:
                    _wait(*limit)
            elif response.is_error:
                raise _error(response)
            else:
                return response
        raise RemoteError(f"{url.host} still limits or redirects the request after {_MAX_TRIES} tries; try again later")

    def _own(self, address: str) -> httpx.URL:
        url = web_address(address)
        if url is None or not same_origin(url, self.root):
            raise RemoteError(f"{self.root.host} points to another server, which gets no token; check --api-url")
        return url

    def _json(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            raise self._not_github() from None

    def _not_github(self) -> RemoteError:
        return RemoteError(f"{self.root} does not answer as GitHub's API does; an Enterprise Server's ends in /api/v3")


def _rate_limit(response: httpx.Response, tries: int) -> tuple[str, float] | None:
    """Which limit was hit and how many seconds to wait, in the order that GitHub's documentation gives."""
    headers = response.headers
    if response.status_code not in (403, 429):
        return None
    if (seconds := headers.get("retry-after", "")).isdecimal():
        return "secondary rate limit", int(seconds)
    if headers.get("x-ratelimit-remaining") == "0" and (reset := headers.get("x-ratelimit-reset", "")).isdecimal():
        # By the server's clock, since ours may be ahead of it.
        date = parsedate_tz(headers.get("date"))
        return "hourly rate limit", max(int(reset) - (mktime_tz(date) if date else time.time()), 0) + 1
    if response.status_code == 429 or "secondary rate limit" in response.text:
        return "secondary rate limit", _SECONDARY_WAIT * 2**tries
    return None


def _wait(limit: str, seconds: float) -> None:
    if seconds > _LONGEST_WAIT:
        raise RemoteError(f"GitHub's {limit} asks for a wait of more than an hour; try again later")
    until = time.strftime("%H:%M:%S UTC", time.gmtime(time.time() + seconds))
    logger.warning("GitHub's %s is reached. Waiting %.0f s, until %s.", limit, seconds, until)
    time.sleep(seconds)


def _error(response: httpx.Response) -> RemoteError:
    try:
        reason = str(response.json()["message"])[:200]
    except (ValueError, LookupError, TypeError):
        reason = response.reason_phrase
    status, request = response.status_code, response.request
    hint = f". {_HINTS[status]}" if status in _HINTS else ""
    return status_error(status, f"GitHub answered {status} ({reason}) to {request.method} {request.url.path}{hint}")
