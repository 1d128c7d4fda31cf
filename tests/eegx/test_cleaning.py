import shutil

import numpy as np
import polars as pl
import pytest
from scipy import signal

from studyline import InputError
from studyline.kept import Kept
from studyline.sources.eeg.simulation import write_edf
from studyline.studies.eegx.data import cleaning
from studyline.studies.eegx.data.blinks import any_blink
from studyline.studies.eegx.data.sampling import Pool, evaluation_blinks, training_blinks
from studyline.studies.eegx.data.simulation import CAP, simulated, write_clinic
from studyline.studies.eegx.data.subspace import reconstructed


def power_kept(recording, labels, low, high):
    rows = [recording.description.labels.index(label) for label in labels]
    whole = recording.read(0, recording.description.samples)
    hertz, spectra = signal.welch((whole - whole.mean(axis=1, keepdims=True))[:, rows], 128)
    raw, clean = spectra[..., (hertz >= low) & (hertz <= high)].sum(axis=(1, 2))
    return clean / raw


def test_each_recording_takes_the_route_that_its_channels_allow(corpus):
    assert [each.description.route for each in corpus] == ["ica", "ica", "subspace", "subspace"]
    for each in corpus[:2]:
        assert power_kept(each, ["Fp1"], 1, 4) < 0.3
        assert power_kept(each, ["O1", "O2"], 8, 13) > 0.7


@pytest.mark.slow
def test_real_blinks_go_and_a_clean_recording_stays(cleaned, open_data):
    (blinking,) = cleaned(open_data / "eeg/eegmmidb/S003R01.edf")
    assert power_kept(blinking, ["Fp1"], 1, 4) < 0.1
    assert power_kept(blinking, ["O1", "O2"], 8, 13) > 0.5
    assert len(blinking.blinks) > 5
    (tidy,) = cleaned(open_data / "eeg/eegmat128/Subject01_1.edf")
    assert power_kept(tidy, ["Fp1"], 1, 4) > 0.95
    assert power_kept(tidy, ["O1", "O2"], 8, 13) > 0.95


def test_subspace_reconstruction_removes_a_burst_and_nothing_else():
    random = np.random.default_rng(0)
    truth = (random.normal(size=(4, 4)) @ random.normal(0, 5, (4, 7681))).astype(np.float32)
    noisy = truth.copy()
    noisy[:, 3000:3100] += np.outer([1, 0.8, 0.1, 0], 400 * np.hanning(100))
    noisy[:, 6000] = np.nan
    error = reconstructed(noisy, 128, 20) - truth
    assert np.square(error[:, 2900:3200]).sum() < 0.02 * np.square(noisy - truth)[:, 2900:3200].sum()
    assert not error[:, :2800].any()
    assert np.isnan(error).sum() == 4
    assert reconstructed(truth[:, :500], 128, 20) is None


def test_a_recording_is_decomposed_once_whatever_joins_it(cleaned, tmp_path, monkeypatch):
    calls, decompose, lasting = [], cleaning.decompose, Kept(tmp_path / "lasting")
    monkeypatch.setattr(cleaning, "decompose", lambda one, *rest: calls.append(one.name) or decompose(one, *rest))
    (folder := tmp_path / "raw").mkdir()
    write_clinic(tmp_path, people=2, seconds=20)
    shutil.copy(tmp_path / "patient1.edf", folder)
    (before,) = cleaned(folder, lasting=lasting)
    shutil.copy(tmp_path / "patient0.edf", folder)
    assert np.array_equal(cleaned(folder, lasting=lasting)[1].read(0, 2560), before.read(0, 2560))
    assert calls == ["patient1.edf", "patient0.edf"]


def test_windows_avoid_what_is_marked_bad_or_flat(cleaned, tmp_path):
    names = ["C3", "C4", "Oz", "Fz", "EEG 77"]
    eeg = simulated([*names[:4], "Pz"], 40, np.random.default_rng(0))[0]
    eeg[3], eeg[:, 30 * 256 :] = 0, 0
    write_edf(tmp_path / "one.edf", eeg, names, 256, [(10.5, 2, "BAD_movement")])
    (stored,) = cleaned(tmp_path)
    assert (stored.description.labels, stored.description.left_out) == (names[:3], 2)
    (first, second) = stored.description.stretches
    assert (first, second[0]) == ((0, 10 * 128), 13 * 128)
    assert 30 * 128 <= second[1] <= 33 * 128  # the filter rings on


def test_trials_with_gaps_between_them_are_stretches_of_their_own(cleaned, tmp_path):
    eeg = simulated(["C3", "C4"], 12, np.random.default_rng(0))[0]
    times = np.arange(12 * 256) / 256 + np.arange(12).repeat(256) * 5
    pl.DataFrame({"time": times, "C3": eeg[0], "C4": eeg[1]}).write_csv(tmp_path / "trials.csv")
    assert cleaned(tmp_path)[0].description.stretches == [(128 * trial, 128 * trial + 128) for trial in range(12)]


def test_a_bad_file_is_named_unless_it_is_skipped_or_restricted(cleaned, raw_corpus, tmp_path):
    shutil.copy(raw_corpus / "wearer0.csv", tmp_path)
    (tmp_path / "smith.edf").write_text("not a recording")
    write_edf(tmp_path / "jones.edf", np.random.default_rng(0).normal(0, 20, (2, 2560)), ["EEG 1", "EEG 2"], 256)
    with pytest.raises(InputError, match=r"(?s)jones.edf.*montage.*smith.edf.*skip_bad"):
        cleaned(tmp_path)
    with pytest.raises(InputError, match="2 of its recordings") as refused:
        cleaned(tmp_path, restricted=True)
    warnings = []
    assert len(cleaned(tmp_path, skip_bad=True, restricted=True, warnings=warnings)) == 1
    assert not any(name in str(refused.value) + warnings[0] for name in ("smith", "jones"))


def test_a_blink_moves_to_another_layout_and_is_tested_on_only_if_never_trained_on(corpus, sites):
    seen, unseen = training_blinks(corpus), evaluation_blinks(corpus)
    assert not {each.wave.tobytes() for each in seen} & {each.wave.tobytes() for each in unseen}
    front, middle, back = np.abs(
        any_blink(unseen, sites(["AF7", "FCz", "POz"])[0].numpy(), 256, np.random.default_rng(0))
    ).max(axis=1)
    assert front > 40
    assert front > middle > back


def test_batches_mix_layouts_and_add_blinks_to_the_input_alone(corpus):
    pool, random = Pool(corpus, 256, most_channels=12), np.random.default_rng(0)
    batches = [pool.draw(16, random) for _ in range(20)]
    assert {each.raw.shape for each in batches} == {(16, 4, 256), (16, 12, 256)}
    assert {int(row) for each in batches for row in each.sites[..., 2].flatten()} == set(range(len(CAP)))
    plain, blinking = (
        Pool(corpus[:1], 256, 19).draw(1, np.random.default_rng(1), training_blinks(corpus), share) for share in (0, 1)
    )
    assert (plain.clean == blinking.clean).all()
    assert (plain.raw - blinking.raw).abs().max() > 40
