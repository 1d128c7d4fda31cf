"""NeuroDoc's assets: for each data set, entry → windows → each backbone's scores; then evaluation → report.

Each step imports what it needs. That keeps the commands quick, and tells the fingerprint which code it runs.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from studyline.evidence.provenance import Provenance
from studyline.orchestration.study import Context, Extra, Folders, Study, asset, asset_check
from studyline.review.desk import Desk
from studyline.review.history import History
from studyline.studies.neurodoc.settings import Backbone, Dataset, EvaluationSettings, NeurodocSettings

if TYPE_CHECKING:
    import typer

    from studyline.evidence.rules import Suite


@asset(role="data", each=["datasets"])
def entry(context: Context, dataset: Dataset) -> None:
    """The rulebook's findings, from executing the entry's kernel on the recordings."""
    from studyline.studies.neurodoc.data.entry import Entry
    from studyline.studies.neurodoc.data.simulation import recordings_of
    from studyline.studies.neurodoc.method.admission import store_audit

    audited, data = Entry.read(dataset.entry), recordings_of(dataset)
    summary = store_audit(context.folder, audited, data, simulated=bool(dataset.simulated), tasks=dataset.tasks)
    context.metadata.update(tasks=len(summary.tasks), findings=len(summary.findings))


@asset_check(asset=entry)
def keeps_the_rules(context: Context, entry: Path) -> "list[Suite]":
    """The document agrees with its kernel and the data, and the class counts with the design."""
    from studyline.studies.neurodoc.method.admission import entry_suite

    return [entry_suite(entry, context.items["datasets"], context.restricted)]


@asset(role="data", each=["datasets"])
def windows(context: Context, entry: Path, dataset: Dataset) -> None:
    """Every task's preprocessed windows, with their labels and folds."""
    from studyline.studies.neurodoc.data.corpus import Corpus
    from studyline.studies.neurodoc.data.entry import Entry
    from studyline.studies.neurodoc.data.ingestion import store_windows
    from studyline.studies.neurodoc.data.simulation import recordings_of
    from studyline.studies.neurodoc.method.summary import Summary

    summary, corpus = Summary.load(entry), Corpus(recordings_of(dataset), Entry.read(dataset.entry))
    stored = store_windows(context.folder, corpus, summary.tasks, summary.channels, dataset.preprocessing)
    context.metadata["rejected"] = {name: task.rejected for name, task in stored.items()}


@asset_check(asset=windows)
def can_be_trained_on(context: Context, windows: Path) -> "list[Suite]":
    """Preprocessing has left every class in every fold's training windows."""
    from studyline.studies.neurodoc.data.quality import window_suites

    return window_suites(windows, context.items["datasets"])


@asset(role="data", each=["datasets", "backbones"])
def scores(context: Context, windows: Path, backbone: Backbone, seed: int) -> None:
    """One backbone's prediction of every window, by models that never saw the window's unit."""
    from studyline.studies.neurodoc.evaluation.protocol import Protocol

    protocol = Protocol(context.items["backbones"], backbone, seed, context.compute, context.kept)
    protocol.run(windows, context.folder, context.progress)


@asset(role="evaluation")
def evaluation(
    context: Context,
    entry: Folders,
    windows: Folders,
    scores: Folders,
    history: History,
    evaluation: EvaluationSettings,
    seed: int,
) -> None:
    """Metrics and claims, each marked by whether a person has reviewed its entry."""
    from studyline.studies.neurodoc.evaluation.results import evaluate

    context.warnings.extend(evaluate(context.folder, entry, windows, scores, history, evaluation, seed))


@asset(role="report")
def report(
    context: Context,
    entry: Folders,
    windows: Folders,
    scores: Folders,
    evaluation: Path,
    settings: NeurodocSettings,
    provenance: Provenance,
) -> None:
    """One HTML page of aggregates, with its figures and tables beside it for a paper."""
    from studyline.studies.neurodoc.report.page import write

    write(context.folder, entry, windows, scores, evaluation, settings, provenance)


def draft(data: Path, written_as: str, options: dict[str, object]) -> str:
    from studyline.orchestration.workspace import Workspace
    from studyline.studies.neurodoc.tools.draft import draft_pipeline

    return draft_pipeline(Workspace.find().root, data, written_as, options)


def review(settings: NeurodocSettings, outputs: Path) -> Desk:
    from studyline.studies.neurodoc.tools.desk import EntryDesk

    return EntryDesk(settings)


def tools() -> "typer.Typer":
    from studyline.studies.neurodoc.tools.commands import app

    return app


STUDY = Study(
    summary="An EEG corpus as reviewed, executable tasks, on which models are compared",
    settings=NeurodocSettings,
    assets=[entry, windows, scores, evaluation, report],
    checks=[keeps_the_rules, can_be_trained_on],
    draft=draft,
    headline=["*.balanced_accuracy", "*.r2"],
    review=review,
    tools=tools,
    extra=Extra("eeg", ["mne", "mne_bids", "edfio", "pymatreader", "pyriemann"]),
)
