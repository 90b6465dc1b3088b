from failsig.signatures.words import Rarity

__all__ = ["Rarity"]
