"""Finding the participants table among a corpus's other files."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from studyline.errors import InputError
from studyline.hashing import files_under
from studyline.sources.settings import Notation
from studyline.sources.table_files import TABLE_SUFFIXES, read_table
from studyline.studies.neurodoc.data.kernel import subject_key

_MOST_BYTES = 5_000_000


@dataclass(frozen=True)
class KeyColumn:
    """A column whose values hardly repeat, so that it could name subjects."""

    file: str
    name: str
    others: list[str]
    keys: set[str]

    def names_most(self, subjects: Iterable[str]) -> bool:
        named = set(map(subject_key, subjects)) - {""}
        return 2 * len(named & self.keys) > len(named)


def key_columns(data: Path, recordings: Collection[str], notation: Notation) -> tuple[list[KeyColumn], dict[str, str]]:
    """And for each table, why it is left unused if it is."""
    columns, reasons = [], {}
    for name, file in files_under(data).items() if data.is_dir() else ():
        if file.suffix.lower() in TABLE_SUFFIXES and name not in recordings and file.stat().st_size < _MOST_BYTES:
            try:
                table = read_table(file, notation)
                texts = table.select(texts=table.columns).select(table.columns)
            except InputError as error:
                reasons[name] = f"Its fault: {error.faults[0].removeprefix(f'{file.name}: ')} Give options as --read."
                continue
            reasons[name] = "None of its columns names each subject once, as the kernel's {subject} does."
            for column in texts:
                keys = [subject_key(value) for value in column.drop_nulls()]
                if 2 * len(set(keys)) > len(keys):
                    others = [each for each in table.columns if each != column.name]
                    columns.append(KeyColumn(name, column.name, others, set(keys)))
    return columns, reasons
