"""The exceptions that commands show without a traceback, and the phrases that their messages share."""

import shlex
import sys
from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class InputError(Exception):
    """Bad input, bad settings or a failed data check.

    Each fault names where it is, what was expected and the remedy. Commands print the faults without a
    traceback and exit with status 2.
    """

    def __init__(self, *faults: str) -> None:
        super().__init__(*faults)
        self.faults = list(faults)

    def __str__(self) -> str:
        return "\n".join(self.faults)


class UnavailableError(Exception):
    """A server or worker that the work needs is not there, or not fit for it. Commands exit with status 1."""


def suggestion(name: str, options: Iterable[str]) -> str:
    """A sentence offering the option nearest to a misspelt name, or listing the options."""
    by_lower_case = {option.lower(): option for option in options}
    if nearest := get_close_matches(name.lower(), by_lower_case, n=1):
        return f"Did you mean '{by_lower_case[nearest[0]]}'?"
    if not by_lower_case:
        return "There are none."
    return f"Choose from: {listing(list(by_lower_case.values()), most=15)}."


def listing(items: Sequence[object], most: int = 5, total: int | None = None) -> str:
    """The first few items, and how many more there are."""
    shown = items[:most]
    hidden = (len(items) if total is None else total) - len(shown)
    return ", ".join(map(str, shown)) + (f" and {hidden:,} more" if hidden > 0 else "")


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def missing_extra(module: str | None, extra: str) -> str:
    """This environment's own pip adds the extra to the Studyline that is installed, wherever that came from."""
    command = f'{shlex.quote(sys.executable)} -m pip install "studyline[{extra}]"'
    return f"it needs {module}. Add the extra with: {command}"


def rows_phrase(rows: Sequence[int]) -> str:
    return f"row {rows[0]}" if len(rows) == 1 else f"rows {listing(rows)}"
