"""E0: a robot policy that generates chunks of quantised actions by Tweedie discrete diffusion.

Read `settings`, then `data`, `method`, `evaluation`, `report` and `tools`. Each imports only those before it.
`method/tweedie.py` is the paper's idea, and `method/policy.py` is what a robot calls.
"""

import lazy_loader

# The names in the stub load on first use, so that reading settings imports nothing heavy.
__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
__all__ = ["Policy"]
