"""Any Gymnasium environment, with its observations under the data set's names."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from studyline.errors import InputError, suggestion
from studyline.studies.e0.data.episodes import Layout
from studyline.studies.e0.data.errands import Errands
from studyline.studies.e0.settings import WORLDS, Environment, Task

_FILM_OFF = " to render. Set `film` to false, or mend it"


def make(environment: Environment, task: Task, *, filmed: bool = False) -> gymnasium.Env[Any, Any]:
    options = environment.options | task.options | ({"render_mode": "rgb_array"} if filmed else {})
    try:
        world = gymnasium.make(_found(environment.id), environment.steps, disable_env_checker=True, **options)
    except (gymnasium.error.Error, ImportError, TypeError, ValueError, KeyError) as error:
        raise InputError(
            f"environment: {environment.id} cannot be made{_FILM_OFF * filmed}. {' '.join(str(error).split())[:400]}"
        ) from None
    if not isinstance(world.action_space, gymnasium.spaces.Box):
        raise InputError(f"environment: expected continuous actions, and {environment.id} has {world.action_space}.")
    return world


def rendered(world: gymnasium.Env[Any, Any]) -> NDArray[np.uint8]:
    try:
        frame: Any = world.render()
    except Exception as error:  # noqa: BLE001 - each graphics library has its own
        frame = error
    if not isinstance(frame, np.ndarray) or frame.dtype != np.uint8 or frame.shape[2:] != (3,):
        cause = f" {frame!r:.200}" if isinstance(frame, Exception) else ""
        raise InputError(f"environment: it renders no height × width × 3 bytes. Set `film` to false.{cause}")
    return np.ascontiguousarray(frame)


def _found(name: str) -> EnvSpec | str:
    if name == WORLDS["metaworld"]["id"]:
        from studyline.studies.e0.data.meta_world import MetaWorld  # MuJoCo is slow to load

        return EnvSpec(name, partial(MetaWorld))
    return EnvSpec(name, partial(Errands)) if name == WORLDS["errands"]["id"] else name


def renamed(observation: Any, keys: Mapping[str, str]) -> Any:
    """With each feature of `environment.observation` under its own name too."""
    if not isinstance(observation, Mapping):
        return observation
    found = dict(observation)
    for feature, key in keys.items():
        inner: Any = observation
        for name in [key] if key in observation else key.split("/"):
            if name not in (known := list(inner) if isinstance(inner, Mapping) else []):
                raise InputError(f"environment.observation: it has no '{name}'. {suggestion(name, known)}")
            inner = inner[name]
        found[feature] = inner
    return found


def told(task: Task, layout: Layout) -> str:
    if task.instruction or len(layout.instructions) == 1:
        return task.instruction or layout.instructions[0]
    raise InputError("environment.tasks: the data set has several instructions. Give each task one.")


def succeeded(info: Mapping[str, Any]) -> bool | None:
    """None if the environment does not say."""
    said = info.get("is_success", info.get("success"))
    return None if said is None else bool(np.all(said))
