"""Solutions from PyVRP for the instances that have none, in shards that outlive a killed run."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from pyvrp.stop import MaxIterations

from studyline.errors import InputError
from studyline.kept import Kept
from studyline.learning.workers import share
from studyline.progress import counter
from studyline.settings import Compute
from studyline.sources.routing.instance import Instance, Walk
from studyline.studies.edisco.data.cases import Case, Sets
from studyline.studies.edisco.data.peer import pyvrp_walk
from studyline.studies.edisco.method.geometry import Plane
from studyline.studies.edisco.method.searching import Searcher, plain_start
from studyline.studies.edisco.settings import InstanceSet, Labels

_SHARD_WORK, _FILE = 200_000, "walks.npz"  # nodes times iterations: a few seconds


def label_sets(
    sets: Sets, sources: Mapping[str, InstanceSet], compute: Compute, kept: Kept, *, need_walks: bool
) -> Sets:
    """Training needs every solution, and testing only a best cost."""
    labelled = {name: list(cases) for name, cases in sets.items()}
    for name, cases in labelled.items():
        places = [at for at, case in enumerate(cases) if (case.walk if need_walks else case.reference) is None]
        walks = label_all([cases[at].instance for at in places], sources[name].labels, compute, kept, name)
        for at, walk in zip(places, walks, strict=True):
            instance, _, reference, origin = cases[at]
            cases[at] = Case(instance, walk, reference or instance.cost(walk), origin or "PyVRP")
    return labelled


def label(instance: Instance, labels: Labels) -> Walk:
    plane, start = Plane(instance), None
    if labels.kicks:
        start = Searcher(plane).best([plain_start(plane)], "iterated", labels.kicks * instance.size)
    found = [pyvrp_walk(instance, MaxIterations(labels.iterations), 0, start), start]
    if not (feasible := [walk for walk in found if walk is not None and not instance.fault_of(walk)]):
        raise InputError(f"labels: PyVRP found no feasible solution of {instance.name}. Raise `iterations` or `kicks`.")
    return min(feasible, key=instance.cost)  # PyVRP's rounding can make its best a little longer


def label_all(instances: Sequence[Instance], labels: Labels, compute: Compute, kept: Kept, name: str) -> list[Walk]:
    work = np.cumsum([each.size * (labels.iterations + labels.kicks) for each in instances]) // _SHARD_WORK
    ends = [*np.flatnonzero(np.diff(work)) + 1, len(instances)]
    shards = [instances[start:end] for start, end in zip([0, *ends], ends, strict=False) if end > start]
    done = share([partial(_shard, shard, labels, kept) for shard in shards], compute.per_core)
    return [walk for walks in counter(f"labels of {name}", "shard", done, total=len(shards)) for walk in walks]


def _shard(instances: Sequence[Instance], labels: Labels, kept: Kept) -> list[Walk]:
    place = kept.under(labels.model_dump_json(), *(each.digest for each in instances))
    if found := place.find():
        with np.load(found / _FILE) as stored:
            return np.split(stored["nodes"].astype(np.int64), stored["ends"][:-1])
    walks = [label(each, labels) for each in instances]

    def write(folder: Path) -> None:
        np.savez(folder / _FILE, nodes=np.concatenate(walks).astype(np.int16), ends=np.cumsum(list(map(len, walks))))

    place.keep(write)
    return walks
