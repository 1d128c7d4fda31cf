"""Metrics and claims from out-of-fold predictions. Intervals resample people, and comparisons are paired."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from studyline.evidence import statistics
from studyline.evidence.intervals import Bootstrap, Resampled, Statistic
from studyline.evidence.results import Claim, Metric, Results
from studyline.sources.table import ROW
from studyline.sources.table_files import write_table
from studyline.studies.elpac import structure
from studyline.studies.elpac.cohort import Cohort
from studyline.studies.elpac.estimator import INTERVAL, Elpac
from studyline.studies.elpac.settings import Design
from studyline.studies.elpac.standardise import Array


class Method(NamedTuple):
    name: str
    suffix: str
    """Of its metrics' names."""
    simple: bool = False


_ELPAC, _NO_AXES = Method("ELPAC", ""), Method("ELPAC without axes", "_no_axes")
STAGING_METHODS = {
    "stage": _ELPAC,
    "no_axes.stage": _NO_AXES,
    "mean_z": Method("mean z", "_mean_z", simple=True),
    "pc1": Method("first principal component", "_pc1", simple=True),
}
SUBTYPING_METHODS = {
    "subtype": _ELPAC,
    "no_axes.subtype": _NO_AXES,
    "kmeans": Method("k-means after mean z", "_kmeans", simple=True),
}
_DISTINCT_FROM = 0.2  # subtypes set out from one state, so the earliest stages have none to find
_COVERAGE_MARGIN = 0.03


def evaluate(cohort: Cohort, held_out: pl.DataFrame, model: Elpac, resamples: int, seed: int) -> Results:
    evaluation = _Evaluation(cohort, held_out, Bootstrap(cohort.visits[cohort.design.id].to_numpy(), resamples, seed))
    evaluation.describe(model)
    evaluation.stability(model)
    evaluation.recovery(model)
    evaluation.outcomes()
    evaluation.ablations()
    evaluation.calibration()
    evaluation.claims.append(
        Claim.untestable(
            "In Alzheimer's disease, the axes are biological programmes that differ by subtype.",
            lacks="the paper's harmonised ADNI and NACC/SCAN cohort",
        )
    )
    return Results(metrics=evaluation.metrics, claims=evaluation.claims)


def write_tables(folder: Path, cohort: Cohort, held_out: pl.DataFrame, model: Elpac) -> None:
    subjects = cohort.visits.select(id=pl.col(cohort.design.id), row=ROW)
    stages = held_out.select("fold", "stage", "stage_low", "stage_high", "subtype", "subtype_probability")
    write_table(subjects.hstack(stages).sort("row"), folder / "stages.csv")
    write_table(model.loadings(), folder / "loadings.csv")
    write_table(structure.trajectories(model), folder / "trajectories.csv")
    write_table(structure.activations(model), folder / "activations.csv")


def hidden_levels(held_out: pl.DataFrame, features: list[str], prefix: str = "level") -> Array:
    return np.column_stack([held_out[f"{prefix}.{name}"].to_numpy() for name in features])


def hidden_unit(design: Design) -> str:
    return "modality" if len(design.modalities) > 1 else "set of features"


def coverage(levels: Array) -> Statistic:
    inside = (INTERVAL[0] <= levels) & (levels <= INTERVAL[1])
    return statistics.ratio(inside.sum(1), np.isfinite(levels).sum(1))


