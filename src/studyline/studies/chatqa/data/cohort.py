"""Choosing patients from the stored notes, and the rules that the notes must keep."""

from collections.abc import Collection, Iterable
from pathlib import Path

import polars as pl
from pyarrow import parquet

from studyline.evidence.rules import Rule, Suite
from studyline.hashing import hash_text
from studyline.sources.table import ROW
from studyline.studies.chatqa.data.conversations import Note, Patient
from studyline.studies.chatqa.settings import MOST_NOTES

_ORDER = ("note_num", "charttime", "note_seq")


def catalogue(notes: Path) -> pl.DataFrame:
    """All but the text."""
    return pl.scan_parquet(notes / "notes.parquet", glob=False).drop("text").collect()


def draw(notes: Path, most: int, seed: int) -> list[Patient]:
    """With the earliest notes of each. A larger number of patients includes a smaller."""
    subjects = catalogue(notes).filter(pl.col("characters") > 0)["subject_id"].unique()
    return patients(notes, in_random_order(subjects, str(seed))[:most], MOST_NOTES)


def in_random_order(subjects: Iterable[str], salt: str) -> list[str]:
    """As `evidence.splits.shuffled`, by the hash with which the measured benchmark's patients were drawn."""
    return sorted(subjects, key=lambda subject: hash_text(f"{salt} {subject}"))


def patients(notes: Path, subjects: Collection[str], most_notes: int | None = None) -> list[Patient]:
    """In the order given. One without notes has none."""
    found: dict[str, list[Note]] = {subject: [] for subject in subjects}
    wanted = pl.col("subject_id").is_in(pl.Series(list(found), dtype=pl.String).implode()) & (pl.col("characters") > 0)
    with parquet.ParquetFile(notes / "notes.parquet") as file:
        groups = [pl.DataFrame(file.read_row_group(index)).filter(wanted) for index in range(file.num_row_groups)]
    for row in pl.concat(groups).sort(*_ORDER, ROW).iter_rows(named=True):
        found[row["subject_id"]].append(Note.model_validate(row))
    return [Patient(subject_id=subject, notes=tuple(own[:most_notes])) for subject, own in found.items()]


def note_suites(notes: Path) -> list[Suite]:
    patient, number = "subject_id", pl.col("note_num")
    frame = catalogue(notes)
    orderly = [pl.col(name).is_not_null().all().over(patient) for name in _ORDER[:2]]
    numbered = (number.min() == 1) & (number.max() == pl.len()) & (number.n_unique() == pl.len())
    frame = frame.select(
        ROW,
        patient,
        note_id=pl.when(pl.col("note_id").is_unique()).then("note_id"),
        charttime=pl.when(pl.any_horizontal(orderly) | (pl.len().over(patient) == 1)).then(1),
        note_num=pl.when((numbered | number.is_null().all()).over(patient)).then(1),
        text=pl.col("characters"),
    )
    rules = [
        Rule(patient, "a patient for each note", "Fill it in, or name another column under source.columns."),
        Rule("note_id", "an identifier that no other note has", "Delete the copies, or fill it in."),
        Rule("charttime", "a date on each note of a patient with several", "Fill it in, or add a column note_num."),
        Rule("note_num", "each patient's notes to be numbered from 1, without gaps", "Add the missing notes."),
        Rule("text", "some text", "Those notes are left out.", low=1, blocking=False),
    ]
    return [Suite("The notes", frame, rules)]
