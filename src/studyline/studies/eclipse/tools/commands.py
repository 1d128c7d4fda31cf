"""`studyline eclipse ...`."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

from studyline.errors import InputError
from studyline.progress import say
from studyline.settings import Compute, parse
from studyline.tools import AsJson, ReadOptions, json_object, read_options, study_app

app = study_app()


@app.callback()
def eclipse() -> None:
    """What lighting does to spacecraft pose estimation."""


@app.command()
def score(
    labels: Annotated[Path, typer.Argument(metavar="LABELS", help="A data set's JSON file, or a manifest.")],
    predictions: Annotated[Path, typer.Argument(metavar="PREDICTIONS", help="filename, qw, qx, qy, qz, tx, ty, tz.")],
    hil: Annotated[bool, typer.Option("--hil", help="Forgive errors below the precision of SPEED+'s lab.")] = False,
    allow_missing: Annotated[bool, typer.Option("--allow-missing", help="Score missing ones as failures.")] = False,
    read: ReadOptions = None,
    as_json: AsJson = False,
) -> None:
    """Give the competition's score, and the mean errors."""
    with json_object(as_json) as figures:
        from studyline.studies.eclipse.evaluation import scoring

        figures |= scoring.score(labels, predictions, hil=hil, allow_missing=allow_missing, read=read_options(read))
    if not as_json:
        print("\n".join(f"{name:15}{value:.6g}" for name, value in figures.items()))


@app.command()
def check(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A data set, in any of the layouts.")],
    output: Annotated[Path, typer.Option(metavar="FILE", help="A .png file, for the labels on their images.")],
    read: ReadOptions = None,
) -> None:
    """Check a data set and draw its labels, before any training."""
    from studyline.evidence.figures import house_style
    from studyline.exports import replacing
    from studyline.learning.workers import worker_count
    from studyline.sources.pose.settings import PoseFolder
    from studyline.studies.eclipse.data.ingestion import inspect
    from studyline.studies.eclipse.data.quality import suites
    from studyline.studies.eclipse.report import overlays
    from studyline.studies.eclipse.settings import Checks

    if output.suffix.lower() != ".png" or (output.exists() and output.resolve().is_relative_to(folder.resolve())):
        raise InputError(f"--output {output}: expected a name that ends in .png, and is not one of the data set's.")
    source = parse(PoseFolder, read_options(read) | {"path": folder}, "--read")
    frames = inspect(source, worker_count(Compute()), say)
    if (rows := overlays.examples(frames)).height:
        with house_style(), replacing(output) as unfinished:
            overlays.overlay(frames, rows).savefig(unfinished, dpi=150)
        print(f"Wrote {output}. The rings must lie on the craft's keypoints, and the lines along its x, y and z.")
    else:
        warnings.warn("nothing is drawn. That takes labels, their images and camera.json.", stacklevel=1)
    broken = [each for suite in suites(frames, Checks(), restricted=False) for each in suite.faults()]
    for message in (message for rule, message in broken if not rule.blocking):
        warnings.warn(message, stacklevel=1)
    if faults := [message for rule, message in broken if rule.blocking]:
        raise InputError(*faults)
    print(f"All {frames.table.height:,} images pass the checks.")


@app.command()
def render(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new one, for the images and labels.")],
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A key of a pipeline's `render`.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Write a simulated data set, in the layout of SPEED+."""
    from studyline.exports import replacing
    from studyline.studies.eclipse.data.rendering import writing
    from studyline.studies.eclipse.settings import Rendering

    rendering = parse(Rendering, read_options(settings, "--set"), "--set")
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder}: it exists. Choose a new folder.")
    with replacing(folder.resolve()) as unfinished:
        unfinished.mkdir()
        count = writing.render(unfinished, rendering, seed, Compute(), say)
    print(f"Wrote {count:,} simulated images to {folder}")
