"""Scoring, the shipped delineator, and the measurements."""

import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.signal import resample_poly
from typer.testing import CliRunner

from studyline.errors import InputError
from studyline.sources.ecg.datasets import survey
from studyline.sources.ecg.marks import Wave, marks_table, spread
from studyline.sources.ecg.records import open_record
from studyline.sources.ecg.settings import EcgFolder
from studyline.sources.ecg.simulation import simulate_ecg, write_record
from studyline.studies.ecg_delineation import Delineator, Ecg, measure, plot
from studyline.studies.ecg_delineation.evaluation.boundaries import TALLIES, figures, tally
from studyline.studies.ecg_delineation.method import delineator as module
from studyline.studies.ecg_delineation.method.batches import draw_batch
from studyline.studies.ecg_delineation.method.classifier import platt
from studyline.studies.ecg_delineation.method.examples import NONE, QRS, UNKNOWN, P, examples_of
from studyline.studies.ecg_delineation.method.rhythms import Edit, runs
from studyline.studies.ecg_delineation.tools.commands import app

TIMES = pl.col("onset", "peak", "offset")
INTERVALS = ("pr_ms", "qrs_ms", "qt_ms")


@pytest.fixture(scope="module")
def shipped():
    return Delineator.load()


@pytest.fixture(scope="module")
def simulated():
    ecg, waves = simulate_ecg(np.random.default_rng(1))
    return ecg, marks_table("r", "truth", None, waves, selected=False)


def scored(ecg, marks, found):
    return figures(tally(ecg, marks, found, 150).select(TALLIES).to_numpy().sum(0))


def intervals(ecg):
    summary = measure(ecg).summary
    return [summary[name] for name in INTERVALS]


def test_marks_against_themselves_shifted_and_doubled(simulated):
    ecg, marks = simulated
    same = spread(marks, ecg.leads)
    assert scored(ecg, marks, same) == {"f1": 100, "sensitivity": 100, "ppv": 100, "mean_ms": 0, "sd_ms": 0}
    assert scored(ecg, marks, same.with_columns(TIMES + 10))["mean_ms"] == 20
    assert scored(ecg, marks, pl.concat([same, same]))["ppv"] == 50
    assert scored(ecg, marks, same.with_columns(TIMES + 76))["sensitivity"] == 0
    assert scored(ecg, marks, same.clear())["sensitivity"] == 0


def test_what_nobody_marked_is_neither_scored_nor_learnt(simulated):
    ecg, marks = simulated
    found, middle = spread(marks, ecg.leads), marks.filter(pl.col("peak").is_between(1000, 4000))
    assert scored(ecg, middle, found)["f1"] == 100
    assert scored(ecg, middle.with_columns(onset=pl.when(pl.col("wave") != "T").then("onset")), found)["f1"] == 100
    assert scored(ecg, middle.filter(pl.col("wave") != "P"), found)["ppv"] < 75

    waves = [Wave("QRS", 980, 1000, 1050), Wave("T", None, 1250, 1300), Wave("P", 1500, 1520, 1550)]
    (example,) = examples_of(ecg, marks_table("r", "a", "II", waves, selected=False))
    assert example.labels[1, [979, 980, 1060, 1200, 1400, 1549, 1550]].tolist() == [
        UNKNOWN,
        QRS,
        NONE,
        UNKNOWN,
        NONE,
        P,
        UNKNOWN,
    ]
    assert (np.delete(example.labels, 1, axis=0) == UNKNOWN).all()


def test_edited_rhythms_keep_their_labels_true(simulated):
    (example,) = examples_of(*simulated)
    edit, beats = Edit(example, np.random.default_rng(0)), len(runs(example.labels[1] == QRS))
    edit.drop_beat()
    assert len(runs(edit.labels[1] == QRS)) == beats - 1
    assert np.abs(edit.signal[1, (example.labels[1] == QRS) & (edit.labels[1] == NONE)]).max() < 0.25
    edit.fibrillate()
    assert P not in edit.labels
    for seed in range(10):
        inputs, pooling, targets = draw_batch([example], np.random.default_rng(seed))
        assert inputs.isfinite().all()
        assert (pooling.sum(0) == 1).all()
        assert 0.5 < targets.sum(-1).mean() <= 1


def test_the_weights_are_small_and_find_simulated_waves_in_order(shipped, simulated):
    assert Path(module.__file__).with_name("delineator.safetensors").stat().st_size < 3e6
    found = shipped.delineate(simulated[0])
    assert scored(*simulated, found)["f1"] > 97
    assert found.select((pl.col("onset") < pl.col("peak")) & (pl.col("peak") < pl.col("offset"))).to_series().all()
    assert found.select((pl.col("onset") >= pl.col("offset").shift(1)).over("lead")).to_series().all()


