"""NeuroDoc and NeuroAudit: an EEG corpus as a reviewed, executable benchmark.

Read `settings`, then `data`, `method`, `evaluation`, `report` and `tools`. Each imports only those before it.
`method/auditing.py` shows the method whole: how an entry is held against the rulebook and the recordings.

The stub's names beyond `__all__` serve a study that builds on this one.
"""

import lazy_loader

# The names in the stub load on first use, so that reading settings imports nothing heavy.
__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
__all__ = ["Layout", "Preprocessing", "UnsuitableError", "Windows", "audit", "load_task"]
