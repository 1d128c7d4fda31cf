"""MLflow holds one run for each recipe and one model version for each model. Asset folders are the truth."""

from studyline.orchestration.mlflow_database import Database, TrackedRun
from studyline.orchestration.planning import Planner
from studyline.orchestration.steps import Outcome
from studyline.orchestration.study import Asset


def record(planner: Planner, asset: Asset, outcome: Outcome, dagster_run: str) -> TrackedRun:
    """Log whatever MLflow lacks of an asset, whether the asset was computed or reused."""
    pipeline, content = planner.pipeline, outcome.manifest.content
    database = Database(pipeline.workspace)
    with pipeline.workspace.lock("mlflow"):  # first starts would race to make its tables
        database.relocate()
        run = database.run(pipeline.name, planner.recipe.fingerprint)
        logged = run is not None and run.holds(asset, content)
        if run and pipeline.is_variant and asset.role == "report":  # it must not replace the pipeline's own
            logged = (run.artifacts / asset.name).is_dir()
        version = database.version(pipeline.name, content) if asset.role == "model" else None
        registered = asset.role != "model" or (version is not None and (version.is_current or pipeline.is_variant))
        if run and logged and registered:
            return run

        from studyline.orchestration.mlflow_writer import Writer  # takes seconds to import

        writer = Writer(database, planner)
        run = run or writer.start_run(dagster_run)
        if not logged:
            writer.log(run, asset, outcome)
        if not registered:
            writer.register(run, outcome, version)
        return run
