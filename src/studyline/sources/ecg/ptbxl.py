"""PTB-XL's table."""

import re
from pathlib import Path

from studyline.errors import InputError, rows_phrase
from studyline.sources.ecg.ratings import Beliefs, Listed, from_beliefs, literal, refuse_repeats
from studyline.sources.ecg.records import header_of
from studyline.sources.ecg.settings import EcgFolder
from studyline.sources.table import ROW
from studyline.sources.table_files import read_table

TABLE, RATER = "ptbxl_database.csv", "cardiologists"
_PARTS = {9: "validation", 10: "test"}  # as its makers recommend
_AXES = {"LAD": ("LAD", "ALAD"), "RAD": ("RAD", "ARAD")}


def record_path(root: Path, ecg_id: int) -> Path:
    """At 500 Hz or, if only that was downloaded, at 100."""
    folder = f"{ecg_id // 1000 * 1000:05d}"
    fine, coarse = root / f"records500/{folder}/{ecg_id:05d}_hr", root / f"records100/{folder}/{ecg_id:05d}_lr"
    return coarse if header_of(coarse).exists() and not header_of(fine).exists() else fine


def statements_in(cell: str) -> Beliefs:
    """A likelihood of 0 means that none was given, not that the statement is false."""
    found = literal(cell)
    if not isinstance(found, dict) or not all(
        isinstance(each, int | float) and 0 <= each <= 100 for each in found.values()
    ):
        raise ValueError
    return {str(code): likelihood / 100 or 1.0 for code, likelihood in found.items()}


def read_ptbxl(source: EcgFolder, restricted: bool) -> Listed:
    table = read_table(source.path / TABLE, source, ("ecg_id", "patient_id", "scp_codes"))
    axis, fold = ([name] * table.has(name) for name in ("heart_axis", "strat_fold"))
    rows = table.select(
        identifiers=["ecg_id"], labels=["patient_id"], texts=["scp_codes", *axis], numbers=fold, restricted=restricted
    )
    refuse_repeats(table, rows, "ecg_id")
    listed, readings, wrong = Listed(), [], []
    for row in rows.iter_rows(named=True):
        try:
            number, beliefs = int(re.sub(r"[.,]0+$", "", row["ecg_id"])), statements_in(row["scp_codes"] or "")
        except ValueError:
            wrong.append(row[ROW])
            continue
        heart = (row.get("heart_axis") or "").upper()
        axes = {code: float(heart in names) if heart else None for code, names in _AXES.items()}
        readings.append((record := str(number), RATER, {**beliefs, **axes}))
        listed.paths[record] = record_path(source.path, number)
        if row["patient_id"]:
            listed.patients[record] = row["patient_id"]
        if row.get("strat_fold"):
            listed.parts[record] = _PARTS.get(row["strat_fold"], "training")
    if wrong:
        raise InputError(
            f"{TABLE}, {rows_phrase(wrong)}: expected a whole number for ecg_id, and scp_codes such as "
            "{'NORM': 100.0}. Download the table again."
        )
    return Listed(from_beliefs(readings, TABLE), listed.paths, listed.patients, listed.parts)
