"""From an instance to a verified solution: heatmaps, edge expansion and local search."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from studyline.errors import InputError
from studyline.progress import Say, silent
from studyline.sources.routing.instance import Instance, Walk
from studyline.studies.edisco.method.geometry import Plane
from studyline.studies.edisco.method.searching import Searcher, by_distance
from studyline.studies.edisco.settings import Kind, Sampling, Solving

if TYPE_CHECKING:
    from studyline.studies.edisco.method.denoiser import Denoiser

_SAMPLES, _SAMPLED_UP_TO = 4, 500
_KICKS = {"tsp": (50, 1_000_000), "cvrp": (1000, 3_000_000)}  # for each node, and at most


class Solver:
    """The networks in a pipeline's model folder, or the shipped ones. Each is loaded when it is first needed."""

    def __init__(self, folder: Path | None = None, device: str = "cpu") -> None:
        self._folder, self._device = folder, device
        self.denoiser = cache(self._load)

    def _load(self, kind: Kind) -> "Denoiser":
        from studyline.studies.edisco.method.denoiser import Denoiser

        loaded = Denoiser.load(kind, self._folder)
        loaded.network.to(self._device)
        return loaded

    def starts(self, plane: Plane, method: str, sampling: Sampling, seed: int) -> list[Walk]:
        """A solution for each sample, before any search."""
        if method == "distance":
            return by_distance(plane, sampling.samples, seed)
        if method == "model":
            return self.denoiser(plane.instance.problem).heatmaps([plane], sampling, seed)[0].decoded(sampling)
        if plane.instance.problem == "tsp":
            raise InputError("method: only a CVRP can be decomposed. Choose model or distance.")
        from studyline.studies.edisco.method.decomposition import decompose

        return decompose(plane, self.denoiser("partition"), self.denoiser("tsp"), sampling, seed)

    def solve(self, instance: Instance, options: Solving, say: Say = silent) -> Walk:
        plane, (each, most) = Plane(instance), _KICKS[instance.problem]
        samples = options.samples or (_SAMPLES if instance.size <= _SAMPLED_UP_TO else 1)
        kicks = min(each * instance.size, most) if options.kicks is None else options.kicks
        say(f"Sampling {samples} for {len(plane.points):,} nodes")
        sampling = Sampling(sampler=options.sampler, steps=options.steps, samples=samples)
        starts = self.starts(plane, options.method, sampling, options.seed)
        say(f"Searching, with {kicks:,} kicks" if options.search == "iterated" else "Finishing")
        return Searcher(plane).best(starts, options.search, kicks, options.seed)


def verified(instance: Instance, walk: Walk) -> Walk:
    """By code that shares nothing with the decoder or the search."""
    if not (fault := instance.fault_of(walk)):
        return walk
    if instance.vehicles and len(instance.routes(walk)) > instance.vehicles:
        remedy = "Allow more, or use the iterated search with more --kicks."
        raise InputError(f"{instance.name}: no solution was found, since {fault}. {remedy}")
    raise RuntimeError(f"The solution of {instance.name} is infeasible: {fault}.")
