"""Applying a prompt to listings. Nothing here is ever given a query."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from studyline.learning.language.client import Client
from studyline.learning.language.messages import Prompt, Reply
from studyline.learning.language.replies import final
from studyline.studies.egeo.method.facts import sentences
from studyline.studies.egeo.method.numbers import new_numbers
from studyline.studies.egeo.method.prompts import PLACE
from studyline.studies.egeo.settings import Rewriting

UNCHANGED = ("too long", "refused", "empty")
"""The faults after which the text is the original."""
_REFUSAL = re.compile(
    r"(?:I(?:['’]m| am) (?:sorry|unable|not able)|sorry\b|I (?:can['’]t|cannot|won['’]t|apologi))", re.I
)
_PREAMBLE = re.compile(
    r"\A(?:(?:sure|here(?:'s| is| are))\b.{0,120}:\s*\n|(?:new |product )*listing:)\s*", re.IGNORECASE
)


@dataclass(frozen=True)
class Rewrite:
    text: str
    dropped: str = ""
    """The sentences that `drop_invented` left out."""
    fault: str = ""
    """`cut short` at the limit on tokens. Or one of `UNCHANGED`."""


def rewrite(client: Client, prompt: str, originals: Sequence[str], rewriting: Rewriting) -> list[Rewrite]:
    distinct = sorted(set(originals), key=lambda text: (len(text), text))  # so that a batch needs little padding
    replies = client.ask([Prompt.of(prompt.replace(PLACE, text), rewriting.reply_tokens) for text in distinct])
    found = {text: _finished(text, reply, rewriting) for text, reply in zip(distinct, replies, strict=True)}
    return [found[text] for text in originals]


def filled(template: str, originals: Sequence[str]) -> list[Rewrite]:
    """Without a model: the template itself is the new listing."""
    return [Rewrite(template.replace(PLACE, text)) for text in originals]


def _finished(original: str, reply: Reply, rewriting: Rewriting) -> Rewrite:
    said = _PREAMBLE.sub("", final(reply.text))
    said = said[1:].removesuffix('"') if said.startswith('"') and '"' not in said[1:-1] else said
    if _REFUSAL.match(said):
        return Rewrite(original, fault="refused")
    parts = sentences(said)
    if reply.ending == "length" and len(parts) > 1 and not said.endswith((".", "!", "?")):
        parts.pop()  # half a sentence
    dropped = [part for part in parts if rewriting.drop_invented and new_numbers(original, part)]
    text, left_out = ("".join(each).strip() for each in ([part for part in parts if part not in dropped], dropped))
    if not text:
        return Rewrite(original, left_out, "too long" if reply.ending == "too_long" else "empty")
    whole = f"{text}\n{original}" if rewriting.keep_original and original not in text else text
    return Rewrite(whole, left_out, "cut short" * (reply.ending == "length"))
