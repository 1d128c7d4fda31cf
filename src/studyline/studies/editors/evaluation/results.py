"""Metrics and claims. Intervals resample whole works or topics, each of which weighs the same."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from studyline.evidence.intervals import Bootstrap, Resampled
from studyline.evidence.results import Claim, Metric, Results
from studyline.studies.editors.evaluation.imitations import REAL, SCORES
from studyline.studies.editors.evaluation.protocol import ARMS
from studyline.studies.editors.method.calibration import Array

WRITERS = ARMS | {REAL: "The author's own passages"}
BINS = 10
_CALIBRATED, _FEWEST_GROUPS = 0.1, 4
_PARTS = ("test", "same_work", "outsider")


class _Answers:
    def __init__(self, answers: pl.DataFrame, resamples: int, seed: int) -> None:
        self.rows, self.arms = answers, [arm for arm in ARMS if arm in answers["arm"]]
        self.bootstraps = {  # the parts hold different works, so their draws are independent
            part: Bootstrap(answers.filter(arm="editors", part=part)["group"], resamples, seed + number)
            for number, part in enumerate(_PARTS)
            if part in answers["part"]
        }

    def share(self, arm: str, part: str = "test", of: pl.Expr = pl.col("right")) -> Resampled:  # noqa: B008
        rows = self.rows.filter(arm=arm, part=part)
        found = self.bootstraps[part].mean(rows.select(of).to_series().to_numpy())
        return found if rows["group"].n_unique() >= _FEWEST_GROUPS else found.without_interval()

    def gap(self, arm: str) -> Resampled:
        return self.share(arm, "same_work") - self.share(arm)

    def refused(self, part: str) -> Resampled:
        return self.share("editors", part, ~pl.col("is_known"))

    def overconfidence(self) -> Resampled:
        return self.share("editors", of=pl.col("confidence") - pl.col("right"))

    def calibration_error(self) -> float:
        confidence, right = self.rows.filter(arm="editors", part="test").select("confidence", "right").to_numpy().T
        return float(np.abs(np.bincount(confidence_bins(confidence), confidence - right)).sum() / len(right))


def confidence_bins(confidence: Array) -> Array:
    bins: Array = (confidence * BINS).astype(int).clip(max=BINS - 1)
    return bins


def evaluate(
    answers: pl.DataFrame, imitations: pl.DataFrame | None, data: str, unit: str, resamples: int, seed: int
) -> Results:
    """`unit` is what the split is by."""
    found = _Answers(answers, resamples, seed)
    metrics, claims = dict(_metrics(found, unit)), list(_claims(found, data, unit))
    if imitations is not None:
        figures = _imitation_figures(imitations, resamples, seed)
        metrics |= {
            f"imitation.{arm}.{score}": each.estimate().as_metric(f"{SCORES[score]}. {WRITERS[arm]}")
            for (arm, score), each in figures.items()
        }
        claims += _imitation_claims(figures, data)
    claims.append(Claim.untestable("With Llama 3.1 8B, it attributes 80.4% of CCAT50", lacks="that model and corpus"))
    return Results(metrics=metrics, claims=claims)


def _metrics(found: _Answers, unit: str) -> Iterator[tuple[str, Metric]]:
    for arm in found.arms:
        yield f"{arm}.accuracy", found.share(arm).estimate().as_metric(f"Accuracy on unseen {unit}s: {ARMS[arm]}")
        if "same_work" in found.bootstraps:
            same = found.share(arm, "same_work").estimate()
            yield f"{arm}.same_work", same.as_metric(f"Accuracy on the training works' other passages: {ARMS[arm]}")
            yield f"{arm}.gap", found.gap(arm).estimate().as_metric(f"The gap between those two: {ARMS[arm]}")
    yield "overconfidence", found.overconfidence().estimate().as_metric("EDITORS' mean confidence, less its accuracy")
    yield "calibration_error", Metric(value=found.calibration_error(), meaning=f"Its expected error, in {BINS} bins")
    for part, name, whose in (("test", "known", "known authors'"), ("outsider", "outsiders", "outsiders'")):
        if part in found.bootstraps:
            meaning = f'Share of {whose} passages that get "none of these"'
            yield f"none_of_these.{name}", found.refused(part).estimate().as_metric(meaning)


def _claims(found: _Answers, data: str, unit: str) -> Iterator[Claim]:
    better = {
        "undeflated": f"Deflation improves attribution across {unit}s",
        "random": "It matters which subspace is deflated",
        "frozen": "The style adapter improves on the frozen model",
        "svm": "EDITORS beats the SVM",
    }
    for arm in found.arms[1:]:
        yield Claim.tested(
            better[arm], (found.share("editors") - found.share(arm)).estimate(), control=ARMS[arm], data=data
        )
    for arm in (arm for arm in ("undeflated", "svm") if arm in found.arms and "same_work" in found.bootstraps):
        # The lesser of two gains, since a method that guesses has no gap either.
        gains = found.gap(arm) - found.gap("editors"), found.share("editors") - found.share(arm)
        narrower = Resampled.of(np.minimum, *gains).estimate()
        yield Claim.tested(
            f"EDITORS narrows the same-work gap, by doing better on unseen {unit}s",
            narrower,
            control=ARMS[arm],
            data=data,
        )
    excess, claim = found.overconfidence().estimate(), "Its confidence matches its accuracy"
    yield Claim.tested(claim, excess, control="Its accuracy", data=data, above=-_CALIBRATED, below=_CALIBRATED)
    if "outsider" in found.bootstraps:
        more = (found.refused("outsider") - found.refused("test")).estimate()
        yield Claim.tested('Outsiders get "none of these" more often', more, control="Known authors", data=data)


def _imitation_figures(imitations: pl.DataFrame, resamples: int, seed: int) -> dict[tuple[str, str], Resampled]:
    """Over samples. The imitators share those on which a score is defined for all of them, so that they are paired."""
    figures = {}
    for score in SCORES:
        defined = imitations.filter(pl.col(score).is_not_null().all().over("sample", pl.col("arm") == REAL))
        for (arm,), rows in defined.group_by("arm", maintain_order=True):
            figures[arm, score] = Bootstrap(rows["sample"], resamples, seed).mean(rows[score].to_numpy())
    return figures


def _imitation_claims(figures: dict[tuple[str, str], Resampled], data: str) -> Iterator[Claim]:
    claims = {
        "style_svm": ("are closer in style", 1),
        "content": ("keep more of the brief", 1),
        "self_bleu": ("are more diverse", -1),
        "novel": ("copy less", 1),
    }
    for arm in ("undeflated", "random"):
        for score, (claim, sign) in claims.items():
            if (arm, score) in figures:
                ours, theirs = figures["editors", score], figures[arm, score]
                gain = ours - theirs if sign > 0 else theirs - ours
                yield Claim.tested(f"Its imitations {claim}", gain.estimate(), control=ARMS[arm], data=data)
