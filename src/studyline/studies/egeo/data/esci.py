"""Amazon's ESCI: its tables of examples and products, or JSON lines of queries with their products' titles."""

from pathlib import Path

import polars as pl

from studyline.errors import InputError, listing
from studyline.evidence.splits import shuffled
from studyline.sources.documents import Record, as_record
from studyline.sources.table_files import reading, refuse_many_cells
from studyline.sources.texts.records import json_objects
from studyline.studies.egeo.data.catalogue import read_listings
from studyline.studies.egeo.data.listings import Listing, Query, listing_text
from studyline.studies.egeo.settings import Files, Split

TITLES, EXAMPLES = "query_titles.jsonl", "examples.parquet"
_EXAMPLE_COLUMNS = ("query_id", "query", "product_id", "product_locale", "esci_label", "split")
_LABELS = ["E", "S", "C", "I"]


class _Product(Record):
    product_id: str
    product_title: str


class _Titles(Record):
    query: str
    products: list[_Product]


def read_esci(source: Files, files: dict[str, Path], split: Split, restricted: bool) -> list[Query]:
    """Every layout that the folder holds, or the one file of titles."""
    queries = []
    for name, file in files.items():
        if name.removesuffix(".gz").endswith(TITLES) or (file == source.path and ".json" in name):
            queries += _from_titles(file, source)
        elif name.endswith(EXAMPLES):
            prefix = f"{name.removesuffix(EXAMPLES)}products."
            if not (products := next((own for other, own in files.items() if other.startswith(prefix)), None)):
                raise InputError(f"{name}: expected {prefix}parquet beside it. Give the folder that holds both.")
            queries += _from_examples(file, products, source, split, restricted)
    if not queries:
        raise InputError(
            f"{source.path.name}: found no ESCI query in the locale '{source.locale}'. Expected "
            f"shopping_queries_dataset_{EXAMPLES} with its products, or {TITLES}."
        )
    return queries


def _from_titles(file: Path, source: Files) -> list[Query]:
    found = (as_record(_Titles, each, f"{file.name}, record {row}") for row, each in json_objects(file, source) if each)
    return [
        Query(
            each.query,
            each.query,
            tuple(Listing(own.product_id, listing_text(own.product_title)) for own in each.products),
        )
        for each in found
    ]


def _from_examples(file: Path, products: Path, source: Files, split: Split, restricted: bool) -> list[Query]:
    """Each query's most relevant products. The whole set has 2.6 million rows, so queries are chosen first."""
    with reading(file):
        examples = pl.scan_parquet(file, glob=False)
        if absent := [name for name in _EXAMPLE_COLUMNS if name not in examples.collect_schema()]:
            raise InputError(f"{file.name}: no column {listing(absent)}. Copy ESCI's file again.")
        refuse_many_cells(examples.select(_EXAMPLE_COLUMNS), file)
        own = examples.select(pl.col(_EXAMPLE_COLUMNS).cast(pl.String)).filter(product_locale=source.locale.lower())
        rows = own.collect()
    wanted = []
    for (part,), among in rows.unique(["query_id", "split"]).group_by("split"):
        wanted += shuffled(among["query_id"].to_list(), 0)[: split.most * (1 if part == "test" else 2)]
    relevance = pl.col("esci_label").replace_strict(_LABELS, range(len(_LABELS)), default=len(_LABELS))
    rows = rows.filter(pl.col("query_id").is_in(wanted)).sort(relevance, maintain_order=True)
    if rows.is_empty():
        return []
    known = {each.id: each for each in _products(products, rows["product_id"].unique().to_list(), source, restricted)}
    return [
        Query(str(name), own["query"][0], listings, part="test" if own["split"][0] == "test" else "not test")
        for (name,), own in rows.group_by("query_id", maintain_order=True)
        for listings in [tuple(known[each] for each in own["product_id"] if each in known)]
    ]


def _products(file: Path, ids: list[str], source: Files, restricted: bool) -> list[Listing]:
    if file.suffix != ".parquet":
        return read_listings(file, source, restricted)
    with reading(file):
        wanted = pl.scan_parquet(file, glob=False).filter(
            pl.col("product_id").is_in(ids), product_locale=source.locale.lower()
        )
        return read_listings(wanted.collect(engine="streaming"), source, restricted)
