"""The default encoder: a table of token vectors in the layout of sentence-transformers, run with numpy."""

import shutil
import zlib
from collections.abc import Sequence
from functools import cached_property
from importlib import resources
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from failsig.errors import FailsigError
from failsig.signatures.embedding.vectors import Floats

SHIPPED_NAME = "failsig"
WEIGHTS_FILE, TOKENIZER_FILE, MODULES_FILE = "model.safetensors", "tokenizer.json", "modules.json"
TABLE = "embedding.weight"
MODULES = '[{"idx": 0, "name": "0", "path": "", "type": "sentence_transformers.models.StaticEmbedding"}]\n'


def shipped_folder() -> Path:
    return Path(str(resources.files("failsig") / "models" / "encoder"))


def is_static(folder: Path) -> bool:
    return (folder / MODULES_FILE).is_file() and (
        folder / MODULES_FILE
    ).read_bytes().split() == MODULES.encode().split()


class StaticEncoder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def identity(self) -> str:
        return f"static {zlib.crc32(self._loaded[1]):08x}"

    def encode(self, texts: Sequence[str]) -> Floats:
        """A vector's length is how much its text tells, as training found."""
        tokenizer, table = self._loaded
        tokens = [tokenizer.encode(text, add_special_tokens=False).ids or [0] for text in texts]
        lengths = np.array(list(map(len, tokens)))
        sums = np.add.reduceat(table[list(chain(*tokens))].astype(np.float32), np.cumsum(lengths) - lengths)
        vectors: Floats = sums / np.sqrt(lengths, dtype=np.float32)[:, None]
        return vectors

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name in (WEIGHTS_FILE, TOKENIZER_FILE, MODULES_FILE):
            shutil.copyfile(self._folder / name, folder / name)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        from safetensors.numpy import load_file
        from tokenizers import Tokenizer

        try:
            return Tokenizer.from_file(str(self._folder / TOKENIZER_FILE)), load_file(self._folder / WEIGHTS_FILE)[
                TABLE
            ]
        except Exception as error:  # Neither library has a narrower base class.
            raise FailsigError(f"the encoder in {self._folder} is damaged ({error}); fetch it again") from None
