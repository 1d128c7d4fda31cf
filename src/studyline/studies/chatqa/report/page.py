"""The report's opening, and the order of its sections."""

from pathlib import Path

import polars as pl

from studyline.evidence.figures import house_style
from studyline.evidence.provenance import Provenance
from studyline.evidence.report import write_report
from studyline.evidence.results import Results
from studyline.studies.chatqa.data.release import label_counts
from studyline.studies.chatqa.evaluation.claims import BREAKDOWNS
from studyline.studies.chatqa.report.benchmark_sections import benchmark_sections
from studyline.studies.chatqa.report.score_sections import score_sections
from studyline.studies.chatqa.settings import ChatqaSettings, SimulatedNotes


def write(
    folder: Path,
    notes: Path,
    facts: Path,
    questions: Path,
    release: Path,
    evaluation: Path,
    settings: ChatqaSettings,
    provenance: Provenance,
) -> None:
    results = Results.load(evaluation)
    breakdowns = pl.read_parquet(evaluation / BREAKDOWNS, glob=False)
    names = breakdowns["responder"].unique(maintain_order=True).to_list()
    labels = ", ".join(f"{count:,} {label}" for label, count in label_counts(release).items())
    models = "".join(f" {name} is {model.label}." for name, model in settings.models.items())
    headline = {"conversations": "conversations", "questions": "questions"}
    with house_style():
        write_report(
            folder,
            title=settings.report.title,
            summary=(
                "Each content question is followed by one about the sections that support its answer, and a responder "
                f"sees its own earlier answers. Conversations: {labels}.{models}"
                + " The notes are simulated."
                * isinstance(settings.source, SimulatedNotes)
            ),
            headline=headline | {f"{name}.paired_question": f"pairs right: {name}" for name in names[:4]},
            sections=[
                *score_sections(results, breakdowns, names, settings),
                *benchmark_sections(notes, facts, questions, release, settings.restricted),
            ],
            results=results,
            provenance=provenance,
        )
