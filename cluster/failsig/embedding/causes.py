"""One vector for each cause, from its line and its tail. Each distinct text is embedded once."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from failsig.embedding.encoders import open_encoder
from failsig.embedding.vectors import blend, pack
from failsig.fingerprints import digest
from failsig.settings import Settings
from failsig.signatures.members import Cause
from failsig.support.parallel import Workers
from failsig.support.progress import track

_TEXTS_PER_TASK = 64
_TEXTS_PER_SAVE = 2048


def texts_of(causes: Sequence[Cause]) -> dict[str, str]:
    """By their hashes."""
    return {digest(text): text for cause in causes for text in (cause.line, cause.tail_summary or cause.line)}


def embed_causes(
    causes: Sequence[Cause],
    settings: Settings,
    workers: Workers,
    known: Mapping[str, bytes] | None = None,
    save: Callable[[dict[str, bytes]], None] | None = None,
) -> list[bytes]:
    """`known` has vectors by text hash. `save` gets the new ones as they come, so that a killed run keeps them."""
    vectors = dict(known or {})
    missing = sorted((key, text) for key, text in texts_of(causes).items() if key not in vectors)
    encode = partial(_encode, settings.encoder, settings.device)
    starts = range(0, len(missing), _TEXTS_PER_SAVE)
    for start in track(starts, "Embedding") if len(missing) > _TEXTS_PER_SAVE else starts:
        keys, texts = zip(*missing[start : start + _TEXTS_PER_SAVE], strict=True)
        tasks = [texts[at : at + _TEXTS_PER_TASK] for at in range(0, len(texts), _TEXTS_PER_TASK)]
        new = dict(zip(keys, (v for task in workers.map(encode, tasks, "threads") for v in task), strict=True))
        vectors |= new
        if save:
            save(new)
    lines = [vectors[digest(cause.line)] for cause in causes]
    return blend(lines, [vectors[digest(cause.tail_summary or cause.line)] for cause in causes])


def _encode(encoder: str, device: str, texts: Sequence[str]) -> list[bytes]:
    return pack(open_encoder(encoder, device).encode(texts))
