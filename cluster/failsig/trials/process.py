"""Runs one command, shows its output as it comes, and keeps a copy."""

import os
import shutil
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple, Self

from failsig.errors import InputError

MOST_MEGABYTES = 500
"""Of output that is kept. The rest is only shown."""
_STDOUT, _STDERR = 1, 2
_PASSED_ON = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
_PIPE_BYTES = 2**16
_SECONDS_TO_CLEAN_UP = 10
"""Between asking a command to stop and killing it, as with `docker stop`."""
_SECONDS_TO_DRAIN = 1


class Ending(NamedTuple):
    status: int
    """As a shell gives it: 128 and the signal's number, if a signal ended the command."""
    interrupted: bool = False
    """failsig was told to stop."""
    out_of_time: bool = False
    overflowed: bool = False


def execute(
    command: Sequence[str],
    log: Path,
    seconds: float | None,
    folder: Path,
    variables: Mapping[str, str],
    *,
    shown: bool,
    one_stream: bool,
) -> Ending:
    """No shell is involved. The command leads a process group, so that a signal also reaches what it started."""
    started: list[subprocess.Popen[bytes]] = []
    received: list[int] = []

    def pass_on(number: int, _: object) -> None:
        received.append(number)
        for child in started:
            _send(child, number)

    with log.open("wb") as copy, _handling(pass_on):
        started.append(child := _start(command, folder, variables, shown, one_stream))
        if received:
            _send(child, received[0])
        with _Relay(child, copy, shown) as relay:
            out_of_time = not _wait(child, seconds)
            if out_of_time:
                _send(child, signal.SIGTERM)
                _wait(child, _SECONDS_TO_CLEAN_UP)
                _send(child, getattr(signal, "SIGKILL", signal.SIGTERM))
            code = child.wait()
    status = 128 - code if code < 0 else code
    if received or out_of_time:
        # A runner may answer a signal with status 0, though its tests did not finish.
        status = status or 128 + (received[0] if received else signal.SIGTERM)
    return Ending(status, bool(received), out_of_time, relay.room < 0)


def _start(
    command: Sequence[str], folder: Path, variables: Mapping[str, str], shown: bool, one_stream: bool
) -> subprocess.Popen[bytes]:
    # Where both streams go to one place, one pipe keeps their order.
    together = one_stream or not shown or os.path.sameopenfile(_STDOUT, _STDERR)
    try:
        return subprocess.Popen(
            # Windows finds a program only by its full name.
            [shutil.which(command[0]) or command[0] if os.name == "nt" else command[0], *command[1:]],
            bufsize=0,
            stdin=None if shown else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if together else subprocess.PIPE,
            cwd=folder,
            env=variables,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise InputError(f"cannot start {command[0]!r}: {getattr(error, 'strerror', None) or error}") from None


def _wait(child: subprocess.Popen[bytes], seconds: float | None) -> bool:
    with suppress(subprocess.TimeoutExpired):
        child.wait(seconds)
    return child.returncode is not None


def _send(child: subprocess.Popen[bytes], number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, number) if hasattr(os, "killpg") else child.terminate()


@contextmanager
def _handling(handler: Callable[[int, object], None]) -> Iterator[None]:
    """Only the main thread may handle signals. One that is ignored, as under `nohup`, stays so."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in _PASSED_ON if in_main_thread and hasattr(signal, name)]
    before = {n: signal.signal(n, handler) for n in numbers if signal.getsignal(n) is not signal.SIG_IGN}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


class _Relay:
    """Copies a command's pipes to failsig's own streams and to the log."""

    def __init__(self, child: subprocess.Popen[bytes], copy: IO[bytes], shown: bool) -> None:
        self.room, self._shown = MOST_MEGABYTES * 10**6, shown
        self._copy, self._busy, self._open = copy, threading.Lock(), True
        self._fault: OSError | None = None
        self._threads = [
            threading.Thread(target=self._pump, args=(pipe, shown), daemon=True)
            for pipe, shown in ((child.stdout, _STDOUT), (child.stderr, _STDERR))
            if pipe
        ]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        # A server that the tests left running holds the pipes open, so their end cannot be waited for. What the
        # command itself wrote is at most the block in hand and one more, however slowly our own output is read.
        for last in (False, True):
            for thread in self._threads:
                thread.join(_SECONDS_TO_DRAIN)
            with self._busy:
                self._open = not last
        if self._fault:
            # A log with a hole in it could hide a failure.
            raise self._fault

    def _pump(self, pipe: IO[bytes], shown: int) -> None:
        with pipe:
            while (block := pipe.read(_PIPE_BYTES)) and self._relay(block, shown):
                pass

    def _relay(self, block: bytes, shown: int) -> bool:
        with self._busy:
            if self._open:
                try:
                    self._copy.write(block[: max(self.room, 0)])
                    self.room -= len(block)
                except OSError as error:
                    self._fault = error
                # The tests go on when whoever read their output, such as `head`, has gone.
                with suppress(OSError), open(shown, "wb", closefd=False) as stream:
                    stream.write(block * self._shown)
            return self._open
