"""MiniLM in int8 on ONNX Runtime, which needs no PyTorch."""

import hashlib
import shutil
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from failsig.errors import FailsigError
from failsig.signatures.embedding.encoders.minilm_files import (
    FILES,
    MINILM_IDENTITY,
    ONNX_FILE,
    TOKENIZER_FILE,
    minilm_folder,
)
from failsig.signatures.embedding.vectors import Floats, unit

MAX_TOKENS = 96


class OnnxEncoder:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._loaded: tuple[Any, Any] | None = None

    @cached_property
    def identity(self) -> str:
        if self._folder is None:
            return MINILM_IDENTITY
        checksum = hashlib.sha256((self._folder / ONNX_FILE).read_bytes()).hexdigest()[:8]
        return MINILM_IDENTITY if MINILM_IDENTITY.endswith(checksum) else f"onnx {checksum}"

    def encode(self, texts: Sequence[str]) -> Floats:
        tokenizer, session = self._load()
        vectors = []
        # One text at a time: in a batch, an int8 model's vectors depend on their neighbours.
        for text in texts:
            ids = np.array([tokenizer.encode(text).ids], dtype=np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            vectors.append(session.run(None, inputs)[0][0].mean(axis=0))
        return unit(np.array(vectors))

    def save(self, folder: Path) -> None:
        source = self._folder or minilm_folder()
        for name in FILES:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / name, folder / name)

    def _load(self) -> tuple[Any, Any]:
        with self._lock:
            self._loaded = self._loaded or _open(self._folder or minilm_folder())
            return self._loaded


def _open(folder: Path) -> tuple[Any, Any]:
    import onnxruntime
    from tokenizers import Tokenizer

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    try:
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        session = onnxruntime.InferenceSession(str(folder / ONNX_FILE), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # Neither library has a narrower base class.
        raise FailsigError(f"the encoder in {folder} is damaged ({error}); delete it and fetch it again") from None
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    return tokenizer, session
