"""Rebuilds models/encoder/: a vocabulary for code and logs, with MiniLM distilled into it.

python training/encoder.py DATA
"""

from __future__ import annotations

import argparse
import gzip
import json
import string
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file
from sentence_transformers import SentenceTransformer
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from failsig.logs.cleaning import clean_lines
from failsig.signatures import encoder as layout
from failsig.signatures.encoder import MINILM_NAME, Floats, unit
from failsig.signatures.words import words_of

FOLDER = Path(__file__).resolve().parents[1] / "models" / "encoder"
DIMENSIONS = 256
ENGLISH_WORDS, LOG_WORDS, LONGEST_PIECE = 3500, 5500, 4
LEAST_PROJECTS = 3
"""A word that fewer projects print is their own, and stays out of the vocabulary."""
LOG_ENDING = 100_000


def log_words(data: Path) -> list[str]:
    """Those that the most projects print first."""
    by_project: dict[str, set[str]] = defaultdict(set)
    for folder in (data / "lines" / "logchunks", data / "lines" / "mixed"):
        for row in map(json.loads, (folder / "expected.jsonl").read_text().splitlines()):
            text = gzip.decompress((folder / row["file"]).read_bytes())[-LOG_ENDING:].decode(errors="ignore")
            by_project[row["project"]].update(words_of("\n".join(clean_lines(text))))
    projects = Counter(word for words in by_project.values() for word in words if word.isascii() and word.isalpha())
    return sorted((word for word in projects if projects[word] >= LEAST_PROJECTS), key=lambda w: (-projects[w], w))


def make_tokenizer(teacher: Any, from_logs: Sequence[str]) -> Any:
    # MiniLM's vocabulary is in order of frequency.
    known = [token for token, _ in sorted(teacher.tokenizer.get_vocab().items(), key=lambda pair: pair[1])]
    english = [token for token in known if token.isascii() and token.isalpha()][:ENGLISH_WORDS]
    pieces = [
        t for t in known if t.startswith("##") and t.isascii() and t[2:].isalnum() and len(t) <= 2 + LONGEST_PIECE
    ]
    characters = [*string.ascii_lowercase, *string.digits, *string.punctuation]
    tokens = dict.fromkeys(["[UNK]", *characters, *pieces, *english, *from_logs[:LOG_WORDS]])
    tokenizer = Tokenizer(models.WordPiece({token: row for row, token in enumerate(tokens)}, unk_token="[UNK]"))
    humps = normalizers.Replace(Regex("(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])"), " ")
    tokenizer.normalizer = normalizers.Sequence([humps, normalizers.Lowercase()])
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return tokenizer


def distil(teacher: Any, tokenizer: Any) -> Floats:
    """MiniLM's vector of each token, whitened: words that are merely alike, as two libraries are, must stay apart."""
    tokens = sorted(tokenizer.get_vocab(), key=tokenizer.token_to_id)
    vectors = teacher.encode([token.replace("##", "-") for token in tokens], batch_size=256)
    table = unit(np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)[0][:, :DIMENSIONS])
    table[0] = 0
    return table


def save(tokenizer: Any, table: Floats) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    save_file({layout.TABLE: np.ascontiguousarray(table, np.float16)}, FOLDER / layout.WEIGHTS_FILE)
    tokenizer.save(str(FOLDER / layout.TOKENIZER_FILE), pretty=False)
    (FOLDER / layout.MODULES_FILE).write_text(layout.MODULES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    data = parser.parse_args().data
    teacher = SentenceTransformer(MINILM_NAME, device="cpu")
    tokenizer = make_tokenizer(teacher, log_words(data))
    save(tokenizer, distil(teacher, tokenizer))


if __name__ == "__main__":
    main()
