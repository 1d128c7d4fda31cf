"""`predict`: the trained model's completion of each prompt."""

from pathlib import Path

import polars as pl

from studyline.sources.frames import TableLike
from studyline.studies.echo2.data.reading import read_prompts
from studyline.studies.echo2.method.model import TrainedModel
from studyline.studies.echo2.settings import Echo2Settings, PromptFiles, PromptFormat


def complete(folder: Path, data: TableLike, form: PromptFormat, settings: Echo2Settings | None) -> pl.DataFrame:
    if settings and isinstance(settings.prompts, PromptFiles) and not form.column:
        form = form.model_copy(update={"column": settings.prompts.column})
    prompts = [row.text for row in read_prompts(data, form, settings.restricted if settings else True)]
    model = TrainedModel.load(folder, *((settings.compute.device, settings.pretrained.path) if settings else ()))
    return pl.DataFrame({"prompt": prompts, "completion": model.complete(prompts)})
