"""A task's windows as the encoder takes them, as recorded or with something taken away or added."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from studyline.studies.eegx.data.blinks import Blink, any_blink
from studyline.studies.eegx.data.scalp import Arrays, Sites, sites_of
from studyline.studies.neurodoc import Windows

_CHANNEL_COUNTS = (32, 12, 8, 4, 2)
_NOISE_SHARES = (0.25, 0.5, 1, 2)


class Condition(NamedTuple):
    kind: Literal["recorded", "channels", "noise", "blinks"]
    level: float = 0
    """The channels that are left, or the deviation of white noise as a share of the window's."""


RECORDED, BLINKS = Condition("recorded"), Condition("blinks")


@dataclass(frozen=True)
class Labelled:
    """Only the channels with a position."""

    windows: Windows

    @property
    def sites(self) -> Sites:
        return sites_of([position for position in self.windows.layout.positions if position])

    @property
    def y(self) -> NDArray[np.int64]:
        return self.windows.y.astype(int)

    def where(self, chosen: Any) -> Self:
        return replace(self, windows=self.windows.where(chosen))

    def signal(self, among: Any) -> NDArray[np.float32]:
        return self._placed(self.windows.signal(among))

    def conditions(self, blinks: Sequence[Blink]) -> list[Condition]:
        fewer = [Condition("channels", count) for count in _CHANNEL_COUNTS if count < len(self.sites)]
        return [RECORDED, *fewer, *(Condition("noise", share) for share in _NOISE_SHARES), *[BLINKS] * bool(blinks)]

    def batches(self, condition: Condition = RECORDED, seed: int = 0, blinks: Sequence[Blink] = ()) -> Iterator[Arrays]:
        """The same for every method, given the seed."""
        random, sites = np.random.default_rng(seed), self.sites
        for eeg in map(self._placed, self.windows.batches()):
            if condition.kind == "channels":
                eeg, kept = some_channels(eeg, sites, int(condition.level), random)
                kept[..., 2] = np.arange(condition.level)  # as a smaller headset's file would number them
                yield eeg, kept
                continue
            if condition.kind == "noise":
                deviation = condition.level * np.median(eeg.std(axis=2), axis=1)[:, None, None]
                eeg += deviation * random.standard_normal(eeg.shape, np.float32)
            elif condition.kind == "blinks":
                eeg += np.stack([any_blink(blinks, sites, eeg.shape[2], random) for _ in eeg])
            yield eeg, sites

    def _placed(self, eeg: NDArray[np.float32]) -> NDArray[np.float32]:
        return eeg[:, [position is not None for position in self.windows.layout.positions]]


def some_channels(eeg: NDArray[np.float32], sites: Sites, count: int, random: np.random.Generator) -> Arrays:
    """Each window gets a choice of its own."""
    rows = np.sort(random.random(eeg.shape[:2]).argsort()[:, :count])
    return np.take_along_axis(eeg, rows[..., None], axis=1), sites[rows]
