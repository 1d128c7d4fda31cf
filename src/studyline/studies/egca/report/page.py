"""The report. A restricted pipeline's shows no image, real or drawn."""

import math
from collections.abc import Mapping
from itertools import cycle
from pathlib import Path

import numpy as np
import polars as pl

from studyline.evidence.figures import (
    GREY,
    PALE_GREEN,
    PALETTE,
    blank,
    dot_plot,
    estimate_table,
    house_style,
    panels,
    plain_log_ticks,
)
from studyline.evidence.provenance import Provenance
from studyline.evidence.report import Section, write_report
from studyline.evidence.results import Results
from studyline.pictures import tiled
from studyline.studies.egca.data.images import Part, described, overview
from studyline.studies.egca.evaluation.convergence import decay_ratios
from studyline.studies.egca.evaluation.results import control_of, label_of
from studyline.studies.egca.evaluation.runs import SHOWN, Arm
from studyline.studies.egca.method.model import ImageModel
from studyline.studies.egca.method.spectrum.generator import Generator
from studyline.studies.egca.settings import COSINE, DESIGNED, LINEAR, RESCALED, EgcaSettings

_HEADLINE = {
    "designed.distance": "feature distance of the design",
    "linear.distance": "of linear DDPM",
    "floor": "of real images",
    "designed.cost": "of the training gives DDPM's quality",
    "decay_error": "worst error of λ₁ as a decay rate",
}
_COLOURS = {DESIGNED: PALETTE[0], LINEAR: "black", COSINE: PALETTE[1], RESCALED: PALETTE[2]}
_COPYING = 0.7


def write(
    folder: Path,
    images: Path,
    model: Path,
    arms: Mapping[str, Arm],
    paths: pl.DataFrame,
    results: Results,
    settings: EgcaSettings,
    provenance: Provenance,
) -> None:
    parts, plan, side = overview(images), settings.training, settings.preparation.size
    forward = arms[DESIGNED].blueprint.forward
    kind = described(settings.images).removesuffix(" images")
    summary = (
        f"{parts['images'].sum():,} {kind} images of {side} × {side} pixels. The design "
        f"({settings.design.family}) has λ₁ = {forward.eigenvalue:g} and {forward.steps:,} steps, against DDPM's 0.5 "
        f"and 1,000. Each arm was trained for {plan.steps:,} steps from {plan.repeats} seeds."
    )
    arms = {name: arms[name] for name in (*_COLOURS, *arms)}
    with house_style():
        sections = [] if settings.restricted else [_samples(Part.load(images, "test"), ImageModel.load(model), arms)]
        sections += [
            _cost(arms, results),
            _quality(arms, results),
            _processes(arms),
            _convergence(paths),
            _data(parts, results),
        ]
        write_report(folder, settings.report.title, summary, sections, results, provenance, _HEADLINE)


def _samples(test: Part, model: ImageModel, arms: Mapping[str, Arm]) -> Section:
    drawn = {label_of(name): model.sample(SHOWN) if arm.samples is None else arm.samples for name, arm in arms.items()}
    rows = {"Real test images": test.pixels} | drawn
    count = min(map(len, rows.values()))
    figure = blank(0.3 + 8 * len(rows) / count)
    plot, pitch = figure.subplots(), test.pixels.shape[1] + 1
    sheet = tiled(np.concatenate([each[:count] for each in rows.values()]), count)
    plot.imshow(sheet, "gray", vmin=0, vmax=255, interpolation="nearest")
    plot.set_yticks(pitch * (np.arange(len(rows)) + 0.5) - 1, list(rows))
    plot.set(xticks=[], frame_on=False)
    return Section(
        "samples", "Samples", "The first of each arm's first run, unpicked. A column shares its noise.", figure
    )


