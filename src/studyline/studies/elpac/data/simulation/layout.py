"""What the two studies' files have in common."""

from pathlib import Path

import polars as pl

from studyline.studies.elpac.data.simulation.examinations import Chance


def write_table(path: Path, header: str, rows: pl.DataFrame) -> None:
    """Write the header's columns, in its order. Those that the rows lack are blank."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rows.select(name if name in rows else pl.lit(None, pl.String).alias(name) for name in header.split()).write_csv(
        path
    )


def sides(chance: Chance, volume: str | pl.Expr, left: str, right: str) -> dict[str, pl.Expr]:
    """Two nearly equal parts that add up to a volume."""
    whole = pl.col(volume) if isinstance(volume, str) else volume
    part = (whole * chance.between(0.47, 0.53)).cast(pl.Int64)
    return {left: part, right: whole - part}


def regions(chance: Chance, names: dict[str, tuple[str, str]]) -> dict[str, pl.Expr]:
    """FreeSurfer's columns, given each region's left and right names. The ventricles' horns are counted apart."""
    horns, thickness = pl.col("ventricles") // 20, pl.col("entorhinal_thickness")
    asymmetry = chance.between(-0.1, 0.1).round(3)
    left, right = names["entorhinal_thickness"]
    columns = {left: (thickness - asymmetry).round(3), right: (thickness + asymmetry).round(3)}
    for name in ("hippocampus", "entorhinal", "fusiform", "middle_temporal"):
        columns |= sides(chance, name, *names[name])
    columns |= sides(chance, pl.col("ventricles") - horns, *names["lateral_ventricles"])
    return columns | sides(chance, horns, *names["inferior_horns"])


def raw_moca() -> pl.Expr:
    """The score before its point for twelve years of education or fewer."""
    return pl.col("moca") - (pl.col("education") <= 12).cast(pl.Int64)


def global_cdr() -> pl.Expr:
    """By the usual ranges of the sum of boxes, rather than the scoring rules."""
    total = pl.col("cdr_sum")
    return (total > 0) / 2 + (total > 4) / 2 + (total > 9) + (total > 15.5)
