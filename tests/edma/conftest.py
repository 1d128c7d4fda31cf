import pytest
from PIL import Image

from studyline.studies.edma.data.sources import ingest
from studyline.studies.edma.settings import Selection, Simulated


@pytest.fixture(scope="session")
def clubs(tmp_path_factory):
    return ingest(tmp_path_factory.mktemp("clubs"), Simulated(simulated=24), Selection(), restricted=False)


@pytest.fixture
def folder(tmp_path):
    """A user's own files."""
    (own := tmp_path / "own").mkdir()
    rows = ["Ash Vale,Eden,1901,120", "Brook End,Dever,1925,80", "Cold Quay,Frome,1950,300", "Dun Weir,Eden,1888,45"]
    (own / "boats.csv").write_text("\n".join(["Club,River,Founded,Members", *rows]))
    for row, trade, colour in zip(rows, ("bakers", "miners", "weavers", "tailors"), ("red", "blue") * 2, strict=True):
        name = row.partition(",")[0].replace(" ", "_")
        (own / f"{name}.txt").write_text(f"It was started by {trade}.")
        Image.new("RGB", (32, 32), colour).save(own / f"{name.lower()}.png")
    return own
