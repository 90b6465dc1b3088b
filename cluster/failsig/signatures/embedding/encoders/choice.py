"""Which runtime runs an encoder."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np

from failsig.errors import InputError
from failsig.signatures.embedding.encoders.minilm_files import (
    MINILM_FLOAT_IDENTITY,
    MINILM_IDENTITY,
    MINILM_NAME,
    ONNX_FILE,
)
from failsig.signatures.embedding.encoders.onnx_runtime import OnnxEncoder
from failsig.signatures.embedding.encoders.static_runtime import SHIPPED_NAME, StaticEncoder, is_static, shipped_folder
from failsig.signatures.embedding.encoders.torch_runtime import TorchEncoder
from failsig.signatures.embedding.vectors import Floats, unit

_ORDINARY_TEXT = """about apply basket between build change client column count field group handler import index item
line local manager message name number open order parse public read record run server size test value"""


class Encoder(Protocol):
    """Opening one is free: the weights are loaded on first use."""

    @property
    def identity(self) -> str:
        """Vectors can be compared only if this is the same."""

    def encode(self, texts: Sequence[str]) -> Floats:
        """Of shape (len(texts), dimensions)."""

    def save(self, folder: Path) -> None: ...


@lru_cache(maxsize=4)
def open_encoder(name: str, device: str) -> Encoder:
    # A table is looked up faster than a GPU could be reached, so `device` does not matter to it.
    if name == SHIPPED_NAME:
        return StaticEncoder(shipped_folder())
    if is_static(Path(name)):
        return StaticEncoder(Path(name))
    if name == MINILM_NAME and device == "cpu":
        return OnnxEncoder(None)
    if (Path(name) / ONNX_FILE).is_file() and not (Path(name) / "modules.json").exists():
        if device != "cpu":
            raise InputError(f"the encoder in {name} runs on the CPU only. For {device}, pass {MINILM_NAME}.")
        return OnnxEncoder(Path(name))
    # No model's name starts like this, so there is nothing to download.
    if name.startswith((".", "/", "~")) and not Path(name).is_dir():
        raise InputError(f"there is no encoder folder {name}. `failsig encoder FOLDER` saves one.")
    return TorchEncoder(name, device)


def word_vectors(name: str, device: str, words: Sequence[str]) -> Floats:
    encoder = open_encoder(name, device)
    if isinstance(encoder, StaticEncoder):
        return encoder.encode(words)
    # A transformer's vectors all lean one way, and in a sum of words nothing else would be left.
    return unit(np.subtract(encoder.encode(words), _lean(name, device)))


@lru_cache(maxsize=4)
def _lean(name: str, device: str) -> Floats:
    lean: Floats = open_encoder(name, device).encode(_ORDINARY_TEXT.split()).mean(axis=0)
    return lean


def comparable(identity: str, other: str) -> bool:
    """MiniLM's two runtimes agree closely enough that a model built on a GPU can be used on a CPU."""
    return identity == other or {identity, other} == {MINILM_IDENTITY, MINILM_FLOAT_IDENTITY}
