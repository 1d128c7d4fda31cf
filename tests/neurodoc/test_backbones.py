import sys

import numpy as np
import polars as pl
import pytest
import torch
from safetensors.torch import save_file
from sklearn import metrics
from sklearn.cross_decomposition import CCA
from torch.nn import functional

from studyline.errors import InputError
from studyline.progress import silent
from studyline.settings import Compute, parse
from studyline.studies.neurodoc import load_task
from studyline.studies.neurodoc.evaluation.backbones.networks import SpatioTemporal
from studyline.studies.neurodoc.evaluation.backbones.registry import build
from studyline.studies.neurodoc.evaluation.metrics import METRICS
from studyline.studies.neurodoc.evaluation.predictions import read_predictions, read_unsuitable
from studyline.studies.neurodoc.evaluation.protocol import Protocol
from studyline.studies.neurodoc.settings import Backbone, NeurodocSettings, TrainingSettings

NETWORK = """
import torch
def build(layout, width=4):
    return torch.nn.Sequential(torch.nn.Conv1d(len(layout.channels), width, 3), torch.nn.AdaptiveMaxPool1d(1))
"""
SPY = """
import numpy as np
class Spy:
    def fit(self, windows):
        self.seen = set(windows.table["subject"])
    def transform(self, windows):
        assert "y" not in windows.table.columns
        known = windows.table["subject"].is_in(self.seen).to_numpy()
        print("test" if not known.any() else "training" if known.all() else "mixed", len(self.seen))
        return windows.signal().std(axis=2)
def build(layout):
    return Spy()
"""


@pytest.fixture(scope="module")
def stored(sound_corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("windows")
    return folder, {task: load_task(sound_corpus.entry, sound_corpus.data, task, folder) for task in ("light", "age")}


@pytest.fixture
def score(stored, tmp_path):
    def run(**backbone):
        training = TrainingSettings(epochs=1, least_steps=0)
        Protocol("mine", Backbone(**backbone, training=training), 0, Compute(workers=1)).run(
            stored[0], tmp_path, silent
        )
        return {task: read_predictions(tmp_path, task) for task in stored[1]}

    return run


@pytest.fixture
def code(tmp_path):
    return lambda source: ((file := tmp_path / "mine.py").write_text(source), file)[1]


@pytest.mark.parametrize("kind", ["band_power", "tangent_space", "eegnet", "transformer"])
def test_each_backbone_predicts_every_window_of_both_types_repeatably(score, kind):
    first, second = score(kind=kind), score(kind=kind)
    assert (first["light"]["stated"].shape, first["age"]["stated"].shape) == ((48, 2), (40, 1))
    np.testing.assert_allclose(first["light"]["stated"].sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_array_equal(first["age"]["stated"], second["age"]["stated"])


@pytest.mark.parametrize(
    "backbone",
    [
        {"kind": "cca"},
        {"kind": "band_power", "options": {"bin_hz": 1}},
        {"kind": "tangent_space", "options": {"rows": "filter_bank", "recentre": True}},
        {"kind": "tangent_space", "options": {"rows": "evoked"}},
    ],
)
def test_predictions_line_up_with_their_windows(score, stored, backbone):
    assert (score(**backbone)["light"]["stated"].argmax(axis=1) == stored[1]["light"].y).mean() > 0.9


def test_a_task_that_does_not_suit_a_backbone_is_left_out_with_the_reason(score, tmp_path):
    assert score(kind="cca")["age"] == {}
    assert "`hz`" in read_unsuitable(tmp_path)["age"]


def test_nothing_is_fitted_on_a_held_out_subject_or_shown_its_labels(score, code, capsys):
    score(code=code(SPY))
    said = capsys.readouterr().out.splitlines()
    assert said[:8] == ["training 3", "test 3"] * 4


def test_canonical_correlations_match_scikit_learn(stored):
    windows = stored[1]["light"]
    phases = 2 * np.pi * np.outer(np.arange(256) / 128, [10, 20])
    pair = CCA(1, max_iter=5000, tol=1e-10).fit_transform(
        windows.signal()[0].T, np.hstack([np.sin(phases), np.cos(phases)])
    )
    own = build(Backbone(kind="cca"), windows.layout).transform(windows)[0, 0]
    assert own == pytest.approx(np.corrcoef(*(np.ravel(each) for each in pair))[0, 1], abs=1e-4)


def test_filtering_in_space_first_and_by_fft_equals_eegnet_s_two_convolutions():
    torch.manual_seed(0)
    layer, eeg = SpatioTemporal(channels=5, filters=3, depth=2, length=9), torch.randn(4, 5, 50)
    in_time = functional.conv2d(eeg[:, None], layer.temporal.weight[:, :, None], padding=(0, 4))
    in_space = functional.conv2d(in_time, layer.spatial.weight[:, None].renorm(2, 0, 1), groups=3)
    torch.testing.assert_close(layer(eeg), in_space[:, :, 0], atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("frozen", [True, False])
def test_a_user_s_checkpoint_runs_at_its_own_rate(score, code, stored, tmp_path, frozen):
    weights = {"0.weight": torch.ones(2, 3, 3), "0.bias": torch.zeros(2), "decoder.bias": torch.zeros(1)}
    save_file(weights, tmp_path / "w.safetensors")
    backbone = {"code": code(NETWORK), "weights": tmp_path / "w.safetensors", "options": {"width": 2}}
    assert build(Backbone(**backbone), stored[1]["light"].layout)[0].weight.eq(1).all()
    predicted = score(**backbone, frozen=frozen, sampling_rate=200)["light"]
    assert (predicted["stated"].shape, "shuffled" in predicted) == ((48, 2), frozen)


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ({"0.weight": torch.ones(4, 3, 3)}, "lacks 0.bias"),
        ({"0.bias": torch.ones(9)}, "does not fit"),
        (Compute(), "could run code"),
    ],
)
def test_weights_that_do_not_fit_or_hold_objects_are_refused(score, code, tmp_path, weights, cause):
    torch.save(weights, tmp_path / "w.pth")
    with pytest.raises(InputError, match=f"backbones.mine: weights: .*{cause}"):
        score(code=code(NETWORK), weights=tmp_path / "w.pth")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def build(layout):\n    return layout.chanels", "line 2 failed, with AttributeError"),
        ("import torch\ndef build(layout):\n    return torch.nn.Linear(7, 2)", "failed, with RuntimeError: mat1"),
    ],
)
def test_a_fault_in_a_user_s_backbone_is_a_message(score, code, source, cause):
    with pytest.raises(InputError, match=cause):
        score(code=code(source))


