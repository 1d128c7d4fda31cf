"""The kernel that needs no Python, `kernel.yaml`: what turns a corpus's files into labelled recordings.

It adds facts, events and misc channels. What the files hold always passes through.
"""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from operator import add
from typing import Self
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator, model_validator

from studyline.errors import InputError, suggestion
from studyline.settings import Names, Settings
from studyline.sources.eeg.recording import Event, Recording
from studyline.sources.eeg.settings import Reading
from studyline.studies.neurodoc.data.language import Evidence, meets

_FACT = re.compile(r"\{([A-Za-z_]\w*)}")
_EDGE_OF_NUMBER = r"(?:(?<!\d)(?=\d)|(?<=\d)(?!\d))"
"""Where two captures part that have nothing between them, as in PD01."""


class Participants(Settings):
    """A table inside the corpus, with a row for each subject."""

    file: str
    key: str
    columns: dict[str, str]
    """Each fact, with the column that holds it."""

    @field_validator("file")
    @classmethod
    def _inside(cls, file: str) -> str:
        if file.startswith("/") or "/." in "/" + file.removeprefix("./"):
            raise ValueError(
                "Expected a path inside the corpus, with no hidden part, so that the data's hash covers it."
            )
        return file


class DerivedEvent(Settings):
    """By default, one that lasts the whole recording."""

    name: str
    where: dict[str, Names] = Field(default_factory=dict)
    """Only in recordings with one of these values of each fact."""
    at: Names = ()
    """One for each of these events."""
    until: Names = ()
    """Each lasts until the next of these. Without one before the next `at`, it is left out."""
    duration: float | None = Field(None, gt=0)
    channel: str | None = None
    """One for each stretch in which this misc channel `equals` a value."""
    equals: float | None = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if (self.channel is None) != (self.equals is None) or (self.channel and self.at):
            raise ValueError("Give `channel` and `equals` together, and then no `at`.")
        if (self.until and self.duration) or ((self.until or self.duration) and not self.at):
            raise ValueError("Give either `until` or `duration`, and only with `at`.")
        return self

    def events_in(self, recording: Recording) -> list[Event]:
        if not meets(recording.facts, self.where):
            return []
        if self.channel:
            if self.channel not in recording.misc:
                advice = suggestion(self.channel, recording.misc)
                raise InputError(f"{recording.name}: it has no misc channel '{self.channel}'. {advice}")
            edges = np.flatnonzero(np.diff(recording.misc[self.channel] == self.equals, prepend=False, append=False))
            spans = (edges.reshape(-1, 2) / recording.sampling_rate).tolist()
            return [Event(start, end - start, self.name) for start, end in spans]
        if self.until:
            return [Event(*each, self.name) for each in _paired(recording.events, self.at, self.until)]
        if self.at:
            cues = (each for each in recording.events if each.label in self.at)
            return [Event(each.onset_s, self.duration or each.duration_s, self.name) for each in cues]
        return [Event(0, recording.duration_s, self.name)]


class Latency(Settings):
    """A misc channel that holds, from each `at` event to the next `until`, the seconds between them."""

    name: str
    at: Names
    until: Names

    def channel_in(self, recording: Recording) -> NDArray[np.float32]:
        values, rate = np.full(recording.eeg.shape[1], np.nan, np.float32), recording.sampling_rate
        for onset, latency in _paired(recording.events, self.at, self.until):
            values[round(onset * rate) : round((onset + latency) * rate) + 1] = latency
        return values


