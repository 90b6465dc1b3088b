"""Turns text into vectors: our own table with numpy, MiniLM on ONNX Runtime, or any model on sentence-transformers."""

from failsig.signatures.embedding.encoders.choice import Encoder, comparable, open_encoder, word_vectors

__all__ = ["Encoder", "comparable", "open_encoder", "word_vectors"]
