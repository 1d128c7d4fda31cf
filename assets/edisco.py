"""EDISCO's assets: instances → labels → model and ablations → solutions → evaluation → report.

Training and test sets are apart, so that adding a test set retrains nothing. Each step imports what it needs.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from studyline.evidence.provenance import Provenance
from studyline.orchestration.study import Context, Folders, Study, asset, asset_check
from studyline.sections import Intervals
from studyline.studies.edisco.settings import (
    Comparison,
    EdiscoSettings,
    InstanceSet,
    Network,
    Sampling,
    Split,
    Training,
)

if TYPE_CHECKING:
    import polars as pl
    import typer

    from studyline.evidence.rules import Suite

Sources = dict[str, InstanceSet]


@asset(role="data", when="training_sets")
def training_instances(context: Context, training_sets: Sources) -> None:
    """The training sets, generated or read with any solutions."""
    from studyline.studies.edisco.data.cases import save_sets
    from studyline.studies.edisco.data.ingestion import ingest

    save_sets(context.folder, sets := ingest("training_sets", training_sets, context.restricted, context.warnings))
    context.metadata.update(instances=sum(map(len, sets.values())))


@asset_check(asset=training_instances)
def are_sound(training_instances: Path) -> "list[Suite]":
    """Given solutions are feasible, and the other instances small enough to label."""
    from studyline.studies.edisco.data.cases import load_sets
    from studyline.studies.edisco.data.quality import suites

    return suites("training_sets", load_sets(training_instances))


@asset(role="data", when="training_sets")
def training_labels(context: Context, training_instances: Path, training_sets: Sources) -> None:
    """The training sets, with PyVRP's solutions where none was given."""
    from studyline.studies.edisco.data.cases import load_sets, save_sets
    from studyline.studies.edisco.method.labelling import label_sets

    sets = load_sets(training_instances)
    save_sets(context.folder, label_sets(sets, training_sets, context.compute, context.lasting, need_walks=True))


@asset(role="data")
def test_instances(context: Context, test_sets: Sources, training_instances: Folders) -> None:
    """The test sets, generated or read with any solutions and optima. Their check reads the training sets too."""
    from studyline.studies.edisco.data.cases import save_sets
    from studyline.studies.edisco.data.ingestion import ingest

    save_sets(context.folder, sets := ingest("test_sets", test_sets, context.restricted, context.warnings))
    context.metadata.update(instances=sum(map(len, sets.values())))


@asset_check(asset=test_instances)
def are_sound_and_unseen(test_instances: Path, training_instances: Folders) -> "list[Suite]":
    """Given solutions are feasible and agree with the optima, and no instance is also in a training set."""
    from studyline.studies.edisco.data.cases import load_sets
    from studyline.studies.edisco.data.quality import suites

    return suites("test_sets", load_sets(test_instances), load_sets(training_instances.get(())))


@asset(role="data")
def test_labels(context: Context, test_instances: Path, test_sets: Sources) -> None:
    """The test sets, with PyVRP's solutions where no best cost was given."""
    from studyline.studies.edisco.data.cases import load_sets, save_sets
    from studyline.studies.edisco.method.labelling import label_sets

    sets = load_sets(test_instances)
    save_sets(context.folder, label_sets(sets, test_sets, context.compute, context.lasting, need_walks=False))


@asset(role="model")
def model(
    context: Context,
    training_labels: Folders,
    split: Split,
    network: Network,
    training: Training | None,
    partition: Training | None,
    seed: int,
) -> None:
    """The networks for tours, routes and partitions: trained here, or else the shipped ones."""
    from studyline.studies.edisco.data.cases import load_sets
    from studyline.studies.edisco.method.fitting import store_model

    sets, compute, kept = load_sets(training_labels.get(())), context.compute, context.kept
    context.curves.update(store_model(context.folder, sets, split, network, training, partition, seed, compute, kept))


@asset(role="data", when="ablations")
def ablations(
    context: Context, training_labels: Folders, split: Split, network: Network, ablations: Training, seed: int
) -> None:
    """The equivariant network and its controls, trained alike."""
    from studyline.studies.edisco.data.cases import load_sets
    from studyline.studies.edisco.method.fitting import store_ablations

    sets, compute, kept = load_sets(training_labels[()]), context.compute, context.kept
    context.curves.update(store_ablations(context.folder, sets, split, network, ablations, seed, compute, kept))


@asset(role="data")
def solutions(
    context: Context,
    test_labels: Path,
    model: Path,
    ablations: Folders,
    sampling: Sampling,
    comparison: Comparison,
    seed: int,
) -> None:
    """Each method's cost, gap and time on each test instance."""
    from studyline.studies.edisco.data.cases import load_sets
    from studyline.studies.edisco.evaluation.protocol import Protocol

    protocol = Protocol(model, ablations.get(()), sampling, comparison, seed, context.compute)
    protocol.store(context.folder, load_sets(test_labels), context.kept)


@asset(role="evaluation")
def evaluation(
    context: Context, test_labels: Path, solutions: Path, test_sets: Sources, evaluation: Intervals, seed: int
) -> None:
    """Mean gaps with their intervals, and the claims."""
    from studyline.studies.edisco.data.cases import load_sets
    from studyline.studies.edisco.evaluation.results import evaluate

    results, warnings = evaluate(solutions, load_sets(test_labels), test_sets, evaluation, seed)
    results.save(context.folder)
    context.warnings.extend(warnings)


@asset(role="report")
def report(
    context: Context,
    training_labels: Folders,
    test_labels: Path,
    model: Path,
    solutions: Path,
    evaluation: Path,
    settings: EdiscoSettings,
    provenance: Provenance,
) -> None:
    """One HTML page, with its figures and tables beside it for a paper."""
    from studyline.studies.edisco.data.cases import load_sets
    from studyline.studies.edisco.report.page import write

    training, tests = load_sets(training_labels.get(())), load_sets(test_labels)
    write(context.folder, training, tests, model, solutions, evaluation, settings, provenance)


def draft(data: Path, written_as: str, options: dict[str, object]) -> str:
    from studyline.studies.edisco.tools.draft import draft_pipeline

    return draft_pipeline(data, written_as, options)


def predict(model: Path, data: Any, options: dict[str, object]) -> "pl.DataFrame":
    from studyline.settings import parse
    from studyline.sources.routing.settings import PointsFormat
    from studyline.studies.edisco.tools import solving

    return solving.predict(model, data, parse(PointsFormat, options, "--read"))


def tools() -> "typer.Typer":
    from studyline.studies.edisco.tools.commands import app

    return app


STUDY = Study(
    summary="An equivariant diffusion solver for tours and vehicle routes",
    settings=EdiscoSettings,
    assets=[
        *(training_instances, training_labels, test_instances, test_labels),
        *(model, ablations, solutions, evaluation, report),
    ],
    checks=[are_sound, are_sound_and_unseen],
    draft=draft,
    predict=predict,
    headline=["*.model.gap", "*.model.gap_2opt"],
    tools=tools,
)
