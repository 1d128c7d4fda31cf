"""The controls' networks, and the ways in which each network is run."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from studyline.errors import counted
from studyline.kept import Kept
from studyline.learning.workers import share
from studyline.settings import Compute
from studyline.stored import save_json
from studyline.studies.e0.data.episodes import Episodes, Layout
from studyline.studies.e0.evaluation.closed_loop import Conditions
from studyline.studies.e0.method.network import Design
from studyline.studies.e0.method.training import train
from studyline.studies.e0.settings import Comparison, Controls, Environment, Head, Sampling, Training

POLICY, NEAREST, FIXED_VIEW = "policy", "nearest", "fixed_view"
LOSSES = "losses.json"
HEADS = {
    "e0": "E0",
    "regression": "Regression",
    "continuous": "Continuous diffusion",
    "masked": "Masked diffusion",
    "classification": "One-shot classification",
    "released": "The released hybrid",
}
_WITH_BINS, _WITH_STEPS = {*HEADS} - {"regression", "continuous"}, {*HEADS} - {"regression", "classification"}


@dataclass(frozen=True)
class Arm:
    label: str
    group: str
    network: str
    conditions: Conditions


def train_controls(
    folder: Path,
    episodes: Path,
    design: Design,
    training: Training,
    controls: Controls,
    seed: int,
    compute: Compute,
    kept: Kept,
) -> None:
    """A folder for each. One that would repeat the policy is left out."""
    head = design.head
    changes: dict[str, dict[str, object]] = {kind: {"kind": kind} for kind in controls.heads}
    changes |= {f"bins_{bins}": {"bins": bins} for bins in controls.bins if head.kind in _WITH_BINS}
    changes |= {f"alpha_{alpha:g}": {"alpha": alpha} for alpha in controls.alphas if head.kind == "e0"}
    recipes = {name: (replace(design, head=head.model_copy(update=each)), training) for name, each in changes.items()}
    if controls.fixed_view and Episodes.load(episodes).layout.cameras:
        recipes[FIXED_VIEW] = design, training.model_copy(update={"viewpoint": 0})
    recipes = {name: recipe for name, recipe in recipes.items() if recipe != (design, training)}
    tasks = [
        partial(train_into, folder / name, episodes, *recipe, seed, compute.per_core, kept.under(name), name)
        for name, recipe in recipes.items()
    ]
    list(share(tasks, compute.per_core))
    save_json(folder / "names.json", list(recipes), list[str])


def train_into(
    folder: Path,
    episodes: Path,
    design: Design,
    training: Training,
    seed: int,
    compute: Compute,
    kept: Kept,
    label: str,
) -> list[float]:
    network, losses = train(Episodes.load(episodes), design, training, seed, compute, kept, label)
    folder.mkdir(exist_ok=True)
    network.save(folder)
    save_json(folder / LOSSES, losses, list[float])
    return losses


def arms_of(
    trained: Collection[str],
    head: Head,
    layout: Layout,
    sampling: Sampling,
    environment: Environment | None,
    comparison: Comparison,
) -> dict[str, Arm]:
    """The policy comes first."""
    usual = Conditions(sampling)
    arms = {POLICY: Arm(HEADS[head.kind], "policy", POLICY, usual)}
    arms |= {kind: Arm(HEADS[kind], "baseline", kind, usual) for kind in trained if kind in HEADS}
    arms[NEAREST] = Arm("Nearest neighbour", "baseline", NEAREST, usual)

    def resampled(label: str, **change: object) -> Arm:
        return Arm(label, "ablation", POLICY, Conditions(sampling.model_copy(update=change)))

    for steps in comparison.steps:
        if head.kind in _WITH_STEPS and steps != sampling.steps:
            arms[f"steps_{steps}"] = resampled(counted(steps, "step"), steps=steps)
    if head.kind == "e0":
        other = "ancestral" if sampling.sampler == "paper" else "paper"
        arms[other] = resampled(
            {"paper": "The paper's sampler", "ancestral": "The ancestral sampler"}[other], sampler=other
        )
    for name in trained:
        kind, _, value = name.partition("_")
        if label := {"bins": f"{value} bins", "alpha": f"α = {value}"}.get(kind):
            arms[name] = Arm(label, "ablation", name, usual)
    if FIXED_VIEW in trained:
        arms[FIXED_VIEW] = Arm("No viewpoint augmentation", "ablation", FIXED_VIEW, usual)
    if environment is None:
        return arms
    if len(layout.instructions) > 1 and len({task.instruction for task in environment.tasks}) > 1:
        arms["shuffled"] = Arm("Shuffled instructions", "changed", POLICY, replace(usual, shuffled=True))
    if FIXED_VIEW in trained:
        told = replace(usual, turned=comparison.turned)
        untold = replace(told, turn_known=False)
        arms["turned"] = Arm("Camera turned", "changed", POLICY, told)
        arms["turned_untold"] = Arm("Camera turned, and not told", "changed", POLICY, untold)
        arms["turned_fixed_view"] = Arm("Camera turned, no augmentation", "changed", FIXED_VIEW, untold)
    return arms
