"""EDISCO (Chen and Han, NeurIPS 2026): an E(2)-equivariant discrete diffusion solver for TSP and CVRP.

Read `settings`, then `data`, `method`, `evaluation`, `report` and `tools`. Each imports only those before it.
`method/model.py` shows the network, and `method/chain.py` the diffusion.
"""

import lazy_loader

# The names in the stub load on first use, so that reading settings imports nothing heavy.
__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
__all__ = ["Solution", "solve"]
