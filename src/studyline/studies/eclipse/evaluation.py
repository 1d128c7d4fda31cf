"""The metrics of every method in every domain, from the test frames."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from studyline.errors import InputError, suggestion
from studyline.evidence.intervals import Resampled
from studyline.evidence.results import Metric, Results
from studyline.sources.pose.labels import TEST, TRAIN
from studyline.sources.pose.settings import RELIT
from studyline.studies.eclipse.analysis import FEWEST_UNITS, Domain, Resampler
from studyline.studies.eclipse.claims import claims
from studyline.studies.eclipse.comparison import Comparison, Place
from studyline.studies.eclipse.estimates import errors_of
from studyline.studies.eclipse.frames import Frames, plain_name
from studyline.studies.eclipse.settings import Evaluation

SCORES = "scores.parquet"
_MEANS = {
    "rotation_deg": "Mean attitude error, in degrees",
    "translation_m": "Mean position error, in metres",
    "failure_rate": "Share of frames that failed",
}


def evaluate(
    folder: Path, frames: Frames, methods: Mapping[str, Path], chosen: str | None, evaluation: Evaluation, seed: int
) -> list[str]:
    """Returns warnings."""
    failed = (pl.col("rotation_deg") > evaluation.failure_deg) | (
        pl.col("relative_translation") > evaluation.failure_relative
    )
    scores = errors_of(methods, frames.table.filter(split=TEST), evaluation.hil).with_columns(
        failure_rate=failed | pl.col("missing")
    )
    scores.drop("source", "_row", "split", "width", "height").rename({"failure_rate": "failed"}).write_parquet(
        folder / SCORES
    )
    resampler, reference = Resampler(evaluation.resamples, seed), _reference_lighting(frames, evaluation)
    domains = {
        Place(*key): Domain(rows, resampler, reference)
        for key, rows in scores.partition_by(Place._fields, as_dict=True).items()
    }
    comparison = Comparison(domains, {name for name, each in frames.datasets.items() if each.simulated}, chosen)
    metrics = {
        name: Metric(**figure.estimate().model_dump(), meaning=meaning)
        for name, figure, meaning in _figures(comparison)
    }
    Results(metrics=metrics, claims=claims(comparison, list(methods))).save(folder)
    return _warnings(scores)


def _reference_lighting(frames: Frames, evaluation: Evaluation) -> str | None:
    if not evaluation.reference_lighting:
        trained = frames.table.filter(pl.col("domain") != RELIT, split=TRAIN)["lighting"].unique()
        return trained[0] if len(trained) == 1 else None
    name: str = pl.select(plain_name(pl.lit(evaluation.reference_lighting.lower()))).item()
    if name not in (known := frames.table.filter(split=TEST)["lighting"].unique().sort()):
        raise InputError(f"evaluation.reference_lighting: no test frame has '{name}'. {suggestion(name, known)}")
    return name


def _figures(comparison: Comparison) -> Iterator[tuple[str, Resampled, str]]:
    for place, domain in comparison.domains.items():
        data = " (simulated)" * (place.dataset in comparison.simulated)
        for name, figure, meaning in _figures_at(comparison, place, domain):
            yield f"{'.'.join(place)}.{name}", figure, meaning + data


def _figures_at(comparison: Comparison, place: Place, domain: Domain) -> Iterator[tuple[str, Resampled, str]]:
    yield "score", domain.score, "Mean pose score: the angle in radians plus the relative position error"
    yield from ((name, domain.resampler.mean(domain.rows, name), meaning) for name, meaning in _MEANS.items())
    if not domain.by_lighting:
        return
    for lighting, score in domain.by_lighting.items():
        yield f"{lighting}.score", score, "Mean pose score under this lighting"
        failures = domain.resampler.mean(domain.rows.filter(lighting=lighting), "failure_rate")
        yield f"{lighting}.failure_rate", failures, "Share of frames that failed under this lighting"
    for (later, first), difference in domain.differences.items():
        yield f"{later}.minus.{first}", difference, "Difference in score between two lightings"
    yield "worst_score", domain.worst, "Score under the worst lighting"
    yield "lighting_gap", domain.lighting_gap, "Score under the other lightings, minus that under the reference"
    for source, part in domain.variances.items():
        yield f"variance.{source}", part, "Share of the variance in the table of trajectories by lightings"
    if removed := comparison.gap_removed(place):
        yield "gap_removed", removed, "Share of the plain model's lighting gap that this method removes"
    for factor, part in comparison.shares(place).items():
        yield f"share.{factor}", part, "Share of the gap between the training conditions and this domain"


def _warnings(scores: pl.DataFrame) -> list[str]:
    missing = scores.group_by("method", maintain_order=True).agg(pl.sum("missing")).filter(pl.col("missing") > 0)
    sizes = scores.group_by("dataset", "domain", maintain_order=True).agg(
        units=pl.coalesce("trajectory", "image").n_unique(),
        unpaired=pl.col("trajectory").has_nulls() & (pl.col("lighting").n_unique() > 1),
    )
    few, unpaired = (
        sizes.filter(which)["domain"].unique(maintain_order=True).to_list()
        for which in (pl.col("units") < FEWEST_UNITS, "unpaired")
    )
    return [
        *(
            f"{name} has no prediction for {count:,} test frames. They are scored as failures."
            for name, count in missing.iter_rows()
        ),
        *(
            [f"Fewer than {FEWEST_UNITS} test trajectories, or lone images, give no intervals: {', '.join(few)}."]
            if few
            else []
        ),
        *(f"{domain} has no trajectories, so its lightings are compared on different poses." for domain in unpaired),
    ]
