"""EEG-X's assets: cleaned corpora → holdouts → encoders → the model, probes and fine-tuning → evaluation → report.

Entries, windows and the baselines' scores are NeuroDoc's own assets. Each step imports what it needs.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from studyline.evidence.provenance import Provenance
from studyline.orchestration.study import Context, Extra, Folders, Study, asset, asset_check
from studyline.review.history import History
from studyline.sources.eeg.settings import Preprocessing
from studyline.studies.eegx.settings import (
    CleaningSettings,
    Corpus,
    DictionarySettings,
    EegxSettings,
    EncoderSettings,
    FineTuningSettings,
    PretrainingSettings,
)
from studyline.studies.neurodoc import Dataset

from . import neurodoc

if TYPE_CHECKING:
    import polars as pl
    import typer

    from studyline.evidence.rules import Suite


@asset(role="data", each=["datasets"])
def cleaned(context: Context, entry: Path, dataset: Dataset, cleaning: CleaningSettings, seed: int) -> None:
    """Each whole recording of a data set, raw and without its artefacts."""
    from studyline.studies.eegx.data.ingestion import Cleaner
    from studyline.studies.neurodoc import recordings

    cleaner = Cleaner(dataset.preprocessing, cleaning, seed, context.compute, context.lasting, context.restricted)
    cleaner.store(context.folder, recordings(dataset), bool(dataset.simulated), context.progress)


@asset(role="data", each=["corpora"])
def cleaned_corpus(
    context: Context, corpus: Corpus, preprocessing: Preprocessing, cleaning: CleaningSettings, seed: int
) -> None:
    """Each recording of an unlabelled corpus, raw and without its artefacts."""
    from studyline.studies.eegx.data.ingestion import Cleaner, unlabelled_recordings

    recordings = unlabelled_recordings(context.items["corpora"], corpus, context.restricted, context.warnings)
    cleaner = Cleaner(preprocessing, cleaning, seed, context.compute, context.lasting, context.restricted)
    cleaner.store(context.folder, recordings, bool(corpus.simulated), context.progress)


@asset(role="data")
def holdouts(
    context: Context,
    entry: Folders,
    windows: Folders,
    cleaned: Folders,
    cleaned_corpus: Folders,
    unseen: tuple[str, ...],
    predicts: str | None,
) -> None:
    """The recordings that each fold's pretraining may see: none of a person whom the fold tests."""
    from studyline.studies.eegx.data.holdouts import plan, read_corpora
    from studyline.studies.eegx.data.tasks import chosen_task, classified

    tasks = classified(entry, windows, context.warnings)
    chosen_task(tasks, predicts)  # refuses a mistyped name before anything is trained
    tables = [(task.dataset, task.windows.table) for task in tasks]
    plan(read_corpora(cleaned, cleaned_corpus), tables, unseen).save(context.folder)


@asset_check(asset=holdouts)
def can_be_pretrained_on(
    holdouts: Path,
    entry: Folders,
    windows: Folders,
    cleaned: Folders,
    cleaned_corpus: Folders,
    pretraining: PretrainingSettings,
) -> "list[Suite]":
    """There are windows to pretrain on, and no fold has those of a test subject."""
    from studyline.studies.eegx.data.holdouts import Holdouts, read_corpora
    from studyline.studies.eegx.data.quality import suites
    from studyline.studies.eegx.data.tasks import classified

    recordings = read_corpora(cleaned, cleaned_corpus)
    return suites(Holdouts.load(holdouts), recordings, classified(entry, windows), pretraining.window_s)


@asset(role="data")
def encoder(
    context: Context,
    holdouts: Path,
    cleaned: Folders,
    cleaned_corpus: Folders,
    size: EncoderSettings,
    dictionary: DictionarySettings,
    pretraining: PretrainingSettings,
    seed: int,
) -> None:
    """The encoder that is kept, pretrained on everyone."""
    from studyline.studies.eegx.data.holdouts import Holdouts, read_corpora
    from studyline.studies.eegx.method.pretraining import Pretrainer

    recordings = read_corpora(cleaned, cleaned_corpus)
    pool = [recordings[key] for key in Holdouts.load(holdouts).pool]
    pretrainer = Pretrainer(size, dictionary, pretraining, seed, context.compute)
    pretrainer.store(context.folder, pool, pool[0].sampling_rate, context.kept)


