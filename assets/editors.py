"""EDITORS' assets: excerpts → statements → subspace → adapters and their controls → answers → evaluation → report.

The warm-up is shared, and imitation is a branch of its own. Each step imports what it needs.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from studyline.evidence.provenance import Provenance
from studyline.learning.language.settings import Pretrained
from studyline.orchestration.study import Context, Extra, Folders, Study, asset, asset_check
from studyline.sections import Intervals
from studyline.sources.texts.settings import Texts
from studyline.studies.editors.settings import (
    Abstention,
    Adapter,
    Attribution,
    Control,
    Deflation,
    Diagnosis,
    EditorsSettings,
    Imitation,
    Passages,
    Split,
    Statements,
)

if TYPE_CHECKING:
    import polars as pl
    import typer

    from studyline.evidence.rules import Suite

Controls = tuple[Control, ...]
Hosts = tuple[str, ...]


@asset(role="data")
def excerpts(context: Context, corpus: Texts, split: Split, passages: Passages) -> None:
    """The passages that are used, each with its part."""
    from studyline.sources.texts.reading import load_texts
    from studyline.studies.editors.data.passages import choose_passages, save_passages
    from studyline.studies.editors.data.splitting import assign_parts

    chosen = choose_passages(assign_parts(load_texts(corpus, context.restricted), split, context.restricted), passages)
    save_passages(context.folder, chosen)
    context.metadata.update(chosen["part"].value_counts().rows())


@asset_check(asset=excerpts)
def are_enough_and_apart(context: Context, excerpts: Path, split: Split) -> "list[Suite]":
    """Each author has passages to train on, and no work, topic or passage is in two parts."""
    from studyline.studies.editors.data.passages import load_passages
    from studyline.studies.editors.data.quality import suites

    return suites(load_passages(excerpts), split, context.restricted)


def _restate(
    context: Context, rows: "pl.DataFrame", statements: Statements, approved: Hosts, common: frozenset[str]
) -> None:
    from studyline.learning.language.client import step_client
    from studyline.studies.editors.data.passages import save_passages
    from studyline.studies.editors.data.statements import restate

    client = step_client(context, statements.generator, approved) if statements.generator else None
    save_passages(
        context.folder, rows.with_columns(restate(rows["text"].to_list(), client, statements.reply_tokens, common))
    )


@asset(role="data")
def facts(context: Context, excerpts: Path, statements: Statements, approved_endpoints: Hosts) -> None:
    """Training passages, restated without their style."""
    from studyline.studies.editors.data.passages import load_passages, spread_sample
    from studyline.studies.editors.data.statements import common_words

    training = load_passages(excerpts).filter(part="training")
    _restate(
        context, spread_sample(training, statements.passages), statements, approved_endpoints, common_words(training)
    )


@asset_check(asset=facts)
def were_written(facts: Path) -> "Suite":
    """Most passages have statements."""
    from studyline.studies.editors.data.passages import load_passages
    from studyline.studies.editors.data.statements import suite

    return suite(load_passages(facts))


@asset(role="data")
def subspace(
    context: Context, facts: Path, pretrained: Pretrained, adapter: Adapter, diagnosis: Diagnosis, seed: int
) -> None:
    """The content subspace: the directions that an adapter for the statements reads."""
    from studyline.learning.language.decoder import Decoder
    from studyline.studies.editors.data.passages import load_passages
    from studyline.studies.editors.method.diagnosis import store_subspace

    decoder, texts = Decoder.load(pretrained, context.compute), load_passages(facts)["statements"].to_list()
    curve = store_subspace(context.folder, decoder, texts, adapter, diagnosis, seed, context.compute, context.kept)
    context.curves.update(diagnosis=curve)


@asset(role="data")
def warm_up(
    context: Context, excerpts: Path, pretrained: Pretrained, adapter: Adapter, attribution: Attribution, seed: int
) -> None:
    """The style adapter before any deflation."""
    from studyline.studies.editors.data.passages import load_passages
    from studyline.studies.editors.method.attribution import Course

    course = Course(pretrained, load_passages(excerpts), adapter, attribution, seed, context.compute)
    context.curves.update(warm_up=course.store_warm_up(context.folder, context.kept))


@asset(role="data")
def attributor(
    context: Context,
    excerpts: Path,
    subspace: Path,
    warm_up: Path,
    pretrained: Pretrained,
    adapter: Adapter,
    deflation: Deflation,
    attribution: Attribution,
    seed: int,
) -> None:
    """The style adapter, trained on under deflation, and its classifier."""
    from studyline.studies.editors.data.passages import load_passages
    from studyline.studies.editors.method.attribution import Course, cautions

    course = Course(pretrained, load_passages(excerpts), adapter, attribution, seed, context.compute)
    curve = course.store_arm(context.folder, "editors", warm_up, subspace, deflation, context.kept)
    context.curves.update(attributor=curve)
    context.warnings.extend(cautions(context.folder))


@asset(role="data", when="controls")
def control_attributors(
    context: Context,
    excerpts: Path,
    subspace: Path,
    warm_up: Path,
    pretrained: Pretrained,
    adapter: Adapter,
    deflation: Deflation,
    attribution: Attribution,
    controls: Controls,
    seed: int,
) -> None:
    """The same steps without deflation and with a random basis, and no adapter at all."""
    from studyline.studies.editors.data.passages import load_passages
    from studyline.studies.editors.method.attribution import Course

    course = Course(pretrained, load_passages(excerpts), adapter, attribution, seed, context.compute)
    course.store_controls(context.folder, controls, warm_up, subspace, deflation, context.kept)


@asset(role="data", when="imitation")
def briefs(
    context: Context, excerpts: Path, imitation: Imitation, statements: Statements, approved_endpoints: Hosts
) -> None:
    """Short passages to imitate, each with its statements as its brief."""
    from studyline.studies.editors.data.passages import load_passages
    from studyline.studies.editors.data.statements import openings

    _restate(context, openings(load_passages(excerpts), imitation), statements, approved_endpoints, frozenset())


@asset(role="data", when="imitation")
def imitators(
    context: Context,
    briefs: Path,
    subspace: Path,
    pretrained: Pretrained,
    adapter: Adapter,
    deflation: Deflation,
    imitation: Imitation,
    controls: Controls,
    seed: int,
) -> None:
    """The adapter that writes under deflation, and its controls."""
    from studyline.studies.editors.data.passages import load_passages
    from studyline.studies.editors.method.imitation import Course

    course = Course(pretrained, load_passages(briefs), subspace, adapter, deflation, imitation, seed, context.compute)
    course.store_arms(context.folder, controls, context.kept)


@asset(role="model")
def model(
    context: Context,
    excerpts: Path,
    attributor: Path,
    imitators: Folders,
    pretrained: Pretrained,
    passages: Passages,
    statements: Statements,
    abstention: Abstention,
    imitation: Imitation | None,
) -> None:
    """EDITORS' adapters, with calibrated probabilities and the thresholds for "none of these"."""
    from studyline.studies.editors.data.passages import load_passages
    from studyline.studies.editors.method.attribution import store_calibration
    from studyline.studies.editors.method.storing import store_model

    adapters, rows = (attributor, imitators[()] / "editors" if imitators else None), load_passages(excerpts)
    store_model(context.folder, *adapters, rows, pretrained, passages, imitation, not statements.generator)
    store_calibration(context.folder, attributor, abstention)


