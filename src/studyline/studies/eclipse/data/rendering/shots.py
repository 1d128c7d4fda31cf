"""The plan of a simulated data set: each pose, and the conditions under which it is photographed."""

from dataclasses import dataclass

import numpy as np

from studyline.sources.pose.poses import Pose
from studyline.sources.pose.settings import RELIT, SYNTHETIC
from studyline.studies.eclipse.data.rendering.flights import Airspace
from studyline.studies.eclipse.data.rendering.lighting import Lighting, named_lighting, random_lighting
from studyline.studies.eclipse.settings import (
    COMBINED,
    FACTORS,
    LIGHTINGS,
    NOMINAL,
    Appearance,
    LightingName,
    Rendering,
)

_HELD_OUT = 0.03
_TRAINING, _HELD_OUT_STREAM, _VALIDATION, _TEST = range(4)


@dataclass(frozen=True)
class Condition:
    folder: str
    domain: str
    lighting: str
    lamps: Lighting
    look: Appearance


@dataclass(frozen=True)
class Shot:
    pose: Pose
    split: str
    conditions: list[Condition]
    scenery: tuple[int, ...]
    """Seeds the background, which a trajectory's frames share."""
    earth_from: float
    """The Earth is behind it in the conditions whose `background` is above this."""
    trajectory: str | None = None
    frame: int | None = None


def plan(rendering: Rendering, airspace: Airspace, seed: int) -> list[Shot]:
    """Each pose or trajectory has random numbers of its own, so that more of one kind changes none of the others."""
    count = rendering.training_images
    shots = [
        shot
        for stream, trajectories in ((_TEST, rendering.trajectories), (_VALIDATION, rendering.validation_trajectories))
        for index in range(trajectories)
        for shot in _trajectory(rendering, airspace, (seed, stream, index), (index + 0.5) / trajectories)
    ]
    return shots + [
        _single(rendering, airspace, (seed, stream, index))
        for stream, images in ((_TRAINING, count), (_HELD_OUT_STREAM, int(np.ceil(_HELD_OUT * count))))
        for index in range(images)
    ]


def _single(rendering: Rendering, airspace: Airspace, key: tuple[int, int, int]) -> Shot:
    rng, look = np.random.default_rng(key), rendering.nominal
    pose, earth_from = airspace.anywhere(rng), rng.random()
    usual = Condition(SYNTHETIC, SYNTHETIC, rendering.lighting, named_lighting(rendering.lighting, rng), look)
    if key[1] == _HELD_OUT_STREAM:
        return Shot(pose, "validation", [usual], key, earth_from)
    return Shot(pose, "train", [usual, Condition(RELIT, RELIT, "random", random_lighting(rng), look)], key, earth_from)


def _trajectory(rendering: Rendering, airspace: Airspace, key: tuple[int, int, int], earth_from: float) -> list[Shot]:
    def under(folder: str, domain: str, lighting: LightingName, look: Appearance) -> Condition:
        return Condition(folder, domain, lighting, named_lighting(lighting, np.random.default_rng([*key, 1])), look)

    nominal, changed = rendering.nominal, rendering.changed
    split, conditions = "validation", [under(name, NOMINAL, name, nominal) for name in LIGHTINGS]
    if key[1] == _TEST:
        split = "test"
        conditions += [
            under(factor, factor, rendering.lighting, nominal.model_copy(update={factor: getattr(changed, factor)}))
            for factor in FACTORS
        ]
        conditions += [under(f"{COMBINED}_{name}", COMBINED, name, changed) for name in LIGHTINGS]
    poses, name = airspace.approach(rendering.frames, np.random.default_rng(key)), f"{split}{key[2] + 1:02}"
    return [Shot(pose, split, conditions, key, earth_from, name, frame) for frame, pose in enumerate(poses)]
