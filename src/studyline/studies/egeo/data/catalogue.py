"""A seller's own tables: one of listings, and one of queries."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numpy as np

from studyline.errors import InputError, rows_phrase
from studyline.hashing import files_under
from studyline.sources.frames import TableLike, as_table
from studyline.sources.names import fold_name
from studyline.sources.table import ROW, Table
from studyline.sources.texts.reading import PARTS
from studyline.sources.texts.records import is_table, read_records
from studyline.sources.texts.words import content_stems
from studyline.studies.egeo.data.listings import Listing, Part, Query, listing_text
from studyline.studies.egeo.settings import CatalogueFormat, Files

MOST_LISTINGS = 200_000
_LISTING_COLUMNS = {
    "id": ("sku", "item_sku", "seller_sku", "id", "product_id", "asin", "handle"),
    "title": ("title", "product_title", "name", "product_name", "item_name"),
    "features": ("features", "bullets", "bullet_points", "product_bullet_point"),
    "description": ("description", "product_description", "body (html)", "item_description", "text"),
    "kind": ("kind", "category", "categories", "main_category", "product_type", "type"),
    "ours": ("ours",),
}
_QUERY_COLUMNS = {
    "query": ("query", "search_term", "search_query", "top queries", "keyword"),
    "id": ("query_id", "id"),
    "products": ("products", "product_id", "sku"),
    "kind": ("kind", "category"),
    "split": ("split",),
}
_TEXTS = ("title", "features", "description")
_BULLET_POINT = re.compile(r"(?:bullet(?:point)?|feature)\d+")
_YES, _NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0", "")
_RETRIEVED_AT_ONCE = 64


def read_listings(data: TableLike, form: CatalogueFormat, restricted: bool) -> list[Listing]:
    """A row without any text, such as a shop's row for a further picture, is passed over."""
    named = {role: column for role, column in dict(form.columns).items() if column}
    usual = [*named.values(), *(name for names in _LISTING_COLUMNS.values() for name in names)]
    table = read_records(Path(data), form, usual) if isinstance(data, Path | str) else as_table(data, form)
    columns = _found(table, _LISTING_COLUMNS) | named
    points = {f"point {name}": name for name in table.columns if _BULLET_POINT.fullmatch(fold_name(name))}
    columns |= points
    if columns.keys().isdisjoint(_TEXTS):
        raise InputError(f"{table.name}: no column 'title' or 'description'. Name yours in `columns: {{title: ...}}`.")
    if len(rows := _rows(table, columns, restricted)) > MOST_LISTINGS:
        raise InputError(f"{table.name}: more than {MOST_LISTINGS:,} listings. Give a part of it.")
    if wrong := [row[ROW] for row in rows if row["ours"].lower() not in _YES + _NO]:
        raise InputError(f"{table.name}, {rows_phrase(wrong)}, column '{columns['ours']}': expected yes or no.")
    listings = [
        Listing(
            row["id"] or f"row {row[ROW]}",
            text,
            row["kind"],
            "ours" not in columns or row["ours"].lower() in _YES,
        )
        for row in rows
        if (text := listing_text(*(row[role] for role in ("title", "features", *points, "description"))))
    ]
    if not listings:
        raise InputError(f"{table.name}: no listing has any text. Check the columns of titles and descriptions.")
    return listings


