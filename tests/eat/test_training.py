"""Training, the export, and the scores and claims."""

from dataclasses import replace
from itertools import islice

import polars as pl
import pytest
import torch

from studyline.errors import InputError
from studyline.kept import NOTHING_KEPT
from studyline.learning.language.decoder import Decoder, matrix
from studyline.settings import Compute
from studyline.studies.eat import CompactModel
from studyline.studies.eat.data.items import text_items
from studyline.studies.eat.evaluation.protocol import CONDITIONS, Protocol
from studyline.studies.eat.evaluation.results import evaluate
from studyline.studies.eat.method.cache import PackedCache
from studyline.studies.eat.method.compact import WEIGHTS, export
from studyline.studies.eat.method.quantisation import round_weights
from studyline.studies.eat.method.training import ARMS, Course, updated_model
from studyline.studies.eat.settings import Eviction, Quantisation, Training, Windows

WINDOWS, EVICTION = Windows(prefix=16, continuation=6), Eviction(window=2)
EXAMPLES = torch.randint(1, 600, (2, 23), generator=torch.Generator().manual_seed(0)).tolist()
PROTOCOL = Protocol(text_items(pl.DataFrame({"unit": [0, 1], "tokens": EXAMPLES}), WINDOWS), EVICTION, NOTHING_KEPT)
COURSE = Course(Compute(), EXAMPLES, WINDOWS, Quantisation(group=16), EVICTION, Training(tokens=1, rank=2), 0)


def test_the_export_has_the_same_parameters_and_logits_and_needs_only_its_folder(any_decoder, tmp_path):
    export(tmp_path, any_decoder, 16, EVICTION, 6)
    loaded, tokens = CompactModel.load(tmp_path), torch.tensor(EXAMPLES)
    shapes = [{name: each.shape for name, each in own.named_parameters()} for own in (loaded.decoder, any_decoder)]
    assert shapes[0] == shapes[1]
    assert loaded.decoder.network(tokens).logits.equal(round_weights(any_decoder, 16).network(tokens).logits)
    rounded = sum(each.weight.numel() for each in any_decoder.projections().values())
    assert (tmp_path / WEIGHTS).stat().st_size < 4 * any_decoder.network.num_parameters() - 3 * rounded
    completion = loaded.generate("There was a rope on the deck, and perhaps it had been sold to", 8)
    assert 0 < completion.cache_bytes < completion.plain_cache_bytes / 2


def test_what_the_export_writes_is_what_the_masked_pass_predicts(small_model, tmp_path):
    export(tmp_path, Decoder.load(small_model()), 16, EVICTION, 6)
    model, prompt = CompactModel.load(tmp_path), EXAMPLES[0][:17]
    written = list(islice(model.decode(prompt, PackedCache(EVICTION, 6)), 6))
    items = text_items(pl.DataFrame({"unit": [0], "tokens": [prompt + written]}), WINDOWS)
    assert replace(PROTOCOL, items=items).score("eat", model.decoder, True, True)["right"].to_list() == [True]
    with pytest.raises(InputError, match="The prompt with its completion: that makes"):
        model.generate("rope", 300)
    with pytest.raises(InputError, match="no chat template"):
        model.generate("rope", chat=True)
    with pytest.raises(InputError, match="expected the export of an `eat` pipeline"):
        CompactModel.load(small_model().path)


@pytest.mark.parametrize("arm", ARMS)
def test_each_arm_trains_on_the_loss_of_its_own_condition_and_leaves_the_model_alone(small_model, tmp_path, arm):
    decoder, (quantised, evicted) = Decoder.load(small_model("gpt2")), ARMS[arm]
    before = {name: each.clone() for name, each in decoder.state_dict().items()}
    (first_loss,) = COURSE.store(tmp_path, decoder, arm, NOTHING_KEPT)
    torch.testing.assert_close(decoder.state_dict(), before, atol=0, rtol=0)
    scores = PROTOCOL.score(arm, round_weights(decoder, 16) if quantised else decoder, quantised, evicted)
    assert first_loss == pytest.approx(scores["loss"].mean(), abs=1e-3)


