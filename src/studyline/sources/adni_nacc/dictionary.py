"""The columns of the harmonised visits: type, unit, meaning, source and rule."""

from dataclasses import asdict, dataclass

import polars as pl


@dataclass(frozen=True)
class Entry:
    column: str
    unit: str
    meaning: str
    adni_source: str
    nacc_source: str
    rule: str
    dtype: type[pl.DataType] = pl.Float64


def _gap(modality: str, what: str, adni_date: str, nacc_date: str) -> Entry:
    rule = "Negative before the visit; blank without a date, as in ADNIMERGE. One to one, smallest gaps first"
    return Entry(f"{modality}_gap_days", "days", f"From the visit to the {what}", adni_date, nacc_date, rule, pl.Int64)


def _volume(column: str, region: str, adni: str, nacc: str) -> Entry:
    rule = "Left plus right, not adjusted for head size. Blank if a part is missing or failed QC"
    return Entry(column, "mm3", f"Volume of the {region}", adni, nacc, rule)


def _csf(column: str, analyte: str, adni: str, nacc: str, nacc_method: str) -> list[Entry]:
    tables = "UPENNBIOMK_ROCHE_ELECSYS, ADNIMERGE, UPENNBIOMK_MASTER"
    return [
        Entry(
            column,
            "pg/mL",
            f"CSF {analyte}",
            f"{tables}: {adni}",
            f"CSF: {nacc}",
            "On its assay's own scale, and at the bound if censored. Elecsys is preferred to AlzBio3",
        ),
        Entry(
            f"{column}_assay",
            "",
            f"The assay of {column}",
            tables,
            f"CSF: {nacc_method}, {nacc_method}X",
            "Elecsys, AlzBio3, ELISA, Luminex, Lumipulse, other or unknown",
            pl.String,
        ),
        Entry(
            f"{column}_censored",
            "",
            f"The side of {column} on which the true value lies",
            f"{tables}: {adni}, COMMENT",
            f"CSF: {nacc}",
            "above or below, from text such as >1700; blank if measured",
            pl.String,
        ),
    ]


def _plasma_by_assay(column: str, analyte: str) -> list[Entry]:
    source = f"UPENN_PLASMA_FUJIREBIO_QUANTERIX: {analyte}_Q, {analyte}_F"
    return [
        Entry(column, "pg/mL", f"Plasma {analyte}", source, "", "Simoa if measured, else Lumipulse; never averaged"),
        Entry(f"{column}_assay", "", f"The assay of {column}", source, "", "Simoa (_Q) or Lumipulse (_F)", pl.String),
    ]


_AS_RECORDED = "As recorded, without the column's missing codes"
_CARRIED = "The person's most frequent value, on all of their visits"
_TAU_RULE = "Over the inferior cerebellum. Not standardised: compare within a tracer only"

