"""The workspace's MLflow database, read directly where importing MLflow would double a run that reuses all."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname
from uuid import uuid4

from studyline.orchestration.tracking.records import CONTENT_TAG, RECIPE_TAG, TrackedRun, TrackedVersion
from studyline.orchestration.workspace import Workspace

_ARTIFACTS = "/mlflow/artifacts/"
_LOCATIONS = [
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
    ("experiments", "artifact_location"),
]


class Database:
    def __init__(self, workspace: Workspace) -> None:
        self.file = workspace.root / "mlflow" / "mlflow.db"
        self.artifacts = workspace.root.as_uri() + _ARTIFACTS
        self.uri = f"sqlite:///{self.file.as_posix()}"

    def create(self) -> None:
        """Beside its place, since MLflow cannot finish tables that a killed start left. The caller holds the lock."""
        if self.file.exists():
            return
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        self.file.parent.mkdir(exist_ok=True)
        for leftover in self.file.parent.glob(".new-*"):
            leftover.unlink()
        new = self.file.with_name(f".new-{uuid4().hex}.db")  # MLflow remembers which addresses it has set up
        SqlAlchemyStore(f"sqlite:///{new.as_posix()}", self.artifacts).engine.dispose()
        new.rename(self.file)

    def relocate(self) -> None:
        """MLflow stores absolute paths, which go wrong when the workspace moves or is copied."""
        locations = self.query("SELECT artifact_location FROM experiments")
        roots = {"".join(location.rpartition(_ARTIFACTS)[:2]) for (location,) in locations if _ARTIFACTS in location}
        for stale in roots - {self.artifacts}:
            with closing(self._connect()) as connection, connection:
                for table, column in _LOCATIONS:
                    update = f"UPDATE {table} SET {column} = ? || substr({column}, ?) WHERE instr({column}, ?) = 1"
                    connection.execute(update, (self.artifacts, len(stale) + 1, stale))

    def query(self, sql: str, *parameters: object) -> list[Any]:
        if not self.file.is_file():
            return []
        with closing(self._connect()) as connection:
            made = connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'registered_model_aliases'").fetchone()
            return connection.execute(sql, parameters).fetchall() if made else []

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self.file, timeout=60)


class DatabaseRecords:
    def __init__(self, database: Database, pipeline: str) -> None:
        self._query, self._name = database.query, pipeline

    def run(self, recipe: str) -> TrackedRun | None:
        found = self._query(
            "SELECT run_uuid, experiment_id, artifact_uri FROM runs JOIN experiments USING (experiment_id) "
            "JOIN tags USING (run_uuid) WHERE experiments.name = ? AND key = ? AND value = ? "
            "AND runs.lifecycle_stage = 'active' ORDER BY start_time DESC",
            *(self._name, RECIPE_TAG, recipe),
        )
        if not found:
            return None
        run, experiment, artifacts = found[0]
        tags = self._query("SELECT key, value FROM tags WHERE run_uuid = ?", run)
        return TrackedRun(run, str(experiment), dict(tags), artifacts)

    def versions(self, content: str) -> list[TrackedVersion]:
        found = self._query(
            "SELECT version, source FROM model_versions JOIN model_version_tags USING (name, version) "
            "WHERE name = ? AND key = ? AND value = ? AND current_stage != 'Deleted_Internal' ORDER BY version DESC",
            *(self._name, CONTENT_TAG, content),
        )
        tags = "SELECT key, value FROM model_version_tags WHERE name = ? AND version = ?"
        return [TrackedVersion(number, dict(self._query(tags, self._name, number)), source) for number, source in found]

    def aliases(self) -> dict[str, int]:
        return dict(self._query("SELECT alias, version FROM registered_model_aliases WHERE name = ?", self._name))

    def has_files(self, uri: str) -> bool:
        return Path(url2pathname(urlparse(uri).path)).is_dir()
