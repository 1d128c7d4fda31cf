"""EDMA's steps: partition each modality, fuse each ordered pair, and read the views from the lowest entropy up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple, Self, get_args

from studyline.learning.language.client import Connect
from studyline.learning.language.settings import LanguageModel
from studyline.studies.edma.data.items import Corpus, Item, Modality, Question
from studyline.studies.edma.method import fusion
from studyline.studies.edma.method.comparison import compared
from studyline.studies.edma.method.criteria import Criteria, Criterion
from studyline.studies.edma.method.evidence import evidence_of
from studyline.studies.edma.method.judging import Ballot, judge_pictures, judge_texts
from studyline.studies.edma.method.model import Partition, View, trajectory
from studyline.studies.edma.method.reading import Reader, Task
from studyline.studies.edma.method.trajectory import Trajectory, trace
from studyline.studies.edma.settings import Judging


@dataclass(frozen=True)
class Judged:
    """All that is known of one question before anything is read."""

    criteria: Criteria
    views: tuple[View, ...]
    scores: tuple[float, ...]
    """Each item's, for the whole question. They order the evidence."""
    unread: int = 0
    """Judgements that gave no verdict."""

    @property
    def order(self) -> list[View]:
        return trajectory(self.views, self.criteria.first)


class _Poll(NamedTuple):
    """A question's ballots in one modality. The `whole` question is always among them, for its scores."""

    places: list[int]
    ballots: dict[Criterion, Ballot]
    whole: Ballot

    @classmethod
    def of(cls, question: Question, items: Sequence[Item], places: list[int], criteria: Criteria) -> Self:
        members, whole = [items[place] for place in places], Criterion(question.text)
        ballots = {each: Ballot(each.text, members, each in criteria.criteria) for each in (*criteria.criteria, whole)}
        return cls(places, ballots, ballots[whole])


def modalities(items: Sequence[Item]) -> dict[Modality, list[int]]:
    places = {each: [at for at, item in enumerate(items) if item.modality == each] for each in get_args(Modality)}
    return {modality: own for modality, own in places.items() if own}


def partition(
    corpus: Corpus, criteria: Sequence[Criteria], judging: Judging, viewer: LanguageModel | None, connect: Connect
) -> list[Judged]:
    """Each question's views, unimodal and fused."""
    polls = [
        {
            modality: _Poll.of(question, corpus.items(question), places, own)
            for modality, places in modalities(corpus.items(question)).items()
        }
        for question, own in zip(corpus.questions, criteria, strict=True)
    ]
    worded, seen = list[Ballot](), list[Ballot]()
    for own in polls:
        for modality, poll in own.items():
            for criterion, ballot in poll.ballots.items():
                # Where there is nothing but pictures, any criterion must be about them.
                is_seen = viewer and modality == "image" and ballot.decides and (criterion.is_visible or len(own) == 1)
                (seen if is_seen else worded).append(ballot)
    judge_texts(worded, judging, connect)
    if viewer and seen:
        judge_pictures(seen, viewer, judging.shortlist, connect)
    return fuse(corpus, [_unimodal(*each) for each in zip(criteria, polls, strict=True)], judging, connect)


def fuse(corpus: Corpus, unimodal: Sequence[Judged], judging: Judging, connect: Connect) -> list[Judged]:
    """A comparison comes after any fusion, since "the oldest of those that..." is among what fusion leaves."""
    bridges = [_bridges(each, corpus, own) for each, own in zip(corpus.questions, unimodal, strict=True)]
    every = [bridge for own in bridges for bridge in own]
    if judging.fusion == "model" and judging.model:
        with connect(judging.model) as client:
            fused = iter(fusion.by_model(every, client, judging.shortlist))
    else:
        fused = ((fusion.by_links(bridge), 0) for bridge in every)
    found = []
    for question, judged, own in zip(corpus.questions, unimodal, bridges, strict=True):
        made = [next(fused) for _ in own]
        views = (*judged.views, *(view for view, _ in made))
        views = tuple(
            compared(view, corpus.items(question), judged.criteria.comparison, corpus.notation) for view in views
        )
        found.append(replace(judged, views=views, unread=judged.unread + sum(unread for _, unread in made)))
    return found


def follow(
    corpus: Corpus, judged: Sequence[Judged], reader: Reader, orders: Sequence[Sequence[View]] | None = None
) -> list[Trajectory]:
    """Answer each question along its own order of views, or along another."""
    orders = [each.order for each in judged] if orders is None else orders
    tasks = []
    for question, own, order in zip(corpus.questions, judged, orders, strict=True):
        items = corpus.items(question)
        evidence = [evidence_of(view, items, own.scores) for view in order]
        tasks.append(Task(question.text, own.criteria, items, evidence))
    return [
        trace(question, corpus.items(question), own.views, order, attempts)
        for question, own, order, attempts in zip(corpus.questions, judged, orders, reader.read(tasks), strict=True)
    ]


def _unimodal(criteria: Criteria, polls: dict[Modality, _Poll]) -> Judged:
    views, scores, unread = [], dict[int, float](), 0
    for modality, (places, ballots, whole) in polls.items():
        partitions = [
            Partition(each.criterion, tuple(places[at] for at in each.accepted), len(places), each.unjudged)
            for each in ballots.values()
            if each.decides
        ]
        views.append(View.of(modality, places, partitions))
        scores |= dict(zip(places, whole.scores, strict=True))
        unread += sum(each.unread for each in ballots.values())
    return Judged(criteria, tuple(views), tuple(round(scores[place], 4) for place in sorted(scores)), unread)


def _bridges(question: Question, corpus: Corpus, judged: Judged) -> list[fusion.Bridge]:
    """A modality that keeps all of several items has found nothing to pass on."""
    items = corpus.items(question)
    sources = [compared(view, items, judged.criteria.comparison, corpus.notation) for view in judged.views]
    return [
        fusion.Bridge(question.text, items, first, second)
        for first, second in product(sources, judged.views)
        if first.modality != second.modality and (first.is_informative or first.size == 1)
    ]
