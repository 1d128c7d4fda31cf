"""The method of EHRNote-ChatQA, step by step.

    notes ─ structure → charts ─ construct → conversations ─ review → the benchmark
                                                           └ answer → a model's transcript

1. `structure` finds each patient's typed entities and relations, in the notes' own words.
2. `construct` walks a category's template through the chart. Each content question points back at an earlier answer,
   gets four planned distractors, and is paired with a source question: which sections support that answer?
3. `review` keeps what people did not reject or cut.
4. `answer` puts each conversation to a model, turn by turn. It sees all the notes and its own earlier answers.

A language model does the first two steps if there is a generator, and rules do otherwise. Nothing here touches a file.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from studyline.errors import InputError
from studyline.learning.language.client import Connect
from studyline.learning.language.messages import Dialogue
from studyline.learning.language.settings import LanguageModel
from studyline.progress import counter
from studyline.review.history import History
from studyline.studies.chatqa.data.cohort import in_random_order
from studyline.studies.chatqa.data.conversations import Conversation, Patient
from studyline.studies.chatqa.data.layout import Answers
from studyline.studies.chatqa.method.construction import by_model as writing
from studyline.studies.chatqa.method.construction.by_rules import RuleWriter
from studyline.studies.chatqa.method.judging import judge
from studyline.studies.chatqa.method.protocol import FREE_TEXT, OWN_HISTORY, interview, prompt
from studyline.studies.chatqa.method.reviewing import REJECTED, REVIEWED, kept_turns
from studyline.studies.chatqa.method.structuring import by_model as reading
from studyline.studies.chatqa.method.structuring import rules
from studyline.studies.chatqa.method.structuring.schema import Chart
from studyline.studies.chatqa.method.transcript import Transcript
from studyline.studies.chatqa.settings import Construction, Protocol, Structuring


@dataclass
class Account:
    """What a step dropped, by its cause, and what its generator spent."""

    left_out: Counter[str] = field(default_factory=Counter)
    usage: dict[str, float] = field(default_factory=dict)


def structure(patients: Sequence[Patient], settings: Structuring, connect: Connect, account: Account) -> list[Chart]:
    if not settings.generator:
        return [rules.structure(each) for each in counter("structuring", "patient", patients)]
    with connect(settings.generator) as client:
        charts = client.converse(
            [reading.structure(each, settings.reply_tokens, account.left_out) for each in patients]
        )
    account.usage = client.spent
    return charts


def construct(
    charts: Sequence[Chart],
    structuring: Structuring,
    settings: Construction,
    seed: int,
    connect: Connect,
    account: Account,
) -> list[Conversation]:
    """At most one conversation for each patient, in the rarest category so far that their notes can carry."""
    if structuring.generator:
        assigned = writing.assign(charts, settings.categories)
        with connect(structuring.generator) as client:
            drafts = client.converse(
                [writing.draft(*each, settings, structuring.reply_tokens, seed, account.left_out) for each in assigned]
            )
        conversations = list(writing.finish(drafts, settings.least_turns, seed))
        account.usage = client.spent
    else:
        writer = RuleWriter(charts, settings, seed)
        conversations = list(filter(None, map(writer.write, counter("writing", "patient", charts))))
    account.left_out[f"patients who gave fewer than {settings.least_turns} turns"] = len(charts) - len(conversations)
    if not conversations:
        causes = "; ".join(f"{count:,} {cause}" for cause, count in account.left_out.items())
        raise InputError(
            f"No conversation could be made. Left out: {causes}. A note needs at least five sections: see what "
            "`studyline chatqa sections` finds. Otherwise lower construction.least_turns, or change the generator."
        )
    return conversations


def review(
    conversations: Sequence[Conversation], history: History, reviewed_only: bool
) -> list[tuple[Conversation, str]]:
    """What is left of each conversation, and its label: where it came from, until a person has completed it."""
    kept = []
    for each in conversations:
        standing, turns = history.standing(each.item, each.hashes), kept_turns(each, history)
        if turns and standing.state != REJECTED and (standing.completed or not reviewed_only):
            label = REVIEWED if standing.completed else each.origin
            kept.append((each.model_copy(update={"turns": each.turns[:turns]}), label))
    if not kept:
        raise InputError(
            "No conversation is left after review. Complete some on `studyline review PIPELINE`, or unset "
            "evaluation.reviewed_only."
        )
    return kept


def answer(
    conversations: Sequence[Conversation], model: LanguageModel, protocol: Protocol, seed: int, connect: Connect
) -> Transcript:
    """Every model gets the same conversations, and a larger number of them includes a smaller."""
    by_patient = {each.subject_id: each for each in conversations}
    chosen = [by_patient[each] for each in in_random_order(by_patient, f"asked {seed}")[: protocol.conversations]]
    conditions = list(dict.fromkeys([OWN_HISTORY, *protocol.conditions, *[FREE_TEXT] * bool(protocol.judge)]))
    letters_only = protocol.letters_only and not model.endpoint
    endings, too_long = Counter[str](), set[str]()

    def dialogue(conversation: Conversation, condition: str) -> Dialogue[dict[str, str]]:
        asking = interview(conversation, condition)
        try:
            asked = next(asking)
            while True:
                reply = yield prompt(asked, protocol.reply_tokens, letters_only=letters_only)
                endings[reply.ending] += condition == OWN_HISTORY
                if reply.ending == "too_long" and condition != FREE_TEXT:
                    too_long.add(conversation.subject_id)
                asked = asking.send(reply.text)
        except StopIteration as end:
            replies: dict[str, str] = end.value
            return replies

    with connect(model) as client:
        # One patient's dialogues are neighbours, so a local model reads the notes once.
        replies = iter(client.converse([dialogue(each, condition) for each in chosen for condition in conditions]))
    answers: dict[str, Answers] = {condition: {} for condition in conditions}
    for each in chosen:
        for own in answers.values():
            own[each.subject_id] = next(replies)
    transcript = Transcript(
        label=model.label,
        answers=answers,
        endings=dict(sorted(endings.items())),
        too_long=sorted(too_long),
        usage=client.spent,
    )

    if protocol.judge:
        with connect(protocol.judge) as client:
            written = answers[FREE_TEXT]
            scores = client.converse([judge(each, written[each.subject_id], protocol.reply_tokens) for each in chosen])
        transcript.scores = dict(zip(written, scores, strict=True))
        transcript.usage |= {f"judge_{name}": value for name, value in client.spent.items()}
    return transcript
