"""The steps: another pipeline's encoder → embeddings → labels → model → evaluation → report."""

import shutil
from pathlib import Path

from polars import read_parquet

from studyline import Context, Provenance, Results, Study, Suite, asset, asset_check

from . import data, results
from .settings import ClassifierSettings, Source, Training

WINDOWS, ROWS = "windows.parquet", "rows.parquet"


@asset(role="data")
def embeddings(context: Context, encoder: Path, source: Source) -> None:
    """EEG-X's features of every window, and the encoder that gave them."""
    data.embed(encoder, source.recordings, source.read).write_parquet(context.folder / WINDOWS)
    shutil.copytree(encoder, context.folder / "encoder", ignore=shutil.ignore_patterns("manifest.json"))


@asset(role="data")
def labels(context: Context, embeddings: Path, source: Source) -> None:
    """Each recording's label, and its person's part of the split."""
    data.labelled(source.labels, read_parquet(embeddings / WINDOWS)).write_parquet(context.folder / ROWS)


@asset_check(asset=labels)
def match_the_recordings(labels: Path, source: Source) -> list[Suite]:
    """Every row is whole, and names one recording that was embedded."""
    return data.suites(read_parquet(labels / ROWS), source.labels.name)


@asset(role="model")
def model(context: Context, embeddings: Path, labels: Path, training: Training, seed: int) -> None:
    """Attention pooling and its control, with the encoder that they rest on."""
    from .method import train  # inside the step, so that loading the pipelines imports no torch

    train(read_parquet(embeddings / WINDOWS), read_parquet(labels / ROWS), training, seed, context)
    shutil.copytree(embeddings / "encoder", context.folder / "encoder")


@asset(role="evaluation")
def evaluation(context: Context, embeddings: Path, labels: Path, model: Path, simulated: bool, seed: int) -> None:
    """Accuracy on the test people, and the claims."""
    windows, rows = read_parquet(embeddings / WINDOWS), read_parquet(labels / ROWS)
    results.evaluate(model, windows, rows, simulated, seed).save(context.folder)


@asset(role="report")
def report(context: Context, evaluation: Path, provenance: Provenance) -> None:
    """One HTML page."""
    results.report(context.folder, Results.load(evaluation), provenance)


STUDY = Study(
    summary="Labels for whole EEG recordings, from EEG-X's embeddings",
    settings=ClassifierSettings,
    assets=[embeddings, labels, model, evaluation, report],
    checks=[match_the_recordings],
    predict=results.predict,
)
