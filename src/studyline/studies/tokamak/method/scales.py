"""From the files' units to the networks'. Profiles become principal components. Only training shots are used."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file

from studyline.sources.shots import Values
from studyline.studies.tokamak.data.discharges import Discharges

_FAINT = 1e-6


@dataclass(frozen=True)
class Scale:
    centre: Values
    size: Values

    @classmethod
    def of(cls, values: Values) -> Self:
        centre, size = np.nanmean(values, 0), np.nanstd(values, 0)
        return cls(centre, np.where(size > _FAINT * np.abs(centre), size, np.abs(centre).clip(1)))

    def __call__(self, values: Values) -> Values:
        return (values - self.centre) / self.size

    def undone(self, values: Values) -> Values:
        return values * self.size + self.centre


@dataclass(frozen=True)
class Scales:
    centre: Values
    encoding: Values
    """Channels × scores."""
    decoding: Values
    actuators: Scale
    replayed: Scale
    realtime: Scale

    @classmethod
    def fit(cls, discharges: Discharges, components: int) -> Self:
        rows, layout = discharges.rows("training"), discharges.layout
        state = discharges.state[rows]
        axes, sizes = [], []
        for places in map(layout.of, dict.fromkeys(channel.signal for channel in layout.state)):
            variances, vectors = np.linalg.eigh(np.atleast_2d(np.cov(state[:, places].T)))
            for variance, vector in list(zip(variances, vectors.T, strict=True))[::-1][:components]:
                if variance > _FAINT**2 * variances[-1] > 0:
                    axes.append(np.zeros(len(layout.state)))
                    axes[-1][places] = vector * np.sign(vector[np.abs(vector).argmax()])
                    # Halfway to whitened: a small component is seen, but its noise does not pass for news.
                    sizes.append((variance * variances[-1]) ** 0.25)
        matrix, size = np.array(axes).reshape(-1, len(layout.state)), np.array(sizes)[:, None]
        others = (Scale.of(getattr(discharges, role)[rows]) for role in ("actuators", "replayed", "realtime"))
        return cls(state.mean(0), (matrix / size).T, matrix * size, *others)

    def scores(self, state: Values) -> Values:
        return (state - self.centre) @ self.encoding

    def profiles(self, scores: Values) -> Values:
        return scores @ self.decoding + self.centre

    def save(self, folder: Path) -> None:
        arrays = {
            name: np.array([each.centre, each.size]) if isinstance(each, Scale) else each
            for name, each in vars(self).items()
        }
        save_file({name: np.ascontiguousarray(each) for name, each in arrays.items()}, folder / "scales.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays = load_file(folder / "scales.safetensors")
        others = (Scale(*arrays[role]) for role in ("actuators", "replayed", "realtime"))
        return cls(arrays["centre"], arrays["encoding"], arrays["decoding"], *others)
