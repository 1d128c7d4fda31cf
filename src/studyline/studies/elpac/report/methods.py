"""A methods paragraph for a paper, filled from the settings and from what was fitted."""

from collections.abc import Iterable, Iterator

from studyline import __version__
from studyline.errors import counted
from studyline.sources.adni_nacc.settings import ReadingRules
from studyline.studies.elpac.data.cohort import COHORT
from studyline.studies.elpac.evaluation.fits import Fits
from studyline.studies.elpac.method.batches import LEAST_REFERENCE
from studyline.studies.elpac.method.estimator import DETERMINED, LEAST_EVIDENCE
from studyline.studies.elpac.settings import Design, ElpacSettings, Protocol, protocol_of


def methods(fits: Fits, settings: ElpacSettings) -> str:
    parts = _participants(fits, protocol_of(settings.source)), _measures(fits.cohort.design), _model(fits, settings)
    return " ".join(sentence for part in (*parts, _validation(fits, settings)) for sentence in part)


def _groups(design: Design, labels: Iterable[str]) -> str:
    """A code such as 0 means nothing without its column's name."""
    return _joined(f"{design.group} = {label}" if label.isdigit() else label for label in labels)


def _participants(fits: Fits, protocol: Protocol) -> Iterator[str]:
    visits, simulated = fits.cohort.visits, "simulated " * fits.cohort.simulated
    cohorts = f" from {_joined(visits[COHORT].drop_nulls().unique().sort())}" if COHORT in visits else ""
    yield f"We analysed {visits.height:,} visits of {visits[protocol.id].n_unique():,} {simulated}people{cohorts}."
    if isinstance(protocol, ReadingRules):
        yield f"Each scan and sample went to at most one visit, the nearest within {protocol.window_days} days."
        if "mmse" in fits.cohort.design.features:
            yield "A missing MMSE was converted from the education-adjusted MoCA (Monsell et al., 2016)."
    needs = [f"{name} was {condition}" for name, condition in protocol.include.items()]
    if protocol.least_modalities > 1:
        needs.append(f"at least {protocol.least_modalities} modalities were measured (or all that the cohort had)")
    if needs:
        yield f"A visit was included if {_joined(needs)}."
    if protocol.exclude:
        causes = (f"{name} was {condition}" for name, condition in protocol.exclude.items())
        yield f"Visits were excluded if {', or if '.join(causes)}."
    if protocol.exclude_people:
        yield "People on an exclusion list were removed."


def _measures(design: Design) -> Iterator[str]:
    features = design.features
    modalities = _joined(f"{name} ({', '.join(members)})" for name, members in design.modalities.items())
    yield f"The {len(features)} features were {modalities}."
    for transform, verb in (("log", "log-transformed"), ("log1p", "transformed by log(1 + x)")):
        if names := [name for name, feature in features.items() if feature.transform == transform]:
            yield f"The features {_joined(names)} were {verb}."
    if columns := list(dict.fromkeys(feature.per for feature in features.values() if feature.per)):
        yield (
            f"Measures were put on one scale across the levels of {_joined(columns)} by the mean and "
            f"standard deviation of healthy people; a level that could not be, for lack of {LEAST_REFERENCE} of "
            "them, counted as missing."
        )
    if columns := list(dict.fromkeys(feature.batch for feature in features.values() if feature.batch)):
        harmonised = _joined(name for name in features if features[name].batch)
        yield (
            f"Effects of {_joined(columns)} on {harmonised} were removed by ComBat (Johnson et al., 2007), "
            f"estimated in healthy people wherever there were at least {LEAST_REFERENCE}."
        )
    if design.head_sizes:
        yield f"Volumes were adjusted for {_joined(design.head_sizes)} by regression in healthy people."
    adjusted = f"adjusted for {_joined(design.covariates)} and " * bool(design.covariates)
    reference = f"healthy people ({_groups(design, design.healthy)})" if design.healthy else "the whole cohort"
    yield f"All features were {adjusted}standardised to {reference}."
    yield "Every such step was fitted on training people only."


def _model(fits: Fits, settings: ElpacSettings) -> Iterator[str]:
    model, design, training = fits.model, fits.cohort.design, settings.training
    structure = model.description.structure
    yield (
        f"We fitted ELPAC, as implemented in Studyline {__version__}, with {counted(model.subtypes, 'subtype')} and "
        f"{counted(model.axes, 'coordination axis', 'coordination axes')} on a grid of {structure.grid_points} stages."
    )
    if chosen := [name for name in ("subtypes", "axes") if getattr(settings.model, name) == "auto"]:
        yield (
            f"The number of {_joined(chosen)} was the smallest within one standard error of the best likelihood in a "
            f"held-out third of people, among {fits.selection.height} candidates, and was then kept in every fold."
        )
    for groups, end in ((design.healthy, "Early"), (design.endpoints, "Late")):
        if groups:
            yield f"{end} stages were anchored by {_groups(design, groups)}."
    if structure.order:
        yield f"A soft prior (strength {structure.order_strength:g}) favoured the order {', '.join(structure.order)}."
    if structure.activations == "shared":
        yield "Subtypes shared the axes' activations."
    yield (
        f"Missing values were integrated out, and each person's visits weighed as one. Variational inference took "
        f"{training.steps:,} steps after {counted(training.restarts, 'start')} (seed {settings.seed})."
    )
    if model.subtypes > 1:
        yield (
            f"A subtype was undetermined if its probability was under {DETERMINED:g} or a person's data had raised its "
            f"odds less than {LEAST_EVIDENCE:g}-fold."
        )


def _validation(fits: Fits, settings: ElpacSettings) -> Iterator[str]:
    folds = fits.held_out["fold"].n_unique()
    yield f"People were staged without their labels, in {folds}-fold cross-validation by person."
    for name, outcome in protocol_of(settings.source).outcomes.items():
        if outcome.is_graded:
            yield f"Stage was compared with {name} by Spearman's correlation."
        elif fits.cohort.visits[f"_time.{name}"].count():
            known = fits.cohort.known_predictors(name).columns
            gain = f", alone and as an addition to a Cox model of {_joined(known)}" * bool(known)
            yield f"The prediction of time to {name} from stage was scored by Harrell's C-index{gain}."
    if fits.directions:
        directions = (f"to {own} alone and tested on {others}" for own, others in fits.directions.values())
        yield f"The model was also fitted {', and '.join(directions)}."
    if refits := fits.refits.count:
        yield f"Stability and the curves' bands came from {counted(refits, 'refit')} to people drawn with replacement."
    yield f"95% intervals are percentiles of {settings.evaluation.resamples:,} bootstrap resamples of people."


def _joined(names: Iterable[str]) -> str:
    *first, last = list(names) or [""]
    return f"{', '.join(first)} and {last}" if first else last
