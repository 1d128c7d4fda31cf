"""A pretrained causal language model, opened: its blocks, their projections and their attention."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import torch
import transformers
from torch import Tensor, nn
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask
from transformers.pytorch_utils import Conv1D

from studyline.errors import InputError
from studyline.learning.language.architectures import ARCHITECTURES
from studyline.learning.language.loading import FILES_ONLY, load_network, loading, quietly
from studyline.learning.language.settings import Pretrained
from studyline.learning.language.weights import Weights
from studyline.learning.threads import refuse_absent_device
from studyline.settings import Compute

Attend = Callable[[int, Tensor, Tensor, Tensor], Tensor]
"""Stands in for attention, masking included. From a block's number and its queries, keys and values to its output.

Each is [batch, heads, tokens, head width]. Keys and values may have fewer heads. Queries come scaled, and both they and
the keys after any rotary embedding.
"""

_ATTENTION = "studyline"


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Any, attend: Attend | None = None, **more: Any
) -> Any:
    if attend is None:
        return sdpa_attention_forward(module, query, key, value, mask, **more)
    return attend(module.layer_idx, query * more["scaling"], key, value).transpose(1, 2), None


transformers.AttentionInterface.register(_ATTENTION, _attention)
transformers.AttentionMaskInterface.register(_ATTENTION, sdpa_mask)


class Tokens:
    """A model's tokenizer and limits, without its weights."""

    def __init__(self, folder: Path, label: str) -> None:
        self.label = label
        with loading(label):
            described, _ = transformers.PreTrainedConfig.get_config_dict(folder, **FILES_ONLY)
            _refuse_unsupported(described, label)
            self.config = transformers.AutoConfig.from_pretrained(folder, **FILES_ONLY)
            self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, **FILES_ONLY)
        # Within a sliding window, attention is plain.
        self.context: int = min(
            filter(None, [self.config.max_position_embeddings, getattr(self.config, "sliding_window", None)])
        )
        first, usual = self.tokenizer.bos_token_id, self.tokenizer("a").input_ids
        if not usual:
            raise InputError(f"{label} has no tokenizer. Save it into the same folder, with save_pretrained.")
        self.opening: list[int] = usual[:1] if usual[0] == first else []
        """What the model expects before any text."""
        self.end: int = self.tokenizer.eos_token_id or 0
        others = self.config.eos_token_id
        self.ends = {self.end, *(others if isinstance(others, list) else [others])}

    @classmethod
    def of(cls, pretrained: Pretrained) -> Self:
        return cls(Weights(pretrained).folder, pretrained.label)

    def encode(self, text: str) -> list[int]:
        """A string such as <|endoftext|> in it stays text."""
        return list(self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True, verbose=False))

    def prompt(self, text: str) -> list[int]:
        """With the opening, and of two tokens at least."""
        tokens = self.opening + self.encode(text)
        return [self.end] * (2 - len(tokens)) + tokens

    def chat(self, text: str) -> list[int]:
        """As a user's turn."""
        if not self.tokenizer.chat_template:
            raise InputError(f"{self.label} has no chat template. Give the prompt as plain text.")
        turn = [{"role": "user", "content": text}]
        return list(self.tokenizer.apply_chat_template(turn, add_generation_prompt=True, return_dict=False))

    def decode(self, tokens: Iterable[int]) -> str:
        return str(self.tokenizer.decode(list(tokens), skip_special_tokens=True))

    def refuse_longer(self, length: int, key: str) -> None:
        if length > self.context:
            raise InputError(
                f"{key}: that makes {length:,} tokens, and {self.label} takes {self.context:,}. Shorten it."
            )


