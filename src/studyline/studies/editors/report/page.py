"""The report. Of a restricted corpus it shows no text, and names no author or work."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from studyline.evidence.dot_panels import dot_panels
from studyline.evidence.figures import GREY, estimate_table, house_style, panels
from studyline.evidence.provenance import Provenance
from studyline.evidence.report import Section, write_report
from studyline.evidence.results import Results
from studyline.sources.texts.settings import described
from studyline.studies.editors.data.passages import authors_of
from studyline.studies.editors.evaluation.imitations import REAL, SCORES
from studyline.studies.editors.evaluation.protocol import ARMS
from studyline.studies.editors.evaluation.results import WRITERS, confidence_bins
from studyline.studies.editors.settings import EditorsSettings

_MOST_ROWS, _MOST_NAMED, _EXAMPLES = 200, 25, 3
_PARTS = {
    "training": "Training",
    "same_work": "Same work",
    "validation": "Validation",
    "test": "Test",
    "outsider": "Outsider",
}


def write(
    folder: Path,
    passages: pl.DataFrame,
    answers: pl.DataFrame,
    imitations: pl.DataFrame | None,
    held_out: str,
    results: Results,
    settings: EditorsSettings,
    provenance: Provenance,
) -> None:
    authors, unit, generator = authors_of(passages), settings.split.by, settings.statements.generator
    everyone = [*authors, *passages.filter(part="outsider")["author"].unique().sort()]
    shown = {name: f"Author {number}" if settings.restricted else name for number, name in enumerate(everyone, 1)}
    source = (
        f"facts that {generator.label} listed"
        if generator
        else "lists of content words, a rule-based stand-in for facts"
    )
    summary = (
        f"{settings.pretrained.label} with a {settings.attribution.readout} readout, on {len(authors)} authors' "
        f"passages of {settings.passages.words} words ({described(settings.corpus)}). Its content subspace was learnt "
        f"from {source}."
    )
    headline = {
        "editors.accuracy": f"accuracy on unseen {unit}s",
        "undeflated.accuracy": "without deflation",
        "svm.accuracy": "the character n-gram SVM",
        "editors.same_work": "on the training works' other passages",
    }
    with house_style():
        sections = [
            *_questioned(answers, settings.restricted),
            _accuracy(results, len(authors), unit),
            _errors(answers.filter(arm="editors", part="test"), [shown[name] for name in authors], shown, held_out),
            *([] if imitations is None else _imitation(imitations, results, settings.restricted)),
            _corpus(passages, shown),
        ]
        write_report(folder, settings.report.title, summary, sections, results, provenance, headline)


def _questioned(answers: pl.DataFrame, restricted: bool) -> Iterator[Section]:
    asked = answers.filter(part="questioned")
    if asked.is_empty() or restricted:
        return
    rows = asked.filter(arm="editors").join(
        asked.filter(arm="svm").select("source", svm="likeliest"), "source", maintain_order="left"
    )
    table = [
        {
            "Text": row["name"],
            "Passages": f"{row['passages']:,}",
            "Answer": row["likeliest"] if row["is_known"] else "none of these",
            "Likeliest author": row["likeliest"],
            "Probability": f"{row['confidence']:.2f}",
            "The SVM's answer": row["svm"],
        }
        for row in rows.head(_MOST_ROWS).to_dicts()
    ]
    text = "The texts without an author. A probability supposes that one of the known authors wrote all of the text."
    yield Section(
        "questioned",
        "Questioned texts",
        text + f" These are the first {_MOST_ROWS}." * (len(rows) > _MOST_ROWS),
        table=table,
    )


def _accuracy(results: Results, authors: int, unit: str) -> Section:
    titles = {"accuracy": f"Unseen {unit}s", "same_work": "Other passages of the training works"}
    data = estimate_table(
        ({"name": label, "set": title}, results.metrics[f"{arm}.{metric}"])
        for metric, title in titles.items()
        for arm, label in ARMS.items()
        if f"{arm}.{metric}" in results.metrics
    )
    text = (
        "The dotted line is chance. What a method scores higher on works that it has seen, it owes to their names and "
        "subjects. The adapters share their warm-up, their steps and the order of their examples."
    )
    figure = dot_panels(data, title="set", axis=pl.lit("accuracy"), line=pl.lit(1 / authors), contrast=True)
    return Section("accuracy", "Attribution", text, figure, data)


def _errors(tested: pl.DataFrame, names: list[str], shown: dict[str, str], held_out: str) -> Section:
    pairs = tested.select(pl.col("author", "likeliest").replace(shown)).group_by(pl.all()).len("count").sort(pl.all())
    grid = np.zeros((len(names), len(names)))
    for author, likeliest, count in pairs.rows():
        grid[names.index(author), names.index(likeliest)] = count
    shares = grid / grid.sum(1, keepdims=True).clip(1)
    figure, (confusion, reliability) = panels(2, 2, 3.6)
    confusion.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    confusion.set(title="Test passages", xlabel="attributed to", ylabel="written by")
    if len(names) <= _MOST_NAMED:
        confusion.set_xticks(range(len(names)), [name[:20] for name in names], rotation=45, ha="right")
        confusion.set_yticks(range(len(names)), [name[:20] for name in names])
        for row, column in np.argwhere(grid):
            colour = "white" if shares[row, column] > 0.5 else "black"
            confusion.text(column, row, f"{grid[row, column]:.0f}", ha="center", va="center", color=colour, size=7)
    bins = tested.with_columns(bin=confidence_bins(tested["confidence"].to_numpy())).group_by("bin")
    curve = bins.agg(pl.mean("confidence"), accuracy=pl.mean("right"), count=pl.len()).sort("bin")
    reliability.plot([0, 1], [0, 1], ":", color=GREY)
    reliability.plot(curve["confidence"], curve["accuracy"], linewidth=1)
    reliability.scatter(curve["confidence"], curve["accuracy"], 8 + 300 * curve["count"] / len(tested))
    reliability.set(title="Calibration", xlabel="the likeliest author's probability", ylabel="share right", aspect=1)
    text = (
        f"EDITORS' answers. Its probabilities were fitted on the {held_out}. A dot's area shows its number of passages."
    )
    return Section("errors", "Errors and calibration", text, figure, pl.concat([pairs, curve], how="diagonal"))


def _imitation(imitations: pl.DataFrame, results: Results, restricted: bool) -> Iterator[Section]:
    data = estimate_table(
        ({"name": "Real passages" if arm == REAL else WRITERS[arm], "score": title}, results.metrics[name])
        for score, title in SCORES.items()
        for arm in imitations["arm"].unique(maintain_order=True)
        if (name := f"imitation.{arm}.{score}") in results.metrics
    )
    text = (
        "Each imitator wrote from the briefs of other authors' test passages. The real passages are the imitated "
        "authors' own, and follow no brief. Content is counted in words, and no model judged meaning or fluency."
    )
    figure = dot_panels(
        data, title="score", axis=pl.lit(""), line=pl.col("value").last().over("score"), columns=3, contrast=True
    )
    yield Section("imitation", "Imitation", text, figure, data)
    if not restricted:
        rows = imitations.filter(arm="editors").head(_EXAMPLES).select(As="author", Brief="brief", Written="text")
        yield Section("examples", "What it wrote", "The first samples, none of them picked.", table=rows.to_dicts())


def _corpus(passages: pl.DataFrame, shown: dict[str, str]) -> Section:
    counts = passages.group_by("author", "part").agg(passages=pl.len(), works=pl.col("work").n_unique())
    cells = {(author, part): f"{count:,} from {works:,}" for author, part, count, works in counts.rows()}
    parts = {part: title for part, title in _PARTS.items() if part in passages["part"]}
    table = [
        {"Author": label} | {title: cells.get((name, part), "") for part, title in parts.items()}
        for name, label in shown.items()
    ]
    return Section("corpus", "The corpus", "Passages, and the works that they are from.", table=table)
