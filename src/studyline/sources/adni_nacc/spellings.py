"""Genotypes and months of birth, which spreadsheets turn into dates."""

import re

from studyline.sources.names import MONTHS

_TIME = r"[t ]\d+:\d\d.*"


def e4_copies(genotype: str) -> str | None:
    """The number of e4 alleles in `3/4`, `e3/e4` or `34`, or in the `4-Mar` or `2026-03-04` made of it."""
    parts = list(genotype) if genotype.isdecimal() else _parts(genotype)
    if len(parts) == 3 and not genotype.isdecimal():
        parts = parts[1:] if len(parts[0]) == 4 else parts[:2]
    alleles = [_number(part) for part in parts]
    return str(alleles.count(4)) if len(alleles) == 2 and set(alleles) <= {2, 3, 4} else None


def month_of_birth(label: str) -> str | None:
    """`1938-02` from `02/1938`, or from the `Feb-38` or `2/1/1938` made of it; `1938` without a month."""
    if not (parts := _parts(label)):
        return None
    written_year = parts.pop(0 if len(parts[0]) == 4 else -1)
    year = _number(written_year) + (1900 if len(written_year) == 2 else 0)
    if not 1875 <= year <= 2015:
        return None
    if not parts:
        return str(year)
    named = [part for part in parts if part in MONTHS]
    months = [month for month in map(_number, named or parts) if 1 <= month <= 12]
    # A spreadsheet supplies the day as 1, so beside another number a 1 is the day, in either order.
    month = next((month for month in months if month != 1), 1 if months else None)
    if label.startswith(written_year) and months:
        month = months[0]
    return f"{year}-{month:02}" if month else None


def _parts(label: str) -> list[str]:
    return re.findall(rf"[0-9]+|{'|'.join(MONTHS)}", re.sub(_TIME, "", label))


def _number(part: str) -> int:
    return MONTHS.index(part) + 1 if part in MONTHS else int(part)
