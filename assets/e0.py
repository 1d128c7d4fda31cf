"""E0's assets: episodes → connection → weights → model, beside its controls → scores → evaluation → report.

Each step imports what it needs.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from studyline.evidence.provenance import Provenance
from studyline.orchestration.study import Context, Extra, Study, asset, asset_check
from studyline.sections import Intervals
from studyline.studies.e0.settings import (
    Actions,
    Comparison,
    Controls,
    Demonstrations,
    E0Settings,
    Environment,
    Head,
    Network,
    Observation,
    Sampling,
    Split,
    Training,
)

if TYPE_CHECKING:
    import polars as pl

    from studyline.evidence.rules import Suite


@asset(role="data")
def episodes(context: Context, demonstrations: Demonstrations, split: Split) -> None:
    """States, images, instructions and actions, in episodes for training, validation and the test."""
    from studyline.studies.e0.data.reading import store_demonstrations

    store_demonstrations(context.folder, demonstrations, split, context.warnings.append)


@asset_check(asset=episodes)
def can_be_imitated(episodes: Path) -> "Suite":
    """The numbers are finite, no episode is there twice, and the actions vary."""
    from studyline.studies.e0.data.episodes import Episodes, suite

    return suite(Episodes.load(episodes))


@asset(role="data")
def connection(context: Context, episodes: Path, environment: Environment | None) -> None:
    """Training waits until the environment is known to fit the data. Another that fits retrains nothing."""
    from studyline.stored import save_json
    from studyline.studies.e0.data.episodes import Episodes
    from studyline.studies.e0.evaluation.closed_loop import refuse_mismatch

    layout = Episodes.load(episodes).layout
    if environment:
        refuse_mismatch(environment, layout, context.warnings.append)
    save_json(context.folder / "layout.json", layout)


@asset(role="data")
def weights(
    context: Context,
    episodes: Path,
    connection: Path,
    observation: Observation,
    actions: Actions,
    head: Head,
    network: Network,
    training: Training,
    seed: int,
) -> None:
    """The policy's network."""
    from studyline.stored import load_json
    from studyline.studies.e0.data.episodes import Layout
    from studyline.studies.e0.evaluation.arms import train_into
    from studyline.studies.e0.method.network import Design

    layout, design = load_json(connection / "layout.json", Layout), Design(observation, actions, head, network)
    if network.vision and not layout.cameras:
        context.warnings.append("network.vision is not used, since there are no cameras.")
    if network.text and len(layout.instructions) < 2:
        context.warnings.append("network.text is not used, since there is only one instruction.")
    where = context.compute, context.kept, "policy"
    context.curves["policy"] = train_into(context.folder, episodes, design, training, seed, *where)


@asset(role="model")
def model(
    context: Context,
    episodes: Path,
    weights: Path,
    sampling: Sampling,
    environment: Environment | None,
) -> None:
    """The policy: its network and how it is sampled."""
    from studyline.learning.fit import repeatable
    from studyline.studies.e0.data.episodes import Episodes
    from studyline.studies.e0.evaluation.scoring import validate
    from studyline.studies.e0.method.network import ChunkNetwork
    from studyline.studies.e0.method.policy import save_policy

    with repeatable(0, context.compute):
        trained = ChunkNetwork.load(weights, context.compute.device)
        save_policy(context.folder, trained, sampling)
        validate(trained, Episodes.load(episodes), sampling, environment).save(context.folder)


@asset(role="data")
def rivals(context: Context, episodes: Path, weights: Path, training: Training, controls: Controls, seed: int) -> None:
    """The networks of the baselines and the ablations."""
    from studyline.studies.e0.evaluation.arms import train_controls
    from studyline.studies.e0.method.network import ChunkNetwork

    design = ChunkNetwork.load(weights).design
    train_controls(context.folder, episodes, design, training, controls, seed, context.compute, context.kept)


@asset(role="data")
def scores(
    context: Context,
    episodes: Path,
    model: Path,
    rivals: Path,
    environment: Environment | None,
    comparison: Comparison,
    seed: int,
) -> None:
    """Every arm's episodes on the same seeds, its errors on held-out demonstrations, and its time."""
    from studyline.studies.e0.evaluation.scoring import Contest

    contest = Contest(episodes, model, rivals, environment, comparison, seed, context.compute)
    contest.score(context.kept).save(context.folder)


@asset(role="evaluation")
def evaluation(
    context: Context,
    scores: Path,
    demonstrations: Demonstrations,
    environment: Environment | None,
    evaluation: Intervals,
    seed: int,
) -> None:
    """The scores with their intervals, and the claims."""
    from studyline.studies.e0.data.reading import described
    from studyline.studies.e0.evaluation.results import evaluate
    from studyline.studies.e0.evaluation.scoring import Scores

    evaluate(Scores.load(scores), environment, described(demonstrations), evaluation.resamples, seed).save(
        context.folder
    )


@asset(role="report")
def report(
    context: Context,
    episodes: Path,
    weights: Path,
    scores: Path,
    evaluation: Path,
    settings: E0Settings,
    provenance: Provenance,
) -> None:
    """One HTML page, with its figures and tables beside it for a paper."""
    from studyline.evidence.results import Results
    from studyline.stored import load_json
    from studyline.studies.e0.data.episodes import Episodes
    from studyline.studies.e0.evaluation.arms import LOSSES
    from studyline.studies.e0.evaluation.scoring import Scores
    from studyline.studies.e0.report.page import write

    found = Episodes.load(episodes), Scores.load(scores), load_json(weights / LOSSES, list[float])
    write(context.folder, *found, Results.load(evaluation), settings, provenance)


def draft(data: Path, written_as: str, options: dict[str, object]) -> str:
    from studyline.studies.e0.tools.draft import draft_pipeline

    return draft_pipeline(data, written_as, options)


def predict(model: Path, data: Any, settings: E0Settings | None) -> "pl.DataFrame":
    from studyline.settings import Compute
    from studyline.studies.e0.tools.replaying import replay

    return replay(model, data, settings.compute if settings else Compute())


STUDY = Study(
    summary="A robot policy by Tweedie discrete diffusion over quantised actions, from states, images and instructions",
    settings=E0Settings,
    assets=[episodes, connection, weights, model, rivals, scores, evaluation, report],
    checks=[can_be_imitated],
    draft=draft,
    predict=predict,
    headline=["policy.best_reward", "policy.success", "policy.action_error"],
    extra=Extra("robots", ["av", "gymnasium"]),
)
