"""Measure the Jacobian study, into benchmarks/results/jacobians.json. It needs STUDYLINE_OPEN_DATA.

python benchmarks/jacobians.py [PART ...]
"""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from measuring import HERE, Figures, need_open_data, pipeline, record
from torch.nn.attention import SDPBackend, sdpa_kernel

from studyline.learning.language.decoder import Decoder, calls_of
from studyline.learning.language.settings import Pretrained
from studyline.learning.threads import torch_threads
from studyline.studies.jacobians.method.model import Linearisation

TOKENS = 32


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def whole_sequence(block: torch.nn.Module, call: Any, rows_at_once: int | None) -> Any:
    """`torch.func.jacrev` of the last token's output, through the stock block on every token."""
    (states, *arguments), keywords = call

    def function(state: torch.Tensor) -> Any:
        return block(torch.cat([states[:, :-1], state[None, None]], 1), *arguments, **keywords)[0, -1]

    with sdpa_kernel(SDPBackend.MATH):  # torch cannot batch the fused kernel's backward pass
        return torch.func.jacrev(function, chunk_size=rows_at_once)(states[0, -1])


def float64_difference(decoder: Decoder, tokens: list[int]) -> float:
    """In the last block, where float32 rounds the worst."""
    with calls_of(decoder.double().blocks) as calls:
        decoder.states(torch.tensor([tokens]))
    ours = Linearisation(decoder, tokens).jacobian(-1)
    return float((ours - whole_sequence(decoder.blocks[-1], calls[-1], 32)).abs().max())


def speed(workspace: Path) -> Figures:
    """On one thread. Ours pays its share of the earlier tokens' pass. The peer gets the best of its chunk sizes."""
    text = Path(os.environ["STUDYLINE_OPEN_DATA"], "language/wikitext2/test.txt").read_text("utf-8")[:10_000]
    found: dict[str, dict[str, Any]] = {}
    for name in ("openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"):
        with torch_threads(1):
            decoder = Decoder.load(Pretrained(name=name))
            tokens, depth = decoder.tokens.encode(text)[1000 : 1000 + TOKENS], len(decoder.blocks)
            Linearisation(decoder, tokens).jacobian(0)  # torch's first call is slow
            point, preparing = timed(partial(Linearisation, decoder, tokens))
            with calls_of(decoder.blocks) as calls:
                decoder.states(torch.tensor([tokens]))
            ours, theirs, errors = [], [], []
            for layer in (0, depth // 2, depth - 1):
                jacobian, seconds = timed(partial(point.jacobian, layer))
                tries = [
                    timed(partial(whole_sequence, decoder.blocks[layer], calls[layer], rows)) for rows in (32, None)
                ]
                ours.append(seconds + preparing / depth)
                theirs.append(min(seconds for _, seconds in tries))
                errors.append((float((jacobian - tries[0][0]).abs().max()), float(jacobian.abs().max())))
        found[name] = {"seconds": sum(ours) / 3, "whole_sequence_seconds": sum(theirs) / 3}
        found[name] |= {"times_faster": sum(theirs) / sum(ours), "largest_difference": f"{max(errors)[0]:.1e}"}
        found[name] |= {"largest_entry": max(errors)[1], "in_float64": f"{float64_difference(decoder, tokens):.1e}"}
    return found


if __name__ == "__main__":
    need_open_data()
    runs = {"demo": "jacobians"} | {part: str(HERE / f"jacobians_{part}.yaml") for part in ("full", "llama")}
    record("jacobians", {part: partial(pipeline, name=name) for part, name in runs.items()} | {"speed": speed})
