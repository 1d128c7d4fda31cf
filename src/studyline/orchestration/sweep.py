"""Running a sweep's trials side by side, as nested MLflow runs. What they share, or have done before, is reused."""

import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from studyline.errors import UnavailableError
from studyline.hashing import hash_text
from studyline.learning.workers import worker_count
from studyline.orchestration.dagster_assets import SWEEP_TAG
from studyline.orchestration.instance import open_instance
from studyline.orchestration.pipeline import Pipeline
from studyline.orchestration.places import cluster_for, process_pool
from studyline.orchestration.planning import Planner
from studyline.orchestration.run import RunSummary, assets_until, materialise, run_pipeline
from studyline.orchestration.steps import Runner
from studyline.orchestration.task import Place
from studyline.orchestration.tracking.client import connect
from studyline.progress import Say

_PARENT_TAG = "studyline.sweep"


@dataclass(frozen=True)
class Trial:
    overrides: Sequence[str]
    summary: RunSummary
    recipe: str | None
    """It names the trial's MLflow run. A trial that failed has none."""


class _Turns:
    """Trials' threads overlap only while they wait. Dagster can deadlock if one run starts while another logs."""

    def __init__(self) -> None:
        self.lock = threading.Lock()

    @contextmanager
    def waiting(self) -> Iterator[None]:
        self.lock.release()
        try:
            yield
        finally:
            self.lock.acquire()


def sweep(trials: list[Pipeline], say: Say, until: str | None = None) -> list[Trial]:
    """A trial that fails does not stop the others."""
    first, stop = trials[0], threading.Event()
    wanted = assets_until(first, until)
    for link in Planner(first).inputs.links_of(*wanted):
        if error := run_pipeline(link.pipeline, say, link.asset.name).error:
            raise error
    parent, turns = _parent_run(trials, say), _Turns()

    def run(number: int, pipeline: Pipeline, place: Place | None) -> Trial:
        def tell(message: str) -> None:
            if not message.endswith(": reused"):
                say(f"trial {number} of {len(trials)}: {message}")

        with turns.lock:
            runner = Runner(pipeline, tell, place=place, waiting=turns.waiting if place else nullcontext)
            tell(" ".join(pipeline.overrides))
            summary = materialise(runner, wanted, instance, {SWEEP_TAG: parent} if parent else {})
            return Trial(pipeline.overrides, summary, None if summary.error else runner.planner.recipe.fingerprint)

    with open_instance(first.workspace) as instance, _workers(trials, say, stop) as (place, count):
        if place is None:
            return list(_until_stopped(run(*each, None) for each in enumerate(trials, start=1)))
        threads = ThreadPoolExecutor(count)
        try:
            futures = [threads.submit(run, *each, place) for each in enumerate(trials, start=1)]
            return [future.result() for future in futures]
        finally:
            stop.set()
            threads.shutdown(cancel_futures=True)


def _until_stopped(trials: Iterator[Trial]) -> Iterator[Trial]:
    """Dagster takes an interruption in its own thread for the failure of one step."""
    for trial in trials:
        if (error := trial.summary.error) and (isinstance(error, InterruptedError) or not isinstance(error, Exception)):
            raise InterruptedError("The sweep was stopped.")
        yield trial


@contextmanager
def _workers(trials: list[Pipeline], say: Say, stop: threading.Event) -> Iterator[tuple[Place | None, int]]:
    """Where the trials' steps run, and how many at once. None is this process."""
    compute = trials[0].settings.compute
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if compute.cluster:
            size = cluster_for(compute, stop).size(trials[0].workspace.root, say)
            yield (lambda task, tell: cluster_for(task.settings.compute, stop).run(task, tell)), compute.workers or size
        elif (count := min(worker_count(compute), len(trials))) > 1:
            with process_pool(count, stop) as place:
                yield place, count
        else:
            yield None, 1
    finally:
        signal.signal(signal.SIGTERM, usual)


def _parent_run(trials: list[Pipeline], say: Say) -> str | None:
    """The same one for the same keys on the same data, so a sweep that is resumed or widened stays together."""
    first = trials[0]
    named = {override.partition("=")[0] for override in first.overrides}
    keys = sorted(key for key in named if key != "seed" and not key.startswith("compute"))
    recipe = Planner(first).recipe
    fixed = {
        key: value
        for key, value in (recipe.settings | recipe.inputs | recipe.code).items()
        if not any(f"{key}.".startswith(f"{swept}.") for swept in (*keys, "seed"))
    }
    identity = hash_text(repr((keys, fixed)))
    try:
        with connect(first.workspace, first.name) as tracker:
            experiment, name = tracker.experiment(), f"sweep of {', '.join(keys) or 'seeds'}"[:250]
            found = tracker.search(_PARENT_TAG, identity)
            run = found[0] if found else tracker.client.create_run(experiment, None, {_PARENT_TAG: identity}, name)
            tracker.client.set_terminated(run.info.run_id)
            return str(run.info.run_id)
    except UnavailableError as error:
        say(f"warning: {error} Repeat the sweep once it does, to record the trials.")
        return None
