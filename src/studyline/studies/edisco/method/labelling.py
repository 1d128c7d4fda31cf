"""Solutions from PyVRP for the instances that have none, in shards that outlive a killed run."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl
from pyvrp.stop import MaxIterations

from studyline.errors import InputError
from studyline.kept import Kept
from studyline.learning.workers import share
from studyline.progress import counter
from studyline.settings import Compute
from studyline.sources.routing.instance import Instance
from studyline.studies.edisco.data.cases import Case, Sets, shards
from studyline.studies.edisco.data.peer import pyvrp_walk
from studyline.studies.edisco.method.geometry import Plane
from studyline.studies.edisco.method.searching import Searcher, plain_start
from studyline.studies.edisco.settings import InstanceSet, Labels

_SHARD_WORK, _FILE = 200_000, "labels.parquet"  # nodes times iterations: a few seconds


def label_sets(
    sets: Sets, sources: Mapping[str, InstanceSet], compute: Compute, kept: Kept, *, need_walks: bool
) -> Sets:
    """Training needs every solution, and testing only a best cost."""
    labelled = {name: list(cases) for name, cases in sets.items()}
    for name, cases in labelled.items():
        places = [at for at, case in enumerate(cases) if (case.walk if need_walks else case.reference) is None]
        found = label_all([cases[at].instance for at in places], sources[name].labels, compute, kept, name)
        for at, case in zip(places, found, strict=True):
            cases[at] = case if cases[at].reference is None else cases[at]._replace(walk=case.walk)
    return labelled


def label(instance: Instance, labels: Labels) -> Case:
    start = None
    if labels.kicks:
        plane = Plane(instance)
        start = Searcher(plane).best([plain_start(plane)], "iterated", labels.kicks * instance.size)
    found = [start, pyvrp_walk(instance, MaxIterations(labels.iterations), 0, start)]
    if not (feasible := [walk for walk in found if walk is not None and not instance.fault_of(walk)]):
        raise InputError(f"labels: PyVRP found no feasible solution of {instance.name}. Raise `iterations` or `kicks`.")
    best = min(feasible, key=lambda walk: float(f"{instance.cost(walk):.10g}"))  # equal ones differ in their last bits
    return Case(instance, best, instance.cost(best), "search" if best is start else "PyVRP")


def label_all(instances: Sequence[Instance], labels: Labels, compute: Compute, kept: Kept, name: str) -> list[Case]:
    parts = shards([each.size * (labels.iterations + labels.kicks) for each in instances], _SHARD_WORK)
    done = share([partial(_shard, instances[part], labels, kept) for part in parts], compute.per_core)
    return [case for cases in counter(f"labels of {name}", "shard", done, total=len(parts)) for case in cases]


def _shard(instances: Sequence[Instance], labels: Labels, kept: Kept) -> list[Case]:
    place = kept.under(labels.model_dump_json(), *(each.digest for each in instances))
    if found := place.find():
        rows = zip(instances, pl.read_parquet(found / _FILE).iter_rows(), strict=True)
        return [Case(instance, np.array(walk), *rest) for instance, (walk, *rest) in rows]
    cases = [label(each, labels) for each in instances]
    _, *columns = zip(*cases, strict=True)
    frame = pl.DataFrame([pl.Series(name, each) for name, each in zip(Case._fields[1:], columns, strict=True)])
    place.keep(lambda folder: frame.write_parquet(folder / _FILE))
    return cases
