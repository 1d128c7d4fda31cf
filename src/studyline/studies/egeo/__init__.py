"""E-GEO: how far a rewritten listing rises in a generative engine's ranking, and the prompt that raises it most.

Read `settings`, then `data`, `method`, `evaluation`, `report` and `tools`. Each imports only those before it.
`method/model.py` shows the rank shift, and `method/optimiser.py` the search for a prompt.
"""

import lazy_loader

# The names in the stub load on first use, so that reading settings imports nothing heavy.
__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
__all__ = ["Rewriter", "additions"]
