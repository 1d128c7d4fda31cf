"""The classifier and its controls, against the raters' consensus on the test records."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit, xlogy
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from studyline.evidence import statistics
from studyline.evidence.intervals import Bootstrap, Resampled
from studyline.evidence.results import Claim, Metric, Results
from studyline.learning.weights import load_module
from studyline.sources.ecg.signal import Array
from studyline.studies.ecg_delineation.data.records import KEY, TEST, TRAINING, VALIDATION, Records
from studyline.studies.ecg_delineation.evaluation.names import metric_name
from studyline.studies.ecg_delineation.method import portraits
from studyline.studies.ecg_delineation.method.classifier import CLASSIFIER, Classifier, platt
from studyline.studies.ecg_delineation.method.fitting import CONTROLS, usable
from studyline.studies.ecg_delineation.method.targets import labels_of
from studyline.studies.ecg_delineation.settings import Evaluation

PROBABILITIES_FILE = "probabilities.parquet"
OURS, LOGISTIC, PREVALENCE = "classifier", "logistic", "prevalence"
METHODS = {
    OURS: "the classifier",
    LOGISTIC: "logistic regression on the same measurements",
    PREVALENCE: "each abnormality's share of the training records",
    "soft": "the same training on soft labels",
    "consensus": "the same training on consensus labels",
    "dawid_skene": "the same training on Dawid and Skene's labels",
    "one_rater": "the same training on one rater's labels",
}
BINS = 10
_STRENGTHS = (0.03, 0.1, 0.3, 1.0)
_FEWEST_CASES = 3
"""Of each kind, for an abnormality's AUROC to enter the mean."""


def score_classifier(
    folder: Path, records: Records, found: portraits.Portraits, model: Path, evaluation: Evaluation, seed: int
) -> Results:
    classifier, results = load_module(Classifier, model / CLASSIFIER), Results(metrics={}, claims=[])
    parts = [usable(records, found, part, classifier.leads) for part in (TRAINING, VALIDATION, TEST)]
    labels = [labels_of(records.ratings, rows, classifier.abnormalities, "consensus") for rows, _ in parts]
    (rows, unseen), truth = parts[-1], labels[-1]
    if not np.isfinite(truth).any():
        return results
    chances = {OURS: classifier.probabilities(unseen)}
    chances |= {
        file.stem: load_module(Classifier, file).probabilities(unseen) for file in sorted(model.glob(f"{CONTROLS}/*"))
    }
    chances[LOGISTIC] = _logistic([portraits.figures(each, classifier.rows) for _, each in parts], labels)
    chances[PREVALENCE] = np.broadcast_to(np.nanmean(labels[0], 0), truth.shape)
    table = pl.concat(
        rows.select(*KEY, "patient").with_columns(
            abnormality=pl.lit(name),
            truth=truth[:, column],
            **{method: each[:, column] for method, each in chances.items()},
        )
        for column, name in enumerate(classifier.abnormalities)
    ).filter(pl.col("truth").is_not_nan())
    table.write_parquet(folder / PROBABILITIES_FILE)
    for (dataset,), own in table.partition_by("dataset", as_dict=True).items():
        scored = _Scored(dataset, own, list(chances), Bootstrap(own["patient"].to_list(), evaluation.resamples, seed))
        results.metrics |= dict(scored.metrics())
        results.claims += scored.claims()
    return results


def _logistic(figures: list[portraits.Portraits], labels: list[Array]) -> Array:
    """Its penalty is chosen, and it is calibrated, on the validation records."""
    prepare = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler()).fit(figures[0])
    seen, unseen = (prepare.transform(each) for each in (figures[0], np.concatenate(figures[1:])))
    aside, tried = len(labels[1]), []
    for strength in _STRENGTHS:
        fits = [
            LogisticRegression(C=strength, max_iter=1000).fit(seen[np.isfinite(own)], own[np.isfinite(own)])
            for own in labels[0].T
        ]
        logits = np.column_stack([each.decision_function(unseen) for each in fits])
        slope, shift = platt(logits[:aside], labels[1])
        chances = expit(slope * logits + shift)
        tried.append(
            (np.nansum(xlogy(labels[1], chances[:aside]) + xlogy(1 - labels[1], 1 - chances[:aside])), chances[aside:])
        )
    return np.asarray(max(tried, key=lambda each: each[0])[1])


def calibration_error(chances: Array, truth: Array) -> Any:
    """The mean gap between predicted and seen shares, over bins of equal width, as a statistic of weights."""
    bins = np.minimum((chances * BINS).astype(int), BINS - 1)
    return lambda weights: float(np.abs(np.bincount(bins, weights * (chances - truth))).sum() / weights.sum())


class _Scored:
    def __init__(self, dataset: str, table: pl.DataFrame, methods: list[str], bootstrap: Bootstrap) -> None:
        self.dataset, self.table, self.methods, self.bootstrap = dataset, table, methods, bootstrap
        self.truth = table["truth"].to_numpy()
        counts = table.group_by("abnormality", maintain_order=True).agg(
            cases=pl.min_horizontal(pl.sum("truth"), (1 - pl.col("truth")).sum())
        )
        self.cases: dict[str, float] = dict(counts.rows())
        self.common = [name for name, cases in self.cases.items() if cases >= _FEWEST_CASES]
        self.aurocs = {method: self._aurocs(method) for method in methods if method != PREVALENCE}
        self.briers = {
            method: bootstrap(statistics.mean((table[method].to_numpy() - self.truth) ** 2)) for method in methods
        }

    def _aurocs(self, method: str) -> dict[str, Resampled]:
        found = {}
        for name in (
            name for name, cases in self.cases.items() if cases and (method in (OURS, LOGISTIC) or name in self.common)
        ):
            own = (self.table["abnormality"] == name).to_numpy()
            auroc = self.bootstrap(statistics.auroc(np.where(own, self.table[method], np.nan), self.truth == 1), own)
            found[name] = auroc
        return found

    def mean_auroc(self, method: str) -> Resampled:
        def mean(*each: Array) -> Array:
            return np.asarray(np.nansum(each, axis=0) / np.isfinite(each).sum(axis=0))

        return Resampled.of(mean, *(self.aurocs[method][name] for name in self.common))

    def metrics(self) -> Iterator[tuple[str, Metric]]:
        for method in self.methods:
            found = {("brier",): ("Brier score", self.briers[method])}
            error = calibration_error(self.table[method].to_numpy(), self.truth)
            found["calibration_error",] = "Expected calibration error", self.bootstrap(error).without_interval()
            if self.common and method in self.aurocs:
                found["auroc",] = f"Mean AUROC of {len(self.common)} abnormalities", self.mean_auroc(method)
            own = self.aurocs[method] if method in (OURS, LOGISTIC) else {}
            each = {
                ("auroc", name): (f"AUROC for {name}", auroc if name in self.common else auroc.without_interval())
                for name, auroc in own.items()
            }
            for key, (meaning, figure) in [*found.items(), *each.items()]:
                text = f"{meaning} in {self.dataset}, by {METHODS[method]}"
                yield metric_name(self.dataset, method, *key), figure.estimate().as_metric(text)

    def claims(self) -> Iterator[Claim]:
        for method in self.methods[1:]:
            text, gain = "gives better probabilities (Brier score)", self.briers[method] - self.briers[OURS]
            if self.common and method != PREVALENCE:
                text, gain = "ranks records better (mean AUROC)", self.mean_auroc(OURS) - self.mean_auroc(method)
            yield Claim.tested(f"The classifier {text}", gain.estimate(), control=METHODS[method], data=self.dataset)
