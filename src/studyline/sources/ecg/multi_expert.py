"""The layouts of the multi-expert data set, and of its makers' earlier ISP set."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from studyline.errors import InputError, rows_phrase
from studyline.hashing import is_clutter
from studyline.sources.ecg import ratings
from studyline.sources.ecg.marks import MARKS, WAVES, Wave, marks_table
from studyline.sources.ecg.settings import EcgFolder
from studyline.sources.names import fold_name
from studyline.sources.table import ROW, Table
from studyline.sources.table_files import read_table

TABLE, RATER = "map_file.csv", "cardiologists"
_OWN_COLUMNS = ("ID", "segmented", "device_id", "age", "sex")
ISP_TABLES = "*_isp_delineation_data.csv"


def read_multi_expert(source: EcgFolder, restricted: bool) -> tuple[ratings.Listed, set[str] | None]:
    """With the records that are said to be segmented, if the table says."""
    table = read_table(source.path / TABLE, source, ("ID", "segmented", "unified_decision"))
    patient, segmented = ratings.patient_column(table, source), ["segmented"] * table.has("segmented")
    raters = ratings.choose_raters(_candidates(table, source), source, TABLE)
    rows = table.select(identifiers=["ID", *patient], texts=list(raters), numbers=segmented, restricted=restricted)
    ratings.refuse_repeats(table, rows, "ID")
    faults: list[str] = []
    readings = [each for column, rater in raters.items() for each in _readings(rows, column, rater, faults)]
    if faults:
        raise InputError(*faults)
    patients = dict(rows.select("ID", *patient).drop_nulls().rows()) if patient else {}
    paths = {record: source.path / "data" / Path(record).name for record in rows["ID"]}
    marked = set(rows.filter(pl.col("segmented") == 1)["ID"]) if segmented else None
    known = {fold_name(name) for name in (*raters, *patient, *_OWN_COLUMNS)}
    unused = [f"the column '{name}'" for name in table.columns if fold_name(name) not in known and not source.raters]
    return ratings.Listed(ratings.from_beliefs(readings, TABLE), paths, patients, unused=unused), marked


def _candidates(table: Table, source: EcgFolder) -> list[str]:
    """Unless raters are named, a column is one's if it holds a Python list or dict."""
    if source.raters:
        return table.columns
    cells = table.select(texts=table.columns)
    decisions = {fold_name(name) for name in (source.decision or "", *ratings.DECISIONS)}
    return [name for name in table.columns if fold_name(name) in decisions or cells[name].str.contains(r"^[\[{]").any()]


def _readings(
    rows: pl.DataFrame, column: str, rater: str, faults: list[str]
) -> Iterator[tuple[str, str, ratings.Beliefs]]:
    wrong = []
    for row, record, cell in rows.select(ROW, "ID", column).iter_rows():
        try:
            if (beliefs := ratings.beliefs_in(cell)) is not None:
                yield record, rater, beliefs
        except (ValueError, TypeError):
            wrong.append(row)
    if wrong:
        faults.append(
            f"{TABLE}, {rows_phrase(wrong)}, column '{column}': expected a list such as ['AFIB'], [] for none, or a "
            "blank for not read. Correct the cell, or name the raters' columns in `raters`."
        )


def read_isp(source: EcgFolder, restricted: bool) -> tuple[ratings.Listed, pl.DataFrame]:
    """With its marks, which hold for all leads. It gives no peaks, so each wave's middle stands in."""
    listed, marks = ratings.Listed(), [pl.DataFrame(schema=MARKS)]
    headers = sorted(source.path.rglob("*.hea"))
    for file in sorted(each for each in source.path.glob(ISP_TABLES) if not is_clutter(each.name)):
        part, table = file.name.partition("_")[0], read_table(file, source, ("file_name", "target"))
        rows = table.select(identifiers=["file_name"], texts=["target"], restricted=restricted)
        ratings.refuse_repeats(table, rows, "file_name")
        # Its training and test records may be numbered alike, in folders of their own.
        own = [each for each in headers if part in str(each.parent.relative_to(source.path))] or headers
        paths = {each.stem: each.with_suffix("") for each in own}
        for row, name, cell in rows.select(ROW, "file_name", "target").iter_rows():
            try:
                spans = sorted(ratings.literal(cell or ""), key=lambda span: span[1])
                waves = [Wave(WAVES[kind], int(on), int(on + off) // 2, int(off)) for kind, on, off in spans]
            except (ValueError, TypeError, LookupError):
                raise InputError(
                    f"{table.name}, row {row}, column 'target': expected a list of (class, onset, offset). Correct it."
                ) from None
            listed.paths[record := f"{part}/{name}"] = paths.get(name, source.path / Path(name).name)
            if part == "test":
                listed.parts[record] = part
            marks.append(marks_table(record, RATER, None, waves, selected=False))
    return listed, pl.concat(marks)
