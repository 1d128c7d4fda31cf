"""The report. A restricted pipeline's shows no shot's traces."""

from pathlib import Path

import numpy as np
import polars as pl

from studyline.evidence.dot_panels import dot_panels
from studyline.evidence.figures import GREY, PALETTE, estimate_table, house_style, panels
from studyline.evidence.provenance import Provenance
from studyline.evidence.report import Section, write_report
from studyline.evidence.results import Results
from studyline.evidence.splits import PARTS
from studyline.studies.tokamak.data.discharges import Discharges
from studyline.studies.tokamak.data.reading import described
from studyline.studies.tokamak.evaluation.arms import ARMS, WHOLE
from studyline.studies.tokamak.evaluation.results import places
from studyline.studies.tokamak.evaluation.scoring import PLANT, WEAKENED, Scores, weakening
from studyline.studies.tokamak.method.fitting import EPOCH
from studyline.studies.tokamak.method.pi import Gains
from studyline.studies.tokamak.method.task import Task
from studyline.studies.tokamak.settings import Simulated, TokamakSettings

_COLOURS = {WHOLE: PALETTE[0], "pi": PALETTE[1], "neither": GREY}
_LEGEND = {**ARMS, "neither": "Without context and converter"}
_MOST_ACTUATORS = 6


def write(
    folder: Path,
    discharges: Discharges,
    scores: Scores,
    curves: dict[str, list[float]],
    results: Results,
    settings: TokamakSettings,
    provenance: Provenance,
) -> None:
    task, where, layout = Task.of(discharges, settings.control), places(settings.shots), discharges.layout
    summary = (
        f"A controller of {settings.control.target}, learnt from {discharges.shots('training').height:,} "
        f"{described(settings.shots)}. "
        f"It commands {', '.join(map(str, layout.actuators))} from {len(layout.realtime)} channels. "
        f"{scores.forecasts.height} held-out shots were run again {where[PLANT]}. It has met no real machine. "
        "Signals, errors and times are in the shots' own units."
    )
    headline = {
        f"{WHOLE}.{PLANT}": f"RMS error of {settings.control.target} {where[PLANT]}",
        f"pi.{PLANT}": "with tuned PI",
        f"neither.{PLANT}": "without context and converter",
        f"{WHOLE}.gap": "times its error in the model of its training",
        "step_ms": "ms for a step",
    }
    weak = layout.actuators[int(weakening(layout, settings.comparison).argmin())]
    texts = {
        PLANT: ("A test shot", "The first one, whatever came of it. The controllers take over at the dotted line."),
        WEAKENED: (
            "With a weakened actuator",
            f"The last test shot. After the dotted line, only {settings.comparison.remaining:.0%} of {weak} "
            "arrives, and no controller is told.",
        ),
    }
    with house_style():
        shown = [place for place in texts if f"{WHOLE}.{place}" in results.metrics and not settings.restricted]
        sections = [_shot(discharges, task, scores, place, *texts[place]) for place in shown]
        sections.append(_comparison(scores, results, settings))
        if "probe.context" in results.metrics:
            sections.append(_probe(scores, results))
        if layout.has_realtime and not settings.restricted:
            sections.append(_views(discharges, settings))
        sections += [_data(discharges, task), _training(curves)]
        write_report(folder, settings.report.title, summary, sections, results, provenance, headline)


