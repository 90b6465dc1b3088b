"""Gives each word a vector: failsig's own table with numpy alone, or any other model with sentence-transformers."""

from __future__ import annotations

import hashlib
import shutil
import threading
import zlib
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from failsig.errors import FailsigError, InputError
from failsig.support.shipped import MODELS

Floats = NDArray[np.float32]

SHIPPED_NAME = "failsig"
MINILM_NAME = "sentence-transformers/all-MiniLM-L6-v2"
WEIGHTS_FILE, TOKENIZER_FILE, MODULES_FILE = "model.safetensors", "tokenizer.json", "modules.json"
TABLE = "embedding.weight"
MODULES = '[{"idx": 0, "name": "0", "path": "", "type": "sentence_transformers.models.StaticEmbedding"}]\n'

_MINILM_IDENTITY, _MINILM_CHECKSUM = "all-MiniLM-L6-v2 float32", "02722ca7"
_SUCCESSORS = {"all-MiniLM-L6-v2 int8 afdb6f1a": _MINILM_IDENTITY, "static d5076a08": "static b363e2f5"}
"""Encoders that a release wrote model files with, and today's whose vectors are as good as the same."""
_LONGEST_WORD = 100
_ORDINARY_TEXT = """about apply basket between build change client column count field group handler import index item
line local manager message name number open order parse public read record run server size test value"""


@lru_cache(maxsize=4)
def open_encoder(name: str, device: str) -> TableEncoder | TorchEncoder:
    """The weights are loaded on first use. A table is looked up faster than a GPU is reached, and ignores `device`."""
    folder = MODELS / "encoder" if name == SHIPPED_NAME else Path(name)
    if (folder / MODULES_FILE).is_file() and (folder / MODULES_FILE).read_bytes().split() == MODULES.encode().split():
        return TableEncoder(folder)
    # No model's name starts like this, so there is nothing to download.
    if name.startswith((".", "/", "~")) and not folder.is_dir():
        raise InputError(f"there is no encoder folder {name}. `failsig encoder FOLDER` saves one.")
    return TorchEncoder(name, device)


def comparable(identity: str, other: str) -> bool:
    """Whether the vectors of two encoders can be compared."""
    return _SUCCESSORS.get(identity, identity) == _SUCCESSORS.get(other, other)


def unit(vectors: NDArray[np.number]) -> Floats:
    floats = vectors.astype(np.float32)
    floats /= np.maximum(np.linalg.norm(floats, axis=-1, keepdims=True), 1e-9)
    return floats


class TableEncoder:
    """A table of token vectors, in the layout of sentence-transformers."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @cached_property
    def identity(self) -> str:
        return f"static {zlib.crc32(self._loaded[1]):08x}"

    def encode(self, words: Sequence[str]) -> Floats:
        """`words` are in lower case. One that cannot be spelled gets zeros."""
        vocabulary, table = self._loaded
        tokens = [_word_pieces(word, vocabulary) or [0] for word in words]
        lengths = np.array(list(map(len, tokens)))
        sums = np.add.reduceat(table[list(chain(*tokens))].astype(np.float32), np.cumsum(lengths) - lengths)
        vectors: Floats = sums / np.sqrt(lengths, dtype=np.float32)[:, None]
        return vectors

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name in (WEIGHTS_FILE, TOKENIZER_FILE, MODULES_FILE):
            shutil.copyfile(self.folder / name, folder / name)

    @cached_property
    def _loaded(self) -> tuple[dict[str, int], Any]:
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        try:
            vocabulary = orjson.loads((self.folder / TOKENIZER_FILE).read_bytes())["model"]["vocab"]
            return vocabulary, load_file(self.folder / WEIGHTS_FILE)[TABLE]
        except (OSError, ValueError, KeyError, SafetensorError) as error:
            raise FailsigError(f"the encoder in {self.folder} is damaged ({error}); fetch it again") from None


def _word_pieces(word: str, vocabulary: Mapping[str, int]) -> list[int]:
    """WordPiece, which the library `tokenizers` would add 37 MB to the light install for."""
    pieces, start = [], 0
    while start < len(word) <= _LONGEST_WORD:
        prefix = "##" if start else ""
        end = next((end for end in range(len(word), start, -1) if prefix + word[start:end] in vocabulary), None)
        if end is None:
            return []
        pieces.append(vocabulary[prefix + word[start:end]])
        start = end
    return pieces


class TorchEncoder:
    def __init__(self, name: str, device: str) -> None:
        self._name, self._device = name, device
        self._lock = threading.Lock()

    @cached_property
    def identity(self) -> str:
        """From the weights, so that a model is the same by name and from a folder."""
        if self._name == MINILM_NAME:
            return _MINILM_IDENTITY
        checksum = hashlib.sha256()
        for weights in self._model.state_dict().values():
            checksum.update(weights.flatten()[:256].float().cpu().numpy().tobytes())
        short = checksum.hexdigest()[:8]
        return _MINILM_IDENTITY if short == _MINILM_CHECKSUM else f"sentence-transformers {short}"

    def encode(self, words: Sequence[str]) -> Floats:
        # PyTorch uses every core by itself, and its tokenizers cannot be shared by threads.
        with self._lock:
            return unit(np.subtract(self._run(words), self._mean))

    def save(self, folder: Path) -> None:
        self._model.save(str(folder))

    def _run(self, words: Sequence[str]) -> Floats:
        return unit(np.asarray(self._model.encode(list(words), batch_size=64, show_progress_bar=False)))

    @cached_property
    def _mean(self) -> Floats:
        """A transformer's vectors all lean one way, and in a sum of words nothing else would be left."""
        return np.asarray(self._run(_ORDINARY_TEXT.split()).mean(axis=0))

    @cached_property
    def _model(self) -> Any:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError:
            raise InputError(
                f"the encoder {self._name!r} is not failsig's own, so it needs sentence-transformers: install failsig "
                "with the extra `torch`"
            ) from None
        try:
            try:
                return SentenceTransformer(self._name, device=self._device, local_files_only=True)
            except (OSError, ValueError):
                return SentenceTransformer(self._name, device=self._device)
        except (OSError, ValueError, RuntimeError, AssertionError) as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
            raise InputError(
                f"cannot load the encoder {self._name!r} on {self._device}: {cause}. Without "
                "network, pass a folder that was saved with `failsig encoder FOLDER --encoder NAME`."
            ) from None
