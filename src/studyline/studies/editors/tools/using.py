"""Attributing and imitating with a pipeline's model."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

import polars as pl

from studyline.errors import InputError, listing, suggestion
from studyline.learning.fit import repeatable
from studyline.learning.language.decoder import Decoder
from studyline.learning.language.settings import Pretrained
from studyline.settings import Compute, parse
from studyline.sources.frames import TableLike
from studyline.sources.texts.reading import given_texts
from studyline.sources.texts.settings import TextFormat
from studyline.studies.editors.data.passages import cut_texts
from studyline.studies.editors.data.statements import stand_in
from studyline.studies.editors.method.attribution import Attributor
from studyline.studies.editors.method.imitation import write
from studyline.studies.editors.method.model import Adapted
from studyline.studies.editors.method.storing import ATTRIBUTOR, IMITATOR, Card
from studyline.studies.editors.settings import EditorsSettings

NONE_OF_THESE = "none of these"


class Editors:
    """The model of an `editors` pipeline. `authors` are those that it knows."""

    def __init__(self, folder: Path, card: Card, pretrained: Pretrained, compute: Compute) -> None:
        self._folder, self._card, self._pretrained, self._compute = folder, card, pretrained, compute
        self.authors = card.authors

    @classmethod
    def load(cls, folder: str | Path, pretrained: str | Path | None = None, device: str = "cpu") -> Self:
        """From `data/<pipeline>/model`.

        Args:
            pretrained: The folder of the language model, if it was given as one and has since moved.
        """
        card = Card.load(Path(folder))
        return cls(Path(folder), card, card.base(pretrained), parse(Compute, {"device": device}, "load"))

    def attribute(self, texts: Sequence[str]) -> pl.DataFrame:
        """A row for each: its `author` or "none of these", the `likeliest` with its `probability`, and `p_<author>`."""
        given = pl.DataFrame({"text": [texts] if isinstance(texts, str) else list(texts)}, {"text": pl.String})
        passages, words = cut_texts(given.fill_null(""), self._card.passages), self._card.usual_words
        if given.is_empty():
            raise InputError("There is no text to attribute. Give one or more.")
        if empty := [number + 1 for number in sorted(set(range(len(given))) - set(passages["source"]))]:
            raise InputError(f"Text {listing(empty)}: there are no words to attribute. Remove it.")
        if short := int((passages["text"].str.count_matches(r"\S+") < words / 2).sum()):
            warnings.warn(
                f"{short:,} of the texts have under half of the training passages' {words} words, so their "
                "probabilities are too sure.",
                stacklevel=2,
            )
        found = self._attributor.attribute(passages, "Attributing")
        return found.select(
            pl.when("is_known").then("likeliest").otherwise(pl.lit(NONE_OF_THESE)).alias("author"),
            "likeliest",
            pl.col("probabilities").list.max().alias("probability"),
            "passages",
            *(pl.col("probabilities").list.get(place).alias(f"p_{name}") for place, name in enumerate(self.authors)),
        )

    def imitate(self, brief: str, author: str, *, words: int | None = None, seed: int = 0) -> str:
        """A passage with the brief's content, in an author's style. By default it is as long as those trained on."""
        if not (plan := self._card.imitation):
            raise InputError(f"{self._folder}: it has no imitator. Add `imitation: {{}}` to the pipeline, and run it.")
        if not (known := next((name for name in self.authors if name.lower() == author.lower()), None)):
            raise InputError(f"'{author}' is not one of its authors. {suggestion(author, self.authors)}")
        if not (brief := stand_in(brief) if self._card.briefs_by_rule else " ".join(brief.split())):
            raise InputError("The brief has no content words. Say what the passage is about.")
        with repeatable(seed, self._compute):
            return write(self._imitator, [(brief, known)], words or plan.words, plan.temperature)[0]

    @cached_property
    def _attributor(self) -> Attributor:
        return Attributor.load(self._folder / ATTRIBUTOR, Decoder.load(self._pretrained, self._compute), self._folder)

    @cached_property
    def _imitator(self) -> Decoder:
        return Adapted.load(self._folder / IMITATOR, Decoder.load(self._pretrained, self._compute)).decoder


def attribute_files(
    folder: Path, data: TableLike, settings: EditorsSettings | None, options: dict[str, object]
) -> pl.DataFrame:
    """`predict`. Where MLflow serves the model, there are no settings."""
    texts = given_texts(data, parse(TextFormat, options, "--read"), settings.restricted if settings else True)
    model = (
        Editors.load(folder, settings.pretrained.path, settings.compute.device) if settings else Editors.load(folder)
    )
    return texts.select("name").hstack(model.attribute(texts["text"].to_list()))
