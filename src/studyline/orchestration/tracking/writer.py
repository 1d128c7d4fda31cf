"""Writing runs and model versions. Only settings, hashes and aggregates go in, and each write can be repeated."""

import json
import re
import shutil
import tempfile
import time
import warnings
from pathlib import Path

import mlflow
from mlflow.entities import Dataset, DatasetInput, Metric, Param, RunTag

from studyline import __version__
from studyline.evidence.results import Results
from studyline.evidence.validation import Validation
from studyline.hashing import hash_text
from studyline.orchestration.environment import git_state
from studyline.orchestration.pipeline import Pipeline
from studyline.orchestration.planning import Planner
from studyline.orchestration.services import DagsterRun
from studyline.orchestration.steps import Outcome
from studyline.orchestration.study import Asset
from studyline.orchestration.tracking.client import Tracker, tracked_run, tracked_version
from studyline.orchestration.tracking.records import (
    CODE_TAG,
    CONTENT_TAG,
    INPUT_TAG,
    RECIPE_TAG,
    SERVING_TAG,
    VALIDATION_TAG,
    TrackedRun,
    TrackedVersion,
    asset_tag,
)

LONGEST_VALUE = 6000


def start_run(tracker: Tracker, planner: Planner, dagster_run: DagsterRun) -> TrackedRun:
    pipeline, recipe = planner.pipeline, planner.recipe
    tags = {
        RECIPE_TAG: recipe.fingerprint,
        CODE_TAG: recipe.code["all"],
        "studyline.study": pipeline.settings.study,
        "mlflow.source.name": pipeline.file.name,
        "mlflow.source.git.commit": _commit(planner),
        "studyline.overrides": " ".join(pipeline.overrides)[:LONGEST_VALUE],
        "dagster.run_id": dagster_run.id,
        "mlflow.note.content": f"[Dagster run]({dagster_run.url})",
        **{_key(INPUT_TAG + key): f"sha256:{digest}" for key, digest in recipe.inputs.items()},
    }
    name = f"{pipeline.name}-{recipe.fingerprint[:8]}"
    return tracked_run(tracker.client.create_run(tracker.experiment(), tags=tags, run_name=name))


def log(tracker: Tracker, planner: Planner, run: TrackedRun, asset: Asset, outcome: Outcome) -> None:
    client, manifest = tracker.client, outcome.manifest
    _describe(tracker, planner, run, manifest.environment)
    points = [  # a curve may share its name with a metric
        (f"training_{name}", value, step) for name, curve in manifest.curves.items() for step, value in enumerate(curve)
    ]
    if asset.role == "model" and (validation := Validation.load(outcome.folder)):
        points.append((f"validation_{validation.metric}", validation.value, 0))
        client.set_tag(run.id, VALIDATION_TAG, validation.model_dump_json())
    elif asset.role == "evaluation":
        points += [(name, value, 0) for name, value in Results.load(outcome.folder).values.items()]
        client.log_artifact(run.id, str(outcome.folder / "results.json"), asset.name)
    elif asset.role == "report":
        for name in manifest.files:
            client.log_artifact(run.id, str(outcome.folder / name), (asset.name / Path(name).parent).as_posix())
    now = int(time.time() * 1000)
    client.set_terminated(run.id)
    client.log_batch(run.id, [Metric(_key(name), value, now, step) for name, value, step in points])
    client.log_batch(run.id, tags=[RunTag(asset_tag(asset.name), manifest.content)])


def register(tracker: Tracker, planner: Planner, run: TrackedRun, outcome: Outcome) -> TrackedVersion:
    pipeline, serving = planner.pipeline, planner.pipeline.found.serving
    tags = {CONTENT_TAG: outcome.manifest.content} | ({SERVING_TAG: serving} if serving else {})
    # The same recipe gives other weights on another device, and those must not overwrite these.
    location = f"model-{hash_text(json.dumps(tags))[:8]}" if tracker.has_files(f"{run.artifacts}/model") else "model"
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(record=True):  # it overrides filters
        mlflow.pyfunc.save_model(
            f"{scratch}/model",
            python_model=str(Path(__file__).with_name("served_model.py")),
            artifacts={"model": str(outcome.folder)} | _own_code(pipeline, Path(scratch, "code")),
            model_config={"study": pipeline.settings.study},
            pip_requirements=[f"studyline>={__version__}", *filter(None, [pipeline.found.requirement])],
        )
        tracker.client.log_artifacts(run.id, f"{scratch}/model", location)
    if not tracker.is_registered():
        tracker.client.create_registered_model(pipeline.name, description=pipeline.study.summary)
    source = f"{run.artifacts}/{location}"
    return tracked_version(tracker.client.create_model_version(pipeline.name, source, run.id, tags))


def _own_code(pipeline: Pipeline, folder: Path) -> dict[str, str]:
    """A workspace's study travels with its model, which then loads anywhere, whatever becomes of the study."""
    for file in pipeline.found.files:
        (copy := folder / pipeline.workspace.relative(file)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    return {"code": str(folder)} if pipeline.found.files else {}


def _describe(tracker: Tracker, planner: Planner, run: TrackedRun, environment: dict[str, str]) -> None:
    client, recipe = tracker.client, planner.recipe
    settings = {_key(key): value.strip('"')[:LONGEST_VALUE] for key, value in recipe.settings.items()}
    client.log_batch(run.id, params=[Param(key, value) for key, value in settings.items()])
    for key, digest in recipe.inputs.items():
        source = json.dumps({"uri": planner.pipeline.inputs.get(key, planner.pipeline.reviews).name})
        client.log_inputs(run.id, [DatasetInput(Dataset(key, digest[:32], "local", source), [])])
    client.log_dict(run.id, {"settings": planner.described_settings(), "environment": environment}, "pipeline.json")


def _commit(planner: Planner) -> str:
    """Today's if results are still to be computed. A restored run gets the one that computed them."""
    plans = planner.plans()
    manifests = [plans[asset.name].manifest for asset in planner.study.assets if asset.role != "report"]
    last = manifests[-1] if all(manifests) else None
    return (last.environment if last else git_state(planner.pipeline.workspace))["Git commit"]


def _key(name: str) -> str:
    """Users' names may hold characters that MLflow refuses in a key."""
    return re.sub(r"[^\w.\- ]|\.(?=\.)", "_", name)[:250]
