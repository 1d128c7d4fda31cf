"""The oracles of logical entropy, partitions, fusion and trajectories."""

from itertools import product
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studyline.sources.settings import Notation
from studyline.studies.edma.data.items import Item, Question
from studyline.studies.edma.method.comparison import compared
from studyline.studies.edma.method.criteria import Comparison, by_rules
from studyline.studies.edma.method.evidence import excerpt
from studyline.studies.edma.method.model import Partition, View, logical_entropy, trajectory, uncertainty
from studyline.studies.edma.method.reading import Attempt
from studyline.studies.edma.method.trajectory import trace

seeded = settings(derandomize=True, max_examples=100)
subsets = st.sets(st.integers(0, 9))


def view(*matching, modality="table", size=10):
    return View.of(modality, range(size), [Partition("c", tuple(sorted(each)), size) for each in matching])


@seeded
@given(st.lists(st.integers(0, 4), min_size=1, max_size=20))
def test_h_is_the_share_of_ordered_pairs_in_different_blocks_in_any_order(labels):
    apart = sum(one != other for one, other in product(labels, labels)) / len(labels) ** 2
    sizes = [labels.count(each) for each in range(5)]
    assert logical_entropy(sizes) == pytest.approx(apart)
    assert logical_entropy(Random(0).sample(sizes, 5)) == logical_entropy(sizes)


@pytest.mark.parametrize("n", [1, 2, 7])
def test_one_block_and_singletons(n):
    assert logical_entropy([n]) == 0
    assert logical_entropy([1] * n) == pytest.approx(1 - 1 / n) == uncertainty(n)


def test_keeping_most_all_or_none_does_not_win():
    one, three, nine, every, none = (view(range(count)) for count in (1, 3, 9, 10, 0))
    assert one.entropy == nine.entropy == pytest.approx(0.18)
    assert every.entropy == none.entropy == 0
    emptied = three.narrowed((), "fusion", "text", "")
    assert trajectory([every, none, emptied, nine, three, one]) == [one, three, nine, every, none]


def test_narrowing_from_nine_to_five_raises_h_and_the_count_says_so():
    first, second = view(range(9)).narrowed(range(5), "fusion", "text", "").steps
    assert (len(first.kept), len(second.kept)) == (9, 5)
    assert second.entropy == 0.5 > first.entropy


def test_a_modality_scores_the_mean_of_what_tells_something():
    found = view({0}, {0, 1}, range(10), ())
    assert (found.entropy, found.matches) == (pytest.approx((0.18 + 0.32) / 2), (0,))


def test_the_planners_modalities_go_first():
    table, text = view({0}), view({0, 1}, modality="text")
    assert trajectory([table, text], ["text"]) == [text, table]


@seeded
@given(st.lists(subsets, min_size=1, max_size=3), subsets)
def test_fused_matches_are_a_subset_and_logged_changes_sum_to_the_total(matching, accepted):
    alone, source = view(*matching), view({1}, modality="text")
    fused = alone.narrowed(accepted, "fusion", "text", "")
    assert set(fused.matches) == set(alone.matches) & accepted
    assert {each.of for each in fused.partitions} == {10}
    items = [Item(str(place), "table", "t") for place in range(10)]
    found = trace(Question("q", "?", "c", "u"), items, [alone, source], [fused], [Attempt((), ("a",), True, False)])
    total = uncertainty(10) - uncertainty(len(fused.matches))
    assert sum(step.reduction for step in found.steps) == pytest.approx(total)
    assert sum(found.shares.values()) == pytest.approx(1 if total else 0)
    by_text = uncertainty(len(alone.matches)) - uncertainty(len(fused.matches))
    assert found.shares.get("text", 0) * total == pytest.approx(by_text)


ROWS = [
    {"Name": "a", "Opened": "3 May 1990", "Seats": "9,500", "Cost": "$1.2 billion"},
    {"Name": "b", "Opened": "June 12 , 1990", "Seats": "12,000", "Cost": "$900 million"},
    {"Name": "c", "Opened": "1975-01-02", "Seats": "800", "Cost": "$3 million"},
]


@pytest.mark.parametrize(
    ("question", "kept"),
    [
        ("Who built the most recent one?", (1,)),
        ("Who built the oldest one?", (2,)),
        ("Which has the most seats?", (1,)),
        ("Which had the highest cost?", (0,)),
        ("Which has the fewest seats?", (2,)),
        ("Which has the second highest cost?", (0, 1, 2)),
        ("Which has the largest roof?", (0, 1, 2)),
        ("Which has at least 900 seats?", (0, 1, 2)),
    ],
)
def test_comparisons(question, kept):
    items = [Item.row(str(place), "t", row.items()) for place, row in enumerate(ROWS)]
    assert compared(view((), size=3), items, by_rules(question, 3).comparison, Notation(decimal=".")).matches == kept


def test_a_comparison_is_among_the_matches():
    items = [Item.row(str(place), "t", row.items()) for place, row in enumerate(ROWS)]
    assert compared(view({0, 2}, size=3), items, Comparison("highest", "seats"), Notation(decimal=".")).matches == (0,)


@pytest.mark.parametrize(
    ("question", "column", "cells", "kept"),
    [
        ("the highest price", "Price", ["99,50", "12", "80"], (0,)),
        ("the highest price", "Price", ["1 200", "950", "80"], (0,)),
        ("the highest price", "Price", ["$1.2M", "$950K", "$80"], (0,)),
        ("the highest price", "Price", ["1,200", "950", "80"], (0, 1, 2)),
        ("the 2nd-highest price", "Price", ["3", "2", "1"], (0, 1, 2)),
        ("the highest weight", "Weight", ["2 kg", "900 g", "1 kg"], (0, 1, 2)),
        ("the lowest time", "Time", ["2:10", "1:59", "3"], (0, 1, 2)),
        ("the latest one", "Date", ["03/01/2024", "11/20/2024", "01/01/2020"], (1,)),
        ("the latest one", "Date", ["03/01/2024", "01/02/2024", "01/01/2020"], (0, 1, 2)),
        ("the oldest player", "Age", ["20", "41", "30"], (1,)),
    ],
)
def test_cells_are_read_as_in_any_table_or_not_compared(question, column, cells, kept):
    items = [Item.row(str(place), "t", [("Name", "x"), (column, cell)]) for place, cell in enumerate(cells)]
    items.append(Item.row("3", "t", [("Name", "Total"), (column, "99999999")]))
    found = compared(view((), size=4), items, by_rules(question, 3).comparison, Notation()).matches
    assert found == (kept if len(kept) == 1 else (*kept, 3))


def test_rules_cut_clauses_and_know_which_are_visible():
    found = by_rules("When was the club founded that rows on the Eden whose emblem shows a star?", 3).criteria
    assert [(each.text, each.is_visible) for each in found[1:]] == [
        ("whose emblem shows a star", True),
        ("that rows on the Eden", False),
    ]


def test_an_excerpt_keeps_the_lead_and_what_is_asked():
    item = Item("p", "text", "Ash", "Ash is a club. " + "Nothing else happened there. " * 20 + "Miners started it.")
    assert excerpt(item, "Who started it?", 9) == "Ash: Ash is a club. Miners started it."
