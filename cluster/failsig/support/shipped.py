"""Finds the models and the sample history, which a wheel holds inside the package and a checkout beside it."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_CHECKOUT = _PACKAGE.parents[1]

MODELS = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _CHECKOUT / "models"
SAMPLE = _PACKAGE / "sample" if (_PACKAGE / "sample").is_dir() else _CHECKOUT / "datasets" / "sample"
