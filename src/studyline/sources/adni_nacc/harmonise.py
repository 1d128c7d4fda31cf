"""From download folders to one table of visits. Nothing here is fitted to the data."""

import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from studyline.errors import InputError, listing, rows_phrase
from studyline.sources.adni_nacc.adni import adni_records
from studyline.sources.adni_nacc.assembly import assemble
from studyline.sources.adni_nacc.column_map import is_applied
from studyline.sources.adni_nacc.download import Download, read_download
from studyline.sources.adni_nacc.harmonised import ATTRITION, TABLES, Harmonised
from studyline.sources.adni_nacc.ledger import Ledger
from studyline.sources.adni_nacc.nacc import nacc_records
from studyline.sources.adni_nacc.recognition import survey
from studyline.sources.adni_nacc.records import Records
from studyline.sources.adni_nacc.settings import ReadingRules
from studyline.sources.table import ROW

_IDENTIFIER = r"(?i)NACC\d{6}|\d{3}_S_\d{4,}"  # in the name of a file
_REDACTED = "[identifier]"


def harmonise(adni: Path | None, nacc: Path | None, rules: ReadingRules) -> Harmonised:
    """Read the tables under ADNI's folder, NACC's or both. They may be the same, and may hold other files."""
    if adni is None and nacc is None:
        raise InputError("source: expected `adni`, `nacc` or both: the folders that hold the downloaded tables.")
    downloads, cohorts, faults = [], [], []
    for cohort, folder in (("ADNI", adni), ("NACC", nacc)):
        if folder is None:
            continue
        try:
            downloads.append(read_download(cohort, folder, rules))
            cohorts.append(_harmonise_cohort(downloads[-1], rules))
        except InputError as error:
            faults += error.faults
    if faults:
        raise InputError(*(re.sub(_IDENTIFIER, _REDACTED, fault) for fault in faults))
    warnings = [*_idle_mappings(downloads, rules), *(warning for cohort in cohorts for warning in cohort.warnings)]
    return Harmonised(
        visits=pl.concat(cohort.visits for cohort in cohorts),
        attrition=pl.concat(cohort.attrition for cohort in cohorts),
        tables=pl.concat(cohort.tables for cohort in cohorts).with_columns(
            pl.col("file").str.replace_all(_IDENTIFIER, _REDACTED)
        ),
        warnings=[re.sub(_IDENTIFIER, _REDACTED, warning) for warning in dict.fromkeys(warnings)],
    )


def cohorts_in(folder: Path, rules: ReadingRules) -> set[str]:
    """Which of ADNI and NACC have a table of visits under a folder, from headers alone."""
    return survey(folder, rules).cohorts


def _harmonise_cohort(download: Download, rules: ReadingRules) -> Harmonised:
    cohort, tables = download.cohort, download.tables
    records = adni_records(tables, rules.window_days) if cohort == "ADNI" else nacc_records(tables)
    if records.visits.is_empty():
        files = listing([file.path.name for file in download.files if file.layout.holds_visits])
        raise InputError(
            f"{files}: no row has both a person and a date. Expected one row for each of {cohort}'s visits."
        )

    ledger = Ledger()
    ledger.note(records.people.filter("failed_screen"), "failed_qc")
    visits, absent = assemble(cohort, records, rules, ledger)
    warnings = [*download.warnings, *_lost_visits(download, records)]
    if absent:
        warnings.append(
            f"{cohort}: no visit has {', '.join(absent)}. The tables are absent, or none of their rows passed QC and "
            f"lies within {rules.window_days} days of a visit."
        )
    return Harmonised(visits, _attrition(cohort, records), _table_counts(download, ledger), warnings)


def _lost_visits(download: Download, records: Records) -> Iterator[str]:
    """A warning for each table of visits with rows that neither a date nor a visit code places."""
    lost = records.forms.filter(pl.col("date").is_null()).join(records.visits, on=("subject", "month"), how="anti")
    nameless = records.people.filter(pl.col("subject").is_null())
    for file in (file for file in download.files if file.layout.holds_visits):
        rows = sorted(row for part in (lost, nameless) for row in part.filter(table=file.layout.name)[ROW])
        if rows:
            yield f"{file.path.name}, {rows_phrase(rows)}: left out for lack of a date or a person."


def _attrition(cohort: str, records: Records) -> pl.DataFrame:
    people = records.people.drop_nulls("subject").group_by("subject").agg(pl.any("failed_screen"))
    lost = people.join(records.visits, on="subject", how="anti")
    failed = lost.filter("failed_screen").height
    steps = {"in any table": 0, "failed screening": failed, "no dated clinical visit": lost.height - failed}
    if cohort != "ADNI":
        del steps["failed screening"]
    removed = pl.DataFrame({"cohort": cohort, "step": list(steps), "removed": list(steps.values())})
    return removed.with_columns(people=people.height - pl.col("removed").cum_sum()).cast(ATTRITION)


def _table_counts(download: Download, ledger: Ledger) -> pl.DataFrame:
    rows = []
    for status, files in (("read", download.files), ("superseded", download.superseded)):
        for file in files:
            name, height = file.layout.name, download.tables[file.layout].height
            counts = ledger.counts(name, height) if status == "read" else {}
            rows.append({"cohort": download.cohort, "table": name, "file": file.path.name, "status": status, **counts})
    return pl.DataFrame(rows, schema=TABLES)


def _idle_mappings(downloads: list[Download], rules: ReadingRules) -> Iterator[str]:
    files = [file for download in downloads for file in download.files]
    for key, release_name in rules.columns.items():
        if not any(is_applied(key, release_name, file.columns) for file in files):
            yield (
                f"source.columns: `{key}: {release_name}` matches no file. Check the spelling; if a table has both "
                "columns, name it, as in TABLE.NAME."
            )
