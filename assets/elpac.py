"""ELPAC's assets: harmonised → cohort → features → model → folds, transfer and resamples → evaluation → report.

Each step imports what it needs. That keeps the commands quick, and tells the fingerprint which code it runs.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from studyline.evidence.provenance import Provenance
from studyline.orchestration.study import Context, Study, asset, asset_check
from studyline.sections import Intervals
from studyline.settings import parse
from studyline.sources.adni_nacc.settings import ReadingRules
from studyline.sources.settings import TableFormat
from studyline.studies.elpac.settings import (
    Design,
    ElpacSettings,
    FoldSettings,
    ModelSettings,
    Source,
    StabilitySettings,
    TrainingSettings,
)

if TYPE_CHECKING:
    import polars as pl

    from studyline.evidence.rules import Suite
    from studyline.evidence.validation import Validation
    from studyline.sources.frames import TableLike
    from studyline.studies.elpac.method.training import Trainer


def _trainer(context: Context, design: Design, training: TrainingSettings, seed: int) -> "Trainer":
    from studyline.studies.elpac.method.training import Trainer

    return Trainer(design, training, seed, context.compute, context.kept)


@asset(role="data")
def harmonised(context: Context, source: Source) -> None:
    """Everyone's visits, typed and in common units. Nothing in it is fitted."""
    from studyline.studies.elpac.data.ingestion import ingest

    context.metadata["dagster/row_count"] = ingest(source, context.folder, context.restricted, context.warnings)


@asset(role="data")
def cohort(context: Context, harmonised: Path, source: Source) -> None:
    """The visits that meet the protocol's rules, with their outcomes and the attrition table."""
    from studyline.studies.elpac.data.recruitment import recruit

    recruited = recruit(harmonised, source, context.restricted, context.warnings)
    recruited.save(context.folder)
    context.metadata["dagster/row_count"] = recruited.visits.height


@asset(role="data")
def features(context: Context, cohort: Path) -> None:
    """All that the model may see, once it has passed the checks."""
    from studyline.studies.elpac.data.cohort import Cohort

    seen = Cohort.load(cohort).for_training()
    seen.save(context.folder)
    context.metadata["dagster/row_count"] = seen.visits.height


@asset_check(asset=features)
def usable(cohort: Path) -> "list[Suite]":
    """Identifiers are present, values are possible, and there are enough people in every role."""
    from studyline.studies.elpac.data.cohort import Cohort
    from studyline.studies.elpac.data.quality import suites

    checked = Cohort.load(cohort)
    return suites(checked.visits, checked.design, checked.source)


@asset(role="model")
def model(context: Context, features: Path, structure: ModelSettings, training: TrainingSettings, seed: int) -> None:
    """ELPAC fitted to everyone, with the evidence for any `auto` and the validation score that ranks it."""
    from studyline.studies.elpac.data.cohort import Cohort
    from studyline.studies.elpac.evaluation.model_choice import add_validation
    from studyline.studies.elpac.method.selection import choose_structure
    from studyline.studies.elpac.method.structure import identifiability

    checked = Cohort.load(features)
    trainer = _trainer(context, checked.design, training, seed)
    chosen, evidence = choose_structure(trainer, checked.visits, structure.within(checked.design), context.progress)
    fitted, curves = trainer.fit(checked.visits, chosen)
    fitted.save(context.folder)
    evidence.write_parquet(context.folder / "selection.parquet", use_pyarrow=True)
    context.warnings.extend(add_validation(context.folder, trainer, checked, chosen))
    context.curves.update(curves)
    context.warnings.extend(fitted.description.standardiser.discarded(checked.visits) + identifiability(fitted))
    context.metadata.update(subtypes=fitted.subtypes, axes=fitted.axes)


@asset(role="data")
def folds(
    context: Context, features: Path, model: Path, folds: FoldSettings, training: TrainingSettings, seed: int
) -> None:
    """Every visit, scored by models, ablations and baselines that never saw the person."""
    from studyline.studies.elpac import Elpac
    from studyline.studies.elpac.data.cohort import Cohort
    from studyline.studies.elpac.evaluation.folds import cross_validate

    checked = Cohort.load(features)
    trainer = _trainer(context, checked.design, training, seed)
    held_out = cross_validate(trainer, checked.visits, Elpac.load(model), folds.count, context.progress)
    held_out.write_parquet(context.folder / "held_out.parquet", use_pyarrow=True)


