import os
import re
import sys
from pathlib import Path

import pytest

from studyline.startup import quicken_imports

quicken_imports()

# DVC runs `studyline` by name, and tests must not depend on the user's Git identity.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
for role in ("AUTHOR", "COMMITTER"):
    os.environ |= {f"GIT_{role}_NAME": "tests", f"GIT_{role}_EMAIL": "tests@example.invalid"}


@pytest.fixture(scope="session", autouse=True)
def _private_dvc_cache(tmp_path_factory):
    os.environ["DVC_SITE_CACHE_DIR"] = str(tmp_path_factory.mktemp("dvc"))


@pytest.fixture(scope="session")
def checkout():
    return Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def blocks(checkout):
    """The code blocks of one language in a docs page."""

    def find(page, language):
        return re.findall(rf"^```{language}\n(.*?)^```$", (checkout / "docs" / page).read_text(), re.S | re.M)

    return find


@pytest.fixture(scope="session")
def open_data():
    if "STUDYLINE_OPEN_DATA" not in os.environ:
        pytest.skip("STUDYLINE_OPEN_DATA does not name the folder of open data")
    return Path(os.environ["STUDYLINE_OPEN_DATA"])
