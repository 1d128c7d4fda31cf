"""ECLIPSE's assets: rendered and users' images → frames → each method's weights and poses → evaluation → report.

Each step imports what it needs.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from studyline.evidence.provenance import Provenance
from studyline.orchestration.study import Context, Extra, Folders, Study, asset, asset_check
from studyline.sources.pose.settings import PoseFolder
from studyline.studies.eclipse.settings import (
    NEAREST,
    Architecture,
    Checks,
    EclipseSettings,
    Evaluation,
    MethodName,
    Predictions,
    Rendering,
    Training,
)

if TYPE_CHECKING:
    import polars as pl
    import typer

    from studyline.evidence.rules import Suite

Datasets = dict[str, PoseFolder]
Methods = tuple[MethodName, ...]


@asset(role="data", when="render")
def rendered(context: Context, render: Rendering, seed: int) -> None:
    """Simulated images in the layout of SPEED+: a training set, and approaches replayed under four lightings."""
    from studyline.studies.eclipse.data.rendering import writing

    context.metadata["images"] = writing.render(
        context.folder, render, seed, context.compute.per_core, context.progress, context.kept
    )


@asset(role="data")
def frames(
    context: Context, rendered: Folders, datasets: Datasets, methods: Methods, checks: Checks, seed: int
) -> None:
    """Every image's label, camera and split."""
    from studyline.learning.workers import worker_count
    from studyline.studies.eclipse.data.frames import all_sources
    from studyline.studies.eclipse.data.ingestion import ingest

    sources, threads = all_sources(rendered, datasets), worker_count(context.compute.per_core)
    found = ingest(sources, bool(methods), checks.images, seed, threads, context.progress, context.warnings)
    found.save(context.folder)
    context.metadata["images"] = found.table.height


@asset_check(asset=frames)
def labels_and_images_are_sound(context: Context, frames: Path, checks: Checks) -> "list[Suite]":
    """Quaternions are unit, images decode, and every lighting replays the same frames at the same poses."""
    from studyline.studies.eclipse.data.frames import Frames
    from studyline.studies.eclipse.data.quality import suites

    return suites(Frames.load(frames), checks, context.restricted)


@asset(role="data", when="methods")
def weights(
    context: Context,
    frames: Path,
    rendered: Folders,
    datasets: Datasets,
    methods: Methods,
    network: Architecture,
    training: Training,
    seed: int,
) -> None:
    """Each method's networks, from the same start and after the same number of steps."""
    from studyline.studies.eclipse.data.frames import Frames, all_sources
    from studyline.studies.eclipse.method.fitting import material_of, train_methods
    from studyline.studies.eclipse.method.training import Course

    course = Course(material_of(Frames.load(frames, all_sources(rendered, datasets))), network, training, seed)
    losses = train_methods(context.folder, methods, course, context.compute, context.kept, context.warnings)
    context.curves.update({f"{name}.loss": curve for name, curve in losses.items()})


@asset(role="data", when="methods")
def poses(context: Context, weights: Path, frames: Path, rendered: Folders, datasets: Datasets) -> None:
    """Each method's pose for every validation and test image, from its own detected crop."""
    from studyline.studies.eclipse.data.frames import Frames, all_sources
    from studyline.studies.eclipse.evaluation.inference import store_poses

    found = Frames.load(frames, all_sources(rendered, datasets))
    store_poses(context.folder, weights, found, context.compute.per_core, context.progress)


@asset(role="model", when="methods")
def model(context: Context, frames: Path, weights: Path, poses: Path) -> None:
    """The weights of the method that scores best on the validation frames."""
    from studyline.studies.eclipse.data.frames import Frames
    from studyline.studies.eclipse.evaluation.choice import choose

    choose(context.folder, Frames.load(frames), weights, poses, context.warnings)


@asset(role="data", when="methods")
def neighbours(context: Context, frames: Path, rendered: Folders, datasets: Datasets, seed: int) -> None:
    """The baseline's poses: those of the most similar training images."""
    from studyline.studies.eclipse.data.frames import Frames, all_sources
    from studyline.studies.eclipse.evaluation.neighbours import store_neighbours

    store_neighbours(
        context.folder, Frames.load(frames, all_sources(rendered, datasets)), seed, context.compute.per_core
    )


@asset(role="data", each=["predictions"])
def matched(context: Context, frames: Path, given: Predictions) -> None:
    """Outside predictions, each beside the test frame that it is for."""
    from studyline.studies.eclipse.data.frames import Frames
    from studyline.studies.eclipse.evaluation.outside import store_outside

    name = context.items["predictions"]
    store_outside(context.folder, name, given, Frames.load(frames), context.warnings)


@asset(role="evaluation")
def evaluation(
    context: Context,
    frames: Path,
    poses: Folders,
    matched: Folders,
    neighbours: Folders,
    model: Folders,
    evaluation: Evaluation,
    seed: int,
) -> None:
    """Scores by lighting and trajectory, each factor's share of the gap, and the claims."""
    from studyline.studies.eclipse.data.frames import Frames
    from studyline.studies.eclipse.evaluation.choice import chosen_method
    from studyline.studies.eclipse.evaluation.estimates import by_method
    from studyline.studies.eclipse.evaluation.results import evaluate

    methods = by_method(poses[()]) if poses else {}
    methods |= {name: folder for (name,), folder in matched.items()} | ({NEAREST: neighbours[()]} if poses else {})
    found = Frames.load(frames)
    context.warnings.extend(evaluate(context.folder, found, methods, chosen_method(model), evaluation, seed))


@asset(role="report")
def report(
    context: Context,
    frames: Path,
    rendered: Folders,
    datasets: Datasets,
    model: Folders,
    evaluation: Path,
    settings: EclipseSettings,
    provenance: Provenance,
) -> None:
    """One HTML page, with its figures and tables beside it for a paper."""
    from studyline.studies.eclipse.data.frames import Frames, all_sources
    from studyline.studies.eclipse.evaluation.choice import chosen_method
    from studyline.studies.eclipse.report.page import write

    found = Frames.load(frames, all_sources(rendered, datasets))
    write(context.folder, found, evaluation, chosen_method(model), settings, provenance)
    context.metadata["figure"] = "figures/errors.png"


def draft(data: Path, written_as: str, options: dict[str, object]) -> str:
    from studyline.orchestration.workspace import Workspace
    from studyline.studies.eclipse.tools.draft import draft_pipeline

    return draft_pipeline(Workspace.find().root, data, written_as, options)


def predict(model: Path, data: Any, settings: EclipseSettings | None, options: dict[str, object]) -> "pl.DataFrame":
    from studyline.settings import parse
    from studyline.studies.eclipse import PoseEstimator
    from studyline.studies.eclipse.settings import Predicting

    asked = parse(Predicting, options, "--read")
    return PoseEstimator.load(model, asked.device).predict(data, asked.camera)


def tools() -> "typer.Typer":
    from studyline.studies.eclipse.tools.commands import app

    return app


STUDY = Study(
    summary="Spacecraft pose from images, and how much of its sim-to-real gap is lighting",
    settings=EclipseSettings,
    assets=[rendered, frames, matched, weights, poses, model, neighbours, evaluation, report],
    checks=[labels_and_images_are_sound],
    draft=draft,
    predict=predict,
    headline=["*.worst_score", "*.lightbox.score", "*.sunlamp.score", "*.synthetic.score"],
    tools=tools,
    extra=Extra("pose", ["cv2", "PIL", "mitsuba", "trimesh"]),
)
