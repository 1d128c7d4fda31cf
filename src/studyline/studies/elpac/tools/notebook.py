"""Fitting without a pipeline."""

import warnings

from studyline.errors import InputError
from studyline.settings import Compute
from studyline.sources.frames import TableLike, as_table
from studyline.sources.settings import TableFormat
from studyline.studies.elpac.data.cohort import columns_of, refuse_oversize, type_cohort
from studyline.studies.elpac.data.quality import suites
from studyline.studies.elpac.method.estimator import Elpac
from studyline.studies.elpac.method.selection import choose_structure
from studyline.studies.elpac.method.structure import identifiability
from studyline.studies.elpac.method.training import Trainer
from studyline.studies.elpac.settings import Design, ModelSettings, TrainingSettings


def fit(
    table: TableLike,
    design: Design,
    model: ModelSettings | None = None,
    training: TrainingSettings | None = None,
    *,
    seed: int = 0,
) -> Elpac:
    """Check a cohort by the rules that a pipeline applies, and fit ELPAC to all of it.

    Args:
        table: A CSV, TSV, Parquet or Excel file, or a polars or pandas data frame.
        design: What each column is, as under `source` in a pipeline file.

    Raises:
        InputError: With every fault of the table or the settings.
    """
    model = model or ModelSettings()
    if conflicts := model.conflicts(design):
        raise InputError(*conflicts)
    source = as_table(table, TableFormat(missing=design.missing), columns_of(design))
    cohort = type_cohort(source, design)
    refuse_oversize(cohort, source.name)
    broken = [fault for suite in suites(cohort, design, source.name) for fault in suite.faults()]
    if faults := [message for rule, message in broken if rule.blocking]:
        raise InputError(*faults)
    for _, message in broken:
        warnings.warn(message, stacklevel=2)
    trainer = Trainer(design, training or TrainingSettings(), seed, Compute(workers=1))
    fitted, _ = trainer.fit(cohort, choose_structure(trainer, cohort, model)[0])
    for message in fitted.description.standardiser.discarded(cohort) + identifiability(fitted):
        warnings.warn(message, stacklevel=2)
    return fitted
