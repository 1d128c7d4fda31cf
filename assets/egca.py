"""EGCA's assets: images → the judge → the model, its controls and variants; the paths → evaluation → report.

Each step imports what it needs.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from studyline.evidence.provenance import Provenance
from studyline.orchestration.study import Context, Folders, Study, asset, asset_check
from studyline.studies.egca.settings import (
    COSINE,
    DESIGNED,
    LINEAR,
    RESCALED,
    Convergence,
    Design,
    Drawing,
    EgcaSettings,
    Images,
    Network,
    Preparation,
    Sampling,
    Split,
    Training,
    Variant,
)

if TYPE_CHECKING:
    import polars as pl
    import typer

    from studyline.evidence.rules import Suite


@asset(role="data")
def parts(context: Context, images: Images, preparation: Preparation, split: Split) -> None:
    """The images at one size, for training, validation and the test."""
    from studyline.studies.egca.data.images import store_images

    context.warnings.extend(store_images(context.folder, images, preparation, split, context.restricted))


@asset_check(asset=parts)
def are_large_enough(parts: Path) -> "Suite":
    """Each part has enough different images."""
    from studyline.studies.egca.data.images import suite

    return suite(parts)


@asset_check(asset=parts)
def fit_every_design(parts: Path, design: Design, variants: dict[str, Variant]) -> "list[Suite]":
    """Each design has a gap and covers the pixels. This is known before anything is trained."""
    from studyline.studies.egca.data.images import Part
    from studyline.studies.egca.method.design import refuse_faulty

    designs = {"design": design} | {f"variants.{name}.design": each.design for name, each in variants.items()}
    refuse_faulty(designs, Part.load(parts, "training").mean)
    return []


@asset(role="data")
def judge(context: Context, parts: Path) -> None:
    """The network on whose features samples are compared with real images."""
    from studyline.studies.egca.data.images import Part
    from studyline.studies.egca.evaluation.judge import Judge

    Judge.trained(Part.load(parts, "training"), context.compute, context.kept).save(context.folder)


@asset(role="model")
def model(
    context: Context,
    parts: Path,
    judge: Path,
    design: Design,
    network: Network,
    training: Training,
    sampling: Sampling,
    seed: int,
) -> None:
    """The design's runs and scores, the first run's weights and, if the process is linear, its scheduler."""
    from studyline.studies.egca.data.images import Part
    from studyline.studies.egca.evaluation.runs import Course, load_arms, validation_of
    from studyline.studies.egca.method.design import designed
    from studyline.studies.egca.method.export import write_scheduler

    forward = designed(design, Part.load(parts, "training").mean)
    course = Course(parts, judge, network, training, sampling, seed, context.compute)
    context.curves.update(course.store(context.folder, {DESIGNED: forward}, context.kept, keeping=DESIGNED))
    validation_of(load_arms(context.folder)[DESIGNED], parts, judge).save(context.folder)
    if forward.linear:
        write_scheduler(context.folder / "scheduler", forward, training.formulation)


@asset(role="data")
def ddpm(
    context: Context, parts: Path, judge: Path, network: Network, training: Training, sampling: Sampling, seed: int
) -> None:
    """The same training with the linear and the cosine schedule."""
    from studyline.studies.egca.evaluation.runs import Course
    from studyline.studies.egca.method.forward import Forward

    course = Course(parts, judge, network, training, sampling, seed, context.compute)
    arms = {schedule: Forward.ddpm(schedule) for schedule in (LINEAR, COSINE)}
    context.curves.update(course.store(context.folder, arms, context.kept))


@asset(role="data")
def rescaled(
    context: Context,
    parts: Path,
    judge: Path,
    design: Design,
    network: Network,
    training: Training,
    sampling: Sampling,
    seed: int,
) -> None:
    """The same training with DDPM's generator, on a clock that gives it the design's eigenvalue and steps."""
    from studyline.studies.egca.data.images import Part
    from studyline.studies.egca.evaluation.runs import Course
    from studyline.studies.egca.method.design import designed

    forward = designed(design, Part.load(parts, "training").mean).rescaled_default()
    course = Course(parts, judge, network, training, sampling, seed, context.compute)
    context.curves.update(course.store(context.folder, {RESCALED: forward}, context.kept))


@asset(role="data", each=["variants"])
def runs(context: Context, parts: Path, judge: Path, variant: Variant, sampling: Sampling, seed: int) -> None:
    """A variant's runs and scores, and any of its own control."""
    from studyline.studies.egca.data.images import Part
    from studyline.studies.egca.evaluation.runs import Course
    from studyline.studies.egca.method.design import designed
    from studyline.studies.egca.method.forward import Forward

    name = context.items["variants"]
    arms = {name: designed(variant.design, Part.load(parts, "training").mean)}
    arms |= {f"{name}_{LINEAR}": Forward.ddpm(LINEAR)} if variant.control else {}
    course = Course(parts, judge, variant.network, variant.training, sampling, seed, context.compute)
    context.curves.update(course.store(context.folder, arms, context.kept))


