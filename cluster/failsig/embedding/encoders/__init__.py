"""Turns text into vectors: MiniLM on ONNX Runtime, or any model on sentence-transformers."""

from failsig.embedding.encoders.choice import Encoder, comparable, open_encoder
from failsig.embedding.encoders.minilm_files import MINILM_IDENTITY

__all__ = ["MINILM_IDENTITY", "Encoder", "comparable", "open_encoder"]
