"""Studyline: from a research group's raw files to a result they can defend.

The public names are in `__init__.pyi`. They load on first use, so that declaring a study imports no torch.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
