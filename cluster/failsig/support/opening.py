"""The one way to open a file, a gzip and a zip, and to turn bytes into text.

Content passes as chunks, so that none of it need fit in memory. Each fault is an `InputError` that gives the cause;
the caller adds the file's name.
"""

import gzip
import io
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import Any, AnyStr, BinaryIO

import webencodings

from failsig.errors import InputError

STANDARD_INPUT = "-"
CHUNK_BYTES = 1 << 18
MEGABYTE = 1_000_000
MAX_UNPACKED_MEGABYTES = 4000
MAX_LOG_BYTES = 2 * 2**30

_GZIP = b"\x1f\x8b"
_BEST_GZIP_RATIO = 1032

# zipfile raises RuntimeError for a member that is encrypted, or packed by an unknown method.
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)


class DamagedArchive(InputError):
    """The chunks that came before it are good."""


def file_chunks(file: str | Path, layers: int = 2) -> Iterator[bytes]:
    """The content of a file or of standard input, unpacked if it is gzipped."""
    try:
        with nullcontext(sys.stdin.buffer) if file == STANDARD_INPUT else Path(file).open("rb") as stream:
            yield from unpacked(iter(partial(stream.read, CHUNK_BYTES), b""), layers)
    except OSError as error:
        raise InputError(error.strerror or str(error)) from None


def unpacked(chunks: Iterable[bytes], layers: int = 2) -> Iterator[bytes]:
    """Two layers, since a server may gzip a `.gz` file again for the transfer."""
    magic, chunks = peek(chunks, 2)
    if not layers or magic != _GZIP:
        yield from chunks
        return
    try:
        with gzip.open(stream_of(chunks)) as inner:
            content = iter(partial(inner.read1, CHUNK_BYTES), b"")
            yield from unpacked(at_most(MAX_UNPACKED_MEGABYTES, content, "an unpacked file"), layers - 1)
    except EOFError:
        raise DamagedArchive("the gzip data is cut off") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise DamagedArchive(f"the gzip data is damaged: {error}") from None


@contextmanager
def zip_members(chunks: Iterable[bytes]) -> Iterator[dict[str, Iterator[bytes]]]:
    """The content of each file in a zip, by name. A member is unpacked only if it is read."""

    def content(member: zipfile.ZipInfo) -> Iterator[bytes]:
        refuse_large_log(member.file_size)
        with _naming_zip_faults(), archive.open(member) as stream:
            yield from iter(partial(stream.read, CHUNK_BYTES), b"")

    # A zip's index is at its end, and the chunks may come from a pipe.
    with tempfile.TemporaryFile() as copy:
        copy.writelines(chunks)
        with _naming_zip_faults():
            archive = zipfile.ZipFile(copy)
        # zipfile never unpacks more than a member declares.
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_MEGABYTES * MEGABYTE:
            raise InputError(f"the zip file unpacks to more than the limit of {MAX_UNPACKED_MEGABYTES:,} MB")
        yield {member.filename: content(member) for member in archive.infolist() if not member.filename.endswith("/")}


@contextmanager
def _naming_zip_faults() -> Iterator[None]:
    try:
        yield
    except _ZIP_FAULTS as error:
        raise DamagedArchive(f"the zip file is cut off or damaged: {error}") from None


def decoded(chunks: Iterable[bytes], errors: str = "replace", encoding: str = "utf-8") -> Iterator[str]:
    """A byte-order mark wins over `encoding`, so that the UTF-16 which PowerShell writes is read too."""
    if not webencodings.lookup(encoding):
        raise InputError(f"the encoding {encoding!r} is not known; save the file as UTF-8")
    return webencodings.iter_decode(chunks, encoding, errors)[0]


def peek(chunks: Iterable[bytes], size: int) -> tuple[bytes, Iterator[bytes]]:
    """The first bytes, and all the chunks."""
    taken, rest = b"", iter(chunks)
    while len(taken) < size and (chunk := next(rest, None)) is not None:
        taken += chunk
    return taken[:size], chain([taken], rest)


def at_most(megabytes: float, chunks: Iterable[AnyStr], what: str) -> Iterator[AnyStr]:
    size = 0
    for chunk in chunks:
        if (size := size + len(chunk)) > megabytes * MEGABYTE:
            raise InputError(f"larger than the limit of {megabytes:,} MB for {what}; split it")
        yield chunk


def refuse_large_log(size: int) -> None:
    if size > MAX_LOG_BYTES:
        raise InputError(f"the log is larger than {MAX_LOG_BYTES / 2**30:g} GiB uncompressed; pass its end (tail -c)")


def measured_log(chunks: Iterable[bytes], file: str | Path | None) -> Iterator[bytes]:
    """The same chunks, once all are known to be within the limit. Picking is a hundred times slower than counting."""
    if file and file != STANDARD_INPUT and Path(file).is_file():
        refuse_large_log(unpacked_size(Path(file), MAX_LOG_BYTES))
        yield from chunks
        return
    with tempfile.SpooledTemporaryFile(64 * CHUNK_BYTES) as copy:
        for chunk in chunks:
            copy.write(chunk)
            refuse_large_log(copy.tell())
        copy.seek(0)
        yield from iter(partial(copy.read, CHUNK_BYTES), b"")


def unpacked_size(file: Path, limit: float) -> int:
    """Exact only as to which side of `limit` it lies on. A gzip states its size only up to 4 GiB, so it is counted."""
    size = file.stat().st_size
    if size * _BEST_GZIP_RATIO > limit and b"".join(islice(file_chunks(file, layers=0), 1)).startswith(_GZIP):
        with suppress(DamagedArchive):
            for size in accumulate(map(len, file_chunks(file))):
                if size > limit:
                    break
    return size


def stream_of(chunks: Iterable[bytes]) -> BinaryIO:
    """For a library that wants a file."""
    return io.BufferedReader(_ChunkReader(chunks), CHUNK_BYTES)


class _ChunkReader(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks, self._rest = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size
