"""Offline reinforcement learning of a tokamak's profile controller, from logged shots alone.

Read `settings`, then `data`, `method`, `evaluation`, `report` and `tools`. Each imports only those before it.
`method/training.py` is the paper's idea, and `method/runtime.py` is what a control system runs.
"""

import lazy_loader

# The names in the stub load on first use, so that reading settings imports nothing heavy.
__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
__all__ = ["Controller"]
