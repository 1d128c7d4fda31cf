"""Write <version>.tar.xz: a workspace of this release, with every study's tiny pipeline. Run it once for each release.

Its data is simulated, and only the study `sleep` keeps all of its steps.
`expected/` holds what each model predicted, and `expected/inputs.json` for which input.
"""

import json
import lzma
import os
import runpy
import shutil
import sys
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

from studyline import __version__
from studyline.cli.main import app
from studyline.orchestration.catalogue import find_study, shipped_names
from studyline.orchestration.workspace import Workspace
from studyline.review.desk import Action
from studyline.review.history import COMPLETED, History

HERE = Path(__file__).resolve().parent
# Copies of the models lie far apart in the archive.
COMPRESSION = [{"id": lzma.FILTER_LZMA2, "preset": 9}]


def studyline(*arguments):
    assert not app(list(arguments), standalone_mode=False), arguments


def add_tiny(name):
    """With its inputs in a folder of its own. Returns the data to predict for, if it has any."""
    tiny = runpy.run_path(str(HERE.parent / name / "tiny.py"))
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "data/raw").mkdir(parents=True)
        tiny["write_inputs"](Path(scratch))
        for folder in ("data/raw", "entries"):
            if Path(scratch, folder).exists():
                shutil.copytree(Path(scratch, folder), Path(folder, name))

    def moved(text):
        return text.replace("data/raw/", f"data/raw/{name}/").replace("entries/", f"entries/{name}/")

    Path(f"pipelines/{name}.yaml").write_text(moved(tiny["PIPELINE"]))
    return moved(tiny.get("NEW_DATA", ""))


def lighten(name, study, data):
    """Leave the model or the evaluation, what a prediction reads, and any language model."""
    for folder in Path("data", name).glob("*/"):
        if folder.name not in [asset.name for asset in study.assets if asset.role != "data"]:
            shutil.rmtree(folder)
    for file in [each for each in Path("data/raw", name).rglob("*") if each.is_file()]:
        is_read = data and file.as_posix().startswith(data.removesuffix(Path(data).suffix))
        if not (is_read or (data and (file.parent / "config.json").exists())):
            file.unlink()


def fill():
    studyline("init", ".")
    for demo in Path("pipelines").glob("*.yaml"):
        demo.unlink()
    studyline("new-study", "sleep")
    studyline("run", "sleep")
    predicted = {"sleep": "data/raw/sleep_simulated.csv"}
    for name in shipped_names():
        data, study = add_tiny(name), find_study(name).study
        studyline("run", name, "--until", (study.with_role("model") or study.with_role("evaluation")).name)
        lighten(name, study, study.with_role("model") and data)
        predicted |= {name: data} if study.with_role("model") else {}
    Path("expected").mkdir()
    Path("expected/inputs.json").write_text(json.dumps(predicted, indent=1))
    for name, data in predicted.items():
        studyline("predict", name, data, "--output", f"expected/{name}.parquet")
    history = History(Workspace.find().root / "reviews/neurodoc.jsonl")
    history.decide(
        "oddball", Action("complete", "", "", state=COMPLETED), by="tests", note="Kept.", hashes={"task": "0"}
    )
    studyline("clean")


def anonymous(member):
    is_passing = {"__pycache__", ".work", "tmp"} & set(Path(member.name).parts)
    return None if is_passing else member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    if (archive := HERE / f"{__version__}.tar.xz").exists():
        sys.exit(f"{archive.name} exists, and what a release stored never changes.")
    sys.argv, os.environ["USER"] = ["studyline"], "tests"  # MLflow records both
    with tempfile.TemporaryDirectory() as home:
        with chdir(home):
            fill()
        with lzma.open(archive, "wb", filters=COMPRESSION) as file, tarfile.open(fileobj=file, mode="w") as tar:
            tar.add(home, ".", filter=anonymous)
