from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import torch
from scipy.special import softmax

from studyline import InputError
from studyline.settings import Compute, parse
from studyline.studies import neurodoc
from studyline.studies.eegx.data import quality
from studyline.studies.eegx.data.holdouts import plan
from studyline.studies.eegx.data.labelled import Condition, Labelled
from studyline.studies.eegx.data.sampling import Pool, evaluation_blinks
from studyline.studies.eegx.method import weights
from studyline.studies.eegx.method.classifier import outputs
from studyline.studies.eegx.method.combination import trust
from studyline.studies.eegx.method.dictionary import Dictionary
from studyline.studies.eegx.method.model import Autoencoder
from studyline.studies.eegx.method.pretraining import Pretrainer, Reconstruction
from studyline.studies.eegx.settings import DictionarySettings, EegxSettings, EncoderSettings, PretrainingSettings
from studyline.studies.eegx.tools.backbone import build
from studyline.studies.neurodoc.data.simulation import write_imagery
from studyline.studies.neurodoc.evaluation.backbones import registry
from studyline.studies.neurodoc.settings import SHIPPED, Backbone

CORPUS = {"study": "eegx", "corpora": {"mine": {"path": "."}}}
DATASET = {"simulated": "imagery", "entry": "shipped:simulated_imagery"}


def as_people(recordings, corpus, *people):
    renamed = [
        replace(each, corpus=corpus, description=each.description.model_copy(update={"person": person}))
        for each, person in zip(recordings, people, strict=True)
    ]
    return {each.key: each for each in renamed}


def test_no_recording_of_a_test_subject_is_pretrained_on_even_in_another_corpus(corpus):
    recordings = as_people(corpus[:3], "task", "a", "b", "a") | as_people(corpus[1::2], "archive", "x", "x")
    table = pl.DataFrame({"recording": ["patient0.edf", "patient1.edf"], "subject": ["a", "b"], "fold": [0, 1]})
    holdouts = plan(recordings, [("task", table)], unseen=[])
    assert holdouts.allowed(holdouts.encoder_of(0)) == [
        "task/patient1.edf",
        "archive/patient1.edf",
        "archive/wearer1.csv",
    ]
    assert holdouts.allowed(holdouts.encoder_of(1)) == ["task/patient0.edf", "task/wearer0.csv"]
    assert plan(recordings | as_people(corpus[3:], "task", "c"), [("task", table)], unseen=["task"]).pool == []

    layout = SimpleNamespace(positions=[(0, 0, 0.1)])
    task = SimpleNamespace(
        dataset="task", definition=SimpleNamespace(name="t"), windows=SimpleNamespace(table=table, layout=layout)
    )

    def broken(split, window_s=4):
        suites = quality.suites(split, recordings, [task], window_s)
        return [rule.column for suite in suites for rule, _ in suite.faults()]

    assert broken(holdouts) == []
    assert broken(holdouts.model_copy(update={"encoders": [1, 0]})) == ["leaked"]
    assert broken(holdouts.model_copy(update={"withheld": [holdouts.pool] * 2})) == ["windows_of_a_fold"]
    assert broken(holdouts, window_s=61) == ["windows"]


def test_without_a_task_some_people_are_still_withheld(corpus):
    holdouts = plan({each.key: each for each in corpus}, [], unseen=[])
    assert (len(holdouts.pool), holdouts.withheld) == (4, [["corpus/patient1.edf"]])


def pretrained(recordings, ablation="", steps=3):
    settings = PretrainingSettings(window_s=2, most_steps=steps, batch_size=16, learning_rate=0.005, added_blinks=0.5)
    small = DictionarySettings(sampled_groups=1, sampled_channels=1)
    pretrainer = Pretrainer(EncoderSettings(width=32, layers=1), small, settings, 0, Compute(), ablation)
    network, course = pretrainer.train(recordings, 128)
    assert course.steps <= steps
    return network


def test_pretraining_repeats_and_each_ablation_changes_it(corpus):
    found = [
        pretrained(corpus, each).encoder.spectrum.weight
        for each in ("", "", "raw_targets", "waveform_loss", "channel_index")
    ]
    assert [torch.equal(found[0], each) for each in found[1:]] == [True, False, False, False]


@pytest.mark.parametrize(("ablation", "follows_clean"), [("", True), ("raw_targets", False)])
def test_the_target_is_the_cleaned_signal(corpus, encoder, ablation, follows_clean):
    module = Reconstruction(
        Autoencoder(encoder(), 1), Dictionary(DictionarySettings(), 0), PretrainingSettings(), 1, ablation
    )
    batch, losses = Pool(corpus, 256, 19).draw(2, np.random.default_rng(0)), []
    for each in (batch, batch._replace(clean=batch.clean * 2)):
        torch.manual_seed(0)
        losses.append(module.training_step(each).item())
    assert (losses[0] != losses[1]) == follows_clean


