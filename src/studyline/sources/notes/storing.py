"""Streaming notes and their sections into files."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from pyarrow import parquet

from studyline.errors import InputError, rows_phrase
from studyline.exports import refuse_other_format, replacing, write_table
from studyline.progress import Say
from studyline.sources.notes.reading import SCHEMA
from studyline.sources.notes.sections import SECTION_SCHEMA, section_table
from studyline.sources.table import ROW

NOTES_IN_ROW_GROUP = 500
NOTES_BETWEEN_REPORTS = 10_000
_Write = Callable[[pl.DataFrame], None]


def store_notes(batches: Iterable[pl.DataFrame], folder: Path, progress: Say) -> None:
    """Write notes.parquet, with each note's number of characters, and sections.parquet."""
    folder.mkdir(parents=True, exist_ok=True)
    schema = pl.Schema({**SCHEMA, "characters": pl.Int64()})
    with (
        _parquet(folder / "notes.parquet", schema, NOTES_IN_ROW_GROUP) as add_notes,
        _parquet(folder / "sections.parquet", SECTION_SCHEMA) as add_sections,
    ):
        for notes in _reported(batches, progress):
            add_notes(notes.select(*SCHEMA, characters=pl.col("text").str.len_chars().fill_null(0).cast(pl.Int64)))
            add_sections(section_table(notes))


def write_sections(batches: Iterable[pl.DataFrame], output: Path, progress: Say) -> int:
    """Write note_id, section, start and end to a .csv or .parquet file, whole or not at all, and count its rows."""
    refuse_other_format(output)
    rows, seen = 0, [pl.DataFrame(schema=SCHEMA).select(ROW, "note_id")]
    with replacing(output) as unfinished:
        with (_csv if output.suffix.lower() == ".csv" else _parquet)(unfinished, SECTION_SCHEMA) as add:
            for notes in _reported(batches, progress):
                _check_identifiers(identifiers := notes.select(ROW, "note_id"))  # most faults show at once
                seen.append(identifiers)
                add(sections := section_table(notes))
                rows += sections.height
        _check_identifiers(pl.concat(seen))
    return rows


def _check_identifiers(notes: pl.DataFrame) -> None:
    note_id, faults = pl.col("note_id"), []
    if empty := notes.filter(note_id.is_null())[ROW].to_list():
        faults.append(f"The notes, {rows_phrase(empty)}: no note_id. Expected one for each note. Fill it in.")
    if repeated := notes.filter(note_id.is_not_null() & note_id.is_duplicated())[ROW].to_list():
        faults.append(
            f"The notes, {rows_phrase(repeated)}: a note_id is repeated. Expected one row for each note. "
            "Delete the copies, or name another column under `columns.note_id`."
        )
    if faults:
        raise InputError(*faults)


def _reported(batches: Iterable[pl.DataFrame], progress: Say) -> Iterator[pl.DataFrame]:
    done = reported = 0
    for notes in batches:
        yield notes
        done += notes.height
        if done - reported >= NOTES_BETWEEN_REPORTS:
            progress(f"{(reported := done):,} notes sectioned")
    if done > reported:
        progress(f"{done:,} notes sectioned")


@contextmanager
def _parquet(path: Path, schema: pl.Schema, row_group: int | None = None) -> Iterator[_Write]:
    # Statistics of the text would copy whole notes into the footer, which every reader loads.
    brief = [name for name in schema if name != "text"]
    arrow = pl.DataFrame(schema=schema).to_arrow().schema
    with parquet.ParquetWriter(path, arrow, compression="zstd", use_dictionary=brief, write_statistics=brief) as writer:
        yield lambda frame: writer.write_table(frame.rechunk().to_arrow(), row_group_size=row_group)


@contextmanager
def _csv(path: Path, schema: pl.Schema) -> Iterator[_Write]:
    write_table(pl.DataFrame(schema=schema), path)
    part = path.with_name(f"part-{path.name}")

    def add(frame: pl.DataFrame) -> None:
        write_table(frame, part)
        with part.open("rb") as rows, path.open("ab") as whole:
            rows.readline()  # the header
            shutil.copyfileobj(rows, whole)

    yield add
