"""Tables of measured energy. Each layout gives `name`, `gpu`, `energy_mj` and what describes its rows, and no more.

Throughput and latency stay behind: times the power, which is nearly constant, they are the answer itself.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from studyline.errors import InputError, listing, rows_phrase
from studyline.hashing import files_under
from studyline.sources.names import fold_name
from studyline.sources.settings import TableFormat
from studyline.sources.table import ROW, Table
from studyline.sources.table_files import TABLE_SUFFIXES, read_header, read_table
from studyline.studies.eenas.data.architectures import Cell, Size, parsed
from studyline.studies.eenas.settings import EnergyFiles, Kind

SIZES = list(Size._fields)
WORKLOAD = ["dataset", "network", "optimizer"]
NAME_COLUMNS = ("architecture", "model", "model_name", "net_str", "net", "name")
_STATS = ["model_name", "input_size_csv", "params_tinfo", "macs_tinfo", "macs_ptflops", "activations"]
_MARKS = {
    "own": ["energy_mj"],
    "timm": ["Model Name", "Energy"],
    "zeus": ["time_per_epoch", "average_power"],
    "hardware": ["edgegpu_energy"],
    "stats": ["macs_tinfo"],
}
_PUBLISHED_GPUS = {
    "timm": {"a100": "A100 PCIe 40 GB", "h100": "H100 PCIe 80 GB"},
    "zeus": {"v100": "Tesla V100 PCIe 16 GB", "p100": "Tesla P100 PCIe 16 GB"},
}


@dataclass
class Read:
    kind: Kind
    rows: pl.DataFrame
    """They also have `file`, their row there and, for the checks alone, any `watts`."""
    warnings: list[str] = field(default_factory=list)


def table_files(path: Path) -> list[Path]:
    """A folder's tables, or the file itself."""
    if not path.is_dir():
        return [path]
    return [file for file in files_under(path).values() if file.suffix.lower() in TABLE_SUFFIXES]


def read_energy(source: EnergyFiles) -> Read:
    path = source.path
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder.")
    files = table_files(path)
    layouts: dict[str, list[Path]] = {}
    for file in files:
        layouts.setdefault(layout_of(file, source), []).append(file)
    measured = [name for name in layouts if name not in ("stats", "")]
    if not measured:
        raise InputError(
            f"{path.name}: no measured energy. Expected a column energy_mj, Energy, edgegpu_energy or average_power. "
            "Time multiplied by a GPU's rated power is no measurement, and nor are the Eyeriss and FPGA estimates. "
            "Record it with `studyline eenas measure`."
        )
    if len(measured) > 1:
        raise InputError(
            f"{path.name}: it mixes layouts, as in {listing([layouts[each][0].name for each in measured])}. "
            "Give each its own entry in `tables`."
        )
    own = layouts[layout := measured[0]]
    if layout == "timm":
        found = _timm(own, layouts.get("stats") or [path.with_name("model_stats.csv")], source)
    else:
        parts = [{"own": _own, "zeus": _zeus, "hardware": _hardware}[layout](file, source) for file in own]
        if len({each.kind for each in parts}) > 1:
            raise InputError(f"{path.name}: it mixes cells and other networks. Give each its own entry in `tables`.")
        found = Read(
            parts[0].kind,
            pl.concat([each.rows for each in parts], how="diagonal"),
            [text for each in parts for text in each.warnings],
        )
    names = _PUBLISHED_GPUS.get(layout, {}) | {short.lower(): full for short, full in source.gpus.items()}
    found.rows = found.rows.with_columns(pl.col("gpu").str.to_lowercase().replace_strict(names, default=pl.col("gpu")))
    return found


def layout_of(file: Path, form: TableFormat) -> str:
    header = set(map(fold_name, read_header(file, form, [name for marks in _MARKS.values() for name in marks])))
    return next((layout for layout, marks in _MARKS.items() if set(map(fold_name, marks)) <= header), "")


def described(table: Table) -> pl.DataFrame:
    """Each row's `name` and `SIZES`: as they are written, as timm's statistics have them, or from the name itself."""
    if table.has("macs_tinfo"):
        return _timm_sizes(table)
    if not (column := table.first_of(NAME_COLUMNS)):
        raise InputError(f"{table.name}: no column `architecture` or `model`. Add one with each row's name.")
    given = [name for name in SIZES if table.has(name)]
    rows = table.select(identifiers=[column], numbers=given, restricted=False).rename({column: "name"})
    table.refuse_blanks(rows.rename({"name": column}), [column])
    known = [parsed(name) for name in rows["name"]]
    counted = pl.DataFrame(
        [each.size if each else (None,) * len(SIZES) for each in known], dict.fromkeys(SIZES, pl.Float64), orient="row"
    )
    rows = rows.with_columns(
        pl.Series("name", [str(each or name) for each, name in zip(known, rows["name"], strict=True)]),
        *(counted[name].fill_null(rows[name]) if name in given else counted[name] for name in SIZES),
    )
    if wrong := rows.filter(pl.any_horizontal(pl.col(SIZES).is_null()))[ROW].to_list():
        raise InputError(
            f"{table.name}, {rows_phrase(wrong)}: expected a cell, a name that `search` gave, or values for "
            f"{', '.join(SIZES)}. The last is 1 for a CNN, and near 0 for a transformer."
        )
    impossible = (
        pl.any_horizontal(pl.col(SIZES[:3]) < 1000)
        | (pl.col("input_size") < 1)
        | ~pl.col("convolution_share").is_between(0, 1)
    )
    if wrong := rows.filter(impossible)[ROW].to_list():
        raise InputError(
            f"{table.name}, {rows_phrase(wrong)}: expected whole counts, not millions or billions, and a "
            "convolution_share from 0 to 1."
        )
    return rows


