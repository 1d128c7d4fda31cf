"""EENAS: the best architecture within an energy budget, found without training one.

Read `settings`, then `data`, `method`, `evaluation`, `report` and `tools`. Each imports only those before it.
`method/predictor.py` estimates energy, `method/proxies.py` accuracy, and `method/search.py` puts the two together.
"""

import lazy_loader

# The names in the stub load on first use, so that reading settings imports nothing heavy.
__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
__all__ = ["build", "estimate", "log_ranks", "log_z_score", "proxies", "search"]
