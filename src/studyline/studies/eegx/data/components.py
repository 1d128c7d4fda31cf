"""Artefacts as independent components, which ICLabel names."""

from collections import Counter
from collections.abc import Sequence

import mne
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from studyline.sources.eeg.preprocessing import preprocess
from studyline.sources.eeg.quiet import quietly
from studyline.sources.eeg.recording import Channel, Recording
from studyline.sources.eeg.settings import Preprocessing

KEPT, EYE = ("brain", "other"), "eye blink"
_CLASSES = ("brain", "muscle", EYE, "heart", "line noise", "channel noise", "other")
_HIGHEST_RATE, _HIGHEST_HZ = 256, 100  # ICLabel reads the spectrum up to 100 Hz
_LEAST_S, _MOST_S = 20, 300
_SAMPLES_PER_WEIGHT = 20
_WILDEST_UV = 2000


class Components(BaseModel):
    """Both matrices are spatial, so they hold at any rate and in any band."""

    labels: list[str]
    unmixing: list[list[float]]
    """Components by channels."""
    maps: list[list[float]]
    """Channels by components, in the recording's own reference."""

    def artefacts(self, eeg: NDArray[np.float32]) -> NDArray[np.float32]:
        removed = [label not in KEPT for label in self.labels]
        return np.asarray(np.array(self.maps)[:, removed] @ np.array(self.unmixing)[removed], np.float32) @ eeg

    @property
    def counts(self) -> dict[str, int]:
        return dict(sorted(Counter(self.labels).items()))


def decompose(recording: Recording, channels: Sequence[Channel], seed: int) -> Components | None:
    """Extended infomax on the average reference, before any downsampling. None if too little of the signal is sound."""
    from mne_icalabel.iclabel import iclabel_label_components  # takes seconds to import

    rate = min(_HIGHEST_RATE, round(recording.sampling_rate))
    wide = Preprocessing(sampling_rate=rate, band_hz=(1, min(_HIGHEST_HZ, 0.49 * rate)))
    eeg = _sound_seconds(preprocess(recording, [channel.label for channel in channels], wide), rate)
    if eeg.shape[1] < _LEAST_S * rate:
        return None
    averaged = eeg - eeg.mean(axis=0)
    variances = np.linalg.eigvalsh(np.cov(averaged))
    count = min((variances > 1e-6 * variances[-1]).sum(), int(np.sqrt(eeg.shape[1] / _SAMPLES_PER_WEIGHT)))
    if count < 2:
        return None
    with quietly():
        raw = mne.io.RawArray(averaged * 1e-6, mne.create_info([each.label for each in channels], rate, "eeg"))
        raw.set_montage(
            mne.channels.make_dig_montage({each.label: each.position for each in channels}, coord_frame="head")
        )
        options = {"ortho": False, "extended": True, "tol": 1e-4}
        ica = mne.preprocessing.ICA(int(count), method="picard", fit_params=options, max_iter=200, random_state=seed)
        probabilities = iclabel_label_components(raw, ica.fit(raw), inplace=False, backend="torch")
    unmixing = ica.unmixing_matrix_ @ ica.pca_components_[:count] @ (np.eye(len(channels)) - 1 / len(channels))
    maps = np.linalg.lstsq((unmixing @ eeg).T, eeg.T)[0].T  # an artefact also reaches the reference electrode
    labels = [_CLASSES[index] for index in probabilities.argmax(axis=1)]
    return Components(labels=labels, unmixing=unmixing.tolist(), maps=maps.tolist())


def _sound_seconds(eeg: NDArray[np.float32], rate: int) -> NDArray[np.float64]:
    """Spread over the recording. One loose contact would otherwise take up the components."""
    seconds = eeg[:, : eeg.shape[1] // rate * rate].reshape(len(eeg), -1, rate)
    spans = np.ptp(seconds, axis=2).max(axis=0)
    sound = np.flatnonzero((spans > 0.1) & (spans < _WILDEST_UV))
    chosen = sound[np.linspace(0, len(sound) - 1, min(len(sound), _MOST_S)).round().astype(int)]
    return seconds[:, chosen].reshape(len(eeg), -1).astype(np.float64)
