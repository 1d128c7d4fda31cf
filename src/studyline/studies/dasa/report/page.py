"""The report. A restricted pipeline's shows no frame and no clip's name."""

from pathlib import Path

import numpy as np
import polars as pl

from studyline.errors import counted
from studyline.evidence.dot_panels import dot_panels
from studyline.evidence.figures import GREY, PALETTE, SILVER, WIDTH, blank, estimate_table, house_style, panels
from studyline.evidence.provenance import Provenance
from studyline.evidence.report import Section, write_report
from studyline.evidence.results import Results
from studyline.evidence.splits import PARTS
from studyline.pictures import tiled
from studyline.studies.dasa.data.clips import described
from studyline.studies.dasa.data.motion import GREY_LEVELS
from studyline.studies.dasa.evaluation.arms import ARMS
from studyline.studies.dasa.evaluation.results import with_best_blur
from studyline.studies.dasa.evaluation.scoring import FILMED, psnr
from studyline.studies.dasa.settings import DasaSettings

_HEADLINE = {
    "dasa.speed": "times as fast as dense attention",
    "dasa.cache": "of its cache",
    "dasa.moving_psnr": "dB of PSNR on moving tokens",
    "dense.moving_psnr": "dB, dense",
    "copy.moving_psnr": "dB, copying the last frame",
}
_COLOURS = {
    "dense": "black",
    "dasa": PALETTE[0],
    "random": PALETTE[1],
    "window": PALETTE[2],
    "copy": GREY,
    "blurred": SILVER,
}
_STRIPS = {
    "real": "Real",
    "moving": "Moves in\nthe real frames",
    "dense": "Dense",
    "dasa": "DASA",
    "dynamic": "Computed\nby DASA",
}
_SHOWN_FRAMES = 7


def write(
    folder: Path,
    blocks: pl.DataFrame,
    scores: pl.DataFrame,
    examples: list[dict[str, np.ndarray]],
    curves: dict[str, list[float]],
    results: Results,
    settings: DasaSettings,
    provenance: Provenance,
) -> None:
    filmed, form, plan = with_best_blur(scores).filter(camera=FILMED), settings.format, settings.split
    clips, kind = blocks["clip"].n_unique(), described(settings.videos).removesuffix(" clips")
    summary = (
        f"{counted(clips, kind + ' clip')}, as {blocks['length'].sum():,} frames of "
        f"{form.width} × {form.height} pixels at {form.rate:g} a second. {filmed['window'].n_unique()} windows "
        f"from {filmed['unit'].n_unique()} clips or blocks were continued for {plan.generated} frames after "
        f"{plan.given}, with a context window of {settings.network.window}."
    )
    with house_style():
        sections = [_strips(each, number, number == len(examples)) for number, each in enumerate(examples, 1)]
        sections += [_comparison(results), _course(filmed), _pan(results), _data(blocks), _training(curves)]
        write_report(folder, settings.report.title, summary, sections, results, provenance, _HEADLINE)


def _strips(example: dict[str, np.ndarray], number: int, is_panned: bool) -> Section:
    count, height, width, _ = example["real"].shape
    shown = np.unique(np.linspace(0, count - 1, _SHOWN_FRAMES).round().astype(int))
    figure = blank(min(14, 0.5 + len(_STRIPS) * 0.9 * WIDTH * height / width / len(shown)))
    for plot, (name, label) in zip(figure.subplots(len(_STRIPS)), _STRIPS.items(), strict=True):
        pictures = example[name][shown]
        if pictures.dtype == bool:
            pictures = _marked(example["real" if name == "moving" else "dasa"][shown], pictures)
        plot.imshow(tiled(pictures, len(shown)), interpolation="nearest")
        plot.set(xticks=[], yticks=[], ylabel=label, frame_on=False)
    plot.set_xticks((np.arange(len(shown)) + 0.5) * (width + 1), [f"+{frame + 1}" for frame in shown])
    plot.tick_params(length=0)
    text = "A test window in which much moves. Both models had the same frames and noise. Orange marks a mask's tokens."
    if is_panned:
        return Section("panned_frames", "Frames and masks under a pan", "The first window again, panned.", figure)
    return Section(f"frames_{number}", f"Frames and masks {number}", text, figure)


def _marked(frames: np.ndarray, masks: np.ndarray) -> np.ndarray:
    token = frames.shape[1] // masks.shape[1]
    grey, covered = frames.mean(-1, keepdims=True), masks.repeat(token, 1).repeat(token, 2)[..., None]
    return np.asarray(np.where(covered, 0.4 * grey + 0.6 * np.array([255, 120, 0]), 0.6 * grey), np.uint8)