@asset(role="data")
def transfer(context: Context, features: Path, model: Path, training: TrainingSettings, seed: int) -> None:
    """Each cohort, scored by a model fitted to another. Empty unless there are several."""
    from studyline.studies.elpac import Elpac
    from studyline.studies.elpac.data.cohort import Cohort
    from studyline.studies.elpac.evaluation.transfer import across_cohorts

    checked = Cohort.load(features)
    trainer = _trainer(context, checked.design, training, seed)
    transferred = across_cohorts(trainer, checked.visits, Elpac.load(model).description.structure)
    transferred.write_parquet(context.folder / "transferred.parquet", use_pyarrow=True)


@asset(role="data")
def resamples(
    context: Context, features: Path, model: Path, stability: StabilitySettings, training: TrainingSettings, seed: int
) -> None:
    """How well refits to resampled people agree with the model, and the bands that they give its curves."""
    from studyline.studies.elpac import Elpac
    from studyline.studies.elpac.data.cohort import Cohort
    from studyline.studies.elpac.evaluation.stability import refit

    checked = Cohort.load(features)
    trainer = _trainer(context, checked.design, training, seed)
    refit(trainer, checked.visits, Elpac.load(model), stability.resamples, context.progress).save(context.folder)


@asset(role="evaluation")
def evaluation(
    context: Context,
    cohort: Path,
    model: Path,
    folds: Path,
    transfer: Path,
    resamples: Path,
    evaluation: Intervals,
    seed: int,
) -> None:
    """Metrics, claims, out-of-fold stages and loadings."""
    from studyline.studies.elpac.evaluation.claims import evaluate
    from studyline.studies.elpac.evaluation.fits import Fits, write_tables

    fits = Fits.load(cohort, model, folds, transfer, resamples)
    evaluate(fits, evaluation.resamples, seed).save(context.folder)
    write_tables(context.folder, fits)


@asset(role="report")
def report(
    context: Context,
    harmonised: Path,
    cohort: Path,
    model: Path,
    folds: Path,
    transfer: Path,
    resamples: Path,
    evaluation: Path,
    settings: ElpacSettings,
    provenance: Provenance,
) -> None:
    """One HTML page of aggregates, with its figures, tables and methods beside it for a paper."""
    from studyline.evidence.results import Results
    from studyline.studies.elpac.evaluation.fits import Fits
    from studyline.studies.elpac.report.page import write

    fits = Fits.load(cohort, model, folds, transfer, resamples)
    write(context.folder, harmonised, fits, Results.load(evaluation), settings, provenance)
    context.metadata["figure"] = "figures/trajectories.png"


def draft(data: Path, written_as: str, options: dict[str, object]) -> str:
    from studyline.studies.elpac.tools.draft import draft
    from studyline.studies.elpac.tools.draft_downloads import draft_downloads

    if data.is_dir():
        return draft_downloads(data, written_as, parse(ReadingRules, options, "--read"))
    return draft(data, written_as, parse(TableFormat, options, "--read"))


def predict(
    model: Path, table: "TableLike", settings: ElpacSettings | None, options: dict[str, object]
) -> "pl.DataFrame":
    from studyline.studies.elpac import Elpac
    from studyline.studies.elpac.tools.prediction import predict

    return predict(Elpac.load(model), table, settings, options)


def rescore(models: list[Path], features: Path) -> "list[Validation]":
    from studyline.studies.elpac.data.cohort import Cohort
    from studyline.studies.elpac.evaluation.model_choice import rescore

    return rescore(models, Cohort.load(features))


STUDY = Study(
    summary="Stages, subtypes and coordination axes from a partly observed cohort",
    settings=ElpacSettings,
    assets=[harmonised, cohort, features, model, folds, transfer, resamples, evaluation, report],
    checks=[usable],
    draft=draft,
    predict=predict,
    rescore=rescore,
    headline=["stage_spearman", "subtype_ari", "*_c_index", "coverage"],
)
