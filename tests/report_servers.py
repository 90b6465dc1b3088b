"""What stands between a browser and the pages: a reverse proxy, and a CI server that shows artefacts."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer

import httpx


@contextmanager
def _running(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def proxy_to(inner, prefix):
    """Strips the prefix and rewrites `Host`, as nginx does by default."""

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith(prefix):
                self.send_error(404)
                return
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
            address = inner + self.path.removeprefix(prefix)
            answer = httpx.request(self.command, address, content=body, headers=headers, trust_env=False, timeout=60)
            self.send_response_only(answer.status_code)
            for name, value in answer.headers.multi_items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.content)

        do_POST = do_GET

    with _running(Proxy) as address:
        yield address + prefix


@contextmanager
def serving_folder(folder, headers):
    class Artefacts(SimpleHTTPRequestHandler):
        def end_headers(self):
            for name, value in headers.items():
                self.send_header(name, value)
            super().end_headers()

    with _running(partial(Artefacts, directory=folder)) as address:
        yield f"{address}/"