class Decoder(nn.Module):
    """Frozen, and without dropout even while something within it is trained."""

    def __init__(self, network: Any, tokens: Tokens) -> None:
        super().__init__()
        self.network, self.tokens = network.eval().requires_grad_(False), tokens
        self.architecture = ARCHITECTURES[tokens.config.model_type]

    @classmethod
    def load(cls, pretrained: Pretrained, compute: Compute = Compute()) -> Self:  # noqa: B008 - it is frozen
        refuse_absent_device(compute)
        folder = Weights(pretrained).folder
        tokens, dtype = Tokens(folder, pretrained.label), getattr(torch, pretrained.precision)
        with loading(pretrained.label):
            network = load_network(transformers.AutoModelForCausalLM, folder, tokens.config, dtype, _ATTENTION)
        return cls(network, tokens).to(compute.device)

    @classmethod
    def from_weights(cls, tokens: Tokens, weights: dict[str, Tensor], precision: str) -> Self:
        kind, dtype = transformers.MODEL_FOR_CAUSAL_LM_MAPPING[type(tokens.config)], getattr(torch, precision)
        with loading(tokens.label):
            return cls(load_network(kind, None, tokens.config, dtype, _ATTENTION, state_dict=weights), tokens)

    @classmethod
    def untrained(cls, tokens: Tokens) -> Self:
        """With the first weights that its family draws, from torch's random state."""
        with quietly():
            options = {"dtype": torch.float32, "attn_implementation": _ATTENTION}
            return cls(transformers.AutoModelForCausalLM.from_config(tokens.config, **options), tokens)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def blocks(self) -> nn.ModuleList:
        blocks: nn.ModuleList = getattr(self.network.base_model, self.architecture.blocks)
        return blocks

    def keep_blocks(self, count: int) -> None:
        """Drop those after the first few. The head's logits then mean nothing."""
        del self.blocks[count:]

    def projections(self, attention_only: bool = False) -> dict[str, nn.Module]:
        """The blocks' linear layers, by their names in `network`."""
        start = f"{self.network.base_model_prefix}.{self.architecture.blocks}"
        return {
            name: module
            for name, module in self.blocks.named_modules(prefix=start)
            if isinstance(module, nn.Linear | Conv1D)
            and (not attention_only or name.endswith(self.architecture.attention_inputs))
        }

    def states(self, tokens: Tensor, **more: Any) -> Tensor:
        """What the head reads at each token. `more` may hold `attend`, `position_ids`, a mask or a `cache`."""
        states: Tensor = self.network.base_model(tokens.to(self.device), use_cache=False, **more).last_hidden_state
        return states

    def logits(self, states: Tensor) -> Tensor:
        """The head costs as much as several blocks, so pass only the states that count."""
        logits: Tensor = self.network.get_output_embeddings()(states)
        return logits.float()


def matrix(projection: Any) -> Tensor:
    """Its weight as [outputs, inputs]. GPT-2 stores the transpose."""
    weight: Tensor = projection.weight
    return weight.T if isinstance(projection, Conv1D) else weight


@contextmanager
def calls_of(modules: Iterable[nn.Module]) -> Iterator[list[tuple[tuple[Any, ...], dict[str, Any]]]]:
    """The arguments with which the modules are called meanwhile, in order."""
    calls: list[tuple[tuple[Any, ...], dict[str, Any]]] = []
    with ExitStack() as hooks:
        for module in modules:
            hook = module.register_forward_pre_hook(lambda _, *given: calls.append(given), with_kwargs=True)
            hooks.enter_context(hook)
        yield calls


def _refuse_unsupported(config: dict[str, Any], label: str) -> None:
    if (kind := config.get("model_type")) not in ARCHITECTURES:
        raise InputError(
            f"{label}: its architecture, {kind or 'which config.json does not name'}, is not supported. "
            f"Choose a causal language model of one of these: {', '.join(ARCHITECTURES)}."
        )
    if config.get("quantization_config"):
        raise InputError(f"{label} is already quantised. Choose the model that it was made from.")
    if config.get("final_logit_softcapping") or config.get("attn_logit_softcapping"):
        raise InputError(f"{label} caps its logits, which is not supported. Choose another model.")
