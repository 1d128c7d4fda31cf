"""The report. Of restricted data it shows no trace, and no record's name."""

from pathlib import Path

from studyline.evidence.figures import house_style
from studyline.evidence.provenance import Provenance
from studyline.evidence.report import Section, write_report
from studyline.evidence.results import Results
from studyline.sources.ecg.calibration import MOST_RESIDUAL
from studyline.sources.ecg.settings import SIMULATED
from studyline.studies.ecg_delineation.data.records import TEST, TRAINING, VALIDATION, Records
from studyline.studies.ecg_delineation.report import classifier_sections, rater_sections, wave_sections
from studyline.studies.ecg_delineation.settings import EcgDelineationSettings

_HEADLINE = {
    "delineator.f1": "F1 of boundaries, %",
    "delineator.sd_ms": "SD of their error, ms",
    "alpha": "raters' mean alpha",
    "classifier.auroc": "classifier's mean AUROC",
}


def write(
    folder: Path,
    records: Records,
    agreement: Path,
    waves: Path,
    evaluation: Path,
    settings: EcgDelineationSettings,
    provenance: Provenance,
) -> None:
    results = Results.load(evaluation)
    with house_style():
        sections = [
            *wave_sections.boundaries(evaluation, results, settings.evaluation.tolerance_ms),
            *wave_sections.examples(records, waves, evaluation),
            *wave_sections.measurements(waves),
            *rater_sections.sections(agreement, records.restricted),
            *classifier_sections.sections(evaluation, results),
            _data(records),
        ]
        firsts = (
            next((name for name in records.datasets if f"{name}.{key}" in results.values), None) for key in _HEADLINE
        )
        headline = {
            f"{name}.{key}": f"{caption} ({name})"
            for name, (key, caption) in zip(firsts, _HEADLINE.items(), strict=True)
        }
        write_report(
            folder, settings.report.title, _summary(records, settings), sections, results, provenance, headline
        )


def _summary(records: Records, settings: EcgDelineationSettings) -> str:
    parts = []
    if settings.simulate:
        which = f"the data set {SIMULATED}" if settings.datasets else "this report"
        parts.append(f"The records and raters of {which} are simulated, and say nothing certain about real ones.")
    if training := settings.delineator:
        parts.append(
            f"The delineator was trained here for {training.epochs * training.steps_per_epoch:,} steps, from "
            f"{training.start} weights."
        )
    elif records.table.height:
        parts.append("Waves are those of the shipped delineator.")
    if settings.classifier:
        parts.append(f"The classifier learnt from {settings.classifier.labels.replace('_', ' ')} labels.")
    return " ".join([*parts, "This is research software, not a medical device."])


def _data(records: Records) -> Section:
    table = []
    for name, described in records.datasets.items():
        rows, marks, readings = (each.filter(dataset=name) for each in (records.table, records.marks, records.readings))
        parts = " / ".join(f"{(rows['part'] == part).sum():,}" for part in (TRAINING, VALIDATION, TEST))
        table.append(
            {
                "Data set": name,
                "Layout": described.layout,
                "Signals: training / validation / test": parts,
                "Rates, Hz": ", ".join(f"{rate:g}" for rate in rows["rate"].unique().sort().head(4)) or "–",
                "Marked (raters)": f"{marks['record'].n_unique():,} ({marks['rater'].n_unique()})",
                "Rated (raters)": f"{readings['record'].n_unique():,} ({readings['rater'].n_unique()})",
                "Gain replaced": f"{rows['unstretched'].sum():,}",
                "Lead algebra fails": f"{(rows['residual'] > MOST_RESIDUAL).sum():,} of {rows['residual'].count():,}",
                "With a flat lead": f"{(rows['flat_leads'] > 0).sum():,}",
            }
        )
    text = "Parts are drawn by patient. Calibration and lead algebra are checked on each record's first ten seconds."
    return Section("data", "The data", text, table=table)
