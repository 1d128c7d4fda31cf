"""Calibration, "none of these", the arms, the stored model and the scores of imitations."""

import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from safetensors.numpy import load_file

from studyline.errors import InputError
from studyline.evidence.validation import Validation
from studyline.kept import NOTHING_KEPT
from studyline.learning.language.decoder import Decoder, calls_of
from studyline.settings import Compute
from studyline.sources.texts.reading import load_texts
from studyline.sources.texts.settings import SimulatedTexts
from studyline.studies.editors import Editors
from studyline.studies.editors.data.passages import choose_passages
from studyline.studies.editors.data.splitting import assign_parts
from studyline.studies.editors.data.statements import openings, restate
from studyline.studies.editors.evaluation.imitations import Copies, content_recall
from studyline.studies.editors.evaluation.protocol import load_answers, store_answers
from studyline.studies.editors.evaluation.results import evaluate
from studyline.studies.editors.method import imitation
from studyline.studies.editors.method.attribution import Course, cautions, store_calibration
from studyline.studies.editors.method.calibration import calibrate, decide, folds_of
from studyline.studies.editors.method.diagnosis import store_subspace
from studyline.studies.editors.method.readouts import make_readout
from studyline.studies.editors.method.storing import store_model
from studyline.studies.editors.settings import (
    Abstention,
    Adapter,
    Attribution,
    Deflation,
    Diagnosis,
    Imitation,
    Passages,
    Split,
)

PLAN, ADAPTER, IMITATION = (
    Passages(words=12, training=6, test=2, same_work=2),
    Adapter(rank=2),
    Imitation(words=6, passages=4),
)


def held_out(count, seed):
    """Scores whose true inverse temperature is 2, and distances."""
    rng = np.random.default_rng(seed)
    authors = np.arange(count) // 40 % 4
    scores = (np.eye(4)[authors] + rng.standard_normal((count, 4))) / 2
    return np.column_stack([scores, 1 + 0.1 * rng.standard_normal(count)]), authors, np.arange(count) // 40


def test_probabilities_are_calibrated_for_each_length_and_known_authors_are_seldom_refused():
    levels = calibrate(*held_out(8000, 0), rate=0.1)
    assert [each.sharpness / each.passages for each in levels] == pytest.approx([2] * 4, rel=0.15)
    found, authors, _ = held_out(4000, 1)
    for length in (1, 4):
        probabilities, known = map(
            np.array, zip(*(decide(rows, levels) for rows in found.reshape(-1, length, 5)), strict=True)
        )
        assert probabilities.max(1).mean() == pytest.approx(
            (probabilities.argmax(1) == authors[::length]).mean(), abs=0.03
        )
        assert 1 - known.mean() == pytest.approx(0.1, abs=0.03)
    sure = np.array([[3, 0, 0, 0, 1.0]])
    assert [decide(each, levels)[1] for each in (sure, sure * [1, 1, 1, 1, 2], sure * [0, 1, 1, 1, 1])] == [
        True,
        False,
        False,
    ]
    assert decide(sure * [0, 1, 1, 1, 50], calibrate(*held_out(400, 0), rate=0))[1]


def test_a_few_passages_that_are_all_right_give_no_certainty():
    (level,) = calibrate(np.array([[1, 0, 1.0], [0, 1, 1]] * 3), np.array([0, 1] * 3), np.arange(6), 0.1)
    assert decide(np.array([[1, 0, 1.0]]), [level])[0][0] == pytest.approx(7 / 8, abs=1e-3)


def passages_of(works, **split):
    texts = load_texts(SimulatedTexts(simulated=2, works=works, words=100), False)
    return choose_passages(assign_parts(texts, Split(**split), False), PLAN)


@pytest.mark.parametrize(
    ("works", "can_refit", "expected"),
    [
        (4, False, "validation works"),
        (3, True, "training works in turn"),
        (3, False, "own passages"),
        (2, True, "own passages"),
    ],
)
def test_calibration_holds_out_whole_works_where_it_can(works, can_refit, expected):
    rows = passages_of(works).filter(~pl.col("part").is_in(["test", "same_work" * can_refit]))
    name, folds = folds_of(rows, can_refit)
    assert name.endswith(expected)
    for seen, unseen in folds:
        assert set(rows.filter(seen)["part"]) == {"training"}
        assert not (seen & unseen).any()
        assert set(rows.filter(seen)["work"]).isdisjoint(rows.filter(unseen)["work"]) == (expected != "own passages")


