"""Making a workspace."""

import shutil
import subprocess
import sys
import warnings
from pathlib import Path

from studyline.errors import InputError
from studyline.orchestration.catalogue import shipped_names
from studyline.orchestration.scaffold.pipelines import demo
from studyline.orchestration.schema import write_schema
from studyline.orchestration.versioning import write_stages
from studyline.orchestration.workspace import Workspace

WORKSPACE_FILES = {
    "workspace.yaml": "load_from:\n  - python_module: studyline.assets.definitions\n",
    ".gitattributes": "reviews/*.jsonl merge=union\n",
    ".dvcignore": "__pycache__/\n.DS_Store\n",
    "data/README.md": (
        "Put your own files in `raw/`. Each pipeline's outputs are in a folder of its name, versioned by DVC.\n"
        "`.variants/` holds runs with `--set`, and `.work/` unfinished work. `studyline clean` prunes both.\n"
    ),
    "mlflow/README.md": (
        "MLflow's database and artifacts, which `studyline ui` shows. They are not versioned.\n"
        "A run restores its own entry, but earlier runs and model versions are only here.\n"
    ),
}
GIT_IGNORES = """\
# Data is DVC's to version. Git keeps only the pointers, the inputs' hashes and the headline metrics.
/data/**
!/data/**/
!/data/README.md
!/data/**/*.dvc
!/data/*/inputs.json
!/data/*/metrics.json
/data/.*/
/data/raw/*.json
/mlflow/*
!/mlflow/README.md
/.dagster/
/studyline.yaml
__pycache__/
"""


def create_workspace(folder: Path) -> Workspace:
    """Add what a workspace needs to a folder. A file that is already there is kept."""
    if not shutil.which("git"):
        raise InputError("A workspace needs Git, which is not installed. Install it, and try again.")
    workspace = Workspace(folder.resolve())
    demos = {f"pipelines/{study}.yaml": demo(study) for study in shipped_names()}
    try:
        (workspace.data / "raw").mkdir(parents=True, exist_ok=True)
        for name, text in (WORKSPACE_FILES | demos).items():
            if not (file := workspace.root / name).exists():
                file.parent.mkdir(exist_ok=True)
                file.write_text(text, encoding="utf-8")
        with (workspace.root / ".gitignore").open("a+", encoding="utf-8") as ignores:
            ignores.seek(0)
            if "/data/**" not in (existing := ignores.read()):
                ignores.write("\n" * bool(existing) + GIT_IGNORES)
    except OSError as error:
        raise InputError(f"{folder}: cannot make a workspace here: {error.strerror}. Choose another folder.") from None

    if not (workspace.root / ".git").exists():
        if outer := next((parent for parent in workspace.root.parents if (parent / ".git").exists()), None):
            warnings.warn(
                f"the workspace is a Git repository of its own. Ignore it in {outer}'s .gitignore.", stacklevel=1
            )
        subprocess.run(["git", "init", "--quiet"], cwd=workspace.root, check=True, capture_output=True)
    if not (workspace.root / ".dvc").exists():
        subprocess.run([sys.executable, "-P", "-m", "dvc", "init"], cwd=workspace.root, check=True, capture_output=True)
        (workspace.root / ".dvc" / "config").write_text("[core]\n    analytics = false\n    check_update = false\n")
    write_schema(workspace)
    write_stages(workspace)
    return workspace
