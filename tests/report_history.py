"""A made-up history with one signature of each trend, and a real service on loopback."""

import atexit
import shutil
import tempfile
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from failsig import Settings, Triage
from failsig.inputs import job_from_record

LAST_DAY = 40
STEADY = "curl: (56) Recv failure: Connection reset by peer"
DISK = "OSError: [Errno 28] No space left on device"
NEW = "ImportError: cannot import name 'format_total' from 'shop.money'"
GONE = "sqlite3.OperationalError: database is locked by the migration"
BACK = "OSError: [Errno 98] Address already in use"
GROWING = "PoolTimeoutError: no free slot in the orders pool after 30s"
ONE_OFF = "NameError: name 'whisk_size' is not defined"
GENERIC = "Process completed with exit code 1."
TWO_TESTS = "shop.errors.LedgerError: the ledger does not balance after the refund"
RACE = "FAILED tests/test_queue.py::test_drain - RuntimeError: the worker queue was drained twice"
SETTINGS = Settings()


def record(number, day, error=None, *, hour=12, pr=None, name="unit", minutes=10, **more):
    """On trunk unless it has a PR."""
    start = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=day, hours=hour)
    found = {
        "id": number,
        "name": name,
        "conclusion": "failure" if error else "success",
        "time": start.isoformat(),
        "completed_at": (start + timedelta(minutes=minutes)).isoformat(),
        "head_sha": f"{pr or 0:04x}{day:03d}{hour:02d}".ljust(40, "a"),
        "head_branch": f"topic-{pr}" if pr else "main",
        "pr_number": pr,
        "html_url": f"https://github.com/example/shop/actions/runs/{day}/job/{number}",
    }
    if error:
        found["failure_lines"] = [error] if isinstance(error, str) else error
    return found | more


def _error(day, slot):
    by_slot = [
        day % 2 == 0 and STEADY,
        (day <= 10 and GONE) or (day == LAST_DAY and NEW),
        ((day <= 10 or day == LAST_DAY) and BACK) or (day == 20 and ONE_OFF),
        (day % 14 == 0 or day > LAST_DAY - 7) and GROWING,
        day % 3 == 0 and DISK,
        (day % 4 == 0 and GENERIC) or (day % 4 == 1 and f"FAILED tests/test_books.py::test_{day % 8} - {TWO_TESTS}"),
        day == LAST_DAY and NEW,
    ]
    return by_slot[slot] or None


def history():
    """Seven PRs a day, each on its own runner, and a trunk commit."""
    records = []
    for day in range(1, LAST_DAY + 1):
        records.append(record(day * 100 + 50, day, hour=1))
        for slot in range(7):
            runner = "linux-full" if slot == 4 else f"linux-{(day + slot) % 6}"
            number, error = day * 100 + slot, _error(day, slot)
            more = {"runnerName": runner, "authorEmail": f"dev{day % 3}@example.com"}
            if error == STEADY:
                more["log_tail"] = f"Fetching the wheel\n{STEADY}\nGiving up"
            records.append(record(number, day, error, hour=2 + slot, pr=number, **more))
    return records


def flakes(error, days, first_pr=100, **more):
    """On each of these days it fails a PR of its own, and the rerun passes."""
    return [
        record(f"{first_pr + day}-{attempt}", day, line, pr=first_pr + day, hour=12 + attempt, run_attempt=attempt)
        | {"head_sha": f"{first_pr + day:040x}"}
        | more
        for day in days
        for attempt, line in ((1, error), (2, None))
    ]


def passes(days, each=10, **more):
    return [record(f"pass-{day}-{n}", day, hour=n, pr=5000 + day * 24 + n, **more) for day in days for n in range(each)]


def failed_test(name, error="RuntimeError: the worker queue was drained twice"):
    return f"FAILED {name} - {error}"


def story():
    """From trunk's 200th commit on, every fourth has two failures. Another is there all along."""
    errors = [[RACE, GROWING] if n >= 200 and n % 4 == 0 else STEADY if n % 14 == 1 else None for n in range(300)]
    return [record(n, n // 10, error, hour=n % 10) for n, error in enumerate(errors)]


def triage_with(folder, records):
    triage = Triage(folder, SETTINGS)
    add(triage, records)
    triage.nightly()
    return triage


def add(triage, records):
    triage.add(map(job_from_record, records))


@cache
def _trained_once():
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    return triage_with(folder, history()).folder


def trained_shop(folder):
    """A copy of the store after its first nightly run."""
    return Triage(shutil.copytree(_trained_once(), folder), SETTINGS)


def signature_of(triage, error):
    return triage.signatures(error)[0]


@contextmanager
def serving(triage, token="", webhook_secret=""):
    """Yields the address."""
    from failsig.service.access import Access
    from failsig.service.server import address_of, build_server, clustering, listen

    access = Access(token, webhook_secret)
    with listen("127.0.0.1", 0, access) as listener, clustering(triage):
        server = build_server(triage, access)
        thread = threading.Thread(target=server.run, args=([listener],))
        address = address_of(listener)
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()
