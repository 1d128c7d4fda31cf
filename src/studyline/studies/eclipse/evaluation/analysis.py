"""What lighting does to a method's score. Every figure is resampled over trajectories, or images that have none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations
from typing import NamedTuple
from zlib import crc32

import numpy as np
import polars as pl
from numpy.typing import NDArray

from studyline.evidence.intervals import Bootstrap, Resampled, Statistic
from studyline.evidence.statistics import ratio
from studyline.sources.pose.poses import Array

FEWEST_UNITS = 5
"""With fewer trajectories, a bootstrap's interval would be far too narrow, so none is given."""
VARIANCES = ("lighting", "trajectory", "interaction")
INTERACTION = "interaction"
_UNIT = pl.concat_str("dataset", pl.coalesce("trajectory", "image"), separator="/").alias("unit")


class Resampler:
    """Figures about the same trajectories get the same resamples, and so are paired. Others are independent."""

    def __init__(self, resamples: int, seed: int) -> None:
        self._resamples, self._seed, self._known = resamples, seed, dict[str, Bootstrap]()

    def __call__(self, units: pl.Series, statistic: Statistic) -> Resampled:
        """The statistic is given a weight for each of these units, which are sorted."""
        if (key := "\n".join(units)) not in self._known:
            self._known[key] = Bootstrap(np.arange(len(units)), self._resamples, self._seed + crc32(key.encode()))
        found = self._known[key](statistic)
        return found if len(units) >= FEWEST_UNITS else found.without_interval()

    def mean(self, rows: pl.DataFrame, measure: str = "score") -> Resampled:
        """Over frames, as the competition's score is."""
        units = rows.group_by(_UNIT).agg(pl.col(measure).cast(pl.Float64).sum(), pl.len().cast(pl.Float64)).sort("unit")
        return self(units["unit"], ratio(units[measure].to_numpy(), units["len"].to_numpy()))


class _Cells(NamedTuple):
    """The table of trajectories by lightings, both sorted."""

    units: pl.Series
    lightings: list[str]
    totals: Array
    counts: Array


