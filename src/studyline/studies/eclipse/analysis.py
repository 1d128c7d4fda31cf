"""What lighting does to a method's score. Every figure is resampled over trajectories, or images that have none."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations
from zlib import crc32

import numpy as np
import polars as pl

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
        return found if len(units) >= FEWEST_UNITS else Resampled(found.value, found.resamples * np.nan)

    def mean(self, rows: pl.DataFrame, measure: str = "score") -> Resampled:
        """Over frames, as the competition's score is."""
        units = rows.group_by(_UNIT).agg(pl.col(measure).cast(pl.Float64).sum(), pl.len().cast(pl.Float64)).sort("unit")
        return self(units["unit"], ratio(units[measure].to_numpy(), units["len"].to_numpy()))


@dataclass(frozen=True)
class Domain:
    """One method's scores in one domain."""

    rows: pl.DataFrame
    resampler: Resampler
    training_lighting: str | None = None

    @cached_property
    def score(self) -> Resampled:
        return self.resampler.mean(self.rows)

    @cached_property
    def by_lighting(self) -> dict[str, Resampled]:
        """Empty, unless there are several."""
        parts = self.rows.partition_by("lighting", as_dict=True)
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
    def is_reference(self) -> pl.Series:
        """The training lighting or, for each trajectory, the best on the others: its own best is partly luck."""
        if not self.by_lighting:
            return self.rows["lighting"].is_not_null()
        if self.training_lighting in self.by_lighting:
            return self.rows["lighting"] == self.training_lighting
        own = self.rows.group_by(_UNIT, "lighting").agg(pl.sum("score"), pl.len())
        grid = own.select(pl.col("unit").unique()).join(own.select(pl.col("lighting").unique()), how="cross")
        own = grid.join(own, ["unit", "lighting"], "left").fill_null(0).sort("unit", "lighting")
        total, count = (pl.col(name).sum().over("lighting") - pl.col(name) for name in ("score", "len"))
        own = own.with_columns(elsewhere=(total / count).fill_nan(np.inf))
        best = own.group_by("unit").agg(pl.col("lighting").get(pl.col("elsewhere").arg_min()))
        return self.rows.select(_UNIT.replace_strict(best["unit"], best["lighting"]) == pl.col("lighting")).to_series()

    @cached_property
    def reference(self) -> Resampled:
        return self.resampler.mean(self.rows.filter(self.is_reference))

    @cached_property
    def others(self) -> Resampled:
        return self.resampler.mean(self.rows.filter(~self.is_reference))

    @property
    def lighting_gap(self) -> Resampled:
        return self.others - self.reference

    def gap_removed_by(self, method: "Domain") -> Resampled:
        """The share of the way from this one's other lightings to its reference that a method's other lightings go.

        The method's own gap would also shrink if it merely got worse under the reference lighting.
        """
        return share(self.others - self.resampler.mean(method.rows.filter(~self.is_reference)), self.lighting_gap)

    def lighting_share(self, synthetic: Resampled) -> Resampled:
        """Of the gap to synthetic images, the part that is gone under the reference lighting."""
        return share(self.score - self.reference, self.score - synthetic)

    @property
    def variances(self) -> dict[str, Resampled]:
        """The shares of the variance among the cells of the trajectory-by-lighting table, if it is full."""
        cells = self.rows.group_by(_UNIT, "lighting").agg(pl.mean("score")).sort("unit", "lighting")
        units = cells["unit"].unique().sort()
        if min(len(units), len(self.by_lighting)) < 2 or cells.height < len(units) * len(self.by_lighting):
            return {}
        table = cells["score"].to_numpy().reshape(len(units), -1)
        return {name: self.resampler(units, partial(_variance_share, table, at)) for at, name in enumerate(VARIANCES)}


def share(part: Resampled, whole: Resampled) -> Resampled:
    """Undefined where there is no gap to share."""
    return Resampled.of(lambda some, gap: np.where(gap > 1e-9, some / gap, np.nan), part, whole)


def factor_costs(nominal: Domain, factors: Mapping[str, Domain], combined: Domain) -> dict[str, Resampled]:
    """What each factor alone adds to the score. With their interaction, that sums to what they add together."""
    costs = {name: each.score - nominal.reference for name, each in {"lighting": nominal, **factors}.items()}
    alone = Resampled.of(lambda *each: sum(each), *costs.values())
    return costs | {INTERACTION: combined.score - nominal.reference - alone}


def _variance_share(table: Array, source: int, weights: Array) -> float:
    weights = weights / weights.sum()
    centred = table - weights @ table.mean(1)
    lightings, trajectories = weights @ centred, centred.mean(1, keepdims=True)
    parts = np.broadcast_arrays(lightings, trajectories, centred - lightings - trajectories)
    return float(weights @ (parts[source] ** 2).mean(1) / (weights @ (centred**2).mean(1)))
