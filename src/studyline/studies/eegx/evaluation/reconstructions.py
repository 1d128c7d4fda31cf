"""How well each pretrained network recovers the cleaned signal of strangers, with a blink added to every window."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl
import torch
from safetensors.numpy import save_file
from torch import Tensor

from studyline.learning.fit import repeatable
from studyline.settings import Compute
from studyline.studies.eegx.data.holdouts import Holdouts
from studyline.studies.eegx.data.sampling import Batch, Pool, evaluation_blinks
from studyline.studies.eegx.data.store import Stored
from studyline.studies.eegx.method import weights
from studyline.studies.eegx.method.model import Autoencoder
from studyline.studies.eegx.settings import PretrainingSettings

ERRORS, EXAMPLE, FULL, UNTOUCHED = "errors.parquet", "example.safetensors", "eegx", "input"
_WINDOWS_PER_PERSON, _MOST_PEOPLE = 16, 200


def store_reconstructions(
    folder: Path,
    recordings: Mapping[str, Stored],
    holdouts: Holdouts,
    encoders: Mapping[str, Path],
    settings: PretrainingSettings,
    seed: int,
    compute: Compute,
) -> None:
    """An error is the squared one, as a share of the cleaned signal's power. So predicting silence gets 1."""
    blinks = evaluation_blinks([recordings[key] for key in holdouts.pool])
    rows: list[tuple[str, bool, str, float]] = []
    for index, withheld in enumerate(holdouts.withheld):
        if not weights.read_course(encoders[FULL] / str(index)).steps:
            continue
        networks = {
            name: weights.load_autoencoder(each / str(index) / weights.ENCODER) for name, each in encoders.items()
        }
        samples = networks[FULL].encoder.architecture.whole_patches(settings.window_s)
        for number, (person, own) in enumerate(_people([recordings[key] for key in withheld or holdouts.unseen])):
            if not (pool := Pool(own, samples, settings.most_channels)).windows:
                continue
            batch = pool.draw(_WINDOWS_PER_PERSON, np.random.default_rng([seed, index, number]), blinks, 1)
            with repeatable(seed + number, compute):
                traces = _traces(networks, batch, settings.mask)
            if not rows:
                _save_example(folder, traces, batch, own)
            clean, real = traces["clean"], not own[0].simulated
            for name in (UNTOUCHED, *networks):
                shares = (traces[name] - clean).square().mean((1, 2)) / clean.square().mean((1, 2))
                rows.append((person, real, name, float(shares.mean())))
    schema = {"person": pl.String, "real": pl.Boolean, "method": pl.String, "error": pl.Float64}
    errors = pl.DataFrame(rows, schema, orient="row").with_columns(blinks=len(blinks))
    errors.write_parquet(folder / ERRORS, use_pyarrow=True)


def _people(recordings: Sequence[Stored]) -> list[tuple[str, list[Stored]]]:
    people: dict[str, list[Stored]] = {}
    for each in recordings:
        people.setdefault(f"{each.corpus}/{each.description.person}", []).append(each)
    return list(people.items())[:: -(-len(people) // _MOST_PEOPLE) or 1]


@torch.no_grad()
def _traces(networks: Mapping[str, Autoencoder], batch: Batch, mask: float) -> dict[str, Tensor]:
    """In microvolts. All the networks get the same mask."""
    eeg, clean = map(networks[FULL].encoder.referenced, (batch.raw, batch.clean))
    order, visible = networks[FULL].mask(eeg, mask)
    traces = {UNTOUCHED: eeg, "clean": clean, "masked": (order.argsort() >= visible).reshape(*eeg.shape[:2], -1)}
    return traces | {name: torch.mul(*network(eeg, batch.sites, order, visible)) for name, network in networks.items()}


def _save_example(folder: Path, traces: dict[str, Tensor], batch: Batch, recordings: list[Stored]) -> None:
    """The first window, whatever it is like."""
    named = {
        tuple(site): label
        for each in recordings
        for site, label in zip(each.sites.tolist(), each.description.labels, strict=True)
    }
    labels = "\n".join(named[tuple(site)] for site in batch.sites[0].tolist())
    arrays = {name: each[0].contiguous().numpy() for name, each in traces.items()} | {"sites": batch.sites[0].numpy()}
    save_file(arrays | {"labels": np.frombuffer(labels.encode(), np.uint8)}, folder / EXAMPLE)
