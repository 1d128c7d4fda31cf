"""Writing runs and model versions through MLflow's client. Only settings, hashes and aggregates go in."""

import json
import logging
import re
import tempfile
import time
import warnings
from pathlib import Path

import mlflow
from mlflow.entities import Dataset, DatasetInput, Metric, Param, RunTag

from studyline import __version__
from studyline.evidence.results import Results
from studyline.orchestration.environment import environment
from studyline.orchestration.mlflow_database import (
    ALIAS,
    CONTENT_TAG,
    RECIPE_TAG,
    Database,
    TrackedRun,
    TrackedVersion,
)
from studyline.orchestration.planning import Planner
from studyline.orchestration.steps import Outcome
from studyline.orchestration.study import Asset

_LONGEST_VALUE = 6000


class Writer:
    def __init__(self, database: Database, planner: Planner) -> None:
        logging.getLogger("mlflow").setLevel(logging.ERROR)
        database.file.parent.mkdir(exist_ok=True)
        self.database, self.planner, self.pipeline = database, planner, planner.pipeline
        self.client = mlflow.MlflowClient(database.uri, database.uri)

    def start_run(self, dagster_run: str) -> TrackedRun:
        pipeline, recipe = self.pipeline, self.planner.recipe
        experiment = self._experiment()
        if revived := self.database.run(pipeline.name, recipe.fingerprint):
            return revived
        tags = {
            "studyline.study": pipeline.settings.study,
            "mlflow.source.name": pipeline.file.name,
            "mlflow.source.git.commit": self._commit(),
            "studyline.overrides": " ".join(pipeline.overrides)[:_LONGEST_VALUE],
            "dagster.run_id": dagster_run,
            "mlflow.note.content": f"[Dagster run](http://127.0.0.1:3000/runs/{dagster_run})",
            **{_key(f"input.{key}"): f"sha256:{digest}" for key, digest in recipe.inputs.items()},
        }
        name = f"{pipeline.name}-{recipe.fingerprint[:8]}"
        run = self.client.create_run(experiment, tags=tags, run_name=name).info.run_id
        settings = {_key(key): value.strip('"')[:_LONGEST_VALUE] for key, value in recipe.settings.items()}
        self.client.log_batch(run, params=[Param(key, value) for key, value in settings.items()])
        for key, digest in recipe.inputs.items():
            source = json.dumps({"uri": pipeline.inputs[key].name})
            self.client.log_inputs(run, [DatasetInput(Dataset(key, digest[:32], "local", source), [])])
        self.client.set_terminated(run)
        self.client.set_tag(run, RECIPE_TAG, recipe.fingerprint)  # last, so that a half-made run is never found
        found = self.database.run(pipeline.name, recipe.fingerprint)
        assert found
        return found

    def log(self, run: TrackedRun, asset: Asset, outcome: Outcome) -> None:
        now = int(time.time() * 1000)
        points = [
            (name, value, step) for name, curve in outcome.manifest.curves.items() for step, value in enumerate(curve)
        ]
        self.client.log_dict(
            run.id,
            {"settings": self.planner.described_settings(), "environment": outcome.manifest.environment},
            "pipeline.json",
        )
        if asset.role == "evaluation":
            points += [(name, value, 0) for name, value in Results.load(outcome.folder).values.items()]
            self.client.log_artifact(run.id, str(outcome.folder / "results.json"), asset.name)
        elif asset.role == "report":
            for name in outcome.manifest.files:
                self.client.log_artifact(
                    run.id, str(outcome.folder / name), (asset.name / Path(name).parent).as_posix()
                )
        metrics = [Metric(_key(name), value, now, step) for name, value, step in points]
        self.client.log_batch(run.id, metrics, tags=[RunTag(f"studyline.{asset.name}", outcome.manifest.content)])
        self.client.set_terminated(run.id)

    def register(self, run: TrackedRun, outcome: Outcome, version: TrackedVersion | None) -> None:
        """Add the model's version unless it has one, and call it current unless it is a variant's."""
        name = self.pipeline.name
        number = version.number if version else self._add_version(run, outcome)
        if not self.pipeline.is_variant:
            self.client.set_registered_model_alias(name, ALIAS, str(number))

    def _add_version(self, run: TrackedRun, outcome: Outcome) -> int:
        name, content = self.pipeline.name, outcome.manifest.content
        # The same recipe gives other weights on another device, and those must not overwrite these.
        location = f"model-{content[:8]}" if (run.artifacts / "model").exists() else "model"
        with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
            mlflow.pyfunc.save_model(
                f"{scratch}/model",
                python_model=str(Path(__file__).with_name("served_model.py")),
                artifacts={"model": str(outcome.folder)},
                model_config={"study": self.pipeline.settings.study},
                pip_requirements=[f"studyline>={__version__}"],
            )
            self.client.log_artifacts(run.id, f"{scratch}/model", location)
        if not self.client.search_registered_models(f"name = '{name}'"):
            self.client.create_registered_model(name, description=self.pipeline.study.summary)
        source = (run.artifacts / location).as_uri()
        return int(self.client.create_model_version(name, source, run.id, tags={CONTENT_TAG: content}).version)

    def _commit(self) -> str:
        """Today's if results are still to be computed. A restored run gets the one that computed them."""
        plans = self.planner.plans()
        manifests = [plans[asset.name].manifest for asset in self.pipeline.study.assets if asset.role != "report"]
        last = manifests[-1] if all(manifests) else None
        return (last.environment if last else environment(self.pipeline))["Git commit"]

    def _experiment(self) -> str:
        """A deleted experiment keeps its name, so it is restored, with its runs."""
        name = self.pipeline.name
        experiment = self.client.get_experiment_by_name(name)
        if experiment is None:
            return self.client.create_experiment(name, self.database.artifacts + name)
        if experiment.lifecycle_stage != "active":
            self.client.restore_experiment(experiment.experiment_id)
        return str(experiment.experiment_id)


def _key(name: str) -> str:
    """Users' names may hold characters that MLflow refuses in a key."""
    return re.sub(r"[^\w.\- ]|\.(?=\.)", "_", name)[:250]
