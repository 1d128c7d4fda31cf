"""`studyline editors ...`."""

from pathlib import Path
from typing import Annotated

import typer

from studyline.tools import AsJson, json_object, study_app

app = study_app()


@app.callback()
def editors() -> None:
    """Authorship and style. `studyline predict` attributes texts."""


@app.command()
def imitate(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A pipeline's model, data/<pipeline>/model.")],
    brief: Annotated[str, typer.Argument(metavar="BRIEF", help="What the passage should say, in quotes.")],
    author: Annotated[str, typer.Option(metavar="NAME", help="One of the corpus's authors.")],
    words: Annotated[int | None, typer.Option(min=1, help="At most. By default, as in training.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Another gives another passage.")] = 0,
    pretrained: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="The language model's, if it moved.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a passage from a content brief, in an author's style."""
    with json_object(as_json, text=None) as shown:
        from studyline.studies.editors.tools.using import Editors

        shown["text"] = Editors.load(folder, pretrained).imitate(brief, author, words=words, seed=seed)
        if not as_json:
            print(shown["text"])
