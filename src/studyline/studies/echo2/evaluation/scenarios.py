"""Timings and a price list, carried through the capacity rule and the simulation."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from studyline.studies.echo2.evaluation.simulation import arrival, simulate
from studyline.studies.echo2.method.capacity import Candidate, activate, lead_seconds, least_rate
from studyline.studies.echo2.method.record import step_seconds, utilisation
from studyline.studies.echo2.settings import Offer, Scenario, Workload

CAPACITIES = tuple(tenths / 10 for tenths in range(5, 16))
_SEEDS = 5
_FILE = "scenarios.parquet"


@dataclass(frozen=True)
class Outcome:
    """Of one choice of workers. Step time, utilisation and cost are simulated."""

    workers: dict[str, int]
    rate: float
    broadcast_s: float
    least_rate: float | None
    """None where no pool is enough."""
    price: float
    """For an hour, the learner's included."""
    step_s: float
    utilisation: float
    cost_per_step: float


def candidates(offers: Mapping[str, Offer]) -> list[Candidate]:
    return [
        Candidate(f"{name}#{number}", offer.price, offer.rate)
        for name, offer in offers.items()
        for number in range(offer.count)
    ]


def needed_rate(workload: Workload, workers: int) -> float:
    """A snapshot takes longer to more workers."""
    return least_rate(workload.rollouts, workload.update_s, arrival(workload, workers), workload.staleness.period)


def by_cost(workload: Workload, offers: Mapping[str, Offer], margin: float) -> list[Candidate]:
    return activate(
        candidates(offers),
        lambda count: margin * needed_rate(workload, count),
        lambda each: is_timely(workload, each.rate),
    )


def is_timely(workload: Workload, rate: float) -> bool:
    """Whether a worker of this rate can deliver a job by the time that it is needed."""
    lead = lead_seconds(workload.staleness, workload.update_s, arrival(workload, 1))
    return rate * lead >= min(workload.rollouts_per_job, workload.rollouts)


def outcome(workload: Workload, workers: Sequence[Candidate], jitter: float = 0, seed: int = 0) -> Outcome:
    steady = simulate(workload, workers, jitter=jitter, seed=seed).steady()
    price, needed = workload.learner_price + sum(each.price for each in workers), needed_rate(workload, len(workers))
    return Outcome(
        dict(Counter(each.name.rpartition("#")[0] for each in workers)),
        sum(each.rate for each in workers),
        arrival(workload, len(workers)),
        needed if math.isfinite(needed) else None,
        price,
        step_seconds(steady),
        utilisation(steady),
        price * step_seconds(steady) / 3600,
    )


def simulate_scenarios(scenarios: Mapping[str, Scenario], margin: float) -> pl.DataFrame:
    """ECHO-2, the same workers in a star, every worker, and a sweep of capacities."""
    rows = []
    for name, scenario in scenarios.items():
        chosen = by_cost(scenario, scenario.offers, margin)
        star = scenario.model_copy(update={"links": scenario.links.model_copy(update={"broadcast": "star"})})
        arms = {"echo2": (scenario, chosen), "star": (star, chosen), "all": (scenario, candidates(scenario.offers))}
        runs = [(arm, *own, seed) for arm, own in arms.items() for seed in range(_SEEDS)]
        runs += [("sweep", scenario, by_cost(scenario, scenario.offers, each), 0) for each in CAPACITIES]
        for arm, workload, workers, seed in runs:
            found = vars(outcome(workload, workers, scenario.jitter, seed)) | {"workers": len(workers)}
            found["centralised_cost"] = scenario.centralised_price * scenario.centralised_step_s / 3600
            rows.append({"scenario": name, "arm": arm, "seed": seed} | found)
    table = pl.DataFrame(rows, schema_overrides={"least_rate": pl.Float64}, infer_schema_length=None)
    return table.with_columns(capacity=pl.col("rate") / pl.col("least_rate"))


def save_scenarios(folder: Path, table: pl.DataFrame) -> None:
    table.write_parquet(folder / _FILE)


def load_scenarios(folder: Path) -> pl.DataFrame:
    return pl.read_parquet(folder / _FILE, glob=False)
