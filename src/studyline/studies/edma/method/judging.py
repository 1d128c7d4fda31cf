"""Which of a modality's items meet a criterion."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from math import inf

from studyline.learning.language.client import Client, Connect
from studyline.learning.language.messages import Prompt, Reply
from studyline.learning.language.replies import verdict, yes_or_no
from studyline.learning.language.settings import LanguageModel
from studyline.studies.edma.data.items import Item
from studyline.studies.edma.method.words import shared_words
from studyline.studies.edma.settings import Judging

_WORD_MARGIN, _LOGIT_MARGIN = 3.0, 6.0
_PICTURES_AT_ONCE = 256  # a prompt holds its picture's bytes


@dataclass
class Ballot:
    """One criterion, put to the items of one modality."""

    criterion: str
    items: Sequence[Item]
    decides: bool = True
    """Otherwise only its scores are wanted, and no model is asked for a verdict."""
    scores: list[float] = field(init=False)
    accepted: list[int] = field(default_factory=list)
    """Places among the items."""
    unread: int = 0
    """Replies that were neither yes nor no, and count as no."""

    unjudged: int = 0
    _words: list[float] = field(init=False)

    def __post_init__(self) -> None:
        self.scores = self._words = shared_words(self.criterion, [item.judged for item in self.items])

    def shortlist(self, most: int) -> list[int]:
        return sorted(sorted(range(len(self.items)), key=lambda place: -self._words[place])[:most])

    def close(self, most: int) -> None:
        """Items that tie with the shortlist's last ones were cut by their order alone, and go as most of those went."""
        judged, accepted = set(self.shortlist(most)), set(self.accepted)
        self.unjudged, least = len(self.items) - len(judged), min(self._words[place] for place in judged)
        tied = {place for place, score in enumerate(self._words) if score == least}
        if 2 * len(tied & accepted) > len(tied & judged):
            accepted |= tied - judged
        self.accepted = sorted(accepted)

    def accept_within(self, margin: float, among: Sequence[int]) -> None:
        least = max((self.scores[place] for place in among), default=inf) - margin
        self.accepted = [place for place in among if self.scores[place] >= least]

    def count(self, place: int, reply: Reply) -> None:
        said = verdict(reply)
        self.accepted += [place] * bool(said)
        self.unread += said is None


def judge_texts(ballots: Sequence[Ballot], judging: Judging, connect: Connect) -> None:
    if not judging.model:
        for ballot in ballots:
            ballot.accept_within(_WORD_MARGIN if judging.margin is None else judging.margin, range(len(ballot.items)))
        return
    with connect(judging.model) as client:
        (_score if client.scores else _ask)(ballots, judging, client)
    for ballot in ballots:
        ballot.close(judging.shortlist)


def judge_pictures(ballots: Sequence[Ballot], viewer: LanguageModel, shortlist: int, connect: Connect) -> None:
    """A picture's prompts follow one another, so that a local model encodes it once."""
    asked = [(ballot, place) for ballot in ballots for place in ballot.shortlist(shortlist)]
    asked.sort(key=lambda each: str(each[0].items[each[1]].picture))
    with connect(viewer) as client:
        for start in range(0, len(asked), _PICTURES_AT_ONCE):
            batch = asked[start : start + _PICTURES_AT_ONCE]
            prompts = [_about_picture(ballot.criterion, ballot.items[place]) for ballot, place in batch]
            for (ballot, place), reply in zip(batch, client.ask(prompts), strict=True):
                ballot.count(place, reply)
    for ballot in ballots:
        ballot.close(shortlist)


def _about_picture(criterion: str, item: Item) -> Prompt:
    assert item.picture
    return yes_or_no(f'Does the picture fit this description: "{criterion}"?', item.picture.read_bytes())


def _score(ballots: Sequence[Ballot], judging: Judging, client: Client) -> None:
    shortlists = [ballot.shortlist(judging.shortlist) for ballot in ballots]
    pairs = [
        (each.criterion, each.items[at].judged) for each, own in zip(ballots, shortlists, strict=True) for at in own
    ]
    found: Iterator[float | None] = iter(client.relevance(pairs))
    for ballot, own in zip(ballots, shortlists, strict=True):
        logits = dict(zip(own, islice(found, len(own)), strict=True))
        ballot.unread = sum(logit is None for logit in logits.values())
        worst = min((logit for logit in logits.values() if logit is not None), default=0)  # stands for those unseen
        ballot.scores = [
            words + (worst if (logit := logits.get(place)) is None else logit)
            for place, words in enumerate(ballot.scores)
        ]
        ballot.accept_within(_LOGIT_MARGIN if judging.margin is None else judging.margin, own)


def _ask(ballots: Sequence[Ballot], judging: Judging, client: Client) -> None:
    asked = [(ballot, place) for ballot in ballots if ballot.decides for place in ballot.shortlist(judging.shortlist)]
    prompts = [
        yes_or_no(f'{shown(ballot.items[place])}\n\nDoes this fit, or tell us, the following: "{ballot.criterion}"?')
        for ballot, place in asked
    ]
    for (ballot, place), reply in zip(asked, client.ask(prompts), strict=True):
        ballot.count(place, reply)


def shown(item: Item) -> str:
    """As a model reads it."""
    if item.modality == "image":
        return f"A picture of {item.judged}"
    return f"{item.title}. {item.text}." if item.modality == "table" else item.judged
