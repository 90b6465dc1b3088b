"""Opens a file or standard input, compressed or not."""

from __future__ import annotations

import gzip
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from failsig.readers.files.streams import CHUNK_BYTES, at_most, chunks_of, stream_of

MAX_UNPACKED_MEGABYTES = 4000
STANDARD_INPUT = "-"
_HEAD_BYTES = 1 << 16


@dataclass(frozen=True)
class Source:
    name: str
    """For messages."""
    path: Path | None
    """None for a pipe, which cannot be read again."""
    named: bool
    """False for a file that was only found in a folder, and may be about something else."""
    head: bytes
    chunks: Iterator[bytes]
    """All of the content, the head included."""

    @property
    def folder(self) -> Path:
        return (self.path.parent if self.path else Path()).absolute()

    @property
    def suffix(self) -> str:
        return suffix_of(self.path) if self.path else ""

    @property
    def stem(self) -> str:
        return printable(Path(self.path.name.removesuffix(".gz")).stem) if self.path else "stdin"


def suffix_of(path: Path) -> str:
    """`.jsonl` for `jobs.JSONL.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def printable(file: str | Path) -> str:
    """A file's name need not be UTF-8."""
    return "standard input" if file == STANDARD_INPUT else str(file).encode(errors="replace").decode()


@contextmanager
def open_source(file: str | Path, lost: Callable[[str], None], *, named: bool = True) -> Iterator[Source]:
    """A damaged gzip stream is reported to `lost` and ends early, so that what came before the damage is kept."""
    name = printable(file)
    path = None if file == STANDARD_INPUT else Path(file)
    with path.open("rb") if path else nullcontext(sys.stdin.buffer) as stream:
        head, chunks = _peek(chunks_of(stream))
        if head.startswith(b"\x1f\x8b"):
            unpacked = _unpack(chunks, lambda cause: lost(f"{name}: {cause}"))
            head, chunks = _peek(at_most(MAX_UNPACKED_MEGABYTES, unpacked, "an unpacked file"))
        yield Source(name, path if path and path.is_file() else None, named, head, chunks)


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    taken = b""
    for chunk in chunks:
        taken += chunk
        if len(taken) >= _HEAD_BYTES:
            break
    return taken[:_HEAD_BYTES], chain([taken], chunks)


def _unpack(chunks: Iterator[bytes], lost: Callable[[str], None]) -> Iterator[bytes]:
    try:
        with gzip.GzipFile(fileobj=stream_of(chunks)) as unpacked:
            while chunk := unpacked.read1(CHUNK_BYTES):
                yield chunk
    except EOFError:
        lost("the gzip data is cut off")
    except (gzip.BadGzipFile, zlib.error) as error:
        lost(f"the gzip data is damaged: {error}")
