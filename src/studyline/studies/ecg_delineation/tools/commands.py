"""`studyline ecg_delineation ...`."""

from pathlib import Path
from typing import Annotated

import typer

from studyline.errors import InputError, counted
from studyline.settings import parse
from studyline.sources.ecg.settings import RecordFormat
from studyline.tools import ReadOptions, read_options, study_app

app = study_app()

RecordPaths = Annotated[
    list[Path], typer.Argument(metavar="RECORD...", help="WFDB records, with or without .hea, or folders of them.")
]
Table = Annotated[Path, typer.Option("--output", metavar="FILE", help="A .csv or .parquet file.")]
Weights = Annotated[
    Path | None,
    typer.Option("--weights", metavar="FOLDER", help="A pipeline's model folder, in place of the shipped weights."),
]


@app.callback()
def ecg_delineation() -> None:
    """Waves and measurements of ECGs. This is not a medical device."""


@app.command()
def delineate(records: RecordPaths, output: Table, weights: Weights = None, read: ReadOptions = None) -> None:
    """Write the onset, peak and offset of each lead's waves, in the record's samples."""
    from studyline.exports import refuse_other_format

    refuse_other_format(output)
    from studyline.studies.ecg_delineation.tools.writing import write_waves

    count = write_waves(records, parse(RecordFormat, read_options(read), "--read"), weights, output)
    print(f"Wrote {counted(count, 'wave')} to {output}")


@app.command()
def measure(records: RecordPaths, output: Table, weights: Weights = None, read: ReadOptions = None) -> None:
    """Write each record's rate, PR, QRS, QT, QTc and axis."""
    from studyline.exports import refuse_other_format, replacing, write_table
    from studyline.sources.ecg.records import records_at
    from studyline.studies.ecg_delineation.method.delineator import Delineator
    from studyline.studies.ecg_delineation.method.predicting import measure_records

    refuse_other_format(output)
    form = parse(RecordFormat, read_options(read), "--read")
    table, _ = measure_records(records_at(records), form, Delineator.load(weights))
    with replacing(output) as unfinished:
        write_table(table, unfinished)
    print(f"Wrote {counted(table.height, 'row')} to {output}")


@app.command()
def plot(
    record: Annotated[Path, typer.Argument(metavar="RECORD", help="A WFDB record, with or without .hea.")],
    output: Annotated[Path, typer.Option(metavar="FILE", help="A .png, .pdf or .svg file.")],
    start: Annotated[float, typer.Option(help="In seconds.")] = 0,
    seconds: Annotated[float, typer.Option(help="How many to draw.")] = 10,
    weights: Weights = None,
    read: ReadOptions = None,
) -> None:
    """Draw a record on ECG paper, with its waves."""
    from studyline.studies.ecg_delineation.tools.writing import draw

    if output.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"--output {output}: expected a name that ends in .png, .pdf or .svg.")
    draw(record, parse(RecordFormat, read_options(read), "--read"), weights, start, seconds, output)
    print(f"Wrote {output}")
