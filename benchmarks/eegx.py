"""Measure EEG-X, into benchmarks/results/eegx.json. It needs STUDYLINE_OPEN_DATA.

python benchmarks/eegx.py [PART ...]
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import torch
from measuring import HERE, Figures, command, cost, need_open_data, pipeline, record
from scipy.signal import lfilter
from torch.nn import functional

from studyline.sources.eeg.montages import STANDARD, positions
from studyline.sources.eeg.simulation import write_edf
from studyline.studies.eegx.data.sampling import Batch
from studyline.studies.eegx.data.scalp import sites_of
from studyline.studies.eegx.data.simulation import CAP
from studyline.studies.eegx.method.dictionary import Dictionary
from studyline.studies.eegx.method.model import Architecture, Autoencoder, Encoder
from studyline.studies.eegx.method.pretraining import Reconstruction
from studyline.studies.eegx.settings import DictionarySettings, EncoderSettings, PretrainingSettings
from studyline.studies.neurodoc import Windows

MNE_FILTERING = "import mne; mne.io.read_raw_edf('hour.edf', preload=True).resample(128).filter(1, 45)"


def full(workspace: Path) -> Figures:
    """Also fold 0 alone, whose subjects had no part in choosing the defaults; and embedding an hour at 256 Hz."""
    figures = pipeline(workspace, name := str(HERE / "eegx_full.yaml"))
    subjects = pl.read_parquet(workspace / "data/eegx_full/evaluation/subjects.parquet").filter(fold=0)
    means = subjects.group_by(pl.format("{}.{}", "task", "method"), maintain_order=True).agg(pl.col("value").mean())
    eeg = lfilter([5], [1, -0.9], np.random.default_rng(0).standard_normal((len(CAP), 3600 * 256)))
    write_edf(workspace / "hour.edf", eeg, CAP, 256)
    hour = {
        "studyline": command(workspace, "eegx", "embed", name, "hour.edf", "--output", "hour.parquet"),
        "mne_filtering": cost(workspace, sys.executable, "-c", MNE_FILTERING),
    }
    least = _least_variances(Windows.load(workspace / "data/eegx_full/eegmat_windows", "workload"))
    return figures | {"fold_0": dict(means.iter_rows()), "an_hour": hour, "least_variance": least}


def _least_variances(windows: Windows) -> Figures:
    """Of any mixture of channels but their average, as a share of a channel's. Removing components lowers it."""
    eeg = windows.signal().astype(float)
    variances = np.linalg.eigvalsh([np.cov(each - each.mean(0)) for each in eeg])
    shares = variances[:, 1] / variances.mean(1)
    return {name: np.exp(np.log(shares[windows.y == y]).mean()) for y, name in enumerate(["rest", "arithmetic"])}


def step(workspace: Path) -> Figures:
    """Milliseconds, forward and backward on one thread, for 32 windows of 19 channels at the small preset."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    eeg, sites = torch.randn(32, len(CAP), 512), torch.tensor(sites_of([positions(STANDARD)[name] for name in CAP]))
    network = Autoencoder(Encoder(Architecture(encoder=EncoderSettings(), sampling_rate=128)), 1)
    dictionary, batch = Dictionary(DictionarySettings(), 0), Batch(eeg, eeg, sites.expand(32, -1, -1))
    traces = torch.randn_like(eeg).flatten(0, 1).requires_grad_()

    def plainly() -> None:
        for group, (length, dilation) in enumerate(dictionary.shapes):
            kernels = dictionary.kernels[group, :, None, :length]
            own, wanted = (
                functional.conv1d(each[:, None], kernels, padding="same", dilation=dilation).softmax(1).sum(2)
                for each in (traces, eeg.flatten(0, 1))
            )
            functional.mse_loss(own, wanted).backward()

    def whole(ablation: str) -> float:
        module = Reconstruction(network, dictionary, PretrainingSettings(), 1, ablation)
        return _milliseconds(lambda: module.training_step(batch).backward(), 40)

    figures = {
        "dict_by_convolutions": _milliseconds(plainly, 1),
        "dict_fused": _milliseconds(lambda: dictionary.loss(traces, eeg.flatten(0, 1)).backward(), 1),
        "step_without_dict": whole("waveform_loss"),
        "step": whole(""),
    }
    return figures | {"dict_share": 1 - figures["step_without_dict"] / figures["step"]}


def _milliseconds(work: Callable[[], object], times: int) -> float:
    spent = []
    for _ in range(times):
        started = time.perf_counter()
        work()
        spent.append(time.perf_counter() - started)
    return 1000 * float(np.median(spent))


if __name__ == "__main__":
    need_open_data()
    record("eegx", {"demo": lambda workspace: pipeline(workspace, "eegx"), "full": full, "step": step})
