"""The paper's protocol: what a responder is shown at each turn, and what is replayed of the turns before."""

from collections.abc import Callable, Generator
from typing import NamedTuple

from studyline.learning.language.messages import Message, Prompt
from studyline.learning.language.replies import final, letter
from studyline.studies.chatqa.data.conversations import LETTERS, Conversation, Question

OWN_HISTORY, FREE_TEXT = "own_history", "free_text"
FREE_SOURCE = "Which sections of the summaries support your previous answer? Give all that are needed, and no other."
_CHOOSE = "Answer from the discharge summaries, with the letter of the best option."
_WRITE = "Answer from the discharge summaries, briefly and completely."
_CITE = "Write them as: Note #1 Headers: Header One, Header Two, Note #2 Headers: Header Three"


class Asked(NamedTuple):
    conversation: Conversation
    history: tuple[tuple[str, str], ...]
    """Earlier questions, without their options, and the answers to them."""
    question: str
    options: tuple[str, ...]
    """Empty in free text."""
    is_source: bool


Interview = Generator[Asked, str, dict[str, str]]
"""Yields each question, is sent the reply, and returns the replies by their keys."""


def interview(conversation: Conversation, condition: str) -> Interview:
    if condition in ("single_turn", "no_history"):
        return _one_at_a_time(conversation, named=condition == "single_turn")
    return _in_turn(conversation, condition)


def _in_turn(conversation: Conversation, condition: str) -> Interview:
    replies: dict[str, str] = {}
    history: tuple[tuple[str, str], ...] = ()
    for turn in conversation.turns:
        for is_source, (key, question) in enumerate(turn.questions.items()):
            text, options = question.text, question.options
            if condition == FREE_TEXT:
                text, options = FREE_SOURCE if is_source else text, ()
            replies[key] = reply = yield Asked(conversation, history, text, options, bool(is_source))
            chosen = question.correct if condition == "true_history" else letter(reply) if options else None
            history += ((text, _replayed(question, chosen) if chosen else final(reply)),)
    return replies


def _replayed(question: Question, chosen: str) -> str:
    return f"{chosen}: {question.option(chosen)}"


def _one_at_a_time(conversation: Conversation, *, named: bool) -> Interview:
    """Content questions alone. A first question stands by itself, and a later one only if its referents are named."""
    replies = {}
    for position, turn in enumerate(conversation.turns):
        if text := turn.standalone if named and position else turn.content.text:
            replies[str(turn.index)] = yield Asked(conversation, (), text, turn.content.options, is_source=False)
    return replies


def respond(asking: Interview, responder: Callable[[Asked], str]) -> dict[str, str]:
    try:
        asked = next(asking)
        while True:
            asked = asking.send(responder(asked))
    except StopIteration as end:
        replies: dict[str, str] = end.value
        return replies


def prompt(asked: Asked, reply_tokens: int, *, letters_only: bool) -> Prompt:
    """The notes open the first message, and are never repeated."""
    options = [f"{name}: {text}" for name, text in zip(LETTERS, asked.options, strict=False)]
    instruction = _CHOOSE if options else _CITE if asked.is_source else _WRITE
    texts = [text for question, answer in asked.history for text in (f"Question: {question}", answer)]
    texts.append("\n".join([f"Question: {asked.question}", *options, instruction]))
    texts[0] = f"[Discharge Summaries]\n{asked.conversation.summaries}\n\n{texts[0]}"
    messages = (
        Message("assistant" if index % 2 else "user", text or "(no answer)") for index, text in enumerate(texts)
    )
    if letters_only and options:
        return Prompt(tuple(messages), 1, LETTERS)
    return Prompt(tuple(messages), reply_tokens)