@asset(role="model")
def model(
    context: Context,
    encoder: Path,
    entry: Folders,
    windows: Folders,
    cleaned: Folders,
    predicts: str | None,
    preprocessing: Preprocessing,
    pretraining: PretrainingSettings,
    fine_tuning: FineTuningSettings,
    seed: int,
) -> None:
    """That encoder and, fine-tuned from it on all of one task's windows, a classifier."""
    from studyline.studies.eegx.data.cutting import Cutting
    from studyline.studies.eegx.data.tasks import chosen_task, classified
    from studyline.studies.eegx.method.final import blind_spots, store_model
    from studyline.studies.eegx.method.fine_tuning import Tuner

    tasks, tuner = classified(entry, windows), Tuner(fine_tuning, seed, context.compute)
    task = chosen_task(tasks, predicts)
    context.warnings.extend(blind_spots(encoder, tasks))
    embedding = Cutting(preprocessing=preprocessing, seconds=pretraining.window_s)
    curves = store_model(context.folder, encoder, embedding, task, cleaned, tuner, context.kept, context.warnings)
    context.curves.update(curves)


@asset(role="data")
def pretrained(
    context: Context,
    holdouts: Path,
    cleaned: Folders,
    cleaned_corpus: Folders,
    size: EncoderSettings,
    dictionary: DictionarySettings,
    pretraining: PretrainingSettings,
    seed: int,
) -> None:
    """An encoder for each fold, pretrained without its test subjects."""
    from studyline.studies.eegx.data.holdouts import Holdouts, read_corpora
    from studyline.studies.eegx.method.pretraining import Pretrainer

    pretrainer = Pretrainer(size, dictionary, pretraining, seed, context.compute, context.items.get("ablations", ""))
    recordings = read_corpora(cleaned, cleaned_corpus)
    pretrainer.store_folds(context.folder, recordings, Holdouts.load(holdouts), context.kept, context.progress)


@asset(role="data", each=["ablations"])
def ablated(
    context: Context,
    holdouts: Path,
    cleaned: Folders,
    cleaned_corpus: Folders,
    size: EncoderSettings,
    dictionary: DictionarySettings,
    pretraining: PretrainingSettings,
    seed: int,
) -> None:
    """The same with one part of the method taken away, for as many steps."""
    pretrained.function(context, holdouts, cleaned, cleaned_corpus, size, dictionary, pretraining, seed)


@asset(role="data")
def probes(
    context: Context,
    holdouts: Path,
    pretrained: Path,
    ablated: Folders,
    entry: Folders,
    windows: Folders,
    cleaned: Folders,
    cleaned_corpus: Folders,
    seed: int,
) -> None:
    """Every window's prediction by a linear model on frozen encoders: pretrained, ablated and random."""
    from studyline.studies.eegx.data.tasks import classified
    from studyline.studies.eegx.evaluation.trials import Trials

    trials = Trials.of(holdouts, [cleaned, cleaned_corpus], seed, context.compute, context.kept)
    jobs = trials.probing(classified(entry, windows), pretrained, {name: each for (name,), each in ablated.items()})
    trials.run(context.folder, jobs, context.progress)


@asset(role="data")
def tuned(
    context: Context,
    holdouts: Path,
    pretrained: Path,
    entry: Folders,
    windows: Folders,
    cleaned: Folders,
    cleaned_corpus: Folders,
    fine_tuning: FineTuningSettings,
    seed: int,
) -> None:
    """Every window's prediction by a fine-tuned encoder, and by networks trained from scratch."""
    from studyline.studies.eegx.data.tasks import classified
    from studyline.studies.eegx.evaluation.trials import Trials
    from studyline.studies.eegx.method.fine_tuning import Tuner

    trials = Trials.of(holdouts, [cleaned, cleaned_corpus], seed, context.compute, context.kept)
    jobs = trials.tuning(classified(entry, windows), pretrained, Tuner(fine_tuning, seed, context.compute))
    trials.run(context.folder, jobs, context.progress)


