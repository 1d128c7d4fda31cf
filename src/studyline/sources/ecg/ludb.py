"""The diagnoses of the Lobachevsky University Database."""

import re

from studyline.sources.ecg.ratings import Listed, from_beliefs, refuse_repeats
from studyline.sources.ecg.settings import EcgFolder
from studyline.sources.names import fold_name
from studyline.sources.table_files import read_table

TABLE, RATER = "ludb.csv", "cardiologists"
_STATEMENTS = {
    "sinus bradycardia": "SBRAD",
    "sinus tachycardia": "STACH",
    "sinus arrhythmia": "SARRH",
    "atrial fibrillation": "AFIB",
    "atrial flutter.*": "AFLT",
    "electric axis of the heart: left axis deviation": "LAD",
    "electric axis of the heart: right axis deviation": "RAD",
    "i degree av.block": "1AVB",
    "iii degree av.block": "3AVB",
    "complete left bundle branch block": "CLBBB",
    "incomplete left bundle branch block": "ILBBB",
    "complete right bundle branch block": "CRBBB",
    "incomplete right bundle branch block": "IRBBB",
    "left anterior hemiblock": "LAFB",
    "non-specific intrav.ntricular conduction delay": "IVCD",
    "atrial extrasystole.*": "PAC",
    "ventricular extrasystole.*": "PVC",
    "left ventricular hypertrophy": "LVH",
    "right ventricular hypertrophy": "RVH",
    "left atrial (hypertrophy|overload)": "LAO/LAE",
    "right atrial (hypertrophy|overload)": "RAO/RAE",
    "pacemaker presence.*|.* pacing|p-synchrony": "PACE",
    "stemi:.*": "STEMI",
    "ischemia:.*": "ischemia",
    "scar formation:.*": "scar",
    "non-specific repolarization abnormalities:.*": "repolarization",
    "early repolarization syndrome": "early_repolarization",
}
"""With PTB-XL's codes wherever it has the statement, so that either set can test what the other trained."""


def abnormalities_in(cell: str) -> set[str]:
    """Whole lines are matched, since "I degree" is within "III degree", and "complete" within "incomplete"."""
    lines = [" ".join(line.lower().split()).rstrip(".") for line in cell.splitlines()]
    return {code for pattern, code in _STATEMENTS.items() for line in lines if re.fullmatch(pattern, line)}


def read_ludb(source: EcgFolder, restricted: bool) -> Listed:
    if not (source.path / TABLE).exists():
        return Listed()
    table = read_table(source.path / TABLE, source, ("ID", "Rhythms"))
    texts = [name for name in table.columns if fold_name(name) not in ("id", "sex", "age")]
    rows = table.select(identifiers=["ID"], texts=texts, restricted=restricted)
    refuse_repeats(table, rows, "ID")
    absent = dict.fromkeys(_STATEMENTS.values(), 0.0)
    readings = (
        (record, RATER, absent | dict.fromkeys(abnormalities_in("\n".join(filter(None, cells))), 1.0))
        for record, *cells in rows.select("ID", *texts).iter_rows()
    )
    return Listed(from_beliefs(readings, TABLE))
