"""The Jacobian study's assets: contexts → the trained and the untrained model's surveys → evaluation → report.

Each step imports what it needs.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from studyline.evidence.provenance import Provenance
from studyline.learning.language.settings import Pretrained
from studyline.orchestration.study import Context, Extra, Study, asset, asset_check
from studyline.sources.texts.settings import Texts
from studyline.studies.jacobians.settings import Analysis, Contexts, Evaluation, JacobiansSettings

if TYPE_CHECKING:
    import typer

    from studyline.evidence.rules import Suite


@asset(role="data")
def windows(context: Context, texts: Texts, pretrained: Pretrained, contexts: Contexts, seed: int) -> None:
    """The contexts, as the model's tokens."""
    from studyline.learning.language.decoder import Tokens
    from studyline.sources.texts.reading import load_texts
    from studyline.studies.jacobians.data.contexts import cut_contexts, save_contexts

    read = load_texts(texts, context.restricted)["text"].to_list()
    save_contexts(context.folder, cut_contexts(read, Tokens.of(pretrained), contexts, seed))


@asset_check(asset=windows)
def are_enough_and_differ(windows: Path, contexts: Contexts) -> "Suite":
    """There are as many contexts as were asked for, and they do not repeat each other."""
    from studyline.studies.jacobians.data.contexts import load_contexts, suite

    return suite(load_contexts(windows), contexts)


def _survey(
    context: Context, windows: Path, pretrained: Pretrained, analysis: Analysis, seed: int, trained: bool
) -> None:
    from studyline.studies.jacobians.data.contexts import load_contexts
    from studyline.studies.jacobians.method.survey import load_decoder, survey

    decoder = load_decoder(pretrained, trained, seed, context.compute)
    survey(decoder, load_contexts(windows), analysis, seed, context.compute, context.kept).save(context.folder)


@asset(role="data")
def trained(context: Context, windows: Path, pretrained: Pretrained, analysis: Analysis, seed: int) -> None:
    """Each block's spectra, running products and communities."""
    _survey(context, windows, pretrained, analysis, seed, trained=True)


@asset(role="data")
def untrained(context: Context, windows: Path, pretrained: Pretrained, analysis: Analysis, seed: int) -> None:
    """The same, with the first weights that the architecture draws."""
    _survey(context, windows, pretrained, analysis, seed, trained=False)


@asset(role="evaluation")
def evaluation(
    context: Context, windows: Path, trained: Path, untrained: Path, texts: Texts, evaluation: Evaluation, seed: int
) -> None:
    """Each finding, against its permutation null and the untrained model."""
    from studyline.sources.texts.settings import described
    from studyline.studies.jacobians.data.contexts import load_contexts
    from studyline.studies.jacobians.evaluation.results import evaluate
    from studyline.studies.jacobians.method.survey import Survey

    surveys = {"trained": Survey.load(trained), "untrained": Survey.load(untrained)}
    evaluate(context.folder, surveys, load_contexts(windows), described(texts), evaluation, seed)


@asset(role="report")
def report(
    context: Context,
    windows: Path,
    trained: Path,
    untrained: Path,
    evaluation: Path,
    settings: JacobiansSettings,
    provenance: Provenance,
) -> None:
    """One HTML page, with its figures and tables beside it for a paper."""
    from studyline.studies.jacobians.data.contexts import load_contexts
    from studyline.studies.jacobians.method.survey import Survey
    from studyline.studies.jacobians.report.page import write

    surveys = {"trained": Survey.load(trained), "untrained": Survey.load(untrained)}
    write(context.folder, surveys, load_contexts(windows), evaluation, settings, provenance)


def draft(data: Path, written_as: str, options: dict[str, object]) -> str:
    from studyline.studies.jacobians.tools.draft import draft_pipeline

    return draft_pipeline(data, written_as, options)


def tools() -> "typer.Typer":
    from studyline.studies.jacobians.tools.commands import app

    return app


STUDY = Study(
    summary="The spectra of a language model's block Jacobians, against the untrained model",
    settings=JacobiansSettings,
    assets=[windows, trained, untrained, evaluation, report],
    checks=[are_enough_and_differ],
    draft=draft,
    headline=["trained.rank", "untrained.rank", "trained.non_normality_falls"],
    tools=tools,
    extra=Extra("language", ["transformers", "graspologic_native"]),
)
