"""`studyline predict`."""

import shlex
import warnings
from pathlib import Path

from studyline.errors import InputError
from studyline.exports import write_table
from studyline.orchestration.pipeline import load_pipeline, parse_assignments
from studyline.orchestration.planning import Planner
from studyline.orchestration.store import damage, read_manifest
from studyline.orchestration.workspace import Workspace


def predict_to_file(name: str, data: Path, output: Path, overrides: list[str], read: list[str]) -> None:
    pipeline = load_pipeline(Workspace.find(), name, overrides)
    if output.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"--output {output}: expected a name that ends in .csv or .parquet.")
    if output.resolve() in {path.resolve() for path in (data, *pipeline.inputs.values())}:
        raise InputError(f"--output {output}: that would overwrite your data. Choose another name.")
    if pipeline.owns(output):
        raise InputError(f"--output {output}: a run replaces that folder. Choose another.")
    predictions = pipeline.study.predict(
        _model_folder(Planner(pipeline)), data, pipeline.settings, parse_assignments(read, "--read")
    )
    unfinished = output.with_name(f".new-{output.name}")
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        write_table(predictions, unfinished)
        unfinished.replace(output)
    except OSError as error:
        raise InputError(f"--output {output}: cannot be written: {error.strerror or error}.") from None
    print(f"Wrote {predictions.height:,} rows to {output}")


def _model_folder(planner: Planner) -> Path:
    """The up-to-date model or, with a warning, the last good one."""
    pipeline = planner.pipeline
    if not (asset := pipeline.study.with_role("model")):
        raise InputError(f"The study {pipeline.settings.study} trains no model to predict with.")
    try:
        plan = planner.plans(pipeline.study.leading_to(asset))[asset.name]
    except InputError:  # the training data need not be on this machine
        plan = None
    if plan and plan.manifest:
        return plan.folder

    folder = planner.store.own(asset.name)
    manifest = None if pipeline.is_variant else read_manifest(folder)
    if fault := (damage(folder, manifest) if manifest else "it has not been trained with these settings"):
        command = shlex.join(["studyline", "run", pipeline.name, *(f"--set={each}" for each in pipeline.overrides)])
        raise InputError(f"The model of '{pipeline.name}' cannot be used: {fault}. Run `{command}` first.")
    doubt = "is older than its data, settings or code" if plan else "may be stale: its training data cannot be read"
    warnings.warn(f"the model {doubt}. See `studyline status {pipeline.name}`.", stacklevel=1)
    return folder
