"""HybridQA: each question has one table, whose cells link to passages."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import Field

from studyline.errors import InputError, listing
from studyline.hashing import files_under
from studyline.sources.documents import Record, as_record, read_json
from studyline.sources.settings import TableFormat
from studyline.sources.texts.records import json_objects
from studyline.studies.edma.data.items import Corpus, Item, Question
from studyline.studies.edma.data.selecting import find_file, selected
from studyline.studies.edma.settings import Files, Selection

QUESTION_FILES = ("dev_questions.jsonl", "dev.traced.json", "dev.json")
_Cell = tuple[str, list[str]]


class _Question(Record):
    question_id: str
    question: str
    table_id: str
    answer: str | None = Field(None, alias="answer-text")
    nodes: list[tuple[Any, tuple[int, int], str | None, str]] = Field([], alias="answer-node")
    answer_source: str = ""


class _Table(Record):
    title: str = ""
    section_title: str = ""
    header: list[_Cell]
    data: list[list[_Cell]]


class _Passages(Record):
    passages: dict[str, str]


def read_hybridqa(source: Files, selection: Selection) -> Corpus:
    files = files_under(source.path)
    asked = selected(_Question, source.questions or find_file(source.path, files, QUESTION_FILES), source, selection)
    wanted = dict.fromkeys(each.table_id for each in asked)
    tables = _documents(files, wanted, source, "tables.jsonl", "uid", "tables_tok")
    passages = _documents(files, wanted, source, "passages.jsonl", "table_id", "request_tok")
    contexts = {}
    for name in wanted:
        linked = passages[name] if "passages" in passages[name] else {"passages": passages[name]}
        where = f"{source.path.name}, table {name}"
        contexts[name] = _items(as_record(_Table, tables[name], where), as_record(_Passages, linked, where))
    return Corpus([_question(each, contexts[each.table_id]) for each in asked], contexts, "hybridqa")


def _documents(
    files: dict[str, Path], wanted: Iterable[str], form: TableFormat, joined: str, key: str, folder: str
) -> dict[str, Any]:
    """From one file of JSON lines or, as released, from a file for each table."""
    names, found = set(wanted), dict[str, Any]()
    for file in files.values():
        if file.name.removesuffix(".gz") == joined:
            found |= {each[key]: each for _, each in json_objects(file, form) if str(each.get(key)) in names}
        elif file.parent.name.endswith(folder) and file.stem in names:
            found[file.stem] = read_json(file)
    if absent := [name for name in wanted if not isinstance(found.get(name), dict)]:
        raise InputError(
            f"The questions name tables that neither {joined} nor a folder {folder} holds: {listing(absent, 3)}. "
            "Put WikiTables-WithLinks in the source's folder."
        )
    return found


def _items(table: _Table, linked: _Passages) -> list[Item]:
    title, columns = ", ".join(filter(None, [table.title, table.section_title])), [name for name, _ in table.header]
    rows = [
        Item.row(
            f"row {number}",
            title,
            zip(columns, (text for text, _ in cells), strict=False),
            (link for _, links in cells for link in links),
        )
        for number, cells in enumerate(table.data, 1)
    ]
    return rows + [
        Item(link, "text", link.removeprefix("/wiki/").replace("_", " "), text, (link,))
        for link, text in linked.passages.items()
        if text
    ]


def _question(asked: _Question, items: list[Item]) -> Question:
    marked = {f"row {row + 1}" for _, (row, _), _, _ in asked.nodes}
    marked |= {link for _, _, link, kind in asked.nodes if link and kind == "passage"}
    evidence = tuple(item.id for item in items if item.id in marked)
    answers = (asked.answer,) if asked.answer else ()
    return Question(
        asked.question_id, asked.question, asked.table_id, asked.table_id, answers, evidence, asked.answer_source
    )
