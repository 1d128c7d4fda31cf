"""The metrics and claims of one set of held-out scores. Intervals resample people, and comparisons are paired."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from studyline.evidence import statistics
from studyline.evidence.intervals import Bootstrap, Resampled, Statistic
from studyline.evidence.results import Claim, Metric, Results
from studyline.evidence.statistics import Array
from studyline.studies.elpac.data.cohort import Cohort, Marked
from studyline.studies.elpac.method.estimator import INTERVAL
from studyline.studies.elpac.settings import Design


class Method(NamedTuple):
    name: str
    suffix: str
    """Of its metrics' names."""
    simple: bool = False


ELPAC, NO_AXES = Method("ELPAC", ""), Method("ELPAC without axes", "_no_axes")
STAGING_METHODS = {
    "stage": ELPAC,
    "no_axes.stage": NO_AXES,
    "mean_z": Method("mean z", "_mean_z", simple=True),
    "pc1": Method("first principal component", "_pc1", simple=True),
}
SUBTYPING_METHODS = {
    "subtype": ELPAC,
    "no_axes.subtype": NO_AXES,
    "kmeans": Method("k-means after mean z", "_kmeans", simple=True),
}


@dataclass(frozen=True)
class Scoreboard:
    """Adds to `results`, which several scoreboards may share."""

    results: Results
    bootstrap: Bootstrap
    cohort: Cohort
    scores: pl.DataFrame
    """A row for each of the cohort's visits."""
    splits: list[tuple[Marked, Marked]]
    """Training and test rows. Only test rows are scored."""
    data: str
    """What the claims rest on."""
    prefix: str = ""
    """Of the metrics' names."""
    setting: str = ""
    """What leads their meanings and the claims."""

    @property
    def tested(self) -> Marked:
        return np.asarray(np.any([test for _, test in self.splits], axis=0))

    def score(self, column: str) -> Array:
        return np.where(self.tested, self.scores[column].cast(pl.Float64).to_numpy(), np.nan)

    def known(self, column: str) -> Array:
        return self.cohort.visits[column].cast(pl.Float64).to_numpy()

    def levels(self, features: list[str], prefix: str = "level") -> Array:
        return np.where(self.tested[:, None], hidden_levels(self.scores, features, prefix), np.nan)

    def state(self, name: str, meaning: str, value: float | None) -> None:
        self.results.metrics[self.prefix + name] = Metric(value=value, meaning=self.setting + meaning)

    def measure(self, name: str, meaning: str, statistic: Statistic, among: Marked | None = None) -> Resampled:
        """`among` marks the rows that the statistic can use, so that each person with any counts once."""
        return self.record(name, meaning, self.bootstrap(statistic, among))

    def record(self, name: str, meaning: str, found: Resampled) -> Resampled:
        self.results.metrics[self.prefix + name] = found.estimate().as_metric(self.setting + meaning)
        return found

    def claim(self, claim: str, found: Resampled, control: str, **margins: float) -> None:
        judged = Claim.tested(self.setting + claim, found.estimate(), control=control, data=self.data, **margins)
        self.results.claims.append(judged)

    def lacks(self, claim: str, what: str) -> None:
        self.results.claims.append(Claim.untestable(self.setting + claim, lacks=what))

    def compare(
        self,
        name: str,
        meaning: str,
        statistic: Callable[..., Statistic],
        *truth: Array,
        methods: dict[str, Method] = STAGING_METHODS,
        claimed: bool = True,
    ) -> dict[Method, Resampled]:
        """Measure every method against the truth, and test ELPAC against the strongest simple one."""
        among = np.asarray(np.isfinite(truth).all(0)) if truth else None
        found = {
            method: self.measure(
                name + method.suffix, f"{meaning}: {method.name}", statistic(self.score(column), *truth), among
            )
            for column, method in methods.items()
            if column in self.scores
        }
        if claimed:
            rival = max((method for method in found if method.simple), key=lambda method: found[method].value)
            claim = f"{meaning} is higher for ELPAC than for the best simple baseline (difference)."
            self.claim(claim, found[ELPAC] - found[rival], rival.name)
        return found


def hidden_levels(scores: pl.DataFrame, features: list[str], prefix: str = "level") -> Array:
    return np.column_stack([scores[f"{prefix}.{name}"].to_numpy() for name in features])


def hidden_unit(design: Design) -> str:
    return "modality" if len(design.modalities) > 1 else "set of features"


def coverage(levels: Array) -> Statistic:
    inside = (INTERVAL[0] <= levels) & (levels <= INTERVAL[1])
    return statistics.ratio(inside.sum(1), np.isfinite(levels).sum(1))
