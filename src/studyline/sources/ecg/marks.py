"""Waves as people marked them, from WFDB annotation files."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl
import wfdb

from studyline.errors import InputError
from studyline.sources.ecg.records import Record
from studyline.sources.sizes import exceed

WAVES = ("P", "QRS", "T")
BOUNDARIES = ("onset", "offset")
MARKS = pl.Schema(
    dict.fromkeys(("record", "rater", "lead", "wave"), pl.String())
    | dict.fromkeys(("onset", "peak", "offset", "stretch"), pl.Int64())
)
"""Times are in the record's samples, and null if unmarked. A mark without a lead holds for them all. The waves of one
`stretch` were marked without a gap, so whatever else lies between its first mark and its last is no wave."""

_MOST_BYTES = 20_000_000
_WAVE_OF = {"p": "P", "t": "T"} | dict.fromkeys("NLRBAaJSVrFejnE/fQ?", "QRS")  # WFDB's codes for beats


class Wave(NamedTuple):
    wave: str
    onset: int | None
    peak: int
    offset: int | None


def read_waves(record: Record, extension: str) -> list[Wave]:
    file = record.path.with_name(f"{record.path.name}.{extension}")
    if exceed([file], _MOST_BYTES):
        raise InputError(
            f"{record.name}: its .{extension} file is larger than {_MOST_BYTES // 10**6} MB. Split the record."
        )
    try:
        if not file.read_bytes().endswith(b"\0\0"):  # wfdb does not ask for the format's closing word
            raise EOFError
        found = wfdb.rdann(str(record.path), extension)
    except Exception:  # noqa: BLE001 - wfdb raises a bare Exception, among others
        raise InputError(
            f"{record.name}: its .{extension} file is damaged, cut off or no WFDB annotation file. Copy it again."
        ) from None
    # An annotation file may keep time at a rate of its own.
    samples = (found.sample * record.rate / (found.fs or record.rate)).round().astype(int).tolist()
    return waves_of(found.symbol, samples)


def waves_of(symbols: Iterable[str], samples: Iterable[int]) -> list[Wave]:
    """A bracket counts only right beside a peak, since either may be missing, and U waves have them too."""
    marks = [(symbol, at) for symbol, at in zip(symbols, samples, strict=True) if symbol in (*_WAVE_OF, "(", ")", "u")]
    waves: list[Wave] = []
    for before, (symbol, peak), after in zip([None, *marks], marks, [*marks[1:], None], strict=False):
        if symbol not in _WAVE_OF:
            continue
        onset = before[1] if before and before[0] == "(" else None
        offset = after[1] if after and after[0] == ")" else None
        if before and before[0] == symbol and symbol in "pt":  # the second peak of a biphasic wave
            waves[-1] = waves[-1]._replace(offset=offset)
        else:
            waves.append(Wave(_WAVE_OF[symbol], onset, peak, offset))
    return waves


def marks_table(record: str, rater: str, lead: str | None, waves: list[Wave], *, selected: bool) -> pl.DataFrame:
    """If only `selected` beats were marked, each is a stretch of its own."""
    rows, stretch, previous = [], 0, None
    for each in waves:
        stretch += selected and (each.wave == "P" or (each.wave == "QRS" and previous != "P"))
        rows.append((record, rater, lead, *each, stretch))
        previous = each.wave
    return pl.DataFrame(rows, MARKS, orient="row")


def spread(marks: pl.DataFrame, leads: Iterable[str]) -> pl.DataFrame:
    """With a copy, for each lead, of the marks that hold for all."""
    shared = marks.filter(pl.col("lead").is_null())
    return pl.concat([marks.drop_nulls("lead"), *(shared.with_columns(lead=pl.lit(lead)) for lead in leads)])


def stretches(marks: pl.DataFrame) -> pl.DataFrame:
    """The `first` and `last` mark of each of one lead's stretches, in order."""
    ends = {"first": pl.coalesce("onset", "peak").min(), "last": pl.coalesce("offset", "peak").max()}
    return marks.group_by("stretch").agg(**ends).drop("stretch").sort("first")
