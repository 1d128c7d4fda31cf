"""ChatQA's assets: notes → facts → questions → each responder's answers, and the release → evaluation → report.

Answers are to the questions as they were written, so a review asks no model again. Each step imports what it needs.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from studyline.evidence.provenance import Provenance
from studyline.learning.language.settings import LanguageModel
from studyline.orchestration.study import Context, Folders, Study, asset, asset_check
from studyline.review.desk import Desk
from studyline.review.history import History
from studyline.studies.chatqa.settings import (
    RETRIEVAL,
    ChatqaSettings,
    Construction,
    EvaluationSettings,
    Protocol,
    SimulatedNotes,
    Source,
    Structuring,
)

if TYPE_CHECKING:
    import typer

    from studyline.evidence.rules import Suite
    from studyline.learning.language.client import Connect


def _clients(context: Context, approved: tuple[str, ...]) -> "Connect":
    from functools import partial

    from studyline.learning.language.client import step_client

    return partial(step_client, context, approved=approved)


@asset(role="data")
def notes(context: Context, source: Source, seed: int) -> None:
    """Every note, streamed to Parquet, and its sections."""
    from studyline.sources.notes.reading import read_notes
    from studyline.sources.notes.storing import store_notes
    from studyline.studies.chatqa.data.simulation import write_notes

    if isinstance(source, SimulatedNotes):
        write_notes(file := context.folder / "discharge.csv.gz", source.simulated, seed)
        store_notes(read_notes(file), context.folder, context.progress)
    else:
        store_notes(read_notes(source.path, source, context.restricted), context.folder, context.progress)


@asset_check(asset=notes)
def can_be_ordered(notes: Path) -> "list[Suite]":
    """Each note has a patient and an identifier of its own, and a patient's notes have an order."""
    from studyline.studies.chatqa.data.cohort import note_suites

    return note_suites(notes)


@asset(role="data")
def facts(
    context: Context,
    notes: Path,
    questions: Path | None,
    structuring: Structuring,
    approved_endpoints: tuple[str, ...],
    seed: int,
) -> None:
    """The entities and relations in the chosen patients' notes. There are none if the questions are given."""
    from studyline.studies.chatqa.method.storing import store_charts

    if not questions:
        store_charts(context.folder, notes, structuring, seed, _clients(context, approved_endpoints))


@asset(role="data")
def questions(
    context: Context,
    notes: Path,
    facts: Path,
    questions: Path | None,
    structuring: Structuring,
    construction: Construction,
    approved_endpoints: tuple[str, ...],
    seed: int,
) -> None:
    """One conversation for each patient: given, or written by rules or a language model."""
    from studyline.studies.chatqa.method.storing import store_generated, store_given

    if questions:
        store_given(context.folder, notes, questions)
    else:
        connect = _clients(context, approved_endpoints)
        store_generated(context.folder, facts, structuring, construction, seed, connect)


@asset_check(asset=questions)
def are_grounded(questions: Path) -> "list[Suite]":
    """Each answer stands in the sections that it cites, needs them all, and is the only right option."""
    from studyline.studies.chatqa.data.quality import question_suites

    return question_suites(questions)


@asset(role="data")
def retrieval(context: Context, questions: Path) -> None:
    """The baseline's answers."""
    from studyline.studies.chatqa.data.conversations import load_conversations
    from studyline.studies.chatqa.evaluation.retrieval import by_retrieval

    by_retrieval(conversations := load_conversations(questions)).save(context.folder, RETRIEVAL, conversations)


@asset(role="data", each=["models"])
def answers(
    context: Context,
    questions: Path,
    model: LanguageModel,
    protocol: Protocol,
    approved_endpoints: tuple[str, ...],
    seed: int,
) -> None:
    """One model's replies, under the protocol and its controls, and the judge's marks."""
    from studyline.studies.chatqa.data.conversations import load_conversations
    from studyline.studies.chatqa.method.procedure import answer

    conversations = load_conversations(questions)
    transcript = answer(conversations, model, protocol, seed, _clients(context, approved_endpoints))
    transcript.save(context.folder, context.items["models"], conversations)


@asset(role="data")
def release(context: Context, questions: Path, history: History, evaluation: EvaluationSettings) -> None:
    """The benchmark in the released layout, without what reviewers rejected or cut."""
    from studyline.studies.chatqa.data.conversations import load_conversations
    from studyline.studies.chatqa.method.storing import store_release

    store_release(context.folder, load_conversations(questions), history, evaluation.reviewed_only)


@asset(role="evaluation")
def evaluation(
    context: Context,
    notes: Path,
    release: Path,
    retrieval: Path,
    answers: Folders,
    evaluation: EvaluationSettings,
    seed: int,
) -> None:
    """The nine metrics of each responder, their breakdowns, and the claims."""
    from studyline.studies.chatqa.evaluation.claims import evaluate

    responders = {name: each for (name,), each in answers.items()} | {RETRIEVAL: retrieval}
    simulated = (notes / "discharge.csv.gz").exists()
    context.warnings.extend(evaluate(context.folder, release, responders, simulated, evaluation.resamples, seed))


@asset(role="report")
def report(
    context: Context,
    notes: Path,
    facts: Path,
    questions: Path,
    release: Path,
    evaluation: Path,
    settings: ChatqaSettings,
    provenance: Provenance,
) -> None:
    """One HTML page, with its figures and tables beside it for a paper."""
    from studyline.studies.chatqa.report.page import write

    write(context.folder, notes, facts, questions, release, evaluation, settings, provenance)
    context.metadata["figure"] = "figures/scores.png"


def draft(data: Path, written_as: str, options: dict[str, object]) -> str:
    from studyline.studies.chatqa.tools.draft import draft_pipeline

    return draft_pipeline(data, written_as, options)


def review(settings: ChatqaSettings, outputs: Path) -> Desk:
    from studyline.studies.chatqa.tools.desk import ConversationDesk

    return ConversationDesk(settings.report.title, outputs / questions.name)


def tools() -> "typer.Typer":
    from studyline.studies.chatqa.tools.commands import app

    return app


STUDY = Study(
    summary="A multi-turn, evidence-grounded benchmark on discharge summaries: built, reviewed and run",
    settings=ChatqaSettings,
    assets=[notes, facts, questions, retrieval, answers, release, evaluation, report],
    checks=[can_be_ordered, are_grounded],
    draft=draft,
    headline=["*.content_question", "*.source_question", "*.paired_question"],
    review=review,
    tools=tools,
)
