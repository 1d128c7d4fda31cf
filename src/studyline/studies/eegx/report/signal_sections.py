"""The report's sections on what pretraining saw: the corpora, scalp maps and traces."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import polars as pl
import torch
from safetensors.numpy import load_file

from studyline.errors import listing
from studyline.evidence.report import Section
from studyline.studies.eegx.data.components import KEPT
from studyline.studies.eegx.data.scalp import CENTRE
from studyline.studies.eegx.data.store import Stored
from studyline.studies.eegx.evaluation.reconstructions import EXAMPLE, FULL, UNTOUCHED
from studyline.studies.eegx.method.model import sinusoids
from studyline.studies.eegx.report import figures
from studyline.studies.eegx.report.figures import ScalpMap
from studyline.studies.eegx.settings import EncoderSettings

Corpora = Mapping[str, list[Stored]]
_ROUTES = {"ica": "ICA and ICLabel", "subspace": "subspace reconstruction", "none": "not cleaned"}
_MOST_MAPS, _MOST_TRACES = 10, 8


def corpus_table(corpora: Corpora, pool: set[str]) -> Section:
    table = []
    for name, recordings in corpora.items():
        described = [each.description for each in recordings]
        minutes = (
            sum(last - first for each in described for first, last in each.stretches) / recordings[0].sampling_rate / 60
        )
        components = sum((Counter(each.components) for each in described), Counter[str]())
        removed = [f"{count:,} {label}" for label, count in components.most_common() if label not in KEPT]
        table.append(
            {
                "Corpus": name + " (simulated)" * recordings[0].simulated,
                "Pretrained on": f"{sum(each.key in pool for each in recordings):,} of {len(recordings):,} recordings",
                "Usable minutes": f"{minutes:,.1f}",
                "Channels": listing(sorted({len(each.labels) for each in described})),
                "Hz": listing([f"{rate:.0f}" for rate in sorted({round(each.original_rate) for each in described})]),
                "Cleaned by": "; ".join(
                    f"{_ROUTES[route]}: {count:,}" for route, count in Counter(each.route for each in described).items()
                ),
                "Components removed": f"{', '.join(removed) or 'none'}, of {components.total():,}"
                if components
                else "",
            }
        )
    text = (
        "Each recording was cleaned alone. ICA keeps the components that ICLabel calls brain or other. With few "
        "channels or little signal, loud directions are rebuilt from the rest instead."
    )
    return Section("corpora", "Corpora and cleaning", text, table=table)


def scalp_maps(corpora: Corpora, encoder: EncoderSettings) -> Section:
    maps = [_removed(name, recordings) for name, recordings in list(corpora.items())[:_MOST_MAPS]]
    line = np.linspace(CENTRE - 5, CENTRE + 5, 15, dtype=np.float32)
    grid = np.stack(np.meshgrid(line, line), axis=-1).reshape(-1, 2)
    grid = grid[np.linalg.norm(grid - CENTRE, axis=1) <= 5]
    codes = sinusoids(torch.tensor(np.vstack([[CENTRE - 2, CENTRE], grid])), encoder.width, encoder.location_base)
    maps.append(
        ScalpMap("Likeness to the code of C3", "cosine", grid, torch.cosine_similarity(codes[:1], codes[1:]).numpy())
    )
    data = pl.concat(
        pl.DataFrame(
            {"map": each.title, "u": each.sites[:, 0], "v": each.sites[:, 1], "value": each.values.astype(float)}
        )
        for each in maps
    )
    text = (
        "Each corpus's electrodes, coloured by the mean amplitude that cleaning took from them. Blinks show at the "
        "forehead. The last map is how the encoder knows a place: nearby electrodes get similar codes, on any headset."
    )
    return Section("scalp_maps", "Scalp maps", text, figures.scalp_maps(maps), data)


def _removed(name: str, recordings: list[Stored]) -> ScalpMap:
    channels = pl.concat(
        pl.DataFrame({"label": own.labels, "u": each.sites[:, 0], "v": each.sites[:, 1], "uv": own.removed_uv})
        for each in recordings
        for own in [each.description]
    )
    means = channels.group_by("label", maintain_order=True).mean()
    return ScalpMap(f"Removed from {name}", "µV", means.select("u", "v").to_numpy(), means["uv"].to_numpy())


def traces(reconstructions: Path, rate: float, restricted: bool) -> Iterator[Section]:
    title = "Raw, cleaned and reconstructed"
    if restricted:
        yield Section("traces", title, "The pipeline is restricted, so no one's signal is shown.")
    if restricted or not (reconstructions / EXAMPLE).exists():
        return
    example = load_file(reconstructions / EXAMPLE)
    labels, samples = example["labels"].tobytes().decode().split("\n"), example[FULL].shape[1]
    front_first = np.argsort(-example["sites"][:, 1], kind="stable")
    lines = {UNTOUCHED: "Raw, with any added blink", "clean": "Cleaned", FULL: "Reconstructed"}
    data = pl.concat(
        pl.DataFrame(
            {"channel": labels[row], "time_s": np.arange(samples) / rate}
            | {"masked": example["masked"][row].repeat(samples // example["masked"].shape[1])}
            | {name: example[name][row] for name in lines}
        )
        for row in front_first[np.unique(np.linspace(0, len(labels) - 1, _MOST_TRACES).round().astype(int))]
    )
    text = (
        "The first window drawn from a person whom this network never saw. It was given the raw signal without the "
        "shaded patches, and asked for all of the cleaned one."
    )
    yield Section("traces", title, text, figures.traces(data, lines), data)
