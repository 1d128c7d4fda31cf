"""Two download folders, from `studyline new` to a paper's figures."""

import re

import polars as pl
import pytest

from studyline.studies.elpac.data.simulation.downloads import simulate_downloads

pytestmark = pytest.mark.slow
BRIEF = """\
training: {restarts: 1, steps: 25, encoder_steps: 25}
folds: {count: 2}
stability: {resamples: 1}
evaluation: {resamples: 20}
compute: {workers: 1}
"""


@pytest.fixture(scope="module")
def done(unrun, tmp_path_factory):
    """A finished run, all that it printed, and the identifiers that it read."""
    lab = unrun.copy(tmp_path_factory.mktemp("downloads") / "lab")
    raw = lab.root / "data/raw/downloads"
    truth = simulate_downloads(raw, seed=2, people=400, subtypes=2, axes=1).visits
    planted, excluded = truth.filter(cohort="NACC")["subject"].unique().sort().head(2)
    (raw / f"nacc/notes on {planted}.csv").write_text(f"{planted},called\n")
    (uds,) = raw.glob("nacc/investigator_nacc*")
    table = pl.read_csv(uds, infer_schema=False)
    table = table.rename({"NACCUDSD": "DX_NEW"})
    table.with_columns(ANIMALS=pl.when(NACCID=planted).then("NACCID").otherwise("ANIMALS")).write_csv(uds)
    (lab.root / "data/raw/excluded.txt").write_text(excluded)

    assert lab.studyline("new", "ad", "--study", "elpac", "--data", raw).returncode == 0
    for old, new in (
        ("# columns: {DIAGNOSIS: DX}", "columns: {NACCUDSD: DX_NEW}"),
        ("# exclude_people", "exclude_people"),
        ("restricted: true", BRIEF + "#"),
        ("subtypes: 2", "subtypes: auto"),
        ("axes: 2", "axes: 1"),
    ):
        lab.edit(old, new, file="pipelines/ad.yaml")
    runs = [lab.studyline("run", "ad", "--json")]
    table.write_csv(uds)
    runs += [lab.studyline("run", "ad", "--json", *flags) for flags in (["--until", "harmonised"], [])]
    assert [run.returncode for run in runs] == [2, 0, 0], runs
    ptids = pl.read_parquet(lab.root / "data/ad/harmonised/visits.parquet")["ptid"].drop_nulls()
    return lab, "".join(run.stdout + run.stderr for run in runs), {*ptids, *truth.filter(cohort="NACC")["subject"]}


def test_no_identifier_reaches_a_log_the_report_mlflow_or_a_remote(done):
    lab, printed, identifiers = done
    anyone = re.compile("|".join(identifiers).encode())
    assert "ANIMALS" in printed
    assert not anyone.search(printed.encode())
    for folder in ("mlflow", ".dagster", "data/ad/report", "data/ad/model"):
        assert not [name for name, content in lab.files(folder).items() if anyone.search(content)]
    assert anyone.search(lab.files("data/ad")["data/ad/evaluation/stages.csv"])
    assert (lab.root / "dvc.yaml").read_text().count("push: false") == 9
    assert not list(lab.root.glob("data/raw/**/*.dvc"))


def test_the_report_has_what_a_paper_needs(done):
    lab, _, _ = done
    summary, report = lab.run(pipeline="ad"), lab.root / "data/ad/report"
    directions = ("", "adni_to_nacc_", "nacc_to_adni_")
    assert {f"{prefix}dementia_c_index_gain" for prefix in directions} | {"stage_rises"} <= summary["metrics"].keys()
    assert {"selection", "stability", "transfer", "outcome_dementia"} <= {file.stem for file in report.glob("*/*.svg")}
    assert (
        pl.read_csv(report / "figures/selection.csv").filter("chosen")["subtypes"].item()
        == summary["metrics"]["subtypes"]
    )
    assert {"ADNI CN", "NACC dementia"} <= set(pl.read_csv(report / "tables/table1.csv").columns)
    attrition = pl.read_csv(lab.root / "data/ad/cohort/attrition.csv")
    assert attrition.filter(step="listed for exclusion")["removed"].to_list() == [0, 1]
    assert attrition.group_by("cohort").last()["people"].sum() == summary["metrics"]["people"]
    methods = (report / "methods.txt").read_text()
    assert all(words in methods for words in ("within 180 days", "2-fold cross", "25 steps", "ComBat", "CN A-"))


def test_predict_takes_a_download_folder_or_the_harmonised_table(done):
    lab, _, _ = done
    for data, output in (("data/raw/downloads/nacc", "a.parquet"), ("data/ad/harmonised/visits.parquet", "b.parquet")):
        assert lab.studyline("predict", "ad", data, "--output", output).returncode == 0
    folder, table = (pl.read_parquet(lab.root / name).filter(cohort="NACC") for name in ("a.parquet", "b.parquet"))
    assert folder.select("id", "visit_date").equals(table.select("id", "visit_date"))
    assert folder["stage"].to_list() == pytest.approx(table["stage"].to_list(), abs=1e-5)
    assert not folder.select("id", "visit_date").is_duplicated().any()


def test_a_pipeline_drafted_on_the_harmonised_visits_reads_no_download_and_is_restricted_too(done):
    lab, _, _ = done
    lab.studyline("new", "older", "--study", "elpac", "--data", "data/ad/harmonised")
    lab.edit("restricted: true", BRIEF, file="pipelines/older.yaml")
    lab.edit("# include: {age: {min: 50}}", "include: {age: {min: 65}}", file="pipelines/older.yaml")
    summary = lab.run(pipeline="older")
    assert summary["upstream"] == {"ad/harmonised": "reused"}
    assert 40 < summary["metrics"]["people"] < lab.run(pipeline="ad")["metrics"]["people"]
    assert "dementia_c_index_gain" in summary["metrics"]
    assert (lab.root / "dvc.yaml").read_text().count("push: false") == 18
