"""EAT's assets: items → diagnosis, windows → update and controls → model → scores and timings → evaluation → report.

Without `training` there is only the diagnosis. Each step imports what it needs.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from studyline.evidence.provenance import Provenance
from studyline.learning.language.settings import Pretrained
from studyline.orchestration.study import Context, Extra, Folders, Study, asset, asset_check
from studyline.sections import Intervals
from studyline.sources.texts.settings import TextFiles, Texts
from studyline.studies.eat.settings import (
    Decoding,
    EatSettings,
    Eviction,
    Prompts,
    Quantisation,
    Task,
    Tests,
    Training,
    Windows,
)

if TYPE_CHECKING:
    import polars as pl
    import typer

    from studyline.evidence.rules import Suite

Tasks = dict[str, Task]


@asset(role="data")
def items(
    context: Context,
    texts: Texts,
    test_texts: TextFiles | None,
    tasks: Tasks,
    pretrained: Pretrained,
    windows: Windows,
    tests: Tests,
) -> None:
    """The test windows, hidden keys and questions, as the model's tokens."""
    from studyline.learning.language.decoder import Tokens
    from studyline.sources.texts.reading import load_texts
    from studyline.studies.eat.data.items import make_items, save_items
    from studyline.studies.eat.data.parts import split_texts

    read = load_texts(test_texts or texts, context.restricted)
    tested = read["text"].to_list() if test_texts else split_texts(read, with_test=True)["test"]
    save_items(context.folder, make_items(tested, tasks, Tokens.of(pretrained), windows, tests, context.restricted))


@asset_check(asset=items)
def are_enough(items: Path, tasks: Tasks, tests: Tests) -> "Suite":
    """There are windows and questions to score."""
    from studyline.studies.eat.data.items import load_items, suite

    return suite(load_items(items), tasks, tests)


@asset(role="data", when="training")
def training_windows(
    context: Context,
    texts: Texts,
    test_texts: TextFiles | None,
    pretrained: Pretrained,
    windows: Windows,
    training: Training,
    items: Path,
) -> None:
    """The training and validation windows. Their check reads the items too."""
    from studyline.learning.language.decoder import Tokens
    from studyline.sources.texts.reading import load_texts
    from studyline.studies.eat.data.parts import split_texts, store_windows

    parts = split_texts(load_texts(texts, context.restricted), with_test=not test_texts)
    store_windows(context.folder, parts, Tokens.of(pretrained), windows, training)


@asset_check(asset=training_windows)
def are_not_the_test(training_windows: Path, items: Path, windows: Windows, training: Training) -> "Suite":
    """There are windows to train on, and they do not repeat the test text."""
    from studyline.studies.eat.data.items import load_items, whole_windows
    from studyline.studies.eat.data.parts import suite, wanted_windows

    return suite(training_windows, whole_windows(load_items(items)), wanted_windows(training, windows))


@asset(role="data")
def diagnosis(
    context: Context, items: Path, pretrained: Pretrained, quantisation: Quantisation, eviction: Eviction
) -> None:
    """Each item's score before any training: uncompressed, quantised, evicted and both."""
    from studyline.learning.fit import repeatable
    from studyline.learning.language.decoder import Decoder
    from studyline.studies.eat.data.items import load_items
    from studyline.studies.eat.evaluation.protocol import Protocol, save_scores

    with repeatable(0, context.compute):
        protocol, decoder = (
            Protocol(load_items(items), eviction, context.kept),
            Decoder.load(pretrained, context.compute),
        )
        save_scores(context.folder, protocol.diagnose(decoder, quantisation.group))


def _train(context: Context, arms: list[str], training_windows: Path, pretrained: Pretrained, *plan: Any) -> None:
    from studyline.learning.language.decoder import Decoder
    from studyline.studies.eat.data.parts import load_windows
    from studyline.studies.eat.method.training import Course

    course = Course(context.compute, load_windows(training_windows, "training")["tokens"].to_list(), *plan)
    decoder = Decoder.load(pretrained, context.compute)
    context.curves.update({arm: course.store(context.folder, decoder, arm, context.kept) for arm in arms})


@asset(role="data", when="training")
def update(
    context: Context,
    training_windows: Path,
    pretrained: Pretrained,
    windows: Windows,
    quantisation: Quantisation,
    eviction: Eviction,
    training: Training,
    seed: int,
) -> None:
    """What EAT adds to the weights."""
    _train(context, ["eat"], training_windows, pretrained, windows, quantisation, eviction, training, seed)


@asset(role="data", when="training")
def controls(
    context: Context,
    training_windows: Path,
    pretrained: Pretrained,
    windows: Windows,
    quantisation: Quantisation,
    training: Training,
    seed: int,
) -> None:
    """The same training without eviction, and without any compression."""
    _train(context, ["qat", "tuned"], training_windows, pretrained, windows, quantisation, None, training, seed)


