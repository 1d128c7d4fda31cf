"""EDF, BDF and GDF."""

import numpy as np
import pytest

from studyline.sources.eeg import stored
from studyline.sources.eeg.recording import Event


def patch(file, old, new):
    assert len(old) == len(new)
    assert old in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(old, new))


@pytest.mark.parametrize("name", ["a.edf", "a.bdf", "A.EDF"])
def test_values_arrive_in_microvolts(write_edf, read, noise, name):
    recording = read(write_edf(name=name, events=[(1.0, 0.5, "go"), (2.0, 1.0, "BAD_blink")]))
    np.testing.assert_allclose(recording.eeg, noise(), atol=0.01)
    assert (recording.eeg.dtype, recording.sampling_rate, recording.duration_s) == (np.float32, 128, 4)
    assert recording.events == (Event(1, 0.5, "go"), Event(2, 1, "BAD_blink"))
    assert recording.warnings == recording.problems == recording.gaps == ()


@pytest.mark.parametrize(("unit", "scale"), [("mV", 1e-3), ("nV", 1e3), ("UV", 1), ("microV", 1)])
def test_a_stated_unit_is_applied(write_edf, read, noise, unit, scale):
    recording = read(write_edf(values=noise() * scale, units=unit))
    np.testing.assert_allclose(recording.eeg, noise(), atol=0.02)
    assert not recording.problems


@pytest.mark.parametrize(("stated", "cause"), [("", "no known unit"), (".V", "no known unit"), ("mV", "Implausible")])
def test_a_missing_or_wrong_unit_needs_an_override(write_edf, read, noise, stated, cause):
    file = write_edf(units=stated)
    (problem,) = read(file).problems
    assert cause in problem
    assert "as uV they vary" in problem
    np.testing.assert_allclose(read(file, unit="uV").eeg, noise(), atol=0.01)
    assert not read(file, unit="uV").problems
    assert "Implausible" in read(file, unit="V").problems[0]


def test_an_offset_or_drift_is_no_wrong_unit(write_edf, read, noise):
    assert not read(write_edf(values=noise(3, 12800) + np.linspace(20_000, 40_000, 12800), name="a.bdf")).problems


def test_mixed_rates_keep_the_eeg_as_recorded(write_edf, read, noise):
    slow = 30 * np.sin(2 * np.pi * 3 * np.arange(256) / 64)
    rows = [noise()[0], slow, noise(1, 4096)[0], np.array([95.0, 96, 98, 97])]
    recording = read(write_edf(["Cz", "Pz", "ECG", "SpO2"], rows, [128, 64, 1024, 1], ["uV", "uV", "mV", "%"]))
    assert recording.sampling_rate == 128
    np.testing.assert_allclose(recording.eeg[0], noise()[0], atol=0.01)
    np.testing.assert_allclose(
        recording.eeg[1, 20:-20], 30 * np.sin(2 * np.pi * 3 * np.arange(20, 492) / 128), atol=0.1
    )
    np.testing.assert_allclose(recording.misc["SpO2"], np.repeat(rows[3], 128), atol=0.01)
    assert "Mixed sampling rates" in recording.warnings[0]


def test_a_discontinuous_file_gives_gaps_and_events_on_their_samples(write_edf, read):
    file = write_edf(events=[(0.5, None, "early"), (1.25, None, "lost"), (3.5, None, "late")])
    for old, new in {b"EDF+C": b"EDF+D", b"+2\x14\x14": b"+7\x14\x14", b"+3\x14\x14": b"+8\x14\x14"}.items():
        patch(file, old, new)
    patch(file, b"+3.5\x14", b"+8.5\x14")
    patch(file, b"+1.25\x14", b"+4.25\x14")
    recording = read(file)
    assert recording.gaps == (256,)
    assert recording.events == (Event(0.5, 0, "early"), Event(3.5, 0, "late"))
    assert [warning.split(":")[0] for warning in recording.warnings] == [
        "Events outside the signal were dropped",
        "Gaps in the recording",
    ]


def test_accented_annotations_keep_their_text_in_either_encoding(write_edf, read):
    file = write_edf(events=[(1, None, "yeux fermés"), (2, None, "Augen ge_ffnet")])
    patch(file, b"ge_ffnet", "geöffnet".encode("latin-1"))
    assert [event.label for event in read(file).events] == ["yeux fermés", "Augen geöffnet"]


