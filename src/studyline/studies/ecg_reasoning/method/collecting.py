"""The samples that a pipeline asks: given, or built."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from studyline.errors import InputError, listing
from studyline.progress import counter
from studyline.sources.ecg.settings import EcgFolder
from studyline.studies.ecg_delineation import Delineator
from studyline.studies.ecg_reasoning.data.samples import SAMPLES, Sample, read_samples, write_samples
from studyline.studies.ecg_reasoning.data.signals import list_signals, locate
from studyline.studies.ecg_reasoning.data.trees import title
from studyline.studies.ecg_reasoning.method.building import balanced, build_sample
from studyline.studies.ecg_reasoning.method.explaining import chain_of
from studyline.studies.ecg_reasoning.method.reading import Reading
from studyline.studies.ecg_reasoning.settings import Selection

UNASKED, DIAGNOSES_FILE = "unasked.jsonl", "diagnoses.parquet"
_USUAL_PER_LABEL, _TRIMMED_AT = 100, 20_000


def store_given(
    folder: Path, file: Path, sources: Mapping[str, EcgFolder], selection: Selection, seed: int, restricted: bool
) -> list[str]:
    """Returns warnings. Samples that are not asked are kept, since the floor learns from them too."""
    given = [each for each in read_samples(file) if each.metadata.target_dx in selection.diagnoses]
    signals = locate(given, sources, restricted)
    if not (found := [each for each in given if each.ecg in signals.places]):
        named = listing(sorted({each.ecg[0] for each in given})) or "none of the selected diagnoses"
        raise InputError(
            f"{file.name}: no sample's ECG is under `ecgs`. Name each folder there as the samples do: {named}."
        )
    asked = balanced(found, selection.per_label, seed) if selection.per_label else found
    write_samples(asked, folder / SAMPLES)
    chosen = set(map(id, asked))
    write_samples((each for each in given if id(each) not in chosen), folder / UNASKED)
    signals.only(each.ecg for each in asked).save(folder)
    lacking = len(given) - len(found)
    return [f"{lacking:,} of {len(given):,} samples are not asked, since their ECGs are not under `ecgs`."] * bool(
        lacking
    )


def store_built(
    folder: Path,
    sources: Mapping[str, EcgFolder],
    weights: Path | None,
    selection: Selection,
    seed: int,
    restricted: bool,
) -> list[str]:
    """Returns warnings. Every ECG's diagnoses are stored too, whether or not they became samples."""
    signals, delineator = list_signals(sources, restricted), Delineator.load(weights)
    samples: list[Sample] = []
    rows, faults, per_label = [], [], selection.per_label or _USUAL_PER_LABEL
    for key in counter("building", "record", signals.places):
        if (reading := Reading(signals.read(key), delineator)).faults:
            faults.append(f"{reading.ecg.name}: {reading.faults[0]}")
            continue
        for chain in (chain_of(reading, diagnosis) for diagnosis in dict.fromkeys(selection.diagnoses)):
            rows.append((*key, signals.patient(key), chain.diagnosis, chain.present))
            samples += filter(None, [build_sample(reading, chain, key, seed)])
        if len(samples) > _TRIMMED_AT + 2 * per_label * len(selection.diagnoses) * len(sources):
            samples = balanced(samples, per_label, seed)
    if not samples:
        raise InputError(
            f"No sample could be built from {len(signals.places):,} ECGs. {listing(faults, 1)}".rstrip(". ") + "."
        )
    samples = sorted(balanced(samples, per_label, seed), key=lambda each: each.metadata.target_dx)
    write_samples(_numbered(samples), folder / SAMPLES)
    signals.only(each.ecg for each in samples).save(folder)
    pl.DataFrame(rows, ["source", "ecg_id", "patient", "diagnosis", "present"], orient="row").write_parquet(
        folder / DIAGNOSES_FILE
    )
    warnings = [f"{len(faults):,} of {len(signals.places):,} ECGs give no samples. {listing(faults, 1)}."] * bool(
        faults
    )
    positive = {each.metadata.target_dx for each in samples if each.metadata.dx_label}
    if lacking := [title(each) for each in selection.diagnoses if each not in positive]:
        warnings.append(f"No ECG gives a positive sample of {listing(lacking)}.")
    return warnings


def _numbered(samples: list[Sample]) -> Iterator[Sample]:
    for number, each in enumerate(samples):
        yield each.model_copy(update={"metadata": each.metadata.model_copy(update={"id": number})})
