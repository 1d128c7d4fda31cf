"""Fitting ELPAC to a cohort: standardise, warm start, variational inference, and the encoder."""

import json
import math
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from studyline.kept import NOTHING_KEPT, Kept
from studyline.learning import fit as learning
from studyline.settings import Compute
from studyline.studies.elpac.data.cohort import FIRST_ENDPOINT, HEALTHY, anchors, columns_of, visit_weights
from studyline.studies.elpac.method.anchoring import Anchoring, anchor_stages
from studyline.studies.elpac.method.encoder import Encoder
from studyline.studies.elpac.method.estimator import Description, Elpac
from studyline.studies.elpac.method.inference import STEPS_PER_EPOCH, Batches, EncoderTraining, GlobalPosterior
from studyline.studies.elpac.method.model import Features, Parameters, Posterior, Prior, Rows
from studyline.studies.elpac.method.stage_scale import StageScale
from studyline.studies.elpac.method.standardise import Standardiser, moments
from studyline.studies.elpac.method.warm_start import warm_start
from studyline.studies.elpac.settings import Design, ModelSettings, TrainingSettings

_DRAWS = 200
_PINNING = 100  # nats against any other cell
_SIGNS = {"up": 1.0, "down": -1.0, "free": 0.0}
_LEAST_NOISE, _LEAST_DISCRETE_NOISE = 0.02, 0.5  # of a feature's variance in the cohort

Curves = dict[str, list[float]]


@dataclass(frozen=True)
class Trainer:
    """Fits models of one design, with one budget and seed, to any rows of a typed cohort."""

    design: Design
    training: TrainingSettings = field(default_factory=TrainingSettings)
    seed: int = 0
    compute: Compute = field(default_factory=Compute)
    kept: Kept = NOTHING_KEPT
    """Holds finished fits and checkpoints, so that a step that was killed goes on where it stopped."""

    def fit(
        self, cohort: pl.DataFrame, structure: ModelSettings, *, amortise: bool = True, after: Elpac | None = None
    ) -> tuple[Elpac, Curves]:
        """The model, for fixed numbers of subtypes and axes, and its loss curves.

        Args:
            after: A model without axes, fitted to the same rows. Each visit then keeps a stage and subtype drawn
                from it, and axes only describe what is left: the two-step control.
        """
        cohort = cohort.sort(columns_of(self.design))  # the order of a file's rows must not matter
        recipe = (self.design, structure, self.training, self.seed, amortise, after and after.description)
        kept = self.kept.under(repr(recipe), cohort.hash_rows().to_numpy().tobytes())
        if finished := _finished(kept):
            return finished

        def write(folder: Path) -> None:
            model.save(folder)
            (folder / "curves.json").write_text(json.dumps(curves), encoding="utf-8")

        model, curves = replace(self, kept=kept)._fit(cohort, structure, amortise, after)
        kept.keep(write)
        # A loaded model is laid out otherwise in memory, which can change last bits. So both ways use the loaded one.
        return _finished(kept) or (model, curves)

    def _fit(
        self, cohort: pl.DataFrame, structure: ModelSettings, amortise: bool, after: Elpac | None
    ) -> tuple[Elpac, Curves]:
        labels, weights = anchors(cohort, self.design), visit_weights(cohort[self.design.id])
        standardiser = Standardiser.fit(cohort, self.design, labels == HEALTHY, weights)
        x = standardiser.standardise(cohort)
        rows = Rows(torch.tensor(x).float(), torch.tensor(labels), torch.tensor(weights).float())
        anchoring = anchor_stages(rows.labels, rows.weights, self._permitted(structure), structure.grid_points)
        features = self._features(cohort, rows, anchoring)

        with learning.repeatable(self.seed, self.compute):
            if after:
                rows, anchoring = _pinned(after, rows, anchoring)
            draws, curve = self._infer(rows, features, anchoring, structure)
            unwarped = StageScale.matching(anchoring.stage_prior, anchoring.stage_prior)
            model = Elpac(Description(standardiser=standardiser, structure=structure), draws, unwarped)
            model = replace(model, scale=_cohort_scale(model, rows, anchoring))
            model = replace(model, draws=[_canonical(draw, model, structure) for draw in draws])
            if not amortise or model.axes < 2:
                return model, {"negative_elbo": curve}
            encoder, encoder_curve = self._amortise(model, rows, features)
        return replace(model, encoder=encoder), {"negative_elbo": curve, "encoder_kl": encoder_curve}

    def _infer(
        self, rows: Rows, features: Features, anchoring: Anchoring, structure: ModelSettings
    ) -> tuple[list[Parameters], list[float]]:
        training = self.training
        start = warm_start(rows, features, anchoring, int(structure.axes), structure.components, training.restarts)
        order = [list(self.design.modalities).index(name) for name in structure.order]
        prior = Prior(features, order, structure.order_strength, shared_gates=structure.activations == "shared")
        people = rows.weights.sum().item()
        posterior = Posterior(prior, start, anchoring.stage_prior, anchoring.label_log_likelihood, people)
        module = GlobalPosterior(posterior, training.learning_rate)
        curve = self._train(module, Batches(rows, training.batch_size), training.steps, "posterior")
        with torch.no_grad():
            return [prior.parameters_at(posterior.draw()) for _ in range(_DRAWS)], curve

    def _amortise(self, model: Elpac, rows: Rows, features: Features) -> tuple[Encoder, list[float]]:
        mixture = model.parameters.mixture(model.scale.mass.float())
        encoder = Encoder(rows.x.shape[1], len(mixture.means), model.axes)
        module = EncoderTraining(encoder, mixture, features.members)
        curve = self._train(module, module.batches(rows), self.training.encoder_steps, "encoder")
        return encoder.double().eval(), curve

    def _train(
        self, module: GlobalPosterior | EncoderTraining, batches: Batches, steps: int, label: str
    ) -> list[float]:
        epochs, kept = math.ceil(steps / STEPS_PER_EPOCH), self.kept.under(label)
        return learning.fit(
            module, batches, epochs=epochs, seed=self.seed, compute=self.compute, label=label, kept=kept
        )

    def _permitted(self, structure: ModelSettings) -> Tensor:
        numbers = range(1, int(structure.subtypes) + 1)
        allowed = [structure.endpoint_subtypes.get(group, numbers) for group in self.design.endpoints]
        return (
            torch.tensor([[number in group for number in numbers] for group in allowed]).view(-1, len(numbers)).float()
        )

    def _features(self, cohort: pl.DataFrame, rows: Rows, anchoring: Anchoring) -> Features:
        x, weights = rows.x.double().numpy(), rows.weights.double().numpy()
        centre, spread = moments(x, weights)
        spread = np.maximum(spread, 0.1)
        direction = np.array([_SIGNS[feature.direction] for feature in self.design.features.values()])
        discrete = np.array([_is_discrete(cohort[name]) for name in self.design.features])

        terminal = []
        for groups in anchoring.permitted.T:
            ends = np.isin(rows.labels, FIRST_ENDPOINT + np.flatnonzero(groups))
            measured = (~np.isnan(x[ends])).any(0)
            terminal.append(np.where(measured, moments(x[ends], weights[ends])[0], centre + 1.5 * spread * direction))
        return Features(
            direction=torch.tensor(direction).float(),
            spread=torch.tensor(spread).float(),
            least_noise=torch.tensor(np.where(discrete, _LEAST_DISCRETE_NOISE, _LEAST_NOISE) * spread**2).float(),
            members=one_hot(torch.tensor(self.design.membership)).T.float(),
            terminal=torch.tensor(np.array(terminal)).float(),
        )


