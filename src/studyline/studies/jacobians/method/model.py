"""J: the derivative of a block's output at the last token by its input there, with earlier tokens fixed.

Attention is causal, so the earlier tokens' keys and values are constants. They are computed once, and only the last
token is differentiated. J includes the identity of the residual connection.
"""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from studyline.learning.language.decoder import Decoder, calls_of

_ROWS_AT_ONCE = 256  # keeps the cotangents within the processor's cache


class Linearisation:
    """A model at the last token of one context."""

    def __init__(self, decoder: Decoder, tokens: Sequence[int]) -> None:
        self._blocks, self._earlier = decoder.blocks, dict[int, tuple[Tensor, Tensor]]()
        given = torch.tensor([tokens], device=decoder.device)
        with torch.no_grad():
            decoder.states(given[:, :-1], attend=self._record)
            with calls_of(self._blocks) as self._calls:
                place = given.new_tensor([[len(tokens) - 1]])
                decoder.states(given[:, -1:], position_ids=place, attend=self._attend)

    def state(self, layer: int) -> Tensor:
        """The block's input."""
        state: Tensor = self._calls[layer][0][0][0, 0]
        return state

    def block(self, layer: int, state: Tensor) -> Tensor:
        """Its output for any input."""
        (_, *arguments), keywords = self._calls[layer]
        output: Tensor = self._blocks[layer](state[None, None], *arguments, **keywords)
        return output[0, 0]

    def jacobian(self, layer: int) -> Tensor:
        """[outputs, inputs]."""
        differentiated = torch.func.jacrev(partial(self.block, layer), chunk_size=_ROWS_AT_ONCE)
        jacobian: Tensor = differentiated(self.state(layer))
        return jacobian

    def _record(self, layer: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        self._earlier[layer] = key[0].clone(), value[0].clone()
        return scaled_dot_product_attention(query, key, value, is_causal=True, scale=1, enable_gqa=True)

    def _attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """The token's own key and value stay apart from the others, which so get no cotangents."""
        keys, values = self._earlier[layer]
        grouped = query.reshape(len(keys), -1, query.shape[-1])
        scores = torch.cat([grouped @ keys.mT, (grouped * key[0]).sum(-1, keepdim=True)], -1)
        weights = scores.softmax(-1)
        return (torch.einsum("hgt,htw->hgw", weights[..., :-1], values) + weights[..., -1:] * value[0]).view_as(query)


def input_covariances(decoder: Decoder, contexts: Sequence[Sequence[int]]) -> Tensor:
    """[blocks, units, units], of each block's inputs. A context's first token dwarfs the others, and is left out."""
    depth, width, count = len(decoder.blocks), decoder.tokens.config.hidden_size, 0
    sums, products = torch.zeros(depth, width, 1).double(), torch.zeros(depth, width, width, dtype=torch.float64)
    for tokens in contexts:
        with torch.no_grad(), calls_of(decoder.blocks) as calls:
            decoder.states(torch.tensor([tokens]))
        inputs = torch.stack([arguments[0][0, 1:] for arguments, _ in calls]).cpu().double().mT
        sums += inputs.sum(-1, keepdim=True)
        products.baddbmm_(inputs, inputs.mT)
        count += len(tokens) - 1
    return products.div_(count).baddbmm_(sums, sums.mT, alpha=-1 / count**2)
