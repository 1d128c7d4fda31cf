"""From a pipeline's source to `visits.parquet`: typed, with everyone in it, and with nothing fitted."""

import shutil
from pathlib import Path

import polars as pl

from studyline.errors import InputError
from studyline.exports import write_table
from studyline.sources.adni_nacc.harmonise import harmonise
from studyline.sources.adni_nacc.harmonised import Harmonised
from studyline.sources.table import Table
from studyline.sources.table_files import read_table
from studyline.studies.elpac.data.cohort import identifiers_of
from studyline.studies.elpac.data.simulation.downloads import simulate_downloads
from studyline.studies.elpac.data.simulation.table import simulate
from studyline.studies.elpac.settings import (
    DownloadsSource,
    HarmonisedSource,
    Protocol,
    SimulatedDownloads,
    SimulatedSource,
    Source,
    TableSource,
    protocol_of,
)

_PACKED_DATES = (1900_01_01, 2100_12_31)


def ingest(source: Source, folder: Path, restricted: bool, warnings: list[str]) -> int:
    """Returns the number of visits. A simulation is written as users' files are, and read back by their readers.

    It adds `truth.parquet`, with the stage and subtype of each row of the visits, and `true_loadings.parquet`.
    """
    match source:
        case TableSource():
            table = read_table(source.path, source, source.columns_used)
            write_table(_typed(table, source, restricted), folder / "visits.parquet")
        case DownloadsSource():
            harmonised = harmonise(source.adni, source.nacc, source)
            harmonised.save(folder)
            warnings += harmonised.warnings
        case HarmonisedSource():
            warnings += _adopt(source.path, folder).warnings
        case SimulatedSource():
            simulation, protocol = simulate(source), protocol_of(source)
            simulation.table.write_csv(folder / "simulated.csv")
            table = read_table(folder / "simulated.csv", expect=protocol.columns_used)
            write_table(_typed(table, protocol, restricted), folder / "visits.parquet")
            _write_truth(folder, simulation.truth, simulation.loadings)
        case SimulatedDownloads():
            downloads = folder / "downloads"
            truth = simulate_downloads(downloads, **source.model_dump(include={"seed", "people", "subtypes", "axes"}))
            harmonised = harmonise(downloads / "adni", downloads / "nacc", source)
            harmonised.save(folder)
            warnings += harmonised.warnings
            key = ["subject", "visit_date"]
            aligned = harmonised.visits.select(key).join(truth.visits, key, how="left", maintain_order="left")
            _write_truth(folder, aligned, truth.loadings)
    return int(pl.scan_parquet(folder / "visits.parquet", glob=False).select(pl.len()).collect().item())


def _adopt(upstream: Path, folder: Path) -> Harmonised:
    if not Harmonised.is_in(upstream):
        raise InputError(
            f"source.path: {upstream.name} is not the `harmonised` folder of a pipeline on ADNI's or NACC's downloads. "
            "For that of a table, give `kind: table` and the path of its visits.parquet."
        )
    for name in (*Harmonised.FILES, "truth.parquet", "true_loadings.parquet"):
        if (upstream / name).exists():
            shutil.copyfile(upstream / name, folder / name)
    return Harmonised.load(folder)


def _typed(table: Table, protocol: Protocol, restricted: bool) -> pl.DataFrame:
    """Every column that the protocol names. One that may be either is a category if it is mostly text."""
    people, time = identifiers_of(protocol), protocol.time
    rest = [name for name in protocol.columns_used if name not in (*people, protocol.id)]
    labels = [name for name in rest if name in protocol.label_columns]
    open_ended = [name for name in rest if name not in (*labels, *protocol.number_columns)]
    dates = [time] if time in open_ended and time and _holds_dates(table, time) else []
    labels += [name for name in open_ended if name not in dates and not table.is_numeric(name)]
    numbers = [name for name in rest if name not in (*labels, *dates)]
    return table.select(identifiers=people, labels=labels, numbers=numbers, dates=dates, restricted=restricted)


def _holds_dates(table: Table, name: str) -> bool:
    if not table.is_numeric(name):
        return True
    return bool(
        table.select(labels=[name], may_be_empty=True)[name]
        .cast(pl.Float64, strict=False)
        .is_between(*_PACKED_DATES)
        .all()
    )


def _write_truth(folder: Path, visits: pl.DataFrame, loadings: pl.DataFrame) -> None:
    write_table(visits.select("stage", "subtype"), folder / "truth.parquet")
    write_table(loadings, folder / "true_loadings.parquet")
