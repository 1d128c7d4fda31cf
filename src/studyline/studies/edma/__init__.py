"""EDMA: answers from texts, tables and pictures, along the trajectory with the lowest logical entropy.

Read `settings`, then `data`, `method`, `evaluation`, `report` and `tools`. Each imports only those before it.
`method/model.py` shows the entropy of partitions, and `method/procedure.py` the steps.
"""

import lazy_loader

# The names in the stub load on first use, so that reading settings imports nothing heavy.
__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
__all__ = ["Trajectory", "ask"]
