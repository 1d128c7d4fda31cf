"""The report. It shows none of the text."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from studyline.evidence.dot_panels import dot_panels
from studyline.evidence.figures import GREY, PALETTE, dot_plot, estimate_table, house_style, panels
from studyline.evidence.provenance import Provenance
from studyline.evidence.report import Section, write_report
from studyline.evidence.results import Results
from studyline.sources.texts.settings import described
from studyline.studies.eat.evaluation.decoding import CACHES
from studyline.studies.eat.evaluation.protocol import CONDITIONS, by_layer
from studyline.studies.eat.settings import RECALL, TEXT, EatSettings

_HEADLINE = {
    "full.perplexity": "perplexity, uncompressed",
    "both.perplexity": "quantised and evicted naively",
    "eat.perplexity": "after EAT",
    "qat.perplexity": "after plain quantisation-aware training",
    "changed": "of eviction decisions changed",
}
_COLOURS = {"full": GREY, "both": PALETTE[1], "qat": PALETTE[2], "eat": PALETTE[0], "tuned": PALETTE[3]}


def write(
    folder: Path,
    scores: pl.DataFrame,
    decoding: pl.DataFrame | None,
    curves: dict[str, list[float]],
    results: Results,
    settings: EatSettings,
    provenance: Provenance,
) -> None:
    counts = dict(scores.filter(condition="full").group_by("set", maintain_order=True).len().rows())
    windows, data = settings.windows, described(settings.test_texts or settings.texts)
    summary = (
        f"{settings.pretrained.label} with 4-bit weights in groups of {settings.quantisation.group}, an 8-bit cache "
        f"and {settings.eviction.ratio:.0%} of it evicted. It was scored on {counts.pop(TEXT):,} windows of "
        f"{windows.prefix} + {windows.continuation} tokens ({data})"
        + "".join(
            f", and on {count:,} {'hidden keys' if name == RECALL else f'questions of {name}'}"
            for name, count in counts.items()
        )
        + "."
    )
    with house_style():
        sections = [_diagnosis(scores, results), _quality(results, list(counts)), _attention(scores)]
        if decoding is not None:
            sections += [_training(curves, settings), _export(decoding, results)]
        write_report(folder, settings.report.title, summary, sections, results, provenance, _HEADLINE)


def _diagnosis(scores: pl.DataFrame, results: Results) -> Section:
    names = {f"{name}.added_loss": CONDITIONS[name] for name in ("quantised", "evicted", "both")}
    added = estimate_table(
        ({"name": label}, results.metrics[name]) for name, label in (names | {"interaction": "Interaction"}).items()
    )
    changed = by_layer(scores.filter(condition="both"), "changed")
    figure, (losses, layers) = panels(2, 2, 2.2)
    dot_plot(losses, added, contrast=False)
    losses.axvline(0, color=GREY, linestyle=":")
    losses.margins(x=0.1)
    losses.set(title="Before any training", xlabel="added loss, in nats a token")
    layers.bar(changed["layer"], changed["value"])
    layers.set(title="Eviction decisions that quantisation changes", xlabel="block", ylabel="share of the kept entries")
    layers.locator_params("x", integer=True)
    text = "The interaction is what both add beyond the sum of each alone. Above 0, they make each other worse."
    return Section("diagnosis", "Diagnosis", text, figure, pl.concat([added, changed], how="diagonal"))


def _quality(results: Results, sets: list[str]) -> Section:
    measures = {"perplexity": ("Continuations", "perplexity")} | {
        name if name == RECALL else f"{name}.accuracy": ("Hidden keys", "share recalled")
        if name == RECALL
        else (name, "accuracy")
        for name in sets
    }
    data = estimate_table(
        ({"name": label, "set": title, "measure": axis}, results.metrics[f"{condition}.{measure}"])
        for measure, (title, axis) in measures.items()
        for condition, label in CONDITIONS.items()
        if f"{condition}.{measure}" in results.metrics
    )
    text = (
        "The dotted line is the uncompressed model. Trained models are quantised and evicted unless their name says "
        "otherwise. Training also adapts a model to the text, which the uncompressed model that was tuned alike shows. "
        "These intervals are wider than those of the claims, which are paired."
    )
    figure = dot_panels(data, title="set", axis=pl.col("measure"), line=pl.col("value"))
    return Section("quality", "Every condition", text, figure, data)


def _attention(scores: pl.DataFrame) -> Section:
    titles = {"sink": "Attention on the first token", "entropy": "Entropy of attention, in nats"}
    shown = scores.filter(pl.col("condition").is_in(["full", "both", "qat", "eat"]))
    data = pl.concat(by_layer(shown, column).with_columns(measure=pl.lit(column)) for column in titles)
    figure, plots = panels(2, 2, 2.5)
    for plot, (measure, title) in zip(plots, titles.items(), strict=True):
        for (condition,), rows in data.filter(measure=measure).group_by("condition", maintain_order=True):
            plot.plot(rows["layer"], rows["value"], ".-", color=_COLOURS[condition], label=CONDITIONS[condition])
        plot.set(title=title, xlabel="block")
        plot.locator_params("x", integer=True)
    figure.legend(*plots[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    text = "Means over the heads and the continuations' tokens. The paper credits EAT's gain to a weaker sink."
    return Section("attention", "Sinks and entropy", text, figure, data)


def _training(curves: dict[str, list[float]], settings: EatSettings) -> Section:
    assert settings.training
    figure, (plot,) = panels(1, 1, 2.4)
    for arm, curve in curves.items():
        plot.plot(range(1, len(curve) + 1), curve, ".-", color=_COLOURS[arm], label=CONDITIONS[arm])
    plot.set(xlabel="tens of steps", ylabel="loss, in nats a token")
    plot.locator_params("x", integer=True, min_n_ticks=1)
    plot.legend()
    text = f"Each trained on the same {settings.training.tokens:,} tokens. Only EAT's loss is under eviction."
    return Section("training", "Training", text, figure, pl.DataFrame(curves))


def _export(decoding: pl.DataFrame, results: Results) -> Section:
    first = decoding.row(0, named=True)
    text = (
        f"{first['parameters']:,} parameters in a file of {first['file_bytes'] / 1e6:,.0f} MB, decoding after a "
        f"prompt of {first['prompt']:,} tokens. Bytes are those of the tensors held, scales included, beside a 16-bit "
        "cache of every token. The weights are unpacked in memory, so the speeds compare only the caches."
    )
    return Section("export", "The export", text, table=list(_cache_rows(decoding, results)))


def _cache_rows(decoding: pl.DataFrame, results: Results) -> Iterator[dict[str, str]]:
    for row in decoding.filter(repeat=0).to_dicts():
        yield {
            "Cache": CACHES[row["cache"]],
            "After the prompt": f"{row['prompt_bytes'] / 1e6:.2f} MB, {row['prompt_share']:.1%}",
            "At most": f"{row['peak_bytes'] / 1e6:.2f} MB, {row['peak_share']:.1%}",
            "Tokens a second": f"{results.values['tokens_per_second.' + row['cache']]:.1f}",
        }
