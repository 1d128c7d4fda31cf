"""The report on the benchmark itself: its conversations, and the notes that they came from."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from studyline.evidence.figures import panels
from studyline.evidence.report import Section
from studyline.studies.chatqa.data.cohort import catalogue
from studyline.studies.chatqa.data.conversations import Conversation, load_conversations
from studyline.studies.chatqa.method.construction.balance import RIGHT
from studyline.studies.chatqa.method.construction.templates import content_turns
from studyline.studies.chatqa.method.storing import left_out, load_charts

_LEAST_NOTES_PER_HEADER = 11  # a rarer header may be a line of someone's note


def benchmark_sections(notes: Path, facts: Path, questions: Path, release: Path, restricted: bool) -> Iterator[Section]:
    conversations = load_conversations(release)
    yield _benchmark(conversations, questions)
    yield from _example(conversations[0], restricted)
    yield _notes(notes, facts, restricted)


def category_title(name: str) -> str:
    return name.replace("disch_", "discharge_").replace("_", " ")


def _benchmark(conversations: Sequence[Conversation], questions: Path) -> Section:
    frame = pl.DataFrame(
        [
            (each.category, len(each.notes), len(each.turns), len(each.turns) >= content_turns(len(each.notes))[0])
            for each in conversations
        ],
        ["category", "notes", "turns", "long"],
        orient="row",
    )
    groups = frame.group_by("category").agg(pl.len(), pl.exclude("category").mean()).sort("category")
    table = [
        {
            "Category": category_title(name),
            "Conversations": f"{count:,}",
            "Mean notes": f"{notes:.1f}",
            "Mean content turns": f"{turns:.1f}",
        }
        | {"As long as the authors'": f"{long:.0%}"}
        for name, count, notes, turns, long in groups.iter_rows()
    ]
    text = "The authors ask for at least five content turns on one note, seven on two and eight on more."
    for kind in ("content", "source"):
        asked = (getattr(turn, kind) for each in conversations for turn in each.turns)
        if plans := Counter(plan.replace("_", " ") for question in asked for plan in question.plans if plan != RIGHT):
            text += (
                f" Wrong {kind} options: {', '.join(f'{n / plans.total():.0%} {p}' for p, n in plans.most_common())}."
            )
    cautions = [f"Left out: {count:,} {cause}." for cause, count in left_out(questions).items()]
    return Section("benchmark", "The benchmark", text, table=table, cautions=cautions)


def _example(conversation: Conversation, restricted: bool) -> Iterator[Section]:
    if not restricted:
        table = [
            {"Question": turn.content.text, "Answer": turn.content.answer, "Source": turn.source.answer}
            | {"Wrong options": "; ".join(each for each in turn.content.options if each != turn.content.answer)}
            for turn in conversation.turns
        ]
        yield Section(
            "example",
            "One conversation",
            f"The first in the benchmark, on {category_title(conversation.category)}.",
            table=table,
        )


def _notes(notes: Path, facts: Path, restricted: bool) -> Section:
    stored = catalogue(notes)
    sections = pl.scan_parquet(notes / "sections.parquet", glob=False)
    common = sections.group_by("section").agg(notes=pl.col("note_id").n_unique()).collect()
    common = common.filter(pl.col("notes") >= (_LEAST_NOTES_PER_HEADER if restricted else 1))
    common = common.sort("notes", "section", descending=[True, False]).head(20)
    types = Counter(entity.type.replace("_", " ") for chart in load_charts(facts) for entity in chart.entities)
    counts = {"Notes with each section": dict(common.iter_rows())} | (
        {"Entities found": dict(types.most_common())} if types else {}
    )
    figure, plots = panels(len(counts), 2, 3.8)
    for plot, (title, own) in zip(plots, counts.items(), strict=True):
        plot.barh([name[:40] for name in own], list(own.values()))
        plot.set_title(title)
        plot.invert_yaxis()
    data = pl.DataFrame(
        [{"of": title, "name": name, "count": n} for title, own in counts.items() for name, n in own.items()]
    )
    text = (
        f"{stored.height:,} notes of {stored['subject_id'].n_unique():,} patients, with a median of "
        f"{int(stored.select(pl.col('characters').median()).item()):,} characters."
    )
    return Section("notes", "The notes", text, figure, data)
