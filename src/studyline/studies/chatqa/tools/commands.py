"""`studyline chatqa ...`."""

from pathlib import Path
from typing import Annotated

import typer

from studyline.errors import counted
from studyline.progress import say
from studyline.settings import parse
from studyline.tools import AsJson, ReadOptions, json_object, read_options, study_app

app = study_app()


@app.callback()
def chatqa() -> None:
    """Multi-turn, evidence-grounded questions about discharge summaries."""


@app.command()
def sections(
    notes: Annotated[Path, typer.Argument(metavar="NOTES", help="A table of notes, such as discharge.csv.gz.")],
    output: Annotated[Path, typer.Option(metavar="FILE", help="A .csv or .parquet file.")],
    read: ReadOptions = None,
) -> None:
    """Write each note's canonical sections, with character offsets."""
    from studyline.exports import refuse_overwriting
    from studyline.sources.notes.reading import read_notes
    from studyline.sources.notes.settings import NoteFormat
    from studyline.sources.notes.storing import write_sections

    refuse_overwriting(output, [notes])
    form = parse(NoteFormat, read_options(read), "--read")
    rows = write_sections(read_notes(notes, form), output, say)
    print(f"Wrote {counted(rows, 'row')} to {output}")


@app.command()
def score(
    questions: Annotated[Path, typer.Argument(metavar="QUESTIONS", help="questions.csv, in the released layout.")],
    answers: Annotated[Path, typer.Argument(metavar="ANSWERS", help="One model's answers_<model>.csv.")],
    read: ReadOptions = None,
    as_json: AsJson = False,
) -> None:
    """Give the nine metrics, as shares from 0 to 1."""
    with json_object(as_json) as metrics:
        from studyline.studies.chatqa.evaluation.scoring import KINDS, LEVELS
        from studyline.studies.chatqa.tools import notebook

        metrics |= notebook.score(questions, answers, **read_options(read))
    if not as_json:
        print(" " * 8 + "".join(f"{level:>11}" for level in LEVELS))
        for kind in KINDS:
            print(f"{kind:8}" + "".join(f"{metrics[f'{kind}_{level}']:11.3f}" for level in LEVELS))
