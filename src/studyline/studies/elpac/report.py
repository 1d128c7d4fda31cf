"""What ELPAC's report says, section by section."""

from pathlib import Path

import polars as pl

from studyline.errors import listing
from studyline.evidence.figures import house_style
from studyline.evidence.provenance import Provenance
from studyline.evidence.report import Section, write_report
from studyline.evidence.results import Estimate, Results
from studyline.sources.table import fold_labels
from studyline.studies.elpac import figures, structure
from studyline.studies.elpac.cohort import Cohort, visit_weights
from studyline.studies.elpac.estimator import Elpac
from studyline.studies.elpac.evaluation import STAGING_METHODS, SUBTYPING_METHODS, hidden_levels, hidden_unit
from studyline.studies.elpac.standardise import FEW_PEOPLE

_MOST_GROUPS = 15
_STABLE, _LEAST_SHARE = 0.6, 0.04


def write(
    folder: Path,
    title: str,
    cohort: Cohort,
    held_out: pl.DataFrame,
    model: Elpac,
    results: Results,
    provenance: Provenance,
) -> None:
    page = _Page(cohort, held_out, model, results)
    with house_style():
        sections = [page.baselines(), page.trajectories(), page.subtypes(), *page.groups(), *page.axes()]
        sections += [page.calibration(), page.missingness()]
        write_report(
            folder,
            title=title,
            summary=page.summary(),
            headline=page.headline(),
            sections=sections,
            results=results,
            provenance=provenance,
        )


