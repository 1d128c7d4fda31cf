"""Cleaning a corpus, a few recordings at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from studyline.errors import InputError, listing
from studyline.kept import Kept
from studyline.learning.workers import share, worker_count
from studyline.progress import Say
from studyline.settings import Compute
from studyline.sources.eeg.reader import read_path
from studyline.sources.eeg.recording import Recording
from studyline.sources.eeg.settings import Preprocessing
from studyline.studies.eegx.data.channels import usable_channels
from studyline.studies.eegx.data.cleaning import clean
from studyline.studies.eegx.data.simulation import path_of
from studyline.studies.eegx.data.store import Cleaned, Index, write_corpus
from studyline.studies.eegx.settings import CleaningSettings, Corpus

_SHORT_VALUES = 2_000_000


def unlabelled_recordings(name: str, corpus: Corpus, restricted: bool, warnings: list[str]) -> Iterator[Recording]:
    """All the faults are raised at the end, and nothing more is given once there is one."""
    faults: list[str] = []
    usable = 0
    for recording in read_path(path_of(corpus), corpus.read, faults):
        try:
            usable += bool(usable_channels(recording))
        except InputError as error:
            faults.append(" ".join(error.faults))
        else:
            if corpus.skip_bad or not faults:
                yield recording
    counted = f"corpora.{name}: {len(faults):,} of its recordings cannot be used."
    if faults and not (corpus.skip_bad and usable):
        advice = "`studyline neurodoc scan` says why. Give what the files do not say under `read`."
        advice += " `skip_bad: true` leaves them out." * bool(usable)
        raise InputError(*faults * (not restricted), f"{counted} {advice}")
    if faults:
        warnings.append(f"{counted} They are left out." + f" {listing(faults, 3)}" * (not restricted))


@dataclass(frozen=True)
class Cleaner:
    preprocessing: Preprocessing
    settings: CleaningSettings
    seed: int
    compute: Compute
    lasting: Kept
    restricted: bool

    def store(self, folder: Path, recordings: Iterator[Recording], simulated: bool, say: Say) -> None:
        write_corpus(
            folder, self._cleaned(recordings, say), Index(preprocessing=self.preprocessing, simulated=simulated)
        )

    def _cleaned(self, recordings: Iterator[Recording], say: Say) -> Iterator[Cleaned]:
        done = 0
        for group in _groups(recordings, worker_count(self.compute)):
            yield from share([partial(self._one, each) for each in group], self.compute)
            say(f"{(done := done + len(group))} recordings cleaned")

    def _one(self, recording: Recording) -> Cleaned:
        try:
            with threadpool_limits(self.compute.threads):
                return clean(recording, self.preprocessing, self.settings, self.seed, self.lasting)
        except InputError as error:
            if not self.restricted:
                raise
            raise InputError(*(fault.replace(recording.name, "A recording") for fault in error.faults)) from None


def _groups(recordings: Iterator[Recording], workers: int) -> Iterator[list[Recording]]:
    """One long recording for each worker, or up to four short ones to keep it busy."""
    group: list[Recording] = []
    for recording in recordings:
        group.append(recording)
        if sum(min(4, 1 + each.eeg.size // _SHORT_VALUES) for each in group) >= 4 * workers:
            yield group
            group = []
    if group:
        yield group
