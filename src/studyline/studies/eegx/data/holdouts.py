"""Which recordings each fold's pretraining may see: none of a person whom that fold tests."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Self

import polars as pl
from pydantic import BaseModel
from scipy.cluster.hierarchy import DisjointSet

from studyline.sources.eeg.repeats import repeated
from studyline.studies.eegx.data.store import Stored, read_corpus
from studyline.studies.eegx.data.tasks import Folders

_FILE = "holdouts.json"
_ONE_IN = 4


class Holdouts(BaseModel):
    """Recordings go by their keys."""

    pool: list[str]
    """All that the final encoder is pretrained on."""
    withheld: list[list[str]]
    """The part of the pool that each of the evaluation's encoders never sees."""
    encoders: list[int]
    """The encoder of each fold. Folds that withhold the same share one."""
    unseen: list[str]
    """The recordings outside the pool."""

    def allowed(self, encoder: int | None) -> list[str]:
        withheld = set() if encoder is None else set(self.withheld[encoder])
        return [key for key in self.pool if key not in withheld]

    def encoder_of(self, fold: int) -> int:
        """A data set outside the pool may have more folds, and any encoder suits it."""
        return self.encoders[fold % len(self.encoders)]

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(self.model_dump_json(indent=1), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / _FILE).read_bytes())


def read_corpora(*folders: Folders) -> dict[str, Stored]:
    return {
        each.key: each for part in folders for (name,), folder in part.items() for each in read_corpus(folder, name)
    }


def plan(
    recordings: Mapping[str, Stored], tasks: Sequence[tuple[str, pl.DataFrame]], unseen: Collection[str]
) -> Holdouts:
    """`tasks` are data sets' names, each with a table of the `recording` and `fold` of windows."""
    people = _people(recordings)
    outside = {people[key] for key, each in recordings.items() if each.corpus in unseen}
    pool = [key for key in recordings if people[key] not in outside]
    tested: dict[int, set[str]] = {}
    for dataset, table in tasks:
        for recording, fold in table.select("recording", "fold").unique().iter_rows():
            if (person := people[f"{dataset}/{recording}"]) not in outside:
                tested.setdefault(fold, set()).add(person)
    if not tested:  # reconstruction is still judged on strangers
        tested[0] = set(list(dict.fromkeys(people[key] for key in pool))[1::_ONE_IN])
    by_fold = [tuple(key for key in pool if people[key] in tested.get(fold, ())) for fold in range(max(tested) + 1)]
    distinct = list(dict.fromkeys(by_fold))
    return Holdouts(
        pool=pool,
        withheld=[list(each) for each in distinct],
        encoders=[distinct.index(each) for each in by_fold],
        unseen=[key for key in recordings if people[key] in outside],
    )


def _people(recordings: Mapping[str, Stored]) -> dict[str, str]:
    """One key for all of a person's recordings: those of one subject in a corpus, and any that repeat their signal."""
    people, first = DisjointSet(recordings), dict[tuple[str, str], str]()
    for key, each in recordings.items():
        people.merge(first.setdefault((each.corpus, each.description.person), key), key)
    for original, *copies in repeated({key: each.sketch for key, each in recordings.items()}):
        for copy in copies:
            people.merge(original, copy)
    return {key: people[key] for key in recordings}
