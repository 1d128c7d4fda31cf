"""EHRNote-ChatQA: multi-turn questions about discharge summaries, each paired with one about its evidence.

Read `settings`, `data`, `method`, `evaluation`, `report` and `tools`, in that order. Each imports only those before it.
`method/procedure.py` shows the whole method.

The public names load on first use, through `__init__.pyi`, so that reading settings stays quick.
"""

import lazy_loader

__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
__all__ = ["score", "sections"]
