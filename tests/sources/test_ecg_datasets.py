"""The layouts of ECG data sets, and their raters' tables."""

import shutil

import numpy as np
import polars as pl
import pytest

from studyline.errors import InputError
from studyline.sources.ecg.datasets import survey
from studyline.sources.ecg.ludb import abnormalities_in
from studyline.sources.ecg.ratings import DECISION
from studyline.sources.ecg.records import open_record
from studyline.sources.ecg.settings import EcgFolder, Simulation
from studyline.sources.ecg.simulation import simulate_ecg, write_record, write_simulation


def read(folder, **keys):
    return survey(EcgFolder(path=folder, **keys))


def seen(contents, **among):
    return set(contents.listed.ratings.filter("present", **among)["abnormality"])


def marks_of(contents, name):
    return contents.marks(name, open_record(contents.listed.paths[name]))


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    write_simulation(folder := tmp_path_factory.mktemp("ecgs") / "set", Simulation(records=5), 0)
    return folder


@pytest.fixture
def folder(simulated, tmp_path):
    return shutil.copytree(simulated, tmp_path / "set")


def test_the_multi_expert_layout_has_two_rates_and_marks_for_lead_ii_alone(folder):
    contents = read(folder.parent)
    assert contents.layout == "multi_expert"
    assert {open_record(path).rate for path in contents.listed.paths.values()} == {500, 1000}
    assert set(marks_of(contents, "sim00004")["lead"]) == {"II"}
    assert marks_of(contents, "sim00005").is_empty()
    assert seen(contents, record="sim00001", rater=DECISION) == {"CLBBB", "AFIB"}
    both = marks_of(read(folder, marks={"a": "ii", "b": "ii=ii2"}), "sim00001")
    assert set(both.select("rater", "lead").rows()) == {("a", "II"), ("b", "II")}


def test_a_blank_is_not_read_and_an_empty_list_is_absent(folder):
    rows = ["id;Segmented;unified decision;device_id;one;two;three", "sim00001;False;['AF'];1;['af'];[];", ""]
    (folder / "map_file.csv").write_text("\r\n".join([*rows, "sim00002;False;[];1;{'AF': None};{'AF': 0.5};AF"]))
    votes = read(folder).listed.ratings.filter(pl.col("rater") != DECISION).select("record", "rater", "belief").rows()
    assert sorted(votes) == [("sim00001", "one", 1), ("sim00001", "two", 0), ("sim00002", "two", 0.5)]
    assert set(read(folder, raters=["three"]).listed.ratings["rater"]) == {"three", DECISION}
    assert read(folder).listed.unused == ["the column 'three'"]
    with pytest.raises(InputError, match="Did you mean 'three'"):
        read(folder, raters=["thre"])


@pytest.mark.parametrize(
    "cell", ["[open('touched', 'w')]", "['AF'", "{'AF': 'perhaps'}", "None", "**['AF']**", "[0, 1, 0]"]
)
def test_a_literal_is_never_run(folder, cell, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / "map_file.csv").write_text(f"ID;unified_decision\nsim00001;{cell}\n")
    with pytest.raises(InputError, match="row 2, column 'unified_decision'"):
        read(folder)
    assert not (folder / "touched").exists()


def test_isp_marks_hold_for_all_leads_and_its_test_set_is_kept(tmp_path):
    for part in ("train", "test"):
        (tmp_path / f"{part}_data").mkdir()
        write_record(simulate_ecg(np.random.default_rng(0), rate=1000)[0], tmp_path / f"{part}_data/1")
        table = 'file_name,age,sex,target\n1,50,0,"[(1, 300, 400), (0, 100, 200)]"\n'
        (tmp_path / f"{part}_isp_delineation_data.csv").write_text(table)
    contents = read(tmp_path)
    assert (contents.listed.parts, contents.listed.paths["test/1"].parent.name) == ({"test/1": "test"}, "test_data")
    assert marks_of(contents, "train/1").select("lead", "wave", "onset").rows() == [
        (None, "P", 100),
        (None, "QRS", 300),
    ]


