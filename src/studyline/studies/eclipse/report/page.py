"""The report. Of restricted data it shows no image, and no trajectory's name."""

from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import polars as pl

from studyline.evidence.dot_panels import dot_panels
from studyline.evidence.figures import house_style
from studyline.evidence.provenance import Provenance
from studyline.evidence.report import Section, write_report
from studyline.evidence.results import Results
from studyline.sources.pose.labels import TEST, TRAIN, UNLABELLED, VALIDATION
from studyline.studies.eclipse.data.frames import KEY, Frames
from studyline.studies.eclipse.evaluation.analysis import VARIANCES
from studyline.studies.eclipse.evaluation.results import SCORES
from studyline.studies.eclipse.evaluation.scoring import MEASURES
from studyline.studies.eclipse.report import figures, overlays
from studyline.studies.eclipse.report.findings import Findings
from studyline.studies.eclipse.settings import NEAREST, EclipseSettings, Evaluation

_MOST_PANELS, _MOST_IMAGES = 6, 8


def write(
    folder: Path,
    frames: Frames,
    evaluation: Path,
    chosen: str | None,
    settings: EclipseSettings,
    provenance: Provenance,
) -> None:
    found = Findings(frames, Results.load(evaluation), pl.read_parquet(evaluation / SCORES, glob=False), chosen)
    with house_style():
        sections = [
            *(() if settings.restricted else _labels(frames)),
            *_lighting(found),
            *_shares(found),
            *_trajectories(found, settings.restricted),
            *_differences(found),
            _domains(found, settings.evaluation),
            _errors(found),
            *(() if settings.restricted else _worst(found)),
            _data(frames),
        ]
        write_report(
            folder,
            title=settings.report.title,
            summary=" ".join(_summary(found, settings.training.epochs * settings.training.steps_per_epoch)),
            headline=_headline(found),
            sections=sections,
            results=found.results,
            provenance=provenance,
        )


def _summary(found: Findings, steps: int) -> Iterator[str]:
    if simulated := found.frames.simulated:
        everything = len(simulated) == len(found.frames.datasets)
        which = "All images" if everything else f"The images of the data set {' and '.join(simulated)}"
        yield f"{which} are simulated, and say nothing certain about real ones."
    yield "The score is the attitude error in radians plus the position error as a share of the range."
    yield "Lower is better, and a random attitude scores 2.2."
    if found.chosen:
        yield f"The trained methods detect their own crops and take {steps:,} steps each."
        yield f"`studyline predict` uses the method `{found.chosen}`."


def _headline(found: Findings) -> dict[str, str]:
    first, shown = (found.varied or found.places)[0], dict[str, str]()
    for place in (first._replace(method=method) for method in found.featured):
        shown[place.key("score")] = f"score of {found.panel(place)}"
        shown[place.key("worst_score")] = f"worst lighting for {found.panel(place)}"
    for place in (each for each in found.varied if each.method == found.featured[0]):
        shown[place.key("share.lighting")] = f"lighting's share of the gap for {found.panel(place)}"
    return shown


def _labels(frames: Frames) -> Iterator[Section]:
    text = (
        "Look here first. The rings must lie on the craft's keypoints, hidden ones too, and the red, green and blue "
        "lines along its x, y and z. If they do not, check the quaternion's columns, `rotation` and `unit`, "
        "and the camera. Dark images are brightened."
    )
    if (rows := overlays.examples(frames)).height:
        yield Section("labels", "Labels on their images", text, overlays.overlay(frames, rows))


def _lighting(found: Findings) -> Iterator[Section]:
    text = (
        "Bars are 95% intervals from resampling trajectories, and the dotted line is a random attitude. The gap is "
        "the score under the other lightings minus that under the reference, which is the training lighting or, "
        "without one, the best on the other trajectories."
    )
    estimates = found.estimates(
        (place.key(f"{lighting}.score"), {"panel": found.images(place), "lighting": lighting, "method": place.method})
        for place in found.varied
        for lighting in found.lightings(place)
    )
    columns = {"Worst lighting": "worst_score", "Lighting gap": "lighting_gap", "Plain gap removed": "gap_removed"}
    if estimates.height:
        figure, table = figures.scores_by_lighting(estimates), found.table(found.varied, columns)
        yield Section("lighting", "Score by lighting", text, figure, estimates, table)


