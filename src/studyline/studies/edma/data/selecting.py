"""Finding a benchmark's files, and taking the chosen questions from one."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from studyline.errors import InputError
from studyline.sources.documents import Record, as_record
from studyline.sources.settings import TableFormat
from studyline.sources.texts.records import json_objects
from studyline.studies.edma.settings import Selection

T = TypeVar("T")
_Record = TypeVar("_Record", bound=Record)


def first_named(files: dict[str, Path], names: Sequence[str]) -> Path | None:
    """In any subfolder and letter case, gzipped or not. A name may follow a prefix, as in MMQA_dev.jsonl."""
    plain = {file: f"_{file.name.lower().removesuffix('.gz')}" for file in files.values()}
    return next((file for name in names for file, own in plain.items() if own.endswith(f"_{name}")), None)


def find_file(folder: Path, files: dict[str, Path], names: Sequence[str]) -> Path:
    if found := first_named(files, names):
        return found
    raise InputError(f"{folder.name}: found no {' or '.join(names)}. Check `kind`, and that the download is whole.")


def chosen(questions: Sequence[T], selection: Selection, file: Path) -> list[T]:
    if not (taken := list(questions[selection.skip :][: selection.most])):
        remedy = f"Lower selection.skip from {selection.skip:,}." if questions else "Add some."
        raise InputError(f"{file.name}: it has {len(questions):,} questions, and none is left to answer. {remedy}")
    return taken


def selected(kind: type[_Record], file: Path, form: TableFormat, selection: Selection) -> list[_Record]:
    records = chosen([(row, each) for row, each in json_objects(file, form) if each], selection, file)
    return [as_record(kind, each, f"{file.name}, record {row}") for row, each in records]
