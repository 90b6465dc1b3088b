"""Binds the address and runs the service."""

from __future__ import annotations

import logging
import socket

import uvicorn

from failsig.errors import FailsigError
from failsig.records import Job
from failsig.service.access import Access
from failsig.service.app import create_app
from failsig.service.upkeep import clustering
from failsig.triage import Triage

logger = logging.getLogger("failsig")


def listen(host: str, port: int, access: Access) -> socket.socket:
    access.check_address(host)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        raise FailsigError(f"cannot listen on {host} port {port}: {error}. Choose another --host or --port.") from None
    # Connections inherit it. Without it, each answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def build_server(triage: Triage, access: Access) -> uvicorn.Server:
    app = create_app(triage, access)
    return uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False, lifespan="off", ws="none"))


def serve(triage: Triage, host: str, port: int, access: Access) -> None:
    with listen(host, port, access) as listener:
        # Loads the model and the encoder now, so that a fault in either stops the start and not the first request.
        lines = ("ValueError: the service is warming up",)
        triage.score_jobs([Job("warm-up", "warm-up", time=triage.model_time(), failure_lines=lines)])
        server = build_server(triage, access)
        logger.info("Serving %s on %s", triage.folder, address_of(listener))
        with clustering(triage):
            server.run([listener])
