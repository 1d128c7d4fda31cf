"""Shifts, searches, and the chosen prompt with all that `predict` needs."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import polars as pl

from studyline.errors import InputError
from studyline.evidence.validation import Validation
from studyline.learning.language.settings import LanguageModel
from studyline.learning.language.weights import followed
from studyline.stored import load_json, save_json
from studyline.studies.egeo.data.listings import Query, targets_of
from studyline.studies.egeo.method.optimiser import Search
from studyline.studies.egeo.settings import Checking, Rewriting

_FORMAT = 1


def save_shifts(folder: Path, shifts: pl.DataFrame) -> None:
    shifts.write_parquet(folder / "shifts.parquet")


def load_shifts(folder: Path) -> pl.DataFrame:
    return pl.read_parquet(folder / "shifts.parquet")


def save_validation(folder: Path, queries: list[Query], gain: float) -> None:
    rows = [{"query": each.query.text, "listing": each.original} for each in targets_of(queries, "validation")]
    Validation.on(pl.DataFrame(rows), "rank_gain", gain).save(folder)


def save_searches(folder: Path, searches: list[Search]) -> None:
    save_json(folder / "searches.json", searches, list[Search])


def load_searches(folder: Path) -> list[Search]:
    return load_json(folder / "searches.json", list[Search])


def best_of(searches: list[Search]) -> Search:
    return max(searches, key=lambda each: (each.chosen.is_usable, each.chosen.validation))


@dataclass(frozen=True)
class _Version:
    format: int


@dataclass(frozen=True)
class Card:
    prompt: str
    rewriter: LanguageModel
    rewriting: Rewriting
    checking: Checking
    restricted: bool
    approved_endpoints: tuple[str, ...]
    format: int = _FORMAT

    def save(self, folder: Path) -> None:
        """With `prompt.txt`, which E-GEO's own scripts take."""
        save_json(folder / "rewriter.json", self)
        (folder / "prompt.txt").write_text(self.prompt, "utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (file := folder / "rewriter.json").is_file():
            raise InputError(f"{folder}: no rewriter.json. Give an egeo pipeline's data/<pipeline>/model.")
        if load_json(file, _Version).format > _FORMAT:
            raise InputError(f"{folder}: a later release of Studyline wrote it. Upgrade to read it.")
        card = load_json(file, cls)
        checker = card.checking.model and followed(card.checking.model, folder)
        checking = card.checking.model_copy(update={"model": checker})
        return replace(card, rewriter=followed(card.rewriter, folder), checking=checking)
