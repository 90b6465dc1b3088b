"""Gives new failures their signatures while the service runs, so that they need not wait for the night."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from failsig.errors import FailsigError
from failsig.store import Store
from failsig.store.fingerprints import has_unclustered
from failsig.triage import Triage

PAUSE_SECONDS = 5.0
# In a large store, clustering must leave most of the processor to the requests.
_REST_PER_WORK = 5

logger = logging.getLogger("failsig")


@contextmanager
def clustering(triage: Triage) -> Iterator[None]:
    stop = threading.Event()
    thread = threading.Thread(target=_keep_up, args=(triage, stop), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _keep_up(triage: Triage, stop: threading.Event) -> None:
    store, worked, complaint = Store(triage.folder), 0.0, ""
    while not stop.wait(max(PAUSE_SECONDS, _REST_PER_WORK * worked)):
        # Time spent waiting for a nightly run to finish is no work.
        began = time.thread_time()
        try:
            with store.read() as db:
                behind = has_unclustered(db)
            if behind:
                triage.cluster()
        except (FailsigError, OSError) as error:
            if complaint != (complaint := str(error)):
                logger.warning("New failures get no signature until the next nightly run: %s", error)
        worked = time.thread_time() - began
