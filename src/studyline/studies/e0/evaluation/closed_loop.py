"""Episodes in an environment, many at once so that the policy plans in batches."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from studyline.errors import InputError
from studyline.pictures import squared
from studyline.progress import Say, silent
from studyline.studies.e0.data.environments import make, renamed, rendered, succeeded, told
from studyline.studies.e0.data.episodes import Layout
from studyline.studies.e0.method.nearest import Nearest
from studyline.studies.e0.method.network import ChunkNetwork
from studyline.studies.e0.method.policy import Glance, batch_of
from studyline.studies.e0.method.viewpoint import turned_view
from studyline.studies.e0.settings import Environment, Sampling, Task

TEST_SEEDS, VALIDATION_SEEDS = 100_000, 200_000
_FILM_SIDE = 160
Planner = ChunkNetwork | Nearest


@dataclass(frozen=True)
class Conditions:
    sampling: Sampling
    shuffled: bool = False
    """Each episode is told another task's instruction."""
    turned: float = 0
    """The degrees by which the cameras are off, in a direction that the episode's seed fixes."""
    turn_known: bool = True


@dataclass
class Rollout:
    seed: int
    task: int
    rewards: list[float] = field(default_factory=list)
    success: bool | None = None
    frames: list[NDArray[np.uint8]] = field(default_factory=list)

    @property
    def scores(self) -> dict[str, float | None]:
        success = None if self.success is None else float(self.success)
        return {"best_reward": max(self.rewards), "success": success, "return": sum(self.rewards)}


class _Running:
    def __init__(
        self, world: Any, rollout: Rollout, planner: Planner, environment: Environment, text: str, filmed: bool
    ) -> None:
        self.world, self.rollout, self.layout, self.environment = world, rollout, planner.layout, environment
        self.instruction, self.filmed, self.ended = text, filmed, False
        self.history: deque[Glance] = deque(maxlen=planner.design.observation.history)
        self._see(world.reset(seed=rollout.seed)[0])
        self._film()

    def carry_out(self, actions: NDArray[np.float32]) -> None:
        space = self.world.action_space
        for action in actions:
            within = np.clip(action.reshape(space.shape), space.low, space.high)
            observation, reward, ended, cut_off, info = self.world.step(within.astype(space.dtype))
            self.rollout.rewards.append(float(reward))
            if not self.rollout.success and (said := succeeded(info)) is not None:
                self.rollout.success = said
            self._see(observation)
            if ended or cut_off:
                self.ended = True
                break
        self._film()

    def _film(self) -> None:
        if self.filmed:
            self.rollout.frames.append(squared(rendered(self.world), _FILM_SIDE))

    def _see(self, observation: Any) -> None:
        glance = Glance.of(renamed(observation, self.environment.observation), self.layout, self.instruction)
        self.history.append(glance._replace(instruction=self.instruction))


def roll_out(
    planner: Planner, environment: Environment, conditions: Conditions, seeds: range, seed: int, filmed: int = 0
) -> Iterator[Rollout]:
    """One episode for each of the `seeds`, with frames of the first few. `seed` is that of the policy's noise."""
    generator, tasks = torch.Generator(planner.device).manual_seed(seed), environment.tasks
    for first in range(0, len(seeds), environment.together):
        with ExitStack() as open_worlds:
            running = []
            for number in range(first, min(first + environment.together, len(seeds))):
                rollout = Rollout(seeds[number], number % len(tasks))
                film = environment.film and number < filmed
                world = open_worlds.enter_context(make(environment, tasks[rollout.task], filmed=film))
                text = _instruction(tasks, rollout, planner.layout, conditions.shuffled)
                running.append(_Running(world, rollout, planner, environment, text, film))
            while going := [each for each in running if not each.ended]:
                for each, chunk in zip(going, _plan(planner, going, conditions, generator), strict=True):
                    each.carry_out(chunk)
        if environment.score == "success" and all(each.rollout.success is None for each in running):
            raise InputError("environment.score: its `info` has no `is_success` or `success`. Choose another.")
        yield from (each.rollout for each in running)


def _instruction(tasks: Sequence[Task], rollout: Rollout, layout: Layout, shuffled: bool) -> str:
    own = told(tasks[rollout.task], layout)
    others = sorted({told(task, layout) for task in tasks} - {own})
    return others[np.random.default_rng(rollout.seed).integers(len(others))] if shuffled else own


def _plan(
    planner: Planner, going: Sequence[_Running], conditions: Conditions, generator: torch.Generator
) -> NDArray[np.float32]:
    seen = batch_of([each.history for each in going], planner.layout, planner.design.observation.history)
    if conditions.turned:
        angles = torch.tensor([np.random.default_rng(each.rollout.seed).uniform(0, 2 * np.pi) for each in going])
        offsets = (conditions.turned * torch.stack([angles.cos(), angles.sin()], 1))[:, None].expand_as(seen.offsets)
        known = offsets if conditions.turn_known else seen.offsets
        seen = replace(seen, images=turned_view(seen.images, offsets), offsets=known)
    return planner.chunks(seen, conditions.sampling, generator)[:, : conditions.sampling.execute].numpy()


def refuse_mismatch(environment: Environment, layout: Layout, warn: Say = silent) -> None:
    """Before any training: each task can be made, shows what the data set has, and takes its actions. None is sent."""
    for number, task in enumerate(environment.tasks, 1):
        with make(environment, task) as world:
            observation = renamed(world.reset(seed=0)[0], environment.observation)
            try:
                Glance.of(observation, layout, told(task, layout))
            except InputError as error:
                raise InputError(f"environment: {error} Check its `options`, and `observation`.") from None
            if (size := int(np.prod(world.action_space.shape or ()))) != layout.action:
                raise InputError(f"environment: it takes {size} actions, and the data set has {layout.action}.")
        if len(layout.instructions) > 1 and task.instruction not in layout.instructions:
            warn(f"The instruction of the environment's task {number} is none of the data set's.")
    if environment.film:
        with make(environment, environment.tasks[0], filmed=True) as world:
            world.reset(seed=0)
            rendered(world)
