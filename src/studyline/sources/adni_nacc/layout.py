"""How a table is declared."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from studyline.sources.adni_nacc.cells import Cell


@dataclass(frozen=True, eq=False)
class Layout:
    """A documented table.

    `keys`, `marks` and `main` list needs. A need is written `A|B+C`: column A, or else both B and C.
    """

    cohort: str
    name: str
    file_name: str
    """A pattern of the file's name in lower case, with `_` between words, and without prefix and release."""
    columns: Mapping[str, Cell]
    """All that is read. Only `keys` must be there."""
    keys: tuple[str, ...]
    """Who was seen and when."""
    marks: tuple[str, ...]
    """What tells this table from all others, if the file's name does not."""
    main: tuple[str, ...]
    """What the table is downloaded for. An absence gets a warning."""
    unless: tuple[str, ...] = ()
    """Columns that betray another table with the same marks."""
    dated_by: tuple[str, ...] = ()
    """The columns that may hold a row's date, in order of preference."""
    date_parts: tuple[str, str, str] | None = None
    """The year, month and day that otherwise do."""
    holds_visits: bool = False


def unmet(needs: Iterable[str], columns: Collection[str]) -> list[str]:
    return [
        need
        for need in needs
        if not any(all(name in columns for name in option.split("+")) for option in need.split("|"))
    ]


def usual_columns(needs: Iterable[str], columns: Collection[str]) -> list[str]:
    """The columns that would meet each need in its first, most usual way."""
    return [name for need in needs for name in need.split("|")[0].split("+") if name not in columns]
