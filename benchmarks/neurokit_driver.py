"""Runs in neurokit2's own environment: each lead alone, with its defaults. Prints the waves and CPU seconds as JSON."""

import json
import sys
import time
import warnings
from typing import Any

import neurokit2 as nk  # type: ignore[import-not-found]
import numpy as np

COLUMNS = {"P": "P", "QRS": "R", "T": "T"}


def delineate(signal: Any, rate: float, method: str) -> Any:
    try:
        cleaned = nk.ecg_clean(signal, rate)
        peaks = nk.ecg_peaks(cleaned, rate)[1]
        return peaks | nk.ecg_delineate(cleaned, peaks, sampling_rate=rate, method=method)[1]
    except Exception:  # noqa: BLE001 - a lead on which it fails has no waves
        return None


def rows(lead: int, found: Any) -> list[Any]:
    """Its lists may differ in length, so each boundary is a row of its own. It stands for its peak too."""
    return [
        (lead, wave, int(at) if end == "Onsets" else None, int(at), int(at) if end == "Offsets" else None)
        for wave, letter in COLUMNS.items()
        for end in ("Onsets", "Offsets")
        for at in (found[f"ECG_{letter}_{end}"] if found else ())
        if at is not None and np.isfinite(at)
    ]


def run(signals: list[Any], rate: float, method: str) -> dict[str, Any]:
    delineate(signals[0][0], rate, method)
    started = time.process_time()
    found = [[delineate(lead, rate, method) for lead in signal] for signal in signals]
    seconds = time.process_time() - started
    return {"seconds": seconds, "waves": [[row for each in enumerate(own) for row in rows(*each)] for own in found]}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    given, hertz = list(np.load(sys.argv[1]).values()), round(float(sys.argv[2]))
    print(
        json.dumps(
            {"version": nk.__version__, "methods": {name: run(given, hertz, name) for name in ("prominence", "dwt")}}
        )
    )
