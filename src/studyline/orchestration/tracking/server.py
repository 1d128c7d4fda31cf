"""MLflow's server on the workspace's database, which is made first if need be: `server.py PORT`."""

import os
import sys

from studyline.orchestration.tracking.database import Database
from studyline.orchestration.workspace import Workspace
from studyline.startup import quicken_imports


def main(port: str) -> None:
    quicken_imports()
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"  # its job runners take gigabytes
    workspace = Workspace.find()
    with workspace.lock("mlflow"):
        (database := Database(workspace)).create()
        database.relocate()
    from mlflow.cli import cli

    stores = (f"--backend-store-uri={database.uri}", f"--default-artifact-root={database.artifacts}")
    cli(["server", "--host=127.0.0.1", f"--port={port}", "--workers=1", *stores, "--no-serve-artifacts"])


if __name__ == "__main__":
    main(*sys.argv[1:])
