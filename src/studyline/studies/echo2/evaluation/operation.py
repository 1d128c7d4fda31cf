"""Metrics and claims on the system. A real run's units are its periods from one snapshot to the next."""

import math

import numpy as np
import polars as pl
from numpy.typing import NDArray

from studyline.evidence.intervals import student_mean
from studyline.evidence.results import Claim, Estimate, Metric
from studyline.studies.echo2.evaluation.findings import Findings, Judged
from studyline.studies.echo2.evaluation.learning import ARMS
from studyline.studies.echo2.evaluation.scoring import ECHO
from studyline.studies.echo2.evaluation.trials import ALL, BY_COST, Timings
from studyline.studies.echo2.method.record import Record, busy_seconds, step_seconds
from studyline.studies.echo2.settings import Links

BUSY, FAITHFUL = 0.95, 0.1
_MEASURED = "real runs of this pipeline"


def utilisation_of(record: Record) -> Estimate:
    """Busy time over all time, with the usual interval of a ratio."""
    periods = record.periods()
    busy, whole = (np.array(list(map(seconds, periods))) for seconds in (busy_seconds, step_seconds))
    found = student_mean((share := busy.sum() / whole.sum()) + (busy - share * whole) / whole.mean())
    return found.model_copy(update={"low": found.low and max(found.low, 0), "high": found.high and min(found.high, 1)})


def _step_times(record: Record) -> NDArray[np.float64]:
    """Of each period."""
    return np.array([step_seconds(period) for period in record.periods()])


def judge_training(found: Findings, price: float) -> Judged:
    metrics, first = {}, found.records[ECHO][0]
    for arm, records in found.records.items():
        costs = np.array([each.cost(0, each.updates[-1].ended, price) for each in records])
        metrics[f"{arm}.cost"] = student_mean(costs).as_metric(f"{ARMS[arm]}: the cost of a whole run")
        metrics[f"{arm}.step_s"] = student_mean(_step_times(records[0])).as_metric(f"{ARMS[arm]}: seconds a step")
    timings, ages = Timings(first), [age for each in first.updates for age in each.staleness]
    plain = {
        "update_s": (timings.update_s, "The learner's seconds for a step"),
        "broadcast_s": (timings.broadcast_s, "Median seconds until the last worker has a snapshot"),
        "least_rate": (timings.least_rate, "Rollouts a second that the capacity rule asks for"),
        "capacity": (timings.capacity, "The active workers' rate, as a multiple of that"),
        "staleness.mean": (float(np.mean(ages)), "Mean age of the groups that were used, in steps"),
        "staleness.most": (max(ages), "Their greatest age"),
        "dropped": (first.jobs["dropped"] / first.jobs["produced"], "Share of the rollouts that were dropped"),
    }
    metrics["utilisation"] = utilisation_of(first).as_metric("Share of the time in which the learner works")
    for name, (value, meaning) in plain.items():
        metrics[name] = Estimate(value=value if math.isfinite(value) else None).as_metric(meaning)
    return metrics, []


def judge_capacity(trials: dict[str, Record], links: Links, margin: float) -> Judged:
    busy, faithful = "The capacity rule keeps the learner busy", "The simulation gives the real step times"
    timings = {name: Timings(record) for name, record in trials.items()}
    if not (swept := {name: each for name, each in timings.items() if name not in (ALL, BY_COST)}):
        return {}, [Claim.untestable(each, lacks="runs at chosen capacities: add trials") for each in (busy, faithful)]
    metrics, errors = dict[str, Metric](), {}
    for name, each in timings.items():
        measured, simulated = _step_times(each.record), each.simulated_step_s(links)
        errors[name] = student_mean(measured / simulated - 1)
        metrics |= {
            f"{name}.capacity": Estimate(value=each.capacity).as_metric("Measured rate over the rule's least"),
            f"{name}.utilisation": utilisation_of(each.record).as_metric("The learner's"),
            f"{name}.step_s": student_mean(measured).as_metric("Measured seconds a step"),
            f"{name}.simulated_step_s": Estimate(value=simulated).as_metric("Simulated seconds a step"),
        }
    nearest = min(swept.values(), key=lambda each: abs(each.capacity - margin))
    worst = max(errors.values(), key=lambda each: abs(each.value or 0))
    metrics["simulation_error"] = worst.as_metric("Measured over simulated step time, less 1, where they differ most")
    kept_busy = utilisation_of(nearest.record)
    return metrics, [
        Claim.tested(
            f"{busy}, at {nearest.capacity:.2f} times its least rate",
            kept_busy,
            control="none",
            data=_MEASURED,
            above=BUSY,
        ),
        Claim.tested(
            faithful,
            worst,
            control=f"the worst of {len(errors)} trials",
            data=_MEASURED,
            above=-FAITHFUL,
            below=FAITHFUL,
        ),
    ]


def judge_activation(trials: dict[str, Record], price: float) -> Judged:
    claim = "Activation by cost makes a step cheaper"
    if BY_COST not in trials:
        return {}, [Claim.untestable(claim, lacks="runs with and without it: add trials")]
    chosen, every = (
        np.array([trials[way].cost(each[0].asked, each[-1].ended, price) for each in trials[way].periods()])
        for way in (BY_COST, ALL)
    )
    saving = student_mean((every - chosen) / every.mean())
    tested = Claim.tested(claim, saving, control="every worker active, at the pipeline's prices", data=_MEASURED)
    return {"activation_saving": saving.as_metric("Share of a step's cost that activation saves")}, [tested]


def judge_broadcast(arrivals: pl.DataFrame | None) -> Judged:
    claim = "Peers make the broadcast faster"
    if arrivals is None:
        return {}, [Claim.untestable(claim, lacks="timed broadcasts: add broadcast_trial")]
    last = arrivals.filter(pl.col("workers") == pl.max("workers")).sort("repeat")
    times = {way: last.filter(way=way)["seconds"].to_numpy() for way in ("chains", "star")}
    speedup, data = student_mean(times["star"] / times["chains"]), f"{last['workers'][0]} worker processes on loopback"
    metrics = {f"{way}.broadcast_s": student_mean(own).as_metric(f"Seconds to {data}") for way, own in times.items()}
    metrics["broadcast_speedup"] = speedup.as_metric("The star's time over the chains'")
    return metrics, [Claim.tested(claim, speedup, control="the learner sends to each", data=data, above=1)]


def judge_scenarios(table: pl.DataFrame | None) -> Judged:
    """Their intervals cover the simulation's jitter, and none of its assumptions."""
    metrics, claims = {}, []
    for (name,), rows in [] if table is None else table.group_by("scenario", maintain_order=True):
        cost = {arm: rows.filter(arm=arm)["cost_per_step"].to_numpy() for arm in ("echo2", "star", "all")}
        controls = {
            "centralised": ("ECHO-2 makes", "centralised synchronous training", rows["centralised_cost"][0]),
            "star": ("peer broadcast makes", "the learner sends to each of the same workers", cost["star"]),
            "all": ("activation by cost makes", "every worker on offer", cost["all"]),
        }
        for key, (subject, control, theirs) in controls.items():
            saving = student_mean(1 - cost["echo2"] / theirs)
            metrics[f"simulated.{name}.saving_over_{key}"] = saving.as_metric(f"Of a step's cost, against: {control}")
            claims.append(
                Claim.tested(f"In {name}, {subject} a step cheaper", saving, control=control, data="simulated")
            )
    return metrics, claims
