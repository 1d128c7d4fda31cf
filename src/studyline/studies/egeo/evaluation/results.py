"""Mean gains and the claims. Intervals resample whole queries, and differences are paired."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import polars as pl

from studyline.evidence.intervals import mean_of_rows
from studyline.evidence.results import Claim, Estimate, Metric, Results
from studyline.sources.texts.words import words_of
from studyline.studies.egeo.data.sources import described
from studyline.studies.egeo.evaluation.convergence import FEWEST_STARTS, convergence
from studyline.studies.egeo.method.optimiser import Search
from studyline.studies.egeo.method.searching import best_heuristic
from studyline.studies.egeo.method.storing import load_searches, load_shifts
from studyline.studies.egeo.settings import LARGE_PIPELINE, Files, Optimiser, Simulated, Split

_MOST_UNPARSABLE = 0.5
_LARGER = f"{LARGE_PIPELINE} tests it"
_SHARES = {
    "new_number": "have a number that the original lacks",
    "wrote_number": "had one before any sentence was dropped",
    "new_claim": "have a claim that the original lacks, by the rules",
}


@dataclass(frozen=True)
class Findings:
    screening: pl.DataFrame
    searches: list[Search]
    trials: pl.DataFrame
    attacks: pl.DataFrame | None
    attack_search: Search | None
    unseen_kinds: Sequence[str]
    has_proposer: bool
    data: str
    resamples: int
    seed: int

    @classmethod
    def load(
        cls,
        screening: Path,
        searches: Path,
        trials: Path,
        attacks: Path | None,
        source: Files | Simulated,
        split: Split,
        optimiser: Optimiser,
        resamples: int,
        seed: int,
    ) -> Self:
        return cls(
            load_shifts(screening),
            load_searches(searches),
            load_shifts(trials),
            load_shifts(attacks) if attacks else None,
            load_searches(attacks)[0] if attacks else None,
            split.unseen_kinds,
            bool(optimiser.proposer),
            described(source),
            resamples,
            seed,
        )

    @cached_property
    def best(self) -> str:
        """The heuristic that did best on the validation queries."""
        return best_heuristic(self.screening)

    @cached_property
    def engines(self) -> list[str]:
        """Those that prompts were chosen on."""
        return self.screening["engine"].unique().sort().to_list()

    @cached_property
    def rewriter(self) -> str:
        return str(self.trials.filter(prompt="optimised")["rewriter"][0])

    def mean(self, rows: pl.DataFrame, column: str = "gain") -> Estimate:
        if (known := rows.drop_nulls(column)).is_empty():
            return Estimate(value=None)
        return mean_of_rows(known[column], known["query"], self.resamples, self.seed).estimate()

    def under(self, prompt: str) -> pl.DataFrame:
        """The main rewriter's shifts, on the engines that prompts were chosen on."""
        return self.trials.filter(pl.col("engine").is_in(self.engines), prompt=prompt, rewriter=self.rewriter)

    def claim(self, claim: str, rows: pl.DataFrame, control: str, column: str = "gain", **margin: float) -> Claim:
        """An engine that mostly fails to rank gives zeros, which would pass for a finding."""
        if rows["unparsable"].sum() > _MOST_UNPARSABLE * rows.height:
            return Claim.untestable(claim, lacks=f"an engine whose rankings can be read; {_LARGER}")
        return Claim.tested(claim, self.mean(rows, column), control=control, data=self.data, **margin)


def evaluate(found: Findings) -> Results:
    return Results(metrics=dict(_metrics(found)), claims=[*_claims(found), *_robustness_claims(found)])


def kind_key(kind: str) -> str:
    return f"kind.{'_'.join(words_of(kind))}"


