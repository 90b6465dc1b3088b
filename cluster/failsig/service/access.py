"""Who may use the service, and the guard that refuses a request before it reaches a route."""

from __future__ import annotations

import base64
import hashlib
import hmac
import ipaddress
import re
from contextlib import suppress
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from failsig.errors import InputError

SHORTEST_TOKEN = 16
MOST_BODY_BYTES = 10_000_000
HEALTH_PATH = "/health"
WEBHOOK_PATH = "/v1/webhooks/github"
_CI_ROUTES = ("POST /v1/score", "POST /v1/jobs", "GET /v1/history", "GET /v1/quarantine")
_TOO_LARGE = f"the body is over the limit of {MOST_BODY_BYTES:,} bytes; send fewer jobs, or shorter tails"
_PORT = re.compile(r":\d+$")
_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"content-security-policy", b"frame-ancestors 'none'"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


@dataclass(frozen=True)
class Access:
    token: str = field(default="", repr=False)
    webhook_secret: str = field(default="", repr=False)
    ci_token: str = field(default="", repr=False)
    """For jobs that run a PR's code. It opens only `_CI_ROUTES`."""

    def __post_init__(self) -> None:
        for name, token in (("FAILSIG_TOKEN", self.token), ("FAILSIG_CI_TOKEN", self.ci_token)):
            if token and len(token) < SHORTEST_TOKEN:
                raise InputError(f"{name} must have at least {SHORTEST_TOKEN} characters, not {len(token)}")
        if self.ci_token and self.token in ("", self.ci_token):
            raise InputError("FAILSIG_CI_TOKEN limits nothing unless FAILSIG_TOKEN is set too, to another text")

    def check_address(self, host: str) -> None:
        if not self.token and not is_loopback(host):
            raise InputError(
                f"{host!r} is not a loopback address, so others could reach the service. "
                "Set FAILSIG_TOKEN to a long random text first."
            )

    def is_signed(self, body: bytes, signature: str) -> bool:
        expected = "sha256=" + hmac.new(self.webhook_secret.encode(), body, hashlib.sha256).hexdigest()
        return hmac.compare_digest(expected.encode(), signature.encode("latin-1"))


def _login(authorization: str) -> tuple[str, bytes]:
    """A name and a token. A browser sends the token as a password; a program has no name."""
    scheme, _, given = authorization.partition(" ")
    secret = given.strip().encode("latin-1")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            name, _, secret = base64.b64decode(secret).partition(b":")
            return name.decode(errors="replace"), secret
    return "", secret if scheme.lower() == "bearer" else b""


def is_loopback(host: str) -> bool:
    """Names are not looked up: any site can point its own at 127.0.0.1."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def receive_within_limit() -> Message:
            # A chunked body does not say how long it is.
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MOST_BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        app = self._app
        try:
            self._check(scope, Headers(scope=scope))
        except HTTPException as refusal:
            app = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
        await app(scope, receive_within_limit, send_with_headers)

    def _check(self, scope: Scope, headers: Headers) -> None:
        if int(headers.get("content-length", 0)) > MOST_BODY_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        # The first tells nothing, and the second has a signature of its own.
        if scope["path"] in (HEALTH_PATH, WEBHOOK_PATH):
            return
        if self._access.token:
            self._check_token(scope, headers)
        elif not is_loopback(_PORT.sub("", headers.get("host", "")).strip("[]")):
            raise HTTPException(403, "without FAILSIG_TOKEN, the service answers only as localhost or 127.0.0.1")
        if scope["method"] in ("GET", "HEAD"):
            return
        if _is_from_another_site(headers):
            raise HTTPException(403, "a page of another site may not use this service")
        # A form cannot send this type, and a script of another site may only with a consent that is never given.
        if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            raise HTTPException(415, "send JSON, with the header `Content-Type: application/json`")

    def _check_token(self, scope: Scope, headers: Headers) -> None:
        name, token = _login(headers.get("authorization", ""))
        if hmac.compare_digest(token, self._access.token.encode()):
            scope["reviewer"] = name
        elif not (token and hmac.compare_digest(token, self._access.ci_token.encode())):
            advice = "send the token as `Authorization: Bearer TOKEN`, or as the password in a browser"
            raise HTTPException(401, advice, {"WWW-Authenticate": 'Basic realm="failsig", charset="UTF-8"'})
        elif f"{scope['method']} {scope['path']}" in _CI_ROUTES:
            scope["from_ci"] = True
        else:
            raise HTTPException(403, f"the token for CI jobs allows only {', '.join(_CI_ROUTES)}")


def _is_from_another_site(headers: Headers) -> bool:
    # The browser's own word comes first, because a proxy may rewrite Host.
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")
