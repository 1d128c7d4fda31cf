"""Evidence as sets of sections: how an option writes one, and whether it supports an answer."""

import re
from collections.abc import Collection, Iterator

from studyline.studies.chatqa.data.conversations import Evidence, Patient, Place, Turn
from studyline.studies.chatqa.data.wording import holds, keywords, plain

FAULTS = {
    "ungrounded": "the answer does not stand in the sections that it cites",
    "not_minimal": "a cited section adds no fact",
    "second_source": "a wrong set of sections supports the answer too",
    "repeated_option": "two options say the same",
}


def written(places: Collection[Place], patient: Patient) -> str:
    ordered = [place for place in patient.sections if place in places]
    return ", ".join(
        f"Note #{number} Chartdate: {note.chartdate or 'unknown'} Headers: {', '.join(names)}"
        for number, note in enumerate(patient.notes, 1)
        if (names := [name for own, name in ordered if own == number])
    )


def cited(option: str) -> frozenset[Place]:
    """A comma parts both headers and notes, so the notes are parted first."""
    notes = (re.match(r"\s*(\d+).*?Headers?:(.*)", part, re.DOTALL) for part in option.split("Note #")[1:])
    return frozenset(
        (int(note[1]), name.strip()) for note in notes if note for name in note[2].split(",") if name.strip()
    )


def supports(places: Collection[Place], evidence: Collection[Evidence], patient: Patient) -> bool:
    return all(
        any(
            all(holds(patient.sections.get(p, ""), quote) for quote in fact.quotes) for p in places if p[0] == fact.note
        )
        for fact in evidence
    )


def evidence_faults(answer: str, evidence: Collection[Evidence], patient: Patient) -> Iterator[str]:
    places = {fact.place for fact in evidence}
    quoted = keywords(" ".join(quote for fact in evidence for quote in fact.quotes))
    numbers = {word for word in keywords(answer) if word[0].isdigit()}
    # An answer may paraphrase, but it takes every number, and half of its keywords, from its quotations.
    from_quotes = numbers <= quoted and 2 * len(keywords(answer) & quoted) >= len(keywords(answer))
    if not (
        evidence and from_quotes and all(fact.quotes and supports([fact.place], [fact], patient) for fact in evidence)
    ):
        yield "ungrounded"
    elif any(supports(places - {place}, evidence, patient) for place in places):
        yield "not_minimal"


def turn_faults(turn: Turn, patient: Patient) -> list[str]:
    """The keys of `FAULTS` that a turn has. One that was given has no quotations, so less can be checked."""
    faults, gold = list[str](), cited(turn.source.answer)
    if turn.evidence:
        faults += evidence_faults(turn.content.answer, turn.evidence, patient)
        if gold != {fact.place for fact in turn.evidence}:
            faults.append("ungrounded")
        # The question asks for the smallest set, so the right one with a section added is wrong.
        if any(not gold <= each and supports(each, turn.evidence, patient) for each in map(cited, turn.source.options)):
            faults.append("second_source")
    same = plain if turn.evidence else str.casefold
    if any(len(set(map(same, each.options))) < len(each.options) for each in turn.questions.values()):
        faults.append("repeated_option")
    return faults
