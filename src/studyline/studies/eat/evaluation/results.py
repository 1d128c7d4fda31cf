"""Metrics and claims. Differences are paired, and resample whole texts, stretches of text or questions."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from studyline.evidence.intervals import Bootstrap, Resampled, student_mean
from studyline.evidence.results import Claim, Estimate, Metric, Results
from studyline.studies.eat.evaluation.decoding import CACHES
from studyline.studies.eat.evaluation.protocol import CONDITIONS
from studyline.studies.eat.settings import RECALL, TEXT, Task

_RECOVERY, _CACHE_SHARE = 0.8, 0.3
_SAME_LOSS, _SAME_ENTROPY = 0.01, 0.05  # nats


class _Figures:
    def __init__(self, scores: pl.DataFrame, resamples: int, seed: int) -> None:
        self.scores = scores.with_columns(pl.col("sink", "entropy", "changed").list.mean())
        self.conditions = [name for name in CONDITIONS if name in scores["condition"]]
        self.sets: list[str] = scores["set"].unique(maintain_order=True).to_list()
        self._bootstraps = {
            name: Bootstrap(scores.filter(set=name, condition="full")["unit"], resamples, seed) for name in self.sets
        }

    def __call__(self, condition: str, column: str = "loss", among: str = TEXT) -> Resampled:
        return self._bootstraps[among].mean(self.scores.filter(set=among, condition=condition)[column].to_numpy())

    @property
    def interaction(self) -> Resampled:
        return (self("both") - self("quantised")) - (self("evicted") - self("full"))

    def recovered(self, arm: str, reference: str) -> Estimate:
        """One less the arm's loss over the reference, as a share of what naive composition adds, if it adds any."""
        added, left = self("both") - self("full"), self(arm) - self(reference)
        return Resampled.of(lambda added, left: np.where(added > 0, 1 - left / added, np.nan), added, left).estimate()


def evaluate(
    scores: pl.DataFrame, decoding: pl.DataFrame | None, data: str, tasks: dict[str, Task], resamples: int, seed: int
) -> Results:
    found = _Figures(scores, resamples, seed)
    metrics, claims = dict(_diagnosis_metrics(found)), list(_diagnosis_claims(found, data))
    if decoding is not None:
        names = {
            name: task.path.name if task.path else f"{data}, as a choice of endings" for name, task in tasks.items()
        }
        metrics |= dict(_recoveries(found)) | dict(_decoding_metrics(decoding))
        claims += [
            *_training_claims(found, data, names | {RECALL: f"{data}, with hidden keys"}),
            *_decoding_claims(decoding),
        ]
    return Results(metrics=metrics | dict(_condition_metrics(found)), claims=claims)


def _condition_metrics(found: _Figures) -> Iterator[tuple[str, Metric]]:
    for condition in found.conditions:
        figures = {"perplexity": ("Perplexity of the continuations", Resampled.of(np.exp, found(condition)))}
        for name in found.sets[1:]:
            meaning = "Share of keys recalled" if name == RECALL else f"Accuracy on {name}"
            figures[name if name == RECALL else f"{name}.accuracy"] = meaning, found(condition, "right", name)
        figures["sink"] = "Attention on the first token", found(condition, "sink")
        figures["entropy"] = "Entropy of attention, in nats", found(condition, "entropy")
        for name, (meaning, figure) in figures.items():
            yield f"{condition}.{name}", figure.estimate().as_metric(f"{meaning}: {CONDITIONS[condition]}")


def _diagnosis_metrics(found: _Figures) -> Iterator[tuple[str, Metric]]:
    yield (
        "changed",
        found("both", "changed").estimate().as_metric("Share of the kept entries that quantisation changes"),
    )
    for condition in ("quantised", "evicted", "both"):
        added = (found(condition) - found("full")).estimate()
        yield f"{condition}.added_loss", added.as_metric(f"Added loss, in nats a token: {CONDITIONS[condition]}")
    yield "interaction", found.interaction.estimate().as_metric("What both add beyond the sum of each, in nats a token")


