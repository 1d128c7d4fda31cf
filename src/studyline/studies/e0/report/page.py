"""The report. A restricted pipeline's shows no frame. Its only instructions are those of the pipeline file."""

from pathlib import Path

import numpy as np
import polars as pl

from studyline.evidence.dot_panels import dot_panels
from studyline.evidence.figures import GREY, PALETTE, WIDTH, blank, estimate_table, house_style, panels
from studyline.evidence.provenance import Provenance
from studyline.evidence.report import Section, write_report
from studyline.evidence.results import Results
from studyline.evidence.splits import PARTS
from studyline.pictures import from_png, tiled
from studyline.studies.e0.data.episodes import Episodes
from studyline.studies.e0.data.reading import described
from studyline.studies.e0.evaluation.arms import POLICY
from studyline.studies.e0.evaluation.scoring import FILMED, Scores
from studyline.studies.e0.method.training import EPOCH
from studyline.studies.e0.settings import E0Settings, Environment

_FRAMES = 8
_AXES = {
    "best_reward": "mean of each episode's best reward",
    "success": "share of the episodes",
    "action_error": "standard deviations (lower is better)",
    "chunk_ms": "milliseconds",
    "return": "mean sum of rewards",
}


def write(
    folder: Path,
    episodes: Episodes,
    scores: Scores,
    losses: list[float],
    results: Results,
    settings: E0Settings,
    provenance: Provenance,
) -> None:
    environment, layout, own = settings.environment, episodes.layout, episodes.table.filter(copy=False)
    summary = (
        f"Learnt from {own.filter(part='training').height:,} of {own.height:,} {described(settings.demonstrations)}, "
        f"with {layout.state_size} numbers of state, "
        f"{len(layout.cameras) or 'no'} camera{'s' * (len(layout.cameras) != 1)} and "
        f"{len(layout.instructions) if len(layout.instructions) > 1 else 'no'} instructions. A chunk has "
        f"{settings.actions.horizon} steps, and {settings.sampling.execute} are used. "
    )
    measure = environment.score if environment else "action_error"
    rivals = [name for name, arm in scores.arms.items() if arm.group == "baseline"]
    strongest = (max if environment else min)(rivals, key=lambda name: results.values[f"{name}.{measure}"])
    headline = {
        f"{name}.{measure}": f"{measure.replace('_', ' ')}, {scores.arms[name].label}"
        for name in (POLICY, strongest, "regression", "nearest")
        if name in scores.arms
    }
    with house_style():
        sections = [_comparison(scores, results, measure)]
        if environment:
            summary += f"Every arm met the same {settings.comparison.episodes} seeds, and was trained once."
            films = [] if settings.restricted or not environment.film else [_films(scores, environment)]
            sections = [*films, *sections, _courses(scores)]
            if len(environment.tasks) > 1:
                sections.append(_tasks(scores, environment))
        else:
            summary += "There is no environment, so nothing here says that the policy does its task."
        sections += [_data(episodes), _training(losses)]
        headline |= {f"{POLICY}.chunk_ms": "ms for a chunk"}
        write_report(folder, settings.report.title, summary, sections, results, provenance, headline)


def _films(scores: Scores, environment: Environment) -> Section:
    filmed = scores.rollouts.filter(pl.col("frames").list.len() > 0).sort("seed", maintain_order=True)
    figure = blank(filmed.height * (WIDTH / _FRAMES + 0.15))
    for plot, row in zip(figure.subplots(filmed.height, squeeze=False).flat, filmed.iter_rows(named=True), strict=True):
        shown = np.linspace(0, len(row["frames"]) - 1, _FRAMES).round().astype(int)
        plot.imshow(tiled(np.stack([from_png(row["frames"][each]) for each in shown]), _FRAMES))
        told = environment.tasks[row["task"]].instruction[:60]
        outcome = f"{environment.score.replace('_', ' ')} {row[environment.score] or 0:.2f}"
        if environment.score == "success":
            outcome = "succeeded" if row["success"] else "failed"
        outcome += f" after {len(row['rewards'])} steps"
        plot.set_title(
            f"{scores.arms[row['arm']].label}, seed {row['seed']}{f': “{told}”' * bool(told)}. {outcome.capitalize()}",
            loc="left",
        )
        plot.set_axis_off()
    return Section(
        "rollouts", "Rollouts", "The first seeds, whatever came of them, at even times from start to end.", figure
    )


