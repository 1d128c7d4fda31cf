"""From a GPU and a budget to a Pareto front."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from studyline.errors import InputError, listing
from studyline.learning.fit import repeatable
from studyline.settings import Compute, parse
from studyline.studies.eenas.data.architectures import SPACES, Architecture, architecture_of
from studyline.studies.eenas.method.model import Model
from studyline.studies.eenas.method.ranking import SCORES
from studyline.studies.eenas.method.search import computed_proxies, evolve, first_candidates, pareto_front
from studyline.studies.eenas.settings import Kind, Proxy, Query, Search
from studyline.studies.eenas.tools.estimating import Estimator, rows_of

_UNCHOSEN: tuple[Proxy, ...] = ("synflow", "nwot", "zen", "flops")  # two favour depth, and two width and resolution
_FILE = "scored.parquet"


class NothingFitsError(InputError):
    """The budget is below every architecture's interval."""


def search(
    gpu: str,
    budget_mj: float,
    *,
    weights: Path | str | None = None,
    seed: int = 0,
    compute: Compute | None = None,
    **options: Any,
) -> pl.DataFrame:
    """The Pareto front within a budget, best first. `build` takes its column `architecture`.

    Args:
        weights: A pipeline's `model` folder. By default, the one that ships.
        options: The other keys of a pipeline's search, such as `space`, `evaluations` and `calibration`.
    """
    wanted = parse(Search, {"gpu": gpu, "budget_mj": budget_mj} | options, "search")
    found = scored_within(Model.load(Path(weights) if weights else None), wanted, seed, compute or Compute())
    return found.filter("pareto").drop("pareto")


def scored_within(model: Model, wanted: Search, seed: int, compute: Compute) -> pl.DataFrame:
    """Every architecture that was scored, best first, and whether it is on the `pareto` front."""
    kind: Kind = "cells" if wanted.space == "nas201" else "networks"
    estimator = Estimator(model, Query(table=wanted.table, calibration=wanted.calibration, specs=wanted.specs))
    gpu, rng = estimator.gpu(wanted.gpu), np.random.default_rng(seed)
    names = wanted.proxies or (model.chosen.get(wanted.score) if kind == "cells" else None) or _UNCHOSEN
    published, measured = model.cells if kind == "cells" else None, estimator.measured(kind, gpu)
    if published is not None and (absent := [name for name in names if name not in published]):
        raise InputError(f"proxies: the model's table of cells has no {listing(absent)}. Choose among its own.")

    def estimated(architectures: Sequence[Architecture]) -> pl.DataFrame:
        """A measurement, where there is one, is the bound."""
        rows = rows_of(architectures)
        found = rows.hstack(estimator(rows, kind, gpu)).join(measured, "name", "left", maintain_order="left")
        return found.with_columns(
            pl.coalesce("measured_mj", name).alias(name) for name in ("energy_mj", "low_mj", "high_mj")
        )

    with repeatable(seed, compute):
        if published is None:
            space = SPACES[wanted.space]
            known = [space.parse(name) for name in estimator.calibrating.rows["name"]] if estimator.calibrating else []
            candidates = list(dict.fromkeys([*filter(None, known), *first_candidates(space, rng)]))
        else:
            candidates = list(map(architecture_of, published["name"]))
        rows = estimated(candidates)
        if (least := min(rows["high_mj"])) > wanted.budget_mj:
            raise NothingFitsError(
                f"No architecture of the space {wanted.space} fits {wanted.budget_mj:g} mJ on {gpu.name}. With its "
                f"margin, the cheapest needs {np.ceil(least * 100) / 100:g} mJ. Raise the budget."
            )
        if published is None:
            measure = partial(computed_proxies, names=names, seed=seed, device=compute.device)
            found = evolve(
                candidates,
                lambda each: estimated(each)["high_mj"].to_numpy(),
                wanted.budget_mj,
                measure,
                wanted.score,
                wanted.evaluations,
                rng,
            )
            rows, scores = estimated(list(found)), SCORES[wanted.score](list(found.values()))
        else:
            scores = SCORES[wanted.score](published.select(names))
    rows = rows.with_columns(score=scores).filter(pl.col("high_mj") <= wanted.budget_mj, pl.col("score").is_finite())
    status = pl.when(pl.col("measured_mj").is_null()).then(pl.lit("unverified")).otherwise(pl.lit("measured"))
    return rows.select(
        pl.col("name").alias("architecture"),
        pl.lit(gpu.name).alias("gpu"),
        *("score", "energy_mj", "low_mj", "high_mj"),
        status.alias("status"),
        *("mode", "outside"),
        pl.col("params", "macs", "input_size").cast(pl.Int64),
        pareto=pl.int_range(pl.len()).is_in(pareto_front(rows["high_mj"], rows["score"]).tolist()),
    ).sort("score", descending=True, maintain_order=True)


def store_search(folder: Path, model: Path, wanted: Search, seed: int, compute: Compute) -> list[str]:
    """Returns warnings. In a pipeline, a budget that nothing fits is a finding."""
    try:
        found, warnings = scored_within(Model.load(model), wanted, seed, compute), []
    except NothingFitsError as error:
        found, warnings = pl.DataFrame(schema={"architecture": pl.String}), error.faults
    found.write_parquet(folder / _FILE, use_pyarrow=True)
    return warnings


def load_search(folder: Path) -> pl.DataFrame:
    return pl.read_parquet(folder / _FILE, glob=False)
