"""What a model is shown, how its replies are judged, and what is claimed of them."""

import re
from functools import partial
from random import Random

import pytest

from studyline.errors import UnavailableError
from studyline.evidence.results import Results
from studyline.learning.language.client import Client
from studyline.learning.language.settings import LanguageModel
from studyline.review.history import History
from studyline.studies.chatqa.evaluation.blind import blind_marks
from studyline.studies.chatqa.evaluation.claims import evaluate
from studyline.studies.chatqa.evaluation.retrieval import by_retrieval
from studyline.studies.chatqa.evaluation.scoring import choice_marks
from studyline.studies.chatqa.method.procedure import answer
from studyline.studies.chatqa.method.protocol import interview, respond
from studyline.studies.chatqa.method.storing import store_release
from studyline.studies.chatqa.method.transcript import Transcript
from studyline.studies.chatqa.settings import Protocol


def ask(server, conversations, cache=None, **protocol):
    model = LanguageModel(name="mock", endpoint=server.url, concurrency=1, retries=0)
    return answer(conversations, model, Protocol(**protocol), 0, partial(Client, cache=cache))


def texts(request):
    return [message["content"] for message in request["messages"]]


def test_the_history_holds_the_models_own_answer_and_no_options(serve, conversations):
    asked = next(each for each in conversations if len(each.notes) > 1)
    first = asked.turns[0]
    wrong = next(each for each in "ABCDE" if each != first.content.correct)
    with serve(lambda request: f"Let me think. The answer is {wrong}.") as server:
        ask(server, [asked], conditions=())
    assert len(server.requests) == 2 * len(asked.turns)
    assert {request["temperature"] for request in server.requests} == {0}
    opening, replayed, source, _, latest = texts(server.requests[2])
    assert all(f"[note #{n} start]\n{note.text}\n[note #{n} end]" in opening for n, note in enumerate(asked.notes, 1))
    assert opening.endswith(first.content.text)
    assert replayed == f"{wrong}: {first.content.option(wrong)}"
    assert source == f"Question: {first.source.text}"
    assert re.findall(r"(?m)^[A-E]: (.*)", latest) == list(asked.turns[1].content.options)


def test_the_controls_change_only_the_history(conversations):
    asked, seen = conversations[0], {}
    for condition in ("true_history", "single_turn", "no_history"):
        respond(interview(asked, condition), lambda each, own=condition: seen.setdefault(own, []).append(each) or "?")
    first, second = asked.turns[:2]
    assert seen["true_history"][2].history[0][1] == f"{first.content.correct}: {first.content.answer}"
    assert (seen["single_turn"][1].question, seen["single_turn"][1].history) == (second.standalone, ())
    assert (seen["no_history"][1].question, seen["no_history"][1].history) == (second.content.text, ())


def test_a_resumed_run_equals_an_unbroken_one(serve, conversations, tmp_path):
    def reply(request):
        return (503, {}) if len(server.requests) == 9 else Random(str(request)).choice("ABCDE")

    with serve(reply) as server:
        with pytest.raises(UnavailableError):
            ask(server, conversations[:2], tmp_path)
        resumed = ask(server, conversations[:2], tmp_path)
        assert server.requests.count(server.requests[0]) == 1
        assert resumed == ask(server, conversations[:2], tmp_path / "unbroken")


def test_a_judge_marks_sources_against_the_models_own_answer(serve, conversations):
    def reply(request):
        if request["model"] == "mock":
            return "Note #1 Headers: Allergies" if "Headers: Header One" in texts(request)[-1] else "My own words"
        return "0" if "(none)" in texts(request)[0] else "1" if "Sections cited" in texts(request)[0] else "2"

    with serve(reply) as server:
        found = ask(server, conversations[:1], conditions=(), judge=LanguageModel(name="judge", endpoint=server.url))
    (scores,) = found.scores.values()
    assert [scores[key] for key in ("1", "1-1", "2", "2-1")] == [0, 0, 2, 1]
    citations = [text for request in server.requests if "Sections cited" in (text := texts(request)[0])]
    assert len(citations) == len(conversations[0].turns) - 1
    assert all("Answer that was given: My own words" in text for text in citations)


@pytest.fixture(scope="module")
def retrieved(conversations):
    return by_retrieval(conversations)


