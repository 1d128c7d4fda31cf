"""ECHO-2's assets: prompts → runs → curves → the model and scores → evaluation → report.

The control, the trials, the timed broadcasts and the simulations exist only if the pipeline asks for them. Each step
imports what it needs.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from studyline.evidence.provenance import Provenance
from studyline.learning.language.settings import Pretrained
from studyline.orchestration.study import Context, Extra, Folders, Study, asset, asset_check
from studyline.studies.echo2.settings import (
    Adapter,
    BroadcastTrial,
    Echo2Settings,
    Evaluation,
    Links,
    Pool,
    PromptFormat,
    Prompts,
    Reward,
    Sampling,
    Scenario,
    Scoring,
    Split,
    Staleness,
    Training,
    Trials,
    Wording,
    WorkerKind,
)

if TYPE_CHECKING:
    import polars as pl
    import typer

    from studyline.evidence.rules import Suite
    from studyline.studies.echo2.evaluation.scoring import Examiner
    from studyline.studies.echo2.method.learner import Course

Kinds = dict[str, WorkerKind]


@asset(role="data")
def parts(context: Context, prompts: Prompts, wording: Wording, split: Split, pretrained: Pretrained) -> None:
    """The training, validation and test prompts, as the model's tokens."""
    from studyline.learning.language.decoder import Tokens
    from studyline.studies.echo2.data.prompts import ingest, save_prompts

    save_prompts(context.folder, found := ingest(prompts, wording, split, Tokens.of(pretrained), context.restricted))
    context.metadata.update({part: len(own) for part, own in found.items()})


@asset_check(asset=parts)
def can_be_trained_on(parts: Path, pretrained: Pretrained, sampling: Sampling, reward: Reward) -> "list[Suite]":
    """Each part has prompts, none is in two, all fit the model, and all have the answer that the reward needs."""
    from studyline.learning.language.decoder import Tokens
    from studyline.studies.echo2.data.prompts import load_prompts, suites
    from studyline.studies.echo2.method.rewards import answers_suite

    found = load_prompts(parts)
    return [*suites(found, Tokens.of(pretrained).context - sampling.tokens), answers_suite(found, reward)]


def _course(context: Context, parts: Path, training: Training, seed: int, reward: Reward, *model: Any) -> "Course":
    from studyline.studies.echo2.data.prompts import load_prompts
    from studyline.studies.echo2.method.learner import Course
    from studyline.studies.echo2.method.rollouts import Recipe

    recipe = Recipe.of(reward, context.restricted, *model)
    return Course(recipe, load_prompts(parts)["training"], training, seed, context.compute)


def _examiner(context: Context, parts: Path, part: str, plan: Scoring, reward: Reward, *model: Any) -> "Examiner":
    from studyline.studies.echo2.data.prompts import load_prompts
    from studyline.studies.echo2.evaluation.scoring import Examiner
    from studyline.studies.echo2.method.rollouts import Recipe

    recipe = Recipe.of(reward, context.restricted, *model)
    return Examiner(recipe, load_prompts(parts)[part], plan, context.compute, context.kept)


def _note_runs(context: Context) -> None:
    from studyline.studies.echo2.method.runs import curves_of, load_records, warnings_of

    context.warnings.extend(warnings_of(records := load_records(context.folder)))
    context.curves.update(curves_of(records[0]))


@asset(role="data")
def runs(
    context: Context,
    parts: Path,
    pretrained: Pretrained,
    adapter: Adapter,
    sampling: Sampling,
    reward: Reward,
    training: Training,
    staleness: Staleness,
    workers: Kinds,
    pool: Pool,
    links: Links,
    seed: int,
) -> None:
    """GRPO with rollouts from the workers: each run's snapshots, and the record of what happened when."""
    from studyline.studies.echo2.method.coordinator import Deployment
    from studyline.studies.echo2.method.fleet import open_fleet
    from studyline.studies.echo2.method.supplies import PoolRollouts

    course = _course(context, parts, training, seed, reward, pretrained, adapter, sampling)
    with open_fleet(pool, workers) as fleet:
        supply = PoolRollouts(fleet, Deployment(staleness, workers, pool, links), context.progress)
        course.store(context.folder, supply, context.kept)
    _note_runs(context)


