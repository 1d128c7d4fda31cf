"""A data set's recordings, for another study to read."""

from collections.abc import Iterator
from dataclasses import replace

from studyline.sources.eeg.recording import Recording
from studyline.studies.neurodoc.data.corpus import Corpus
from studyline.studies.neurodoc.data.entry import Entry
from studyline.studies.neurodoc.data.kernel import subject_key
from studyline.studies.neurodoc.data.simulation import recordings_of
from studyline.studies.neurodoc.settings import Dataset


def recordings(dataset: Dataset) -> Iterator[Recording]:
    """One at a time, with the kernel applied, and the subject spelt as in the tasks' windows."""
    corpus = Corpus(recordings_of(dataset), Entry.read(dataset.entry))
    for recording in corpus.audited_recordings():
        yield replace(recording, facts=recording.facts | {"subject": subject_key(recording.facts.get("subject", ""))})
