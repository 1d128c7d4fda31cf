"""A pipeline's first run has a second process load Great Expectations and make MLflow's database meanwhile."""

import logging
import sys
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from typing import Any

from studyline.orchestration.pipeline import Pipeline
from studyline.orchestration.places import new_pool, stopping_new_processes
from studyline.orchestration.services import Services
from studyline.orchestration.store import Store, Verdict
from studyline.orchestration.task import Place, Task, validate_here
from studyline.orchestration.tracking.database import Database
from studyline.orchestration.workspace import Workspace


@contextmanager
def head_start(pipeline: Pipeline) -> Iterator[Place | None]:
    """A place that has its checks run in that process, or None if there is nothing to gain."""
    workspace, store = pipeline.workspace, Store(pipeline.workspace, pipeline.name)
    checked_before = all(store.own(check.asset.name).exists() for check in pipeline.study.checks)
    if checked_before or pipeline.settings.compute.cluster or "great_expectations" in sys.modules:
        yield None
        return

    def validate(suites: Any) -> Verdict:
        try:
            verdict = helper.submit(validate_here, suites).result()
            helper.submit(_make_database, workspace)  # if that fails, the run makes it and reports any fault
        except BrokenProcessPool:
            return validate_here(suites)
        return verdict

    with new_pool(1) as helper, stopping_new_processes():
        helper.submit(validate_here, [])
        yield partial(Task.run, validate=validate)


def _make_database(workspace: Workspace) -> None:
    logging.disable(logging.INFO)
    if not Services.of(workspace).mlflow:
        with workspace.lock("mlflow"):
            Database(workspace).create()
