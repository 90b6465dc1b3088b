"""Bytes as a sequence of chunks, which can be watched, limited and joined without being held in memory."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO, Any, BinaryIO

from failsig.errors import InputError

CHUNK_BYTES = 1 << 18
MEGABYTE = 1_000_000


class _ChunkReader(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size


def stream_of(chunks: Iterable[bytes]) -> BinaryIO:
    return io.BufferedReader(_ChunkReader(chunks), CHUNK_BYTES)


def text_of(chunks: Iterable[bytes]) -> io.TextIOWrapper:
    """Bytes that are not UTF-8 become surrogates, so that only the records which hold them are refused."""
    return io.TextIOWrapper(stream_of(chunks), encoding="utf-8-sig", errors="surrogateescape", newline="")


def refuse_undecoded(text: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError("not UTF-8 text; save the file as UTF-8") from None


def chunks_of(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, CHUNK_BYTES), b"")


def at_most(megabytes: int, chunks: Iterable[bytes], what: str) -> Iterator[bytes]:
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if size > megabytes * MEGABYTE:
            raise InputError(f"larger than the limit of {megabytes:,} MB for {what}; split it")
        yield chunk
