"""What folds, transfers, resamples and claims ask of a fitted model, beyond its stages."""

from collections.abc import Iterator

import numpy as np
import polars as pl
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from studyline.studies.elpac.data.cohort import visit_weights
from studyline.studies.elpac.evaluation.baselines import baseline_scores
from studyline.studies.elpac.method.estimator import Elpac


def subtype_posterior(model: Elpac, visits: pl.DataFrame) -> Tensor:
    """q(k | x), (N, K)."""
    return model.posterior(model.standardise(visits)).view(visits.height, model.subtypes, -1).sum(2)


def matched_subtypes(reference: Tensor, other: Tensor) -> list[int]:
    """Which of the other's subtypes is each of the reference's, by their overlap on the same rows."""
    return [int(index) for index in linear_sum_assignment(reference.T @ other, maximize=True)[1]]


def hidden_modality_levels(model: Elpac, x: Tensor, prefix: str) -> Iterator[pl.Series]:
    """Where each value falls in its predictive distribution, once its whole modality is hidden."""
    membership, levels = torch.tensor(model.design.membership), torch.empty_like(x)
    if len(model.design.modalities) == 1:  # hiding it would leave nothing to predict from
        membership = torch.arange(len(membership)) % 5
    for modality in membership.unique():
        hidden = membership == modality
        levels[:, hidden] = model.predictive_levels(x.masked_fill(hidden, torch.nan), x)[:, hidden]
    for name, column in zip(model.design.features, levels.T, strict=True):
        yield pl.Series(f"{prefix}.{name}", column.numpy(), nan_to_null=True)


def simple_scores(model: Elpac, training: pl.DataFrame, x: Tensor, seed: int) -> list[pl.Series]:
    """The baselines, on the model's own standardised features."""
    # A free feature has no declared direction, so the baselines borrow its overall one from the fit.
    signs = (model.parameters.shares @ model.parameters.changes.sum(1)).sign().numpy()
    known, weights = model.standardise(training).numpy(), visit_weights(training[model.design.id])
    scores = baseline_scores(known, weights, x.numpy(), signs, model.subtypes, seed)
    return [pl.Series(name, values) for name, values in scores.items()]


def loading_cosine(model: Elpac, true_loadings: pl.DataFrame) -> float:
    """The mean cosine of each true axis with its match. A true axis without a match counts as 0."""
    ours = pl.DataFrame({"feature": list(model.design.features)})
    truth = ours.join(true_loadings, on="feature", how="left", maintain_order="left").drop("feature").fill_null(0)
    scaled = truth.to_numpy() / np.array(model.description.standardiser.scales)[:, None]
    cosines = np.abs((scaled / np.linalg.norm(scaled, axis=0).clip(1e-12)).T @ model.parameters.loadings.numpy())
    return float(cosines[linear_sum_assignment(cosines, maximize=True)].sum() / len(cosines))
