"""A table of prompts: a user's own, GSM8K's, or simulated sums in GSM8K's form."""

import json
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from studyline.errors import InputError, rows_phrase
from studyline.sources.frames import TableLike, as_table
from studyline.sources.names import fold_name
from studyline.sources.table import ROW
from studyline.sources.texts.records import read_records
from studyline.studies.echo2.settings import PromptFiles, PromptFormat, Sums

ANSWER = "answer"
_USUAL = ("prompt", "question", "problem", "text")
_RESERVED = ("prompts", "completions")
_EXAMPLES = ((3, 4), (21, 15))


@dataclass(frozen=True)
class Row:
    where: str
    """Its file and row, for messages."""
    text: str
    columns: dict[str, str | None]


def read_prompts(data: TableLike, form: PromptFormat, restricted: bool) -> list[Row]:
    expected = [form.column] if form.column else [*_USUAL, ANSWER]
    table = read_records(Path(data), form, expected) if isinstance(data, Path | str) else as_table(data, form)
    if not (column := form.column or table.first_of(_USUAL)):
        raise InputError(f"{table.name}: no column 'prompt'. Add it, or name yours as `column`.")
    others = [name for name in table.columns if fold_name(name) != fold_name(column)]
    others = [ANSWER if fold_name(name) == ANSWER else name for name in others]
    if taken := [name for name in others if name in _RESERVED]:
        raise InputError(f"{table.name}: the reward function has an argument '{taken[0]}' already. Rename the column.")
    rows = table.select(texts=[column, *others], restricted=restricted)
    table.refuse_summary(rows)
    table.refuse_blanks(rows, [column])
    if turns := rows[ROW].filter(rows[column].str.contains(r'^\[\s*\{\s*"(role|content)"')).to_list():
        raise InputError(
            f"{table.name}, {rows_phrase(turns)}: expected plain text, found a list of turns. "
            "Give the user's text alone, and set wording.chat."
        )
    return [
        Row(f"{table.name}, row {row[ROW]}", row[column], {name: row[name] for name in others})
        for row in rows.iter_rows(named=True)
    ]


def write_sums(folder: Path, sums: Sums) -> PromptFiles:
    """Each comes after two worked examples. The two orders of a sum are one unit."""
    shown = "".join(f"{a} + {b} = {a + b}\n" for a, b in _EXAMPLES)
    lines = (
        json.dumps({"question": f"{shown}{a} + {b} =", ANSWER: f"#### {a + b}", "pair": f"{min(a, b)} {max(a, b)}"})
        for a, b in product(range(2, sums.sums + 1), repeat=2)
        if not {(a, b), (b, a)}.intersection(_EXAMPLES)
    )
    (file := folder / "sums.jsonl").write_text("\n".join(lines), encoding="utf-8")
    return PromptFiles(path=file, unit="pair")
