"""One recording, as pretraining's input and as its target. Both have the same filter, reference and scale."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from studyline.kept import Kept
from studyline.sources.eeg.preprocessing import preprocess
from studyline.sources.eeg.recording import Channel, Recording
from studyline.sources.eeg.repeats import sketch
from studyline.sources.eeg.settings import Preprocessing
from studyline.studies.eegx.data.blinks import find_blinks
from studyline.studies.eegx.data.channels import bad_spans, sites_at, usable_channels
from studyline.studies.eegx.data.components import Components, decompose
from studyline.studies.eegx.data.store import Cleaned, Description, Route
from studyline.studies.eegx.data.subspace import reconstructed
from studyline.studies.eegx.settings import CleaningSettings

_COMPONENTS = "components.json"


def clean(
    recording: Recording, preprocessing: Preprocessing, settings: CleaningSettings, seed: int, lasting: Kept
) -> Cleaned:
    channels, rate = usable_channels(recording), preprocessing.sampling_rate
    labels, sites = [channel.label for channel in channels], sites_at(channels)
    raw = preprocess(recording, labels, preprocessing.model_copy(update={"reference": "recorded"}))
    components = (
        _decomposed(recording, channels, seed, lasting) if len(channels) >= settings.least_ica_channels else None
    )
    route: Route = "ica"
    if components:
        target = raw - components.artefacts(raw)
    elif (rebuilt := reconstructed(raw, rate, settings.cutoff)) is None:
        route, target = "none", raw
    else:
        route, target = "subspace", rebuilt
    description = Description(
        name=recording.name,
        person=recording.facts.get("subject") or recording.name,
        labels=labels,
        left_out=len(recording.eeg) - len(channels),
        original_rate=recording.sampling_rate,
        samples=raw.shape[1],
        stretches=_sound_stretches(target, recording, preprocessing),
        route=route,
        components=components.counts if components else {},
        removed_uv=np.nan_to_num(raw - target).std(axis=1, dtype=np.float64).round(2).tolist(),
    )
    blinks = find_blinks(components, raw, sites, rate) if components else None
    return Cleaned(description, np.stack([raw, target]), sites, sketch(recording), blinks)


def _decomposed(recording: Recording, channels: list[Channel], seed: int, lasting: Kept) -> Components | None:
    """Once for each signal, whatever else changes in its corpus."""
    about = repr((recording.eeg_channels, recording.sampling_rate, recording.gaps, seed))
    place = lasting.under(about, recording.eeg.tobytes())
    if found := place.find():
        return Components.model_validate_json((found / _COMPONENTS).read_bytes())
    if components := decompose(recording, channels, seed):
        text = components.model_dump_json()
        place.keep(lambda folder: (folder / _COMPONENTS).write_text(text, encoding="utf-8"))
    return components


def _sound_stretches(
    target: NDArray[np.float32], recording: Recording, settings: Preprocessing
) -> list[tuple[int, int]]:
    """Runs of whole seconds between gaps, without a lost sample or a BAD mark, and within the limits once cleaned."""
    rate, stretches = settings.sampling_rate, []
    second, marked = round(rate), np.zeros(target.shape[1], bool)
    for first_s, last_s in bad_spans(recording):
        marked[max(0, int(first_s * rate)) : int(last_s * rate) + 1] = True
    gaps = (min(round(gap * rate / recording.sampling_rate), len(marked)) for gap in recording.gaps)
    for start, end in pairwise(sorted({0, len(marked), *gaps})):
        whole = slice(start, end - (end - start) % second)
        spans = np.ptp(target[:, whole].reshape(len(target), -1, second), axis=2)
        sound = (spans.min(axis=0) >= settings.flat_uv) & (spans.max(axis=0) <= (settings.reject_uv or np.inf))
        sound &= ~marked[whole].reshape(-1, second).any(axis=1)
        edges = start + np.flatnonzero(np.diff(sound, prepend=False, append=False)).reshape(-1, 2) * second
        stretches += [(first, last) for first, last in edges.tolist()]
    return stretches
