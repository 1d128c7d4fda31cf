"""Finding the waves of a record of any length, rate and set of leads."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from math import ceil, gcd
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
import torch
from pydantic import BaseModel, Field

from studyline.errors import InputError
from studyline.learning.threads import torch_threads
from studyline.learning.weights import load_weights, save_weights
from studyline.progress import counter
from studyline.sources.ecg.calibration import spans
from studyline.sources.ecg.gaps import with_gaps_marked
from studyline.sources.ecg.records import Record, open_record
from studyline.sources.ecg.signal import Ecg
from studyline.studies.ecg_delineation.method.decoding import decode, peak_of
from studyline.studies.ecg_delineation.method.model import RATE_HZ, STRIDE, Network, features
from studyline.studies.ecg_delineation.method.rates import ratio_to, resampled

WEIGHTS = "delineator.safetensors"
FOUND = pl.Schema(dict.fromkeys(("lead", "wave"), pl.String()) | dict.fromkeys(("onset", "peak", "offset"), pl.Int64()))
Source = Ecg | Record | Path | str
_BLOCK_SECONDS = 120
_MARGIN_SECONDS = 8  # beyond what the features and the network reach, so that seams do not show


class _Description(BaseModel):
    width: int = Field(ge=3, le=192)
    seen: list[str] = []
    """The digests of the records that it was trained on, so that none is ever scored."""


@dataclass(frozen=True)
class Block:
    """A stretch with margins, and its waves. Those that start within `own` are this block's to report."""

    ecg: Ecg
    waves: pl.DataFrame
    start: int
    """The record's sample at which the stretch begins. All else counts from there."""
    own: range

    def owned(self, table: pl.DataFrame, start: str) -> pl.DataFrame:
        """The rows that are its to report, with their times in the record's samples."""
        own = table.filter(pl.col(start).is_between(self.own.start, self.own.stop, "left"))
        return own.with_columns(pl.col("^.*(onset|peak|offset)$") + self.start)

    def own_waves(self) -> pl.DataFrame:
        return self.owned(self.waves, "onset")


class Delineator:
    """Finds the P waves, QRS complexes and T waves of each lead."""

    def __init__(self, network: Network, seen: Collection[str] = (), *, leads_alone: bool = False) -> None:
        self.network, self.seen, self.leads_alone = network.eval(), frozenset(seen), leads_alone

    @classmethod
    def load(cls, path: Path | str | None = None) -> Self:
        """The shipped weights, or those of a pipeline's `model` folder."""
        file = Path(__file__).with_name(WEIGHTS) if path is None else Path(path)
        file = file / WEIGHTS if file.is_dir() else file
        tensors, description = load_weights(file, _Description, "the weights of an ECG delineator")
        try:
            with torch.random.fork_rng(devices=[]):
                network = Network(description.width)
            network.load_state_dict(tensors)
        except RuntimeError:
            raise InputError(f"{file}: expected the weights of an ECG delineator.") from None
        return cls(network, description.seen)

    def save(self, folder: Path) -> None:
        save_weights(
            folder / WEIGHTS, self.network.state_dict(), _Description(width=self.network.width, seen=sorted(self.seen))
        )

    def delineate(self, source: Source) -> pl.DataFrame:
        """`lead, wave, onset, peak, offset` of an `Ecg` or a WFDB record, in its own samples."""
        return pl.concat([block.own_waves() for block in self.blocks(source)])

    def blocks(self, source: Source) -> Iterator[Block]:
        """One at a time, so that memory does not grow with the record."""
        record = opened(source)
        ratio = ratio_to(RATE_HZ, record.rate)
        grid = ratio.denominator * STRIDE // gcd(ratio.numerator, STRIDE)  # every block then meets the same strides
        size, margin = (grid * ceil(seconds * record.rate / grid) for seconds in (_BLOCK_SECONDS, _MARGIN_SECONDS))
        firsts = range(0, max(record.length, 1), size)
        for first in counter(record.name, "block", firsts) if len(firsts) > 1 else firsts:
            start = max(0, first - margin)
            ecg = with_gaps_marked(record.read(start, first + size + margin))
            yield Block(ecg, self._waves(ecg), start, range(first - start, first - start + size))

    def _waves(self, ecg: Ecg) -> pl.DataFrame:
        live, rows = np.flatnonzero(spans(ecg.signal) > 0), []
        if not len(live):
            return pl.DataFrame(schema=FOUND)
        ratio = ratio_to(RATE_HZ, ecg.rate)
        step = float(1 / ratio)
        inputs = features(resampled(ecg.signal[live], ratio))
        length, pooling = inputs.shape[1], torch.eye(len(live)) if self.leads_alone else torch.ones(1, len(live))
        with torch.inference_mode(), torch_threads(1):  # the layers are too small for more to help
            logits = self.network(torch.nn.functional.pad(inputs, (0, 0, 0, -length % STRIDE)), pooling)
        for row, probabilities in zip(live.tolist(), logits[:, :length].softmax(-1).numpy(), strict=True):
            free = 0
            for wave, *ends in decode(probabilities):
                onset, offset = max(free, round(ends[0] * step)), min(round(ends[1] * step), ecg.length - 1)
                if peak := peak_of(wave, ecg.signal[row, onset : offset + 1], ecg.rate):
                    rows.append((ecg.leads[row], wave, onset, onset + peak, free := offset))
        return pl.DataFrame(rows, FOUND, orient="row")


def opened(source: Source) -> Ecg | Record:
    return open_record(Path(source)) if isinstance(source, Path | str) else source
