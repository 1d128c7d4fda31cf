"""Which options a reply chooses."""

import re

from studyline.learning.language.replies import final, letter
from studyline.studies.ecg_reasoning.data import options
from studyline.studies.ecg_reasoning.data.samples import FURTHER, LETTERS, NO, YES, Question

_CONCLUSION = re.compile(r"\b(?:answers?|conclusion)\"?\s*(?::|is\b:?|are\b:?)", re.IGNORECASE)
_LETTER_LIST = re.compile(r"[\s(\[]*(?:options? )?([A-E](?:[\s,;&/)(]+(?:and )?[A-E])*)[\s)\].]*", re.IGNORECASE)
# "I think" names no lead.
_LEAD = re.compile(r"\b(?:(?i:aV[RLF]|V[1-6])|III|II|(?<=[Ll]ead )I|(?<=[Ll]eads )I|I(?!'| (?!and\b|or\b)[a-z]))\b")
# Nor is the "no" of "no doubt" an answer.
_YES_OR_NO = re.compile(
    r"^\W*(yes\b|no(?=\s*(?:$|[^\w\s-]|\n|-\s)|\s+(?:it|this|there|the|they)\b))|\b(yes|no)\W*$", re.IGNORECASE
)
_MORE_NEEDED = re.compile(r"(?<!no )(?<!without )further findings(?! are (?:not|un))", re.IGNORECASE)


def chosen(asked: Question, reply: str) -> set[str] | None:
    """By their letters or their text. None if it chooses none, or several where one is wanted."""
    whole = final(reply).replace("*", "")
    text = _CONCLUSION.split(whole)[-1].strip()
    by_letter = dict(zip(LETTERS, asked.options, strict=False))
    if asked.question_type == "lead_grounding" and re.fullmatch(r"[A-E]{2,5}\.?", text):
        text = " ".join(text.rstrip("."))
    if listed := _LETTER_LIST.fullmatch(text):
        letters = re.findall(r"\b[A-E]\b", listed[1].upper())
        found = {by_letter[each] for each in letters} if by_letter.keys() >= set(letters) else set()
    elif exact := {option for option in asked.options if _plain(option) == _plain(text)}:
        found = exact
    elif asked.question_type == "lead_grounding":
        found = _leads(asked, text) or {
            by_letter[each] for each in re.findall(r"\b[A-E]\b(?! [a-z]{4})", text) if each in by_letter
        }
    else:
        found = {by_letter[named]} if (named := letter(whole)) in by_letter else _quoted(asked, text)
    return found if len(found) == 1 or (found and asked.question_type == "lead_grounding") else None


def _plain(text: str) -> str:
    return re.sub(r"[\s\[\]\"`*]+", "", text.replace("–", "-").replace("−", "-")).lower().rstrip(".")


def _leads(asked: Question, text: str) -> set[str]:
    named = {options.lead_in(each) for each in _LEAD.findall(text)}
    offered = {options.lead_in(option): option for option in asked.options}
    return {offered.get(lead, f"Lead {lead}") for lead in named}  # one that was not offered makes it wrong


def _quoted(asked: Question, text: str) -> set[str]:
    if YES in asked.options:
        said = _YES_OR_NO.search(text)
        verdict = {YES if (said[1] or said[2]).lower() == "yes" else NO} if said else set()
        return {FURTHER} if FURTHER in asked.options and verdict != {YES} and _MORE_NEEDED.search(text) else verdict
    inside = {option for option in asked.options if re.search(rf"(?<![\d.-]){re.escape(_plain(option))}", _plain(text))}
    return {one for one in inside if not any(one != other and _plain(one) in _plain(other) for other in inside)}
