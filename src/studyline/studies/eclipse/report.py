"""The report. Of restricted data it shows no image, and no trajectory's name."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import polars as pl

from studyline.evidence.figures import house_style
from studyline.evidence.provenance import Provenance
from studyline.evidence.report import Section, write_report
from studyline.evidence.results import Results
from studyline.sources.pose.labels import TEST, TRAIN, UNLABELLED, VALIDATION
from studyline.studies.eclipse import figures, overlays
from studyline.studies.eclipse.analysis import VARIANCES
from studyline.studies.eclipse.evaluation import SCORES
from studyline.studies.eclipse.frames import KEY, Frames
from studyline.studies.eclipse.settings import NEAREST, EclipseSettings

_PLACE = ("dataset", "method", "domain")
_FIGURES = dict.fromkeys(("value", "low", "high"), pl.Float64)
_MOST_PANELS = 6


def write(
    folder: Path,
    frames: Frames,
    evaluation: Path,
    chosen: str | None,
    settings: EclipseSettings,
    provenance: Provenance,
) -> None:
    scores = pl.read_parquet(evaluation / SCORES, glob=False)
    page = _Page(frames, Results.load(evaluation), scores, chosen, settings)
    summary = "The score is the attitude error in radians plus the position error as a share of the range. Lower is "
    summary += "better, and a random attitude scores 2.2."
    if chosen:
        summary += f" The trained methods detect their own crops and take {settings.training.steps:,} steps each."
        summary += f" Predictions use {chosen}."
    if simulated := [name for name, each in frames.datasets.items() if each.simulated]:
        which = "All images" if len(simulated) == len(frames.datasets) else f"The images of {', '.join(simulated)}"
        summary += f" {which} are simulated, and say nothing certain about real ones."
    with house_style():
        sections = [
            *page.labels(),
            *page.lighting(),
            *page.shares(),
            *page.trajectories(),
            *page.differences(),
            page.domains(),
            page.errors(),
            *page.worst(),
            page.data(),
        ]
        write_report(
            folder,
            title=settings.report.title,
            summary=summary,
            headline=page.headline(),
            sections=sections,
            results=page.results,
            provenance=provenance,
        )


@dataclass(frozen=True)
class _Page:
    frames: Frames
    results: Results
    scores: pl.DataFrame
    chosen: str | None
    settings: EclipseSettings

    def headline(self) -> dict[str, str]:
        *_, (dataset, _, domain) = reversed(self._places(varied=True) or self._places())
        shown = {}
        for method in self._featured():
            key, where = f"{dataset}.{method}.{domain}", f"{method}, {self._name(dataset, domain)}"
            shown |= {f"{key}.score": f"score: {where}", f"{key}.worst_score": f"worst lighting: {where}"}
        return shown | {
            key: f"lighting's share of the gap: {self._name(dataset, domain)}"
            for dataset, method, domain in self._places()
            if method == self._featured()[0]
            for key in [f"{dataset}.{method}.{domain}.share.lighting"]
        }

    def labels(self) -> Iterator[Section]:
        if not self.settings.restricted and (rows := overlays.examples(self.frames)).height:
            text = (
                "Look here first. The rings must lie on the craft's keypoints, hidden ones too, and the red, green and "
            )
            text += (
                "blue lines along its x, y and z. If they do not, check the quaternion's columns, `rotation`, `unit` "
            )
            text += "and the camera. Dark images are brightened."
            yield Section(
                "labels",
                "Labels on their images",
                text,
                overlays.overlay(self.frames, rows, overlays.captions(self.frames, rows)),
            )

    def lighting(self) -> Iterator[Section]:
        if not (places := self._places(varied=True)):
            return
        estimates = self._estimates(
            [
                (
                    {"panel": self._name(dataset, domain), "lighting": lighting, "method": method},
                    f"{dataset}.{method}.{domain}.{lighting}.score",
                )
                for dataset, method, domain in places
                for lighting in self._lightings(dataset, domain)
            ]
        )
        columns = {
            "Worst lighting": "worst_score",
            "Lighting gap": "lighting_gap",
            "Plain model's gap removed": "gap_removed",
        }
        text = (
            "Bars are 95% intervals from resampling trajectories, and the dotted line is a random attitude. The gap is "
        )
        text += (
            "the score under the other lightings minus that under the reference, which is the training lighting or, "
        )
        text += "without one, the best on the other trajectories."
        yield Section(
            "lighting",
            "Score by lighting",
            text,
            figures.scores_by_lighting(estimates),
            estimates,
            self._table(places, columns),
        )

    def shares(self) -> Iterator[Section]:
        estimates = self._estimates(
            [
                ({"panel": f"{method}: {self._name(dataset, domain)}", "name": key.rpartition(".")[2]}, key)
                for dataset, method, domain in self._places(varied=True)
                if method != NEAREST
                for key in self.results.values
                if key.startswith(f"{dataset}.{method}.{domain}.share.")
            ]
        )
        if estimates.height:
            text = "The gap runs from the training conditions to this domain. Where each factor was also changed alone, its "
            text += (
                "share is what it then costs, and the interaction is the rest. Otherwise, lighting's share is the part "
            )
            text += "that is gone under the reference lighting."
            cautions = ["Simulated shares follow from how much each factor was set to change."] * any(
                each.simulated for each in self.frames.datasets.values()
            )
            yield Section(
                "shares",
                "What causes the gap",
                text,
                figures.dot_panels(estimates, "Share of the gap", 0.5),
                estimates,
                cautions=cautions,
            )

    def trajectories(self) -> Iterator[Section]:
        places = self._places(varied=True) or self._places()
        flown = self.scores.drop_nulls("trajectory")
        if self.settings.restricted:
            flown = flown.with_columns(pl.col("trajectory").rank("dense").cast(pl.String))
        parts = [
            flown.filter(dataset=dataset, method=method, domain=domain)
            .group_by("trajectory", "lighting", maintain_order=True)
            .agg(pl.mean("score"))
            .with_columns(panel=pl.lit(f"{method}: {self._name(dataset, domain)}"))
            for dataset, method, domain in places
            if method in self._featured()
        ]
        if (cells := pl.concat(parts[:_MOST_PANELS] or [pl.DataFrame()])).height:
            text = "Each cell is the mean over a trajectory's frames. The table divides the variance among the cells."
            table = self._table(
                self._places(varied=True), {f"Due to {source}": f"variance.{source}" for source in VARIANCES}
            )
            yield Section("trajectories", "Score by trajectory", text, figures.trajectory_tables(cells), cells, table)

    def differences(self) -> Iterator[Section]:
        estimates = self._estimates(
            [
                (
                    {"panel": f"{method}: {self._name(dataset, domain)}", "name": f"{later} − {first}"},
                    f"{dataset}.{method}.{domain}.{later}.minus.{first}",
                )
                for dataset, method, domain in self._places(varied=True)
                if method in self._featured()
                for first, later in combinations(self._lightings(dataset, domain), 2)
            ]
        )
        if estimates.height:
            text = "Both lightings are scored on the same resampled trajectories, so a trajectory's own difficulty cancels."
            yield Section(
                "differences",
                "Paired differences",
                text,
                figures.dot_panels(estimates, "Difference in score", 0),
                estimates,
            )

    def domains(self) -> Section:
        rule = self.settings.evaluation
        text = f"A frame has failed if it is wrong by more than {rule.failure_deg:g}° or {rule.failure_relative:.0%} of the "
        text += "range. Failed frames count in every mean."
        if forgiven := [name for name in rule.hil if name in self.scores["domain"]]:
            text += (
                f" In {' and '.join(forgiven)}, errors below 0.169° or 2.173 mm for each metre count as 0 in the score."
            )
        columns = {
            "Score": "score",
            "Degrees": "rotation_deg",
            "Metres": "translation_m",
            "Failure rate": "failure_rate",
        }
        return Section("domains", "Score by domain", text, table=self._table(self._places(), columns))

    def errors(self) -> Section:
        text = "All test frames. A curve that flattens below 1 has gross failures, such as a craft taken for its mirror image."
        return Section("errors", "Distribution of errors", text, *figures.error_distributions(self.scores))

    def worst(self) -> Iterator[Section]:
        method = self._featured()[-1]
        rows = self.scores.filter(~pl.col("missing"), method=method).join(self.frames.table.select(*KEY, "width"), KEY)
        rows = overlays.drawable(self.frames, rows).sort("score", *KEY, descending=True)
        rows = rows.unique(["dataset", "domain", "lighting"], keep="first", maintain_order=True).head(8)
        if rows.height and self.frames.keypoints is not None and not self.settings.restricted:
            titles = [
                f"{caption}\n{degrees:.0f}° wrong"
                for caption, degrees in zip(overlays.captions(self.frames, rows), rows["rotation_deg"], strict=True)
            ]
            text = f"The worst of {method} in each domain and lighting. Lines run from the labelled keypoints to the estimated ones."
            yield Section("worst", "The worst frames", text, overlays.overlay(self.frames, rows, titles))

    def data(self) -> Section:
        counts = self.frames.table.group_by("dataset", "domain", maintain_order=True).agg(
            *((pl.col("split") == split).sum().alias(split) for split in (TRAIN, VALIDATION, TEST, UNLABELLED)),
            pl.col("lighting").n_unique().alias("lightings"),
            pl.col("trajectory").filter(pl.col("split") == TEST).drop_nulls().n_unique().alias("test trajectories"),
        )
        table = [
            {"Images": self._name(dataset, domain), "Layout": self.frames.datasets[dataset].layout}
            | {name.capitalize(): f"{count:,}" for name, count in zip(counts.columns[2:], numbers, strict=True)}
            for dataset, domain, *numbers in counts.iter_rows()
        ]
        text = (
            "Validation frames choose the method. Adaptation sees them and the unlabelled ones, without labels. Every "
        )
        return Section("data", "The data", text + "score above is from the test frames.", table=table)

    def _featured(self) -> list[str]:
        """The first method and the chosen one or, of outside predictions alone, the last."""
        methods = [name for name in self.scores["method"].unique(maintain_order=True) if name != NEAREST]
        return list(dict.fromkeys([methods[0], self.chosen or methods[-1]]))

    def _places(self, varied: bool = False) -> list[tuple[str, str, str]]:
        """Domain by domain. A varied one has several lightings."""
        places = self.scores.group_by(_PLACE, maintain_order=True).agg(
            pl.col("lighting").n_unique(), pl.first("synthetic")
        )
        simulated = pl.col("dataset").is_in([name for name, each in self.frames.datasets.items() if each.simulated])
        places = places.sort(
            "synthetic",
            simulated,
            "dataset",
            pl.col("lighting") == 1,
            pl.col("domain") != "nominal",
            "domain",
            maintain_order=True,
        )
        return places.filter(pl.col("lighting") > varied).select(_PLACE).rows()

    def _lightings(self, dataset: str, domain: str) -> list[str]:
        return self.scores.filter(dataset=dataset, domain=domain)["lighting"].unique(maintain_order=True).to_list()

    def _name(self, dataset: str, domain: str) -> str:
        return f"{'simulated' if self.frames.datasets[dataset].simulated else dataset}, {domain}"

    def _estimates(self, keyed: list[tuple[dict[str, str], str]]) -> pl.DataFrame:
        metrics = self.results.metrics
        rows = [names | metrics[key].model_dump(include=set(_FIGURES)) for names, key in keyed if key in metrics]
        return pl.DataFrame(rows, schema_overrides=_FIGURES)

    def _table(self, places: list[tuple[str, str, str]], columns: dict[str, str]) -> list[dict[str, str]]:
        def shown(key: str) -> str:
            if not (found := self.results.metrics.get(key)) or found.value is None:
                return ""
            return (
                f"{found.value:.3f}" + ("" if found.low is None else f" ({found.low:.2f} to {found.high:.2f})")
            ).replace("-", "−")

        cells = {title: [shown(".".join([*place, name])) for place in places] for title, name in columns.items()}
        return [
            {"Images": self._name(dataset, domain), "Method": method}
            | {title: each[at] for title, each in cells.items() if any(each)}
            for at, (dataset, method, domain) in enumerate(places)
        ]
