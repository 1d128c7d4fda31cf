"""From each lead's waves to the heart's own waves and beats."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from studyline.sources.ecg.marks import WAVES
from studyline.sources.ecg.signal import Array, Ecg

SHARED = pl.Schema({"wave": pl.String(), "onset": pl.Int64(), "offset": pl.Int64()})
_OUTER = 0.1
_LONGEST_PR_SECONDS, _LONGEST_ST_SECONDS = 0.6, 0.5


def across_leads(waves: pl.DataFrame, ecg: Ecg | None = None) -> pl.DataFrame:
    """The waves that half of the leads show. A lead without any complex has no say, nor one in a gap of `ecg`.

    A wave starts when its first lead does and ends with its last, since part of it may be flat in any one. But a single
    lead errs too easily, so the boundary is the one that a tenth of the leads pass: the second of twelve.
    """
    voters = waves.filter(wave="QRS")["lead"].unique()
    voting = waves.filter(pl.col("lead").is_in(voters.implode()))
    counts = leads_at_hand(waves, ecg) if ecg else np.array([len(voters)])
    rows = [(wave, *ends) for wave in WAVES for ends in _agreed(voting.filter(wave=wave), counts)]
    return pl.DataFrame(rows, SHARED, orient="row").sort("onset", "wave")


def leads_at_hand(waves: pl.DataFrame, ecg: Ecg) -> Array:
    """At each sample, the number of leads that have a say."""
    voters = np.isin(ecg.leads, waves.filter(wave="QRS")["lead"].unique().to_list())
    return np.asarray(np.isfinite(ecg.signal[voters]).sum(axis=0))


def _agreed(waves: pl.DataFrame, voters: Array) -> Iterator[tuple[int, int]]:
    onsets, offsets = waves["onset"].to_numpy(), waves["offset"].to_numpy()
    times = np.concatenate([offsets, onsets])
    order = np.argsort(times, kind="stable")
    enough = 2 * np.repeat([-1, 1], len(onsets))[order].cumsum() >= voters.take(times[order], mode="clip").clip(1)
    edges, free = times[order][np.diff(enough, prepend=False)], -1
    for start, stop in edges.reshape(-1, 2):
        if start > free and (members := (onsets < stop) & (offsets > start)).any():
            free = round(np.quantile(offsets[members], 1 - _OUTER))
            yield round(np.quantile(onsets[members], _OUTER)), free


def beats_of(shared: pl.DataFrame, rate: float) -> pl.DataFrame:
    """A row for each complex, with the last P wave since the one before and the first T wave before the next."""
    p, qrs, t = (
        shared.filter(wave=wave).select(pl.col("onset", "offset").name.prefix(f"{wave.lower()}_")) for wave in WAVES
    )
    beats = qrs.join_asof(p, left_on="qrs_onset", right_on="p_onset", tolerance=round(_LONGEST_PR_SECONDS * rate))
    longest = round(_LONGEST_ST_SECONDS * rate) + (beats["qrs_offset"] - beats["qrs_onset"]).to_numpy().max(initial=0)
    beats = beats.join_asof(t, left_on="qrs_onset", right_on="t_onset", strategy="forward", tolerance=int(longest))
    has_p = (pl.col("p_onset") > pl.col("qrs_onset").shift(1)).fill_null(True)
    has_t = (pl.col("t_onset") < pl.col("qrs_onset").shift(-1)).fill_null(True)

    def ms(end: pl.Expr, start: pl.Expr) -> pl.Expr:
        return (end - start) * 1000 / rate

    onset = pl.col("qrs_onset")
    return beats.select(
        pl.when(has_p).then(pl.col("p_onset", "p_offset")).name.keep(),
        "qrs_onset",
        "qrs_offset",
        pl.when(has_t).then(pl.col("t_onset", "t_offset")).name.keep(),
    ).with_columns(
        rr_ms=ms(onset, onset.shift(1)),
        pr_ms=ms(onset, pl.col("p_onset")),
        qrs_ms=ms(pl.col("qrs_offset"), onset),
        qt_ms=ms(pl.col("t_offset"), onset),
    )
