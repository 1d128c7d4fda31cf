"""Settings of a table of clinical notes."""

from studyline.settings import InputPath, Settings
from studyline.sources.settings import TableFormat


class NoteColumns(Settings):
    """The file's column for each role. One that is left out is found by its own name or a usual one."""

    note_id: str | None = None
    """The note's identifier. Without such a column, notes are numbered from 1."""
    subject_id: str | None = None
    """The patient. Without such a column, each note is a patient of its own."""
    hadm_id: str | None = None
    """The admission."""
    note_seq: str | None = None
    """MIMIC's running number."""
    note_num: str | None = None
    """The note's place among its patient's notes, from 1. This or `charttime` must order a patient's notes."""
    charttime: str | None = None
    """The note's date, with or without a time of day."""
    storetime: str | None = None
    """When the note was stored. It is only copied into the release."""
    text: str | None = None
    """The note itself, of at most 5 million characters. It is the one column that a table must have."""


class NoteFormat(TableFormat):
    """What a table of notes cannot say about itself."""

    columns: NoteColumns = NoteColumns()
    """The file's column for each role that is not found by its name."""


class NoteTable(NoteFormat):
    """A CSV, TSV, Parquet or Excel file with one row for each note."""

    path: InputPath
    """The file, such as MIMIC-IV-Note's discharge.csv.gz."""
