"""From evidence to an answer. The reader may find none in it, and is then given more."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain

from studyline.learning.language.client import Client, Connect
from studyline.learning.language.messages import Prompt, Reply
from studyline.learning.language.replies import final
from studyline.learning.language.settings import LanguageModel
from studyline.studies.edma.data.items import Item
from studyline.studies.edma.method.criteria import Criteria
from studyline.studies.edma.method.evidence import excerpt
from studyline.studies.edma.method.judging import shown
from studyline.studies.edma.settings import Reading

PICTURE_WORDS = 40
"""What a picture takes of a prompt's words."""
_FEWEST_WORDS = 10
_QUESTIONS_AT_ONCE = 64  # a prompt holds its pictures' bytes
_DESCRIBE = "What does the picture show? Name its colours, in one sentence."
_LEAD_IN = re.compile(r"\A(?:.{0,80}\banswer(?::| is\b:?)|.*:(?=\s*\n))\s*", re.IGNORECASE)
_NO_ANSWER = "unanswerable"


@dataclass(frozen=True)
class Task:
    question: str
    criteria: Criteria
    items: Sequence[Item]
    evidence: Sequence[Sequence[int]]
    """What each attempt adds, with the best first."""


@dataclass(frozen=True)
class Attempt:
    read: tuple[tuple[int, str], ...]
    """Each item's place, and its text as the reader got it."""
    answers: tuple[str, ...]
    is_whole: bool
    """Whether all the evidence fitted."""
    too_long: bool


@dataclass(frozen=True)
class Reader:
    reading: Reading
    client: Client
    viewer: Client | None

    def read(self, tasks: Sequence[Task]) -> list[list[Attempt]]:
        """Each task's attempts, of which only the last can have an answer. There is none without evidence."""
        attempts: list[list[Attempt]] = [[] for _ in tasks]
        for turn in range(self.reading.attempts):
            waiting = [
                index
                for index, task in enumerate(tasks)
                if turn < len(task.evidence) and not any(each.answers for each in attempts[index])
            ]
            for start in range(0, len(waiting), _QUESTIONS_AT_ONCE):
                batch = waiting[start : start + _QUESTIONS_AT_ONCE]
                for index, attempt in zip(batch, self._attempt([tasks[each] for each in batch], turn), strict=True):
                    attempts[index].append(attempt)
        return attempts

    @property
    def _sees(self) -> bool:
        return self.viewer is self.client

    def _attempt(self, tasks: Sequence[Task], turn: int) -> list[Attempt]:
        # What the last attempt lacked goes first, where the limit on words cannot cut it.
        offered = [list(dict.fromkeys(chain(*reversed(task.evidence[: turn + 1])))) for task in tasks]
        fitted = [self.fit(task, own) for task, own in zip(tasks, offered, strict=True)]
        described = self._describe([tasks[at].items[place] for at, own in enumerate(fitted) for place in own])
        read = [
            {place: text + described.get(task.items[place], "") for place, text in own.items()}
            for task, own in zip(tasks, fitted, strict=True)
        ]
        prompts = [
            self._prompt(task, own, is_last=turn + 1 == min(self.reading.attempts, len(task.evidence)))
            for task, own in zip(tasks, read, strict=True)
        ]
        return [
            Attempt(
                tuple(texts.items()),
                _answers(reply, " ".join(texts.values()), task.criteria.wants_several),
                all(len(texts.get(place, "").split()) >= len(shown(task.items[place]).split()) for place in own),
                reply.ending == "too_long",
            )
            for task, own, texts, reply in zip(tasks, offered, read, self.client.ask(prompts), strict=True)
        ]

    def fit(self, task: Task, offered: Sequence[int]) -> dict[int, str]:
        left, fitted = self.reading.words, {}
        for place in offered:
            if left < _FEWEST_WORDS:
                break
            item = task.items[place]
            most = min(left, self.reading.passage_words) if item.modality == "text" else left
            fitted[place] = excerpt(item, task.question, most)
            left -= PICTURE_WORDS if item.picture and self.viewer else len(fitted[place].split())
        return fitted

    def _describe(self, items: Sequence[Item]) -> dict[Item, str]:
        """For a reader that cannot see."""
        if not self.viewer or self._sees:
            return {}
        files = {item: item.picture for item in items if item.picture}
        replies = self.viewer.ask(
            [Prompt.of(_DESCRIBE, PICTURE_WORDS, images=[each.read_bytes()]) for each in files.values()]
        )
        return {item: f": {' '.join(final(reply.text).split())}" for item, reply in zip(files, replies, strict=True)}

    def _prompt(self, task: Task, read: dict[int, str], is_last: bool) -> Prompt:
        request = "Answer the question from the text above, in a few words."
        request += f" The answer is of this kind: {task.criteria.answer_type}." * bool(task.criteria.answer_type)
        request += " Put a semicolon between several answers." * task.criteria.wants_several
        request += f' If the question is {_NO_ANSWER}, say "{_NO_ANSWER}".' * (not is_last)
        files = [task.items[place].picture for place in read] if self._sees else []
        text = "\n".join([*read.values(), "", request, f"Question: {task.question}"])
        return Prompt.of(text, self.reading.reply_tokens, images=[file.read_bytes() for file in files if file])


@contextmanager
def open_reader(reading: Reading, viewer: LanguageModel | None, connect: Connect) -> Iterator[Reader]:
    with connect(reading.model) as client:
        if viewer and viewer != reading.model:
            with connect(viewer) as describer:
                yield Reader(reading, client, describer)
        else:
            yield Reader(reading, client, client if viewer else None)


def _answers(reply: Reply, evidence: str, several: bool) -> tuple[str, ...]:
    text = _LEAD_IN.sub("", final(reply.text).replace("**", ""))
    if _NO_ANSWER in text.lower():
        return ()
    parts = re.split(r";|\n(?:[-*•] )?", f"\n{text}") if several else text.splitlines()[:1]
    return tuple(dict.fromkeys(_as_written(part.strip(), evidence) for part in parts if part.strip()))


def _as_written(answer: str, evidence: str) -> str:
    """The evidence's own spelling of a quotation. Tokenisers move spaces, and some drop letters such as Ł."""
    if answer in evidence:
        return answer
    dropped, pieces = r"[^\W\d\x00-\x7f]{0,3}", re.findall(r"\d+|\S", answer)
    between = r"(?:\s|[^\W\d\x00-\x7f]){0,3}"
    found = re.search(rf"(?<!\w){dropped}{between.join(map(re.escape, pieces))}{dropped}(?!\w)", evidence)
    return found[0] if found else answer
