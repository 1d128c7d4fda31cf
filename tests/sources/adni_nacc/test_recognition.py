"""Finding the tables in a folder, and saying what is wrong with it."""

import subprocess
import sys

import pytest

from studyline.errors import InputError
from studyline.settings import parse
from studyline.sources.adni_nacc.harmonise import harmonise
from studyline.sources.adni_nacc.settings import Downloads, ReadingRules

DXSUM = "RID,EXAMDATE,DIAGNOSIS\n1,2020-01-01,1"
UDS = "NACCID,VISITYR,VISITMO,VISITDAY,NACCUDSD\nNACC1,2020,1,1,{}"
TAU = "RID,SCANDATE,TRACER,META_TEMPORAL_SUVR\n1,2020-01-01,FTP,{}"


def test_the_best_named_and_then_the_newest_file_is_read(adni):
    result = adni(
        {
            "DXSUM_31Dec2025.csv": DXSUM,
            "All_Subjects_DXSUM_01Feb2026.csv": DXSUM.replace(",1", ",2"),
            "APOERES_01Jan2020.csv": "RID,GENOTYPE\n1,4/4",
            "RMT_APOERES_01Feb2026.csv": "RID,GENOTYPE\n1,3/3",
            "UCBERKELEY_TAU_6MM.csv": TAU.format(1.5),
            "UCBERKELEY_TAUPVC_6MM_01Feb2026.csv": TAU.format(2.5),
            "one.csv": "RID,VISDATE,MMSCORE,update_stamp\n1,2020-01-01,25,2024-05-01 10:00:00.0",
            "two.csv": "RID,VISDATE,MMSCORE,update_stamp\n1,2020-01-01,26,2021-05-01 10:00:00.0",
            "CDR.csv": "RID,VISDATE,CDRSB\n1,2020-01-01,2",
            "backup/CDR (1).csv": "RID,VISDATE,CDRSB\n1,2020-01-01,2",
            "NEUROBAT.csv": "RID,VISDATE,TRABSCOR",
            "._DXSUM.csv": b"\0\5\x16\7",
        }
    )
    assert result.of(1, "diagnosis", "apoe4", "tau_meta_temporal", "mmse", "cdr_sum") == [("MCI", 2, 1.5, 25, 2)]
    assert result.harmonised.tables.filter(status="superseded").height == 5
    assert sum("supersedes" in warning for warning in result.warnings) == 4
    assert result.warned("ADNI: no visit has amyloid PET, MRI, CSF, plasma")


def test_the_highest_freeze_is_read(nacc):
    result = nacc({"investigator_nacc9.csv": UDS.format(1), "investigator_ftldlbd_nacc70.csv": UDS.format(4)})
    assert result.of("NACC1", "diagnosis") == ["dementia"]


def test_doubtful_files_get_a_warning_and_strangers_are_never_named(adni):
    result = adni(
        {
            "DXSUM.csv": DXSUM,
            "UCBERKELEY_TAUPVC_6MM.csv": TAU.format(2.5),
            "MMSE.csv": "RID,VISDATE,MMSE_TOTAL\n1,2020-01-01,25",
            "secret scans.csv": "RID,WHEN,CENTILOIDS\n1,2020-01-01,25",
            "secret.xlsx": "damaged",
            "secret.csv": "RID,ADDRESS\n1,secret",
        },
        columns={"MMSCORE": "MMSE_TOTL"},
    )
    assert result.warned("UCBERKELEY_TAUPVC_6MM.csv", "related table")
    assert result.warned("MMSE.csv has no column 'MMSCORE'", "source.columns")
    assert result.warned("looks like ADNI's table UCBERKELEY_AMY_6MM", "'SCANDATE'", "source.columns")
    assert result.warned("`MMSCORE: MMSE_TOTL` matches no file")
    assert result.warned("1 file(s) were passed over")
    assert "secret" not in f"{result.warnings}{result.harmonised.tables.write_csv()}"


def test_a_column_map_rescues_a_release(adni):
    files = {
        "new.csv": "ID,SEEN,Dx Now\n1,2020-01-01,2",
        "MMSE.csv": "RID,ID,VISDATE,MMSCORE,CORRECTED\n1,77,2020-01-01,25,26",
    }
    result = adni(files, columns={"RID": "ID", "examdate": "seen", "DIAGNOSIS": "DX_NOW", "MMSE.MMSCORE": "CORRECTED"})
    assert result.of(1, "diagnosis", "mmse") == [("MCI", 26)]
    assert not result.warned("source.columns")


@pytest.mark.parametrize(
    ("files", "fault"),
    [
        ({}, "holds no table of ADNI's visits. Expected DXSUM or ADNIMERGE"),
        ({"secret.csv": UDS.format(1)}, "Are `adni` and `nacc` swapped"),
        ({"secret.zip": b"PK"}, "extract that first"),
        ({"DXSUM.csv": DXSUM.replace("EXAMDATE", "SEEN")}, "DXSUM.csv looks like .* 'EXAMDATE'.* `source.columns`"),
        ({"secret.csv": DXSUM.replace("RID", "WHO")}, "A file looks like .* no column 'RID'"),
        ({"DXSUM.csv": DXSUM.encode("utf-16")}, "DXSUM.csv: not utf-8 text"),
        ({"DXSUM.csv": "RID,EXAMDATE,DIAGNOSIS"}, "DXSUM.csv: no row has both a person and a date"),
        ({"DXSUM.csv": DXSUM.replace("2020-01-01", "1/2/2020")}, "row 2, column 'EXAMDATE'.* Set `dates`"),
        ({"a.csv": DXSUM, "b.csv": DXSUM + "\n2,2020-01-01,1"}, "a.csv and b.csv could each be ADNI's table DXSUM"),
        (
            {"DXSUM.csv": DXSUM + "\nsecret,2020", "MMSE.csv": "RID,VISDATE,MMSCORE\n1,2020-01-01,secret"},
            "DXSUM.csv, row 3: expected 3 cells.*\nMMSE.csv, row 2, column 'MMSCORE'.* Correct or empty the cell",
        ),
    ],
)
def test_faults_of_a_folder(adni, files, fault):
    with pytest.raises(InputError, match=fault) as raised:
        adni(files)
    assert "secret" not in str(raised.value)


def test_both_folders_are_checked_at_once(write):
    folder = write({"nacc.zip": b"PK"})
    with pytest.raises(InputError, match=r"source.adni: .* does not exist.*\nsource.nacc: .* is a file"):
        harmonise(folder / "absent", folder / "nacc.zip", ReadingRules())


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"adni": None}, "Expected `adni`, `nacc` or both"),
        ({"columns": {"NACCUDS": "STATUS"}}, "Did you mean 'NACCUDSD'"),
        ({"columns": {"COG_STATUS": "NACCUDSD"}}, "looks reversed"),
        ({"columns": {"DXSUMM.EXAMDATE": "SEEN"}}, "not a table. Did you mean 'DXSUM'"),
        ({"amyloid_from": ["pets"]}, "Did you mean 'pet'"),
        ({"window_days": -1}, "window_days"),
        ({"missing": [-4]}, "Unknown key"),
    ],
)
def test_faults_of_the_settings(keys, fault):
    with pytest.raises(InputError, match=fault):
        parse(Downloads, {"kind": "adni_nacc", "adni": "folder"} | keys, "source")


def test_the_settings_load_without_polars():
    code = "import sys, studyline.sources.adni_nacc.settings; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
