"""Which workers of a price list to rent."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import numpy as np

from studyline.errors import InputError, rows_phrase
from studyline.sources.settings import TableFormat
from studyline.sources.table import ROW
from studyline.sources.table_files import read_table
from studyline.studies.echo2.evaluation.operation import BUSY
from studyline.studies.echo2.evaluation.scenarios import Outcome, by_cost, candidates, is_timely, needed_rate, outcome
from studyline.studies.echo2.evaluation.simulation import arrival
from studyline.studies.echo2.evaluation.trials import Timings
from studyline.studies.echo2.method.capacity import lead_seconds
from studyline.studies.echo2.method.runs import load_records
from studyline.studies.echo2.settings import MOST_WORKERS, Offer, Workload

_USUAL = {
    "name": ("name", "worker", "kind", "gpu"),
    "price": ("price", "price_per_hour", "cost", "cost_per_hour"),
    "rate": ("rate", "rollouts_per_second", "throughput"),
    "count": ("count", "available", "quantity"),
}
_TITLES = {
    "enough": "Use",
    "too few workers": "The whole list falls short",
    "the learner would wait": "These meet the rule, but the learner would wait",
}
_MOST_STALENESS, _SIMULATED = 32, 12


@dataclass(frozen=True)
class Plan:
    verdict: Literal["enough", "too few workers", "the learner would wait", "no pool is enough"]
    chosen: Outcome | None = None
    """By the activation rule. If the list is too short, all of it."""
    cheaper: Outcome | None = None
    """Another set that is enough too, with a cheaper step."""
    suggested: dict[str, int] | None = None
    """The least `staleness`, and its `publish_every`, with which the list would be enough."""


def read_offers(path: Path, form: TableFormat) -> dict[str, Offer]:
    table = read_table(path, form, [name for names in _USUAL.values() for name in names])
    named = {role: table.first_of(names) or role for role, names in _USUAL.items()}
    if not table.has(named["count"]):
        raise InputError(f"{table.name}: no column 'count'. Add it, with the most of each kind that you could rent.")
    name, *numbers = named.values()
    rows = table.without("[$€£¥]", [named["price"]]).select(identifiers=[name], numbers=numbers, restricted=False)
    table.refuse_blanks(rows, [name, *numbers])
    rows = rows.rename({column: role for role, column in named.items()})
    counts = rows["count"]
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
    if math.isinf(needed_rate(workload, 1)):
        return Plan("no pool is enough", suggested=_least_staleness(workload, offers, margin))
    chosen = _choice(workload, offers, margin)
    if not _is_enough(chosen, margin):
        verdict: Any = "the learner would wait" if _meets_rule(chosen, margin) else "too few workers"
        return Plan(verdict, chosen, suggested=_least_staleness(workload, offers, margin))
    timely = {name: each for name, each in offers.items() if is_timely(workload, each.rate)} or offers
    other = outcome(
        workload, candidates(cheapest(timely, margin * needed_rate(workload, sum(chosen.workers.values()))))
    )
    is_better = _is_enough(other, margin) and other.cost_per_step < chosen.cost_per_step * (1 - 1e-6)
    return Plan("enough", chosen, other if is_better else None)


def _choice(workload: Workload, offers: Mapping[str, Offer], margin: float) -> Outcome:
    """The rule's. While that leaves the learner waiting, its slowest kind is struck off the list."""
    first = found = outcome(workload, by_cost(workload, offers, margin))
    while _meets_rule(found, margin) and not _is_enough(found, margin):
        slowest = min(offers[name].rate for name in found.workers)
        if not (offers := {name: each for name, each in offers.items() if each.rate > slowest}):
            break
        found = outcome(workload, by_cost(workload, offers, margin))
    return found if _is_enough(found, margin) else first


def _meets_rule(found: Outcome, margin: float) -> bool:
    return found.least_rate is not None and found.rate >= margin * found.least_rate


def _is_enough(found: Outcome, margin: float) -> bool:
    return _meets_rule(found, margin) and found.utilisation >= BUSY


def _least_staleness(workload: Workload, offers: Mapping[str, Offer], margin: float) -> dict[str, int] | None:
    """Only settings that the rule and a job's time allow are simulated, and only the first few of those."""

    def allowed() -> Iterator[Workload]:
        for bound in range(workload.staleness.bound, _MOST_STALENESS + 1):
            for period in range(bound, 0, -1):
                staleness = workload.staleness.model_copy(update={"bound": bound, "publish_every": period})
                other = workload.model_copy(update={"staleness": staleness})
                rate = sum(each.count * each.rate for each in offers.values() if is_timely(other, each.rate))
                lead = lead_seconds(staleness, other.update_s, arrival(other, 1))
                if rate >= margin * needed_rate(other, 1) and rate * lead >= other.rollouts:
                    yield other

    for other in islice(allowed(), _SIMULATED):
        workers = by_cost(other, offers, margin)
        if sum(each.rate for each in workers) >= margin * needed_rate(other, len(workers)) and _is_enough(
            outcome(other, workers), margin
        ):
            return {"staleness": other.staleness.bound, "publish_every": other.staleness.period}
    return None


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


def lines(plan: Plan, workload: Workload, margin: float) -> Iterator[str]:
    between = f"the {_shown(workload.staleness.period * workload.update_s)} s of training between two snapshots"
    if not plan.chosen:
        yield f"No pool is enough: a snapshot takes {_shown(arrival(workload, 1))} s, no less than {between}."
    elif (least := plan.chosen.least_rate) is None:
        yield f"This list is not enough: a snapshot takes longer to the workers that it would need than {between}."
    else:
        yield f"The rule asks for {_shown(least)} rollouts a second, and {_shown(margin * least)} with its margin."
    if plan.chosen:
        yield from _outcome_lines(_TITLES[plan.verdict], plan.chosen)
    if plan.cheaper:
        yield from _outcome_lines("Cheaper, and also enough", plan.cheaper)
    if plan.verdict == "the learner would wait":
        yield "A broadcast and a job take longer than the staleness allows."
    if plan.suggested:
        flags = "--staleness {staleness} --publish-every {publish_every}".format(**plan.suggested)
        yield f"With {flags}, this list would be enough. Staleness may cost reward."
    if plan.chosen and workload.broadcast_s is not None:
        yield "The broadcast's time was taken as given. To have it grow with the workers, give the bandwidths."


def _outcome_lines(title: str, found: Outcome) -> Iterator[str]:
    yield f"{title}: {', '.join(f'{count:,} × {name}' for name, count in found.workers.items())}"
    yield f"  {_shown(found.rate)} rollouts a second, for {found.price:,.2f} an hour with the learner"
    yield f"  a snapshot reaches them all in {_shown(found.broadcast_s)} s"
    yield (
        f"  simulated: the learner is busy {found.utilisation:.0%} of the time, and a step takes "
        f"{_shown(found.step_s)} s and costs {_shown(found.cost_per_step)}"
    )


def _shown(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else np.format_float_positional(number, 3, fractional=False, trim="-")
