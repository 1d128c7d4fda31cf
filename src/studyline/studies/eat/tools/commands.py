"""`studyline eat ...`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from studyline.settings import parse
from studyline.studies.eat.settings import EatSettings, Eviction, Prompts, Quantisation, Windows
from studyline.tools import AsJson, ModelName, ReadOptions, json_object, read_options, study_app

app = study_app()


@app.callback()
def eat() -> None:
    """Language models with 4-bit weights and an evicted 8-bit cache."""


@app.command()
def diagnose(
    model: ModelName,
    texts: Annotated[Path, typer.Argument(metavar="TEXTS", help="A text file, a table of texts or a folder.")],
    ratio: Annotated[float, typer.Option(help="The share of the cache to evict.")] = Eviction().ratio,
    group: Annotated[int, typer.Option(help="Weights that share a scale.")] = Quantisation().group,
    prefix: Annotated[int, typer.Option(help="Tokens whose cache is evicted.")] = Windows().prefix,
    windows: Annotated[int, typer.Option(help="How many to score.")] = 24,
    device: Annotated[str, typer.Option(help="cpu or cuda.")] = "cpu",
    read: ReadOptions = None,
    as_json: AsJson = False,
) -> None:
    """What quantisation, eviction and both cost a model, and whether they interact."""
    with json_object(as_json, metrics={}, claims=[]) as shown:
        from studyline.learning.language.settings import Pretrained

        written = {"study": "eat", "pretrained": Pretrained.named(model), "texts": read_options(read) | {"path": texts}}
        written |= {"eviction": {"ratio": ratio}, "quantisation": {"group": group}, "windows": {"prefix": prefix}}
        written |= {"tests": {"windows": windows, "hidden_keys": 0}, "compute": {"device": device}}
        settings = parse(EatSettings, written, "diagnose")

        from studyline.studies.eat.tools.diagnosing import diagnosis, lines

        results = diagnosis(settings)
        shown.update(metrics=results.values, claims=results.model_dump()["claims"])
        if not as_json:
            print("\n".join(lines(results)))


@app.command()
def generate(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A pipeline's export, data/<pipeline>/model.")],
    prompt: Annotated[str, typer.Argument(metavar="PROMPT", help="The text itself, in quotes.")],
    tokens: Annotated[int, typer.Option(min=1, help="The most to write.")] = Prompts().tokens,
    chat: Annotated[bool, typer.Option("--chat", help="Put the prompt into the model's chat template.")] = False,
    as_json: AsJson = False,
) -> None:
    """Complete a prompt greedily, with the packed cache."""
    with json_object(as_json, text=None) as shown:
        from studyline.studies.eat.method.compact import CompactModel

        completion = CompactModel.load(folder).generate(prompt, tokens, chat=chat)
        shown.update(asdict(completion))
        if not as_json:
            print(completion.text)
