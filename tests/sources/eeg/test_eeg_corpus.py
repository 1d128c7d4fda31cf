"""Finding files, matching channels, repeated signals and the scan."""

import json
import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import resample_poly

from studyline.errors import InputError
from studyline.sources.eeg import repeats
from studyline.sources.eeg.files import find_files
from studyline.sources.eeg.match import matched
from studyline.sources.eeg.recording import Channel, Recording
from studyline.sources.eeg.repeats import repeated, sketch
from studyline.sources.eeg.scan import scan
from studyline.sources.eeg.settings import Reading


def recorded(values, rate=250.0):
    channels = tuple(Channel(label, "eeg", label) for label in ("T7", "Cz", "O1")[: len(values)])
    return Recording("a", rate, channels, np.asarray(values, np.float32))


def groups(**recordings):
    return repeated({name: sketch(recording) for name, recording in recordings.items()})


def test_only_recordings_are_found(tmp_path, write_edf):
    for name in ("b/z.EDF", "a.edf", ".hidden/a.edf", "b/._z.edf", "__MACOSX/a.edf"):
        write_edf(name=name)
    tables = {
        "subject-info.csv": "Subject,Age\n1,20\n",
        "scores.csv": "model,AUC,F1\na,1,1\n",
        "notes.txt": "Cz was loose",
    }
    for name, text in (tables | {"b/muse.csv": "time,TP9,AF7\n0,1,2\n", "b/cut.csv.gz": "x", "a.edf.dvc": ""}).items():
        (tmp_path / name).write_text(text)
    (tmp_path / "b/up").symlink_to(tmp_path)
    (tmp_path / "unfetched.edf").symlink_to("nowhere")
    assert list(find_files(tmp_path)) == ["a.edf", "b/cut.csv.gz", "b/muse.csv", "b/z.EDF", "unfetched.edf"]
    assert find_files(tmp_path / "b/z.EDF") == {"z.EDF": tmp_path / "b/z.EDF"}
    with pytest.raises(InputError, match="no such file or folder"):
        find_files(tmp_path / "absent")


def test_matching_orders_by_label_and_names_what_is_absent(noise):
    recording = recorded(noise())
    np.testing.assert_array_equal(matched(recording, ["O1", "T3"], 250), recording.eeg[[2, 0]])
    with pytest.raises(InputError, match=r"a: lacks the EEG channels Pz, Oz\. It has T7, Cz, O1"):
        matched(recording, ["Cz", "Pz", "Oz"], 250)
    with pytest.raises(InputError, match="Set `sampling_rate`"):
        matched(replace(recording, sampling_rate=np.nan), ["Cz"], 250)


@pytest.mark.parametrize("rate", [128, 160, 173.61])
def test_resampling_keeps_time_and_offset_and_does_not_alias(rate):
    def wave(hertz, rate, samples):
        return 20 * np.sin(2 * np.pi * hertz * np.arange(samples) / rate)

    values = 4270 + wave(10, 500, 5000) + wave(200, 500, 5000)
    (row,) = matched(recorded([values], 500), ["T7"], rate)
    assert (row.dtype, len(row)) == (np.float32, np.ceil(10 * rate))
    np.testing.assert_allclose(row[20:-20], 4270 + wave(10, rate, len(row))[20:-20], atol=0.1)


@pytest.mark.parametrize(("rate", "lost"), [(125, [50, 255]), (500, [200, 201, 1022, 1023])])
def test_a_lost_sample_stays_lost_without_spreading(noise, rate, lost):
    values = noise(1)
    values[0, [100, 511]] = np.nan
    assert np.flatnonzero(np.isnan(matched(recorded(values), ["T7"], rate))).tolist() == lost


@pytest.mark.parametrize("seed", range(5))
def test_a_copy_is_found_under_any_gain_order_crop_and_rate(noise, seed):
    values = noise(3, 15_000, seed)
    start = np.random.default_rng(seed).integers(1, 9000)
    changed = resample_poly(values[::-1, start : start + 3750], 64, 125, axis=1) * [[-1e3], [2], [1]] + 4000
    found = groups(
        original=recorded(values),
        changed=recorded(changed.round(1), 128),
        other=recorded(noise(3, 15_000, seed + 100)),
        partly=recorded([values[0], *noise(2, 15_000, seed + 200)]),
    )
    assert found == [["changed", "original"]]


def test_short_copies_are_found_whole_even_without_a_rate(noise):
    values = noise(3, 256)
    found = groups(a=recorded(values, np.nan), b=recorded(values[::-1] * 1000), c=recorded(noise(3, 256, 1)))
    assert found == [["a", "b"]]


