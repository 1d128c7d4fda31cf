"""The study's tools as Python functions."""

import warnings

import polars as pl

from studyline.errors import InputError
from studyline.learning.language.replies import letter
from studyline.settings import parse
from studyline.sources.frames import TableLike
from studyline.sources.notes.sections import split_sections
from studyline.sources.settings import TableFormat
from studyline.studies.chatqa.data.layout import read_answers, read_questions
from studyline.studies.chatqa.evaluation.scoring import choice_marks, judged_marks, keys, nine_metrics, unjudged


def sections(note: str) -> pl.DataFrame:
    """One note's canonical sections, as rows of `section`, `start` and `end` that tile it."""
    rows = [(each.name, each.start, each.end) for each in split_sections(note)]
    return pl.DataFrame(rows, {"section": pl.String, "start": pl.Int64, "end": pl.Int64}, orient="row")


def score(questions: TableLike, answers: TableLike, **read: object) -> dict[str, float]:
    """The nine metrics of one model's answers, as shares from 0 to 1.

    Args:
        questions: A path or data frame in the layout of `questions.csv`.
        answers: Likewise, of `answers_<model>.csv`. With a column `gpt_eval` or `gemini_eval`, its scores are used.
        read: What the files do not say, such as `encoding`.
    """
    form = parse(TableFormat, read, "--read")
    conversations = read_questions(questions, form, whole=False)
    replies, scores = read_answers(answers, form)
    expected = {each.subject_id: keys(each) for each in conversations}
    if not any(own & replies.get(subject, {}).keys() for subject, own in expected.items()) and not scores:
        raise InputError(
            "No answer belongs to a question. Expected the questions' subject_id, and keys such as 1 and 1-1. "
            "Check that the two files are of one benchmark."
        )
    counts = {"patients in the answers have no questions, and are left out": len(replies.keys() - expected.keys())}
    if scores is not None:
        if failed := unjudged(conversations, scores):
            raise InputError(
                f"The judge's scores of {failed:,} of {len(conversations):,} conversations are missing or unusable. "
                "Expected a line such as `Score1-1: 2` for every question. Judge those again."
            )
        marks = judged_marks(conversations, scores)
    else:
        given = [replies.get(subject, {}).get(key) for subject, own in expected.items() for key in own]
        counts["questions have no reply, and count as wrong"] = given.count(None)
        counts["replies name no letter, and count as wrong"] = sum(r is not None and not letter(r) for r in given)
        marks = choice_marks(conversations, replies)
    for what, count in counts.items():
        if count:
            warnings.warn(f"{count:,} {what}.", stacklevel=2)
    return nine_metrics(marks)