class Kernel(Settings):
    id: str
    files: Names = ("**",)
    """Patterns for the files' paths. `{fact}` captures a fact, `*` stays in one folder, and `**` does not."""
    compose: dict[str, str] = Field(default_factory=dict)
    """Facts put together from captured ones, as in `subject: '{group}{number}'`."""
    exclude: dict[str, str] = Field(default_factory=dict)
    """Patterns of files or recordings to leave out, each with the reason."""
    read: Reading = Reading()
    constants: dict[str, str] = Field(default_factory=dict)
    participants: Participants | None = None
    events: tuple[DerivedEvent, ...] = ()
    misc: tuple[Latency, ...] = ()
    evidence: tuple[Evidence, ...] = ()

    @field_validator("files", "exclude")
    @classmethod
    def _are_patterns(cls, patterns: Sequence[str]) -> Sequence[str]:
        for pattern in patterns:
            try:
                _compiled(pattern)
            except re.error:
                raise ValueError(f"'{pattern}' captures the same fact twice. Replace one by *.") from None
        return patterns

    @model_validator(mode="after")
    def _composes_what_is_captured(self) -> Self:
        captured = {fact for pattern in self.files for fact in _FACT.findall(pattern)}
        for fact in (fact for template in self.compose.values() for fact in _FACT.findall(template)):
            if fact not in captured:
                raise ValueError(f"compose: `files` captures no {{{fact}}}. {suggestion(fact, sorted(captured))}")
        return self

    def captures(self, name: str) -> dict[str, str] | None:
        """The facts in a file's path. None if no pattern matches it."""
        matches = (_match(pattern, name) for pattern in self.files)
        if (facts := next((match.groupdict() for match in matches if match), None)) is None:
            return None
        return facts | {
            fact: _FACT.sub(lambda part: facts[part[1]], template)
            for fact, template in self.compose.items()
            if facts.keys() >= set(_FACT.findall(template))
        }

    def excluding(self, name: str) -> list[str]:
        return [pattern for pattern in self.exclude if pattern == name or _match(pattern, name)]

    def cues(self, labels: Sequence[str]) -> tuple[str, ...]:
        """These events, and those that they start at. A file holds the latter without the kernel."""
        found = list(labels)
        for derived in reversed(self.events):
            found += derived.at * (derived.name in found)
        return tuple(dict.fromkeys(found))

    def apply(self, recording: Recording, participants: Mapping[str, dict[str, str]]) -> Recording:
        """`participants` is by `subject_key`."""
        facts = recording.facts | self.constants | (self.captures(recording.name.partition("#")[0]) or {})
        recording = replace(recording, facts=facts | participants.get(subject_key(facts.get("subject", "")), {}))
        for derived in self.events:  # each may build on those before it
            recording = replace(recording, events=tuple(sorted([*recording.events, *derived.events_in(recording)])))
        return replace(recording, misc=recording.misc | {each.name: each.channel_in(recording) for each in self.misc})


def subject_key(subject: str) -> str:
    """So that `Subject07` in a table is the `7` or `sub-07` of a file's name."""
    folded = normalize("NFC", subject).strip().casefold()
    return re.sub(r"^(subject|subj|sub|participant)?[-_ ]?0*(?=\d)|^sub-", "", folded)


def _match(pattern: str, name: str) -> re.Match[str] | None:
    """macOS writes an accent apart from its letter."""
    return _compiled(normalize("NFC", pattern)).fullmatch(normalize("NFC", name))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    def translated(piece: str) -> str:
        if field := _FACT.fullmatch(piece):
            return f"(?P<{field[1]}>[^/]+?)"
        return {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}.get(piece) or re.escape(piece)

    pieces = [piece for piece in re.split(r"(\{\w+}|\*\*/?|\*)", pattern) if piece]
    free = [piece == "*" or bool(_FACT.fullmatch(piece)) for piece in pieces]
    joints = [_EDGE_OF_NUMBER * (before and after) for before, after in pairwise([False, *free])]
    return re.compile("".join(map(add, joints, map(translated, pieces))), re.IGNORECASE)


def _paired(events: Sequence[Event], starts: Names, ends: Names) -> list[tuple[float, float]]:
    """Each start's onset, and the time to the first end that comes no later than the next start."""
    onsets = sorted(each.onset_s for each in events if each.label in starts)
    endings = sorted(each.onset_s for each in events if each.label in ends)
    return [
        (onset, endings[index] - onset)
        for onset, following in pairwise([*onsets, np.inf])
        if (index := bisect_right(endings, onset)) < len(endings) and endings[index] <= following
    ]
