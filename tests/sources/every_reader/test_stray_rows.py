"""Rows and files that lie among the data, and are none."""

import numpy as np
import polars as pl
import pytest

from studyline.errors import InputError
from studyline.exports import write_table
from studyline.sources.columns import read_columns
from studyline.sources.eeg.files import find_files
from studyline.sources.eeg.settings import Reading
from studyline.sources.pose.keypoints import TANGO, read_keypoints
from studyline.sources.shots import read_shots
from studyline.sources.texts.reading import read_texts
from studyline.sources.texts.settings import TextFormat
from studyline.studies.echo2.data.reading import read_prompts
from studyline.studies.echo2.settings import PromptFormat
from studyline.studies.egeo.data.catalogue import read_listings
from studyline.studies.egeo.settings import CatalogueFormat

KEYPOINTS = "name,x,y,z\n" + "".join(f"k{n},{x},{y},{z}\n" for n, (x, y, z) in enumerate(TANGO))
SHOT = "shot,time,signal,value\n{}1,0,pinj,1\n1,1,pnij,2\n1,2,pinj,3\n1,0,ne,4\n1,1,ne,5\n"


@pytest.mark.parametrize(
    ("table", "summary", "read"),
    [
        (KEYPOINTS, "Total,1,2,3", read_keypoints),
        ("prompt,answer\n1 + 1,2\n", "Total,2", lambda file: read_prompts(file, PromptFormat(), False)),
        (",prompt,answer\n0,1 + 1,2\n", "1,Total,2", lambda file: read_prompts(file, PromptFormat(), False)),
        ("id,text\n1,A text.\n", "TOTAL:,1", lambda file: read_texts(file, TextFormat())),
        ("title,price\nA mug,2\n", "Total,2", lambda file: read_listings(file, CatalogueFormat(), False)),
    ],
)
def test_a_closing_total_is_no_record(table, summary, read, tmp_path):
    (file := tmp_path / "a.csv").write_text(table)
    assert len(read(file)) == table.count("\n") - 1
    file.write_text(table + summary)
    with pytest.raises(InputError, match=rf"a\.csv, row {len(table.splitlines()) + 1}: a summary"):
        read(file)


@pytest.mark.parametrize(
    ("first", "labels"),
    [
        (["average"], []),
        (["good", "poor", "average"], ["first"]),
        (["average", "good", "average"], []),
        (["Aral", "Total", "Shell"], []),
    ],
)
def test_a_record_may_be_called_average_or_total(first, labels):
    table = pl.DataFrame({"first": first, "score": 5})
    assert read_columns(table, labels=labels, numbers=["score"]).height == len(first)


def test_a_mean_is_a_summary_also_above_other_statistics():
    with pytest.raises(InputError, match="row 2: a summary"):
        read_columns(pl.DataFrame({"first": ["a", "Mean", "SD", None], "score": 5}), numbers=["score"])


def test_a_row_of_units_is_named(tmp_path):
    (file := tmp_path / "a.csv").write_text(SHOT.format(",s,,MW\n"))
    with pytest.raises(InputError, match=r"a\.csv, row 2, column 'time'.* units, delete it"):
        read_shots(file, ["pinj"])


def test_a_mistyped_signal_is_named_first(tmp_path):
    (file := tmp_path / "a.csv").write_text(SHOT.format(""))
    warnings = []
    read_shots(file, ["pinj", "pnij", "ne"], warn=pytest.fail)
    for restricted in (False, True):
        read_shots(file, ["pinj"], restricted=restricted, warn=warnings.append)
    assert "'pnij' (1), 'ne' (2)" in warnings[0]
    assert "2 names" in warnings[1]


@pytest.mark.parametrize(
    ("channels", "encoding"), [(["left", "mid", "right"], "utf-8"), (["Fz", "Cz", "Pz"], "utf-16")]
)
def test_results_among_recordings_are_passed_over(channels, encoding, tmp_path):
    values = np.random.default_rng(0).random((900, 3))
    (tmp_path / "a.csv").write_text(pl.DataFrame(values, channels).write_csv(), encoding)
    features = pl.DataFrame(values, ["e0", "e1", "e2"])
    write_table(
        features.select(pl.lit("a.csv").alias("recording"), pl.lit(0).alias("start_s"), "*"), tmp_path / "b.csv"
    )
    assert list(find_files(tmp_path, Reading(encoding=encoding))) == ["a.csv"]
