"""ELPAC: stages, subtypes and coordination axes from a partly observed cohort.

Read `settings`, `data`, `method`, `evaluation`, `report` and `tools`, in that order. Each imports only those before it.
`method/model.py` shows the whole method.

The public names load on first use, through `__init__.pyi`, so reading settings does not import torch.
"""

import lazy_loader

__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
__all__ = ["Design", "Elpac", "ModelSettings", "TrainingSettings", "fit"]
