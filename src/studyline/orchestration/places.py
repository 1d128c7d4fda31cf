"""Where a step's body runs: in this process, in a pool of processes, or on a cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing.context import SpawnProcess
from typing import TYPE_CHECKING

from tqdm import tqdm

from studyline.errors import InputError, UnavailableError, missing_extra
from studyline.orchestration.handover import POLL_SECONDS, Parcel, progress_relay, run_as_worker
from studyline.orchestration.task import Made, Place, Task
from studyline.progress import Say
from studyline.settings import Compute
from studyline.startup import quicken_imports

if TYPE_CHECKING:
    from studyline.orchestration.cluster import Cluster


def place_for(compute: Compute) -> Place:
    """Nothing is connected to until a step has to be computed."""
    if compute.cluster:
        return lambda task, say: cluster_for(compute, threading.Event()).run(task, say)
    return Task.run


def cluster_for(compute: Compute, stop: threading.Event) -> "Cluster":
    with needs_cluster_extra("compute.cluster"):
        from studyline.orchestration.cluster import Cluster

    return Cluster(compute, stop)


@contextmanager
def needs_cluster_extra(key: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"{key}: {missing_extra(error.name, 'cluster')}") from None


@contextmanager
def process_pool(workers: int, stop: threading.Event) -> Iterator[Place]:
    """For several runs at once, each in a thread of this process."""
    pools = [new_pool(workers)]

    def run(task: Task, say: Say) -> Made:
        relay, pool = progress_relay(task, say, stop), pools[-1]
        relay()
        try:
            future = pool.submit(run_as_worker, Parcel.of(task))
            while not wait([future], POLL_SECONDS).done:
                relay()
            relay()
            return future.result()
        except BrokenProcessPool:
            if pool is pools[-1]:
                pools.append(new_pool(workers))
            raise UnavailableError(
                "A worker process was killed, perhaps for lack of memory. Lower compute.workers, and run it again."
            ) from None

    try:
        with stopping_new_processes():
            yield run
    finally:
        for pool in pools:
            pool.shutdown(cancel_futures=True)


def new_pool(workers: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker)


@contextmanager
def stopping_new_processes() -> Iterator[None]:
    """A pool's own shutdown would wait for its tasks."""
    others = set(multiprocessing.active_children())
    try:
        yield
    finally:
        for worker in set(multiprocessing.active_children()) - others:
            if isinstance(worker, SpawnProcess):  # joblib looks after its own
                worker.kill()


def _start_worker() -> None:
    """It ends with its parent."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    quicken_imports()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed worker would leak with a warning
    threading.Thread(target=watch, daemon=True).start()
