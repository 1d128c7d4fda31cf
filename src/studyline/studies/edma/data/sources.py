"""A pipeline's questions and items, from any of its sources."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from studyline.errors import InputError
from studyline.hashing import files_under
from studyline.studies.edma.data.folders import read_folder
from studyline.studies.edma.data.hybridqa import QUESTION_FILES, read_hybridqa
from studyline.studies.edma.data.items import Corpus
from studyline.studies.edma.data.multimodalqa import read_multimodalqa
from studyline.studies.edma.data.selecting import first_named
from studyline.studies.edma.data.simulation import write_multimodalqa
from studyline.studies.edma.data.storing import store_corpus
from studyline.studies.edma.settings import Files, Kind, Selection, Simulated


def ingest(folder: Path, source: Files | Simulated, selection: Selection, restricted: bool) -> Corpus:
    """Store the corpus in an asset's folder."""
    if isinstance(source, Files):
        return store_corpus(folder, read_source(source, selection, restricted), restricted)
    with TemporaryDirectory() as written:
        write_multimodalqa(Path(written), source.simulated)
        corpus = read_multimodalqa(Files(path=Path(written)), selection)
        questions = [replace(each, unit=each.id) for each in corpus.questions]  # a league or two are too few units
        return store_corpus(folder, replace(corpus, questions=questions), restricted)


def read_source(source: Files, selection: Selection, restricted: bool) -> Corpus:
    if not source.path.is_dir():
        raise InputError(f"{source.path}: expected a folder. Give the one that holds the texts, tables and pictures.")
    if source.kind != "folder":
        return (read_hybridqa if source.kind == "hybridqa" else read_multimodalqa)(source, selection)
    if (kind := kind_of(source.path)) != "folder":
        raise InputError(f"{source.path.name}: these are a benchmark's files. Add `kind: {kind}` to the source.")
    return read_folder(source, selection, restricted)


def kind_of(folder: Path) -> Kind:
    files = files_under(folder)
    has_tables = first_named(files, ["tables.jsonl"]) or any("tables_tok/" in name for name in files)
    if has_tables and first_named(files, ["texts.jsonl"]):
        return "multimodalqa"
    return "hybridqa" if has_tables and first_named(files, QUESTION_FILES) else "folder"


def described(source: Files | Simulated) -> str:
    """As a claim names its data."""
    return "simulated" if isinstance(source, Simulated) else source.path.name
