"""The raters' agreement in every data set, as tables, metrics and claims."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from studyline.evidence.intervals import Resampled, pooled, simultaneous
from studyline.evidence.results import Claim, Metric, Results
from studyline.exports import write_table
from studyline.sources.ecg.ratings import DECISION
from studyline.sources.ecg.signal import Array
from studyline.studies.ecg_delineation.data.panels import Panel, abnormality_panels, wave_panels
from studyline.studies.ecg_delineation.data.records import Records
from studyline.studies.ecg_delineation.evaluation.names import metric_name
from studyline.studies.ecg_delineation.method import agreement
from studyline.studies.ecg_delineation.settings import Evaluation

ABNORMALITY, WAVE, BOUNDARY = "abnormality", "wave", "boundary"
RELIABLE = 0.667  # Krippendorff's least for even a tentative conclusion
_ALPHA_SPREAD, _REREAD_SHARE = 0.1, 0.1
Row = dict[str, Any]


class Agreement:
    """Gathers a row for each subject, pair of raters, rater and record."""

    def __init__(self, evaluation: Evaluation, seed: int) -> None:
        self.evaluation, self.seed = evaluation, seed
        self.tables: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self.metrics: dict[str, Metric] = {}
        self.claims: list[Claim] = []

    def add(self, records: Records, dataset: str) -> None:
        readings, marks, table = (
            each.filter(dataset=dataset) for each in (records.readings, records.marks, records.table)
        )
        patients = readings["patient"].unique()
        rated = [panel for panel in abnormality_panels(readings) if panel.is_shared]
        alphas = [self._add_panel(dataset, ABNORMALITY, panel, patients) for panel in rated]
        marked = [panel for panel in wave_panels(marks, table, self.evaluation.tolerance_ms) if panel.is_shared]
        for panel in marked:
            self._add_panel(dataset, BOUNDARY if panel.is_timed else WAVE, panel, panel.items["patient"].unique())
        if rated:
            self._claim_alphas(dataset, [each for each in alphas if np.isfinite(each.value)])
            self._add_doubts(dataset, rated, records.ratings.filter(dataset=dataset, rater=DECISION))
        if timed := [panel for panel in marked if panel.is_timed]:
            self.tables["reread"].append(_far_apart(timed).with_columns(dataset=pl.lit(dataset)))

    def save(self, folder: Path) -> None:
        Results(metrics=self.metrics, claims=self.claims).save(folder)
        for name, parts in self.tables.items():
            table = pl.concat(parts, how="diagonal_relaxed").select("dataset", pl.exclude("dataset")).fill_nan(None)
            table.write_parquet(folder / f"{name}.parquet")
            if name == "reread":
                write_table(table, folder / f"{name}.csv")

    def _pooled(self, figure: Callable[[Array], Any], terms: Array, units: pl.Series, patients: pl.Series) -> Resampled:
        """Over all the set's patients, so that its subjects' resamples are paired."""
        padded = np.concatenate([terms, np.zeros((len(patients), terms.shape[1]))])
        return pooled(
            figure, padded, units.to_list() + patients.to_list(), self.evaluation.resamples, self.seed, (-1, 1)
        )

    def _add_panel(self, dataset: str, kind: str, panel: Panel, patients: pl.Series) -> Resampled:
        terms, about = agreement.alpha_terms(panel.values), {"dataset": dataset, "kind": kind, "subject": panel.subject}
        alpha = self._pooled(agreement.alpha, terms, panel.items["patient"], patients)
        meaning = f"Krippendorff's alpha for {panel.subject} in {dataset}"
        self.metrics[metric_name(dataset, "alpha", panel.subject)] = alpha.estimate().as_metric(meaning)
        sizes = {"items": int((terms[:, 0] > 0).sum()), "readings": int(terms[:, 0].sum())}
        sizes["positives"] = 0 if panel.is_timed else int(terms[:, 1].sum())
        with np.errstate(invalid="ignore", divide="ignore"):
            rows = {"subjects": [sizes | alpha.estimate().model_dump()], "pairs": list(_pairs(panel))}
            rows["raters"] = list(_timers(panel) if panel.is_timed else _readers(panel))
        for name, own in rows.items():
            self.tables[name].append(pl.DataFrame([about | row for row in own], infer_schema_length=None))
        return alpha

    def _claim_alphas(self, dataset: str, alphas: list[Resampled]) -> None:
        if not alphas:
            return
        mean = Resampled.of(lambda *each: np.nanmean(each, axis=0), *alphas).estimate()
        self.metrics[metric_name(dataset, "alpha")] = mean.as_metric(f"Mean alpha of the abnormalities in {dataset}")
        text = "The raters agree on abnormalities well enough to build on (mean alpha)"
        self.claims.append(Claim.tested(text, mean, control="chance agreement", data=dataset, above=RELIABLE))
        if gaps := [one - other for one, other in combinations(alphas, 2)]:
            spread = simultaneous(max(abs(gap.value) for gap in gaps), gaps)
            text = "Some abnormalities are harder to agree on than others (the widest gap in alpha)"
            self.claims.append(Claim.tested(text, spread, control="each other", data=dataset, above=_ALPHA_SPREAD))

    def _add_doubts(self, dataset: str, panels: list[Panel], decisions: pl.DataFrame) -> None:
        """A record's doubt is the number of its labels that Dawid and Skene's model expects to have wrong."""
        labels = pl.concat(
            panel.items.with_columns(
                dataset=pl.lit(dataset),
                abnormality=pl.lit(panel.subject),
                readers=np.isfinite(panel.values).sum(1),
                share=agreement.mean_of(panel.values),
                posterior=agreement.dawid_skene(panel.values).posterior,
            )
            for panel in panels
        ).with_columns(doubt=0.5 - (pl.col("posterior") - 0.5).abs())
        self.tables["posteriors"].append(labels.drop("doubt", "patient"))
        worst = pl.col("abnormality").sort_by("doubt", maintain_order=True).last()
        doubts = labels.group_by("dataset", "record", maintain_order=True).agg(
            pl.max("readers"), pl.sum("doubt"), subject=worst
        )
        doubts = doubts.sort("doubt", descending=True, maintain_order=True)
        self.tables["reread"].append(doubts.with_columns(kind=pl.lit(ABNORMALITY)))
        first = doubts["record"].head(round(_REREAD_SHARE * doubts.height)).implode()
        judged = labels.join(
            decisions.select("record", "abnormality", "present"), ["record", "abnormality"], maintain_order="left"
        )
        if judged.height:
            self._claim_against_decisions(dataset, judged.with_columns(flagged=pl.col("record").is_in(first)))

    def _claim_against_decisions(self, dataset: str, labels: pl.DataFrame) -> None:
        voted = ((1 + (pl.col("share") - 0.5).sign()) / 2 - pl.col("present")).abs()  # a tie is half wrong
        modelled = ((pl.col("posterior") > 0.5) != pl.col("present")).cast(pl.Float64)
        terms = labels.select(a=voted, b=modelled, c=voted * pl.col("flagged"), d=pl.lit(1.0)).to_numpy()

        def found(figure: Callable[[Array], Any], within: tuple[float, float]) -> Any:
            return pooled(
                figure, terms, labels["patient"].to_list(), self.evaluation.resamples, self.seed, within
            ).estimate()

        text = "Dawid and Skene's labels differ less often from the adjudicated decision (per 100 labels)"
        gain = found(lambda sums: 100 * (sums[0] - sums[1]) / sums[3], (-100, 100))
        self.claims.append(Claim.tested(text, gain, control="the majority", data=dataset))
        text = "The tenth of records that most need another reader hold more than their share of the majority's errors"
        held = found(lambda sums: sums[2] / sums[0], (0, 1))
        self.claims.append(Claim.tested(text, held, control="a random tenth", data=dataset, above=_REREAD_SHARE))


def _pairs(panel: Panel) -> Iterator[Row]:
    for (one, first), (other, second) in combinations(zip(panel.raters, panel.values.T, strict=True), 2):
        if len(apart := (second - first)[np.isfinite(first + second)]):
            row = {"first": one, "second": other, "items": len(apart), "kappa": _kappa(first, second)}
            yield row | (_spread(apart) if panel.is_timed else {})


def _readers(panel: Panel) -> Iterator[Row]:
    skill, told = agreement.dawid_skene(panel.values), len(panel.raters) >= agreement.FEWEST_FOR_SKILL
    for index, (rater, own) in enumerate(zip(panel.raters, panel.values.T, strict=True)):
        rest = agreement.majority(agreement.others(panel.values, index))
        read = np.isfinite(own + rest)
        row = {"rater": rater, "items": int(read.sum()), "kappa": _kappa(own, rest)}
        row["sensitivity"] = (own[read] @ rest[read]) / rest[read].sum()
        row["specificity"] = ((1 - own[read]) @ (1 - rest[read])) / (1 - rest[read]).sum()
        yield row | (
            {"ds_sensitivity": skill.sensitivity[index], "ds_specificity": skill.specificity[index]} if told else {}
        )


def _timers(panel: Panel) -> Iterator[Row]:
    told = len(panel.raters) >= agreement.FEWEST_FOR_SKILL
    biases, deviations = agreement.timing_skill(panel.values)
    for index, (rater, own) in enumerate(zip(panel.raters, panel.values.T, strict=True)):
        rest = agreement.mean_of(agreement.others(panel.values, index))
        if len(apart := (own - rest)[np.isfinite(own + rest)]):
            row = {"rater": rater, "items": len(apart), "kappa": _kappa(own, rest)} | _spread(apart)
            yield row | ({"ds_mean_ms": biases[index], "ds_sd_ms": deviations[index]} if told else {})


def _kappa(first: Array, second: Array) -> float:
    return float(agreement.kappa(agreement.kappa_terms(first, second).sum(0)))


def _spread(apart: Array) -> Row:
    return {"mean_ms": apart.mean(), "sd_ms": apart.std(ddof=1) if len(apart) > 1 else np.nan}


def _far_apart(panels: list[Panel]) -> pl.DataFrame:
    """A record's doubt is the mean range of the raters' marks, at its worst boundary."""
    ranges = pl.concat(
        panel.items.select("record").with_columns(
            subject=pl.lit(panel.subject),
            readers=np.isfinite(panel.values).sum(1),
            doubt=np.nanmax(panel.values, 1) - np.nanmin(panel.values, 1),
        )
        for panel in panels
    ).filter(pl.col("readers") > 1)
    means = ranges.group_by("record", "subject", maintain_order=True).agg(pl.max("readers"), pl.mean("doubt"))
    worst = means.sort("doubt", descending=True, maintain_order=True).unique(
        "record", keep="first", maintain_order=True
    )
    return worst.with_columns(kind=pl.lit(BOUNDARY))


def store_agreement(folder: Path, records: Records, evaluation: Evaluation, seed: int) -> None:
    gathered = Agreement(evaluation, seed)
    for dataset in records.datasets:
        gathered.add(records, dataset)
    gathered.save(folder)
