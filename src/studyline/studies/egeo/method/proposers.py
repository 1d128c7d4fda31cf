"""Two ways to the next prompt: a model that reflects on the history, or an edit of one clause."""

import re
from collections.abc import Sequence
from itertools import chain
from random import Random

from studyline.learning.language.client import Client
from studyline.learning.language.messages import Prompt
from studyline.learning.language.replies import final
from studyline.studies.egeo.method.optimiser import Proposer, Trial
from studyline.studies.egeo.method.prompts import PLACE

REWRITING_BRIEF = (
    "A model rewrites a product listing under the prompt below. It never sees the shopper's request. Engines then rank "
    "the listing among others, and its gain is the number of places that it rose. Revise the prompt to raise the gain. "
    "The rewrite must stay true to the original, and add no number or claim."
)
_REPLY_TOKENS = 1200
_REMEMBERED = 12


def reflecting(client: Client, brief: str) -> Proposer:
    def propose(history: Sequence[Trial]) -> str:
        best = max(history, key=lambda each: each.gain)
        attempts = "\n\n".join(
            f"Attempt {number}:\n<prompt>\n{each.prompt}\n</prompt>\n{each.statistics}"
            for number, each in enumerate(history, 1)
            if each is best or number > len(history) - _REMEMBERED
        )
        request = (
            "The last attempt is the current one. Say briefly what helped and what did not. Then give the revision "
            f"between <prompt> and </prompt>. It must contain {PLACE}, which stands for the listing."
        )
        (reply,) = client.ask([Prompt.of(f"{brief}\n\n{attempts}\n\n{request}", _REPLY_TOKENS)])
        found = re.findall(r"<prompt>((?:(?!<prompt>).)*?)</prompt>", final(reply.text), re.DOTALL)
        return found[-1].strip() if found else ""

    return propose


def editing(clauses: Sequence[str], seed: int) -> Proposer:
    """For want of a model that can reflect.

    It tries each clause as the only instruction, and then adds or drops one of the prompt that did best in training.
    """
    order = Random(seed).sample(clauses, len(clauses))

    def propose(history: Sequence[Trial]) -> str:
        tried, turn = {each.prompt for each in history}, (len(history) - 1) % len(order)
        listing = re.match(rf"(?s).*?{re.escape(PLACE)}\s*", history[0].prompt)
        alone = [listing[0] + clause for clause in order] if listing else []
        edits = (
            _toggled(trial.prompt, clause)
            for trial in sorted(history, key=lambda each: -each.gain)
            for clause in order[turn:] + order[:turn]
        )
        return next((prompt for prompt in chain(alone, edits) if prompt not in tried), history[-1].prompt)

    return propose


def _toggled(prompt: str, clause: str) -> str:
    return prompt.replace(f"\n{clause}", "") if f"\n{clause}" in prompt else f"{prompt}\n{clause}"
