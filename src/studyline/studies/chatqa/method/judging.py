"""A judge's marks for free-text answers, from 0 to 2."""

import re

from studyline.learning.language.messages import Dialogue, Message, Prompt
from studyline.learning.language.replies import final
from studyline.studies.chatqa.data.conversations import Conversation

_CONTENT = """\
The conversation so far, with the right answers:
{history}

Question: {question}
Right answer: {right}
Answer to be marked: {answer}

Mark the answer: 2 if it says all that the right answer does, and nothing that the summaries contradict; 1 if it is \
partly right; 0 if it is wrong or missing. Reply with the digit alone."""
_SOURCE = """\
Question: {question}
Answer that was given: {answer}
Sections that support the right answer: {right}
Sections cited, to be marked: {cited}

Mark the citation as support for the answer that was given: 2 if it has every needed section and no irrelevant one; \
1 if one is missing or irrelevant; 0 otherwise. A sub-header counts as its section. Reply with the digit alone."""
_MARKS = ("0", "1", "2")
_AGAIN = Message("user", "Reply with 0, 1 or 2, and nothing else.")


def judge(conversation: Conversation, replies: dict[str, str], reply_tokens: int) -> Dialogue[dict[str, int]]:
    """By the questions' keys. A question whose mark is unusable has none."""

    def mark(task: str) -> Dialogue[int | None]:
        text = f"[Discharge Summaries]\n{conversation.summaries}\n\n{task}"
        reply = yield Prompt((asked := Message("user", text),), reply_tokens, _MARKS)
        if judged_score(reply.text) is None and reply.ending != "too_long":
            reply = yield Prompt((asked, Message("assistant", final(reply.text) or "?"), _AGAIN), reply_tokens, _MARKS)
        return judged_score(reply.text)

    scores, history = dict[str, int](), list[str]()
    for turn in conversation.turns:
        answer, cited = (final(replies[key]) for key in turn.questions)
        shown = {"question": turn.content.text, "answer": answer}
        task = _CONTENT.format(history="\n".join(history) or "(none)", right=turn.content.answer, **shown)
        content = (yield from mark(task)) if answer else 0
        task = _SOURCE.format(right=turn.source.answer, cited=cited, **shown)
        source = (yield from mark(task)) if content and cited else 0
        scores |= {key: each for key, each in zip(turn.questions, (content, source), strict=True) if each is not None}
        history.append(f"{turn.content.text} {turn.content.answer}")
    return scores


def judged_score(reply: str) -> int | None:
    text = final(reply).replace("*", "")
    found = re.findall(r"(?i)(?:\A(?=\d *(?:$|[-–:(\n]|\.|/2))|\b(?:score|mark)(?: is|:)\s*)([012])(?!\d|\.\d)", text)
    return int(found[-1]) if found else None