@asset(role="data")
def answers(
    context: Context,
    excerpts: Path,
    attributor: Path,
    control_attributors: Folders,
    pretrained: Pretrained,
    abstention: Abstention,
) -> None:
    """What EDITORS, each control and the SVM make of the test passages and the questioned texts."""
    from studyline.studies.editors.data.passages import load_passages
    from studyline.studies.editors.evaluation.protocol import arms_in, store_answers

    arms = {"editors": attributor} | arms_in(*control_attributors.values())
    store_answers(context.folder, load_passages(excerpts), arms, pretrained, abstention, context.compute, context.kept)


@asset(role="data", when="imitation")
def imitations(
    context: Context,
    excerpts: Path,
    briefs: Path,
    imitators: Path,
    attributor: Path,
    pretrained: Pretrained,
    imitation: Imitation,
    seed: int,
) -> None:
    """What each imitator writes, with its scores."""
    from studyline.studies.editors.data.passages import load_passages
    from studyline.studies.editors.evaluation.imitations import store_imitations

    rows = load_passages(excerpts), load_passages(briefs)
    store_imitations(context.folder, *rows, imitators, attributor, pretrained, imitation, seed, context.compute)


@asset(role="evaluation")
def evaluation(
    context: Context, answers: Path, imitations: Folders, corpus: Texts, split: Split, evaluation: Intervals, seed: int
) -> None:
    """Accuracy, calibration and the imitations' scores with their intervals, and the claims."""
    from studyline.sources.texts.settings import described
    from studyline.studies.editors.evaluation.imitations import load_imitations
    from studyline.studies.editors.evaluation.protocol import load_answers
    from studyline.studies.editors.evaluation.results import evaluate

    found = load_answers(answers), load_imitations(imitations.get(()))
    evaluate(*found, described(corpus), split.by, evaluation.resamples, seed).save(context.folder)


@asset(role="report")
def report(
    context: Context,
    excerpts: Path,
    attributor: Path,
    answers: Path,
    imitations: Folders,
    evaluation: Path,
    settings: EditorsSettings,
    provenance: Provenance,
) -> None:
    """One HTML page, with its figures and tables beside it for a paper."""
    from studyline.evidence.results import Results
    from studyline.studies.editors.data.passages import load_passages
    from studyline.studies.editors.evaluation.imitations import load_imitations
    from studyline.studies.editors.evaluation.protocol import load_answers
    from studyline.studies.editors.method.attribution import held_out_of
    from studyline.studies.editors.report.page import write

    found = load_passages(excerpts), load_answers(answers), load_imitations(imitations.get(()))
    write(context.folder, *found, held_out_of(attributor), Results.load(evaluation), settings, provenance)


def draft(data: Path, written_as: str, options: dict[str, object]) -> str:
    from studyline.studies.editors.tools.draft import draft_pipeline

    return draft_pipeline(data, written_as, options)


def predict(model: Path, data: Any, settings: EditorsSettings | None, options: dict[str, object]) -> "pl.DataFrame":
    from studyline.studies.editors.tools.using import attribute_files

    return attribute_files(model, data, settings, options)


def tools() -> "typer.Typer":
    from studyline.studies.editors.tools.commands import app

    return app


STUDY = Study(
    summary="Authorship attribution and style imitation, with content deflated from a language model",
    settings=EditorsSettings,
    assets=[
        *(excerpts, facts, subspace, warm_up, attributor, control_attributors, briefs, imitators),
        *(model, answers, imitations, evaluation, report),
    ],
    checks=[are_enough_and_apart, were_written],
    draft=draft,
    predict=predict,
    headline=["editors.accuracy", "undeflated.accuracy", "svm.accuracy"],
    tools=tools,
    extra=Extra("language", ["transformers", "peft", "sacrebleu"]),
)
