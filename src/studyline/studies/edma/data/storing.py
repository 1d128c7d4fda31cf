"""The corpus in an asset's folder: `corpus.json`, and `pictures/` named by their content."""

from collections.abc import Callable
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from studyline.errors import InputError
from studyline.progress import counter
from studyline.stored import load_json, save_json
from studyline.studies.edma.data.items import Corpus
from studyline.studies.edma.data.pictures import read_picture


def store_corpus(folder: Path, corpus: Corpus, restricted: bool) -> Corpus:
    """Returns it as it is stored."""
    files = dict.fromkeys(item.picture for items in corpus.contexts.values() for item in items if item.picture)
    (folder / "pictures").mkdir()
    copies, faults = {}, []
    for place, file in enumerate(counter("Pictures", "picture", files), 1):
        try:
            content = read_picture(file, f"Picture {place:,} by name" if restricted else file.name)
        except InputError as error:
            faults += error.faults
            continue
        copies[file] = Path("pictures", f"{sha256(content).hexdigest()[:32]}.jpg")
        (folder / copies[file]).write_bytes(content)
    if faults:
        raise InputError(*faults)
    save_json(folder / "corpus.json", _moved(corpus, copies.__getitem__), Corpus)
    return load_corpus(folder)


def load_corpus(folder: Path) -> Corpus:
    return _moved(load_json(folder / "corpus.json", Corpus), folder.joinpath)


def _moved(corpus: Corpus, place: Callable[[Path], Path]) -> Corpus:
    contexts = {
        name: [replace(item, picture=place(item.picture)) if item.picture else item for item in items]
        for name, items in corpus.contexts.items()
    }
    return replace(corpus, contexts=contexts)
