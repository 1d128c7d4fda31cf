"""The sections on how the learner and the workers spent their time."""

import math
from collections import Counter

import polars as pl
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from studyline.evidence.figures import GREY, PALE, PALETTE, panels
from studyline.evidence.report import Section
from studyline.studies.echo2.evaluation.findings import Findings
from studyline.studies.echo2.evaluation.operation import BUSY
from studyline.studies.echo2.evaluation.scenarios import CAPACITIES
from studyline.studies.echo2.evaluation.scoring import ECHO
from studyline.studies.echo2.evaluation.simulation import simulate
from studyline.studies.echo2.evaluation.trials import ALL, BY_COST, Timings
from studyline.studies.echo2.method.record import Record, step_seconds, utilisation
from studyline.studies.echo2.settings import Echo2Settings, Links

_STEPS_SHOWN, _WORKERS_SHOWN = 16, 16
_BARS = {
    "active": ("active, without a job", PALE, -0.4, 0.8),
    "training": ("training", PALETTE[0], -0.4, 0.8),
    "waiting": ("waiting for rollouts", PALETTE[1], -0.4, 0.8),
    "generating": ("generating", PALETTE[2], -0.4, 0.55),
    "receiving": ("receiving a snapshot", PALETTE[4], 0.15, 0.25),
}
_RUNS = {ECHO: "The training", ALL: "Every worker active", BY_COST: "Activation by cost"}
_ARMS = {"echo2": "ECHO-2", "star": "No peer broadcast", "all": "No activation"}


def timeline(record: Record) -> Section:
    updates, names = record.updates[:_STEPS_SHOWN], ["learner", *sorted(record.prices)[:_WORKERS_SHOWN]]
    until = updates[-1].ended
    rows = [("learner", "waiting", each.asked, each.started) for each in updates]
    rows += [("learner", "training", each.started, each.ended) for each in updates]
    rows += [
        (each.worker, each.doing, each.start, each.start + each.within(0, until))
        for each in record.spans
        if each.start < until and each.worker in names
    ]
    data = pl.DataFrame(rows, ["who", "doing", "start", "end"], orient="row", infer_schema_length=None)
    figure, (plot,) = panels(1, 1, 0.7 + 0.35 * len(names))
    for doing, (_, colour, offset, height) in _BARS.items():
        for (who,), own in data.filter(doing=doing).group_by("who", maintain_order=True):
            bars = own.select("start", length=pl.col("end") - pl.col("start")).rows()
            plot.broken_barh(
                bars, (names.index(who) + offset, height), facecolor=colour, edgecolor="white", linewidth=0.6
            )
    plot.set_yticks(range(len(names)), names)
    plot.set(xlabel="seconds", xlim=(0, until), ylim=(len(names) - 0.5, -0.5))
    handles = [Patch(color=colour, label=label) for label, colour, *_ in _BARS.values()]
    figure.legend(handles=handles, loc="outside upper center", ncols=len(handles))
    text = (
        f"The first {len(updates)} steps of the first run, as measured. Each worker is active until its rate is known."
    )
    return Section("timeline", "Learner and workers", text, figure, data)


def workers(record: Record, settings: Echo2Settings) -> Section:
    end, rates = record.updates[-1].ended, record.rates()
    jobs, active = Counter(span.worker for span in record.spans if span.doing == "generating"), record.active(0, end)
    table = [
        {
            "Worker": name,
            "Price an hour": f"{price:g}",
            "Rollouts a second": f"{rates[name]:.3g}" if name in rates else "–",
            "Price of a million rollouts": f"{price / 3600 / rates[name] * 1e6:.3g}" if name in rates else "–",
            "Active": f"{active[name] / end:.0%}",
            "Jobs": f"{jobs[name]:,}",
        }
        for name, price in sorted(record.prices.items())
    ]
    text = f"In the first run. The learner's price is {settings.learner_price:g} an hour."
    if any(kind.most_rate for kind in settings.workers.values()):
        text += " Workers were slowed down on purpose, to stand for unlike machines."
    return Section("workers", "Workers", text, table=table)