def read_catalogue(source: Files, most: int, restricted: bool) -> list[Query]:
    """A query that names no products gets the `most` that share its words best."""
    catalogue, file = find_tables(source)
    listings = read_listings(catalogue, source, restricted)
    usual = [name for names in _QUERY_COLUMNS.values() for name in names]
    table = read_records(file, source.model_copy(update={"sheet": None}), usual)
    columns = {"query": "query"} | _found(table, _QUERY_COLUMNS)
    by_id: dict[str, list[Listing]] = {}
    for listing in listings:
        by_id.setdefault(listing.id.lower(), []).append(listing)
    asked: dict[str, dict[str, Any]] = {}  # a query may have a row for each of its products
    named: dict[str, dict[Listing, None]] = {}
    faults: dict[tuple[str, str], list[int]] = {}
    for row in _rows(table, columns, restricted):
        asked.setdefault(key := " ".join(row["query"].lower().split()), row)
        found = [set(by_id.get(name.lower(), ())) for name in _ids(row["products"])]
        named.setdefault(key, {}).update(dict.fromkeys(each for own in found for each in own))
        for role, is_wrong, expected in (
            ("query", not key, "a query"),
            ("products", any(len(own) != 1 for own in found), f"ids that each name one listing in {catalogue.name}"),
            ("split", row["split"] and row["split"].lower() not in PARTS, "train, validation or test"),
        ):
            if is_wrong:
                faults.setdefault((columns[role], expected), []).append(row[ROW])
    if faults:
        raise InputError(
            *(
                f"{table.name}, {rows_phrase(rows)}, column '{column}': expected {expected}. Correct or delete the row."
                for (column, expected), rows in faults.items()
            )
        )
    unnamed = [key for key in asked if not named[key]]
    retrieved = dict(zip(unnamed, retrieve(unnamed, listings, most), strict=True))
    return [
        Query(row["id"] or key, row["query"], retrieved.get(key, tuple(named[key])), row["kind"], part)
        for key, row in asked.items()
        for part in [cast(Part | None, PARTS.get(row["split"].lower()))]
    ]


def find_tables(source: Files) -> tuple[Path, Path]:
    """The catalogue and the queries."""
    tables = [source.path]
    if source.path.is_dir():
        tables = [file for file in files_under(source.path).values() if is_table(file)]
    queries = [source.queries] if source.queries else [file for file in tables if "queries" in file.name.lower()]
    if len(queries) != 1:
        raise InputError(
            f"{source.path.name}: expected one table of queries. Give a folder with the catalogue and queries.csv, or "
            "name the table in `queries`."
        )
    if len(rest := [file for file in tables if file != queries[0]]) != 1:
        raise InputError(
            f"{source.path.name}: expected one catalogue beside the queries, found {len(rest)} tables. "
            "Give its file as `path`, and the other as `queries`."
        )
    return rest[0], queries[0]


def retrieve(queries: list[str], listings: list[Listing], most: int) -> list[tuple[Listing, ...]]:
    """By TF-IDF. A listing that shares no word with a query is not among its own."""
    if not queries:
        return []
    from sklearn.feature_extraction.text import TfidfVectorizer

    distinct = list({each.text: each for each in reversed(listings)}.values())[::-1]
    weights = TfidfVectorizer(analyzer=_terms, sublinear_tf=True)
    index, found = weights.fit_transform([each.text for each in distinct]).T.tocsr(), []
    for start in range(0, len(queries), _RETRIEVED_AT_ONCE):
        for row in weights.transform(queries[start : start + _RETRIEVED_AT_ONCE]) @ index:
            found.append(tuple(distinct[row.indices[at]] for at in np.lexsort((row.indices, -row.data))[:most]))
    return found


def _terms(text: str) -> list[str]:
    return content_stems(text) or [text]


def _found(table: Table, usual: dict[str, tuple[str, ...]]) -> dict[str, str]:
    return {role: name for role, names in usual.items() if (name := table.first_of(names))}


def _rows(table: Table, columns: dict[str, str], restricted: bool) -> list[dict[str, Any]]:
    """Every role is there, as empty text if the table lacks it."""
    texts = list(dict.fromkeys(column for role, column in columns.items() if role != "kind"))
    labels = [column for column in columns.values() if column not in texts]
    rows = table.select(texts=texts, labels=labels, restricted=restricted)
    table.refuse_summary(rows)
    blank = dict.fromkeys((*_LISTING_COLUMNS, *_QUERY_COLUMNS), "")
    return [
        blank | {ROW: row[ROW]} | {role: row[column] or "" for role, column in columns.items()}
        for row in rows.iter_rows(named=True)
    ]


def _ids(cell: str) -> list[str]:
    with suppress(ValueError):
        if isinstance(found := json.loads(cell), list):
            return list(map(str, found))
    return [each.strip() for each in re.split("[;,|]", cell) if each.strip()]
