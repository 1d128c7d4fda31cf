"""NACC's and SCAN's tables in the harmonised vocabulary."""

import polars as pl

from studyline.sources.adni_nacc import nacc_layouts as layouts
from studyline.sources.adni_nacc.reading import side_of
from studyline.sources.adni_nacc.records import (
    Records,
    Tables,
    of_tracers,
    records,
    total,
    united,
    whole_number,
    word_for,
)
from studyline.sources.adni_nacc.shared_cells import AMYLOID_TRACERS, TAU_TRACERS
from studyline.sources.table import ROW

_OTHER_ASSAYS = {"Elecsys": "elecsys", "Lumipulse": "lumipulse", "AlzBio3": "alzbio"}


def nacc_records(tables: Tables) -> Records:
    tables = {layout: rows.with_columns(subject=pl.col("NACCID").str.to_uppercase()) for layout, rows in tables.items()}
    people = pl.concat(rows.select("table", ROW, "subject", "NACCADC") for rows in tables.values())
    site = "NACC-" + whole_number(pl.col("NACCADC"))
    uds = tables[layouts.UDS]
    visits = uds.select("subject", visit_date="date").drop_nulls().unique()
    return Records(
        people=people.with_columns(site=site, ptid=pl.lit(None, pl.String), failed_screen=False).drop("NACCADC"),
        visits=visits.with_columns(month=pl.lit(None, pl.Int64)),
        traits=united([_traits(uds)]),
        forms=united([_forms(uds)]),
        measurements={
            "amyloid": united(_amyloid(tables[layout]) for layout in (layouts.AMYLOID, layouts.MIXED_AMYLOID)),
            "tau": united(_tau(tables[layout]) for layout in (layouts.TAU, layouts.MIXED_TAU)),
            "mri": _mri(tables),
            "csf": united([_csf(tables[layouts.CSF])]),
        },
    )


def _traits(uds: pl.DataFrame) -> pl.DataFrame:
    return records(
        uds,
        sex=pl.coalesce("SEX", "NACCSEX"),
        education="EDUC",
        apoe4=pl.coalesce("NACCNE4S", "NACCAPOE").cast(pl.Float64),
        birth_year="BIRTHYR",
        birth_month="BIRTHMO",
    )


def _forms(uds: pl.DataFrame) -> pl.DataFrame:
    test = pl.coalesce(word_for(pl.col("MEMUNITS"), "Logical Memory"), word_for(pl.col("CRAFTDVR"), "Craft Story"))
    return records(
        uds,
        recorded_age="NACCAGE",
        diagnosis="NACCUDSD",
        aetiology=pl.coalesce("NACCETPR", "NACCALZD"),
        cause_of="NACCUDSD",
        mmse="NACCMMSE",
        moca="NACCMOCA",
        raw_moca="MOCATOTS",
        cdr_sum=pl.coalesce("CDRSUM", total(*layouts.CDR_BOXES)),
        cdr_global="CDRGLOB",
        faq=total(*layouts.FAQ_ITEMS),
        trails_a="TRAILA",
        trails_b="TRAILB",
        animals="ANIMALS",
        story_recall=pl.coalesce("MEMUNITS", "CRAFTDVR"),
        story_recall_test=test,
        clinician_positive=pl.coalesce("AMYLPET", "AMYLCSF") == "1",
    )


def _with_pet_qc(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(failed=pl.any_horizontal(pl.col(layouts.PET_QC) == "fail"), processed="PROCESSDATE")


def _amyloid(rows: pl.DataFrame) -> pl.DataFrame:
    return records(
        _with_pet_qc(of_tracers(rows, AMYLOID_TRACERS)),
        centiloids="CENTILOIDS",
        pet_positive=pl.col("AMYLOID_STATUS") == "1",
        amyloid_tracer="TRACER",
    )


def _tau(rows: pl.DataFrame) -> pl.DataFrame:
    return records(
        _with_pet_qc(of_tracers(rows, TAU_TRACERS)),
        tau_entorhinal="CTX_ENTORHINAL_SUVR",
        tau_meta_temporal="META_TEMPORAL_SUVR",
        tau_tracer="TRACER",
    )


def _mri(tables: Tables) -> pl.DataFrame:
    regions = {
        "hippocampus": total("LEFT_HIPPOCAMPUS", "RIGHT_HIPPOCAMPUS"),
        "entorhinal": total("LH_ENTORHINAL_GVOL", "RH_ENTORHINAL_GVOL"),
        "fusiform": total("LH_FUSIFORM_GVOL", "RH_FUSIFORM_GVOL"),
        "middle_temporal": total("LH_MIDDLETEMPORAL_GVOL", "RH_MIDDLETEMPORAL_GVOL"),
        "entorhinal_thickness": total("LH_ENTORHINAL_AVGTH", "RH_ENTORHINAL_AVGTH") / 2,
        "ventricles": total(
            *(f"{side}_{part}" for side in ("LEFT", "RIGHT") for part in ("LATERAL_VENTRICLE", "INF_LAT_VENT"))
        ),
    }
    scan, icv = tables[layouts.SCAN_MRI], "ESTIMATEDTOTALINTRACRANIALVOL"
    other_hippocampus = pl.coalesce("HIPPOCAMPUS", total("LEFT_HIPPO", "RIGHT_HIPPO"))
    only_other = pl.all_horizontal(region.is_null() for region in regions.values()) & other_hippocampus.is_not_null()
    return united(
        [
            records(scan.filter(~only_other), icv=icv, mri_method=pl.lit("FreeSurfer 3T"), **regions),
            records(
                scan.filter(only_other),
                tier=1,
                icv=icv,
                hippocampus=other_hippocampus,
                mri_method=pl.lit("SCAN volumetrics"),
            ),
            records(
                tables[layouts.MIXED_MRI],
                tier=2,
                icv="NACCICV",
                hippocampus="HIPPOVOL",
                mri_method=pl.lit("NACC mixed protocol"),
            ),
        ]
    )


def _csf(rows: pl.DataFrame) -> pl.DataFrame:
    analytes = {
        "csf_abeta42": ("CSFABETA", "CSFABMD"),
        "csf_tau": ("CSFTTAU", "CSFTTMD"),
        "csf_ptau": ("CSFPTAU", "CSFPTMD"),
    }
    columns = {}
    for name, (column, method) in analytes.items():
        # The free text only picks among known assays, so that nothing a centre typed can reach a report.
        described = (
            pl.when(pl.col(f"{method}X").str.contains(word)).then(pl.lit(assay))
            for assay, word in _OTHER_ASSAYS.items()
        )
        measured = pl.col(column).is_not_null()
        columns[name] = pl.col(column)
        columns[f"{name}_assay"] = pl.when(measured).then(pl.coalesce(*described, method, pl.lit("unknown")))
        columns[f"{name}_censored"] = pl.when(measured).then(side_of(column))
    return records(rows, **columns)
