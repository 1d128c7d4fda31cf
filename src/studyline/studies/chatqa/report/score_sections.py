"""The report on the responders: their scores, the breakdowns, and whether the items can be guessed."""

from collections.abc import Iterator
from typing import Any

import polars as pl
from matplotlib.axes import Axes

from studyline.evidence.figures import GREY, PALETTE, dot_plot, estimate_table, panels
from studyline.evidence.report import Section
from studyline.evidence.results import Results
from studyline.studies.chatqa.data.conversations import CHANCE
from studyline.studies.chatqa.evaluation.blind import MEANINGS
from studyline.studies.chatqa.evaluation.claims import BLIND_MARGIN
from studyline.studies.chatqa.evaluation.scoring import KINDS, LEVELS
from studyline.studies.chatqa.method.protocol import FREE_TEXT
from studyline.studies.chatqa.report.benchmark_sections import category_title
from studyline.studies.chatqa.settings import RETRIEVAL, ChatqaSettings

_BREAKDOWNS = {
    "category": ("By category", "Each patient's conversation has one category."),
    "turn": ("By turn", "Only long conversations reach the later turns. Crosses are scores given the true history."),
    "notes": ("By number of notes", "All of a patient's notes open the first message."),
}


def score_sections(
    results: Results, breakdowns: pl.DataFrame, names: list[str], settings: ChatqaSettings
) -> Iterator[Section]:
    yield _scores(results, names, settings)
    yield from _free_text(results, names)
    for by in _BREAKDOWNS:
        if (rows := breakdowns.filter(by=by))["group"].n_unique() > 1:  # one group would repeat the scores
            yield _breakdown(rows, by, names)
    yield _blind(results, names)


def _nine(results: Results, prefixes: dict[str, str]) -> list[dict[str, str]]:
    return [
        {"Responder": name, "Questions": kind}
        | {over.capitalize(): results.metrics[f"{prefix}.{kind}_{level}"].shown() for level, over in LEVELS.items()}
        for name, prefix in prefixes.items()
        for kind in KINDS
    ]


def _estimates(results: Results, keys: dict[str, str]) -> pl.DataFrame:
    return estimate_table(({"name": name}, results.metrics[key]) for name, key in keys.items())


def _chance(kind: str) -> float:
    return CHANCE**2 if kind == "paired" else CHANCE


def _scores(results: Results, names: list[str], settings: ChatqaSettings) -> Section:
    figure, plots = panels(len(KINDS), len(KINDS), 0.45 * len(names) + 0.5, share_x=True, share_y=True)
    shown = []
    for plot, (kind, what) in zip(plots, KINDS.items(), strict=True):
        shown.append(
            _estimates(results, {name: f"{name}.{kind}_question" for name in names}).with_columns(kind=pl.lit(kind))
        )
        dot_plot(plot, shown[-1], contrast=False)
        plot.axvline(_chance(kind), color=GREY, linestyle=":")
        plot.set(title=what.capitalize(), xlabel="Share right", xlim=(-0.05, 1.05))
    answered = {results.values[f"{name}.conversations"] for name in names if name != RETRIEVAL}
    cautions = [
        f"The models answered {count} of the conversations and retrieval all. The claims compare them on the same ones."
        for count in answered - {results.values["conversations"]}
    ]
    text = "Multiple choice, with 95% intervals from resampling patients. The dotted line is guessing."
    text += " Local models gave their likeliest letter, and wrote no reply." * settings.protocol.letters_only
    table = _nine(results, {name: name for name in names})
    return Section("scores", "Scores", text, figure, pl.concat(shown), table, cautions)


def _free_text(results: Results, names: list[str]) -> Iterator[Section]:
    judged = {
        name: f"{name}.{FREE_TEXT}" for name in names if f"{name}.{FREE_TEXT}.content_question" in results.metrics
    }
    if judged:
        text = "A language model marked each answer from 0 to 2, and the credit is half of that. A pair needs 2 and 2."
        yield Section("free_text", "Free text", text, table=_nine(results, judged))


def _breakdown(rows: pl.DataFrame, by: str, names: list[str]) -> Section:
    groups = sorted(rows["group"].unique(), key=lambda group: (len(group) * (by != "category"), group))
    figure, plots = panels(len(KINDS), len(KINDS), 3 if by == "category" else 2.4, share_y=True)
    for plot, (kind, what) in zip(plots, KINDS.items(), strict=True):
        for index, name in enumerate(names):
            own, shift = rows.filter(responder=name), 0.6 * ((index + 0.5) / len(names) - 0.5)
            _points(plot, own.filter(kind=kind), groups, shift, PALETTE[index % len(PALETTE)], name)
            if (by, kind) == ("turn", "content"):
                true = own.filter(kind="true_history")
                places = [groups.index(group) + shift for group in true["group"]]
                plot.plot(places, true["value"], "x", color=PALETTE[index % len(PALETTE)], markersize=5)
        plot.axhline(_chance(kind), color=GREY, linestyle=":")
        slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if by == "category" else {}
        plot.set_xticks(range(len(groups)), [category_title(group)[:24] for group in groups], **slant)
        plot.set(title=what.capitalize(), ylim=(-0.03, 1.03))
    plots[0].set_ylabel("Share right")
    figure.legend(*plots[0].get_legend_handles_labels(), loc="outside lower center", ncols=min(len(names), 5))
    title, text = _BREAKDOWNS[by]
    return Section(f"by_{by}", title, f"{text} A group of under ten patients has no interval.", figure, rows)


def _points(plot: Axes, rows: pl.DataFrame, groups: list[str], shift: float, colour: str, name: str) -> None:
    places = [groups.index(group) + shift for group in rows["group"]]
    plot.vlines(
        places, rows["low"].fill_null(rows["value"]), rows["high"].fill_null(rows["value"]), colour, linewidth=1
    )
    plot.plot(places, rows["value"], "o", color=colour, markersize=4, label=name)


def _blind(results: Results, names: list[str]) -> Section:
    figure, plots = panels(2, 2, 3.6, share_x=True, share_y=True)
    shown = []
    for plot, kind in zip(plots, ("content", "source"), strict=True):
        keys = {meaning: f"blind.{name}.{kind}" for name, meaning in MEANINGS.items()}
        shown.append(_estimates(results, keys).with_columns(kind=pl.lit(kind)))
        plot.axvspan(CHANCE - BLIND_MARGIN, CHANCE + BLIND_MARGIN, color=GREY, alpha=0.15, linewidth=0)
        dot_plot(plot, shown[-1], contrast=False)
        plot.set(title=KINDS[kind].capitalize(), xlabel="Share right")
    text = "Responders that never read the notes, by the option that each takes. The band is guessing, ± five points."
    table = [
        {
            "Responder": name,
            "All source questions": results.metrics[f"{name}.source_question"].shown(),
            "Those that wording does not give away": hard.shown(),
        }
        for name in names
        if (hard := results.metrics.get(f"{name}.unguessed_source"))
    ]
    return Section("blind", "Can it be guessed?", text, figure, pl.concat(shown), table)
