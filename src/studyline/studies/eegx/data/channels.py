"""The channels and times of a recording that EEG-X can use."""

import numpy as np

from studyline.errors import InputError, listing
from studyline.sources.eeg.recording import Channel, Recording
from studyline.studies.eegx.data.scalp import Sites, sites_of


def usable_channels(recording: Recording) -> list[Channel]:
    """Those with a position that are neither marked bad nor dead. The rest need no stand-in."""
    if recording.problems:
        raise InputError(*(f"{recording.name}: {problem}" for problem in recording.problems))
    placed = [
        (channel, row) for channel, row in zip(recording.eeg_channels, recording.eeg, strict=True) if channel.position
    ]
    if not placed:
        raise InputError(
            f"{recording.name}: none of its EEG channels ({listing([each.name for each in recording.eeg_channels])}) "
            "has a known place on the scalp. Give `montage`, `rename` or `positions`."
        )
    usable = [channel for channel, row in placed if not channel.bad and np.fmax.reduce(row) > np.fmin.reduce(row)]
    if not usable:
        raise InputError(f"{recording.name}: every channel with a position is flat or marked bad. Leave it out.")
    return usable


def sites_at(channels: list[Channel]) -> Sites:
    return sites_of([channel.position for channel in channels if channel.position])


def bad_spans(recording: Recording) -> list[tuple[float, float]]:
    """The start and end, in seconds, of what MNE would reject."""
    return [(each.onset_s, each.onset_s + each.duration_s) for each in recording.events if each.marks_bad]
