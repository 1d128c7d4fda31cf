"""EDMA's assets: corpus → the budget of calls, and criteria → partitions → answers and controls → evaluation → report.

Every control reads the same partitions. Each step imports what it needs.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from studyline.evidence.provenance import Provenance
from studyline.learning.language.settings import LanguageModel
from studyline.orchestration.study import Context, Extra, Study, asset, asset_check
from studyline.sections import Intervals
from studyline.studies.edma.settings import Controls, EdmaSettings, Judging, Planning, Reading, Selection, Source

if TYPE_CHECKING:
    import typer

    from studyline.evidence.rules import Suite

Hosts = tuple[str, ...]
Viewer = LanguageModel | None


@asset(role="data")
def corpus(context: Context, source: Source, selection: Selection) -> None:
    """The chosen questions, and the rows, passages and pictures from which each is answered."""
    from studyline.studies.edma.data.sources import ingest

    stored = ingest(context.folder, source, selection, context.restricted)
    context.metadata["questions"] = len(stored.questions)
    context.warnings.extend(stored.notes)


@asset_check(asset=corpus)
def can_be_asked(corpus: Path) -> "Suite":
    """Each question has an id of its own, words, and something to be answered from."""
    from studyline.studies.edma.data.quality import suite
    from studyline.studies.edma.data.storing import load_corpus

    return suite(load_corpus(corpus))


@asset(role="data")
def budget(
    context: Context,
    corpus: Path,
    planning: Planning,
    judging: Judging,
    viewer: Viewer,
    reading: Reading,
    controls: Controls,
) -> None:
    """The most calls that the run makes of each model. It asks none."""
    from studyline.learning.language.budget import announce
    from studyline.studies.edma.data.storing import load_corpus
    from studyline.studies.edma.evaluation.budget import allowances

    most = allowances(load_corpus(corpus), planning, judging, viewer, reading, controls)
    context.metadata.update(announce(context.folder, most, context.progress))


@asset(role="data")
def criteria(context: Context, corpus: Path, planning: Planning, approved_endpoints: Hosts) -> None:
    """What each question asks of an item."""
    from studyline.learning.language.budget import metered
    from studyline.studies.edma.data.storing import load_corpus
    from studyline.studies.edma.method.criteria import plan
    from studyline.studies.edma.method.storing import save_criteria

    with metered(context, approved_endpoints) as connect:
        found = plan([each.text for each in load_corpus(corpus).questions], planning, connect)
    save_criteria(context.folder, found)
    if planning.model and (ruled := sum(not each.by_model for each in found)):
        context.warnings.append(f"{ruled:,} of the planner's {len(found):,} replies could not be read. Rules stood in.")


@asset(role="data")
def partitions(
    context: Context, corpus: Path, criteria: Path, judging: Judging, viewer: Viewer, approved_endpoints: Hosts
) -> None:
    """Each modality's partitions and their fusions, with their logical entropies."""
    from studyline.learning.language.budget import metered
    from studyline.studies.edma.data.storing import load_corpus
    from studyline.studies.edma.method.procedure import partition
    from studyline.studies.edma.method.storing import load_criteria, save_partitions

    stored = load_corpus(corpus)
    with metered(context, approved_endpoints) as connect:
        found = partition(stored, load_criteria(criteria), judging, viewer, connect)
    save_partitions(context.folder, found)
    if unread := sum(each.unread for each in found):
        context.warnings.append(f"{unread:,} judgements gave neither yes nor no, and count as no.")
    if any(own.unjudged for each in found for view in each.views for own in view.partitions):
        context.warnings.append(
            "Some items lay beyond judging.shortlist, so no model saw them. Trajectories count them."
        )
    if not viewer and any(item.picture for items in stored.contexts.values() for item in items):
        context.warnings.append("There is no `viewer`, so only the pictures' titles were read.")


