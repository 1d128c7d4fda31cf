"""Scores against true accuracy, and picks against measured energy, on cells that chose and trained nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from studyline.evidence.intervals import Resampled
from studyline.evidence.splits import shuffled
from studyline.learning.fit import repeatable
from studyline.learning.workers import share
from studyline.progress import counter
from studyline.settings import Compute
from studyline.studies.eenas.data.architectures import Architecture, architecture_of
from studyline.studies.eenas.data.cells import proxies_in
from studyline.studies.eenas.data.energy import Measurements
from studyline.studies.eenas.evaluation.folds import ARCHITECTURES
from studyline.studies.eenas.method.features import Numbers
from studyline.studies.eenas.method.model import Chosen
from studyline.studies.eenas.method.ranking import SCORES, choose, log_z_score, spearman
from studyline.studies.eenas.method.search import computed_proxies, evolve
from studyline.studies.eenas.settings import PROXIES

PICKERS = {
    "log_z": "The Log Z-score",
    "log_ranks": "Summed log ranks",
    "largest": "The largest that fits",
    "random_search": "Random search: the best score of 50 that fit",
    "random": "Any that fits",
    "no_margin": "The Log Z-score, without the margin",
}
BUDGETS = np.linspace(0.05, 0.95, 37)
"""As quantiles of the measured energy."""
_TRIED, _RUNS, _COMPUTED = 50, 20, "computed.parquet"


def chosen_on(cells: pl.DataFrame, table: Measurements | None) -> Chosen:
    """Each score's proxies, on cells outside the test. Picks are capped by measured energy, or else by MACs."""
    rows = cells.filter(pl.col("part") != "test")
    measured = rows.clear()
    if table:
        measured = rows.join(table.rows.group_by("name").agg(pl.mean("energy_mj")), "name", maintain_order="left")
    if len(measured) >= _TRIED:
        rows, costs = measured, measured["energy_mj"].to_numpy()
    else:
        costs = np.array([architecture_of(name).size.macs for name in rows["name"]])
    return {score: choose(rows, costs, score) for score in SCORES}


def scored_tests(cells: pl.DataFrame, chosen: Chosen) -> pl.DataFrame:
    rows = cells.filter(part="test")
    return rows.with_columns(
        *(pl.Series(score, SCORES[score](rows.select(names))) for score, names in chosen.items()),
        largest=pl.Series([float(architecture_of(name).size.params) for name in rows["name"]]),
    )


def _resamples(count: int, resamples: int, seed: int) -> np.ndarray:
    """Of the rows' numbers. One seed gives every figure the same, so that they are paired."""
    return np.random.default_rng(seed).integers(count, size=(resamples, count))


def correlations(
    rows: pl.DataFrame, pairs: Mapping[str, tuple[str, str]], resamples: int, seed: int
) -> dict[str, Resampled]:
    drawn = _resamples(len(rows), resamples, seed)

    def of(first: Numbers, second: Numbers) -> Resampled:
        return Resampled(spearman(first, second), np.array([spearman(first[each], second[each]) for each in drawn]))

    return {name: of(rows[first].to_numpy(), rows[second].to_numpy()) for name, (first, second) in pairs.items()}


def with_accuracy(scored: pl.DataFrame, resamples: int, seed: int) -> dict[str, Resampled]:
    names = ["log_z", "log_ranks", "largest", *(name for name in proxies_in(scored) if name != "params")]
    return correlations(scored, {name: (name, "accuracy") for name in names}, resamples, seed)


def store_computed(folder: Path, cells: pl.DataFrame, count: int, seed: int, compute: Compute) -> None:
    """Our own proxies for some test cells, as `own_<proxy>` beside the table's."""
    names = shuffled(cells.filter(part="test")["name"].to_list(), 0)[:count]
    wanted = [name for name in PROXIES if name in cells]
    tasks = [partial(_computed, name, wanted, seed, compute) for name in names]
    found = pl.DataFrame(
        list(counter("computing", "cell", share(tasks, compute), total=len(tasks))),
        [f"own_{name}" for name in wanted],
        orient="row",
    )
    found.with_columns(name=pl.Series(names)).join(cells, "name", maintain_order="left").write_parquet(
        folder / _COMPUTED, use_pyarrow=True
    )


