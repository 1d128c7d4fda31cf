"""The parts of a simulated disease, in units of healthy people's spread.

Trajectories are ramps, of another shape than the model's sigmoids.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


class Course(NamedTuple):
    """When, and how far, features change."""

    middle: Floats
    """The stage at which each feature's change is half done."""
    leeway: Floats | float
    """How far a subtype may move that stage."""
    size: tuple[Floats | float, Floats | float]
    """The range of the whole change."""
    duration: tuple[float, float]
    """The range of the time that it takes, in stages."""


def draw_subtypes(rng: np.random.Generator, subtypes: int, people: int) -> Integers:
    """Counted from 0, the commonest first."""
    shares = np.arange(subtypes, 0, -1) + 1.0
    return rng.choice(subtypes, people, p=shares / shares.sum())


def draw_trajectories(
    rng: np.random.Generator, course: Course, subtypes: int, stage: Floats, subtype: Integers
) -> Floats:
    """Smooth ramps, (visits, features), which each subtype shifts and scales."""
    features = len(course.middle)
    middle = course.middle + rng.uniform(-course.leeway, course.leeway, (subtypes, features))
    size = rng.uniform(*course.size, features) * rng.uniform(0.6, 1.4, (subtypes, features))
    duration = rng.uniform(*course.duration, features)

    def ramp(at: Floats) -> Floats:
        progress = np.clip((at[:, None] - middle[subtype]) / duration + 0.5, 0, 1)
        return np.asarray(progress**2 * (3 - 2 * progress))

    return np.asarray(size[subtype] * (ramp(stage) - ramp(np.zeros_like(stage))))


def draw_loadings(rng: np.random.Generator, axes: int, modality: Integers) -> Floats:
    """(features, axes). Each axis joins three features from each of two modalities, and axes may share features.

    A feature of modality -1 joins none.
    """
    loadings = np.zeros((len(modality), axes))
    for axis in range(axes):
        for joined in (axis, (axis + 1) % (modality.max() + 1)):
            members = rng.choice(np.flatnonzero(modality == joined), 3, replace=False)
            loadings[members, axis] = rng.uniform(0.5, 1, 3) * rng.choice([1, -1], p=[0.75, 0.25])
    return np.asarray(loadings / np.linalg.norm(loadings, axis=0))


def draw_activations(rng: np.random.Generator, axes: int, subtypes: int, stage: Floats, subtype: Integers) -> Floats:
    """(visits, axes). The axes open one after another, in an order that each subtype rotates."""
    onsets = np.linspace(0.2, 0.7, axes)
    onset = np.array([np.roll(onsets, shift) for shift in range(subtypes)])
    amplitude = rng.uniform(2, 3.5, onset.shape)
    return np.asarray(amplitude[subtype] * expit((stage[:, None] - onset[subtype]) / 0.07))
