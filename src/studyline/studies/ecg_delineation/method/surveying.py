"""Delineating and measuring many records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from safetensors.numpy import load_file, save_file

from studyline.kept import Kept
from studyline.learning.workers import share
from studyline.progress import counter
from studyline.settings import Compute
from studyline.sources.ecg import calibration
from studyline.sources.ecg.records import Record, first_signal
from studyline.sources.ecg.signal import Ecg
from studyline.studies.ecg_delineation.data.records import KEY, Records
from studyline.studies.ecg_delineation.method.delineator import FOUND, Block, Delineator
from studyline.studies.ecg_delineation.method.measuring import MEASUREMENTS, Measured, measure_blocks
from studyline.studies.ecg_delineation.method.portraits import LENGTH, Portraits, portrait

WAVES_FILE, MEASUREMENTS_FILE, _PORTRAITS = "waves.parquet", "measurements.parquet", "portraits.safetensors"
SUMMARY = pl.Schema({"beats": pl.Int64()} | dict.fromkeys(MEASUREMENTS, pl.Float64()))
_BATCH = 250


@dataclass(frozen=True)
class Surveyed:
    measured: Measured
    portrait: Portraits

    @property
    def row(self) -> dict[str, Any]:
        rounded = {name: value and round(value, 1) for name, value in self.measured.summary.items()}
        return {"beats": self.measured.beats.height} | rounded


def survey(record: Record | Ecg, delineator: Delineator, waves: list[pl.DataFrame] | None = None) -> Surveyed:
    """Each lead's waves are added to `waves`, if they are wanted."""

    def blocks() -> Iterator[Block]:
        for block in delineator.blocks(record):
            if waves is not None:
                waves.append(block.own_waves())
            yield block

    start, checked = first_signal(record)
    measured = measure_blocks(blocks(), calibration.faults(checked))
    return Surveyed(measured, portrait(checked, start, measured))


def store_surveys(folder: Path, records: Records, weights: Path | None, compute: Compute, kept: Kept) -> None:
    """In the order of the table of records. Finished batches outlive a killed run."""
    bare = Records(
        records.table.clear(), records.marks.clear(), records.ratings.clear(), {}, records.sources, records.restricted
    )
    batches = [records.table.slice(start, _BATCH) for start in range(0, max(1, records.table.height), _BATCH)]
    tasks = [partial(_store_batch, bare, rows, weights, kept.under(str(at))) for at, rows in enumerate(batches)]
    alone = compute.model_copy(update={"workers": 1})  # starting workers takes as long as a batch
    done = share(tasks, compute.per_core if len(tasks) > 1 else alone)
    parts: Sequence[Path] = list(counter("waves", "batch", done, total=len(tasks)))
    for name in (WAVES_FILE, MEASUREMENTS_FILE):
        pl.scan_parquet([part / name for part in parts], glob=False).sink_parquet(folder / name)
    save_file({"portraits": np.concatenate([load_portraits(part) for part in parts])}, folder / _PORTRAITS)


def load_portraits(folder: Path) -> Portraits:
    return np.asarray(load_file(folder / _PORTRAITS)["portraits"])


def _store_batch(records: Records, rows: pl.DataFrame, weights: Path | None, kept: Kept) -> Path:
    def write(folder: Path) -> None:
        delineator, summaries = Delineator.load(weights), []
        portraits = np.zeros((rows.height, LENGTH), np.float32)
        tables = [pl.DataFrame(schema=dict.fromkeys(KEY, pl.String()) | FOUND)]
        for index, row in enumerate(rows.iter_rows(named=True)):
            waves: list[pl.DataFrame] = []
            found = survey(records.open(row), delineator, waves)
            tables.append(pl.concat(waves).select(*(pl.lit(row[name]).alias(name) for name in KEY), pl.all()))
            summaries.append(found.row)
            portraits[index] = found.portrait
        pl.concat(tables, rechunk=True).write_parquet(folder / WAVES_FILE)
        rows.select(KEY).hstack(pl.DataFrame(summaries, SUMMARY)).write_parquet(folder / MEASUREMENTS_FILE)
        save_file({"portraits": portraits}, folder / _PORTRAITS)

    if not kept.find():
        kept.keep(write)
    folder = kept.find()
    assert folder
    return folder
