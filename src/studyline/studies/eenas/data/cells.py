"""NAS-Bench-201's cells with their published proxies and accuracy, from one table or several."""

from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from studyline.errors import InputError, rows_phrase
from studyline.evidence.rules import Rule, Suite
from studyline.evidence.splits import drawn_parts
from studyline.sources.table import ROW, Table
from studyline.sources.table_files import read_table
from studyline.studies.eenas.data.architectures import Cell
from studyline.studies.eenas.data.layouts import table_files
from studyline.studies.eenas.data.simulation import write_cells
from studyline.studies.eenas.settings import PROXIES, CellFiles, SimulatedCells, Split

_KEYS, _ACCURACIES = ("net", "net_str", "architecture"), ("val_accs", "accuracy")
_ONLY_PUBLISHED = ("fisher", "grasp", "plain")
_SENTINEL = -1e8  # NASLib's score for a network that no signal passes through
CELLS, _FEWEST = "cells.parquet", 20


def read_cells(source: CellFiles | SimulatedCells, split: Split) -> tuple[pl.DataFrame, list[str]]:
    """`name`, `part`, `accuracy` in percent and the proxies; and warnings."""
    if isinstance(source, SimulatedCells):
        with TemporaryDirectory() as scratch:
            return read_cells(CellFiles(path=write_cells(Path(scratch), source.simulated)), split)
    path, cells = source.path, None
    for file in table_files(path):
        table = read_table(file, source, _KEYS)
        if any(map(table.has, _KEYS)) and (
            wanted := list(filter(table.has, (*_ACCURACIES, *PROXIES, *_ONLY_PUBLISHED)))
        ):
            rows = _named(table, wanted).rename({"val_accs": "accuracy"}, strict=False)
            cells = (
                rows
                if cells is None
                else cells.join(rows.drop(cells.columns[1:], strict=False), "name", "full", coalesce=True)
            )
    if cells is None or "accuracy" not in cells or not any(name in cells for name in PROXIES):
        raise InputError(
            f"cells: expected tables in {path.name} with `net`, `val_accs`, and proxies such as synflow or nwot."
        )
    whole = cells.drop_nulls().sort("name")
    scored = whole.filter(pl.all_horizontal(pl.col(proxies_in(whole)) > _SENTINEL))
    dropped = {
        "lack an accuracy or a proxy": len(cells) - len(whole),
        "have −1e8 for a proxy that failed": len(whole) - len(scored),
    }
    if len(scored) and scored.select(pl.col("accuracy").max() <= 1).item():
        scored = scored.with_columns(pl.col("accuracy") * 100)
    parts = pl.Series("part", drawn_parts(scored["name"], split.validation, split.test), pl.String)
    return scored.with_columns(parts), [
        f"Cells that {why} were left out: {count:,}." for why, count in dropped.items() if count
    ]


def _named(table: Table, wanted: list[str]) -> pl.DataFrame:
    """The tuple and the string order their edges differently. Where a table has both, they must agree."""
    keys = list(filter(table.has, _KEYS))
    rows = table.select(identifiers=keys, numbers=wanted, restricted=False)
    names = [{Cell.parse(text or "") for text in row} for row in rows.select(keys).rows()]
    if wrong := [row for row, found in zip(rows[ROW], names, strict=True) if None in found or len(found) > 1]:
        raise InputError(
            f"{table.name}, {rows_phrase(wrong)}: expected one NAS-Bench-201 cell in {' and '.join(keys)}."
        )
    rows = rows.with_columns(name=pl.Series([str(*found) for found in names]))
    if twice := rows.filter(pl.col("name").is_duplicated())[ROW].to_list():
        raise InputError(f"{table.name}, {rows_phrase(twice)}: the same cell. Keep one row for each.")
    return rows.select("name", *wanted)


def proxies_in(cells: pl.DataFrame) -> list[str]:
    return [name for name in (*PROXIES, *_ONLY_PUBLISHED) if name in cells]


def save_cells(folder: Path, cells: pl.DataFrame) -> None:
    cells.write_parquet(folder / CELLS, use_pyarrow=True)


def load_cells(folder: Path) -> pl.DataFrame:
    return pl.read_parquet(folder / CELLS, glob=False)


def suites(cells: pl.DataFrame) -> list[Suite]:
    is_test = pl.col("part") == "test"
    counts = cells.select(
        fewest=pl.min_horizontal(is_test.sum(), (~is_test).sum()), accuracies=pl.col("accuracy").n_unique()
    )
    rules = [
        Rule("fewest", f"{_FEWEST} cells or more to choose proxies on, and to test them", "Add cells.", low=_FEWEST),
        Rule("accuracies", "accuracies that differ", "Check the column.", low=2),
    ]
    percent = Rule("accuracy", "an accuracy from 0 to 100", "Correct it.", low=0, high=100)
    return [Suite("cells", counts, rules), Suite("cells", cells, [percent]).naming(pl.col("name"))]