class _Evaluation:
    def __init__(self, cohort: Cohort, held_out: pl.DataFrame, bootstrap: Bootstrap) -> None:
        self.cohort, self.held_out, self.bootstrap = cohort, held_out, bootstrap
        self.data = "simulated" if cohort.simulated else "this cohort, out of fold"
        self.metrics: dict[str, Metric] = {}
        self.claims: list[Claim] = []

    def describe(self, model: Elpac) -> None:
        visits = self.cohort.visits
        counts = {
            "people": (visits[self.cohort.design.id].n_unique(), "People"),
            "visits": (visits.height, "Rows of the table"),
            "subtypes": (model.subtypes, "Subtypes in the model"),
            "axes": (model.axes, "Coordination axes in the model"),
            "unidentified_axis_pairs": (
                len(structure.unidentified_pairs(model)),
                "Pairs of axes that activate alike",
            ),
            "order_violations": (
                len(structure.order_violations(model)),
                "Expected orderings that the data overruled",
            ),
        }
        self.metrics |= {name: Metric(value=count, meaning=meaning) for name, (count, meaning) in counts.items()}
        self._measure("encoder_kl", "Nats that the single pass loses to the exact posterior", self._mean("encoder_kl"))

    def stability(self, model: Elpac) -> None:
        if model.subtypes > 1:
            final = model.staging(model.posterior(model.standardise(self.cohort.visits)))["subtype"]
            agreement = statistics.adjusted_rand(self._scores("subtype"), final.cast(pl.Float64).to_numpy())
            self._measure("subtype_stability", "Adjusted Rand index of out-of-fold and final subtypes", agreement)

    def recovery(self, model: Elpac) -> None:
        if self.cohort.true_loadings is None:
            claim = "Latent stages, subtypes and axes are recovered."
            self.claims.append(Claim.untestable(claim, lacks="their true values"))
            return
        stage, subtype = self._known("_true.stage"), self._known("_true.subtype")
        self._compare("stage_spearman", "Spearman with the true stage", statistics.spearman, stage)
        if len(np.unique(subtype)) > 1:
            meaning = f"Adjusted Rand index with the true subtype past stage {_DISTINCT_FROM}"
            distinct = np.where(stage > _DISTINCT_FROM, subtype, np.nan)
            self._compare("subtype_ari", meaning, statistics.adjusted_rand, distinct, methods=SUBTYPING_METHODS)
        if self.cohort.true_loadings.width > 1:
            cosine = structure.loading_cosine(model, self.cohort.true_loadings)
            self.metrics["loading_cosine"] = Metric(value=cosine, meaning="Mean cosine of true and fitted axes")

    def outcomes(self) -> None:
        for column in self.cohort.visits.columns:
            kind, _, name = column.partition(".")
            if kind in ("_outcome", "_anchor"):
                meaning = f"Spearman with '{name}'" + " (circular: it anchored the training folds)" * (
                    kind == "_anchor"
                )
                self._compare(f"{name}_spearman", meaning, statistics.spearman, self._known(column))
            elif kind == "_time":
                survival = self._known(column), self._known(f"_event.{name}")
                self._compare(f"{name}_c_index", f"C-index for '{name}'", statistics.concordance, *survival)

    def ablations(self) -> None:
        whole = self._measure(
            "log_likelihood", "Held-out log-likelihood, in nats a person", self._mean("log_likelihood")
        )
        for ablation, part in (("no_axes", "axes"), ("one_subtype", "subtypes")):
            if f"{ablation}.log_likelihood" in self.held_out:
                control = f"ELPAC without {part}, on the same budget"
                without = self._measure(f"log_likelihood_{ablation}", control, self._mean(f"{ablation}.log_likelihood"))
                claim = f"The {part} raise the held-out likelihood (difference, in nats a person)."
                self.claims.append(Claim.tested(claim, (whole - without).estimate(), control=control, data=self.data))

    def calibration(self) -> None:
        design = self.cohort.design
        meaning = f"Coverage of 90% intervals for a hidden {hidden_unit(design)}"
        features = list(design.features)
        found = self._measure("coverage", meaning, coverage(hidden_levels(self.held_out, features)))
        if "no_axes.stage" in self.held_out:
            levels = hidden_levels(self.held_out, features, "no_axes.level")
            self._measure("coverage_no_axes", f"{meaning}: ELPAC without axes", coverage(levels))
        for modality, members in design.modalities.items():
            levels = hidden_levels(self.held_out, list(members))
            self._measure(
                f"coverage_of_{modality}",
                f"Coverage of 90% intervals for '{modality}', hidden",
                coverage(levels),
            )
        self.claims.append(
            Claim.tested(
                f"90% intervals for a hidden {hidden_unit(design)} are calibrated (share of values covered).",
                found.estimate(),
                control="the nominal 0.9",
                data=self.data,
                above=0.9 - _COVERAGE_MARGIN,
                below=0.9 + _COVERAGE_MARGIN,
            )
        )

    def _compare(
        self,
        name: str,
        meaning: str,
        statistic: Callable[..., Statistic],
        *truth: Array,
        methods: dict[str, Method] = STAGING_METHODS,
    ) -> None:
        """Measure every method against the truth, and test ELPAC against the strongest simple one."""
        found = {
            method: self._measure(
                name + method.suffix, f"{meaning}: {method.name}", statistic(self._scores(column), *truth)
            )
            for column, method in methods.items()
            if column in self.held_out
        }
        rival = max((method for method in found if method.simple), key=lambda method: found[method].value)
        claim = f"{meaning} is higher for ELPAC than for the best simple baseline (difference)."
        self.claims.append(
            Claim.tested(claim, (found[_ELPAC] - found[rival]).estimate(), control=rival.name, data=self.data)
        )

    def _measure(self, name: str, meaning: str, statistic: Statistic) -> Resampled:
        found = self.bootstrap(statistic)
        self.metrics[name] = Metric(**found.estimate().model_dump(), meaning=meaning)
        return found

    def _mean(self, column: str) -> Statistic:
        return statistics.mean(self._scores(column))

    def _scores(self, column: str) -> Array:
        return self.held_out[column].cast(pl.Float64).to_numpy()

    def _known(self, column: str) -> Array:
        return self.cohort.visits[column].cast(pl.Float64).to_numpy()
