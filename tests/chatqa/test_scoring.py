"""The released layout, the reading of replies, and the nine metrics."""

import json
from random import Random

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studyline import InputError
from studyline.learning.language.replies import letter
from studyline.studies.chatqa import score
from studyline.studies.chatqa.data.layout import read_questions, write_benchmark
from studyline.studies.chatqa.method.judging import judged_score

NINE = [f"{kind}_{level}" for kind in ("content", "source", "paired") for level in ("question", "patient", "all_turns")]


def questions(*turns):
    """Every content answer is A, and every source answer B."""
    return pl.DataFrame(
        {"subject_id": subject, "qa_category": "medication", "turn_order": 2 * turn - (kind == "content")}
        | {"turn_index": turn, "turn_type": kind, "question": "Which?"}
        | dict(zip((f"option_{each}" for each in "abcde"), ("None", "NA", "1", "x", "y"), strict=True))
        | {"correct_answer": right}
        for subject, count in enumerate(turns)
        for turn in range(1, count + 1)
        for kind, right in (("content", "A"), ("source", "B"))
    )


def answers(*patients):
    """Each patient is a list of pairs of replies."""
    replies = (
        {
            f"{turn}{suffix}": reply
            for turn, pair in enumerate(own, 1)
            for suffix, reply in zip(("", "-1"), pair, strict=True)
        }
        for own in patients
    )
    return pl.DataFrame(
        {"subject_id": subject, "qa_category": "medication", "model_answer": json.dumps(own)}
        for subject, own in enumerate(replies)
    )


def test_a_perfect_responder_scores_one_also_past_nine_turns():
    assert score(questions(2, 12), answers(["AB"] * 2, ["AB"] * 12)) == dict.fromkeys(NINE, 1)


def test_a_worked_example_with_unequal_turns():
    found = score(questions(1, 4), answers(["AB"], ["AB", "AC", "AC", "CB"]))
    assert list(found) == NINE
    assert list(found.values()) == pytest.approx([4 / 5, 7 / 8, 1 / 2, 3 / 5, 3 / 4, 1 / 2, 2 / 5, 5 / 8, 1 / 2])


def test_a_guesser_scores_chance():
    random = Random(0)
    guesses = [[random.choices("ABCDE", k=2) for _ in range(8)] for _ in range(500)]
    found = score(questions(*[8] * 500), answers(*guesses))
    assert [found[name] for name in NINE[::3]] == pytest.approx([0.2, 0.2, 0.04], abs=0.015)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.sampled_from(["AB", "AC", "CB", "CC"]), min_size=1, max_size=5), min_size=1, max_size=5))
def test_the_metrics_keep_their_order(patients):
    found = score(questions(*map(len, patients)), answers(*patients))
    for level in ("question", "patient", "all_turns"):
        assert found[f"paired_{level}"] <= min(found[f"content_{level}"], found[f"source_{level}"])
    for kind in ("content", "source", "paired"):
        assert found[f"{kind}_all_turns"] <= found[f"{kind}_patient"]


@pytest.mark.parametrize(
    ("reply", "meant"),
    [
        ("Answer: C", "C"),
        ("Based on the notes, it is unclear.", None),
        ("A patient like this needs more tests.", None),
        ("E. coli grew.", None),
        ("B: Lasix 20 mg", "B"),
        ("B. diffuse rash", "B"),
        ("A CT scan showed it.", None),
        ("(d)", "D"),
        ("**E**", "E"),
        ("<think>The answer is A.</think>\nB", "B"),
        ("<think>The answer is A.", None),
        ("A. No, the answer is B. Final answer: D", "D"),
        (r"Answer: A, or rather $\boxed{\text{C}}$", "C"),
        ("The answer is Bactrim.", None),
        ("The correct answer is:\n\nC: Home", "C"),
        ("", None),
    ],
)
def test_letters(reply, meant):
    assert letter(reply) == meant


def test_a_judges_mark():
    assert [judged_score(each) for each in ("2", "Score: 1", "2/2", "0 - wrong", "Mark: 2")] == [2, 1, 2, 0, 2]
    assert not any(judged_score(each) for each in ("20 mg is right", "3", "2 drugs are named", "1.5"))


