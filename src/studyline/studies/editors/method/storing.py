"""The model's folder: the adapters, and a card that names the language model under them."""

import shutil
from pathlib import Path
from typing import Self

import polars as pl
from pydantic import BaseModel, ValidationError

from studyline.errors import InputError
from studyline.learning.language.settings import Pretrained
from studyline.learning.language.weights import Weights, followed, trained_on
from studyline.studies.editors.data.passages import authors_of
from studyline.studies.editors.settings import Imitation, Passages

ATTRIBUTOR, IMITATOR = "attributor", "imitator"
_CARD, _FORMAT = "editors.json", 1


class Card(BaseModel):
    format: int = _FORMAT
    pretrained: Pretrained
    version: str
    """Of its weights."""
    authors: list[str]
    passages: Passages
    usual_words: int
    imitation: Imitation | None
    briefs_by_rule: bool

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            card = cls.model_validate_json((folder / _CARD).read_bytes())
        except (OSError, ValidationError):
            raise InputError(f"{folder}: expected the model of an `editors` pipeline, data/<pipeline>/model.") from None
        if card.format > _FORMAT:
            raise InputError(f"{folder}: a later Studyline wrote it. Upgrade.")
        return card.model_copy(update={"pretrained": followed(card.pretrained, folder)})

    def base(self, moved_to: str | Path | None) -> Pretrained:
        """The very weights that the adapters were trained on."""
        return trained_on(self.pretrained, self.version, moved_to)


def store_model(
    folder: Path,
    attributor: Path,
    imitator: Path | None,
    passages: pl.DataFrame,
    pretrained: Pretrained,
    plan: Passages,
    imitation: Imitation | None,
    briefs_by_rule: bool,
) -> None:
    """It holds no text, and of the corpus only the authors' names."""
    for name, source in ((ATTRIBUTOR, attributor), (IMITATOR, imitator)):
        if source:
            shutil.copytree(source, folder / name, ignore=shutil.ignore_patterns("manifest.json", "*.parquet"))
    lengths = passages.filter(part="training")["text"].str.count_matches(r"\S+").sort()
    card = Card(
        pretrained=pretrained,
        version=Weights(pretrained).version,
        authors=authors_of(passages),
        passages=plan,
        usual_words=lengths[len(lengths) // 2],
        imitation=imitation,
        briefs_by_rule=briefs_by_rule,
    )
    (folder / _CARD).write_text(card.model_dump_json(indent=1), encoding="utf-8")
