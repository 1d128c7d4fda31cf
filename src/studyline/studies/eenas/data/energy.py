"""One table of measurements, whatever its layout, with its GPUs, its parts and its checks."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import polars as pl

from studyline.errors import InputError
from studyline.evidence.rules import Rule, Suite
from studyline.evidence.splits import PARTS, drawn_parts
from studyline.sources.table import ROW
from studyline.stored import load_json, save_json
from studyline.studies.eenas.data.gpus import Gpu, find_gpu, known_gpus
from studyline.studies.eenas.data.layouts import read_energy
from studyline.studies.eenas.data.simulation import write_energy
from studyline.studies.eenas.settings import EnergyFiles, Kind, SimulatedEnergy, Split

FEWEST_ROWS = 20
_ROWS, _ABOUT = "rows.parquet", "about.json"
_MOST_POWER, _SAME_POWER = 1.25, 1e-4


@dataclass(frozen=True)
class Measurements:
    kind: Kind
    gpus: list[Gpu]
    rows: pl.DataFrame
    """As in `layouts`, and each one's `architecture`, which is the unit of the split, and its `part`."""
    is_simulated: bool = False

    @classmethod
    def read(
        cls, source: EnergyFiles | SimulatedEnergy, split: Split, more: Collection[Gpu] = ()
    ) -> tuple[Self, list[str]]:
        """With warnings."""
        if isinstance(source, SimulatedEnergy):
            with TemporaryDirectory() as scratch:
                found, warnings = cls.read(EnergyFiles(path=write_energy(Path(scratch), source.simulated)), split)
            return cls(found.kind, found.gpus, found.rows, is_simulated=True), warnings
        read, known = read_energy(source), known_gpus(source.specs, more)
        gpus = {name: find_gpu(name, known, [gpu.name for gpu in more]) for name in read.rows["gpu"].unique().sort()}
        empty = read.rows.filter(pl.col("energy_mj").is_null()).group_by("file", maintain_order=True).len()
        warnings = read.warnings + [
            f"{file}: {count:,} rows have no energy, and were left out." for file, count in empty.rows()
        ]
        rows = read.rows.drop_nulls("energy_mj").with_columns(
            pl.col("gpu").replace({name: gpu.name for name, gpu in gpus.items()}),
            # timm names a model's weights after a dot, and they do not change its energy.
            architecture=pl.col("name").str.replace(r"^([^:.]*)\.[^:]*$", "${1}"),
        )
        if rows.is_empty():
            raise InputError(
                f"{source.path.name}: no row has a measured energy. Record it with `studyline eenas measure`."
            )
        if "watts" not in rows:
            rows = rows.with_columns(watts=pl.lit(None, pl.Float64))
        rows = rows.with_columns(part=pl.Series(drawn_parts(rows["architecture"], split.validation, split.test)))
        return cls(
            read.kind, sorted({gpu for gpu in gpus.values() if gpu.name in rows["gpu"]}, key=str), rows
        ), warnings

    @classmethod
    def load(cls, folder: Path) -> Self:
        kind, gpus, is_simulated = load_json(folder / _ABOUT, tuple[Kind, list[Gpu], bool])
        return cls(kind, gpus, pl.read_parquet(folder / _ROWS, glob=False), is_simulated)

    def save(self, folder: Path) -> None:
        save_json(folder / _ABOUT, (self.kind, self.gpus, self.is_simulated), tuple[Kind, list[Gpu], bool])
        self.rows.write_parquet(folder / _ROWS, use_pyarrow=True)

    def row_suites(self) -> list[Suite]:
        rated = pl.col("gpu").replace_strict({gpu.name: gpu.watts for gpu in self.gpus}, return_dtype=pl.Float64)
        watts = pl.col("watts")
        spread = pl.when(watts.count() >= FEWEST_ROWS).then(watts.std() / watts.mean()).over("gpu")
        rules = [
            Rule("energy_mj", "an energy above 0", "Correct or empty the cell.", low=0, above=True),
            Rule(
                "power",
                "a power within the GPU's rating",
                "Check its name, and the unit: mJ an image.",
                high=_MOST_POWER,
            ),
            Rule(
                "spread", "a power that varies", "Time multiplied by a rating is no measured energy.", low=_SAME_POWER
            ),
        ]
        rows = self.rows.select("file", ROW, "energy_mj", power=watts / rated, spread=spread)
        return [Suite(part["file"][0], part, rules) for part in rows.partition_by("file")]

    def suites(self) -> list[Suite]:
        every = pl.DataFrame({"gpu": [gpu.name for gpu in self.gpus]}).join(pl.DataFrame({"part": PARTS}), how="cross")
        counts = every.join(
            self.rows.group_by("gpu", "part").len("rows"), ["gpu", "part"], "left", maintain_order="left"
        ).fill_null(0)
        enough = Rule(
            "rows",
            f"{FEWEST_ROWS} measurements or more in each part",
            "Fewer can serve as `calibration`.",
            low=FEWEST_ROWS,
        )
        suites = [*self.row_suites(), Suite("tables", counts, [enough]).naming(pl.format("{}'s {}", "gpu", "part"))]
        if self.kind == "training":
            rated = pl.col("gpu").replace_strict({gpu.name: gpu.watts for gpu in self.gpus}).first()
            limits = self.rows.group_by("gpu", maintain_order=True).agg(reached=pl.col("power_limit").max() / rated)
            doubt = Rule(
                "reached", "power limits that end at the rating", "Check `specs`.", low=0.95, high=1.05, blocking=False
            )
            suites.append(Suite("tables", limits, [doubt]).naming(pl.col("gpu")))
        return suites
