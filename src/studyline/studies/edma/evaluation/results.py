"""Scores, false positives and the claims. Intervals resample whole units, and differences are paired."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import fmean

import numpy as np
import polars as pl

from studyline.evidence.intervals import Resampled, mean_of_rows, pooled
from studyline.evidence.results import Claim, Estimate, Metric, Results
from studyline.exports import write_table
from studyline.sources.texts.words import words_of
from studyline.studies.edma.data.items import Corpus, Item, Question
from studyline.studies.edma.evaluation.controls import Outcome, Outcomes, size_matched
from studyline.studies.edma.evaluation.scoring import score
from studyline.studies.edma.method.procedure import Judged
from studyline.studies.edma.method.trajectory import Trajectory

ARMS = {
    "edma": "EDMA",
    "lowest": "Lowest entropy alone",
    "random": "Random trajectory",
    "highest": "Highest entropy",
    "size_matched": "Random block of the same size",
    "retrieval": "Retrieve, then read",
    "linked_retrieval": "Retrieve along links, then read",
    "direct": "Direct prompting",
    "gold_judge": "EDMA with a gold-label judge",
}
_MEASURES = {
    "f1": "F1",
    "exact": "exact match",
    "false_positives": "items in the first block that are neither labelled evidence nor linked to it",
    "excess": "false positives beyond those that a random block of that size would have",
    "evidence_read": "share of questions for which some labelled evidence was read",
}
_CLAIMS = [
    ("The lowest-entropy trajectory answers better than a random one", "f1", "lowest", "random"),
    ("The lowest-entropy trajectory answers better than the highest", "f1", "lowest", "highest"),
    ("The lowest entropy has fewer false positives than the highest, beyond its size", "excess", "lowest", "highest"),
    ("EDMA answers better than random blocks of its sizes", "f1", "edma", "size_matched"),
    ("EDMA's block has fewer false positives than a random one of its size", "false_positives", "edma", "size_matched"),
    ("Reading fused partitions first helps", "f1", "edma", "lowest"),
    ("EDMA beats retrieve-then-read", "f1", "edma", "retrieval"),
    ("EDMA beats retrieval that follows the same links", "f1", "edma", "linked_retrieval"),
    ("EDMA beats direct prompting", "f1", "edma", "direct"),
    ("The judge limits EDMA: one that knows the labels answers better", "f1", "gold_judge", "edma"),
    ("With that judge, the method beats retrieve-then-read", "f1", "gold_judge", "retrieval"),
]
_CORRELATED = "False positives follow entropy more closely than a block's size alone makes them"
_LEAST_WHOLE = 0.5
_ROWS = pl.Schema(
    {"arm": pl.String, "id": pl.String, "unit": pl.String, "kind": pl.String, "answer": pl.String}
    | dict.fromkeys(_MEASURES, pl.Float64)
)
_BLOCKS = pl.Schema(
    {"unit": pl.String, "view": pl.String, "entropy": pl.Float64}
    | dict.fromkeys(("false_positives", "at_random"), pl.Int64)
)


@dataclass(frozen=True)
class Scored:
    rows: pl.DataFrame
    """For each arm and question. What has no label is null."""
    blocks: pl.DataFrame
    """For each view that keeps a minority of its items."""
    results: Results

    def save(self, folder: Path) -> None:
        self.rows.write_parquet(folder / "scores.parquet")
        self.blocks.write_parquet(folder / "blocks.parquet")
        write_table(self.rows, folder / "scores.csv")
        self.results.save(folder)

    @classmethod
    def load(cls, folder: Path) -> "Scored":
        rows, blocks = (pl.read_parquet(folder / f"{name}.parquet") for name in ("scores", "blocks"))
        return cls(rows, blocks, Results.load(folder))


def on_target(question: Question, items: Sequence[Item]) -> set[str]:
    """Labels mark where the answer stands, but seldom what led there, so what is linked to them counts too."""
    labelled = [item for item in items if item.id in question.evidence]
    return {*question.evidence, *(item.id for item in items if any(map(item.is_linked, labelled)))}


def evaluate(
    corpus: Corpus,
    judged: Sequence[Judged],
    trajectories: Sequence[Trajectory],
    controls: Outcomes,
    data: str,
    resamples: int,
    seed: int,
) -> Scored:
    outcomes = {"edma": list(map(Outcome.of, trajectories))} | controls
    targets = [on_target(each, corpus.items(each)) for each in corpus.questions]
    rows = pl.DataFrame(
        [
            _row(arm, question, outcome, wanted, corpus)
            for arm, own in outcomes.items()
            for question, outcome, wanted in zip(corpus.questions, own, targets, strict=True)
        ],
        _ROWS,
        orient="row",
    )
    blocks = pl.DataFrame(list(_blocks(corpus, judged, targets, seed)), _BLOCKS, orient="row")

    def mean(values: pl.DataFrame, measure: str) -> Estimate:
        if (known := values.drop_nulls(measure)).is_empty():
            return Estimate(value=None)
        return mean_of_rows(known[measure], known["unit"], resamples, seed).estimate()

    metrics = {
        f"{arm}.{measure}": each.as_metric(f"{ARMS[arm]}: {meaning}")
        for arm in outcomes
        for measure, meaning in _MEASURES.items()
        if (each := mean(rows.filter(arm=arm), measure)).value is not None
    }
    for (kind,), own in (
        rows.filter(pl.col("kind") != "", arm="edma").sort("kind").group_by("kind", maintain_order=True)
    ):
        metrics[f"edma.f1.{'_'.join(words_of(kind))}"] = mean(own, "f1").as_metric(
            f"EDMA: F1 on questions of the kind {kind}"
        )
    metrics |= _counts(judged, trajectories, outcomes)

    claims = []
    for claim, measure, arm, control in _CLAIMS:
        if absent := [name for name in (arm, control) if f"{name}.{measure}" not in metrics]:
            claims.append(Claim.untestable(claim, lacks=_lacking(corpus, absent[0], measure)))
            continue
        if control == "direct" and (metrics["direct.whole"].value or 0) < _LEAST_WHOLE:
            claims.append(
                Claim.untestable(claim, lacks="a reader, and controls.direct_words, that take all the evidence")
            )
            continue
        paired = rows.filter(arm=arm).with_columns(pl.col(measure) - rows.filter(arm=control)[measure])
        margin = {"below": 0.0} if measure != "f1" else {"above": 0.0}
        claims.append(Claim.tested(claim, mean(paired, measure), control=ARMS[control], data=data, **margin))
    if blocks.is_empty():
        claims.append(Claim.untestable(_CORRELATED, lacks="labelled evidence, or partitions that narrow"))
    else:
        found, chance = (_correlation(blocks, name, resamples, seed) for name in ("false_positives", "at_random"))
        metrics["entropy.correlation"] = found.estimate().as_metric("Spearman's, of h and false positives")
        metrics["entropy.correlation_at_random"] = chance.estimate().as_metric("The same for random blocks")
        by_size = f"Random blocks of those sizes: ρ {chance.estimate().shown(interval=False)}"
        claims.append(Claim.tested(_CORRELATED, (found - chance).estimate(), control=by_size, data=data))
    return Scored(rows, blocks, Results(metrics=metrics, claims=claims))


def _row(arm: str, question: Question, outcome: Outcome, wanted: set[str], corpus: Corpus) -> tuple[object, ...]:
    is_scored = question.answers and (question.evidence or arm != "gold_judge")
    exact, f1 = score(corpus.scoring, outcome.answers, question.answers) if is_scored else (None, None)
    false = len(set(outcome.block) - wanted) if wanted and outcome.block is not None else None
    excess = None if false is None else false - _by_chance(outcome.block or (), corpus.items(question), wanted)
    read = float(not set(question.evidence).isdisjoint(outcome.read)) if wanted else None
    return arm, question.id, question.unit, question.kind, "; ".join(outcome.answers), f1, exact, false, excess, read


def _by_chance(block: Sequence[str], items: Sequence[Item], wanted: set[str]) -> float:
    """The false positives that are expected of a random block of this one's size and modality."""
    modality = next((item.modality for item in items if item.id in block[:1]), None)
    return len(block) * fmean([item.id not in wanted for item in items if item.modality == modality] or [0])