@asset(role="model", when="training")
def model(
    context: Context,
    update: Path,
    training_windows: Path,
    pretrained: Pretrained,
    windows: Windows,
    quantisation: Quantisation,
    eviction: Eviction,
) -> None:
    """The export: EAT's weights in 4 bits, with the tokenizer and the rule of eviction."""
    from studyline.learning.fit import repeatable
    from studyline.studies.eat.data.items import text_items
    from studyline.studies.eat.data.parts import load_windows
    from studyline.studies.eat.evaluation.protocol import Protocol
    from studyline.studies.eat.method.compact import CompactModel, export
    from studyline.studies.eat.method.training import updated_model

    folder, compute = context.folder, context.compute
    with repeatable(0, compute):
        export(
            folder,
            updated_model(pretrained, update, "eat", compute),
            quantisation.group,
            eviction,
            windows.continuation,
        )
        protocol = Protocol(text_items(load_windows(training_windows, "validation"), windows), eviction, context.kept)
        protocol.validate(CompactModel.load(folder, compute.device).decoder).save(folder)


@asset(role="data", when="training")
def scores(
    context: Context,
    items: Path,
    model: Path,
    controls: Path,
    pretrained: Pretrained,
    quantisation: Quantisation,
    eviction: Eviction,
) -> None:
    """Each item's score with the export and with the controls."""
    from studyline.learning.fit import repeatable
    from studyline.studies.eat.data.items import load_items
    from studyline.studies.eat.evaluation.protocol import Protocol, save_scores

    protocol = Protocol(load_items(items), eviction, context.kept)
    with repeatable(0, context.compute):
        save_scores(context.folder, protocol.compare(model, controls, pretrained, quantisation.group, context.compute))


@asset(role="data", when="training")
def timings(context: Context, items: Path, model: Path, decoding: Decoding) -> None:
    """The bytes of the export's cache, and its speed."""
    from studyline.learning.fit import repeatable
    from studyline.studies.eat.data.items import load_items, whole_windows
    from studyline.studies.eat.evaluation.decoding import store_timings

    with repeatable(0, context.compute):
        store_timings(context.folder, model, whole_windows(load_items(items)), decoding, context.compute.device)


@asset(role="evaluation")
def evaluation(
    context: Context,
    diagnosis: Path,
    scores: Folders,
    timings: Folders,
    texts: Texts,
    test_texts: TextFiles | None,
    tasks: Tasks,
    evaluation: Intervals,
    seed: int,
) -> None:
    """Perplexity, recall and accuracy with their intervals, and the claims."""
    from studyline.sources.texts.settings import described
    from studyline.studies.eat.evaluation.decoding import load_timings
    from studyline.studies.eat.evaluation.protocol import load_scores
    from studyline.studies.eat.evaluation.results import evaluate

    found = load_scores(diagnosis, *scores.values()), load_timings(timings.get(()))
    evaluate(*found, described(test_texts or texts), tasks, evaluation.resamples, seed).save(context.folder)


@asset(role="report")
def report(
    context: Context,
    diagnosis: Path,
    update: Folders,
    controls: Folders,
    scores: Folders,
    timings: Folders,
    evaluation: Path,
    settings: EatSettings,
    provenance: Provenance,
) -> None:
    """One HTML page, with its figures and tables beside it for a paper."""
    from studyline.evidence.results import Results
    from studyline.studies.eat.evaluation.decoding import load_timings
    from studyline.studies.eat.evaluation.protocol import load_scores
    from studyline.studies.eat.method.training import curves_in
    from studyline.studies.eat.report.page import write

    found = load_scores(diagnosis, *scores.values()), load_timings(timings.get(()))
    curves = curves_in(*update.values(), *controls.values())
    write(context.folder, *found, curves, Results.load(evaluation), settings, provenance)


def draft(data: Path, written_as: str, options: dict[str, object]) -> str:
    from studyline.studies.eat.tools.draft import draft_pipeline

    return draft_pipeline(data, written_as, options)


def predict(model: Path, data: Any, settings: EatSettings | None, options: dict[str, object]) -> "pl.DataFrame":
    from studyline.settings import parse
    from studyline.studies.eat.tools.completing import complete

    device, restricted = (settings.compute.device, settings.restricted) if settings else ("cpu", True)
    return complete(model, data, parse(Prompts, options, "--read"), device, restricted)


def tools() -> "typer.Typer":
    from studyline.studies.eat.tools.commands import app

    return app


STUDY = Study(
    summary="A language model with 4-bit weights and an evicted 8-bit cache, diagnosed and trained for both",
    settings=EatSettings,
    assets=[items, training_windows, diagnosis, update, controls, model, scores, timings, evaluation, report],
    checks=[are_enough, are_not_the_test],
    draft=draft,
    predict=predict,
    headline=["both.perplexity", "eat.perplexity", "qat.perplexity"],
    tools=tools,
    extra=Extra("language", ["transformers"]),
)
