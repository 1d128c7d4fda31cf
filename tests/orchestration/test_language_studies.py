"""EDITORS, EAT, the Jacobian study, EDMA and E-GEO from their commands."""

import polars as pl
import pytest

pytestmark = pytest.mark.slow


def test_editors_answers_questioned_texts_and_keeps_a_restricted_corpus_out_of_its_report(tiny_lab):
    lab = tiny_lab("editors")
    lab.run()
    assert lab.studyline("predict", "tiny", lab.tiny.NEW_DATA, "--output", "a.csv").returncode == 0
    (predicted,) = pl.read_csv(lab.root / "a.csv").to_dicts()
    (reported,) = pl.read_csv(lab.root / "data/tiny/report/tables/questioned.csv").to_dicts()
    assert (reported["Answer"], reported["Probability"]) == (predicted["author"], round(predicted["probability"], 2))
    assert lab.json("editors", "imitate", "data/tiny/model", "A rope on the deck", "--author", "Amber")["text"]
    assert lab.computed("--set", "abstention.rate=0.3") == ["model", "answers", "evaluation", "report"]
    assert "attributor" not in lab.computed("--set", "imitation.epochs=2")

    lab.edit("split: {outsiders: Indigo}", "restricted: true")
    lab.run()
    for content in lab.files("data/tiny/report").values():
        assert not any(word in content for word in (b"Amber", b"unsigned", b"There is"))


def test_eat_diagnoses_without_training_and_its_export_generates(tiny_lab):
    lab = tiny_lab("eat")
    metrics = lab.run()["metrics"]
    assert "controls" not in lab.computed("--set", "eviction.ratio=0.25")
    written = lab.json("eat", "generate", "data/tiny/model", "There was a rope", "--tokens", "5")
    assert (
        lab.studyline("predict", "tiny", lab.tiny.NEW_DATA, "--output", "a.parquet", "--read", "tokens=5").returncode
        == 0
    )
    assert pl.read_parquet(lab.root / "a.parquet")["completion"][0] == written["text"]
    alone = lab.json(
        "eat", "diagnose", "data/raw/lm", "data/raw/texts", "--group", "16", "--windows", "3", "--ratio", "0"
    )
    assert alone["metrics"]["changed"] == 0
    assert alone["metrics"]["both.perplexity"] == pytest.approx(alone["metrics"]["quantised.perplexity"])

    lab.edit("training: {tokens: 280, rank: 2, validation_windows: 1}\n", "")
    shown = lab.run()
    assert list(shown["assets"]) == ["items", "diagnosis", "evaluation", "report"]
    assert shown["metrics"].items() < metrics.items()


def test_jacobians_takes_changed_weights_for_a_changed_input_and_workers_change_nothing(tiny_lab):
    lab = tiny_lab("jacobians")
    lab.run()
    before = lab.outputs()
    lab.edit("workers: 1", "workers: 2")
    assert lab.computed("--force", "trained") == ["trained"]
    assert lab.outputs() == before
    lab.edit('"rms_norm_eps": 1e-06', '"rms_norm_eps": 0.01', "data/raw/lm/config.json")
    assert "trained" in lab.computed()
    assert lab.studyline("jacobians", "spectra", "data/raw/lm", "There was a rope", "--output", "a.csv").returncode == 0
    assert pl.read_csv(lab.root / "a.csv")["layer"].to_list() == [0, 1, 2]
    lab.edit('"llama"', '"t5"', "data/raw/lm/config.json")
    assert "its architecture, t5, is not supported" in str(lab.run(status=2))


@pytest.mark.parametrize("study", ["editors", "eat", "jacobians"])
def test_a_draft_loads_and_its_data_passes(tiny_lab, study):
    lab = tiny_lab(study)
    assert lab.studyline("new", "ours", "--study", study, "--data", "data/raw/texts").returncode == 0
    first, *settings = {
        "editors": ["excerpts", "--set", "passages.words=20"],
        "eat": ["items", "--set", "windows.prefix=64"],
        "jacobians": ["windows"],
    }[study]
    assert lab.computed("--until", first, *settings, pipeline="ours") == [first]


def test_edma_says_its_calls_first_and_keeps_restricted_files_out_of_its_report(tiny_lab):
    lab = tiny_lab("edma")
    said = lab.shell("studyline run tiny")
    assert said.index("reader: at most") < said.index("answers: running")
    assert b"Which river has the club" in (lab.root / "data/tiny/report/index.html").read_bytes()
    assert lab.computed("--set", "controls.arms=[random]") == ["budget", "control_answers", "evaluation", "report"]

    (own := lab.root / "data/raw/own").mkdir()
    (own / "Smith.txt").write_text("Smith rows on the Eden.")
    (own / "questions.csv").write_text("question,answer\nWhere does Smith row?,Eden\n")
    found = lab.json("edma", "ask", "Where does Smith row?", "data/raw/own", "--pipeline", "tiny")
    assert found["steps"][-1]["evidence"] == [{"item": "Smith.txt:1", "text": "Smith: Smith rows on the Eden."}]
    assert lab.studyline("new", "ours", "--study", "edma", "--data", "data/raw/own").returncode == 0
    assert lab.computed("--until", "budget", pipeline="ours") == ["corpus", "budget"]
    lab.edit("source: {kind: multimodalqa, path: data/raw/clubs}", "source: {path: data/raw/own}\nrestricted: true")
    lab.run()
    assert not any(b"Smith" in content for content in lab.files("data/tiny/report").values())


def test_egeo_says_its_calls_first_and_names_what_small_models_cannot_test(tiny_lab):
    lab = tiny_lab("egeo")
    said = lab.shell("studyline run tiny")
    assert said.index("writer: at most") < said.index("screening: running")
    untested = [each for each in lab.run()["claims"] if "egeo_large.yaml" in each["data"]]
    assert [each["verdict"] for each in untested] == ["not testable here"] * 4
    assert lab.computed("--set", "robustness.rounds=2") == ["budget", "attacks", "evaluation", "report"]

    assert lab.studyline("predict", "tiny", lab.tiny.NEW_DATA, "--output", "a.parquet").returncode == 0
    predicted = dict(pl.read_parquet(lab.root / "a.parquet").select("original", "rewrite").rows())
    tested = pl.read_ndjson(lab.root / "data/tiny/trials/rewrites.jsonl")
    assert [predicted[each] for each in tested["initial_product"]] == tested["optimized_product"].to_list()
    assert len(list((lab.root / "data/.work").rglob("calls"))) == 1
    assert lab.studyline("new", "ours", "--study", "egeo", "--data", "data/raw/shop").returncode == 0
    assert lab.computed("--until", "queries", pipeline="ours") == ["queries"]
    lab.edit("study: egeo", "study: egeo\nrestricted: true")
    lab.run()
    assert not any(b"I need a" in content for content in lab.files("data/tiny/report").values())
