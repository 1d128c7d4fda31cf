"""The metrics of every method in every domain, from the test frames."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from studyline.errors import InputError, suggestion
from studyline.evidence.intervals import Resampled
from studyline.evidence.results import Results
from studyline.sources.pose.labels import TEST, TRAIN
from studyline.sources.pose.settings import RELIT
from studyline.sources.table import ROW
from studyline.studies.eclipse.data.frames import Frames, plain_names
from studyline.studies.eclipse.evaluation.analysis import FEWEST_UNITS, Domain, Resampler
from studyline.studies.eclipse.evaluation.claims import claims
from studyline.studies.eclipse.evaluation.comparison import Comparison, Place
from studyline.studies.eclipse.evaluation.estimates import errors_of
from studyline.studies.eclipse.settings import Evaluation

SCORES = "scores.parquet"


def evaluate(
    folder: Path, frames: Frames, methods: Mapping[str, Path], chosen: str | None, evaluation: Evaluation, seed: int
) -> list[str]:
    """Returns warnings."""
    turned = pl.col("rotation_deg") > evaluation.failure_deg
    moved = pl.col("relative_translation") > evaluation.failure_relative
    scores = errors_of(methods, frames.table.filter(split=TEST), evaluation.hil)
    scores = scores.with_columns(failed=turned | moved | pl.col("missing"))
    scores.drop("source", ROW, "split", "width", "height").write_parquet(folder / SCORES)
    resampler, named = Resampler(evaluation.resamples, seed), _named_reference(frames, evaluation)
    references = {dataset: named + _training_lightings(frames, dataset) for dataset in frames.datasets}
    domains = {
        Place(*key): Domain(rows, resampler, references[key[0]])
        for key, rows in scores.partition_by(Place._fields, as_dict=True).items()
    }
    comparison = Comparison(domains, frames, chosen)
    metrics = {name: figure.estimate().as_metric(meaning) for name, figure, meaning in _figures(comparison)}
    Results(metrics=metrics, claims=claims(comparison)).save(folder)
    return list(dict.fromkeys([*_warnings(scores), *_unreplayed(domains)]))


def _training_lightings(frames: Frames, dataset: str) -> list[str]:
    """The data set's own, and then the pipeline's, where there is only one."""
    trained = frames.table.filter(pl.col("domain") != RELIT, split=TRAIN)
    found = (rows["lighting"].unique() for rows in (trained.filter(dataset=dataset), trained))
    return [lightings[0] for lightings in found if len(lightings) == 1]


def _named_reference(frames: Frames, evaluation: Evaluation) -> list[str]:
    if not evaluation.reference_lighting:
        return []
    (name,) = plain_names([evaluation.reference_lighting])
    if name not in (known := frames.table.filter(split=TEST)["lighting"].unique().sort()):
        raise InputError(f"evaluation.reference_lighting: no test frame has '{name}'. {suggestion(name, known)}")
    return [name]


def _figures(comparison: Comparison) -> Iterator[tuple[str, Resampled, str]]:
    for place, domain in comparison.domains.items():
        data = " (simulated)" * (place.dataset in comparison.frames.simulated)
        for name, figure, meaning in _figures_at(comparison, place, domain):
            yield place.key(name), figure, meaning + data


def _figures_at(comparison: Comparison, place: Place, domain: Domain) -> Iterator[tuple[str, Resampled, str]]:
    yield "score", domain.score, "Mean pose score: the angle in radians plus the relative position error"
    yield "rotation_deg", domain.resampler.mean(domain.rows, "rotation_deg"), "Mean attitude error, in degrees"
    yield "translation_m", domain.resampler.mean(domain.rows, "translation_m"), "Mean position error, in metres"
    yield "failure_rate", domain.resampler.mean(domain.rows, "failed"), "Share of frames that failed"
    if gap := comparison.gap(place):
        yield "gap", gap, "Score in this domain, minus that under the conditions of training"
    if not domain.by_lighting:
        return
    for lighting, score in domain.by_lighting.items():
        yield f"{lighting}.score", score, "Mean pose score under this lighting"
        failures = domain.resampler.mean(domain.compared.filter(lighting=lighting), "failed")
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


def _warnings(scores: pl.DataFrame) -> Iterator[str]:
    for method, count in scores.filter("missing").group_by("method", maintain_order=True).len().iter_rows():
        yield f"{method} has no prediction for {count:,} test frames. They are scored as failures."
    domains = scores.group_by("dataset", "domain", maintain_order=True).agg(
        few=pl.coalesce("trajectory", "image").n_unique() < FEWEST_UNITS
    )
    if few := ", ".join(domains.filter("few")["domain"].unique(maintain_order=True)):
        yield f"Fewer than {FEWEST_UNITS} test trajectories, or lone images, give no intervals: {few}."


def _unreplayed(domains: Mapping[Place, Domain]) -> Iterator[str]:
    for place, domain in domains.items():
        if domain.by_lighting and not domain.replayed.height:
            yield (
                f"{place.domain} has no trajectory and frame under every lighting. Its lightings are compared on "
                "different poses, so no effect is claimed."
            )
        elif domain.by_lighting and (lone := domain.rows.height - domain.replayed.height):
            yield f"{place.domain}: {lone:,} frames lack some lighting, so lightings are compared without them."
