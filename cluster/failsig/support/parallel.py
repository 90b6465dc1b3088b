"""Spreads work over this machine's cores, or over a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from typing import Any, Literal, TypeVar

from failsig.errors import FailsigError, InputError

T = TypeVar("T")
R = TypeVar("R")

_CONNECT_SECONDS = 10
_scheduler: ContextVar[str | None] = ContextVar("scheduler", default=None)


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    """Within it, work is spread over the cluster at this address. None stands for this machine."""
    token = _scheduler.set(scheduler)
    try:
        yield
    finally:
        _scheduler.reset(token)


def spread(function: Callable[[T], R], tasks: Sequence[T], prefer: Literal["threads", "processes"]) -> list[R]:
    """Results come in the order of `tasks`. For a cluster, both must be picklable."""
    if tasks and (scheduler := _scheduler.get()):
        # Not joblib's Dask backend: given a cluster with one thread, such as one GPU worker, it works here instead.
        with _connect(scheduler) as client:
            return list(client.gather(client.map(function, tasks, pure=False)))
    # The light install has no room for joblib.
    if len(tasks) < 2 or not find_spec("joblib"):
        return [function(task) for task in tasks]
    import joblib

    parallel = joblib.Parallel(n_jobs=-1, batch_size=1, backend="threading" if prefer == "threads" else "loky")
    return list(parallel(joblib.delayed(function)(task) for task in tasks))


@contextmanager
def _connect(scheduler: str) -> Iterator[Any]:
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ImportError:
        raise InputError("--scheduler needs Dask: install failsig with the extra `dask`") from None
    with ExitStack() as stack:
        try:
            client = stack.enter_context(Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False))
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise FailsigError(f"no Dask scheduler with a worker answers at {scheduler}: {error}") from None
        try:
            yield client
        except (CancelledError, CommClosedError, KilledWorker) as error:
            raise FailsigError(
                f"the Dask cluster at {scheduler} lost the work ({type(error).__name__}). Run again: what was stored "
                "is not done twice."
            ) from error
