"""Rebuilds models/encoder/: a vocabulary for code and logs, MiniLM distilled into it, then tuning on pairs.

python training/encoder.py DATA
"""

from __future__ import annotations

import argparse
import gzip
import json
import logging
import random
import string
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors.numpy import save_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.losses import ContrastiveLoss
from sentence_transformers.models import StaticEmbedding
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers
from torch.nn.functional import normalize

from encoder_data import DataSet, history
from failsig.logs.cleaning import clean_lines
from failsig.signatures import encoder as layout
from failsig.signatures.encoder import MINILM_NAME, Floats, unit
from failsig.signatures.vectors import bag_of, own_directions, part_weights
from failsig.signatures.words import Rarity, Wording, words_of

FOLDER = Path(__file__).resolve().parents[1] / "models" / "encoder"
LABELLED, UNLABELLED = ("defects4j", "cockpit-known", "bump"), ("pulsar", "ratis", "ozone-trunk")
DIMENSIONS = 256
ENGLISH_WORDS, LOG_WORDS, LONGEST_PIECE = 3500, 5500, 4
LEAST_PROJECTS = 3
"""A word that fewer projects print is their own, and stays out of the vocabulary."""
LOG_ENDING = 100_000
HARD_NEGATIVES = 3
PAIRS_OF_A_CAUSE = 10
MARGIN = 0.5
EPOCHS, BATCH, LEARNING_RATE = 3, 128, 0.001


class Failure(NamedTuple):
    wording: Wording
    rarity: Rarity


class Pair(NamedTuple):
    first: Failure
    second: Failure
    one_cause: bool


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


class Embedder:
    """What failsig.signatures.vectors computes, in PyTorch."""

    def __init__(self, tokenizer: Any, table: Floats) -> None:
        self.model = SentenceTransformer(modules=[StaticEmbedding(tokenizer, table.copy())], device="cpu")
        self.table = self.model[0].embedding.weight
        self._spelled = cache(lambda word: tokenizer.encode(word).ids)

    def __call__(self, failures: Sequence[Failure]) -> torch.Tensor:
        words = sorted({word for failure in failures for part in failure.wording for word in part})
        row_of, weights = {word: row for row, word in enumerate(words)}, []
        for wording, rarity in failures:
            for part in wording:
                weights.append(np.zeros(len(words), np.float32))
                rows, repeats = bag_of(part, row_of, np.ones(len(words), np.float32))
                weights[-1][rows] = repeats * rarity.of(words[row] for row in rows)
        parts = normalize(torch.tensor(np.array(weights)) @ self._words(words)).view(len(failures), -1, DIMENSIONS)
        shares = torch.tensor([part_weights(failure.wording) for failure in failures])
        return normalize((parts * shares[:, :, None]).sum(dim=1))

    def _words(self, words: Sequence[str]) -> torch.Tensor:
        spelled = list(map(self._spelled, words))
        lengths = torch.tensor(list(map(len, spelled)))
        features = {"input_ids": torch.tensor(list(chain(*spelled))), "offsets": lengths.cumsum(0) - lengths}
        vectors: torch.Tensor = self.model[0](features)["sentence_embedding"] * lengths[:, None].sqrt()
        norms: torch.Tensor = vectors.norm(dim=1, keepdim=True)
        return vectors + torch.tensor(own_directions(words, DIMENSIONS)) * norms


def pairs_of(found: DataSet, embed: Embedder, left_out: Iterable[str] = ()) -> Iterator[Pair]:
    """Where a history has no labels, one test failing with one type of error stands in for a cause."""
    rarity, rng, skipped = Rarity.learn(found.wordings), random.Random(0), set(left_out)
    failures = [Failure(wording, rarity) for wording in found.wordings]
    truths = defaultdict(set)
    for answer in found.answers:
        truths[answer.cause].add((answer.project, answer.truth))
    for example in () if found.answers else found.examples:
        truths[example.cause] |= {("", f"{example.test} {example.error_type}")} if example.test else set()
    known = {n: min(truths[e.cause]) for n, e in enumerate(found.examples) if len(truths[e.cause]) == 1}
    blocks = defaultdict(list)
    for number, (project, _) in known.items():
        if project not in skipped:
            blocks[project, found.examples[number].traits].append(number)
    for block in blocks.values():
        for truth in sorted({known[number] for number in block}):
            same = list(combinations([number for number in block if known[number] == truth], 2))
            yield from (
                Pair(failures[a], failures[b], True) for a, b in rng.sample(same, min(len(same), PAIRS_OF_A_CAUSE))
            )
        with torch.no_grad():
            vectors = embed([failures[number] for number in block])
        # Two tests may well fail for one reason, so only real labels say what is apart.
        for own, order in zip(block, (vectors @ vectors.T).argsort(descending=True).tolist(), strict=True):
            others = [block[at] for at in order if found.answers and known[block[at]] != known[own]]
            yield from (Pair(failures[own], failures[other], False) for other in others[:HARD_NEGATIVES])
        yield from near_misses([failures[number] for number in block], rng)


def near_misses(failures: Sequence[Failure], rng: random.Random) -> Iterator[Pair]:
    """A bare line, and the same line about something else: its rarest word is that of another line."""
    lines = [failure for failure in failures if failure.wording.message and not failure.wording.test]
    rarest = [max(zip(rarity.of(wording.message), wording.message, strict=True))[1] for wording, rarity in lines]
    for (wording, rarity), word in zip(lines, rarest, strict=True):
        if (other := rng.choice(rarest)) != word:
            changed = [other if own == word else own for own in wording.message]
            first, second = (Failure(Wording(line, (), (), (), ()), rarity) for line in (wording.message, changed))
            yield Pair(first, second, False)


def tune(tokenizer: Any, table: Floats, sets: Sequence[DataSet], left_out: Iterable[str] = ()) -> Floats:
    embed, rng = Embedder(tokenizer, table), random.Random(0)
    pairs = [pair for found in sets for pair in pairs_of(found, embed, left_out)]
    print(f"{sum(pair.one_cause for pair in pairs):,} of {len(pairs):,} pairs have one cause", flush=True)
    loss, optimizer = ContrastiveLoss(embed.model, margin=MARGIN), torch.optim.Adam([embed.table], LEARNING_RATE)
    for _ in range(EPOCHS):
        rng.shuffle(pairs)
        for start in range(0, len(pairs), BATCH):
            first, second, labels = zip(*pairs[start : start + BATCH], strict=True)
            optimizer.zero_grad()
            loss.compute_loss_from_embeddings([embed(first), embed(second)], torch.tensor(labels).float()).backward()
            optimizer.step()
    tuned: Floats = embed.table.detach().numpy()
    tuned[0] = 0
    return tuned


def save(folder: Path, tokenizer: Any, table: Floats) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    save_file({layout.TABLE: np.ascontiguousarray(table, np.float16)}, folder / layout.WEIGHTS_FILE)
    tokenizer.save(str(folder / layout.TOKENIZER_FILE), pretty=False)
    (folder / layout.MODULES_FILE).write_text(layout.MODULES)


def untuned(data: Path) -> tuple[Any, Floats]:
    teacher = SentenceTransformer(MINILM_NAME, device="cpu")
    tokenizer = make_tokenizer(teacher, log_words(data))
    return tokenizer, distil(teacher, tokenizer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    data = parser.parse_args().data
    logging.getLogger("failsig").setLevel(logging.ERROR)
    tokenizer, table = untuned(data)
    save(FOLDER, tokenizer, tune(tokenizer, table, [history(data, name) for name in LABELLED + UNLABELLED]))


if __name__ == "__main__":
    main()
