"""Write simulated recordings and their labels into a workspace's data/raw/. Run it there."""

from pathlib import Path

import mne
import numpy as np
import polars as pl
from scipy.signal import lfilter

CHANNELS = ["F3", "F4", "C3", "C4", "P3", "P4", "O1", "O2"]
PEOPLE, SECONDS, RATE = 60, 40, 128


def recording(is_case: bool, random: np.random.Generator) -> mne.io.RawArray:
    """Noise and alpha, in volts. A case also has a few bursts of slow waves."""
    time = np.arange(SECONDS * RATE) / RATE
    signal = lfilter([4], [1, -0.9], random.normal(size=(len(CHANNELS), len(time))))
    signal += np.outer(np.linspace(3, 12, len(CHANNELS)), np.sin(2 * np.pi * random.uniform(9, 11) * time))
    for onset in random.uniform(0, SECONDS - 2, 3 * is_case):
        burst = np.sin(2 * np.pi * 3 * time) * ((onset < time) & (time < onset + 2))
        signal += np.outer(np.linspace(50, 10, len(CHANNELS)), burst)
    return mne.io.RawArray(signal * 1e-6, mne.create_info(CHANNELS, RATE, "eeg"), verbose=False)


if __name__ == "__main__":
    (folder := Path("data/raw/recordings")).mkdir(parents=True)
    rows = [(f"p{number:02}.edf", f"p{number:02}", "case" if number % 2 else "control") for number in range(PEOPLE)]
    for number, (file, _, label) in enumerate(rows):
        recording(label == "case", np.random.default_rng(number)).export(folder / file, verbose=False)
    pl.DataFrame(rows, ["recording", "person", "label"], orient="row").write_csv(folder.with_name("labels.csv"))
