"""Covariances between channels, in the tangent space at their Riemannian mean."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveFloat, validate_call
from pyriemann.estimation import Covariances
from pyriemann.tangentspace import TangentSpace
from scipy import signal

from studyline.studies.neurodoc.data.windows import Layout, Windows
from studyline.studies.neurodoc.evaluation.backbones.contract import UnsuitableError


class Tangent:
    standardise = False  # distances in the tangent space already mean something

    @validate_call
    def __init__(
        self,
        layout: Layout,
        rows: Literal["channels", "filter_bank", "evoked"] = "channels",
        recentre: bool = False,
        width_hz: PositiveFloat = 2,
    ) -> None:
        """Args:
        rows: What covaries. `filter_bank` is the channels at each stated frequency. `evoked` adds each class's mean
            wave, which makes the covariance sensitive to phase.
        recentre: Take each subject's own mean as their origin. It uses the test subject's unlabelled windows.
        width_hz: Of each band of the filter bank.
        """
        edges = [(hz - width_hz / 2, hz + width_hz / 2) for hz in layout.frequencies]
        if rows == "filter_bank" and not (edges and edges[0][0] > 0 and edges[-1][1] < layout.sampling_rate / 2):
            raise UnsuitableError("a filter bank needs classes that state their `hz`, below half the sampling rate")
        if rows == "evoked" and not layout.classes:
            raise UnsuitableError("evoked covariances need classes")
        self.layout, self.rows, self.recentre, self.edges = layout, rows, recentre, edges
        self.space, self.means = TangentSpace(), np.empty((0, layout.samples))

    def fit(self, windows: Windows) -> None:
        if self.rows == "evoked":
            classes = [windows.where(windows.y == y) for y in range(self.layout.classes)]
            self.means = np.concatenate(
                [sum(batch.sum(axis=0) for batch in each.batches()) / len(each) for each in classes]
            )
        if not self.recentre:
            self.space.fit(self._covariances(windows))

    def transform(self, windows: Windows) -> NDArray[np.float64]:
        covariances = self._covariances(windows)
        if not self.recentre:
            return np.asarray(self.space.transform(covariances))
        size, subjects = covariances.shape[1], windows.table["subject"].to_numpy()
        vectors = np.empty((len(windows), size * (size + 1) // 2))
        for subject in np.unique(subjects):
            vectors[subjects == subject] = TangentSpace().fit_transform(covariances[subjects == subject])
        return vectors

    def _covariances(self, windows: Windows) -> NDArray[np.float64]:
        return np.concatenate([Covariances("oas").transform(self._extended(batch)) for batch in windows.batches()])

    def _extended(self, batch: NDArray[np.float32]) -> NDArray[np.float64]:
        if self.rows == "filter_bank":
            bank = (
                signal.butter(4, band, "bandpass", fs=self.layout.sampling_rate, output="sos") for band in self.edges
            )
            return np.concatenate([signal.sosfiltfilt(each, batch, padlen=batch.shape[2] - 1) for each in bank], axis=1)
        return np.concatenate(
            [np.broadcast_to(self.means, (len(batch), *self.means.shape)), batch], 1, dtype=np.float64
        )
