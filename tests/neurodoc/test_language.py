"""Kernels, cutting, splitting and preprocessing, on recordings small enough to work out by hand."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studyline.errors import InputError
from studyline.sources.eeg.match import matched
from studyline.sources.eeg.montages import positions
from studyline.sources.eeg.preprocessing import preprocess, rejection
from studyline.sources.eeg.recording import Channel, Event, Recording
from studyline.studies.neurodoc import Preprocessing, load_task
from studyline.studies.neurodoc.data import python_kernel
from studyline.studies.neurodoc.data.cutting import Window, cut
from studyline.studies.neurodoc.data.kernel import Kernel, subject_key
from studyline.studies.neurodoc.data.language import Task
from studyline.studies.neurodoc.data.splitting import window_table, with_folds

CLASSES = [{"y": 0, "values": ["a"]}, {"y": 1, "values": ["b", "c"]}]


def recording(seconds=20, rate=10, events=(), **fields):
    eeg = np.zeros((1, round(seconds * rate)), np.float32)
    made = Recording("s1.edf", rate, (Channel("Cz", "eeg", "Cz"),), eeg, events=tuple(Event(*e) for e in events))
    return replace(made, **fields)


def task(epochs, label=None, **fields):
    usual = {"type": "classification", "classes": CLASSES, "label": label or {"route": "event"}}
    return Task(kind="Potential", number=1, name="t", epochs=epochs, **usual | fields)


def starts_and_labels(made):
    return [(round(window.start_s, 6), window.y) for window in made.windows]


def test_windows_by_event_are_dropped_at_ends_gaps_and_bad_spans():
    events = [
        (0.2, 0, "a"),
        (2, 0, "b"),
        (5, 0, "c"),
        (8, 0, "a"),
        (12, 0, "a"),
        (12.5, 1, "BAD_blink"),
        (19.5, 0, "b"),
    ]
    epochs = {"method": "event", "events": list("abc"), "tmin": -0.5, "tmax": 1}
    made = cut(recording(events=events, gaps=(85,)), task(epochs))
    assert starts_and_labels(made) == [(1.5, 1), (4.5, 1)]
    assert made.dropped == {"outside the recording": 2, "across a gap": 1, "marked bad": 1}
    assert made.trials == [0, 1, 1, 0, 0, 1]


def test_a_long_event_is_tiled_within_its_duration():
    epochs = {"method": "long_event", "events": ["a", "b"], "tmin": 1, "tmax": 3, "overlap": 0.5}
    made = cut(recording(events=[(0, 5, "a"), (10, 2.9, "b")]), task(epochs))
    assert starts_and_labels(made) == [(1, 0), (2, 0), (3, 0)]


def test_segments_take_a_fact_in_any_spelling():
    epochs, label = {"method": "segmentation", "length": 8, "overlap": 0}, {"route": "info", "field": "group"}
    assert starts_and_labels(cut(recording(facts={"group": " B"}), task(epochs, label))) == [(0, 1), (8, 1)]
    assert cut(recording(facts={"group": "d"}), task(epochs, label)).dropped == {"without a label": 2}
    numeric = task(epochs, label, type="regression", classes=[])
    assert starts_and_labels(cut(recording(facts={"group": "2,5"}), numeric)) == [(0, 2.5), (8, 2.5)]


@pytest.mark.parametrize(("at", "y"), [("mean", 64.5), ("onset", 50)])
def test_a_misc_channel_is_read_over_the_window_or_at_the_event(at, y):
    ramp = recording(events=[(5, 0, "a")], misc={"force": np.arange(200, dtype=np.float32)})
    epochs, label = (
        {"method": "event", "events": "a", "tmin": 1, "tmax": 2},
        {"route": "misc", "field": "force", "at": at},
    )
    assert starts_and_labels(cut(ramp, task(epochs, label, type="regression", classes=[]))) == [(6, y)]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.floats(0.3, 5), st.floats(0, 0.9), st.integers(2, 6), st.lists(st.integers(1, 599), max_size=3))
def test_no_window_spans_a_gap_or_shares_a_sample_with_another_block(length, overlap, folds, gaps):
    epochs, split = (
        {"method": "segmentation", "length": length, "overlap": overlap},
        {"by": "time_block", "folds": folds},
    )
    whole = recording(60, gaps=tuple(gaps), facts={"group": "a"})
    for window in cut(whole, task(epochs, {"route": "info", "field": "group"}, split=split)).windows:
        first, last = window.start_s + 1e-5, window.start_s + length - 1e-5
        assert window.block * 60 / folds < first < last < (window.block + 1) * 60 / folds
        assert not any(first < gap / 10 < last for gap in gaps)


@pytest.mark.parametrize("by", ["subject", "session", "run"])
def test_a_unit_lies_in_one_fold_whatever_the_files_order(by):
    origins = [{"subject": s, "session": e, "run": r} for s in ("1", "2", "10") for e in "12" for r in "12"]
    tables = [window_table(recording(facts=each), [Window(0, 0, 0), Window(1, 1, 0)]) for each in origins]
    stated, keys = task({}, split={"by": by, "folds": 3}), list(origins[0])[: list(origins[0]).index(by) + 1]
    folded = with_folds(pl.concat(tables), stated)
    assert folded.group_by(keys).agg(pl.col("fold").n_unique())["fold"].max() == 1
    assert folded["fold"].value_counts()["count"].to_list() == [8, 8, 8]
    assert with_folds(pl.concat(tables[::-1]), stated).sort(pl.all()).equals(folded.sort(pl.all()))


def test_subjects_with_one_label_each_are_stratified():
    tables = [window_table(recording(facts={"subject": str(n)}), [Window(0, n % 2, 0)]) for n in range(8)]
    folded = with_folds(pl.concat(tables), task({}, split={"by": "subject", "folds": 2}))
    assert folded.group_by("fold").agg(pl.col("y").sum())["y"].to_list() == [2, 2]


def test_a_kernel_derives_events_latencies_and_facts():
    kernel = Kernel(
        id="k",
        files="s{subject}.edf",
        events=[
            {"name": "hold", "at": "cue", "until": "press"},
            {"name": "patient", "where": {"group": "A"}},
            {"name": "control", "where": {"group": "b"}},
            {"name": "shut", "channel": "eyes", "equals": 1},
        ],
        misc=[{"name": "latency", "at": "cue", "until": "press"}],
    )
    events = [(1, 0, "cue"), (1.5, 0, "press"), (4, 0, "cue"), (6, 0, "cue"), (8, 0, "press")]
    eyes = np.repeat(np.float32([0, 1, 0, 1]), 50)
    made = kernel.apply(recording(events=events, misc={"eyes": eyes}), {"1": {"group": "a"}})
    derived = [(0, 20, "patient"), (1, 0.5, "hold"), (5, 5, "shut"), (6, 2, "hold"), (15, 5, "shut")]
    assert made.events == tuple(sorted(events + derived))
    np.testing.assert_array_equal(made.misc["latency"][[10, 40, 60]], [0.5, np.nan, 2])
    assert made.facts == {"subject": "1", "group": "a"}


def test_a_subject_is_one_in_any_spelling():
    assert {subject_key(each) for each in ("7", "007", "sub-07", "Subject07", " participant_7")} == {"7"}
    assert subject_key("0") == "0"
    assert len({subject_key(each) for each in ("A7", "B7", "70", "7")}) == 4


def test_a_trusted_python_kernel_adds_a_label(corpus, tmp_path):
    source = """
