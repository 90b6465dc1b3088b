"""A real scheduler and two worker processes, on loopback."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from failsig import FailsigError, Triage
from failsig.support.parallel import on_cluster, spread
from histories import DISK, IMPORT, RESET, failsig, job, write_jobs

distributed = pytest.importorskip("distributed", reason="needs the extra `dask`")

SCHEDULER = {"n_workers": 0, "host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
# Runs on each worker. It notes what is done there, and kills the first worker that opens the log `fatal`.
WATCH = """
import os, signal, sys
from pathlib import Path
def watch(event, arguments):
    if event == "import" and arguments[0] == "safetensors":
        Path("embedded-on-a-worker").touch()
    if event == "open" and str(arguments[0]).endswith(".log"):
        Path("read-on-a-worker").touch()
        if Path(arguments[0]).name == fatal and not Path("killed").exists():
            Path("killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(watch)
"""


@pytest.fixture
def client(tmp_path):
    """Nothing restarts a worker that dies."""
    with distributed.LocalCluster(**SCHEDULER) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--no-nanny"]
        command += ["--nthreads=1", "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        command += [f"--local-directory={tmp_path}"]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=120)
            yield client
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def history():
    """Enough logs and texts for several tasks of each kind."""
    for number in range(1, 71):
        symbol = "".join(chr(ord("k") + int(digit)) for digit in str(number))
        error = IMPORT.replace("pot", symbol) if number <= 66 else (RESET, DISK)[number % 2]
        Path(f"{number}.log").write_text(f"Building\n{error}\n")
    return write_jobs([job(number, conclusion="failure", log_path=f"{number}.log") for number in range(1, 71)])


def results(folder, scheduler=None):
    triage = Triage(folder, scheduler=scheduler)
    clustered = triage.nightly("jobs.jsonl").clustered
    return clustered, list(triage.export()), [(j.signature, j.p_flaky) for j in triage.score("jobs.jsonl").jobs]


@pytest.mark.parametrize(("fatal", "survivors"), [(None, 2), ("20.log", 1)], ids=["undisturbed", "a worker is killed"])
def test_a_cluster_gives_the_same_results_as_one_machine(client, fatal, survivors):
    history()
    client.run(exec, WATCH, {"fatal": fatal})
    assert results("cluster", client.scheduler.address) == results("alone")
    assert Path("read-on-a-worker").exists()
    assert Path("embedded-on-a-worker").exists()
    assert len(client.nthreads()) == survivors


def test_an_address_where_nothing_answers_is_named(monkeypatch):
    monkeypatch.setattr("failsig.support.parallel._CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        ran = failsig("nightly", history(), "--scheduler", address)
    assert (ran.status, f"no Dask scheduler with a worker answers at {address}" in ran.err) == (3, True), ran.err


def test_a_scheduler_without_workers_is_named(monkeypatch):
    monkeypatch.setattr("failsig.support.parallel._CONNECT_SECONDS", 0.5)
    with (
        distributed.LocalCluster(**SCHEDULER) as cluster,
        on_cluster(cluster.scheduler_address),
        pytest.raises(FailsigError, match="with a worker"),
    ):
        spread(abs, [1], "threads")


def test_work_that_kills_every_worker_is_put_in_words(client):
    client.cluster.scheduler.allowed_failures = 1
    with pytest.raises(FailsigError, match="lost the work"), on_cluster(client.scheduler.address):
        spread(os._exit, [1], "processes")


def test_without_the_extra_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    ran = failsig("ingest", history(), "--scheduler", "tcp://127.0.0.1:0")
    assert (ran.status, "the extra `dask`" in ran.err) == (2, True), ran.err