def train(folder, pretrained, readout="pooled"):
    passages, compute = passages_of(3), Compute()
    for name in ("subspace", "warm", "arm", "imitators", "model"):
        (folder / name).mkdir()
    subspace, briefs = folder / "subspace", openings(passages, IMITATION)
    briefs = briefs.with_columns(restate(briefs["text"].to_list(), None, 1))
    store_subspace(
        subspace, Decoder.load(pretrained), briefs["statements"], ADAPTER, Diagnosis(), 0, compute, NOTHING_KEPT
    )
    course = Course(pretrained, passages, ADAPTER, Attribution(readout=readout, crop_tokens=8), 0, compute)
    course.store_warm_up(folder / "warm", NOTHING_KEPT)
    course.store_arm(folder / "arm", "editors", folder / "warm", subspace, Deflation(), NOTHING_KEPT)
    writing = imitation.Course(pretrained, briefs, subspace, ADAPTER, Deflation(), IMITATION, 0, compute)
    writing.store_arms(folder / "imitators", [], NOTHING_KEPT)
    store_model(
        folder / "model", folder / "arm", folder / "imitators/editors", passages, pretrained, PLAN, IMITATION, True
    )
    store_calibration(folder / "model", folder / "arm", Abstention())
    return course


@pytest.mark.parametrize(
    ("kind", "readout", "precision"),
    [
        ("gpt2", "name", "float32"),
        ("llama", "pooled", "bfloat16"),
        pytest.param("distilgpt2", "pooled", "float32", marks=pytest.mark.slow),
        pytest.param("smollm2", "name", "float32", marks=pytest.mark.slow),
    ],
)
def test_a_trained_model_attributes_and_imitates(named_model, tmp_path, kind, readout, precision):
    course = train(tmp_path, named_model(kind).model_copy(update={"precision": precision}), readout)
    model, texts = Editors.load(tmp_path / "model"), course.passages["text"].to_list()
    found = model.attribute([texts[0], " ".join(texts[:3])])
    assert found.columns == ["author", "likeliest", "probability", "passages", "p_Amber", "p_Cobalt"]
    assert (found["p_Amber"] + found["p_Cobalt"]).to_list() == pytest.approx([1, 1])
    assert found["passages"].to_list() == [1, 3]
    assert model.attribute([texts[0]])["p_Amber"][0] == pytest.approx(found["p_Amber"][0], abs=1e-5)
    assert (model.attribute(["0 " * 12])["author"][0] == "none of these") == (readout == "pooled")
    first, again, other = (model.imitate("A rope on a deck", "amber", seed=seed) for seed in (0, 0, 1))
    assert first == again != other
    (caution,) = cautions(tmp_path / "arm")
    assert ("never" in caution, Validation.load(tmp_path / "model")) == (readout == "name", None)


def test_the_arms_differ_only_in_their_basis_and_the_test_passages_have_no_say(small_model, tmp_path):
    course = train(tmp_path, small_model())
    blind = replace(course, passages=course.passages.filter(pl.col("part") != "test"))
    arms, given = ["editors", "undeflated", "random", "frozen"], (tmp_path / "warm", tmp_path / "subspace")
    blind.store_controls(tmp_path, arms, *given, Deflation(), NOTHING_KEPT)
    for name in ("adapter_model.safetensors", "classifier.safetensors"):
        assert (tmp_path / "editors" / name).read_bytes() == (tmp_path / "arm" / name).read_bytes()
        assert len({(tmp_path / arm / name).read_bytes() for arm in arms}) == 4
    frozen = load_file(tmp_path / "frozen/adapter_model.safetensors")
    assert not any(each.any() for name, each in frozen.items() if "lora_B" in name)


def test_a_questioned_text_gets_one_answer_as_in_predict_and_every_test_passage_its_own(small_model, tmp_path):
    course = train(tmp_path, small_model())
    texts = load_texts(SimulatedTexts(simulated=2, works=3, words=100), False)
    unsigned = texts[[0, -1]].with_columns(author=pl.lit(None, pl.String), name=pl.Series(["first", "second"]))
    passages = choose_passages(assign_parts(pl.concat([texts, unsigned]), Split(), False), PLAN)
    store_answers(
        tmp_path, passages, {"editors": tmp_path / "arm"}, course.pretrained, Abstention(), Compute(), NOTHING_KEPT
    )
    answers = load_answers(tmp_path)
    for arm in ("editors", "svm"):
        assert answers.filter(arm=arm, part="questioned")["name"].to_list() == ["first", "second"]
        assert len(answers.filter(arm=arm, part="test")) == len(passages.filter(part="test"))
    predicted = Editors.load(tmp_path / "model").attribute(unsigned["text"].to_list())
    asked = answers.filter(arm="editors", part="questioned")
    assert asked["passages"].to_list() == predicted["passages"].to_list()
    assert asked["confidence"].to_list() == pytest.approx(predicted["probability"].to_list())


