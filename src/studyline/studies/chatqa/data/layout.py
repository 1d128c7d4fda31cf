"""The released layout: notes.csv, questions.csv, and a file of answers for each model."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from studyline.errors import InputError, rows_phrase
from studyline.exports import unescaped, write_table
from studyline.sources.frames import TableLike, as_table
from studyline.sources.settings import TableFormat
from studyline.sources.table import ROW
from studyline.studies.chatqa.data.conversations import LETTERS, Conversation, Question, Turn

OPTIONS = [f"option_{letter.lower()}" for letter in LETTERS]
JUDGE_COLUMNS = ("gpt_eval", "gemini_eval")
Answers = dict[str, dict[str, str]]
"""For each patient, the reply to each question, by its key: `1` for a content question, and `1-1` for its source."""
Scores = dict[str, dict[str, int]]
"""A judge's, from 0 to 2, arranged likewise."""
_KINDS = ("content", "source")
_SCORE_LINE = re.compile(r"^[ \t]*Score(\d+(?:-\d+)?):[ \t]*([012])[ \t\r]*$", re.MULTILINE)


def read_questions(source: TableLike, form: TableFormat | None = None, *, whole: bool = True) -> list[Conversation]:
    """Without their notes. Scoring needs no more than the keys, so unless `whole` the wording may be absent."""
    texts = ["question", *OPTIONS] * whole
    table = as_table(source, form, ["subject_id", "turn_index", "turn_type", "correct_answer", *texts])
    extra = {name: [name] * table.has(name) for name in ("qa_category", "turn_order", "standalone_question")}
    rows = table.select(
        identifiers=["subject_id"],
        texts=[*texts, *extra["standalone_question"]],
        labels=["turn_type", "correct_answer", *extra["qa_category"]],
        numbers=["turn_index", *extra["turn_order"]],
    )
    _check_questions(rows, table.name, texts)
    rows = rows.with_columns(unescaped(pl.col(*texts, *extra["standalone_question"]))) if whole else _whole_ids(rows)
    pairs: dict[str, dict[int, dict[str, dict[str, Any]]]] = {}
    for row in rows.sort(*extra["turn_order"], "turn_index", maintain_order=True).iter_rows(named=True):
        pairs.setdefault(row["subject_id"], {}).setdefault(int(row["turn_index"]), {})[row["turn_type"]] = row
    return [
        Conversation(
            subject_id=subject,
            notes=(),
            category=next(iter(pairs[subject].values()))["content"].get("qa_category") or "unstated",
            origin="given",
            turns=tuple(_turn(index, pair) for index, pair in pairs[subject].items()),
        )
        for subject in rows["subject_id"].unique(maintain_order=True)
    ]


def _whole_ids(rows: pl.DataFrame) -> pl.DataFrame:
    """pandas writes 17 as 17.0, perhaps in only one of the two files."""
    return rows.with_columns(pl.col("subject_id").str.replace(r"^(\d+)\.0$", "${1}"))


def _turn(index: int, pair: dict[str, dict[str, Any]]) -> Turn:
    content, source = (
        Question(
            text=row.get("question", ""),
            options=tuple(row.get(name, "") for name in OPTIONS),
            correct=row["correct_answer"].upper(),
        )
        for row in map(pair.__getitem__, _KINDS)
    )
    return Turn(index=index, content=content, source=source, standalone=pair["content"].get("standalone_question"))


def _check_questions(rows: pl.DataFrame, file: str, texts: list[str]) -> None:
    index, pair = pl.col("turn_index"), ("subject_id", "turn_index")
    expected = {
        "subject_id": (pl.col("subject_id").is_not_null(), "a patient"),
        "turn_index": ((index >= 0) & (index < 10**6) & (index == index.floor()), "a whole number"),
        "turn_type": (pl.col("turn_type").is_in(_KINDS), "content or source"),
        "correct_answer": (pl.col("correct_answer").str.to_uppercase().is_in(LETTERS), "one of A to E"),
    } | {name: (pl.col(name).is_not_null(), "some text") for name in texts}
    faults = [
        f"{file}, {rows_phrase(bad)}, column '{name}': expected {what}. Correct the cell."
        for name, (is_sound, what) in expected.items()
        if (bad := rows.filter(~is_sound.fill_null(False))[ROW].to_list())
    ]
    unpaired = (pl.len().over(pair) != 2) | (pl.col("turn_type").n_unique().over(pair) != 2)
    if not faults and (bad := rows.filter(unpaired)[ROW].to_list()):
        faults.append(
            f"{file}, {rows_phrase(bad)}: expected one content and one source question for each subject_id and "
            "turn_index, and one conversation for each patient. Add the missing row, or delete the repeated one."
        )
    if faults:
        raise InputError(*faults)


