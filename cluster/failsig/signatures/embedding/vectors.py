from failsig.signatures.encoder import Floats
from failsig.signatures.vectors import unpack

__all__ = ["Floats", "unpack"]
