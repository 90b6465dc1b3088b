"""Any other encoder, and GPUs: sentence-transformers."""

import hashlib
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from failsig.errors import InputError
from failsig.signatures.embedding.encoders.minilm_files import MINILM_FLOAT_IDENTITY, MINILM_NAME
from failsig.signatures.embedding.encoders.onnx_runtime import MAX_TOKENS
from failsig.signatures.embedding.vectors import Floats, unit

_MINILM_CHECKSUM = "02722ca7"


class TorchEncoder:
    def __init__(self, name: str, device: str) -> None:
        self._name, self._device = name, device
        self._lock = threading.Lock()

    @cached_property
    def identity(self) -> str:
        """From the weights, so that a model is the same by name and from a folder."""
        if self._name == MINILM_NAME:
            return MINILM_FLOAT_IDENTITY
        checksum = hashlib.sha256()
        for weights in self._model.state_dict().values():
            checksum.update(weights.flatten()[:256].float().cpu().numpy().tobytes())
        short = checksum.hexdigest()[:8]
        return MINILM_FLOAT_IDENTITY if short == _MINILM_CHECKSUM else f"sentence-transformers {short}"

    def encode(self, texts: Sequence[str]) -> Floats:
        # PyTorch uses every core by itself, and its tokenizers cannot be shared by threads.
        with self._lock:
            return unit(np.asarray(self._model.encode(list(texts), batch_size=64, show_progress_bar=False)))

    def save(self, folder: Path) -> None:
        self._model.save(str(folder))

    @cached_property
    def _model(self) -> Any:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError:
            raise InputError(
                f"the encoder {self._name!r} on {self._device} is not the default, MiniLM or a folder saved by "
                "`failsig encoder`, so it needs sentence-transformers: install failsig with the extra `torch`"
            ) from None
        try:
            try:
                model = SentenceTransformer(self._name, device=self._device, local_files_only=True)
            except (OSError, ValueError):
                model = SentenceTransformer(self._name, device=self._device)
        except (OSError, ValueError, RuntimeError, AssertionError) as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
            raise InputError(
                f"cannot load the encoder {self._name!r} on {self._device}: {cause}. Without "
                "network, pass a folder that was saved with `failsig encoder FOLDER --encoder NAME`."
            ) from None
        model.max_seq_length = min(MAX_TOKENS, model.max_seq_length or MAX_TOKENS)
        return model
