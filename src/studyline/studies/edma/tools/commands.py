"""`studyline edma ...`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from studyline.progress import say
from studyline.settings import parse
from studyline.sources.settings import TableFormat
from studyline.tools import AsJson, ReadOptions, json_object, open_pipeline, read_options, study_app

app = study_app()


@app.callback()
def edma() -> None:
    """Answers from texts, tables and pictures, with what led to them."""


@app.command()
def ask(
    context: typer.Context,
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="In quotes.")],
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Of texts, tables and pictures.")],
    pipeline: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use its models and settings, in place of small local ones.")
    ] = None,
    read: ReadOptions = None,
    as_json: AsJson = False,
) -> None:
    """Answer one question, and show each step's evidence and entropy."""
    with json_object(as_json, answer=None) as shown:
        from studyline.studies.edma.report.cases import as_lines
        from studyline.studies.edma.tools.asking import ask_with, small_settings

        form = parse(TableFormat, read_options(read), "--read")
        settings = open_pipeline(context, pipeline)[0] if pipeline else small_settings(folder, {})
        found = ask_with(settings, question, folder, form, say)
        shown |= {"answer": found.answer} | asdict(found)
        if not as_json:
            print("\n".join(as_lines(found)))
