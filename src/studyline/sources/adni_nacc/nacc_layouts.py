"""NACC's and SCAN's tables. Names and codes are from NACC's public documentation and from public analysis code."""

from dataclasses import replace

from studyline.sources.adni_nacc import shared_cells as shared
from studyline.sources.adni_nacc.cells import Cell, Day, Label, Number, Text, coded
from studyline.sources.adni_nacc.layout import Layout

_IDENTITY: dict[str, Cell] = {"NACCID": Text(), "NACCADC": Text()}
_NOT_TESTED = (-4, 95, 96, 97, 98)
_NOT_TIMED = (-4, 0, 995, 996, 997, 998)
_NO_VOLUME = (88.8888, 99.9999, 8888.888, 9999.999)
_SCAN = "scan_(clariti_)?"


def _date_parts(year: str, month: str, day: str) -> dict[str, Cell]:
    return {
        year: Number(1980, 2100, (-4, 8888, 9999)),
        month: Number(1, 12, (-4, 88, 99)),
        day: Number(1, 31, (-4, 88, 99)),
    }


CDR_BOXES = ("MEMORY", "ORIENT", "JUDGMENT", "COMMUN", "HOMEHOBB", "PERSCARE")
FAQ_ITEMS = ("BILLS", "TAXES", "SHOPPING", "GAMES", "STOVE", "MEALPREP", "EVENTS", "PAYATTN", "REMDATES", "TRAVEL")
_FAQ_ITEM = coded({"0": "0|normal", "1": "1|has difficulty.*", "2": "2|requires assist.*", "3": "3|dependent"}, "8|9")

UDS = Layout(
    "NACC",
    "UDS",
    file_name="(ftldlbd_|uds_)?nacc|uds",
    columns={
        **_IDENTITY,
        "VISITDATE": Day(),
        **_date_parts("VISITYR", "VISITMO", "VISITDAY"),
        "BIRTHYR": Number(1875, 2015, (-4, 9999)),
        "BIRTHMO": Number(1, 12, (-4, 99)),
        "NACCAGE": Number(15, 120, (-4, 999)),
        **dict.fromkeys(("SEX", "NACCSEX"), shared.SEX),
        "EDUC": Number(0, 36, (-4, 99)),
        "NACCNE4S": shared.E4_COPIES,
        "NACCAPOE": coded(
            {"0": r"1|3|6|e[23]\W+e[23]", "1": r"2|5|e[23]\W+e4|e4\W+e[23]", "2": r"4|e4\W+e4"}, codes="9"
        ),
        "NACCUDSD": coded(
            {"CN": "1|cn|normal.*", "impaired": "2|impaired.*", "MCI": "3|mci", "dementia": "4|dementia"}, codes="8"
        ),
        "NACCETPR": coded(
            {
                "AD": "1|ad|alzheimer.*",
                "Lewy body": "2|lewy.*",
                "MSA": "3|msa|multiple system.*",
                "PSP": "4|psp|progressive supra.*",
                "CBD": "5|cbd|corticobasal.*",
                "FTLD": "6|7|(other )?ftld.*",
                "vascular": "8|vascular.*",
                "not impaired": "88|not (cognitively )?impaired",
                "other": "9|[12][0-9]|30|(?!missing|unknown|not )[a-z].*",
            },
            codes="99",
        ),
        "NACCALZD": coded({"AD": "1|yes.*", "not impaired": "8|no cognitive.*|not impaired", "other": "0|no( .*)?"}),
        "NACCMMSE": Number(0, 30, (*_NOT_TESTED, 88)),
        "NACCMOCA": Number(0, 30, (-4, 88, 99)),
        "MOCATOTS": Number(0, 30, (-4, 88)),
        "CDRSUM": shared.CDR_SUM,
        **dict.fromkeys(("CDRGLOB", *CDR_BOXES), shared.CDR_RATING),
        **dict.fromkeys(FAQ_ITEMS, _FAQ_ITEM),
        "TRAILA": Number(1, 150, _NOT_TIMED),
        "TRAILB": Number(1, 300, _NOT_TIMED),
        "ANIMALS": Number(0, 77, _NOT_TESTED),
        "MEMUNITS": Number(0, 25, _NOT_TESTED),
        "CRAFTDVR": Number(0, 44, _NOT_TESTED),
        **dict.fromkeys(("AMYLPET", "AMYLCSF"), shared.POSITIVE),
    },
    keys=("NACCID", "VISITYR+VISITMO|VISITDATE"),
    marks=("VISITYR|NACCUDSD|NACCETPR|CDRSUM|CDRGLOB|NACCMMSE|NACCMOCA|MOCATOTS",),
    main=("NACCUDSD", "VISITDAY|VISITDATE", "BIRTHYR|NACCAGE", "SEX|NACCSEX"),
    dated_by=("VISITDATE",),
    date_parts=("VISITYR", "VISITMO", "VISITDAY"),
    holds_visits=True,
)

# No codes were found for these. They are read like the qc_flag that the same PET core gives ADNI.
PET_QC = ("QC_STATUS", "QC_IMAGE", "QC_TIMING")
_PET: dict[str, Cell] = {
    **_IDENTITY,
    "SCANDATE": Day(),
    "PROCESSDATE": Day(),
    "TRACER": shared.TRACER,
    **dict.fromkeys(PET_QC, coded({"fail": "0|-2|fail.*", "pass": ".*"})),
}