def _shot(discharges: Discharges, task: Task, scores: Scores, place: str, title: str, text: str) -> Section:
    layout, control = discharges.layout, task.control
    traces = scores.traces.filter(pl.col("arm").is_in(list(_COLOURS)), place=place)
    channels, actuators = [layout.state[each] for each in task.channels], layout.actuators[:_MOST_ACTUATORS]
    shown = sorted({0, len(channels) // 2})
    figure, plots = panels(len(shown) + 1 + len(actuators), 3, 2)
    timed, profile, table = [*plots[: len(shown)], *plots[len(shown) + 1 :]], plots[len(shown)], []
    radii = [each.position or 0 for each in channels]
    for (arm,), rows in traces.group_by("arm", maintain_order=True):
        times, style = layout.step * rows["step"].to_numpy(), {"color": _COLOURS[arm], "zorder": 3 + (arm == WHOLE)}
        profiles, targets, commands = (np.array(rows[name].to_list()) for name in ("profile", "target", "commands"))
        series = {str(channels[each]): profiles[:, each] for each in shown}
        series |= {str(name): commands[:, each] for each, name in enumerate(actuators)}
        for plot, (name, values) in zip(timed, series.items(), strict=True):
            plot.plot(times, values, **style)
            plot.set(title=name, xlabel="time")
            table.append(pl.DataFrame({"arm": arm, "signal": name, "time": times, "value": values}))
        profile.plot(radii, profiles[-1], marker=".", label=_LEGEND[arm], **style)
    for plot, each in zip(plots, shown, strict=False):
        plot.plot(times[control.lead_in :], targets[control.lead_in :, each], "k--", linewidth=1, zorder=5)
    for plot in timed:
        plot.axvline(layout.step * (control.lead_in + control.hold * (place == WEAKENED)), color=GREY, linestyle=":")
    profile.plot(radii, targets[-1], "k--", linewidth=1, label="Target", zorder=5)
    profile.set(title=f"{control.target} at the end", xlabel="radius, or component")
    figure.legend(loc="outside upper center", ncols=len(_COLOURS) + 1)
    return Section(f"shot_{place}", title, text, figure, pl.concat(table))


def _comparison(scores: Scores, results: Results, settings: TokamakSettings) -> Section:
    where = places(settings.shots)
    titles = {place: words[0].upper() + words[1:] for place, words in where.items()} | {"gap": "The gap to that model"}
    data = estimate_table(
        ({"name": label, "place": title}, results.metrics[f"{arm}.{place}"])
        for place, title in titles.items()
        for arm, label in ARMS.items()
        if f"{arm}.{place}" in results.metrics
    )
    is_gap = pl.col("place") == titles["gap"]
    error = f"root mean square error of {settings.control.target}"
    axis = pl.when(is_gap).then(pl.lit("ratio of the errors outside and inside it")).otherwise(pl.lit(error))
    line = pl.when(is_gap).then(1).otherwise(pl.col("value").first().over("place"))
    gains = ", ".join(f"{name} {scores.facts[name][0]:.2g}" for name in Gains._fields)
    text = (
        "Each learned controller was trained once, for the same number of steps. These intervals are wider than the "
        f"claims', which are paired. PI had the best of {settings.comparison.tunings} tries in closed loop: {gains}."
    )
    cautions = []
    if not isinstance(settings.shots, Simulated):
        cautions.append(
            "There is no simulator. Both models learnt from the same logs, so what they both get wrong does not show. "
            "Their signals are the converter's own, which flatters the controllers that were trained with it."
        )
    figure = dot_panels(data, title="place", axis=axis, line=line, contrast=True)
    return Section("comparison", "Ablations and baselines", text, figure, data, cautions=cautions)


def _probe(scores: Scores, results: Results) -> Section:
    data = scores.probes.select(pl.exclude("shot").exp())
    figure, plots = panels(2, 2, 2.4, share_y=True)
    for plot, name in zip(plots, ("context", "signals"), strict=True):
        plot.plot(data["level"], data[name], ".")
        plot.axline((1, 1), slope=1, color=GREY, linestyle=":")
        found = results.metrics[f"probe.{name}"].shown(interval=False)
        plot.set(title=f"From the present {name}: R² {found}", xlabel="hidden level of transport", ylabel="estimate")
    text = "A linear probe, fitted on the training shots, at each test shot's last step. No network saw this level."
    return Section("probe", "What the context knows", text, figure, data)


def _views(discharges: Discharges, settings: TokamakSettings) -> Section:
    layout, (first, length) = discharges.layout, discharges.shots("training").select("first", "length").row(0)
    rows, times = slice(first, first + length), layout.step * np.arange(length)
    offline, shown = (
        discharges.state[rows] @ layout.ideal_reading(),
        np.unique(np.linspace(0, len(layout.realtime) - 1, 3).astype(int)),
    )
    figure, plots = panels(len(shown), 3, 1.8)
    for plot, each in zip(plots, shown, strict=True):
        plot.plot(times, offline[:, each], color=GREY, label="offline")
        plot.plot(times, discharges.realtime[rows, each], ".", markersize=3, label="real time")
        plot.set(title=str(layout.realtime[each]), xlabel="time")
    plots[0].legend(fontsize=8)
    text = "A training shot. The converter learns to make the dots from the line."
    if isinstance(settings.shots, Simulated):
        gap = settings.shots.gap
        text += (
            f" This gap is synthetic: a delay of {gap.delay} steps, {gap.calibration:.0%} of miscalibration, "
            f"{gap.noise:.0%} of noise and {gap.dropouts:.0%} of dropouts."
        )
    return Section("views", "Offline and real-time diagnostics", text, figure)


def _data(discharges: Discharges, task: Task) -> Section:
    step = discharges.layout.step
    counts = ", ".join(f"{discharges.shots(part).height:,} for {part}" for part in PARTS)
    text = (
        f"Whole shots are held out: {counts}. They have {len(discharges.state):,} steps of {step:g}, and "
        f"{np.isnan(discharges.realtime).mean():.1%} of their real-time values are missing."
    )
    table = [
        {"Actuator": str(name), "Low": f"{low:.4g}", "High": f"{high:.4g}", "Greatest rate": f"{rate / step:.4g}"}
        for name, low, high, rate in zip(discharges.layout.actuators, task.low, task.high, task.rate, strict=True)
    ]
    return Section("data", "The shots and the limits", text, table=table)


def _training(curves: dict[str, list[float]]) -> Section:
    figure, plots = panels(len(curves), 4, 1.6)
    for plot, (name, losses) in zip(plots, curves.items(), strict=True):
        plot.plot(range(1, len(losses) + 1), losses, marker=".")
        plot.locator_params("x", integer=True, min_n_ticks=1, nbins=4)
        plot.set(title=name.capitalize(), xlabel=f"epoch, of up to {EPOCH} steps")
    data = pl.DataFrame([{"stage": name, "loss": loss} for name, losses in curves.items() for loss in losses])
    return Section("training", "Training", "The losses, in the order of training.", figure, data)
