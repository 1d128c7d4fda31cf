"""E-GEO's assets: queries → heuristics → searches → the model, trials and attacks → evaluation → report.

A prompt is chosen before any test query is ranked. Each step imports what it needs.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from studyline.evidence.provenance import Provenance
from studyline.orchestration.study import Context, Folders, Study, asset, asset_check
from studyline.sections import Intervals
from studyline.studies.egeo.settings import (
    Checking,
    EgeoSettings,
    Heuristics,
    Lineup,
    Models,
    Optimiser,
    Ranking,
    Rewriting,
    Robustness,
    Source,
    Split,
)

if TYPE_CHECKING:
    import polars as pl

    from studyline.evidence.rules import Suite

Hosts = tuple[str, ...]


@asset(role="data")
def queries(context: Context, source: Source, split: Split) -> None:
    """The queries that are used, each with its listings, its targets and its part."""
    from studyline.studies.egeo.data.listings import save_queries
    from studyline.studies.egeo.data.sources import ingest

    found, notes = ingest(source, split, context.restricted)
    save_queries(context.folder, found)
    context.metadata["queries"] = len(found)
    context.warnings.extend(notes)


@asset_check(asset=queries)
def are_enough_and_apart(queries: Path) -> "list[Suite]":
    """Each part has queries, and none is in two."""
    from studyline.studies.egeo.data.listings import load_queries
    from studyline.studies.egeo.data.quality import suites

    return suites(load_queries(queries))


@asset(role="data")
def budget(
    context: Context,
    queries: Path,
    engines: Models,
    rewriters: Models,
    lineup: Lineup,
    heuristics: Heuristics,
    optimiser: Optimiser,
    robustness: Robustness | None,
) -> None:
    """The most calls that the run makes of each model. It asks none."""
    from studyline.learning.language.budget import announce
    from studyline.studies.egeo.data.listings import load_queries
    from studyline.studies.egeo.evaluation.budget import allowances

    most = allowances(load_queries(queries), engines, rewriters, lineup, heuristics, optimiser, robustness)
    context.metadata.update(announce(context.folder, most, context.progress))


@asset(role="data")
def screening(
    context: Context,
    queries: Path,
    engines: Models,
    rewriters: Models,
    lineup: Lineup,
    rewriting: Rewriting,
    ranking: Ranking,
    heuristics: Heuristics,
    approved_endpoints: Hosts,
) -> None:
    """Each heuristic's shifts on the validation queries."""
    from studyline.learning.language.budget import metered
    from studyline.studies.egeo.data.listings import load_queries
    from studyline.studies.egeo.method.searching import open_bench, score_heuristics
    from studyline.studies.egeo.method.storing import save_shifts

    with (
        metered(context, approved_endpoints) as connect,
        open_bench(lineup, rewriters, engines, rewriting, ranking, connect) as bench,
    ):
        save_shifts(context.folder, score_heuristics(bench, load_queries(queries), heuristics.names, context.progress))


@asset(role="data")
def searches(
    context: Context,
    queries: Path,
    screening: Path,
    engines: Models,
    rewriters: Models,
    lineup: Lineup,
    rewriting: Rewriting,
    ranking: Ranking,
    optimiser: Optimiser,
    approved_endpoints: Hosts,
    seed: int,
) -> None:
    """The optimiser's rounds from each start, with every prompt that it tried."""
    from studyline.learning.language.budget import metered
    from studyline.studies.egeo.data.listings import load_queries
    from studyline.studies.egeo.method.searching import best_heuristic, open_bench, run_searches
    from studyline.studies.egeo.method.storing import load_shifts, save_searches

    given = load_queries(queries), best_heuristic(load_shifts(screening))
    with (
        metered(context, approved_endpoints) as connect,
        open_bench(lineup, rewriters, engines, rewriting, ranking, connect) as bench,
    ):
        found = run_searches(bench, *given, optimiser, connect, seed, context.progress)
    save_searches(context.folder, found)
    context.curves.update({each.start: [own.validation for own in each.rounds] for each in found})
    if refused := sum(each.refused for each in found):
        context.warnings.append(f"{refused:,} of the proposer's replies held no prompt with the listing's place.")


@asset(role="model")
def model(
    context: Context,
    queries: Path,
    searches: Path,
    rewriters: Models,
    lineup: Lineup,
    rewriting: Rewriting,
    checking: Checking,
    approved_endpoints: Hosts,
) -> None:
    """The prompt with the best validation gain, and the rewriter that applies it."""
    from studyline.studies.egeo.data.listings import load_queries
    from studyline.studies.egeo.method.storing import Card, best_of, load_searches, save_validation

    chosen, rewriter = best_of(load_searches(searches)).chosen, rewriters[lineup.rewriter_name(rewriters)]
    Card(chosen.trial.prompt, rewriter, rewriting, checking, context.restricted, approved_endpoints).save(
        context.folder
    )
    save_validation(context.folder, load_queries(queries), chosen.validation)
    if chosen.validation <= 0:
        context.warnings.append("No prompt gained on the validation queries, so the listings may be best as they are.")