def _blocks(
    corpus: Corpus, judged: Sequence[Judged], targets: Sequence[set[str]], seed: int
) -> Iterator[tuple[object, ...]]:
    """Beyond a half, h falls as a block grows."""
    for question, own, wanted in zip(corpus.questions, judged, targets, strict=True):
        items, random = corpus.items(question), Random(f"{seed}:{question.id}")
        for view in own.views:
            if wanted and 0 < 2 * len(view.matches) <= view.size:
                both = view, size_matched(view, items, random)
                false = (sum(items[place].id not in wanted for place in each.matches) for each in both)
                yield question.unit, view.name, view.entropy, *false


def _correlation(blocks: pl.DataFrame, column: str, resamples: int, seed: int) -> Resampled:
    x, y = (blocks[name].rank().to_numpy() for name in ("entropy", column))

    def pearson(sums: np.ndarray) -> np.ndarray:
        _, mean_x, mean_y, xx, yy, xy = sums / sums[0]
        spread = np.round((xx - mean_x**2) * (yy - mean_y**2), 9)
        return np.where(spread > 0, (xy - mean_x * mean_y) / np.sqrt(np.abs(spread)), np.nan)

    moments = np.column_stack([np.ones_like(x), x, y, x * x, y * y, x * y])
    return pooled(pearson, moments, blocks["unit"], resamples, seed, (-1, 1))


def _counts(judged: Sequence[Judged], trajectories: Sequence[Trajectory], outcomes: Outcomes) -> dict[str, Metric]:
    narrowed = [each.shares for each in trajectories if each.shares]
    found: dict[str, tuple[float, str]] = {
        f"share.{modality}": (
            sum(each.get(modality, 0) for each in narrowed) / len(narrowed),
            f"Mean share of the entropy reduction that is owed to the {modality} modality",
        )
        for modality in sorted({name for each in narrowed for name in each})
    }
    found |= {
        "questions": (len(judged), "Questions that were put"),
        "unanswered": (sum(not each.answers for each in trajectories), "Those to which EDMA gave no answer"),
        "planned_by_model": (sum(each.criteria.by_model for each in judged), "Those whose criteria a model wrote"),
        "unread_verdicts": (sum(each.unread for each in judged), "Judgements without a verdict, which count as no"),
        "too_long": (
            sum(each.too_long for own in outcomes.values() for each in own),
            "Prompts too long for the reader",
        ),
    }
    if direct := outcomes.get("direct"):
        found["direct.whole"] = (
            sum(each.is_whole for each in direct) / len(direct),
            "Share of direct prompts that held everything",
        )
    return {name: Metric(value=value, meaning=meaning) for name, (value, meaning) in found.items()}


def _lacking(corpus: Corpus, arm: str, measure: str) -> str:
    if not any(each.answers for each in corpus.questions):
        return "questions with answers"
    if (arm == "gold_judge" or measure != "f1") and not any(each.evidence for each in corpus.questions):
        return "labelled evidence"
    return f"{arm} in controls.arms"
