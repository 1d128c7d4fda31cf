"""Metrics, the curves over depth, and two claims for each finding: against its null, and against no training."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from studyline.evidence.intervals import Resampled
from studyline.evidence.results import Claim, Estimate, Metric, Results
from studyline.studies.jacobians.evaluation.findings import Finding, Findings
from studyline.studies.jacobians.method.products import INTACT
from studyline.studies.jacobians.method.spectra import MEASURES
from studyline.studies.jacobians.method.survey import Survey
from studyline.studies.jacobians.settings import Evaluation

CURVES = "curves.parquet"
_LAYERS = "95th percentile with the layers shuffled"
_FINDINGS: dict[str, tuple[str, str, str, Callable[[Findings], Finding]]] = {
    "non_normality_falls": (
        "Non-normality falls with depth",
        "minus the rank correlation of Henrici's departure with depth",
        _LAYERS,
        lambda found: found.trend("henrici", -1),
    ),
    "alignment_rises": (
        "Self-alignment rises with depth",
        "their rank correlation",
        _LAYERS,
        lambda found: found.trend("alignment", 1),
    ),
    "symmetry_rises": (
        "J − I grows more symmetric with depth",
        "their rank correlation",
        _LAYERS,
        lambda found: found.trend("symmetric_share", 1),
    ),
    "bottleneck": (
        "The blocks together form a low-rank bottleneck",
        "log of width over effective rank",
        "each block's units permuted",
        Findings.bottleneck,
    ),
    "surgery": (
        "Removing structured non-normality opens the bottleneck",
        "log of the rank's gain",
        "the gain from a shuffled N",
        Findings.surgery,
    ),
    "coupling": (
        "A unit's place among communities predicts its gain",
        "mean size of the rank correlation",
        "95th percentile with the units permuted",
        Findings.coupling,
    ),
    "coupling_by_type": (
        "Boundary units are amplified more in more symmetric blocks",
        "rank correlation of coupling with self-alignment",
        _LAYERS,
        Findings.coupling_by_type,
    ),
}


def evaluate(
    folder: Path, surveys: dict[str, Survey], contexts: pl.DataFrame, data: str, plan: Evaluation, seed: int
) -> None:
    """`surveys` are the `trained` and the `untrained` model's."""
    units = contexts.filter("probed")["unit"].to_numpy()
    models = {name: Findings(each, units, plan.resamples, plan.permutations, seed) for name, each in surveys.items()}
    metrics = {f"{model}.{name}": each for model, found in models.items() for name, each in _metrics(found, model)}
    claims = []
    for name, (claim, figure, null, find) in _FINDINGS.items():
        trained, untrained = find(models["trained"]), find(models["untrained"])
        for model, finding in (("trained", trained), ("untrained", untrained)):
            metrics[f"{model}.{name}"] = finding.figure.estimate().as_metric(f"{claim}, {model}: {figure}")
        controls = (Resampled.of(partial(np.maximum, 0), each) for each in (trained.null, untrained.figure))
        beyond, learned = ((trained.figure - each).estimate() for each in controls)  # so the figure must be above 0 too
        claims.append(Claim.tested(claim, beyond, control=f"Permutation null: {null}", data=data))
        claims.append(Claim.tested(f"{claim}, more than before training", learned, control="Untrained", data=data))
    Results(metrics=metrics, claims=claims).save(folder)
    curves = [
        {"model": model, "measure": measure, "layer": layer} | each.model_dump()
        for model, found in models.items()
        for measure, layer, each in _curves(found)
    ]
    pl.DataFrame(curves, infer_schema_length=None).write_parquet(folder / CURVES, use_pyarrow=True)


def _metrics(found: Findings, model: str) -> Iterator[tuple[str, Metric]]:
    for name in (name for name in found.survey.measures.columns if name.startswith(INTACT)):
        treated = name.removeprefix(INTACT).replace("_", " ").replace("upper", "N") + " of N" * ("keeping" in name)
        meaning = f"Effective rank of the whole product, {model}" + f",{treated}" * bool(treated)
        yield name, found.mean(found.final_rank(name)).estimate().as_metric(meaning)
    share = found.mean(found.survey.grid("complex_share").mean(1))
    yield "complex_share", share.estimate().as_metric(f"Share of complex eigenvalues, {model}")
    for kind, layers in (("rotational", ~found.is_near_symmetric), ("symmetric", found.is_near_symmetric)):
        coupling = found.mean(found.couplings[:, layers].mean(1)).estimate() if layers.any() else Estimate(value=None)
        yield f"coupling_{kind}", coupling.as_metric(f"Coupling in the more {kind} half of the blocks, {model}")


def _curves(found: Findings) -> Iterator[tuple[str, int, Estimate]]:
    grids = {measure: found.survey.grid(measure) for measure in (*MEASURES, INTACT)} | {"coupling": found.couplings}
    for measure, grid in grids.items():
        for layer, values in enumerate(np.transpose(grid)):
            yield measure, layer, found.mean(values).estimate()
