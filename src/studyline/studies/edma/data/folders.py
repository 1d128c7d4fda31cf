"""A user's own folder of texts, tables and pictures, and any table of questions in it."""

import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from studyline.errors import InputError, listing
from studyline.hashing import files_under
from studyline.sources.settings import Notation, TableFormat
from studyline.sources.sizes import exceed
from studyline.sources.table import ROW
from studyline.sources.texts.records import is_table, read_records, suffix_of, whole_text
from studyline.studies.edma.data import pictures
from studyline.studies.edma.data.items import Corpus, Item, Question
from studyline.studies.edma.data.linking import link_by_names
from studyline.studies.edma.data.selecting import chosen
from studyline.studies.edma.settings import Files, Selection

MOST_ITEMS, MOST_BYTES, MOST_PAIRS = 50_000, 50_000_000, 5_000_000
_TEXT_SUFFIXES = (".txt", ".md", ".text", ".rst")
_PASSAGE_WORDS = 150
_COLUMNS = ("question", "id", "answer", "evidence", "kind")
_CONTEXT = "folder"


def read_folder(source: Files, selection: Selection, restricted: bool) -> Corpus:
    if not (file := source.questions or next(iter(_question_files(source.path)), None)):
        raise InputError(
            f"{source.path.name}: found no questions. Add questions.csv, with the columns question and answer, or name "
            "such a table in `questions`."
        )
    items, notes = read_items(source.path, source, restricted, [file])
    questions = chosen(_read_questions(file, source, items, restricted), selection, file)
    if len(questions) * len(items) > MOST_PAIRS:
        raise InputError(
            f"{len(questions):,} questions about {len(items):,} items make more than {MOST_PAIRS:,} pairs. "
            f"Set selection.most to {MOST_PAIRS // len(items):,}, and answer the rest with selection.skip."
        )
    return Corpus(questions, {_CONTEXT: items}, "multimodalqa", notes, _notation(source))


def one_question(text: str, folder: Path, form: TableFormat, restricted: bool) -> Corpus:
    if not text.strip():
        raise InputError("The question is empty. Write it in quotes.")
    items, notes = read_items(folder, form, restricted)
    notes += ["The table called questions was not read, as it may hold the answers."] * bool(_question_files(folder))
    question = Question("1", text.strip(), _CONTEXT, "1")
    return Corpus([question], {_CONTEXT: items}, "multimodalqa", notes, _notation(form))


def _notation(form: TableFormat) -> Notation:
    return Notation(decimal=form.decimal, dates=form.dates)


