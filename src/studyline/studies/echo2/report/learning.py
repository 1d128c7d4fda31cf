"""The sections on what was learnt."""

from collections import Counter
from statistics import median
from typing import Any

import polars as pl

from studyline.evidence.dot_panels import dot_panels
from studyline.evidence.figures import GREY, PALETTE, estimate_table, panels
from studyline.evidence.report import Case, Section
from studyline.evidence.results import Results
from studyline.studies.echo2.data.prompts import Parts
from studyline.studies.echo2.evaluation.findings import Findings
from studyline.studies.echo2.evaluation.learning import ARMS, curve_of
from studyline.studies.echo2.evaluation.scoring import ECHO, SYNCHRONOUS, UNTRAINED
from studyline.studies.echo2.method.runs import milestones
from studyline.studies.echo2.settings import Echo2Settings

_COLOURS = {ECHO: PALETTE[0], SYNCHRONOUS: PALETTE[1]}
_EXAMPLES = 6


def curves(found: Findings, settings: Echo2Settings) -> Section:
    figure, (batches, by_step, by_cost) = panels(3, 3, 2.4, share_y=True)
    steps, tables = [0, *milestones(settings.training)], []
    for arm, records in found.records.items():
        for run, record in enumerate(records):
            look: dict[str, Any] = {"color": _COLOURS[arm], "linewidth": 1, "label": None if run else ARMS[arm]}
            rewards = pl.Series([each.reward for each in record.updates], dtype=pl.Float64)
            costs, scores = curve_of(found.validation, arm, run, record, settings.learner_price)
            batches.plot(rewards.to_numpy(), **look)
            by_step.plot(steps, scores.mean(1), ".-", **look)
            by_cost.plot(costs, scores.mean(1), ".-", **look)
            trained = pl.DataFrame({"step": range(len(rewards)), "batch_reward": rewards})
            scored = pl.DataFrame({"step": steps, "cost": costs, "validation_reward": scores.mean(1)})
            both = trained.join(scored, "step", "full", coalesce=True).sort("step")
            tables.append(both.with_columns(arm=pl.lit(arm), run=pl.lit(run)))
    batches.set(title="Training batches", xlabel="step", ylabel="mean reward")
    by_step.set(title="Validation prompts", xlabel="step")
    by_cost.set(title="Validation prompts", xlabel="cost so far, at the pipeline's prices")
    for plot in (batches, by_step, by_cost):
        plot.locator_params("x", nbins=5, integer=plot is not by_cost)
    figure.legend(*by_step.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    text = (
        "A line is a run. ECHO-2's batches were drawn by older policies, so their reward lags. Cost is the learner's "
        "and the active workers' time, from when the workers were ready."
    )
    single = ["With one run, no interval includes the luck of training. Raise `training.runs`."] * (
        settings.training.runs == 1
    )
    return Section("curves", "Reward curves", text, figure, pl.concat(tables), cautions=single)


def held_out(parts: Parts, found: Findings, results: Results, settings: Echo2Settings) -> Section:
    titles = {"reward": f"Sampled at temperature {settings.sampling.temperature:g}", "greedy_reward": "Greedy"}
    data = estimate_table(
        ({"name": ARMS[arm], "decoding": title}, results.metrics[f"{arm}.{name}"])
        for name, title in titles.items()
        for arm in (UNTRAINED, *found.records)
    )
    figure = dot_panels(data, title="decoding", axis=pl.lit("mean reward"), line=pl.col("value"))
    text = (
        "Training can raise the sampled reward just by making the likeliest answer likelier. The greedy reward shows "
        "whether that answer got better."
    )
    before, after = (found.test.filter(arm=arm, run=0).head(_EXAMPLES).to_dicts() for arm in (UNTRAINED, ECHO))
    cases = [
        Case(
            f"Test prompt {old['prompt'] + 1}: reward {old['greedy']:g} before, {new['greedy']:g} after",
            parts["test"][old["prompt"]].text,
            [{"Model": ARMS[each["arm"]], "Greedy completion": each["completion"]} for each in (old, new)],
        )
        for old, new in zip(before, after, strict=True)
        if not settings.restricted
    ]
    return Section("test", "Test prompts", text, figure, data, cases=cases)


def staleness(found: Findings, bound: int) -> Section:
    record = found.records[ECHO][0]
    data = pl.DataFrame(
        {"step": step, "least_age": min(ages), "greatest_age": max(ages), "deviation": each.deviation}
        | {"clipped": each.clipped, "informative": each.informative}
        for step, each in enumerate(record.updates)
        for ages in [each.staleness]
    )
    counts = Counter(age for each in record.updates for age in each.staleness)
    figure, (ages, ratios, groups) = panels(3, 3, 2.2)
    ages.bar(list(counts), list(counts.values()))
    ages.axvline(bound + 0.5, color=GREY, linestyle=":")
    ages.set(title="Age of the groups that were used", xlabel="steps", ylabel="groups", xlim=(-0.6, bound + 1))
    ages.locator_params("y", integer=True)
    ratios.plot(data["deviation"], linewidth=1, label="mean |ratio − 1|")
    ratios.plot(data["clipped"], linewidth=1, label="share clipped")
    ratios.set(title="Tokens' ratios to the generating policy", xlabel="step")
    ratios.set_ylim(0, 1.4 * ratios.get_ylim()[1])  # room for the legend
    ratios.legend(loc="upper left")
    groups.plot(data["informative"], linewidth=1)
    groups.set(title="Groups whose rewards differ", xlabel="step", ylabel="share", ylim=(0, 1.05))
    for plot in (ages, ratios, groups):
        plot.locator_params("x", integer=True, nbins=5)
    jobs = {name: count * record.rollouts_per_job for name, count in record.jobs.items()}
    text = (
        f"In the first run, of {jobs['produced']:,} rollouts {jobs['consumed']:,} were used, "
        f"{jobs['dropped']:,} dropped and {jobs['queued']:,} left over. The dotted line is the bound."
    )
    return Section("staleness", "Staleness", text, figure, data)


def prompts(parts: Parts) -> Section:
    table = [
        {
            "Part": part,
            "Prompts": f"{len(own):,}",
            "Median tokens": f"{median(lengths):g}",
            "Most tokens": f"{max(lengths):,}",
        }
        for part, own in parts.items()
        for lengths in [[len(each.tokens) for each in own]]
    ]
    return Section("prompts", "Prompts", "No prompt is in two parts.", table=table)