@asset(role="data")
def paths(context: Context, parts: Path, design: Design, convergence: Convergence, seed: int) -> None:
    """How paths from the training pixels converge, under the design and twelve other generators."""
    from studyline.studies.egca.data.images import Part
    from studyline.studies.egca.evaluation.convergence import measure, save_paths
    from studyline.studies.egca.method.design import designed

    part = Part.load(parts, "training")
    found = measure(part.pixels, designed(design, part.mean), convergence.paths, seed, context.compute)
    save_paths(context.folder, found)


@asset(role="evaluation")
def evaluation(
    context: Context,
    parts: Path,
    judge: Path,
    model: Path,
    ddpm: Path,
    rescaled: Path,
    runs: Folders,
    paths: Path,
    images: Images,
    sampling: Sampling,
    seed: int,
) -> None:
    """Distances, costs and decay rates with their intervals, and the claims."""
    from studyline.studies.egca.data.images import described
    from studyline.studies.egca.evaluation.convergence import load_paths
    from studyline.studies.egca.evaluation.results import evaluate
    from studyline.studies.egca.evaluation.runs import Yardstick, load_arms

    arms, yardstick = load_arms(model, ddpm, rescaled, *runs.values()), Yardstick.of(parts, judge, sampling.samples)
    evaluate(arms, load_paths(paths), yardstick, described(images), seed).save(context.folder)


@asset(role="report")
def report(
    context: Context,
    parts: Path,
    model: Path,
    ddpm: Path,
    rescaled: Path,
    runs: Folders,
    paths: Path,
    evaluation: Path,
    settings: EgcaSettings,
    provenance: Provenance,
) -> None:
    """One HTML page, with its figures and tables beside it for a paper."""
    from studyline.evidence.results import Results
    from studyline.studies.egca.evaluation.convergence import load_paths
    from studyline.studies.egca.evaluation.runs import load_arms
    from studyline.studies.egca.report.page import write

    arms = load_arms(model, ddpm, rescaled, *runs.values())
    write(context.folder, parts, model, arms, load_paths(paths), Results.load(evaluation), settings, provenance)


def draft(data: Path, written_as: str, options: dict[str, object]) -> str:
    from studyline.studies.egca.tools.draft import draft_pipeline

    return draft_pipeline(data, written_as, options)


def predict(model: Path, data: Any, settings: EgcaSettings | None, options: dict[str, object]) -> "pl.DataFrame":
    from studyline.settings import Compute, parse
    from studyline.studies.egca.tools.drawing import draw

    return draw(model, data, parse(Drawing, options, "--read"), settings.compute if settings else Compute())


def write_images(images: "pl.DataFrame", output: Path) -> None:
    from studyline.studies.egca.tools import drawing

    drawing.write_images(images, output)


def tools() -> "typer.Typer":
    from studyline.studies.egca.tools.commands import app

    return app


STUDY = Study(
    summary="Image diffusion models whose forward process is designed by its principal eigenvalue",
    settings=EgcaSettings,
    assets=[parts, judge, model, ddpm, rescaled, runs, paths, evaluation, report],
    checks=[are_large_enough, fit_every_design],
    draft=draft,
    predict=predict,
    writers=dict.fromkeys((".png", ".npz", ""), write_images),
    headline=["designed.distance", "linear.distance", "designed.cost"],
    tools=tools,
)
