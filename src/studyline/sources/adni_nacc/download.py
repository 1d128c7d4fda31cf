"""One cohort's folder, read: its tables, the files that were set aside, and what the user should know."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from studyline.errors import InputError, listing
from studyline.sources.adni_nacc.column_map import LAYOUTS
from studyline.sources.adni_nacc.layout import Layout
from studyline.sources.adni_nacc.reading import no_rows, read
from studyline.sources.adni_nacc.recognition import Candidate, Survey, near_miss_message, survey
from studyline.sources.adni_nacc.releases import choose, is_copy
from studyline.sources.adni_nacc.settings import ReadingRules

_VISIT_TABLES = {"ADNI": "DXSUM or ADNIMERGE", "NACC": "the UDS file, such as investigator_nacc70.csv"}


@dataclass
class Download:
    cohort: str
    tables: dict[Layout, pl.DataFrame] = field(default_factory=dict)
    """Every layout of the cohort. One without a file has no rows."""
    files: list[Candidate] = field(default_factory=list)
    superseded: list[Candidate] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_download(cohort: str, folder: Path, rules: ReadingRules) -> Download:
    where = f"source.{cohort.lower()}: {folder}"
    if not folder.is_dir():
        problem = "is a file. If it is a zip, extract it" if folder.exists() else "does not exist"
        raise InputError(f"{where} {problem}. Expected the folder that holds {cohort}'s tables.")
    found = survey(folder, rules)
    faults = [fault for owner, error in found.damaged if owner == cohort for fault in error.faults]
    if cohort not in found.cohorts:
        raise InputError(*(faults or _why_no_visits(cohort, where, found)))

    download = Download(cohort)
    for layout in (layout for layout in LAYOUTS if layout.cohort == cohort):
        try:
            _add(download, layout, [table for table in found.tables if table.layout is layout], rules)
        except InputError as error:
            faults += error.faults
    if faults:
        raise InputError(*faults)
    download.warnings += _passed_over(download, found)
    return download


def _add(download: Download, layout: Layout, rivals: list[Candidate], rules: ReadingRules) -> None:
    if not rivals:
        download.tables[layout] = no_rows(layout)
        return
    file = choose(rivals, rules)
    download.tables[layout], warnings = read(file, rules)
    download.files.append(file)
    download.superseded += [rival for rival in rivals if rival is not file]
    if lack := file.lack(layout.main):
        warnings.append(f"{file.path.name} has {lack}")
    if file.name.is_lookalike:
        warnings.append(
            f"{file.path.name} was read as {layout.name}, but its name is that of a related table. Download "
            f"{layout.name} itself, or move this file out of the folder."
        )
    if others := [rival.path.name for rival in rivals if rival is not file and not is_copy(rival, file)]:
        warnings.append(f"{file.path.name} was read as {layout.name}, and supersedes {listing(others)}.")
    download.warnings += warnings


def _passed_over(download: Download, found: Survey) -> list[str]:
    """Files that may have been meant as tables. One that merely resembles a table that was found is no news."""
    read_as = {file.layout: file.naming for file in download.files}
    messages = [
        near_miss_message(miss)
        for miss in found.near_misses
        if miss.layout.cohort == download.cohort and (miss.layout not in read_as or miss.naming >= read_as[miss.layout])
    ]
    return list(dict.fromkeys([*messages, *_unreadable(found)]))


def _unreadable(found: Survey) -> list[str]:
    if not found.unreadable:
        return []
    return [f"{found.unreadable:,} file(s) were passed over as empty, damaged or not in `source.encoding`."]


def _why_no_visits(cohort: str, where: str, found: Survey) -> list[str]:
    misses = [miss for miss in found.near_misses if miss.layout.cohort == cohort and miss.layout.holds_visits]
    hints = list(dict.fromkeys(map(near_miss_message, misses)))
    for other in found.cohorts:
        hints.append(f"It holds {other}'s visits: give it as `source.{other.lower()}`. Are `adni` and `nacc` swapped?")
    if found.archives:
        hints.append("It holds a zip or another archive: extract that first.")
    if not hints:
        hints.append("If the table is there under other column names, give those under `source.columns`.")
    expected = f"{where} holds no table of {cohort}'s visits. Expected {_VISIT_TABLES[cohort]}."
    return [" ".join([expected, *hints, *_unreadable(found)])]