@asset(role="data")
def reconstructions(
    context: Context,
    holdouts: Path,
    pretrained: Path,
    ablated: Folders,
    cleaned: Folders,
    cleaned_corpus: Folders,
    pretraining: PretrainingSettings,
    seed: int,
) -> None:
    """How well each network recovers strangers' cleaned signal from half of a window with a blink in it."""
    from studyline.studies.eegx.data.holdouts import Holdouts, read_corpora
    from studyline.studies.eegx.evaluation.reconstructions import FULL, store_reconstructions

    encoders = {FULL: pretrained} | {name: each for (name,), each in ablated.items()}
    recordings, split = read_corpora(cleaned, cleaned_corpus), Holdouts.load(holdouts)
    store_reconstructions(context.folder, recordings, split, encoders, pretraining, seed, context.compute)


@asset(role="evaluation")
def evaluation(
    context: Context,
    entry: Folders,
    windows: Folders,
    scores: Folders,
    holdouts: Path,
    cleaned: Folders,
    cleaned_corpus: Folders,
    probes: Path,
    tuned: Path,
    reconstructions: Path,
    history: History,
    evaluation: Any,
    seed: int,
) -> None:
    """Scores by method, condition and subject, and the claims."""
    from studyline.studies.eegx.data.holdouts import Holdouts, read_corpora
    from studyline.studies.eegx.data.tasks import classified
    from studyline.studies.eegx.evaluation.results import evaluate
    from studyline.studies.eegx.evaluation.scoring import Scores

    tasks, recordings = classified(entry, windows), read_corpora(cleaned, cleaned_corpus)
    scored = [Scores(task, [tuned, probes], scores, history, evaluation.resamples, seed) for task in tasks]
    pool = [recordings[key] for key in Holdouts.load(holdouts).pool]
    context.warnings.extend(
        evaluate(context.folder, scored, reconstructions, pool, evaluation.baseline, context.restricted)
    )


@asset(role="report")
def report(
    context: Context,
    holdouts: Path,
    cleaned: Folders,
    cleaned_corpus: Folders,
    encoder: Path,
    reconstructions: Path,
    evaluation: Path,
    settings: EegxSettings,
    provenance: Provenance,
) -> None:
    """One HTML page, with its figures and tables beside it for a paper."""
    from studyline.studies.eegx.data.holdouts import Holdouts, read_corpora
    from studyline.studies.eegx.report.page import write

    recordings, split = read_corpora(cleaned, cleaned_corpus), Holdouts.load(holdouts)
    write(context.folder, recordings, split, encoder, reconstructions, evaluation, settings, provenance)
    context.metadata["figure"] = "figures/scalp_maps.png"


def draft(data: Path, written_as: str, options: dict[str, object]) -> str:
    from studyline.orchestration.workspace import Workspace
    from studyline.studies.eegx.tools.draft import draft_pipeline

    return draft_pipeline(Workspace.find().root, data, written_as, options)


def predict(model: Path, data: Any, settings: EegxSettings | None, options: dict[str, object]) -> "pl.DataFrame":
    from studyline.studies.eegx import EegX

    return EegX.load(model).predict(data, **options)


def tools() -> "typer.Typer":
    from studyline.studies.eegx.tools.commands import app

    return app


STUDY = Study(
    summary="An EEG encoder, pretrained on any recordings, that embeds or classifies those of any headset",
    settings=EegxSettings,
    assets=[
        *(neurodoc.entry, neurodoc.windows, cleaned, cleaned_corpus, holdouts, encoder, model),
        *(pretrained, ablated, probes, tuned, reconstructions, neurodoc.scores, evaluation, report),
    ],
    checks=[*neurodoc.STUDY.checks, can_be_pretrained_on],
    draft=draft,
    predict=predict,
    headline=["*.eegx.balanced_accuracy", "*.probe.balanced_accuracy", "reconstruction.eegx.error"],
    review=neurodoc.review,
    tools=tools,
    extra=Extra("eeg", ["mne", "mne_bids", "edfio", "pymatreader", "pyriemann", "mne_icalabel", "picard"]),
)
