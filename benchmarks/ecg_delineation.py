"""Measure ECG delineation, into benchmarks/results/ecg_delineation.json. It needs STUDYLINE_OPEN_DATA.

python benchmarks/ecg_delineation.py [PART ...]

The part `peer` needs NEUROKIT_PYTHON to name an interpreter that has neurokit2.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
from measuring import HERE, Figures, command, need_open_data, pipeline, record

from studyline.sources.ecg.datasets import survey
from studyline.sources.ecg.marks import WAVES
from studyline.sources.ecg.records import Record, open_record
from studyline.sources.ecg.settings import EcgFolder
from studyline.sources.ecg.signal import Ecg
from studyline.sources.ecg.simulation import write_record
from studyline.studies.ecg_delineation import Delineator
from studyline.studies.ecg_delineation.evaluation.boundaries import TALLIES, figures, tally
from studyline.studies.ecg_delineation.method.delineator import FOUND

HOURS = (1, 24)


def folder(name: str) -> Path:
    return Path(os.environ["STUDYLINE_OPEN_DATA"], "ecg", name)


def peer(workspace: Path) -> Figures:
    """The shipped weights beside neurokit2. Each is timed on signals in memory, after a first call."""
    if "NEUROKIT_PYTHON" not in os.environ:
        sys.exit("Set NEUROKIT_PYTHON to an interpreter that has neurokit2.")
    return {name: _beside_peer(workspace, name) for name in ("ludb", "qtdb")}


def _beside_peer(workspace: Path, name: str) -> Figures:
    contents, delineator = survey(EcgFolder(path=folder(name))), Delineator.load()
    records = [
        each for each in map(open_record, contents.listed.paths.values()) if each.read().digest() not in delineator.seen
    ]
    marks = [contents.marks(each.name, each).filter(rater=next(iter(contents.extensions))) for each in records]
    ecgs = [each.read() for each in records]
    np.savez(workspace / "signals.npz", *(each.signal for each in ecgs))
    line = [
        os.environ["NEUROKIT_PYTHON"],
        str(HERE / "neurokit_driver.py"),
        str(workspace / "signals.npz"),
        str(ecgs[0].rate),
    ]
    theirs = json.loads(subprocess.run(line, check=True, capture_output=True).stdout)
    delineator.delineate(ecgs[0])
    started = time.process_time()
    ours = [delineator.delineate(each) for each in ecgs]
    found = {"shipped": _scored(records, marks, ours, time.process_time() - started)}
    for method, result in theirs["methods"].items():
        tables = [
            pl.DataFrame([(each.leads[row], *rest) for row, *rest in waves], FOUND, orient="row")
            for each, waves in zip(records, result["waves"], strict=True)
        ]
        found[f"neurokit2 {theirs['version']} {method}"] = _scored(records, marks, tables, result["seconds"])
    return {"records": len(records)} | found


def _scored(records: list[Record], marks: list[pl.DataFrame], found: list[pl.DataFrame], seconds: float) -> Figures:
    tallies = pl.concat(tally(*each, 150) for each in zip(records, marks, found, strict=True))
    scores: Figures = {"cpu_seconds_per_record": seconds / len(records)}
    for wave in WAVES:
        own = tallies.filter(wave=wave)
        parts = {wave: own} | {
            f"{wave} {boundary}": rows for (boundary,), rows in own.partition_by("boundary", as_dict=True).items()
        }
        scores |= {
            key: "F1 {f1:.2f}, {mean_ms:+.1f} ± {sd_ms:.1f} ms".format(
                **figures(rows.select(TALLIES).to_numpy().sum(0))
            )
            for key, rows in parts.items()
        }
    return scores


def commands(workspace: Path) -> Figures:
    """`delineate` from start to end: on one record, on all of LUDB, and on a two-lead record repeated for hours."""

    def delineate(path: Path) -> Figures:
        return command(workspace, "ecg_delineation", "delineate", str(path), "--output", "waves.csv")

    found, quarter = (
        {"one_record": delineate(folder("ludb/data/1")), "ludb": delineate(folder("ludb"))},
        open_record(folder("qtdb/sel100")).read(),
    )
    for hours in HOURS:
        write_record(Ecg(np.tile(quarter.signal, 4 * hours), quarter.rate, quarter.leads), workspace / "long")
        found[f"{hours}_hours"] = delineate(workspace / "long")
    return found


if __name__ == "__main__":
    need_open_data()
    parts = {
        "demo": lambda workspace: pipeline(workspace, "ecg_delineation"),
        "full": lambda workspace: pipeline(workspace, str(HERE / "ecg_delineation_full.yaml")),
        "peer": peer,
        "commands": commands,
    }
    record("ecg_delineation", parts)