@pytest.mark.parametrize("rate", [100, 125, 250, 257, 360, 1000, 2000])
def test_any_rate_keeps_the_intervals(simulated, rate):
    ecg = simulated[0]
    other = Ecg(resample_poly(ecg.signal, rate, 500, axis=1), rate, ecg.leads)
    assert intervals(other) == pytest.approx(intervals(ecg), abs=max(4, 1000 / rate))


def test_gain_offset_and_the_order_of_leads_change_nothing(shipped, simulated):
    ecg = simulated[0]
    other = Ecg(1000 * ecg.signal[::-1] + 5000, ecg.rate, ecg.leads[::-1])
    assert_frame_equal(shipped.delineate(other), shipped.delineate(ecg), check_row_order=False)


def test_a_flat_lead_a_gap_and_noise_give_no_waves(shipped, simulated):
    signal = simulated[0].signal.copy()
    signal[0], signal[1, 1000:3000], signal[2, 2500:] = 0.3, np.nan, signal[2, 2500]
    signal[3] = np.random.default_rng(0).normal(0, 0.01, 5000)
    found = shipped.delineate(replace(simulated[0], signal=signal))
    assert set(found["lead"]) == set(simulated[0].leads) - {"I", "aVR"}
    assert found.filter(pl.col("peak").is_between(1000, 3000), lead="II").is_empty()
    assert found.filter(pl.col("onset") > 2500, lead="III").is_empty()
    for nothing in (np.zeros((1, 5000)), np.full((1, 5000), np.nan), np.ones((1, 0)), [[0, 1, 0]]):
        assert measure(Ecg(nothing, 500, ["II"])).summary["rate_bpm"] is None


@pytest.mark.parametrize(
    ("where", "value"),
    [
        (np.s_[:, 1500:3000], np.nan),
        (np.s_[:, 1500:3000], 0),
        (np.s_[:8, 1000:3000], np.nan),
        (np.s_[:, ::100], np.nan),
    ],
)
def test_gaps_change_no_measurement(simulated, where, value):
    signal = simulated[0].signal.copy()
    signal[where] = value
    assert measure(replace(simulated[0], signal=signal)).summary == pytest.approx(
        measure(simulated[0]).summary, rel=0.04
    )


def test_leads_that_take_turns_as_on_a_printout_give_the_rate(simulated):
    turns = np.arange(12)[:, None] // 3 == np.arange(5000) // 1250
    rate = measure(replace(simulated[0], signal=np.where(turns, simulated[0].signal, np.nan))).beats["rr_ms"].median()
    assert rate == pytest.approx(measure(simulated[0]).beats["rr_ms"].median(), rel=0.04)


def test_the_checks_wait_for_the_signal_and_doubt_a_low_rate(simulated):
    exchanged = simulated[0].signal[[1, 0, *range(2, 12)]]
    assert (
        "cannot be derived" in measure(replace(simulated[0], signal=np.pad(exchanged, [(0, 0), (6000, 0)]))).cautions[0]
    )
    assert "under 100 Hz" in measure(replace(simulated[0], signal=simulated[0].signal[:, ::10], rate=50)).cautions[0]


def test_fibrillation_has_no_p_waves_and_no_pr():
    measured = measure(simulate_ecg(np.random.default_rng(0), rhythm="AFIB")[0])
    assert ("P" in measured.waves["wave"], measured.summary["pr_ms"]) == (False, None)


@pytest.mark.parametrize(
    ("shape", "rhythm", "axis"), [(None, None, 45), ("CLBBB", None, -5), ("LAFB", "1AVB", -55), ("RVH", None, 135)]
)
def test_measurements_are_the_simulators(shape, rhythm, axis):
    ecg, waves = simulate_ecg(np.random.default_rng(2), shape, rhythm)
    start = next(index for index, wave in enumerate(waves) if wave.wave == "P")
    p, qrs, t = waves[start : start + 3]
    summary, rr = measure(ecg).summary, np.diff([wave.onset for wave in waves if wave.wave == "QRS"]).mean() / 500
    expected = [2 * (qrs.onset - p.onset), 2 * (qrs.offset - qrs.onset), 2 * (t.offset - qrs.onset)]
    assert [summary[name] for name in INTERVALS] == pytest.approx(expected, abs=25)  # its onsets are abrupt
    assert summary["rate_bpm"] == pytest.approx(60 / rr, abs=1)
    assert summary["qtc_bazett_ms"] == pytest.approx(summary["qt_ms"] / rr**0.5, abs=3)
    assert summary["qtc_fridericia_ms"] == pytest.approx(summary["qt_ms"] / rr ** (1 / 3), abs=3)
    assert summary["axis_deg"] == pytest.approx(axis, abs=15)


def test_the_axis_needs_two_limb_leads_that_can_be_trusted(simulated):
    ecg = simulated[0]
    axis = measure(ecg).summary["axis_deg"]
    assert measure(Ecg(ecg.signal[[0, 5]], 500, ["i", "AVF"])).summary["axis_deg"] == pytest.approx(axis, abs=3)
    assert measure(Ecg(ecg.signal[[0, 5]], 500, ["I", "ECG2"])).summary["axis_deg"] is None
    exchanged = measure(replace(ecg, signal=ecg.signal[[0, 1, 2, 4, 3, *range(5, 12)]]))
    assert (exchanged.summary["axis_deg"], len(exchanged.cautions)) == (None, 1)


