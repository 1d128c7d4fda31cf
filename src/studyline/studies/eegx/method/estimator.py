"""A trained EEG-X: the pretrained encoder and, if the pipeline has a task, the classifier fine-tuned from it."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.special import softmax
from torch import nn

from studyline.errors import InputError, listing
from studyline.settings import parse
from studyline.studies.eegx.data.cutting import Cutting
from studyline.studies.eegx.method import weights
from studyline.studies.eegx.method.classifier import Classifier, outputs
from studyline.studies.eegx.method.model import Encoder
from studyline.studies.eegx.method.new_recordings import Options, applied

DESCRIPTION, CLASSIFIER = "model.json", "classifier.safetensors"


class TrainedTask(BaseModel):
    name: str
    classes: list[str]
    channel_counts: list[int]
    cutting: Cutting


class Description(BaseModel):
    embedding: Cutting
    task: TrainedTask | None = None
    read: dict[str, Any] = {}
    """What the task's kernel says about its files. It is applied on request, since other files may differ."""


@dataclass(frozen=True)
class EegX:
    """A trained EEG-X, which embeds or classifies the recordings of any headset.

    Its methods take a recording's file, a folder of them or an MNE `Raw`, and the keys of `--read`.
    """

    description: Description
    encoder: Encoder
    classifier: Classifier | None
    device: str = "cpu"

    @classmethod
    def load(cls, folder: str | Path, device: str = "cpu") -> Self:
        """From a pipeline's `model` folder."""
        if not (file := Path(folder, DESCRIPTION)).is_file():
            raise InputError(f"{folder}: expected the `model` folder of an EEG-X pipeline, such as data/eegx/model.")
        encoder, classifier = weights.load_encoder(file.with_name(weights.ENCODER)).to(device), None
        if task := (description := Description.model_validate_json(file.read_bytes())).task:
            classifier = weights.load_classifier(file.with_name(CLASSIFIER), len(task.classes), task.channel_counts)
            classifier.to(device)
        return cls(description, encoder, classifier, device)

    def embed(self, data: Any, /, **read: Any) -> pl.DataFrame:
        """`recording`, `start_s`, and the pretrained encoder's features `e0`, `e1` and so on, for each window."""
        windows, features = self._applied(self.encoder, self.description.embedding, data, read)
        return windows.hstack(pl.DataFrame(features, [f"e{index}" for index in range(features.shape[1])], orient="row"))

    def predict(self, data: Any, /, **read: Any) -> pl.DataFrame:
        """`recording`, `start_s`, `label`, and `p_<class>` for each class, for each window."""
        if not (self.classifier and (task := self.description.task)):
            raise InputError("The pipeline has no labelled data set to learn classes from. Try `studyline eegx embed`.")
        windows, scores = self._applied(self.classifier, task.cutting, data, read)
        probabilities = pl.DataFrame(
            softmax(scores.astype(float), axis=1), [f"p_{name}" for name in task.classes], orient="row"
        )
        return windows.with_columns(label=pl.Series(task.classes).gather(scores.argmax(axis=1))).hstack(probabilities)

    def _applied(
        self, network: nn.Module, cutting: Cutting, data: Any, read: dict[str, Any]
    ) -> tuple[pl.DataFrame, NDArray[np.float32]]:
        options, trained = parse(Options, read, "--read"), self.description.read
        if options.as_trained:
            options = parse(Options, trained | read, "--read")
        unused = [key for key in trained if not {key, "as_trained"} & options.model_fields_set]
        hint = f"The training files were read with {listing(unused)}. For files like them, give --read as_trained=true."
        return applied(partial(outputs, network, device=self.device), data, cutting, options, hint * bool(unused))
