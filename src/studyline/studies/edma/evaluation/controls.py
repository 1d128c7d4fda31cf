"""What EDMA is compared with. Every arm has the same reader and, but for `direct`, the same words and attempts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Self

from studyline.learning.language.client import Connect
from studyline.progress import Say
from studyline.stored import load_json, save_json
from studyline.studies.edma.data.items import Corpus, Item, Question
from studyline.studies.edma.method.evidence import best_first, joined
from studyline.studies.edma.method.model import Narrowing, Partition, View, ordered
from studyline.studies.edma.method.procedure import Judged, follow, fuse, modalities
from studyline.studies.edma.method.reading import Reader, Task
from studyline.studies.edma.method.trajectory import Trajectory
from studyline.studies.edma.settings import Control, Controls, Judging


@dataclass(frozen=True)
class Outcome:
    """Items are their ids."""

    answers: tuple[str, ...]
    read: tuple[str, ...]
    block: tuple[str, ...] | None
    """The first view's matches. Retrieval and direct prompting have none."""
    is_whole: bool
    too_long: int

    @classmethod
    def of(cls, found: Trajectory) -> Self:
        read = (each.item for step in found.steps if step.action == "reading" for each in step.evidence)
        return cls(found.answers, tuple(dict.fromkeys(read)), found.first_block, found.is_whole, found.too_long)


Outcomes = dict[str, list[Outcome]]


def run_controls(
    corpus: Corpus, judged: Sequence[Judged], controls: Controls, reader: Reader, connect: Connect, seed: int, say: Say
) -> Outcomes:
    found = {}
    for arm in arms_for(corpus, controls):
        say(f"Control: {arm}")
        if arm == "direct":
            words = controls.direct_words or reader.reading.words
            plain = reader.reading.model_copy(update={"words": words, "passage_words": words})
            found[str(arm)] = _unpartitioned(corpus, judged, replace(reader, reading=plain), _everything)
        elif arm in ("retrieval", "linked_retrieval"):
            found[arm] = _unpartitioned(corpus, judged, reader, _retrieved if arm == "retrieval" else _linked)
        elif arm == "gold_judge":
            found[arm] = list(map(Outcome.of, follow(corpus, by_labels(corpus, judged, connect), reader)))
        else:
            pairs = zip(corpus.questions, judged, strict=True)
            orders = [order_of(arm, own, corpus.items(each), Random(f"{seed}:{each.id}")) for each, own in pairs]
            found[arm] = list(map(Outcome.of, follow(corpus, judged, reader, orders)))
    return found


def arms_for(corpus: Corpus, controls: Controls) -> list[Control]:
    """None without answers to score, and no gold judge without labelled evidence."""
    scored = [each for each in corpus.questions if each.answers]
    wanted = dict.fromkeys(controls.arms if scored else ())
    return [arm for arm in wanted if arm != "gold_judge" or any(each.evidence for each in scored)]


def order_of(arm: Control, judged: Judged, items: Sequence[Item], random: Random) -> list[View]:
    """`lowest`, `highest` and `random` differ in what they make of entropy alone. One shuffle breaks their ties."""
    if arm == "size_matched":
        return [size_matched(view, items, random) for view in judged.order]
    sign = {"lowest": 1, "highest": -1, "random": 0}[arm]
    shuffled = random.sample(judged.views, len(judged.views))
    return ordered(shuffled, judged.criteria.first, lambda view: sign * view.entropy)


def size_matched(view: View, items: Sequence[Item], random: Random) -> View:
    """As many matches and bridges, drawn at random from their modalities."""

    def drawn(like: Sequence[int]) -> tuple[int, ...]:
        return tuple(sorted(random.sample(modalities(items)[items[like[0]].modality], len(like)))) if like else ()

    step = Narrowing("partition", view.modality, "at random", view.size, drawn(view.matches), view.entropy)
    return replace(view, partitions=(), steps=(step,), bridges=drawn(view.bridges))


def by_labels(corpus: Corpus, judged: Sequence[Judged], connect: Connect) -> list[Judged]:
    """The judge accepts just the labelled evidence. Fusion is by links, and nothing is left to compare."""
    unimodal = [
        replace(own, views=tuple(_labelled(each, corpus.items(each))), criteria=replace(own.criteria, comparison=None))
        for each, own in zip(corpus.questions, judged, strict=True)
    ]
    return fuse(corpus, unimodal, Judging(), connect)


def _labelled(question: Question, items: Sequence[Item]) -> Iterator[View]:
    for modality, places in modalities(items).items() if question.evidence else ():
        matching = tuple(place for place in places if items[place].id in question.evidence)
        yield View.of(modality, places, [Partition("labelled", matching, len(places))])


_Offer = Callable[[Task, Sequence[float], Reader], list[list[int]]]


def _unpartitioned(corpus: Corpus, judged: Sequence[Judged], reader: Reader, offer: _Offer) -> list[Outcome]:
    tasks = []
    for question, own in zip(corpus.questions, judged, strict=True):
        task = Task(question.text, own.criteria, corpus.items(question), [])
        tasks.append(replace(task, evidence=offer(task, own.scores, reader)))
    return [
        Outcome(
            attempts[-1].answers,
            tuple(dict.fromkeys(task.items[place].id for each in attempts for place, _ in each.read)),
            None,
            attempts[-1].is_whole,
            sum(each.too_long for each in attempts),
        )
        for task, attempts in zip(tasks, reader.read(tasks), strict=True)
    ]


def _everything(task: Task, scores: Sequence[float], reader: Reader) -> list[list[int]]:
    return [[place for places in modalities(task.items).values() for place in places]]


def _retrieved(task: Task, scores: Sequence[float], reader: Reader) -> list[list[int]]:
    """The best items of any modality. Each attempt gets those that the one before had no room for."""
    return _in_turns(task, reader, lambda left: best_first(left, scores))


def _linked(task: Task, scores: Sequence[float], reader: Reader) -> list[list[int]]:
    """The rows that score best together with a linked item, laid out as a fused view is."""

    def rank(left: Sequence[int]) -> list[int]:
        rows = [place for place in left if task.items[place].modality == "table"]
        return joined(best_first(rows, scores), best_first(sorted(set(left) - set(rows)), scores), task.items, scores)

    return _in_turns(task, reader, lambda left: rank(left) or best_first(left, scores))


def _in_turns(task: Task, reader: Reader, rank: Callable[[Sequence[int]], list[int]]) -> list[list[int]]:
    left, turns = list(range(len(task.items))), list[list[int]]()
    while left and len(turns) < reader.reading.attempts:
        turns.append(list(taken := reader.fit(task, rank(left))))
        left = [place for place in left if place not in taken]
    return turns


def save_outcomes(folder: Path, outcomes: Outcomes) -> None:
    save_json(folder / "outcomes.json", outcomes, Outcomes)


def load_outcomes(folder: Path) -> Outcomes:
    return load_json(folder / "outcomes.json", Outcomes)
