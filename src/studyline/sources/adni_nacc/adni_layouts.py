"""ADNI's tables. Names and codes are from ADNI's public documentation and from public analysis code."""

from collections.abc import Mapping
from dataclasses import replace

from studyline.sources.adni_nacc import shared_cells as shared
from studyline.sources.adni_nacc.cells import Cell, Concentration, Day, Label, Number, Text, coded
from studyline.sources.adni_nacc.layout import Layout
from studyline.sources.adni_nacc.shared_cells import ABSENT
from studyline.sources.adni_nacc.spellings import e4_copies, month_of_birth

_WHO = "RID|PTID"
_FORM_DATES = ("VISDATE", "EXAMDATE")
_IDENTITY: dict[str, Cell] = {
    "RID": Text(),
    "PTID": Text(),
    "SITE": Text(),
    "SITEID": Text(),
    "VISCODE": Label(),
    "VISCODE2": Label(),
}


def _table(
    name: str,
    columns: Mapping[str, Cell],
    main: str,
    *,
    dated_by: tuple[str, ...] = _FORM_DATES,
    marks: tuple[str, ...] = (),
    unless: tuple[str, ...] = (),
) -> Layout:
    """A table whose rows a date or a visit code places. Unless `marks` says more, its main columns identify it."""
    dated = "|".join(dated_by)
    return Layout(
        "ADNI",
        name,
        file_name=name.lower(),
        columns=_IDENTITY | dict.fromkeys(dated_by, Day()) | dict(columns),
        keys=(_WHO, f"{dated}|VISCODE2|VISCODE") if dated else (_WHO,),
        marks=marks or (main,),
        main=(main,) if dated_by in ((), _FORM_DATES) else (main, dated),  # a form does well with its visit code
        unless=unless,
        dated_by=dated_by,
    )


def _score(high: float) -> Number:
    return Number(0, high, ABSENT)


def _seconds(ceiling: float) -> Number:
    return Number(1, ceiling, (*ABSENT, 0))


# Words describe a change too, as in "Conversion: NL to MCI", so the last one counts.
_CN, _MCI, _DEMENTIA = (
    r"(.*\W)?(cn|nl|normal|smc)",
    r"(.*\W)?([el]?mci|mild cognitive impairment)",
    r"(.*\W)?(dementia|ad)",
)
_DIAGNOSIS = coded({"CN": f"1|{_CN}", "MCI": f"2|{_MCI}", "dementia": f"3|{_DEMENTIA}"})
_DUE_TO = coded({"other": "2|.*other.*", "AD": "1|.*alzheimer.*|ad"})
_TICKED = coded({"yes": "1|yes|true", "no": "0|no|false"})
_FIELD_STRENGTH = coded({"1.5T": r"1[.,]5 ?(t.*)?", "3T": r"(3([.,]0)?|2[.,]9) ?(t.*)?"})
_EDUCATION = _score(36)

ADNIMERGE = replace(
    _table(
        "ADNIMERGE",
        {
            "DX": _DIAGNOSIS,
            "DX_bl": _DIAGNOSIS,
            "AGE": Number(18, 120, ABSENT),
            "Years_bl": Number(-1, 60, (-4,)),
            "EXAMDATE_bl": Day(),
            "PTGENDER": shared.SEX,
            "PTEDUCAT": _EDUCATION,
            "APOE4": shared.E4_COPIES,
            "MMSE": _score(30),
            "MOCA": _score(30),
            "CDRSB": shared.CDR_SUM,
            "FAQ": _score(30),
            "TRABSCOR": _seconds(300),
            "LDELTOTAL": _score(25),
            "RAVLT_immediate": _score(75),
            "AV45": shared.SUVR,
            "FBB": shared.SUVR,
            **dict.fromkeys(("ABETA", "TAU", "PTAU"), shared.CSF),
            "FLDSTRENG": _FIELD_STRENGTH,
            "ICV": shared.ICV,
            "Hippocampus": shared.HIPPOCAMPUS,
            **dict.fromkeys(("Entorhinal", "Fusiform", "MidTemp"), shared.CORTEX),
            "Ventricles": shared.VENTRICLE,
        },
        "DX|DX_bl",
        dated_by=("EXAMDATE",),
        marks=("DX|DX_bl|Years_bl",),
    ),
    keys=(_WHO, "EXAMDATE"),
    holds_visits=True,
)

