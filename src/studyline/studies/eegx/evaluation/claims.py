"""The claims. Each is a paired difference, with the direction and a margin of 0 fixed here."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from studyline.evidence.intervals import student_mean
from studyline.evidence.results import Claim
from studyline.studies.eegx.data.labelled import BLINKS, RECORDED, Condition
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
from studyline.studies.eegx.evaluation.reconstructions import FULL
from studyline.studies.eegx.evaluation.scoring import Scores

LEAST_PEOPLE = 5
"""For an interval."""
PUBLISHED = Claim.untestable(
    "Pretrained on TUAB, EEG-X beats BIOT, LaBraM, EEGPT and CBraMod", lacks="that corpus and those checkpoints"
)


class _Comparison(NamedTuple):
    text: str
    method: str
    control: str
    described: str
    condition: Condition = RECORDED
    lacks: str = "other people's recordings to pretrain on"


def task_claims(scores: Scores, unseen: bool, baseline: str | None, real_blinks: bool) -> Iterator[Claim]:
    """`unseen`: pretraining left the data set out."""
    for each in (*_of_pretraining(scores, unseen, real_blinks), _against_baseline(scores, baseline)):
        text = f"{scores.title}: {each.text}, in balanced accuracy"
        if gain := scores.gain((each.method, each.condition), (each.control, each.condition)):
            yield Claim.tested(text, gain, control=each.described, data=scores.data)
        else:
            yield Claim.untestable(text, lacks=each.lacks)


def _of_pretraining(scores: Scores, unseen: bool, real_blinks: bool) -> Iterator[_Comparison]:
    yield _Comparison("Pretraining helps a linear probe", PROBE, RANDOM, "a random encoder")
    yield _Comparison("Pretraining helps fine-tuning", NETWORK, SCRATCH, "the same fine-tuning from scratch")
    yield _Comparison("Pretraining is worth its steps", NETWORK, EQUAL_BUDGET, "all of those steps from scratch")

    def ablating(text: str, name: str, described: str, condition: Condition = RECORDED, needs: str = "") -> _Comparison:
        comparison = _Comparison(text, PROBE, probe_of(name), described, condition)
        if (RANDOM, RECORDED) not in scores.predictions:
            return comparison
        was_run = (comparison.control, RECORDED) in scores.predictions
        return comparison._replace(lacks=needs if was_run else f"`{name}` among the pipeline's `ablations`")

    text = f"Clean targets help a probe under added {'real' if real_blinks else 'simulated'} blinks"
    yield ablating(text, "raw_targets", "raw targets", BLINKS, needs="blinks that stand out over the forehead")
    yield ablating("DiCT helps a probe", "waveform_loss", "waveform error alone")
    if unseen:
        yield ablating("Positions help a probe on a corpus that it never saw", "channel_index", "channels' indices")
    elif cut := scores.smaller_headset:
        text = f"Positions help a probe cut to {cut.level:g} channels after training"
        yield ablating(text, "channel_index", "channels' indices", cut)


def _against_baseline(scores: Scores, baseline: str | None) -> _Comparison:
    rival = baseline if baseline in scores.baselines else max(scores.baselines, key=scores.value, default="")
    own = "EEG-X with the added covariance model" if (COVARIANCE, RECORDED) in scores.predictions else "EEG-X"
    text = f"{own} beats the {'baseline' if rival == baseline else 'best baseline'}"
    return _Comparison(text, EEGX, rival, rival, lacks="a baseline that suits the task")


def reconstruction_claims(errors: pl.DataFrame, real_blinks: bool) -> Iterator[Claim]:
    text = "Clean targets lower the error in recovering the cleaned signal under added {}blinks"
    if errors.is_empty() or not errors["blinks"][0]:
        yield Claim.untestable(
            text.format(""), lacks="blinks that stand out over the forehead" if errors.height else "held-out people"
        )
    elif "raw_targets" not in errors["method"]:
        yield Claim.untestable(text.format(""), lacks="`raw_targets` among the pipeline's `ablations`")
    else:
        paired = errors.pivot("method", index="person", values="error", aggregate_function="mean")
        kinds = " and ".join(sorted({"real" if real else "simulated" for real in errors["real"]}))
        yield Claim.tested(
            text.format("real " if real_blinks else "simulated "),
            student_mean((paired["raw_targets"] - paired[FULL]).to_numpy(), LEAST_PEOPLE),
            control="raw targets",
            data=f"{kinds}; {paired.height} people",
        )
