"""ECG reasoning's assets: samples → each responder's replies → evaluation → report.

Each step imports what it needs.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from studyline.evidence.provenance import Provenance
from studyline.learning.language.settings import LanguageModel
from studyline.orchestration.study import Context, Folders, Study, asset, asset_check
from studyline.sections import Intervals
from studyline.sources.ecg.settings import EcgFolder, Simulation
from studyline.studies.ecg_reasoning.settings import MEASURING, EcgReasoningSettings, Protocol, Selection

if TYPE_CHECKING:
    import typer

    from studyline.evidence.rules import Suite

Ecgs = dict[str, EcgFolder]


@asset(role="data", when="simulate")
def simulated(context: Context, simulate: Simulation, seed: int) -> None:
    """Simulated 12-lead records, with their raters."""
    from studyline.sources.ecg.simulation import write_simulation

    write_simulation(context.folder, simulate, seed)


@asset(role="data")
def questions(
    context: Context,
    simulated: Folders,
    ecgs: Ecgs,
    samples: Path | None,
    delineator: Path | None,
    selection: Selection,
    seed: int,
) -> None:
    """The samples to ask, in the released format: given, or built from the ECGs' measurements."""
    from studyline.sources.ecg.simulation import all_sources
    from studyline.studies.ecg_reasoning.method.collecting import store_built, store_given

    sources = all_sources(simulated, ecgs)
    if samples:
        context.warnings.extend(store_given(context.folder, samples, sources, selection, seed, context.restricted))
    else:
        context.warnings.extend(store_built(context.folder, sources, delineator, selection, seed, context.restricted))


@asset_check(asset=questions)
def are_consistent(questions: Path) -> "list[Suite]":
    """No sample repeats or contradicts another, and decisions follow from findings."""
    from studyline.studies.ecg_reasoning.data.quality import suites
    from studyline.studies.ecg_reasoning.data.samples import SAMPLES, read_samples

    return suites(read_samples(questions / SAMPLES))


@asset(role="data")
def measuring(
    context: Context, questions: Path, simulated: Folders, ecgs: Ecgs, delineator: Path | None, seed: int
) -> None:
    """The measuring responder's replies, on each sample's ECG and on another patient's."""
    from studyline.sources.ecg.simulation import all_sources
    from studyline.studies.ecg_reasoning.data.samples import SAMPLES, read_samples
    from studyline.studies.ecg_reasoning.data.signals import Signals
    from studyline.studies.ecg_reasoning.method.answering import store_measured

    signals = Signals.load(questions, all_sources(simulated, ecgs), context.restricted)
    context.warnings.extend(
        store_measured(context.folder, read_samples(questions / SAMPLES), signals, delineator, seed)
    )


@asset(role="data", each=["models"])
def answers(
    context: Context,
    questions: Path,
    simulated: Folders,
    ecgs: Ecgs,
    model: LanguageModel,
    protocol: Protocol,
    approved_endpoints: tuple[str, ...],
    seed: int,
) -> None:
    """One model's replies, on each sample's chart and on another patient's."""
    from studyline.learning.language.client import step_client
    from studyline.sources.ecg.simulation import all_sources
    from studyline.studies.ecg_reasoning.data.samples import SAMPLES, read_samples
    from studyline.studies.ecg_reasoning.data.signals import Signals
    from studyline.studies.ecg_reasoning.method.answering import store_replies

    signals = Signals.load(questions, all_sources(simulated, ecgs), context.restricted)
    with step_client(context, model, approved_endpoints) as client:
        asked = read_samples(questions / SAMPLES)
        context.warnings.extend(store_replies(context.folder, asked, signals, client, protocol, seed, context.progress))


@asset(role="evaluation")
def evaluation(
    context: Context,
    questions: Path,
    simulated: Folders,
    ecgs: Ecgs,
    measuring: Path,
    answers: Folders,
    evaluation: Intervals,
    seed: int,
) -> None:
    """Completion, Depth and each step's accuracy, beside the floor, and the claims."""
    from studyline.sources.ecg.simulation import all_sources
    from studyline.studies.ecg_reasoning.data.signals import Signals
    from studyline.studies.ecg_reasoning.evaluation.results import evaluate

    responders = {MEASURING: measuring} | {name: folder for (name,), folder in answers.items()}
    signals = Signals.load(questions, all_sources(simulated, ecgs), context.restricted)
    evaluate(context.folder, questions, signals, responders, evaluation, seed)


@asset(role="report")
def report(
    context: Context,
    questions: Path,
    simulated: Folders,
    ecgs: Ecgs,
    evaluation: Path,
    settings: EcgReasoningSettings,
    provenance: Provenance,
) -> None:
    """One HTML page, with its figures and tables beside it for a paper."""
    from studyline.sources.ecg.simulation import all_sources
    from studyline.studies.ecg_reasoning.data.signals import Signals
    from studyline.studies.ecg_reasoning.report.page import write

    signals = Signals.load(questions, all_sources(simulated, ecgs), context.restricted)
    write(context.folder, questions, signals, evaluation, settings, provenance)
    context.metadata["figure"] = "figures/scores.png"


def draft(data: Path, written_as: str, options: dict[str, object]) -> str:
    from studyline.studies.ecg_reasoning.tools.draft import draft_pipeline

    return draft_pipeline(data, written_as, options)


def tools() -> "typer.Typer":
    from studyline.studies.ecg_reasoning.tools.commands import app

    return app


STUDY = Study(
    summary="A multi-turn benchmark of grounded ECG diagnosis, and a responder that measures",
    settings=EcgReasoningSettings,
    assets=[simulated, questions, measuring, answers, evaluation, report],
    checks=[are_consistent],
    draft=draft,
    headline=["*.completion", "*.depth"],
    tools=tools,
)
