import math

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from scipy.spatial.distance import pdist

from studyline import InputError
from studyline.sources.eeg.montages import STANDARD, positions
from studyline.studies.eegx.data.scalp import CENTRE
from studyline.studies.eegx.data.simulation import CAP
from studyline.studies.eegx.method import weights
from studyline.studies.eegx.method.classifier import Classifier
from studyline.studies.eegx.method.model import Autoencoder, sinusoids

NAMES = ["Fp1", "F4", "T7", "Cz", "P4", "O1"]
ORDER = [3, 0, 5, 1, 4, 2]
COUPLINGS = 37 * 38 // 2  # the features that come first: one for each pair of cells


def test_the_location_code_is_the_published_one():
    u, v, rates = 1.5, 7.0, [5 ** (-4 * k / 16) for k in range(4)]
    expected = [wave(place * rate) for rate in rates for place in (u, v) for wave in (math.sin, math.cos)]
    assert sinusoids(torch.tensor([u, v]), 16, 5).tolist() == pytest.approx(expected, abs=1e-6)


def test_the_scalp_is_laid_flat_with_the_nose_up(sites):
    front, left, top, back = sites(["Fpz", "T7", "Cz", "Oz"])[0, :, :2] - CENTRE
    assert (top.norm() < 0.5, front[1] > 3.5, back[1] < -3.5, left[0] < -3.5) == (True,) * 4


def test_similarity_falls_with_distance_on_the_scalp(sites):
    codes = sinusoids(sites(CAP)[0, :, :2], 64, 5)
    distances, unlikeness = pdist([positions(STANDARD)[name] for name in CAP]), pdist(codes, "cosine")
    rings = np.digitize(distances, [0.07, 0.1, 0.13])
    assert np.all(np.diff([unlikeness[rings == ring].mean() for ring in range(4)]) > 0)
    assert unlikeness[rings == 0].max() < unlikeness[rings == 3].min()
    assert unlikeness.min() > 0.05  # in metres, they would all be the same


@torch.no_grad()
def test_channels_may_come_in_any_order_but_their_names_matter(encoder, sites, noise):
    eeg, network = noise(2, 6, 256) * torch.arange(1, 7)[:, None], encoder()
    own, moved = network(eeg, sites(NAMES)), sites([NAMES[row] for row in ORDER])
    assert (own - network(eeg[:, ORDER], moved)).abs().max() < 1e-5
    assert (own - network(eeg, moved)).abs().max() > 1e-2
    by_index = encoder(by_index=True)
    assert torch.equal(by_index(eeg, sites(NAMES)), by_index(eeg, moved))
    assert (by_index(eeg, moved) - by_index(eeg[:, ORDER], moved)).abs().max() > 1e-2


@torch.no_grad()
def test_neither_gain_nor_the_headsets_reference_matters(encoder, sites, noise):
    eeg, network = noise(2, 6, 256), encoder()
    assert torch.allclose(network(eeg, sites(NAMES)), network(30 * (eeg - eeg[:, :1]), sites(NAMES)), atol=1e-4)


@pytest.mark.parametrize("channels", [1, 4, 8, 14, 19, 64])
@pytest.mark.parametrize("samples", [50, 128, 300])
def test_one_checkpoint_takes_any_channels_and_length(encoder, sites, noise, tmp_path, channels, samples):
    weights.save(Autoencoder(saved := encoder(), 1), tmp_path / "file")
    given = noise(2, channels, samples), sites(list(positions(STANDARD))[: 4 * channels : 4])
    embedded = weights.load_encoder(tmp_path / "file")(*given)
    assert embedded.shape == (2, 16)
    assert torch.equal(embedded, saved(*given))
    assert not torch.equal(*embedded)
    assert Classifier(saved, 2, [19]).covariance_features(*given).isfinite().all()


def test_every_sample_of_an_uneven_window_is_in_a_patch(encoder):
    assert encoder().patches(torch.arange(300.0)[None, None]).unique().tolist() == list(range(300))


@torch.no_grad()
def test_masked_samples_do_not_reach_the_prediction(encoder, sites, noise):
    network, eeg = Autoencoder(encoder(), 1).eval(), noise(2, 6, 512)
    order, visible = network.mask(eeg, 0.75)
    hidden = (order.argsort() >= visible).view(2, 6, 4).repeat_interleave(128, dim=2)
    assert hidden.float().mean() == 0.75
    own, other_hidden, other_visible = (
        torch.mul(*network(each, sites(NAMES), order, visible))
        for each in (eeg, eeg + 99 * eeg * hidden, eeg.where(hidden, -eeg))
    )
    assert torch.equal(own, other_hidden)
    assert not torch.allclose(own[hidden], other_visible[hidden], atol=1e-3)


@pytest.fixture
def features(encoder, sites):
    def learnt_from(eeg):
        found = Classifier(encoder(), 2, [len(NAMES)]).covariance_features
        found.learn([(eeg.numpy(), sites(NAMES)[0].numpy())])
        return found

    return learnt_from


def test_covariance_features_ignore_order_and_gain_but_see_coupling(features, sites, noise):
    eeg, of = noise(1, 6, 512), features(noise(20, 6, 512))
    own = of(eeg, sites(NAMES))
    assert torch.allclose(own, of(7 * eeg[:, ORDER], sites([NAMES[row] for row in ORDER])), atol=1e-4)
    eeg[:, 0] = (eeg[:, 0] + eeg[:, 5]) / np.sqrt(2)
    assert (own - of(eeg, sites(NAMES))).abs().max() > 0.2


@pytest.mark.parametrize("rows", [[0, 1, 2, 3, 4, 5], [0, 2, 3, 5], [1, 4, 5]])
def test_the_usual_coupling_is_nothing_whichever_channels_are_given(features, sites, noise, rows):
    eeg = noise(6, 6) @ noise(1, 6, 512)
    of, where = features(eeg), sites([NAMES[row] for row in rows])
    assert of(eeg[:, rows], where)[:, :COUPLINGS].abs().max() < 0.01
    assert of(noise(1, len(rows), 512), where)[:, :COUPLINGS].abs().max() > 0.1


def test_a_pop_hardly_moves_what_is_usual(features, sites, noise):
    eeg = noise(60, 6, 512)
    popped = eeg.clone()
    popped[0, 0] *= 100
    clean, shaken = (features(each)(eeg[1:2], sites(NAMES)) for each in (eeg, popped))
    assert (clean - shaken).abs().max() < 0.2


def test_other_weights_are_refused(tmp_path):
    save_file({"weight": torch.ones(1)}, tmp_path / "other.safetensors")
    (tmp_path / "text").write_text("not weights")
    for name in ("other.safetensors", "text", "absent"):
        with pytest.raises(InputError, match="expected the weights of an EEG-X"):
            weights.load_encoder(tmp_path / name)