def read_answers(source: TableLike, form: TableFormat | None = None) -> tuple[Answers, Scores | None]:
    """With the judge's scores, if the file has a column of them."""
    table = as_table(source, form, ["subject_id", "qa_category", "model_answer"])
    judged = [name for name in JUDGE_COLUMNS if table.has(name)][:1]
    rows = _whole_ids(table.select(identifiers=["subject_id"], texts=["model_answer", *judged]))
    answers, broken = {}, []
    for row, subject, text in rows.select(ROW, "subject_id", "model_answer").iter_rows():
        try:
            answers[subject] = {
                key.strip(): str(reply or "") for key, reply in json.loads(text or "{}", strict=False).items()
            }
        except (ValueError, AttributeError, RecursionError):
            broken.append(row)
    faults = []
    if broken:
        faults.append(
            f"{table.name}, {rows_phrase(broken)}, column 'model_answer': expected a JSON object such as "
            '{"1": "A", "1-1": "C"}. Write it with json.dumps, and do not let a spreadsheet cut a long cell.'
        )
    if twice := rows.filter(pl.col("subject_id").is_duplicated() | pl.col("subject_id").is_null())[ROW].to_list():
        faults.append(f"{table.name}, {rows_phrase(twice)}, column 'subject_id': expected one row for each patient.")
    if faults:
        raise InputError(*faults)
    if not judged:
        return answers, None
    lines = rows.select("subject_id", pl.col(judged[0]).fill_null("")).iter_rows()
    return answers, {subject: {key: int(score) for key, score in _SCORE_LINE.findall(text)} for subject, text in lines}


def write_benchmark(conversations: Sequence[Conversation], folder: Path) -> None:
    notes = [
        {"subject_id": each.subject_id, "note_num": number}
        | note.model_dump(include={"note_id", "hadm_id", "note_seq"})
        | {"chartdate": note.chartdate, "storetime": note.storetime and str(note.storetime), "text": note.text}
        for each in conversations
        for number, note in enumerate(each.notes, 1)
    ]
    questions = [
        {"subject_id": each.subject_id, "qa_category": each.category, "turn_order": 2 * position + order}
        | {"turn_index": turn.index, "turn_type": kind, "question": question.text}
        | dict(zip(OPTIONS, question.options, strict=True))
        | {"correct_answer": question.correct, "standalone_question": turn.standalone if kind == "content" else None}
        for each in conversations
        for position, turn in enumerate(each.turns)
        for order, (kind, question) in enumerate(zip(_KINDS, turn.questions.values(), strict=True), 1)
    ]
    write_table(pl.DataFrame(notes, infer_schema_length=None), folder / "notes.csv")
    table = pl.DataFrame(questions, infer_schema_length=None)
    write_table(table.drop("standalone_question"), folder / "questions.csv")
    write_table(table, folder / "questions_to_edit.csv")


def write_answers(
    conversations: Sequence[Conversation], answers: Answers, file: Path, scores: Scores | None = None
) -> None:
    rows = []
    for each in (each for each in conversations if each.subject_id in answers):
        row = {"subject_id": each.subject_id, "qa_category": each.category}
        row["model_answer"] = json.dumps(answers[each.subject_id])
        rows.append(row if scores is None else row | {JUDGE_COLUMNS[0]: _score_lines(scores[each.subject_id])})
    write_table(pl.DataFrame(rows), file)


def _score_lines(scores: Mapping[str, int]) -> str:
    return "\n".join(f"Score{key}: {score}" for key, score in scores.items())