def _computed(name: str, wanted: Sequence[str], seed: int, compute: Compute) -> list[float]:
    with repeatable(seed, compute):
        return computed_proxies(architecture_of(name), wanted, seed, compute.device)


def load_computed(folder: Path | None) -> pl.DataFrame | None:
    return pl.read_parquet(folder / _COMPUTED, glob=False) if folder else None


class Picks:
    """Under each budget, each picker's choice among the test cells whose predicted interval fits."""

    def __init__(self, scored: pl.DataFrame, folds: pl.DataFrame) -> None:
        tested = folds.filter(fold=ARCHITECTURES, part="test")
        energy = tested.filter(gpu=tested["gpu"][0]).select(
            "name", "energy_mj", "high_mj", estimate_mj=pl.col("router").exp()
        )
        self.gpu = tested["gpu"][0]
        self.rows = scored.join(energy.unique("name", keep="first", maintain_order=True), "name", maintain_order="left")
        self.budgets = np.quantile(self.rows["energy_mj"], BUDGETS) if len(self.rows) else np.empty(0)

    def outcomes(self, picker: str, chosen: np.ndarray | None = None) -> dict[str, Numbers]:
        """For each budget: the pick's `accuracy`, its `regret` against the best that fits, and whether it `broke`.

        A random picker is taken at its expectation. Where nothing is predicted to fit, they are NaN.
        """
        rows = self.rows if chosen is None else self.rows[chosen]
        rows = rows.sort(picker if picker in rows else "log_z", descending=True, maintain_order=True)
        accuracy, energy, bound = (
            rows[name].to_numpy()
            for name in ("accuracy", "energy_mj", "estimate_mj" if picker == "no_margin" else "high_mj")
        )
        fits, breaks = bound <= self.budgets[:, None], energy > self.budgets[:, None]
        with np.errstate(invalid="ignore", divide="ignore"):
            count, place = fits.sum(1, keepdims=True), fits.cumsum(1)
            tried = {"random": 1, "random_search": _TRIED}.get(picker)
            chance = ((1 - (place - 1) / count) ** tried - (1 - place / count) ** tried) if tried else place == 1
            chance = np.where(fits, chance, 0) / (count > 0)
        picked = chance @ accuracy
        return {
            "accuracy": picked,
            "regret": np.where(breaks, 0, accuracy).max(1) - picked,
            "broke": (chance * breaks).sum(1),
        }

    def means(self, picker: str, resamples: int, seed: int) -> dict[str, Resampled]:
        """Over the budgets. The cells are resampled."""
        found = [self.outcomes(picker, each) for each in _resamples(len(self.rows), resamples, seed)]
        whole = self.outcomes(picker)
        means = {name: Resampled(_mean(whole[name]), np.array([_mean(each[name]) for each in found])) for name in whole}
        # Neighbouring budgets share their pick, and no resample can show a breach that was never seen.
        return means | {"broke": replace(means["broke"], share_of=len(np.unique(whole["accuracy"])))}

    def lead_of_evolution(self, names: Sequence[str], seed: int) -> Numbers:
        """In each of several runs, its pick's accuracy less that of a random search with as many evaluations."""
        cells = [architecture_of(name) for name in self.rows["name"]]
        bounds, accuracy = (dict(zip(cells, self.rows[name], strict=True)) for name in ("high_mj", "accuracy"))
        values, rng = dict(zip(cells, self.rows.select(names).rows(), strict=True)), np.random.default_rng(seed)

        def bound(asked: Sequence[Architecture]) -> Numbers:
            return np.array([bounds.get(each, np.inf) for each in asked])

        def best(tried: Sequence[Architecture]) -> float:
            return float(accuracy[tried[int(log_z_score([values[each] for each in tried]).argmax())]])

        def lead(budget: float) -> float:
            order = [cells[at] for at in rng.permutation(np.flatnonzero(self.rows["high_mj"] <= budget))[:_TRIED]]
            return (
                best(list(evolve(order, bound, budget, values.__getitem__, "log_z", _TRIED, rng))) - best(order)
                if order
                else np.nan
            )

        return np.array([_mean(np.array([lead(budget) for budget in self.budgets[2::8]])) for _ in range(_RUNS)])


def _mean(values: Numbers) -> float:
    return float(values[~np.isnan(values)].mean()) if not np.isnan(values).all() else np.nan