@pytest.mark.slow
def test_under_added_blinks_clean_targets_recover_the_truth_better_than_raw_ones(corpus):
    batch, errors = Pool(corpus[1:2], 256, 19).draw(32, np.random.default_rng(0), evaluation_blinks(corpus), 1), []
    for ablation in ("", "raw_targets"):
        network = pretrained(corpus[:1], ablation, steps=150)
        eeg, truth = map(network.encoder.referenced, batch[:2])
        torch.manual_seed(0)
        errors.append((torch.mul(*network(eeg, batch.sites, *network.mask(eeg, 0.5))) - truth).square().mean().item())
    assert errors[0] < 0.95 * errors[1]


@pytest.fixture(scope="module")
def eyes(tmp_path_factory):
    write_imagery(data := tmp_path_factory.mktemp("imagery"))
    return Labelled(neurodoc.load_task(SHIPPED / "simulated_imagery", data, "eyes", tmp_path_factory.mktemp("windows")))


def test_shuffled_labels_give_chance(eyes, encoder):
    features, held = (
        outputs(encoder(width=64, phase=False), eyes.batches(), "cpu"),
        eyes.windows.table["fold"].to_numpy() == 0,
    )

    def accuracy(y):
        seen = replace(eyes.windows, table=eyes.windows.table.with_columns(y=y)).where(~held)
        return (
            neurodoc.probe(seen, features[~held], features[held], standardise=True).argmax(axis=1) == eyes.y[held]
        ).mean()

    shuffled = [accuracy(np.random.default_rng(seed).permutation(eyes.y)) for seed in range(30)]
    assert np.mean(shuffled) == pytest.approx(0.5, abs=0.05)
    assert accuracy(eyes.y) > 0.65


def test_conditions_cut_and_disturb_copies_of_the_windows(eyes):
    (whole, _), (cut, sites), (noisy, _) = (
        next(eyes.batches(each)) for each in (Condition("recorded"), Condition("channels", 3), Condition("noise", 2))
    )
    rows = np.abs(sites[:, :, None, :2] - eyes.sites[:, :2]).sum(axis=-1).argmin(axis=-1)
    assert np.array_equal(cut, np.take_along_axis(whole, rows[..., None], axis=1))
    assert (sites[..., 2] == [0, 1, 2]).all()
    assert np.median((noisy - whole).std(axis=2) / whole.std(axis=2)) == pytest.approx(2, rel=0.05)


def test_trust_undoes_overconfidence_and_ignores_noise():
    random = np.random.default_rng(0)
    truth = random.normal(size=(4000, 2))
    y = (random.random(4000) < softmax(truth, axis=1)[:, 1]).astype(int)
    assert trust(np.stack([4 * truth, random.normal(size=truth.shape)], axis=2), y) == pytest.approx(
        [0.25, 0], abs=0.04
    )


def test_neurodoc_finds_the_encoder_in_its_registry(eyes, encoder, tmp_path):
    weights.save(Autoencoder(saved := encoder(), 1), file := tmp_path / "encoder.safetensors")
    network, eeg = (
        registry.build(Backbone(kind="eegx", weights=file), eyes.windows.layout),
        torch.tensor(eyes.signal([0, 1])),
    )
    assert torch.equal(network(eeg), saved(eeg, torch.tensor(eyes.sites)[None]))
    with pytest.raises(InputError, match="pretrained at 128 Hz"):
        build(eyes.windows.at_rate(200).layout, file)
    with pytest.raises(InputError, match="weights: expected"):
        build(eyes.windows.layout)


def test_the_papers_size_takes_the_same_path_and_yields_to_a_key(corpus):
    written = CORPUS | {"preset": "paper", "pretraining": {"most_steps": 1, "batch_size": 1, "most_channels": 3}}
    settings = parse(EegxSettings, written, "file")
    pretrainer = Pretrainer(settings.encoder, settings.dictionary, settings.pretraining, 0, Compute())
    network, _ = pretrainer.train(corpus, 128)
    assert (len(network.encoder.layers) - 1, len(network.decoder) - 1, settings.dictionary.sampled_groups) == (8, 4, 0)


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"corpora": {}}, "nothing to pretrain on"),
        ({"corpora": {}, "datasets": {"own": DATASET}, "unseen": "own"}, "nothing to pretrain on"),
        ({"datasets": {"mine": DATASET}}, "A data set has that name"),
        ({"datasets": {"own": DATASET}, "predicts": "owm.eyes"}, "Did you mean 'own'"),
        ({"datasets": {"own": DATASET | {"preprocessing": {"sampling_rate": 256}}}}, "One encoder has one rate"),
        ({"ablations": ["raw_target"]}, "Did you mean 'raw_targets'"),
        ({"backbones": []}, "backbones"),
        ({"preprocessing": {"reference": "average"}, "encoder": {"reference": "recorded"}}, "Expected `average`"),
        ({"encoder": {"width": 30}}, "multiple of 4"),
        ({"preset": "paper", "encoder": 3}, "encoder: Expected keys"),
        ({"pretraining": {"window_s": 1}}, "twice encoder.patch_s"),
        ({"backbones": {"probe": {"kind": "cca"}}}, "own methods has that name"),
    ],
)
def test_settings_that_cannot_work_are_refused(written, message):
    with pytest.raises(InputError, match=message):
        parse(EegxSettings, CORPUS | written, "file")
