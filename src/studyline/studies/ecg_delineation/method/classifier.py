"""The classifier of abnormalities: a small network over the median beat, beside a linear one over the measurements."""

import itertools
from typing import Any

import lightning
import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from torch import Tensor, nn

from studyline.kept import NOTHING_KEPT, Kept
from studyline.learning.fit import fit, repeatable
from studyline.learning.schedule import optimisation
from studyline.settings import Compute
from studyline.sources.ecg.leads import LEADS
from studyline.sources.ecg.signal import Array
from studyline.studies.ecg_delineation.method import portraits
from studyline.studies.ecg_delineation.method.portraits import Portraits
from studyline.studies.ecg_delineation.settings import ClassifierTraining

CLASSIFIER = "classifier.safetensors"
_MOST_DEVIATIONS, _DROPOUT, _SPARSITY = 4.0, 0.3, 0.5
_CHUNK = 2048


class Classifier(lightning.LightningModule):
    centre: Tensor
    scale: Tensor
    calibration: Tensor

    def __init__(self, abnormalities: list[str], leads: list[str], course: ClassifierTraining, records: int) -> None:
        super().__init__()
        self.save_hyperparameters()
        self.abnormalities, self.leads, self.course, self.records = abnormalities, leads, course, records
        self.rows = [LEADS.index(lead) for lead in leads]
        widths = [len(leads), course.width, 2 * course.width, 2 * course.width]
        layers = [
            layer
            for inputs, outputs in itertools.pairwise(widths)
            for layer in (nn.Conv1d(inputs, outputs, 7, 2, 3), nn.GELU())
        ]
        head = nn.Linear(widths[-1] * 4, len(abnormalities))
        self.beat = nn.Sequential(*layers, nn.AdaptiveAvgPool1d(4), nn.Flatten(), nn.Dropout(_DROPOUT), head)
        count = portraits.figures(np.zeros((1, portraits.LENGTH), np.float32), self.rows).shape[1]
        self.figures = nn.Linear(count, len(abnormalities))
        nn.init.zeros_(self.figures.weight)
        for name, start in (
            ("centre", torch.zeros(count)),
            ("scale", torch.ones(count)),
            ("calibration", torch.eye(2)[0]),
        ):
            self.register_buffer(name, start)

    def inputs(self, found: Portraits) -> tuple[Tensor, Tensor]:
        """A figure that a record lacks, such as PR in fibrillation, stands at the training mean."""
        figures = (torch.from_numpy(portraits.figures(found, self.rows)) - self.centre) / self.scale
        beats = torch.from_numpy(portraits.split(found)[1][:, self.rows])
        return beats.nan_to_num().asinh(), figures.nan_to_num().clamp(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)

    def forward(self, beats: Tensor, figures: Tensor) -> Tensor:
        return self.beat(beats) + self.figures(figures)  # type: ignore[no-any-return]

    def training_step(self, batch: tuple[Tensor, Tensor, Tensor]) -> Tensor:
        """Labels may be shares. Priors on the weights keep a few hundred records from being learnt by heart."""
        beats, figures, labels = batch
        gains = (0.1 * torch.randn_like(beats[..., :1])).exp()
        losses = nn.functional.binary_cross_entropy_with_logits(
            self(beats * gains, figures), labels.nan_to_num(), reduction="none"
        )
        prior = self.figures.weight.abs().sum() / _SPARSITY + sum(
            each.square().sum() for each in self.beat.parameters() if each.ndim > 1
        )
        return ((losses * labels.isfinite()).sum(1).mean() + prior / 2 / self.records) / labels.shape[1]

    def configure_optimizers(self) -> Any:
        steps = self.course.epochs * -(-self.records // self.course.batch_size)
        return optimisation(self, self.course.learning_rate, steps)

    def logits(self, found: Portraits) -> Array:
        """Before calibration. NaN for a record that lacks a lead, or whose voltages cannot be trusted."""
        with torch.inference_mode():
            chunks = [self.eval()(*self.inputs(found[at : at + _CHUNK])) for at in range(0, max(1, len(found)), _CHUNK)]
        return np.where(
            has_leads(found)[:, self.rows].all(1, keepdims=True), torch.cat(chunks).double().numpy(), np.nan
        )

    def probabilities(self, found: Portraits) -> Array:
        slope, shift = self.calibration.tolist()
        return np.asarray(expit(slope * self.logits(found) + shift))


def has_leads(found: Portraits) -> Any:
    """By record and standard lead."""
    return np.isfinite(portraits.split(found)[1]).all(2)


def platt(logits: Array, labels: Array) -> Array:
    """One slope and shift for all abnormalities, since each has too few cases. With no labels, they change nothing."""
    known = np.isfinite(logits + labels)

    def cost(line: Array) -> float:
        moved = line[0] * logits[known] + line[1]
        fits = labels[known] @ log_expit(moved) + (1 - labels[known]) @ log_expit(-moved)
        return float(2 * ((line - [1, 0]) ** 2).sum() - fits)

    return np.asarray(minimize(cost, [1.0, 0.0], bounds=[(0.05, None), (None, None)]).x)


def train_classifier(
    found: Portraits,
    labels: Array,
    abnormalities: list[str],
    leads: list[str],
    course: ClassifierTraining,
    seed: int,
    compute: Compute,
    kept: Kept = NOTHING_KEPT,
) -> tuple[Classifier, list[float]]:
    """Not yet calibrated. With each epoch's loss."""
    with repeatable(seed, compute):
        classifier = Classifier(abnormalities, leads, course, len(found))
    figures, targets = torch.from_numpy(portraits.figures(found, classifier.rows)), torch.from_numpy(labels).float()
    classifier.centre = figures.nanmean(0).nan_to_num()
    classifier.scale = (figures - classifier.centre).square().nanmean(0).sqrt().nan_to_num().clamp(min=1e-3)
    classifier.figures.bias.data = targets.nanmean(0).nan_to_num().logit(1e-3)
    batches = torch.utils.data.DataLoader(
        torch.utils.data.TensorDataset(*classifier.inputs(found), targets), course.batch_size, shuffle=True
    )
    losses = fit(classifier, batches, course.epochs, seed, compute, kept, "classifier")
    return classifier.eval(), losses
