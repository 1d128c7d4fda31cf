"""Prompts as the model's tokens, each in one part of the split."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from studyline.errors import InputError, suggestion
from studyline.evidence.rules import Rule, Suite
from studyline.evidence.splits import PARTS, drawn_parts, shuffled
from studyline.sources.names import fold_name
from studyline.stored import load_json, save_json
from studyline.studies.echo2.data.reading import Row, read_prompts, write_sums
from studyline.studies.echo2.settings import PLACE, PromptFiles, Split, Sums, Wording

if TYPE_CHECKING:
    from studyline.learning.language.decoder import Tokens

_VALIDATION, _TEST = 0.1, 0.2
_FILE = "prompts.json"


@dataclass(frozen=True)
class Prompt(Row):
    tokens: list[int]


Parts = dict[str, list[Prompt]]


def encoded(row: Row, wording: Wording, tokens: "Tokens") -> Prompt:
    text = wording.template.replace(PLACE, row.text)
    return Prompt(row.where, row.text, row.columns, tokens.chat(text) if wording.chat else tokens.prompt(text))


def ingest(source: PromptFiles | Sums, wording: Wording, split: Split, tokens: "Tokens", restricted: bool) -> Parts:
    return {
        part: [encoded(row, wording, tokens) for row in rows[: getattr(split, part, None)]]
        for part, rows in read_parts(source, restricted).items()
    }


def read_parts(source: PromptFiles | Sums, restricted: bool) -> dict[str, list[Row]]:
    """Each part is in an order that the files' own does not change."""
    if isinstance(source, Sums):
        with tempfile.TemporaryDirectory() as folder:
            return read_parts(write_sums(Path(folder), source), restricted)
    rows = read_prompts(source.path, source, restricted)
    drawn = drawn_parts(_units(rows, source), _VALIDATION, 0 if source.test_path else _TEST)
    parts = {part: [row for row, own in zip(rows, drawn, strict=True) if own == part] for part in PARTS}
    if source.test_path:
        parts["test"] = read_prompts(source.test_path, source, restricted)
    order = {text: at for at, text in enumerate(shuffled([row.text for own in parts.values() for row in own], 1))}
    return {part: sorted(own, key=lambda row: order[row.text]) for part, own in parts.items()}


def _units(rows: list[Row], source: PromptFiles) -> list[str]:
    if not source.unit:
        return [_folded(row.text) for row in rows]
    names = {fold_name(name): name for name in rows[0].columns}
    if not (column := names.get(fold_name(source.unit))):
        raise InputError(f"prompts.unit: no column '{source.unit}'. {suggestion(source.unit, names.values())}")
    return [row.columns[column] or _folded(row.text) for row in rows]


def _folded(text: str) -> str:
    return " ".join(text.lower().split())


def save_prompts(folder: Path, parts: Parts) -> None:
    save_json(folder / _FILE, parts, Parts)


def load_prompts(folder: Path) -> Parts:
    return load_json(folder / _FILE, Parts)


def suites(parts: Parts, room: int) -> list[Suite]:
    """`room` is the tokens that a completion leaves of the model's context."""
    counts = pl.DataFrame({part: [len(own)] for part, own in parts.items()})
    enough = [Rule(part, f"two {part} prompts or more", "Give 50 different ones at least.", low=2) for part in PARTS]
    rows = [(each.where, _folded(each.text), part, len(each.tokens)) for part, own in parts.items() for each in own]
    frame = pl.DataFrame(rows, ["where", "text", "part", "tokens"], orient="row")
    frame = frame.select("where", "tokens", parts=pl.col("part").n_unique().over("text"))
    rules = [
        Rule("parts", "no prompt in two parts of the split", "Remove the repeats.", high=1),
        Rule("tokens", f"at most {room:,} tokens in a prompt", "Shorten them, or lower sampling.tokens.", high=room),
    ]
    return [Suite("The prompts", counts, enough), Suite("The prompts", frame, rules).naming(pl.col("where"))]


def described(source: PromptFiles | Sums) -> str:
    """As a claim names its data."""
    return "simulated sums" if isinstance(source, Sums) else (source.test_path or source.path).name
