"""CI failure triage. `__init__.pyi` lists the public API; the modules under it may change in any release."""

import lazy_loader

__version__ = "0.3.0"

# Each name is imported on first use, so that `failsig --help` and worker processes start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
