"""Contexts: windows of tokens. The first few are `probed`, and all of them feed the graph."""

from pathlib import Path

import polars as pl

from studyline.evidence.rules import Rule, Suite
from studyline.learning.language.decoder import Tokens
from studyline.learning.language.windows import cut_windows
from studyline.studies.jacobians.settings import Contexts

_FILE = "contexts.parquet"


def cut_contexts(texts: list[str], tokens: Tokens, plan: Contexts, seed: int) -> pl.DataFrame:
    tokens.refuse_longer(plan.tokens, "contexts.tokens")
    count = max(plan.count, plan.graph_tokens // plan.tokens)
    return cut_windows(texts, tokens, plan.tokens, count, seed).with_columns(probed=pl.int_range(pl.len()) < plan.count)


def save_contexts(folder: Path, contexts: pl.DataFrame) -> None:
    contexts.write_parquet(folder / _FILE, use_pyarrow=True)


def load_contexts(folder: Path) -> pl.DataFrame:
    return pl.read_parquet(folder / _FILE, glob=False)


def suite(contexts: pl.DataFrame, plan: Contexts) -> Suite:
    probed = contexts.filter("probed")["tokens"].to_list()
    counts = {"contexts": len(probed), "distinct": len(set(map(tuple, probed))), "tokens": len(contexts) * plan.tokens}
    enough = f"text for {plan.count} contexts of {plan.tokens} tokens, and found {len(probed)}"
    graph = f"{plan.graph_tokens:,} tokens for the graph, and found {counts['tokens']:,}"
    rules = [
        Rule("contexts", enough, "Give more text, or lower contexts.count.", low=plan.count),
        Rule("distinct", "contexts that mostly differ", "Remove what the text repeats.", low=0.9 * len(probed)),
        Rule("tokens", graph, "Its communities are noisy.", low=plan.graph_tokens - plan.tokens, blocking=False),
    ]
    return Suite("texts", pl.DataFrame([counts]), rules)