def _finished(kept: Kept) -> tuple[Elpac, Curves] | None:
    folder = kept.find()
    return (Elpac.load(folder), json.loads((folder / "curves.json").read_bytes())) if folder else None


def _is_discrete(column: pl.Series) -> bool:
    """Whether a feature has few values, or one that most visits share."""
    counts = column.drop_nulls().unique_counts().to_numpy()
    return len(counts) <= 5 or bool(counts.max() > counts.sum() / 2)


def _labelled_posterior(model: Elpac, rows: Rows, anchoring: Anchoring) -> Tensor:
    labelled = model.posterior(rows.x.double()) * anchoring.label_log_likelihood[rows.labels].double().exp()
    return labelled / labelled.sum(1, keepdim=True)


def _pinned(model: Elpac, rows: Rows, anchoring: Anchoring) -> tuple[Rows, Anchoring]:
    """Label each row with its cell. The likeliest cell would leave residuals too small, so it is drawn."""
    posterior = _labelled_posterior(model, rows, anchoring)
    elsewhere = (torch.eye(posterior.shape[1]) - 1) * _PINNING
    return rows._replace(labels=posterior.multinomial(1)[:, 0]), anchoring._replace(label_log_likelihood=elsewhere)


def _cohort_scale(model: Elpac, rows: Rows, anchoring: Anchoring) -> StageScale:
    cells = rows.weights.double() @ _labelled_posterior(model, rows, anchoring)
    return StageScale.matching(cells.view(model.subtypes, -1).sum(0), anchoring.stage_prior)


def _canonical(draw: Parameters, model: Elpac, structure: ModelSettings) -> Parameters:
    """Subtypes by falling share, axes by falling variance, and each axis's largest loading positive."""
    mean, mixture = model.parameters, model.mixture
    subtypes = torch.arange(model.subtypes) if structure.endpoint_subtypes else mean.shares.argsort(descending=True)
    axes = (mixture.log_prior.exp() @ mixture.activations**2).argsort(descending=True)
    signs = mean.loadings.gather(0, mean.loadings.abs().argmax(0, keepdim=True)).sign()
    return Parameters(
        terminal=draw.terminal[subtypes],
        changes=draw.changes[subtypes],
        loadings=(draw.loadings * signs)[:, axes],
        amplitude=draw.amplitude[subtypes][:, axes],
        onset=draw.onset[subtypes][:, axes],
        offset=draw.offset[subtypes][:, axes],
        gate_width=draw.gate_width[axes],
        noise=draw.noise,
        shares=draw.shares[subtypes],
    )
