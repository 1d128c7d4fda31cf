"""ELPAC's assets: cohort → features → model → folds → evaluation → report.

Each step imports what it needs. That keeps the commands quick, and tells the fingerprint which code it runs.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from studyline.evidence.provenance import Provenance
from studyline.orchestration.study import Context, Study, asset, asset_check
from studyline.settings import parse
from studyline.sources.settings import TableFormat
from studyline.studies.elpac.settings import (
    ElpacSettings,
    EvaluationSettings,
    FoldSettings,
    ModelSettings,
    ReportSettings,
    SimulatedSource,
    TableSource,
    TrainingSettings,
)

if TYPE_CHECKING:
    import polars as pl

    from studyline.evidence.rules import Suite
    from studyline.sources.frames import TableLike


@asset(role="data")
def cohort(context: Context, source: TableSource | SimulatedSource) -> None:
    """The source's columns, typed, with its outcomes."""
    from studyline.studies.elpac.ingestion import read_cohort, simulate_cohort

    if isinstance(source, SimulatedSource):
        read = simulate_cohort(source, context.folder / "simulated.csv")
    else:
        read = read_cohort(source, context.restricted)
    read.save(context.folder)
    context.metadata["dagster/row_count"] = read.visits.height


@asset(role="data")
def features(context: Context, cohort: Path) -> None:
    """All that the model may see, once it has passed the checks."""
    from studyline.studies.elpac.cohort import Cohort, columns_of

    read = Cohort.load(cohort)
    Cohort(read.visits.select(columns_of(read.design)), read.design).save(context.folder)
    context.metadata["dagster/row_count"] = read.visits.height


@asset_check(asset=features)
def usable(context: Context, features: Path, cohort: Path) -> "list[Suite]":
    """Identifiers are present, values are possible, and there are enough people in every role."""
    from studyline.sources.table import ROW
    from studyline.studies.elpac.cohort import Cohort
    from studyline.studies.elpac.quality import suites

    checked = Cohort.load(features)
    return suites(checked.visits.with_columns(Cohort.load(cohort).visits[ROW]), checked.design, context.source)


@asset(role="model")
def model(context: Context, features: Path, structure: ModelSettings, training: TrainingSettings, seed: int) -> None:
    """ELPAC fitted to everyone."""
    from studyline.errors import InputError
    from studyline.studies.elpac.cohort import Cohort
    from studyline.studies.elpac.selection import choose_structure
    from studyline.studies.elpac.training import Trainer

    checked = Cohort.load(features)
    if conflicts := structure.conflicts(checked.design):
        raise InputError(*conflicts)
    trainer = Trainer(checked.design, training, seed, context.compute)
    chosen, tried = choose_structure(trainer, checked.visits, structure)
    fitted, curves = trainer.fit(checked.visits, chosen)
    fitted.save(context.folder)
    context.curves.update(curves)
    context.metadata.update(subtypes=fitted.subtypes, axes=fitted.axes, structures_tried=tried)


@asset(role="data")
def folds(
    context: Context, features: Path, model: Path, folds: FoldSettings, training: TrainingSettings, seed: int
) -> None:
    """Every visit, scored by models and baselines that never saw the person."""
    from studyline.studies.elpac import Elpac
    from studyline.studies.elpac.cohort import Cohort
    from studyline.studies.elpac.folds import cross_validate
    from studyline.studies.elpac.training import Trainer

    checked = Cohort.load(features)
    trainer = Trainer(checked.design, training, seed, context.compute)
    held_out = cross_validate(trainer, checked.visits, Elpac.load(model), folds.count, context.progress)
    held_out.write_parquet(context.folder / "held_out.parquet", use_pyarrow=True)


@asset(role="evaluation")
def evaluation(
    context: Context, cohort: Path, model: Path, folds: Path, evaluation: EvaluationSettings, seed: int
) -> None:
    """Metrics, claims, out-of-fold stages and loadings."""
    import polars as pl

    from studyline.studies.elpac import Elpac
    from studyline.studies.elpac.cohort import Cohort
    from studyline.studies.elpac.evaluation import evaluate, write_tables

    judged = Cohort.load(cohort), pl.read_parquet(folds / "held_out.parquet", glob=False), Elpac.load(model)
    evaluate(*judged, evaluation.resamples, seed).save(context.folder)
    write_tables(context.folder, *judged)


@asset(role="report")
def report(
    context: Context,
    cohort: Path,
    model: Path,
    folds: Path,
    evaluation: Path,
    report: ReportSettings,
    provenance: Provenance,
) -> None:
    """One HTML page of aggregates."""
    import polars as pl

    from studyline.evidence.results import Results
    from studyline.studies.elpac import Elpac
    from studyline.studies.elpac.cohort import Cohort
    from studyline.studies.elpac.report import write

    judged = Cohort.load(cohort), pl.read_parquet(folds / "held_out.parquet", glob=False), Elpac.load(model)
    write(context.folder, report.title, *judged, Results.load(evaluation), provenance)


def draft(data: Path, written_as: str, options: dict[str, object]) -> str:
    from studyline.studies.elpac.draft import draft

    return draft(data, written_as, parse(TableFormat, options, "--read"))


def predict(
    model: Path, table: "TableLike", settings: ElpacSettings | None, options: dict[str, object]
) -> "pl.DataFrame":
    """A new table is taken to be saved as the pipeline's own was, unless the options say otherwise."""
    from studyline.studies.elpac import Elpac

    if settings and isinstance(source := settings.source, TableSource):
        inherited = {"encoding", "decimal"} | ({"sheet"} if isinstance(table, Path) and table == source.path else set())
        options = source.model_dump(include=inherited) | options
    return Elpac.load(model).predict(table, parse(TableFormat, options, "--read"), not settings or settings.restricted)


STUDY = Study(
    summary="Stages, subtypes and coordination axes from a partly observed cohort",
    settings=ElpacSettings,
    assets=[cohort, features, model, folds, evaluation, report],
    checks=[usable],
    draft=draft,
    predict=predict,
)
