"""Rewriting listings with a pipeline's chosen prompt, and flagging what the rewrites add."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import polars as pl

from studyline.errors import InputError, listing
from studyline.learning.language.client import Client
from studyline.learning.language.replies import verdict, yes_or_no
from studyline.learning.language.settings import LanguageModel
from studyline.progress import Say, say, silent
from studyline.settings import Compute, parse
from studyline.sources.frames import TableLike
from studyline.studies.egeo.data.catalogue import read_listings
from studyline.studies.egeo.data.listings import Listing
from studyline.studies.egeo.method.facts import additions, sentences
from studyline.studies.egeo.method.rewriting import rewrite
from studyline.studies.egeo.method.storing import Card
from studyline.studies.egeo.settings import CatalogueFormat, EgeoSettings, Files

_COLUMNS = ("original", "rewrite", "new_numbers", "new_claims", "new_words", "dropped", "fault")


class Rewriter:
    """The model of an `egeo` pipeline: its chosen `prompt`, with the language model that applies it."""

    def __init__(self, card: Card, compute: Compute, cache: Path | None, progress: Say = silent) -> None:
        self._card, self._compute, self._cache, self._progress = card, compute, cache, progress
        self.prompt = card.prompt

    @classmethod
    def load(cls, folder: str | Path, cache: str | Path | None = None, device: str = "cpu") -> Self:
        """From `data/<pipeline>/model`.

        Args:
            cache: A folder for finished replies, so that a stopped call resumes.
        """
        return cls(Card.load(Path(folder)), parse(Compute, {"device": device}, "load"), Path(cache) if cache else None)

    def rewrite(self, listings: Sequence[str]) -> pl.DataFrame:
        """A row for each: the `rewrite`, whether it is `flagged`, and its `new_numbers` and `new_claims`."""
        originals = [listings] if isinstance(listings, str) else list(listings)
        if empty := [number for number, text in enumerate(originals, 1) if not (text or "").strip()]:
            raise InputError(f"Listing {listing(empty)}: there is no text to rewrite. Remove it.")
        with self._connect(self._card.rewriter, len(set(originals)), "rewriting") as client:
            found = rewrite(client, self.prompt, originals, self._card.rewriting)
        pairs = [(original, own.text) for original, own in zip(originals, found, strict=True)]
        rows = []
        for (original, text), own, doubted in zip(pairs, found, self._unsupported(pairs), strict=True):
            new = additions(original, text)
            flags = (new.numbers, (*new.claims, *doubted), new.words)
            rows.append((original, text, *map("; ".join, flags), own.dropped, own.fault))
        table = pl.DataFrame(rows, dict.fromkeys(_COLUMNS, pl.String), orient="row")
        return table.insert_column(2, ((table["new_numbers"] != "") | (table["new_claims"] != "")).alias("flagged"))

    def _unsupported(self, pairs: Sequence[tuple[str, str]]) -> list[list[str]]:
        """The sentences with new words that the checking model does not say follow from the original."""
        found: list[list[str]] = [[] for _ in pairs]
        if not (model := self._card.checking.model):
            return found
        asked = [
            (index, sentence.strip())
            for index, (original, text) in enumerate(pairs)
            for sentence in sentences(text)
            if additions(original, sentence).words
        ]
        question = "Does the listing above state every fact in this sentence?"
        with self._connect(model, len(asked), "checking") as client:
            replies = client.ask(
                [yes_or_no(f"{pairs[index][0]}\n\nSentence: {own}\n{question}") for index, own in asked]
            )
        for (index, sentence), reply in zip(asked, replies, strict=True):
            found[index] += [sentence] * (not verdict(reply))
        return found

    def _connect(self, model: LanguageModel, calls: int, purpose: str) -> Client:
        self._progress(f"{model.label}: at most {calls:,} calls ({purpose})")
        return Client(
            model,
            cache=self._cache,
            restricted=self._card.restricted,
            approved=self._card.approved_endpoints,
            compute=self._compute,
            progress=self._progress,
        )


def rewrite_catalogue(
    folder: Path, data: TableLike, settings: EgeoSettings | None, options: dict[str, object], cache: Path | None
) -> pl.DataFrame:
    """`predict`. Where MLflow serves the model, there are no settings. Rivals' listings are left out."""
    card = Card.load(folder)
    if settings:
        card = _as_now(card, settings)
    listings = [each for each in _read(data, settings, options, card.restricted) if each.is_ours]
    if not listings:
        raise InputError("No listing is marked as ours. Mark some, or remove that column.")
    found = Rewriter(card, settings.compute if settings else Compute(), cache, say).rewrite(
        [each.text for each in listings]
    )
    say(
        f"{found['flagged'].sum():,} of {found.height:,} rewrites add a number or claim. Check them before you publish."
    )
    return found.insert_column(0, pl.Series("id", [each.id for each in listings]))


def _as_now(card: Card, settings: EgeoSettings) -> Card:
    """The pipeline knows where a folder of weights now is, and what may leave this machine."""
    now = settings.rewriters[settings.lineup.rewriter_name(settings.rewriters)]
    return replace(
        card,
        rewriter=now if now.label == card.rewriter.label and now.path else card.rewriter,
        checking=settings.checking,
        restricted=settings.restricted or card.restricted,
        approved_endpoints=settings.approved_endpoints,
    )


def _read(
    data: TableLike, settings: EgeoSettings | None, options: dict[str, object], restricted: bool
) -> list[Listing]:
    """Without `--read`, a catalogue is taken to be saved as the pipeline's own is."""
    if not options and settings and isinstance(settings.source, Files) and settings.source.kind == "catalogue":
        return read_listings(data, settings.source, restricted)
    return read_listings(data, parse(CatalogueFormat, options, "--read"), restricted)
