"""Quantisation, eviction and the masked pass."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn.functional import linear

from studyline.errors import InputError
from studyline.learning.language.decoder import Decoder, matrix
from studyline.studies.eat.method.cache import PackedCache
from studyline.studies.eat.method.eviction import kept_of_prefix
from studyline.studies.eat.method.model import MaskedAttention
from studyline.studies.eat.method.quantisation import (
    INT4,
    INT8,
    Trainable,
    encode,
    pack_weight,
    round_weights,
    rounded,
    rounded_weight,
    unpack_weight,
)
from studyline.studies.eat.settings import Eviction

PEER = json.loads(Path(__file__).with_name("kvpress.json").read_text())
EVICTION, PREFIX = Eviction(window=4), 24


def drawn(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def some_tokens(count=32, seed=0):
    return torch.randint(1, 600, (1, count), generator=torch.Generator().manual_seed(seed))


def attention(count, quantised=True, eviction=EVICTION, prefix=PREFIX):
    return MaskedAttention(prefix, torch.ones(count, count, dtype=torch.bool).tril(), quantised, eviction)


def masked_logits(decoder, tokens, **options):
    return decoder.logits(decoder.states(tokens, attend=attention(tokens.shape[1], **options)))


@pytest.mark.parametrize("top", [INT4, INT8])
@pytest.mark.parametrize("size", [0, 1e-9, 1e-4, 1, 3000])
def test_rounding_errs_by_half_a_step_at_most(top, size):
    values = size * drawn(200, 64) ** 3
    codes, scales = encode(values, top)
    assert ((rounded(values, top) - values).abs() <= scales.float() * 0.5001).all()
    assert -top - 1 <= codes.min() <= codes.max() <= top


def test_packing_takes_half_a_byte_and_loses_nothing_more():
    packed, scales = pack_weight(weight := drawn(6, 128), 64)
    assert (packed.nbytes, scales.nbytes) == (6 * 64, 6 * 2 * 2)
    assert unpack_weight(packed, scales).equal(rounded_weight(weight, 64))


def test_a_group_that_does_not_divide_is_refused(small_model):
    with pytest.raises(InputError, match=r"quantisation.group: 64 does not divide .*\[32, 64\]. Choose 32"):
        round_weights(Decoder.load(small_model()), 64)


@pytest.mark.parametrize("rank", [0, 3])
def test_the_update_is_rounded_with_the_weight_and_has_the_straight_through_gradient(decoder, rank):
    projection = next(iter(decoder.projections().values()))
    part, inputs = Trainable(projection, rank, 16), drawn(5, matrix(projection).shape[1]).requires_grad_()
    part.up.data = 0.1 * drawn(*part.up.shape)
    expected, found = linear(inputs, rounded_weight(part.merged(), 16), projection.bias), part(inputs)
    torch.testing.assert_close(found, expected)
    leaves = [inputs, *(each for each in part.parameters() if each.requires_grad)]
    gradients = (torch.autograd.grad(each.sin().sum(), leaves) for each in (found, expected))
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


def test_without_compression_it_is_the_model(any_decoder):
    found = masked_logits(any_decoder, tokens := some_tokens(), quantised=False, eviction=Eviction(ratio=0))
    torch.testing.assert_close(found, any_decoder.network(tokens).logits, atol=2e-3, rtol=1e-4)


def test_the_masked_pass_equals_decoding_from_a_shorter_cache(any_decoder):
    tokens, cache = some_tokens(), PackedCache(EVICTION, every=100)
    any_decoder.states(tokens[:, :PREFIX], attend=cache)
    assert {layer.codes.shape[3] for layer in cache.layers.values()} == {PREFIX // 2}
    steps = [
        any_decoder.states(tokens[:, [place]], position_ids=torch.tensor([[place]]), attend=cache)
        for place in range(PREFIX, 32)
    ]
    decoded, masked = any_decoder.logits(torch.cat(steps, 1)), masked_logits(any_decoder, tokens)[:, PREFIX:]
    unevicted = masked_logits(any_decoder, tokens, eviction=None)[:, PREFIX:]
    # A value on the edge between two codes may round either way.
    assert (decoded - masked).abs().mean() < 0.05 * (decoded - unevicted).abs().mean()


def test_in_one_layer_that_equality_is_exact():
    query, key, value, cache = (
        drawn(1, 4, 32, 8),
        drawn(1, 2, 32, 8, seed=1),
        drawn(1, 2, 32, 8, seed=2),
        PackedCache(EVICTION, 8),
    )
    spans = [slice(PREFIX), *(slice(place, place + 1) for place in range(PREFIX, 32))]
    decoded = torch.cat([cache(0, query[:, :, span], key[:, :, span], value[:, :, span]) for span in spans], 2)
    torch.testing.assert_close(decoded, attention(32)(0, query, key, value))


@pytest.mark.parametrize("changed", [PREFIX - 1, PREFIX, PREFIX + 3, 31])
def test_a_later_token_changes_no_earlier_logit(decoder, changed):
    tokens, other = some_tokens(), some_tokens()
    other[:, changed:] = some_tokens(seed=1)[:, changed:]
    before, after = masked_logits(decoder, tokens), masked_logits(decoder, other)
    assert before[:, :changed].equal(after[:, :changed])
    assert not before[:, changed].equal(after[:, changed])


def test_evicted_entries_get_no_gradient_from_the_continuation():
    key, value = (drawn(1, 2, 32, 8, seed=seed).requires_grad_() for seed in (1, 2))
    (masked := attention(32))(0, drawn(1, 4, 32, 8), key, value)[:, :, PREFIX:].square().sum().backward()
    for each in (key, value):
        assert (each.grad[:, :, :PREFIX] != 0).any(-1).equal(masked.kept[0])


def test_eviction_reads_the_quantised_keys():
    query, key = drawn(1, 4, 200, 8), drawn(1, 2, 200, 8, seed=1)
    key[..., 0], query[..., 0] = 100, 0  # an outlier makes the steps coarse
    (masked := attention(200, prefix=199))(0, query, key, key)
    kept = masked.kept[0].nonzero()[:, 2].view(1, 2, -1)
    assert kept.equal(kept_of_prefix(query[:, :, :199], rounded(key, INT8)[:, :, :199], EVICTION))
    assert not kept.equal(kept_of_prefix(query[:, :, :199], key[:, :, :199], EVICTION))


@pytest.mark.parametrize("recorded", PEER["drawn"])
def test_kept_sets_equal_kvpresss(recorded):
    rng = np.random.default_rng(0)
    query, key = (torch.tensor(rng.standard_normal((1, heads, 50, 8)), dtype=torch.float32) for heads in (4, 2))
    assert kept_of_prefix(query, key, Eviction(**recorded["eviction"]))[0].tolist() == recorded["kept"]


@pytest.mark.slow
def test_kept_sets_equal_kvpresss_in_smollm2(named_model):
    decoder = Decoder.load(named_model("smollm2"))
    tokens = decoder.tokens.encode(PEER["smollm2"]["text"])
    masked = attention(len(tokens) + 1, False, Eviction(), len(tokens))
    decoder.states(torch.tensor([[*tokens, 5]]), attend=masked)
    for layer, kept in PEER["smollm2"]["kept"].items():
        assert [head.nonzero()[:, 0].tolist() for head in masked.kept[int(layer)][0]] == kept


@pytest.mark.parametrize("every", [1, 3, 16])
def test_the_cache_stays_within_its_budget_however_long_it_decodes(every):
    cache, keys = PackedCache(EVICTION, every), drawn(1, 2, 200, 64)
    cache(0, keys[:, :, :40], keys[:, :, :40], keys[:, :, :40])
    assert (cache.bytes, cache.plain_bytes) == (2 * 2 * 20 * (64 + 2), 2 * 2 * 40 * 64 * 2)
    for place in range(40, 200):
        cache(0, *[keys[:, :, [place]]] * 3)
        assert cache.layers[0].codes.shape[3] < (place + 1) / 2 + every
    assert cache.layers[0].codes[0, :, :, -1].equal(encode(keys[:, :, -1], INT8)[0].to(torch.int8))
