"""Causal language models with random weights, small enough for any test, in every supported architecture."""

import tempfile
from functools import cache
from pathlib import Path

from studyline.sources.texts.settings import SimulatedTexts
from studyline.sources.texts.simulation import write_corpus

SIZES = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4, "max_position_embeddings": 256}


@cache
def _tokenizer():
    from tokenizers import ByteLevelBPETokenizer
    from transformers import PreTrainedTokenizerFast

    with tempfile.TemporaryDirectory() as folder:
        write_corpus(Path(folder), SimulatedTexts(simulated=3, works=3, words=300))
        trained = ByteLevelBPETokenizer()
        trained.train(sorted(map(str, Path(folder).rglob("*.txt"))), 600, 2, False, ["<|endoftext|>"])
    return PreTrainedTokenizerFast(tokenizer_object=trained._tokenizer, eos_token="<|endoftext|>")


def write_model(folder, kind="llama", seed=7, **changes):
    """Its weights are far larger than first ones, so that attention is uneven and every block matters."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    sizes = SIZES | {"vocab_size": 600, "eos_token_id": 0, "bos_token_id": 0, "pad_token_id": None}
    if kind != "gpt2":
        sizes |= {"intermediate_size": 64}
    if kind not in ("gpt2", "gpt_neox"):
        sizes |= {"num_key_value_heads": 2, "head_dim": 8}
    config = AutoConfig.for_model(kind, initializer_range=0.2, **sizes | changes)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    _tokenizer().save_pretrained(folder)
    return folder


def write_chat_model(folder):
    write_model(folder, max_position_embeddings=2048)
    (folder / "chat_template.jinja").write_text("{% for each in messages %}{{ each.content }}\n{% endfor %}")
    return folder


def write_encoder(folder, architecture, **changes):
    """A cross-encoder, a bi-encoder or a T5, by transformers' name for its class."""
    import torch
    import transformers

    kind = getattr(transformers, architecture)
    sizes = SIZES | {"intermediate_size": 64, "num_labels": 1, "initializer_range": 0.2}
    if kind.config_class.model_type == "t5":
        sizes = {"d_model": 32, "d_ff": 64, "d_kv": 8, "num_layers": 2, "num_heads": 4, "initializer_factor": 3.0}
        sizes |= {"eos_token_id": 0, "decoder_start_token_id": 1}
    with torch.random.fork_rng():
        torch.manual_seed(7)
        kind(kind.config_class(vocab_size=600, **sizes | changes)).save_pretrained(folder)
    _tokenizer().save_pretrained(folder)
    return folder


def write_inputs(root, kind):
    write_model(root / "data/raw/lm", kind)
    write_corpus(root / "data/raw/texts", SimulatedTexts(simulated=3, works=4, words=240))
