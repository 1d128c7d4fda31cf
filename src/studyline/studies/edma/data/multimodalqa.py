"""MultiModalQA: each question has a table, and passages and pictures of which most are distractors."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import field_validator

from studyline.errors import InputError, listing
from studyline.hashing import files_under
from studyline.sources.documents import Record, as_record
from studyline.sources.texts.records import json_objects
from studyline.studies.edma.data.items import Corpus, Item, Question
from studyline.studies.edma.data.linking import link_by_names, name_of
from studyline.studies.edma.data.selecting import find_file, selected
from studyline.studies.edma.settings import Files, Selection

_Record = TypeVar("_Record", bound=Record)


class _Answer(Record):
    answer: str
    modality: str = ""
    table_indices: tuple[tuple[int, int], ...] = ()


class _Metadata(Record):
    table_id: str
    text_doc_ids: tuple[str, ...] = ()
    image_doc_ids: tuple[str, ...] = ()
    intermediate_answers: tuple[_Answer, ...] = ()

    @field_validator("intermediate_answers", mode="before")
    @classmethod
    def _flatten(cls, hops: Any) -> Any:
        """There may be a list for each hop."""
        return [each for hop in hops or [] for each in (hop if isinstance(hop, list) else [hop])]


class _Support(Record):
    doc_id: str


class _Question(Record):
    qid: str
    question: str
    metadata: _Metadata
    answers: tuple[_Answer, ...] = ()
    supporting_context: tuple[_Support, ...] = ()


class _Link(Record):
    wiki_title: str = ""


class _Cell(Record):
    text: str
    links: tuple[_Link, ...] = ()


class _Column(Record):
    column_name: str


class _Grid(Record):
    table_name: str = ""
    header: list[_Column]
    table_rows: list[list[_Cell]]


class _Table(Record):
    title: str = ""
    table: _Grid


class _Text(Record):
    title: str
    text: str


class _Image(Record):
    title: str
    path: str


def read_multimodalqa(source: Files, selection: Selection) -> Corpus:
    files = files_under(source.path)
    asked = selected(_Question, source.questions or find_file(source.path, files, ["dev.jsonl"]), source, selection)

    def documents(kind: type[_Record], name: str, ids: Iterable[str]) -> dict[str, _Record]:
        if not (wanted := set(ids)):
            return {}
        file = find_file(source.path, files, [name])
        found = {
            str(each["id"]): as_record(kind, each, f"{file.name}, record {row}")
            for row, each in json_objects(file, source)
            if str(each.get("id")) in wanted
        }
        if absent := sorted(wanted - found.keys()):
            raise InputError(f"{file.name}: it lacks {listing(absent, 3)}, which questions name. Copy it again.")
        return found

    tables = documents(_Table, "tables.jsonl", (each.metadata.table_id for each in asked))
    texts = documents(_Text, "texts.jsonl", (name for each in asked for name in each.metadata.text_doc_ids))
    images = documents(_Image, "images.jsonl", (name for each in asked for name in each.metadata.image_doc_ids))
    pictures, contexts = _pictures(images, files, source.path), {}
    for each in asked:
        own = each.metadata
        passages = [Item(name, "text", texts[name].title, texts[name].text) for name in dict.fromkeys(own.text_doc_ids)]
        shown = [pictures[name] for name in dict.fromkeys(own.image_doc_ids)]
        contexts[each.qid] = link_by_names([*_rows(tables[own.table_id]), *passages, *shown])
    return Corpus([_question(each, contexts[each.qid]) for each in asked], contexts, "multimodalqa")


def _pictures(images: dict[str, _Image], files: dict[str, Path], folder: Path) -> dict[str, Item]:
    """Found by name among the folder's files, so that no record leads outside it."""
    by_name = {file.name: file for file in files.values()}
    found = {name: by_name.get(Path(image.path).name) for name, image in images.items()}
    if absent := [images[name].path for name, file in found.items() if not file]:
        raise InputError(f"{folder.name}: it lacks the pictures {listing(absent, 3)}. Unzip the images into it.")
    return {name: Item(name, "image", image.title, picture=found[name]) for name, image in images.items()}


def _rows(found: _Table) -> list[Item]:
    title = ", ".join(filter(None, [found.title, found.table.table_name]))
    columns = [column.column_name for column in found.table.header]
    return [
        Item.row(
            f"row {number}",
            title,
            zip(columns, (cell.text for cell in cells), strict=False),
            filter(None, (name_of(link.wiki_title) for cell in cells for link in cell.links)),
        )
        for number, cells in enumerate(found.table.table_rows, 1)
    ]


def _question(asked: _Question, items: list[Item]) -> Question:
    hops = [*asked.answers, *asked.metadata.intermediate_answers]
    marked = {f"row {row + 1}" for each in hops for row, _ in each.table_indices}
    marked |= {each.doc_id for each in asked.supporting_context}
    evidence, answers = tuple(item.id for item in items if item.id in marked), [each.answer for each in asked.answers]
    kind = asked.answers[0].modality if asked.answers else ""
    return Question(asked.qid, asked.question, asked.qid, asked.metadata.table_id, tuple(answers), evidence, kind)
