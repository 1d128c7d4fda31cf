"""The tokamak study's assets: discharges → ensemble → converter → model and ablations → scores → evaluation → report.

Each step imports what it needs.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from studyline.evidence.provenance import Provenance
from studyline.orchestration.study import Context, Study, asset, asset_check
from studyline.sections import Intervals
from studyline.studies.tokamak.settings import (
    Baselines,
    Comparison,
    Control,
    Conversion,
    Dynamics,
    Latent,
    Shots,
    Split,
    TokamakSettings,
    Training,
)

if TYPE_CHECKING:
    import polars as pl

    from studyline.evidence.rules import Suite

_LOSSES = "losses.json"
_Curves = dict[str, list[float]]


@asset(role="data")
def discharges(context: Context, shots: Shots, split: Split) -> None:
    """The shots on the control period's grid, for training, validation and the test."""
    from studyline.studies.tokamak.data.reading import load_shots

    load_shots(shots, split, context.restricted, context.warnings.append).save(context.folder)


@asset_check(asset=discharges)
def can_teach_a_controller(discharges: Path) -> "list[Suite]":
    """Every actuator varies, and every real-time channel has values that fit its offline signal."""
    from studyline.studies.tokamak.data.discharges import Discharges, suite

    return suite(Discharges.load(discharges))


@asset(role="data")
def goal(context: Context, discharges: Path, control: Control, comparison: Comparison) -> None:
    """Training waits until the target and the limits are known to fit the shots. Others that fit keep the ensemble."""
    from studyline.stored import save_json
    from studyline.studies.tokamak.data.discharges import Discharges
    from studyline.studies.tokamak.evaluation.scoring import weakening
    from studyline.studies.tokamak.method.task import Task

    shots = Discharges.load(discharges)
    weakening(shots.layout, comparison)
    for name in Task.of(shots, control).beyond_the_logs(shots):
        context.warnings.append(f"The limits of {name} reach past the training shots, where the model can only guess.")
    save_json(context.folder / "layout.json", shots.layout)


@asset(role="data")
def ensemble(context: Context, discharges: Path, goal: Path, dynamics: Dynamics, seed: int) -> None:
    """The profiles' components, and the recurrent probabilistic ensemble."""
    from studyline.stored import save_json
    from studyline.studies.tokamak.data.discharges import Discharges
    from studyline.studies.tokamak.method.dynamics import train_ensemble
    from studyline.studies.tokamak.method.fitting import Fitting
    from studyline.studies.tokamak.method.logs import Logs
    from studyline.studies.tokamak.method.scales import Scales

    shots = Discharges.load(discharges)
    logs = Logs(shots, Scales.fit(shots, dynamics.components), "training", device=context.compute.device)
    trained, context.curves["dynamics"] = train_ensemble(logs, dynamics, Fitting(seed, context.compute, context.kept))
    logs.scales.save(context.folder)
    trained.save(context.folder)
    save_json(context.folder / _LOSSES, context.curves, _Curves)


@asset(role="data")
def converter(context: Context, discharges: Path, ensemble: Path, conversion: Conversion, seed: int) -> None:
    """From offline profiles to real-time signals."""
    from studyline.stored import save_json
    from studyline.studies.tokamak.data.discharges import Discharges
    from studyline.studies.tokamak.method.converter import train_converter
    from studyline.studies.tokamak.method.fitting import Fitting
    from studyline.studies.tokamak.method.logs import Logs
    from studyline.studies.tokamak.method.scales import Scales

    logs = Logs(Discharges.load(discharges), Scales.load(ensemble), "training", device=context.compute.device)
    trained, context.curves["converter"] = train_converter(
        logs, conversion, Fitting(seed, context.compute, context.kept)
    )
    trained.save(context.folder)
    save_json(context.folder / _LOSSES, context.curves, _Curves)


@asset(role="model")
def model(
    context: Context,
    discharges: Path,
    ensemble: Path,
    converter: Path,
    shots: Shots,
    control: Control,
    latent: Latent,
    training: Training,
    seed: int,
) -> None:
    """The controller, also as one Python file."""
    from studyline.learning.fit import repeatable
    from studyline.stored import save_json
    from studyline.studies.tokamak.evaluation.arms import Sources
    from studyline.studies.tokamak.evaluation.scoring import validate
    from studyline.studies.tokamak.method.controller import EXPORT
    from studyline.studies.tokamak.method.fitting import Fitting
    from studyline.studies.tokamak.method.training import Variant, train_controller

    offline = Sources(discharges, ensemble, converter, control).load(context.compute.device)
    controller, curves = train_controller(
        offline, Variant(), latent, training, Fitting(seed, context.compute, context.kept)
    )
    controller.save(context.folder)
    controller.export(context.folder / EXPORT)
    context.curves.update(curves)
    save_json(context.folder / _LOSSES, curves, _Curves)
    with repeatable(seed, context.compute):
        validate(controller, offline, shots).save(context.folder)


