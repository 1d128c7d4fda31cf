"""A fitted ELPAC model: staging new subjects, predicting their features, saving and loading."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import polars as pl
import torch
from pydantic import BaseModel
from torch import Tensor
from torch.nn.functional import normalize

from studyline.learning.weights import load_weights, part_of, save_weights
from studyline.sources.frames import TableLike, as_table
from studyline.sources.settings import TableFormat
from studyline.sources.table import Table
from studyline.studies.elpac.method.encoder import Encoder
from studyline.studies.elpac.method.model import Mixture, Parameters, stage_grid
from studyline.studies.elpac.method.new_rows import read_new_rows
from studyline.studies.elpac.method.predictive import Predictive, predictives
from studyline.studies.elpac.method.stage_scale import StageScale
from studyline.studies.elpac.method.standardise import Standardiser
from studyline.studies.elpac.settings import Design, ModelSettings

INTERVAL = (0.05, 0.95)
DETERMINED = 0.7
"""The least probability at which a subtype is called."""
LEAST_EVIDENCE = 2.0
"""The least factor by which a person's data must raise its odds, so that no subtype is called for being common."""
UNDETERMINED = "undetermined"
_WEIGHTS = "weights.safetensors"
_CHUNK_ELEMENTS = 500_000


class Description(BaseModel):
    """All of a model but its weights."""

    standardiser: Standardiser
    structure: ModelSettings
    """With `auto` replaced by the numbers chosen."""


