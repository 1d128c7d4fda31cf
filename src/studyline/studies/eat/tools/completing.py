"""`predict`: a completion for each prompt."""

from dataclasses import asdict
from pathlib import Path

import polars as pl

from studyline.progress import counter
from studyline.sources.frames import TableLike
from studyline.sources.texts.reading import given_texts
from studyline.studies.eat.method.compact import CompactModel
from studyline.studies.eat.settings import Prompts


def complete(folder: Path, data: TableLike, options: Prompts, device: str, restricted: bool) -> pl.DataFrame:
    prompts, model = given_texts(data, options, restricted), CompactModel.load(folder, device)
    completions = [
        asdict(model.generate(prompt, options.tokens, chat=options.chat))
        for prompt in counter("Completing", "prompt", prompts["text"])
    ]
    return prompts.select("name").hstack(pl.DataFrame(completions).rename({"text": "completion"}))