@pytest.mark.parametrize(("rank", "precision"), [(2, "float32"), (0, "float32"), (2, "bfloat16")])
def test_an_update_is_merged_into_every_projection(small_model, tmp_path, rank, precision):
    pretrained = small_model().model_copy(update={"precision": precision})
    course = replace(COURSE, training=Training(tokens=1, rank=rank, learning_rate=0.05))
    course.store(tmp_path, decoder := Decoder.load(pretrained), "eat", NOTHING_KEPT)
    updated = updated_model(pretrained, tmp_path, "eat", Compute())
    for name, projection in updated.projections().items():
        change = (matrix(projection) - matrix(decoder.projections()[name])).float()
        assert change.any()
        assert precision != "float32" or (torch.linalg.matrix_rank(change, atol=1e-5) == 2) == bool(rank)
    export(tmp_path, updated, 16, EVICTION, 6)
    assert CompactModel.load(tmp_path).generate("There was a rope", 3).cache_bytes


def test_the_teacher_is_the_uncompressed_model(small_model, tmp_path):
    course, decoder = replace(COURSE, training=Training(tokens=1, objective="teacher")), Decoder.load(small_model())
    first = {arm: course.store(tmp_path, decoder, arm, NOTHING_KEPT)[0] for arm in ARMS}
    assert abs(first["tuned"]) < 1e-5 < first["qat"] < first["eat"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["distilgpt2", "smollm2"])
def test_real_weights_train_and_export(named_model, tmp_path, kind):
    (first_loss,) = COURSE.store(tmp_path, decoder := Decoder.load(named_model(kind)), "eat", NOTHING_KEPT)
    before = PROTOCOL.score("both", round_weights(decoder, 16), True, True)["loss"].mean()
    assert first_loss == pytest.approx(before, abs=0.05)
    export(tmp_path, updated_model(named_model(kind), tmp_path, "eat", Compute()), 16, EVICTION, 6)
    assert PROTOCOL.score("eat", CompactModel.load(tmp_path).decoder, True, True)["loss"].mean() != before


def test_the_diagnosis_imposes_the_exact_mask_and_counts_what_differs_from_it(decoder):
    scores = PROTOCOL.diagnose(decoder, 16).with_columns(pl.col("changed").list.mean())
    losses, changed = (dict(scores.group_by("condition").agg(pl.mean(name)).rows()) for name in ("loss", "changed"))
    assert len(set(losses.values())) == 5
    assert changed["both_exact_mask"] == 0 < changed["both"] < 0.5


def test_interaction_and_recovery_by_hand():
    losses = dict.fromkeys(CONDITIONS, 0.0) | {
        "full": 3,
        "quantised": 3.2,
        "evicted": 3.1,
        "both": 4,
        "both_exact_mask": 3.5,
    }
    losses |= {"eat": 3.1, "qat": 3.4, "tuned": 2.8}
    rows = [
        {"set": "text", "unit": unit, "condition": name, "loss": loss + unit, "right": False}
        | {column: [0.1] for column in ("sink", "entropy", "changed")}
        for name, loss in losses.items()
        for unit in range(6)
    ]
    sizes = dict.fromkeys(("prompt", "peak_bytes", "file_bytes", "parameters"), 9) | {
        "prompt_share": 0.26,
        "peak_share": 0.31,
    }
    timings = pl.DataFrame({"cache": ["evicted", "packed", "plain"], "tokens_per_second": [3.0, 2, 1], **sizes})
    results = evaluate(pl.DataFrame(rows), timings, "simulated", {}, 50, 0)
    found = [results.values[name] for name in ("interaction", "eat.recovered", "eat.recovered_net", "qat.recovered")]
    assert found == pytest.approx([0.7, 0.9, 0.7, 0.6])
    verdicts = [claim.verdict for claim in results.claims]
    assert verdicts[1:7] == ["supported"] * 3 + ["not supported", "supported", "not supported"]
    assert verdicts[-3:] == ["not supported", "inconclusive", "not testable here"]


@pytest.mark.slow
def test_gpt2s_published_perplexity_on_the_first_window(open_data):
    from studyline.learning.language.settings import Pretrained

    decoder = Decoder.load(Pretrained(name="openai-community/gpt2"))
    tokens = decoder.tokens.encode((open_data / "language/wikitext2/test.txt").read_text()[:9000])[:1024]
    items = text_items(pl.DataFrame({"unit": [0], "tokens": [tokens]}), Windows(prefix=4, continuation=1019))
    loss = replace(PROTOCOL, items=items).score("full", decoder)["loss"][0]
    start = torch.tensor([tokens[:5]])
    first = float(decoder.network(start, labels=start).loss)
    assert torch.tensor((1019 * loss + 4 * first) / 1023).exp() == pytest.approx(14.370, abs=0.005)
