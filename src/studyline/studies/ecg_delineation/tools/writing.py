"""What the commands write, without holding a long record or its waves in memory."""

import warnings
from pathlib import Path

import polars as pl

from studyline.errors import InputError, listing
from studyline.exports import replacing, table_writer
from studyline.progress import counter
from studyline.sources.ecg.records import Record, open_record, records_at
from studyline.sources.ecg.settings import RecordFormat
from studyline.studies.ecg_delineation.method.delineator import Delineator


def write_waves(paths: list[Path], form: RecordFormat, weights: Path | None, output: Path) -> int:
    """Returns their number."""
    records, delineator, count, empty = _opened(records_at(paths), form), Delineator.load(weights), 0, []
    seconds = sum(record.length / record.rate for record in records)
    with (
        replacing(output) as unfinished,
        table_writer(unfinished) as write,
        counter("delineating", "second", total=round(seconds)) as bar,
    ):
        for record in records:
            before = count
            for block in delineator.blocks(record):
                write(waves := block.own_waves().select(pl.lit(record.name).alias("record"), pl.all()))
                count += waves.height
                bar.update(int((min(block.own.stop, block.ecg.length) - block.own.start) / record.rate))
            empty += [record.name] * (count == before)
    if empty:
        warnings.warn(f"no wave was found in {listing(empty)}.", stacklevel=1)
    return count


def _opened(paths: dict[str, Path], form: RecordFormat) -> list[Record]:
    """Every fault is found before the work starts."""
    records = []
    faults: list[str] = []
    for name, path in paths.items():
        try:
            records.append(record := open_record(path, form, name))
            record.read(record.length - 1)
        except InputError as error:
            faults += error.faults
    if faults:
        raise InputError(*faults[:20])
    return records


def draw(path: Path, form: RecordFormat, weights: Path | None, start: float, seconds: float, output: Path) -> None:
    from studyline.evidence.figures import house_style
    from studyline.studies.ecg_delineation.report.paper import check_window, plot

    check_window(record := open_record(path, form), start, seconds)
    first = max(0, round((start - 10) * record.rate))
    waves = Delineator.load(weights).delineate(record.read(first, round((start + seconds + 10) * record.rate)))
    figure = plot(
        record, waves.with_columns(pl.col("onset", "offset") + first), start=start, seconds=seconds, title=record.name
    )
    with house_style(), replacing(output) as unfinished:
        figure.savefig(unfinished, dpi=200)
