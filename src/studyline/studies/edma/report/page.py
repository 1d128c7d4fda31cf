"""The report's sections."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from studyline.evidence.dot_panels import dot_panels
from studyline.evidence.figures import GREY, PALETTE, estimate_table, house_style, panels
from studyline.evidence.provenance import Provenance
from studyline.evidence.report import Section, write_report
from studyline.evidence.results import Results
from studyline.studies.edma.data.items import Corpus
from studyline.studies.edma.data.sources import described
from studyline.studies.edma.evaluation.results import ARMS, Scored
from studyline.studies.edma.method.trajectory import Trajectory
from studyline.studies.edma.report.cases import as_case
from studyline.studies.edma.settings import EdmaSettings

_HEADLINE = {
    "edma.f1": "F1 of EDMA",
    "retrieval.f1": "Retrieve, then read",
    "linked_retrieval.f1": "Retrieve along links",
    "gold_judge.f1": "With a gold-label judge",
}
_PANELS = {
    "f1": "F1",
    "exact": "Exact match",
    "false_positives": "False positives",
    "evidence_read": "Evidence was read",
}


def write(
    folder: Path,
    corpus: Corpus,
    found: Sequence[Trajectory],
    scored: Scored,
    calls: list[dict[str, str]],
    settings: EdmaSettings,
    provenance: Provenance,
) -> None:
    judge = settings.judging.model.label if settings.judging.model else "shared words"
    summary = (
        f"{len(found):,} questions (data: {described(settings.source)}). Items were judged by {judge}"
        + (f", and pictures by {settings.viewer.label}" if settings.viewer else "")
        + f". The reader is {settings.reading.model.label}."
    )
    with house_style():
        sections = [
            *_arms(scored.results, settings),
            *_entropy(scored),
            _shares(found),
            _data(corpus),
            Section("calls", "Calls", "The most that each model could be asked, and what it was asked.", table=calls),
            *([] if settings.restricted else [_trajectories(corpus, found, scored, settings.report.trajectories)]),
        ]
    write_report(folder, settings.report.title, summary, sections, scored.results, provenance, _HEADLINE)


def _arms(results: Results, settings: EdmaSettings) -> Iterator[Section]:
    data = estimate_table(
        ({"measure": title, "name": name}, results.metrics[key])
        for measure, title in _PANELS.items()
        for arm, name in ARMS.items()
        if (key := f"{arm}.{measure}") in results.values
    )
    if data.is_empty():
        return
    text = (
        f"Each arm has the same reader, up to {settings.reading.words:,} words of evidence in a prompt, and up to "
        f"{settings.reading.attempts} attempts."
    )
    if _PANELS["false_positives"] in data["measure"]:
        text += " False positives are the items of the first block that are neither labelled evidence nor linked to it."
    if ARMS["gold_judge"] in data["name"]:
        text += " The gold-label judge is scored on the questions that have such labels."
    whole = results.values.get("direct.whole", 1)
    cut = (
        f"Only {whole:.0%} of the direct prompts held all the evidence, so that control is weaker than the paper's. "
        "Raise `controls.direct_words` for a reader with a longer context."
    )
    figure = dot_panels(data, title="measure", axis=pl.lit(""), line=pl.lit(0), contrast=True)
    yield Section("arms", "EDMA and its controls", text, figure, data, cautions=[cut] * (whole < 1))


def _entropy(scored: Scored) -> Iterator[Section]:
    if scored.blocks.is_empty():
        return
    band = (pl.col("entropy") * 20).floor().clip(0, 9).alias("band")
    means = pl.col("entropy", "false_positives", "at_random").mean()
    data = scored.blocks.group_by(band).agg(means, views=pl.len()).sort("band").drop("band")
    figure, (plot,) = panels(1, 1, 2.6)
    for column, label, colour in (("false_positives", "Judged", PALETTE[0]), ("at_random", "Random, same size", GREY)):
        plot.plot(data["entropy"], data[column], color=colour, label=label)
        plot.scatter(data["entropy"], data[column], s=12 + 200 * data["views"] / scored.blocks.height, color=colour)
    plot.set(xlabel="Logical entropy h", ylabel="Mean false positives")
    plot.legend()
    text = (
        f"{scored.blocks.height:,} views that keep a minority of their items, in bands of entropy. A larger dot has "
        "more views. Any smaller block has fewer false positives, so only the gap to the grey line is the judge's."
    )
    yield Section("entropy", "Entropy and false positives", text, figure, data)


def _shares(found: Sequence[Trajectory]) -> Section:
    names = ["table", "text", "image"]
    data = pl.DataFrame({name: [each.shares.get(name, 0.0) for each in found] for name in names})
    data = data.sort(names, descending=True)
    figure, (plot,) = panels(1, 1, 1.6)
    below = np.zeros(data.height)
    for name, colour in zip(names, PALETTE, strict=False):
        if data[name].sum():
            top = below + data[name].to_numpy()
            plot.stairs(top, baseline=below, fill=True, color=colour, label=name)
            below = top
    plot.set(xlabel="Questions, in order of their shares", ylabel="Share", xlim=(0, data.height), ylim=(0, 1))
    if below.any():
        figure.legend(loc="outside right upper")
    endings = Counter(each.steps[-1].view if each.answers else "no answer" for each in found)
    table = [{"Answered from": view, "Questions": f"{count:,}"} for view, count in endings.most_common()]
    text = (
        "Among k candidates the logical entropy is 1 − 1/k. Each step that narrows them is credited to the modality "
        "whose content decided it. “Text by table” is the passages, fused with the table's matches."
    )
    return Section("shares", "Each modality's share", text, figure, data, table)


def _data(corpus: Corpus) -> Section:
    counts = {name: Counter(item.modality for item in items) for name, items in corpus.contexts.items()}
    row = {
        "Questions": f"{len(corpus.questions):,}",
        "With answers": f"{sum(bool(each.answers) for each in corpus.questions):,}",
        "With labelled evidence": f"{sum(bool(each.evidence) for each in corpus.questions):,}",
    }
    for modality, title in (("table", "Rows"), ("text", "Passages"), ("image", "Pictures")):
        row[title] = f"{np.mean([counts[each.context][modality] for each in corpus.questions]):,.1f}"  # type: ignore[index]
    rules = "HybridQA" if corpus.scoring == "hybridqa" else "MultiModalQA"
    text = (
        f"Rows, passages and pictures are the mean numbers that a question may draw on. Scores follow {rules}'s rules."
    )
    return Section("data", "The data", text, table=[row])


def _trajectories(corpus: Corpus, found: Sequence[Trajectory], scored: Scored, most: int) -> Section:
    every = zip(corpus.questions[:most], found, scored.rows.filter(arm="edma")["f1"], strict=False)
    cases = [as_case(own, corpus.items(question), question.answers, f1) for question, own, f1 in every]
    text = (
        f"The first {len(cases):,} of {len(found):,}; click one to open it. h is the mean logical entropy of a view's "
        "partitions, and is the same for keeping few as for keeping most, so read it beside the count."
    )
    return Section("trajectories", "Trajectories", text, cases=cases)