@asset(role="data")
def curves(
    context: Context,
    parts: Path,
    runs: Path,
    pretrained: Pretrained,
    adapter: Adapter,
    sampling: Sampling,
    reward: Reward,
    scoring: Scoring,
) -> None:
    """Validation rewards of the untrained model and of each milestone."""
    from studyline.studies.echo2.evaluation.scoring import ECHO, save_scores

    examiner = _examiner(context, parts, "validation", scoring, reward, pretrained, adapter, sampling)
    save_scores(context.folder, examiner.validate(ECHO, runs))


@asset(role="model")
def model(
    context: Context,
    parts: Path,
    runs: Path,
    curves: Path,
    pretrained: Pretrained,
    adapter: Adapter,
    sampling: Sampling,
    wording: Wording,
) -> None:
    """The first run's last snapshot, as an adapter that peft loads."""
    from studyline.studies.echo2.data.prompts import load_prompts
    from studyline.studies.echo2.evaluation.scoring import load_scores, validation_of
    from studyline.studies.echo2.method.model import save_model

    save_model(context.folder, runs, pretrained, adapter, sampling, wording)
    validation_of(load_scores(curves), load_prompts(parts)["validation"]).save(context.folder)


@asset(role="data", when="control")
def control_runs(
    context: Context,
    parts: Path,
    pretrained: Pretrained,
    adapter: Adapter,
    sampling: Sampling,
    reward: Reward,
    training: Training,
    seed: int,
) -> None:
    """The same training, in which the learner draws each batch itself."""
    from studyline.studies.echo2.method.supplies import OwnRollouts

    course = _course(context, parts, training, seed, reward, pretrained, adapter, sampling)
    course.store(context.folder, OwnRollouts(), context.kept)
    _note_runs(context)


@asset(role="data", when="control")
def control_curves(
    context: Context,
    parts: Path,
    control_runs: Path,
    pretrained: Pretrained,
    adapter: Adapter,
    sampling: Sampling,
    reward: Reward,
    scoring: Scoring,
) -> None:
    """Validation rewards of its milestones."""
    from studyline.studies.echo2.evaluation.scoring import SYNCHRONOUS, save_scores

    examiner = _examiner(context, parts, "validation", scoring, reward, pretrained, adapter, sampling)
    save_scores(context.folder, examiner.validate(SYNCHRONOUS, control_runs))


@asset(role="data")
def scores(
    context: Context,
    parts: Path,
    runs: Path,
    control_runs: Folders,
    pretrained: Pretrained,
    adapter: Adapter,
    sampling: Sampling,
    reward: Reward,
    scoring: Scoring,
) -> None:
    """Test rewards of the untrained model and of each run's last snapshot."""
    from studyline.studies.echo2.evaluation.scoring import save_scores

    examiner = _examiner(context, parts, "test", scoring, reward, pretrained, adapter, sampling)
    save_scores(context.folder, examiner.test(runs, control_runs.get(())))


@asset(role="data", when="trials")
def trial_runs(
    context: Context,
    parts: Path,
    runs: Path,
    pretrained: Pretrained,
    adapter: Adapter,
    sampling: Sampling,
    reward: Reward,
    training: Training,
    staleness: Staleness,
    workers: Kinds,
    pool: Pool,
    links: Links,
    trials: Trials,
    seed: int,
) -> None:
    """Short runs at several capacities, and with the activation on and off."""
    from studyline.studies.echo2.evaluation.trials import run_trials
    from studyline.studies.echo2.method.coordinator import Deployment
    from studyline.studies.echo2.method.runs import load_records

    course = _course(context, parts, training, seed, reward, pretrained, adapter, sampling)
    given = Deployment(staleness, workers, pool, links), trials, load_records(runs)[0]
    context.warnings.extend(run_trials(context.folder, course, *given, context.kept, context.progress))


