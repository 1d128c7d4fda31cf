"""The Jacobians against finite differences, and against differentiating through the whole sequence."""

from functools import reduce

import pytest
import torch

from studyline.errors import InputError
from studyline.learning.language.decoder import Decoder, calls_of
from studyline.studies.jacobians import block_jacobians, spectra
from studyline.studies.jacobians.method.model import Linearisation, input_covariances

TEXT = "There was a rope on the deck"


def through_the_sequence(decoder, tokens, first, last):
    """Some blocks' output at the last token, as a function of their input there, with stock attention."""
    with calls_of(decoder.blocks) as calls:
        decoder.states(torch.tensor([tokens]))

    def function(state):
        states = torch.cat([calls[first][0][0][:, :-1], state[None, None]], 1)
        for block, ((_, *arguments), keywords) in list(zip(decoder.blocks, calls, strict=True))[first : last + 1]:
            states = block(states, *arguments, **keywords)
        return states[0, -1]

    return function, calls[first][0][0][0, -1]


def test_it_equals_differentiating_through_the_whole_sequence(any_decoder):
    tokens = any_decoder.tokens.prompt(TEXT)
    function, state = through_the_sequence(any_decoder, tokens, 1, 1)
    whole = torch.func.jacrev(function)(state)
    torch.testing.assert_close(Linearisation(any_decoder, tokens).jacobian(1), whole, atol=1e-5, rtol=1e-5)


def test_it_equals_finite_differences(decoder):
    """Llama's norm computes in float32 whatever it is given, so the step cannot be smaller."""
    tokens = decoder.double().tokens.prompt(TEXT)
    function, state = through_the_sequence(decoder, tokens, 2, 2)
    direction = torch.randn(len(state), generator=torch.Generator().manual_seed(0)).double()
    step = 1e-3 * state.abs().median() * direction
    expected = (function(state + step) - function(state - step)) / 2
    assert (Linearisation(decoder, tokens).jacobian(2) @ step - expected).norm() < 1e-3 * expected.norm()


def test_the_product_is_the_jacobian_from_end_to_end(decoder):
    tokens = decoder.tokens.prompt(TEXT)
    function, state = through_the_sequence(decoder, tokens, 0, 2)
    product = reduce(torch.matmul, map(Linearisation(decoder, tokens).jacobian, (2, 1, 0)))
    assert (product - torch.func.jacrev(function)(state)).norm() < 1e-4 * product.norm()


def test_zero_branches_give_the_identity(decoder):
    for projection in decoder.projections().values():
        projection.weight.zero_()
    found = Linearisation(decoder, decoder.tokens.prompt(TEXT)).jacobian(1)
    torch.testing.assert_close(found, torch.eye(len(found)))


@pytest.mark.parametrize("kind", ["gpt2", pytest.param("distilgpt2", marks=pytest.mark.slow)])
def test_with_layer_norm_the_ones_map_to_themselves_and_no_dropout_is_left_on(named_model, kind):
    decoder = Decoder.load(named_model(kind))
    point = Linearisation(decoder, decoder.tokens.prompt(TEXT))
    found = point.jacobian(len(decoder.blocks) - 1)
    torch.testing.assert_close(found.sum(1), torch.ones(len(found)), atol=1e-3, rtol=0)
    assert found.equal(point.jacobian(len(decoder.blocks) - 1))


def test_the_python_api(small_model):
    folder = small_model().path
    jacobians, table = list(block_jacobians(str(folder), TEXT)), spectra(folder, TEXT)
    assert table["largest_gain"].to_list() == pytest.approx(
        [float(torch.linalg.norm(each, 2)) for each in jacobians], 1e-4
    )
    with pytest.raises(InputError, match="fewer than two tokens"):
        block_jacobians(folder, "a")


def test_covariances_are_those_of_every_token_but_the_first(small_model):
    decoder, contexts = Decoder.load(small_model()), [[1, 2, 3, 4], [9, 8, 7, 6]]
    inputs = decoder.network(torch.tensor(contexts), output_hidden_states=True).hidden_states[1][:, 1:].flatten(0, 1)
    torch.testing.assert_close(
        input_covariances(decoder, contexts)[1].float(), inputs.T.cov(correction=0), atol=1e-4, rtol=1e-4
    )
