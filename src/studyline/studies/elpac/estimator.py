"""A fitted ELPAC model: staging new subjects, predicting their features, saving and loading."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import polars as pl
import torch
from pydantic import BaseModel
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import normalize

from studyline.sources.frames import TableLike, as_table
from studyline.sources.settings import TableFormat
from studyline.studies.elpac.encoder import Encoder
from studyline.studies.elpac.model import Mixture, Parameters, stage_grid
from studyline.studies.elpac.new_rows import read_new_rows
from studyline.studies.elpac.settings import Design, ModelSettings
from studyline.studies.elpac.stage_scale import StageScale
from studyline.studies.elpac.standardise import Standardiser

INTERVAL = (0.05, 0.95)
_CHUNK_ELEMENTS = 500_000


class Description(BaseModel):
    """`model.json`: everything but the weights."""

    format: Literal[1] = 1
    standardiser: Standardiser
    structure: ModelSettings
    """With `auto` replaced by the numbers chosen."""


@dataclass(frozen=True)
class Elpac:
    """Made by `fit`, or by `Elpac.load` from a pipeline's `model` folder."""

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

    def predict(self, table: TableLike, form: TableFormat | None = None, restricted: bool = True) -> pl.DataFrame:
        """Stage, subtype and every feature for each row of a file or data frame, with 90% intervals.

        A feature's interval is for a new measurement of it, whether or not the row has one.
        """
        form = form or TableFormat()
        form = form.model_copy(update={"missing": form.missing + self.design.missing})
        source = as_table(table, form, [self.design.id, *self.design.features])
        frame = read_new_rows(source, self.description.standardiser, self.mixture, restricted)
        x = self.standardise(frame)
        posterior = self.posterior(x)
        parts = [
            torch.stack([(weights[..., None] * mean).sum(1), *_quantiles(weights, mean, sd)])
            for _, weights, mean, sd in self._predictive(x, posterior)
        ]
        standardiser = self.description.standardiser
        restored = [standardiser.restore(scores, frame) for scores in torch.cat(parts, dim=1).numpy()]
        columns = {"id": frame[self.design.id], **self.staging(posterior).to_dict()}
        for index, feature in enumerate(self.design.features):
            for suffix, values in zip(("predicted", "low", "high"), restored, strict=True):
                columns[f"{feature}_{suffix}"] = pl.Series(values[:, index])
        columns.setdefault(self.design.id, columns["id"])  # under its own name too, for joins
        return pl.DataFrame(columns)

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
        return pl.DataFrame({name: column.numpy() for name, column in columns.items()})

    def predictive_levels(self, given: Tensor, actual: Tensor) -> Tensor:
        """Where actual values fall in their predictive distributions, (N, D): uniform if calibrated."""
        parts = self._predictive(given, self.posterior(given))
        return torch.cat([_cdf(actual[rows], weights, mean, sd) for rows, weights, mean, sd in parts])

    def save(self, folder: Path | str) -> None:
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "model.json").write_text(self.description.model_dump_json(indent=1), encoding="utf-8")
        tensors = {f"draws.{name}": tensor for name, tensor in _stack(self.draws).items()}
        if self.encoder:
            tensors |= self.encoder.state_dict(prefix="encoder.")
        save_file(
            tensors | {f"scale.{name}": tensor for name, tensor in self.scale._asdict().items()},
            folder / "weights.safetensors",
        )

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        """Open a saved model. Nothing in it is pickled."""
        description = Description.model_validate_json(Path(folder, "model.json").read_bytes())
        tensors = load_file(Path(folder, "weights.safetensors"))
        stacked, scale, state = (
            {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
            for prefix in ("draws.", "scale.", "encoder.")
        )
        draws = [Parameters(**dict(zip(stacked, draw, strict=True))) for draw in zip(*stacked.values(), strict=True)]
        encoder = None
        if state:
            features, axes = draws[0].loadings.shape
            with torch.device("meta"):
                encoder = Encoder(features, len(draws[0].shares) * len(scale["mass"]), axes)
            encoder.load_state_dict(state, assign=True)
        return cls(description, draws, StageScale(**scale), encoder)

    @property
    def _chunk(self) -> int:
        return max(1, _CHUNK_ELEMENTS // self.mixture.means.numel())

    @cached_property
    def _trajectory_variance(self) -> Tensor:
        stages = stage_grid(len(self.scale.mass))
        return torch.stack([draw.trajectories(stages).flatten(0, 1) for draw in self.draws]).var(0)

    def _predictive(self, x: Tensor, posterior: Tensor) -> Iterator[tuple[slice, Tensor, Tensor, Tensor]]:
        """The mixture that predicts each feature, in chunks of rows: weights, means and deviations."""
        for first in range(0, len(x), self._chunk):
            rows = slice(first, first + self._chunk)
            mean, variance = self.mixture.predictive(x[rows])
            yield rows, posterior[rows], mean, (variance + self._trajectory_variance).sqrt()


def _stack(draws: list[Parameters]) -> dict[str, Tensor]:
    return {name: torch.stack([getattr(draw, name) for draw in draws]) for name in draws[0].tensors()}


def _cdf(values: Tensor, weights: Tensor, mean: Tensor, sd: Tensor) -> Tensor:
    return torch.bmm(weights[:, None], torch.special.ndtr((values[:, None] - mean) / sd))[:, 0]


def _quantiles(weights: Tensor, mean: Tensor, sd: Tensor) -> Iterator[Tensor]:
    """The ends of the interval, by bisection. Cantelli's inequality puts them within 4.4 deviations."""
    centre = (weights[..., None] * mean).sum(1)
    spread = (weights[..., None] * (sd**2 + (mean - centre[:, None]) ** 2)).sum(1).sqrt()
    for level in INTERVAL:
        guess, step = centre, 2.2 * spread
        for _ in range(14):
            guess, step = guess + step * (level - _cdf(guess, weights, mean, sd)).sign(), step / 2
        yield guess
