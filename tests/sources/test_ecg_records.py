"""WFDB records: leads, gains and damage."""

from dataclasses import replace

import numpy as np
import pytest
import wfdb

from studyline.errors import InputError
from studyline.sources.ecg import calibration
from studyline.sources.ecg.leads import LEADS, standard_name
from studyline.sources.ecg.marks import Wave, read_waves, waves_of
from studyline.sources.ecg.records import find_records, open_record, open_records, records_at
from studyline.sources.ecg.settings import RecordFormat
from studyline.sources.ecg.signal import Ecg
from studyline.sources.ecg.simulation import simulate_ecg, write_record


@pytest.fixture(scope="module")
def ecg():
    return simulate_ecg(np.random.default_rng(0))[0]


@pytest.fixture
def written(ecg, tmp_path):
    def write(old="", new="", signal=ecg):
        write_record(signal, tmp_path / "r")
        header = tmp_path / "r.hea"
        assert old in header.read_text()
        header.write_text(header.read_text().replace(old, new), encoding="utf-8")
        return tmp_path / "r"

    return write


@pytest.mark.parametrize(
    ("name", "lead"),
    [
        *[
            ("avr", "aVR"),
            ("AVF", "aVF"),
            ("Lead II", "II"),
            ("ECG-V-1", "V1"),
            ("DIII", "III"),
            ("MDC_ECG_LEAD_I", "I"),
        ],
        *[(vague, None) for vague in ("ECG1", "V", "MCL", "MLII", "ECG", "-aVR", "aVR-", "I-II", "V4R", "")],
    ],
)
def test_leads_are_known_by_name_and_a_vague_name_is_not_guessed(name, lead):
    assert standard_name(name) == lead


@pytest.mark.parametrize(
    ("gain", "factor", "shift"),
    [
        ("2000(0)/mV", 0.5, 0),
        ("200/mV", 5, 0),
        ("1(0)/uV", 1, 0),
        ("1(0)/µV", 1, 0),
        ("1e6(0)/V", 1, 0),
        ("1000(-50)/mV", 1, 0.05),
    ],
)
def test_gain_baseline_and_unit_give_millivolts(ecg, written, gain, factor, shift):
    found = open_record(written("1000(0)/mV", gain)).read()
    assert found.signal == pytest.approx(ecg.signal * factor + shift, abs=0.001 * factor)
    assert calibration.faults(found) == []


@pytest.mark.parametrize(
    ("gain", "cause"), [("0(0)/mV", "unknown"), ("1000(0)/adu", "unknown"), ("1(0)/mV", "no heart")]
)
def test_a_missing_or_thousandfold_gain_is_flagged_until_one_is_given(ecg, written, gain, cause):
    path = written("1000(0)/mV", gain)
    assert cause in calibration.faults(open_record(path).read())[0]
    mended = open_record(path, RecordFormat(gain=1000)).read()
    assert calibration.faults(mended) == []
    assert mended.signal == pytest.approx(ecg.signal, abs=0.001)


@pytest.mark.parametrize(("rows", "wrong"), [([0, 1, 2, 4, 3, 5], "aVR, aVL"), ([0, 1, 2, 5, 4, 5], "aVR")])
def test_exchanged_or_copied_leads_break_the_algebra(ecg, rows, wrong):
    (fault,) = calibration.faults(replace(ecg, signal=ecg.signal[[*rows, *range(6, 12)]]))
    assert fault.startswith(f"{wrong} cannot be derived")


def test_leads_in_another_order_and_a_brief_slip_do_not(ecg):
    slipped = ecg.signal[::-1].copy()
    slipped[8, :200] += 1
    assert calibration.faults(Ecg(slipped, ecg.rate, LEADS[::-1])) == []
    assert Ecg(2 * ecg.signal[::-1], ecg.rate, LEADS[::-1]).digest() == ecg.digest()


