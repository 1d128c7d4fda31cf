"""The report. It shows none of the text."""

from pathlib import Path

import polars as pl

from studyline.evidence.figures import GREY, dot_plot, estimate_table, house_style, panels
from studyline.evidence.provenance import Provenance
from studyline.evidence.report import Section, write_report
from studyline.evidence.results import Results
from studyline.sources.texts.settings import described
from studyline.studies.jacobians.evaluation.results import CURVES
from studyline.studies.jacobians.method.products import INTACT, UNITS_PERMUTED, UPPER_SHUFFLED, operated_name
from studyline.studies.jacobians.method.spectra import MEASURES, aligned_count
from studyline.studies.jacobians.method.survey import Survey
from studyline.studies.jacobians.report.figures import (
    COLOURS,
    complex_planes,
    depth_panels,
    over_depth,
    some_layers,
)
from studyline.studies.jacobians.settings import JacobiansSettings

_HEADLINE = {
    "trained.rank": "effective rank of the product",
    "untrained.rank": "the same, untrained",
    "trained.rank_keeping_0": "trained, without non-normality",
    "trained.non_normality_falls": "fall of non-normality with depth (rank correlation)",
}


def write(
    folder: Path,
    surveys: dict[str, Survey],
    contexts: pl.DataFrame,
    evaluation: Path,
    settings: JacobiansSettings,
    provenance: Provenance,
) -> None:
    results, curves = Results.load(evaluation), pl.read_parquet(evaluation / CURVES, glob=False)
    layers = pl.concat(each.layers.with_columns(model=pl.lit(model)) for model, each in surveys.items())
    depth, width, probed = len(surveys["trained"].layers), len(layers["community"][0]), contexts.filter("probed")
    summary = (
        f"{settings.pretrained.label} has {depth} blocks of width {width:,}. Each block's Jacobian J was taken at the "
        f"last token of {len(probed):,} contexts of {settings.contexts.tokens} tokens ({described(settings.texts)}), "
        "and again in one draw of the same architecture untrained. Intervals are over contexts."
    )
    with house_style():
        sections = [
            _spectra(surveys, depth),
            _depth(curves, layers, aligned_count(settings.analysis.subspace, width) / width),
            _bottleneck(curves, results, settings),
            _communities(curves, layers, len(contexts) * settings.contexts.tokens),
        ]
        write_report(folder, settings.report.title, summary, sections, results, provenance, _HEADLINE)


def _spectra(surveys: dict[str, Survey], depth: int) -> Section:
    shown = pl.concat(
        survey.measures.filter(pl.col("layer").is_in(some_layers(depth)), context=0)
        .select(pl.lit(model).alias("model"), "layer", "real", "imaginary")
        .explode("real", "imaginary")
        for model, survey in surveys.items()
    )
    text = "Each eigenvalue of J in the first context, with the unit circle. An idle block would have all at 1."
    return Section("spectra", "Spectra in the complex plane", text, complex_planes(shown), shown)


def _depth(curves: pl.DataFrame, layers: pl.DataFrame, chance_alignment: float) -> Section:
    of_mean = layers.unpivot(list(MEASURES), index=["model", "layer"], variable_name="measure", value_name="of_mean")
    data = curves.join(of_mean, on=["model", "measure", "layer"], maintain_order="left")
    titles = {measure: title for measure, title in MEASURES.items() if measure != "spectral_radius"}
    figure = depth_panels(data, titles, {"alignment": chance_alignment, "symmetric_share": 0.5})
    text = (
        "Solid lines are means of the contexts' own measures, which the claims use. Dashed ones measure the contexts' "
        "mean Jacobian, and dotted ones a random matrix. An untrained model's J nears the identity with depth, which "
        "makes trends of its own. The measures of J − I are free of that."
    )
    return Section("depth", "Over depth", text, figure, data)


def _bottleneck(curves: pl.DataFrame, results: Results, settings: JacobiansSettings) -> Section:
    kept = sorted(settings.analysis.surgeries, reverse=True)
    names = {INTACT: "as it is"} | {operated_name(share): f"{share:.0%} of N" for share in kept}
    names |= {operated_name(0): "without N", UPPER_SHUFFLED: "N shuffled", UNITS_PERMUTED: "units permuted"}
    finals = estimate_table(
        ({"model": model, "name": label}, results.metrics[f"{model}.{name}"])
        for model in COLOURS
        for name, label in names.items()
    )
    figure, (running, *plots) = panels(3, 3, 2.5)
    over_depth(running, ranks := curves.filter(measure=INTACT))
    running.set(title="Up to each block", ylabel="effective rank", ylim=(0, None))
    running.legend()
    for plot, model in zip(plots, COLOURS, strict=True):
        dot_plot(plot, finals.filter(model=model))
        plot.set(title=f"All blocks, {model}", xlabel="effective rank")
        plot.margins(x=0.25)
    text = (
        "The effective rank of the blocks' product counts the directions in which a perturbation survives. Surgery "
        "scales N, the off-diagonal part of each block's complex Schur form, and keeps its eigenvalues. The two nulls "
        "keep them too."
    )
    return Section(
        "bottleneck",
        "The bottleneck and Schur surgery",
        text,
        figure,
        pl.concat([ranks, finals], how="diagonal_relaxed"),
    )


def _communities(curves: pl.DataFrame, layers: pl.DataFrame, tokens: int) -> Section:
    couplings = curves.filter(measure="coupling")
    data = couplings.join(
        curves.filter(measure="alignment").select("model", "layer", alignment="value"), on=["model", "layer"]
    ).join(layers.select("model", "layer", communities=pl.col("community").list.n_unique()), on=["model", "layer"])
    figure, (by_depth, by_type, counts) = panels(3, 3, 2.5)
    over_depth(by_depth, couplings)
    for (model,), rows in (data := data.sort("model", "layer")).group_by("model", maintain_order=True):
        by_type.plot(rows["alignment"], rows["value"], "o", color=COLOURS[model], markersize=4)
        counts.plot(rows["layer"], rows["communities"], ".-", color=COLOURS[model])
    for plot in (by_depth, by_type):
        plot.axhline(0, color=GREY, linestyle=":")
    by_depth.set(ylabel="coupling", title="Over depth")
    by_depth.legend()
    by_type.set(xlabel="self-alignment: rotational to symmetric", title="By operator type")
    counts.set(xlabel="block", title="Communities", ylim=(0, None))
    counts.locator_params(integer=True)
    text = (
        f"Communities are of the units' correlations at each block's input, over {tokens:,} tokens. Coupling is the "
        "rank correlation of a unit's participation in other communities with the norm of its column of J. Above 0, "
        "the block amplifies boundary units. The graph is held fixed while contexts are resampled."
    )
    return Section("communities", "Communities and their coupling", text, figure, data)
