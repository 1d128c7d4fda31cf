"""EDITORS: who wrote a text, and writing as they would, with an adapter that is kept away from content.

Read `settings`, then `data`, `method`, `evaluation`, `report` and `tools`. Each imports only those before it.
`method/model.py` shows the content subspace and its deflation.
"""

import lazy_loader

# The names in the stub load on first use, so that reading settings imports nothing heavy.
__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
__all__ = ["Editors"]
