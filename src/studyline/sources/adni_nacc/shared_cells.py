"""Columns that mean the same in both cohorts."""

from studyline.sources.adni_nacc.cells import Concentration, Number, Volume, coded

ABSENT = (-4, -1)  # not collected; and in ADNI1, not answered

SEX = coded({"male": "1|m|male|man", "female": "2|f|female|woman"}, codes="8|9|prefer not.*|don.t know")
POSITIVE = coded({"0": "0|no|false|negative|normal", "1": "1|yes|true|positive|abnormal"}, codes="8")
E4_COPIES = coded({"0": "0|no e4.*", "1": "1( cop.*)?", "2": "2( cop.*)?"}, codes="9")

CDR_SUM = Number(0, 18, (*ABSENT, 99), impossible=(16.5, 17.5))
CDR_RATING = Number(0, 3, (*ABSENT, 99), impossible=(1.5, 2.5))

CENTILOIDS = Number(-150, 500)  # -4 and -1 are real values here
SUVR = Number(0.05, 20, (*ABSENT, 0))
THICKNESS = Number(0.5, 7, (*ABSENT, 0))
CSF = Concentration(0.1, 20_000, (*ABSENT, 0, 8888, 9999))

ICV = Volume(300_000, 4_000_000)
HIPPOCAMPUS = Volume(100, 20_000)
CORTEX = Volume(100, 30_000)
VENTRICLE = Volume(500, 450_000)
TEMPORAL_HORN = Volume(30, 20_000)

AMYLOID_TRACERS = {
    "florbetapir": "3|fbp|.*av.?45.*|.*florbetapir.*",
    "florbetaben": "4|fbb|.*florbetaben.*",
    "nav4694": "5|nav|.*nav.?4694.*",
    "pib": "2|(.*\\W)?pib(\\W.*)?",
    "flutemetamol": "10|.*flutemetamol.*",
}
TAU_TRACERS = {
    "flortaucipir": "6|ftp|.*av.?1451.*|.*flortaucipir.*",
    "mk6240": "7|mk|.*mk.?6240.*",
    "pi2620": "8|pi|.*pi.?2620.*",
    "gtp1": "9|.*gtp.?1.*",
}
TRACER = coded(AMYLOID_TRACERS | TAU_TRACERS | {"fdg": "1|.*fdg.*"}, codes="99")

# Amyloid and FDG tables have the same regional columns as tau tables.
NOT_TAU = (
    "CENTILOIDS",
    "AMYLOID_STATUS",
    "SUMMARY_SUVR",
    "SUMMARYSUVR_WHOLECEREBNORM",
    "GAAIN_SUMMARY_SUVR",
    "NPDKA_SUMMARY_SUVR",
    "FDG_METAROI_SUVR",
)
TAU_REGIONS = "META_TEMPORAL_SUVR|CTX_ENTORHINAL_SUVR"
