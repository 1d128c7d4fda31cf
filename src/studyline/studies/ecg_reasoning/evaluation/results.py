"""Every responder's figures, and the claims."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from studyline.evidence.intervals import Resampled, pooled
from studyline.evidence.results import Claim, Estimate, Metric, Results
from studyline.sections import Intervals
from studyline.studies.ecg_reasoning.data.samples import SAMPLES, read_samples
from studyline.studies.ecg_reasoning.data.signals import Signals
from studyline.studies.ecg_reasoning.evaluation.floor import Floor
from studyline.studies.ecg_reasoning.evaluation.scoring import FIGURES, mark, tally
from studyline.studies.ecg_reasoning.evaluation.statements import beside_raters
from studyline.studies.ecg_reasoning.method.answering import OWN, SWAPPED
from studyline.studies.ecg_reasoning.method.collecting import DIAGNOSES_FILE, UNASKED
from studyline.studies.ecg_reasoning.settings import FLOOR, MEASURING

TALLIES_FILE, RATED_FILE = "tallies.parquet", "rated.parquet"
PUBLISHED_MOST = 0.06
_BLIND, _OTHER = "a responder that never sees the signal", "the same, on another patient's ECG"


def evaluate(
    folder: Path, collected: Path, signals: Signals, responders: Mapping[str, Path], evaluation: Intervals, seed: int
) -> None:
    samples, unasked = read_samples(collected / SAMPLES), collected / UNASKED
    floor = Floor(samples + (read_samples(unasked) if unasked.exists() and unasked.stat().st_size else []))
    marks = {(FLOOR, OWN): [tally(each, floor.chances(each)) for each in samples]}
    for name, condition in ((name, condition) for name in responders for condition in (OWN, SWAPPED)):
        if (file := responders[name] / f"{condition}.jsonl").exists():
            marks[name, condition] = list(map(mark, read_samples(file)))
    about = pl.DataFrame(
        [
            (index, signals.patient(each.ecg), each.metadata.target_dx, each.metadata.dx_label)
            for index, each in enumerate(samples)
        ],
        ["sample", "patient", "diagnosis", "label"],
        orient="row",
    )
    tallies = pl.concat(
        about.with_columns(responder=pl.lit(name), condition=pl.lit(condition)).hstack(pl.DataFrame(rows))
        for (name, condition), rows in marks.items()
    )
    tallies.write_parquet(folder / TALLIES_FILE)
    built, data = (
        any(each.metadata.labelled_by for each in samples),
        " and ".join(sorted({each.ecg[0] for each in samples})),
    )
    scored = _Scored(tallies, f"samples built from {data}" if built else data, evaluation.resamples, seed)
    results = Results(metrics={"samples": Metric(value=len(samples), meaning="Samples that were asked")}, claims=[])
    results.metrics |= {key: metric for name, condition in marks for key, metric in scored.metrics(name, condition)}
    results.claims += [claim for name in responders for claim in scored.claims(name, (name, SWAPPED) in marks, built)]
    if (collected / DIAGNOSES_FILE).exists():
        rated = beside_raters(
            pl.read_parquet(collected / DIAGNOSES_FILE, glob=False), signals.sources, signals.restricted
        )
        if rated.height:
            rated.write_parquet(folder / RATED_FILE)
            _add_agreement(results, rated, evaluation.resamples, seed)
    if responders.keys() == {MEASURING}:
        text = "Multimodal language models know the criteria, but fail to ground them in the signal"
        results.claims.append(Claim.untestable(text, lacks="a language model under `models`"))
    results.save(folder)


@dataclass(frozen=True)
class _Scored:
    tallies: pl.DataFrame
    data: str
    resamples: int
    seed: int

    def figure(self, responder: str, *names: str, condition: str = OWN) -> Resampled:
        """Of several steps, their questions are pooled."""
        rows = self.tallies.filter(responder=responder, condition=condition)
        sums = rows.select(a=pl.sum_horizontal(*names), b=pl.sum_horizontal(f"{name}_of" for name in names)).to_numpy()
        patients, most = rows["patient"].to_list(), 4 if names == ("depth",) else 1
        found = pooled(lambda each: each[0] / each[1], sums, patients, self.resamples, self.seed, (0, most))
        is_share = responder != FLOOR and names != ("depth",)
        return Resampled(
            found.value, found.resamples, rows.filter(sums[:, 1] > 0)["patient"].n_unique() if is_share else None
        )

    def metrics(self, responder: str, condition: str) -> Iterator[tuple[str, Metric]]:
        prefix, whose = (
            (responder, responder)
            if condition == OWN
            else (f"{responder}.{SWAPPED}", f"{responder}, on other patients' ECGs")
        )
        for name, meaning in FIGURES.items():
            yield (
                f"{prefix}.{name}",
                self.figure(responder, name, condition=condition).estimate().as_metric(f"{meaning}; {whose}"),
            )

    def claims(self, responder: str, is_swapped: bool, built: bool) -> Iterator[Claim]:
        def claim(text: str, found: Resampled, control: str, **margin: float) -> Claim:
            return Claim.tested(f"{name} {text}", found.estimate(), control=control, data=self.data, **margin)

        name, completion = (
            "The measuring responder" if responder == MEASURING else responder,
            self.figure(responder, "completion"),
        )
        if responder == MEASURING and built:
            yield Claim.untestable(
                f"{name} completes more chains than guessing does", lacks="samples that it did not label itself"
            )
        else:
            yield claim(
                "completes more chains than guessing does (Completion)",
                completion - self.figure(FLOOR, "completion"),
                _BLIND,
            )
        if is_swapped:
            steps = ("finding_identification", "lead_grounding", "wave_grounding", "measurement_grounding")
            gain = self.figure(responder, *steps) - self.figure(responder, *steps, condition=SWAPPED)
            yield claim("reads the ECG that it is shown (accuracy of findings and grounding)", gain, _OTHER, above=0.05)
        if responder != MEASURING:
            yield claim(
                "rarely completes a chain (Completion)",
                completion,
                "the paper's bound for all its models",
                below=PUBLISHED_MOST,
            )
            grounding = self.figure(responder, "lead_grounding", "wave_grounding", "measurement_grounding")
            yield claim(
                "chooses criteria better than it grounds them",
                self.figure(responder, "criterion_selection") - grounding,
                "its own grounding",
            )


def _add_agreement(results: Results, rated: pl.DataFrame, resamples: int, seed: int) -> None:
    ours, theirs = pl.col("present"), pl.col("rated")
    cells = rated.select(a=ours & theirs, b=theirs, c=~ours & ~theirs, d=~theirs).to_numpy().astype(np.float64)

    def found(figure: Any, least: float = 0) -> Estimate:
        return pooled(figure, cells, rated["patient"].to_list(), resamples, seed, (least, 1)).estimate()

    for name, first in (("sensitivity", 0), ("specificity", 2)):
        share = found(lambda sums, first=first: sums[first] / sums[first + 1])
        results.metrics[f"rules.{name}"] = share.as_metric(f"The {name} of the rules' diagnoses, against the raters'")
    text, data = (
        "The rules' diagnoses agree with the raters' (sensitivity + specificity − 1)",
        " and ".join(rated["source"].unique().sort()),
    )
    youden = found(lambda sums: sums[0] / sums[1] + sums[2] / sums[3] - 1, least=-1)
    results.claims.append(Claim.tested(text, youden, control="diagnoses at random", data=data))
