"""Conversations written by a language model: a chain of questions from the chart, then distractors to our plan.

A conversation ends before its first faulty turn, since later turns point back at it.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any, NamedTuple

from pydantic import ConfigDict, Field, ValidationError

from studyline.learning.language.messages import Dialogue, Message, Prompt
from studyline.learning.language.replies import json_in
from studyline.studies.chatqa.data.conversations import Conversation, Evidence, Frozen, Turn
from studyline.studies.chatqa.data.grounding import FAULTS, evidence_faults
from studyline.studies.chatqa.data.wording import holds, plain, tidy
from studyline.studies.chatqa.method.construction.balance import RIGHT, Balance, Option
from studyline.studies.chatqa.method.construction.distractors import INVENTED, WRONG
from studyline.studies.chatqa.method.construction.sources import irrelevant, source_question
from studyline.studies.chatqa.method.construction.templates import REFERENTS, TEMPLATES, Later, content_turns
from studyline.studies.chatqa.method.structuring.by_model import objects, sectioned, unusable
from studyline.studies.chatqa.method.structuring.schema import Chart
from studyline.studies.chatqa.settings import Category, Construction

_SPARES, _SETS = 3, 16
_PLANS = {
    "other_referent": "what would be right of another medication, test or problem in these notes",
    "other_admission": "what would be right at another time or admission in these notes",
    "earlier_error": "what would follow from a likely mistake in the turn before",
    "minimal_pair": "the answer with one dose, side, number or date changed",
    "absent": "clinically plausible, but nowhere in these notes",
}
_CHAIN = """\
Write one conversation of {least} to {most} questions that a clinician would ask about this patient, on the subject of \
{category}. Take these chains as patterns, and ask only what the notes answer:
{chains}

- After the first question, name no entity. Point back generically ("that medication", never "the antibiotic"), so \
that the question cannot be answered without the earlier turns.
- A question must not presuppose its answer, and an answer is one short phrase in the notes' own words.
- Evidence is the smallest set of sections that supports the answer. Copy each quote word for word from its section, \
with the answer's own words last.

Reply with one JSON object:
{{"turns": [{{"question": "...", "standalone": "the same question, with its referents named", "answer": "...",
"evidence": [{{"note": 1, "section": "as it follows ##", "quotes": ["..."]}}]}}]}}"""
_DISTRACTORS = """\
Now write wrong options for each question: one for each plan in its list, in that order. Each must be certainly \
wrong, and as long and as specific as the answer, in the same form.
{meanings}

{plans}