def test_reading_gives_the_stock_models_neurons(small_model):
    stock, ours = (Decoder.load(small_model("gpt2")) for _ in range(2))
    tokens = stock.tokens.encode("There was a rope on the deck")
    features, _ = make_readout(ours, ["a", "b"], Attribution(blocks=len(ours.blocks))).read(tokens)
    with calls_of(block.mlp.c_proj for block in stock.blocks) as calls:
        stock.states(torch.tensor([(stock.tokens.opening or [stock.tokens.end]) + tokens]))
    squares = torch.cat([given[0][0, 1:].relu().square().mean(0) for given, _ in calls])
    torch.testing.assert_close(features**4, squares, atol=1e-6, rtol=1e-4)


def test_a_users_mistakes_with_a_model(small_model, tmp_path):
    base = shutil.copytree(small_model().path, tmp_path / "lm")
    train(tmp_path, small_model().model_copy(update={"path": base}))
    model = Editors.load(tmp_path / "model", base.rename(tmp_path / "moved"))
    with pytest.warns(UserWarning, match="under half of the training passages' 12 words"):
        model.attribute(["Too short."])
    mistakes = {
        "Text 2: there are no words": lambda: model.attribute(["a b c d e f", " "]),
        "Did you mean 'Cobalt'": lambda: model.imitate("A rope", "Cobolt"),
        "no content words": lambda: model.imitate("and so on", "Cobalt"),
        "lm: .*language model is no longer there": lambda: Editors.load(tmp_path / "model"),
        "trained on other weights": lambda: Editors.load(tmp_path / "model", small_model("gpt2").path),
        "expected the model of an `editors` pipeline": lambda: Editors.load(tmp_path),
    }
    for cause, mistake in mistakes.items():
        with pytest.raises(InputError, match=cause):
            mistake()


def test_passages_that_the_model_cannot_take_are_refused(small_model, tmp_path):
    course = Course(small_model(max_position_embeddings=8), passages_of(3), ADAPTER, Attribution(), 0, Compute())
    with pytest.raises(InputError, match=r"passages\.words: 100% of the passages are longer than the 8 tokens"):
        course.store_warm_up(tmp_path, NOTHING_KEPT)


def test_copying_and_content_by_hand():
    copies = Copies(["The cat sat on the mat.", "A dog ran far away"])
    assert [copies.longest(text) for text in ("so the CAT, sat on a dog ran", "mat a", "nothing", "")] == [4, 1, 0, 0]
    assert copies.novel_share("the cat sat on the rug") == pytest.approx(1 / 3)
    assert content_recall("There is rope, deck, Anna.", "anna coiled the ropes on deck") == pytest.approx(2 / 3)


def test_claims_follow_from_paired_answers():
    shares = {"editors": (8, 9), "undeflated": (5, 10), "svm": (9, 10)}
    rows = [
        {"arm": arm, "part": part, "group": f"{part}{work}", "right": passage < right - work % 2, "confidence": 0.99}
        | {"is_known": part != "outsider" or passage < 3}
        for arm, counts in shares.items()
        for part, right in zip(("test", "same_work", "outsider"), (*counts, 0), strict=True)
        for work in range(8)
        for passage in range(10)
    ]
    results = evaluate(pl.DataFrame(rows), None, "simulated", "work", 200, 0)
    names = ("editors.accuracy", "undeflated.gap", "calibration_error", "none_of_these.outsiders")
    assert [results.values[name] for name in names] == pytest.approx([0.75, 0.5, 0.24, 0.7])
    assert [claim.value for claim in results.claims[:4]] == pytest.approx([0.3, -0.1, 0.3, -0.1])
    assert [results.claims[place].verdict for place in (0, 1, 4, 5)] == [
        "supported",
        "not supported",
        "not supported",
        "supported",
    ]
