"""The export's bytes and speed, beside the same weights with a whole packed cache and with transformers' own."""

import time
from collections.abc import Iterator
from itertools import chain, cycle, islice
from pathlib import Path

import polars as pl
import torch
from transformers import DynamicCache

from studyline.progress import counter
from studyline.studies.eat.method.cache import PackedCache
from studyline.studies.eat.method.compact import WEIGHTS, CompactModel
from studyline.studies.eat.settings import Decoding

_FILE = "timings.parquet"
CACHES = {"evicted": "8-bit, evicted", "packed": "8-bit, whole", "plain": "transformers' own"}


def store_timings(folder: Path, export: Path, windows: list[list[int]], plan: Decoding, device: str) -> None:
    """A row for each `cache` and `repeat`. The prompt's own pass is not timed."""
    model = CompactModel.load(export, device)
    model.decoder.tokens.refuse_longer(plan.tokens + 2, "decoding.tokens")
    length = min(plan.prompt, model.decoder.tokens.context - plan.tokens)
    prompt = list(islice(cycle(chain(*windows)), length))
    turns = [(repeat, cache) for repeat in range(plan.repeats) for cache in CACHES]
    rows = [
        {"cache": cache, "repeat": repeat} | _measure(model, cache, prompt, plan.tokens)
        for repeat, cache in counter("Decoding", "timing", turns)
    ]
    sizes = {"file_bytes": (export / WEIGHTS).stat().st_size, "parameters": model.decoder.network.num_parameters()}
    measured = pl.DataFrame(rows, infer_schema_length=None).with_columns(prompt=length, **sizes)
    measured.write_parquet(folder / _FILE, use_pyarrow=True)


def load_timings(folder: Path | None) -> pl.DataFrame | None:
    return pl.read_parquet(folder / _FILE, glob=False) if folder else None


def _measure(model: CompactModel, kind: str, prompt: list[int], count: int) -> dict[str, float]:
    """Its bytes after the prompt and at their most, each with its share of a 16-bit cache of the tokens so far."""
    steps = _plain_steps(model, prompt) if kind == "plain" else _packed_steps(model, prompt, kind == "evicted")
    first, started = next(steps), time.perf_counter()
    sizes = [first, *islice(steps, count)]
    return {
        "tokens_per_second": count / (time.perf_counter() - started),
        "prompt_bytes": first[0],
        "prompt_share": first[0] / first[1],
        "peak_bytes": max(sizes)[0],
        "peak_share": max(held / plain for held, plain in sizes),
    }


def _packed_steps(model: CompactModel, prompt: list[int], evicted: bool) -> Iterator[tuple[int, int]]:
    cache = PackedCache(model.eviction if evicted else None, model.every)
    return ((cache.bytes, cache.plain_bytes) for _ in model.decode(prompt, cache))


@torch.no_grad()
def _plain_steps(model: CompactModel, prompt: list[int]) -> Iterator[tuple[int, int]]:
    decoder, cache = model.decoder, DynamicCache()
    while True:
        state = decoder.states(torch.tensor([prompt]), cache=cache)[:, -1]
        prompt = [int(decoder.logits(state).argmax())]
        held = [each for keys, values, *_ in cache for each in (keys, values)]
        yield sum(each.nbytes for each in held), sum(2 * each.numel() for each in held)