Reply with one JSON object: {{"turns": [{{"turn": 1, "wrong": ["...", "..."]}}]}}"""


class _Written(Frozen):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    question: str = Field(min_length=1)
    standalone: str | None = None
    answer: str = Field(min_length=1)
    evidence: tuple[Evidence, ...]


class Draft(NamedTuple):
    chart: Chart
    category: Category
    turns: list[tuple[_Written, list[Option]]]


def assign(charts: Sequence[Chart], categories: Sequence[Category]) -> Iterator[tuple[Chart, Category]]:
    """The rarest category so far whose templates can open on something in the chart."""
    counts: Counter[Category] = Counter()
    for chart in charts:
        types = {entity.type for entity in chart.entities}
        if possible := [each for each in categories if any(steps[0].about in types for steps in TEMPLATES[each])]:
            counts[category := min(possible, key=lambda each: counts[each])] += 1
            yield chart, category


def draft(
    chart: Chart, category: Category, settings: Construction, reply_tokens: int, seed: int, tally: Counter[str]
) -> Dialogue[Draft]:
    count = content_turns(len(chart.notes))
    task = _CHAIN.format(least=count[0], most=count[-1], category=category, chains=_chains(category, chart))
    asked = Message("user", f"{_described(chart)}\n\n{task}")
    reply = yield Prompt((asked,), reply_tokens)
    if not (written := json_in(reply.text)):
        tally[unusable(reply.ending)] += 1
    turns = list(_sound_turns(objects(written.get("turns"))[: count[-1]], chart, tally))
    if len(turns) < settings.least_turns:
        return Draft(chart, category, [])

    random = Random(f"{seed} {chart.subject_id}")
    plans = [_plans(number, settings.recombined, random) for number in range(len(turns))]
    listed = "\n".join(f"Turn {number}: {', '.join(own)}" for number, own in enumerate(plans, 1))
    meanings = "\n".join(f"- {name}: {meaning}" for name, meaning in _PLANS.items())
    kept = Message("assistant", json.dumps({"turns": [turn.model_dump() for turn in turns]}))
    reply = yield Prompt(
        (asked, kept, Message("user", _DISTRACTORS.format(meanings=meanings, plans=listed))), reply_tokens
    )
    if not (written := json_in(reply.text)):
        tally[unusable(reply.ending)] += 1
    wrong = {str(each.get("turn")): each.get("wrong") for each in objects(written.get("turns"))}
    finished = []
    for number, (turn, own) in enumerate(zip(turns, plans, strict=True), 1):
        if len(options := _sound_options(wrong.get(str(number)), own, turn, chart)) < WRONG:
            tally["turns without four usable distractors"] += 1
            break
        finished.append((turn, options))
    return Draft(chart, category, finished)


def finish(drafts: Sequence[Draft], least_turns: int, seed: int) -> Iterator[Conversation]:
    """Choose among the spare distractors, and pair each question with its source question."""
    random = Random(seed)
    contents, sources = Balance(random), Balance(random)
    for chart, category, written in (each for each in drafts if len(each.turns) >= least_turns):
        turns = []
        for index, (turn, options) in enumerate(written, 1):
            right, sets = (
                Option(tidy(turn.answer), RIGHT, plain(turn.answer)),
                [random.sample(options, WRONG) for _ in range(_SETS)],
            )
            content = contents.question(turn.question, turn.question, category, right, sets)
            source = source_question(turn.evidence, turn.question, chart, sources, random)
            turns.append(
                Turn(index=index, content=content, source=source, standalone=turn.standalone, evidence=turn.evidence)
            )
        yield Conversation(
            subject_id=chart.subject_id,
            notes=chart.notes,
            category=category,
            origin="model-labelled",
            turns=tuple(turns),
        )


def _described(chart: Chart) -> str:
    notes = (f"[note #{n} start]\n{sectioned(chart, n)}\n[note #{n} end]" for n in range(1, len(chart.notes) + 1))
    entities = (
        f"{each.type}: {' '.join([each.name, *each.attributes.values()])} "
        f"({each.assertion}; note {each.note}, {each.section})"
        for each in chart.entities
    )
    relations = (f"{head.name} {name} {tail.name}" for head, name, tail in chart.links)
    return "\n\n".join([*notes, "\n".join(["[Entities]", *entities]), "\n".join(["[Relations]", *relations])])


def _chains(category: Category, chart: Chart) -> str:
    slots = {"when": "[when]", "where": "[in which note]", "later": "[later]"}
    chains = (
        " -> ".join(
            step.question.format(it=f"that {REFERENTS[step.about]}", **slots)
            for step in steps
            if len(chart.notes) > 1 or not isinstance(step, Later)
        )
        for steps in TEMPLATES[category]
    )
    return "\n".join(f"* {chain}" for chain in dict.fromkeys(chains))


def _sound_turns(written: list[dict[str, Any]], chart: Chart, tally: Counter[str]) -> Iterator[_Written]:
    for number, fields in enumerate(written):
        try:
            turn = _Written.model_validate(fields)
        except ValidationError:
            tally["turns with a field missing"] += 1
            return
        if fault := _fault(turn, chart, is_first=not number):
            tally[f"turns in which {fault}"] += 1
            return
        yield turn


def _fault(turn: _Written, chart: Chart, *, is_first: bool) -> str | None:
    if fault := next(evidence_faults(turn.answer, turn.evidence, chart), None):
        return FAULTS[fault]
    if holds(turn.question, turn.answer):
        return "the question holds its answer"
    named = (each.name for each in chart.entities if each.type in REFERENTS)
    if not is_first and any(holds(turn.question, name) for name in named):
        return "a later question names an entity"
    return "too few sections are irrelevant" if len(irrelevant(turn.evidence, chart)) < WRONG else None


def _plans(earlier_turns: int, recombined: float, random: Random) -> list[str]:
    own = [plan for plan in _PLANS if plan not in INVENTED and (earlier_turns or plan != "earlier_error")]
    return [random.choice(own if random.random() < recombined else INVENTED) for _ in range(WRONG + _SPARES)]


def _sound_options(written: Any, plans: list[str], turn: _Written, chart: Chart) -> list[Option]:
    """Without those that repeat the answer or its quotations, and those called absent that are not."""
    quoted, options = " ".join(quote for fact in turn.evidence for quote in fact.quotes), dict[str, Option]()
    for text, plan in zip(map(tidy, map(str, written if isinstance(written, list) else ())), plans, strict=False):
        present = plan == "absent" and any(holds(body, text) for body in chart.sections.values())
        if plain(text).strip() and not (
            present or holds(quoted, text) or holds(turn.answer, text) or holds(text, turn.answer)
        ):
            options.setdefault(plain(text), Option(text, plan, plain(text)))
    return list(options.values())