@pytest.mark.parametrize("rate", [128, 360, 500])
def test_the_seams_of_a_long_record_do_not_show(shipped, rate, monkeypatch):
    ecg = simulate_ecg(np.random.default_rng(0), rate=rate, seconds=100)[0]
    ecg = Ecg(ecg.signal[:2], rate, ecg.leads[:2])
    whole, beats = shipped.delineate(ecg), measure(ecg).beats
    monkeypatch.setattr(module, "_BLOCK_SECONDS", 10)
    for cut, uncut in (
        (shipped.delineate(ecg).sort("lead", "peak"), whole.sort("lead", "peak")),
        (measure(ecg).beats.select("^.*set$"), beats.select("^.*set$")),
    ):
        as_floats = pl.col(pl.Int64).cast(pl.Float64)  # a half may round either way
        assert_frame_equal(cut.with_columns(as_floats), uncut.with_columns(as_floats), rel_tol=0, abs_tol=1)


@pytest.mark.slow
def test_memory_does_not_grow_with_the_record(tmp_path):
    def peak(minutes):
        ecg = simulate_ecg(np.random.default_rng(0), rate=250, seconds=60)[0]
        write_record(Ecg(np.tile(ecg.signal[:2], minutes), 250, ecg.leads[:2]), tmp_path / "long")
        tracemalloc.start()
        CliRunner().invoke(
            app, ["delineate", str(tmp_path / "long"), "--output", str(tmp_path / "w.csv")], catch_exceptions=False
        )
        held = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert pl.read_csv(tmp_path / "w.csv")["offset"].max() > 250 * (60 * minutes - 2)
        return held

    assert peak(6) * 1.5 > peak(60)


def test_the_commands(simulated, tmp_path):
    def run(*words):
        return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)

    write_record(simulated[0], tmp_path / "a")
    write_record(simulate_ecg(np.random.default_rng(1), rate=1000)[0], tmp_path / "b")
    for name in ("w.csv", "w.parquet"):
        run("delineate", tmp_path / "a.hea", tmp_path / "b", "--output", tmp_path / name)
    waves = pl.read_csv(tmp_path / "w.csv")
    assert_frame_equal(waves, pl.read_parquet(tmp_path / "w.parquet"))
    assert (waves.columns, set(waves["wave"])) == (
        ["record", "lead", "wave", "onset", "peak", "offset"],
        {"P", "QRS", "T"},
    )
    a, b = (waves.filter(record=name, lead="II", wave="QRS")["peak"].to_numpy() for name in "ab")
    assert b == pytest.approx(2 * a, abs=6)
    run("measure", tmp_path, "--output", tmp_path / "m.csv")
    assert pl.read_csv(tmp_path / "m.csv")["record"].to_list() == ["a", "b"]
    run("plot", tmp_path / "a", "--output", tmp_path / "a.pdf", "--start", 2, "--seconds", 3)
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    (tmp_path / "b.dat").write_bytes(b"")
    with pytest.raises(InputError, match="b: its signal file"):
        run("delineate", tmp_path, "--output", tmp_path / "w.csv")
    assert_frame_equal(pl.read_csv(tmp_path / "w.csv"), waves)


def test_paper_has_25_mm_to_the_second_and_10_to_the_millivolt(simulated):
    figure = plot(simulated[0], columns=2)
    origin, unit = figure.axes[1].transData.transform([(0, 0), (1, 1)])
    assert (unit - origin) / figure.dpi * 25.4 == pytest.approx([25, 10])


def test_calibration_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(-1, 1.5, (5000, 2))
    labels = (rng.random(logits.shape) < 1 / (1 + np.exp(-logits))).astype(float)
    assert platt(3 * logits + 3, labels) == pytest.approx([1 / 3, -1], abs=0.06)
    assert platt(logits[:0], labels[:0]).tolist() == [1, 0]


def test_real_records_that_the_weights_never_saw(shipped, open_data):
    contents, tallies = survey(EcgFolder(path=open_data / "ecg/ludb")), []
    records = [open_record(path) for path in contents.listed.paths.values()]
    unseen = [record for record in records if record.read().digest() not in shipped.seen]
    assert len(unseen) == 30
    for record in unseen[:6]:
        tallies.append(tally(record, contents.marks(record.name, record), shipped.delineate(record), 150))
        ecg = record.read()
        assert intervals(Ecg(resample_poly(ecg.signal, 1, 2, axis=1), 250, ecg.leads)) == pytest.approx(
            intervals(ecg), abs=6
        )
    assert figures(pl.concat(tallies).select(TALLIES).to_numpy().sum(0))["f1"] > 95
