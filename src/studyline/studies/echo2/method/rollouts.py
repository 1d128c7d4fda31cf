"""From a job's number to scored groups. Its prompts and random draws follow from that number and the seed alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from studyline.learning.language.settings import Pretrained
from studyline.settings import Compute
from studyline.studies.echo2.data.prompts import Prompt
from studyline.studies.echo2.method.rewards import RewardError, Scorer
from studyline.studies.echo2.settings import Adapter, Reward, Sampling

if TYPE_CHECKING:  # a worker that only relays never imports torch
    from studyline.studies.echo2.method.policy import Policy


@dataclass(frozen=True)
class Recipe:
    """All that a machine needs to draw rollouts."""

    pretrained: Pretrained
    adapter: Adapter
    sampling: Sampling
    scorer: Scorer

    @classmethod
    def of(cls, reward: Reward, restricted: bool, pretrained: Pretrained, adapter: Adapter, sampling: Sampling) -> Self:
        return cls(pretrained, adapter, sampling, Scorer.of(reward, restricted))

    def policy(self, compute: Compute) -> "Policy":
        from studyline.studies.echo2.method.policy import Policy

        return Policy.load(self.pretrained, self.adapter, self.sampling, compute)


@dataclass(frozen=True)
class Job:
    prompts: list[Prompt]
    seed: int


@dataclass(frozen=True)
class Group:
    """The completions of one prompt by one version of the policy. They are used or dropped together."""

    version: int
    prompt: list[int]
    completions: list[list[int]]
    log_probabilities: list[list[float]]
    rewards: list[float]
    failure: str | None = None
    """Why the reward function gave nothing. The rewards are then all 0."""

    def is_whole(self, size: int) -> bool:
        lengths = list(map(len, self.completions))
        return len(lengths) == len(self.rewards) == size and lengths == list(map(len, self.log_probabilities))


def job_at(number: int, prompts: Sequence[Prompt], per_job: int, seed: int) -> Job:
    """Jobs go through the prompts in shuffled passes."""
    places = (divmod(at, len(prompts)) for at in range(number * per_job, (number + 1) * per_job))
    chosen = [prompts[_order(len(prompts), seed, passes)[place]] for passes, place in places]
    return Job(chosen, int(np.random.default_rng([seed, 1, number]).integers(2**31)))


@lru_cache(maxsize=4)
def _order(count: int, seed: int, passes: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, 0, passes]).permutation(count)


def roll_out(policy: "Policy", version: int, jobs: Sequence[Job], scorer: Scorer) -> list[Group]:
    """In one batch."""
    size, prompts = policy.sampling.group, [prompt for job in jobs for prompt in job.prompts]
    drawn = policy.sample([prompt.tokens for prompt in prompts for _ in range(size)], *(job.seed for job in jobs))
    groups = []
    for place, prompt in enumerate(prompts):
        own = drawn[place * size : (place + 1) * size]
        try:
            rewards, failure = scorer(prompt, [each.text for each in own]), None
        except RewardError as error:
            rewards, failure = [0.0] * size, str(error)
        tokens, scores = [each.tokens for each in own], [each.log_probabilities for each in own]
        groups.append(Group(version, prompt.tokens, tokens, scores, rewards, failure))
    return groups
