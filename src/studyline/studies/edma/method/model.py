"""Logical entropy, the partitions of a modality's items, and the order in which they are tried.

A criterion splits n items into those that match and the rest. With p matching, h = 2p(1 - p). That is symmetric, and 0
when all or none match, so a low h means "narrowed" only for a minority. `tier` holds the order to that.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, Literal, Self

from studyline.studies.edma.data.items import Modality


def logical_entropy(blocks: Iterable[int]) -> float:
    """From a partition's block sizes: the chance that two items, drawn with replacement, lie in different blocks."""
    sizes = list(blocks)
    return 1 - sum(size**2 for size in sizes) / sum(sizes) ** 2 if any(sizes) else 0.0


def uncertainty(candidates: int) -> float:
    """The logical entropy of so many candidates, each in a block of its own. Unlike h, narrowing never raises it."""
    return 1 - 1 / candidates if candidates else 0.0


@dataclass(frozen=True)
class Partition:
    """Items are their places in the question's context."""

    criterion: str
    matching: tuple[int, ...]
    of: int
    unjudged: int = 0
    """Items beyond the shortlist, which no model saw."""

    @property
    def entropy(self) -> float:
        return logical_entropy([len(self.matching), self.of - len(self.matching)])


@dataclass(frozen=True)
class Narrowing:
    """One step from a modality's items towards the answer."""

    action: Literal["partition", "fusion", "comparison"]
    by: Modality
    """The modality whose content decided it."""
    reason: str
    before: int
    kept: tuple[int, ...]
    entropy: float


@dataclass(frozen=True)
class View:
    """One modality's partitions, perhaps narrowed by another's matches. A trajectory is an order of views."""

    modality: Modality
    size: int
    partitions: tuple[Partition, ...]
    steps: tuple[Narrowing, ...]
    bridges: tuple[int, ...] = ()
    """The other modality's matches, if it is fused."""

    @classmethod
    def of(cls, modality: Modality, items: Sequence[int], partitions: Sequence[Partition]) -> Self:
        """Its matches meet the most criteria. One that no item meets is about another modality, and rejects none."""
        met = Counter(item for each in partitions for item in each.matching)
        most = max(met.values(), default=0)
        reason = "; ".join(
            f"“{each.criterion}” keeps {len(each.matching)}" + f" ({each.unjudged:,} not judged)" * bool(each.unjudged)
            for each in partitions
        )
        kept = tuple(item for item in items if met[item] == most)
        step = Narrowing("partition", modality, reason or "no criterion applies", len(items), kept, _mean(partitions))
        return cls(modality, len(items), tuple(partitions), (step,))

    def narrowed(
        self, accepted: Collection[int], action: Literal["fusion", "comparison"], by: Modality, reason: str
    ) -> Self:
        """Rejected items join each partition's other block, so n stays."""
        kept = tuple(item for item in self.matches if item in accepted)
        partitions = tuple(
            replace(each, matching=tuple(item for item in kept if item in each.matching))
            for each in self.partitions
            if each.matching
        ) or (Partition(reason, kept, self.size),)
        step = Narrowing(action, by, reason, len(self.matches), kept, _mean(partitions))
        return replace(self, partitions=partitions, steps=(*self.steps, step))

    @property
    def matches(self) -> tuple[int, ...]:
        return self.steps[-1].kept

    @property
    def entropy(self) -> float:
        return self.steps[-1].entropy

    @property
    def is_informative(self) -> bool:
        return 0 < len(self.matches) < self.size

    @property
    def name(self) -> str:
        return "".join([self.modality, *(f" by {step.by}" for step in self.steps if step.action == "fusion")])

    def tier(self, first: Collection[Modality]) -> tuple[bool, bool, bool]:
        """What goes before entropy: that it tells something, is of a modality to try `first`, and keeps a minority."""
        return not self.is_informative, self.modality not in first, 2 * len(self.matches) > self.size


def ordered(views: Iterable[View], first: Collection[Modality], key: Callable[[View], Any]) -> list[View]:
    """Those that keep anything, by their tier and then by the key."""
    return sorted((view for view in views if view.matches), key=lambda view: (view.tier(first), key(view)))


def trajectory(views: Iterable[View], first: Collection[Modality] = ()) -> list[View]:
    """EDMA's: fused views before the others, and each from the lowest entropy up."""
    return ordered(views, first, lambda view: (not view.bridges, view.entropy))


def _mean(partitions: Iterable[Partition]) -> float:
    """Over those that tell something."""
    return fmean([each.entropy for each in partitions if each.entropy > 0] or [0])