def test_an_installed_package_registers_a_backbone(score, code, tmp_path, monkeypatch):
    fields = {"study": "neurodoc", "datasets": {"a": {"path": ".", "entry": "."}}, "backbones": ["lab_net"]}
    with pytest.raises(InputError, match="no backbone of the kind 'lab_net'"):
        parse(NeurodocSettings, fields, "p.yaml")
    code(NETWORK)
    (tmp_path / "lab-1.dist-info").mkdir()
    (tmp_path / "lab-1.dist-info/METADATA").write_text("Name: lab\nVersion: 1\n")
    (tmp_path / "lab-1.dist-info/entry_points.txt").write_text("[studyline.backbones]\nlab_net = mine:build\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert parse(NeurodocSettings, fields, "p.yaml").backbones["lab_net"].kind == "lab_net"
    assert score(kind="lab_net", frozen=True)["light"]["stated"].shape == (48, 2)
    del sys.modules["mine"]


def test_weighted_metrics_match_scikit_learn():
    random = np.random.default_rng(0)
    y, weights = random.integers(0, 3, 200).astype(float), random.integers(0, 4, 200).astype(float)
    shares = random.integers(1, 4, (200, 3)) + 2 * np.eye(3)[y.astype(int)]  # with ties
    shares, value = shares / shares.sum(axis=1, keepdims=True), y + random.normal(size=200)
    guess, weighted = shares.argmax(axis=1), {"sample_weight": weights}
    expected = {
        "balanced_accuracy": metrics.balanced_accuracy_score(y, guess, **weighted),
        "accuracy": metrics.accuracy_score(y, guess, **weighted),
        "auroc": metrics.roc_auc_score(y, shares, multi_class="ovr", **weighted),
        "kappa": metrics.cohen_kappa_score(y, guess, **weighted),
        "r2": metrics.r2_score(y, value, **weighted),
        "mae": metrics.mean_absolute_error(y, value, **weighted),
        "rmse": metrics.root_mean_squared_error(y, value, **weighted),
    }
    predicted = {"classification": shares, "regression": value[:, None]}
    own = {name: each.of(y, predicted[kind])(weights) for kind in METRICS for name, each in METRICS[kind].items()}
    assert own == pytest.approx(expected)


def test_a_subset_of_windows_keeps_each_with_its_signal(stored):
    windows = stored[1]["light"]
    chosen = windows.where(pl.col("subject") == "3")
    np.testing.assert_array_equal(np.concatenate(list(chosen.batches(5))), windows.signal()[24:36])
