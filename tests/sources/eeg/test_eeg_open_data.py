"""The traps of real, published recordings."""

from collections import Counter

import numpy as np
import pytest
from scipy.signal import welch

from studyline.sources.eeg.match import matched
from studyline.sources.eeg.scan import scan
from studyline.sources.eeg.settings import Reading

pytestmark = pytest.mark.slow
SSVEP = "ssvep_exo_original/subject{}/record-[2012.07.11-15.33.08]_raw.fif"
TRIAL = "uci_alcoholism/eegdata.parquet#co2a0000364/0"


@pytest.fixture(scope="module")
def everything(eeg_data):
    return scan(eeg_data, Reading())


@pytest.fixture(scope="module")
def under(everything):
    return lambda start: [recording for recording in everything.recordings if recording.name.startswith(start)]


def test_every_recording_is_read_and_nothing_else(everything):
    assert everything.unreadable == {}
    assert Counter(recording.name.split("/")[0] for recording in everything.recordings) == {
        "eegmat128": 56,
        "eegmat_original": 2,
        "eegmmidb": 3,
        "eye_state": 1,
        "formats": 9,
        "muse": 22,
        "ssvep_exo128": 20,
        "ssvep_exo_original": 2,
        "uci_alcoholism": 100,
    }
    blocked = {recording.name.split("/")[0] for recording in everything.recordings if recording.problems}
    assert blocked == {"eye_state", "formats", "ssvep_exo_original", "uci_alcoholism"}


def test_exactly_the_known_repeats_are_found(everything):
    assert everything.repeated == [
        ["eegmat128/Subject00_1.edf", "eegmat_original/Subject00_1.edf"],
        ["eegmat128/Subject00_2.edf", "eegmat_original/Subject00_2.edf"],
        ["ssvep_exo128/subject03_session2.edf", SSVEP.format("03"), SSVEP.format("07")],
        [TRIAL, f"{TRIAL}#2"],
    ]


def test_eegmat_has_19_scalp_channels_and_originals_that_end_flat(under, eeg_data, read):
    for recording in under("eegmat"):
        assert [(one.name, one.type) for one in recording.channels[19:]] == [("EEG A2-A1", "misc"), ("ECG ECG", "ecg")]
        assert {"T7", "T8", "P7", "P8"} < {channel.label for channel in recording.channels if channel.position}
    assert all("flat for its last" in recording.warnings[0] for recording in under("eegmat_original"))
    slow, fast = (read(eeg_data / folder / "Subject00_2.edf") for folder in ("eegmat128", "eegmat_original"))
    same = matched(fast, [channel.label for channel in slow.eeg_channels], 128)
    np.testing.assert_allclose(same[:, 20:7660], slow.eeg[:, 20:7660], atol=0.1)


def test_ssvep_originals_have_an_event_file_and_are_not_in_volts(under, eeg_data, read):
    assert all(recording.events == dict.fromkeys("1234", 8) for recording in under("ssvep"))
    assert "as mV they vary" in under("ssvep_exo_original")[0].problems[0]
    recording = read(eeg_data / SSVEP.format("03"), unit="mV")
    assert not recording.problems
    assert np.abs([channel.position for channel in recording.channels]).max() < 0.15  # the file's are millimetres
    for label, hertz in {"2": 13, "3": 21, "4": 17}.items():
        starts = [round((event.onset_s + 1) * 256) for event in recording.events if event.label == label]
        trials = np.array([recording.eeg[:, start : start + 1024] for start in starts])
        power = welch(trials, 256, nperseg=512)[1].mean((0, 1))
        assert max((13, 17, 21), key=lambda f: power[2 * f] / (power[2 * f - 3] + power[2 * f + 3])) == hertz


def test_muse_is_256_hz_with_either_marker_column(under):
    recordings = under("muse")
    assert {recording.channels[-1].name for recording in recordings} == {"Marker", "Marker0"}
    for recording in recordings:
        assert (recording.sampling_rate, list(recording.events), recording.misc) == (256, ["1", "2"], ["Right AUX"])
        assert not any("Gaps" in warning for warning in recording.warnings)
    counts = sum((Counter(recording.events) for recording in under("muse/P300")), Counter())
    assert counts["2"] / counts.total() == pytest.approx(0.16, abs=0.01)


def test_eegmmidb_has_dotted_names_and_alpha_with_closed_eyes(under, eeg_data, read):
    assert [recording.events for recording in under("eegmmidb")] == [{"T0": 1}] * 2 + [{"T0": 15, "T1": 7, "T2": 8}]
    assert all(channel.position for channel in under("eegmmidb")[0].channels)
    rows = [matched(read(eeg_data / f"eegmmidb/S003R0{run}.edf"), ["O1", "Oz", "O2"], 160) for run in (1, 2)]
    opened, closed = welch(np.array(rows), 160, nperseg=160)[1][..., 8:13].sum((1, 2))
    assert closed / opened > 10


def test_eye_state_needs_a_rate_and_a_name(under, eeg_data, read):
    (found,) = under("eye_state")
    assert (found.sampling_rate, found.misc) == (None, ["P", "class"])
    assert "read as misc: P." in found.warnings[0]
    recording = read(eeg_data / found.name, sampling_rate=128, rename={"P": "P7"})
    assert (recording.eeg.shape, set(recording.misc["class"]), recording.problems) == ((14, 14_980), {0, 1}, ())
    assert recording.warnings == ("Samples with a spike: 4, up to 715,897 uV.",)


def test_uci_is_recognised_but_needs_its_rate(under):
    first = under(TRIAL)[0]
    assert first.facts == {"subject": "co2a0000364", "group": "a", "condition": "S1", "trial": "0"}
    assert {channel.name for channel in first.channels if not channel.position} == {"X", "Y", "nd"}
    assert (len(first.channels), len(first.problems)) == (64, 1)
    assert "Set `sampling_rate`" in first.problems[0]


@pytest.mark.parametrize(
    ("name", "rate", "eeg", "events", "warning"),
    [
        ("bdf/test.bdf", 2048, 66, {"128": 1}, ""),
        ("bids/", 5000, 64, {"show_stimulus": 1, "start_experiment": 1}, ""),
        ("brainvision/test.vhdr", 1000, 26, {"Stimulus/S255": 5}, ""),
        ("brainvision/test_old", 250, 25, {}, ""),
        ("edf/duplicate", 250, 3, {}, "Repeated channel labels"),
        ("edf/test_edf_stim", 128, 19, {"100": 12}, ""),
        ("edf/test_uneven", 100, 2, {}, "Mixed sampling rates"),
        ("edf/test_utf8", 128, 1, {"中文测试八个字": 1}, ""),
        ("eeglab/", 128, 30, {"square": 80, "rt": 74}, ""),
    ],
)
def test_other_projects_sample_files(under, name, rate, eeg, events, warning):
    (recording,) = under(f"formats/{name}")
    assert (recording.sampling_rate, sum(channel.type == "eeg" for channel in recording.channels)) == (rate, eeg)
    assert events.items() <= recording.events.items()
    assert warning in " ".join(recording.warnings)


def test_the_bids_sample_gives_its_facts_and_measured_positions(under):
    (recording,) = under("formats/bids")
    assert {"subject": "01", "subject_age": "29", "device": "Brain Products"}.items() < recording.facts.items()
    assert recording.channels[0].position == pytest.approx((-0.0374, 0.1110, 0.0499), abs=1e-4)