def test_shared_padding_hum_and_calibration_make_no_group(noise):
    time = np.arange(15_000) / 250
    recordings = {"flat": recorded(np.zeros((3, 15_000))), "flat too": recorded(np.zeros((3, 15_000)))}
    recordings["no eeg"] = recorded(np.zeros((0, 15_000)))
    for seed in range(6):
        values = noise(3, 15_000, seed) + 100 * np.sin(2 * np.pi * 10 * time)
        values[:, :2500], values[:, 7500:] = noise(3, 2500, 99), 0
        recordings[str(seed)] = recorded(values)
    assert groups(**recordings) == groups() == []


def test_comparisons_grow_with_the_copies_and_not_with_the_pairs(noise, monkeypatch):
    sketches = {str(seed): sketch(recorded(noise(1, 3840, seed), 64)) for seed in range(100)}
    assert len(pickle.dumps(sketches["0"])) < 4000
    sketches |= {f"copy {number}": replace(sketches["0"], digest=None) for number in range(300)}
    calls, agree = [], repeats._agree
    monkeypatch.setattr(repeats, "_agree", lambda *arguments: calls.append(1) or agree(*arguments))
    assert [len(group) for group in repeated(sketches)] == [301]
    assert len(calls) < 320


def test_a_scan_describes_each_file_and_names_the_unreadable(tmp_path, write_edf, noise):
    write_edf(["EEG Fp1", "ECG"], events=[(1, None, "go"), (2, None, "go")])
    write_edf(["EEG Fp1", "ECG"], name="b/same.bdf")
    (tmp_path / "cut.edf").write_bytes((tmp_path / "a.edf").read_bytes()[:2000])
    np.savetxt(tmp_path / "untimed.csv", noise(seed=1).T, delimiter=",", header="Fz,Cz,Pz", comments="")
    found = json.loads(scan(tmp_path, Reading()).model_dump_json())
    first, _, untimed = found["recordings"]
    assert (first["name"], first["sampling_rate"], first["duration_s"], first["events"]) == ("a.edf", 128, 4, {"go": 2})
    assert first["channels"][1] == {"name": "ECG", "type": "ecg", "label": "ECG", "position": None, "bad": False}
    assert (untimed["sampling_rate"], untimed["duration_s"]) == (None, None)
    assert found["repeated"] == [["a.edf", "b/same.bdf"]]
    assert list(found["unreadable"]) == ["cut.edf"]
    assert found["unreadable"]["cut.edf"].startswith("truncated")


def test_a_scan_refuses_an_empty_folder_and_an_unknown_montage(tmp_path):
    with pytest.raises(InputError, match="holds no recording"):
        scan(tmp_path, Reading())
    with pytest.raises(InputError, match="`montage`"):
        scan(tmp_path, Reading(montage="mine"))


def test_a_128_hz_file_reaches_a_models_rate_and_channel_order(write_edf, read):
    def waves(hertz, rate):
        return 20 * np.sin(2 * np.pi * np.outer(hertz, np.arange(4 * rate) / rate))

    recording = read(write_edf(["EEG O1-REF", "ECG", "T3..", "fp1-le"], waves([5, 1, 9, 13], 128)))
    rows = matched(recording, ["FP1", "T7", "O1"], 200)
    np.testing.assert_allclose(rows[:, 30:-30], waves([13, 9, 5], 200)[:, 30:-30], atol=0.1)


def test_each_recording_has_its_own_set_of_good_channels(tmp_path, make_raw, read, noise):
    for name, bad, good in [("a_raw.fif", "Cz", [0, 2]), ("b_raw.fif", "Fp1", [1, 2])]:
        raw = make_raw()
        raw.info["bads"] = [bad]
        recording = read(*raw.save(tmp_path / name, verbose="error"))
        labels = [channel.label for channel in recording.eeg_channels if not channel.bad]
        np.testing.assert_allclose(matched(recording, labels, 128), noise()[good], atol=0.001)
    scanned = scan(tmp_path, Reading()).recordings
    assert [[channel.name for channel in one.channels if channel.bad] for one in scanned] == [["Cz"], ["Fp1"]]


def test_a_scan_holds_one_signal_at_a_time(tmp_path, write_edf, noise):
    def peak(folder, count):
        for seed in range(count):
            write_edf(values=noise(3, 38_400, seed), name=f"{folder}/{seed}.edf")
        tracemalloc.start()
        try:
            scan(tmp_path / folder, Reading())
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak("imports", 1)
    assert peak("many", 12) - peak("few", 2) < 2 * 3 * 38_400 * 4  # two of the ten more signals


def test_a_part_without_its_header_file_is_named(tmp_path):
    for name in ("a.eeg", "a.vmrk", "b.fdt"):
        (tmp_path / name).write_bytes(b"1234")
    unreadable = scan(tmp_path, Reading()).unreadable
    assert list(unreadable) == ["a.eeg", "b.fdt"]
    assert "Give its .set file" in unreadable["b.fdt"]
