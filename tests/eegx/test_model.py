import shutil

import mne
import numpy as np
import polars as pl
import pytest
from scipy.signal import resample_poly

from studyline import InputError
from studyline.sources.eeg.settings import Preprocessing
from studyline.sources.eeg.simulation import write_edf
from studyline.studies.eegx import EegX
from studyline.studies.eegx.data.cutting import Cutting
from studyline.studies.eegx.data.simulation import simulated
from studyline.studies.eegx.method.classifier import Classifier
from studyline.studies.eegx.method.estimator import Description, TrainedTask
from studyline.studies.neurodoc.data.kernel import Kernel

NAMES = ["Fp1", "F4", "T7", "Cz", "P4", "O1"]
EEG = simulated(NAMES, 21, np.random.default_rng(0))[0]


@pytest.fixture
def model(encoder, sites):
    def make(**cutting):
        embedding = Cutting(preprocessing=Preprocessing(), seconds=4)
        cutting = embedding.model_copy(update={"places": sites(NAMES)[0, :, :2].tolist()} | cutting)
        task = TrainedTask(name="t", classes=["rest", "work"], channel_counts=[6], cutting=cutting)
        return EegX(Description(embedding=embedding, task=task), encoder(), Classifier(encoder(), 2, [6]).eval())

    return make


@pytest.fixture
def edf(tmp_path):
    def write(name, eeg=EEG, names=NAMES, rate=256, events=()):
        write_edf(tmp_path / name, eeg, names, rate, events)
        return tmp_path / name

    return write


def numbers(table):
    return table.select(pl.selectors.starts_with("e", "p_")).to_numpy()


def test_the_same_signal_embeds_alike_in_any_spelling_order_rate_and_format(model, edf, tmp_path):
    own = model().embed(edf("own.edf"))
    assert own.columns[:3] == ["recording", "start_s", "e0"]
    assert own["start_s"].to_list() == [0, 4, 8, 12, 16]
    old_names = [f"EEG {name.replace('T7', 'T3').upper()}-REF" for name in NAMES]
    np.testing.assert_allclose(
        numbers(model().embed(edf("old.edf", EEG[::-1], old_names[::-1]))), numbers(own), atol=1e-5
    )
    pl.DataFrame(dict(zip(NAMES, EEG + 4000, strict=True))).write_csv(tmp_path / "table.csv", separator=";")
    others = [
        model().embed(edf("fast.edf", resample_poly(EEG, 125, 64, axis=1), rate=500)),
        model().embed(tmp_path / "table.csv", sampling_rate=256),
        model().embed(mne.io.RawArray(EEG * 1e-6, mne.create_info(NAMES, 256, "eeg"), verbose="error")),
    ]
    between_windows = np.abs(np.diff(numbers(own), axis=0)).mean()
    assert max(np.abs(numbers(each) - numbers(own)).mean() for each in others) < between_windows / 10


def test_a_folder_is_labelled_whatever_subset_each_file_has(model, edf):
    edf("all.edf")
    predicted = model().predict(edf("few.edf", EEG[:2], NAMES[:2]).parent, step_s=8)
    assert predicted.columns == ["recording", "start_s", "label", "p_rest", "p_work"]
    assert predicted.select("recording", "start_s").rows() == [
        (name, start) for name in ("all.edf", "few.edf") for start in (0, 8, 16)
    ]
    np.testing.assert_allclose(numbers(predicted).sum(axis=1), 1)
    assert ((predicted["label"] == "work") == (predicted["p_work"] > 0.5)).all()


def test_of_a_larger_cap_a_classifier_takes_the_channels_that_it_learnt(model, edf):
    classifier, larger = model(), edf("larger.edf", np.vstack([EEG[::-1, ::-1][:3], EEG]), ["Fp2", "C3", "O2", *NAMES])
    np.testing.assert_allclose(
        numbers(classifier.predict(larger)), numbers(classifier.predict(edf("own.edf"))), atol=1e-5
    )


def test_a_task_of_events_is_predicted_at_them(model, edf):
    cued = model(events=("go",), tmin=1)
    with pytest.warns(UserWarning, match="too near an end"):
        predicted = cued.predict(edf("cued.edf", events=[(2.5, 0, "go"), (9, 0, "other"), (19, 0, "go")]))
    assert predicted["start_s"].to_list() == [3.5]
    with pytest.raises(InputError, match="none of its events leaves room"):
        cued.predict(edf("late.edf", events=[(19, 0, "go")]))
    with pytest.warns(UserWarning, match="none of the events go"):
        assert cued.predict(edf("plain.edf")).height == 5


