"""Dates as people and programs write them."""

import polars as pl

from studyline.sources.names import MONTHS

_LAST_SHORT_YEAR = 68  # as in POSIX: 68 is 2068, and 69 is 1969
_TIME = r"[t ,:]+\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[+-]\d\d(:?\d\d)?)?$"
_WEEKDAY = r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+"
_MARK = r" ?[-/. ] ?"
_GAP = r"[-/., ]*"
_YEAR = r"(?<year>[0-9]{4}|[0-9]{2})"
_MONTH_NAME = rf"(?<month>{'|'.join(MONTHS)})[a-z]*"
_DAY = r"(?<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_PLAIN_SPELLINGS = (
    rf"^(?<year>[0-9]{{4}}){_MARK}(?<month>[0-9]{{1,2}}){_MARK}{_DAY}$",
    r"^(?<year>[0-9]{4})(?<month>[0-9]{2})(?<day>[0-9]{2})$",
    rf"^{_DAY}{_GAP}{_MONTH_NAME}{_GAP}{_YEAR}$",
    rf"^{_MONTH_NAME}{_GAP}{_DAY}[-/., ]+{_YEAR}$",
    rf"^(?<year>[0-9]{{4}}){_GAP}{_MONTH_NAME}{_GAP}{_DAY}$",
)
_OPEN_SPELLINGS = {
    "month_first": rf"^(?<month>[0-9]{{1,2}}){_MARK}(?<day>[0-9]{{1,2}}){_MARK}{_YEAR}$",
    "day_first": rf"^(?<day>[0-9]{{1,2}}){_MARK}(?<month>[0-9]{{1,2}}){_MARK}{_YEAR}$",
}


def readings(text: pl.Series) -> pl.DataFrame:
    """Each text as a date in the columns `month_first` and `day_first`, null where it cannot be read that way."""
    spellings = text.unique().to_frame("text")
    bare = pl.col("text").str.normalize("NFKC").str.to_lowercase().str.replace(_TIME, "").str.replace(_WEEKDAY, "")
    spellings = spellings.with_columns(bare=bare)
    dates = spellings.select(
        "text",
        **{
            order: _date(pl.coalesce(_parts(pattern) for pattern in (*_PLAIN_SPELLINGS, spelling)))
            for order, spelling in _OPEN_SPELLINGS.items()
        },
    )
    return text.to_frame("text").join(dates, on="text", how="left", maintain_order="left").drop("text")


def date_from(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    """Like `pl.date`, but null for a day that does not exist."""
    parts = (part.cast(pl.Int32, strict=False) for part in (year, month, day))
    return pl.format("{}-{}-{}", *parts).str.to_date("%Y-%m-%d", strict=False)


def _parts(pattern: str) -> pl.Expr:
    """The year, month and day in that order, as text, where the pattern fits."""
    return pl.when(pl.col("bare").str.contains(pattern)).then(pl.col("bare").str.replace(pattern, "$year $month $day"))


def _date(parts: pl.Expr) -> pl.Expr:
    numbered = parts.str.replace_many(list(MONTHS), [str(number) for number in range(1, 13)])
    year, month, day = (numbered.str.split(" ").list.get(index).cast(pl.Int32) for index in range(3))
    century = pl.when(year <= _LAST_SHORT_YEAR).then(2000).when(year < 100).then(1900).otherwise(0)
    return date_from(year + century, month, day)
