"""A folder of ECGs, marks and ratings, in whichever layout it has."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from studyline.errors import InputError
from studyline.hashing import is_clutter
from studyline.sources.ecg import ludb, multi_expert, ptbxl
from studyline.sources.ecg.leads import LEADS, standard_name
from studyline.sources.ecg.marks import MARKS, marks_table, read_waves
from studyline.sources.ecg.ratings import Listed, read_long_ratings, read_rater_tables, tables_in
from studyline.sources.ecg.records import Record, find_records, header_of, named
from studyline.sources.ecg.settings import EcgFolder, Layout, is_named_mimic

_LEAD_FILES = tuple(lead.lower() for lead in LEADS)
_MARKS: dict[Layout, dict[str, Sequence[str]]] = {
    "ludb": {ludb.RATER: _LEAD_FILES},
    "qtdb": {"q1c": ["q1c"], "q2c": ["q2c"]},
    "multi_expert": {multi_expert.RATER: _LEAD_FILES},
    "wfdb": {"marks": _LEAD_FILES},
}
_MIMIC_PATIENT = re.compile(r"/p\d{4}/p(\d{8})/s\d+/")


@dataclass(frozen=True)
class Contents:
    """What a folder holds, before any record is opened."""

    source: EcgFolder
    layout: Layout
    listed: Listed
    """Its `paths` are those of the records that are there."""
    absent: int
    """Records that a table lists, but the folder lacks."""
    segmented: set[str] | None = None
    shared_marks: pl.DataFrame | None = None

    @property
    def extensions(self) -> Mapping[str, Sequence[str]]:
        """By rater. The first is the reference."""
        return self.source.marks or _MARKS.get(self.layout, {})

    @property
    def is_mimic(self) -> bool:
        return any(_MIMIC_PATIENT.search(path.as_posix()) for path in self.listed.paths.values())

    def refuse_unmarked_mimic(self, name: str, restricted: bool) -> None:
        """Only a pipeline that says MIMIC can have turned the restriction off on purpose."""
        if self.is_mimic and not restricted and not is_named_mimic(name, ""):
            raise InputError(
                f"{name}: these are MIMIC's files. Add `restricted: true`. To share its outputs, call the data set "
                "mimic_iv_ecg and set `restricted: false`."
            )

    def marks(self, name: str, record: Record) -> pl.DataFrame:
        if self.shared_marks is not None and not self.source.marks:
            return self.shared_marks.filter(record=name)
        if self.segmented is not None and name not in self.segmented:
            return pl.DataFrame(schema=MARKS)
        return pl.concat([pl.DataFrame(schema=MARKS), *self._marks(name, record)])

    def _marks(self, name: str, record: Record) -> Iterator[pl.DataFrame]:
        selected = self.layout == "qtdb" if self.source.selected_beats is None else self.source.selected_beats
        leads = {standard_name(lead) or lead.lower(): lead for lead in record.leads}
        for rater, written in ((rater, each) for rater, files in self.extensions.items() for each in files):
            wanted, is_paired, extension = written.rpartition("=")
            wanted, extension = (wanted or extension).lstrip("."), extension.lstrip(".")
            lead = leads.get(standard_name(wanted) or wanted.lower())
            if not record.path.with_name(f"{record.path.name}.{extension}").is_file():
                continue
            if lead is None and (is_paired or standard_name(wanted)):
                raise InputError(f"{record.name}: its .{extension} file is for a lead that it lacks. Try `rename`.")
            yield marks_table(name, rater, lead, read_waves(record, extension), selected=selected)


def survey(source: EcgFolder, restricted: bool = False) -> Contents:
    if not source.path.is_dir():
        raise InputError(f"{source.path.name}: expected a folder of WFDB records, or of raters' tables.")
    source = source.model_copy(update={"path": _root(source.path)})
    layout, segmented, shared = source.layout or _recognise(source.path), None, None
    match layout:
        case "ludb":
            listed = ludb.read_ludb(source, restricted)
        case "ptbxl":
            listed = ptbxl.read_ptbxl(source, restricted)
        case "multi_expert":
            listed, segmented = multi_expert.read_multi_expert(source, restricted)
        case "isp":
            listed, shared = multi_expert.read_isp(source, restricted)
        case _:
            listed = _read_ratings(source, layout, restricted)
    paths = listed.paths or named(find_records(source.path), source.path)
    present = {name: path for name, path in paths.items() if header_of(path).is_file()}
    rated = set(listed.ratings["record"])
    if not present and not rated:
        raise InputError(f"{source.path.name}: found no WFDB record, which has a .hea file, and no rater's table.")
    if present and rated and not rated & present.keys():
        raise InputError(f"{source.path.name}: no rated record is among its WFDB records. Name them by their files.")
    mimic = {name: found[1] for name, path in present.items() if (found := _MIMIC_PATIENT.search(path.as_posix()))}
    listed = replace(listed, paths=present, patients=mimic | listed.patients)
    absent = len((paths.keys() | rated) - present.keys()) if paths else 0
    return Contents(source, layout, listed, absent, segmented, shared)


def _root(folder: Path) -> Path:
    """An unpacked archive often has its files one folder down."""
    inside = [each for each in folder.iterdir() if not is_clutter(each.name)]
    return _root(inside[0]) if len(inside) == 1 and inside[0].is_dir() else folder


def _recognise(folder: Path) -> Layout:
    signs: dict[Layout, str] = {
        "ptbxl": ptbxl.TABLE,
        "ludb": ludb.TABLE,
        "multi_expert": multi_expert.TABLE,
        "isp": multi_expert.ISP_TABLES,
        "qtdb": "*.q1c",
        "wfdb": "**/*.hea",
    }
    return next((layout for layout, pattern in signs.items() if any(folder.glob(pattern))), "rater_tables")


def _read_ratings(source: EcgFolder, layout: Layout, restricted: bool) -> Listed:
    tables = {stem.lower(): file for stem, file in tables_in(source.path).items()}
    if "ratings" in tables:
        return read_long_ratings(tables["ratings"], source, restricted)
    if tables and (layout == "rater_tables" or source.raters):
        return read_rater_tables(source, restricted)
    return Listed(unused=[file.name for file in tables.values()])
