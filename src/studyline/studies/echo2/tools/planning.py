"""Which workers of a price list to rent."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from studyline.errors import InputError, rows_phrase
from studyline.sources.settings import TableFormat
from studyline.sources.table import ROW
from studyline.sources.table_files import read_table
from studyline.studies.echo2.evaluation.scenarios import Outcome, by_cost, candidates, needed_rate, outcome
from studyline.studies.echo2.evaluation.simulation import arrivals
from studyline.studies.echo2.evaluation.trials import Timings
from studyline.studies.echo2.method.runs import load_records
from studyline.studies.echo2.settings import MOST_WORKERS, Offer, Workload

_USUAL = {
    "name": ("name", "worker", "kind", "gpu"),
    "price": ("price", "price_per_hour", "cost", "cost_per_hour"),
    "rate": ("rate", "rollouts_per_second", "throughput"),
    "count": ("count", "available"),
}


@dataclass(frozen=True)
class Plan:
    verdict: str
    """`enough`, `too few workers` or `no pool is enough`."""
    chosen: Outcome | None = None
    """By the activation rule. If the list is too short, all of it."""
    cheaper: Outcome | None = None
    """The cheapest set that also meets the rule, if that is another."""
    least_staleness: int | None = None
    """With which the list would be enough."""


def read_offers(path: Path, form: TableFormat) -> dict[str, Offer]:
    table = read_table(path, form, [name for names in _USUAL.values() for name in names])
    named = {role: next(filter(table.has, names), role) for role, names in _USUAL.items()}
    if not table.has(named["count"]):
        del named["count"]
    name, *numbers = named.values()
    rows = table.without("[$€£¥]", [named["price"]]).select(identifiers=[name], numbers=numbers, restricted=False)
    table.refuse_blanks(rows, [name, *numbers])
    rows = rows.rename({column: role for role, column in named.items()})
    counts = rows["count"] if "count" in rows else rows[ROW] * 0 + 1
    wrong = {
        "a name of its own": rows["name"].is_duplicated(),
        "a price of 0 or more": rows["price"] < 0,
        "a rate above 0, in rollouts a second": rows["rate"] <= 0,
        "a whole count of 0 or more": (counts < 0) | (counts % 1 != 0),
    }
    if faults := [
        f"{table.name}, {rows_phrase(rows[ROW].filter(at).to_list())}: expected {what}. Correct or delete it."
        for what, at in wrong.items()
        if at.any()
    ]:
        raise InputError(*faults)
    if not 0 < counts.sum() <= MOST_WORKERS:
        raise InputError(f"{table.name}: expected from 1 to {MOST_WORKERS:,} workers in all. Correct the counts.")
    return {
        row["name"]: Offer(count=int(count), price=row["price"], rate=row["rate"])
        for row, count in zip(rows.to_dicts(), counts, strict=True)
        if count
    }


def measured_timings(folder: Path) -> dict[str, Any]:
    """The keys of a `Workload` that a pipeline's first run measured."""
    if not (records := load_records(folder)) or not records[0].broadcasts:
        raise InputError(f"--timings: expected an echo2 pipeline's runs, as in data/<pipeline>/runs, not {folder}.")
    timings, record = Timings(records[0]), records[0]
    found = {"update_s": timings.update_s, "broadcast_s": timings.broadcast_s, "staleness": record.staleness}
    sizes = {"rollouts": record.rollouts_per_step, "rollouts_per_job": record.rollouts_per_job}
    return found | sizes | {"snapshot_gb": record.snapshot_bytes / 1e9}


def make_plan(workload: Workload, offers: Mapping[str, Offer], margin: float) -> Plan:
    if not _is_enough(workload, offers, margin):
        bounds = range(workload.staleness.bound + 1, 101)
        least = next((each for each in bounds if _is_enough(_with_bound(workload, each), offers, margin)), None)
        if math.isinf(needed_rate(workload, 1)):
            return Plan("no pool is enough", least_staleness=least)
        return Plan("too few workers", outcome(workload, candidates(offers)), least_staleness=least)
    chosen = outcome(workload, by_cost(workload, offers, margin))
    other = outcome(
        workload, candidates(cheapest(offers, margin * needed_rate(workload, sum(chosen.workers.values()))))
    )
    meets_rule = other.least_rate is not None and other.rate >= margin * other.least_rate
    return Plan("enough", chosen, other if meets_rule and other.price < chosen.price - 1e-9 else None)


def cheapest(offers: Mapping[str, Offer], rate: float) -> dict[str, Offer]:
    """The part of a list that reaches a rate for the least money. The greedy rule may miss it by part of a worker."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    prices, shares, counts = zip(*((each.price, each.rate / rate, each.count) for each in offers.values()), strict=True)
    options = {"mip_rel_gap": 0, "time_limit": 10}
    found = milp(
        prices, integrality=1, bounds=Bounds(0, counts), constraints=LinearConstraint(shares, 1), options=options
    )
    taken = zip(offers.items(), counts if found.x is None else map(round, found.x), strict=True)
    return {name: offer.model_copy(update={"count": count}) for (name, offer), count in taken if count}


def _is_enough(workload: Workload, offers: Mapping[str, Offer], margin: float) -> bool:
    chosen = by_cost(workload, offers, margin)
    return sum(each.rate for each in chosen) >= margin * needed_rate(workload, len(chosen))


def _with_bound(workload: Workload, bound: int) -> Workload:
    staleness = workload.staleness.model_copy(update={"bound": bound, "publish_every": None})
    return workload.model_copy(update={"staleness": staleness})


def lines(plan: Plan, workload: Workload, margin: float) -> Iterator[str]:
    between = f"the {workload.staleness.period * workload.update_s:,.4g} s of training between two snapshots"
    if not plan.chosen:
        yield f"No pool is enough: a snapshot takes {arrivals(workload, 1)[0]:,.4g} s, no less than {between}."
    elif plan.chosen.least_rate is None:
        yield f"This list is not enough: a snapshot takes longer to the workers that it would need than {between}."
    else:
        least = plan.chosen.least_rate
        yield f"The rule asks for {least:,.4g} rollouts a second, and {margin * least:,.4g} with its margin."
    if plan.chosen:
        yield from _outcome_lines("Use" if plan.verdict == "enough" else "The whole list falls short", plan.chosen)
    if plan.cheaper:
        yield from _outcome_lines("Cheaper, and also enough", plan.cheaper)
    if plan.least_staleness:
        yield f"With --staleness {plan.least_staleness}, this list would be enough. Staleness may cost reward."


def _outcome_lines(title: str, found: Outcome) -> Iterator[str]:
    yield f"{title}: {', '.join(f'{count:,} × {name}' for name, count in found.workers.items())}"
    yield f"  {found.rate:,.4g} rollouts a second, for {found.price:,.2f} an hour with the learner"
    yield f"  a snapshot reaches them all in {found.broadcast_s:,.4g} s"
    yield (
        f"  simulated: the learner is busy {found.utilisation:.0%} of the time, and a step takes {found.step_s:,.4g} s "
        f"and costs {found.cost_per_step:,.3g}"
    )
