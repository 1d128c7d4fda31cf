"""Features of a window's spectrum. Nothing in them is fitted."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveFloat, PositiveInt, validate_call
from scipy import signal

from studyline.studies.neurodoc.data.windows import Layout, Windows
from studyline.studies.neurodoc.evaluation.backbones.contract import UnsuitableError

_BAND_EDGES_HZ = (1, 4, 8, 13, 30, 45)


class BandPower:
    """Each channel's log power in the five usual bands, or in bins of one width over the same range."""

    @validate_call
    def __init__(self, layout: Layout, bin_hz: PositiveFloat | None = None) -> None:
        self.rate = layout.sampling_rate
        self.segment = min(layout.samples, round(self.rate / min(bin_hz or 1, 1)))
        low, high = _BAND_EDGES_HZ[0], _BAND_EDGES_HZ[-1]
        edges = np.arange(low, high + bin_hz, bin_hz) if bin_hz else np.array(_BAND_EDGES_HZ)
        frequencies = np.fft.rfftfreq(self.segment, 1 / self.rate)
        bands = np.array([(frequencies >= lower) & (frequencies < upper) for lower, upper in pairwise(edges)])
        self.bands = bands[bands.any(axis=1)].T  # a short window has no frequency in some

    def transform(self, windows: Windows) -> NDArray[np.float64]:
        spectra = (signal.welch(batch, self.rate, nperseg=self.segment)[1] for batch in windows.batches())
        return np.concatenate([np.log(each @ self.bands + 1e-12).reshape(len(each), -1) for each in spectra])


class SinusoidCorrelation:
    """The first canonical correlation of the channels with the harmonics of each frequency that a class states."""

    @validate_call
    def __init__(self, layout: Layout, harmonics: PositiveInt = 2) -> None:
        nyquist, time = layout.sampling_rate / 2, np.arange(layout.samples) / layout.sampling_rate
        if not layout.frequencies or max(layout.frequencies) >= nyquist:
            raise UnsuitableError("it needs classes that state their `hz`, below half the sampling rate")
        self.references = []
        for hz in layout.frequencies:
            phases = 2 * np.pi * np.outer([n * hz for n in range(1, harmonics + 1) if n * hz < nyquist], time)
            self.references.append(_basis(np.concatenate([np.sin(phases), np.cos(phases)])))

    def transform(self, windows: Windows) -> NDArray[np.float64]:
        # Canonical correlations are the singular values of the product of two orthonormal bases.
        return np.concatenate(
            [
                np.stack([np.linalg.norm(basis @ each.T, 2, axis=(1, 2)) for each in self.references], axis=1)
                for basis in map(_basis, windows.batches())
            ]
        )


def _basis(rows: NDArray[np.floating]) -> NDArray[np.float64]:
    """Orthonormal rows with the same span, once centred. An average reference leaves one of them zero."""
    _, sizes, basis = np.linalg.svd(rows - rows.mean(axis=-1, keepdims=True, dtype=np.float64), full_matrices=False)
    return np.asarray(basis * (sizes > 1e-5 * sizes[..., :1])[..., None])
