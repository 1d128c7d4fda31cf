"""Texts as windows of equally many tokens, which do not overlap and are spread over all of the texts."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import polars as pl

from studyline.learning.language.decoder import Tokens

_CHARACTERS_A_TOKEN = 16  # of a stretch, which then holds about three windows of English
_BREAK = "\n\n"
_ENOUGH_TEXTS = 10


def cut_windows(texts: Sequence[str], tokens: Tokens, length: int, count: int, seed: int) -> pl.DataFrame:
    """Up to `count` rows of `tokens`, with the `unit` by which to resample them.

    Short texts are joined. The whole is cut into stretches, and each gives one window before any gives a second, so
    only what is needed is tokenised. A unit is a text or, if those are few, a stretch.
    """
    whole, width, fresh = _BREAK.join(texts), _CHARACTERS_A_TOKEN * length, length - len(tokens.opening)
    starts = list(accumulate((len(text) + len(_BREAK) for text in texts), initial=0))
    found, firsts = [], 0
    for stretch in np.random.default_rng(seed).permutation(-(-len(whole) // width)).tolist():
        if firsts >= count:
            break
        own = tokens.encode(whole[stretch * width : (stretch + 1) * width])[bool(stretch) :]  # it may start in a word
        unit = bisect_right(starts, stretch * width) if len(texts) >= _ENOUGH_TEXTS else stretch
        for turn in range(len(own) // fresh):
            found.append((turn, unit, tokens.opening + own[turn * fresh : (turn + 1) * fresh]))
        firsts += len(own) >= fresh
    schema = pl.Schema({"turn": pl.Int64(), "unit": pl.Int64(), "tokens": pl.List(pl.Int64)})
    return pl.DataFrame(found, schema, orient="row").sort("turn", maintain_order=True).head(count).drop("turn")