@dataclass(frozen=True)
class Elpac:
    """A fitted model, which stages new visits and predicts their features.

    It is made by `fit`, or by `Elpac.load` from a pipeline's `model` folder.
    """

    description: Description
    draws: list[Parameters]
    """Samples of θ from its posterior."""
    scale: StageScale
    encoder: Encoder | None = None
    """None where the exact posterior is itself a product of experts."""

    @property
    def design(self) -> Design:
        return self.description.standardiser.design

    @cached_property
    def parameters(self) -> Parameters:
        """The posterior mean of θ."""
        mean = Parameters(**{name: tensor.mean(0) for name, tensor in _stack(self.draws).items()})
        return replace(mean, loadings=normalize(mean.loadings, dim=0))

    @cached_property
    def mixture(self) -> Mixture:
        return self.parameters.double().mixture(self.scale.mass)

    @property
    def subtypes(self) -> int:
        return len(self.parameters.shares)

    @property
    def axes(self) -> int:
        return self.parameters.loadings.shape[1]

    def loadings(self) -> pl.DataFrame:
        """`axis, feature, loading`, in standardised units. Each axis has length one."""
        rows = [
            (axis, feature, loading)
            for axis, column in enumerate(self.parameters.loadings.T.tolist(), start=1)
            for feature, loading in zip(self.design.features, column, strict=True)
        ]
        return pl.DataFrame(rows, {"axis": pl.Int64, "feature": pl.String, "loading": pl.Float64}, orient="row")

    def stage(self, table: TableLike, form: TableFormat | None = None, restricted: bool = True) -> pl.DataFrame:
        """Stage, with its 90% interval, and subtype for each row of a file or data frame."""
        frame = read_new_rows(self._as_table(table, form), self.description.standardiser, self.mixture, restricted)
        return self._identified(frame, self.staging(self.posterior(self.standardise(frame))).to_dict())

    def predict(self, table: TableLike, form: TableFormat | None = None, restricted: bool = True) -> pl.DataFrame:
        """Stage, subtype and every feature for each row of a file or data frame, with 90% intervals.

        A feature's interval is for a new measurement of it, whether or not the row has one.
        """
        frame = read_new_rows(self._as_table(table, form), self.description.standardiser, self.mixture, restricted)
        x = self.standardise(frame)
        posterior = self.posterior(x)
        summaries = torch.empty(1 + len(INTERVAL), *x.shape)
        for rows, predictive in self._predictives(x, posterior):
            summaries[:, rows] = torch.stack([predictive.mean(), *predictive.quantiles(INTERVAL)])
        restored = [self.description.standardiser.restore(scores, frame) for scores in summaries.double().numpy()]
        columns = self.staging(posterior).to_dict()
        for index, feature in enumerate(self.design.features):
            for suffix, values in zip(("predicted", "low", "high"), restored, strict=True):
                columns[f"{feature}_{suffix}"] = pl.Series(values[:, index])
        return self._identified(frame, columns)

    def standardise(self, frame: pl.DataFrame) -> Tensor:
        return torch.from_numpy(self.description.standardiser.standardise(frame))

    @torch.no_grad()
    def posterior(self, x: Tensor) -> Tensor:
        """q(k, t | x), (N, C), in one pass."""
        passes = [
            self.encoder(rows, self.mixture) if self.encoder else self.mixture.posterior(rows)
            for rows in x.split(self._chunk)
        ]
        return torch.cat(passes).exp()

    def log_evidence(self, x: Tensor) -> Tensor:
        """log p(x_obs), (N,), exactly."""
        joints = (self.mixture.log_likelihood(rows) + self.mixture.log_prior for rows in x.split(self._chunk))
        return torch.cat([joint.logsumexp(1) for joint in joints])

    def encoder_divergence(self, x: Tensor) -> Tensor:
        """KL(q ‖ exact posterior), (N,): what the single pass gives up."""
        exact = torch.cat([self.mixture.posterior(rows) for rows in x.split(self._chunk)])
        q = self.posterior(x)
        return (torch.xlogy(q, q) - q * exact).sum(1)

    def staging(self, posterior: Tensor) -> pl.DataFrame:
        cells = posterior.unflatten(1, (self.subtypes, -1))
        stages, subtypes = cells.sum(1), cells.sum(2)
        mean = self.scale.mean(stages)
        low, high = (self.scale.quantile(stages, level) for level in INTERVAL)
        probability, subtype = subtypes.max(1)
        columns = {
            "stage": mean,
            "stage_low": low.minimum(mean),
            "stage_high": high.maximum(mean),
            "subtype": subtype + 1,
            "subtype_probability": probability.clamp(max=1),
        }
        staged = pl.DataFrame({name: column.numpy() for name, column in columns.items()})
        determined = pl.Series(self._determined(subtype, probability).numpy())
        return staged.with_columns(
            subtype_call=pl.when(determined).then(pl.col("subtype").cast(pl.String)).otherwise(pl.lit(UNDETERMINED))
        )

    def predictive_levels(self, given: Tensor, actual: Tensor) -> Tensor:
        """Where actual values fall in their predictive distributions, (N, D): uniform if calibrated."""
        levels = torch.empty_like(actual)
        for rows, predictive in self._predictives(given, self.posterior(given)):
            levels[rows] = predictive.cdf(actual[rows])
        return levels

    def save(self, folder: Path | str) -> None:
        """Write the model into a folder, as one safetensors file."""
        parts = {
            "draws": _stack(self.draws),
            "scale": self.scale._asdict(),
            "encoder": self.encoder.state_dict() if self.encoder else {},
        }
        tensors = {f"{part}.{name}": tensor for part, own in parts.items() for name, tensor in own.items()}
        Path(folder).mkdir(parents=True, exist_ok=True)
        save_weights(Path(folder, _WEIGHTS), tensors, self.description)

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        """Open a saved model. Nothing in it is pickled."""
        tensors, description = load_weights(Path(folder, _WEIGHTS), Description, "the weights of an ELPAC model")
        stacked, scale, state = (part_of(tensors, name) for name in ("draws", "scale", "encoder"))
        draws = [Parameters(**dict(zip(stacked, draw, strict=True))) for draw in zip(*stacked.values(), strict=True)]
        encoder = None
        if state:
            features, axes = draws[0].loadings.shape
            with torch.device("meta"):
                encoder = Encoder(features, len(draws[0].shares) * len(scale["mass"]), axes)
            encoder.load_state_dict(state, assign=True)
        return cls(description, draws, StageScale(**scale), encoder)

    def _as_table(self, table: TableLike, form: TableFormat | None) -> Table:
        form = form or TableFormat()
        form = form.model_copy(update={"missing": form.missing + self.design.missing})
        return as_table(table, form, [self.design.id, *self.design.features])

    def _identified(self, frame: pl.DataFrame, columns: dict[str, pl.Series]) -> pl.DataFrame:
        columns = {"id": frame[self.design.id], **columns}
        columns.setdefault(self.design.id, columns["id"])  # under its own name too, for joins
        return pl.DataFrame(columns)

    def _determined(self, subtype: Tensor, probability: Tensor) -> Tensor:
        if self.subtypes == 1:
            return torch.ones_like(subtype, dtype=torch.bool)
        share = self.parameters.shares[subtype]
        return (probability >= DETERMINED) & (probability * (1 - share) >= LEAST_EVIDENCE * share * (1 - probability))

    @property
    def _chunk(self) -> int:
        return max(1, _CHUNK_ELEMENTS // self.mixture.means.numel())

    @cached_property
    def _trajectory_variance(self) -> Tensor:
        stages = stage_grid(len(self.scale.mass))
        return torch.stack([draw.trajectories(stages).flatten(0, 1) for draw in self.draws]).var(0)

    def _predictives(self, x: Tensor, posterior: Tensor) -> Iterator[tuple[Tensor, Predictive]]:
        return predictives(self.mixture, self._trajectory_variance, x, posterior)


def _stack(draws: list[Parameters]) -> dict[str, Tensor]:
    return {name: torch.stack([getattr(draw, name) for draw in draws]) for name in draws[0].tensors()}
