"""`studyline eegx ...`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from studyline.tools import PipelineName, ReadOptions, apply_model, study_app

if TYPE_CHECKING:
    import polars as pl

app = study_app()


@app.callback()
def eegx() -> None:
    """One encoder for any headset."""


@app.command()
def embed(
    context: typer.Context,
    pipeline: PipelineName,
    data: Annotated[Path, typer.Argument(metavar="FILE", help="A recording, or a folder of them.")],
    output: Annotated[Path, typer.Option(metavar="FILE", help="A .csv or .parquet file.")],
    read: ReadOptions = None,
) -> None:
    """Write the pretrained encoder's features of each window."""
    apply_model(context, pipeline, data, output, read, _embeddings)


def _embeddings(model: Path, data: Path, settings: Any, options: dict[str, Any]) -> "pl.DataFrame":
    from studyline.studies.eegx.method.estimator import EegX

    return EegX.load(model).embed(data, **options)
