import polars as pl
import pytest

from studyline.evidence.dot_panels import dot_panels
from studyline.evidence.figures import house_style, panels
from studyline.evidence.provenance import Provenance
from studyline.evidence.report import write_report
from studyline.evidence.results import Claim, Estimate, Results, shown_number

LONG = "Spearman correlation of our own proxies with those that the table gives"


def test_long_labels_wrap_and_stay_within_the_figure_and_off_each_other():
    with house_style():
        figure, plots = panels(3, 3, 1.6)
        for plot in plots:
            plot.set(title=LONG, xlabel=LONG, ylabel=LONG)
        figure.draw_without_rendering()
    labels = [label for plot in plots for label in (plot.title, plot.xaxis.label, plot.yaxis.label)]
    boxes = [label.get_window_extent() for label in labels]
    assert all(label.get_text().split() == LONG.split() for label in labels)
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


@pytest.mark.parametrize(("names", "repeated"), [("abab", False), ("abac", True)])
def test_panels_name_the_same_rows_once_and_equal_values_get_a_readable_axis(names, repeated):
    rows = pl.DataFrame({"name": list(names), "of": list("xxyy"), "value": 0.0, "low": 0.0, "high": 0.0})
    with house_style():
        figure = dot_panels(rows, title="of", axis=pl.lit("reward"), line=pl.lit(0.0))
        figure.draw_without_rendering()
    assert [bool(plot.get_yticklabels()) for plot in figure.axes] == [True, repeated]
    assert all(plot.get_xlim()[1] > 0.01 for plot in figure.axes)


def page(folder, claims=(), warnings=()):
    results = Results(metrics={}, claims=list(claims))
    write_report(folder, "Title", "Summary", [], results, Provenance("mine", {}, [], list(warnings), {}))
    return (folder / "index.html").read_text(encoding="utf-8")


def test_tested_claims_come_first_and_a_missing_interval_is_explained(tmp_path):
    tested = Claim.tested("It helps", Estimate(value=9.0), control="none", data="mine")
    text = page(tmp_path, [Claim.untestable("It flies", lacks="a `robot`"), tested])
    assert text.index("It helps") < text.index("It flies") < text.index("This run lacks a <code>robot</code>")
    assert "One with no interval is inconclusive" in text


def test_backticks_become_code_and_what_they_hold_stays_text(tmp_path):
    text = page(tmp_path, warnings=["Set `<b>gain</b>` now.", "A lone ` stays."])
    assert "Set <code>&lt;b&gt;gain&lt;/b&gt;</code> now." in text
    assert "A lone ` stays." in text
    assert "no interval" not in text


@pytest.mark.parametrize(
    ("value", "text"), [(0.5, "0.500"), (-0.0001, "0.000"), (-12.345, "−12.35"), (1443.869, "1,444"), (12, "12")]
)
def test_numbers_keep_about_four_digits(value, text):
    assert shown_number(value) == text
