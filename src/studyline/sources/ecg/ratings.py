"""Abnormalities as raters saw them. A rater who did not read a record has no row for it, which is not "absent"."""

import ast
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from studyline.errors import InputError, listing, rows_phrase, suggestion
from studyline.hashing import is_clutter
from studyline.sources.ecg.settings import EcgFolder
from studyline.sources.names import fold_name
from studyline.sources.table import ROW, Table
from studyline.sources.table_files import TABLE_SUFFIXES, read_table

RATINGS = pl.Schema(
    dict.fromkeys(("record", "rater", "abnormality"), pl.String()) | {"present": pl.Boolean(), "belief": pl.Float64()}
)
"""`belief` is 1 or 0, unless the rater gave a likelihood."""
DECISION = "(decision)"
"""The rater of an adjudicated decision. It is no independent reading."""
DECISIONS = ("unified_decision", "gold_standard", "consensus")
MOST_ABNORMALITIES = 200
_RECORD_COLUMNS = ("record", "id", "ecg_id", "exam_id", "id_exam")
_ROW_NUMBERS = re.compile(r"Unnamed: \d|index$")  # as pandas writes them
_BLANKS = ("", "na", "n/a", "nan", "null", "-")
Beliefs = Mapping[str, float | None]
"""What one rater says of one record. An abnormality that is left out is absent, and None means unread."""


@dataclass(frozen=True)
class Listed:
    """What a layout's tables say."""

    ratings: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=RATINGS))
    paths: dict[str, Path] = field(default_factory=dict)
    """By the records' names. Without any, the folder is searched."""
    patients: dict[str, str] = field(default_factory=dict)
    parts: dict[str, str] = field(default_factory=dict)
    """The makers' own split."""
    unused: list[str] = field(default_factory=list)
    """Tables or columns that might be raters', but were not taken for any."""


def from_beliefs(readings: Iterable[tuple[str, str, Beliefs]], source: str) -> pl.DataFrame:
    """From each record, rater and what they named. Names that differ in case or spacing alone are one."""
    spellings: dict[str, str] = {}
    folded = [
        (record, rater, {spellings.setdefault(fold_name(name), name): belief for name, belief in beliefs.items()})
        for record, rater, beliefs in readings
    ]
    _check_count(len(spellings), source)
    rows = [
        (record, rater, name, belief > 0, belief)
        for record, rater, beliefs in folded
        for name in sorted(spellings.values())
        if (belief := beliefs.get(name, 0.0)) is not None
    ]
    return pl.DataFrame(rows, RATINGS, orient="row")


def literal(cell: str) -> Any:
    """Parsed, never run. Raises ValueError."""
    try:
        return ast.literal_eval(" ".join(cell.split()))
    except (SyntaxError, TypeError, MemoryError, RecursionError):
        raise ValueError from None


def beliefs_in(cell: str | None) -> Beliefs | None:
    """A list of names, or names with their truth, as Python writes them; or plain names between commas."""
    if cell is None or cell.strip().lower() in _BLANKS:
        return None
    if cell.strip().lower() == "none":  # Python's word for unread, and a person's for absent
        raise ValueError
    found = literal(cell) if re.search(r"[\[\]{}]|^\s*\(", cell) else re.split(r"[,;|\n]", cell)
    found = [found] if isinstance(found, str | int) else found
    if not isinstance(found, dict):
        if len(found) > 1 and all(each in (0, 1) for each in found):  # truths by place, without their names
            raise ValueError
        return {name: 1.0 for each in found if (name := str(each).strip())}
    if not all(value is None or (isinstance(value, int | float) and 0 <= value <= 1) for value in found.values()):
        raise ValueError
    return {str(name).strip(): None if value is None else float(value) for name, value in found.items()}


def tables_in(folder: Path) -> dict[str, Path]:
    files = (file for file in sorted(folder.iterdir()) if file.suffix.lower() in TABLE_SUFFIXES)
    return {file.stem: file for file in files if not is_clutter(file.name)}


def choose_raters(names: list[str], source: EcgFolder, where: str) -> dict[str, str]:
    """The rater that each chosen column or table stands for."""
    by_fold = {fold_name(name): name for name in names}
    asked = [*source.raters, *filter(None, [source.decision])]
    if unknown := [name for name in asked if fold_name(name) not in by_fold]:
        raise InputError(*(f"{where}: there is no rater '{name}'. {suggestion(name, names)}" for name in unknown))
    decisions = map(fold_name, [source.decision] if source.decision else DECISIONS)
    decision = next((by_fold[name] for name in decisions if name in by_fold), None)
    raters = [by_fold[fold_name(name)] for name in source.raters] or names
    return {name: name for name in raters} | ({decision: DECISION} if decision else {})


