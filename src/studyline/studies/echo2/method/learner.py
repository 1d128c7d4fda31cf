"""The learner: GRPO on Lightning, one step to an epoch, so that a checkpoint may follow any."""

import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import lightning
import torch
from pydantic import TypeAdapter
from torch import Tensor

from studyline.errors import InputError
from studyline.kept import NOTHING_KEPT, Kept
from studyline.learning.fit import fit, repeatable
from studyline.learning.language.tuning import trainable
from studyline.learning.language.weights import Weights
from studyline.learning.resuming import files_once
from studyline.settings import Compute
from studyline.studies.echo2.data.prompts import Prompt
from studyline.studies.echo2.method import grpo
from studyline.studies.echo2.method.coordinator import Order
from studyline.studies.echo2.method.policy import Policy
from studyline.studies.echo2.method.record import Record, Update
from studyline.studies.echo2.method.rollouts import Group, Recipe, job_at
from studyline.studies.echo2.method.runs import Run, milestones
from studyline.studies.echo2.method.supplies import Supply
from studyline.studies.echo2.settings import Training

_LARGEST_GRADIENT = 1.0
_RECORD = TypeAdapter(Record)


@dataclass(frozen=True)
class Course:
    """All that ECHO-2 and its control share."""

    recipe: Recipe
    prompts: list[Prompt]
    training: Training
    seed: int
    compute: Compute

    def train(self, supply: Supply, kept: Kept = NOTHING_KEPT, label: str = "training") -> Run:
        with repeatable(self.seed, self.compute):
            learner = Learner(self.recipe.policy(self.compute), self, supply)
        try:
            fit(learner, [0], self.training.steps, self.seed, self.compute, kept, label)
            return learner.run()
        finally:
            supply.stop()

    def store(self, folder: Path, supply: Supply, kept: Kept) -> None:
        """Each run in a folder of its number."""
        for number in range(self.training.runs):
            course, own = replace(self, seed=self.seed + number), kept.under(str(number))
            train = partial(course.train, supply, own, f"run {number + 1} of {self.training.runs}")
            files_once(own, folder / str(number), lambda place, train=train: train().save(place))  # type: ignore[misc]


