"""A loopback HTTP server that records its requests and can be told to misbehave."""

import io
import json
import re
import threading
import zipfile
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: object


@dataclass
class Answer:
    status: int = 200
    body: object = b""
    headers: dict = field(default_factory=dict)
    cut_off: bool = False
    """Promise the whole body, send half of it and hang up."""


HANG_UP = Answer(0)


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writing:
        for name, content in files.items():
            writing.writestr(name, content)
    return archive.getvalue()


class StandIn:
    """Serves `files`, a map from path to bytes or Answer. Subclasses override `answer`."""

    def __init__(self):
        self.files = {}
        self.requests = []
        self._faults = []
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def fail(self, pattern, *faults):
        """The next requests whose "METHOD path" matches get these: each an Answer, or a function of the request."""
        self._faults += [(pattern, fault) for fault in faults]

    def asked(self, pattern):
        return [request for request in self.requests if re.search(pattern, f"{request.method} {request.path}")]

    def answer(self, request):
        found = self.files.get(request.path, Answer(404))
        return found if isinstance(found, Answer) else Answer(200, found)

    def routed(self, request, path, routes):
        """`routes` maps a pattern of "METHOD path" to a function of the request and the pattern's groups."""
        for pattern, route in routes.items():
            if match := re.fullmatch(pattern, f"{request.method} {path}"):
                return route(request, *match.groups())
        return None

    def handle(self, request):
        with self._lock:
            self.requests.append(request)
            for index, (pattern, fault) in enumerate(self._faults):
                if re.search(pattern, f"{request.method} {request.path}"):
                    del self._faults[index]
                    return fault(request) if callable(fault) else fault
            return self.answer(request)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        address = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, address.path, dict(parse_qsl(address.query)), headers, json.loads(sent or "0"))
        answer = self.server.stand_in.handle(request)
        self.close_connection = answer is HANG_UP or answer.cut_off
        if answer is HANG_UP:
            return
        body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response_only(answer.status)
        for name, value in {"Date": self.date_time_string(), "Content-Length": len(body), **answer.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if answer.cut_off else body)

    do_GET = do_POST = do_PATCH = do_PUT = _serve

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True

    def log_message(self, *_):
        pass
