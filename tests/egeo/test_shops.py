"""The readers of E-GEO, ESCI and a seller's tables, and the split."""

import json
from collections import Counter

import polars as pl
import pytest

from studyline.errors import InputError
from studyline.evidence.splits import PARTS
from studyline.studies.egeo.data.catalogue import read_listings
from studyline.studies.egeo.data.listings import Listing, listing_text, targets_of
from studyline.studies.egeo.data.quality import suites
from studyline.studies.egeo.data.simulation import write_catalogue
from studyline.studies.egeo.data.sources import ingest, kind_of
from studyline.studies.egeo.settings import CatalogueFormat, Files, Simulated, Split


def read(path, **split):
    return ingest(Files(kind=kind_of(path), path=path), Split(**split), restricted=False)[0]


@pytest.fixture
def shop(tmp_path):
    write_catalogue(tmp_path, 20)
    return tmp_path


@pytest.fixture
def released(tmp_path):
    def queries(names):
        product = {"features": "['Soft', \"It's 5\\\" wide\"]", "description": "[]", "main_category": "Home"}
        return {
            name: {"query": f"Q{name}", "products": [product | {"title": f"T{name}.{slot}"} for slot in range(10)]}
            for name in names
        }

    for name, content in {
        "test_data": queries(["a", "b"]),
        "test_selected_products": {"a": {"ind": 0}, "b": {"ind": 9}},
        "train1000_val500": queries(map(str, range(1003))),
    }.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    return tmp_path


def test_e_geos_files(released):
    queries = read(released)
    assert Counter(each.part for each in queries) == {"training": 1000, "validation": 3, "test": 2}
    assert {each.original for each in targets_of(queries, "test")} == {
        f"{name}\nSoft It's 5\" wide" for name in ("Ta.0", "Tb.9")
    }
    assert {each.slot for each in targets_of(queries, "training")} == set(range(10))
    assert {each.kind for each in targets_of(queries, "test")} == {"home"}


@pytest.mark.parametrize(("selected", "message"), [({"a": {"ind": 10}}, "counts from 0"), ({}, "query a, key 'ind'")])
def test_a_wrong_target(released, selected, message):
    (released / "test_selected_products.json").write_text(json.dumps(selected))
    with pytest.raises(InputError, match=message):
        read(released)


def test_the_open_esci(open_data):
    queries = read(open_data / "language/esci", targets=10)
    assert (len(queries), {len(each.listings) for each in queries}) == (28, {10})
    (full,) = (each for each in queries if "bmw" in each.text)
    assert full.part == "test"
    assert max(len(each.text) for each in full.listings) > 1000
    assert not any("<br" in each.text for each in full.listings)


def test_escis_tables(tmp_path):
    rows = [
        (query, f"q{query}", f"P{query}{label}", locale, label, "test" if query < 2 else "train")
        for query, locale in enumerate(["us"] * 7 + ["jp"])
        for label in "ISE"
    ]
    examples = pl.DataFrame(
        rows, ["query_id", "query", "product_id", "product_locale", "esci_label", "split"], orient="row"
    )
    examples.write_parquet(tmp_path / "shopping_queries_dataset_examples.parquet")
    products = examples.select("product_id", "product_locale", product_title="product_id", product_description=None)
    products.write_parquet(tmp_path / "shopping_queries_dataset_products.parquet")
    queries = read(tmp_path, listings=2)
    assert Counter(each.part for each in queries) == {"test": 2, "validation": 2, "training": 3}
    assert {"".join(own.text[-1] for own in each.listings) for each in queries} == {"ES"}


def test_no_listing_is_a_target_in_two_parts_and_an_unseen_kind_is_only_tested():
    queries, _ = ingest(Simulated(simulated=48), Split(targets=2, unseen_kinds=["Garden"]), restricted=False)
    texts = [{each.original for each in targets_of(queries, part)} for part in PARTS]
    assert all(texts)
    assert sum(map(len, texts)) == len(set.union(*texts))
    assert {part for part in PARTS for each in targets_of(queries, part) if each.kind == "garden"} == {"test"}
    with pytest.raises(InputError, match="Did you mean 'garden'"):
        ingest(Simulated(simulated=20), Split(unseen_kinds=["gardn"]), restricted=False)


def test_tables_as_people_save_them(shop):
    before = read(shop)
    catalogue, queries = (pl.read_csv(shop / name) for name in ("catalogue.csv", "queries.csv"))
    (shop / "catalogue.csv").unlink()
    catalogue.rename({"SKU": "Handle", "Description": "Body (HTML)", "Category": "TYPE"}).write_excel(shop / "a.xlsx")
    (shop / "queries.csv").write_text(
        "Last month;\n\nSearch Term;Clicks\n" + "".join(f"{each};1\n\n" for each in queries["query"][::-1])
    )
    assert read(shop) == before


def test_queries_may_name_their_products_and_only_ours_are_targets(shop):
    catalogue = pl.read_csv(shop / "catalogue.csv")
    catalogue.with_columns(ours=pl.col("SKU") == "KET-02").write_csv(shop / "catalogue.csv")
    (shop / "queries.csv").write_text(
        "query,products,split\ntea,KET-01; ket-02,test\nTea,KET-03,\nhose,HOS-01|HOS-02,\n"
    )
    (query,), (note,) = ingest(Files(path=shop), Split(), restricted=False)
    assert ([each.id for each in query.listings], query.targets) == (["KET-01", "KET-02", "KET-03"], (1,))
    assert note.startswith("1 of the queries")
    assert any("a training query" in fault for suite in suites([query]) for _, fault in suite.faults())


def test_faults_come_at_once(shop):
    (shop / "queries.csv").write_text("query,products,split\ntea,KET-99,\n,KET-01,\npot,,maybe\n")
    with pytest.raises(InputError) as caught:
        read(shop)
    assert [fault.split(":")[0] for fault in caught.value.faults] == [
        f"queries.csv, row {row}, column '{column}'" for row, column in ((2, "products"), (3, "query"), (4, "split"))
    ]
    (shop / "stock.csv").write_text("a\n1\n")
    with pytest.raises(InputError, match="found 2 tables"):
        read(shop)


def test_three_listings_of_ours_are_shared_among_the_parts(tmp_path):
    rows = [(f"S{number}", f"Mug {number}", "yes" if number > 11 else "no") for number in range(15)]
    pl.DataFrame(rows, ["item_sku", "title", "ours"], orient="row").write_csv(tmp_path / "a.csv")
    named = ";".join(sku for sku, _, _ in rows)
    pl.DataFrame({"query": [f"mug {each}" for each in range(30)], "products": named}).write_csv(
        tmp_path / "queries.csv"
    )
    assert {each.listings[-1].id for each in read(tmp_path)} == {"S12"}
    queries = read(tmp_path, listings=15)
    assert [len({each.original for each in targets_of(queries, part)}) for part in PARTS] == [1, 1, 1]


def test_numbered_bullet_points():
    table = pl.DataFrame({"ID": "1", "SKU": "a", "item_name": "Mug", "bullet_point1": "Red", "bullet_point2": "Big"})
    assert read_listings(table, CatalogueFormat(), restricted=False) == [Listing("a", "Mug\nRed\nBig")]


def test_plain_text():
    assert listing_text("<!-- x --><b>Water</b>proof<o:p></o:p> AT&T") == "Waterproof AT&T"
    assert listing_text("[2 Pack] Cups", None, "<style>b{}</style><b>A</b> &amp; B<br>under <5 kg, >2") == (
        "[2 Pack] Cups\nA & B\nunder <5 kg, >2"
    )
