"""Fusion: facts from one modality's matches, against which another's matches are judged again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from studyline.errors import InputError, listing
from studyline.learning.language.client import Client
from studyline.learning.language.messages import Prompt
from studyline.learning.language.replies import final, verdict, yes_or_no
from studyline.studies.edma.data.items import Item
from studyline.studies.edma.method.judging import shown
from studyline.studies.edma.method.model import View

_MOST_SOURCES = 20
_FACT_TOKENS = 128


@dataclass(frozen=True)
class Bridge:
    """From one view's matches to another's."""

    question: str
    items: Sequence[Item]
    first: View
    second: View

    def fused(self, accepted: Sequence[int], facts: str) -> View:
        view = self.second.narrowed(set(accepted), "fusion", self.first.modality, facts)
        return replace(view, bridges=self.first.matches)


def by_links(bridge: Bridge) -> View:
    """The facts are the names and links of the first one's matches."""
    names = {name for place in bridge.first.matches for name in bridge.items[place].about}
    shared = {place: names.intersection(bridge.items[place].about) for place in bridge.second.matches}
    used = sorted({name.removeprefix("/wiki/").replace("_", " ") for own in shared.values() for name in own})
    return bridge.fused([place for place, own in shared.items() if own], f"linked through {listing(used) or 'nothing'}")


def by_model(bridges: Sequence[Bridge], client: Client, shortlist: int) -> list[tuple[View, int]]:
    """Each with its count of replies that were neither yes nor no."""
    if client.scores:
        raise InputError(f"judging.fusion: {client.model.label} cannot write facts. Choose `links`, or a chat model.")
    facts = [" ".join(final(reply.text).split()) for reply in client.ask([_for_facts(each) for each in bridges])]
    asked = [(index, place) for index, each in enumerate(bridges) for place in each.second.matches[:shortlist]]
    replies = client.ask(
        [
            yes_or_no(
                f"Question: {bridges[index].question}\nKnown so far: {facts[index]}\n\n"
                f"{shown(bridges[index].items[place])}\n\nIs this about one of the things known so far?"
            )
            for index, place in asked
        ]
    )
    said: list[dict[int, bool | None]] = [{} for _ in bridges]
    for (index, place), reply in zip(asked, replies, strict=True):
        said[index][place] = verdict(reply)
    return [
        (each.fused([place for place in own if own[place]], known), list(own.values()).count(None))
        for each, own, known in zip(bridges, said, facts, strict=True)
    ]


def _for_facts(bridge: Bridge) -> Prompt:
    sources = "\n".join(shown(bridge.items[place]) for place in bridge.first.matches[:_MOST_SOURCES])
    met = "; ".join(each.criterion for each in bridge.first.partitions if each.matching)
    request = f"These were found to fit: {met}. List briefly the names and facts in them that lead on to the answer."
    return Prompt.of(f"Question: {bridge.question}\n\n{sources}\n\n{request}", _FACT_TOKENS)
