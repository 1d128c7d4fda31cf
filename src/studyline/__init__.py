"""Studyline: from a research group's raw files to a result they can defend."""

from studyline.errors import InputError

__version__ = "0.1.0"
__all__ = ["InputError", "__version__"]
