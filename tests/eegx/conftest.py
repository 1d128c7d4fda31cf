import numpy as np
import pytest
import torch

from studyline.kept import NOTHING_KEPT
from studyline.progress import silent
from studyline.settings import Compute
from studyline.sources.eeg.montages import STANDARD, positions
from studyline.sources.eeg.settings import Preprocessing
from studyline.studies.eegx.data.ingestion import Cleaner, unlabelled_recordings
from studyline.studies.eegx.data.scalp import sites_of
from studyline.studies.eegx.data.simulation import write_clinic, write_headband
from studyline.studies.eegx.data.store import read_corpus
from studyline.studies.eegx.method.model import Architecture, Encoder
from studyline.studies.eegx.settings import CleaningSettings, Corpus, EncoderSettings


@pytest.fixture(autouse=True)
def _one_thread():
    """On such small tensors, torch's threads mostly wait for each other, and for the other test process."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def sites():
    return lambda names: torch.from_numpy(sites_of([positions(STANDARD)[name] for name in names]))[None]


@pytest.fixture(scope="session")
def encoder():
    def make(by_index=False, **settings):
        settings = EncoderSettings(**{"width": 16, "layers": 1, "phase": True} | settings)
        return Encoder.untrained(Architecture(encoder=settings, sampling_rate=128, by_index=by_index), 0).eval()

    return make


@pytest.fixture(scope="session")
def noise():
    return lambda *shape: torch.from_numpy(20 * np.random.default_rng(0).standard_normal(shape, np.float32))


@pytest.fixture(scope="session")
def cleaned(tmp_path_factory):
    def clean(path, name="corpus", lasting=NOTHING_KEPT, restricted=False, warnings=None, **corpus):
        folder = tmp_path_factory.mktemp("cleaned")
        cleaner = Cleaner(Preprocessing(), CleaningSettings(), 0, Compute(workers=1), lasting, restricted)
        recordings = unlabelled_recordings(
            name, Corpus(path=path, **corpus), restricted, [] if warnings is None else warnings
        )
        cleaner.store(folder, recordings, True, silent)
        return read_corpus(folder, name)

    return clean


@pytest.fixture(scope="session")
def raw_corpus(tmp_path_factory):
    """Two people under a 19-channel cap, and two under a headband."""
    folder = tmp_path_factory.mktemp("raw")
    write_clinic(folder, people=2)
    write_headband(folder, people=2)
    return folder


@pytest.fixture(scope="session")
def corpus(cleaned, raw_corpus):
    return cleaned(raw_corpus)
