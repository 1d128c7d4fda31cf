"""The report. Of restricted data it shows no trace."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from studyline.evidence.dot_panels import dot_panels
from studyline.evidence.figures import estimate_table, house_style
from studyline.evidence.provenance import Provenance
from studyline.evidence.report import Section, write_report
from studyline.evidence.results import Results
from studyline.studies.ecg_delineation import Delineator
from studyline.studies.ecg_reasoning.data.samples import SAMPLES, Sample, read_samples
from studyline.studies.ecg_reasoning.data.signals import Signals
from studyline.studies.ecg_reasoning.data.trees import title
from studyline.studies.ecg_reasoning.evaluation.results import RATED_FILE, TALLIES_FILE
from studyline.studies.ecg_reasoning.evaluation.scoring import FIGURES
from studyline.studies.ecg_reasoning.method.answering import OWN, SWAPPED
from studyline.studies.ecg_reasoning.method.explaining import chain_of
from studyline.studies.ecg_reasoning.method.reading import Reading
from studyline.studies.ecg_reasoning.report.explanation import draw
from studyline.studies.ecg_reasoning.settings import FLOOR, MEASURING, EcgReasoningSettings

_CALLED = {MEASURING: "the measuring responder", FLOOR: "the floor, which never sees the signal"}
_CIRCULAR = (
    "The measuring pipeline labelled these samples, and no person has checked them. So the measuring responder is "
    "right by construction: its score shows only that each question can be answered from the signal."
)


def write(
    folder: Path,
    collected: Path,
    signals: Signals,
    evaluation: Path,
    settings: EcgReasoningSettings,
    provenance: Provenance,
) -> None:
    results, samples = Results.load(evaluation), read_samples(collected / SAMPLES)
    tallies, names = pl.read_parquet(evaluation / TALLIES_FILE, glob=False), [MEASURING, *settings.models, FLOOR]
    built = any(each.metadata.labelled_by for each in samples)
    summary = [
        "The ECGs called simulated say nothing certain about real ones." * bool(settings.simulate),
        f"{len(samples):,} samples on {len(signals.places):,} ECGs were {'built' if built else 'asked'}.",
        "Each leads to a diagnosis through loops of criterion, finding, grounding in the signal, and decision.",
        "This is research software, not a medical device.",
    ]
    with house_style():
        sections = [
            _scores(results, names, built),
            _steps(results, names, tallies),
            _diagnoses(tallies, names),
            *_raters(evaluation),
            *(() if settings.restricted else _example(samples, signals, settings.delineator)),
        ]
        headline = {f"{name}.completion": f"Completion of {_CALLED.get(name, name)}" for name in names}
        if built:
            headline[f"{MEASURING}.completion"] += ", by construction"
        write_report(
            folder, settings.report.title, " ".join(filter(None, summary)), sections, results, provenance, headline
        )


def _scores(results: Results, names: list[str], built: bool) -> Section:
    estimates = estimate_table(
        ({"figure": figure.capitalize(), "name": name + suffix}, results.metrics[key])
        for figure in ("completion", "depth")
        for name in names
        for key, suffix in ((f"{name}.{figure}", ""), (f"{name}.{SWAPPED}.{figure}", ", another patient's ECG"))
        if key in results.metrics
    )
    floor = pl.col("value").filter(pl.col("name") == FLOOR).first().over("figure").fill_null(0)
    axis = pl.when(figure="Depth").then(pl.lit("stages, of 4")).otherwise(pl.lit("share of samples"))
    text = (
        "Completion needs every step of a sample right. Depth counts a grounded loop's stages up to its first error. "
        "The floor, dotted, never sees the signal: it knows the rules, gives the commonest finding and leads, and "
        "guesses the rest. Bars are 95% intervals from resampling patients, if there are five."
    )
    figure = dot_panels(estimates, title="figure", axis=axis, line=floor)
    return Section("scores", "Completion and Depth", text, figure, estimates, cautions=[_CIRCULAR] * built)


def _steps(results: Results, names: list[str], tallies: pl.DataFrame) -> Section:
    asked = tallies.filter(responder=FLOOR)
    table = [
        {"Step": step.replace("_", " ").capitalize(), "Questions": f"{asked[f'{step}_of'].sum():,.0f}"}
        | {name: results.metrics[f"{name}.{step}"].shown() for name in names}
        for step in list(FIGURES)[2:]
    ]
    text = (
        "Accuracies, and lastly the share of replies that choose no option, which count as wrong. A language model's "
        "history holds the right answers so far. The measuring responder is never given one, so its errors carry on."
    )
    return Section("steps", "Step by step", text, table=table)


def _diagnoses(tallies: pl.DataFrame, names: list[str]) -> Section:
    table = []
    for (diagnosis,), rows in (
        tallies.filter(condition=OWN).sort("diagnosis").partition_by("diagnosis", as_dict=True).items()
    ):
        labels = rows.filter(responder=FLOOR)["label"]
        row = {"Diagnosis": title(diagnosis), "Positive": f"{labels.sum():,}", "Negative": f"{(~labels).sum():,}"}
        table.append(
            row | {name: f"{rows.filter(responder=name).select(pl.mean('completion')).item():.2f}" for name in names}
        )
    return Section("diagnoses", "By diagnosis", "The samples, and each responder's Completion.", table=table)


def _raters(evaluation: Path) -> Iterator[Section]:
    if not (evaluation / RATED_FILE).exists():
        return
    ours, theirs = pl.col("present"), pl.col("rated")
    cells = {
        "Both": ours & theirs,
        "Raters alone": theirs & ~ours,
        "Rules alone": ours & ~theirs,
        "Neither": ~ours & ~theirs,
    }
    counts = (
        pl.read_parquet(evaluation / RATED_FILE, glob=False)
        .group_by("diagnosis")
        .agg(**{name: each.sum() for name, each in cells.items()})
    )
    table = [
        {"Diagnosis": title(row["diagnosis"])} | {name: f"{row[name]:,}" for name in cells}
        for row in counts.sort("diagnosis").iter_rows(named=True)
    ]
    text = "Who found each diagnosis, among all the rated ECGs. Raters use more than these fixed criteria."
    yield Section("raters", "The rules beside the raters", text, table=table)


def _example(samples: list[Sample], signals: Signals, weights: Path | None) -> Iterator[Section]:
    sample = max(samples, key=lambda each: (each.metadata.dx_label, len(each.data.reasoning) == 3))
    if (reading := Reading(signals.read(sample.ecg), Delineator.load(weights))).faults:
        return
    chain = chain_of(reading, sample.metadata.target_dx)
    for number, link in enumerate(chain.links, 1):
        opening = f"The measuring responder looks for {title(chain.diagnosis)} in {reading.ecg.name}. " * (number == 1)
        closing = f" {chain.verdict}. {chain.caution}".rstrip() * (number == len(chain.links))
        heading = f"An explanation, step {number}"
        yield Section(f"example_{number}", heading, f"{opening}{link}{closing}", draw(reading.ecg, link))
