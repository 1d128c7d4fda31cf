import runpy
from pathlib import Path

import pytest

from studyline.progress import silent
from studyline.sources.pose.settings import PoseFolder
from studyline.studies.eclipse.data.ingestion import ingest


@pytest.fixture(scope="session")
def flights(tmp_path_factory):
    """A small rendered data set, which no test may change."""
    root = tmp_path_factory.mktemp("rendered")
    runpy.run_path(Path(__file__).with_name("tiny.py"))["write_flights"](root)
    return root / "data/raw/flights"


@pytest.fixture(scope="session")
def read():
    def frames(folder, *, trains=True, decodes=True, warnings=None, **keys):
        sources = {"mine": PoseFolder(path=folder, **keys)}
        return ingest(sources, trains, decodes, 0, 1, silent, [] if warnings is None else warnings)

    return frames
