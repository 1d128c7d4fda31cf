"""The row with the most or the least of something. No judge of one item at a time can find it."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from studyline.sources.names import MONTHS
from studyline.studies.edma.data.items import Item
from studyline.studies.edma.method.criteria import Comparison
from studyline.studies.edma.method.model import View
from studyline.studies.edma.method.words import stems

_YEAR = re.compile(r"(?<![\d,.])(1\d{3}|20\d\d)(?![\d,]\d)")
_NUMBER = re.compile(
    r"[^\w\-−]*([-−]?\d+(?:,\d{3})*(?:\.\d+)?)(?![\d,:]?\d) ?(thousand|million|billion)?", re.IGNORECASE
)
_SCALES = {"": 1, "thousand": 1e3, "million": 1e6, "billion": 1e9}
_LEAST_SHARE = 0.7  # of a column's cells that must be read, or else its extreme may be among the others


def compared(view: View, items: Sequence[Item], comparison: Comparison | None) -> View:
    """The view itself, unless it is a table's and just one column fits the comparison."""
    if not comparison or view.modality != "table" or len(view.matches) < 2:
        return view
    is_time = comparison.extreme in ("latest", "earliest")
    columns: dict[tuple[str, str], dict[int, float]] = defaultdict(dict)
    for place in view.matches:
        for column, cell in items[place].cells:
            if (value := _moment(cell) if is_time else _amount(cell)) is not None:
                columns[items[place].title, column][place] = value
    rows = Counter(items[place].title for place in view.matches)
    fits = {
        key: len(stems(key[1]) & stems(comparison.of))
        for key, values in columns.items()
        if len(values) >= max(2, _LEAST_SHARE * rows[key[0]])
    }
    best = [key for key, fit in fits.items() if fit == max(fits.values()) and (fit or is_time)]
    if len(best) != 1:
        return view
    values = columns[best[0]]
    extreme = (max if comparison.extreme in ("highest", "latest") else min)(values.values())
    kept = [place for place, value in values.items() if value == extreme]
    return view.narrowed(kept, "comparison", "table", f"the {comparison.extreme} {best[0][1]}")


def _amount(cell: str) -> float | None:
    found = _NUMBER.match(cell)
    return float(found[1].replace(",", "").replace("−", "-")) * _SCALES[(found[2] or "").lower()] if found else None


def _moment(cell: str) -> float | None:
    """To the day where the month is named or the year comes first, and otherwise to the year."""
    if len(cell.split()) > 6 or not (year := _YEAR.search(cell)):
        return None
    if iso := re.match(r"\d{4}-(\d\d)-(\d\d)", cell):
        month, day = int(iso[1]), int(iso[2])
    else:
        month = next((number for number, name in enumerate(MONTHS, 1) if re.search(rf"\b{name}", cell.lower())), 0)
        day = int(found[1]) if month and (found := re.search(r"\b(\d\d?)(?!\d)", cell)) else 0
    return int(year[1]) * 10_000 + month * 100 + day
