"""A recording's label from its windows' standardised embeddings zᵢ, by attention pooling (Ilse et al., 2018).

    aᵢ = softmaxᵢ(wᵀ tanh(V zᵢ))        p(label | recording) = softmax(W Σᵢ aᵢ zᵢ + b)

The control gives every window the same weight, which makes it logistic regression on the mean embedding.
"""

import lightning
import polars as pl
import torch
from torch import Tensor, nn

from studyline import Context, Validation, fit, repeatable, save_module

from .settings import Training

FEATURES = pl.col(r"^e\d+$")


class Pooling(lightning.LightningModule):
    def __init__(self, features: int, classes: list[str], hidden: int, attends: bool) -> None:
        super().__init__()
        self.save_hyperparameters()
        self.classes, self.attends = classes, attends
        self.standardise = nn.BatchNorm1d(features, affine=False, momentum=None)  # by the training windows
        self.attention = nn.Sequential(nn.Linear(features, hidden), nn.Tanh(), nn.Linear(hidden, 1))
        self.head = nn.Linear(features, len(classes))

    def forward(self, windows: Tensor, lengths: list[int]) -> Tensor:
        """The windows of one recording after another, and how many each has."""
        z = self.standardise(windows)
        scores = self.attention(z) * self.attends
        recordings = zip(z.split(lengths), scores.split(lengths), strict=True)
        logits: Tensor = self.head(torch.stack([(a.softmax(0) * own).sum(0) for own, a in recordings]))
        return logits

    def training_step(self, batch: tuple[Tensor, list[int], Tensor]) -> Tensor:
        windows, lengths, labels = batch
        return nn.functional.cross_entropy(self(windows, lengths), labels)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), lr=0.01, weight_decay=1)

    @torch.no_grad()
    def classify(self, windows: pl.DataFrame, recordings: pl.Series) -> pl.DataFrame:
        probability, best = self.eval()(*_stacked(windows, recordings)).softmax(1).max(1)
        return pl.select(recordings, label=pl.Series(self.classes)[best.numpy()], probability=probability.numpy())


def train(windows: pl.DataFrame, rows: pl.DataFrame, training: Training, seed: int, context: Context) -> None:
    seen, held_out = rows.filter(part="training"), rows.filter(part="validation")
    classes, (x, lengths) = sorted(set(seen["label"])), _stacked(windows, seen["recording"])
    batches = [(x, lengths, torch.tensor([classes.index(label) for label in seen["label"]]))]
    for name in ("mean", "attention"):
        with repeatable(seed, context.compute):
            network = Pooling(x.shape[1], classes, training.hidden, attends=name == "attention")
        context.curves[name] = fit(network, batches, training.epochs, seed, context.compute, context.kept.under(name))
        save_module(network, context.folder / f"{name}.safetensors")
    right = network.classify(windows, held_out["recording"])["label"] == held_out["label"]
    Validation.on(held_out["recording", "label"], "accuracy", float(right.sum()) / len(right)).save(context.folder)


def _stacked(windows: pl.DataFrame, recordings: pl.Series) -> tuple[Tensor, list[int]]:
    chosen = recordings.to_frame().join(windows, "recording", maintain_order="left_right")
    return chosen.select(FEATURES).to_torch().float(), chosen["recording"].unique_counts().to_list()
