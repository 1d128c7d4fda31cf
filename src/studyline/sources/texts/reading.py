"""Texts from a file, a table or a folder, as one table of `name, text, author, work, topic, split`."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from studyline.errors import InputError, listing, rows_phrase, suggestion
from studyline.hashing import files_under
from studyline.sources.frames import TableLike, as_table
from studyline.sources.settings import TableFormat
from studyline.sources.sizes import exceed
from studyline.sources.table import ROW, Table
from studyline.sources.table_files import MAX_TEXT_BYTES
from studyline.sources.texts.records import is_table, read_records, suffix_of, whole_text
from studyline.sources.texts.settings import SimulatedTexts, TextFiles, TextFormat
from studyline.sources.texts.simulation import write_corpus

_USUAL = {
    "text": ("text", "content", "body", "passage", "prompt", "brief"),
    "file": ("file", "filename", "path"),
    "name": ("id", "name"),
    "author": ("author", "writer"),
    "work": ("work", "book", "title"),
    "topic": ("topic",),
    "split": ("split",),
}
_SCHEMA = pl.Schema(dict.fromkeys(("name", "text", "author", "work", "topic", "split"), pl.String))
PARTS = {
    **dict.fromkeys(("train", "training"), "training"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "eval"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_NAMED_PART = re.compile(rf"(?:^|[^a-z ])({'|'.join(PARTS)})$")  # as in C50train
_TEXT_SUFFIXES, _NOTES = (".txt", ".md", ".text"), ("readme", "license", "licence")
_GUTENBERG_START = re.compile(r"^\*{3} ?START OF TH(?:E|IS) PROJECT GUTENBERG[^*]{0,400}\*{3}", re.M)
_GUTENBERG_END = re.compile(r"^(?:\*{3} ?END OF TH(?:E|IS)|End of (?:the )?)\s?(?i:Project Gutenberg)", re.M)


def load_texts(source: TextFiles | SimulatedTexts, restricted: bool) -> pl.DataFrame:
    """A pipeline's. Simulated ones are written as files and read back, and are the same for every seed."""
    if isinstance(source, TextFiles):
        return read_texts(source.path, source, restricted)
    with TemporaryDirectory() as folder:
        write_corpus(Path(folder), source)
        return read_texts(Path(folder), TextFormat(), restricted)


def given_texts(data: TableLike, form: TextFormat, restricted: bool) -> pl.DataFrame:
    """What `predict` gets: a path or a data frame."""
    if isinstance(data, Path | str):
        return read_texts(Path(data), form, restricted)
    return from_table(as_table(data, form), form, restricted)


def read_texts(path: Path, form: TextFormat, restricted: bool = False) -> pl.DataFrame:
    """Empty texts are left out. What the files do not say is null, but for `work`, which is then the text's name."""
    if path.is_dir():
        texts = _read_folder(path, form, restricted)
    elif not path.exists():
        raise InputError(f"{path}: no such file or folder. Give a text file, a table of texts or a folder.")
    elif is_table(path):
        texts = from_table(_open(path, form), form, restricted)
    else:
        texts = _complete(pl.DataFrame({"name": [path.name], "text": [_read_file(path, form, path.name)]}))
    if (texts := texts.filter(pl.col("text").str.contains(r"\S"))).is_empty():
        raise InputError(f"{path.name}: found no text. Expected .txt files, or a table with a column `text`.")
    return texts


def from_table(table: Table, form: TextFormat, restricted: bool) -> pl.DataFrame:
    if not _column(table, form, "text"):
        advice = "Name yours in `columns: {text: ...}`." + (
            "" if restricted else f" {suggestion('text', table.columns)}"
        )
        if _column(table, form, "file"):
            advice = "If it lists text files, give the folder that holds it and them."
        raise InputError(f"{table.name}: no column 'text'. {advice}")
    rows = _roles(table, form, "text", restricted).drop_nulls("text")
    numbered = pl.format("{}:{}", pl.lit(table.name), ROW)
    return _complete(rows.with_columns(name=pl.coalesce("name", numbered) if "name" in rows else numbered))


def _open(path: Path, form: TextFormat) -> Table:
    own = [column for column in dict(form.columns).values() if column]
    return read_records(path, form, [*own, *(name for names in _USUAL.values() for name in names)])


def _column(table: Table, form: TextFormat, role: str) -> str | None:
    return getattr(form.columns, role, None) or table.first_of(_USUAL[role])


