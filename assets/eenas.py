"""EENAS's assets: each table's rows → its predictor; the cells → the model → searches → evaluation → report.

Each step imports what it needs.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from studyline.evidence.provenance import Provenance
from studyline.orchestration.study import Context, Folders, Study, asset, asset_check
from studyline.sections import is_simulated
from studyline.studies.eenas.settings import (
    Agreement,
    Cells,
    EenasSettings,
    Energy,
    Evaluation,
    Predictor,
    Search,
    Split,
)

if TYPE_CHECKING:
    import polars as pl
    import typer

    from studyline.evidence.rules import Suite


def _by_name(folders: Folders) -> dict[str, Path]:
    return {name: folder for (name,), folder in folders.items()}


@asset(role="data", each=["tables"])
def rows(context: Context, source: Energy, split: Split) -> None:
    """The measurements, with their GPUs and their parts."""
    from studyline.studies.eenas.data.energy import Measurements

    table, warnings = Measurements.read(source, split)
    table.save(context.folder)
    context.warnings.extend(warnings)


@asset_check(asset=rows)
def are_measured_energy(rows: Path) -> "list[Suite]":
    """Energies are positive, fit their GPU's power, were not worked out from its rating, and are enough."""
    from studyline.studies.eenas.data.energy import Measurements

    return Measurements.load(rows).suites()


@asset(role="data", when="cells")
def cell_table(context: Context, cells: Cells, split: Split) -> None:
    """NAS-Bench-201's proxies and accuracies."""
    from studyline.studies.eenas.data.cells import read_cells, save_cells

    table, warnings = read_cells(cells, split)
    save_cells(context.folder, table)
    context.warnings.extend(warnings)


@asset_check(asset=cell_table)
def can_rank(cell_table: Path) -> "list[Suite]":
    """There are enough cells, with accuracies that differ."""
    from studyline.studies.eenas.data.cells import load_cells, suites

    return suites(load_cells(cell_table))


@asset(role="data", each=["tables"])
def folds(context: Context, rows: Path, predictor: Predictor, seed: int) -> None:
    """Predictions for held-out architectures and GPUs, and the predictor that is kept."""
    from studyline.studies.eenas.data.energy import Measurements
    from studyline.studies.eenas.evaluation.folds import store

    store(context.folder, Measurements.load(rows), predictor, seed, context.compute, context.kept)


@asset(role="model")
def model(context: Context, rows: Folders, folds: Folders, cell_table: Folders) -> None:
    """The predictors, the chosen proxies, and what was measured."""
    from studyline.studies.eenas.data.cells import load_cells, save_cells
    from studyline.studies.eenas.data.energy import Measurements
    from studyline.studies.eenas.evaluation.accuracy import chosen_on
    from studyline.studies.eenas.evaluation.energy import validation_of
    from studyline.studies.eenas.evaluation.folds import load_folds
    from studyline.studies.eenas.method.model import gather

    tables, chosen = {name: Measurements.load(folder) for name, folder in _by_name(rows).items()}, {}
    for cells in map(load_cells, cell_table.values()):
        chosen = chosen_on(cells, next((each for each in tables.values() if each.kind == "cells"), None))
        save_cells(context.folder, cells.drop("accuracy", "part"))
    gather(context.folder, tables, _by_name(folds), chosen)
    validation_of([load_folds(folder) for folder in folds.values()]).save(context.folder)


@asset(role="data", when="agreement")
def computed(context: Context, cell_table: Folders, agreement: Agreement, seed: int) -> None:
    """Proxies of some test cells, computed here on real networks."""
    from studyline.studies.eenas.data.cells import load_cells
    from studyline.studies.eenas.evaluation.accuracy import store_computed

    store_computed(context.folder, load_cells(cell_table[()]), agreement.cells, seed, context.compute)


@asset(role="data", each=["searches"])
def front(context: Context, model: Path, search: Search, seed: int) -> None:
    """Every architecture that a search scored, with its Pareto front marked."""
    from studyline.studies.eenas.tools.searching import store_search

    context.warnings.extend(store_search(context.folder, model, search, seed, context.compute))


@asset(role="evaluation")
def evaluation(
    context: Context,
    rows: Folders,
    folds: Folders,
    cell_table: Folders,
    model: Path,
    computed: Folders,
    cells: Cells | None,
    evaluation: Evaluation,
    seed: int,
) -> None:
    """Errors, correlations and picks with their intervals, and the claims."""
    from studyline.studies.eenas.evaluation.results import Findings, evaluate

    found = Findings.load(
        _by_name(rows), _by_name(folds), cell_table.get(()), model, computed.get(()), evaluation, seed
    )
    evaluate(found, is_simulated(cells), evaluation.resamples, seed).save(context.folder)


@asset(role="report")
def report(
    context: Context,
    rows: Folders,
    folds: Folders,
    cell_table: Folders,
    model: Path,
    computed: Folders,
    front: Folders,
    evaluation: Path,
    settings: EenasSettings,
    provenance: Provenance,
) -> None:
    """One HTML page, with its figures and tables beside it for a paper."""
    from studyline.evidence.results import Results
    from studyline.studies.eenas.evaluation.results import Findings
    from studyline.studies.eenas.report.page import write
    from studyline.studies.eenas.tools.searching import load_search

    plan = settings.evaluation, settings.seed
    found = Findings.load(_by_name(rows), _by_name(folds), cell_table.get(()), model, computed.get(()), *plan)
    searches = {name: load_search(folder) for name, folder in _by_name(front).items()}
    write(context.folder, found, searches, Results.load(evaluation), settings, provenance)


def draft(data: Path, written_as: str, options: dict[str, object]) -> str:
    from studyline.studies.eenas.tools.draft import draft_pipeline

    return draft_pipeline(data, written_as, options)


def predict(model: Path, data: Any, options: dict[str, object]) -> "pl.DataFrame":
    from studyline.settings import parse
    from studyline.studies.eenas.settings import Query
    from studyline.studies.eenas.tools.estimating import estimates

    return estimates(data, model, parse(Query, options, "--read"))


def tools() -> "typer.Typer":
    from studyline.studies.eenas.tools.commands import app

    return app


STUDY = Study(
    summary="The best architecture within an energy budget, from predicted energy and training-free proxies",
    settings=EenasSettings,
    assets=[rows, cell_table, folds, model, computed, front, evaluation, report],
    checks=[are_measured_energy, can_rank],
    draft=draft,
    predict=predict,
    headline=["*.architectures.router", "spearman.log_z", "*.picks.log_ranks.regret"],
    tools=tools,
)
