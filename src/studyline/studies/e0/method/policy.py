"""What a robot or an environment calls."""

from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray

from studyline.errors import InputError, suggestion
from studyline.pictures import squared
from studyline.stored import load_json, save_json
from studyline.studies.e0.data.episodes import Layout
from studyline.studies.e0.method.frames import Seen
from studyline.studies.e0.method.network import ChunkNetwork
from studyline.studies.e0.settings import Sampling

_SAMPLING = "sampling.json"
INSTRUCTION, OFFSET = "task", "camera_offset"


class Glance(NamedTuple):
    """One observation, checked."""

    state: NDArray[np.float32]
    images: list[NDArray[np.uint8]]
    instruction: str
    offsets: NDArray[np.float32]

    @classmethod
    def of(cls, observation: Any, layout: Layout, instruction: str | None = None) -> Self:
        names = [*layout.state, *layout.cameras]
        if not isinstance(observation, Mapping):
            if len(names) > 1:
                raise InputError(f"Expected an observation with the keys {', '.join(names)}, and found a bare array.")
            observation = {names[0]: observation}
        if absent := [name for name in names if name not in observation]:
            raise InputError(f"The observation has no '{absent[0]}'. {suggestion(absent[0], map(str, observation))}")
        instruction = observation.get(INSTRUCTION, instruction)
        if not isinstance(instruction, str) and len(layout.instructions) > 1:
            raise InputError(f"The policy learnt several tasks. Give an instruction to `reset`, or as '{INSTRUCTION}'.")
        vectors = [_vector(observation[name], name, size) for name, size in layout.state.items()]
        offsets = np.broadcast_to(np.asarray(observation.get(OFFSET, 0), np.float32), (len(layout.cameras), 2))
        images = [_image(observation[name], name) for name in layout.cameras]
        return cls(np.concatenate([np.zeros(0, np.float32), *vectors]), images, instruction or "", offsets)


def _vector(given: Any, name: str, size: int) -> NDArray[np.float32]:
    vector = np.array(given, np.float32).ravel()
    if len(vector) != size or not np.isfinite(vector).all():
        raise InputError(f"The observation's '{name}': expected {size} finite numbers, and found {np.shape(given)}.")
    return vector


def _image(given: Any, name: str) -> NDArray[np.uint8]:
    image = np.asarray(given)
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3:
        raise InputError(
            f"The observation's '{name}': expected height × width × 3 bytes, and found {image.shape} of {image.dtype}."
        )
    return image


def batch_of(histories: Sequence[Sequence[Glance]], layout: Layout, history: int) -> Seen:
    """A history that is too short repeats its first state, as in training."""
    states = [[each[max(0, len(each) - back)].state for back in range(history, 0, -1)] for each in histories]
    newest = [each[-1] for each in histories]
    images = np.array([[squared(image, layout.side) for image in each.images] for each in newest], np.uint8)
    return Seen(
        torch.from_numpy(np.array(states)),
        torch.from_numpy(images).view(len(newest), len(layout.cameras), layout.side, layout.side, 3),
        [each.instruction for each in newest],
        torch.from_numpy(np.array([each.offsets for each in newest])),
    )


class Policy:
    """Call `reset` as an episode begins, and `act` in every step. A chunk is made when the last is used up."""

    def __init__(self, network: ChunkNetwork, sampling: Sampling) -> None:
        self._network, self._sampling = network, sampling
        self.reset()

    @classmethod
    def load(cls, folder: Path | str, device: str = "cpu") -> Self:
        """From a pipeline's `model` folder."""
        return cls(ChunkNetwork.load(Path(folder), device), load_sampling(Path(folder)))

    def reset(self, instruction: str | None = None, seed: int = 0) -> None:
        """Forget the last episode. The same seed and observations give the same actions."""
        self._instruction, self._generator = instruction, torch.Generator(self._network.device).manual_seed(seed)
        self._history: deque[Glance] = deque(maxlen=self._network.design.observation.history)
        self._planned: deque[NDArray[np.float32]] = deque()

    def act(self, observation: Any) -> NDArray[np.float32]:
        """The next action.

        Args:
            observation: The data set's features by name, with images as height × width × 3 bytes, or a bare array if
                there is only one. `task` may hold the instruction, and `camera_offset` the degrees of yaw and pitch by
                which the cameras have been turned.
        """
        network = self._network
        glance = Glance.of(observation, network.layout, self._instruction)
        if self._history and self._history[-1].instruction != glance.instruction:
            self._planned.clear()
        self._history.append(glance)
        if not self._planned:
            seen = batch_of([self._history], network.layout, network.design.observation.history)
            chunk = network.chunks(seen, self._sampling, self._generator)[0]
            self._planned.extend(chunk[: self._sampling.execute].numpy())
        return self._planned.popleft()


def save_policy(folder: Path, network: ChunkNetwork, sampling: Sampling) -> None:
    network.save(folder)
    save_json(folder / _SAMPLING, sampling)


def load_sampling(folder: Path) -> Sampling:
    if not (folder / _SAMPLING).is_file():
        raise InputError(f"{folder}: expected a pipeline's `model` folder, with {_SAMPLING}.")
    return load_json(folder / _SAMPLING, Sampling)
