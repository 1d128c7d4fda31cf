"""The report's opening, and the order of its sections."""

from pathlib import Path

from studyline.errors import counted
from studyline.evidence.figures import house_style
from studyline.evidence.provenance import Provenance
from studyline.evidence.report import Section, write_report
from studyline.evidence.results import Results
from studyline.sources.adni_nacc.harmonised import Harmonised
from studyline.studies.elpac.evaluation.fits import Fits
from studyline.studies.elpac.evaluation.scoreboard import hidden_unit
from studyline.studies.elpac.report.cohort_sections import cohort_sections
from studyline.studies.elpac.report.methods import methods
from studyline.studies.elpac.report.model_sections import model_sections
from studyline.studies.elpac.report.validation_sections import compared, validation_sections
from studyline.studies.elpac.settings import ElpacSettings


def write(
    folder: Path, harmonised: Path, fits: Fits, results: Results, settings: ElpacSettings, provenance: Provenance
) -> None:
    downloads = Harmonised.load(harmonised) if Harmonised.is_in(harmonised) else None
    paragraph = methods(fits, settings)
    (folder / "methods.txt").write_text(paragraph + "\n", encoding="utf-8")
    headline = compared(fits, results) | {
        "loading_cosine": "Cosine of true and fitted axes",
        "coverage": f"Coverage of 90% intervals for a hidden {hidden_unit(fits.cohort.design)}",
    }
    with house_style():
        sections = [
            *model_sections(fits, results),
            *validation_sections(fits, results),
            *cohort_sections(fits, downloads),
            Section("methods", "Methods", paragraph),
        ]
        write_report(
            folder,
            title=settings.report.title,
            summary=_summary(fits, results),
            headline=headline,
            sections=sections,
            results=results,
            provenance=provenance,
        )


def _summary(fits: Fits, results: Results) -> str:
    counts, model = results.values, fits.model
    modalities = counted(len(model.design.modalities), "modality", "modalities")
    axes = counted(model.axes, "coordination axis", "coordination axes")
    return (
        f"{counts['people']:,} {'simulated ' * fits.cohort.simulated}people ({counts['visits']:,} visits) were staged "
        f"from {len(model.design.features)} features in {modalities}, with {counted(model.subtypes, 'subtype')} "
        f"and {axes}. "
        "Stage runs from 0 to 1 and is a rank in this cohort, not a time. Stages and scores are out of fold, from "
        f"{fits.held_out['fold'].n_unique()} folds split by person; curves come from a fit to everyone. "
        "Intervals on scores are 95%, from resampling people."
    )
