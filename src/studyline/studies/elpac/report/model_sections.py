"""The report on the model: its trajectories, subtypes and axes, and how far to trust each."""

from collections.abc import Iterator

import polars as pl

from studyline.errors import listing
from studyline.evidence.report import Section
from studyline.evidence.results import Results
from studyline.studies.elpac.evaluation.fits import Fits
from studyline.studies.elpac.method import structure
from studyline.studies.elpac.method.estimator import DETERMINED, LEAST_EVIDENCE, Elpac
from studyline.studies.elpac.method.selection import LEAST_GAIN
from studyline.studies.elpac.report import figure_data, figures
from studyline.studies.elpac.settings import MAX_AXES, MAX_SUBTYPES

_STABLE_SUBTYPES, _STABLE_AXIS, _LEAST_SHARE = 0.6, 0.8, 0.04


def model_sections(fits: Fits, results: Results) -> Iterator[Section]:
    stages = figure_data.staged_visits(fits.cohort, fits.held_out)
    yield _trajectories(fits, stages)
    yield _ordering(fits.model)
    yield _subtypes(fits.model, stages, results)
    if fits.model.axes:
        yield from _axes(fits)
    if fits.selection.height:
        yield _selection(fits)
    if fits.refits.count:
        text = (
            f"The model was fitted again to {fits.refits.count} samples of people drawn with "
            "replacement, and each refit was compared with it on the whole cohort. 1 is perfect agreement."
        )
        yield Section("stability", "Stability", text, figures.stability(fits.refits.agreement), fits.refits.agreement)


def _trajectories(fits: Fits, stages: pl.DataFrame) -> Section:
    model, cautions = fits.model, []
    text = (
        "Each feature's course in each subtype, integrated backward from its state at stage 1. "
        f"{_about_bands(fits)} Dots are the means of people staged out of fold."
    )
    if model.design.healthy and (unreferenced := model.description.standardiser.unreferenced):
        cautions.append(
            f"Too few healthy people had {listing(unreferenced, 20)}. These are scaled to the whole cohort, "
            "and not adjusted for covariates or head size."
        )
    data = figure_data.trajectories(
        fits.refits.trajectories, model.design, model.standardise(fits.cohort.visits).numpy(), stages
    )
    return Section(
        "trajectories", "Trajectories", text, figures.trajectories(data, model.design), data, cautions=cautions
    )


def _ordering(model: Elpac) -> Section:
    order, data = model.description.structure.order, figure_data.ordering(model)
    text = f"The expected order was {', '.join(order)}." if order else "No order was expected beforehand."
    cautions = [
        f"The data overruled the expected order in subtype {subtype}: {second} changes before {first}."
        for subtype, first, second in structure.order_violations(model)
    ]
    return Section("ordering", "Order of change", text, figures.ordering(data), data, cautions=cautions)


def _subtypes(model: Elpac, stages: pl.DataFrame, results: Results) -> Section:
    shares = model.parameters.shares.tolist()
    text = (
        f"The subtypes' fitted shares are {', '.join(f'{share:.0%}' for share in shares)}. They set out from one "
        f"state, so early on they cannot be told apart. {results.values['undetermined']:.0%} of people are "
        f"undetermined: their likeliest subtype has a probability under {DETERMINED:g}, or their data raised its odds "
        f"less than {LEAST_EVIDENCE:g}-fold."
    )
    cautions = [
        f"Subtype {subtype} is nearly empty. It may be fitting a few outlying values: check them."
        for subtype, share in enumerate(shares, start=1)
        if share < _LEAST_SHARE
    ]
    if (stability := results.values.get("subtype_stability", 1)) < _STABLE_SUBTYPES:
        cautions.append(
            "The subtypes are not stable: refits to resampled people sort them differently (adjusted Rand index "
            f"{stability:.2f}). Do not interpret them. Try fewer."
        )
    data = figure_data.stage_by_subtype(stages)
    text = text if model.subtypes > 1 else "The model has one subtype."
    return Section("subtypes", "Stage by subtype", text, figures.stage_by_subtype(data), data, cautions=cautions)


def _axes(fits: Fits) -> Iterator[Section]:
    model, loadings = fits.model, fits.model.loadings()
    cosines = (
        fits.refits.agreement.filter(part="axis").group_by("number", maintain_order=True).agg(pl.mean("agreement"))
    )
    cautions = structure.identifiability(model) + [
        f"Axis {axis} is not stable: its mean cosine with the refits' is {cosine:.2f}."
        for axis, cosine in cosines.filter(pl.col("agreement") < _STABLE_AXIS).iter_rows()
    ]
    text = (
        "An axis is a set of features that stray from their trajectories together, in people at the same stage. "
        "Loadings are in standardised units, and each axis has length one."
    )
    yield Section(
        "loadings", "Axis loadings", text, figures.loadings(loadings, model.design), loadings, cautions=cautions
    )

    onsets = [
        {"Subtype": str(subtype)} | {f"Onset of axis {axis}": _onset(onset) for axis, onset in enumerate(row, start=1)}
        for subtype, row in enumerate(model.scale.stages_at(model.parameters.onset).tolist(), start=1)
    ]
    text = (
        f"How strongly each axis acts at each stage. {_about_bands(fits)} "
        "The table gives onsets: the stage at which an axis is half open."
    )
    curves = fits.refits.activations
    yield Section("activations", "Activation curves", text, figures.activations(curves), curves, onsets)


def _selection(fits: Fits) -> Section:
    text = (
        "Each candidate was fitted to two thirds of the people and scored on the rest. Bars are one standard error of "
        "the paired difference. The choice is the simplest candidate that the best beats by less than that, or by "
        f"less than {LEAST_GAIN:g} nats. It was made once, on the whole cohort, so out-of-fold scores are slightly "
        "optimistic."
    )
    cautions = [
        f"The search stopped at its limit of {most} {part}. They may be modelling skew or outliers."
        for part, most in (("subtypes", MAX_SUBTYPES), ("axes", MAX_AXES))
        if getattr(fits.model, part) == most and fits.selection[part].n_unique() > 1
    ]
    figure = figures.selection(fits.selection)
    return Section("selection", "How many subtypes and axes", text, figure, fits.selection, cautions=cautions)


def _about_bands(fits: Fits) -> str:
    source = f"the posterior and {fits.refits.count} refits" if fits.refits.count > 1 else "the posterior alone"
    return f"Bands are nominally 90%, from {source}. They can be too narrow, so do not read a small gap as a finding."


def _onset(stage: float) -> str:
    return "from the start" if stage <= 0 else "after stage 1" if stage >= 1 else f"{stage:.2f}"