def test_missing_and_unparsed_replies_are_wrong_and_counted():
    with pytest.warns(UserWarning, match="count as wrong") as caught:
        found = score(questions(1, 1), answers([("A", "Based on it")]))
    assert [str(each.message)[:11] for each in caught] == ["2 questions", "1 replies n"]
    assert (found["content_question"], found["source_question"]) == (0.5, 0)


def test_judged_credit_is_half_the_mark_and_a_failed_judge_scores_nothing():
    judged = answers(["xx", "xx"]).with_columns(gpt_eval=pl.lit("Score1: 2\nScore1-1: 2\nScore2: 2\nScore2-1: 1"))
    assert [score(questions(2), judged)[name] for name in NINE[::3]] == [1, 0.75, 0.5]
    with pytest.raises(InputError, match="1 of 1 conversations"):
        score(questions(2), judged.with_columns(pl.col("gpt_eval").str.replace("Score2: 2", "error")))


def test_files_as_users_save_them_score_alike(tmp_path):
    asked, replied = questions(1, 11), answers(["AC"], ["AB"] * 10 + ["CB"])
    shuffled = asked.sample(fraction=1, shuffle=True, seed=0).with_columns(
        pl.col("turn_type").str.to_uppercase(), pl.col("correct_answer").str.to_lowercase()
    )
    (file := tmp_path / "questions.csv").write_text(
        "Our benchmark\n\n" + shuffled.rename(str.upper).write_csv(separator=";")
    )
    replied.cast({"subject_id": float}).write_csv(tmp_path / "answers.tsv", separator="\t")
    assert score(file, tmp_path / "answers.tsv") == pytest.approx(score(asked, replied))
    assert read_questions(file)[0].turns[0].content.options[:2] == ("None", "NA")


@pytest.mark.parametrize(
    ("asked", "replied", "cause"),
    [
        (questions(2)[:3], answers(["AB"]), "one content and one source"),
        (questions(1).with_columns(correct_answer=pl.lit("F")), answers(["AB"]), "one of A to E"),
        (questions(1).drop("turn_type"), answers(["AB"]), "turn_type"),
        (questions(1), answers(["AB"]).with_columns(model_answer=pl.lit("A")), "a JSON object"),
        (questions(1), pl.concat([answers(["AB"])] * 2), "one row for each patient"),
        (questions(1), answers(["AB"]).with_columns(subject_id=7), "of one benchmark"),
    ],
)
def test_faulty_files_are_explained(asked, replied, cause):
    with pytest.raises(InputError, match=cause):
        score(asked, replied)


def test_the_export_is_in_the_released_layout_and_reads_back(conversations, tmp_path):
    write_benchmark(conversations, tmp_path)
    notes, asked = (pl.read_csv(tmp_path / f"{name}.csv") for name in ("notes", "questions"))
    assert ",".join(notes.columns) == "subject_id,note_num,note_id,hadm_id,note_seq,chartdate,storetime,text"
    assert asked.columns == questions(1).columns
    for table, number in ((notes.sort("chartdate"), "note_num"), (asked, "turn_order")):
        assert table.select((pl.col(number) == pl.int_range(pl.len()).over("subject_id") + 1).all()).item()

    def wording(some):
        return [(q.text, q.options, q.correct) for each in some for turn in each.turns for q in turn.questions.values()]

    assert wording(read_questions(tmp_path / "questions.csv")) == wording(conversations)


def test_an_edited_release_keeps_options_like_formulas_and_the_standalone_wording(conversations, tmp_path):
    first, second = conversations[0].turns[:2]
    odd = first.model_copy(update={"content": first.content.model_copy(update={"options": ("+2 edema", *"abcd")})})
    write_benchmark([conversations[0].model_copy(update={"turns": (odd, second)})], tmp_path)
    (read,) = read_questions(tmp_path / "questions_to_edit.csv")
    assert (read.turns[0].content.options[0], read.turns[1].standalone) == ("+2 edema", second.standalone)
