"""`studyline jacobians ...`."""

from pathlib import Path
from typing import Annotated

import typer

from studyline.tools import ModelName, study_app

app = study_app()


@app.callback()
def jacobians() -> None:
    """The Jacobians of a language model's blocks."""


@app.command()
def spectra(
    model: ModelName,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The text itself, in quotes.")],
    output: Annotated[Path, typer.Option(metavar="FILE", help="A .csv or .parquet file, with a row for each block.")],
) -> None:
    """Measure each block's Jacobian at the last token of one text."""
    from studyline.exports import refuse_other_format, replacing, write_table

    refuse_other_format(output)

    from studyline.studies.jacobians.tools import probing

    measures = probing.spectra(model, text)
    with replacing(output) as unfinished:
        write_table(measures, unfinished)
    print(
        f"The product of {measures.height} blocks has an effective rank of {measures['rank'][-1]:.1f}. Wrote {output}"
    )
