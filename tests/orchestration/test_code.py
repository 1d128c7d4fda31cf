"""Which edits to the code change which fingerprints."""

import importlib
import sys

import pytest

from studyline.orchestration.catalogue import find_study
from studyline.orchestration.code import CodeIndex

PACKAGE = {
    "__init__.py": "",
    "steps.py": """
from lab.settings import Fitting, Looks
SCALE = 2
WEIGHTS = {}
for key in "ab":
    WEIGHTS[key] = 1
from lab.starred import *
def train(fitting: Fitting):
    '''Trains.'''
    from lab.science import Model
    from lab.science import smooth
    return Model(SCALE, WEIGHTS)
def draw(train, looks: Looks):
    from lab.science import figures
""",
    "settings.py": "class Fitting:\n    rate = 1\nclass Looks:\n    size = 3\n",
    "science/__init__.py": "from .model import Model\nfrom .figures import plot\nfrom .filters import *\n",
    "science/filters.py": "smooth = 5\n",
    "starred.py": "LIMIT = 6\n",
    "science/model.py": "from . import helpers\nclass Model:\n    'A model.'\n    depth = 4\n",
    "science/helpers.py": "def double(x):\n    return x * 2\n",
    "science/figures.py": "def plot():\n    return 'page.html', 'red'\n",
    "science/page.html": "<p>",
}


@pytest.mark.parametrize(
    ("file", "old", "new", "stale"),
    [
        ("science/model.py", "'A model.'", "'Reworded.'  # and a comment\n", []),
        ("science/helpers.py", "x * 2", "(\n x*2\n)", []),
        ("steps.py", "Trains.", "Fits.", []),
        ("science/model.py", "depth = 4", "depth = 5", ["train"]),
        ("science/helpers.py", "x * 2", "x * 2.0", ["train"]),
        ("science/figures.py", "red", "blue", ["draw"]),
        ("science/page.html", "<p>", "<div>", ["draw"]),
        ("settings.py", "rate = 1", "rate = 2", ["train"]),
        ("settings.py", "size = 3", "size = 2", ["draw"]),
        ("settings.py", "size = 3", "size = 3\nFitting.rate = 9", ["train", "draw"]),
        ("steps.py", "SCALE = 2", "SCALE = 3", ["train"]),
        ("steps.py", "[key] = 1", "[key] = 2", ["train", "draw"]),
        ("starred.py", "6", "7", ["train", "draw"]),
        ("science/filters.py", "5", "6", ["train"]),
    ],
)
def test_an_edit_changes_the_steps_that_reach_it(tmp_path, monkeypatch, file, old, new, stale):
    for name, text in PACKAGE.items():
        (tmp_path / "lab" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "lab" / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    for name in [name for name in sys.modules if name.partition(".")[0] == "lab"]:
        del sys.modules[name]
    steps = importlib.import_module("lab.steps")

    before = {step: CodeIndex().hashes([step]) for step in (steps.train, steps.draw)}
    (tmp_path / "lab" / file).write_text(PACKAGE[file].replace(old, new))
    assert [step.__name__ for step in before if CodeIndex().hashes([step]) != before[step]] == stale


def test_a_package_of_settings_counts_by_definition():
    reached = CodeIndex().hashes([find_study("elpac").study.asset("features").function])
    assert "studyline.studies.elpac.settings.design" in reached
    assert "studyline.studies.elpac.settings" not in reached  # where the report's title is


def test_elpacs_training_reaches_its_science_and_no_figure_or_plumbing():
    reached = {asset.name: set(CodeIndex().hashes([asset.function])) for asset in find_study("elpac").study.assets}
    assert {"studyline.studies.elpac.method.model", "studyline.learning.fit"} <= reached["model"] & reached["folds"]
    assert "studyline.studies.elpac.method.estimator" in reached["evaluation"]  # through the package's lazy re-export
    assert [name for name, modules in reached.items() if "studyline.studies.elpac.report.figures" in modules] == [
        "report"
    ]
    assert not [module for modules in reached.values() for module in modules if "orchestration" in module]