ENTRIES = (
    Entry("subject", "", "The person", "RID", "NACCID", "RID without padding; NACCID in capitals", pl.String),
    Entry("cohort", "", "The study", "", "", "ADNI or NACC", pl.String),
    Entry(
        "visit_date",
        "",
        "Date of the clinical visit",
        "DXSUM, ADNIMERGE: EXAMDATE",
        "UDS: VISITDATE, or VISITYR, VISITMO, VISITDAY",
        "ADNI's screening is folded into baseline and takes its date",
        pl.Date,
    ),
    Entry(
        "age",
        "years",
        "Age at the visit",
        "PTDEMOG: PTDOB; ADNIMERGE: AGE, Years_bl",
        "UDS: BIRTHYR, BIRTHMO, NACCAGE",
        "From the 15th of the month of birth; else AGE plus the time since entry, or NACCAGE; else the year of birth",
    ),
    Entry("sex", "", "female or male", "PTDEMOG, ADNIMERGE: PTGENDER", "UDS: SEX, NACCSEX", _CARRIED, pl.String),
    Entry("education", "years", "Education", "PTDEMOG, ADNIMERGE: PTEDUCAT", "UDS: EDUC", _CARRIED),
    Entry(
        "apoe4",
        "alleles",
        "Copies of APOE e4: 0, 1 or 2",
        "APOERES: GENOTYPE, or APGEN1, APGEN2; ADNIMERGE: APOE4",
        "UDS: NACCNE4S, NACCAPOE",
        "Counted from the genotype, on all of the person's visits",
    ),
    Entry(
        "site",
        "",
        "The centre",
        "PTID, else SITE, SITEID",
        "UDS: NACCADC",
        "The cohort and its number for the centre, as ADNI-002 or NACC-1234",
        pl.String,
    ),
    Entry(
        "diagnosis",
        "",
        "CN, impaired (not MCI; NACC only), MCI or dementia",
        "DXSUM: DIAGNOSIS, DXCHANGE, DXCURREN; ADNIMERGE: DX, DX_bl",
        "UDS: NACCUDSD",
        "3 is dementia in ADNI and MCI in NACC. DX_bl serves the baseline only",
        pl.String,
    ),
    Entry(
        "aetiology",
        "",
        "The clinician's primary cause: AD, Lewy body, MSA, PSP, CBD, FTLD, vascular, other or not impaired",
        "DXSUM: DXDDUE, DXMDUE, DXAD, DXOTHDEM, DXODES; ADNIMERGE: DX_bl",
        "UDS: NACCETPR, NACCALZD",
        "not impaired for CN; blank if unknown",
        pl.String,
    ),
    Entry(
        "mmse",
        "points, 0-30",
        "Mini-Mental State Examination",
        "MMSE: MMSCORE; ADNIMERGE: MMSE",
        "UDS: NACCMMSE",
        "If not measured, converted from moca (Monsell et al. 2016)",
    ),
    Entry("mmse_source", "", "Where mmse came from", "", "", "measured or MoCA", pl.String),
    Entry(
        "moca",
        "points, 0-30",
        "Montreal Cognitive Assessment, adjusted for education",
        "MOCA: MOCA, or the items; ADNIMERGE: MOCA",
        "UDS: NACCMOCA, MOCATOTS",
        "A raw score gains 1, up to 30, if education is known to be 12 years or less. NACCMOCA is already adjusted",
    ),
    Entry(
        "cdr_sum",
        "points, 0-18",
        "Clinical Dementia Rating, sum of boxes",
        "CDR, ADNIMERGE: CDRSB",
        "UDS: CDRSUM",
        "If blank, the sum of all six boxes",
    ),
    Entry("cdr_global", "0-3", "Global Clinical Dementia Rating", "CDR: CDGLOBAL", "UDS: CDRGLOB", _AS_RECORDED),
    Entry(
        "faq",
        "points, 0-30",
        "Functional Activities Questionnaire",
        "FAQ: FAQTOTAL; ADNIMERGE: FAQ",
        "UDS: BILLS to TRAVEL",
        "In NACC the sum of ten items, blank unless all were rated 0 to 3",
    ),
    Entry("trails_a", "seconds", "Trail Making Test A", "NEUROBAT: TRAASCOR", "UDS: TRAILA", "150 is a ceiling"),
    Entry(
        "trails_b", "seconds", "Trail Making Test B", "NEUROBAT, ADNIMERGE: TRABSCOR", "UDS: TRAILB", "300 is a ceiling"
    ),
    Entry("animals", "words", "Animals named in a minute", "NEUROBAT: CATANIMSC", "UDS: ANIMALS", _AS_RECORDED),
    Entry(
        "story_recall",
        "story units",
        "Delayed recall of a story",
        "NEUROBAT, ADNIMERGE: LDELTOTAL",
        "UDS: MEMUNITS, CRAFTDVR",
        "On its test's own scale: Logical Memory 0-25 if given, else Craft Story 0-44",
    ),
    Entry("story_recall_test", "", "The test of story_recall", "", "", "Logical Memory or Craft Story", pl.String),
    Entry(
        "ravlt_immediate",
        "words, 0-75",
        "Rey Auditory Verbal Learning Test, immediate recall",
        "NEUROBAT: AVTOT1 to AVTOT5; ADNIMERGE: RAVLT_immediate",
        "",
        "The sum of all five trials",
    ),
    Entry(
        "centiloids",
        "CL",
        "Amyloid PET burden",
        "UCBERKELEY_AMY_6MM: CENTILOIDS, SUMMARY_SUVR; ADNIMERGE: AV45, FBB",
        "SCAN_AMYLOID: CENTILOIDS",
        "As supplied; else, in ADNI only, from the whole-cerebellum SUVR (Royse et al. 2021)",
    ),
    Entry(
        "amyloid_tracer",
        "",
        "The tracer of centiloids",
        "UCBERKELEY_AMY_6MM: TRACER",
        "SCAN_AMYLOID: TRACER",
        "florbetapir, florbetaben, nav4694, pib or flutemetamol",
        pl.String,
    ),
    Entry(
        "amyloid_positive",
        "",
        "Amyloid status",
        "UCBERKELEY_AMY_6MM: AMYLOID_STATUS; the SUVR; centiloids; csf_abeta42",
        "SCAN_AMYLOID: AMYLOID_STATUS; centiloids; csf_abeta42; UDS: AMYLPET, AMYLCSF",
        "The first of amyloid_from that is known. PET: the supplied status, ADNI's SUVR thresholds, then "
        "centiloid_threshold. CSF: below 980 pg/mL on Elecsys or 192 on AlzBio3",
        pl.Boolean,
    ),
    Entry("amyloid_source", "", "What decided amyloid_positive", "", "", "pet, csf or clinician", pl.String),
    _gap("amyloid", "amyloid scan", "SCANDATE", "SCANDATE"),
    Entry(
        "tau_entorhinal",
        "SUVR",
        "Tau PET in the entorhinal cortex",
        "UCBERKELEY_TAU_6MM, UCBERKELEYAV1451: CTX_ENTORHINAL_SUVR",
        "SCAN_TAU: CTX_ENTORHINAL_SUVR",
        _TAU_RULE,
    ),
    Entry(
        "tau_meta_temporal",
        "SUVR",
        "Tau PET in the temporal meta-region",
        "UCBERKELEY_TAU_6MM, UCBERKELEYAV1451: META_TEMPORAL_SUVR",
        "SCAN_TAU: META_TEMPORAL_SUVR",
        _TAU_RULE,
    ),
    Entry(
        "tau_tracer",
        "",
        "The tracer of the tau scan",
        "UCBERKELEY_TAU_6MM: TRACER",
        "SCAN_TAU: TRACER",
        "flortaucipir, mk6240, pi2620 or gtp1",
        pl.String,
    ),
    _gap("tau", "tau scan", "SCANDATE", "SCANDATE"),
    Entry(
        "icv",
        "mm3",
        "Intracranial volume",
        "UCSFFSX: ST10CV; ADNIMERGE: ICV",
        "SCAN_MRI: ESTIMATEDTOTALINTRACRANIALVOL; MRI: NACCICV",
        "CEREBRUMTCV is the cerebrum's only, and is never used",
    ),
    _volume(
        "hippocampus",
        "hippocampus",
        "UCSFFSX: ST29SV, ST88SV; ADNIMERGE: Hippocampus",
        "SCAN_MRI: LEFT_HIPPOCAMPUS, RIGHT_HIPPOCAMPUS, else HIPPOCAMPUS or LEFT_HIPPO, RIGHT_HIPPO; MRI: HIPPOVOL",
    ),
    _volume(
        "entorhinal",
        "entorhinal cortex",
        "UCSFFSX: ST24CV, ST83CV; ADNIMERGE: Entorhinal",
        "SCAN_MRI: LH_ENTORHINAL_GVOL, RH_ENTORHINAL_GVOL",
    ),
    _volume(
        "fusiform",
        "fusiform gyrus",
        "UCSFFSX: ST26CV, ST85CV; ADNIMERGE: Fusiform",
        "SCAN_MRI: LH_FUSIFORM_GVOL, RH_FUSIFORM_GVOL",
    ),
    _volume(
        "middle_temporal",
        "middle temporal gyrus",
        "UCSFFSX: ST40CV, ST99CV; ADNIMERGE: MidTemp",
        "SCAN_MRI: LH_MIDDLETEMPORAL_GVOL, RH_MIDDLETEMPORAL_GVOL",
    ),
    _volume(
        "ventricles",
        "lateral and inferior lateral ventricles",
        "UCSFFSX: ST30SV, ST37SV, ST89SV, ST96SV; ADNIMERGE: Ventricles",
        "SCAN_MRI: LEFT_ and RIGHT_LATERAL_VENTRICLE, LEFT_ and RIGHT_INF_LAT_VENT",
    ),
    Entry(
        "entorhinal_thickness",
        "mm",
        "Thickness of the entorhinal cortex",
        "UCSFFSX: ST24TA, ST83TA",
        "SCAN_MRI: LH_ENTORHINAL_AVGTH, RH_ENTORHINAL_AVGTH",
        "The mean of both sides",
    ),
    Entry(
        "mri_method",
        "",
        "The pipeline and field strength of the MRI measures",
        "UCSFFSX: FIELD_STRENGTH; ADNIMERGE: FLDSTRENG",
        "SCAN_MRI, MRI",
        "FreeSurfer 3T, FreeSurfer 1.5T or FreeSurfer; without FreeSurfer values, SCAN volumetrics or "
        "NACC mixed protocol",
        pl.String,
    ),
    _gap("mri", "MRI", "EXAMDATE", "SCANDT, or MRIYR, MRIMO, MRIDY"),
    *_csf("csf_abeta42", "amyloid beta 42", "ABETA42, ABETA", "CSFABETA", "CSFABMD"),
    *_csf("csf_tau", "total tau", "TAU", "CSFTTAU", "CSFTTMD"),
    *_csf("csf_ptau", "phosphorylated tau 181", "PTAU", "CSFPTAU", "CSFPTMD"),
    _gap("csf", "lumbar puncture", "EXAMDATE, DRAWDTE", "CSFLPYR, CSFLPMO, CSFLPDY"),
    Entry(
        "plasma_ptau217",
        "pg/mL",
        "Plasma phosphorylated tau 217",
        "UPENN_PLASMA_FUJIREBIO_QUANTERIX: pT217_F",
        "",
        "Lumipulse",
    ),
    Entry(
        "plasma_abeta_ratio",
        "ratio",
        "Plasma amyloid beta 42 over 40",
        "UPENN_PLASMA_FUJIREBIO_QUANTERIX: AB42_AB40_F, or AB42_F, AB40_F",
        "",
        "Lumipulse. As supplied, else from its parts",
    ),
    *_plasma_by_assay("plasma_nfl", "NfL"),
    *_plasma_by_assay("plasma_gfap", "GFAP"),
    _gap("plasma", "blood draw", "EXAMDATE", ""),
    Entry("ptid", "", "ADNI's other identifier, SITE_S_RID", "PTID", "", "In capitals", pl.String),
)

SCHEMA = pl.Schema({entry.column: entry.dtype for entry in ENTRIES})


def dictionary() -> pl.DataFrame:
    """One row for each column of the visits."""
    return pl.DataFrame([{key: text for key, text in asdict(entry).items() if key != "dtype"} for entry in ENTRIES])
