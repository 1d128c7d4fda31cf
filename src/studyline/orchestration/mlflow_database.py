"""The workspace's MLflow database, read directly where importing MLflow would double a run that reuses all."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from studyline.orchestration.study import Asset
from studyline.orchestration.workspace import Workspace

RECIPE_TAG = "studyline.recipe"
CONTENT_TAG = "studyline.content"
ALIAS = "current"
_ARTIFACTS = "/mlflow/artifacts/"
_LOCATIONS = [
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
    ("experiments", "artifact_location"),
]


@dataclass(frozen=True)
class TrackedRun:
    id: str
    experiment: str
    tags: dict[str, str]
    artifacts: Path

    def holds(self, asset: Asset, content: str) -> bool:
        """A model's files belong to its version, which may be another run's."""
        files = self.artifacts if asset.role == "model" else self.artifacts / asset.name
        return self.tags.get(f"studyline.{asset.name}") == content and files.is_dir()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:5000/#/experiments/{self.experiment}/runs/{self.id}"


@dataclass(frozen=True)
class TrackedVersion:
    number: int
    is_current: bool


class Database:
    def __init__(self, workspace: Workspace) -> None:
        self.file = workspace.root / "mlflow" / "mlflow.db"
        self.artifacts = workspace.root.as_uri() + _ARTIFACTS

    @property
    def uri(self) -> str:
        return f"sqlite:///{self.file.as_posix()}"

    def run(self, experiment: str, recipe: str) -> TrackedRun | None:
        found = self._query(
            "SELECT run_uuid, experiment_id, artifact_uri FROM runs JOIN experiments USING (experiment_id) "
            "JOIN tags USING (run_uuid) WHERE experiments.name = ? AND key = ? AND value = ? "
            "AND runs.lifecycle_stage = 'active'",
            (experiment, RECIPE_TAG, recipe),
        )
        if not found:
            return None
        run, experiment_id, artifacts = found[0]
        tags = self._query("SELECT key, value FROM tags WHERE run_uuid = ?", (run,))
        return TrackedRun(run, str(experiment_id), {tag[0]: tag[1] for tag in tags}, _local(artifacts))

    def version(self, model: str, content: str) -> TrackedVersion | None:
        found = self._query(
            "SELECT version, alias, storage_location FROM model_versions JOIN model_version_tags USING (name, version) "
            "LEFT JOIN registered_model_aliases USING (name, version) "
            "WHERE name = ? AND key = ? AND value = ? AND current_stage != 'Deleted_Internal' "
            "ORDER BY version DESC, alias = ? DESC",
            (model, CONTENT_TAG, content, ALIAS),
        )
        whole = [
            TrackedVersion(int(number), alias == ALIAS) for number, alias, files in found if _local(files).is_dir()
        ]
        return whole[0] if whole else None

    def relocate(self) -> None:
        """MLflow stores absolute paths, which go wrong when the workspace moves or is copied."""
        locations = self._query("SELECT artifact_location FROM experiments", ())
        roots = {"".join(location.rpartition(_ARTIFACTS)[:2]) for (location,) in locations if _ARTIFACTS in location}
        for stale in roots - {self.artifacts}:
            with closing(self._connect()) as connection, connection:
                for table, column in _LOCATIONS:
                    update = f"UPDATE {table} SET {column} = ? || substr({column}, ?) WHERE instr({column}, ?) = 1"
                    connection.execute(update, (self.artifacts, len(stale) + 1, stale))

    def _query(self, sql: str, parameters: tuple[str, ...]) -> list[tuple[str, ...]]:
        if not self.file.is_file():
            return []
        with closing(self._connect()) as connection:
            made = connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'registered_model_aliases'").fetchone()
            return connection.execute(sql, parameters).fetchall() if made else []

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self.file, timeout=60)


def _local(uri: str) -> Path:
    return Path(url2pathname(urlparse(uri).path))
