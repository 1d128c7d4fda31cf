"""One pipeline's records through MLflow's client, in the workspace's database or on a server."""

import logging
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import mlflow
import requests
from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from studyline.errors import InputError, UnavailableError, suggestion
from studyline.orchestration.services import Services, without_password
from studyline.orchestration.store import damage, read_manifest
from studyline.orchestration.tracking.database import Database
from studyline.orchestration.tracking.records import CONTENT_TAG, RECIPE_TAG, TrackedRun, TrackedVersion
from studyline.orchestration.workspace import Workspace

_PING_SECONDS = 5
_KIND = {"mlflow.experimentKind": "custom_model_development"}  # or its pages are those for language-model traces


@contextmanager
def connect(workspace: Workspace, pipeline: str) -> Iterator["Tracker"]:
    """Holds the workspace's lock on MLflow.

    Raises:
        UnavailableError: If MLflow cannot be reached or fails, also later in the block.
    """
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    server, database = Services.of(workspace).mlflow, Database(workspace)
    place = without_password(server) if server else workspace.relative(database.file)
    if server:
        try:  # MLflow's own retries would take minutes
            requests.get(f"{server}/health", timeout=_PING_SECONDS)
        except requests.exceptions.SSLError:
            pass  # it is there, and MLflow may know its certificate
        except requests.RequestException:
            raise UnavailableError(f"MLflow does not answer at {place}.") from None
    try:
        with workspace.lock("mlflow"):
            if not server:
                database.create()
                database.relocate()
            yield Tracker(server or database.uri, pipeline, None if server else database.artifacts + pipeline)
    except (MlflowException, requests.RequestException, sqlite3.Error) as error:
        cause = without_password(str(error)).partition("\n")[0][:300]
        raise UnavailableError(f"MLflow failed at {place}: {cause.rstrip('.')}.") from error


class Tracker:
    def __init__(self, uri: str, pipeline: str, artifact_location: str | None) -> None:
        self.client, self.name = mlflow.MlflowClient(uri, uri), pipeline
        self._uri, self._artifact_location = uri, artifact_location

    def experiment(self) -> str:
        """It is made if need be. A deleted one keeps its name, so it is restored, with its runs."""
        experiment = self.client.get_experiment_by_name(self.name)
        if experiment is None:
            return self.client.create_experiment(self.name, self._artifact_location, _KIND)
        if experiment.lifecycle_stage != "active":
            self.client.restore_experiment(experiment.experiment_id)
        return str(experiment.experiment_id)

    def search(self, tag: str, value: str | None = None) -> list[Run]:
        """The runs that have a tag, the newest first."""
        if not (experiment := self.client.get_experiment_by_name(self.name)):
            return []
        condition = f"tags.`{tag}` = '{value}'" if value else f"tags.`{tag}` != ''"
        runs = page = self.client.search_runs([experiment.experiment_id], condition)
        while page.token:
            runs += (page := self.client.search_runs([experiment.experiment_id], condition, page_token=page.token))
        return runs

    def run(self, recipe: str) -> TrackedRun | None:
        return next(map(tracked_run, self.search(RECIPE_TAG, recipe)), None)

    def versions(self, content: str | None = None) -> list[TrackedVersion]:
        condition = f"name = '{self.name}'" + (f" and tags.`{CONTENT_TAG}` = '{content}'" if content else "")
        return sorted(map(tracked_version, self.client.search_model_versions(condition)), key=lambda each: -each.number)

    def is_registered(self) -> bool:
        return bool(self.client.search_registered_models(f"name = '{self.name}'"))

    def aliases(self) -> dict[str, int]:
        aliases = self.client.get_registered_model(self.name).aliases if self.is_registered() else {}
        return {alias: int(number) for alias, number in aliases.items()}

    def has_files(self, uri: str) -> bool:
        parent, _, name = uri.rpartition("/")
        listed = mlflow.artifacts.list_artifacts(parent, tracking_uri=self._uri)
        return name in (Path(each.path).name for each in listed)

    def version(self, reference: str) -> TrackedVersion:
        """By its number or an alias."""
        versions, aliases = {str(each.number): each for each in self.versions()}, self.aliases()
        if found := versions.get(str(aliases.get(reference, reference))):
            return found
        if not versions:
            raise InputError(f"MLflow has no model of '{self.name}'. Run `studyline run {self.name}` first.")
        raise InputError(f"'{self.name}' has no model '{reference}'. {suggestion(reference, [*aliases, *versions])}")

    @contextmanager
    def download(self, version: TrackedVersion) -> Iterator[Path | None]:
        """The model's asset folder, or None if its files are lost or altered. None of its code is run."""
        with tempfile.TemporaryDirectory() as scratch:
            if self.has_files(version.source):
                mlflow.artifacts.download_artifacts(version.source, dst_path=scratch, tracking_uri=self._uri)
            folder = next(Path(scratch).glob("**/artifacts/*/manifest.json"), Path(scratch, "none")).parent
            manifest = read_manifest(folder)
            whole = manifest and manifest.content == version.tags.get(CONTENT_TAG) and not damage(folder, manifest)
            yield folder if whole else None

    def read(self, run: Run, artifact: str) -> bytes | None:
        if not self.has_files(uri := f"{run.info.artifact_uri}/{artifact}"):
            return None
        with tempfile.TemporaryDirectory() as scratch:
            return Path(mlflow.artifacts.download_artifacts(uri, dst_path=scratch, tracking_uri=self._uri)).read_bytes()


def tracked_run(run: Run) -> TrackedRun:
    return TrackedRun(run.info.run_id, run.info.experiment_id, run.data.tags, run.info.artifact_uri)


def tracked_version(version: ModelVersion) -> TrackedVersion:
    return TrackedVersion(int(version.version), version.tags, str(version.source))
