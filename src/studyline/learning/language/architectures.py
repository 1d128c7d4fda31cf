"""Where the supported families of causal models keep their parts."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Architecture:
    blocks: str
    """The list of blocks, in the model without its head."""
    attention_inputs: tuple[str, ...]
    """The projections to queries, keys and values, within a block."""
    mlp_output: str
    """The projection that reads the MLP's neurons, within a block."""


_LLAMA = Architecture("layers", ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"), "mlp.down_proj")

ARCHITECTURES = {
    "gpt2": Architecture("h", ("attn.c_attn",), "mlp.c_proj"),
    "gpt_neox": Architecture("layers", ("attention.query_key_value",), "mlp.dense_4h_to_h"),
    "phi3": replace(_LLAMA, attention_inputs=("self_attn.qkv_proj",)),
    **dict.fromkeys(("llama", "mistral", "qwen2", "qwen3", "olmo2", "olmo3", "smollm3", "gemma3_text"), _LLAMA),
}
"""By `model_type`. Each has plain softmax attention, one residual stream, and a linear head."""