def _diagnosis_claims(found: _Figures, data: str) -> Iterator[Claim]:
    yield Claim.tested(
        "Quantisation changes more than 1% of the eviction decisions",
        found("both", "changed").estimate(),
        control="The uncompressed model's",
        data=data,
        above=0.01,
    )
    yield Claim.tested(
        "Quantisation and eviction together add more loss than their sum",
        found.interaction.estimate(),
        control="Each alone",
        data=data,
    )
    yield Claim.tested(
        "The changed decisions add loss",
        (found("both") - found("both_exact_mask")).estimate(),
        control=CONDITIONS["both_exact_mask"],
        data=data,
    )


def _recoveries(found: _Figures) -> Iterator[tuple[str, Metric]]:
    for arm in ("eat", "qat"):
        meaning = f"Share of the naive loss that is recovered: {CONDITIONS[arm]}"
        yield f"{arm}.recovered", found.recovered(arm, "full").as_metric(meaning)
        yield (
            f"{arm}.recovered_net",
            found.recovered(arm, "tuned").as_metric(f"{meaning}, less what tuning alone gains"),
        )


def _training_claims(found: _Figures, data: str, names: dict[str, str]) -> Iterator[Claim]:
    recovers, plain = f"EAT recovers {_RECOVERY:.0%} of the loss that naive composition adds", CONDITIONS["qat"]
    counting = {"full": "counting its adaptation to the text", "tuned": "beyond what tuning alone gains"}
    for reference, how in counting.items():
        share = found.recovered("eat", reference)
        yield Claim.tested(f"{recovers}, {how}", share, control=CONDITIONS[reference], data=data, above=_RECOVERY)
    gain = (found("qat") - found("eat")).estimate()
    yield Claim.tested("EAT has a lower loss under eviction", gain, control=plain, data=data, above=_SAME_LOSS)
    yield Claim.tested(f"{plain} does as well under eviction", gain, control="EAT", data=data, below=_SAME_LOSS)
    for name in found.sets[1:]:
        gain = (found("eat", "right", name) - found("qat", "right", name)).estimate()
        claim = "EAT recalls more keys" if name == RECALL else f"EAT is more accurate on {name}"
        yield Claim.tested(claim, gain, control=plain, data=names[name])
    weaker, wider = found("qat", "sink") - found("eat", "sink"), found("eat", "entropy") - found("qat", "entropy")
    yield Claim.tested("EAT weakens the attention sink", weaker.estimate(), control=plain, data=data)
    yield Claim.tested(
        "EAT does not sharpen attention", wider.estimate(), control=plain, data=data, above=-_SAME_ENTROPY
    )


def _decoding_metrics(decoding: pl.DataFrame) -> Iterator[tuple[str, Metric]]:
    own = decoding.filter(cache="evicted").row(0, named=True)
    meanings = {
        "prompt_share": "The cache's bytes after the prompt, as a share of a 16-bit cache's",
        "peak_share": "The same at its largest while decoding",
        "peak_bytes": "The cache's bytes at their most",
        "file_bytes": "The bytes of the export's weights",
        "parameters": "The export's parameters",
    }
    yield from ((f"export.{name}", Metric(value=own[name], meaning=meaning)) for name, meaning in meanings.items())
    for cache, label in CACHES.items():
        speed = student_mean(decoding.filter(cache=cache)["tokens_per_second"].to_numpy())
        yield f"tokens_per_second.{cache}", speed.as_metric(f"Tokens decoded in a second, with the cache {label}")


def _decoding_claims(decoding: pl.DataFrame) -> Iterator[Claim]:
    evicted, whole = decoding.filter(cache="evicted"), decoding.filter(cache="packed")
    share, data = evicted["peak_share"][0], f"a prompt of {evicted['prompt'][0]:,} tokens, on this machine"
    yield Claim.tested(
        f"After this prompt, the cache stays under {_CACHE_SHARE:.0%} of its 16-bit bytes",
        Estimate(value=share, low=share, high=share),  # a count, without error
        control="A whole 16-bit cache",
        data=data,
        below=_CACHE_SHARE,
    )
    gain = student_mean((evicted["tokens_per_second"] / whole["tokens_per_second"]).to_numpy() - 1)
    yield Claim.tested("Eviction speeds up decoding", gain, control="A whole 8-bit cache", data=data)
    yield Claim.untestable(
        "On a phone, decoding is 64.1% faster, with 20.4% less memory traffic", lacks="a MediaTek Dimensity 9500"
    )
