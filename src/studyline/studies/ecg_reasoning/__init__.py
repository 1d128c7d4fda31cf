"""ECG reasoning: a multi-turn benchmark of grounded diagnosis, and a responder that measures. Not a medical device.

Read `settings`, then `data`, `method`, `evaluation`, `report` and `tools`. Each imports only those before it.
`data/trees.py` shows the diagnoses, and `method/findings.py` how each criterion is judged on a signal.
"""

import lazy_loader

# The names in the stub load on first use, so that reading settings imports nothing heavy.
__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
__all__ = ["explain", "score"]
