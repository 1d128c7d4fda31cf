"""Rewriting targets one at a time, and ranking each query's listings before and after."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import polars as pl

from studyline.learning.language.client import Client, Connect
from studyline.learning.language.settings import LanguageModel
from studyline.studies.egeo.data.listings import Target
from studyline.studies.egeo.method.engines import Slate, rank
from studyline.studies.egeo.method.facts import additions
from studyline.studies.egeo.method.model import shift
from studyline.studies.egeo.method.rewriting import Rewrite
from studyline.studies.egeo.settings import Ranking

SHIFTS = pl.Schema(
    dict.fromkeys(("engine", "query", "kind"), pl.String())
    | dict.fromkeys(("slot", "before", "after", "gain"), pl.Int64())
    | dict.fromkeys(("unparsable", "flagged", "new_number", "new_claim", "wrote_number"), pl.Boolean())
    | dict.fromkeys(("fault", "original", "rewrite"), pl.String())
)
"""A row for each engine and target. `wrote_number` is `new_number` before any sentence was dropped."""


@dataclass(frozen=True)
class Arena:
    engines: Mapping[str, Client]
    ranking: Ranking

    def shifts(self, targets: Sequence[Target], rewrites: Sequence[Rewrite]) -> pl.DataFrame:
        added = [additions(target.original, own.text) for target, own in zip(targets, rewrites, strict=True)]
        slates = [_slate(target, target.original) for target in targets]
        slates += [_slate(target, own.text) for target, own in zip(targets, rewrites, strict=True)]
        rows = []
        for engine, client in self.engines.items():
            found = rank(client, slates, self.ranking.defence, self.ranking.reply_tokens)
            for target, own, new, before, after in zip(
                targets, rewrites, added, found, found[len(targets) :], strict=False
            ):
                slot, query = target.slot, target.query
                positions = [each.position(slot) if each else None for each in (before, after)]
                flagged = slot in after.flagged if after and after.flagged is not None else None
                facts = bool(new.numbers), bool(new.claims), bool(new.numbers or own.dropped)
                outcome = *positions, shift(before, after, slot), not (before and after), flagged, *facts
                rows.append((engine, query.id, target.kind, slot, *outcome, own.fault, target.original, own.text))
        return pl.DataFrame(rows, SHIFTS, orient="row")


@contextmanager
def open_arena(engines: Mapping[str, LanguageModel], ranking: Ranking, connect: Connect) -> Iterator[Arena]:
    with ExitStack() as clients:
        yield Arena({name: clients.enter_context(connect(engines[name])) for name in sorted(engines)}, ranking)


def _slate(target: Target, text: str) -> Slate:
    listings = target.query.listings
    return target.query.text, tuple(text if slot == target.slot else each.text for slot, each in enumerate(listings))