@dataclass(frozen=True)
class Domain:
    """One method's scores in one domain."""

    rows: pl.DataFrame
    resampler: Resampler
    references: Sequence[str] = ()
    """Lightings that are like training. The first that the domain has is its reference."""

    @cached_property
    def score(self) -> Resampled:
        return self.resampler.mean(self.rows)

    @cached_property
    def replayed(self) -> pl.DataFrame:
        """The frames whose pose was taken under every lighting."""
        everywhere = pl.col("lighting").n_unique().over("trajectory", "frame") == pl.col("lighting").n_unique()
        return self.rows.filter(everywhere & pl.col("trajectory").is_not_null())

    @property
    def compared(self) -> pl.DataFrame:
        """The frames on which lightings are compared. Without a replay, a difference may be due to the poses."""
        return self.replayed if self.replayed.height else self.rows

    @cached_property
    def by_lighting(self) -> dict[str, Resampled]:
        """Empty, unless there are several."""
        parts = self.compared.partition_by("lighting", as_dict=True)
        return {str(name): self.resampler.mean(rows) for (name,), rows in parts.items() if len(parts) > 1}

    @property
    def worst(self) -> Resampled:
        """Whichever lighting is worst in each resample."""
        return Resampled.of(lambda *scores: np.max(scores, axis=0), *(self.by_lighting.values() or [self.score]))

    @property
    def differences(self) -> dict[tuple[str, str], Resampled]:
        return {
            (later, first): self.by_lighting[later] - self.by_lighting[first]
            for first, later in combinations(self.by_lighting, 2)
        }

    @cached_property
    def reference(self) -> Resampled:
        return self._mean(self, of_reference=True) if self.by_lighting else self.score

    @cached_property
    def others(self) -> Resampled:
        return self._mean(self, of_reference=False)

    @property
    def lighting_gap(self) -> Resampled:
        return self.others - self.reference

    def gap_removed_by(self, method: "Domain") -> Resampled:
        """The share of the way from this one's other lightings to its reference that a method's other lightings go.

        The method's own gap would also shrink if it merely got worse under the reference lighting.
        """
        return share(self.others - self._mean(method, of_reference=False), self.lighting_gap)

    def gap_to(self, synthetic: Resampled) -> Resampled:
        return self.resampler.mean(self.compared) - synthetic

    def lighting_share(self, synthetic: Resampled) -> Resampled:
        """Of the gap to synthetic images, the part that is gone under the reference lighting: at most all of it."""
        part = share(self.gap_to(self.reference), self.gap_to(synthetic))
        return Resampled.of(lambda each: np.minimum(each, 1), part)

    @property
    def variances(self) -> dict[str, Resampled]:
        """The shares of the variance among the cells of the trajectory-by-lighting table, if it is full."""
        units, _, totals, counts = self._cells
        if min(counts.shape) < 2 or not counts.all():
            return {}
        table = totals / counts
        return {name: self.resampler(units, partial(_variance_share, table, at)) for at, name in enumerate(VARIANCES)}

    @cached_property
    def _cells(self) -> _Cells:
        (units, down), (lightings, across) = (
            np.unique(column.to_numpy(), return_inverse=True) for column in self.compared.select(_UNIT, "lighting")
        )
        totals, counts = np.zeros((2, len(units), len(lightings)))
        np.add.at(totals, (down, across), self.compared["score"].to_numpy())
        np.add.at(counts, (down, across), 1)
        return _Cells(pl.Series(units, dtype=pl.String), list(lightings), totals, counts)

    def _mean(self, scored: "Domain", of_reference: bool) -> Resampled:
        """Of scores on the same frames, under this one's reference lighting or under the others."""
        units, _, totals, counts = scored._cells

        def mean(weights: Array) -> float:
            counted = weights[:, None] * (self._is_reference(weights) == of_reference)
            return float((counted * totals).sum() / (counted * counts).sum())

        return self.resampler(units, mean)

    def _is_reference(self, weights: Array) -> NDArray[np.bool_]:
        """Unless one is named, each trajectory takes the best on the others: its own best is partly luck.

        Every resample chooses afresh, or the interval would leave out the luck of that choice.
        """
        _, lightings, totals, counts = self._cells
        if named := [name for name in self.references if name in lightings]:
            return np.array([name == named[0] for name in lightings])
        total, count = (weights @ each - weights[:, None] * each for each in (totals, counts))
        best = np.where(count > 0, total / count, np.inf).argmin(1)
        return np.asarray(best[:, None] == np.arange(len(lightings)))


def share(part: Resampled, whole: Resampled) -> Resampled:
    """Undefined unless there clearly is a gap to share."""
    low = whole.estimate().low
    is_clear = low is None or low > 0
    return Resampled.of(lambda some, gap: np.where(is_clear & (gap > 1e-9), some / gap, np.nan), part, whole)


def factor_costs(
    start: Resampled, factors: Mapping[str, Domain], nominal: Domain, combined: Domain
) -> dict[str, Resampled]:
    """What each factor alone adds to the score. With their interaction, that sums to what they add together."""
    costs = {name: each.gap_to(start) for name, each in {"lighting": nominal, **factors}.items()}
    alone = Resampled.of(lambda *each: sum(each), *costs.values())
    return costs | {INTERACTION: combined.gap_to(start) - alone}


def _variance_share(table: Array, source: int, weights: Array) -> float:
    weights = weights / weights.sum()
    centred = table - weights @ table.mean(1)
    lightings, trajectories = weights @ centred, centred.mean(1, keepdims=True)
    parts = np.broadcast_arrays(lightings, trajectories, centred - lightings - trajectories)
    return float(weights @ (parts[source] ** 2).mean(1) / (weights @ (centred**2).mean(1)))
