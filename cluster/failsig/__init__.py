"""CI failure triage. `__init__.pyi` lists the public API; the modules under it may change in any release."""

from importlib import import_module

import lazy_loader

# Each name is imported on first use, so that `failsig --help` and worker processes start quickly.
_exported, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    return import_module("importlib.metadata").version("failsig") if name == "__version__" else _exported(name)