def _timm_sizes(table: Table) -> pl.DataFrame:
    """torchinfo misses attention and most matrix products, and ptflops some convolutions. `params_csv` is corrupt."""
    rows = table.select(identifiers=_STATS[:1], numbers=_STATS[1:], restricted=False)
    table.refuse_blanks(rows, _STATS)
    macs = pl.max_horizontal("macs_tinfo", "macs_ptflops")
    if wrong := rows.filter(pl.min_horizontal("input_size_csv", "params_tinfo", "activations", macs) <= 0)[
        ROW
    ].to_list():
        raise InputError(f"{table.name}, {rows_phrase(wrong)}: expected counts above 0. Correct or delete the row.")
    sizes: dict[str, pl.Expr | str] = {
        "params": "params_tinfo",
        "macs": macs,
        "input_size": "input_size_csv",
        "convolution_share": pl.col("macs_tinfo") / macs,
    }
    return rows.select(ROW, "activations", name="model_name", **sizes)


def _own(file: Path, source: EnergyFiles) -> Read:
    table = read_table(file, source, ["energy_mj", "gpu"])
    watts = ["watts"] * table.has("watts")
    measured = table.select(texts=["gpu"], numbers=["energy_mj", *watts], restricted=False)
    rows = described(table).join(measured, ROW, "full", coalesce=True, maintain_order="left")
    table.refuse_blanks(rows, ["name", "gpu"])
    return Read(
        "cells" if all(map(Cell.parse, rows["name"])) else "networks", rows.with_columns(file=pl.lit(file.name))
    )


def _hardware(file: Path, source: EnergyFiles) -> Read:
    table = read_table(file, source, ["net", "edgegpu_energy"])
    measured = table.select(numbers=["edgegpu_energy"], restricted=False).rename({"edgegpu_energy": "energy_mj"})
    rows = described(table).join(measured, ROW, "left", maintain_order="left")
    return Read("cells", rows.with_columns(gpu=pl.lit("Jetson TX2"), file=pl.lit(file.name)))


def _timm(files: list[Path], statistics: list[Path], source: EnergyFiles) -> Read:
    """`Type` and `Family` are placeholders, and `DONE` is true of empty rows too, so none of them is read."""
    if not statistics[0].exists():
        raise InputError(f"{files[0].name}: its models' sizes are in model_stats.csv. Put that beside it.")
    sizes = (
        _timm_sizes(read_table(statistics[0], source, _STATS))
        .drop(ROW)
        .unique(["name", "input_size"], keep="first", maintain_order=True)
    )
    chosen = (
        [file for file in files if file.stem.lower().endswith(f"_{source.runtime.lower()}")]
        if source.path.is_dir()
        else files
    )
    if not chosen:
        raise InputError(
            f"runtime: no file is called GPU_{source.runtime}. There are {listing([file.name for file in files])}."
        )
    parts, warnings = [], [f"{file.name} was left out, as another runtime's." for file in files if file not in chosen]
    for file in chosen:
        table = read_table(file, source, _MARKS["timm"])
        speed = ["Throughput"] * table.has("Throughput")
        rows = table.select(identifiers=["Model Name"], numbers=["Input Size", "Energy", *speed], restricted=False)
        watts = pl.col("Energy") * pl.col("Throughput") / 1000 if speed else pl.lit(None, pl.Float64)
        rows = rows.select(ROW, name="Model Name", input_size="Input Size", energy_mj="Energy", watts=watts)
        rows = rows.join(sizes, ["name", "input_size"], "left", maintain_order="left")
        if wrong := rows.filter(pl.col("macs").is_null())[ROW].to_list():
            raise InputError(
                f"{file.name}, {rows_phrase(wrong)}: {statistics[0].name} has no such model at that input size. "
                "Add it there."
            )
        parts.append(rows.with_columns(gpu=pl.lit(file.stem.rpartition("_")[0] or file.stem), file=pl.lit(file.name)))
    return Read("networks", pl.concat(parts), warnings)


def workloads(table: Table) -> pl.DataFrame:
    rows = table.select(labels=WORKLOAD, numbers=["batch_size", "power_limit"], restricted=False)
    table.refuse_blanks(rows, [*WORKLOAD, "batch_size", "power_limit"])
    if wrong := rows.filter(pl.min_horizontal("batch_size", "power_limit") <= 0)[ROW].to_list():
        raise InputError(f"{table.name}, {rows_phrase(wrong)}: expected a batch_size and a power_limit above 0.")
    return rows.with_columns(name=pl.concat_str(*WORKLOAD, pl.col("batch_size").cast(pl.Int64), separator="/"))


def _zeus(file: Path, source: EnergyFiles) -> Read:
    """An epoch of training, and not an image's inference."""
    table = read_table(file, source, _MARKS["zeus"])
    measured = table.select(numbers=_MARKS["zeus"], restricted=False)
    measured = measured.select(
        ROW, watts="average_power", energy_mj=1000 * pl.col("time_per_epoch") * pl.col("average_power")
    )
    rows = workloads(table).join(measured, ROW, "left", maintain_order="left")
    over = rows.filter(pl.col("watts") > pl.col("power_limit")).height
    gpu = re.sub(r"^summary_power_", "", file.stem, flags=re.IGNORECASE)
    warnings = [f"{file.name}: the power is above its limit in {over:,} rows. They were kept."] * bool(over)
    return Read("training", rows.with_columns(gpu=pl.lit(gpu), file=pl.lit(file.name)), warnings)