@asset(role="data")
def trials(
    context: Context,
    queries: Path,
    screening: Path,
    searches: Path,
    engines: Models,
    rewriters: Models,
    lineup: Lineup,
    rewriting: Rewriting,
    ranking: Ranking,
    heuristics: Heuristics,
    approved_endpoints: Hosts,
) -> None:
    """Test shifts on every engine: the optimised prompt, the best heuristic, and each rewriter's simple one."""
    from studyline.learning.language.budget import metered
    from studyline.studies.egeo.data.listings import load_queries
    from studyline.studies.egeo.evaluation.trials import run_trials, save_submission
    from studyline.studies.egeo.method.arena import open_arena
    from studyline.studies.egeo.method.searching import best_heuristic
    from studyline.studies.egeo.method.storing import best_of, load_searches, load_shifts, save_shifts

    names = heuristics.names if heuristics.test_all else [best_heuristic(load_shifts(screening))]
    given = load_queries(queries), best_of(load_searches(searches)).chosen.trial.prompt, names
    with metered(context, approved_endpoints) as connect, open_arena(engines, ranking, connect) as arena:
        found = run_trials(
            *given, rewriters, lineup.rewriter_name(rewriters), rewriting, arena, connect, context.progress
        )
    save_shifts(context.folder, found)
    save_submission(context.folder, found)


@asset(role="data", when="robustness")
def attacks(
    context: Context,
    queries: Path,
    trials: Path,
    engines: Models,
    lineup: Lineup,
    ranking: Ranking,
    optimiser: Optimiser,
    robustness: Robustness,
    approved_endpoints: Hosts,
    seed: int,
) -> None:
    """Test shifts of the manipulative styles and an optimised one, with and without the defence."""
    from studyline.learning.language.budget import metered
    from studyline.studies.egeo.data.listings import load_queries
    from studyline.studies.egeo.evaluation.robustness import run_attacks
    from studyline.studies.egeo.method.arena import open_arena
    from studyline.studies.egeo.method.storing import load_shifts, save_searches, save_shifts

    given = load_queries(queries), load_shifts(trials).filter(prompt="optimised"), robustness, optimiser
    with metered(context, approved_endpoints) as connect, open_arena(engines, ranking, connect) as arena:
        found, search = run_attacks(*given, arena, lineup.engine_names(engines), connect, seed, context.progress)
    save_shifts(context.folder, found)
    save_searches(context.folder, [search])


@asset(role="evaluation")
def evaluation(
    context: Context,
    screening: Path,
    searches: Path,
    trials: Path,
    attacks: Folders,
    source: Source,
    split: Split,
    optimiser: Optimiser,
    evaluation: Intervals,
    seed: int,
) -> None:
    """Mean gains, flag rates and invented numbers with their intervals, and the claims."""
    from studyline.studies.egeo.evaluation.results import Findings, evaluate

    folders = screening, searches, trials, attacks.get(())
    evaluate(Findings.load(*folders, source, split, optimiser, evaluation.resamples, seed)).save(context.folder)


@asset(role="report")
def report(
    context: Context,
    queries: Path,
    budget: Path,
    screening: Path,
    searches: Path,
    model: Path,
    trials: Path,
    attacks: Folders,
    evaluation: Path,
    settings: EgeoSettings,
    provenance: Provenance,
) -> None:
    """One HTML page, with its figures and tables beside it for a paper."""
    from studyline.evidence.results import Results
    from studyline.learning.language.budget import calls_table
    from studyline.studies.egeo.data.listings import load_queries
    from studyline.studies.egeo.evaluation.results import Findings
    from studyline.studies.egeo.report.page import write

    chosen = settings.source, settings.split, settings.optimiser, settings.evaluation.resamples, settings.seed
    found = Findings.load(screening, searches, trials, attacks.get(()), *chosen)
    calls = calls_table(budget, [screening, searches, trials, *attacks.values()])
    write(context.folder, load_queries(queries), found, Results.load(evaluation), calls, settings, provenance)


def draft(data: Path, written_as: str, options: dict[str, object]) -> str:
    from studyline.studies.egeo.tools.draft import draft_pipeline

    return draft_pipeline(data, written_as, options)


def predict(
    model: Path, data: Any, settings: EgeoSettings | None, options: dict[str, object], calls: Path | None
) -> "pl.DataFrame":
    from studyline.studies.egeo.tools.using import rewrite_catalogue

    return rewrite_catalogue(model, data, settings, options, calls)


STUDY = Study(
    summary="Rewriting product listings to rise in generative engines' rankings, and testing those engines",
    settings=EgeoSettings,
    assets=[queries, budget, screening, searches, model, trials, attacks, evaluation, report],
    checks=[are_enough_and_apart],
    draft=draft,
    predict=predict,
    headline=["optimised.gain", "best_heuristic.gain", "optimised.new_number"],
)