from dataclasses import replace
class Kernel:
    KERNEL_ID = "lights"
    def apply(self, recording):
        return replace(recording, facts=recording.facts | {"decades": str(int(recording.facts["subject_age"]) // 10)})
KERNEL = Kernel()
"""
    (corpus.entry / "kernel.py").write_text(source)
    python_kernel.trust(source.encode())
    corpus.edit("field: subject_age", "field: decades")
    corpus.amend()
    assert corpus.audit().entry.document.tasks[1].level == "super"
    assert set(load_task(corpus.entry, corpus.data, "age", tmp_path / "windows").y) == {2, 3, 4, 6}


@pytest.mark.parametrize(
    "table",
    [
        "WHO;Age;Group\nSubject01;21;A\n;;\nsub-2;34,0;a\n03;47;B\n4;60;b\n",
        "Participants of 2026\n\nwho\tage\tgroup\n1\t21\ta\n2\t34\ta\n3\t47\taverage\n4\t60\tb\n",
    ],
)
def test_a_participants_table_may_be_saved_in_any_usual_way(corpus, tmp_path, table):
    (corpus.data / "people.csv").write_text(table)
    assert load_task(corpus.entry, corpus.data, "age", tmp_path / "windows").y[::10].tolist() == [21, 34, 47, 60]


def test_windows_hold_the_signal_of_their_class_whatever_the_files_rate_and_order(corpus, tmp_path):
    corpus.record(2, names=("O2", "O1", "Pz", "Oz"), rate=200)
    corpus.amend()
    windows = load_task(corpus.entry, corpus.data, "light", tmp_path / "windows")
    assert (windows.layout.channels, windows.signal().shape) == (("O1", "Oz", "O2"), (48, 3, 256))
    spectra = np.abs(np.fft.rfft(windows.signal())).mean(axis=1)
    np.testing.assert_array_equal(spectra[:, 30] > spectra[:, 20], windows.y == 1)
    assert windows.at_rate(200).signal().shape == (48, 3, 400)


def test_a_task_of_a_broken_entry_is_not_loaded(corpus, tmp_path):
    corpus.edit("trials: [6, 6]", "trials: [7, 7]")
    with pytest.raises(InputError, match="4 of 4 differ"):
        load_task(corpus.entry, corpus.data, "light", tmp_path / "windows")


def test_filtering_keeps_the_band_and_never_reaches_across_a_gap():
    time = np.arange(20 * 256) / 256
    wanted = 10 * np.sin(2 * np.pi * 10 * time)
    eeg = wanted + 30 * np.sin(2 * np.pi * 50 * time) + np.where(time < 10, 4000, -4000)
    whole = recording(rate=256, eeg=eeg[None].astype(np.float32), gaps=(2560,))
    error = preprocess(whole, ["Cz"], Preprocessing(notch_hz=50))[0] - wanted[::2]
    assert np.abs(error[256:1024]).max() < 0.5
    assert np.abs(error).max() < 60


@pytest.mark.parametrize("rate", [100, 250, 500, 255.7])
def test_resampling_stretch_by_stretch_keeps_the_clock(rate):
    wave = np.sin(2 * np.pi * 2 * np.arange(3000, dtype=np.float32) / rate)[None]
    whole, parted = (matched(recording(rate=rate, eeg=wave, gaps=gaps), ["Cz"], 128) for gaps in ((), (1, 777, 2001)))
    assert np.median(np.abs(whole - parted)) < 1e-3


def test_a_bad_channel_is_interpolated_from_its_neighbours():
    labels = ["F3", "Fz", "F4", "C3", "Cz", "C4", "P3", "Pz", "P4", "O1"]
    places = {name.casefold(): place for name, place in positions("colin27_1005").items()}
    channels = tuple(Channel(name, "eeg", name, places[name.casefold()], bad=name == "Cz") for name in labels)
    eeg = np.tile(np.sin(np.arange(1280) / 2, dtype=np.float32), (10, 1))
    eeg[4] = 1000 * np.random.default_rng(0).normal(size=1280)
    clean = preprocess(recording(rate=128, channels=channels, eeg=eeg), ["Cz", "Fz"], Preprocessing())
    np.testing.assert_allclose(clean[0], clean[1], atol=0.01)


@pytest.mark.parametrize(("peak", "reason"), [(100, None), (501, "too large"), (0, "flat"), (np.nan, "lost samples")])
def test_a_window_is_rejected_with_its_reason(peak, reason):
    window = np.zeros((2, 128), np.float32)
    window[:, 5] = 10, peak
    assert rejection(window, 1, Preprocessing()) == reason