def capacity(found: Findings, settings: Echo2Settings) -> Section:
    links = settings.links
    runs = {name: Timings(each) for name, each in ({ECHO: found.records[ECHO][0]} | found.trials).items()}
    measured = pl.DataFrame(
        {"run": _RUNS.get(name, "Slowed to a capacity"), "capacity": each.capacity, "utilisation": utilisation(steady)}
        | {"step_s": step_seconds(steady), "simulated_step_s": each.simulated_step_s(links)}
        for name, each in runs.items()
        for steady in [each.record.steady()]
    )
    swept = _sweep(runs[max(runs, key=lambda name: name not in _RUNS)], links)
    figure, (busy, steps) = panels(2, 2, 2.6)
    busy.plot(swept["capacity"], swept["utilisation"], color=GREY, label="Simulated")
    for marker, ((label,), own) in zip("os^D", measured.group_by("run", maintain_order=True), strict=False):
        (dots,) = busy.plot(own["capacity"], own["utilisation"], marker, label=label)
        steps.plot(own["step_s"], own["simulated_step_s"], marker, color=dots.get_color())
    _as_capacity(busy)
    longest = 1.1 * max(*measured["step_s"], *measured["simulated_step_s"])
    steps.fill_between([0, longest], [0, 0.9 * longest], [0, 1.1 * longest], color=PALE)
    steps.set(xlabel="measured seconds a step", ylabel="simulated", xlim=(0, longest), ylim=(0, longest))
    figure.legend(*busy.get_legend_handles_labels(), loc="outside upper center", ncols=5)
    text = (
        "Marks are real runs. The rule counts no rollouts while a snapshot travels, though workers go on with the last "
        "one, so the learner may be busy below 1. The simulation gets each run's update time and workers' rates, and "
        "works out the waiting. The band is ±10%."
    )
    cautions = ["A broadcast outlasts the training between two snapshots, so by the rule no pool is enough."]
    data = pl.concat([measured, swept], how="diagonal")
    return Section("capacity", "Utilisation against capacity", text, figure, data, cautions=cautions * swept.is_empty())


def _sweep(timings: Timings, links: Links) -> pl.DataFrame:
    rows = []
    for multiple in CAPACITIES if math.isfinite(timings.least_rate) else ():
        scaled = [each._replace(rate=each.rate * multiple / timings.capacity) for each in timings.workers]
        rows.append((multiple, utilisation(simulate(timings.workload(links), scaled).steady())))
    table = pl.DataFrame(rows, {"capacity": pl.Float64, "utilisation": pl.Float64}, orient="row")
    return table.with_columns(run=pl.lit("Simulated"))


def _as_capacity(plot: Axes) -> None:
    plot.axvline(1, color=GREY, linestyle=":")
    plot.axhline(BUSY, color=GREY, linestyle=":")
    plot.set(xlabel="workers' rate over the rule's least", ylabel="learner's utilisation", ylim=(0, 1.05))


def broadcast(arrivals: pl.DataFrame | None, links: Links) -> Section | None:
    if arrivals is None:
        return None
    figure, (plot,) = panels(1, 1, 2.2)
    for colour, way, label in zip(
        PALETTE, ("chains", "star"), ("Along chains", "From the learner alone"), strict=False
    ):
        own = arrivals.filter(way=way)
        plot.plot(own["seconds"], own["workers"], ".", color=colour, label=label)
        plot.plot(*own.filter(repeat=0).select("modelled", "workers"), color=colour, linewidth=0.8)
    plot.set(xlabel="seconds", ylabel="workers with the whole snapshot", xlim=(0, None))
    plot.locator_params("y", integer=True)
    figure.legend(loc="outside upper center", ncols=2)
    speeds = [f"{each:g} Mbit/s" if each else "unlimited" for each in (links.learner_mbit, links.worker_mbit)]
    text = (
        f"Dots are measured on real processes, and lines are the simulation's model. The learner's uplink was "
        f"{speeds[0]} and each worker's link {speeds[1]}, with {links.latency_ms:g} ms of latency. What peers can gain "
        "depends on these."
    )
    return Section("broadcast", "Broadcast", text, figure, arrivals)


def scenarios(table: pl.DataFrame | None) -> Section | None:
    if table is None:
        return None
    figure, (plot,) = panels(1, 1, 2.2)
    for (name,), own in table.filter(arm="sweep").group_by("scenario", maintain_order=True):
        plot.plot(own["capacity"], own["utilisation"], ".-", label=name)
    _as_capacity(plot)
    plot.legend()
    means = table.filter(pl.col("arm") != "sweep").group_by("scenario", "arm", maintain_order=True).mean()
    rows = [
        {
            "Scenario": each["scenario"],
            "System": _ARMS[each["arm"]],
            "Workers": f"{each['workers']:,.0f}",
            "Broadcast, s": f"{each['broadcast_s']:,.0f}",
            "Step, s": f"{each['step_s']:,.0f}",
            "Utilisation": f"{each['utilisation']:.0%}",
            "Cost of a step": f"{each['cost_per_step']:.3g}",
            "Of the centralised": f"{each['cost_per_step'] / each['centralised_cost']:.0%}",
        }
        for each in means.to_dicts()
    ]
    text = (
        "Nothing here was run. The timings and prices are the pipeline file's assumptions, and reward is not modelled."
    )
    return Section("scenarios", "At scale, simulated", text, figure, table, rows)
