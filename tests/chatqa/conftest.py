import pytest

from studyline.progress import silent
from studyline.sources.notes.reading import read_notes
from studyline.sources.notes.storing import store_notes
from studyline.studies.chatqa.data import cohort
from studyline.studies.chatqa.data.simulation import write_notes
from studyline.studies.chatqa.method.construction.by_rules import RuleWriter
from studyline.studies.chatqa.method.structuring.rules import structure
from studyline.studies.chatqa.settings import Construction


@pytest.fixture(scope="session")
def stored_notes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notes")
    write_notes(folder / "discharge.csv.gz", patients=48, seed=5)
    store_notes(read_notes(folder / "discharge.csv.gz"), folder, silent)
    return folder


@pytest.fixture(scope="session")
def charts(stored_notes):
    return [structure(each) for each in cohort.draw(stored_notes, 48, seed=0)]


@pytest.fixture(scope="session")
def conversations(charts):
    return list(filter(None, map(RuleWriter(charts, Construction(), seed=0).write, charts)))
