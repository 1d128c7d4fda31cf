"""Names in one spelling. Apart from `table`, so that settings can use them without loading polars."""

import re
import unicodedata

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def fold_name(name: str) -> str:
    """A column name without its letter case and word separators."""
    return re.sub(r"[\s_.\-\u200b-\u200f\ufeff]+", "", unicodedata.normalize("NFKC", name)).casefold()
