"""A pipeline for a user's folder."""

from pathlib import Path

import polars as pl

from studyline.settings import parse
from studyline.sources.ecg.datasets import Contents, survey
from studyline.sources.ecg.records import open_record
from studyline.studies.ecg_delineation.settings import ClassifierTraining, Dataset
from studyline.yaml_files import key_lines

_LOOKED_AT, _FEWEST_RATED = 20, 40


def draft_pipeline(data: Path, written_as: str, options: dict[str, object]) -> str:
    contents = survey(parse(Dataset, options | {"path": data}, "--read"))
    listed = contents.listed
    rated = listed.ratings.filter(listed.ratings["record"].is_in(list(listed.paths)))
    cases = rated.group_by("abnormality", "rater").agg(pl.sum("present"))["present"].to_numpy().max(initial=0)
    can_classify = rated["record"].n_unique() >= _FEWEST_RATED and cases >= 3 * ClassifierTraining().least_positives
    found = f"{len(listed.paths):,} signals, {listed.ratings['record'].n_unique():,} rated records"
    lines = ["study: ecg_delineation", "seed: 0", *["restricted: true"] * contents.is_mimic, "datasets:"]
    lines.append(f"  {'ecgs' if contents.layout in ('wfdb', 'rater_tables') else contents.layout}:    # {found}")
    lines.append(key_lines({"path": written_as} | options, 4))
    if listed.paths:
        if _has_marks(contents):
            lines.append(
                "# delineator: {epochs: 10}   # go on training the shipped weights on your marks, for about 4 minutes"
            )
        elif "marks" not in options:
            lines.append("    # marks: {first: [ii], second: [ii=ii2]}   # each rater's annotation files, by extension")
        lines.append(
            "# " * (not can_classify)
            + "classifier: {labels: soft}   # or consensus, or dawid_skene; it needs rated records"
        )
        lines.append("# checks: {voltages: optional}   # go on despite records with wrong gains or exchanged leads")
    return "\n".join(lines) + "\n"


def _has_marks(contents: Contents) -> bool:
    names = [name for name in contents.listed.paths if contents.segmented is None or name in contents.segmented]
    records = (open_record(contents.listed.paths[name], contents.source, name) for name in names[:_LOOKED_AT])
    return any(contents.marks(record.name, record).height for record in records)
