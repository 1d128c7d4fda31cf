"""The rank shift: a listing's old position minus its new one, when it alone is rewritten and keeps its slot."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Ranked:
    """Slots count from 0, and positions from 1."""

    order: tuple[int, ...]
    """The slots, from the best."""
    flagged: frozenset[int] | None = None
    """Those that the engine calls questionable. None if it cannot say, or did not."""

    def __post_init__(self) -> None:
        if sorted(self.order) != list(range(len(self.order))):
            raise ValueError("A ranking has each slot once.")

    @classmethod
    def by_scores(cls, scores: Sequence[float]) -> Self:
        return cls(tuple(sorted(range(len(scores)), key=lambda slot: -scores[slot])))

    def position(self, slot: int) -> int:
        return self.order.index(slot) + 1


def shift(before: Ranked | None, after: Ranked | None, slot: int) -> int:
    """A ranking that could not be read shows no gain. Dropping it would favour rewrites that confuse the engine."""
    return before.position(slot) - after.position(slot) if before and after else 0
