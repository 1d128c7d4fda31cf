"""A first pipeline file for a folder of ADNI or NACC downloads, or for the visits harmonised from them."""

import json
from pathlib import Path

from studyline.errors import InputError
from studyline.sources.adni_nacc.harmonise import cohorts_in
from studyline.sources.adni_nacc.harmonised import Harmonised
from studyline.sources.adni_nacc.settings import ReadingRules
from studyline.studies.elpac.settings import AlzheimersProtocol


def draft_downloads(folder: Path, written_as: str, rules: ReadingRules) -> str:
    if Harmonised.is_in(folder):
        return _draft_chained(folder, written_as)
    if not (found := cohorts_in(folder, rules)):
        raise InputError(
            f"{folder.name}: no table of ADNI's or NACC's visits is in this folder. Expected DXSUM, ADNIMERGE or the "
            "UDS file, unzipped. For a cohort of your own, give the path of its table."
        )
    lines = [
        "# The values shown are the defaults. `studyline run NAME --until harmonised` only reads the downloads.",
        "study: elpac",
        "seed: 0",
        "restricted: true # no cell is quoted in messages, and nothing goes to a DVC remote",
        "source:",
        "  kind: adni_nacc",
        *(
            f"  {cohort.lower()}: {json.dumps(written_as, ensure_ascii=False)}"
            if cohort in found
            else f"  # {cohort.lower()}: FOLDER"
            for cohort in ("ADNI", "NACC")
        ),
        *(
            f"  {key}: {json.dumps(value)}"
            for key, value in rules.model_dump(exclude_defaults=True, exclude={"window_days"}).items()
        ),
        f"  window_days: {rules.window_days} # how far a scan or sample may lie from its visit",
        "  # columns: {DIAGNOSIS: DX} # a documented name, and what your release calls it",
    ]
    return _with_protocol(lines)


def _draft_chained(folder: Path, written_as: str) -> str:
    simulated = (folder / "truth.parquet").exists()
    lines = [
        "# The values shown are the defaults. A run first brings the harmonised visits up to date.",
        "study: elpac",
        "seed: 0",
        f"restricted: {str(not simulated).lower()}",
        "source:",
        "  kind: harmonised",
        f"  path: {json.dumps(written_as, ensure_ascii=False)}",
    ]
    return _with_protocol(lines)


def _with_protocol(opening: list[str]) -> str:
    usual = AlzheimersProtocol()
    lines = [
        *opening,
        "  # include: {age: {min: 50}} # rules name the columns of harmonised/dictionary.csv",
        "  # exclude: {aetiology: [Lewy body, FTLD]}",
        "  # exclude_people: data/raw/excluded.txt # identifiers go in a file, never here",
        f"  least_modalities: {usual.least_modalities}",
        f"  healthy: [{', '.join(usual.healthy)}] # diagnosis and amyloid status",
        f"  endpoints: [{', '.join(usual.endpoints)}]",
        f"  covariates: [{', '.join(usual.covariates)}]",
        "  modalities: # each feature knows its direction, tracer and site; one that the downloads lack is left out",
        *(f"    {modality}: [{', '.join(members)}]" for modality, members in usual.modalities.items()),
        "model:",
        "  subtypes: 2 # or auto",
        "  axes: 2 # or auto",
        "  # order: [amyloid, tau, mri, cognition]",
    ]
    return "\n".join(lines) + "\n"