class Learner(lightning.LightningModule):
    def __init__(self, policy: Policy, course: Course, supply: Supply) -> None:
        super().__init__()
        self.policy, self.course, self.supply = policy, course, supply
        self.automatic_optimization = self.strict_loading = False
        sampling = policy.sampling
        self.snapshots = {0: policy.snapshot()}
        """The milestones, and the published versions that rollouts may still come from."""
        self.record = Record(
            course.training.prompts * sampling.group, sampling.job, supply.staleness, len(self.snapshots[0])
        )
        self._is_supplied = False

    def configure_optimizers(self) -> torch.optim.Optimizer:
        weights = [each for each in self.parameters() if each.requires_grad]
        return torch.optim.AdamW(weights, self.course.training.learning_rate, weight_decay=0, fused=True)

    def on_train_start(self) -> None:
        course, updates = self.course, self.record.updates
        jobs = partial(job_at, prompts=course.prompts, per_job=course.recipe.sampling.prompts_per_job, seed=course.seed)
        order = Order(course.recipe, Weights(course.recipe.pretrained).version, jobs, course.training)
        self.supply.start(order, self.policy, self.record, self._now)
        self._origin, self._is_supplied = time.monotonic() - (updates[-1].ended if updates else 0), True
        self.supply.publish({each: own for each, own in self.snapshots.items() if self._is_published(each)})

    def training_step(self, _: int) -> Tensor:
        updates, asked = self.record.updates, self._now()
        if updates:
            updates[-1].ended = asked  # publishing and checkpoints are the learner's work too
        groups = self.supply.take()
        update = Update(asked, started := self._now(), started, [len(updates) - each.version for each in groups])
        self._count_failures(groups, update)
        loss = self._learn(groups, update)
        update.ended = self._now()
        updates.append(update)
        self._keep_version(len(updates))
        return loss

    def run(self) -> Run:
        record = self.supply.written() if self._is_supplied else self.record
        return Run(record, {step: self.snapshots[step] for step in milestones(self.course.training)})

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["state_dict"] = trainable(self)
        checkpoint["record"] = _RECORD.dump_json(self.supply.written()).decode()
        checkpoint["snapshots"] = {
            version: torch.frombuffer(bytearray(own), dtype=torch.uint8) for version, own in self.snapshots.items()
        }

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.record = _RECORD.validate_json(checkpoint["record"])
        self.snapshots = {version: own.cpu().numpy().tobytes() for version, own in checkpoint["snapshots"].items()}

    def _learn(self, groups: list[Group], update: Update) -> Tensor:
        """The loss is the mean over all the batch's tokens, however many passes they take."""
        plan = self.course.training
        gains = grpo.advantages(torch.tensor([group.rewards for group in groups])).flatten().tolist()
        rollouts = [
            (group.prompt, *own)
            for group in groups
            for own in zip(group.completions, group.log_probabilities, strict=True)
        ]
        tokens, sums = sum(len(completion) for _, completion, _ in rollouts), torch.zeros(3, device=self.device)
        for start in range(0, len(rollouts), plan.rollouts_per_pass):
            part = slice(start, start + plan.rollouts_per_pass)
            prompts, completions, stored = zip(*rollouts[part], strict=True)
            generating = sums.new_tensor([score for own in stored for score in own])
            advantages = sums.new_tensor([gain for gain, own in zip(gains[part], stored, strict=True) for _ in own])
            current = self.policy.log_probabilities(prompts, completions)
            ratios = (current - generating).exp()
            losses = grpo.clipped_loss(ratios, advantages, plan.clip)
            if plan.kl:
                losses = losses + plan.kl * grpo.divergence(current, self._pretrained(prompts, completions))
            self.manual_backward(losses.sum() / tokens)
            clipped = grpo.is_clipped(ratios, advantages, plan.clip)
            sums += torch.stack([losses, (ratios - 1).abs(), clipped]).detach().sum(1) / tokens
        optimiser: Any = self.optimizers()
        self.clip_gradients(optimiser, _LARGEST_GRADIENT, "norm")
        optimiser.step()
        optimiser.zero_grad()
        update.loss, update.deviation, update.clipped = sums.tolist()
        update.informative = fmean(len(set(group.rewards)) > 1 for group in groups)
        scored = [reward for group in groups if not group.failure for reward in group.rewards]
        update.reward = fmean(scored) if scored else None
        return sums[0]

    @torch.no_grad()
    def _pretrained(self, prompts: Any, completions: Any) -> Tensor:
        with self.policy.lora.disable_adapter():
            return self.policy.log_probabilities(prompts, completions)

    def _count_failures(self, groups: list[Group], update: Update) -> None:
        failures = [group.failure for group in groups if group.failure]
        update.failures = len(failures)
        if (
            failures
            and sum(each.failures for each in [*self.record.updates, update])
            > self.course.recipe.scorer.tolerated_failures
        ):
            raise InputError(f"{failures[0]} To train on despite some failures, raise reward.tolerated_failures.")

    def _keep_version(self, version: int) -> None:
        scored = milestones(self.course.training)
        self.snapshots = {
            each: own for each, own in self.snapshots.items() if each in scored or self._is_published(each)
        }
        if version in scored or self._is_published(version):
            self.snapshots[version] = self.policy.snapshot()
        if self._is_published(version) and version < self.course.training.steps:
            self.supply.publish({version: self.snapshots[version]})

    def _is_published(self, version: int) -> bool:
        """And still fresh enough to draw rollouts."""
        staleness, step = self.supply.staleness, len(self.record.updates)
        return version % staleness.period == 0 and version >= step - staleness.bound

    def _now(self) -> float:
        return time.monotonic() - self._origin
