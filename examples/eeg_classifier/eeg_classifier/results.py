"""What the trained classifier gives: predictions, metrics and claims on the test people, and the report."""

from pathlib import Path
from typing import Any

import polars as pl

from studyline import Bootstrap, Claim, Provenance, Results, Section, load_module, write_report

from .data import embed


def predict(model: Path, recordings: Path, options: dict[str, Any]) -> pl.DataFrame:
    """The model's folder has its own copy of the encoder, so it goes on working when EEG-X is trained again."""
    windows = embed(model / "encoder", recordings, options)
    return _classify(model, "attention", windows, windows["recording"].unique(maintain_order=True))


def evaluate(model: Path, windows: pl.DataFrame, rows: pl.DataFrame, simulated: bool, seed: int) -> Results:
    test, commonest = rows.filter(part="test"), rows.filter(part="training")["label"].mode().min()
    guesses = {name: _classify(model, name, windows, test["recording"])["label"] for name in ("attention", "mean")}
    bootstrap = Bootstrap(test["person"], resamples=2000, seed=seed)
    found = {name: bootstrap.mean(test["label"] == each) for name, each in {**guesses, "commonest": commonest}.items()}
    data = f"{'simulated' if simulated else 'real'}; {test['person'].n_unique()} test people"
    claims = {
        "commonest": ("The embeddings tell the labels apart", "the commonest training label"),
        "mean": ("Weighing the windows adds accuracy", "the mean embedding"),
    }
    return Results(
        metrics={name: each.estimate().as_metric("Accuracy on the test people") for name, each in found.items()},
        claims=[
            Claim.tested(claim, (found["attention"] - found[name]).estimate(), control=control, data=data)
            for name, (claim, control) in claims.items()
        ],
    )


def report(folder: Path, results: Results, provenance: Provenance) -> None:
    summary = f"Whole recordings, labelled from EEG-X's embeddings. The data: {results.claims[0].data}."
    text = "Attention pooling and its two controls. Intervals are 95%, from resampling people."
    sections = [Section.comparing("accuracy", "Accuracy", text, results.metrics)]
    write_report(folder, provenance.pipeline, summary, sections, results, provenance, {"attention": "Accuracy"})


def _classify(model: Path, name: str, windows: pl.DataFrame, recordings: pl.Series) -> pl.DataFrame:
    from .method import Pooling  # inside, so that loading the pipelines imports no torch

    return load_module(Pooling, model / f"{name}.safetensors").classify(windows, recordings)
