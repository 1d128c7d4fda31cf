"""Every data set's frames in one table, with their cameras and the craft's keypoints."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from studyline.sources.pose.camera import Camera
from studyline.sources.pose.images import Photo
from studyline.sources.pose.poses import Array
from studyline.sources.pose.settings import PoseFolder
from studyline.sources.table import fold_labels
from studyline.studies.eclipse.settings import SIMULATED

_TABLE, _DESCRIPTION = "frames.parquet", "datasets.json"
KEY = ("dataset", "image")


class Described(BaseModel):
    layout: str
    simulated: bool
    cameras: dict[str, Camera]


class _Description(BaseModel):
    datasets: dict[str, Described]
    keypoints: list[list[float]] | None


@dataclass(frozen=True)
class Frames:
    table: pl.DataFrame
    """`labels.SCHEMA`, with `dataset`, `synthetic`, and the `width` and `height` of each image that was decoded."""
    datasets: dict[str, Described]
    keypoints: Array | None
    sources: Mapping[str, PoseFolder]
    """They are not stored, so that a workspace can move."""

    @property
    def simulated(self) -> list[str]:
        """The data sets that the renderer made."""
        return [name for name, described in self.datasets.items() if described.simulated]

    def title(self, dataset: str) -> str:
        return f"{dataset} ({SIMULATED})" if dataset in self.simulated and dataset != SIMULATED else dataset

    def camera(self, dataset: str, name: str) -> Camera | None:
        return self.datasets[dataset].cameras.get(name)

    def photos(self, rows: pl.DataFrame) -> list[Photo]:
        return [
            Photo(self.sources[dataset].path / image, self.datasets[dataset].cameras[camera])
            for dataset, image, camera in rows.select(*KEY, "camera").iter_rows()
        ]

    def save(self, folder: Path) -> None:
        self.table.write_parquet(folder / _TABLE)
        description = _Description(
            datasets=self.datasets, keypoints=None if self.keypoints is None else self.keypoints.tolist()
        )
        (folder / _DESCRIPTION).write_text(description.model_dump_json(indent=1), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, sources: Mapping[str, PoseFolder] | None = None) -> Self:
        description = _Description.model_validate_json((folder / _DESCRIPTION).read_bytes())
        keypoints = np.array(description.keypoints) if description.keypoints else None
        return cls(pl.read_parquet(folder / _TABLE, glob=False), description.datasets, keypoints, sources or {})


def all_sources(rendered: Mapping[tuple[str, ...], Path], datasets: Mapping[str, PoseFolder]) -> dict[str, PoseFolder]:
    return ({SIMULATED: PoseFolder.model_construct(path=rendered[()])} if rendered else {}) | dict(datasets)


def plain_names(names: Sequence[str]) -> list[str]:
    """Domains or lightings from the settings, as the frames spell them."""
    return pl.select(plain_name(pl.lit(pl.Series(fold_labels(names), dtype=pl.String)))).to_series().to_list()


def plain_name(name: pl.Expr) -> pl.Expr:
    """A domain or a lighting becomes part of a metric's name."""
    return name.str.replace_all(r"[^\p{L}\p{N}-]+", "_").str.head(60)
