import os
import socket
import socketserver
import threading

import pytest

from remote_commands import run
from standin_server import Answer, StandIn


@pytest.fixture(autouse=True)
def no_proxy_of_the_machine(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


def pull():
    return run("pull", "github", "octo/app", "--output", "-")


@pytest.mark.parametrize(("exceptions", "proxied"), [("[::1],127.0.0.1", 0), ("::1/128, .corp.example", 1)])
def test_no_proxy_may_list_ipv6_addresses(github, monkeypatch, exceptions, proxied):
    with StandIn() as proxy:
        proxy.fail("runs", Answer(200, {"workflow_runs": []}))
        monkeypatch.setenv("HTTP_PROXY", proxy.url.removeprefix("http://"))
        monkeypatch.setenv("NO_PROXY", exceptions)
        assert pull().status == 0
    assert (len(proxy.requests), len(github.requests)) == (proxied, 1 - proxied)


def test_a_socks_proxy_is_used(github, monkeypatch):
    asked_for = []

    class Socks(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(100)
            self.request.sendall(b"\x05\x00")
            target = self.request.recv(100)
            asked_for.append(f"http://{socket.inet_ntoa(target[4:8])}:{int.from_bytes(target[8:])}")
            self.request.sendall(b"\x05\x00\x00\x01" + bytes(6))
            self.request.recv(10_000)
            self.request.sendall(b'HTTP/1.0 200 OK\r\n\r\n{"workflow_runs": []}')

    with socketserver.TCPServer(("127.0.0.1", 0), Socks) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.server_address[1]}")
        assert (pull().status, asked_for) == (0, [github.url])


def test_a_proxy_of_an_unknown_kind_is_named_without_its_password(github, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks4://ann:hunter2@127.0.0.1:1")
    outcome = pull()
    assert outcome.status == 2 and "socks5" in outcome.said and "hunter2" not in outcome.said
