"""For the start of a process that will import the large libraries."""

import atexit
import gc


def quicken_imports() -> None:
    """They make millions of lasting objects, which the garbage collector would scan again and again, and at exit."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
