"""ECLIPSE: what lighting does to spacecraft pose estimation.

The public names are in `__init__.pyi`. They load on first use, so reading settings imports neither OpenCV nor torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