class _Page:
    def __init__(self, cohort: Cohort, held_out: pl.DataFrame, model: Elpac, results: Results) -> None:
        self.cohort, self.held_out, self.model, self.results = cohort, held_out, model, results
        self.design = cohort.design
        people = cohort.visits[self.design.id]
        self.stages = held_out.select(
            "stage", "subtype", "subtype_probability", id=people, weight=visit_weights(people)
        )
        self.x = model.standardise(cohort.visits).numpy()
        # A compared metric is one that a simple baseline also has.
        self.compared = {
            name: metric.meaning.removesuffix(": ELPAC")
            for name, metric in results.metrics.items()
            if f"{name}_mean_z" in results.metrics or f"{name}_kmeans" in results.metrics
        }

    def summary(self) -> str:
        counts, model = self.results.values, self.model
        people = "simulated people" if self.cohort.simulated else "people"
        modalities = _count(len(self.design.modalities), "modality", "modalities")
        return (
            f"{counts['people']:,} {people} ({counts['visits']:,} visits) were staged from "
            f"{len(self.design.features)} features in {modalities}, with "
            f"{_count(model.subtypes, 'subtype', 'subtypes')} and "
            f"{_count(model.axes, 'coordination axis', 'coordination axes')}. Stage runs from 0 to 1 and is a "
            f"rank in this cohort, not a time. Stages and scores are out of fold, from "
            f"{self.held_out['fold'].n_unique()} folds split by person; curves come from a fit to everyone. "
            "Intervals on scores are 95%, from resampling people."
        )

    def headline(self) -> dict[str, str]:
        return self.compared | {
            "loading_cosine": "Cosine of true and fitted axes",
            "coverage": f"Coverage of 90% intervals for a hidden {hidden_unit(self.design)}",
        }

    def baselines(self) -> Section:
        methods = {method.suffix: method.name for method in (*STAGING_METHODS.values(), *SUBTYPING_METHODS.values())}
        methods["_one_subtype"] = "ELPAC without subtypes"
        titles = self.compared | {"log_likelihood": "Held-out log-likelihood, nats a person"}
        metrics = self.results.metrics
        comparisons: dict[str, dict[str, Estimate]] = {
            title: {method: metrics[name + suffix] for suffix, method in methods.items() if name + suffix in metrics}
            for name, title in titles.items()
        }
        text = (
            "Higher is better. Each method was fitted on the same folds and covariate-adjusted features. These "
            "intervals can overlap where the paired difference under Claims is clear."
        )
        cautions, table = [], []
        if not any(column.startswith(("_true.", "_outcome.", "_time.")) for column in self.cohort.visits.columns):
            cautions.append(
                "Nothing outside the model judges these stages. Name a column that it never sees, such as a biopsy "
                "grade or a survival time, under source.outcomes. Until then, the table shows only how far the "
                "simple scores agree with ELPAC."
            )
            table = [
                {"Method": method.name, "Spearman with ELPAC's stage": f"{self._agreement(column):.3f}"}
                for column, method in STAGING_METHODS.items()
                if method.suffix and column in self.held_out
            ]
        return Section("baselines", "Baselines", text, figures.baselines(comparisons), table, cautions)

    def trajectories(self) -> Section:
        text = (
            "Each feature's course in each subtype, integrated backward from its state at stage 1, with 90% posterior "
            "bands. Variational bands are too narrow, so do not read a small gap between subtypes as a finding. "
            "Dots are the means of people staged out of fold."
        )
        cautions = [
            f"The data overruled the expected order in subtype {subtype}: {second} changes before {first}."
            for subtype, first, second in structure.order_violations(self.model)
        ]
        if self.design.healthy and (unreferenced := self.model.description.standardiser.unreferenced):
            cautions.append(
                f"Too few healthy people had {listing(unreferenced, 20)}. These are scaled to the whole cohort, "
                "and not adjusted for covariates."
            )
        figure = figures.trajectories(structure.trajectories(self.model), self.design, self.x, self.stages)
        return Section("trajectories", "Trajectories", text, figure, cautions=cautions)

    def subtypes(self) -> Section:
        shares = ", ".join(f"{share:.0%}" for share in self.model.parameters.shares.tolist())
        text = (
            f"The subtypes' fitted shares are {shares}. They set out from one state, so early on they cannot be told "
            f"apart. A person whose likeliest subtype has a probability under {figures.DETERMINED} is undetermined."
        )
        figure = figures.stage_by_subtype(self.stages, structure.timing(self.model).numpy(), self.design)
        cautions = [
            f"Subtype {subtype} is nearly empty. It may be fitting a few outlying values: check them."
            for subtype, share in enumerate(self.model.parameters.shares.tolist(), start=1)
            if share < _LEAST_SHARE
        ]
        if (stability := self.results.values.get("subtype_stability", 1)) < _STABLE:
            cautions.append(
                "The subtypes are not stable: the folds' models and the final one sort people differently (adjusted "
                f"Rand index {stability:.2f}). Do not interpret them. Try fewer, or `subtypes: auto`."
            )
        return Section("subtypes", "Stage by subtype", text, figure, cautions=cautions)

    def groups(self) -> list[Section]:
        if self.design.group is None:
            return []
        roles = dict.fromkeys(fold_labels(self.design.healthy), "healthy anchor")
        roles |= dict.fromkeys(fold_labels(self.design.endpoints), "endpoint")
        labelled = self.stages.with_columns(group=self.cohort.visits[self.design.group].fill_null("blank"))
        parts = [part for part in labelled.partition_by("group") if part["id"].n_unique() >= FEW_PEOPLE]
        parts = sorted(parts, key=len, reverse=True)[:_MOST_GROUPS]
        groups = {}
        for part in sorted(parts, key=lambda part: part["stage"].to_numpy().mean()):
            label = part["group"][0]
            groups[f"{label[:30]} ({roles.get(label, 'unlabelled')}, {part['id'].n_unique():,} people)"] = part
        if not groups:
            return []
        circular = (
            f"This view is circular: '{self.design.group}' anchored the fit, so stages are expected to follow it. "
            "A person's own label never sets their out-of-fold stage, but agreement with it, here or as an outcome, "
            "is no independent validation."
        )
        text = f"Groups of fewer than {FEW_PEOPLE} people are left out."
        return [
            Section(
                "groups",
                "Stage by diagnosis",
                text,
                figures.stage_by_group(groups),
                cautions=[circular] if roles else [],
            )
        ]

    def axes(self) -> list[Section]:
        if not self.model.axes:
            return []
        cautions = [
            f"Axis {axis} carries next to no variance, so its loadings mean nothing. Lower model.axes."
            for axis in structure.idle_axes(self.model)
        ] + [
            f"Axes {first} and {second} activate nearly in proportion. Stage does not identify them: any rotation "
            "of the pair fits as well, and only the sparsity prior chose this one."
            for first, second in structure.unidentified_pairs(self.model)
        ]
        loadings = Section(
            "loadings",
            "Axis loadings",
            "An axis is a set of features that stray from their trajectories together, in people at the same stage. "
            "Loadings are in standardised units, and each axis has length one.",
            figures.loadings(self.model.loadings(), self.design),
            cautions=cautions,
        )
        onsets = [
            {"Subtype": str(subtype)}
            | {f"Onset of axis {axis}": _onset(onset) for axis, onset in enumerate(row, start=1)}
            for subtype, row in enumerate(self.model.scale.stages_at(self.model.parameters.onset).tolist(), start=1)
        ]
        text = (
            "How strongly each axis acts at each stage, with 90% posterior bands. "
            "The table gives onsets: the stage at which an axis is half open."
        )
        figure = figures.activations(structure.activations(self.model))
        return [loadings, Section("activations", "Activation curves", text, figure, onsets)]

    def calibration(self) -> Section:
        features = list(self.design.features)
        levels = {"ELPAC": hidden_levels(self.held_out, features)}
        if self.model.axes:
            levels["ELPAC without axes"] = hidden_levels(self.held_out, features, "no_axes.level")
        by_modality: dict[str, Estimate] = {
            name: self.results.metrics[f"coverage_of_{name}"] for name in self.design.modalities
        }
        text = (
            f"Each {hidden_unit(self.design)} in turn was hidden from held-out people and predicted from the rest. "
            "Below the line, intervals are too narrow. A Gaussian interval cannot match a binary or coarse feature."
        )
        return Section(
            "calibration",
            "Calibration",
            text,
            figures.calibration(levels, self.stages["weight"].to_numpy(), by_modality),
        )

    def missingness(self) -> Section:
        text = (
            "Missing values are integrated out, never filled in, on the assumption that they are missing at random. "
            "A modality that is absent mostly at one end of the stages puts that assumption in doubt."
        )
        return Section("missingness", "Missingness", text, figures.missingness(self.design, self.x, self.stages))

    def _agreement(self, column: str) -> float:
        return float(self.held_out.select(pl.corr("stage", column, method="spearman")).item())


def _count(number: int, one: str, many: str) -> str:
    return f"{number} {one if number == 1 else many}"


def _onset(stage: float) -> str:
    return "from the start" if stage <= 0 else "after stage 1" if stage >= 1 else f"{stage:.2f}"
