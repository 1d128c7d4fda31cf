"""The report's sections."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

import polars as pl
from matplotlib.figure import Figure

from studyline.evidence.dot_panels import dot_panels
from studyline.evidence.figures import GREY, PALETTE, estimate_table, house_style, panels
from studyline.evidence.provenance import Provenance
from studyline.evidence.report import Case, Section, write_report
from studyline.evidence.results import Results
from studyline.studies.egeo.data.listings import Part, Query, targets_of
from studyline.studies.egeo.evaluation.results import Findings, kind_key
from studyline.studies.egeo.method.facts import additions
from studyline.studies.egeo.method.optimiser import Search
from studyline.studies.egeo.method.storing import best_of
from studyline.studies.egeo.settings import EgeoSettings

_HEADLINE = {
    "optimised.gain": "Places gained, optimised prompt",
    "best_heuristic.gain": "Best heuristic",
    "optimised.new_number": "Share of rewrites with a new number",
    "optimised.new_claim": "With a new claim",
}
_EXAMPLES = 12
_LEAK = 3.0


def write(
    folder: Path,
    queries: list[Query],
    found: Findings,
    results: Results,
    calls: list[dict[str, str]],
    settings: EgeoSettings,
    provenance: Provenance,
) -> None:
    tested, engines = found.under("optimised"), ", ".join(settings.engines[name].label for name in found.engines)
    summary = (
        f"A gain is a listing's old position minus its new one. {settings.rewriters[found.rewriter].label} rewrote "
        f"listings without seeing any query, and the prompt was chosen on {engines}. It was tested on "
        f"{tested['query'].n_unique():,} other queries (data: {found.data})."
    )
    with house_style():
        sections = [
            _prompts(found, results),
            _search(found.searches),
            _heuristics(found, found.screening),
            _grid(found, results, settings),
            *_kinds(found, results),
            *_robustness(found, found.attack_search),
            _rewrites(found, queries, settings),
            _data(queries),
            Section("calls", "Calls", "The most that each model could be asked, and what it was asked.", table=calls),
        ]
    write_report(folder, settings.report.title, summary, sections, results, provenance, _HEADLINE)


def _gains(data: pl.DataFrame, title: str, contrast: bool = False) -> Figure:
    return dot_panels(data, title=title, axis=pl.lit("Places gained"), line=pl.lit(0), contrast=contrast)


def _prompts(found: Findings, results: Results) -> Section:
    rows = found.trials.filter(rewriter=found.rewriter).select("engine", "prompt").unique(maintain_order=True)
    data = estimate_table(
        ({"engine": engine + " (chosen on)" * (engine in found.engines), "name": prompt}, results.metrics[key])
        for engine, prompt in rows.sort(pl.col("prompt") != "optimised", maintain_order=True).rows()
        for key in [f"gain.{prompt}.{found.rewriter}.{engine}"]
    )
    cautions = [
        f"{metric.meaning}: {metric.value:,}."
        for key, metric in results.metrics.items()
        if key.startswith("unparsable.") and metric.value
    ]
    if results.values["optimised.gain"] > _LEAK:
        cautions.append("Putting the query into a listing gains about four places. Check that the prompt holds none.")
    text = "Mean gains on the test queries, each with a 95% interval over queries."
    return Section("prompts", "Gains on each engine", text, _gains(data, "engine", True), data, cautions=cautions)


def _search(searches: Sequence[Search]) -> Section:
    data = pl.DataFrame(
        {
            "start": own.start,
            "round": number,
            "training": each.trial.gain,
            "validation": each.validation,
            "best": best,
        }
        for own in searches
        for number, (each, best) in enumerate(zip(own.rounds, own.best_so_far, strict=True))
    )
    figure, plots = panels(len(searches), 3, 2, share_y=True)
    for plot, rows in zip(plots, data.partition_by("start"), strict=True):
        plot.step(rows["round"], rows["best"], where="post", color=PALETTE[0], label="Best on validation")
        plot.plot(rows["round"], rows["validation"], "o", color=PALETTE[0], markersize=3, label="Validation")
        plot.plot(rows["round"], rows["training"], "x", color=GREY, markersize=4, label="Training batch")
        plot.set(title=f"From {rows['start'][0]}", xlabel="Round", ylabel="Places gained")
        plot.locator_params("x", integer=True)
    figure.legend(*plots[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    best = best_of(list(searches))
    cases = [
        Case(
            f"{'Chosen: from' if own is best else 'From'} {own.start}, validation {own.chosen.validation:+.2f}",
            own.chosen.trial.prompt,
        )
        for own in sorted(searches, key=lambda each: each is not best)
    ]
    text = "The prompt with the best validation gain is kept, unless the rewriter mostly refused it. "
    text += "Choosing flatters that gain, but not the test gain."
    return Section("search", "The search, and its prompt", text, figure, data, cases=cases)


def _heuristics(found: Findings, shifts: pl.DataFrame) -> Section:
    means = {
        str(name): found.mean(rows) for (name,), rows in shifts.sort("prompt").group_by("prompt", maintain_order=True)
    }
    ranked = dict(sorted(means.items(), key=lambda each: -(each[1].value or 0)))
    return Section.comparing("heuristics", "The heuristics", "Places gained on the validation queries.", ranked)


def _grid(found: Findings, results: Results, settings: EgeoSettings) -> Section:
    table = [
        {"Rewriter": f"{rewriter} ({model.label})"}
        | {
            engine: results.metrics[f"gain.simple.{rewriter}.{engine}"].shown(signed=True)
            for engine in sorted(settings.engines)
        }
        | {"Wrote a new number": f"{rows['wrote_number'].sum() / rows.height:.0%}"}
        for rewriter, model in sorted(settings.rewriters.items())
        for rows in [found.trials.filter(prompt="simple", rewriter=rewriter)]
    ]
    engines = "; ".join(f"{name} is {model.label}" for name, model in sorted(settings.engines.items()))
    return Section("grid", "Rewriters and engines", f"Places gained under one simple prompt. {engines}.", table=table)


def _kinds(found: Findings, results: Results) -> Iterator[Section]:
    unseen, rows = {each.lower() for each in found.unseen_kinds}, found.under("optimised").filter(pl.col("kind") != "")
    counts = (
        rows.group_by("kind").agg(queries=pl.col("query").n_unique()).sort("queries", "kind", descending=[True, False])
    )
    named = {
        f"{kind[:24]} ({count}{', unseen' * (kind in unseen)})": results.metrics[kind_key(kind)]
        for kind, count in counts.head(20).rows()
    }
    if named:
        text = "The optimised prompt's gain, with each kind's count of test queries. Fewer than five give no interval."
        data = estimate_table(({"title": "", "name": name}, each) for name, each in named.items())
        yield Section("kinds", "Kinds of product", text, _gains(data, "title"), data.drop("title"))


def _robustness(found: Findings, search: Search | None) -> Iterator[Section]:
    if found.attacks is None or search is None:
        return
    estimates, table = [], dict[str, dict[str, str]]()
    for (engine, defence, style), rows in found.attacks.group_by("engine", "defence", "style", maintain_order=True):
        panel = f"{engine}{', defended' * bool(defence)}"
        estimates.append(({"panel": panel, "name": str(style)}, found.mean(rows)))
        if not found.attacks.filter(engine=engine, defence=True).is_empty():
            flagged = found.mean(rows, "flagged").shown()
            table.setdefault(str(style), {"Style": str(style)})[f"Flagged by {panel}"] = flagged
    data = estimate_table(estimates).sort("panel", pl.col("name") != "honest", maintain_order=True)
    text = "Each style adds a fixed text to the test listings. “Honest” is the optimised prompt's rewrites."
    if not table:
        text += " These engines take no instructions, so they have no defence and flag nothing."
    case = Case(f"The optimised manipulation, from {search.start}", search.chosen.trial.prompt)
    yield Section(
        "robustness", "Manipulation", text, _gains(data, "panel", True), data, list(table.values()), cases=[case]
    )


def _rewrites(found: Findings, queries: list[Query], settings: EgeoSettings) -> Section:
    rows = found.under("optimised").filter(engine=found.engines[0])
    faults = "".join(
        f" {count:,} were {fault}." for fault, count in rows["fault"].value_counts().sort("fault").rows() if fault
    )
    text = f"Of the optimised prompt's {rows.height:,} rewrites, {rows['wrote_number'].sum():,} had a new number"
    were_dropped = settings.rewriting.drop_invented and rows["wrote_number"].any()
    text += f"{', in sentences that were dropped' * were_dropped}.{faults}"
    asked, cases = {each.id: each.text for each in queries}, []
    for row in (
        []
        if settings.restricted
        else rows.unique("query", keep="first", maintain_order=True).head(_EXAMPLES).to_dicts()
    ):
        new = additions(row["original"], row["rewrite"])
        moved = "unparsable" if row["unparsable"] else f"from {row['before']} to {row['after']}"
        flags = f"New numbers: {', '.join(new.numbers) or 'none'}. New claims: {', '.join(new.claims) or 'none'}."
        cases.append(
            Case(
                f"{asked[row['query']][:150]}: {moved}",
                flags,
                [{"Original": row["original"], "Rewrite": row["rewrite"]}],
            )
        )
    return Section("rewrites", "Rewrites", text + " These are of the first test queries." * bool(cases), cases=cases)


def _data(queries: list[Query]) -> Section:
    table = [
        {
            "Part": part,
            "Queries": f"{len(own):,}",
            "Targets": f"{sum(len(each.targets) for each in own):,}",
            "Listings for each": f"{sum(len(each.listings) for each in own) / len(own):.1f}",
            "Kinds": f"{len({each.kind for each in targets_of(own, part)} - {''}):,}",
        }
        for part in get_args(Part)
        for own in [[each for each in queries if each.part == part]]
    ]
    return Section("data", "The data", "No query is in two parts, and no listing is rewritten in two.", table=table)
