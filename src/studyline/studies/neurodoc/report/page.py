"""The benchmark's report. It holds aggregates alone: no file's name, and no subject's."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from studyline.errors import listing
from studyline.evidence.dot_panels import dot_panels
from studyline.evidence.figures import house_style
from studyline.evidence.provenance import Provenance
from studyline.evidence.report import Section, write_report
from studyline.evidence.results import Estimate, Results
from studyline.review.history import COMPLETED, WAITING
from studyline.sources.eeg.settings import Preprocessing
from studyline.studies.neurodoc.data.windows import Windows, stored_task
from studyline.studies.neurodoc.evaluation.metrics import MEASURES
from studyline.studies.neurodoc.evaluation.predictions import SHUFFLED, STATED
from studyline.studies.neurodoc.evaluation.results import DIFFERENCE, SCORES, STANDINGS, Folders, left_out
from studyline.studies.neurodoc.evaluation.scoring import CHANCE
from studyline.studies.neurodoc.method.summary import PREVIEWS, Summary
from studyline.studies.neurodoc.report import figures
from studyline.studies.neurodoc.settings import NeurodocSettings

_CAPTIONS = {name: measure.caption for name, measure in MEASURES.items()}
_HEADLINE = {"entries": "entries", "entries_completed": "reviewed by a person", "tasks": "tasks", "windows": "windows"}
_MOST_SIGNAL_TASKS = 12


def write(
    folder: Path,
    entries: Folders,
    windows: Folders,
    predictions: Folders,
    evaluation: Path,
    settings: NeurodocSettings,
    provenance: Provenance,
) -> None:
    summaries = {name: Summary.load(entry) for (name,), entry in entries.items()}
    scores = pl.read_parquet(evaluation / SCORES, glob=False)
    scores = scores.with_columns(title=pl.format("{}: {}", "dataset", "task"))
    standings = pl.read_parquet(evaluation / STANDINGS, glob=False)
    baseline = settings.evaluation.baseline or next(iter(settings.backbones))
    simulated = [name for name, summary in summaries.items() if summary.simulated]
    with house_style():
        write_report(
            folder,
            title=settings.report.title,
            summary=(
                f"Data sets: {listing(list(summaries), 4)}. Backbones: {listing(list(settings.backbones), 12)}. "
                "Every task ran under one protocol. Each window is predicted by a model that saw nothing of its "
                "subject, session, run or time block, as the task states."
                + f" The recordings of {listing(simulated)} are simulated."
                * bool(simulated)
            ),
            headline=_HEADLINE,
            sections=[
                _scores(scores, predictions),
                *_differences(scores, baseline),
                *_leakage(scores, baseline),
                _entries(summaries, standings),
                _tasks(summaries, windows, settings),
                *_findings(summaries),
                *(
                    section
                    for name, summary in summaries.items()
                    for section in _signals(name, entries[name,], summary)
                ),
            ],
            results=Results.load(evaluation),
            provenance=provenance,
        )


def _scores(scores: pl.DataFrame, predictions: Folders) -> Section:
    stated = scores.filter("stated_metric", split=STATED).with_columns(caption=pl.col("metric").replace(_CAPTIONS))
    marks = pl.when(~pl.col("reviewed")).then(pl.lit("*")), pl.when("confounded").then(pl.lit("†"))
    stated = stated.with_columns(title=pl.concat_str("title", *marks, separator=" ", ignore_nulls=True))
    shown = stated.filter(pl.col("backbone") != CHANCE).rename({"backbone": "name"})
    chance = pl.col("title").replace_strict(dict(stated.filter(backbone=CHANCE).select("title", "value").iter_rows()))
    return Section(
        "scores",
        "Scores",
        "Each task's own metric, pooled over its held-out units, with a 95% interval if it has five units or more. "
        "The dotted line is a model that sees no signal. No person has completed a task marked *. One marked † has "
        "one class in each recording, where a model could recognise the recording or an unnamed person. The claims "
        "leave those out, and those without an interval, unless none has one.",
        dot_panels(shown, title="title", axis=pl.col("caption"), line=chance, columns=3),
        shown.drop("title", "caption", "stated_metric"),
        cautions=left_out(predictions),
    )


def _differences(scores: pl.DataFrame, baseline: str) -> Iterator[Section]:
    differences = scores.filter(split=DIFFERENCE)
    table = [
        {
            "Task": str(title),
            "Metric": _CAPTIONS[rows["metric"][0]],
            "Resampled": rows["resampled"][0] or "too few units",
        }
        | dict.fromkeys(differences["backbone"], "")
        | {row["backbone"]: Estimate(**row).shown(signed=True) for row in rows.iter_rows(named=True)}
        for (title,), rows in differences.partition_by("title", as_dict=True).items()
    ]
    text = f"Each backbone's score less that of {baseline}, with paired 95% intervals. For an error, less is better."
    if table:
        yield Section("differences", f"Against {baseline}", text, table=table)


def _leakage(scores: pl.DataFrame, baseline: str) -> Iterator[Section]:
    own = scores.filter(backbone=baseline, metric="balanced_accuracy")
    if SHUFFLED in own["split"]:
        pairs = own.pivot("split", index="title", values="value")
        text = (
            f"The score of {baseline} under each task's split, and with windows shuffled across as many folds. "
            "Shuffling lets a model recognise the person or the moment, and so overstates what it would do on new data."
        )
        yield Section("leakage", "What the splits prevent", text, figures.leakage(pairs), pairs)


def _entries(summaries: dict[str, Summary], standings: pl.DataFrame) -> Section:
    table = []
    for name, state, changed in standings.iter_rows():
        header, hashes = summaries[name].header, summaries[name].hashes
        assert header
        shown = {COMPLETED: "completed", WAITING: "awaiting review"}.get(state, state.replace("_", " "))
        table.append(
            {
                "Entry": name,
                "Corpus": " ".join(filter(None, [header.dataset, f"({header.year})" * bool(header.year), header.url])),
                "Subjects": str(header.subjects or "unnamed"),
                "Files": str(header.files),
                "Channels": str(header.channels),
                "Drafted by": header.drafted_by,
                "Review": shown + f" (reopened: {changed} changed)" * bool(changed),
                "Document": hashes["document"][:8],
            }
        )
    text = "An entry is completed only by a person, for exactly one version of its document, kernel, rulebook and data."
    return Section("entries", "Entries", text, table=table)


def _tasks(summaries: dict[str, Summary], windows: Folders, settings: NeurodocSettings) -> Section:
    table = []
    for name, summary in summaries.items():
        for task in summary.tasks:
            kept, rejected = Windows.load(windows[name,], task.name), stored_task(windows[name,], task.name).rejected
            counts = [f"{label}: {(kept.y == y).sum():,}" for y, label in enumerate(task.class_names)]
            table.append(
                {
                    "Task": f"{name}: {task.name}",
                    "Kind": f"{task.kind} {task.type}",
                    "Windows": f"{task.epochs.seconds:g} s by {task.epochs.method.replace('_', ' ')}",
                    "Labels": f"{task.label.route} {task.label.field}".strip(),
                    "Split": f"{kept.table['fold'].n_unique()} folds by {task.split.by.replace('_', ' ')}",
                    "Windows kept": "; ".join(counts) or f"{len(kept):,}",
                    "Rejected": "; ".join(f"{count:,} {reason}" for reason, count in rejected.items()) or "none",
                }
            )
    by_setting: dict[Preprocessing, list[str]] = {}
    for name, dataset in settings.datasets.items():
        by_setting.setdefault(dataset.preprocessing, []).append(name)
    text = " ".join(f"For {listing(names, 12)}: {_described(each)}." for each, names in by_setting.items())
    return Section("tasks", "Tasks and preprocessing", text, table=table)


def _findings(summaries: dict[str, Summary]) -> Iterator[Section]:
    table = [
        {"Entry": name, "Rule": finding.rule, "Severity": finding.severity, "Finding": finding.message}
        for name, summary in summaries.items()
        for finding in summary.findings
    ]
    text = "An error would have stopped the run. `studyline neurodoc check` also names the files concerned."
    if table:
        yield Section("findings", "The rulebook's findings", text, table=table)


def _signals(name: str, entry: Path, summary: Summary) -> Iterator[Section]:
    shown = [task.name for task in summary.tasks if task.classes][:_MOST_SIGNAL_TASKS]
    previews = pl.read_parquet(entry / PREVIEWS, glob=False).filter(pl.col("task").is_in(shown))
    text = "Each class's mean, from 1 to 45 Hz. Spectra average the channels."
    text += " Waves are where the classes differ most." * (previews["panel"].n_unique() > 1)
    if previews.height:
        yield Section(f"signals_{name}", f"Signals of {name}", text, figures.class_signals(previews), previews)


def _described(settings: Preprocessing) -> str:
    steps = [
        f"{settings.sampling_rate:g} samples a second",
        f"a notch at {settings.notch_hz:g} Hz" * bool(settings.notch_hz),
        "{:g} to {:g} Hz".format(*settings.band_hz),
        f"the {settings.reference} reference",
        f"windows that span over {settings.reject_uv:g} µV rejected" if settings.reject_uv else "no limit on amplitude",
    ]
    return ", ".join(filter(None, steps))