@asset(role="data")
def answers(
    context: Context, corpus: Path, partitions: Path, reading: Reading, viewer: Viewer, approved_endpoints: Hosts
) -> None:
    """EDMA's answers, each with its trajectory."""
    from studyline.learning.language.budget import metered
    from studyline.studies.edma.data.storing import load_corpus
    from studyline.studies.edma.method.procedure import follow
    from studyline.studies.edma.method.reading import open_reader
    from studyline.studies.edma.method.storing import load_partitions, save_trajectories

    stored = load_corpus(corpus)
    with metered(context, approved_endpoints) as connect, open_reader(reading, viewer, connect) as reader:
        save_trajectories(context.folder, stored, follow(stored, load_partitions(partitions), reader))


@asset(role="data")
def control_answers(
    context: Context,
    corpus: Path,
    partitions: Path,
    controls: Controls,
    reading: Reading,
    viewer: Viewer,
    approved_endpoints: Hosts,
    seed: int,
) -> None:
    """The same reader's answers along other trajectories, from retrieval, from everything, and from the labels."""
    from studyline.learning.language.budget import metered
    from studyline.studies.edma.data.storing import load_corpus
    from studyline.studies.edma.evaluation.controls import run_controls, save_outcomes
    from studyline.studies.edma.method.reading import open_reader
    from studyline.studies.edma.method.storing import load_partitions

    given = load_corpus(corpus), load_partitions(partitions)
    with metered(context, approved_endpoints) as connect, open_reader(reading, viewer, connect) as reader:
        save_outcomes(context.folder, run_controls(*given, controls, reader, connect, seed, context.progress))


@asset(role="evaluation")
def evaluation(
    context: Context,
    corpus: Path,
    partitions: Path,
    answers: Path,
    control_answers: Path,
    source: Source,
    evaluation: Intervals,
    seed: int,
) -> None:
    """Exact match, F1 and false positives with their intervals, and the claims."""
    from studyline.studies.edma.data.sources import described
    from studyline.studies.edma.data.storing import load_corpus
    from studyline.studies.edma.evaluation.controls import load_outcomes
    from studyline.studies.edma.evaluation.results import evaluate
    from studyline.studies.edma.method.storing import load_partitions, load_trajectories

    found = load_corpus(corpus), load_partitions(partitions), load_trajectories(answers), load_outcomes(control_answers)
    scored = evaluate(*found, described(source), evaluation.resamples, seed)
    scored.save(context.folder)
    if count := scored.results.values["too_long"]:
        context.warnings.append(
            f"{count:,} prompts were too long for the reader, and got no answer. Give it fewer words."
        )


@asset(role="report")
def report(
    context: Context,
    corpus: Path,
    budget: Path,
    criteria: Path,
    partitions: Path,
    answers: Path,
    control_answers: Path,
    evaluation: Path,
    settings: EdmaSettings,
    provenance: Provenance,
) -> None:
    """One HTML page with every trajectory, and its figures and tables beside it for a paper."""
    from studyline.learning.language.budget import calls_table
    from studyline.studies.edma.data.storing import load_corpus
    from studyline.studies.edma.evaluation.results import Scored
    from studyline.studies.edma.method.storing import load_trajectories
    from studyline.studies.edma.report.page import write

    calls = calls_table(budget, [criteria, partitions, answers, control_answers])
    found = load_corpus(corpus), load_trajectories(answers), Scored.load(evaluation)
    write(context.folder, *found, calls, settings, provenance)


def draft(data: Path, written_as: str, options: dict[str, object]) -> str:
    from studyline.studies.edma.tools.draft import draft_pipeline

    return draft_pipeline(data, written_as, options)


def tools() -> "typer.Typer":
    from studyline.studies.edma.tools.commands import app

    return app


STUDY = Study(
    summary="Answers from texts, tables and pictures, each with a trajectory of falling logical entropy",
    settings=EdmaSettings,
    assets=[corpus, budget, criteria, partitions, answers, control_answers, evaluation, report],
    checks=[can_be_asked],
    draft=draft,
    headline=["edma.f1", "edma.exact", "retrieval.f1"],
    tools=tools,
    extra=Extra("language", ["PIL"]),
)
