"""Reading what a model wrote: a letter, yes or no, or JSON."""

import json
import re
from typing import Any

from studyline.learning.language.messages import Prompt, Reply

_VERDICT_TOKENS = 8
_LETTER = r"""[\s(\["'`$]*(?:\\text(?:bf)?\{)?(?:(?i:option|choice) )?\(?([A-E]|[a-e](?=[ ]*(?:[.):\]}\n]|$)))"""
_ORGANISM = r"(?<=E)\. ?(?:coli|faecalis|faecium|cloacae)\b|(?<=C)\. ?(?:diff|difficile|albicans)\b|(?<=B)\. ?fragilis"
_ALONE = rf"(?![^\W_]|-\w|{_ORGANISM})"
_EXPLICIT = re.compile(
    rf"(?:\\boxed\{{|(?i:\b(?:answer|conclusion|(?:correct|best) (?:option|choice)))"
    rf"(?i:\"? ?[:=-]| is:?| would be)){_LETTER}{_ALONE}"
)
# "A patient..." opens with an article.
_LEADING = re.compile(rf"{_LETTER}{_ALONE}(?!(?<=A) (?!is\b|seems\b|because\b)(?:[a-z\d]|[A-Z]{{2}}))")
_NAMED = re.compile(rf"\b[Oo]ption ([A-E]){_ALONE}|^[ \t]*([A-E])(?::[ \t]|\.?[ \t]*$)", re.MULTILINE)


def final(reply: str) -> str:
    """Without the reasoning. One that was cut off while reasoning has no answer."""
    return reply.rpartition("</think>")[2].partition("<think>")[0].strip()


def letter(reply: str) -> str | None:
    """The last explicit answer; else a letter that opens the reply; else the only one that it names."""
    text = final(reply).replace("*", "")
    if explicit := _EXPLICIT.findall(text):
        return str(explicit[-1]).upper()
    if leading := _LEADING.match(text):
        return leading[1].upper()
    named = {"".join(groups) for groups in _NAMED.findall(text)}
    return named.pop() if len(named) == 1 else None


def yes_or_no(text: str, picture: bytes | None = None) -> Prompt:
    images = [picture] if picture else []
    return Prompt.of(f"{text} Answer Yes or No.", _VERDICT_TOKENS, images=images, choices=("Yes", "No"))


def verdict(reply: Reply) -> bool | None:
    found = re.search(r"\b(yes|no)\b", final(reply.text), re.IGNORECASE)
    return found[1].lower() == "yes" if found else None


def json_in(reply: str) -> dict[str, Any]:
    """The object in a reply, which may be fenced or introduced. Empty if there is none."""
    text = final(reply)
    try:
        return dict(json.JSONDecoder().raw_decode(text, text.index("{"))[0])
    except (ValueError, RecursionError):
        return {}
