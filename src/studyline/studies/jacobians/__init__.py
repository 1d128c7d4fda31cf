"""Residual-stream Jacobians (Fernando and Guitchounts, 2026): the spectral geometry of a language model's blocks.

Read `settings`, then `data`, `method`, `evaluation`, `report` and `tools`. Each imports only those before it.
`method/model.py` shows the Jacobians, and `method/spectra.py` what is measured on them.
"""

import lazy_loader

# The names in the stub load on first use, so that reading settings imports nothing heavy.
__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
__all__ = ["block_jacobians", "spectra"]
