"""`studyline predict`."""

import shlex
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from studyline.errors import InputError, counted
from studyline.exports import refuse_other_format, refuse_overwriting, replacing, write_table
from studyline.orchestration.pipeline import Pipeline, load_pipeline
from studyline.orchestration.planning import Planner
from studyline.orchestration.store import damage, read_manifest
from studyline.orchestration.workspace import Workspace
from studyline.tools import read_options


def predict_to_file(
    name: str,
    data: Path,
    output: Path,
    model: str | None,
    overrides: list[str],
    read: list[str],
    instead: Callable[..., Any] | None = None,
) -> None:
    pipeline = load_pipeline(Workspace.find(), name, overrides)
    if not (instead or pipeline.study.predict):
        raise InputError(f"The study {pipeline.settings.study} keeps no model to predict with.")
    if not pipeline.study.with_role("model"):
        raise InputError(f"'{pipeline.name}' trains no model to predict with. See its settings.")
    writers = {} if instead else pipeline.study.writers
    _refuse_unwritable(output, writers)
    refuse_overwriting(output, [data, *pipeline.inputs.values()])
    if pipeline.owns(output):
        raise InputError(f"--output {output}: a run replaces that folder. Choose another.")
    planner = Planner(pipeline)
    function = instead or partial(pipeline.study.predictions, calls=planner.store.calls)
    with _registered(pipeline, model) if model else nullcontext(_model_folder(planner)) as folder:
        predictions = function(folder, data, pipeline.settings, read_options(read))
    with replacing(output) as unfinished:
        writers.get(output.suffix.lower(), write_table)(predictions, unfinished)
    print(f"Wrote {output}" if writers else f"Wrote {counted(predictions.height, 'row')} to {output}")


def _refuse_unwritable(output: Path, writers: Collection[str]) -> None:
    if not writers:
        refuse_other_format(output)
    elif output.suffix.lower() not in (*writers, ".parquet"):
        suffixes = f"{', '.join(filter(None, writers))} or .parquet" + ", or a new folder's" * ("" in writers)
        raise InputError(f"--output {output}: expected a name that ends in {suffixes}.")
    elif not output.suffix and output.exists() and (output.is_file() or any(output.iterdir())):
        raise InputError(f"--output {output}: expected a new or empty folder.")


@contextmanager
def _registered(pipeline: Pipeline, reference: str) -> Iterator[Path]:
    from studyline.orchestration.tracking.client import connect  # takes seconds to import

    with ExitStack() as downloads:
        with connect(pipeline.workspace, pipeline.name) as tracker:
            version = tracker.version(reference.removeprefix("@"))
            folder = downloads.enter_context(tracker.download(version))
        if folder is None:
            raise InputError(f"--model {reference}: the files of version {version.number} are lost or damaged.")
        print(f"Using version {version.number} of {pipeline.name}")
        yield folder


def _model_folder(planner: Planner) -> Path:
    """The up-to-date model or, with a warning, the last good one."""
    pipeline = planner.pipeline
    asset = pipeline.study.with_role("model")
    assert asset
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
