"""ECG delineation's assets: records → agreement, and → delineator → waves → model → evaluation → report.

Each step imports what it needs.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from studyline.evidence.provenance import Provenance
from studyline.orchestration.study import Context, Folders, Study, asset, asset_check
from studyline.sources.ecg.settings import RecordFormat, Simulation
from studyline.studies.ecg_delineation.settings import (
    Checks,
    ClassifierTraining,
    Dataset,
    DelineatorTraining,
    EcgDelineationSettings,
    Evaluation,
    Split,
)

if TYPE_CHECKING:
    import polars as pl
    import typer

    from studyline.evidence.rules import Suite

Datasets = dict[str, Dataset]


@asset(role="data", when="simulate")
def simulated(context: Context, simulate: Simulation, seed: int) -> None:
    """Simulated records, marks and ratings, in the multi-expert layout."""
    from studyline.sources.ecg.simulation import write_simulation

    write_simulation(context.folder, simulate, seed)


@asset(role="data")
def records(context: Context, simulated: Folders, datasets: Datasets, split: Split) -> None:
    """Every record's part and checks, and the raters' marks and ratings."""
    from studyline.sources.ecg.simulation import all_sources
    from studyline.studies.ecg_delineation.data.ingestion import ingest

    found = ingest(all_sources(simulated, datasets), split, context.restricted, context.warnings)
    found.save(context.folder)
    context.metadata.update(signals=found.table.height, marks=found.marks.height)


@asset_check(asset=records)
def are_calibrated_and_consistent(context: Context, records: Path, checks: Checks) -> "list[Suite]":
    """Voltages are millivolts, limb leads obey the lead algebra, marks lie in the signal, and no part leaks."""
    from studyline.studies.ecg_delineation.data.quality import suites
    from studyline.studies.ecg_delineation.data.records import Records

    return suites(Records.load(records, restricted=context.restricted), checks)


@asset(role="data")
def agreement(context: Context, records: Path, evaluation: Evaluation, seed: int) -> None:
    """How far the raters agree on each abnormality and boundary, and which records need another."""
    from studyline.studies.ecg_delineation.data.records import Records
    from studyline.studies.ecg_delineation.evaluation.raters import store_agreement

    store_agreement(context.folder, Records.load(records), evaluation, seed)


@asset(role="data", when="delineator")
def delineator(
    context: Context, records: Path, simulated: Folders, datasets: Datasets, delineator: DelineatorTraining, seed: int
) -> None:
    """Weights trained on the reference marks of the training records."""
    from studyline.sources.ecg.simulation import all_sources
    from studyline.studies.ecg_delineation.data.records import Records
    from studyline.studies.ecg_delineation.method.training import store_delineator

    found = Records.load(records, all_sources(simulated, datasets), context.restricted)
    context.curves["loss"] = store_delineator(context.folder, found, delineator, seed, context.compute, context.kept)


@asset(role="data")
def waves(context: Context, records: Path, simulated: Folders, datasets: Datasets, delineator: Folders) -> None:
    """Every record's waves, measurements and median beat."""
    from studyline.sources.ecg.simulation import all_sources
    from studyline.studies.ecg_delineation.data.records import Records
    from studyline.studies.ecg_delineation.method.surveying import store_surveys

    found = Records.load(records, all_sources(simulated, datasets), context.restricted)
    store_surveys(context.folder, found, delineator.get(()), context.compute, context.kept)


@asset(role="model")
def model(
    context: Context,
    records: Path,
    simulated: Folders,
    datasets: Datasets,
    delineator: Folders,
    waves: Path,
    classifier: ClassifierTraining | None,
    seed: int,
) -> None:
    """The delineator, with any classifier of abnormalities and its controls."""
    from studyline.evidence.validation import Validation
    from studyline.sources.ecg.simulation import all_sources
    from studyline.studies.ecg_delineation.data.records import Records
    from studyline.studies.ecg_delineation.evaluation.boundaries import store_validation
    from studyline.studies.ecg_delineation.method.delineator import Delineator
    from studyline.studies.ecg_delineation.method.fitting import store_classifiers

    found = Records.load(records, all_sources(simulated, datasets), context.restricted)
    (used := Delineator.load(delineator.get(()))).save(context.folder)
    if classifier:
        losses = store_classifiers(context.folder, found, waves, classifier, seed, context.compute, context.kept)
        if not Validation.load(context.folder):
            context.warnings.append("No rated record is in the validation part, so the classifier is not calibrated.")
        context.curves.update({f"{labels}.loss": curve for labels, curve in losses.items()})
    elif delineator:
        store_validation(context.folder, found, used)


@asset(role="evaluation")
def evaluation(
    context: Context,
    records: Path,
    simulated: Folders,
    datasets: Datasets,
    agreement: Path,
    delineator: Folders,
    waves: Path,
    model: Path,
    evaluation: Evaluation,
    seed: int,
) -> None:
    """Boundaries and abnormalities on unseen patients, beside their controls, and the claims."""
    from studyline.sources.ecg.simulation import all_sources
    from studyline.studies.ecg_delineation.data.records import Records
    from studyline.studies.ecg_delineation.evaluation.results import evaluate

    found = Records.load(records, all_sources(simulated, datasets), context.restricted)
    context.warnings.extend(
        evaluate(context.folder, found, agreement, delineator.get(()), waves, model, evaluation, seed)
    )


@asset(role="report")
def report(
    context: Context,
    records: Path,
    simulated: Folders,
    datasets: Datasets,
    agreement: Path,
    waves: Path,
    evaluation: Path,
    settings: EcgDelineationSettings,
    provenance: Provenance,
) -> None:
    """One HTML page, with its figures and tables beside it for a paper."""
    from studyline.sources.ecg.simulation import all_sources
    from studyline.studies.ecg_delineation.data.records import Records
    from studyline.studies.ecg_delineation.report.page import write

    found = Records.load(records, all_sources(simulated, datasets), context.restricted)
    write(context.folder, found, agreement, waves, evaluation, settings, provenance)


def draft(data: Path, written_as: str, options: dict[str, object]) -> str:
    from studyline.studies.ecg_delineation.tools.draft import draft_pipeline

    return draft_pipeline(data, written_as, options)


def predict(
    model: Path, data: Any, settings: EcgDelineationSettings | None, options: dict[str, object]
) -> "pl.DataFrame":
    from studyline.settings import parse
    from studyline.studies.ecg_delineation.method import predicting

    return predicting.predict(model, data, parse(RecordFormat, options, "--read"), settings)


def tools() -> "typer.Typer":
    from studyline.studies.ecg_delineation.tools.commands import app

    return app


STUDY = Study(
    summary="ECG waves, measurements and abnormalities, and how far their raters agree",
    settings=EcgDelineationSettings,
    assets=[simulated, records, agreement, delineator, waves, model, evaluation, report],
    checks=[are_calibrated_and_consistent],
    draft=draft,
    predict=predict,
    headline=["*.delineator.f1", "*.delineator.sd_ms", "*.classifier.auroc"],
    tools=tools,
)
