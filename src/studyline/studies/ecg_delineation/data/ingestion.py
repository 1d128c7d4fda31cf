"""From folders to the tables of records, marks and ratings."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from studyline.errors import InputError, listing
from studyline.evidence.splits import drawn_parts
from studyline.progress import counter
from studyline.sources.ecg import calibration
from studyline.sources.ecg.datasets import Contents, survey
from studyline.sources.ecg.marks import MARKS
from studyline.sources.ecg.records import Record, first_signal, open_record
from studyline.sources.ecg.settings import EcgFolder
from studyline.studies.ecg_delineation.data.records import TEST, Described, Records, shown_name
from studyline.studies.ecg_delineation.settings import Dataset, Split

_MOST_FAULTS = 20
_SCHEMA = pl.Schema(
    dict.fromkeys(("record", "path", "patient", "part", "digest"), pl.String())
    | dict.fromkeys(("number", "length", "leads", "standard_leads", "flat_leads"), pl.Int64())
    | dict.fromkeys(("rate", "span_mv", "residual"), pl.Float64())
    | dict.fromkeys(("calibrated", "unstretched"), pl.Boolean())
)


def ingest(sources: Mapping[str, EcgFolder], split: Split, restricted: bool, warnings: list[str]) -> Records:
    parts, datasets = [], {}
    for name, source in sources.items():
        contents = survey(source, restricted)
        contents.refuse_unmarked_mimic(name, restricted)
        table, marks = _read(name, source, contents, restricted)
        drawn = pl.Series(drawn_parts(table["patient"], split.validation, split.test), dtype=pl.String)
        is_test = isinstance(source, Dataset) and source.use == "test"
        table = table.with_columns(part=pl.lit(TEST) if is_test else pl.col("part").fill_null(drawn))
        patient = pl.col("record").replace(contents.listed.patients)
        ratings = contents.listed.ratings.with_columns(patient=patient)
        parts.append([each.select(pl.lit(name).alias("dataset"), pl.all()) for each in (table, marks, ratings)])
        datasets[name] = Described(layout=contents.layout, reference=_reference(contents, marks))
        warnings.extend(f"{name}: {each}" for each in _cautions(contents, table, marks))
    table, marks, ratings = (pl.concat(each) for each in zip(*parts, strict=True))
    return Records(table, marks, ratings, datasets, sources, restricted)


def _read(name: str, source: EcgFolder, contents: Contents, restricted: bool) -> tuple[pl.DataFrame, pl.DataFrame]:
    rows, marks, listed = [], [pl.DataFrame(schema=MARKS)], contents.listed
    faults: list[str] = []
    for number, (key, path) in enumerate(counter(name, "record", listed.paths.items()), 1):
        try:
            record = open_record(path, source, shown_name(name, key, number, restricted))
            marks.append(contents.marks(key, record))
            place = {"record": key, "number": number, "path": path.relative_to(source.path).as_posix()}
            unit = {"patient": listed.patients.get(key, key), "part": listed.parts.get(key)}
            rows.append(place | unit | _measured(record) | {"unstretched": bool(record.gain and not source.gain)})
        except InputError as error:
            faults += error.faults
        if len(faults) >= _MOST_FAULTS:
            break
    if faults:
        raise InputError(*faults)
    return pl.DataFrame(rows, _SCHEMA), pl.concat(marks, rechunk=True)


def _measured(record: Record) -> dict[str, Any]:
    _, ecg = first_signal(record)
    return {
        "rate": record.rate,
        "length": record.length,
        "leads": len(record.leads),
        "standard_leads": len(ecg.rows),
        "flat_leads": int((calibration.spans(ecg.signal) == 0).sum()),
        "calibrated": record.calibrated,
        "span_mv": (span := calibration.median_span(ecg)),
        "residual": max(calibration.residuals(ecg).values(), default=None),
        "digest": span and ecg.digest(),
    }


def _reference(contents: Contents, marks: pl.DataFrame) -> str | None:
    """The first rater who has marks."""
    raters = marks["rater"].unique(maintain_order=True).to_list()
    return next((rater for rater in (*contents.extensions, *raters) if rater in raters), None)


def _cautions(contents: Contents, table: pl.DataFrame, marks: pl.DataFrame) -> Iterator[str]:
    if contents.absent:
        yield f"{contents.absent:,} records are in its tables, but have no signal in its folder."
    if unused := contents.listed.unused:
        yield f"no rater was taken from {listing(unused)}. If one should be, name all raters under `raters`."
    readings = (
        contents.listed.ratings.select("record", "rater").unique().with_columns(shared=pl.len().over("record") > 1)
    )
    if readings["rater"].n_unique() > 1 and not readings["shared"].any():
        yield "no two raters read the same record. Do they spell the records' names alike?"
    if count := table["unstretched"].sum():
        yield (
            f"the gains of {count:,} records stretch every lead to 1 mV, as LUDB's do, so they are no calibration. "
            "The digital values were taken for microvolts. Set `gain` if that is wrong."
        )
    if lacking := [rater for rater in contents.source.marks if rater not in marks["rater"]]:
        yield f"no record has marks of {' or '.join(lacking)}. Check the extensions under `marks`."
    if count := len(((contents.segmented or set()) & set(table["record"])) - set(marks["record"])):
        yield f"{count:,} records are said to be segmented, but have no marks. Check the extensions under `marks`."
