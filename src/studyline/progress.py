"""How long work shows that it is going on. All of it goes to standard error."""

import sys
from collections.abc import Callable, Iterable
from multiprocessing import parent_process
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tqdm import tqdm

Say = Callable[[str], None]
"""Takes one line about how the work is going. A step's is `context.progress`."""

_LINE_SECONDS = 20.0


def say(message: str) -> None:
    sys.stderr.write(f"{message}\n")  # in one piece, since several trials may speak at once


def silent(message: str) -> None:
    """A `Say` for callers that want none."""


def counter(
    label: str, unit: str, items: Iterable[Any] | None = None, *, total: int | None = None, quiet: bool = False
) -> "tqdm":
    """A bar in a terminal. In a log, or in a worker whose bar would overwrite others, a line now and then."""
    from tqdm import tqdm

    if sys.stderr.isatty() and not parent_process():
        return tqdm(items, label, total, leave=False, unit=unit, disable=quiet)
    timing = dict.fromkeys(("delay", "mininterval", "maxinterval"), _LINE_SECONDS)
    line = "  {desc}: {unit} {n_fmt} of {total_fmt}"
    return tqdm(items, label, total, False, _Lines(), unit=unit, disable=quiet, bar_format=line, position=0, **timing)


class _Lines:
    """Turns what a bar would draw over itself into lines."""

    def write(self, drawn: str) -> None:
        if drawn.strip():
            say(drawn.strip("\r").rstrip())

    def flush(self) -> None:
        sys.stderr.flush()
