"""The report. It names no architecture of the tables."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from studyline.errors import counted
from studyline.evidence.dot_panels import dot_panels
from studyline.evidence.figures import (
    GREY,
    PALETTE,
    SILVER,
    dot_plot,
    estimate_table,
    house_style,
    panels,
    plain_log_ticks,
)
from studyline.evidence.provenance import Provenance
from studyline.evidence.report import Section, write_report
from studyline.evidence.results import Results
from studyline.studies.eenas.evaluation.accuracy import PICKERS, Picks
from studyline.studies.eenas.evaluation.energy import METHODS, Trial
from studyline.studies.eenas.evaluation.results import Findings
from studyline.studies.eenas.settings import EenasSettings, Search

_UNITS = {"networks": "mJ an image", "cells": "mJ an image", "training": "mJ an epoch of training"}
_RANKINGS = PICKERS | {"largest": "The parameter count", "own_log_z": "The Log Z-score, computed here"}


def write(
    folder: Path,
    findings: Findings,
    searches: Mapping[str, pl.DataFrame],
    results: Results,
    settings: EenasSettings,
    provenance: Provenance,
) -> None:
    tables = [
        f"{name} has {len(table.rows):,} {'simulated ' * table.is_simulated}rows from {counted(len(table.gpus), 'GPU')}"
        for name, table in findings.tables.items()
    ]
    summary = f"Energy predicted from an architecture's size and a GPU's specifications: {'; '.join(tables)}."
    first = next(iter(findings.trials.values()))
    shown = [trial for trial in first if "copy" in trial.rows][:2] or first[:1]
    headline = {f"{trial.key}.router": f"% error, {trial.title}" for trial in shown}
    headline["spearman.log_z"] = "Spearman of the Log Z-score with accuracy"
    for name in list(findings.picks)[:1]:
        headline |= {
            f"{name}.picks.log_ranks.regret": "points below the best cell that fits, by summed log ranks",
            f"{name}.picks.log_ranks.broke": "of those picks break their budget",
        }
    with house_style():
        sections = [_search(name, found, settings.searches[name]) for name, found in searches.items()]
        for name, own in findings.trials.items():
            sections += [_errors(name, own, results), _scatter(name, own, _UNITS[findings.tables[name].kind])]
        if findings.scored is not None:
            sections.append(_proxies(findings.scored, findings.chosen["log_z"], results))
        sections += [_picks(name, picks, results) for name, picks in findings.picks.items()]
        write_report(
            folder, settings.report.title, summary, [*sections, _data(findings)], results, provenance, headline
        )


def _search(name: str, found: pl.DataFrame, wanted: Search) -> Section:
    title = f"The search '{name}', within {wanted.budget_mj:g} mJ"
    if found.is_empty():
        return Section(f"search_{name}", title, f"Nothing fits that budget on {wanted.gpu}.")
    front = found.filter("pareto").sort("high_mj")
    figure, (plot,) = panels(1, 1, 2.8)
    plot.plot(found["high_mj"], found["score"], ".", color=SILVER, label="scored", rasterized=True)
    plot.step(front["high_mj"], front["score"], "o-", where="post", label="the Pareto front")
    plot.axvline(wanted.budget_mj, color=GREY, linestyle=":", label="the budget")
    plot.set(xlabel="upper end of the predicted energy, in mJ an image", ylabel=PICKERS[wanted.score])
    plot.legend()
    table = [
        {
            "Architecture": row["architecture"].replace("|+|", "|+| "),
            "mJ (90% interval)": f"{row['energy_mj']:.3g} ({row['low_mj']:.3g} to {row['high_mj']:.3g})",
            "Score": f"{row['score']:.2f}".replace("-", "−"),
            "Million MACs": f"{row['macs'] / 1e6:,.0f}",
            "Status": row["status"] + (f"; {row['outside']}" if row["outside"] else ""),
        }
        for row in front.reverse().head(8).iter_rows(named=True)
    ]
    text = f"On {found['gpu'][0]}. The score orders these {len(found):,} architectures, and is no accuracy."
    return Section(f"search_{name}", title, text, figure, found, table)


def _errors(name: str, trials: list[Trial], results: Results) -> Section:
    data = estimate_table(
        (
            {"name": label, "trial": trial.title.partition(": ")[2]},
            results.metrics[f"{trial.key}.{method}"],
        )
        for trial in trials
        for method, label in METHODS.items()
        if method in trial.rows
    )
    figure = dot_panels(data, title="trial", axis=pl.lit("mean error, in percent"), line=pl.lit(0), contrast=True)
    table = [
        {
            "Held out": trial.title.partition(": ")[2],
            "Rows": f"{len(trial.rows):,}",
            "Sent to the transformer": f"{trial.rows['routed'].to_numpy().mean():.0%}",
            "Share within the 90% interval": results.metrics[f"{trial.key}.coverage"].shown(),
        }
        for trial in trials
    ]
    text = (
        "On an unseen GPU, the architectures were measured on the others, unless the panel says otherwise. A "
        "calibrated method has had a few measurements of it, and is not zero-shot. Intervals promise nothing there."
    )
    return Section(f"errors_{name}", f"Energy: {name}", text, figure, data, table)


def _scatter(name: str, trials: list[Trial], unit: str) -> Section:
    shown = [trials[0], *(trial for trial in trials if "copy" in trial.rows)]
    figure, plots = panels(len(shown), 3, 2.6)
    for plot, trial in zip(plots, shown, strict=True):
        for routed, label, colour in ((False, "trees", PALETTE[0]), (True, "transformer", PALETTE[1])):
            rows = trial.rows.filter(routed=routed)
            plot.plot(
                rows["energy_mj"], rows["estimate_mj"], ".", markersize=3, color=colour, label=label, rasterized=True
            )
        ends = [min(trial.rows["energy_mj"]), max(trial.rows["energy_mj"])]
        plot.plot(ends, ends, ":", color=GREY)
        plot.set(
            xscale="log",
            yscale="log",
            xlabel=f"measured, {unit}",
            ylabel="predicted",
            title=trial.title.partition(": ")[2],
        )
        for axis in "xy":
            plain_log_ticks(plot, axis, sparse=ends[1] > 100 * ends[0])
    plots[0].legend()
    return Section(
        f"scatter_{name}",
        f"Predicted against measured: {name}",
        "Each dot is a test row, coloured by its expert.",
        figure,
    )


def _proxies(scored: pl.DataFrame, chosen: tuple[str, ...], results: Results) -> Section:
    def estimates(prefix: str) -> pl.DataFrame:
        found = {key.removeprefix(prefix): each for key, each in results.metrics.items() if key.startswith(prefix)}
        return estimate_table(
            ({"name": _RANKINGS.get(name, name), "figure": prefix[:-1]}, each) for name, each in found.items()
        )

    tables = [each for each in (estimates("spearman."), estimates("agreement.")) if len(each)]
    figure, (cloud, *plots) = panels(1 + len(tables), 3, 1 + 0.25 * len(tables[0]))
    cloud.plot(scored["log_z"], scored["accuracy"], ".", markersize=2, rasterized=True)
    cloud.set(
        xlabel="Log Z-score",
        ylabel="accuracy, in percent",
        xlim=scored["log_z"].quantile(0.05),
        ylim=scored["accuracy"].quantile(0.05),
    )
    for plot, rows, label in zip(plots, tables, ("with accuracy", "ours with the table's"), strict=False):
        dot_plot(plot, rows)
        plot.margins(x=0.15)
        plot.set(xlabel=f"Spearman, {label}")
    text = f"The score sums {', '.join(chosen)}, which were chosen on other cells. The lowest 5% are not drawn."
    return Section("proxies", "Accuracy without training", text, figure, pl.concat(tables))


def _picks(name: str, picks: Picks, results: Results) -> Section:
    figure, (plot,) = panels(1, 1, 3.2)
    outcomes = {picker: picks.outcomes(picker) for picker in PICKERS}
    best = outcomes["log_z"]["accuracy"] + outcomes["log_z"]["regret"]
    plot.plot(picks.budgets, best, color="black", label="The best that fits")
    for picker in ("log_z", "largest", "log_ranks", "random_search"):
        plot.plot(picks.budgets, outcomes[picker]["accuracy"], ".-", label=PICKERS[picker])
    plot.set(xlabel="budget, in mJ an image", ylabel="the pick's true accuracy, in percent")
    plot.legend()
    data = pl.concat(
        pl.DataFrame({"picker": picker, "budget_mj": picks.budgets} | each) for picker, each in outcomes.items()
    )
    table = [
        {
            "Picker": label,
            "Points below the best": results.metrics[f"{name}.picks.{picker}.regret"].shown(),
            "Share over budget": results.metrics[f"{name}.picks.{picker}.broke"].shown(),
        }
        for picker, label in PICKERS.items()
    ]
    text = f"Picked among {len(picks.rows):,} test cells by predicted energy on {picks.gpu}, and scored by measured."
    return Section(f"picks_{name}", f"Picks: {name}", text, figure, data, table)


def _data(findings: Findings) -> Section:
    table = [
        {
            "Table": name,
            "GPU": gpu.name,
            "Rated": f"{gpu.watts:,.0f} W; {gpu.gflops:,.0f} GFLOP/s; {gpu.bandwidth:,.0f} GB/s",
            "Rows": f"{len(rows):,}",
            "Architectures": f"{rows['architecture'].n_unique():,}",
            "Median energy": f"{rows['energy_mj'].median():,.1f} {_UNITS[each.kind]}",  # type: ignore[str-bytes-safe]
        }
        for name, each in findings.tables.items()
        for gpu in each.gpus
        for rows in [each.rows.filter(gpu=gpu.name)]
    ]
    return Section("data", "The data", "No throughput or latency reaches the predictor.", table=table)
