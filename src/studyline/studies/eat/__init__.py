"""EAT: training a quantised language model for the cache eviction that it will meet.

Read `settings`, then `data`, `method`, `evaluation`, `report` and `tools`. Each imports only those before it.
`method/model.py` shows the forward pass, and `method/quantisation.py` its straight-through estimator.
"""

import lazy_loader

# The names in the stub load on first use, so that reading settings imports nothing heavy.
__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
__all__ = ["CompactModel", "Completion"]