def read_items(
    folder: Path, form: TableFormat, restricted: bool, without: Collection[Path] = ()
) -> tuple[list[Item], list[str]]:
    """With notes on what was passed over. A table of questions is no evidence, since it holds the answers."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder. Give one that holds texts, tables or pictures.")
    left_out = {file.resolve() for file in (*without, *_question_files(folder))}
    files = {name: file for name, file in files_under(folder).items() if file.resolve() not in left_out}
    worded = [file for file in files.values() if is_table(file) or suffix_of(file) in _TEXT_SUFFIXES]
    if exceed(worded, MOST_BYTES):
        raise InputError(f"{folder.name}: more than {MOST_BYTES // 10**6} MB of texts and tables. Give a part of it.")
    items: list[Item] = []
    faults, passed = [], []
    for place, (name, file) in enumerate(files.items(), 1):
        label = f"File {place:,} by name" if restricted else file.name
        try:
            if is_table(file):
                items += _rows(name, file, form, restricted)
            elif suffix_of(file) in _TEXT_SUFFIXES:
                items += _passages(name, file, whole_text(file, form, file.name))
            elif file.suffix.lower() in pictures.SUFFIXES:
                items.append(Item(name, "image", _title(file), picture=file))
            else:
                passed.append(file.suffix.lower() or "no suffix")
        except InputError as error:
            if suffix_of(file) == ".json" or not file.stat().st_size:  # most JSON files are no table
                passed.append(file.suffix.lower())
            else:
                faults += [each.replace(str(file), label).replace(file.name, label) for each in error.faults]
        if len(items) > MOST_ITEMS:
            raise InputError(f"{folder.name}: more than {MOST_ITEMS:,} passages, rows and pictures. Give a part of it.")
    advice = "Save documents as .txt or .md, tables as .csv or .xlsx, and pictures as .png or .jpg."
    if faults or not items:
        raise InputError(*faults or [f"{folder.name}: found no text, table or picture. {advice}"])
    notes = [f"{len(passed):,} of the files were not read ({listing(sorted(set(passed)))}). {advice}"] if passed else []
    return link_by_names(items), notes


def _question_files(folder: Path) -> list[Path]:
    files = files_under(folder).values()
    return [file for file in files if is_table(file) and file.name.lower().partition(".")[0] == "questions"]


def _title(file: Path) -> str:
    return " ".join(Path(file.name.removesuffix(".gz")).stem.replace("_", " ").split())


def _rows(name: str, file: Path, form: TableFormat, restricted: bool) -> Iterator[Item]:
    table = read_records(file, form, ())
    rows = table.select(texts=list(dict.fromkeys(table.columns)), restricted=restricted, may_be_empty=True)
    for row in rows.head(MOST_ITEMS + 1).iter_rows(named=True):
        number = row.pop(ROW)
        yield Item.row(f"{name}:{number}", _title(file), ((column, cell or "") for column, cell in row.items()))


def _passages(name: str, file: Path, text: str) -> Iterator[Item]:
    """A Markdown heading starts a passage, and joins its title. Paragraphs are joined or cut to a readable length."""
    count = 0
    for section in re.split(r"^(?=#{1,6} )", text, flags=re.MULTILINE):
        heading = re.match(r"#{1,6} (.*)", section)
        title = ", ".join(dict.fromkeys([_title(file), heading[1].strip()])) if heading else _title(file)
        for passage in list(_joined(section[heading.end() if heading else 0 :])) or (
            [heading[1].strip()] if heading else []
        ):
            yield Item(f"{name}:{(count := count + 1)}", "text", title, passage)


def _joined(text: str) -> Iterator[str]:
    held: list[str] = []
    for paragraph in re.split(r"\n\s*\n", text):
        if len(held) >= _PASSAGE_WORDS / 5:  # a shorter one is a heading, or leads in to what follows
            yield " ".join(held)
            held = []
        for word in paragraph.split():
            held.append(word)
            if len(held) >= _PASSAGE_WORDS * (1 if word.endswith((".", "?", "!")) else 1.5):
                yield " ".join(held)
                held = []
    if held:
        yield " ".join(held)


def _read_questions(file: Path, form: TableFormat, items: list[Item], restricted: bool) -> list[Question]:
    table = read_records(file, form.model_copy(update={"sheet": None}), _COLUMNS)
    rows = table.select(texts=["question", *filter(table.has, _COLUMNS[1:])], restricted=restricted)
    table.refuse_blanks(rows, ["question"])
    known: dict[str, list[str]] = {}
    for item in items:
        whole = [item.id.rpartition(":")[0]] * (item.modality == "text")
        for name in (item.id, *whole):
            known.setdefault(name.lower(), []).append(item.id)
    questions, faults = [], []
    for row in rows.iter_rows(named=True):
        cited = [each.replace("\\", "/").lower() for each in _listed(row.get("evidence"))]
        if not known.keys() >= set(cited):
            faults.append(
                f"{table.name}, row {row[ROW]}, column 'evidence': expected the folder's files or rows, as in "
                "`notes/ash.txt; clubs.csv:4`. Correct or empty the cell."
            )
        evidence, name = tuple(each for name in cited for each in known.get(name, [])), row.get("id") or str(row[ROW])
        answers, kind = _listed(row.get("answer")), row.get("kind") or ""
        questions.append(Question(name, row["question"], _CONTEXT, name, answers, evidence, kind))
    if faults:
        raise InputError(*faults[:20])
    return questions


def _listed(cell: str | None) -> tuple[str, ...]:
    """Separated by semicolons, or a list in JSON."""
    try:
        found = json.loads(cell) if cell and cell.startswith("[") else (cell or "").split(";")
    except ValueError:
        found = [cell]
    return tuple(filter(None, (str(each).strip() for each in found)))