def _comparison(results: Results) -> Section:
    measures = {
        "moving_psnr": (
            "Against real frames, on moving tokens",
            "PSNR in dB",
            results.metrics["dense.moving_psnr"].value,
        ),
        "dense_psnr": ("Against the dense model's frames", "PSNR in dB", results.metrics["untuned.dense_psnr"].value),
        "speed": ("Speed", "times the dense model's", 1),
        "cache": ("Cache", "share of the dense model's", 1),
        "motion": ("Motion", "share of the dense model's", 1),
        "computed": ("Computed in steps 2 and 3", "share of the tokens", 1),
    }
    data = estimate_table(
        ({"name": label, "measure": title, "axis": axis}, results.metrics[f"{arm}.{measure}"])
        for measure, (title, axis, _) in measures.items()
        for arm, label in ARMS.items()
        if f"{arm}.{measure}" in results.metrics
    )
    lines = pl.col("measure").replace_strict(
        {title: line or 0.0 for title, _, line in measures.values()}, return_dtype=pl.Float64
    )
    text = (
        "Random masks and the sliding window run the dense weights, at the budget of the model that was not distilled. "
        "PSNR rewards blur, so read it with the motion. These intervals are wider than the claims', which are paired. "
        "Dotted lines are the dense model or, against its frames, cache and regions without distillation."
    )
    figure = dot_panels(data, title="measure", axis=pl.col("axis"), line=lines, contrast=True)
    return Section("comparison", "Quality and cost", text, figure, data)


def _course(filmed: pl.DataFrame) -> Section:
    error = pl.col("moving_error").sum() / pl.col("moving_tokens").sum()
    data = filmed.group_by("arm", "frame").agg(pl.col("motion").mean(), error=error).sort("arm", "frame")
    data = data.with_columns(moving_psnr=psnr(data["error"].to_numpy())).drop("error")
    figure, (quality, motion) = panels(2, 2, 2.6)
    for arm, colour in _COLOURS.items():
        quality.plot(*data.filter(arm=arm).select("frame", "moving_psnr"), color=colour, label=ARMS[arm])
    for arm, colour in (("real", PALETTE[3]), ("dense", "black"), ("dasa", PALETTE[0])):
        later = data.filter(pl.col("frame") > 1, arm=arm)
        motion.plot(*later.select("frame", "motion"), color=colour, label=ARMS.get(arm, "Real frames"))
    quality.set(ylabel="PSNR on moving tokens, in dB")
    motion.set(ylabel="change, in grey levels a frame", ylim=0)
    for plot in (quality, motion):
        plot.set(xlabel="frames after the last real one")
        plot.locator_params("x", integer=True)
        plot.legend(fontsize=8)
    text = "Errors add up, since each chunk builds on the last. Motion that falls below the real frames' is dying down."
    return Section("course", "Through the rollout", text, figure, data)


def _pan(results: Results) -> Section:
    rows = {
        "dasa.speed": "DASA's speed, times dense",
        "dasa.cache": "DASA's share of the cache",
        "dasa.computed": "Tokens computed in steps 2 and 3",
        "dasa.moving_psnr": "DASA on moving tokens, dB",
        "dense.moving_psnr": "Dense on moving tokens, dB",
        "copy.moving_psnr": "Copying on moving tokens, dB",
    }
    table = [
        {
            "Measure": label,
            "As filmed": results.metrics[name].shown(),
            "Panned": results.metrics[f"panned.{name}"].shown(),
        }
        for name, label in rows.items()
    ]
    text = (
        "The camera slides further in each frame than the search reaches. Each chunk goes on from the real frames, "
        "since a model of fixed cameras would soon bring the pan to rest. So PSNR compares only within a column."
    )
    return Section("pan", "The hard case: a pan", text, table=table)


def _data(blocks: pl.DataFrame) -> Section:
    table = [
        {
            "Part": part,
            "Clips or blocks": f"{rows['unit'].n_unique():,}",
            "Frames": f"{rows['length'].sum():,}",
            "Tokens that move": f"{np.average(rows['moving'], weights=rows['length']):.1%}",
        }
        for part in PARTS
        for rows in [blocks.filter(part=part)]
    ]
    cautions = []
    if (blocks.group_by("clip").agg(pl.col("part").n_unique())["part"] > 1).any():
        cautions.append(
            "Clips were split by time, so test frames share scenes with training. `split.by: clip` avoids it."
        )
    if blocks.filter(part="test")["unit"].n_unique() < 5:
        cautions.append("Fewer than five clips or blocks are in the test, so there are no intervals.")
    text = f"A token moves if it differs from the frame before by more than {GREY_LEVELS} grey levels."
    return Section("data", "The data", text, table=table, cautions=cautions)


def _training(curves: dict[str, list[float]]) -> Section:
    figure, plots = panels(len(curves), 2, 1.8)
    for plot, (name, losses) in zip(plots, curves.items(), strict=True):
        plot.plot(range(1, len(losses) + 1), losses, marker=".")
        plot.set(title=name.capitalize(), xlabel="epoch, of up to 20 steps", ylabel="loss")
        plot.locator_params("x", integer=True, min_n_ticks=1)
    data = pl.DataFrame([{"stage": name, "loss": loss} for name, losses in curves.items() for loss in losses])
    text = "Distillation's loss holds the critic's, which chases the student, so it need not fall."
    return Section("training", "Training", text, figure, data)
