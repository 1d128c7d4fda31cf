"""Multiple-choice questions, as a table of one's own or as ARC, HellaSwag, MMLU, PIQA and the like lay them out."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from string import ascii_lowercase

from studyline.errors import InputError, rows_phrase
from studyline.sources.names import fold_name
from studyline.sources.table import ROW, Table
from studyline.sources.texts.records import read_records
from studyline.studies.eat.settings import Task

_USUAL = {
    "context": ("context", "passage", "ctx"),
    "question": ("question", "question_stem", "goal", "prompt"),
    "choices": ("choices", "endings", "options"),
    "answer": ("answer", "answerKey", "label", "gold"),
}
_LETTERS = {letter: place for place, letter in enumerate(ascii_lowercase)}
_ONE_CHOICE = re.compile(r"(?:choice|option|ending|answer|sol)?([a-j])|(?:choice|option|ending|answer|sol)(\d\d?)")


@dataclass(frozen=True)
class Question:
    prompt: str
    choices: list[str]
    answer: int


def read_questions(path: Path, form: Task, restricted: bool) -> list[Question]:
    table = read_records(path, form, [name for names in _USUAL.values() for name in names])
    named = {role: column for role, names in _USUAL.items() if (column := table.first_of(names))}
    single = [] if "choices" in named else _choice_columns(table)
    faults = []
    if not named.keys() & {"context", "question"}:
        faults.append("no column 'question'. Add it, or 'context' for a text that the choices continue.")
    if "choices" not in named and len(single) < 2:
        faults.append("no choices. Add columns A, B and so on, or a column 'choices' of JSON lists.")
    if "answer" not in named:
        faults.append("no column 'answer'. Add it, with the right choice's letter, number or text.")
    if faults:
        raise InputError(*(f"{table.name}: {fault}" for fault in faults))
    rows = table.select(texts=[*named.values(), *single], restricted=restricted)
    table.refuse_blanks(rows, [named["answer"], named.get("question") or named["context"]])
    records = rows.to_dicts()
    choices = [[row[column] for column in single] or _listed(row[named["choices"]]) for row in records]
    answers = _answers([row[named["answer"]] for row in records], choices, form, table.name)
    few = [row[ROW] for row, own in zip(records, choices, strict=True) if sum(map(bool, own)) < 2]
    lost = [row[ROW] for row, answer in zip(records, answers, strict=True) if answer is None and row[ROW] not in few]
    wrong = {
        "two choices or more" + ', as a JSON list such as ["a", "b"]' * (not single): few,
        "as the answer one of the choices' letter, number or text": lost,
    }
    if faults := [
        f"{table.name}, {rows_phrase(at)}: expected {what}. Correct or delete it." for what, at in wrong.items() if at
    ]:
        raise InputError(*faults)
    return [
        Question(_prompt(*(row.get(named.get(role, "")) for role in ("context", "question"))), *_filled(own, answer))
        for row, own, answer in zip(records, choices, answers, strict=True)
        if answer is not None
    ]


def _choice_columns(table: Table) -> list[str]:
    found = {column: match for column in table.columns if (match := _ONE_CHOICE.fullmatch(fold_name(column)))}
    return sorted(found, key=lambda column: ord(found[column][1]) if found[column][1] else int(found[column][2]))


def _listed(cell: str | None) -> list[str]:
    """A list of texts, ARC's lists of `text` and `label`, a list of such pairs, or texts by their letters."""
    try:
        found = json.loads(cell or "")
    except ValueError:
        return []
    if isinstance(found, dict):
        found = found["text"] if "text" in found else [found[letter] for letter in sorted(found, key=str.lower)]
    texts = [each.get("text") if isinstance(each, dict) else each for each in found] if isinstance(found, list) else []
    return [str(each).strip() for each in texts] if all(isinstance(each, str | int | float) for each in texts) else []


def _answers(written: list[str], choices: list[list[str]], form: Task, name: str) -> list[int | None]:
    """The whole column is read one way: as texts if most answers are one of their choices, or else as places."""
    options = [[(each or "").lower() for each in own] for own in choices]
    found = [
        own.index(answer.lower()) if answer.lower() in own else None
        for answer, own in zip(written, options, strict=True)
    ]
    if form.first_answer is None and 2 * found.count(None) < len(found):
        return found
    marks = [answer.lower().strip("().") for answer in written]
    first = _first_number(marks, options, name) if form.first_answer is None else form.first_answer
    places = [int(mark) - first if mark.isdecimal() else _LETTERS.get(mark, -1) for mark in marks]
    return [place if 0 <= place < len(own) and own[place] else None for place, own in zip(places, options, strict=True)]


def _first_number(marks: list[str], options: list[list[str]], name: str) -> int:
    numbers = [(int(mark), len(own)) for mark, own in zip(marks, options, strict=True) if mark.isdecimal()]
    from_zero = any(number == 0 for number, _ in numbers)
    from_one = any(number == count for number, count in numbers)
    if numbers and from_zero == from_one:
        raise InputError(f"{name}: the answers' numbers could start at 0 or at 1. Set `first_answer`.")
    return int(from_one)


def _filled(choices: list[str], answer: int) -> tuple[list[str], int]:
    return list(filter(None, choices)), sum(map(bool, choices[:answer]))


def _prompt(context: str | None, question: str | None) -> str:
    return "\n".join(filter(None, [context, question and f"Question: {question}\nAnswer:"]))