def read_rater_tables(source: EcgFolder, restricted: bool) -> Listed:
    """A table for each rater, with a column for each abnormality. Without a column of records, rows go by place."""
    files = tables_in(source.path)
    parts, heights, patients = [], {}, [pl.DataFrame(schema=dict.fromkeys(("record", "patient"), pl.String))]
    for stem, rater in choose_raters(list(files), source, source.path.name).items():
        table = read_table(files[stem], source)
        key = [name for name in table.columns if fold_name(name) in map(fold_name, _RECORD_COLUMNS)][:1]
        patient = [name for name in table.columns if fold_name(name) in map(fold_name, patient_column(table, source))]
        names = [name for name in table.columns if name not in key + patient and not _ROW_NUMBERS.match(name)]
        _check_count(len(names), table.name)
        rows = _truths(table, key, patient, names, restricted)
        if not key:
            if rows[ROW][-1] - rows[ROW][0] >= rows.height:
                raise InputError(
                    f"{table.name}: it has an empty row, which may be a record that was not read, and no column "
                    "`record` to tell. Add that column, or delete a row that stands for no record."
                )
            heights[table.name] = f"rows {rows[ROW][0]:,} to {rows[ROW][-1]:,}"
        record = pl.col(key[0]) if key else pl.int_range(1, pl.len() + 1).cast(pl.String)
        if patient:
            patients.append(rows.select(record=record, patient=patient[0]))
        wide = rows.select(record.alias(" record"), *names)
        long = wide.unpivot(index=" record", variable_name="abnormality", value_name="belief")
        parts.append(long.rename({" record": "record"}).with_columns(rater=pl.lit(rater)))
    if heights and (len(heights) < len(parts) or len(set(heights.values())) > 1):
        raise InputError(
            f"{listing([f'{name} has {span}' for name, span in heights.items()])}, and no column `record`. "
            "Rows are then matched by place, so every table must have the same. Add that column to each."
        )
    return Listed(_tidy(pl.concat(parts), source.path.name), patients=_patients(pl.concat(patients), source.path.name))


def read_long_ratings(file: Path, source: EcgFolder, restricted: bool) -> Listed:
    """A row for each `record`, `rater` and `abnormality`, with `present`."""
    table = read_table(file, source, ("record", "rater", "abnormality", "present"))
    patient = patient_column(table, source)
    rows = _truths(
        table, ["record"], ["rater", "abnormality", *patient], ["present"], restricted, ("rater", "abnormality")
    )
    rows = rows.with_columns(_in_one_spelling(rows["rater"]))
    raters = choose_raters(rows["rater"].unique(maintain_order=True).to_list(), source, table.name)
    chosen = rows.filter(pl.col("rater").is_in(list(raters))).with_columns(pl.col("rater").replace(raters))
    patients = _patients(rows.select("record", patient=patient[0]), table.name) if patient else {}
    return Listed(_tidy(chosen.rename({"present": "belief"}), table.name), patients=patients)


def patient_column(table: Table, source: EcgFolder) -> list[str]:
    return [source.patient] if source.patient else [name for name in ("patient_id", "patient") if table.has(name)][:1]


def refuse_blanks(table: Table, rows: pl.DataFrame, names: Iterable[str]) -> None:
    for name in names:
        if blank := rows[ROW].filter(rows[name].is_null()).to_list():
            raise InputError(f"{table.name}, {rows_phrase(blank)}, column '{name}': expected a value. Fill it in.")


def refuse_repeats(table: Table, rows: pl.DataFrame, name: str) -> None:
    refuse_blanks(table, rows, [name])
    if twice := rows[ROW].filter(rows[name].is_duplicated()).to_list():
        raise InputError(f"{table.name}, {rows_phrase(twice)}, column '{name}': expected each record once. Merge them.")


def _patients(pairs: pl.DataFrame, where: str) -> dict[str, str]:
    known = pairs.drop_nulls().unique()
    if count := known["record"].filter(known["record"].is_duplicated()).n_unique():
        raise InputError(f"{where}: expected one patient for each record, but {count:,} have two. Correct them.")
    return dict(known.rows())


def _truths(
    table: Table, key: list[str], texts: list[str], names: list[str], restricted: bool, filled: Iterable[str] = ()
) -> pl.DataFrame:
    rows = table.select(identifiers=key, texts=texts, numbers=names, restricted=restricted)
    refuse_blanks(table, rows, [*key, *filled])
    if faults := [
        f"{table.name}, {rows_phrase(wrong)}, column '{name}': expected 1 for present, 0 for absent, or a blank for "
        "not read. Correct the cell, or remove a column that is no abnormality."
        for name in names
        if (wrong := rows[ROW].filter(~rows[name].is_in([0.0, 1.0])).to_list())
    ]:
        raise InputError(*faults)
    return rows


def _in_one_spelling(names: pl.Series) -> pl.Series:
    """The first, of those that differ in case or spacing alone."""
    firsts: dict[str, str] = {}
    return names.replace({name: firsts.setdefault(fold_name(name), name) for name in names.unique(maintain_order=True)})


def _tidy(long: pl.DataFrame, where: str) -> pl.DataFrame:
    known = long.with_columns(_in_one_spelling(long["abnormality"]), present=pl.col("belief") > 0).drop_nulls("belief")
    _check_count(known["abnormality"].n_unique(), where)
    if known.select("record", "rater", "abnormality").is_duplicated().any():
        raise InputError(f"{where}: a rater has two rows for one record and abnormality. Keep one.")
    return known.select(RATINGS.names())


def _check_count(count: int, where: str) -> None:
    if count > MOST_ABNORMALITIES:
        raise InputError(
            f"{where}: found {count:,} abnormalities, and expected at most {MOST_ABNORMALITIES}. Is a column of free "
            "text taken for a rater's? Name the right ones in `raters`."
        )