def _mixed_protocol(standard: Layout) -> Layout:
    """The same table for scans that did not follow SCAN's protocol."""
    return replace(
        standard,
        name=standard.name.replace("SCAN_", "SCAN_MP_"),
        file_name=standard.file_name.replace(_SCAN, f"{_SCAN}mp_"),
        marks=(*standard.marks, "QC_STATUS"),
    )


AMYLOID = Layout(
    "NACC",
    "SCAN_AMYLOID",
    file_name=f"{_SCAN}amyloidpetgaain",
    columns=_PET | {"CENTILOIDS": shared.CENTILOIDS, "AMYLOID_STATUS": shared.POSITIVE},
    keys=("NACCID", "SCANDATE"),
    marks=("CENTILOIDS|AMYLOID_STATUS",),
    main=("CENTILOIDS",),
    dated_by=("SCANDATE",),
)
TAU = Layout(
    "NACC",
    "SCAN_TAU",
    file_name=f"{_SCAN}taupetnpdka",
    columns=_PET | dict.fromkeys(("META_TEMPORAL_SUVR", "CTX_ENTORHINAL_SUVR"), shared.SUVR),
    keys=("NACCID", "SCANDATE"),
    marks=(shared.TAU_REGIONS,),
    main=("META_TEMPORAL_SUVR", "TRACER"),
    unless=shared.NOT_TAU,
    dated_by=("SCANDATE",),
)
MIXED_AMYLOID, MIXED_TAU = _mixed_protocol(AMYLOID), _mixed_protocol(TAU)

SCAN_MRI = Layout(
    "NACC",
    "SCAN_MRI",
    file_name=f"{_SCAN}mrisbm",
    columns={
        **_IDENTITY,
        **dict.fromkeys(("SCANDT", "SCANDATE"), Day()),
        "ESTIMATEDTOTALINTRACRANIALVOL": shared.ICV,
        **dict.fromkeys(("LEFT_HIPPOCAMPUS", "RIGHT_HIPPOCAMPUS"), shared.HIPPOCAMPUS),
        **dict.fromkeys(("LEFT_LATERAL_VENTRICLE", "RIGHT_LATERAL_VENTRICLE"), shared.VENTRICLE),
        **dict.fromkeys(("LEFT_INF_LAT_VENT", "RIGHT_INF_LAT_VENT"), shared.TEMPORAL_HORN),
        **{
            f"{side}_{region}_GVOL": shared.CORTEX
            for region in ("ENTORHINAL", "FUSIFORM", "MIDDLETEMPORAL")
            for side in ("LH", "RH")
        },
        **dict.fromkeys(("LH_ENTORHINAL_AVGTH", "RH_ENTORHINAL_AVGTH"), shared.THICKNESS),
        **dict.fromkeys(("HIPPOCAMPUS", "LEFT_HIPPO", "RIGHT_HIPPO"), shared.HIPPOCAMPUS),
    },
    keys=("NACCID", "SCANDT|SCANDATE"),
    marks=("LEFT_HIPPOCAMPUS|LH_ENTORHINAL_GVOL|ESTIMATEDTOTALINTRACRANIALVOL|HIPPOCAMPUS|LEFT_HIPPO",),
    main=("LEFT_HIPPOCAMPUS+RIGHT_HIPPOCAMPUS|HIPPOCAMPUS|LEFT_HIPPO+RIGHT_HIPPO",),
    dated_by=("SCANDT", "SCANDATE"),
)

MIXED_MRI = Layout(
    "NACC",
    "MRI",
    file_name="mri",
    columns=_IDENTITY
    | _date_parts("MRIYR", "MRIMO", "MRIDY")
    | {"NACCICV": replace(shared.ICV, codes=_NO_VOLUME), "HIPPOVOL": replace(shared.HIPPOCAMPUS, codes=_NO_VOLUME)},
    keys=("NACCID", "MRIYR+MRIMO"),
    marks=("HIPPOVOL|NACCICV",),
    main=("HIPPOVOL", "MRIDY"),
    date_parts=("MRIYR", "MRIMO", "MRIDY"),
)

CSF = Layout(
    "NACC",
    "CSF",
    file_name="f?csf",
    columns={
        **_IDENTITY,
        **_date_parts("CSFLPYR", "CSFLPMO", "CSFLPDY"),
        **dict.fromkeys(("CSFABETA", "CSFTTAU", "CSFPTAU"), shared.CSF),
        **dict.fromkeys(
            ("CSFABMD", "CSFTTMD", "CSFPTMD"), coded({"ELISA": "1|elisa", "Luminex": "2|luminex", "other": "8|other.*"})
        ),
        **dict.fromkeys(("CSFABMDX", "CSFTTMDX", "CSFPTMDX"), Label()),
    },
    keys=("NACCID", "CSFLPYR+CSFLPMO"),
    marks=("CSFABETA|CSFTTAU|CSFPTAU",),
    main=("CSFABETA", "CSFLPDY"),
    date_parts=("CSFLPYR", "CSFLPMO", "CSFLPDY"),
)

LAYOUTS = (UDS, MIXED_AMYLOID, AMYLOID, MIXED_TAU, TAU, SCAN_MRI, MIXED_MRI, CSF)
