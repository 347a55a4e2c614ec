"""Causal graphs from observational data, with an analytic-kernel conditional-independence test."""

import lazy_loader

# __init__.pyi lists the names. Each is imported on first use, so that nobody waits for matplotlib
# or pandas in vain.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