def test_raters_tables_go_by_record_or_by_place(tmp_path):
    (tmp_path / "one.csv").write_text("AF,LBBB\n1,0\n0,\n")
    (tmp_path / "two.csv").write_text("af;lbbb\nyes;no\nFALSE;1\n")
    (tmp_path / "gold_standard.csv").write_text("AF,LBBB\n1,0\n0,1\n")
    ratings = read(tmp_path).listed.ratings
    assert dict(ratings["rater"].value_counts().rows()) == {"one": 3, "two": 4, DECISION: 4}
    assert set(ratings["abnormality"]) == {"AF", "LBBB"}
    for text, cause in [
        ("AF,LBBB\n1,0\n", "matched by place"),
        ("AF,LBBB\n,\n1,0\n0,1\n", "has rows 3 to 4"),
        ("AF\n1\n\n0\n", "an empty row"),
        ("AF,LBBB\n1,0\n2,0\n", "row 3, column 'AF'"),
    ]:
        (tmp_path / "two.csv").write_text(text)
        with pytest.raises(InputError, match=cause):
            read(tmp_path)


def test_any_folder_takes_a_long_table_of_ratings(folder):
    table = "record,patient,rater,abnormality,present\nsim00001,p1,one,AF,1\nsim00002,p1,One,af,0\nlost,p2,one,AF,0\n"
    (folder / "data/ratings.csv").write_text(table)
    contents = read(folder / "data")
    assert (contents.layout, contents.absent, contents.listed.patients["sim00002"]) == ("wfdb", 1, "p1")
    assert set(contents.listed.ratings.select("rater", "abnormality").rows()) == {("one", "AF")}
    (folder / "data/ratings.csv").write_text(table + "sim00001,p9,two,AF,1\n")
    with pytest.raises(InputError, match="one patient for each record"):
        read(folder / "data")


@pytest.mark.parametrize(
    ("cell", "codes"),
    [
        ("Iii degree av-block", {"3AVB"}),
        ("I degree av block\n", {"1AVB"}),
        ("Incomplete right bundle branch block\r\nLeft anterior hemiblock", {"IRBBB", "LAFB"}),
        ("Complete left bundle branch block. ", {"CLBBB"}),
        ("Undefined ischemia/scar/supp.nstemi: apical", set()),
        ("Stemi: septal", {"STEMI"}),
    ],
)
def test_ludbs_statements_match_whole(cell, codes):
    assert abnormalities_in(cell) == codes


def test_ludbs_table_has_line_breaks_in_its_cells_and_a_file_of_marks_for_each_lead(open_data):
    assert ">89" in (open_data / "ecg/ludb/ludb.csv").read_text()
    contents = read(open_data / "ecg/ludb")
    counts = dict(contents.listed.ratings.group_by("abnormality").agg(pl.sum("present")).rows())
    assert [counts[code] for code in ("1AVB", "3AVB", "CRBBB", "IRBBB")] == [7, 4, 2, 23]
    assert contents.listed.ratings["record"].n_unique() == len(contents.listed.paths) == 140
    assert marks_of(contents, "1")["lead"].n_unique() == 12


def test_ptbxls_likelihood_of_zero_is_not_absent_and_patients_are_floats(open_data):
    contents = read(open_data / "ecg/ptbxl")
    assert seen(contents, record="24") == {"NORM", "SR"}
    beliefs = dict(contents.listed.ratings.filter(record="39").select("abnormality", "belief").rows())
    assert (beliefs["IMI"], beliefs["ABQRS"], beliefs["LAD"], beliefs["NORM"]) == (0.15, 1, 1, 0)
    assert contents.listed.ratings.filter(record="24", abnormality="LAD").is_empty()
    assert (contents.listed.patients["24"], contents.listed.parts["39"]) == ("9012", "validation")
    assert len(set(contents.listed.patients.values())) == 70


def test_ptbxl_at_100_hz_alone_with_fold_10_and_an_age_of_300(tmp_path):
    (tmp_path / "records100/01000").mkdir(parents=True)
    write_record(simulate_ecg(np.random.default_rng(0), rate=100)[0], tmp_path / "records100/01000/01234_lr")
    (tmp_path / "ptbxl_database.csv").write_text(
        "ecg_id,patient_id,age,scp_codes,strat_fold\n1234,7.0,300,{'SR': 0},10\n"
    )
    listed = read(tmp_path).listed
    assert (listed.paths["1234"].name, listed.parts) == ("01234_lr", {"1234": "test"})


def test_qtdbs_second_annotator_marks_no_p_wave_and_each_beat_stands_alone(open_data):
    marks = marks_of(read(open_data / "ecg/qtdb"), "sel100")
    assert set(marks.filter(rater="q2c")["wave"]) == {"QRS", "T"}
    assert marks.filter(wave="T")["onset"].count() == marks["lead"].count() == 0
    assert marks.filter(rater="q1c")["stretch"].n_unique() == 30
