from failsig.signatures.encoder import comparable, open_encoder

__all__ = ["comparable", "open_encoder"]