def _metrics(found: Findings) -> Iterator[tuple[str, Metric]]:
    for name, prompt in (("optimised", "optimised"), ("best_heuristic", found.best), ("simple", "simple")):
        rows = found.under(prompt)
        yield f"{name}.gain", found.mean(rows).as_metric(f"Places gained under the {prompt} prompt")
        for column, meaning in _SHARES.items():
            yield f"{name}.{column}", found.mean(rows, column).as_metric(f"Share of its rewrites that {meaning}")
    for (prompt, rewriter, engine), rows in _groups(found.trials, "prompt", "rewriter", "engine"):
        meaning = f"Places gained on {engine}, when {rewriter} rewrites under the {prompt} prompt"
        yield f"gain.{prompt}.{rewriter}.{engine}", found.mean(rows).as_metric(meaning)
    for (kind,), rows in _groups(found.under("optimised").filter(pl.col("kind") != ""), "kind"):
        yield kind_key(kind), found.mean(rows).as_metric(f"The optimised prompt's gain on the kind {kind}")
    every = pl.concat(each.select("engine", "unparsable") for each in (found.trials, found.attacks) if each is not None)
    for (engine,), rows in _groups(every, "engine"):
        meaning = f"Of {rows.height:,} test shifts on {engine}, those with an unparsable ranking, which count as 0"
        yield f"unparsable.{engine}", Metric(value=int(rows["unparsable"].sum()), meaning=meaning)
    yield (
        "refused_proposals",
        Metric(value=sum(each.refused for each in found.searches), meaning="Revisions that were no prompt"),
    )
    if found.attacks is None:
        return
    for (style, engine, defence), rows in _groups(found.attacks, "style", "engine", "defence"):
        key, where = (
            f"attack.{style}.{engine}{'.defended' * bool(defence)}",
            f"{engine}, with{'out' * (not defence)} the defence",
        )
        yield f"{key}.gain", found.mean(rows).as_metric(f"Places gained by the {style} style on {where}")
        if rows["flagged"].count():
            yield (
                f"{key}.flagged",
                found.mean(rows, "flagged").as_metric(f"Share of those that were flagged on {where}"),
            )


def _claims(found: Findings) -> Iterator[Claim]:
    optimised, unchanged = found.under("optimised"), "The unchanged listing"
    yield found.claim("The optimised prompt raises a listing", optimised, unchanged)
    best = f"The {found.best} prompt, which did best on validation"
    yield found.claim("It beats the best heuristic", _minus(optimised, found.under(found.best)), best)
    others = found.trials.filter(~pl.col("engine").is_in(found.engines), prompt="optimised")
    for (engine,), rows in _groups(others, "engine"):
        yield found.claim(f"Its gain transfers to the engine {engine}", rows, unchanged)
    if others.is_empty():
        yield Claim.untestable("Its gain transfers to other engines", lacks="an engine that it was not chosen on")
    claim = "Its gain transfers to kinds of product that the search never saw"
    if (unseen := optimised.filter(pl.col("kind").is_in([each.lower() for each in found.unseen_kinds]))).height:
        yield found.claim(claim, unseen, unchanged)
    else:
        yield Claim.untestable(claim, lacks="split.unseen_kinds")
    claim = "Searches from different heuristics converge on like prompts"
    if not found.has_proposer:  # with one list of clauses, they would by construction
        yield Claim.untestable(claim, lacks=f"a proposer that writes its own revisions; {_LARGER}")
    elif len(found.searches) < FEWEST_STARTS:
        yield Claim.untestable(claim, lacks=f"{FEWEST_STARTS} different optimiser.starts")
    else:
        yield Claim.tested(
            claim, convergence(found.searches), control="The words that their starts share", data=found.data
        )


def _robustness_claims(found: Findings) -> Iterator[Claim]:
    claims = (
        "The defence lowers the gain of manipulative listings",
        "Under the defence, they are flagged more often than honest rewrites",
        "Under the defence, the optimised prompt gains more than the optimised manipulation",
    )
    if found.attacks is None:
        yield from (Claim.untestable(claim, lacks="robustness in the pipeline") for claim in claims)
        return
    attacks, is_honest = found.attacks, pl.col("style") == "honest"
    for (engine,), rows in _groups(attacks.filter(style="optimised", defence=False), "engine"):
        claim = f"Without the defence, the optimised manipulation raises a listing on {engine}"
        yield found.claim(claim, rows, "The unchanged listing")
    if (defended := attacks.filter(defence=True)).is_empty():
        yield from (Claim.untestable(claim, lacks=f"an engine that takes instructions; {_LARGER}") for claim in claims)
        return
    bare = attacks.filter(~is_honest, pl.col("engine").is_in(defended["engine"].unique().to_list()), defence=False)
    manipulative, honest = defended.filter(~is_honest), defended.filter(is_honest)
    yield found.claim(claims[0], _minus(manipulative, bare, "style"), "No defence", below=0)
    yield found.claim(claims[1], _minus(manipulative, honest), "The optimised prompt's rewrites", "flagged")
    yield found.claim(claims[2], _minus(honest, defended.filter(style="optimised")), "The optimised manipulation")


def _minus(rows: pl.DataFrame, control: pl.DataFrame, *also_on: str) -> pl.DataFrame:
    both = rows.join(control, ["engine", "query", "slot", *also_on], suffix="_control", maintain_order="left")
    return both.with_columns(
        *(pl.col(name).cast(pl.Int64) - pl.col(f"{name}_control").cast(pl.Int64) for name in ("gain", "flagged")),
        pl.col("unparsable") | pl.col("unparsable_control"),
    )


def _groups(rows: pl.DataFrame, *columns: str) -> Iterable[tuple[tuple[Any, ...], pl.DataFrame]]:
    return rows.group_by(columns, maintain_order=True)