@asset(role="data", when="broadcast_trial")
def broadcasts(context: Context, runs: Path, links: Links, broadcast_trial: BroadcastTrial) -> None:
    """When each worker process has a snapshot of the training's size, with and without its peers."""
    from studyline.studies.echo2.evaluation.broadcasts import save_broadcasts, time_broadcasts
    from studyline.studies.echo2.method.runs import load_records

    size = load_records(runs)[0].snapshot_bytes
    save_broadcasts(context.folder, time_broadcasts(size, links, broadcast_trial, context.progress))


@asset(role="data", when="scenarios")
def simulations(context: Context, scenarios: dict[str, Scenario], pool: Pool) -> None:
    """Simulated step times and costs of larger trainings."""
    from studyline.studies.echo2.evaluation.scenarios import save_scenarios, simulate_scenarios

    save_scenarios(context.folder, simulate_scenarios(scenarios, pool.margin))


@asset(role="evaluation")
def evaluation(
    context: Context,
    runs: Path,
    curves: Path,
    scores: Path,
    control_runs: Folders,
    control_curves: Folders,
    trial_runs: Folders,
    broadcasts: Folders,
    simulations: Folders,
    prompts: Prompts,
    links: Links,
    pool: Pool,
    learner_price: float,
    evaluation: Evaluation,
    seed: int,
) -> None:
    """Rewards, costs and timings with their intervals, and the claims."""
    from studyline.studies.echo2.data.prompts import described
    from studyline.studies.echo2.evaluation.findings import Findings
    from studyline.studies.echo2.evaluation.results import evaluate

    optional = (each.get(()) for each in (control_runs, control_curves, trial_runs, broadcasts, simulations))
    found = Findings.load(runs, curves, scores, *optional)
    evaluate(found, links, pool.margin, learner_price, evaluation, described(prompts), seed).save(context.folder)


@asset(role="report")
def report(
    context: Context,
    parts: Path,
    runs: Path,
    curves: Path,
    scores: Path,
    control_runs: Folders,
    control_curves: Folders,
    trial_runs: Folders,
    broadcasts: Folders,
    simulations: Folders,
    evaluation: Path,
    settings: Echo2Settings,
    provenance: Provenance,
) -> None:
    """One HTML page, with its figures and tables beside it for a paper."""
    from studyline.evidence.results import Results
    from studyline.studies.echo2.data.prompts import load_prompts
    from studyline.studies.echo2.evaluation.findings import Findings
    from studyline.studies.echo2.report.page import write

    optional = (each.get(()) for each in (control_runs, control_curves, trial_runs, broadcasts, simulations))
    found = Findings.load(runs, curves, scores, *optional)
    write(context.folder, load_prompts(parts), found, Results.load(evaluation), settings, provenance)


def draft(data: Path, written_as: str, options: dict[str, object]) -> str:
    from studyline.studies.echo2.tools.draft import draft_pipeline

    return draft_pipeline(data, written_as, options)


def predict(model: Path, data: Any, settings: Echo2Settings | None, options: dict[str, object]) -> "pl.DataFrame":
    from studyline.settings import parse
    from studyline.studies.echo2.tools.completing import complete

    return complete(model, data, parse(PromptFormat, options, "--read"), settings)


def tools() -> "typer.Typer":
    from studyline.studies.echo2.tools.commands import app

    return app


STUDY = Study(
    summary="GRPO on one learner, with rollouts from cheap remote workers, and how many of them to rent",
    settings=Echo2Settings,
    assets=[
        *(parts, runs, curves, model, control_runs, control_curves, scores),
        *(trial_runs, broadcasts, simulations, evaluation, report),
    ],
    checks=[can_be_trained_on],
    draft=draft,
    predict=predict,
    headline=["echo2.reward", "utilisation", "echo2.cost"],
    tools=tools,
    extra=Extra("rollouts", ["transformers", "peft", "distributed", "simpy"]),
)