def test_lost_samples_dead_channels_and_strange_layouts_are_named(model, edf, tmp_path):
    table = pl.DataFrame(dict(zip(NAMES, EEG, strict=True))).with_columns(Cz=0.0)
    table.with_columns(pl.when(pl.int_range(pl.len()) != 1500).then("O1").alias("O1")).write_csv(tmp_path / "holes.csv")
    with (
        pytest.warns(UserWarning, match="Cz went unused"),
        pytest.warns(UserWarning, match="lost samples were left out"),
    ):
        assert model().predict(tmp_path / "holes.csv", sampling_rate=256)["start_s"].to_list() == [0, 8, 12, 16]
    with pytest.warns(UserWarning, match="lie far from all that the classifier learnt"):
        model().predict(edf("right.edf", EEG[:2], ["T8", "TP10"]))


def test_a_channel_that_often_fails_goes_and_otherwise_its_windows_do(model, edf):
    often, once = EEG.copy(), EEG.copy()
    often[1:, 2 * 256 :], once[1, 4 * 256 - 9 : 8 * 256 + 9] = 0, 0
    with pytest.warns(UserWarning, match="F4, T7.* went unused"), pytest.warns(UserWarning, match="fewer than 3"):
        cut, alone = map(
            model(fewest_channels=3).predict, [edf("often.edf", often), edf("one.edf", EEG[:1], NAMES[:1])]
        )
    np.testing.assert_allclose(numbers(cut), numbers(alone), atol=1e-3)
    with pytest.warns(UserWarning, match="a channel is flat"), pytest.warns(UserWarning, match="BAD mark"):
        assert model().embed(edf("once.edf", once, events=[(9, 1, "BAD_x")]))["start_s"].to_list() == [0, 8, 12, 16]


def test_files_like_the_tasks_own_are_read_as_its_kernel_says_on_request(model, edf, tmp_path):
    (own := model()).description.read = {"sampling_rate": 256, "rename": {"P": "P4"}}
    pl.DataFrame(dict(zip(NAMES, EEG, strict=True))).rename({"P4": "P"}).write_csv(file := tmp_path / "table.csv")
    with pytest.raises(InputError, match=r"read with sampling_rate, rename.*as_trained=true"):
        own.predict(file)
    with pytest.warns(UserWarning, match="read with rename"):
        own.predict(file, sampling_rate=256)
    expected = numbers(own.predict(edf("own.edf"), as_trained=False))
    np.testing.assert_allclose(numbers(own.predict(file, as_trained=True)), expected, atol=1e-3)


def test_results_saved_among_the_recordings_are_not_taken_for_one(model, edf, tmp_path):
    own = model()
    embedded, predicted = own.embed(edf("own.edf").parent), own.predict(tmp_path)
    embedded.write_csv(tmp_path / "features.csv")
    embedded.write_parquet(tmp_path / "features.parquet")
    predicted.write_csv(tmp_path / "labels.csv")
    assert own.predict(tmp_path).equals(predicted)


def test_derived_events_are_traced_to_those_in_the_file():
    events = [{"name": "trial", "at": ["1", "2"]}, {"name": "other", "at": "3"}, {"name": "late", "at": "trial"}]
    assert Kernel(id="own", events=events).cues(["late"]) == ("late", "trial", "1", "2")


def test_all_faults_come_at_once_and_may_be_skipped(model, edf, tmp_path):
    edf("short.edf", EEG[:, :512])
    edf("numbered.edf", EEG[:2], ["EEG 1", "EEG 2"])
    shutil.copy(edf("sound.edf"), tmp_path / "cut.edf")
    (tmp_path / "cut.edf").write_bytes((tmp_path / "cut.edf").read_bytes()[:5000])
    with pytest.raises(
        InputError, match=r"(?s)cut.edf: .*numbered.edf: .*montage.*short.edf: .*window of 4 s.*skip_bad"
    ):
        model().embed(tmp_path)
    with pytest.warns(UserWarning, match="left out"):
        assert set(model().embed(tmp_path, skip_bad=True)["recording"]) == {"sound.edf"}
    with pytest.raises(InputError, match="Did you mean 'step_s'"):
        model().embed(tmp_path, steps=1)
    with pytest.raises(InputError, match="not a ndarray"):
        model().embed(EEG)
    with pytest.raises(InputError, match="expected the `model` folder"):
        EegX.load(tmp_path)
