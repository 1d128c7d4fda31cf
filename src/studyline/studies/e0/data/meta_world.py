"""One of Meta-World's tasks (Yu and others, 2019), with its goal hidden so that only the instruction tells it."""

import warnings
from typing import Any, ClassVar

import gymnasium
import numpy as np
from metaworld.env_dict import ALL_V3_ENVIRONMENTS_GOAL_OBSERVABLE
from metaworld.policies import ENV_POLICY_MAP
from numpy.typing import NDArray

_PRESENT = 18  # the hand and two objects. The step before and the goal follow


class MetaWorld(gymnasium.Env[NDArray[np.float64], NDArray[np.float32]]):
    """Unlike Meta-World's own environments, it places its objects by the seed of `reset`, and ends on success."""

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 80}  # type: ignore[misc]

    def __init__(self, task: str, render_mode: str | None = None) -> None:
        script: Any = ENV_POLICY_MAP[task]
        world: Any = ALL_V3_ENVIRONMENTS_GOAL_OBSERVABLE[f"{task}-goal-observable"]
        self.render_mode, self._script, self._world = render_mode, script(), world(seed=0, render_mode=render_mode)
        self._world._freeze_rand_vec, self._world.seeded_rand_vec = False, True
        self.action_space = self._world.action_space
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (_PRESENT,), np.float64)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[NDArray[np.float64], dict[str, Any]]:
        super().reset(seed=seed)
        self._world.seed(int(self.np_random.integers(2**31)))
        self._whole, info = self._world.reset()
        return self._whole[:_PRESENT].copy(), info

    def step(self, action: NDArray[np.float32]) -> tuple[NDArray[np.float64], float, bool, bool, dict[str, Any]]:
        self._whole, reward, _, truncated, info = self._world.step(action)
        return self._whole[:_PRESENT].copy(), float(reward), bool(info["success"]), truncated, info

    def render(self) -> Any:
        return self._world.render()

    def close(self) -> None:
        self._world.close()

    def expert(self) -> NDArray[np.float64]:
        with warnings.catch_warnings(action="ignore"):  # that its actions will be clipped
            return np.asarray(np.clip(self._script.get_action(self._whole.copy()), -1, 1))
