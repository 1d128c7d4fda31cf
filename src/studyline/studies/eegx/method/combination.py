"""Joining the network and the covariance model, with calibrated probabilities, from training units alone."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from studyline.evidence.splits import inner_folds
from studyline.studies.eegx.data.labelled import Condition, Labelled
from studyline.studies.eegx.method import covariance
from studyline.studies.eegx.method.classifier import Classifier, outputs

_MOST_ROWS = 20_000
_DRAWS = 4  # of channels, for each window
_LEAST_TRUST = 0.02  # where nothing can be learnt, the labels still follow the network


def add_covariance(classifier: Classifier, task: Labelled, seed: int) -> None:
    """A model for each number of channels, since the logarithm of fewer is not a part of that of all."""
    classifier.covariance_features.learn(task.batches())
    rank, shuffled = np.empty(len(task.y), int), np.random.default_rng(seed).permutation(len(task.y))
    for y in np.unique(task.y):
        rank[shuffled[task.y[shuffled] == y]] = np.arange((task.y == y).sum())
    for size, count in enumerate(classifier.channel_counts):
        draws = range(seed, seed + (_DRAWS if count < len(task.sites) else 1))
        some = task.where(rank < _MOST_ROWS / len(draws) / task.windows.layout.classes)
        batches = (batch for draw in draws for batch in some.batches(Condition("channels", count), draw))
        weights, biases = covariance.fitted(
            outputs(classifier.covariance_features, batches, "cpu"), np.tile(some.y, len(draws))
        )
        classifier.covariance_weights[size], classifier.covariance_biases[size] = (
            torch.tensor(weights),
            torch.tensor(biases),
        )


def held_out_masks(task: Labelled, most: int) -> Iterator[NDArray[np.bool_]]:
    """One for each inner fold. A fold that would take a whole class from training is left out."""
    units, classes = task.windows.table["unit"].to_numpy(), task.windows.layout.classes
    for seen, unseen in inner_folds(units, min(most, np.bincount(task.y).min()), task.y):
        if len(unseen) and len(set(task.y[seen])) == classes:
            yield np.isin(np.arange(len(units)), unseen)


def held_out_scores(classifier: Classifier, task: Labelled, count: int, seed: int, device: str) -> NDArray[np.float32]:
    """Windows by classes by the two parts."""
    parts = classifier.to(device).by_network, classifier.by_covariance
    return np.stack([outputs(part, task.batches(Condition("channels", count), seed), device) for part in parts], axis=2)


def trust(scores: NDArray[np.float32], y: NDArray[np.int64]) -> list[float]:
    """The parts' weights that minimise the balanced log loss."""
    balance = 1 / np.bincount(y)[y]

    def loss(weights: NDArray[np.float64]) -> float:
        return float(-balance @ log_softmax(scores @ weights, axis=1)[np.arange(len(y)), y])

    return list(minimize(loss, [0.5, 0.5 * scores[..., 1].any()], bounds=[(_LEAST_TRUST, 2), (0, 2)]).x)
