"""The delineator and its controls, against the reference marks of records that it never saw."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any

import polars as pl

from studyline.evidence.intervals import Resampled, pooled
from studyline.evidence.results import Claim, Metric, Results
from studyline.progress import counter
from studyline.sources.ecg.marks import BOUNDARIES, WAVES, spread
from studyline.sources.ecg.records import Record
from studyline.studies.ecg_delineation.data.records import KEY, TEST, Records
from studyline.studies.ecg_delineation.evaluation.baseline import FixedOffsets
from studyline.studies.ecg_delineation.evaluation.boundaries import TALLIES, figures, tally, unseen
from studyline.studies.ecg_delineation.evaluation.names import metric_name
from studyline.studies.ecg_delineation.method.beats import across_leads, beats_of
from studyline.studies.ecg_delineation.method.delineator import FOUND, Delineator
from studyline.studies.ecg_delineation.method.surveying import WAVES_FILE
from studyline.studies.ecg_delineation.settings import Evaluation

TALLIES_FILE, INTERVALS_FILE = "tallies.parquet", "intervals.parquet"
OURS = "delineator"
CONTROLS = {
    "fixed_offsets": "XQRS beats, with each wave at a fixed offset",
    "leads_alone": "the same weights, shown one lead at a time",
    "shipped": "the shipped weights",
}
INTERVALS = ("pr_ms", "qrs_ms", "qt_ms")
_RANGES = {"f1": (0, 100), "sd_ms": (0, inf), "mean_ms": (-inf, inf)}
_MEANINGS = {"f1": "F1 in per cent", "sd_ms": "SD of the error in ms", "mean_ms": "Mean error in ms"}


def score_delineation(
    folder: Path,
    records: Records,
    own: Path | None,
    waves: Path,
    evaluation: Evaluation,
    seed: int,
    warnings: list[str],
) -> Results:
    """`own` holds weights that were trained here. Without any, every marked record can be scored."""
    ours, shipped = Delineator.load(own), Delineator.load()
    offered = (records.table.filter(part=TEST) if own else records.table).join(
        records.marks, KEY, how="semi", maintain_order="left"
    )
    rows, baseline = unseen(offered, ours), FixedOffsets.learn(records)
    if count := offered.height - rows.height:
        warnings.append(
            f"{count:,} marked records are not scored, since the delineator's weights were trained on them."
        )
    controls = {"leads_alone": Delineator(ours.network, leads_alone=True)}
    if own and unseen(rows, shipped).height == rows.height:
        controls["shipped"] = shipped
    scored_waves = pl.scan_parquet(waves / WAVES_FILE, glob=False).join(rows.lazy(), KEY, "semi", maintain_order="left")
    stored = scored_waves.collect().partition_by(*KEY, as_dict=True, include_key=False)
    tallies, intervals = [], []
    for row, record, marks in counter("scoring", "record", records.marked(rows), total=rows.height):
        found = {OURS: stored.get((row["dataset"], row["record"]), pl.DataFrame(schema=FOUND))}
        found |= {name: each.delineate(record) for name, each in controls.items()}
        found["fixed_offsets"] = baseline.delineate(record, *marks.select(a=pl.min("peak"), b=pl.max("peak")).row(0))
        about = [pl.lit(row[name]).alias(name) for name in (*KEY, "patient")]
        for method, each in found.items():
            tallies.append(
                tally(record, marks, each, evaluation.tolerance_ms).with_columns(*about, method=pl.lit(method))
            )
        intervals.append(_intervals(record, marks, found[OURS], evaluation.tolerance_ms).with_columns(about))
    results = Results(metrics={}, claims=[])
    if tallies:
        (table := pl.concat(tallies)).write_parquet(folder / TALLIES_FILE)
        (measured := pl.concat(intervals)).write_parquet(folder / INTERVALS_FILE)
        for (dataset,), part in table.partition_by("dataset", as_dict=True).items():
            scored = _Scored(dataset, part, evaluation.resamples, seed)
            results.metrics |= dict(scored.metrics()) | dict(scored.interval_metrics(measured.filter(dataset=dataset)))
            results.claims += scored.claims()
    return results


def _intervals(record: Record, marks: pl.DataFrame, found: pl.DataFrame, tolerance_ms: float) -> pl.DataFrame:
    """Medians over the same beats and leads, from the marks and from the found waves."""
    marks = spread(marks, record.leads).with_columns(
        onset=pl.when(wave="T").then(pl.coalesce("onset", "peak")).otherwise("onset")  # QT does not need it
    )
    own = found.filter(pl.col("lead").is_in(marks["lead"].implode()))
    theirs, ours = (beats_of(across_leads(each.drop_nulls(BOUNDARIES)), record.rate) for each in (marks, own))
    both = theirs.join_asof(
        ours, on="qrs_onset", strategy="nearest", tolerance=round(tolerance_ms * record.rate / 1000)
    )
    return pl.concat(
        both.drop_nulls([name, f"{name}_right"]).select(
            interval=pl.lit(name), marked=pl.median(name), found=pl.median(f"{name}_right")
        )
        for name in INTERVALS
    ).drop_nulls()


@dataclass(frozen=True)
class _Scored:
    dataset: str
    tallies: pl.DataFrame
    resamples: int
    seed: int

    def figure(self, name: str, method: str = OURS, **among: str) -> Resampled:
        rows = self.tallies.filter(method=method, **among)
        return self._pooled(name, rows.select(TALLIES).to_numpy(), rows["patient"].to_list())

    def _pooled(self, name: str, sums: Any, patients: list[str]) -> Resampled:
        return pooled(lambda each: figures(each)[name], sums, patients, self.resamples, self.seed, _RANGES[name])

    def metrics(self) -> Iterator[tuple[str, Metric]]:
        count = self.tallies["record"].n_unique()
        yield (
            metric_name(self.dataset, "scored_records"),
            Metric(value=count, meaning="Marked records that were scored"),
        )
        for method in self.tallies["method"].unique(maintain_order=True):
            places: list[dict[str, str]] = [{}, *({"wave": wave} for wave in WAVES)]
            places += [{"wave": wave, "boundary": each} for wave in WAVES for each in BOUNDARIES if method == OURS]
            for among in places:
                what = " ".join(among.values()) or "all boundaries"
                for name in list(_MEANINGS)[: 3 if "boundary" in among else 2]:
                    meaning = (
                        f"{_MEANINGS[name]}: {what}, in {self.dataset}, by {CONTROLS.get(method, 'the delineator')}"
                    )
                    key = metric_name(self.dataset, method, *among.values(), name)
                    yield key, self.figure(name, method, **among).estimate().as_metric(meaning)

    def interval_metrics(self, measured: pl.DataFrame) -> Iterator[tuple[str, Metric]]:
        for (interval,), rows in measured.partition_by("interval", as_dict=True).items():
            error = pl.col("found") - pl.col("marked")
            sums = rows.select(a=pl.lit(1.0), b=pl.lit(0.0), c=pl.lit(0.0), d=error, e=error**2).to_numpy()
            for name in ("mean_ms", "sd_ms"):
                meaning = f"{_MEANINGS[name]}: a record's {interval[:-3].upper()} against its marks, in {self.dataset}"
                found = self._pooled(name, sums, rows["patient"].to_list()).estimate()
                yield metric_name(self.dataset, interval[:-3], name), found.as_metric(meaning)

    def claims(self) -> Iterator[Claim]:
        for method in (name for name in CONTROLS if name in self.tallies["method"]):
            gains = {
                "finds more boundaries (points of F1)": self.figure("f1") - self.figure("f1", method),
                "places them more closely (ms of SD)": self.figure("sd_ms", method) - self.figure("sd_ms"),
            }
            for text, gain in gains.items():
                yield Claim.tested(
                    f"The delineator {text}", gain.estimate(), control=CONTROLS[method], data=self.dataset
                )