def _comparison(scores: Scores, results: Results, first: str) -> Section:
    measures = dict.fromkeys([first, "success", "action_error", "chunk_ms"])
    data = estimate_table(
        ({"name": arm.label, "measure": measure}, results.metrics[f"{name}.{measure}"])
        for measure in measures
        for name, arm in scores.arms.items()
        if f"{name}.{measure}" in results.metrics
    )
    titles = {measure: measure.replace("_ms", "_time").replace("_", " ").capitalize() for measure in measures}
    titled = data.with_columns(title=pl.col("measure").replace(titles))
    axis, line = pl.col("measure").replace(_AXES), pl.col("value").first().over("measure")
    text = (
        "Every network has the same trunk, batches and steps. These intervals are wider than the claims', which are "
        "paired. Where a demonstrator may do either of two things, their average has the least error and does neither. "
        "Dotted lines are the policy's own figures."
    )
    figure = dot_panels(titled, title="title", axis=axis, line=line, contrast=True)
    return Section("comparison", "Baselines and ablations", text, figure, data)


def _courses(scores: Scores) -> Section:
    longest = int(scores.rollouts["rewards"].list.len().to_numpy().max())
    names = [name for name, arm in scores.arms.items() if arm.group in ("policy", "baseline")]
    figure, (mean, single) = panels(2, 2, 2.8)
    columns = {"step": np.arange(1, longest + 1.0)}
    for name, colour in zip(names, [*PALETTE, GREY, "black"], strict=False):
        rewards = scores.rollouts.filter(arm=name)["rewards"].to_list()
        best = [np.pad(np.maximum.accumulate(each), (0, longest - len(each)), "edge") for each in rewards]
        columns[name] = np.mean(best, 0)
        mean.plot(
            columns["step"], columns[name], color=colour, label=scores.arms[name].label, zorder=3 + (name == POLICY)
        )
    for rewards in scores.rollouts.filter(arm=POLICY)["rewards"].head(4 * FILMED):
        single.plot(range(1, len(rewards) + 1), rewards, color=PALETTE[0], alpha=0.6, linewidth=1)
    mean.set(xlabel="step", ylabel="best reward so far", title="Mean of all episodes")
    single.set(xlabel="step", ylabel="reward", title=f"{scores.arms[POLICY].label}'s first episodes")
    figure.legend(loc="outside lower center", ncols=4, fontsize=8)
    return Section("courses", "Through an episode", "How soon the reward comes.", figure, pl.DataFrame(columns))


def _tasks(scores: Scores, environment: Environment) -> Section:
    means = scores.rollouts.group_by("task", "arm").agg(pl.col(environment.score).fill_null(0).mean())
    names = [name for name, arm in scores.arms.items() if arm.group in ("policy", "baseline") or name == "shuffled"]
    table = [
        {"Task": task.instruction or f"{number + 1}"}
        | {
            scores.arms[name].label: f"{means.filter(task=number, arm=name)[environment.score][0]:.2f}"
            for name in names
        }
        for number, task in enumerate(environment.tasks)
        if number in means["task"]
    ]
    text = f"Mean {environment.score.replace('_', ' ')}. Where the scene tells the task, wrong words cost little."
    return Section("tasks", "By task", text, table=table)


def _data(episodes: Episodes) -> Section:
    table = [
        {
            "Part": part,
            "Episodes": f"{(~rows['copy']).sum():,}",
            "Mirrored copies": f"{rows['copy'].sum():,}",
            "Steps": f"{rows['length'].sum():,}",
            "Shortest and longest": f"{min(rows['length']):,} to {max(rows['length']):,}",
        }
        for part in PARTS
        for rows in [episodes.table.filter(part=part)]
    ]
    return Section(
        "data", "The demonstrations", "Whole episodes are held out. No chunk crosses an episode's end.", table=table
    )


def _training(losses: list[float]) -> Section:
    figure, (plot,) = panels(1, 1, 1.6)
    plot.plot(range(1, len(losses) + 1), losses, marker=".")
    plot.set(xlabel=f"epoch, of up to {EPOCH} steps", ylabel="loss")
    plot.locator_params("x", integer=True, min_n_ticks=1)
    return Section("training", "Training", "The policy's loss.", figure, pl.DataFrame({"loss": losses}))