def _roles(table: Table, form: TextFormat, content: str, restricted: bool) -> pl.DataFrame:
    roles = (content, "author", "work", "topic", "split", "name")
    columns = {role: column for role in roles if (column := _column(table, form, role))}
    rows = table.select(texts=list(dict.fromkeys(columns.values())), restricted=restricted)
    table.refuse_summary(rows)
    rows = rows.select(ROW, *(pl.nth(rows.get_column_index(column)).alias(role) for role, column in columns.items()))
    if "split" in rows:
        part = pl.col("split").str.to_lowercase().replace_strict(PARTS, default=None)
        if wrong := rows.filter(pl.col("split").is_not_null(), part.is_null())[ROW].to_list():
            raise InputError(
                f"{table.name}, {rows_phrase(wrong)}, column '{columns['split']}': expected train, validation or test. "
                "Correct or empty the cell."
            )
        rows = rows.with_columns(part)
    return rows


def _complete(texts: pl.DataFrame) -> pl.DataFrame:
    texts = texts.with_columns(pl.lit(None).alias(name) for name in _SCHEMA if name not in texts)
    return texts.select(_SCHEMA.names()).cast(_SCHEMA).with_columns(work=pl.coalesce("work", "name"))


def _read_folder(folder: Path, form: TextFormat, restricted: bool) -> pl.DataFrame:
    files = {name: file for name, file in files_under(folder).items() if file.stem.lower() not in _NOTES}
    plain = {name: file for name, file in files.items() if suffix_of(file) in _TEXT_SUFFIXES}
    tables = {name: file for name, file in files.items() if is_table(file)}
    if exceed((plain | tables).values(), MAX_TEXT_BYTES):
        raise InputError(f"{folder.name}: more than {MAX_TEXT_BYTES // 10**6:,} MB of text. Give a sample.")
    opened = {name: _open(file, form) for name, file in tables.items() if not (plain and suffix_of(file) == ".json")}
    holding = {name: table for name, table in opened.items() if _column(table, form, "text")}
    if (plain or not holding) and (lists := [table for table in opened.values() if _column(table, form, "file")]):
        return pl.concat(_read_listed(table, plain, form, restricted) for table in lists)
    if plain and holding:
        raise InputError(
            f"{folder.name}: it has both text files and a table of texts, {next(iter(holding.values())).name}. "
            "Give the path of the table, or move it out of the folder."
        )
    if holding:
        return pl.concat(
            from_table(table, form, restricted).with_columns(pl.col("split").fill_null(pl.lit(_part(name), pl.String)))
            for name, table in holding.items()
        )
    has_parts = all(_part(name.partition("/")[0]) for name in plain)  # or else Val is an author
    texts = _read_files(list(plain), plain, form, restricted)
    rows = [_placed(name, has_parts) | {"text": text} for name, text in zip(plain, texts, strict=True)]
    return _complete(pl.DataFrame(rows, _SCHEMA))


def _read_listed(table: Table, files: dict[str, Path], form: TextFormat, restricted: bool) -> pl.DataFrame:
    """A listed file may lack its suffix, and be in another letter case."""
    table.refuse_blanks(rows := _roles(table, form, "file", restricted), ["file"])
    known = {key.lower(): name for name in files for key in (name.rpartition(".")[0], name)}
    names = [known.get(each.replace("\\", "/").removeprefix("./").lower()) for each in rows["file"]]
    if (absent := rows.filter(pl.Series([name is None for name in names]))).height:
        which = "" if restricted else f" ({listing(absent['file'].to_list(), 3)})"
        raise InputError(
            f"{table.name}, {rows_phrase(absent[ROW].to_list())}: no such text file in the folder{which}. "
            "Correct the name, or delete the row."
        )
    texts = _read_files(list(map(str, names)), files, form, restricted)
    return _complete(rows.with_columns(name=pl.Series(names), text=pl.Series(texts)))


def _placed(name: str, has_parts: bool) -> dict[str, str | None]:
    """What a file's place says: [part/]author/[work/]text.txt, [part/]Author_Title.txt, or part.txt."""
    steps = name.split("/")
    *folders, file = steps[has_parts:] or [""]
    author = folders[0] if folders else file.partition("_")[0] if "_" in file else None
    work = folders[1] if folders[1:] else name
    return {"name": name, "author": author, "work": work, "split": _part(steps[0]) if has_parts else None}


def _part(name: str) -> str | None:
    found = _NAMED_PART.search(name.lower().removesuffix(".gz").rpartition("/")[2].rsplit(".", 1)[0])
    return PARTS[found[1]] if found else None


def _read_files(names: list[str], files: dict[str, Path], form: TableFormat, restricted: bool) -> list[str]:
    """A restricted file's name may be a person's."""
    labels = {name: f"Text file {place:,} by name" if restricted else name for place, name in enumerate(files, 1)}
    return [_read_file(files[name], form, labels[name]) for name in names]


def _read_file(path: Path, form: TableFormat, label: str) -> str:
    """Without Project Gutenberg's notices."""
    text = whole_text(path, form, label)
    if start := _GUTENBERG_START.search(text):
        end = _GUTENBERG_END.search(text, start.end())
        return text[start.end() : end.start() if end else None]
    return text
