"""Every context's Jacobians, one layer at a time. A finished layer is kept, so a stopped survey goes on after it."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from studyline.errors import InputError
from studyline.kept import Kept
from studyline.learning.fit import repeatable
from studyline.learning.language.decoder import Decoder, Tokens
from studyline.learning.language.settings import Pretrained
from studyline.learning.workers import share, worker_count
from studyline.progress import counter
from studyline.settings import Compute
from studyline.studies.jacobians.method.communities import communities, correlation_graph, participation
from studyline.studies.jacobians.method.model import Linearisation, input_covariances
from studyline.studies.jacobians.method.products import Step
from studyline.studies.jacobians.method.spectra import Matrix, Schur, measure
from studyline.studies.jacobians.settings import Analysis

_HELD_BYTES = 2**30  # of Jacobians that wait for a worker


@dataclass(frozen=True)
class Survey:
    """One model's findings. Each table is a Parquet file of its name."""

    measures: pl.DataFrame
    """For each `layer` and `context`: measures, ranks, `column_norms`, and eigenvalues as `real` and `imaginary`."""
    layers: pl.DataFrame
    """For each `layer`: the same of the contexts' mean Jacobian, and each unit's `community` and `participation`."""

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*(pl.read_parquet(folder / f"{each.name}.parquet", glob=False) for each in fields(cls)))

    def save(self, folder: Path) -> None:
        for each in fields(self):
            getattr(self, each.name).write_parquet(folder / f"{each.name}.parquet", use_pyarrow=True)

    def __add__(self, later: "Survey") -> "Survey":
        measures = pl.concat([self.measures, later.measures], how="diagonal")
        return Survey(measures, pl.concat([self.layers, later.layers]))

    def grid(self, column: str) -> Matrix:
        """[contexts, layers], and then the units of a column of lists."""
        values = np.array(self.measures[column].to_list(), float)
        return np.stack(np.split(values, len(self.layers)), axis=1)


def load_decoder(pretrained: Pretrained, trained: bool, seed: int, compute: Compute) -> Decoder:
    with repeatable(seed, compute):
        return (Decoder.load(pretrained) if trained else Decoder.untrained(Tokens.of(pretrained))).to(compute.device)


def survey(
    decoder: Decoder, contexts: pl.DataFrame, analysis: Analysis, seed: int, compute: Compute, kept: Kept
) -> Survey:
    """`kept` must have a folder, which holds the running products."""
    with repeatable(seed, compute):
        points = [Linearisation(decoder, tokens) for tokens in contexts.filter("probed")["tokens"].to_list()]
        covariances = input_covariances(decoder, contexts["tokens"].to_list())
        first = len(Survey.load(found).layers) if (found := kept.find()) else 0
        _refuse_small_disk(kept, len(points), covariances.shape[1], analysis)
        for number in counter("Jacobians", "layer", range(first, len(covariances))):
            layer = _Layer(
                number, number + 1 == len(covariances), points, covariances[number].numpy(), analysis, seed, compute
            )
            kept.keep(partial(layer.write, found))
            found = kept.find()
    assert found
    return Survey.load(found)


@dataclass(frozen=True)
class _Layer:
    number: int
    is_last: bool
    points: list[Linearisation]
    covariance: Matrix
    analysis: Analysis
    seed: int
    compute: Compute

    def write(self, before: Path | None, after: Path) -> None:
        width = self.covariance.shape[1]
        steps, mean, rows = self._steps(before, after), np.zeros((width, width)), list[dict[str, object]]()
        while some := list(islice(steps, max(worker_count(self.compute), _HELD_BYTES // (4 * width**2)))):
            for step, (found, eigenvalues) in zip(some, share(some, self.compute.per_core), strict=True):
                mean += step.jacobian / len(self.points)
                norms = {"column_norms": np.linalg.norm(step.jacobian, axis=0).tolist()}
                rows.append({"layer": self.number, "context": len(rows), **found, **_parts(eigenvalues), **norms})
        own = Survey(pl.DataFrame(rows), pl.DataFrame([self._overall(mean)]))
        (Survey.load(before) + own if before else own).save(after)

    def _steps(self, before: Path | None, after: Path) -> Iterator[Step]:
        for context, point in enumerate(self.points):
            jacobian, stem = point.jacobian(self.number).cpu().numpy(), str(context)
            files = before and before / stem, None if self.is_last else after / stem
            yield Step(jacobian, self.analysis, (self.seed, self.number, context), *files)

    def _overall(self, mean: Matrix) -> dict[str, object]:
        schur, graph = Schur.of(mean), correlation_graph(self.covariance, self.analysis.neighbours)
        community = communities(graph, self.analysis.resolution, self.seed)
        units = {"community": community.tolist(), "participation": participation(graph, community).tolist()}
        return {"layer": self.number} | measure(mean, schur, self.analysis.subspace) | _parts(schur.eigenvalues) | units


def _parts(eigenvalues: Matrix) -> dict[str, object]:
    return {"real": eigenvalues.real.tolist(), "imaginary": eigenvalues.imag.tolist()}


def _refuse_small_disk(kept: Kept, contexts: int, width: int, analysis: Analysis) -> None:
    """Two layers' products lie there at once: two real matrices for each context, and the rest complex."""
    assert kept.folder
    kept.folder.mkdir(parents=True, exist_ok=True)
    needed = (1 if kept.find() else 2) * contexts * width**2 * (2 * 8 + (2 + len(analysis.surgeries)) * 16)
    if needed > (free := shutil.disk_usage(kept.folder).free):
        raise InputError(
            f"contexts.count: the running products of {contexts:,} contexts take {needed / 1e9:,.1f} GB of disk, and "
            f"{free / 1e9:,.1f} GB are free. Lower it, or make room."
        )
