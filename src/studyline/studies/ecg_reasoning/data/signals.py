"""Where each sample's ECG lies."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from studyline.evidence.splits import shuffled
from studyline.sources.ecg import ptbxl
from studyline.sources.ecg.datasets import survey
from studyline.sources.ecg.records import header_of, open_record, opening
from studyline.sources.ecg.settings import EcgFolder
from studyline.sources.ecg.signal import Ecg
from studyline.studies.ecg_reasoning.data.samples import Sample
from studyline.studies.ecg_reasoning.settings import MIMIC, PTBXL

Key = tuple[str, str]
"""A `data_source` and an `ecg_id`."""
_FILE, _COLUMNS = "ecgs.parquet", ("source", "ecg_id", "path", "patient")


@dataclass(frozen=True)
class Signals:
    places: dict[Key, tuple[str, str]]
    """Each one's path within its folder, and its patient."""
    sources: Mapping[str, EcgFolder]
    restricted: bool = False

    def read(self, key: Key) -> Ecg:
        """Its first ten seconds."""
        source, name = self.sources[key[0]], f"{key[0]}: {'a record' if self.restricted else key[1]}"
        return opening(open_record(source.path / self.places[key][0], source, name))

    def patient(self, key: Key) -> str:
        return f"{key[0]} {self.places[key][1]}"

    def only(self, keys: Iterable[Key]) -> "Signals":
        return Signals({key: self.places[key] for key in keys}, self.sources, self.restricted)

    def swapped(self, seed: int) -> dict[Key, Key]:
        """For each ECG, one of the next patient in a random ring. Empty if there is one patient."""
        firsts = {self.patient(key): key for key in sorted(self.places, reverse=True)}
        ring = shuffled(sorted(firsts), seed)
        following = dict(zip(ring, ring[1:] + ring[:1], strict=True))
        return {key: firsts[following[self.patient(key)]] for key in self.places} if len(ring) > 1 else {}

    def save(self, folder: Path) -> None:
        rows = [(*key, *place) for key, place in self.places.items()]
        pl.DataFrame(rows, dict.fromkeys(_COLUMNS, pl.String), orient="row").write_parquet(folder / _FILE)

    @classmethod
    def load(cls, folder: Path, sources: Mapping[str, EcgFolder] | None = None, restricted: bool = False) -> Self:
        rows = pl.read_parquet(folder / _FILE, glob=False).rows()
        return cls({(source, name): (path, patient) for source, name, path, patient in rows}, sources or {}, restricted)


def list_signals(sources: Mapping[str, EcgFolder], restricted: bool) -> Signals:
    """Every record in the folders."""
    places = {}
    for name, source in sources.items():
        (contents := survey(source, restricted)).refuse_unmarked_mimic(name, restricted)
        listed = contents.listed
        for record, path in listed.paths.items():
            places[name, record] = path.relative_to(source.path).as_posix(), listed.patients.get(record, record)
    return Signals(places, sources, restricted)


def locate(samples: Iterable[Sample], sources: Mapping[str, EcgFolder], restricted: bool) -> Signals:
    """Those of the samples' ECGs that are there. The released sets' paths follow from their numbers."""
    places, missed = {}, set()
    for sample in (each for each in samples if each.ecg[0] in sources):
        (source, name), subject = sample.ecg, sample.metadata.subject_id or ""
        root, path = sources[source].path, None
        if source == MIMIC and re.fullmatch(r"\d+ \d+", f"{subject} {name}"):
            path = root / f"files/p{subject[:4]}/p{subject}/s{name}/{name}"
        elif source == PTBXL and name.isdecimal() and not (root / ptbxl.TABLE).exists():  # it names the patients
            path = ptbxl.record_path(root, int(name))
        if path and header_of(path).is_file():
            places[sample.ecg] = path.relative_to(root).as_posix(), subject or name
        else:
            missed.add(sample.ecg)
    searched = {source: sources[source] for source in {source for source, _ in missed}}
    listed = list_signals(searched, restricted).places
    return Signals(places | {key: listed[key] for key in sorted(missed & listed.keys())}, sources, restricted)
