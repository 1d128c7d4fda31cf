"""The content subspace and its deflation."""

import peft
import pytest
import torch
import transformers

from studyline.kept import NOTHING_KEPT
from studyline.learning.language.decoder import Decoder, matrix
from studyline.learning.language.tuning import language_loss, tune
from studyline.learning.weights import save_weights
from studyline.settings import Compute
from studyline.studies.editors.method.diagnosis import bases_of
from studyline.studies.editors.method.model import Adapted, deflate, row_space
from studyline.studies.editors.method.readouts import make_readout
from studyline.studies.editors.settings import Adapter, Attribution, Deflation

TOKENS = torch.tensor([[5, 80, 300, 17, 9]])


def drawn(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def adapted_at_random(decoder, adapter=Adapter(rank=2)):  # noqa: B008
    adapted = Adapted(decoder, adapter)
    for layer in adapted.layers.values():
        layer.lora_B["default"].weight.data = 0.1 * drawn(*layer.lora_B["default"].weight.shape)
    return adapted


@pytest.mark.parametrize("seed", range(5))
def test_the_basis_is_orthonormal_spans_the_update_and_ignores_its_factorisation(seed):
    up, down, inputs = drawn(30, 4, seed=seed), drawn(4, 20, seed=seed + 9), drawn(7, 20)
    basis = row_space(up, down)
    torch.testing.assert_close(basis.T @ basis, torch.eye(4))
    torch.testing.assert_close(deflate(deflate(inputs, basis), basis), deflate(inputs, basis))
    assert deflate(up @ down, basis).abs().max() < 1e-5
    mixing = drawn(4, 4, seed=seed).double()
    other = row_space(up.double() @ mixing.inverse(), mixing @ down.double())
    torch.testing.assert_close((other.T @ basis).abs(), torch.eye(4), atol=1e-4, rtol=0)
    strongest = torch.linalg.svd(up @ down).Vh[0]
    assert abs(strongest @ basis[:, 0]) == pytest.approx(1, abs=1e-4)


def test_the_basis_has_the_rank_of_the_update():
    up, down = drawn(30, 4), drawn(4, 20, seed=1)
    assert row_space(0 * up, down).shape == (20, 0)
    assert row_space(up * torch.tensor([1, 1, 0, 0]), down).shape == (20, 2)
    assert deflate(down, row_space(0 * up, down)).equal(down)


def test_training_recovers_a_planted_topic_direction(small_model):
    torch.manual_seed(0)
    adapted = Adapted(Decoder.load(small_model("gpt2")), Adapter(rank=2, dropout=0))
    (name, layer), topic = next(iter(adapted.layers.items())), drawn(32) / drawn(32).norm()

    def loss(_):
        inputs = torch.randn(64, 32)
        return (layer(inputs) - layer.base_layer(inputs) - (inputs @ topic)[:, None] * drawn(96)).square().mean()

    tune(adapted.decoder, loss, [0], 100, 1, 0.03, 0, Compute(), NOTHING_KEPT, "test")
    assert abs(adapted.subspaces()[name][:, 0] @ topic) > 0.99


@pytest.mark.parametrize("placement", ["base", "both"])
def test_the_placement_decides_what_the_adapter_sees(decoder, placement):
    adapted = adapted_at_random(decoder)
    name, layer = next(iter(adapted.layers.items()))
    weight, inputs = matrix(layer.base_layer), drawn(3, decoder.tokens.config.hidden_size)
    basis = torch.linalg.qr(drawn(weight.shape[1], 3, seed=1)).Q
    adapted.deflate({name: basis}, Deflation(placement=placement))
    update = 8 * layer.lora_B["default"].weight @ layer.lora_A["default"].weight
    deflated = inputs @ (torch.eye(len(basis)) - basis @ basis.T)
    expected = deflated @ weight.T + (inputs if placement == "base" else deflated) @ update.T
    bias = layer.base_layer.bias
    torch.testing.assert_close(layer(inputs), expected + (0 if bias is None else bias), atol=1e-4, rtol=1e-4)


def test_deflation_can_be_for_training_alone(decoder):
    adapted = adapted_at_random(decoder, Adapter(dropout=0))
    plain = decoder.states(TOKENS)
    adapted.deflate(adapted.subspaces(), Deflation(at_inference=False))
    with adapted.training():
        assert not decoder.states(TOKENS).allclose(plain)
    assert decoder.states(TOKENS).equal(plain)


@pytest.mark.parametrize("projections", ["attention", "all"])
def test_saving_keeps_the_adapter_the_bases_and_the_placement(decoder, tmp_path, projections):
    source = decoder.network.name_or_path
    adapted = adapted_at_random(decoder, Adapter(rank=2, projections=projections))
    undeflated = decoder.network(TOKENS).logits
    adapted.deflate(adapted.subspaces(), Deflation(placement="both"))
    adapted.save(tmp_path)

    def fresh():
        return transformers.AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)

    loaded = Adapted.load(tmp_path, Decoder(fresh(), decoder.tokens))
    assert loaded.deflation.placement == "both"
    torch.testing.assert_close(loaded.bases, adapted.bases, atol=0, rtol=0)
    torch.testing.assert_close(loaded.decoder.states(TOKENS), decoder.states(TOKENS))
    torch.testing.assert_close(peft.PeftModel.from_pretrained(fresh(), tmp_path)(TOKENS).logits, undeflated)


def test_the_random_control_has_the_diagnostic_ranks(tmp_path):
    found = {"a": torch.eye(20)[:, :4], "b": torch.eye(30)[:, :1], "c": torch.eye(9)[:, :0]}
    save_weights(tmp_path / "subspace.safetensors", found, None)
    ours, chance, none = (
        bases_of(arm, tmp_path, Deflation(directions=3), 0) for arm in ("editors", "random", "undeflated")
    )
    assert (
        [each.shape for each in chance.values()] == [each.shape for each in ours.values()] == [(20, 3), (30, 1), (9, 0)]
    )
    torch.testing.assert_close(chance["a"].T @ chance["a"], torch.eye(3))
    assert (ours["a"].equal(found["a"][:, :3]), chance["a"].equal(ours["a"]), none) == (True, False, {})


def test_pooling_ignores_padding_and_the_blocks_that_were_dropped(any_decoder):
    readout = make_readout(any_decoder, ["A", "B"], Attribution(blocks=2))
    Adapted(any_decoder, Adapter())
    together = readout.features([[5, 6, 7, 8], [9, 10]])
    torch.testing.assert_close(together[1], readout.read([9, 10])[0], atol=1e-4, rtol=1e-4)
    assert len(any_decoder.blocks) == 2


def test_the_name_readout_scores_what_it_trains_on(decoder):
    readout, encode = make_readout(decoder, ["Amber", "Amber Teal"], Attribution(readout="name")), decoder.tokens.encode
    features, scores = readout.read([5, 6, 7])
    name = encode(" Amber Teal\n")
    expected = language_loss(decoder, [([decoder.tokens.end, 5, 6, 7, *encode("\nAuthor:")], name)])
    assert [readout.loss([[5, 6, 7]], [1]), -scores[1] / len(name)] == pytest.approx([float(expected)] * 2, abs=1e-4)
    torch.testing.assert_close(features, readout.features([[5, 6, 7]])[0], atol=1e-4, rtol=1e-4)
