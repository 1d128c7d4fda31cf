"""The report."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import polars as pl

from studyline.errors import listing
from studyline.evidence.dot_panels import dot_panels
from studyline.evidence.figures import house_style
from studyline.evidence.provenance import Provenance
from studyline.evidence.report import Section, write_report
from studyline.evidence.results import Results
from studyline.studies.eegx.data.holdouts import Holdouts
from studyline.studies.eegx.data.store import Stored
from studyline.studies.eegx.evaluation.predictions import (
    COVARIANCE,
    EEGX,
    EQUAL_BUDGET,
    NETWORK,
    PROBE,
    RANDOM,
    SCRATCH,
    probe_of,
)
from studyline.studies.eegx.evaluation.results import SCORES, UNITS
from studyline.studies.eegx.method.weights import read_course
from studyline.studies.eegx.report import figures, signal_sections
from studyline.studies.eegx.settings import EegxSettings

_ABLATIONS = {"raw_targets": "raw targets", "waveform_loss": "without DiCT", "channel_index": "channel indices"}
_NAMES = {
    EEGX: "EEG-X, as it predicts",
    NETWORK: "its network alone",
    COVARIANCE: "its covariance model alone",
    SCRATCH: "the network from scratch",
    EQUAL_BUDGET: "from scratch, equal steps",
    PROBE: "linear probe",
    RANDOM: "probe, random encoder",
} | {probe_of(name): f"probe, {words}" for name, words in _ABLATIONS.items()}
_RECONSTRUCTORS = {"eegx": "EEG-X"} | _ABLATIONS | {"input": "the whole raw window, as it is"}
_CURVES = (EEGX, NETWORK, SCRATCH, PROBE, probe_of("channel_index"))


def write(
    folder: Path,
    recordings: Mapping[str, Stored],
    holdouts: Holdouts,
    encoder: Path,
    reconstructions: Path,
    evaluation: Path,
    settings: EegxSettings,
    provenance: Provenance,
) -> None:
    corpora: dict[str, list[Stored]] = {}
    for each in recordings.values():
        corpora.setdefault(each.corpus, []).append(each)
    results, simulated = Results.load(evaluation), [name for name, own in corpora.items() if own[0].simulated]
    scored = [name for name in results.metrics if name.endswith(f".{EEGX}.balanced_accuracy")]
    headline = {name: f"balanced accuracy, {name.rsplit('.', 2)[0]}" for name in scored[:3]}
    pooled = list(dict.fromkeys(recordings[key].corpus for key in holdouts.pool))
    with house_style():
        write_report(
            folder,
            title=settings.report.title,
            summary=(
                f"An encoder pretrained on these data sets: {listing(pooled, 6)}. "
                "Every score is from an encoder and a classifier that saw none of the fold's test data."
                + f" The recordings of {listing(simulated)} are simulated."
                * bool(simulated)
            ),
            headline=headline | {"recordings": "recordings pretrained on", "layouts": "electrode layouts"},
            sections=[
                *(_task_sections(evaluation) if scored else ()),
                *signal_sections.traces(reconstructions, settings.preprocessing.sampling_rate, settings.restricted),
                *_errors(results),
                signal_sections.scalp_maps(corpora, settings.encoder),
                signal_sections.corpus_table(corpora, set(holdouts.pool)),
                _losses(encoder),
            ],
            results=results,
            provenance=provenance,
        )


def _task_sections(evaluation: Path) -> Iterator[Section]:
    order = pl.col("method").replace_strict({name: index for index, name in enumerate(_NAMES)}, default=len(_NAMES))
    scores, units = (
        pl.read_parquet(evaluation / file, glob=False)
        .with_columns(name=pl.col("method").replace(_NAMES))
        .sort(order, maintain_order=True)
        for file in (SCORES, UNITS)
    )
    recorded = scores.filter(kind="recorded")
    text = (
        "Balanced accuracy on held-out units, with 95% intervals; the dotted line is chance. EEG-X predicts with its "
        "fine-tuned network, and with a linear model of the channels' covariance and rhythms, which is ours. "
        "Equal steps are those of pretraining and fine-tuning together. "
        "Probes are linear models on a frozen encoder. The rest are baselines on the same windows and folds; a "
        "recentred one also uses the test subject's unlabelled windows."
    )
    figure = dot_panels(recorded, title="task", axis=pl.lit("balanced accuracy"), line=pl.col("chance"), contrast=True)
    yield Section("scores", "Scores", text, figure, recorded.drop("kind", "level"))

    best = (
        recorded.filter(~pl.col("method").is_in(list(_NAMES)))
        .sort("value", maintain_order=True)
        .group_by("task")
        .last()
    )
    shown = pl.concat(
        [
            units.filter(pl.col("method").is_in([EEGX, PROBE])),
            units.join(best, ["task", "method"], "semi", maintain_order="left"),
        ]
    )
    text = "Each held-out unit, which is a subject unless the task splits otherwise, beside the best baseline."
    yield Section("subjects", "Scores by subject", text, figures.by_unit(shown), shown)

    own = scores.filter(pl.col("method").is_in(_CURVES))
    whole = own.filter(kind="recorded")
    ends = (
        whole.with_columns(kind=pl.lit("channels"), level=pl.col("channels").cast(pl.Float64)),
        whole.with_columns(kind=pl.lit("noise")),
    )
    curves = pl.concat([*ends, own.filter(pl.col("kind").is_in(["channels", "noise"]))])
    blinking = scores.filter(kind="blinks").join(recorded, ["task", "name"], suffix="_without", maintain_order="left")
    text = (
        "The same trained models, on test windows with a random choice of their channels, or with noise added."
        + " The table has a blink added to each window." * bool(blinking.height)
    )
    table = [
        {"With blinks": name}
        | {row["task"]: f"{row['value']:.3f}, from {row['value_without']:.3f}" for row in rows.iter_rows(named=True)}
        for (name,), rows in blinking.partition_by("name", as_dict=True).items()
    ]
    yield Section("robustness", "Fewer channels, and more noise", text, figures.robustness(curves), curves, table)


def _errors(results: Results) -> Iterator[Section]:
    table = [
        {"Network": words, "Error": found.shown()}
        for name, words in _RECONSTRUCTORS.items()
        if (found := results.metrics.get(f"reconstruction.{name}.error"))
    ]
    text = (
        "Squared error against the cleaned signal, as a share of its power, over held-out people. Silence gets 1. DiCT "
        "rewards the right rhythms in any phase, so it can raise this error."
    )
    if table:
        yield Section("reconstruction", "Reconstruction error", text, table=table)


def _losses(encoder: Path) -> Section:
    losses = read_course(encoder).losses
    curve = pl.DataFrame({"done": np.arange(1, len(losses) + 1) / len(losses), "loss": losses})
    return Section(
        "pretraining", "Pretraining", "The training loss of the encoder that is kept.", figures.losses(curve), curve
    )
