"""Which runtime runs an encoder."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Protocol

from failsig.embedding.encoders.minilm_files import MINILM_FLOAT_IDENTITY, MINILM_IDENTITY, ONNX_FILE
from failsig.embedding.encoders.onnx_runtime import OnnxEncoder
from failsig.embedding.encoders.torch_runtime import TorchEncoder
from failsig.embedding.vectors import Floats
from failsig.errors import InputError
from failsig.settings import DEFAULT_ENCODER


class Encoder(Protocol):
    """Opening one is free: the weights are loaded on first use."""

    @property
    def identity(self) -> str:
        """Vectors are cached under this."""

    def encode(self, texts: Sequence[str]) -> Floats:
        """Unit vectors, of shape (len(texts), dimensions)."""

    def save(self, folder: Path) -> None: ...


@lru_cache(maxsize=4)
def open_encoder(name: str, device: str) -> Encoder:
    if name == DEFAULT_ENCODER and device == "cpu":
        return OnnxEncoder(None)
    if (Path(name) / ONNX_FILE).is_file() and not (Path(name) / "modules.json").exists():
        if device != "cpu":
            raise InputError(f"the encoder in {name} runs on the CPU only. For {device}, leave out --encoder.")
        return OnnxEncoder(Path(name))
    # No model's name starts like this, so there is nothing to download.
    if name.startswith((".", "/", "~")) and not Path(name).is_dir():
        raise InputError(f"there is no encoder folder {name}. `failsig encoder FOLDER` saves one.")
    return TorchEncoder(name, device)


def comparable(identity: str, other: str) -> bool:
    """MiniLM's two runtimes agree closely enough that a model built on a GPU can be used on a CPU."""
    return identity == other or {identity, other} == {MINILM_IDENTITY, MINILM_FLOAT_IDENTITY}
