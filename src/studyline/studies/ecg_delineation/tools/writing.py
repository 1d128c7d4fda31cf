"""What the commands write, without holding a long record or its waves in memory."""

import warnings
from collections import Counter
from pathlib import Path

import polars as pl

from studyline.errors import listing
from studyline.exports import replacing, table_writer
from studyline.progress import counter
from studyline.sources.ecg.records import open_record, open_records, records_at
from studyline.sources.ecg.settings import RecordFormat
from studyline.studies.ecg_delineation.method.delineator import Delineator


def write_waves(paths: list[Path], form: RecordFormat, weights: Path | None, output: Path) -> int:
    """Returns their number."""
    named, delineator, counts = records_at(paths), Delineator.load(weights), Counter[str]()
    with replacing(output) as unfinished, table_writer(unfinished) as write:
        for record in counter("delineating", "record", open_records(named, form), total=len(named)):
            for block in delineator.blocks(record):
                write(waves := block.own_waves().select(pl.lit(record.name).alias("record"), pl.all()))
                counts[record.name] += waves.height
    if empty := [name for name in named if not counts[name]]:
        warnings.warn(f"no wave was found in {listing(empty)}.", stacklevel=1)
    return counts.total()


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
