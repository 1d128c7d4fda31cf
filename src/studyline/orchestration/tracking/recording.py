"""Finding what MLflow lacks of an asset, whether it was computed or reused, and adding just that."""

import sqlite3
from contextlib import suppress
from dataclasses import dataclass

from studyline.errors import InputError, UnavailableError
from studyline.evidence.validation import Validation
from studyline.orchestration.pipeline import load_pipeline
from studyline.orchestration.planning import Planner
from studyline.orchestration.services import DagsterRun, Services
from studyline.orchestration.steps import Outcome, Runner
from studyline.orchestration.study import Asset
from studyline.orchestration.tracking.database import Database, DatabaseRecords
from studyline.orchestration.tracking.records import (
    CHAMPION,
    CONTEST_TAG,
    CURRENT,
    PARENT_TAG,
    SERVING_TAG,
    Records,
    TrackedRun,
    TrackedVersion,
    asset_tag,
)


def record(
    runner: Runner, asset: Asset, outcome: Outcome, dagster_run: DagsterRun, parent: str | None
) -> TrackedRun | None:
    """None, with a warning, if MLflow is out of reach. The next run that reaches it makes up for that."""
    entry = _Entry(runner, asset, outcome, parent)
    try:
        return entry.already_in_database() or entry.add(dagster_run)
    except UnavailableError as error:
        runner.warn(f"{error} The outputs are stored, and a later run will record them there.")
        return None


@dataclass(frozen=True)
class _Entry:
    runner: Runner
    asset: Asset
    outcome: Outcome
    parent: str | None

    def already_in_database(self) -> TrackedRun | None:
        pipeline = self.runner.pipeline
        if Services.of(pipeline.workspace).mlflow:
            return None
        database = Database(pipeline.workspace)
        with pipeline.workspace.lock("mlflow"), suppress(sqlite3.Error):  # the client will say what is wrong
            database.relocate()
            records = DatabaseRecords(database, pipeline.name)
            run = records.run(self.runner.planner.recipe.fingerprint)
            if not (run and self._is_nested(run) and self._is_logged(records, run)):
                return None
            if self.asset.role != "model":
                return run
            version = self._version(records)
            if version and not self._lacks_alias(records, version) and not self._must_contest(records, version):
                return run
        return None

    def add(self, dagster_run: DagsterRun) -> TrackedRun:
        from studyline.orchestration.tracking import champion, client, writer  # MLflow takes seconds to import

        planner, pipeline = self.runner.planner, self.runner.pipeline
        with client.connect(pipeline.workspace, pipeline.name) as tracker:
            tracker.experiment()
            run = tracker.run(planner.recipe.fingerprint) or writer.start_run(tracker, planner, dagster_run)
            if not self._is_nested(run):
                tracker.client.set_tag(run.id, PARENT_TAG, self.parent)
            if not self._is_logged(tracker, run):
                writer.log(tracker, planner, run, self.asset, self.outcome)
            if self.asset.role == "model":
                version = self._version(tracker) or writer.register(tracker, planner, run, self.outcome)
                if self._lacks_alias(tracker, version):
                    tracker.client.set_registered_model_alias(pipeline.name, CURRENT, str(version.number))
                if self._must_contest(tracker, version):
                    champion.contest(tracker, self.runner, self.asset, self.outcome, version)
        return run

    def _is_nested(self, run: TrackedRun) -> bool:
        return self.parent in (None, run.tags.get(PARENT_TAG))

    def _is_logged(self, records: Records, run: TrackedRun) -> bool:
        logged, role = run.tags.get(asset_tag(self.asset.name)), self.asset.role
        # A variant's report may differ in its title alone, and must not replace the pipeline's own.
        same = logged == self.outcome.manifest.content or (logged and role == "report" and self._is_variant)
        # A model's files belong to its version, which may be another run's.
        return bool(same) and records.has_files(run.artifacts + f"/{self.asset.name}" * (role != "model"))

    def _version(self, records: Records) -> TrackedVersion | None:
        versions, serving = records.versions(self.outcome.manifest.content), self.runner.pipeline.found.serving
        alike = [each for each in versions if each.tags.get(SERVING_TAG) == serving]
        return next((each for each in alike if records.has_files(each.source)), None)

    def _lacks_alias(self, records: Records, version: TrackedVersion) -> bool:
        return not self._is_variant and records.aliases().get(CURRENT) != version.number

    def _must_contest(self, records: Records, version: TrackedVersion) -> bool:
        """Each version does so once, unless the alias has been deleted since."""
        if CONTEST_TAG in version.tags and CHAMPION in records.aliases():
            return False
        ranked = self.runner.pipeline.study.rescore and Validation.load(self.outcome.folder)
        return bool(ranked) and (not self._is_variant or self._has_the_pipelines_data())

    def _has_the_pipelines_data(self) -> bool:
        """A variant on other data would judge the champion on rows that say nothing about the pipeline's."""
        pipeline = self.runner.pipeline
        upstream = pipeline.study.leading_to(self.asset)[:-1]
        try:
            plain = load_pipeline(pipeline.workspace, pipeline.name if self._is_known else str(pipeline.file))
            same_study = plain.settings.study == pipeline.settings.study
            return same_study and Planner(plain).recipe_of(upstream) == self.runner.planner.recipe_of(upstream)
        except InputError:
            return False

    @property
    def _is_variant(self) -> bool:
        return self.runner.pipeline.is_variant

    @property
    def _is_known(self) -> bool:
        return self.runner.pipeline.name in self.runner.pipeline.workspace.pipeline_files()