@asset(role="data")
def ablations(
    context: Context,
    discharges: Path,
    ensemble: Path,
    converter: Path,
    control: Control,
    latent: Latent,
    training: Training,
    baselines: Baselines,
    seed: int,
) -> None:
    """The controllers without context or converter, with stacked frames, and by imitation."""
    from studyline.studies.tokamak.evaluation.arms import Sources, train_ablations
    from studyline.studies.tokamak.method.fitting import Fitting

    sources, fitting = Sources(discharges, ensemble, converter, control), Fitting(seed, context.compute, context.kept)
    train_ablations(context.folder, sources, latent, training, baselines.stack, fitting)


@asset(role="data")
def scores(
    context: Context,
    discharges: Path,
    ensemble: Path,
    converter: Path,
    model: Path,
    ablations: Path,
    shots: Shots,
    control: Control,
    comparison: Comparison,
    seed: int,
) -> None:
    """Every controller's error on each test shot: in the simulator, with a weakened actuator, and in the model."""
    from studyline.learning.fit import repeatable
    from studyline.studies.tokamak.evaluation.arms import ARMS, WHOLE, Sources
    from studyline.studies.tokamak.evaluation.scoring import score
    from studyline.studies.tokamak.method.controller import Controller
    from studyline.studies.tokamak.method.fitting import Fitting

    folders = {arm: ablations / arm for arm in ARMS if (ablations / arm).is_dir()} | {WHOLE: model}
    learned = {arm: Controller.load(folder) for arm, folder in folders.items()}
    with repeatable(seed, context.compute):
        offline = Sources(discharges, ensemble, converter, control).load(context.compute.device)
        score(learned, offline, shots, comparison, Fitting(seed, context.compute, context.kept)).save(context.folder)


@asset(role="evaluation")
def evaluation(
    context: Context, discharges: Path, scores: Path, shots: Shots, evaluation: Intervals, seed: int
) -> None:
    """The errors with their intervals, and the claims."""
    from studyline.studies.tokamak.data.discharges import Discharges
    from studyline.studies.tokamak.evaluation.results import evaluate
    from studyline.studies.tokamak.evaluation.scoring import Scores

    layout = Discharges.load(discharges).layout
    evaluate(Scores.load(scores), shots, layout, evaluation.resamples, seed).save(context.folder)


@asset(role="report")
def report(
    context: Context,
    discharges: Path,
    ensemble: Path,
    converter: Path,
    model: Path,
    scores: Path,
    evaluation: Path,
    settings: TokamakSettings,
    provenance: Provenance,
) -> None:
    """One HTML page, with its figures and tables beside it for a paper."""
    from studyline.evidence.results import Results
    from studyline.stored import load_json
    from studyline.studies.tokamak.data.discharges import Discharges
    from studyline.studies.tokamak.evaluation.scoring import Scores
    from studyline.studies.tokamak.report.page import write

    curves = {
        name: losses
        for each in (ensemble, converter, model)
        for name, losses in load_json(each / _LOSSES, _Curves).items()
    }
    found = Discharges.load(discharges), Scores.load(scores), curves
    write(context.folder, *found, Results.load(evaluation), settings, provenance)


def draft(data: Path, written_as: str, options: dict[str, object]) -> str:
    from studyline.studies.tokamak.tools.draft import draft_pipeline

    return draft_pipeline(data, written_as, options)


def predict(model: Path, data: Any, settings: TokamakSettings | None, options: dict[str, object]) -> "pl.DataFrame":
    from studyline.settings import parse
    from studyline.sources.settings import TableFormat
    from studyline.studies.tokamak.tools.shadowing import shadow

    own = settings.shots.model_dump(include=set(TableFormat.model_fields) - {"sheet"}) if settings else {}
    return shadow(model, data, parse(TableFormat, own | options, "--read"), settings.restricted if settings else True)


STUDY = Study(
    summary="A controller of plasma profiles, by offline reinforcement learning from logged shots",
    settings=TokamakSettings,
    assets=[discharges, goal, ensemble, converter, model, ablations, scores, evaluation, report],
    checks=[can_teach_a_controller],
    draft=draft,
    predict=predict,
    headline=["whole.plant", "pi.plant", "whole.gap"],
)
