"""PushT's demonstrations (Chi and others, 2023) as one .npz file of `state`, `action` and `episode_ends`."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from studyline.errors import InputError, suggestion
from studyline.pictures import squared
from studyline.sources.lerobot import Episode
from studyline.studies.e0.settings import WORLDS

_COLUMNS = {"state": slice(5), "agent_pos": slice(2)}
CAMERA = "pixels"
_ARENA, _MOST_BYTES = 512, 2_000_000_000


class PushT:
    """Its features have the names of gym-pusht's observations."""

    def __init__(self, file: Path) -> None:
        try:
            with np.load(file) as arrays:
                wanted = ("state", "action", "episode_ends")
                if sum(arrays.zip.getinfo(f"{name}.npy").file_size for name in wanted) > _MOST_BYTES:
                    raise InputError(f"{file.name}: more than {_MOST_BYTES // 10**9} GB of steps. Save fewer.")
                self._states, self._actions = (arrays[name].astype(np.float32) for name in wanted[:2])
                self._ends = np.r_[0, arrays["episode_ends"].astype(int)]
        except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile, zlib.error):
            raise InputError(
                f"{file.name}: expected PushT's .npz file, with the arrays state, action and episode_ends, or the "
                "folder of a LeRobot data set."
            ) from None
        self.name, frames = file.name, int(self._ends[-1])
        if (self._states.shape, self._actions.shape) != ((frames, 5), (frames, 2)) or any(np.diff(self._ends) <= 0):
            raise InputError(
                f"{file.name}: expected five columns of state, two of action, and episode_ends that rise to their rows."
            )

    def lengths(self, cameras: Sequence[str]) -> dict[str, int]:
        return {str(number): length for number, length in enumerate(np.diff(self._ends).tolist())}

    def episodes(self, vectors: Sequence[str], cameras: Sequence[str], side: int) -> Iterator[Episode]:
        for names, known in ((vectors, [*_COLUMNS, "action"]), (cameras, [CAMERA])):
            if unknown := [name for name in names if name not in known]:
                raise InputError(f"{self.name}: there is no '{unknown[0]}'. {suggestion(unknown[0], known)}")
        world = gymnasium.make(WORLDS["pusht"]["id"], obs_type=CAMERA).unwrapped if cameras else None
        for number, steps in enumerate(map(slice, self._ends[:-1], self._ends[1:])):
            states = self._states[steps]
            found = {name: states[:, columns] for name, columns in _COLUMNS.items()} | {"action": self._actions[steps]}
            images = {CAMERA: np.stack([squared(placed(world, each), side) for each in states])} if world else {}
            yield Episode(str(number), {name: found[name] for name in vectors}, images, [""] * len(states))


def placed(world: Any, state: NDArray[np.float32]) -> Any:
    """The observation in a state. `reset_to_state` would misplace the block, by turning it after moving it."""
    world.reset()
    world.agent.position, world.block.angle = state[:2].tolist(), float(state[4])
    world.block.position = state[2:4].tolist()
    for body in (world.agent, world.block):
        world.space.reindex_shapes_for_body(body)
    return world.get_obs()


def mirrored(episode: Episode) -> Episode:
    """The goal's axis is a diagonal of the arena, so a reflection in it is as good a demonstration."""

    def reflected(values: NDArray[np.float32]) -> NDArray[np.float32]:
        points = [_ARENA - values[:, [first + 1, first]] for first in range(0, values.shape[1] - 1, 2)]
        return np.hstack([*points, (np.pi / 2 - values[:, 4:]) % (2 * np.pi)])

    return replace(
        episode,
        vectors={name: reflected(values) for name, values in episode.vectors.items()},
        images={name: frames[:, ::-1, ::-1].swapaxes(1, 2) for name, frames in episode.images.items()},
    )