def _shares(found: Findings) -> Iterator[Section]:
    text = (
        "The gap runs from the training conditions to this domain. Where each factor was also changed alone, its "
        "share is what it then costs, and the interaction is the rest. Otherwise, lighting's share is the part that "
        "is gone under the reference lighting. There is no share of a gap that may be 0."
    )
    estimates = found.estimates(
        (key, {"panel": found.panel(place), "name": key.removeprefix(place.key("share."))})
        for place in found.varied
        for key in found.results.values
        if place.method != NEAREST and key.startswith(place.key("share."))
    )
    cautions = ["Simulated shares follow from how much each factor was set to change."] * bool(found.frames.simulated)
    if estimates.height:
        figure = dot_panels(estimates, title="panel", axis=pl.lit("Share of the gap"), line=pl.lit(0.5))
        shared = [place for place in found.varied if place.key("share.lighting") in found.results.metrics]
        table = found.table(shared, {"Gap": "gap", "Lighting's share": "share.lighting"})
        yield Section("shares", "What causes the gap", text, figure, estimates, table, cautions=cautions)


def _trajectories(found: Findings, restricted: bool) -> Iterator[Section]:
    text = "Each cell is the mean over a trajectory's frames. The variance is that among the cells."
    name = pl.col("trajectory").rank("dense").cast(pl.String) if restricted else pl.col("trajectory")
    parts = [
        flown.group_by(name, "lighting", maintain_order=True).agg(pl.mean("score"), panel=pl.lit(found.panel(place)))
        for place in found.varied or found.places
        if place.method in found.featured and (flown := found.rows(place).drop_nulls("trajectory")).height
    ]
    if parts:
        cells = pl.concat(parts[:_MOST_PANELS])
        table = found.table(found.varied, {f"Due to {source}": f"variance.{source}" for source in VARIANCES})
        yield Section("trajectories", "Score by trajectory", text, figures.trajectory_tables(cells), cells, table)


def _differences(found: Findings) -> Iterator[Section]:
    text = "Where both lightings replay a trajectory they are resampled together, so its own difficulty cancels."
    estimates = found.estimates(
        (place.key(f"{later}.minus.{first}"), {"panel": found.panel(place), "name": f"{later} − {first}"})
        for place in found.varied
        if place.method in found.featured
        for first, later in combinations(found.lightings(place), 2)
    )
    if estimates.height:
        figure = dot_panels(estimates, title="panel", axis=pl.lit("Difference in score"), line=pl.lit(0))
        yield Section("differences", "Paired differences", text, figure, estimates)


def _domains(found: Findings, rule: Evaluation) -> Section:
    text = (
        f"A frame has failed if it is wrong by more than {rule.failure_deg:g}° or {rule.failure_relative:.0%} of the "
        "range. Failed frames count in every mean."
    )
    if forgiven := " and ".join(found.scores.filter("hil")["domain"].unique(maintain_order=True)):
        text += f" In {forgiven}, errors below 0.169° or 2.173 mm for each metre count as 0 in the score."
    columns = {"Score": "score", "Degrees": "rotation_deg", "Metres": "translation_m", "Failure rate": "failure_rate"}
    return Section("domains", "Score by domain", text, table=found.table(found.places, columns, MEASURES[1:]))


def _errors(found: Findings) -> Section:
    text = "All test frames. A rise near 90° or 180° means that the craft was taken for a turned view of itself."
    return Section("errors", "Distribution of errors", text, *figures.error_distributions(found.scores))


def _worst(found: Findings) -> Iterator[Section]:
    frames, method = found.frames, found.featured[-1]
    text = f"The worst of {method} in each domain and lighting. Lines run from labelled keypoints to estimated ones."
    rows = found.scores.filter(~pl.col("missing"), method=method).join(frames.table.select(*KEY, "width"), KEY)
    rows = overlays.drawable(frames, rows).sort("score", *KEY, descending=True)
    rows = rows.unique(["dataset", "domain", "lighting"], keep="first", maintain_order=True).head(_MOST_IMAGES)
    if rows.height and frames.keypoints is not None:
        yield Section("worst", "The worst frames", text, overlays.overlay(frames, rows))


def _data(frames: Frames) -> Section:
    text = (
        "Every score above is from the test frames. Where methods are trained, validation frames choose among them, "
        "and adaptation sees those and the unlabelled ones, without labels."
    )
    split = pl.col("split")
    counts = frames.table.group_by("dataset", "domain", maintain_order=True).agg(
        *((split == each).sum().alias(each) for each in (TRAIN, VALIDATION, TEST, UNLABELLED)),
        pl.col("lighting").n_unique().alias("lightings"),
        pl.col("trajectory").filter(split == TEST).drop_nulls().n_unique().alias("test trajectories"),
    )
    table = [
        {"Images": f"{frames.title(dataset)}, {domain}", "Layout": frames.datasets[dataset].layout}
        | {name.capitalize(): f"{count:,}" for name, count in zip(counts.columns[2:], numbers, strict=True)}
        for dataset, domain, *numbers in counts.iter_rows()
    ]
    return Section("data", "The data", text, table=table)