def test_late_events_are_dropped_and_counted(write_edf, read):
    recording = read(write_edf(events=[(3, 5, "long"), (4, None, "secret"), (90, None, "secret")]))
    assert recording.events == (Event(3, 1, "long"),)
    assert recording.warnings == ("Events outside the signal were dropped: 2. See whether their times are in seconds.",)


def test_trigger_codes_survive_scaling_and_are_not_counted_twice(write_edf, read, noise):
    codes = np.zeros(512)
    codes[[64, 128, 129, 130, 300]] = [1, 7, 7, 2, 200]
    recording = read(write_edf(["Cz", "Trigger"], [noise()[0], codes], events=[(0.5, None, "1")]))
    assert [(event.onset_s * 128, event.label) for event in recording.events] == [
        (64, "1"),
        (128, "7"),
        (130, "2"),
        (300, "200"),
    ]


def test_biosemi_status_bits_are_no_events(write_edf, read, noise):
    status = np.full(512, 0x10FF00)
    status[:50] += 0x10000
    status[256] += 5
    assert read(write_edf(["Cz", "Status"], [noise()[0], status * 1.0], name="a.bdf")).events == (Event(2, 0, "5"),)


def test_flat_stretches_spikes_and_dead_channels_are_warned_of(write_edf, read, noise):
    values = noise(3, 1280)
    values[:, -128:], values[2], values[0, 100] = 0, 0, 9000
    assert read(write_edf(values=values)).warnings == (
        "The signal is flat for its last 1.0 s.",
        "Flat or empty channels: O1.",
        "Samples with a spike: 1, up to 9,000 uV.",
    )
    assert "flat or empty" in read(write_edf(values=values * 0)).problems[0]


@pytest.mark.parametrize("kept", [100, 600, -1])
def test_a_truncated_file_is_called_so(write_edf, refusal, kept):
    file = write_edf(events=[(1, None, "fermé")])
    file.write_bytes(file.read_bytes()[:kept])
    assert "truncated" in refusal(file)


def test_a_recording_that_was_never_stopped_is_read_whole(write_edf, read):
    file = write_edf()
    patch(file, b"4       1       3   ", b"-1      1       3   ")
    assert read(file).duration_s == 4
    assert "not stopped" in read(file).warnings[0]


def test_a_bdf_called_edf_is_named(write_edf, refusal, tmp_path):
    assert "Rename it to end in .bdf" in refusal(write_edf(name="a.bdf").rename(tmp_path / "a.edf"))


def test_an_oversized_file_is_refused_from_its_header(write_edf, refusal):
    file = write_edf()
    patch(file, b"4       1       3   ", b"1000000 1       3   ")
    with file.open("r+b") as sparse:
        sparse.truncate(1024 + 1_000_000 * 3 * 128 * 2)
    assert f"may hold {stored.MAX_VALUES:,}" in refusal(file)


@pytest.mark.parametrize(("version", "unit", "scale"), [(1, "uV", 1), (1, "mV", 1e-3), (2, "uV", 1), (2, "mV", 1e-3)])
def test_gdf(write_gdf, read, refusal, noise, version, unit, scale):
    events = [(128, 769), (256, 32766), (9000, 770)]
    file = write_gdf(["EEG-C3", "EEG:Cz", "EOG-left"], noise() * scale, [128] * 3, events, version, unit)
    recording = read(file)
    np.testing.assert_allclose(recording.eeg, noise()[:2], atol=0.001)
    assert [(one.label, one.type) for one in recording.channels] == [("C3", "eeg"), ("Cz", "eeg"), ("EOG-left", "eog")]
    assert [(event.onset_s, event.label) for event in recording.events] == [(1, "769"), (2, "32766")]
    assert recording.gaps == (256,)
    assert "dropped: 1" in recording.warnings[0]
    file.write_bytes(file.read_bytes()[:3000])
    assert "truncated" in refusal(file)


@pytest.mark.parametrize("version", [1, 2])
def test_gdf_cut_within_its_events(write_gdf, refusal, noise, version):
    file = write_gdf(["C3", "Cz", "C4"], noise(), [128] * 3, [(10, 1), (99, 2)], version)
    file.write_bytes(file.read_bytes()[:-1])
    assert "truncated: it has" in refusal(file)


def test_gdf_with_a_faster_sensor_keeps_the_eeg_rate(write_gdf, read, noise):
    recording = read(write_gdf(["Cz", "EMG"], [noise()[0], noise(1, 2048)[0]], [128, 512], [(1024, 1)]))
    assert (recording.sampling_rate, recording.events[0].onset_s) == (128, 2)
    np.testing.assert_allclose(recording.eeg[0], noise()[0], atol=0.5)
