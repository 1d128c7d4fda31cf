import numpy as np
import pytest

from studyline.sources.ecg.shapes import SHAPES
from studyline.sources.ecg.simulation import RHYTHMS, simulate_ecg
from studyline.studies.ecg_reasoning.data.samples import read_samples
from studyline.studies.ecg_reasoning.method.building import build_sample
from studyline.studies.ecg_reasoning.method.explaining import chain_of
from studyline.studies.ecg_reasoning.method.reading import Reading
from studyline.studies.ecg_reasoning.settings import DIAGNOSES


@pytest.fixture(scope="package")
def readings():
    """A simulated ECG of each condition, by its code."""
    conditions = (
        {"normal": {}} | {code: {"shape": code} for code in SHAPES} | {code: {"rhythm": code} for code in RHYTHMS}
    )
    return {code: Reading(simulate_ecg(np.random.default_rng(0), **keys)[0]) for code, keys in conditions.items()}


@pytest.fixture(scope="package")
def built(readings):
    samples = (
        build_sample(reading, chain_of(reading, diagnosis), ("simulated", code), 0)
        for code, reading in readings.items()
        for diagnosis in DIAGNOSES
    )
    return list(filter(None, samples))


@pytest.fixture(scope="package")
def released(open_data):
    return read_samples(open_data / "ecg/reasoning")