def test_other_signals_are_left_out_and_vague_leads_kept_apart(ecg, tmp_path):
    names, units = ["ECG", "RESP", "ABP", "other"], ["mV", "mV", "mmHg", "mV"]
    wfdb.wrsamp("r", 500, units, names, ecg.signal[:4].T, fmt=["16"] * 4, write_dir=str(tmp_path))
    (tmp_path / "r.hea").write_text((tmp_path / "r.hea").read_text().replace("other", "ECG"))
    assert open_record(tmp_path / "r.hea").leads == ("ECG 0", "ECG 3")
    assert open_record(tmp_path / "r", RecordFormat(rename={"ecg 3": "II"})).read().rows == {"II": 1}


def test_a_record_of_segments_is_one(ecg, tmp_path):
    for name in "ab":
        write_record(ecg, tmp_path / name)
    (tmp_path / "whole.hea").write_text("whole/2 12 500 10000\na 5000\nb 5000\n")
    (path,) = find_records(tmp_path)
    assert open_record(path).read(4000, 6000).signal[:, 1000:] == pytest.approx(ecg.signal[:, :1000], abs=0.001)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("r 12 500 5000", "nonsense", "not one of WFDB's"),
        ("r 12 500 5000", "r 12 500 90000", "shorter than its header"),
        ("r 12 500 5000", "r 12 500 6000", "shorter than its header"),
        ("r 12 500 5000", "r 13 500 5000", "announces 13"),
        ("r 12 500 5000", "r 12 5 5000", "samples a second"),
        ("r.dat", "gone.dat", "is missing"),
        (" aVL", " avr", "two leads are called aVR"),
    ],
)
def test_damage_is_named(written, old, new, cause):
    with pytest.raises(InputError, match=cause):
        open_record(written(old, new))


def test_all_bad_records_are_told_at_once_and_namesakes_kept_apart(ecg, tmp_path):
    for folder in "abc":
        (tmp_path / folder).mkdir()
        write_record(ecg, tmp_path / folder / "r")
    paths = records_at([tmp_path / "a/r.hea", tmp_path / "a/r", tmp_path / "b", tmp_path / "c/r.dat"])
    assert len(paths) == 3
    for folder in "ac":
        (tmp_path / folder / "r.hea").write_text("")
    with pytest.raises(InputError) as error:
        list(open_records(paths, RecordFormat()))
    assert len(error.value.faults) == 2


def test_marks_are_not_read_in_triples():
    assert waves_of("N)(p(N)t)(u)(tt)()N", range(19)) == [
        Wave("QRS", None, 0, 1),
        Wave("P", 2, 3, None),
        Wave("QRS", 4, 5, 6),
        Wave("T", None, 7, 8),
        Wave("T", 12, 13, 15),
        Wave("QRS", None, 18, None),
    ]


def test_marks_at_a_rate_of_their_own_come_in_the_records_samples(written, tmp_path):
    record = open_record(written())
    wfdb.wrann("r", "ii", np.array([100, 120, 160]), list("(N)"), fs=1000, write_dir=str(tmp_path))
    assert read_waves(record, "ii") == [Wave("QRS", 50, 60, 80)]


def test_ludbs_gains_are_no_calibration(open_data):
    for path in find_records(open_data / "ecg/ludb")[:10]:
        record, stretched = open_record(path), wfdb.rdrecord(str(path)).p_signal.T
        assert np.ptp(stretched, axis=1) == pytest.approx(1, abs=0.005)
        assert "cannot be derived" in calibration.faults(Ecg(stretched, 500, record.leads))[0]
        digital = wfdb.rdrecord(str(path), physical=False).d_signal.T
        assert np.diff(record.read().signal) == pytest.approx(np.diff(digital) / 1000)
        assert calibration.faults(record.read()) == []


def test_ptbxl_passes_at_both_rates_and_qtdb_has_the_first_of_its_two(open_data):
    records = [open_record(path) for path in find_records(open_data / "ecg/ptbxl")]
    assert {record.rate for record in records} == {100, 500}
    assert [record.name for record in records if record.gain or calibration.faults(record.read())] == []
    qtdb = open_record(open_data / "ecg/qtdb/sel100")
    assert (qtdb.rate, qtdb.length, qtdb.leads) == (250, 225_000, ("MLII", "V5"))