DXSUM = replace(
    _table(
        "DXSUM",
        {
            "DIAGNOSIS": _DIAGNOSIS,
            "DXCURREN": _DIAGNOSIS,
            "DXCHANGE": coded({"CN": f"1|7|9|{_CN}", "MCI": f"2|4|8|{_MCI}", "dementia": f"3|5|6|{_DEMENTIA}"}),
            "DXMDUE": _DUE_TO,
            "DXDDUE": _DUE_TO,
            "DXAD": _TICKED,
            "DXOTHDEM": _TICKED,
            # Numbered as since ADNI GO. ADNI1 numbers the causes differently, and has no DXDDUE.
            "DXODES": coded(
                {"FTLD": "1|fronto.*", "CBD": "8|corticobasal.*", "vascular": "9|vascular.*", "other": ".*"}
            ),
        },
        "DIAGNOSIS|DXCHANGE|DXCURREN",
        dated_by=("EXAMDATE", "VISDATE"),
    ),
    file_name="dxsum(_pdxconv)?(_adniall)?",
    keys=(_WHO, "EXAMDATE|VISDATE"),
    holds_visits=True,
)

PTDEMOG = replace(
    _table(
        "PTDEMOG",
        {
            "PTGENDER": shared.SEX,
            "PTEDUCAT": _EDUCATION,
            "PTDOB": Label(month_of_birth),
            "PTDOBYY": Label(month_of_birth),
            "PTDOBMM": Number(1, 12, ABSENT),
        },
        "PTGENDER|PTDOB|PTDOBYY|PTEDUCAT",
        dated_by=(),
    ),
    main=("PTGENDER", "PTDOB|PTDOBYY", "PTEDUCAT"),
)

APOERES = _table(
    "APOERES",
    {"GENOTYPE": Label(e4_copies), **dict.fromkeys(("APGEN1", "APGEN2"), Number(2, 4, ABSENT))},
    "GENOTYPE|APGEN1+APGEN2",
    dated_by=(),
)

MMSE = _table("MMSE", {"MMSCORE": _score(30)}, "MMSCORE")

CDR_BOXES = ("CDMEMORY", "CDORIENT", "CDJUDGE", "CDCOMMUN", "CDHOME", "CDCARE")
CDR = _table(
    "CDR",
    {"CDRSB": shared.CDR_SUM, **dict.fromkeys(("CDGLOBAL", *CDR_BOXES), shared.CDR_RATING)},
    f"CDRSB|{'+'.join(CDR_BOXES)}",
    marks=("CDRSB|CDGLOBAL|CDMEMORY",),
)

FAQ = _table("FAQ", {"FAQTOTAL": _score(30)}, "FAQTOTAL")

MOCA_ONE_POINT = (
    *("TRAILS", "CUBE", "CLOCKCON", "CLOCKNO", "CLOCKHAN", "LION", "RHINO", "CAMEL", "DIGFOR", "DIGBACK"),
    *("REPEAT1", "REPEAT2", "ABSTRAN", "ABSMEAS", "DATE", "MONTH", "YEAR", "DAY", "PLACE", "CITY"),
)
MOCA_SEVENS = tuple(f"SERIAL{number}" for number in range(1, 6))
MOCA_RECALL = tuple(f"DELW{number}" for number in range(1, 6))
MOCA = _table(
    "MOCA",
    {
        "MOCA": _score(30),
        **dict.fromkeys((*MOCA_ONE_POINT, *MOCA_SEVENS), coded({"1": "1|correct", "0": "0|incorrect"})),
        # A word recalled after a cue scores nothing.
        **dict.fromkeys(MOCA_RECALL, coded({"1": "1|correct( with no cue)?", "0": "0|2|3|incorrect|correct with.*"})),
        "LETTERS": _score(99),
        "FFLUENCY": _score(99),
    },
    f"MOCA|{'+'.join((*MOCA_ONE_POINT, *MOCA_SEVENS, *MOCA_RECALL))}+LETTERS+FFLUENCY",
    marks=("MOCA|RHINO",),
)

RAVLT_TRIALS = tuple(f"AVTOT{number}" for number in range(1, 6))
NEUROBAT = _table(
    "NEUROBAT",
    {
        **dict.fromkeys(RAVLT_TRIALS, _score(15)),
        "LDELTOTAL": _score(25),
        "TRAASCOR": _seconds(150),
        "TRABSCOR": _seconds(300),
        "CATANIMSC": _score(77),
    },
    "LDELTOTAL|AVTOT1|TRAASCOR|TRABSCOR|CATANIMSC",
)

_PET: dict[str, Cell] = {
    "TRACER": shared.TRACER,
    "PROCESSDATE": Day(),
    # -1 is a scan that nobody has assessed, which is kept like one without a flag.
    "qc_flag": coded({"pass": "2|pass|full pass", "partial": "1|partial.*", "fail": "0|-2|fail.*|cannot.*"}),
}

AMYLOID = replace(
    _table(
        "UCBERKELEY_AMY_6MM",
        _PET | {"CENTILOIDS": shared.CENTILOIDS, "SUMMARY_SUVR": shared.SUVR, "AMYLOID_STATUS": shared.POSITIVE},
        "CENTILOIDS|SUMMARY_SUVR+TRACER",
        dated_by=("SCANDATE", "EXAMDATE"),
        marks=("CENTILOIDS|AMYLOID_STATUS|SUMMARY_SUVR+TRACER",),
    ),
    file_name="ucberkeley_amy(_6mm)?",
)