def _cost(arms: Mapping[str, Arm], results: Results) -> Section:
    data = pl.concat(arm.curve().with_columns(arm=pl.lit(name)) for name, arm in arms.items())
    groups = [dict(_COLOURS)]
    if variants := [name for name in arms if name not in _COLOURS and not name.endswith(LINEAR)]:
        groups.append({LINEAR: "black"} | dict(zip(variants, cycle([*PALETTE, GREY, "#7b3294"]))))
    figure, plots = panels(len(groups), 2, 3.4, share_y=True)
    for plot, colours in zip(plots, groups, strict=True):
        for name, colour in colours.items():
            curve = data.filter(arm=name)
            plot.plot(curve["steps"], curve["distance"], ".-", color=colour, label=label_of(name))
            plot.fill_between(curve["steps"], curve["least"], curve["most"], color=colour, alpha=0.12, linewidth=0)
            if (control := control_of(name, arms)) != LINEAR:
                plot.plot(*data.filter(arm=control).select("steps", "distance"), "--", color=colour)
        plot.axhline(results.values["floor"], color=GREY, linestyle=":", label="Real images")
        plot.set(xscale="log", yscale="log", xlabel="training steps", ylabel="feature distance")
        plain_log_ticks(plot, "x")
        plain_log_ticks(plot, "y")
        plot.legend(fontsize=8, loc=(0.02, 0.08), ncols=1 + len(colours) // 5)
    text = "Lower is better. Bands span the runs."
    text += " A dashed line is linear DDPM with that variant's network and training." * bool(variants)
    return Section("cost", "Quality against training cost", text, figure, data)


def _quality(arms: Mapping[str, Arm], results: Results) -> Section:
    table, copying = [], []
    for name, arm in arms.items():
        plan, cost = arm.blueprint, results.values.get(f"{name}.cost")
        (other,) = (key for key in results.metrics if key.startswith(f"{name}.distance_"))
        novelty = arm.distances(column="novelty").mean()
        copying += [label_of(name)] * bool(novelty < _COPYING)
        table.append(
            {
                "Arm": label_of(name),
                "Network": f"{plan.network.architecture}, {plan.formulation}",
                f"Distance, {plan.sampling.sampler}": results.metrics[f"{name}.distance"].shown(),
                f"Distance, {other.rpartition('_')[2]}": results.metrics[other].shown(),
                "Training to match DDPM": "not reached" if cost is None else f"{cost:.0%}",
                "Novelty": f"{novelty:.2f}",
                "Seconds a run": f"{arm.scores['seconds'].to_numpy().mean():.0f}",
            }
        )
    text = (
        "Novelty is the samples' distance to their nearest training image, over that of held-out images. Near 0, a "
        "model copies. Intervals cover the seeds and the test images."
    )
    cautions = [f"These arms seem to copy training images: {', '.join(copying)}."] if copying else []
    return Section("quality", "Every arm", text, table=table, cautions=cautions)


def _processes(arms: Mapping[str, Arm]) -> Section:
    figure, (left, laws) = panels(2, 2, 2.4)
    table, curves, x = [], [], np.linspace(-4, 4, 201)
    for name, arm in arms.items():
        forward = arm.blueprint.forward
        remaining = np.exp(-forward.eigenvalue * np.array(forward.times))
        if name in _COLOURS:
            left.plot(
                np.arange(1, forward.steps + 1),
                remaining,
                "--" if name == RESCALED else "-",
                color=_COLOURS[name],
                label=label_of(name),
            )
            curves.append(pl.DataFrame({"arm": name, "step": np.arange(1, forward.steps + 1), "remaining": remaining}))
        if name in (DESIGNED, LINEAR):
            density = Generator(forward.a, forward.b, *forward.ends).stationary.density(x)
            laws.plot(x, density, color=_COLOURS[name], label=label_of(name))
            curves.append(pl.DataFrame({"arm": name, "x": x, "density": density}))
        ends = " to ".join(f"{end:g}" if math.isfinite(end) else "∞" if end > 0 else "−∞" for end in forward.ends)
        figures = {"λ₁": f"{forward.eigenvalue:g}", "Horizon": f"{forward.horizon:.3g}", "Steps": f"{forward.steps:,}"}
        if not name.endswith(f"_{LINEAR}"):
            table.append(
                {"Arm": label_of(name), "a": forward.a, "b": forward.b, "On": ends}
                | figures
                | {"Left of the start": f"{remaining[-1]:.2g}"}
            )
    left.set(xlabel="step of the chain", ylabel="bound on what is left of the start")
    laws.axvspan(-1, 1, color=PALE_GREEN)
    laws.set(xlabel="pixel; the images' range is shaded", ylabel="stationary density")
    for plot in (left, laws):
        plot.legend(fontsize=8)
    text = (
        "Each pixel follows the generator a f″ + b f′. The rescaled clock converges as the design does, to DDPM's law."
    )
    if (own := arms[DESIGNED].blueprint.forward).linear and own.deviation == 1:
        text += " Here the two train the very same network, and differ only in the mean that sampling starts from."
    return Section("processes", "The forward processes", text, figure, pl.concat(curves, how="diagonal"), table)


def _convergence(paths: pl.DataFrame) -> Section:
    ratios = {name: ratio.estimate() for name, ratio in decay_ratios(paths).items()}
    means = paths.group_by("generator", "eigenvalue", "a", "b", "time", maintain_order=True).agg(
        pl.col("offset").mean()
    )
    figure, (decay, errors) = panels(2, 2, 3.6)
    table = []
    for rows in means.partition_by("generator"):
        name, eigenvalue, a, b = rows.row(0)[:4]
        decay.plot(
            rows["time"] * eigenvalue,
            (rows["offset"] / rows["offset"][0]).abs(),
            color=PALETTE[0],
            alpha=0.5,
            linewidth=1,
        )
        table.append(
            {"Generator": name, "a": a, "b": b, "λ₁": f"{eigenvalue:.4f}", "Measured over λ₁": ratios[name].shown()}
        )
    decay.plot([0, 3], [1, math.exp(-3)], ":", color="black", label="exp(−λ₁ t)")
    decay.set(yscale="log", xlabel="time × λ₁", ylabel="the mean's distance from the stationary one")
    plain_log_ticks(decay, "y")
    decay.legend()
    data = estimate_table(({"name": name}, each) for name, each in ratios.items())
    errors.axvspan(0.95, 1.05, color=PALE_GREEN)
    dot_plot(errors, data, contrast=False)
    errors.set(xlabel="measured rate over λ₁")
    text = "Paths start from the training pixels, on one side of each stationary law."
    text += " Rates are fitted where time × λ₁ is from 0.7 to 2.5. The band is 5% either side of λ₁."
    return Section(
        "convergence",
        "The eigenvalue against measured convergence",
        text,
        figure,
        pl.concat([data, means], how="diagonal"),
        table,
    )


def _data(parts: pl.DataFrame, results: Results) -> Section:
    accuracy = results.values.get("judge_accuracy")
    judge = (
        "an autoencoder" if accuracy is None else f"a classifier, which gets {accuracy:.1%} of the test images right"
    )
    text = (
        f"The feature distance is Fréchet's, on the features of {judge}. It was trained on the training images. "
        "The distance is not FID, and compares only within this pipeline. Its floor is that of real training images."
    )
    table = [{"Part": part, "Images": f"{count:,}", "Classes": str(classes)} for part, count, classes in parts.rows()]
    return Section("data", "The data and the measure", text, table=table)
