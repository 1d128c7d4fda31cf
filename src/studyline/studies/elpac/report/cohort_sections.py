"""The report on the data: what was read, who was kept, who they are, and what they lack."""

from collections.abc import Iterator

import polars as pl

from studyline.evidence.report import Section
from studyline.sources.adni_nacc.harmonised import Harmonised
from studyline.studies.elpac.data.cohort import FEW_PEOPLE
from studyline.studies.elpac.evaluation.fits import Fits
from studyline.studies.elpac.method.batches import LEAST_REFERENCE
from studyline.studies.elpac.report import figure_data, figures
from studyline.studies.elpac.report.table_one import HIDDEN, table_one


def cohort_sections(fits: Fits, downloads: Harmonised | None) -> Iterator[Section]:
    cohort = fits.cohort
    text = (
        "Mean (SD) or count (%) at each person's first visit in the cohort, among those measured, before any "
        f"adjustment. {HIDDEN} hides a cell in which fewer than {FEW_PEOPLE} people are measured, counted or left "
        "over, and any that would give such a count away by subtraction."
    )
    yield Section("table1", "Table 1", text, table=table_one(cohort, fits.held_out["stage"]))
    if cohort.attrition is not None:
        text = (
            "Every person in the files. Rules drop visits, and a person is removed by the rule that takes their last."
        )
        yield Section("attrition", "Attrition", text, table=_rows(cohort.attrition))
    if downloads:
        text = (
            "Each file that was recognised, and what became of its rows. The readers were built from public "
            "documentation, so check these counts, and Table 1, against what you know of your download."
        )
        yield Section("files", "Files read", text, table=_rows(downloads.tables))
    yield from _batches(fits)

    text = (
        "Missing values are integrated out, never filled in, on the assumption that they are missing at random. "
        "A modality that is absent mostly at one end of the stages puts that assumption in doubt."
    )
    x = fits.model.standardise(cohort.visits).numpy()
    data = figure_data.missingness(cohort.design, x, figure_data.staged_visits(cohort, fits.held_out))
    yield Section("missingness", "Missingness", text, figures.missingness(data), data)


def _batches(fits: Fits) -> Iterator[Section]:
    standardiser, visits = fits.model.description.standardiser, fits.cohort.visits
    rows = []
    for key, effects, method, otherwise in (
        ("per", standardiser.calibrations, "Own mean and SD", "taken as not measured"),
        ("batch", standardiser.combat, "ComBat", "left unadjusted"),
    ):
        unfitted = standardiser.unfitted(visits, key)
        columns = {name: getattr(feature, key) for name, feature in fits.cohort.design.features.items()}
        for column in dict.fromkeys(filter(None, columns.values())):
            levels = {level for name in effects if columns[name] == column for level in effects[name].effects}
            others = f"{unfitted[column].sum():,} {otherwise}" if column in unfitted else "none"
            rows.append({"Column": column, "Method": method, "Levels fitted": str(len(levels)), "Other visits": others})
    if rows:
        text = (
            f"Effects were estimated in healthy people, for each tracer, assay or site with at least {LEAST_REFERENCE}."
        )
        yield Section("batches", "Tracers, assays and sites", text, table=rows)


def _rows(frame: pl.DataFrame) -> list[dict[str, str]]:
    return [
        {
            name.replace("_", " ").capitalize().replace("qc", "QC"): f"{cell:,}"
            if isinstance(cell, int)
            else cell or ""
            for name, cell in row.items()
        }
        for row in frame.iter_rows(named=True)
    ]