_TAU_REGIONS: dict[str, Cell] = dict.fromkeys(("META_TEMPORAL_SUVR", "CTX_ENTORHINAL_SUVR"), shared.SUVR)
TAU = replace(
    _table(
        "UCBERKELEY_TAU_6MM",
        _PET | _TAU_REGIONS,
        shared.TAU_REGIONS,
        dated_by=("SCANDATE", "EXAMDATE"),
        unless=shared.NOT_TAU,
        marks=(shared.TAU_REGIONS, "SCANDATE|TRACER"),
    ),
    file_name="ucberkeley_tau(_6mm)?",
    main=("META_TEMPORAL_SUVR", "TRACER", "SCANDATE|EXAMDATE"),
)
OLD_TAU = replace(
    _table(
        "UCBERKELEYAV1451",
        _TAU_REGIONS | {"INFERIORCEREBELLUM_SUVR": shared.SUVR},
        "META_TEMPORAL_SUVR",
        dated_by=("EXAMDATE", "SCANDATE"),
        unless=(*shared.NOT_TAU, "SCANDATE", "TRACER"),
        marks=(shared.TAU_REGIONS,),
    ),
    file_name="ucberkeley_?av1451(_8mm)?",
    keys=(_WHO, "EXAMDATE|SCANDATE|VISCODE2", "INFERIORCEREBELLUM_SUVR"),
)

_MRI_QC = coded({"pass": "pass", "partial": "partial", "hippocampus only": "hippocampus only", "fail": "fail"})
_FREESURFER = _table(
    "UCSFFSX7",
    {
        **dict.fromkeys(("FIELD_STRENGTH", "FLDSTRENG"), _FIELD_STRENGTH),
        "RUNDATE": Day(),
        **dict.fromkeys(("OVERALLQC", "TEMPQC", "VENTQC", "HIPPOQC", "LHIPQC", "RHIPQC"), _MRI_QC),
        "ST10CV": shared.ICV,
        **dict.fromkeys(("ST29SV", "ST88SV"), shared.HIPPOCAMPUS),
        **dict.fromkeys(("ST24CV", "ST83CV", "ST26CV", "ST85CV", "ST40CV", "ST99CV"), shared.CORTEX),
        **dict.fromkeys(("ST24TA", "ST83TA"), shared.THICKNESS),
        **dict.fromkeys(("ST37SV", "ST96SV"), shared.VENTRICLE),
        **dict.fromkeys(("ST30SV", "ST89SV"), shared.TEMPORAL_HORN),
    },
    "ST29SV+ST88SV",
    dated_by=("EXAMDATE",),
    marks=("ST10CV|ST29SV|ST24CV|ST24TA|ST26CV|ST40CV|ST37SV",),
)
# Only their names tell the versions apart. The newest comes first, and is preferred.
FREESURFER = tuple(
    replace(_FREESURFER, name=name, file_name=name.lower())
    for name in ("UCSFFSX7", "UCSFFSX6", "UCSFFSX51", "UCSFFSX51_ADNI1_3T", "UCSFFSX")
)

ELECSYS = _table(
    "UPENNBIOMK_ROCHE_ELECSYS",
    {**dict.fromkeys(("ABETA42", "TAU", "PTAU"), shared.CSF), "COMMENT": Label(), "RUNDATE": Day()},
    "ABETA42",
    dated_by=("EXAMDATE",),
    marks=("ABETA42", "TAU|PTAU"),  # tables of other amyloid assays have an ABETA42 too
)
ALZBIO3 = _table(
    "UPENNBIOMK_MASTER",
    {**dict.fromkeys(("ABETA", "TAU", "PTAU"), shared.CSF), "BATCH": Label(), "RUNDATE": Day()},
    "ABETA",
    dated_by=("DRAWDTE", "EXAMDATE"),
    marks=("ABETA", "DRAWDTE"),
)

_PLASMA_ANALYTES = ("pT217_F", "AB42_F", "AB40_F", "AB42_AB40_F", "NfL_Q", "NfL_F", "GFAP_Q", "GFAP_F")
PLASMA = _table(
    "UPENN_PLASMA_FUJIREBIO_QUANTERIX",
    dict.fromkeys(_PLASMA_ANALYTES, Concentration(0.0001, 100_000, (*ABSENT, -5, 0))),
    "|".join(_PLASMA_ANALYTES),
    dated_by=("EXAMDATE",),
)

LAYOUTS = (
    *(ADNIMERGE, DXSUM, PTDEMOG, APOERES, MMSE, CDR, FAQ, MOCA, NEUROBAT),
    *(AMYLOID, TAU, OLD_TAU, *FREESURFER, ELECSYS, ALZBIO3, PLASMA),
)
