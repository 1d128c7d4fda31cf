"""The expected values are those of the two benchmarks' own scripts."""

import pytest

from studyline.studies.edma.evaluation.scoring import score


@pytest.mark.parametrize(
    ("said", "gold", "expected"),
    [
        ("The Buffalo Bills.", "Buffalo Bills", (1, 1)),
        ("$20 million", "$ 20 million", (1, 1)),
        ("DeKalb County", "DeKalb", (0, 2 / 3)),
        ("two", "2", (0, 0)),
        ("New New York", "New York", (0, 0.8)),
        ("", "Ottawa", (0, 0)),
        ("", "The", (1, 1)),
    ],
)
def test_hybridqa(said, gold, expected):
    assert score("hybridqa", [said], [gold]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("said", "gold", "expected"),
    [
        (["two"], ["2.0"], (1, 1)),
        (["1,000"], ["1000"], (1, 1)),
        (["1998 season"], ["1999 season"], (0, 0)),
        (["1999 season"], ["season"], (0, 0.67)),
        (["Oslo", "the Bergen"], ["Bergen", "Oslo"], (1, 1)),
        (["Oslo"], ["Bergen", "Oslo"], (0, 0.5)),
        (["Oslo", "Oslo"], ["Oslo"], (0, 0.5)),
        (["red car", "red"], ["red", "red bus"], (0, 0.75)),
        (["Jean-Claude"], ["jean claude"], (1, 1)),
        ([], ["Oslo"], (0, 0)),
    ],
)
def test_multimodalqa(said, gold, expected):
    assert score("multimodalqa", said, gold) == pytest.approx(expected)