def test_retrieval_beats_chance_and_needs_the_history(conversations, retrieved):
    answers = retrieved.answers
    own, alone = (choice_marks(conversations, answers[name]) for name in ("own_history", "no_history"))
    later = own["turn"] > 1
    assert own["content"].filter(later).mean() > alone["content"].filter(later).mean() + 0.05


@pytest.fixture
def evaluated(conversations, retrieved, tmp_path):
    def run(**transcripts):
        store_release(tmp_path, conversations, History(tmp_path / "none"), reviewed_only=False)
        for name, transcript in (transcripts := transcripts | {"retrieval": retrieved}).items():
            (tmp_path / name).mkdir()
            transcript.save(tmp_path / name, name, conversations)
        warnings = evaluate(tmp_path, tmp_path, {name: tmp_path / name for name in transcripts}, True, 200, 0)
        results = Results.load(tmp_path)
        return results, {claim.claim: claim for claim in results.claims}, warnings

    return run


def responder(conversations, is_right):
    """One that is right when `is_right(condition, patient's position, question's key)`."""
    answers = {
        condition: {
            each.subject_id: {
                key: question.correct if is_right(condition, position, key) else "B" if question.correct == "A" else "A"
                for turn in each.turns
                for key, question in turn.questions.items()
            }
            for position, each in enumerate(conversations)
        }
        for condition in ("own_history", "true_history", "single_turn")
    }
    return Transcript(label="planted", answers=answers)


def test_a_responder_that_knows_only_the_guessable_sources_scores_nothing_on_the_rest(evaluated, conversations):
    marks = blind_marks(conversations).filter(kind="source")
    guessed = {(row["subject_id"], row["turn"]) for row in marks.rows(named=True) if row["habit_by_question"] >= 0.5}

    def is_right(how, who, key):
        return (conversations[who].subject_id, int(key.partition("-")[0])) in guessed

    found = evaluated(glib=responder(conversations, is_right))[0].values
    assert found["glib.source_question"] == pytest.approx(len(guessed) / len(marks))
    assert found["glib.source_question"] > 0.3
    assert found["glib.unguessed_source"] == 0
    assert found["retrieval.unguessed_source"] > 0.5


def test_planted_effects_are_supported_and_a_guesser_tests_nothing(evaluated, conversations):
    random = Random(0)
    _, claims, _ = evaluated(
        frail=responder(conversations, lambda how, who, key: "-" not in key and (how != "own_history" or key < "4")),
        steady=responder(conversations, lambda how, who, key: who % 2 == 0),
        perfect=responder(conversations, lambda *_: True),
        guesser=responder(conversations, lambda *_: random.random() < 0.2),
    )
    for claim in ("finds grounding harder than content", "compounds its errors"):
        verdicts = [claims[f"{name} {claim}"].verdict for name in ("frail", "perfect", "guesser")]
        assert verdicts == ["supported", "not supported", "not testable here"]
    assert "cannot be told from guessing" in claims["guesser compounds its errors"].data
    assert claims["The single-turn ranking does not carry over to the multi-turn one"].verdict == "supported"


def test_intervals_resample_patients_and_not_questions(evaluated, conversations):
    results, _, _ = evaluated(halves=responder(conversations, lambda how, who, key: who % 2))
    found = results.metrics["halves.content_question"]
    assert found.high - found.low == pytest.approx(2 * 1.96 * 0.5 / len(conversations) ** 0.5, rel=0.3)


def test_a_prompt_that_is_too_long_is_reported_and_never_cut(serve, evaluated, conversations):
    with serve(lambda request: (400, {"error": {"code": "context_length_exceeded"}})) as server:
        transcript = ask(server, conversations[:1], conditions=())
    assert all(conversations[0].summaries in texts(request)[0] for request in server.requests)
    results, _, warnings = evaluated(short=transcript)
    assert results.values["short.too_long"] == 2 * len(conversations[0].turns)
    assert results.values["short.unparsed"] == 0
    assert "fits its context" in results.claims[0].data
    assert any("--force short_answers" in each for each in warnings)


def test_noise_alone_does_not_change_a_ranking(evaluated, conversations):
    random = Random(0)
    close = {f"m{n}": responder(conversations, lambda *_, n=n: random.random() < 0.7 + n / 100) for n in range(8)}
    results, claims, _ = evaluated(**close)
    assert results.values["ranking_tau"] < 0.8
    assert claims["The single-turn ranking does not carry over to the multi-turn one"].verdict == "inconclusive"
