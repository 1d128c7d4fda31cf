"""EENAS from its commands."""

import polars as pl
import pytest

pytestmark = pytest.mark.slow


def test_a_pipelines_model_searches_its_own_cells_and_a_new_budget_retrains_nothing(tiny_lab):
    lab = tiny_lab("eenas")
    lab.edit("searches:", "agreement: {cells: 5}\nsearches:\n  none: {gpu: L4, budget_mj: 0.001}")
    shown = lab.run()
    assert {"cards.h100_pcie_80_gb.calibrated", "edge.picks.largest.regret", "agreement.nwot"} <= shown[
        "metrics"
    ].keys()
    assert "Nothing fits that budget" in (lab.root / shown["report"]).read_text()
    assert lab.computed("--set", "searches.cell.budget_mj=20") == ["cell_front", "report"]

    asked = "--gpu", "TX2", "--budget-mj", "20", "--space", "nas201", "--weights", "data/tiny/model"
    front = pl.DataFrame(lab.json("eenas", "search", *asked)["front"])
    assert set(front["status"]) == {"measured"}
    assert front["energy_mj"].max() <= 20
    for name in ("cards", "nas201"):
        assert lab.studyline("new", name, "--study", "eenas", "--data", f"data/raw/{name}").returncode == 0
        assert set(lab.run("--until", "model", "--set", "predictor.steps=10", pipeline=name)["assets"].values()) <= {
            "computed",
            "reused",
        }
