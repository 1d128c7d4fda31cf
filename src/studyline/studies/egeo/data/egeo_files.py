"""E-GEO's released files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field

from studyline.errors import InputError
from studyline.sources.documents import Record, as_record, read_json
from studyline.studies.egeo.data.listings import Listing, Query, listing_text

TEST_FILE = "test_data.json"
_PAPERS_SPLIT, _PAPERS_TRAINING = "train1000_val500.json", 1000
_OTHER_SPLITS = ("train_val_data.json", "train_val_full.json")
_MOST_BYTES = 1_000_000_000


class _Product(Record):
    title: Any = ""
    features: Any = ""
    description: Any = ""
    main_category: Any = ""


class _Query(Record):
    query: str
    products: list[_Product]


class _Selected(Record):
    ind: int = Field(ge=0)


def read_egeo(folder: Path, files: dict[str, Path]) -> list[Query]:
    """`files` are by their names alone."""
    others = next((files[name] for name in (_PAPERS_SPLIT, *_OTHER_SPLITS) if name in files), None)
    if TEST_FILE not in files or "test_selected_products.json" not in files:
        raise InputError(
            f"{folder.name}: expected {TEST_FILE} and test_selected_products.json. Download E-GEO's data/."
        )
    tested = _read(files[TEST_FILE], files["test_selected_products.json"], must_select=True)
    if not others:
        raise InputError(
            f"{folder.name}: expected {_PAPERS_SPLIT}, on which to choose a prompt. Download E-GEO's data/."
        )
    rest = _read(others, files.get("train_selected_products.json"), must_select=False)
    if others.name != _PAPERS_SPLIT:
        rest = [replace(each, part="not test") for each in rest]
    else:
        rest = [
            replace(each, part="training" if row < _PAPERS_TRAINING else "validation") for row, each in enumerate(rest)
        ]
    return tested + rest


def _read(file: Path, selection: Path | None, must_select: bool) -> list[Query]:
    selected, queries = _mapping(selection) if selection else {}, []
    for name, found in _mapping(file).items():
        asked, targets = as_record(_Query, found, f"{file.name}, query {name}"), tuple[int, ...]()
        if selection and (must_select or name in selected):
            where = f"{selection.name}, query {name}"
            targets = (as_record(_Selected, selected.get(name, {}), where).ind,)
            if targets[0] >= len(asked.products):
                raise InputError(
                    f"{where}: `ind` counts from 0, and there are {len(asked.products)} products. Correct it."
                )
        listings = tuple(
            Listing(f"{name}:{slot}", listing_text(each.title, each.features, each.description), _kind(each))
            for slot, each in enumerate(asked.products)
        )
        queries.append(Query(name, asked.query, listings, part="test", targets=targets))
    return queries


def _kind(product: _Product) -> str:
    return product.main_category.lower() if isinstance(product.main_category, str) else ""


def _mapping(file: Path) -> dict[str, Any]:
    if not isinstance(found := read_json(file, _MOST_BYTES), dict):
        raise InputError(f"{file.name}: expected one JSON object, with a key for each query. Copy the file again.")
    return found
