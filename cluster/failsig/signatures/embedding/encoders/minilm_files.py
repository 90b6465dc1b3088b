"""Finds MiniLM's files, and downloads them once."""

import os
from pathlib import Path

from failsig.errors import FailsigError

MINILM_NAME = "sentence-transformers/all-MiniLM-L6-v2"
REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
ONNX_FILE = "onnx/model_quantized.onnx"
TOKENIZER_FILE = "tokenizer.json"
FILES = (ONNX_FILE, TOKENIZER_FILE)
MINILM_IDENTITY = "all-MiniLM-L6-v2 int8 afdb6f1a"
"""Ends in the start of the weights' SHA-256."""
MINILM_FLOAT_IDENTITY = "all-MiniLM-L6-v2 float32"


def minilm_folder() -> Path:
    # Looked up without huggingface_hub, whose import alone would take a third of a `score`.
    home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "huggingface"
    cache = Path(os.environ.get("HF_HUB_CACHE") or Path(home) / "hub").expanduser()
    folder = cache / f"models--{REPOSITORY.replace('/', '--')}" / "snapshots" / REVISION
    if not all((folder / name).is_file() for name in FILES):
        _download(cache)
    return folder


def _download(cache: Path) -> None:
    from huggingface_hub import hf_hub_download

    try:
        for name in FILES:
            hf_hub_download(REPOSITORY, name, revision=REVISION, cache_dir=cache)
    except Exception as error:  # The library lets the errors of its several HTTP clients through.
        raise FailsigError(
            f"cannot download the encoder {REPOSITORY} ({type(error).__name__}). On a runner without network, save it "
            f"elsewhere with `failsig encoder FOLDER --encoder {MINILM_NAME}`, copy the folder here and pass "
            "`--encoder FOLDER`."
        ) from error
